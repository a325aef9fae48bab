"""TIFF photos of any depth, layout and color model."""

from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from hemoscope.core.arrays import Rgb
from hemoscope.images.pixels import Reserve, as_rgb, check_size, to_8_bits, upright
from hemoscope.images.tiff_layout import CUT_SHORT, TiffPhoto


def tiff_rgb(photo: TiffPhoto, reserve: Reserve | None) -> Rgb:
    page = photo.first
    check_size(page.imagewidth, page.imagelength, reserve)
    check_complete(photo)
    planes = [each.asarray(maxworkers=1).reshape(page.shaped) for each in photo.levels[0]]
    samples = planes[0] if len(planes) == 1 else np.concatenate(planes)
    pixels = np.moveaxis(samples, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    return upright(colors(pixels, page), int(page.tags.valueof("Orientation", 1)))


def check_complete(photo: TiffPhoto) -> None:
    """tifffile would fill in a missing end."""
    if photo.first.samplesperpixel > 5:
        raise ValueError(f"it has {photo.first.samplesperpixel} channels; save it as RGB")
    for page in photo.levels[0]:
        end = max(offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
        # A scanner leaves out the tiles that it did not scan. Only a write that broke off leaves out strips.
        if end > page.parent.filehandle.size or not (photo.first.is_tiled or all(page.databytecounts)):
            raise ValueError(CUT_SHORT)


def colors(pixels: NDArray[Any], page: tifffile.TiffPage) -> Rgb:
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and pixels.shape[2] < 3:
        return np.asarray(to_8_bits(page.colormap).T[pixels[..., 0].astype(np.uint16)])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return 255 - as_rgb(pixels)
    if page.photometric == PHOTOMETRIC.SEPARATED:
        paper = 255 - (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
        return np.asarray(cv2.multiply(paper[..., :3].copy(), paper[..., [3, 3, 3]].copy(), scale=1 / 255))
    if page.photometric == PHOTOMETRIC.YCBCR and "JPEG" not in tifffile.COMPRESSION(page.compression).name:
        return np.asarray(cv2.cvtColor(to_8_bits(pixels)[..., [0, 2, 1]].copy(), cv2.COLOR_YCrCb2RGB))
    if page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        raise ValueError(f"its color model is {PHOTOMETRIC(page.photometric).name}; save it as RGB")
    return as_rgb(pixels)
