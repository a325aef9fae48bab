"""Delta checks: a sample against its patient's last one (ISLH rules 6, 8 and 12)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from hemoscope.cbc.counts import Counts
from hemoscope.cbc.identity import disagreement
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.reading.reader import Reading
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.cbc.sample import Sample
from hemoscope.core.advice import MAKE_FILM, Advice, Step
from hemoscope.core.arrays import Mask, Rows

_CHECKED = ("hb", "mcv", "wbc", "plt")
_SCHEMA = {"id": pl.String, "collected_at": pl.String} | dict.fromkeys(_CHECKED, pl.Float64) | {"clash": pl.String}
CHECK_WHOSE = Advice((Step("rerun", "check whose tube it is"),))


@dataclass(frozen=True, eq=False)
class Earlier:
    """For each sample, the one before it; nulls where there is none. No lines at all where no sample has one."""

    frame: pl.DataFrame  # `clash` names what shows the earlier sample to be another person's; its values are then null

    def __getitem__(self, key: str) -> Numbers:
        return self.frame[key].to_numpy()

    def records(self, indices: Rows) -> list[dict[str, Any] | None]:
        """As `Sample.earlier` keeps them."""
        if self.frame.is_empty():
            return [None] * len(indices)
        return [
            {"id": name, "collected_at": time, "values": values} | ({"clash": clash} if clash else {})
            if (values := {key: value for key, value in zip(_CHECKED, numbers, strict=True) if value is not None})
            or clash
            else None
            for name, time, *numbers, clash in self.frame[indices].rows()
        ]


_NONE = Earlier(pl.DataFrame(schema=_SCHEMA))


def earlier_in_file(reading: Reading, limits: CbcLimits) -> Earlier:
    """The last run of the patient's previous tube. Patients are joined by their id alone."""
    days, patients = reading.times.days, reading.patient_ids
    if np.isnan(days).all() or patients.drop_nulls().n_unique() == patients.count():
        return _NONE
    dated = pl.DataFrame({"patient": patients, "id": reading.ids, "day": pl.Series(days, nan_to_null=True)})
    dated = dated.with_row_index().drop_nulls().sort(pl.col("patient").hash(), "patient", "day", "index")
    index, day = dated["index"].to_numpy(), dated["day"].to_numpy()
    changes = dated.select(
        **{name: pl.col(name).ne_missing(pl.col(name).shift()) for name in ("patient", "id", "day")},
        unnamed=pl.col("id") == pl.col("patient"),
    )
    new_patient, new_id, new_time, unnamed = (column.to_numpy() for column in changes)
    new_tube = new_patient | new_id | (new_time & (unnamed | (np.diff(day, prepend=0) >= 1)))
    start = np.maximum.accumulate(np.where(new_tube, np.arange(len(index)), 0))
    clashes = _clashes(reading, index, index[start - 1])
    follows = ~new_patient[start] & ((day - day[start - 1] <= limits.delta_days) | clashes.is_not_null().to_numpy())
    before = np.full(len(days), -1)
    before[index[follows]] = index[start[follows] - 1]
    values = {key: pl.Series(reading.counts[key], nan_to_null=True) for key in _CHECKED}
    frame = pl.DataFrame({"id": reading.ids, "collected_at": reading.times.iso, **values})
    frame = frame.select(pl.all().gather(pl.Series(before).replace(-1, None)))
    clash = pl.repeat(None, len(days), dtype=pl.String, eager=True).scatter(index[follows], clashes.filter(follows))
    return Earlier(frame.with_columns(pl.when(clash.is_null()).then(pl.col(_CHECKED)), clash=clash))


def _clashes(reading: Reading, these: Rows, those: Rows) -> pl.Series:
    """As `disagreement` words them, for pairs of rows."""
    male = reading.counts.patients.male
    sex, born = pl.Series(abs(male[these] - male[those]) == 1), reading.born[these] != reading.born[those]
    differences = (pl.when(differs).then(pl.lit(name)) for name, differs in (("birth date", born), ("sex", sex)))
    return pl.select(pl.concat_str(differences, separator=" and ", ignore_nulls=True).replace("", None)).to_series()


