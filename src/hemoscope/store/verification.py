"""Stored cases as hemoscope's side of a verification."""

import sqlalchemy as sa

from hemoscope.screening.assess import assess
from hemoscope.store.case import Case
from hemoscope.store.database import Record, select_among
from hemoscope.store.schema import cases, specimens
from hemoscope.store.store import Store
from hemoscope.verification.comparison import Comparison, compare
from hemoscope.verification.manual import ManualCounts, folded, listed
from hemoscope.verification.readings import Reading


def compare_with_cases(store: Store, manual: ManualCounts, *, before_review: bool = False) -> Comparison:
    """Where an id has several cases with photos, the newest counts, and a signed one before any other."""
    query = sa.select(*cases.c["id", "waiting_since"], specimens.c.folded_label).join(specimens)
    query = query.where(cases.c.photos > 0).order_by(cases.c.version == 0, cases.c.created_at.desc())
    found: dict[str, list[Record]] = {}
    with store.database.reading() as db:
        for row in select_among(db, query, specimens.c.folded_label, map(folded, manual.specimens)):
            found.setdefault(row.folded_label, []).append(row)
    own = {name: found[folded(name)] for name in manual.specimens if folded(name) in found}
    readings = {
        name: _reading(store.case(rows[0].id), before_review) for name, rows in own.items() if not rows[0].waiting_since
    }
    doubts = {
        "Of several cases with one id, the newest signed one was used, or else the newest": [
            name for name, rows in own.items() if len(rows) > 1
        ],
        "Still being analyzed": [name for name in own if name not in readings],
    }
    warnings = (f"{text}: {listed(names)}." for text, names in doubts.items() if names)
    return compare(manual, readings, "stored cases" + " before review" * before_review, *warnings)


def _reading(case: Case, before_review: bool) -> Reading:
    """From the film's cells alone: a manual count that was typed into the case is no result of hemoscope's."""
    film = case.unreviewed if before_review else case.corrected.film
    result = assess(film, patient=case.screened.patient, limits=case.limits)
    if before_review:
        return Reading.of(result.to_dict(cells=False))
    result = result.decided(dict.fromkeys(case.result.dismissed, "dismissed"))
    return Reading.of(result.to_dict(cells=False), corrected=bool(case.verdicts.cells or case.result.dismissed))
