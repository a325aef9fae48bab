"""Keeping a case with its specimen and its run, as its ids and its blood count change."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.store import runs, specimens
from hemoscope.store.database import Record
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict
from hemoscope.store.schema import alerts, calls, cases
from hemoscope.store.schema import runs as runs_table
from hemoscope.store.specimens import Specimen
from hemoscope.store.tubes import Tube, differ, same


def file_case(db: sa.Connection, case: Record, details: Details, cbc: Sample | None, run_id: str | None) -> set[str]:
    """Give the case the specimen that its ids name, and return the specimens that this touched.

    `run_id` is the run that `cbc` is known to be, if any.
    """
    tube = Tube.of_case(details, cbc)
    twins = _runs_like(db, cbc, run_id) if cbc else []
    taken = set(db.scalars(sa.select(cases.c.run).where(cases.c.run.in_([r.id for r in twins]), cases.c.id != case.id)))
    free = next((each for each in twins if each.id not in taken), None)
    own_ids = [each for each in (case.specimen, free and free.specimen) if each]
    found = specimens.by_id(db, own_ids)
    own = [found[each] for each in own_ids]

    specimen = _choose(db, case, tube, own)
    specimens.save(db, [replace(specimen, tube=tube.completed_by(specimen.tube))])
    run = next((each for each in twins if each.specimen == specimen.id), free)
    if run:
        run_id = run.id
        db.execute(runs_table.update().where(runs_table.c.id == run_id).values(specimen=specimen.id, replaced=False))
    elif cbc:
        row = runs.new_run(cbc, specimen.id, runs.fingerprint(cbc))
        db.execute(runs_table.insert().values(row))
        run_id = row["id"]
    db.execute(cases.update().where(cases.c.id == case.id).values(specimen=specimen.id, run=run_id))

    runs.forget_unused(db, filter(None, [case.run]))
    left = specimens.unused(db, own_ids)
    for former in own:
        if former.id in left or former.id == specimen.id:
            _carry_alerts(db, former, specimen.id, tube)
    specimens.forget_unused(db, left)
    return {specimen.id, *own_ids} - set(left)


def retire_former_run(db: sa.Connection, before: Record) -> None:
    """A reviewer chose another run of the same specimen, so the one that a list still shows alerts no longer."""
    now = db.execute(sa.select(*cases.c["specimen", "run"]).where(cases.c.id == before.id)).one()
    former = runs_table.c.id == before.run, runs_table.c.id != now.run, runs_table.c.specimen == now.specimen
    db.execute(runs_table.update().where(*former).values(replaced=True))


def _runs_like(db: sa.Connection, cbc: Sample, run_id: str | None) -> list[Record]:
    alike = (runs_table.c.id == run_id) | (runs_table.c.fingerprint == runs.fingerprint(cbc))
    found = db.execute(sa.select(*runs_table.c["id", "specimen"]).where(alike))
    return sorted(found, key=lambda each: each.id != run_id)


def _choose(db: sa.Connection, case: Record, tube: Tube, own: list[Specimen]) -> Specimen:
    """`own` are the specimens of the case and of its run."""
    fitting = [
        each
        for each in own
        if not differ(tube.specimen_id, each.tube.specimen_id)
        and not (differ(tube.patient_id, each.tube.patient_id) and _others_name_patient(db, each, case))
    ]
    named = next((each for each in fitting if same(tube.specimen_id, each.tube.specimen_id)), None)
    if named and (not tube.patient_id or same(tube.patient_id, named.tube.patient_id)):
        return named
    namesakes = specimens.by_label(db, [tube.specimen_id]).get(tube.specimen_id.casefold(), [])
    others = [each for each in namesakes if each not in fitting]
    known = specimens.recognized(tube, others)
    clash = next((each for each in others if tube.clashes_with(each.tube, each.created_at)), None)
    if clash and not (known and known.tube.patient_id):
        first = specimens.first_cases(db, [clash.id]).get(clash.id)
        raise Conflict(
            f"Specimen {tube.specimen_id} is already patient {clash.tube.patient_id}'s: check both labels, or if your"
            " lab has reused that id, enter the collection time.",
            case_id=first and first.id,
        )
    return known or named or (fitting[-1] if fitting else Specimen(tube))


def _others_name_patient(db: sa.Connection, specimen: Specimen, case: Record) -> bool:
    """If not, a different patient id only corrects this case's own entry."""
    lines = db.scalars(sa.select(cases.c.summary).where(cases.c.specimen == specimen.id, cases.c.id != case.id))
    listed = db.scalars(sa.select(runs_table.c.sample).where(runs_table.c.specimen == specimen.id, runs.LISTED))
    return any(each.get("patient_id") for each in [*lines, *listed])


def _carry_alerts(db: sa.Connection, former: Specimen, specimen_id: str, tube: Tube) -> None:
    """An acknowledgment under another patient's id covers nothing: the wrong ward may have been phoned."""
    renamed = differ(tube.specimen_id, former.tube.specimen_id) and not same(tube.patient_id, former.tube.patient_id)
    void: dict[str, Any] = {"grounds": []} if renamed or differ(tube.patient_id, former.tube.patient_id) else {}
    db.execute(alerts.update().where(alerts.c.specimen == former.id).values(specimen=specimen_id, **void))
    db.execute(calls.update().where(calls.c.specimen == former.id).values(specimen=specimen_id))
