"""The tables of docs/performance.md, and the estimate in docs/batch.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hemoscope_lab.bench.archives import million_films
from hemoscope_lab.bench.rows import Row, Target, meets
from hemoscope_lab.metrics.tables import fill_blocks, table


def rewrite_pages(parts: Mapping[str, Any], docs: Path) -> None:
    machines: dict[str, list[str]] = {}
    for name, record in parts.items():
        machines.setdefault(record["machine"], []).append(f"`{name}`")
    where = "\n".join(
        f"- {', '.join(names)}: {machine}." if len(machines) > 1 else f"Measured on {machine}."
        for machine, names in machines.items()
    )
    fill_blocks(docs / "performance.md", {"machine": where} | {name: part_table(each) for name, each in parts.items()})
    if "batch" in parts and (estimate := million_films(_rows(parts["batch"]))):
        fill_blocks(docs / "batch.md", {"million-films": estimate})


def part_table(record: Mapping[str, Any]) -> str:
    """Without the columns that are empty in this part."""
    header = ("Measure", "Through", "Result", "Target", "Peak memory", "Work done")
    lines = [
        (
            row.measure,
            row.through,
            _amount(row.value, row.unit),
            _verdict(row.value, row.unit, row.target),
            _peak(row),
            row.work,
        )
        for row in _rows(record)
    ]
    used = [column for column in range(len(header)) if any(line[column] for line in lines)]
    figures = table([header[column] for column in used], ([line[column] for column in used] for line in lines))
    stopped = f"\n\nThis part stopped early: {' '.join(record['error'].split())}" if record["error"] else ""
    return ((figures if lines else "") + stopped).strip()


def _rows(record: Mapping[str, Any]) -> list[Row]:
    return [Row(**row) for row in record["rows"]]


def _peak(row: Row) -> str:
    if row.peak_mb is None:
        return ""
    verdict = _verdict(row.peak_mb, "MB", row.peak_target)
    return _amount(row.peak_mb, "MB") + f" ({verdict})" * bool(verdict)


def _verdict(value: float, unit: str, target: Target | None) -> str:
    return (
        f"{target[0]} {_amount(target[1], unit)}: {'met' if meets(value, target) else '**missed**'}" if target else ""
    )


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()
