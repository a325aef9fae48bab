"""A TIFF file as photos or slides, each opened by the reader that gets it right."""

from pathlib import Path

from hemoscope.images.array import ArrayPicture
from hemoscope.images.picture import Picture
from hemoscope.images.pixels import Reserve
from hemoscope.images.tiff import tiff_rgb
from hemoscope.images.tiff_layout import open_tiff, photos_in


def count_photos(path: Path) -> int:
    with open_tiff(path) as tiff:
        return (
            1 if len(tiff.pages) < 2 or (tiff.pages.first.is_tiled and _is_a_scanners(path)) else len(photos_in(tiff))
        )


def open_part(path: Path, name: str, part: int | None, reserve: Reserve | None, *, as_slide: bool = False) -> Picture:
    """`part` is a position among the file's photos, and None for its only one."""
    with open_tiff(path) as tiff:
        photos = photos_in(tiff)
        if part is None and len(photos) > 1:
            raise ValueError(f"it holds {len(photos)} images; save each as a file of its own")
        photo = photos[part or 0]
        if photo.first.is_tiled:
            from hemoscope.images.slide import LARGEST_TILED_PHOTO, open_slide
            from hemoscope.images.tiff_slide import TiffSlide

            # OpenSlide reads the first page alone, and takes no notice of levels that hang from it.
            is_plain = len(photos) == len(photo.levels[0]) == 1 and photo.first.index == 0 and not photo.first.subifds
            if is_plain and photo.first.bitspersample == 8 and (slide := open_slide(path, name, required=as_slide)):
                return slide
            if as_slide or len(photo.levels) > 1 or photo.pixels > LARGEST_TILED_PHOTO:
                return TiffSlide(path, part or 0, name)
        return ArrayPicture(tiff_rgb(photo, reserve), name)


def _is_a_scanners(path: Path) -> bool:
    from hemoscope.images.slide import has_scanner_format

    return has_scanner_format(path)
