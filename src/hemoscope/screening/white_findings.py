"""Findings about the white cells."""

from collections.abc import Iterator, Mapping

from hemoscope.core.arrays import Mask
from hemoscope.core.cell_type import BeyondError, CellType
from hemoscope.core.cell_types import MAIN_TYPES, cell_type, types_of
from hemoscope.core.evidence import Value
from hemoscope.core.findings import Finding, Level
from hemoscope.core.labels import (
    IMMATURE_GRANULOCYTES,
    LABELS_OF_MAIN_TYPE,
    LEUKEMIC,
    UNIDENTIFIED,
)
from hemoscope.screening.cell_findings import cell_finding, whenever_seen
from hemoscope.screening.differential import counted_once
from hemoscope.screening.false_rates import Excess, false_rate, rungs, weigh
from hemoscope.screening.names import counted, number_text, plural_name, range_text, with_article
from hemoscope.screening.ordering import doubtful_first, surest_first
from hemoscope.screening.result import FilmResult
from hemoscope.screening.share import Share

_BLAST_LINES_PCT = (20, 10)  # at which acute leukemia, and myeloid disease with increased blasts, are defined
_MATURE_MONONUCLEAR = (*LABELS_OF_MAIN_TYPE["lymphocyte"], *LABELS_OF_MAIN_TYPE["monocyte"])
USUAL_MONONUCLEAR_SHARE = 0.4  # of white cells, in the film for which a card gives its false rates
_SMUDGED_LYMPHOCYTES = "Fragile lymphocytes, as in chronic lymphocytic leukemia, or an old sample can cause this."
_WITHIN_ERROR = "None is confident, and classifier errors explain this many."


