"""What a site profile gains on each unseen lab, and that it hides no blasts.

A lab with a `val` part teaches from it. A lab without one teaches from some of its cells, and the rest are scored. So
does every lab when `val` itself is measured.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from hemoscope.core.arrays import Rows
from hemoscope.core.labels import INFECTED, LEUKEMIC, STAGES
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.learning import examples_in_folder
from hemoscope.sites.examples import UNINFECTED, UNLABELLED
from hemoscope_lab.evaluation.site_labs import Lab, lab_of, remembering
from hemoscope_lab.evaluation.trial import Figure, Row, Trial, as_types, flagged
from hemoscope_lab.evaluation.white import five_type_accuracy, is_normal
from hemoscope_lab.metrics.classification import proportion

SECTION, POOLED = "With a site profile", "unseen labs"
UNLABELLED_ACCURACY, LABELLED_ACCURACY = "balanced accuracy, unlabelled profile", "balanced accuracy, 10 cells a type"
_WHITE_LABS = ("bcisc", "bccd", "jtsc", "rv-pbs")
_TARGETS = {10: ("10 cells a type", "a third fewer"), 50: ("up to 50 a type", "half")}
_DRAWS, _FEWEST_TO_BALANCE = 5, 3
_MOST_TAUGHT = 0.8  # of a type, where the rest of it is scored
_UNLABELLED_CELLS, _TIMED_CELLS, _SUSPECTS = 100, 100, 40


@dataclass(frozen=True, eq=False)
class _Study:
    """The lab's cells that teach, and those that are scored; they may be the same lab."""

    teacher: Lab
    pupil: Lab

    @classmethod
    def of(cls, trial: Trial, source: str, analyzer: Analyzer) -> "_Study | None":
        pupil = lab_of(trial.data, source, trial.split, analyzer)
        teacher = lab_of(trial.data, source, "val", analyzer) if trial.split != "val" else None
        return cls(teacher or pupil, pupil) if pupil else None

    def drawn(self, each: int, seed: int) -> Rows:
        """Up to `each` cells of each type."""
        rng, types = np.random.default_rng(seed), as_types(self.teacher.labels)
        share = _MOST_TAUGHT if self.teacher is self.pupil else 1
        groups = [np.flatnonzero(types == name) for name in np.unique(types)]
        return np.concatenate([rng.permutation(rows)[: min(each, int(share * len(rows)))] for rows in groups])

    def scored(self, taught: Rows) -> Rows:
        return np.setdiff1d(np.arange(len(self.pupil.labels)), taught if self.teacher is self.pupil else []).astype(int)

    def errors(self, each: int) -> tuple[np.ndarray, list[Figure]]:
        """The mean over the draws of errors before, errors after and cells scored; and each draw's accuracy."""
        counts: list[list[int]] = []
        accuracies = []
        for seed in range(_DRAWS):
            taught = self.drawn(each, seed)
            rows = self.scored(taught)
            truth, after = self.pupil.labels[rows], self.pupil.read(self.teacher.examples(taught)).where(rows)
            answers = (self.pupil.cells.where(rows).label_names(), after.label_names())
            counts.append([*(int((as_types(names) != as_types(truth)).sum()) for names in answers), len(rows)])
            if np.unique(as_types(truth[is_normal(truth)]), return_counts=True)[1].max(initial=0) >= _FEWEST_TO_BALANCE:
                accuracies.append(five_type_accuracy(truth, after))
        return np.mean(counts, axis=0), accuracies


def measure(trial: Trial) -> Iterator[Row]:
    analyzer = remembering(Analyzer(trial.models, threads=1))
    studies = {source: study for source in _WHITE_LABS if (study := _Study.of(trial, source, analyzer))}
    pooled = {each: np.zeros(3) for each in _TARGETS}
    for source, study in studies.items():
        yield from _unlabelled(source, study)
        for each, (name, _) in _TARGETS.items():
            errors, accuracies = study.errors(each)
            pooled[each] += errors
            yield from _error_rows(source, name, errors, "none more")
            if each == min(_TARGETS) and accuracies:
                yield Row(SECTION, source, LABELLED_ACCURACY, _mean(accuracies))
    if studies:
        for each, (name, target) in _TARGETS.items():
            yield from _error_rows(POOLED, name, pooled[each], target)
    if study := _Study.of(trial, "yale", analyzer):
        for each, (name, _) in _TARGETS.items():
            yield from _error_rows("yale", f"{name} of red cell", study.errors(each)[0], "")
    if study := _Study.of(trial, "bbbc041", analyzer):
        yield from _judged_suspects(study)
        if "rv-pbs" in studies:
            yield from _look_alikes(studies["rv-pbs"], study.pupil)
    for source in ("rv-pbs", "lmu"):
        if study := studies.get(source) or _Study.of(trial, source, analyzer):
            yield from _blasts_after_learning(source, study)
    if studies:
        seconds = _seconds_to_learn(trial, max(studies.values(), key=lambda study: len(study.teacher.labels)).teacher)
        print(f"Learning from {_TIMED_CELLS} cells took {seconds:.1f} s of one core; the target is under 5 s.")


def _error_rows(source: str, taught: str, errors: np.ndarray, target: str) -> Iterator[Row]:
    before, after, cells = errors.tolist()
    for measure, wrong, aim in ((f"errors before {taught}", before, ""), (f"errors after {taught}", after, target)):
        yield Row(SECTION, source, measure, {"value": wrong / cells, "n": round(cells)}, aim)


