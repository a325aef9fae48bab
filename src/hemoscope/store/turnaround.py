"""How long cases took from their arrival to their first signature."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from hemoscope.store.schema import cases, versions


def by_month(db: sa.Connection, since: datetime) -> list[dict[str, Any]]:
    """Newest first, by the server's calendar. Open cases are counted too, since leaving them out would flatter."""
    first = sa.and_(versions.c.case_id == cases.c.id, versions.c.number == 1)
    query = sa.select(cases.c.created_at, cases.c.details["priority"].as_string(), *versions.c["signed_at", "level"])
    minutes: defaultdict[tuple[str, str], list[float | None]] = defaultdict(list)
    for arrived, priority, signed, level in db.execute(
        query.outerjoin(versions, first).where(cases.c.created_at >= since)
    ):
        month, taken = f"{arrived.astimezone():%Y-%m}", signed and (signed - arrived).total_seconds() / 60
        minutes[month, priority or "routine"].append(taken)
        if level == "urgent":
            minutes[month, "urgent"].append(taken)
    order = ("urgent", "routine", "stat")
    keys = sorted(minutes, key=lambda key: (key[0], order.index(key[1])), reverse=True)
    return [{"month": month, "priority": priority} | _figures(minutes[month, priority]) for month, priority in keys]


def _figures(minutes: list[float | None]) -> dict[str, Any]:
    signed = [each for each in minutes if each is not None]
    median, slow, longest = np.percentile(signed, (50, 90, 100)).round(1).tolist() if signed else (None,) * 3
    counts = {"signed": len(signed), "open": len(minutes) - len(signed)}
    return counts | {"median_minutes": median, "p90_minutes": slow, "longest_minutes": longest}
