"""Values that cannot be true, alone or together. They are reported and withdrawn, so they never become a diagnosis."""

from collections.abc import Mapping

import numpy as np

from hemoscope.cbc.analytes import ANALYTES, WHITE_TYPES
from hemoscope.cbc.counts import Counts, Mark, Marks
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.arrays import Mask

IDENTITY_TOLERANCE = 0.05
_CLASH_FOLD = 4
_SMALLEST = {"wbc": 0.01, "plt": 0.5, "neut": 0.01}  # no analyzer reports less, short of zero: it is another unit


def withdraw_impossible(counts: Counts, marks: Mapping[str, Marks], remarks: Remarks) -> None:
    """Sets them to NaN in `counts`, and marks them as unusable."""

    def withdraw(key: str, rows: Mask, reason: str) -> None:
        if key in counts.values and rows.any():
            analyte = ANALYTES[key]
            label = analyte.label.removesuffix(" %")
            remarks.problem(rows, f"{label} {{}} {analyte.printed_unit} {reason}, so it was not used.", counts[key])
            counts[key][rows] = np.nan
            marks[key][rows] = Mark.UNUSABLE

    empty_run = sum((counts[key] == 0).astype(int) for key in ("hb", "wbc", "plt", "rbc")) > 1
    # Clumped red cells give indices that no blood has. Those are the analyzer's true output, and the sign to look for.
    clumped = (counts["mchc"] > 380) & (abs(100 * counts["hb"] / (counts["hct"] * counts["mchc"]) - 1) < 0.1)
    for key, values in counts.values.items():
        low, most = ANALYTES[key].possible
        high = np.where(clumped, 5 * most, most) if key in ("mch", "mchc") else most
        slipped = (values > 0) & (values < _SMALLEST.get(key, 0)) & ~((key == "neut") & (counts["wbc"] < 1))
        withdraw(key, (values < low) | (values > high) | slipped, f"is impossible (check it, or --unit {key}=UNIT)")
    for key in ("wbc", "plt"):
        withdraw(key, empty_run & (counts[key] == 0), "looks like an empty run")

    hb = counts["hb"]
    by_hct, by_cells = hb / (3.3 * counts["hct"]), hb / (counts["mch"] * counts["rbc"])
    supported = (abs(np.log(by_hct)) < np.log(5)) | (abs(np.log(by_cells)) < np.log(5))
    checked = np.isfinite(by_hct) | np.isfinite(by_cells)
    withdraw("hb", checked & ~supported, "cannot go with the other red-cell values")
    withdraw("hb", ~checked & (hb < 20) & ~(counts["rbc"] < 2), "looks like a value in g/dL")
    for key in WHITE_TYPES:
        withdraw(key, counts[key] > 1.2 * counts["wbc"] + 0.5, "is more than the WBC")

    count, by_share = counts["neut"], counts["neut_pct"] * counts["wbc"] / 100
    clash = np.maximum(count, by_share) > _CLASH_FOLD * np.minimum(count, by_share) + 0.5
    withdraw("neut", clash, "cannot go with their percentage and the WBC")


def report_disagreements(counts: Counts, remarks: Remarks) -> None:
    """Identities that fail by less than a slip of unit: worth a look, but each value stands."""
    hb, hct, rbc = counts["hb"], counts["hct"], counts["rbc"]
    identities: dict[str, tuple[Numbers, str]] = {
        "mcv": (10 * hct / rbc, "hematocrit and RBC"),
        "mch": (hb / rbc, "hemoglobin and RBC"),
        "mchc": (100 * hb / hct, "hemoglobin and hematocrit"),
    }
    for key, (expected, sources) in identities.items():
        text = f"{ANALYTES[key].label} is {{}} {ANALYTES[key].unit}, but {sources} give {{}}."
        remarks.problem(abs(counts[key] / expected - 1) > IDENTITY_TOLERANCE, text, counts[key], expected.round(1))
    text = "Hemoglobin {} g/L is low for a hematocrit of {}%. If it is in mmol/L, add --unit hb=mmol/L."
    remarks.problem((100 * hb / hct < 235) & ~(counts["mchc"] < 250), text, hb, hct)
    total = sum(np.nan_to_num(counts[f"{key}_pct"]) for key in ("neut", "lym", "mono", "eos", "baso"))
    remarks.problem(np.asarray(total) > 105, "The differential adds up to {}%.", np.asarray(total))
