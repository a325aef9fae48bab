"""JPEG photos, decoded no larger than a read needs."""

import io
import re
import struct

import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from hemoscope.core.arrays import Rgb
from hemoscope.images.array import PyramidPicture
from hemoscope.images.failures import reading
from hemoscope.images.pillow import orientation_of, pillow_pixels
from hemoscope.images.pixels import Reserve, as_rgb, check_size, swaps_sides, upright

_FIRST_DECODE_PIXELS = 5_000_000  # enough for most reads; decoding again costs more than halving does
_MOST_HALVINGS = 3  # that the decoder can do by itself
_FRAME_MARKERS = (0xC0, 0xC1, 0xC2, 0xC3)
_FRAME = struct.Struct(">BHH")  # bits per sample, height and width
_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_LOST_PIXELS = re.compile("premature end|bad huffman code|bad arithmetic code|instead of RST", re.IGNORECASE)
_CUT_SHORT = "the file is cut short, or a part of it is damaged"
_DEEP_GRAY = 2048


class JpegPicture(PyramidPicture):
    def __init__(self, data: bytes, name: str, reserve: Reserve | None = None) -> None:
        self._data = _with_end_marker(data)
        header, self._deep, self._stored_size = _header(data)
        width, height = self._stored_size
        check_size(width, height, reserve)
        self._cmyk = header.mode == "CMYK"
        self.comment = bytes(header.info.get("comment", b"")).decode("latin-1")
        self._orientation = orientation_of(header)
        super().__init__(name, (height, width) if swaps_sides(self._orientation) else (width, height))
        reductions = () if self._deep else range(_MOST_HALVINGS + 1)
        self._first = next((n for n in reductions if width * height <= _FIRST_DECODE_PIXELS * 4**n), 0)
        self._level(self._first)  # so that a damaged file fails on opening

    def _decoded(self, halvings: int) -> Rgb | None:
        if halvings > self._first:
            return None
        with reading(self.name):
            return upright(self._stored_pixels(halvings), self._orientation)

    def _stored_pixels(self, halvings: int) -> Rgb:
        if self._deep:
            return _deep_pixels(self._data)
        width, height = (-(-side >> halvings) for side in self._stored_size)
        try:
            rgb = np.asarray(simplejpeg.decode_jpeg(self._data, min_width=width, min_height=height, strict=True))
            if not self._cmyk and rgb.shape[:2] == (height, width):
                return rgb
        except ValueError as error:  # other decoders paint what is lost gray, and say nothing
            if _LOST_PIXELS.search(str(error)):
                raise ValueError(_CUT_SHORT) from error
        image = JpegImageFile(io.BytesIO(self._data))  # slower, but passes over the stray bytes that cameras leave
        image.draft(None, (max(1, image.width >> halvings), max(1, image.height >> halvings)))
        return pillow_pixels(image)


def with_comment(jpeg: bytes, comment: str) -> bytes:
    """For a file that begins with a JFIF header, which must stay first."""
    at = 4 + struct.unpack_from(">H", jpeg, 4)[0]
    return b"".join([jpeg[:at], b"\xff\xfe", struct.pack(">H", len(comment) + 2), comment.encode("ascii"), jpeg[at:]])


def _deep_pixels(data: bytes) -> Rgb:
    import imagecodecs

    pixels = imagecodecs.jpeg8_decode(data)
    if (pixels[-1, -8:] == _DEEP_GRAY).all():  # this decoder reports no loss, so its gray paint has to tell
        raise ValueError(_CUT_SHORT)
    return as_rgb(pixels)


def _with_end_marker(data: bytes) -> bytes:
    """Some cameras leave it out, and a broken copy may end in zeros. The decoder then finds whether all is there."""
    return data if data.rfind(_END) > data.rfind(_SCAN) else data.rstrip(b"\0") + _END


def _header(data: bytes) -> tuple[JpegImageFile, bool, tuple[int, int]]:
    """Pillow's reading of the header, whether the pixels have over 8 bits, and the size.

    Pillow refuses deep files and a 200-megapixel phone's, so it is shown the header of one 8-bit pixel.
    """
    if (at := _depth_offset(data)) is None:
        header = JpegImageFile(io.BytesIO(data))
        return header, False, header.size
    depth, height, width = _FRAME.unpack_from(data, at)
    shown = b"".join([data[:at], _FRAME.pack(8, 1, 1), memoryview(data)[at + _FRAME.size :]])
    return JpegImageFile(io.BytesIO(shown)), depth > 8, (width, height)


def _depth_offset(data: bytes) -> int | None:
    """Where the frame header states the bits per sample."""
    at = 2
    while at + 5 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _FRAME_MARKERS:
            return at + 4
        at += 2 + struct.unpack_from(">H", data, at + 2)[0]
    return None
