"""Learning a site profile from signed cases, and keeping it only if it does better on cases that it never saw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from hemoscope.core.errors import InputError
from hemoscope.core.labels import UNIDENTIFIED
from hemoscope.film.learning import examples_of
from hemoscope.models.model import Model
from hemoscope.sites import profiles
from hemoscope.sites.adaptation import adapted_models, fit_examples, kept_fit, labelled_accuracy
from hemoscope.sites.examples import Examples
from hemoscope.store import trail
from hemoscope.store.errors import Conflict
from hemoscope.store.pictures import open_photo
from hemoscope.store.schema import cases
from hemoscope.store.schema import trail as trail_table
from hemoscope.store.store import Store

MOST_CASES = 60
_PHOTOS_A_CASE = 40
_SIGNED = cases.c.stage == "signed"


def learn(store: Store, models: Mapping[str, Model], name: str, user_name: str) -> None:
    """Fit `models`, which no profile has adjusted, to the latest signed cases, and record how that fared."""
    earlier = attempts(store, name)
    held_back = _split(store, earlier[0]["held_back"] if earlier else {})
    current = profiles.load_profile(name) if name in profiles.site_names() else None
    # What the profile had before any case went into it stays, so cases are never in it twice.
    bases = {each["version"]: each["base"] for each in earlier}
    base = bases.get(current.version, current.version) if current else None
    parts = [profiles.load_profile(name, base).examples] if base else []
    learned = Examples.joined(
        [*parts, *(_examples(store, case, False) for case, held in held_back.items() if not held)]
    )
    trial = Examples.joined([_examples(store, case, True) for case, held in held_back.items() if held])

    before, total = labelled_accuracy(adapted_models(models, kept_fit(models, current)) if current else models, trial)
    if not total:
        raise Conflict("The signed cases that are held back have no white cells to test on. Sign more cases first.")
    after, _ = labelled_accuracy(adapted_models(models, fit_examples(models, learned)), trial)
    version = None
    if after > before:
        base = base or profiles.save_profile(name, Examples()).version  # an empty first version, to roll back to
        version = profiles.save_profile(name, learned).version

    attempt = {"site": name, "version": version, "base": base, "before": before, "after": after, "cells": total}
    attempt["held_back"] = held_back
    outcome = f"now uses version {version}" if version else "stays as it was"
    text = f"Site profile {name} {outcome}: {before} of {total} held-back cells right before, {after} after"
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


def _examples(store: Store, case_id: str, held_back: bool) -> Examples:
    """A signature vouches for each white cell that was not left doubtful, whether or not anyone touched it."""
    film = store.case(case_id).result.film
    cells, count = film.cells, len(film.fields)
    white = cells.is_kind("white") & ~cells.repeat
    corrections = np.bincount(cells.field[cells.reviewed], minlength=count)
    cells = cells.updated(white, reviewed=(~cells.doubtful & ~cells.has_label(UNIDENTIFIED))[white])
    numbers = np.unique(cells.field[white | cells.reviewed])
    if not held_back:  # corrected photos teach the most, but would make a slanted test
        numbers = numbers[np.argsort(-corrections[numbers], kind="stable")]
    parts = []
    for number in numbers[:_PHOTOS_A_CASE].tolist():
        try:
            picture = open_photo(store, case_id, number)
        except InputError:  # one damaged original should not stop the rest
            continue
        parts.append(examples_of(picture, film.fields[number], cells.where(cells.field == number)))
    return Examples.joined(parts)
