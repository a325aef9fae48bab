"""What analyzers send on one day is one CBC list, which grows."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.sample import Sample
from hemoscope.store.database import insert_all, select_among
from hemoscope.store.schema import cbc_lists, list_rows

_MOST_REMARKS = 200


def append(
    db: sa.Connection, runs: dict[str, Sample], notes: Sequence[str], set_aside: Sequence[dict[str, Any]]
) -> str:
    """Add the runs that no day has yet to today's list, and give its id."""
    list_id = f"day-{date.today()}"
    this = cbc_lists.c.id == list_id
    if (summary := db.scalar(sa.select(cbc_lists.c.summary).where(this))) is None:
        summary = {"samples": 0, "levels": {}, "notes": [], "set_aside": []}
        db.execute(cbc_lists.insert().values(id=list_id, name=f"Analyzers, {date.today()}", original=b"", summary={}))
    in_a_day = sa.select(list_rows.c.run, list_rows.c.list_id)
    listed = {row.run for row in select_among(db, in_a_day, list_rows.c.run, runs) if row.list_id.startswith("day-")}
    new = [run for run in runs if run not in listed]
    rows = [{"list_id": list_id, "row": row, "run": run} for row, run in enumerate(new, summary["samples"] + 1)]
    insert_all(db, list_rows, rows)
    aside = {(each["id"], each["reason"]): each for each in (*summary["set_aside"], *set_aside)}
    summary = {
        "samples": summary["samples"] + len(new),
        "levels": Counter(summary["levels"]) + Counter(runs[run].level for run in new),
        "notes": list(dict.fromkeys([*summary["notes"], *notes]))[-_MOST_REMARKS:],
        "set_aside": list(aside.values())[-_MOST_REMARKS:],
    }
    db.execute(cbc_lists.update().where(this).values(summary=summary))
    return list_id
