"""The cases of an archive: a subfolder or a slide each."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from hemoscope.batch.blood_counts import may_be_count
from hemoscope.core.errors import InputError
from hemoscope.images.sources import Source, image_entries, is_folder, series_of, visible_entries

SUMMARY_FILE = "summary.csv"

_COUNT_ENDING = re.compile(r"([-_. ]+(cbc|fbc|counts?))?\.\w+(\.gz)?$")


@dataclass(frozen=True, slots=True)
class Case:
    name: str  # of its folder of reports
    path: Path  # absolute, since workers have other working folders
    beside: tuple[Path, ...] = ()  # files next to it that bear its name and may be its blood count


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


def with_loose_counts(archive: Path, cases: list[Case]) -> tuple[list[Case], list[str]]:
    """Each case with the count files named after it, as `24-0118_cbc.csv`; and the names of those left over."""
    by_name = {(case.path.name if is_folder(case.path) else case.path.stem).casefold(): case for case in cases}
    beside: dict[Case, list[Path]] = {}
    unclaimed = []
    for path in map(Path, visible_entries(archive.resolve())):
        if may_be_count(path):
            stem = _COUNT_ENDING.sub("", path.name.casefold())
            if case := by_name.get(stem):
                beside.setdefault(case, []).append(path)
            else:
                unclaimed.append(path.name)
    return [replace(case, beside=tuple(beside[case])) if case in beside else case for case in cases], unclaimed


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
