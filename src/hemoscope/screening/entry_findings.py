"""How a reviewer's own entries join the findings. They raise alerts as the models' do, and outrank them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from hemoscope.core.cell_types import CELL_TYPES
from hemoscope.core.cells import Cells
from hemoscope.core.evidence import Evidence, Value
from hemoscope.core.film import Film
from hemoscope.core.findings import Finding, Level
from hemoscope.core.labels import NORMAL_WHITE
from hemoscope.screening.entries import Entries, ManualCount, species_text
from hemoscope.screening.fragments import beside_few_platelets
from hemoscope.screening.names import plural_name
from hemoscope.screening.signs import SIGNS

_ENTERED = "entered "
_PLATELET_CODES = ("low_platelets", "high_platelets")


def is_entered(finding: Finding) -> bool:
    """Whether it rests on an entry. Then it goes when the entry does, and cannot be dismissed."""
    return any(name.startswith(_ENTERED) for name, _ in finding.evidence.values)


def with_manual_count(film: Film, count: ManualCount) -> Film:
    """The film with a confirmed cell for each key pressed, after its own rows, so that every rule sees them."""
    labels = np.repeat(list(count.counts), list(count.counts.values()))
    pressed = Cells.of(len(labels), kind="white", label=labels, confidence=1, reviewed=True)
    cells = film.cells.updated(film.cells.is_kind("white"), repeat=True) if count.alone else film.cells
    return replace(film, cells=Cells.joined([cells, pressed]))


def without_pressed_rows(finding: Finding, film: Film) -> Finding:
    """Cells of a manual count have no picture and no id, so their number is the evidence."""
    rows = len(film.cells)
    pressed = [label for row, label in finding.evidence.cells if row >= rows]
    if not pressed:
        return finding
    # That normal cells lie outside their range is the product's inference, which a reviewer may dismiss.
    prefix = "manual " if set(pressed) <= set(NORMAL_WHITE) else _ENTERED
    cells = frozenset(each for each in finding.evidence.cells if each[0] < rows)
    values = finding.evidence.values | {(prefix + finding.code, len(pressed))}
    return replace(finding, evidence=Evidence(cells, values), cells=tuple(row for row in finding.cells if row < rows))


def with_entries(findings: Iterable[Finding], entries: Entries, dismissed: frozenset[str]) -> list[Finding]:
    by_code = {finding.code: finding for finding in findings}
    for code in (*entries.grades, *(_PLATELET_CODES if entries.platelets else ())):
        by_code.pop(code, None)
    if entries.saw_parasites:
        seen = f"The reviewer reports {species_text(entries.species) or 'malaria parasites'}"
        evidence, counted = _entry("parasites", " ".join(entries.species)), by_code.get("parasites")
        headline = f"{seen}; {counted.headline}" if counted else seen
        own = counted or Finding("parasites", "urgent", seen)
        by_code["parasites"] = replace(
            own, level="urgent", headline=headline, detail="", evidence=own.evidence | evidence
        )
    by_code |= {finding.code: finding for finding in _own_findings(entries)}
    few_platelets = "low_platelets" in by_code.keys() - dismissed
    if (fragments := by_code.get("schistocyte")) and fragments.level == "review" and few_platelets:
        by_code["schistocyte"] = beside_few_platelets(fragments)
    return list(by_code.values())


def _own_findings(entries: Entries) -> Iterator[Finding]:
    def entered(code: str, level: Level, headline: str, value: Value) -> Finding:
        return Finding(code, level, headline, evidence=_entry(code, value))

    for key, test in entries.other_tests.items():
        if test.result == "positive":
            yield entered(key, "urgent", f"The {key.replace('_', ' ')} is positive for malaria", test.result)
    for label in (each.label for each in CELL_TYPES if entries.grades.get(each.label, 0) >= 2):
        grade = entries.grades[label]
        yield entered(
            label, "review", f"{plural_name(label).capitalize()} {grade}+, as the reviewer grades them", grade
        )
    for key, sign in SIGNS.items():
        if grade := entries.signs.get(key, 0):
            headline = f"{sign.name} {grade}+" if sign.graded else f"{sign.name} are present"
            level: Level = "urgent" if sign.leukemic else "review" if grade >= 2 else "none"
            yield entered(key, level, f"{headline}, as the reviewer reports", grade)
    if entries.platelets in ("low", "high"):
        headline = f"Platelets are {entries.platelets}, as the reviewer estimates them"
        yield entered(f"{entries.platelets}_platelets", "review", headline, entries.platelets)


def _entry(name: str, value: Value) -> Evidence:
    return Evidence.of_values({_ENTERED + name: value})
