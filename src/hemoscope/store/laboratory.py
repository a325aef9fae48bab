"""The laboratory's own settings for its reports. They lie in the database, so that a backup holds them."""

import base64
import io
from typing import Annotated, Any, BinaryIO

import sqlalchemy as sa
from PIL import Image, ImageOps
from pydantic import BaseModel, Field

from hemoscope.core.errors import InputError
from hemoscope.release.lab import Lab
from hemoscope.store import trail
from hemoscope.store.details import Line, Paragraph
from hemoscope.store.schema import settings

_LOGO_PX, _LARGEST_LOGO_PIXELS = (660, 280), 30_000_000


class Laboratory(BaseModel):
    report: Lab = Lab()
    stock_comments: Annotated[list[Annotated[Paragraph, Field(min_length=1)]], Field(max_length=100)] = []
    pathologists: Annotated[list[Line], Field(max_length=100)] = Field(
        [], description="The users who may give a second signature. With none named, any colleague may."
    )


def laboratory(db: sa.Connection) -> Laboratory:
    return Laboratory.model_validate(_read(db, "laboratory") or {})


def set_laboratory(db: sa.Connection, new: Laboratory, user_name: str) -> None:
    if new != laboratory(db):
        _write(db, "laboratory", value := new.model_dump(mode="json"))
        trail.record(db, None, user_name, "laboratory", "Changed the laboratory's settings", after=value)


def logo(db: sa.Connection) -> bytes | None:
    """A PNG file."""
    return base64.b64decode(stored) if (stored := _read(db, "logo")) else None


def set_logo(db: sa.Connection, png: bytes | None, user_name: str) -> None:
    if png != logo(db):
        _write(db, "logo", base64.b64encode(png or b"").decode())
        trail.record(db, None, user_name, "laboratory", "Changed the logo" if png else "Removed the logo")


def as_logo(file: BinaryIO) -> bytes:
    """Small, since every signed PDF holds a copy, and on white."""
    try:
        with Image.open(file, formats=("PNG", "JPEG", "WEBP", "GIF", "BMP")) as opened:
            if opened.width * opened.height > _LARGEST_LOGO_PIXELS:
                raise InputError("The logo has over 30 megapixels. Save it smaller.")
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("The logo cannot be read. Save it as PNG or JPEG.") from error
    image.thumbnail(_LOGO_PX)
    content = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB").save(content, "PNG")
    return content.getvalue()


def _read(db: sa.Connection, name: str) -> Any:
    return db.scalar(sa.select(settings.c.value).where(settings.c.name == name))


def _write(db: sa.Connection, name: str, value: Any) -> None:
    db.execute(settings.delete().where(settings.c.name == name))
    db.execute(settings.insert().values(name=name, value=value))
