"""The inputs, each made once and kept."""

import io
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import polars as pl

from hemoscope.core.arrays import Rgb
from hemoscope.drawing.field import draw_field
from hemoscope.drawing.optics import Optics, as_jpeg
from hemoscope.drawing.practice import practice_film
from hemoscope.drawing.slide import draw_slide
from hemoscope.drawing.video import Filming, filmed, meander, write_video
from hemoscope.film.pool import in_order
from hemoscope_lab.bench.collage import Collage
from hemoscope_lab.datasets.catalog import marked_fields, read_rgb
from hemoscope_lab.datasets.joined import joined_fields

WHITE_TYPES = ("segmented_neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil")
REAL_LABS = ("bcisc", "bbbc041", "rv-pbs", "iml", "bio-net")
FILMED_LABS = {"bcisc": 75, "bbbc041": 68, "rv-pbs": 70}  # with a red cell's width
_CAMERA_STOPS = 10
_QUALITY = 92
_CELL_IMAGE_PX = 360


class Filmed(NamedTuple):
    film: Path  # the same area as one image
    video: Path


class SlideSize(NamedTuple):
    size_px: tuple[int, int]
    red_per_white: int = 300
    variety: int = 24

    def __str__(self) -> str:
        pixels = self.size_px[0] * self.size_px[1]
        return f"{pixels / 1e9:.0f}-gigapixel slide" if pixels >= 1e9 else f"{pixels / 1e6:.0f}-megapixel slide"


