"""Derives the differential's reference ranges from NHANES.

python -m hemoscope_lab.reference_ranges DATA/cbc/nhanes.csv.gz
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hemoscope.screening.reference import TABLE

_COLUMNS = {
    "neutrophil": "LBXNEPCT",
    "lymphocyte": "LBXLYPCT",
    "monocyte": "LBXMOPCT",
    "eosinophil": "LBXEOPCT",
    "basophil": "LBXBAPCT",
}
_BANDS = (
    ("age 1", 1, 2),
    ("ages 2 to 3", 2, 4),
    ("ages 4 to 5", 4, 6),
    ("ages 6 to 11", 6, 12),
    ("ages 12 to 17", 12, 18),
    ("adults", 18, 65),
    ("ages 65 and over", 65, 200),
)


def derive_ranges(nhanes: Path) -> dict[str, Any]:
    """The survey-weighted 2.5th and 97.5th percentiles by age, without pregnancy or a history of leukemia."""
    people = (
        pl.read_csv(nhanes, infer_schema_length=None)
        .drop_nulls(list(_COLUMNS.values()))
        .filter(pl.col("RIDEXPRG").ne_missing(1) & pl.col("leukaemia_ever").ne_missing(1))
    )
    bands = []
    for name, start, end in _BANDS:
        band = people.filter(pl.col("RIDAGEYR").is_between(start, end, closed="left"))
        weights = band["WTMEC2YR"]
        percent = {kind: _range(band[column], weights) for kind, column in _COLUMNS.items()}
        count = {kind: _range(band[column] * band["LBXWBCSI"] / 100, weights) for kind, column in _COLUMNS.items()}
        bands.append({"name": name, "from_years": start, "people": len(band), "percent": percent, "count": count})
    return {"source": "NHANES 2001-2018 and 2021-2023, CDC National Center for Health Statistics", "bands": bands}


def _range(values: pl.Series, weights: pl.Series) -> list[float]:
    known = weights.filter(values.is_not_null()).to_numpy()
    bounds = np.percentile(values.drop_nulls().to_numpy(), [2.5, 97.5], weights=known, method="inverted_cdf")
    return [round(bound, 1) for bound in bounds.tolist()]


if __name__ == "__main__":
    TABLE.write_text(json.dumps(derive_ranges(Path(sys.argv[1])), indent=1) + "\n", encoding="utf-8")
