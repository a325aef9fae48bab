"""Analyzer runs. Each keeps its own values, and counts once however often it arrives."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.store import specimens
from hemoscope.store.database import insert_all, select_among
from hemoscope.store.schema import cases, list_rows, new_id, runs
from hemoscope.store.search import searchable
from hemoscope.store.tubes import Tube

LISTED = sa.exists().where(list_rows.c.run == runs.c.id).correlate(runs)
IN_A_CASE = sa.exists().where(cases.c.run == runs.c.id).correlate(runs)
_TELLING_VALUES = 3  # two patients may well share fewer


def fingerprint(sample: Sample, source: str = "") -> str:
    """The same for a run that arrives again. One that says too little is recognized only in the same `source`."""
    facts = [getattr(sample, name) for name in ("id", "patient_id", "collected_at", "age_years", "sex", "flags")]
    facts += [sorted(sample.values.items()), sorted((each.code, each.level) for each in sample.findings)]
    if not sample.id:
        facts.append(sample.row)
    if len(sample.values) < _TELLING_VALUES:
        facts.append(source)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def new_run(sample: Sample, specimen: str, mark: str) -> dict[str, Any]:
    tube = Tube.of_sample(sample)
    return {
        "id": new_id(),
        "specimen": specimen,
        "fingerprint": mark,
        "sample": sample.to_stored(),
        "level": sample.level,
        "priority": sample.priority,
        "action": sample.action,
        "needs_film": "film" in (sample.action or ""),
        "search": searchable(tube.specimen_id, tube.patient_id),
    }


def record(db: sa.Connection, samples: Sequence[Sample], source: str, judged: Sequence[Sample]) -> list[str]:
    """Each sample's run. A new one is stored as it was `judged`, with its specimen and patient.

    A run is known by the sample as it was read, since what is known of its patient changes.
    """
    marks = [fingerprint(each, source) for each in samples]
    by_mark = dict(zip(marks, judged, strict=True))
    stored = sa.select(runs.c.id, runs.c.fingerprint, LISTED.label("listed"))
    known = {
        row.fingerprint: row.id
        for row in select_among(db, stored, runs.c.fingerprint, marks)
        if row.listed or by_mark[row.fingerprint].id  # values that were typed into a case, with no id, are that case's
    }
    new = {mark: sample for mark, sample in by_mark.items() if mark not in known}
    tubes = specimens.register(db, [Tube.of_sample(each) for each in new.values()])
    rows = [new_run(sample, specimen, mark) for (mark, sample), specimen in zip(new.items(), tubes, strict=True)]
    insert_all(db, runs, rows)
    known |= {row["fingerprint"]: row["id"] for row in rows}
    return [known[mark] for mark in marks]


def forget_unused(db: sa.Connection, ids: Iterable[str]) -> None:
    """Erase those that are in no list and no case."""
    select_among(db, runs.delete().where(~LISTED, ~IN_A_CASE).returning(runs.c.id), runs.c.id, ids)
