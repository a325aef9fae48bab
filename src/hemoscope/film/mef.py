"""The Medical Enhanced Filter of "WBC Analyzer: Robust OOD Generalization in Peripheral Blood Smears".

It follows the five steps of the paper's prose. The paper's code sample discards its color alignment.
"""

import cv2
import numpy as np

from hemoscope.core.arrays import Floats, Mask, Rgb

# The paper does not give its template. This one is the median over 555 training cells of Acevedo et al. 2020,
# in OpenCV's 8-bit Lab, where 128 is neutral.
TISSUE_AB_MEAN = (149.9, 117.0)
TISSUE_AB_STD = (11.9, 20.6)
PLASMA_AB_MEAN = (132.7, 144.0)
PLASMA_LIGHTNESS = 233.6

TISSUE_BELOW = 0.92  # of the illumination level
MIN_STD = 2.0  # a nearly gray image must not have its noise stretched into color


def tissue_mask(rgb: Rgb) -> Mask:
    """Steps 1 and 2: cells are what is clearly darker than this image's own illumination."""
    luminance = cv2.blur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (3, 3))
    return np.asarray(luminance < TISSUE_BELOW * np.percentile(luminance[::2, ::2], 95))


def mef_filter(rgb: Rgb) -> Rgb:
    """One cell's crop with the template's color, local contrast and exposure."""
    rgb = np.ascontiguousarray(rgb)
    tissue = tissue_mask(rgb)
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lightness = cv2.createCLAHE(clipLimit=2.0, tileGridSize=(8, 8)).apply(lab[..., 0]).astype(np.float32)
    lightness *= PLASMA_LIGHTNESS / max(float(lightness[~tissue].mean()), 1.0)
    a, b = (_aligned(lab[..., 1 + axis].astype(np.float32), tissue, axis) for axis in (0, 1))
    filtered = np.dstack([lightness, a, b]).round().clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.cvtColor(filtered, cv2.COLOR_LAB2RGB), np.uint8)


def _aligned(channel: Floats, tissue: Mask, axis: int) -> Floats:
    """Step 3: the tissue takes the template's mean and spread; the plasma, which has only noise to spread, its mean."""
    plasma = channel + (PLASMA_AB_MEAN[axis] - float(channel[~tissue].mean()))
    if not tissue.any():
        return plasma
    values = channel[tissue]
    gain = TISSUE_AB_STD[axis] / max(float(values.std()), MIN_STD)
    cells = (channel - float(values.mean())) * gain + TISSUE_AB_MEAN[axis]
    share = cv2.blur(tissue.astype(np.float32), (3, 3))  # a hard seam would draw an outline around each cell
    return np.asarray(plasma + share * (cells - plasma), np.float32)
