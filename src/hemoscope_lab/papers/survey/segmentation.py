"""Denoising, and three classical ways to find the cell in the middle of a crop and its nucleus."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.arrays import Mask, Rgb


class Segments(NamedTuple):
    cell: Mask
    nucleus: Mask  # lies inside the cell


def denoise(rgb: Rgb) -> Rgb:
    """A median filter against specks, then a light Gaussian against sensor noise."""
    return np.asarray(cv2.GaussianBlur(cv2.medianBlur(rgb, 3), (3, 3), 0.6), np.uint8)


def otsu_threshold(values: NDArray[np.uint8]) -> float:
    """The highest value of the darker class."""
    return float(cv2.threshold(values.reshape(-1, 1), 0, 255, cv2.THRESH_OTSU)[0]) if values.size else 0.0


def by_otsu(rgb: Rgb) -> Segments:
    """On green, which the stains absorb most: one threshold for the nucleus, a second in the rest for the cell."""
    green = rgb[..., 1]
    dark = green <= otsu_threshold(green)
    return _around_nucleus(green <= otsu_threshold(green[~dark]), dark)


def by_kmeans(rgb: Rgb) -> Segments:
    """Three clusters in Lab: the darkest is the nucleus, and the lightest the plasma."""
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB).reshape(-1, 3).astype(np.float32)
    sample = np.ascontiguousarray(pixels[::5])
    start = np.empty((len(sample), 1), np.int32)  # by lightness, so that no random start is needed
    start[np.argsort(sample[:, 0]), 0] = np.digitize(np.linspace(0, 1, len(sample)), [0.1, 0.5])
    stop = (cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, 15, 0.5)
    centers = np.asarray(cv2.kmeans(sample, 3, start, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2], np.float32)
    centers = centers[np.argsort(centers[:, 0])]
    nearest = (pixels @ centers.T - (centers**2).sum(axis=1) / 2).argmax(axis=1).reshape(rgb.shape[:2])
    return _around_nucleus(nearest < 2, nearest == 0)


def by_hough(rgb: Rgb) -> Segments:
    """The cell is the best-supported circle over the middle; Otsu's threshold inside it gives the nucleus."""
    green, side = np.ascontiguousarray(rgb[..., 1]), len(rgb)
    found = cv2.HoughCircles(
        green, cv2.HOUGH_GRADIENT, 1.5, side / 10, param1=60, param2=15, minRadius=side // 7, maxRadius=side * 2 // 5
    )
    circles = [] if found is None else found[0].tolist()
    central = (circle for circle in circles if np.hypot(circle[0] - side / 2, circle[1] - side / 2) < side / 6)
    x, y, radius = next(central, (side / 2, side / 2, side / 4))
    rows, columns = np.ogrid[:side, :side]
    cell = np.hypot(columns + 0.5 - x, rows + 0.5 - y) <= radius
    return Segments(cell, cell & (green <= otsu_threshold(green[cell])))


SEGMENTERS: dict[str, Callable[[Rgb], Segments]] = {"Otsu": by_otsu, "k-means": by_kmeans, "Hough": by_hough}


def _around_nucleus(stained: Mask, dark: Mask) -> Segments:
    """The stained patch that best covers the middle, with its holes filled and thin bridges to red cells cut."""
    side = len(stained)
    outlines, _ = cv2.findContours((stained | dark).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(stained.shape, np.uint8), outlines, -1, 1, cv2.FILLED)
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side // 7 | 1,) * 2)
    count, patches = cv2.connectedComponents(cv2.morphologyEx(filled, cv2.MORPH_OPEN, disk))
    middle = patches[side // 3 : -side // 3, side // 3 : -side // 3]
    cell = patches == 1 + np.bincount(middle.ravel(), minlength=count + 1)[1:].argmax()
    return Segments(cell, cell & dark)
