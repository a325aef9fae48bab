"""The tables of whole films' verdicts and of confusions, as Markdown."""

from collections.abc import Sequence

from hemoscope.core.labels import LABELS
from hemoscope_lab.datasets.catalog import TEST_ONLY
from hemoscope_lab.evaluation.films import MUST, MUST_NOT, PHOTOS
from hemoscope_lab.evaluation.trial import Row, as_types
from hemoscope_lab.evaluation.white import CONFUSION
from hemoscope_lab.metrics.tables import table

_INTRODUCTIONS = {
    MUST: "The share of films that reach the level, or a higher one:",
    MUST_NOT: "The share of films that are wrongly urgent / wrongly sent to review:",
}


def verdicts(rows: Sequence[Row]) -> str:
    parts = []
    for section, introduction in _INTRODUCTIONS.items():
        own = sorted((row for row in rows if row.section == section), key=lambda row: row.source not in TEST_ONLY)
        body = [[_lab(row), row.measure, row.figure["n"], row.target, *_shares(row)] for row in own]
        header = ["Lab", "Film", "Distinct photos", section, *(f"{count} photos" for count in PHOTOS)]
        parts += [introduction, table(header, body)] if body else []
    return "\n\n".join(parts)


def confusions(rows: Sequence[Row]) -> str:
    order, parts = list(dict.fromkeys(as_types(LABELS[1:] + LABELS[:1]).tolist())), []
    for row in rows:
        if row.section == CONFUSION:
            counts = row.figure["counts"]
            named = [label for label in order if any(label in each for each in counts.values())]
            body = [[truth, *(counts[truth].get(label, "") for label in named)] for truth in order if truth in counts]
            parts.append(table([_lab(row), *named], body))
    return "\n\n".join(parts)


def _lab(row: Row) -> str:
    return row.source if row.source in TEST_ONLY else f"{row.source} (trained on)"


def _shares(row: Row) -> list[str]:
    if row.section == MUST:
        return [f"{share:.0%}" for share in row.figure["shares"]]
    return [
        f"{urgent:.0%} / {review:.0%}"
        for urgent, review in zip(row.figure["urgent"], row.figure["review"], strict=True)
    ]
