"""Whether two records under one patient id can be of one person."""

from datetime import date

from hemoscope.cbc.sample import Sample


def disagreement(one: Sample, other: Sample) -> str:
    """What they differ in; empty if nothing that both give.

    >>> disagreement(Sample(sex="male", born="1980-01-15"), Sample(sex="female"))
    'sex'
    """
    pairs = {"birth date": (one.born, other.born), "sex": (one.sex, other.sex)}
    return " and ".join(name for name, (mine, theirs) in pairs.items() if mine and theirs and mine != theirs)


def iso(moment: date | None) -> str | None:
    """As a `Sample` holds a date or a time."""
    return moment.isoformat() if moment else None


def age_on(born: date, day: date) -> float:
    """In years. On the day of birth it is half a day, since an age of 0 stands for the whole first year."""
    return round(((day - born).days or 0.5) / 365.25, 5)
