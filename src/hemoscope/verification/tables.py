"""A comparison as tables of text, for the terminal, the PDF and the page."""

from statistics import fmean

from hemoscope.core.cell_types import MAIN_TYPES
from hemoscope.core.labels import COUNTED_APART, LABELS, NORMAL_WHITE
from hemoscope.report.table import Table
from hemoscope.screening.names import label_name, plural_name
from hemoscope.screening.share import Share
from hemoscope.verification.comparison import Comparison, TypeComparison
from hemoscope.verification.manual import in_differential
from hemoscope.verification.statistics import Interval

CANNOT_TELL = "–"
_CALL_NAMES = {"any": "Any abnormality", "proportions": "Proportions out of range", "cells": "Abnormal cells"}


def type_name(name: str) -> str:
    if name in MAIN_TYPES:
        return f"{name.capitalize()}s"
    return plural_name(name).capitalize() + " per 100" * (name in COUNTED_APART)


def finding_name(code: str) -> str:
    """For a finding's code.

    >>> [finding_name(code) for code in ("blast", "monocyte", "low_platelets")]
    ['Blasts', 'Monocyte share out of range', 'Low platelets']
    """
    if code in NORMAL_WHITE:
        return f"{label_name(code).split()[-1].capitalize()} share out of range"
    return (plural_name(code) if code in LABELS else _CALL_NAMES.get(code, code.replace("_", " "))).capitalize()


def summary_tables(comparison: Comparison) -> list[Table]:
    types = {type_name(name): each for name, each in comparison.types.items()}
    return [
        Table(
            "Bias",
            ("Type", "Readers", "hemoscope", "Bias", "95% interval", "Limits of agreement"),
            [(name, *_bias_texts(each)) for name, each in types.items()],
            "Means over the specimens, in percent of white cells. Bias is hemoscope minus the readers' mean. "
            "The limits of agreement are the bias ± 1.96 standard deviations.",
        ),
        Table(
            "Passing-Bablok line and binomial limits",
            ("Type", "Slope", "Intercept", "Within binomial limits"),
            [(name, *_line_texts(each), share_text(each.within_limits)) for name, each in types.items()],
            "With 95% intervals. Equal methods have a slope of 1, an intercept of 0, and about 95% or more of the "
            f"specimens within the limits. A dash ({CANNOT_TELL}) means that these specimens cannot tell.",
        ),
        Table(
            "Abnormal films",
            ("Finding", "Sensitivity", "Specificity", "Agreement"),
            [
                (finding_name(code), *map(share_text, each.shares.values()))
                for code, each in comparison.abnormal.items()
            ],
            "The readers are the reference. Proportions are out of range when a type's whole 95% interval lies "
            "outside the patient's reference range. hemoscope has seen abnormal cells when it raised their finding.",
        ),
    ]


def specimen_table(comparison: Comparison) -> Table:
    rows, marked = [], []
    for index, specimen in enumerate(comparison.specimens):
        pairs = [
            f"{each.manual[index]:.1f} / {each.own[index]:.1f}" + "*" * (not each.within[index])
            for each in map(comparison.types.__getitem__, MAIN_TYPES)
        ]
        cells = f"{sum(map(in_differential, specimen.readers))} / {in_differential(specimen.reading.counts)}"
        calls = " / ".join("yes" if call else "no" for call in specimen.calls["any"])
        rows.append((specimen.name, cells, *pairs, calls))
        if specimen.calls["any"] == (True, False):
            marked.append(index)
    header = ("Specimen", "Cells", *(f"{main.analyte.capitalize()} %" for main in MAIN_TYPES.values()), "Abnormal")
    note = "Readers / hemoscope. * Outside the binomial limits. A marked row is an abnormal film that hemoscope missed."
    return Table("Specimens", header, rows, note, tuple(marked))


def share_text(share: Share) -> str:
    """With its counts and its exact interval.

    >>> share_text(Share(19, 20)), share_text(Share(0, 0))
    ('19 of 20: 95% (75–100)', '–')
    """
    if not share.total:
        return CANNOT_TELL
    low, high = share.interval
    return f"{share.count:,} of {share.total:,}: {share.percent:.0f}% ({low:.0f}–{high:.0f})"


def _bias_texts(each: TypeComparison) -> tuple[str, ...]:
    means = (f"{fmean(values):.1f}" for values in (each.manual, each.own))
    return *means, _number(each.bias.mean, 1), _span(each.bias.interval, 1), _span(each.bias.limits, 1)


def _line_texts(each: TypeComparison) -> tuple[str, str]:
    if (line := each.line) is None:
        return CANNOT_TELL, CANNOT_TELL
    return (
        f"{_number(line.slope, 2)} ({_span(line.slope_interval, 2)})",
        f"{_number(line.intercept, 1)} ({_span(line.intercept_interval, 1)})",
    )


def _span(interval: Interval | None, decimals: int) -> str:
    return " to ".join(_number(bound, decimals) for bound in interval) if interval else CANNOT_TELL


def _number(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")
