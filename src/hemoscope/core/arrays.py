"""Names for the arrays that pass between layers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Rgb = NDArray[np.uint8]  # (height, width, 3)
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Box = tuple[float, float, float, float]  # x0, y0, x1, y1 from the top left: x right, y down


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)
