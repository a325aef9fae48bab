"""JPEG photos, decoded no larger than a read needs."""

import io
import struct

import cv2
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from hemoscope.core.arrays import Rgb
from hemoscope.images.array import PyramidPicture
from hemoscope.images.failures import reading
from hemoscope.images.pillow import orientation_of, pillow_pixels
from hemoscope.images.pixels import Reserve, as_rgb, check_size, swaps_sides, upright

_FIRST_DECODE_PIXELS = 5_000_000  # enough for most reads; decoding again costs more than halving does
_REDUCED = (0, cv2.IMREAD_REDUCED_GRAYSCALE_2, cv2.IMREAD_REDUCED_GRAYSCALE_4, cv2.IMREAD_REDUCED_GRAYSCALE_8)
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC3)


class JpegPicture(PyramidPicture):
    def __init__(self, data: bytes, name: str, reserve: Reserve | None = None) -> None:
        self._data = data
        depth_at = _depth_offset(data)
        self._deep = depth_at is not None and data[depth_at] > 8
        if self._deep and depth_at is not None:  # Pillow reads the header of 8-bit files only
            data = data[:depth_at] + b"\x08" + data[depth_at + 1 :]
        header = JpegImageFile(io.BytesIO(data))
        width, height = header.size
        check_size(width, height, reserve)
        self._cmyk = header.mode == "CMYK"
        self._orientation = orientation_of(header)
        super().__init__(name, (height, width) if swaps_sides(self._orientation) else (width, height))
        reductions = () if self._deep else range(len(_REDUCED))
        self._first = next((n for n in reductions if width * height <= _FIRST_DECODE_PIXELS * 4**n), 0)
        self._level(self._first)  # so that a damaged file fails on opening

    def _decoded(self, halvings: int) -> Rgb | None:
        if halvings > self._first:
            return None
        with reading(self.name):
            return upright(self._stored_pixels(halvings), self._orientation)

    def _stored_pixels(self, halvings: int) -> Rgb:
        if self._deep:
            import imagecodecs

            if self._data.rfind(b"\xff\xd9") < self._data.rfind(b"\xff\xda"):  # no end marker after the last scan
                raise ValueError("the file is cut short")
            return as_rgb(imagecodecs.jpeg8_decode(self._data))
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | _REDUCED[halvings]
        rgb = None if self._cmyk else cv2.imdecode(np.frombuffer(self._data, np.uint8), flags)
        if rgb is not None:
            return np.asarray(rgb)
        image = JpegImageFile(io.BytesIO(self._data))  # slower, but says what is wrong where OpenCV gives None
        image.draft(None, (max(1, image.width >> halvings), max(1, image.height >> halvings)))
        return pillow_pixels(image)


def _depth_offset(data: bytes) -> int | None:
    """Where the frame header states the bits per sample."""
    at = 2
    while at + 5 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _FRAME_MARKERS:
            return at + 4
        at += 2 + struct.unpack_from(">H", data, at + 2)[0]
    return None
