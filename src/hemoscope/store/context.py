"""A count is judged with all that is known of its patient: the order, earlier counts and films, and conditions."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from hemoscope.cbc.explanations import FILM_LASTS, EarlierFilm, explanations
from hemoscope.cbc.identity import disagreement
from hemoscope.cbc.sample import Sample
from hemoscope.store import lis_orders
from hemoscope.store.database import Record, select_among
from hemoscope.store.schema import cases, conditions, now, patients, runs, specimens
from hemoscope.store.store import Store
from hemoscope.store.tubes import Tube, same

_NEAREST = 6  # earlier runs to choose from; some may be reruns of the same tube
_Timed = tuple[datetime, Sample]
_RUNS = sa.select(specimens.c.label, specimens.c.collected_at, runs.c.sample).join(runs).where(~runs.c.replaced)
_LATEST_RUNS = (
    _RUNS.where(specimens.c.patient == sa.bindparam("patient"), specimens.c.collected_at <= sa.bindparam("until"))
    .order_by(specimens.c.collected_at.desc(), runs.c.created_at.desc())
    .limit(sa.bindparam("most"))
)


def judged(
    store: Store, samples: Sequence[Sample], seen_at: Sequence[datetime] = (), *, changed: bool = False
) -> list[Sample]:
    """`seen_at` is when each tube first came, if not now. `changed` says that the caller has added to the samples."""
    with store.database.reading() as db:
        sightings = list(zip(map(Tube.of_sample, samples), seen_at or [now()] * len(samples), strict=True))
        completed = list(map(lis_orders.completed_sample, samples, lis_orders.of_tubes(db, sightings)))
        tubes = [Tube.of_sample(each) for each in completed]
        past = _Past(store, db, list(zip(tubes, completed, strict=True)))
        again = {}
        for place, (tube, sample) in enumerate(zip(tubes, completed, strict=True)):
            explained = explanations(sample, past.conditions(tube), past.films(tube, sample))
            sample, earlier = replace(sample, explained=explained), past.counts(tube, sample)
            if changed or earlier or sample != samples[place]:
                again[place] = sample, earlier
    screened = dict(zip(again, store.rescreen(list(again.values())), strict=True)) if again else {}
    return [screened.get(place, sample) for place, sample in enumerate(samples)]


class _Past:
    """Of some samples' patients, who are joined by id alone."""

    def __init__(self, store: Store, db: sa.Connection, samples: list[tuple[Tube, Sample]]) -> None:
        self._store, self._db = store, db
        self._counts: dict[str, list[_Timed]] = {}
        for tube, sample in samples:
            if tube.patient_id and tube.collected_at:
                self._counts.setdefault(tube.patient_id.casefold(), []).append((tube.collected_at, sample))
        labels = (tube.patient_id.casefold() for tube, _ in samples)
        known = {
            row.id: row.folded_label for row in select_among(db, patients.select(), patients.c.folded_label, labels)
        }
        for patient, label in known.items():
            if timed := self._counts.get(label):
                bounds = {"patient": patient, "until": max(at for at, _ in timed), "most": _NEAREST + len(timed)}
                timed[:0] = [
                    (row.collected_at, _counted(row)) for row in reversed(db.execute(_LATEST_RUNS, bounds).all())
                ]
        for timed in self._counts.values():
            timed.sort(key=lambda each: each[0])

        self._conditions: dict[str, list[str]] = {}
        for row in select_among(db, conditions.select(), conditions.c.patient, known):
            self._conditions.setdefault(known[row.patient], []).append(row.code)
        self._films: dict[str, list[Record]] = {}
        films = sa.select(*cases.c["id", "cbc", "created_at"], *specimens.c["label", "patient", "collected_at"])
        films = films.join(specimens).where(cases.c.stage == "signed", cases.c.photos > 0)
        recent = films.where(cases.c.created_at > now() - FILM_LASTS).order_by(cases.c.created_at)
        for row in select_among(db, recent, specimens.c.patient, known):
            if row.cbc:
                self._films.setdefault(known[row.patient], []).append(row)

    def conditions(self, tube: Tube) -> list[str]:
        return self._conditions.get(tube.patient_id.casefold(), [])

    def counts(self, tube: Tube, sample: Sample) -> list[Sample]:
        """The few before this one, oldest first."""
        if not tube.collected_at:
            return []
        timed = self._counts.get(tube.patient_id.casefold(), [])
        end = bisect_right(timed, tube.collected_at, key=lambda each: each[0])
        return [other for _, other in timed[max(0, end - _NEAREST - 1) : end] if other is not sample]

    def films(self, tube: Tube, sample: Sample) -> list[EarlierFilm]:
        found = []
        for film in self._films.get(tube.patient_id.casefold(), ()):
            gap = (tube.collected_at or now()) - (film.collected_at or film.created_at)
            count = Sample.from_dict(film.cbc["screened"])
            is_earlier = timedelta(0) <= gap <= FILM_LASTS and not same(film.label, tube.specimen_id)
            if is_earlier and not disagreement(sample, count):
                found.append(EarlierFilm(film.label, count, partial(self._shows, film.id)))
        return found

    def _shows(self, case_id: str, labels: Collection[str]) -> bool:
        """A person has looked at such a cell, or signed a finding that rests on it."""
        case = self._store.loader.load(self._db, case_id)
        cells = case.result.film.cells
        vouched = cells.reviewed.copy()
        vouched[[row for finding in case.result.findings for row in finding.cells]] = True
        return bool((vouched & cells.has_label(*labels)).any())


def _counted(run: Record) -> Sample:
    """With its specimen's id and time, which a typed count lacks."""
    sample = Sample.from_dict(run.sample)
    collected_at = sample.collected_at or run.collected_at.astimezone().isoformat()
    return replace(sample, id=sample.id or run.label or None, collected_at=collected_at)
