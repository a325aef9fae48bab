"""A case as it stands: its film with the corrections applied, and what the screening makes of that."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.arrays import Mask
from hemoscope.core.cells import Cells
from hemoscope.core.film import Film
from hemoscope.core.findings import Finding
from hemoscope.film.stream import UNREADABLE
from hemoscope.screening.assess import assess
from hemoscope.screening.limits import Limits
from hemoscope.screening.patient import Patient
from hemoscope.screening.result import FilmResult
from hemoscope.store.corrections import Corrected, Verdicts, corrected, replay, without_photos
from hemoscope.store.database import Record
from hemoscope.store.details import Details
from hemoscope.store.errors import NotFound
from hemoscope.store.film_format import film_from_bytes
from hemoscope.store.schema import cases, corrections, films

Status = Literal["queued", "running", "done", "failed"]
Stage = Literal["open", "signed", "amending"]
ANALYSIS_FAILED = "analysis_failed"
FAILURES = (UNREADABLE, ANALYSIS_FAILED)  # refusals that say nothing about the film
NO_FILM = Film((), Cells.of(), {})
_CACHED_CELLS = 1_000_000  # about 100 MB


@dataclass(frozen=True, eq=False)
class Case:
    record: Record
    history: list[Record]  # the corrections in force, oldest first
    verdicts: Verdicts
    corrected: Corrected
    limits: Limits

    @property
    def id(self) -> str:
        return str(self.record.id)

    @cached_property
    def details(self) -> Details:
        return Details.model_validate(self.record.details)

    @cached_property
    def cbc(self) -> Sample | None:
        return Sample.from_dict(self.record.cbc["screened"]) if self.record.cbc else None

    @cached_property
    def screened(self) -> FilmResult:
        """With every finding, dismissed or not."""
        patient = Patient(age_years=self.details.age_years, sex=self.details.sex)
        return assess(self.corrected.film, k=self.verdicts.k, cbc=self.cbc, patient=patient, limits=self.limits)

    @cached_property
    def result(self) -> FilmResult:
        """What is reported. A dismissed finding stays as a note, and no longer sets the level."""
        return self.screened.with_findings(
            Finding(f"dismissed_{each.code}", "none", f"Dismissed on review: {each.text}")
            if self.verdicts.decision(each) == "dismissed"
            else each
            for each in self.screened.findings
        )

    @cached_property
    def flagged(self) -> Mask:
        """Of all the cells that a reviewer can see."""
        return replace(self.screened, film=self.corrected.everything).flagged

    @property
    def status(self) -> Status:
        if self.record.waiting_since:
            return "running" if self.record.attempts or self.record.analyzed else "queued"
        fields = self.corrected.everything.fields
        return "failed" if fields and all(each.refusal and each.refusal.code in FAILURES for each in fields) else "done"

    @property
    def stage(self) -> Stage:
        if not self.record.version:
            return "open"
        return "signed" if self.record.signed_revision == self.record.revision else "amending"

    @property
    def ids(self) -> Mapping[str, str]:
        """The ids to show: the case's own, or until it has them, its CBC's."""
        cbc = self.cbc or Sample()
        return {
            "specimen_id": self.details.specimen_id or cbc.id or "",
            "patient_id": self.details.patient_id or cbc.patient_id or "",
        }


def case_record(db: sa.Connection, case_id: str, *, lock: bool = False) -> Record:
    query = cases.select().where(cases.c.id == case_id)
    if (record := db.execute(query.with_for_update() if lock else query).first()) is None:
        raise NotFound("There is no such case. It may have been deleted.")
    return record


class CaseLoader:
    """Reads cases, and remembers recent films: a film with a given number of photos never changes."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._films: OrderedDict[tuple[str, int, frozenset[int]], Film] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, db: sa.Connection, case_id: str, *, lock: bool = False) -> Case:
        record = case_record(db, case_id, lock=lock)
        in_force = corrections.select().where(corrections.c.case_id == case_id, ~corrections.c.undone)
        history = list(db.execute(in_force.order_by(corrections.c.number)))
        verdicts = replay((each.number, each.change) for each in history)
        film = self.film(db, record, frozenset(verdicts.left_out))
        return Case(record, history, verdicts, corrected(film, verdicts), self._limits)

    def film(self, db: sa.Connection, record: Record, left_out: frozenset[int] = frozenset()) -> Film:
        key = (record.id, record.analyzed, left_out)
        with self._lock:
            film = self._films.get(key)
        if film is None and left_out:
            film = without_photos(self.film(db, record), left_out)
        elif film is None:
            content = db.scalar(sa.select(films.c.content).where(films.c.case_id == record.id))
            film = film_from_bytes(content) if content else NO_FILM
        with self._lock:
            self._films[key] = film
            self._films.move_to_end(key)
            while len(self._films) > 64 or sum(len(each.cells) for each in self._films.values()) > _CACHED_CELLS:
                self._films.popitem(last=False)
        return film
