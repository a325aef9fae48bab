"""TIFF photos of any depth, layout and color model."""

import logging
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from hemoscope.core.arrays import Rgb
from hemoscope.images.pixels import Reserve, as_rgb, check_size, to_8_bits, upright

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # a failure is reported once, as an InputError


def tiff_rgb(path: Path, reserve: Reserve | None) -> Rgb:
    with tifffile.TiffFile(path) as tiff:
        if not tiff.pages:
            raise ValueError("the file is cut short or holds no image")
        series = max(tiff.series, key=lambda series: series.keyframe.size)  # some cameras put a thumbnail first
        page = series.keyframe
        check_size(page.imagewidth, page.imagelength, reserve)
        if _is_cut_short(tiff, page):
            raise ValueError("the file is cut short")
        alike = [other for other in tiff.series if other.keyframe.shape == page.shape]
        planes = sum(other.size for other in alike) // page.size
        color_planes = planes == 3 and page.samplesperpixel == 1 and "C" in series.axes
        if planes > 1 and not color_planes:
            raise ValueError(f"it holds {planes} images; save each as a file of its own")
        if page.samplesperpixel > 5:
            raise ValueError(f"it has {page.samplesperpixel} channels; save it as RGB")
        pixels = series.asarray(maxworkers=1).squeeze()
        if color_planes or page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        pixels = pixels.reshape(page.imagelength, page.imagewidth, -1)
        return upright(_colors(pixels, page), int(page.tags.valueof("Orientation", 1)))


def _is_cut_short(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> bool:
    """tifffile would fill in a missing end, or take the first color plane for a gray image."""
    end = max(offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
    return end > tiff.filehandle.size or (tiff.imagej_metadata or {}).get("channels", 1) > len(tiff.pages)


def _colors(pixels: NDArray[Any], page: tifffile.TiffPage) -> Rgb:
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray(to_8_bits(page.colormap).T[pixels[..., 0].astype(np.uint16)])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return 255 - as_rgb(pixels)
    if page.photometric == PHOTOMETRIC.SEPARATED:
        paper = 255 - (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
        return np.asarray(cv2.multiply(paper[..., :3].copy(), paper[..., [3, 3, 3]].copy(), scale=1 / 255))
    if page.photometric == PHOTOMETRIC.YCBCR and "JPEG" not in tifffile.COMPRESSION(page.compression).name:
        return np.asarray(cv2.cvtColor(to_8_bits(pixels)[..., [0, 2, 1]].copy(), cv2.COLOR_YCrCb2RGB))
    if page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise ValueError(f"its color model is {PHOTOMETRIC(page.photometric).name}; save it as RGB")
    return as_rgb(pixels)
