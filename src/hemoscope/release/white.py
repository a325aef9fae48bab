"""The white cells as they are released: only the types that hold, and a differential only from enough cells."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from hemoscope.core.cell_type import BeyondError, CellType, Rule
from hemoscope.core.cell_types import MAIN_TYPES, UNIDENTIFIED, cell_type, types_of
from hemoscope.core.labels import LABELS_OF_MAIN_TYPE, NORMAL_WHITE
from hemoscope.release import codes
from hemoscope.release.lab import Lab
from hemoscope.release.parts import (
    Flag,
    Observation,
    Row,
    Section,
    basis_of,
    count_may_be_anothers,
    flag_of,
    row,
    standing,
)
from hemoscope.release.signs import sign_rows
from hemoscope.screening.cbc_join import CbcJoin
from hemoscope.screening.differential import Differential
from hemoscope.screening.names import counted, rounded
from hemoscope.screening.reference import Range, count_ranges
from hemoscope.screening.result import FilmResult
from hemoscope.screening.share import Share


@dataclass(frozen=True, eq=False)
class WhiteCells:
    result: FilmResult
    lab: Lab

    @cached_property
    def differential(self) -> Differential:
        """Cells of a type that does not hold stay in the total, as unidentified or as their main type."""
        seen = self.result.differential
        counts = Counter(dict.fromkeys(seen.classes, 0))
        for label, share in seen.classes.items():
            main = MAIN_TYPES.get(cell_type(label).counts_toward or "")
            counts[label if self._holds(cell_type(label)) else main.label if main else UNIDENTIFIED] += share.count
        apart = {label: count * self._holds(cell_type(label)) for label, count in seen.apart.items()}
        return replace(seen, classes={label: Share(count, seen.total) for label, count in counts.items()}, apart=apart)

    @property
    def is_wanted(self) -> bool:
        entries = self.result.entries
        return self.result.order == "full" or bool(entries.manual_count) or entries.release_short_count

    @property
    def is_short(self) -> bool:
        return self.differential.total < self.result.limits.white_cells

    @property
    def withheld(self) -> str | None:
        """Why no differential goes out."""
        total, needed = self.differential.total, self.result.limits.white_cells
        if not self.is_wanted:
            return "not requested"
        if not total:
            return "no white cell was seen"
        if self.is_short and not self.result.entries.release_short_count:
            return f"only {counted(total, 'white cell')} counted, and {needed:,.0f} are needed"
        return None

    @cached_property
    def wbc(self) -> float | None:
        """What the shares are multiplied by, in 10⁹/L."""
        join = self.result.cbc
        if self.withheld or not isinstance(join, CbcJoin) or not join.absolute or self._wbc_fault:
            return None
        return join.corrected_wbc if self.differential.erythroblasts else join.sample.values["wbc"]

    @property
    def _wbc_fault(self) -> str | None:
        if count_may_be_anothers(self.result):
            return "the blood count may be another patient's"
        mark = self.result.cbc.sample.marks.get("wbc") if isinstance(self.result.cbc, CbcJoin) else None
        if mark in ("doubtful", "critical_either_way"):
            return "the WBC or its unit is in doubt"
        return mark and "the analyzer gave no exact WBC"

    @cached_property
    def main_types(self) -> Mapping[str, tuple[Observation, ...]]:
        """Each one's share, and with a WBC its count."""
        return {} if self.withheld else {kind: self._main_type(kind) for kind in MAIN_TYPES}

    def count(self, share: Share) -> float:
        """To two decimals, but a rare cell never reads as zero."""
        exact = (self.wbc or 0) * share.percent / 100
        return round(exact, 2) or rounded(exact)

    def section(self) -> Section:
        total, rows = self.differential.total, []
        if self.is_wanted:
            rows.append(row(Observation(codes.WHITE_CELLS_COUNTED, total, "{cells}")))
        if not self.withheld:
            rows += self._differential_rows()
        elif self.is_wanted:
            rows.append(row(Observation(codes.DIFFERENTIAL, f"Withheld: {self.withheld}")))
        rows += [*self._seen_rows(), *sign_rows(self.result.entries, "white")]
        return Section("white", "White cells", tuple(rows), "" if self.withheld else " ".join(self._remarks()))

    def figure(self, *labels: str) -> str:
        """How many there are, in words that hold whether or not the differential is released."""
        differential = self.differential
        share, apart = differential.together(*labels), sum(differential.apart.get(label, 0) for label in labels)
        if not (share.count or apart):
            return "seen outside the count"
        if self.withheld:
            return f"{share.count or apart:,} {'beside' if apart else 'of'} {counted(share.total, 'white cell')}"
        if apart:
            return f"{rounded(100 * apart / share.total):g} per 100 white cells"
        return f"{rounded(share.percent):g}% of white cells"

    def _holds(self, each: CellType) -> bool:
        if each.label in (*NORMAL_WHITE, UNIDENTIFIED) or standing(self.result, each.finding_code):
            return True
        if (
            each.finding_code in self.result.dismissed
            or each.rule is Rule.LEUKEMIC
            or isinstance(each.rule, BeyondError)
        ):
            return False
        cells, manual = self.result.film.cells, self.result.entries.manual_count
        return bool(manual and manual.counts.get(each.label)) or bool(
            (cells.has_label(each.label) & cells.reviewed).any()
        )

    def _differential_rows(self) -> Iterator[Row]:
        differential = self.differential
        for kind, results in self.main_types.items():
            yield Row(f"{kind}s".capitalize(), results)
            for label in LABELS_OF_MAIN_TYPE[kind]:
                if label != kind and (label in NORMAL_WHITE or differential.together(label).count):
                    yield replace(self._other_type(cell_type(label)), indent=True)
        for each in types_of("white"):
            if differential.apart.get(each.label):
                rate = rounded(differential.per_100(differential.apart[each.label]) or 0)
                yield row(
                    Observation(codes.share_code(each.label), rate, "/100{WBCs}", flag=self._flag(each)), _name(each)
                )
            elif not each.counts_toward and (differential.together(each.label).count or self._is_plainly_absent(each)):
                yield self._other_type(each)
        if self._is_corrected:
            yield row(Observation(codes.CORRECTED_WBC, round(self.wbc or 0, 2), self._unit))

    def _is_plainly_absent(self, each: CellType) -> bool:
        """Blasts are given as zero, but not while cells that may be blasts are in doubt."""
        doubted = any(other.code == each.label for other in (*self.result.findings, *self.result.notes))
        return each.label == "blast" and not doubted

    @property
    def _is_corrected(self) -> bool:
        join = self.result.cbc
        return self.wbc is not None and isinstance(join, CbcJoin) and self.wbc != join.sample.values["wbc"]

    def _seen_rows(self) -> Iterator[Row]:
        """Abnormal cells are reported even where no share of them is."""
        for each in types_of("white"):
            number = self.differential.together(each.label).count + self.differential.apart.get(each.label, 0)
            unreported = (self.withheld and number) or (not number and each.rule is Rule.LEUKEMIC)
            if unreported and (flag := self._flag(each)):
                text = self.figure(each.label).capitalize()
                yield row(Observation(codes.seen_code(each.label), text, flag=flag), _name(each))

    def _main_type(self, kind: str) -> tuple[Observation, ...]:
        main, share = MAIN_TYPES[kind], self.differential.together(*LABELS_OF_MAIN_TYPE[kind])
        reference = _for_flags(kind, self.differential.reference[kind])
        percent = rounded(share.percent)
        relative = Observation(
            codes.share_code(kind), percent, "%", reference, _side(percent, reference), basis_of(share)
        )
        if self.wbc is None:
            return (relative,)
        low, high = count_ranges(self.result.patient.age_years)[kind]
        surveyed = (low, high if main.too_few else max(high, main.ordinary_count[1]))  # one cell in 100 can exceed it
        reference = _for_flags(kind, self.result.limits.count_reference.get(kind, surveyed))
        count = self.count(share)
        critical = kind == "neutrophil" and count < self.result.limits.cbc.critical_neut_low
        flag: Flag | None = "LL" if critical else _side(count, reference)
        if flag and relative.flag != flag[0]:  # the count is what matters, so the share never says the opposite
            relative = replace(relative, flag=None)
        return relative, Observation(codes.count_code(kind), count, self._unit, reference, flag)

    def _other_type(self, each: CellType) -> Row:
        share = self.differential.together(each.label)
        flag = self._flag(each) if share.count else None
        results = [Observation(codes.share_code(each.label), rounded(share.percent), "%", None, flag, basis_of(share))]
        if self.wbc is not None:
            results.append(Observation(codes.count_code(each.label), self.count(share), self._unit, flag=flag))
        return Row(_name(each), tuple(results))

    def _flag(self, each: CellType) -> Flag | None:
        return (
            None if each.label in (*NORMAL_WHITE, UNIDENTIFIED) else flag_of(standing(self.result, each.finding_code))
        )

    @property
    def _unit(self) -> str:
        return self.lab.count_unit.replace("^", "*")

    def _remarks(self) -> Iterator[str]:
        if manual := self.result.entries.manual_count:
            by_hand = sum(count for label, count in manual.counts.items() if label not in self.differential.apart)
            yield "Counted by hand." if manual.alone else f"{by_hand:,} of the cells were counted by hand."
        if self.is_short:
            yield f"The differential rests on only {counted(self.differential.total, 'cell')}, and is rough."
        if self._wbc_fault:
            yield f"Absolute counts are withheld: {self._wbc_fault}."
        yield f"Reference ranges, in brackets, are for {self.differential.age_band}."


def _name(each: CellType) -> str:
    return "Nucleated red cells" if each.label == "erythroblast" else each.plural.capitalize()


def _for_flags(kind: str, reference: Range) -> Range:
    """A count of 100 cells often holds none of the rarer types, so those have no lower limit."""
    return reference if MAIN_TYPES[kind].too_few else (0, reference[1])


def _side(value: float, reference: Range) -> Flag | None:
    return "L" if value < reference[0] else "H" if value > reference[1] else None
