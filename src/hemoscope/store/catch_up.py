"""The part of an upgrade from schema 1 that needs a case's findings, and so the lab's own limits.

Its decisions and alerts kept no evidence. Each is taken to cover what its finding shows now, and nothing later.
"""

import shutil

import sqlalchemy as sa

from hemoscope.core.findings import LEVELS
from hemoscope.store import alerting
from hemoscope.store.case import Case
from hemoscope.store.schema import alerts, cases, corrections
from hemoscope.store.store import Store, publish


def catch_up(store: Store) -> None:
    with store.database.reading() as db:
        behind = db.scalars(sa.select(cases.c.id).where(cases.c.urgent.is_(None))).all()
    for case_id in behind:
        for days_file in store.originals.folder(case_id).glob("*/cbc"):  # it held other patients' counts too
            shutil.rmtree(days_file)
        with store.database.writing() as db:
            case = store.loader.load(db, case_id)
            _complete_decisions(db, case)
            _complete_alerts(db, case)
            publish(db, store.loader.load(db, case_id))
            _alert_by_todays_rules(db, case.record.specimen)


def _alert_by_todays_rules(db: sa.Connection, specimen: str) -> None:
    """They can make an unsigned case urgent. This waits for the specimen's last case, and sends no message."""
    its_cases = db.execute(sa.select(*cases.c["urgent", "stage"]).where(cases.c.specimen == specimen)).all()
    if all(each.urgent is not None for each in its_cases) and any(each.stage != "signed" for each in its_cases):
        alerting.follow(db, [specimen])


def _complete_decisions(db: sa.Connection, case: Case) -> None:
    findings = {each.code: each for each in case.screened.findings}
    for correction in case.history:
        change = correction.change
        if "count" in change and (finding := findings.get(change["code"])):
            grown = LEVELS.index(finding.level) < LEVELS.index(change["level"]) or len(finding.cells) > change["count"]
            if not (grown and change["decision"] == "dismissed"):
                this = corrections.c.case_id == case.id, corrections.c.number == correction.number
                db.execute(corrections.update().where(*this).values(change=change | case.on_screen(finding)))


def _complete_alerts(db: sa.Connection, case: Case) -> None:
    for alert in db.execute(alerts.select().where(alerts.c.case_id == case.id)).all():
        codes = {each["code"] for each in alert.grounds}
        grounds = [each.to_dict() for each in case.grounds.values() if each.code in codes]
        db.execute(alerts.update().where(alerts.c.id == alert.id).values(grounds=grounds))
