"""The stages of the reproduction."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from hemoscope.cbc.counts import Counts
from hemoscope.cbc.sample import SCREENS
from hemoscope.core.errors import InputError
from hemoscope_lab.datasets.blood_counts import read_sources
from hemoscope_lab.metrics.classification import proportion, summary
from hemoscope_lab.metrics.paired import mcnemar, paired_t
from hemoscope_lab.papers.cbc_screen import cohort as cohorts
from hemoscope_lab.papers.cbc_screen.cohort import FINGERPRINT, Cohort
from hemoscope_lab.papers.cbc_screen.export import export_model, through_product
from hemoscope_lab.papers.cbc_screen.learners import LEARNERS, SEED, Parameters, fitted, folds, tuned
from hemoscope_lab.papers.cbc_screen.page import draw_plots
from hemoscope_lab.papers.cbc_screen.page import section as section
from hemoscope_lab.papers.cbc_screen.preparation import Imputer, imputed, without_sparse
from hemoscope_lab.papers.cbc_screen.protocols import RATES, Fold, cross_validate
from hemoscope_lab.papers.cbc_screen.selection import select_features
from hemoscope_lab.papers.cbc_screen.synthesis import Generator
from hemoscope_lab.papers.run import Run
from hemoscope_lab.training import cbc as shipped

TITLE = (
    "Machine learning-based models for screening of anemia and leukemia using features of complete blood count reports"
)
_TRAINING_SETS = ("original", "hybrid", "copula")


@dataclass(frozen=True)
class Settings:
    folds: int = 5
    synthetic_per_class: int = 500
    grid_points: int | None = None  # tried besides the paper's own choice; None: the whole grid
    tuning_folds: int = 5
    selection_trees: int = 100
    most_rounds: int | None = None  # a cap on trees and epochs


BUDGETS = {
    "smoke": Settings(folds=2, synthetic_per_class=15, grid_points=0, tuning_folds=2, selection_trees=2, most_rounds=5),
    "default": Settings(grid_points=15, tuning_folds=3, selection_trees=30),
    "paper": Settings(),
}


class Study:
    """What the stages share. Each part is made when first needed, so a resumed run skips what it can."""

    def __init__(self, run: Run[Settings]) -> None:
        self.run, self.settings = run, run.settings
        self.public = not run.smoke and (run.own is None or (run.data / "cbc").is_dir())
        if run.own:
            self.whole = cohorts.own_cohort(run.own)
        elif run.smoke:
            self.whole = cohorts.drawn_cohort(48, 0)
        else:
            self.whole = cohorts.stand_in(self.sources, cohorts.INSIDE, cohorts.PAPER_SIZES, SEED)
        self.kept = without_sparse(self.whole)
        if absent := [name for name in FINGERPRINT if name not in self.kept.names]:
            raise InputError(f"{run.own}: the method needs all 14 features, and these are missing: {', '.join(absent)}")
        self.real = self.kept.columns(FINGERPRINT)

    @cached_property
    def sources(self) -> dict[str, Counts]:
        return read_sources(self.run.data)

    @cached_property
    def outside(self) -> Cohort | None:
        if self.public:
            return cohorts.stand_in(self.sources, cohorts.OUTSIDE, cohorts.PAPER_OUTSIDE_SIZES, SEED)
        return cohorts.drawn_cohort(40, 1) if self.run.smoke else None

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer.fit(self.real.table)

    @cached_property
    def filled(self) -> Cohort:
        return self.imputer.fill(self.real)

    @cached_property
    def generator(self) -> Generator:
        return Generator.fit(self.filled)

    @cached_property
    def sealed_folds(self) -> list[tuple[Fold, Generator]]:
        """Imputation, tuning and the distributions see only the training rows."""
        found = []
        for number, (train, test) in enumerate(folds(self.real, self.settings.folds), 1):
            imputer = Imputer.fit(train.table)
            train = imputer.fill(train)
            found.append(
                (Fold(train, imputer.fill(test), self.tune(f"grid in fold {number}", train)), Generator.fit(train))
            )
        return found

    def tune(self, stage: str, rows: Cohort) -> dict[str, Parameters]:
        settings = self.settings
        budget = {"points": settings.grid_points, "most_rounds": settings.most_rounds}
        return dict(
            self.run.stage(
                stage,
                lambda: {name: tuned(name, rows, fold_count=settings.tuning_folds, **budget) for name in LEARNERS},
            )
        )

    def training_set(self, kind: str, rows: Cohort, generator: Generator) -> Cohort:
        if kind == "original":
            return rows
        return rows.joined(generator.draw(self.settings.synthetic_per_class, SEED, copula=kind == "copula"))

    def final_model(self, name: str, kind: str) -> Pipeline:
        rows = self.training_set(kind, self.filled, self.generator)
        return fitted(name, self.tune("grid", self.filled)[name], rows, self.settings.most_rounds)

    def shipped_without(self, names: tuple[str, ...]) -> Path | None:
        """The shipped recipe, fitted without the sources that it is about to be tested on."""
        if not self.public:
            return None
        folder = self.run.path("checkpoints", f"shipped-without-{'-'.join(names)}")
        shipped.write_model(
            shipped.fit({name: rows for name, rows in self.sources.items() if name not in names}), folder
        )
        return folder


def measure(run: Run[Settings]) -> None:
    study, settings = Study(run), run.settings
    run.stage("cohort", lambda: _describe(study))
    run.stage(
        "selection",
        lambda: select_features(imputed(study.kept), fold_count=settings.folds, trees=settings.selection_trees),
    )
    run.stage("distributions", lambda: _distributions(study))
    study.tune("grid", study.filled)
    if any(f"{kind}, sealed" not in run.stages for kind in _TRAINING_SETS):
        _ = study.sealed_folds  # now, so that its own stages are not timed twice
    for kind in _TRAINING_SETS[:2]:
        run.stage(f"{kind}, as published", partial(_as_published, study, kind))
    for kind in _TRAINING_SETS:
        run.stage(f"{kind}, sealed", partial(_sealed, study, kind))
    run.stage("paired tests", lambda: _paired_tests(run.stages))
    if (outside := study.outside) is not None:
        run.stage("outside", lambda: _outside(study, outside))


def finish(run: Run[Settings]) -> None:
    study = Study(run)
    run.stage("product", lambda: _in_product(study), again=True)
    draw_plots(run)


def _describe(study: Study) -> dict[str, Any]:
    return {
        "source": "own" if study.run.own else "drawn" if study.run.smoke else "public",
        "sizes": study.kept.sizes,
        "rows_dropped": len(study.whole.labels) - len(study.kept.labels),
        "columns_dropped": [name for name in study.whole.names if name not in study.kept.names],
        "imputed": dict(zip(study.kept.names, np.isnan(study.kept.table).mean(axis=0), strict=True)),
    }


def _distributions(study: Study) -> dict[str, Any]:
    generator, real = study.generator, study.filled
    fits = {
        SCREENS[label]: {
            name: {"family": fit.family, "ks": fit.ks, "anderson": fit.anderson, "accepted": fit.accepted}
            for name, fit in zip(real.names, marginals, strict=True)
        }
        for label, marginals in generator.marginals.items()
    }

    def coherent(rows: Cohort) -> float:
        hb, hct, mchc = rows.columns(("hb", "hct", "mchc")).table.T
        return float((abs(100 * hb / hct / mchc - 1) < 0.05).mean())

    size = study.settings.synthetic_per_class
    drawn = {kind: coherent(generator.draw(size, SEED, copula=kind == "copula")) for kind in _TRAINING_SETS[1:]}
    every = [fit for marginals in generator.marginals.values() for fit in marginals]
    return {
        "fits": fits,
        "families": Counter(fit.family for fit in every),
        "accepted": proportion([fit.accepted for fit in every]),
        "obey_mchc_identity": {"original": coherent(real), **drawn},
    }


def _as_published(study: Study, kind: str) -> dict[str, Any]:
    """Everything is fitted to all the rows first, and synthetic rows are tested as if they were patients."""
    rows, parameters = study.training_set(kind, study.filled, study.generator), study.tune("grid", study.filled)
    splits = [Fold(train, test, parameters) for train, test in folds(rows, study.settings.folds)]
    return cross_validate(splits, study.settings.most_rounds)


def _sealed(study: Study, kind: str) -> dict[str, Any]:
    splits = [
        replace(fold, train=study.training_set(kind, fold.train, generator)) for fold, generator in study.sealed_folds
    ]
    return cross_validate(splits, study.settings.most_rounds)


def _paired_tests(stages: dict[str, Any]) -> dict[str, Any]:
    pairs = {
        "RF − GBM, hybrid, as published": (("hybrid, as published", "RF"), ("hybrid, as published", "GBM")),
        "RF − GBM, hybrid, sealed": (("hybrid, sealed", "RF"), ("hybrid, sealed", "GBM")),
        "Hybrid − original, RF, sealed": (("hybrid, sealed", "RF"), ("original, sealed", "RF")),
        "Copula − hybrid, RF, sealed": (("copula, sealed", "RF"), ("hybrid, sealed", "RF")),
    }
    return {
        title: {
            key: paired_t(*(stages[stage][model]["folds"][key] for stage, model in pair))
            for key in ("accuracy", *RATES)
        }
        for title, pair in pairs.items()
    }


def _outside(study: Study, outside: Cohort) -> dict[str, Any]:
    rows = study.imputer.fill(outside.columns(FINGERPRINT))
    return {
        "sizes": outside.sizes,
        **{
            kind: {name: summary(rows.labels, study.final_model(name, kind).predict(rows.table)) for name in LEARNERS}
            for kind in _TRAINING_SETS
        },
    }


def _in_product(study: Study) -> dict[str, Any]:
    """The paper's forest and the shipped screen on the same rows, both through `screen_cbc`."""
    folder, model = study.run.path("models", "cbc"), study.final_model("RF", "hybrid")
    size = export_model(model, study.real, folder, study.run.stages["cohort"]["source"] + " rows and synthetic ones")
    own_rows = study.shipped_without(() if study.run.own else cohorts.INSIDE)
    figures: dict[str, Any] = {
        "bytes": size,
        "export_agrees": proportion(through_product(study.filled, folder)[0] == model.predict(study.filled.table)),
        "shipped_on_cohort": summary(study.kept.labels, through_product(study.kept, own_rows)[0]),
    }
    if study.outside is not None:
        truth, screens = study.outside.labels, {"paper": folder, "shipped": study.shipped_without(cohorts.OUTSIDE)}
        said = {name: through_product(study.outside, models)[0] for name, models in screens.items()}
        many = study.outside.rows(np.arange(100 if study.run.smoke else 20_000) % len(truth))
        figures["outside"] = {name: summary(truth, classes) for name, classes in said.items()}
        figures["mcnemar"] = mcnemar(said["paper"] == truth, said["shipped"] == truth)
        figures["microseconds"] = {
            name: 1e6 * through_product(many, models)[1] / len(many.labels) for name, models in screens.items()
        }
    for name in ("nhanes", "ghana", "dengue") if study.public else ():
        rows, screens = (
            cohorts.labeled(name, study.sources[name]),
            {"paper": folder, "shipped": study.shipped_without((name,))},
        )
        alarms = {screen: proportion(through_product(rows, models)[0] >= 2) for screen, models in screens.items()}
        figures.setdefault("false_alarms", {})[name] = alarms
    return figures
