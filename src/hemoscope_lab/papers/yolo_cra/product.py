"""The shipped models on the paper's tests, and both pipelines' speed, through the public API."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hemoscope
from hemoscope.core.cells import Cells
from hemoscope.models.card import MODEL_FILE
from hemoscope.models.slots import load_models
from hemoscope_lab.metrics.detection import Boxes
from hemoscope_lab.papers.yolo_cra import cohorts, figures
from hemoscope_lab.papers.yolo_cra.material import Material
from hemoscope_lab.papers.yolo_cra.settings import K_SIGMA

TIMED_FIELDS, TIMED_CELLS = 6, 8
SAME_CELL_PX = 15  # between a mark in chula-rbc12 and the center of the box found for it


def same_tests(material: Material) -> dict[str, Any]:
    """Cells that the product refuses or leaves unscored are left out of the anomaly figures, and counted."""
    fields = material.fields("test")
    film = hemoscope.analyze_film([field.path for field in fields]).film
    by_field = [film.cells.where(film.cells.field == number) for number in range(len(fields))]
    found = [Boxes(cells.box, cells.kind.astype(int), cells.detection) for cells in by_field]
    marked = [cohorts.marked_boxes(field) for field in fields]
    every = {cohort: _anomalies(material.spots(cohort)) for cohort in cohorts.OUTSIDE}
    every["txl_test"] = film.cells.anomaly
    sigmas = {cohort: scores[np.isfinite(scores)] for cohort, scores in every.items()}
    results = {
        "models": dict(film.models),
        "refused_fields": sum(not field.usable for field in film.fields),
        "scored": {cohort: len(sigmas[cohort]) / max(len(scores), 1) for cohort, scores in every.items()},
        "detection": figures.detection(found, marked, confidence=0),
    }
    results |= {
        name: figures.separation(*pair) for name, pair in figures.comparisons(sigmas).items() if all(map(len, pair))
    }
    found_flagged = np.concatenate([cells.anomaly for cells in by_field]) > K_SIGMA
    return results | {"hybrid": figures.hybrid(found, marked, found_flagged, figures.paper_mix(every) > K_SIGMA)}


def speed(material: Material) -> dict[str, Any]:
    """Equations 23 to 25, in CPU time on one core; and whole photos through either set of models."""
    folder = material.run.out / "models"
    own, fields = load_models(folder, threads=1), material.fields("test")
    results: dict[str, Any] = {"cells_in_a_field": np.mean([len(field.labels) for field in fields])}
    for name, slot, count in (("detector", "detector", 1), ("autoencoder", "red_anomaly", TIMED_CELLS)):
        side = own[slot].card.input["size_px"]
        images = np.random.default_rng(0).random((count, 3, side, side), np.float32)
        results[f"{name}_ms"] = _cpu_ms([partial(own[slot].run, image=images)] * 3) / count
        results[f"{name}_mb"] = (folder / slot / MODEL_FILE).stat().st_size / 1e6
    results["field_ms"] = results["detector_ms"] + results["cells_in_a_field"] * results["autoencoder_ms"]
    photos = [field.path for field in cohorts.sample(fields, TIMED_FIELDS)]
    for name, models in (("paper", folder), ("shipped", None)):
        calls = [partial(hemoscope.analyze_film, [photo], models=models, threads=1) for photo in photos]
        results[f"{name}_photo_ms"] = _cpu_ms(calls)
    return results


def _anomalies(spots: Sequence[cohorts.Spot]) -> NDArray[np.float32]:
    paths = list(dict.fromkeys(spot.path for spot in spots))
    analyze = hemoscope.classify_cells if spots[0].kind == cohorts.WHITE else hemoscope.analyze_film
    cells = analyze(paths).film.cells
    return np.array(
        [_anomaly_at(spot, cells.where(cells.field == paths.index(spot.path))) for spot in spots], np.float32
    )


def _anomaly_at(spot: cohorts.Spot, cells: Cells) -> float:
    distances = np.zeros(len(cells)) if spot.point is None else np.linalg.norm(cells.centers() - spot.point, axis=1)
    return float(cells.anomaly[distances.argmin()]) if distances.min(initial=np.inf) <= SAME_CELL_PX else np.nan


def _cpu_ms(calls: Sequence[Callable[[], Any]]) -> float:
    calls[0]()  # opens the models
    times = []
    for call in calls:
        started = time.process_time()
        call()
        times.append(1000 * (time.process_time() - started))
    return float(np.median(times))