def earlier_of(samples: Sequence[tuple[Sample, Sequence[Sample]]], limits: CbcLimits) -> Earlier:
    """The latest of each sample's others that is recent enough, or else the one that it was last checked against."""
    records = [_latest(sample, others, limits) or {} for sample, others in samples]
    if not any(records):
        return _NONE
    lines = [{name: each.get(name) for name in _SCHEMA} | each.get("values", {}) for each in records]
    return Earlier(pl.DataFrame(lines, _SCHEMA))


def _latest(sample: Sample, others: Sequence[Sample], limits: CbcLimits) -> Mapping[str, Any] | None:
    def days_before(other: Sample) -> float:
        if not (sample.collected_at and other.collected_at):
            return np.nan
        now, then = (
            datetime.fromisoformat(time).replace(tzinfo=None) for time in (sample.collected_at, other.collected_at)
        )
        gap = (now - then).total_seconds() / 86_400
        same_tube = other.id == sample.id and (gap == 0 or (gap < 1 and sample.id != sample.patient_id))
        return np.nan if same_tube else gap

    last = min((other for other in reversed(others) if days_before(other) >= 0), key=days_before, default=None)
    if last and (clash := disagreement(sample, last)):
        return {"id": last.id, "collected_at": last.collected_at, "values": {}, "clash": clash}
    if last is None or days_before(last) > limits.delta_days:
        return sample.earlier
    values = {key: last.values[key] for key in _CHECKED if key in last.values}
    return {"id": last.id, "collected_at": last.collected_at, "values": values}


def report_deltas(counts: Counts, earlier: Earlier, limits: CbcLimits, remarks: Remarks) -> Mask:
    """Gives the samples whose red cells have changed size, which one patient's cannot do in days."""
    if earlier.frame.is_empty():
        return np.zeros(len(counts), bool)
    since = earlier.frame.select(pl.coalesce("id", "collected_at", pl.lit("the last sample"))).to_series()

    def report(rows: Mask, key: str, label: str, advice: Advice, weight: float = 0) -> None:
        fillings = (earlier[key], counts[key], since)
        headline = label + " {} to {} since {}"
        remarks.finding(rows, f"delta_{key}", "review", headline, *fillings, advice=advice, about=(key,), weight=weight)

    clash, headline = earlier.frame["clash"], "Sample {} has this patient id and another {}"
    rows, detail = clash.is_not_null().to_numpy(), "The two were not compared."
    remarks.finding(rows, "other_person", "review", headline, since, clash, detail=detail, advice=CHECK_WHOSE, weight=2)

    def moved(key: str, fold: float) -> Mask:
        low, high = np.minimum(counts[key], earlier[key]), np.maximum(counts[key], earlier[key])
        return (high >= fold * low) & (high > low)

    change, resized = counts["hb"] - earlier["hb"], abs(counts["mcv"] - earlier["mcv"]) > limits.delta_mcv
    report(change <= -limits.delta_hb, "hb", "Hb", Advice((Step("rerun", "check for bleeding, or the wrong tube"),)), 2)
    advice = Advice((Step("rerun", "check for a transfusion, or the wrong tube"),))
    report(change >= limits.delta_hb, "hb", "Hb", advice, 1)
    report(resized, "mcv", "MCV", Advice(CHECK_WHOSE.steps, "ISLH rule 12"), 1.9)
    report(moved("plt", limits.delta_plt_fold), "plt", "Platelets", Advice((MAKE_FILM,), "ISLH rule 8"))
    outside = (counts["wbc"] < limits.film_wbc_low) | (counts["wbc"] > limits.film_wbc_high)
    report(moved("wbc", limits.delta_wbc_fold) & outside, "wbc", "WBC", Advice((MAKE_FILM,), "ISLH rule 6"))
    return resized
