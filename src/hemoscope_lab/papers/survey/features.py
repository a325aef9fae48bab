"""Shape, color and texture of a segmented cell. An empty region gives zeros."""

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from hemoscope.core.arrays import Floats, Mask, Rgb
from hemoscope_lab.papers.survey.segmentation import SEGMENTERS, denoise

SHAPE = ("area", "perimeter", "circularity", "solidity", "eccentricity", "parts", "hu1", "hu2")
HARALICK = ("contrast", "homogeneity", "energy", "correlation")
GRAY_LEVELS = 16
NEIGHBORS = 8


def shape_features(mask: Mask) -> dict[str, float]:
    """Lengths are in sides of the crop."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return dict.fromkeys(SHAPE, 0.0)
    moments = cv2.moments(mask.astype(np.uint8), binaryImage=True)
    areas = [cv2.contourArea(outline) for outline in outlines]
    perimeter = max(sum(cv2.arcLength(outline, True) for outline in outlines), 1.0)
    minor, major = np.linalg.eigvalsh([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    hu = cv2.HuMoments(moments).ravel()
    return {
        "area": float(mask.mean()),
        "perimeter": perimeter / len(mask),
        "circularity": 4 * np.pi * sum(areas) / perimeter**2,
        "solidity": sum(areas) / max(cv2.contourArea(cv2.convexHull(np.vstack(outlines))), 1.0),
        "eccentricity": float(np.sqrt(1 - minor / major)) if major > 0 else 0.0,
        "parts": float(sum(area > 0.05 * sum(areas) for area in areas)),
        "hu1": float(hu[0]),
        "hu2": float(np.sqrt(hu[1])),
    }


def color_features(lab: Rgb, mask: Mask, plasma: Floats) -> list[float]:
    """The mean in Lab less the plasma's, and the spread."""
    mean, spread = cv2.meanStdDev(lab, mask=mask.astype(np.uint8))
    return [*(np.ravel(mean) - plasma), *np.ravel(spread)] if mask.any() else [0.0] * 6


def haralick_features(gray: NDArray[np.uint8], mask: Mask) -> dict[str, float]:
    """From the co-occurrence of gray levels in neighbors that both lie in the mask."""
    levels = np.where(mask, gray // (256 // GRAY_LEVELS) + 1, 0).astype(np.uint8)
    pairs = graycomatrix(levels, [1], [0, np.pi / 2], GRAY_LEVELS + 1, symmetric=True)[1:, 1:]
    pairs = pairs.sum(axis=3, keepdims=True)
    return {name: float(graycoprops(pairs, name)[0, 0]) if pairs.any() else 0.0 for name in HARALICK}


def cell_features(rgb: Rgb, segmenter: str) -> Floats:
    """Segmentation and color use the denoised crop. Texture uses the original, as denoising wipes granules."""
    smooth = denoise(rgb)
    cell, nucleus = SEGMENTERS[segmenter](smooth)
    lab, gray = np.asarray(cv2.cvtColor(smooth, cv2.COLOR_RGB2LAB), np.uint8), np.ascontiguousarray(rgb[..., 1])
    sample = lab[::3, ::3].reshape(-1, 3)
    plasma = sample[np.argsort(sample[:, 0])[-len(sample) // 10 :]].mean(axis=0)
    patterns = local_binary_pattern(gray, NEIGHBORS, 1, "uniform").astype(np.intp)
    values = [*shape_features(cell).values(), *shape_features(nucleus).values(), nucleus.sum() / max(cell.sum(), 1)]
    for region in (nucleus, cell & ~nucleus):
        values += color_features(lab, region, plasma)
        values += haralick_features(gray, region).values()
        values += list(np.bincount(patterns[region], minlength=NEIGHBORS + 2) / max(region.sum(), 1))
    return np.asarray(values, np.float32)
