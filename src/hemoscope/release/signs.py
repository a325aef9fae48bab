"""The reviewer's checklist, as rows of a report."""

from hemoscope.core.cell_type import Kind
from hemoscope.release.codes import SIGN_CODES
from hemoscope.release.parts import Flag, Observation, Row, row
from hemoscope.screening.entries import Entries
from hemoscope.screening.signs import SIGNS


def sign_rows(entries: Entries, kind: Kind) -> list[Row]:
    """Only what the reviewer has answered: an empty line of the checklist says nothing."""
    rows = []
    for key, sign in SIGNS.items():
        if sign.kind == kind and (grade := entries.signs.get(key)) is not None:
            value = "Not seen" if not grade else f"{grade}+" if sign.graded else "Present"
            flag: Flag | None = None if not grade else "AA" if sign.leukemic else "A" if grade >= 2 else None
            rows.append(row(Observation(SIGN_CODES[key], value, flag=flag)))
    return rows
