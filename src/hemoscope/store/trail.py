"""The append-only record of who changed what."""

from typing import Any

import sqlalchemy as sa

from hemoscope.store.schema import trail

COMMAND_LINE = "(command line)"  # stands where no user acted; account names cannot begin with a bracket


def record(db: sa.Connection, case_id: str | None, user_name: str, action: str, text: str, **data: Any) -> None:
    db.execute(trail.insert().values(case_id=case_id, user_name=user_name, action=action, text=text, data=data))


def entries(db: sa.Connection, case_id: str | None, limit: int | None = None) -> list[dict[str, Any]]:
    """Newest first. Those of no case are about accounts, site profiles and deletions."""
    columns = trail.c["at", "user_name", "action", "text", "data"]
    query = sa.select(*columns).where(trail.c.case_id == case_id).order_by(trail.c.at.desc()).limit(limit)
    return [row._asdict() | {"cells": row.data.get("cells", [])} for row in db.execute(query)]
