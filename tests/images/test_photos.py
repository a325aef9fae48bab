import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
import simplejpeg
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from hemoscope.core.errors import InputError
from hemoscope.images.sources import find_sources

RGB = cv2.resize(np.random.default_rng(0).integers(30, 250, (6, 8, 3), np.uint8), (160, 120))
GRAY = np.repeat(RGB[..., :1], 3, axis=2)
OPAQUE = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])


def shown(item):
    picture = find_sources(item)[0].open()
    return picture.read(picture.size_px)


def assert_close(found, expected, mean_error=3):
    assert found.shape == expected.shape
    assert found.dtype == np.uint8
    assert np.abs(found.astype(int) - expected).mean() <= mean_error


def deep(bits, rgb=RGB):
    return np.round(rgb * ((2**bits - 1) / 255)).astype(np.uint16)


def pillow(mode="RGB", **options):
    image = Image.fromarray(RGB)
    return lambda path: (image.quantize() if mode == "P" else image.convert(mode)).save(path, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **{"photometric": "rgb"} | options)


def thumbnail_first(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(RGB[::8, ::8])
        writer.write(RGB)


WRITERS = {
    "plain.JPG": pillow(quality=95),
    "progressive.jpeg": pillow(quality=95, progressive=True),
    "cmyk.jpg": pillow("CMYK", quality=95),
    "12-bit.jpg": lambda path: path.write_bytes(imagecodecs.jpeg8_encode(deep(12), level=95, bitspersample=12)),
    "really-a-png.jpg": pillow(format="PNG"),
    "plain.Png": pillow(),
    "palette.png": pillow("P"),
    "alpha.png": pillow("RGBA"),
    "16-bit.png": lambda path: path.write_bytes(imagecodecs.png_encode(deep(16))),
    "12-bit.png": lambda path: path.write_bytes(imagecodecs.png_encode(deep(12))),
    "plain.bmp": pillow(),
    "palette.bmp": pillow("P"),
    "plain.webp": pillow(quality=95),
    "lzw.TIF": pillow(compression="tiff_lzw"),
    "palette.tif": pillow("P"),
    "cmyk.tif": pillow("CMYK"),
    "ycbcr.tif": pillow("YCbCr"),
    "alpha.tif": pillow("RGBA"),
    "jpeg.tiff": tiff(RGB, compression="jpeg"),
    "tiled.tif": tiff(RGB, tile=(64, 64)),
    "tiled-12-bit.tif": tiff(deep(12), tile=(64, 64)),
    "10-bit.tif": tiff(deep(10)),
    "big-endian.tif": tiff(deep(16), byteorder=">", bigtiff=True),
    "float.tif": tiff((RGB / 255).astype(np.float32)),
    "planar.tif": tiff(np.moveaxis(RGB, 2, 0), planarconfig="separate"),
    "imagej.tif": tiff(np.moveaxis(deep(12), 2, 0), imagej=True, photometric="minisblack", metadata={"axes": "CYX"}),
    "thumbnail.tif": thumbnail_first,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_gives_the_same_pixels(tmp_path, name):
    WRITERS[name](tmp_path / name)
    saved = np.asarray(Image.fromarray(RGB).quantize().convert("RGB")) if "palette" in name else RGB
    assert_close(shown(tmp_path / name), saved)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_is_an_error_that_names_it(tmp_path, name, capfd):
    path = tmp_path / name
    WRITERS[name](path)
    data = path.read_bytes()
    for kept in (0, 3, 20, len(data) // 2):
        path.write_bytes(data[:kept])
        with pytest.raises(InputError, match=name) as caught:
            shown(path)
        assert "\n" not in str(caught.value)
    assert not capfd.readouterr().err


@given(st.sampled_from(sorted(WRITERS)), st.lists(st.tuples(st.integers(2, 300), st.integers(0, 255)), max_size=4))
def test_a_damaged_header_gives_pixels_or_an_input_error(tmp_path_factory, name, changes):
    path = tmp_path_factory.mktemp("damaged") / name
    WRITERS[name](path)
    data = bytearray(path.read_bytes())
    for at, value in changes:
        data[at] = value
    path.write_bytes(data)
    try:
        assert find_sources(path)[0].open().read((16, 12)).shape == (12, 16, 3)
    except InputError as error:
        assert name in str(error)


def test_heic(tmp_path):
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.HEIC", quality=95)
    assert_close(shown(tmp_path / "a.HEIC"), RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    image = Image.fromarray(RGB)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=image.getexif(), quality=95) if suffix != "tif" else tifffile.imwrite(
        tmp_path / "a.tif", RGB, extratags=[(0x0112, "H", 1, orientation)]
    )
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert_close(shown(tmp_path / f"a.{suffix}"), expected)
    assert_close(shown(image), expected)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB / 255, RGB),
        (RGB.astype(np.float32), RGB),
        (RGB.astype(np.int64), RGB),
        (deep(12), RGB),
        (OPAQUE, RGB),
        (OPAQUE * np.array([1, 1, 1, 0], np.uint8), RGB),
        (np.moveaxis(RGB, 2, 0), RGB),
        (RGB[::-1, :, ::-1], RGB[::-1, :, ::-1]),
        (RGB[..., 0], GRAY),
        (Image.fromarray(deep(16)[..., 0]), GRAY),
    ],
)
def test_arrays_of_common_types_and_shapes(array, expected):
    assert_close(shown(array), expected, 0)


