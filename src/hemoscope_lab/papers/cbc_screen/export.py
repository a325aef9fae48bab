"""The paper's final model in the product's `cbc` slot, and both screens scored through the product."""

import hashlib
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.pipeline import Pipeline

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.leukemia import SLOT
from hemoscope.cbc.sample import SCREENS
from hemoscope.cbc.screen import screen_cbc
from hemoscope.models.card import MODEL_FILE, Card
from hemoscope_lab.papers.cbc_screen.cohort import Cohort, Labels


def export_model(model: Pipeline, real: Cohort, folder: Path, data: str) -> int:
    """Gives the file's size in bytes. `real` supplies the medians that stand in for a missing value."""
    inputs = [("values", FloatTensorType([None, len(real.names)]))]
    content = convert_sklearn(model, "cbc_screen", inputs, options={"zipmap": False}).SerializeToString()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MODEL_FILE).write_bytes(content)
    Card(
        slot=SLOT,
        name="cbc_screen",
        sha256=hashlib.sha256(content).hexdigest(),
        licence="Apache-2.0",
        input={"features": list(real.names), "fill": np.nanmedian(real.table, axis=0).round(3).tolist()},
        labels=list(SCREENS),
        trained={"data": data, "command": "hemoscope-lab reproduce cbc-screen"},
        not_for=["patients: it reproduces a paper"],
    ).write(folder)
    return len(content)


def through_product(cohort: Cohort, models: Path | None) -> tuple[Labels, float]:
    """Each row's class (-1 where it has none), and the CPU seconds that screening them took."""
    columns: dict[str, Any] = {
        f"{name} ({ANALYTES[name].unit})" if name in ANALYTES else name: values
        for name, values in zip(cohort.names, cohort.table.T, strict=True)
    }
    frame = pl.DataFrame(columns, nan_to_null=True).rename({"male": "sex"}, strict=False)
    started = time.process_time()
    screens = screen_cbc(frame, models=models, sex_codes={"1": "male", "0": "female"}).summary["screen"]
    said = screens.replace_strict(SCREENS, range(len(SCREENS)), default=-1).to_numpy().astype(np.intp)
    return said, time.process_time() - started