def _unlabelled(source: str, study: _Study) -> Iterator[Row]:
    some = np.random.default_rng(0).permutation(len(study.teacher.labels))[:_UNLABELLED_CELLS]
    truth, cells = study.pupil.labels, study.pupil.read(study.teacher.examples(some, np.full(len(some), UNLABELLED)))
    before, after = five_type_accuracy(truth, study.pupil.cells), five_type_accuracy(truth, cells)
    yield Row(SECTION, source, UNLABELLED_ACCURACY, after)
    change = {"value": after["value"] - before["value"], "n": len(truth)}
    yield Row(SECTION, source, "change in balanced accuracy, unlabelled profile", change, "−0.5% or more")
    normal = cells.where(is_normal(truth))
    yield Row(SECTION, source, "normal cells flagged at k = 3, unlabelled profile", proportion(flagged(normal)))


def _judged_suspects(study: _Study) -> Iterator[Row]:
    """Half of the judged cells are flagged parasites, and half are drawn from the others that score highest."""
    teacher, pupil = study.teacher, study.pupil
    infected = np.isin(teacher.labels, STAGES)
    scores = np.nan_to_num(teacher.cells.parasite)
    groups = np.flatnonzero(infected & teacher.cells.infected), np.argsort(np.where(infected, 1, -scores))[:_SUSPECTS]
    shares = []
    for seed in range(_DRAWS):
        rng = np.random.default_rng(seed)
        taught = np.concatenate([rng.permutation(rows)[: _SUSPECTS // 2] for rows in groups])
        after = pupil.read(teacher.examples(taught, np.where(infected[taught], INFECTED, UNINFECTED)))
        rows = study.scored(taught)
        truth = np.isin(pupil.labels[rows], STAGES)
        shares.append(
            [[proportion(c.infected[rows][which]) for c in (pupil.cells, after)] for which in (truth, ~truth)]
        )
    for index, (name, target) in enumerate((("infected cells caught", "no fewer"), ("other cells flagged", "half"))):
        for step, (when, aim) in enumerate((("before", ""), ("after", target))):
            figure = _mean([draw[index][step] for draw in shares])
            yield Row(SECTION, "bbbc041", f"{name} {when} {_SUSPECTS} judged suspects", figure, aim)


def _look_alikes(study: _Study, with_malaria: Lab) -> Iterator[Row]:
    """A lab without malaria clears its likeliest suspects. What that costs shows on another lab's parasites."""
    pupil = study.pupil.red_cells()
    study = _Study(pupil if study.teacher is study.pupil else study.teacher.red_cells(), pupil)
    ranked = np.argsort(-np.nan_to_num(study.teacher.cells.parasite))
    taught = ranked[: 2 * _SUSPECTS : 2] if study.teacher is pupil else ranked[:_SUSPECTS]
    examples = study.teacher.examples(taught)
    for source, lab, rows, name, target in (
        ("rv-pbs", pupil, study.scored(taught), "red cells flagged", "half"),
        ("bbbc041", with_malaria, np.isin(with_malaria.labels, STAGES), "infected cells caught", "no fewer"),
    ):
        for when, cells, aim in (("before", lab.cells, ""), ("after", lab.read(examples), target)):
            measure = f"{name} {when} {_SUSPECTS} cleared suspects of rv-pbs"
            yield Row(SECTION, source, measure, proportion(cells.infected[rows]), aim)


def _blasts_after_learning(source: str, study: _Study) -> Iterator[Row]:
    labels, rng = study.teacher.labels, np.random.default_rng(0)
    some = study.drawn(50, 0)
    swapped = np.where(rng.random(len(labels)) < 0.1, np.where(labels == "blast", "lymphocyte", "blast"), labels)
    blasts = study.pupil.labels == "blast"
    yield Row(SECTION, source, "blasts caught, no profile", proportion(study.pupil.cells.has_label("blast")[blasts]))
    for name, rows, given in (
        ("cells other than blasts", some[~np.isin(labels[some], LEUKEMIC)], labels),
        ("cells with a tenth of their labels wrong", some, swapped),
    ):
        caught = study.pupil.read(study.teacher.examples(rows, given[rows])).has_label("blast")[blasts]
        yield Row(SECTION, source, f"blasts caught, profile from {name}", proportion(caught), "within 2 points")


def _seconds_to_learn(trial: Trial, lab: Lab) -> float:
    """As `site learn` does it, from image files to fitted models."""
    examples = lab.examples(np.random.default_rng(0).permutation(len(lab.labels))[:_TIMED_CELLS])
    with tempfile.TemporaryDirectory() as folder:
        for index, (crop, label) in enumerate(zip(examples.white, examples.white_labels, strict=True)):
            Path(folder, label).mkdir(exist_ok=True)
            Image.fromarray(crop).save(Path(folder, label, f"{index}.png"))
        start = time.process_time()
        analyzer = Analyzer(trial.models, threads=1)
        analyzer.taught(examples_in_folder(Path(folder), analyzer)[0])
        return time.process_time() - start


def _mean(figures: Sequence[Figure]) -> Figure:
    means = {key: np.mean([figure[key] for figure in figures], axis=0).tolist() for key in ("value", "interval")}
    return means | {"n": figures[0]["n"]}
