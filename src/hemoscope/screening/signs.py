"""What the models do not see, and a reviewer ticks off."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Sign:
    kind: Literal["red", "white"]
    name: str
    loinc: str
    graded: bool = True  # from 1+ to 3+; if not, it is only present
    leukemic: bool = False


SIGNS = {
    "polychromasia": Sign("red", "Polychromasia", "10378-8"),
    "rouleaux": Sign("red", "Rouleaux", "7797-4"),
    "agglutination": Sign("red", "Agglutination", "50670-9"),
    "howell_jolly": Sign("red", "Howell-Jolly bodies", "7793-3"),
    "stippling": Sign("red", "Basophilic stippling", "703-9"),
    "toxic_granulation": Sign("white", "Toxic granulation", "803-7"),
    "hypersegmentation": Sign("white", "Hypersegmented neutrophils", "765-8"),
    "auer_rods": Sign("white", "Auer rods", "11281-3", graded=False, leukemic=True),
}
