"""Fitting the leukemia screen: a logistic model of monotone curves for each part of the panel."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import expit

from hemoscope.cbc.analytes import CORE
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.leukemia import (
    CURVES_FILE,
    FEATURES,
    SLOT,
    WBC_PARTS,
    AdditiveModel,
    features,
    on_scale,
    with_wbc_parts,
)
from hemoscope.cbc.remarks import Numbers
from hemoscope.cbc.sample import SCREENS
from hemoscope.models.card import Card
from hemoscope_lab.datasets.blood_counts import SOURCES, read_sources

NAME = "cbc_v1"
KNOTS: dict[str, Sequence[float]] = {
    "hb": (60, 80, 100, 110, 120, 130, 140, 150),
    "wbc": (0.5, 1, 2, 3, 4, 5.5, 7.5, 10, 14, 20, 30, 50, 100),
    "plt": (15, 30, 60, 100, 140, 180, 230, 300, 400),
    "mcv": (68, 74, 80, 86),  # small cells speak against leukemia; large ones have too many other causes to count
    "neut_share": (10, 20, 30, 40, 50, 60, 70, 85),
    "neutrophil_part": (0.2, 0.5, 1, 1.5, 2.2, 3, 4.9),
    "other_part": (1.5, 2.6, 3.5, 5, 7, 10, 20, 50),
}
TYPICAL = {"hb": 140, "wbc": 7.5, "plt": 250, "mcv": 88, "neut_share": 65}  # where every curve is zero
TYPICAL_PARTS = {"neutrophil_part": 4.9, "other_part": 2.6}
LEUKEMIA_SHARE = 0.6  # of the training weight
CONTROL_WEIGHTS = {"nhanes": 0.35, "turkey": 0.45, "ghana": 0.15, "dengue": 0.05}
# A panel's intercept is lowered until its false alarms in training are within these.
MOST_FALSE_ALARMS = {"nhanes": 0.0035, "turkey": 0.029}
# With all five the limit is lower, so that a hospital with sicker patients than these stays near 3%.
MOST_FALSE_ALARMS_IF_FULL = {"nhanes": 0.002, "turkey": 0.016}
MOST_FALSE_ALARMS_IF_THIN = {"nhanes": 0.02, "turkey": 0.06}  # without one of hemoglobin, WBC and platelets
DISGUISED_SHARE = 0.15
_RIDGE = 5e-4
_ROWS_PER_SOURCE = 20_000

Features = dict[str, Numbers]


def train(data: Path, out: Path) -> None:
    write_model(fit(read_sources(data)), out / NAME)


def fit(sources: Mapping[str, Counts]) -> AdditiveModel:
    rng = np.random.default_rng(0)
    values = {name: features(counts) for name, counts in sources.items()}
    controls = {name: _some(rows, rng) for name, rows in values.items() if not SOURCES[name].leukemia}
    leukemic = [rows for name, rows in values.items() if SOURCES[name].leukemia]
    cases = _completed({key: np.concatenate([rows[key] for rows in leukemic]) for key in FEATURES}, rng)
    # The cases were counted by hand. An analyzer may take blasts for ordinary cells, so some get a control's
    # differential, which limits how far a normal one can reassure.
    disguised = rng.random(len(cases["wbc"])) < DISGUISED_SHARE
    ordinary = np.concatenate([rows["neut_share"] for rows in controls.values()])
    cases["neut_share"][disguised] = rng.choice(ordinary[np.isfinite(ordinary)], disguised.sum())

    cases, controls = with_wbc_parts(cases), {name: with_wbc_parts(rows) for name, rows in controls.items()}

    panels = []
    for size in range(1, len(FEATURES) + 1):
        for panel in combinations(FEATURES, size):
            if "wbc" in panel or "plt" in panel:
                parts = WBC_PARTS if {"wbc", "neut_share"} <= set(panel) else ()
                panels.append(_fit_panel((*panel, *parts), cases, controls))
    return AdditiveModel(KNOTS, panels)


def write_model(model: AdditiveModel, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    panels = ",\n".join(f" {json.dumps(panel)}" for panel in model.panels)
    content = f'{{"knots": {json.dumps(model.knots)},\n"panels": [\n{panels}\n]}}\n'.encode()
    (folder / CURVES_FILE).write_bytes(content)
    Card(
        slot=SLOT,
        name=NAME,
        sha256=hashlib.sha256(content).hexdigest(),
        licence="Apache-2.0",
        input={"form": "additive", "features": list(FEATURES)},
        labels=list(SCREENS),
        trained={
            "data": [f"{source.title} ({source.credit})" for source in SOURCES.values()],
            "command": "hemoscope-lab train cbc",
            "leukemia_share": LEUKEMIA_SHARE,
            "seed": 0,
        },
        measured=[{"data": "each source left out in turn", "figures": "results/cbc.json"}],
        not_for=["chronic leukemias", "a patient's own risk", "diagnosis without a film"],
    ).write(folder)


def _some(rows: Features, rng: np.random.Generator) -> Features:
    chosen = rng.permutation(len(rows["wbc"]))[:_ROWS_PER_SOURCE]
    return {key: values[chosen] for key, values in rows.items()}


def _completed(cases: Features, rng: np.random.Generator) -> Features:
    """Each gap filled from a case with like WBC and platelets, so that every panel learns from every leukemia.

    No source has hemoglobin for lymphoblastic leukemia, and without this the full panel would know only AML.
    """
    located = np.isfinite(cases["wbc"]) & np.isfinite(cases["plt"])
    cases = {key: values[located] for key, values in cases.items()}
    places = np.column_stack([on_scale(key, cases[key]) for key in ("wbc", "plt")])
    for values in cases.values():
        gaps = np.isnan(values)
        if gaps.any():
            near = KDTree(places[~gaps]).query(places[gaps], k=15)[1]
            values[gaps] = values[~gaps][near[np.arange(len(near)), rng.integers(15, size=len(near))]]
    return cases


def _ramps(key: str, values: Numbers | Sequence[float]) -> Numbers:
    """One column for each stretch between knots, signed so that a positive weight means the expected direction."""
    knots = on_scale(key, KNOTS[key])
    ramps = np.clip((on_scale(key, values)[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
    rising = np.array(KNOTS[key][1:]) > TYPICAL[key] if key == "wbc" else key in ("mcv", "other_part")
    return ramps * np.where(rising, 1, -1)


def _design(panel: Sequence[str], rows: Features) -> Numbers:
    design = np.hstack([_ramps(key, rows[key]) - _ramps(key, [(TYPICAL | TYPICAL_PARTS)[key]]) for key in panel])
    return design[np.isfinite(design).all(axis=1)]


def _fit_panel(panel: Sequence[str], cases: Features, controls: Mapping[str, Features]) -> dict[str, Any]:
    positive = _design(panel, cases)
    negative = {name: design for name, rows in controls.items() if len(design := _design(panel, rows))}
    scale = (1 - LEUKEMIA_SHARE) / sum(CONTROL_WEIGHTS[name] for name in negative)
    groups = [(positive, LEUKEMIA_SHARE), *((rows, scale * CONTROL_WEIGHTS[name]) for name, rows in negative.items())]
    design = np.vstack([rows for rows, _ in groups])
    weight = np.concatenate([np.full(len(rows), share / len(rows)) for rows, share in groups])
    truth = np.arange(len(design)) < len(positive)

    def loss(parameters: Numbers) -> tuple[float, Numbers]:
        slopes = parameters[1:]
        log_odds = design @ slopes + parameters[0]
        residual = weight * (expit(log_odds) - truth)
        value = weight @ (np.logaddexp(0, log_odds) - truth * log_odds) + _RIDGE * slopes @ slopes
        return float(value), np.r_[residual.sum(), residual @ design + 2 * _RIDGE * slopes]

    bounds = [(None, None), *[(0, None)] * design.shape[1]]
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    slopes = found[1:]
    most = MOST_FALSE_ALARMS if set(CORE) <= set(panel) else MOST_FALSE_ALARMS_IF_THIN
    most = MOST_FALSE_ALARMS_IF_FULL if set(FEATURES) <= set(panel) else most
    ceilings = [-np.quantile(negative[name] @ slopes, 1 - most[name]) - 0.01 for name in most if name in negative]
    by_feature = np.split(slopes, np.cumsum([len(KNOTS[key]) - 1 for key in panel])[:-1])
    curves = {
        key: (_design([key], {key: np.array(KNOTS[key], float)}) @ own).round(3).tolist()
        for key, own in zip(panel, by_feature, strict=True)
    }
    return {"intercept": round(float(min([found[0], *ceilings])), 3), "curves": curves}
