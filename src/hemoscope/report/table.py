"""A table of plain text, which the terminal, HTML and PDF each lay out in their own way."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]  # all empty for a list of names and values
    rows: list[tuple[str, ...]]
    note: str = ""
    marked: tuple[int, ...] = ()  # the rows that a finding is about
