"""A case as it stands: its film with the corrections applied, and what the screening makes of that."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.core.arrays import Mask
from hemoscope.core.cells import Cells
from hemoscope.core.errors import Refusal
from hemoscope.core.evidence import Evidence
from hemoscope.core.film import Film
from hemoscope.core.findings import Finding
from hemoscope.film.repeats import mark_repeats
from hemoscope.film.stream import UNREADABLE
from hemoscope.screening.assess import assess
from hemoscope.screening.entries import Entries
from hemoscope.screening.limits import Limits
from hemoscope.screening.patient import Patient
from hemoscope.screening.result import FilmResult
from hemoscope.store import daily_checks
from hemoscope.store.corrections import LATE, LEFT_OUT, Corrected, Verdict, Verdicts, corrected, replay, without_photos
from hemoscope.store.database import Record
from hemoscope.store.details import Details
from hemoscope.store.entries import COMMENT, entries_of
from hemoscope.store.errors import NotFound
from hemoscope.store.film_format import film_from_bytes
from hemoscope.store.grounds import Grounds
from hemoscope.store.schema import cases, corrections, films
from hemoscope.store.tubes import Tube

Status = Literal["queued", "running", "done", "failed"]
Stage = Literal["open", "signed", "amending"]
ANALYSIS_FAILED = "analysis_failed"
FAILURES = (UNREADABLE, ANALYSIS_FAILED)  # refusals that say nothing about the film
NO_FILM = Film((), Cells.of(), {})
_LeftOut = frozenset[tuple[int, Refusal]]
_UNJUDGED = Verdict()
_CACHED_CELLS = 1_000_000  # about 100 MB


@dataclass(frozen=True, eq=False)
class Case:
    record: Record
    history: list[Record]  # every correction, undone ones too, oldest first
    analyzed: Cells  # as the models gave them
    verdicts: Verdicts
    corrected: Corrected
    limits: Limits
    film_as_analyzed: Film  # with the photos that are left out refused
    with_late_photos: "Case | None" = None  # a signed case as an amendment would find it, while nobody has decided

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
    def entries(self) -> Entries:
        return entries_of(self.verdicts.entered)

    @property
    def comment(self) -> str:
        return self.verdicts.entered.get(COMMENT) or ""

    @cached_property
    def screened(self) -> FilmResult:
        """With every finding, dismissed or not. None rests on one that is dismissed."""
        result = self._assessed(frozenset())
        decided = (each for each in result.findings if each.code in self.verdicts.findings)
        decisions = {each.code: self._decision(each, self._grounds_of(each)) for each in decided}
        dismissed = result.decided(decisions).dismissed
        return self._assessed(dismissed) if dismissed else result

    def _assessed(self, dismissed: frozenset[str]) -> FilmResult:
        patient = Patient(age_years=self.details.age_on(self.record.created_at.date()), sex=self.details.sex)
        film, order = self.corrected.film, self.details.order
        result = assess(
            film,
            k=self.verdicts.k,
            cbc=self.cbc,
            patient=patient,
            limits=self.limits,
            order=order,
            entries=self.entries,
            dismissed=dismissed,
        )
        failed_check = daily_checks.finding(self.record.failed_check, film)
        return result.with_findings([*result.findings, failed_check]) if failed_check else result

    @property
    def unreviewed(self) -> Film:
        """The same photos with no cell corrected."""
        return corrected(self.film_as_analyzed, Verdicts()).film

    @cached_property
    def result(self) -> FilmResult:
        """What is reported. A dismissed finding stays as a note, and no longer sets the level."""
        return self.screened.decided({each.code: self.decision(each) for each in self.screened.findings})

    @cached_property
    def grounds(self) -> Mapping[str, Grounds]:
        """Of each finding, by its code."""
        return {each.code: self._grounds_of(each) for each in self.screened.findings}

    @cached_property
    def late_findings(self) -> list[Grounds]:
        """What the photos that came after signing would add to the report."""
        if (whole := self.with_late_photos) is None:
            return []
        found = (whole.grounds[each.code] for each in whole.result.findings if each.level in ("urgent", "review"))
        new = (each for each in found if not each.covered_by(self.grounds.values()))
        return [replace(each, text=f"With the photos that came after signing: {each.text}") for each in new]

    def decision(self, finding: Finding) -> str:
        """A decision holds while the finding shows nothing that was not on screen when it was made."""
        return self._decision(finding, self.grounds[finding.code])

    def _decision(self, finding: Finding, grounds: Grounds) -> str:
        decided = self.verdicts.findings.get(finding.code)
        if not decided or "grounds" not in decided:
            return "open"
        if not grounds.covered_by([Grounds.from_dict(decided["grounds"])]):
            return "open"
        # A person who vouches for a blast or a parasite outweighs an earlier dismissal of the model's suspects.
        outweighed = finding.level == "urgent" and not self._vouched_for(grounds) <= set(decided["vouched_for"])
        return "open" if outweighed and decided["decision"] == "dismissed" else str(decided["decision"])

    def on_screen(self, finding: Finding) -> dict[str, Any]:
        """What a decision on this finding keeps."""
        grounds = self.grounds[finding.code]
        return {"grounds": grounds.to_dict(), "vouched_for": sorted(self._vouched_for(grounds))}

    def _vouched_for(self, grounds: Grounds) -> set[int]:
        return {cell for cell, _ in grounds.evidence.cells if cell in self.verdicts.cells}

    @cached_property
    def _counted_ids(self) -> list[int]:
        return list(self.corrected.ids[~self.corrected.rejected].tolist())

    def _grounds_of(self, finding: Finding) -> Grounds:
        return Grounds.of(finding, self._lasting(finding.evidence.renumbered(self._counted_ids)), self.id)

    def _lasting(self, evidence: Evidence) -> Evidence:
        """A cell that lost a label and was given it again is new evidence."""

        def dated(cell: int, label: str) -> tuple[int, str]:
            since = self.verdicts.cells.get(cell, _UNJUDGED).since
            return cell, f"{label} since {since}" if since else label

        return replace(evidence, cells=frozenset(dated(*each) for each in evidence.cells))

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
        stage: Stage = self.record.stage
        return stage

    @property
    def ids(self) -> Mapping[str, str]:
        """The ids to show: the case's own, or until it has them, its CBC's."""
        tube = Tube.of_case(self.details, self.cbc)
        return {"specimen_id": tube.specimen_id, "patient_id": tube.patient_id}


def case_record(db: sa.Connection, case_id: str) -> Record:
    if (record := db.execute(cases.select().where(cases.c.id == case_id)).first()) is None:
        raise NotFound("There is no such case. It may have been deleted.")
    return record


class CaseLoader:
    """Reads cases, and remembers recent films: a film with a given number of photos never changes."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._films: OrderedDict[tuple[str, int, _LeftOut], Film] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, db: sa.Connection, case_id: str) -> Case:
        record = case_record(db, case_id)
        its_own = corrections.select().where(corrections.c.case_id == case_id)
        history = list(db.execute(its_own.order_by(corrections.c.number)))
        analyzed = self.film(db, record).cells
        verdicts = replay((each.change for each in history if not each.undone), analyzed)

        def without(late: range, whole: Case | None = None) -> Case:
            left_out = dict.fromkeys(verdicts.left_out, LEFT_OUT) | dict.fromkeys(late, LATE)
            film = self.film(db, record, frozenset(left_out.items()))
            return Case(record, history, analyzed, verdicts, corrected(film, verdicts), self._limits, film, whole)

        if record.stage != "signed":
            return without(range(0))
        late = range(record.as_signed["photos"], record.analyzed)
        return without(late, without(range(0)) if late and record.late_photos else None)

    def film(self, db: sa.Connection, record: Record, left_out: _LeftOut = frozenset()) -> Film:
        key = (record.id, record.analyzed, left_out)
        with self._lock:
            film = self._films.get(key)
        if film is None and left_out:
            film = without_photos(self.film(db, record), dict(left_out))
        elif film is None:
            content = db.scalar(sa.select(films.c.content).where(films.c.case_id == record.id))
            film = _with_sightings(film_from_bytes(content)) if content else NO_FILM
        with self._lock:
            self._films[key] = film
            self._films.move_to_end(key)
            while len(self._films) > 64 or sum(len(each.cells) for each in self._films.values()) > _CACHED_CELLS:
                self._films.popitem(last=False)
        return film


def _with_sightings(film: Film) -> Film:
    """Films stored by schema 1 say which cells are repeats, but not of what."""
    cells = film.cells
    if not (cells.repeat & (cells.same_cell < 0)).any():
        return film
    return replace(film, cells=cells.updated(slice(None), same_cell=mark_repeats(film.fields, cells).same_cell))