class WhiteFindings:
    def __init__(self, result: FilmResult) -> None:
        self._film, self._cells, self._limits = result.film, result.film.cells, result.limits
        self._differential = result.differential
        self._white = counted_once(self._cells, "white")

    def grave(self) -> Iterator[tuple[float, Finding]]:
        """The leukemic types, each with the strength of its evidence."""
        blasts = {label: self._weigh_leukemic(label) for label in LEUKEMIC}
        promyelocytes = blasts.pop("promyelocyte")
        if promyelocytes.count:
            finding = self._promyelocytes(promyelocytes)
            # It must be acted on within hours, so it goes ahead of the blasts that come with it.
            ahead_of = [excess.strength for excess in blasts.values() if finding.level == "urgent"]
            yield max([promyelocytes.strength, *ahead_of]), finding
        for label, excess in blasts.items():
            if excess.count:
                yield excess.strength, self._blasts(label, excess)

    def others(self) -> Iterator[Finding]:
        yield from self._beyond_error()
        yield from whenever_seen(self._cells, "white")
        yield from self._outside_ranges()
        yield from self._unreadable()

    def _blasts(self, label: str, excess: Excess) -> Finding:
        limits, share = self._limits, self._differential.together(label)
        level, details, percent = self._suspect_level(label, excess), [], self._weighted_percent(label)
        if excess.beyond(limits.urgent_chance, limits.fewest_cells):
            level = "urgent"
            details.append(excess.why_real)
        elif percent >= limits.urgent_blast_pct and share.total >= limits.white_cells_for_ranges:
            level = "urgent"
        elif percent >= limits.review_blast_pct:
            level = "review"
        elif level == "none":
            details.append(_WITHIN_ERROR)
        if level != "none" and share.total >= limits.white_cells_for_ranges:
            details.append(_blast_lines(share))
            if share.total < limits.white_cells_with_blasts:
                details.append(f"A blast count needs {limits.white_cells_with_blasts:.0f} white cells.")
        return self._finding(label, level, (label,), self._seen(label), *details)

    def _weighted_percent(self, label: str) -> float:
        """With twice the usual lymphocytes and monocytes, a doubtful blast counts as half."""
        share, times = self._differential.together(label), self._times_the_usual(*_MATURE_MONONUCLEAR)
        doubtful = (self._labeled(label) & self._cells.doubtful & ~self._cells.reviewed).sum()
        return share.percent - 100 * float(doubtful) * (1 - 1 / times) / share.total

    def _times_the_usual(self, *mononuclear: str) -> float:
        share = self._differential.together(*mononuclear)
        return max(1.0, share.count / max(share.total, 1) / USUAL_MONONUCLEAR_SHARE)

    def _promyelocytes(self, excess: Excess) -> Finding:
        limits, share = self._limits, self._differential.together("promyelocyte")
        level, detail = self._suspect_level("promyelocyte", excess), ""
        abnormal = self._differential.together("blast", *IMMATURE_GRANULOCYTES).count
        is_prominent = (
            share.count >= limits.fewest_cells and 100 * share.count >= limits.promyelocyte_share_pct * abnormal
        )
        if is_prominent and (excess.unlikely(limits.urgent_chance) or excess.confirmed >= limits.fewest_cells):
            level = "urgent"
            detail = (
                f"They are {share.count} of the {abnormal} immature cells:"
                " acute promyelocytic leukemia has to be excluded within hours."
            )
        elif level == "none":
            detail = _WITHIN_ERROR
        headline = self._seen("promyelocyte")
        return self._finding("promyelocyte", level, ("promyelocyte",), headline, detail)

    def _suspect_level(self, label: str, excess: Excess) -> Level:
        any_confident = (self._labeled(label) & ~self._cells.doubtful).any()
        return "review" if any_confident or excess.is_most or excess.beyond(self._limits.suspect_chance) else "none"

    def _beyond_error(self) -> Iterator[Finding]:
        by_code: dict[str, list[CellType]] = {}
        for each in types_of("white"):
            if isinstance(each.rule, BeyondError):
                by_code.setdefault(each.rule.code, []).insert(0, each)  # the least mature is named first
        for code, types in by_code.items():
            labels = tuple(each.label for each in types)
            if not self._is_real(excess := self._weigh(*labels)):
                continue
            if types[0].counted_apart:
                headline = f"{self._apart(excess.count, types[0].name)}, counted apart from the differential"
            else:
                headline = self._seen(*labels)
            yield self._finding(code, "review", labels, headline)

    def _outside_ranges(self) -> Iterator[Finding]:
        differential = self._differential
        if differential.total < self._limits.white_cells_for_ranges:
            return
        for kind, labels in LABELS_OF_MAIN_TYPE.items():
            share, (low, high) = differential.together(*labels), differential.reference[kind]
            allowance = 100 * false_rate(self._film, labels[0])
            too_few = MAIN_TYPES[kind].too_few
            if share.interval[0] > high + allowance:
                name, side = MAIN_TYPES[kind].too_many, "above"
            # Any unidentified cell might be one of the missing.
            elif too_few and differential.together(*labels, UNIDENTIFIED).interval[1] < low:
                name, side = too_few, "below"
            else:
                continue
            text = (
                f"Relative {name}: {share.count:,} of {share.total:,} white cells ({share.text}),"
                f" {side} the reference range of {range_text(low, high)}%"
            )
            values = {f"{kind}_pct": round(share.percent)} if side == "below" else {}
            yield self._finding(labels[0], "review", labels, text, values=values)

    def _unreadable(self) -> Iterator[Finding]:
        limits, smudges = self._limits, self._weigh("smudge")
        is_real = smudges.is_most or smudges.beyond(limits.review_chance, limits.fewest_cells)
        if is_real and 100 * smudges.count >= limits.smudges_per_100 * self._differential.total:
            lymphocytes = self._differential.together(*LABELS_OF_MAIN_TYPE["lymphocyte"])
            are_most = 2 * lymphocytes.count > lymphocytes.total >= limits.white_cells_for_ranges
            causes = _SMUDGED_LYMPHOCYTES if are_most else "An old sample or rough spreading can cause this."
            detail = causes if smudges.count >= limits.fewest_cells else ""
            yield self._finding("smudge", "review", ("smudge",), self._apart(smudges.count, "smudge cell"), detail)
        share = self._differential.together(UNIDENTIFIED)
        if share.percent > limits.unidentified_pct and (share.count >= limits.fewest_cells or share.percent > 50):
            text = f"{share.count:,} of {counted(share.total, 'white cell')} could not be identified"
            rows = doubtful_first(self._cells, self._labeled(UNIDENTIFIED))
            yield cell_finding(UNIDENTIFIED, "review", text, cells=self._cells, rows=rows)

    def _labeled(self, *labels: str) -> Mask:
        return self._white & self._cells.has_label(*labels)

    def _weigh(self, *labels: str) -> Excess:
        rate = sum(false_rate(self._film, label) for label in labels)
        return weigh(self._film, self._labeled(*labels), self._white, rate, self._limits)

    def _weigh_leukemic(self, label: str) -> Excess:
        """False blasts are lymphocytes and monocytes, so a film that is rich in those gives more of them."""
        times = self._times_the_usual(*_MATURE_MONONUCLEAR, *LEUKEMIC)
        plainer = rungs(self._film, label, self._cells.chance_of(*LEUKEMIC), times)
        rate = times * false_rate(self._film, label)
        return weigh(self._film, self._labeled(label), self._white, rate, self._limits, plainer)

    def _is_real(self, excess: Excess) -> bool:
        return excess.is_most or excess.beyond(self._limits.review_chance)

    def _seen(self, *labels: str) -> str:
        share = self._differential.together(*labels)
        one = with_article(" or ".join(cell_type(label).name for label in labels))
        several = " or ".join(map(plural_name, labels))
        if share.total == 1:
            return f"The one white cell looks like {one}"
        likeness = f"looks like {one}" if share.count == 1 else f"look like {several}"
        return f"{share.count:,} of {share.total:,} white cells {likeness} ({share.text})"

    def _apart(self, count: int, noun: str) -> str:
        if self._differential.total < self._limits.white_cells_for_ranges:
            return f"{counted(count, noun)} beside {counted(self._differential.total, 'white cell')}"
        return f"{counted(count, noun)} ({number_text(self._differential.per_100(count) or 0)} per 100 white cells)"

    def _finding(
        self, code: str, level: Level, labels: tuple[str, ...], *words: str, values: Mapping[str, Value] | None = None
    ) -> Finding:
        rows = surest_first(self._cells, self._labeled(*labels))
        return cell_finding(code, level, *words, cells=self._cells, rows=rows, values=values)


def _blast_lines(share: Share) -> str:
    """Where a blast count stands to the lines that define disease.

    >>> _blast_lines(Share(20, 100))
    'The interval lies above 10% and includes 20%.'
    """
    low, high = share.interval
    included = [f"{line}%" for line in reversed(_BLAST_LINES_PCT) if low <= line <= high]
    passed = next((line for line in _BLAST_LINES_PCT if low > line), None)
    parts = [f"lies above {passed}%"] if passed else []
    parts += [f"includes {' and '.join(included)}"] if included else []
    return f"The interval {' and '.join(parts)}." if parts else ""