@dataclass(eq=False)
class Inputs:
    folder: Path
    data: Path

    def fields(self, count: int) -> list[Path]:
        """1.2 megapixels and about 110 cells each."""
        return self._images(f"fields-{count}", count, lambda seed: draw_field(seed).image)

    def photos(self, count: int) -> list[Path]:
        """Like `fields`, but pasted together, which is far quicker."""
        return self._images(f"photos-{count}", count, lambda seed: self._usual.paste(seed, (1280, 960), 102, 1, 7))

    def crowded_photos(self, count: int) -> list[Path]:
        """With 200 red and 2 white cells each."""
        return self._images(f"crowded-{count}", count, lambda seed: self._small.paste(seed, (1120, 840), 200, 2, 12))

    def phone_photo(self) -> Path:
        """16 megapixels through an eyepiece."""
        optics = Optics(eyepiece=0.95)
        return self._images("phone", 1, lambda _: draw_field(0, size_px=(4608, 3456), red_px=150, optics=optics).image)[
            0
        ]

    def real_fields(self, count: int) -> dict[str, list[Path]]:
        """So many photos of each lab, as JPEG; none without the public data."""

        def converted(lab: str, photos: list[Path]) -> list[Path]:
            return self._images(f"{lab}-{len(photos)}", len(photos), lambda at: read_rgb(photos[at]))

        return {lab: converted(lab, photos) for lab in REAL_LABS if (photos := self._photos_of(lab, count))}

    def videos(self, side: int) -> dict[str, Filmed]:
        """For each unseen lab, a video that covers `side` × `side` of its fields with stops that overlap by a fifth."""

        def make(film: Path, video: Path) -> None:
            pixels = read_rgb(film)
            filming = Filming((pixels.shape[1] // side // 16 * 16, pixels.shape[0] // side // 16 * 16), fps=15)
            write_video(video, _over(pixels, filming), filming.fps)

        return {
            lab: Filmed(film, self._kept(f"{film.stem}.mp4", partial(make, film)))
            for lab, film in self._films(side).items()
        }

    def full_hd_video(self, side: int) -> tuple[Path, float]:
        """With its length in seconds."""
        film, filming = next(iter(self._films(side).values())), Filming((1920, 1080))
        path = self._kept(
            f"{film.stem}-1080p.mp4", lambda to: write_video(to, _over(read_rgb(film), filming), filming.fps)
        )
        return path, cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) / filming.fps

    def camera(self, side: int) -> Path:
        """For Chromium, which plays it at 30 frames a second. A corner of each frame says if the stage is at rest."""
        film, filming = next(iter(self._films(side).values())), Filming((1280, 720), stop_s=1, refocusing=0)
        resting, moving = (round(seconds * filming.fps) for seconds in (filming.stop_s, filming.move_s))

        def frames() -> Iterator[Rgb]:
            for number, frame in enumerate(islice(_over(read_rgb(film), filming), _CAMERA_STOPS * (resting + moving))):
                frame[:8, :8] = 255 * (number % (resting + moving) < resting)
                yield frame

        return self._kept(f"{film.stem}.mjpeg", lambda path: write_video(path, frames(), filming.fps))

    def labelled_cells(self, count: int) -> Path:
        """Single-cell images, in a folder for each type."""

        def make(folder: Path) -> None:
            labels = [WHITE_TYPES[seed % len(WHITE_TYPES)] for seed in range(count)]
            for seed, image in enumerate(in_order(lambda seed: cell_image(seed, labels[seed]), range(count))):
                (folder / labels[seed]).mkdir(parents=True, exist_ok=True)
                (folder / labels[seed] / f"{seed:04}.jpg").write_bytes(image)

        return self._kept(f"cells-{count}", make)

    def archive(self, cases: int, photos_each: int) -> Path:
        def make(folder: Path) -> None:
            for number, photo in enumerate(self.photos(cases * photos_each)):
                (folder / f"case-{number // photos_each}").mkdir(parents=True, exist_ok=True)
                shutil.copy(photo, folder / f"case-{number // photos_each}")

        return self._kept(f"archive-{cases}x{photos_each}", make)

    def slide(self, size: SlideSize) -> Path:
        name = f"slide-{size.size_px[0]}x{size.size_px[1]}-{size.red_per_white}-{size.variety}.tif"
        return self._kept(name, lambda path: draw_slide(path, 0, **size._asdict()))

    def blood_counts(self, rows: int) -> Path:
        return self._kept(f"cbc-{rows}.csv", lambda path: path.write_bytes(_blood_counts(rows)))

    def messages(self, count: int) -> Path:
        return self._kept(f"cbc-{count}.hl7", lambda path: path.write_bytes(_messages(count)))

    def yardstick(self) -> Path:
        """The paper's two networks, as a folder of models."""

        def make(folder: Path) -> None:
            from hemoscope_lab.papers.yolo_cra.export import export_yardstick  # torch, which nothing else here needs

            export_yardstick(folder)

        return self._kept("yardstick", make)

    def _photos_of(self, lab: str, count: int, split: str | None = None) -> list[Path]:
        folder = self.data / "fields" / lab
        if not folder.exists():
            return []
        found = (
            [each.path for each in marked_fields(self.data, lab, split)] if split else sorted(folder.glob("images/*"))
        )
        return found[:: max(1, len(found) // count)][:count]

    def _films(self, side: int) -> dict[str, Path]:
        """Fields laid side by side, as one image. Without the public data they are drawn."""

        def make(lab: str, photos: list[Path], path: Path) -> None:
            path.write_bytes(as_jpeg(joined_fields(photos, side, FILMED_LABS[lab]), 98))

        labs = {lab: photos for lab in FILMED_LABS if (photos := self._photos_of(lab, side**2, "test"))}
        return {
            lab: self._kept(f"film-{lab}-{side}.jpg", partial(make, lab, photos)) for lab, photos in labs.items()
        } or {"drawn": self._kept("film-drawn.jpg", lambda path: path.write_bytes(as_jpeg(practice_film(), 98)))}

    @cached_property
    def _usual(self) -> Collage:
        return Collage(red_px=64)

    @cached_property
    def _small(self) -> Collage:
        return Collage(red_px=40)

    def _images(self, name: str, count: int, draw: Callable[[int], Rgb]) -> list[Path]:
        def make(folder: Path) -> None:
            folder.mkdir()
            for seed, image in enumerate(in_order(lambda seed: as_jpeg(draw(seed), _QUALITY), range(count))):
                (folder / f"{seed:04}.jpg").write_bytes(image)

        return sorted(self._kept(name, make).iterdir())

    def _kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """An input gets its name only once it is whole."""
        path, drafts = self.folder / name, self.folder / f".{name}.draft"
        if not path.exists():
            shutil.rmtree(drafts, ignore_errors=True)
            drafts.mkdir(parents=True)
            make(drafts / name)
            (drafts / name).rename(path)
            drafts.rmdir()
        return path


def _over(film: Rgb, filming: Filming) -> Iterator[Rgb]:
    return filmed(film, meander((film.shape[1], film.shape[0]), filming.size_px), filming)


def cell_image(seed: int, label: str) -> bytes:
    """A JPEG with one white cell in its middle."""
    drawn = draw_field(seed, size_px=(560, 560), red_px=72, white=(label,))
    x, y = drawn.cells.centers()[drawn.cells.is_kind("white")][0].round().tolist()
    margin = _CELL_IMAGE_PX // 2
    padded = cv2.copyMakeBorder(drawn.image, margin, margin, margin, margin, cv2.BORDER_REFLECT)
    return as_jpeg(np.array(padded[int(y) :, int(x) :][:_CELL_IMAGE_PX, :_CELL_IMAGE_PX], np.uint8), _QUALITY)


def _blood_counts(rows: int) -> bytes:
    """Made-up hospital samples with a full panel, whose values keep the identities between them."""
    rng = np.random.default_rng(0)
    red, volume = rng.normal(4.5, 0.6, rows).clip(1.5, 7), rng.normal(88, 8, rows).clip(55, 125)
    hematocrit, concentration = red * volume / 10, rng.normal(333, 10, rows)
    hemoglobin = hematocrit * concentration / 100
    shares = 100 * rng.dirichlet([18, 9, 2.5, 1, 0.3], rows)
    columns = {
        "Sample ID": np.arange(10**7, 10**7 + rows),
        "Age": rng.integers(1, 95, rows),
        "Sex": rng.choice(["F", "M"], rows),
        "WBC (10^9/L)": rng.lognormal(2, 0.45, rows).round(2),
        "RBC (10^12/L)": red.round(2),
        "Hb (g/L)": hemoglobin.round(),
        "HCT (%)": hematocrit.round(1),
        "MCV (fL)": volume.round(1),
        "MCH (pg)": (hemoglobin / red).round(1),
        "MCHC (g/L)": concentration.round(),
        "RDW (%)": rng.lognormal(2.62, 0.1, rows).round(1),
        "PLT (10^9/L)": rng.lognormal(5.5, 0.4, rows).round(),
        **dict(zip(("NEUT%", "LYMPH%", "MONO%", "EO%", "BASO%"), shares.round(1).T, strict=True)),
    }
    content = io.BytesIO()
    pl.DataFrame(columns).write_csv(content)
    return content.getvalue()


def _messages(count: int) -> bytes:
    """The same samples as HL7 v2 messages of 14 results each."""
    lines = []
    for number, row in enumerate(pl.read_csv(_blood_counts(count)).iter_rows(named=True)):
        tube, age, sex = (row.pop(name) for name in ("Sample ID", "Age", "Sex"))
        lines += [
            f"MSH|^~\\&|XN||||20260105091500||ORU^R01|{number}|P|2.5.1",
            f"PID|1||P{number}||||{2025 - age}0301|{sex}",
            f"OBR|1||{tube}|CBC|||20260105090000",
        ]
        for place, (header, value) in enumerate(row.items(), 1):
            name, _, unit = header.removesuffix(")").replace("^", "*").partition(" (")
            lines.append(f"OBX|{place}|NM|^{name}||{value}|{unit or '%'}||N|||F")
    return "\r".join(lines).encode()
