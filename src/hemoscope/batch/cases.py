"""The cases of an archive: a subfolder or a slide each."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from hemoscope.core.errors import InputError
from hemoscope.images.sources import Source, image_entries, is_folder, series_of

SUMMARY_FILE = "summary.csv"


@dataclass(frozen=True, slots=True)
class Case:
    name: str  # of its folder of reports
    path: Path  # absolute, since workers have other working folders


def find_cases(archive: Path, out: Path) -> list[Case]:
    if not archive.is_dir():
        raise InputError(f"{archive}: {'not a folder' if archive.exists() else 'no such folder'}")
    archive, out = archive.resolve(), out.resolve()
    if out == archive:
        raise InputError(f"{out}: the reports need a folder of their own, apart from the cases")
    found: list[tuple[str, Path]] = []
    slides_seen: set[str | None] = set()
    for entry in image_entries(archive):
        path = Path(entry)
        if is_folder(path):
            if path != out:
                found.append((path.name, path))
        elif (series := series_of(Source(entry.path, path))) is None or series not in slides_seen:
            slides_seen.add(series)
            found.append((path.stem, path))
    if not found:
        raise InputError(f"{archive}: it holds no subfolders or slides")
    return _named_apart(found)


def _named_apart(found: list[tuple[str, Path]]) -> list[Case]:
    """`a.svs` beside `a.ndpi` keeps its suffix. Names differ in more than letter case, which some disks ignore."""
    uses = Counter(name.casefold() for name, _ in found)
    taken = {SUMMARY_FILE}
    cases = []
    for short, path in found:
        name = short if uses[short.casefold()] == 1 else path.name
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        cases.append(Case(name, path))
    return cases