def test_a_hot_pixel_does_not_darken_12_bit_data():
    pixels = deep(12)
    pixels[5, 5] = 65535
    assert_close(shown(pixels), RGB, 0.1)


def test_transparent_parts_are_white():
    pixels = OPAQUE.copy()
    pixels[:10] = 0
    assert (shown(pixels)[:10] == 255).all()
    assert (shown(pixels)[10:] == RGB[10:]).all()


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((0, 4, 3)), np.zeros((9, 9, 9)), np.array([["a"]])])
def test_arrays_that_are_no_image(array):
    with pytest.raises(InputError, match="image 1"):
        shown(array)


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name.lower().endswith(("jpg", "jpeg")) and "png" not in name]
)
@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(40_000)], ids=["end marker", "zeros"])
def test_half_a_jpeg_is_refused_however_it_ends(tmp_path, name, ending, capfd):
    path = tmp_path / name
    WRITERS[name](path)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3] + ending)
    with pytest.raises(InputError, match="cut short"):
        shown(path)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("ending", [b"", bytes(30) + b"\xff\xd9", b"\xff\xd9 a phone's own notes"])
def test_a_whole_jpeg_is_read_however_it_ends(tmp_path, ending):
    WRITERS["plain.JPG"](path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:-2] + ending)
    assert_close(shown(path), RGB)


def test_half_a_png_with_an_end_marker_is_refused(tmp_path):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.tobytes() for row in RGB)
    data = zlib.compress(rows)[:9000]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 160, 120, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", data) + chunk(b"IEND", b""))
    with pytest.raises(InputError, match=r"a\.png"):
        shown(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_an_animation_is_not_read_as_its_first_frame(tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"a.{suffix}", save_all=True, append_images=[Image.fromarray(GRAY)])
    with pytest.raises(InputError, match="holds 2 images"):
        shown(tmp_path / f"a.{suffix}")


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    stream = io.BytesIO()
    Image.fromarray(RGB).save(stream, "JPEG")
    data = stream.getvalue().replace(struct.pack(">HH", 120, 160), struct.pack(">HH", 20000, 20000), 1)
    (tmp_path / "huge.jpg").write_bytes(data)
    with pytest.raises(InputError, match="400 megapixels"):
        shown(tmp_path / "huge.jpg")


def test_pillows_own_pixel_limit_does_not_apply(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", quality=95)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_close(shown(tmp_path / "a.jpg"), RGB)


def test_a_large_jpeg_is_decoded_in_full_only_when_a_read_needs_it(tmp_path, monkeypatch):
    large = cv2.resize(RGB, (3201, 2403))
    Image.fromarray(large).save(tmp_path / "large.jpg", quality=95)
    widths = []
    decode = simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda data, **how: widths.append((rgb := decode(data, **how)).shape[1]) or rgb
    )
    picture = find_sources(tmp_path / "large.jpg")[0].open()
    assert_close(picture.read((160, 120)), RGB)
    picture.read((1500, 1100))
    assert widths == [1601]
    assert_close(picture.read((50, 50), (100, 200, 150, 250)), large[200:250, 100:150])
    assert widths == [1601, 3201]


def test_absurd_tiles_are_refused_before_openslide_allocates_them(tmp_path):
    WRITERS["tiled.tif"](tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages.first.tags["TileLength"].overwrite(2**24)
    with pytest.raises(InputError, match="states tiles"):
        shown(tmp_path / "a.tif")
