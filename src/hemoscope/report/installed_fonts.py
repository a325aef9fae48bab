"""The fonts of this computer, for scripts that the shipped font lacks."""

import os
from functools import cache, lru_cache
from pathlib import Path

import uharfbuzz as hb

SHIPPED = Path(__file__).with_name("fonts")
_STYLED = ("bold", "black", "light", "thin", "medium", "italic", "oblique", "condensed", "mono", "serif", "emoji")


def font_folders() -> list[Path]:
    home, windows, local = Path.home(), os.environ.get("WINDIR"), os.environ.get("LOCALAPPDATA")
    if windows:
        return [Path(windows, "Fonts"), Path(local or home, "Microsoft", "Windows", "Fonts")]
    linux = ("/usr/share/fonts", "/usr/local/share/fonts", home / ".local/share/fonts", home / ".fonts")
    return [Path(each) for each in (*linux, "/System/Library/Fonts", "/Library/Fonts", home / "Library/Fonts")]


@lru_cache(4096)
def font_for(characters: frozenset[str], bold: bool) -> hb.Font | None:
    """The first that has them all: the shipped one, then installed ones, the plainest first."""
    for path in (SHIPPED / f"DejaVuSans{'-Bold' * bold}.ttf", *_installed()):
        if (font := _open(path)) and all(font.get_nominal_glyph(ord(each)) for each in characters):
            return font
    return None


@cache
def _installed() -> list[Path]:
    files = (path for folder in font_folders() for path in folder.rglob("*"))
    fonts = (path for path in files if path.suffix.lower() in (".ttf", ".otf", ".ttc"))
    return sorted(fonts, key=lambda path: (sum(word in path.stem.lower() for word in _STYLED), path.name.lower()))


@cache
def _open(path: Path) -> hb.Font | None:
    """The file is mapped, not read. A font of bitmaps has no outlines to draw."""
    try:
        face = hb.Face(hb.Blob.from_file_path(path))
    except hb.HarfBuzzError:
        return None
    return hb.Font(face) if {"glyf", "CFF ", "CFF2"} & set(face.table_tags) else None
