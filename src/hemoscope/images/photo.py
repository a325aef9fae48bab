"""Opening a photo. The format is told from the content, and the size is checked before any pixel is decoded."""

from pathlib import Path

from PIL import Image

from hemoscope.core.arrays import Rgb
from hemoscope.images.array import ArrayPicture
from hemoscope.images.failures import reading
from hemoscope.images.jpeg import JpegPicture
from hemoscope.images.picture import Picture
from hemoscope.images.pillow import orientation_of, pillow_rgb
from hemoscope.images.pixels import Reserve, as_rgb, check_size, upright

MAX_FILE_BYTES = 2**30  # for the formats whose decoders take the whole file at once
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_DEPTH_AT = 24


def open_photo(path: Path, name: str | None = None, reserve: Reserve | None = None, part: int | None = None) -> Picture:
    name = name or str(path)
    with reading(name):
        with path.open("rb") as file:
            head = file.read(32)
        if head.startswith(b"\xff\xd8"):
            return JpegPicture(_contents(path), name, reserve)
        if head.startswith(TIFF_SIGNATURES):
            from hemoscope.images.tiff_file import open_part

            return open_part(path, name, part, reserve, as_slide=path.suffix.lower() == ".btf")
        return ArrayPicture(_decode(path, head, reserve), name)


def _decode(path: Path, head: bytes, reserve: Reserve | None) -> Rgb:
    # Pillow's format classes are used directly: `Image.open` would apply its own, lower, process-wide pixel limit.
    if head.startswith(b"\x89PNG"):
        return _png_rgb(path, reserve, deep=head[_PNG_DEPTH_AT : _PNG_DEPTH_AT + 1] == b"\x10")
    if head.startswith(b"BM"):
        from PIL.BmpImagePlugin import BmpImageFile

        with BmpImageFile(path) as bitmap:
            return pillow_rgb(bitmap, reserve)
    if head[8:12] == b"WEBP":
        from PIL.WebPImagePlugin import WebPImageFile

        _check_file_size(path)
        with WebPImageFile(path) as webp:
            return pillow_rgb(_still(webp), reserve)
    if head[4:8] == b"ftyp" and head[8:11] in (b"hei", b"hev", b"mif", b"msf"):
        return _heic_rgb(path, reserve)
    raise ValueError("it is not a JPEG, PNG, TIFF, BMP, WebP or HEIC image" if head else "the file is empty")


def _png_rgb(path: Path, reserve: Reserve | None, *, deep: bool) -> Rgb:
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image:
        if not deep:
            return pillow_rgb(_still(image), reserve)
        check_size(*image.size, reserve)
        image.load()  # finds damage and trailing EXIF, but keeps only the high byte, which 12-bit data barely uses
        orientation = orientation_of(image)
    import imagecodecs

    return upright(as_rgb(imagecodecs.png_decode(_contents(path))), orientation)


def _heic_rgb(path: Path, reserve: Reserve | None) -> Rgb:
    try:
        from pillow_heif import HeifImageFile
    except ImportError as error:
        raise ValueError('HEIC needs an extra; in the folder of the source code, run: pip install ".[heic]"') from error
    _check_file_size(path)
    with HeifImageFile(path) as image:
        return pillow_rgb(_still(image), reserve)


def _still(image: Image.Image) -> Image.Image:
    if (frames := getattr(image, "n_frames", 1)) > 1:
        raise ValueError(f"it holds {frames} images; save each as a file of its own")
    return image


def _contents(path: Path) -> bytes:
    _check_file_size(path)
    return path.read_bytes()


def _check_file_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than {MAX_FILE_BYTES // 2**30} GiB")
