"""hemoscope's side of a comparison: what it reported for a specimen."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hemoscope.core.errors import InputError
from hemoscope.core.labels import COUNTED_APART
from hemoscope.verification.manual import folded

_RESULT_FILE = "result.json"


@dataclass(frozen=True)
class Reading:
    counts: Counter[str]  # white cells by label
    findings: frozenset[str]  # codes
    reference: Mapping[str, list[float]]  # each main type's range for this patient, in percent
    models: Mapping[str, str]
    corrected: bool = False  # by a reviewer

    @classmethod
    def of(cls, document: Mapping[str, Any], corrected: bool = False) -> Self:
        """From the `film --json` document."""
        differential = document["differential"]
        counts = Counter({label: int(share["count"]) for label, share in differential["classes"].items()})
        counts.update({label: int(differential[f"{label}s"]["count"]) for label in COUNTED_APART})
        findings = frozenset(finding["code"] for finding in document["findings"])
        return cls(counts, findings, differential["reference"], document["models"], corrected)


def batch_readings(folder: Path, specimens: Iterable[str]) -> dict[str, Reading]:
    """From the folders that `batch` wrote, which are named for their specimens."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = {folded(path.parent.name): path for path in folder.glob(f"*/{_RESULT_FILE}")}
    if not files:
        raise InputError(f"{folder}: no subfolder holds a {_RESULT_FILE}; name the folder that `batch` wrote to")
    return {specimen: _read(files[folded(specimen)]) for specimen in specimens if folded(specimen) in files}


def _read(path: Path) -> Reading:
    try:
        return Reading.of(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged, or not a film's result; run `batch` again") from error
