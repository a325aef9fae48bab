"""A model's card: its settings, provenance and hash."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from hemoscope.core.errors import InputError

CARD_FILE = "card.json"
MODEL_FILE = "model.onnx"
SHIPPED = Path(__file__).parent / "shipped"
# A shipped network that would overrule the model that was asked for stays out.
_OVERRULED_BY = {"white": "white_expert", "red_expert": "parasite"}


@dataclass(frozen=True)
class Card:
    """The contents of card.json; docs/models.md describes each slot's settings."""

    slot: str
    name: str
    sha256: str
    licence: str
    input: dict[str, Any] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    thresholds: dict[str, float] = field(default_factory=dict)
    calibration: dict[str, float] = field(default_factory=dict)  # "temperature", and an offset for some labels
    false_rates: dict[str, float] = field(default_factory=dict)
    trained: dict[str, Any] = field(default_factory=dict)
    measured: list[dict[str, Any]] = field(default_factory=list)
    not_for: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CARD_FILE
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{path}: not a model card ({error})") from error

    def write(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    @property
    def stamp(self) -> str:
        return f"{self.name} {self.sha256[:12]}"

    def verified_bytes(self, path: Path) -> bytes:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise InputError(f"{path}: its hash differs from the card's, so it is damaged or another model")
        return content


def find_cards(models: Path | None = None) -> dict[str, tuple[Card, Path]]:
    """Each slot's card and folder: the shipped ones, replaced by those in `models` or one level below it."""
    found = _cards_in(SHIPPED)
    if models is not None:
        own = _cards_in(models)
        if not own:
            raise InputError(f"{models}: no {CARD_FILE} in this folder or its subfolders")
        for slot in own.keys() & _OVERRULED_BY:
            found.pop(_OVERRULED_BY[slot], None)
        found |= own
    return found


def _cards_in(root: Path) -> dict[str, tuple[Card, Path]]:
    found: dict[str, tuple[Card, Path]] = {}
    for path in sorted([*root.glob(CARD_FILE), *root.glob(f"*/{CARD_FILE}")]):
        card = Card.read(path.parent)
        if card.slot in found:
            raise InputError(f"{root}: two models fill the slot '{card.slot}'; keep one")
        found[card.slot] = (card, path.parent)
    return found
