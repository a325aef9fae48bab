"""A case's blood count, among the files in its folder."""

import os
import re
from pathlib import Path

from hemoscope.cbc.sample import Sample
from hemoscope.core.errors import InputError

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".hl7", ".astm", ".ndjson", ".gz")
_ANY_TEXT = (".txt", ".json", ".xml", ".dat", ".msg")  # mostly notes and cameras' settings
_UNREADABLE = (".pdf", ".doc", ".docx", ".html")
_NAMED_SO = re.compile(r"(?i)(?<![a-z])(cbc|fbc|ha?emogram|blood.?counts?)(?![a-z])")
_OUR_OWN = ("cells.csv", "result.json", "summary.csv", "report.hl7", "report.fhir.json")


def may_be_count(path: Path) -> bool:
    suffix = path.suffix.lower()
    likely = suffix in (*_TABLES, *_ANY_TEXT) or (suffix in _UNREADABLE and bool(_NAMED_SO.search(path.name)))
    return likely and path.name not in _OUR_OWN and not path.name.startswith((".", "~$")) and path.is_file()


def count_files(case: Path) -> list[Path]:
    found = (Path(folder, name) for folder, _, names in os.walk(case) for name in names)
    return sorted(filter(may_be_count, found))


def count_of(
    specimen: str, files: list[Path], *, models: Path | None, limits: Path | None
) -> tuple[Sample | None, list[str]]:
    """The specimen's count, and why each other likely file was not used. Another specimen's count fails the case."""
    found: dict[str, Sample] = {}
    unused = []
    for path in files:
        from hemoscope.cbc.screen import screen_cbc  # polars, which a case without a count need not wait for

        suffix, named_so = path.suffix.lower(), _NAMED_SO.search(path.name)
        try:
            screened = screen_cbc(path, name=path.name, models=models, limits=limits)
        except InputError as error:
            if named_so and suffix not in _UNREADABLE:
                raise
            if suffix not in _ANY_TEXT:
                unused.append(f"not used as a blood count: {error}")
        else:
            found[path.name] = screened.sample_of(specimen, "; move the file, or rename the case")
    counts = list(found.values())
    if any(count.values != counts[0].values for count in counts):
        raise InputError(f"{specimen}: it holds {len(found)} blood counts ({', '.join(found)}); keep one")
    return max(counts, key=lambda count: len(count.flags), default=None), unused
