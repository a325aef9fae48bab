"""The record of daily checks. Their photos are measured and not kept."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from hemoscope.core.evidence import Evidence
from hemoscope.core.film import Film
from hemoscope.core.findings import Finding
from hemoscope.store import receipts, trail
from hemoscope.store.accounts import User
from hemoscope.store.database import Record
from hemoscope.store.errors import NotFound
from hemoscope.store.schema import daily_checks, new_id

if TYPE_CHECKING:
    from hemoscope.verification.check_photos import Measured
    from hemoscope.verification.daily_check import Check

_NEWEST_FIRST = daily_checks.select().order_by(daily_checks.c.at.desc())


def record(db: sa.Connection, user: User, measured: "Measured", stain_lot: str, comment: str, anew: bool) -> str:
    """Judge the measurements and keep them. `anew` starts a new baseline with them."""
    from hemoscope.verification.daily_check import judge  # it imports reportlab, which a restart should not wait for

    check_id = new_id()
    receipts.claim(db, user.request, check_id)
    verdict = judge(measured, [] if anew else of_baseline(db))
    row = {"id": check_id, "user_name": user.name, "stain_lot": stain_lot, "comment": comment, "starts_baseline": anew}
    passed = "fail" not in verdict.states.values() and not verdict.faults
    db.execute(daily_checks.insert().values(**row, measured=measured.values, verdict=asdict(verdict), passed=passed))
    text = f"The daily check {'passed' if passed else 'failed'}" + ", and starts a new baseline" * anew
    trail.record(db, None, user.name, "daily_check", text)
    return check_id


def of_baseline(db: sa.Connection) -> list["Check"]:
    """The checks since a baseline was last started, oldest first."""
    from hemoscope.verification.daily_check import Check

    query = daily_checks.select().order_by(daily_checks.c.at)
    if start := db.scalar(sa.select(sa.func.max(daily_checks.c.at)).where(daily_checks.c.starts_baseline)):
        query = query.where(daily_checks.c.at >= start)
    return [Check(row.at, row.stain_lot, row.measured, row.verdict["states"], row.passed) for row in db.execute(query)]


def newest(db: sa.Connection, offset: int = 0, limit: int = 1) -> list[Record]:
    return list(db.execute(_NEWEST_FIRST.offset(offset).limit(limit)))


def total(db: sa.Connection) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(daily_checks)) or 0


def by_id(db: sa.Connection, check_id: str) -> Record:
    if (row := db.execute(daily_checks.select().where(daily_checks.c.id == check_id)).first()) is None:
        raise NotFound("There is no such check.")
    return row


def marked(db: sa.Connection, case: Record, photos: range) -> dict[str, Any]:
    """New values for a case whose photos have just been read: none, unless the latest check failed."""
    if (check := next((each for each in newest(db) if not each.passed), None)) is None:
        return {}
    text = f"The check of {check.at.astimezone():%Y-%m-%d %H:%M} found: {' '.join(check.verdict['faults'][:3])}"
    earlier = case.failed_check["photos"] if case.failed_check else []
    return {"failed_check": {"photos": [*earlier, *photos], "text": text}}


def finding(failed_check: Mapping[str, Any] | None, film: Film) -> Finding | None:
    """For as long as one of the photos that `marked` recorded counts."""
    photos = [number for number in failed_check["photos"] if film.fields[number].usable] if failed_check else []
    if not failed_check or not photos:
        return None
    evidence = Evidence(values=frozenset(("photo_after_failed_check", number) for number in photos))
    headline = "Read after the microscope's daily check had failed"
    return Finding("failed_daily_check", "review", headline, failed_check["text"], evidence=evidence)
