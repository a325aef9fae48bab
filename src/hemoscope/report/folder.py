"""Where a report's files go. Nothing but an earlier report in a folder that the user named is ever replaced."""

import itertools
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from hemoscope.core.drafts import replacing
from hemoscope.core.errors import InputError

Format = Literal["html", "json", "csv", "pdf", "fhir", "hl7"]
DEFAULT_FORMATS: tuple[Format, ...] = ("html", "json", "csv")
DEFAULT_FOLDER = Path("hemoscope-report")

# Each format's file, and bytes that only one of ours holds.
_FILES: dict[Format, tuple[str, bytes]] = {
    "html": ("report.html", b'<meta name="generator" content="hemoscope '),
    "json": ("result.json", b'"age_band":'),
    "csv": ("cells.csv", b"file,image,x0,y0,x1,y1,kind,label,confidence,anomaly,"),
    "pdf": ("report.pdf", b"/Creator (hemoscope)"),
    "fhir": ("report.fhir.json", b'"urn:hemoscope"'),
    "hl7": ("report.hl7", b"MSH|^~\\&|hemoscope|"),
}


def new_folder(wanted: Path = DEFAULT_FOLDER) -> Path:
    """Makes `wanted`, or the first of wanted-2, wanted-3 and so on that does not exist."""
    folder, numbers = wanted, itertools.count(2)
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = wanted.with_name(f"{wanted.name}-{next(numbers)}")
        else:
            return folder


def free_paths(folder: Path, formats: Iterable[Format]) -> dict[Format, Path]:
    """Each format's path. Raises InputError if someone else's file is there."""
    if not next(above for above in (folder, *folder.absolute().parents) if above.exists()).is_dir():
        raise InputError(f"{folder}: a file is in the way of this folder")
    paths = {}
    for format in formats:
        if format not in _FILES:
            raise InputError(f"'{format}' is not a format; there are {', '.join(_FILES)}")
        paths[format] = folder / _FILES[format][0]
        if paths[format].exists() and not _is_ours(folder, format):
            raise InputError(
                f"{paths[format]}: hemoscope did not write this file and will not replace it; choose another folder"
            )
    return paths


def check_no_leftovers(folder: Path, formats: Iterable[Format]) -> None:
    """An export left from an earlier film would pass for the new one's."""
    for format in sorted(_FILES.keys() - set(formats)):
        if _is_ours(folder, format):
            raise InputError(
                f"{folder / _FILES[format][0]}: left from an earlier report; move it, or add --{format} to replace it"
            )


def _is_ours(folder: Path, format: Format) -> bool:
    name, marker = _FILES[format]
    return (folder / name).is_file() and marker in (folder / name).read_bytes()


def write_all(contents: dict[Path, bytes]) -> None:
    """Nothing is replaced until everything is written, so a full disk leaves the earlier report whole."""
    try:
        with ExitStack() as drafts:
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                drafts.enter_context(replacing(path)).write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename2 or path}: {error.strerror}") from error
