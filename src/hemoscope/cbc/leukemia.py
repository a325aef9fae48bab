"""The leukemia screen: one additive model for each part of the panel that a sample may have.

Each model has seen only rows that hold all of its values, so a missing value says nothing either way.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.remarks import Numbers
from hemoscope.cbc.sample import SCREENS
from hemoscope.core.arrays import Mask
from hemoscope.core.errors import InputError
from hemoscope.models.card import MODEL_FILE, Card, find_cards

SLOT = "cbc"
CURVES_FILE = "model.json"
FEATURES = ("hb", "wbc", "plt", "mcv", "neut_share")
FEATURE_LABELS = {key: ANALYTES[key].label for key in FEATURES[:-1]} | {"neut_share": "Neutrophils to lymphocytes"}
# The WBC split by that share. A high WBC means less where it is neutrophils, and a low one more where they are gone.
# Each part's push is shown under the feature named here.
WBC_PARTS = {"neutrophil_part": "neut_share", "other_part": "wbc"}
_LOG_SCALED = ("wbc", "plt", *WBC_PARTS)
# How far a healthy child lies below an adult. It is added back, so that being young is no sign of disease.
_CHILD_AGES = (1, 4, 8, 12)
_CHILD_GAPS = {"hb": (15, 10, 5, 0), "neut_share": (28, 14, 7, 0)}


@dataclass(frozen=True, eq=False)
class Scores:
    leukemia: Numbers  # NaN where too little of the panel is there
    contributions: Mapping[str, Numbers] = field(default_factory=dict)  # log odds, against a typical healthy value
    classes: Numbers | None = None  # (n, 4), from a model that also judges anemia
    filled_in: Mask | None = None


class Model(Protocol):
    @property
    def stamp(self) -> str: ...

    def score(self, counts: Counts) -> Scores: ...


def features(counts: Counts) -> dict[str, Numbers]:
    """Neutrophils enter as a share of neutrophils plus lymphocytes, which the differential's sum cannot move.

    Hand counts set blasts apart and analyzers do not, so that sum would tell the source and not the disease.
    """
    neutrophils, lymphocytes = counts.percent("neut") + np.nan_to_num(counts.percent("band")), counts.percent("lym")
    both = neutrophils + lymphocytes
    share = 100 * neutrophils / np.where(both > 0, both, np.nan)
    values = {key: counts[key] for key in FEATURES[:-1]} | {"neut_share": share}
    age = np.nan_to_num(counts.patients.age_years, nan=_CHILD_AGES[-1])
    return values | {key: values[key] + np.interp(age, _CHILD_AGES, gaps) for key, gaps in _CHILD_GAPS.items()}


def with_wbc_parts(values: Mapping[str, Numbers]) -> dict[str, Numbers]:
    share = np.clip(values["neut_share"], 1, 99) / 100
    return {**values, "neutrophil_part": values["wbc"] * share, "other_part": values["wbc"] * (1 - share)}


def on_scale(feature: str, values: Numbers | Sequence[float]) -> Numbers:
    """The scale on which a feature's curve is straight between its knots."""
    return np.log(np.maximum(values, 1e-3)) if feature in _LOG_SCALED else np.asarray(values, float)


@dataclass(frozen=True)
class AdditiveModel:
    knots: Mapping[str, Sequence[float]]
    panels: Sequence[Mapping[str, Any]]  # each an "intercept", and "curves": feature -> log odds at its knots
    stamp: str = ""

    def score(self, counts: Counts) -> Scores:
        values = with_wbc_parts(features(counts))
        pattern = sum(np.isfinite(values[feature]) << place for place, feature in enumerate(FEATURES))
        log_odds = np.full(len(counts), np.nan)
        contributions = {feature: np.full(len(counts), np.nan) for feature in FEATURES}
        for panel in self.panels:
            needs = sum(1 << place for place, feature in enumerate(FEATURES) if feature in panel["curves"])
            if not len(rows := np.flatnonzero(pattern == needs)):
                continue
            log_odds[rows] = panel["intercept"]
            for feature, curve in panel["curves"].items():
                push = np.interp(
                    on_scale(feature, values[feature][rows]), on_scale(feature, self.knots[feature]), curve
                )
                shown = contributions[WBC_PARTS.get(feature, feature)]
                shown[rows] = np.nan_to_num(shown[rows]) + push
                log_odds[rows] += push
        return Scores(1 / (1 + np.exp(-log_odds)), contributions)


class OnnxModel:
    """A four-class model of fixed inputs. The card's `fill` stands in for a value that is missing."""

    def __init__(self, card: Card, content: bytes) -> None:
        from hemoscope.models.session import open_session

        self.stamp = card.stamp
        self._session: Any = open_session(content, None)
        self._fill = dict(zip(card.input["features"], card.input["fill"], strict=True))
        self._order = [card.labels.index(screen) for screen in SCREENS]
        if unknown := set(self._fill) - set(ANALYTES):
            raise ValueError(f"unknown features {sorted(unknown)}")

    def score(self, counts: Counts) -> Scores:
        table = np.column_stack([counts.reported_or_derived(key) for key in self._fill]).astype(np.float32)
        missing = np.isnan(table)
        table = np.where(missing, np.array(list(self._fill.values()), np.float32), table)
        classes = self._session.run(["probabilities"], {"values": table})[0][:, self._order].astype(float)
        leukemia = np.where(counts.has("wbc") | counts.has("plt"), classes[:, 2:].sum(axis=1), np.nan)
        return Scores(leukemia, classes=classes, filled_in=missing.sum(axis=1) > 0)


def load_model(models: Path | None = None) -> Model:
    card, folder = find_cards(models)[SLOT]
    try:
        if card.input.get("form") != "additive":
            return OnnxModel(card, card.verified_bytes(folder / MODEL_FILE))
        return AdditiveModel(**json.loads(card.verified_bytes(folder / CURVES_FILE)), stamp=card.stamp)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: not a model for the slot '{SLOT}' ({error!r}); see docs/cbc.md") from error
