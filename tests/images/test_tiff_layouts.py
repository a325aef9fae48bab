"""TIFFs with color planes, several photos, or both."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from hemoscope.core.errors import InputError
from hemoscope.images.sources import Source, find_sources

ONE, TWO = (
    cv2.resize(np.random.default_rng(seed).integers(30, 250, (6, 8, 3), np.uint8), (328, 248)) for seed in (0, 1)
)
SMALLER = np.ascontiguousarray(TWO[::2, ::2])


def planes(rgb):
    return np.moveaxis(rgb, -1, 0)


def photos(path):
    return [(picture := source.open()).read(picture.size_px) for source in find_sources(path)]


def assert_photos(path, *expected):
    found = photos(path)
    assert [each.shape for each in found] == [each.shape for each in expected]
    assert all(np.abs(a.astype(int) - b).mean() < 2 for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize("tile", [None, (64, 64)])
@pytest.mark.parametrize(
    ("pixels", "metadata", "expected"),
    [
        (planes(ONE), {"axes": "CYX"}, [ONE]),
        (planes(ONE)[::-1], {"axes": "CYX", "Channel": {"Name": ["Blue", "Green", "Red"]}}, [ONE]),
        (planes(ONE)[[1, 2, 0]], {"axes": "CYX", "Channel": {"Color": [16711935, 65535, -16776961]}}, [ONE]),
        (np.stack([planes(ONE), planes(TWO)]), {"axes": "TCYX"}, [ONE, TWO]),
        (np.stack([planes(ONE), planes(TWO)], axis=1), {"axes": "CZYX"}, [ONE, TWO]),
    ],
)
def test_color_planes_are_one_photo(tmp_path, pixels, metadata, expected, tile):
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, photometric="minisblack", metadata=metadata, tile=tile)
    assert_photos(tmp_path / "a.ome.tif", *expected)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (planes, {"photometric": "minisblack", "metadata": {"axes": "CYX"}, "compression": "jpeg"}),
        (planes, {"photometric": "rgb", "planarconfig": "separate"}),
        (lambda rgb: planes(rgb) * np.uint16(16), {"photometric": "minisblack", "metadata": {"axes": "CYX"}}),
        (lambda rgb: rgb * np.uint16(257), {"photometric": "rgb"}),
        (lambda rgb: rgb, {"photometric": "rgb", "compression": "jpeg"}),
    ],
)
def test_pyramids_of_any_layout_are_slides_in_color(tmp_path, stored, options):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for rgb in (ONE, TWO):
            scale = {"resolution": (40_000, 40_000), "resolutionunit": "centimeter"}
            writer.write(stored(rgb), tile=(64, 64), subifds=1, **scale, **options)
            writer.write(stored(cv2.resize(rgb, (164, 124))), tile=(64, 64), subfiletype=1, **options)
    assert_photos(tmp_path / "a.ome.tif", ONE, TWO)
    slide = find_sources(tmp_path / "a.ome.tif")[1].open()
    assert slide.is_slide
    assert slide.um_per_px == pytest.approx(0.25)
    assert np.abs(slide.read((50, 40), (130, 70, 230, 150)).astype(int) - TWO[70:150:2, 130:230:2]).mean() < 4


@pytest.mark.parametrize("second", [TWO, SMALLER, TWO[:200, :300]], ids=["alike", "half", "other"])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "pillow.tif"])
def test_every_photo_of_a_file_is_read(tmp_path, name, second):
    path = tmp_path / name
    if name == "pillow.tif":
        Image.fromarray(ONE).save(path, save_all=True, append_images=[Image.fromarray(second)])
    else:
        with tifffile.TiffWriter(path) as writer:
            writer.write(ONE)
            writer.write(second)
    assert [source.name for source in find_sources(path)] == [f"{path} [1]", f"{path} [2]"]
    assert_photos(path, ONE, second)
    with pytest.raises(InputError, match="holds 2 images"):
        Source(name, path).open()


def test_labels_and_previews_are_no_photos(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        writer.write(TWO, metadata={"Name": "label image"})
        writer.write(ONE)
        writer.write(ONE[::4, ::4])
    assert_photos(tmp_path / "a.ome.tif", ONE)


def test_files_that_name_each_other_are_a_photo_each(tmp_path):
    images = "".join(
        f'<Image ID="Image:{n}"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="328" SizeY="248" SizeC="3" SizeZ="1"'
        f' SizeT="1"><Channel SamplesPerPixel="3"/><TiffData IFD="0" PlaneCount="1">'
        f'<UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n in (0, 1)
    )
    for n, rgb in enumerate((ONE, TWO)):
        described = f'<?xml version="1.0"?><OME UUID="urn:uuid:{n}">{images}</OME>'
        tifffile.imwrite(tmp_path / f"{n}.ome.tif", rgb, description=described, metadata=None)
    assert_photos(tmp_path, ONE, TWO)
    (tmp_path / "0.ome.tif").unlink()
    assert_photos(tmp_path, TWO)


def test_three_gray_pages_are_not_guessed_to_be_colors(tmp_path):
    first, *rest = (Image.fromarray(plane) for plane in planes(ONE))
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    with pytest.raises(InputError, match="three gray images"):
        photos(tmp_path / "a.tif")


def test_a_file_that_has_lost_its_later_photos_is_refused(tmp_path):
    path = tmp_path / "a.tif"
    Image.fromarray(ONE).save(path, save_all=True, append_images=[Image.fromarray(TWO)] * 2, compression="tiff_lzw")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        photos(path)
