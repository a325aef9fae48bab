"""Each case's receipt, which says that it is done, and the table made from the receipts."""

import csv
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hemoscope.batch.cases import SUMMARY_FILE, Case
from hemoscope.core.drafts import replacing
from hemoscope.core.errors import InputError
from hemoscope.core.labels import LABELS_OF_KIND
from hemoscope.report.escaping import as_text
from hemoscope.report.folder import DEFAULT_FORMATS, free_paths
from hemoscope.screening.result import FilmResult

RECEIPT_FILE = ".batch.json"
FIRST_COLUMNS = ("case", "status", "level", "findings", "problem", "report")
_COUNTS = ("images", "usable_images", "white_cells", "red_cells", "infected_red_cells", "platelets")
_LABELS = LABELS_OF_KIND["white"]


def summary_row(result: FilmResult, unused: Sequence[str] = ()) -> dict[str, Any]:
    """`unused` says why each file that might have been its blood count was not."""
    fields, red, platelets = result.film.fields, result.red_cells, result.platelets
    white = result.film.cells.where(result.film.cells.is_kind("white") & result.film.cells.counted)
    labels = Counter(white.label_names())
    unusable = [f"{Path(field.file).name}: {field.refusal.detail}" for field in fields if field.refusal]
    images = [unusable[0] + f" (and {len(unusable) - 1} more)" * (len(unusable) > 1)] if unusable else []
    return {
        "level": result.level,
        "findings": "; ".join(finding.code for finding in result.findings),
        "problem": "; ".join([*images, *unused]),
        "images": len(fields),
        "usable_images": len(fields) - len(unusable),
        "white_cells": result.differential.total,
        "red_cells": red and red.counted,
        "infected_red_cells": red and red.infected.count,
        "platelets": platelets and platelets.count,
        **{label: labels[label] for label in _LABELS},
    }


def read_receipt(folder: Path) -> dict[str, Any] | None:
    """None unless the receipt is there, and so is each file that it lists, at its size."""
    try:
        receipt: dict[str, Any] = json.loads((folder / RECEIPT_FILE).read_bytes())
        whole = all((folder / name).stat().st_size == size for name, size in receipt["files"].items())
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return receipt if whole else None


def remove_reports(folder: Path) -> None:
    """What an earlier run wrote for a case, which would pass for its result. Anyone else's files stay."""
    if not folder.is_dir():
        return
    (folder / RECEIPT_FILE).unlink(missing_ok=True)
    stale = list(folder.glob("*.hemoscope.geojson"))
    for format in DEFAULT_FORMATS:
        with suppress(InputError):
            stale += free_paths(folder, [format]).values()
    for path in stale:
        path.unlink(missing_ok=True)


def check_summary_is_ours(out: Path) -> None:
    path = out / SUMMARY_FILE
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if not file.readline(200).startswith(",".join(FIRST_COLUMNS)):
                raise InputError(f"{path}: hemoscope did not write this file and will not replace it")


def write_summary(out: Path, cases: Sequence[Case], problems: Mapping[str, str]) -> Counter[str]:
    """One row for each case, in the archive's order. Gives the number of cases at each level."""
    levels: Counter[str] = Counter()
    with (
        replacing(out / SUMMARY_FILE) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.DictWriter(file, (*FIRST_COLUMNS, *_COUNTS, *_LABELS))
        writer.writeheader()
        for case in cases:
            if case.name not in problems and (receipt := read_receipt(out / case.name)):
                row = {"status": "done", "report": f"{case.name}/report.html", **receipt["summary"]}
                levels[row["level"]] += 1
            else:
                row = {"status": "failed", "problem": problems.get(case.name, "its report has gone missing")}
            row["case"] = case.name
            writer.writerow({key: as_text(value) if isinstance(value, str) else value for key, value in row.items()})
    return levels
