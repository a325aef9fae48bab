"""Filling the film's slots with models whose cards fit the table of cell types, and each other."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from hemoscope.core.errors import InputError
from hemoscope.core.labels import NOT_WHITE, RED_LABELS, WHITE_LABELS
from hemoscope.models.card import SHIPPED, Card, find_cards
from hemoscope.models.expert import Expert
from hemoscope.models.model import Model

_NEEDED_SLOTS = ("scale", "detector", "white", "red", "red_expert")
FILM_SLOTS = (*_NEEDED_SLOTS, "parasite", "white_expert", "white_anomaly", "red_anomaly")
_CLASSES = {"white": (*WHITE_LABELS, *NOT_WHITE), "red": RED_LABELS}  # a card may have fewer, in any order


def load_models(folder: Path | None = None, threads: int | None = None) -> dict[str, Model]:
    """The shipped film models by slot, with those in `folder` in their place."""
    found = find_cards(folder)
    if missing := [slot for slot in _NEEDED_SLOTS if slot not in found]:
        raise InputError(f"{SHIPPED}: no {missing[0]} model, so this installation is incomplete; install it again")
    _check_labels(found)
    models = {
        slot: _cached_model(where, repr(card), threads) for slot, (card, where) in found.items() if slot in FILM_SLOTS
    }
    judge = models["red_expert"]  # in a folder that brings its own and no network for parasites alone
    models.setdefault("parasite", replace(judge, card=replace(judge.card, slot="parasite")))
    if expert := models.get("white_expert"):
        models["white"] = replace(models["white"], expert=Expert(expert.card, expert.network))
    return models


def _check_labels(found: Mapping[str, tuple[Card, Path]]) -> None:
    """A cell with a label that the table lacks would be counted as something else."""
    for slot, classes in _CLASSES.items():
        card, folder = found[slot]
        if unknown := [label for label in card.labels if label not in classes]:
            raise InputError(f"{folder}: '{unknown[0]}' is no label of a {slot} model; there are {', '.join(classes)}")
    if "white_expert" in found:
        (white, _), (expert, folder) = found["white"], found["white_expert"]
        if (white.input, white.labels) != (expert.input, expert.labels):
            raise InputError(f"{folder}: its input and labels must be the white-cell classifier's")
    (red, screen_folder), (expert, folder) = found["red"], found["red_expert"]
    if red.labels != expert.labels:
        raise InputError(f"{screen_folder} and {folder}: the two red-cell models must have the same labels, in order")


@lru_cache(maxsize=32)
def _cached_model(folder: Path, _card_version: str, threads: int | None) -> Model:
    return Model.open(Card.read(folder), folder, threads)
