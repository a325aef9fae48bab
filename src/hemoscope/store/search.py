"""Searching ids and names. Each searchable row keeps them folded, one to a line, in its `search` column."""

import sqlalchemy as sa


def searchable(*texts: str) -> str:
    return "\n".join(["", *texts, ""]).casefold()


def matching(column: sa.Column[str], query: str) -> list[sa.ColumnElement[bool]]:
    """Every word of the query appears somewhere."""
    return [column.contains(word, autoescape=True) for word in query.casefold().split()]


def is_exactly(column: sa.Column[str], query: str) -> sa.ColumnElement[bool]:
    return column.contains(searchable(query), autoescape=True)


def exact_first(column: sa.Column[str], query: str) -> list[sa.ColumnElement[bool]]:
    """The first key to sort by, if there is a query."""
    return [is_exactly(column, query).desc()] if query else []
