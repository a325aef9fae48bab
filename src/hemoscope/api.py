"""The Python API: images in, a typed result out."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from hemoscope.cbc.sample import Sample
from hemoscope.core.arrays import Rgb, Rows
from hemoscope.core.errors import InputError
from hemoscope.core.film import Film
from hemoscope.core.findings import DEFAULT_K
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.evidence import cell_evidence, overlay
from hemoscope.film.live.video import with_views_of_videos
from hemoscope.film.stream import read_film, read_single_cells
from hemoscope.images.sources import ImageInput, Source, find_sources
from hemoscope.opinion.review import with_second_opinions
from hemoscope.release.details import UNSIGNED, CaseDetails
from hemoscope.report.folder import DEFAULT_FORMATS, Format, free_paths, write_all
from hemoscope.report.formats import render
from hemoscope.report.geojson import geojson_files
from hemoscope.report.pictures import Pictures, collect_pictures
from hemoscope.screening.assess import assess, check_k
from hemoscope.screening.entries import Order
from hemoscope.screening.limits import DEFAULT_LIMITS, Limits
from hemoscope.screening.patient import Patient
from hemoscope.screening.result import FilmResult

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]  # images done, images in all


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(FilmResult):
    """A result that knows its images, and so can write its report."""

    sources: tuple[Source, ...]
    analyzer: Analyzer | None = None  # for the heat maps
    threads: int | None = None  # that the report may use

    @classmethod
    def of(
        cls, result: FilmResult, sources: Iterable[Source], analyzer: Analyzer | None = None, threads: int | None = None
    ) -> "Analysis":
        known = {entry.name: getattr(result, entry.name) for entry in fields(FilmResult)}
        return cls(**known, sources=tuple(sources), analyzer=analyzer, threads=threads)

    def to_html(self, details: CaseDetails = UNSIGNED) -> str:
        return render("html", self, details, self._pictures(brief=False)).decode()

    def write(
        self,
        folder: PathLike,
        details: CaseDetails = UNSIGNED,
        formats: Iterable[Format] = DEFAULT_FORMATS,
        progress: Progress | None = None,
    ) -> dict[str, Path]:
        """Write the report's files and give their paths. Only files of an earlier report are replaced.

        With the JSON comes a GeoJSON file for each slide, whose key is its file name.
        """
        paths = free_paths(Path(folder), formats)
        has_pictures = "html" in paths or ("pdf" in paths and details.lab.evidence_page)
        pictures = self._pictures("html" not in paths, progress) if has_pictures else None
        geojson = geojson_files(self, self.sources) if "json" in paths else {}
        slides = {Path(folder, name): data for name, data in geojson.items()}
        write_all({path: render(format, self, details, pictures) for format, path in paths.items()} | slides)
        return {str(format): path for format, path in paths.items()} | {path.name: path for path in slides}

    def _pictures(self, brief: bool, progress: Progress | None = None) -> Pictures:
        return collect_pictures(
            self,
            lambda index: self.sources[index].open(),
            self.analyzer,
            brief=brief,
            workers=self.threads,
            progress=progress,
        )


def analyze_film(
    images: ImageInput | Iterable[ImageInput],
    *,
    cbc: Any = None,
    sample: str | None = None,
    um_per_px: float | None = None,
    k: float = DEFAULT_K,
    site: str | None = None,
    models: PathLike | None = None,
    age_years: float | None = None,
    sex: Literal["female", "male"] | None = None,
    limits: PathLike | Limits | None = None,
    order: Order = "full",
    whole_slide: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Screen one patient's film from its photos, videos, folders, slides or RGB arrays.

    `cbc` is whatever `screen_cbc` takes, or one of its samples; `sample` names one of several. An image that cannot be
    used is listed with its reason. Raises InputError if the call is wrong or no image can be read.
    """
    patient = Patient(age_years, sex)
    judge = _judge(k, patient, limits, _blood_count(cbc, sample, patient, models, limits), order)
    sources = find_sources(images)
    analyzer = _analyzer(sources, models, um_per_px, site, threads)
    sources = with_views_of_videos(sources, analyzer, progress)
    film = read_film(sources, analyzer, progress, whole_slide=whole_slide, workers=threads)
    return Analysis.of(judge(audited(film, sources, analyzer)), sources, analyzer, threads)


def classify_cells(
    images: ImageInput | Iterable[ImageInput],
    *,
    um_per_px: float | None = None,
    k: float = DEFAULT_K,
    site: str | None = None,
    models: PathLike | None = None,
    age_years: float | None = None,
    limits: PathLike | Limits | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Label images that each show one white cell in the middle, and judge them together as one patient's."""
    judge = _judge(k, Patient(age_years), limits, None)
    sources = find_sources(images)
    analyzer = _analyzer(sources, models, um_per_px, site)
    film = read_single_cells(sources, analyzer, progress)
    return Analysis.of(judge(audited(film, sources, analyzer)), sources, analyzer)


def audited(film: Film, sources: list[Source], analyzer: Analyzer) -> Film:
    """With a language model's second opinions, where one is configured."""

    def exhibits(index: int, rows: Rows) -> list[tuple[Rgb, Rgb | None]]:
        found = cell_evidence(analyzer, sources[index].open(), film.fields[index], film.cells.where(rows))
        return [(each.crop, None if each.gradcam is None else overlay(each.crop, each.gradcam)) for each in found]

    return with_second_opinions(film, exhibits)


def _judge(
    k: float, patient: Patient, limits: PathLike | Limits | None, cbc: Sample | None, order: Order = "full"
) -> Callable[[Film], FilmResult]:
    """Checks the settings now, before the long work."""
    check_k(k)
    if order not in get_args(Order):
        raise InputError(f"order: '{order}' is none of {', '.join(get_args(Order))}")
    table = limits if isinstance(limits, Limits) else DEFAULT_LIMITS if limits is None else Limits.read(Path(limits))
    return lambda film: assess(film, k=k, cbc=cbc, patient=patient, limits=table, order=order)


def _analyzer(
    sources: list[Source],
    models: PathLike | None,
    um_per_px: float | None,
    site: str | None,
    threads: int | None = None,
) -> Analyzer:
    if len(sources) > 1 or any(source.may_be_slide for source in sources):
        threads = 1  # the images or tiles then share the cores, which is quicker
    return Analyzer(models=None if models is None else Path(models), um_per_px=um_per_px, site=site, threads=threads)


def _blood_count(
    cbc: Any, sample: str | None, patient: Patient, models: PathLike | None, limits: PathLike | Limits | None
) -> Sample | None:
    """The one sample that goes with a film, screened with the film's age and sex where it has none."""
    if cbc is None and sample is not None:
        raise InputError(f"sample '{sample}' is named, but no CBC file is given")
    if cbc is None:
        return None
    from hemoscope.cbc.result import CbcResult
    from hemoscope.cbc.screen import rescreen, screen_cbc

    limits_file = None if limits is None or isinstance(limits, Limits) else Path(limits)
    if not isinstance(cbc, CbcResult | Sample):
        cbc = screen_cbc(cbc, models=models, limits=limits_file)
    count = cbc if isinstance(cbc, Sample) else cbc.sample(sample)
    if (count.age_years is None and patient.age_years is not None) or (count.sex is None and patient.sex):
        return rescreen(count, age_years=patient.age_years, sex=patient.sex, models=models, limits=limits_file)
    return count
