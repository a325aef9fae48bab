"""Learning a site profile from signed cases, and keeping it only if it does better on cases that it never saw."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from hemoscope.core.arrays import Mask
from hemoscope.core.cell_types import types_of
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import Field
from hemoscope.core.labels import NORMAL_WHITE, UNIDENTIFIED
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.learning import examples_of
from hemoscope.film.site_trial import Tally, tally_of
from hemoscope.images.picture import Picture
from hemoscope.sites import profiles
from hemoscope.sites.examples import Examples
from hemoscope.store import trail
from hemoscope.store.case import Case
from hemoscope.store.errors import Conflict
from hemoscope.store.pictures import open_photo
from hemoscope.store.schema import cases
from hemoscope.store.schema import trail as trail_table
from hemoscope.store.store import Store

MOST_CASES = 60
_PHOTOS_A_CASE = 40
_SIGNED = cases.c.stage == "signed"


def learn(store: Store, models: Path | None, name: str, user_name: str) -> None:
    """Fit the models to the latest signed cases, and record how that fared."""
    earlier = attempts(store, name)
    held_back = _split(store, earlier[0]["held_back"] if earlier else {})
    current = profiles.load_profile(name) if name in profiles.site_names() else None
    # What the profile had before any case went into it stays, so cases are never in it twice.
    bases = {each["version"]: each["base"] for each in earlier}
    base = bases.get(current.version, current.version) if current else None
    parts = [profiles.load_profile(name, base).examples] if base else []
    for case in (case for case, held in held_back.items() if not held):
        parts.append(Examples.joined([examples_of(*photo) for photo in _judged_photos(store, case, False)]))
    learned, shipped = Examples.joined(parts), Analyzer(models, threads=1)
    in_use, new = Analyzer(models, site=name, threads=1) if current else shipped, shipped.taught(learned)
    trial = (photo for case, held in held_back.items() if held for photo in _judged_photos(store, case, True))
    tally = sum((tally_of(in_use, new, *photo) for photo in trial), Tally())
    if not tally.cells:
        raise Conflict("The signed cases that are held back have no judged cells to test on. Sign more cases first.")
    version = None
    if not tally.objection:
        base = base or profiles.save_profile(name, Examples()).version  # an empty first version, to roll back to
        version = profiles.save_profile(name, learned).version

    attempt = {"site": name, "version": version, "base": base, "held_back": held_back} | tally.to_dict()
    outcome = f"now uses version {version}" if version else "stays as it was"
    text = (
        f"Site profile {name} {outcome}: {tally.before} of {tally.cells} held-back cells right before, "
        f"{tally.after} after. {tally.objection or ''}"
    ).rstrip()
    with store.database.writing() as db:
        trail.record(db, None, user_name, "learn", text, **attempt)


def use_version(store: Store, name: str, version: int, user_name: str) -> None:
    profiles.use_version(name, version)
    with store.database.writing() as db:
        trail.record(db, None, user_name, "site", f"Switched site profile {name} to version {version}")


def attempts(store: Store, name: str) -> list[dict[str, Any]]:
    """Newest first."""
    query = sa.select(*trail_table.c["at", "data"]).where(
        trail_table.c.case_id.is_(None), trail_table.c.action == "learn"
    )
    with store.database.reading() as db:
        rows = db.execute(query.order_by(trail_table.c.at.desc()))
        return [row.data | {"at": row.at} for row in rows if row.data["site"] == name]


def _split(store: Store, earlier: Mapping[str, bool]) -> dict[str, bool]:
    """Whether each case is held back: a third of the patients, and none ever changes sides."""
    query = sa.select(*cases.c["id", "details"]).where(_SIGNED, cases.c.analyzed > 0)
    with store.database.reading() as db:
        latest = db.execute(query.order_by(cases.c.created_at.desc()).limit(MOST_CASES))
        patients = {row.id: row.details["patient_id"].casefold() for row in latest}
    sides = {patient: earlier[case] for case, patient in patients.items() if case in earlier}
    for patient in reversed(patients.values()):
        held = sum(sides.values())
        sides.setdefault(patient, 2 * held < len(sides) - held)
    if len(set(sides.values())) < 2:
        raise Conflict("Learning needs signed cases of more patients: some to learn from, and others to test on.")
    return {case: earlier.get(case, sides[patient]) for case, patient in patients.items()}


def _judged_photos(store: Store, case_id: str, held_back: bool) -> Iterator[tuple[Picture, Field, Cells]]:
    case = store.case(case_id)
    film = case.corrected.film
    cells, count = Cells.joined([film.cells, _look_alikes(case)]), len(film.fields)
    white = cells.is_kind("white") & cells.counted
    corrections = np.bincount(cells.field[cells.reviewed], minlength=count)
    cells = cells.updated(white, reviewed=(_vouched_for(case, cells) & ~cells.has_label(UNIDENTIFIED))[white])
    numbers = np.unique(cells.field[white | cells.reviewed])
    if not held_back:  # corrected photos teach the most, but would make a slanted test
        numbers = numbers[np.argsort(-corrections[numbers], kind="stable")]
    for number in numbers[:_PHOTOS_A_CASE].tolist():
        try:
            picture = open_photo(store, case_id, number)
        except InputError:  # one damaged original should not stop the rest
            continue
        yield picture, film.fields[number], cells.where(cells.field == number)


def _vouched_for(case: Case, cells: Cells) -> Mask:
    """A signature vouches for the white cells of its differential that were not left doubtful, touched or not."""
    manual = case.entries.manual_count
    if case.details.order != "full" or (manual and manual.alone):
        return cells.reviewed
    dismissed = [each.label for each in types_of("white") if each.finding_code in case.result.dismissed]
    return ~cells.doubtful & ~cells.has_label(*(label for label in dismissed if label not in NORMAL_WHITE))


def _look_alikes(case: Case) -> Cells:
    """What the models took for an infected red cell and a reviewer for no red cell at all, as cleared suspects."""
    corrected = case.corrected
    gone = corrected.ids[corrected.rejected | ~corrected.everything.cells.is_kind("red")]
    cells = case.analyzed.where(gone[gone >= 0])
    return cells.where(cells.infected).updated(slice(None), reviewed=True, infected=False, whole=False)
