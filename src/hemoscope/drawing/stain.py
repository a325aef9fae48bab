"""The colors of a Romanowsky stain, as optical densities in R, G and B."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

Color = tuple[float, float, float]

# Red cells from acid to alkaline staining, with the darkest channel at 1. Neighbors blend into real colors.
_RED_HUES = np.array(
    [
        (0.15, 0.55, 1.0),  # straw: barely stained
        (0.2, 0.9, 1.0),  # salmon
        (0.15, 1.0, 0.7),  # red
        (0.3, 1.0, 0.6),  # pink
        (0.35, 1.0, 0.4),  # rose
        (0.65, 1.0, 0.65),  # mauve
        (0.65, 1.0, 0.9),  # brown
        (0.9, 1.0, 0.9),  # gray
        (1.0, 0.85, 0.75),  # gray-green
        (1.0, 0.9, 0.6),  # slate
        (0.95, 1.0, 0.5),  # blue
        (0.75, 1.0, 0.3),  # violet
        (0.55, 1.0, 0.45),  # purple
    ]
)


@dataclass(frozen=True)
class Stain:
    """The defaults are a well-made May-Grünwald-Giemsa stain."""

    red: Color = (0.17, 0.44, 0.3)
    nucleus: Color = (0.95, 1.7, 0.48)
    blue_cytoplasm: Color = (0.6, 0.56, 0.14)
    pink_cytoplasm: Color = (0.14, 0.32, 0.13)
    eosinophil_granules: Color = (0.2, 0.85, 0.7)
    azurophil_granules: Color = (0.48, 1.1, 0.36)  # also platelets' granules
    chromatin: Color = (0.4, 1.25, 0.42)  # a parasite's; also the stippling of its host
    parasite_cytoplasm: Color = (0.5, 0.62, 0.14)
    pigment: Color = (0.8, 0.95, 1.1)

    @classmethod
    def random(cls, rng: Generator) -> Self:
        """Any lab's stain: pale to dark, acid to alkaline."""
        place = rng.triangular(0, 4, len(_RED_HUES) + 3) if rng.random() < 0.6 else rng.uniform(1, len(_RED_HUES) - 1)
        place = place if place < len(_RED_HUES) - 1 else rng.uniform(8, 11)
        hue = np.array([np.interp(place, range(len(_RED_HUES)), channel) for channel in _RED_HUES.T])
        blueness = hue[0]
        depth = float(np.clip(rng.lognormal(np.log(0.36 + 0.3 * blueness**2), 0.45), 0.13, 1.6))
        # What darkens the red cells darkens the rest too, though less.
        gain = (depth / 0.48) ** 0.4 * rng.lognormal(0, 0.18)
        cast = np.array([rng.uniform(0.5, 1.2) + 0.2 * blueness, 1, rng.uniform(0.65, 1.5)])

        def varied(color: Color, scale: np.ndarray) -> Color:
            red, green, blue = np.multiply(color, scale) * rng.lognormal(0, 0.1) * rng.lognormal(0, 0.07, 3)
            return float(red), float(green), float(blue)

        dyed = {name: varied(color, gain * cast) for name, color in vars(cls()).items()}
        return cls(**dyed | {"red": varied((depth,) * 3, hue), "pigment": varied(cls.pigment, np.full(3, gain))})


def blend(first: Color, second: Color, share: float) -> Color:
    """`first` moved toward `second` by `share`."""
    red, green, blue = (a + share * (b - a) for a, b in zip(first, second, strict=True))
    return red, green, blue
