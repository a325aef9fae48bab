"""The reproduction's tables and plots."""

from collections.abc import Iterator
from typing import Any

from hemoscope.cbc.sample import SCREENS
from hemoscope_lab.datasets.blood_counts import SOURCES
from hemoscope_lab.metrics.tables import dig, number, percent, table
from hemoscope_lab.papers.cbc_screen.learners import LEARNERS
from hemoscope_lab.papers.plots import plot
from hemoscope_lab.papers.run import Run

_PROTOCOLS = ("original, as published", "hybrid, as published", "original, sealed", "hybrid, sealed", "copula, sealed")
_SOURCES = {
    "public": "The paper's rows are private. Here the controls come from the Tokat hospital set, and leukemia from "
    "Beat AML. Each class has as many rows as in the paper, or as many as there are. Anemia follows the WHO limits.",
    "own": "Your own table.",
    "drawn": "Drawn rows, which test the code and measure nothing.",
}


def section(stages: dict[str, Any]) -> str:
    parts = (_cohort, _accuracy, _classes, _tests, _outside, _selection)
    return "\n\n".join(text for part in parts for text in part(stages))


def draw_plots(run: Run[Any]) -> None:
    for protocol in ("hybrid, as published", "hybrid, sealed"):
        with plot(
            run.path("plots", f"roc-{protocol.replace(',', '').replace(' ', '-')}.png"), 2, 3, (3.4, 2.8)
        ) as grid:
            for axes, (name, figures) in zip(grid.flat, run.stages[protocol].items(), strict=True):
                for screen, own in figures["classes"].items():
                    axes.plot(*own["roc"], label=f"{screen} {number(own['auc']['value'])}")
                axes.set(
                    title=f"{name}: {protocol}",
                    xlabel="False-positive rate",
                    ylabel="True-positive rate",
                    ylim=(0, 1.02),
                )
                axes.legend(title="AUC", fontsize=8, loc="lower right")


def _share(figure: dict[str, Any] | None) -> str:
    interval = dig(figure, "interval")
    return percent(dig(figure, "value"), interval and [max(interval[0], 0), min(interval[1], 1)])


def _sizes(sizes: dict[str, int]) -> str:
    return ", ".join(f"{size} {screen}" for screen, size in sizes.items())


def _cohort(stages: dict[str, Any]) -> Iterator[str]:
    if cohort := stages.get("cohort"):
        yield "### Data"
        yield (
            f"{_SOURCES[cohort['source']]} There are {_sizes(cohort['sizes'])}. Dropped as over 90% empty: "
            f"{cohort['rows_dropped']} rows and {len(cohort['columns_dropped'])} columns. "
            f"Up to {percent(max(cohort['imputed'].values()))} of a column is imputed."
        )
    if fits := stages.get("distributions"):
        obey, families = fits["obey_mchc_identity"], _sizes(fits["families"])
        yield (
            f"Best fits over the classes and features: {families}; {percent(fits['accepted']['value'])} pass both the "
            f"Kolmogorov-Smirnov and Anderson-Darling tests. MCHC is within 5% of Hb / HCT in "
            f"{percent(obey['original'])} "
            f"of real rows, {percent(obey['hybrid'])} of the paper's synthetic ones and {percent(obey['copula'])} of "
            "the copula's."
        )


def _accuracy(stages: dict[str, Any]) -> Iterator[str]:
    yield "### Stratified cross-validation"
    yield (
        "- *As published*: imputation, tuning and the distributions are fitted to all rows. Synthetic rows are "
        "tested too.\n"
        "- *Sealed*: all of that happens inside each training fold. Only real rows are tested.\n\n"
        "Each entry is the accuracy with its 95% interval over folds, then the mean recall of the four classes."
    )
    rows = [
        [
            name,
            percent(learner.claimed_accuracy),
            *(
                f"{_share(dig(stages, key, name, 'accuracy'))}; {percent(dig(stages, key, name, 'recall', 'value'))}"
                for key in _PROTOCOLS
            ),
        ]
        for name, learner in LEARNERS.items()
    ]
    yield table(["Model", "Claim (hybrid)", *(key.capitalize() for key in _PROTOCOLS)], rows)
    if own := dig(stages, "product", "shipped_on_cohort"):
        yield (
            f"The shipped screen, fitted without these rows' sources: {_share(own['accuracy'])}; "
            f"{percent(own['balanced_accuracy']['value'])}. Always naming the commonest class: "
            f"{percent(own['constant_guess'])}."
        )


def _classes(stages: dict[str, Any]) -> Iterator[str]:
    claims = dict(zip(SCREENS, (0.978, 0.986, 0.968, 0.986), strict=True))

    def cells(protocol: str, screen: str) -> list[str]:
        own = dig(stages, protocol, "RF", "classes", screen)
        shares = [percent(dig(own, rate, "value")) for rate in ("recall", "precision", "specificity")]
        return [" / ".join(shares), number(dig(own, "auc", "value"))]

    header = [
        "Random forest, hybrid",
        "Claimed recall",
        "As published: recall / precision / specificity",
        "AUC",
        "Sealed",
        "AUC",
    ]
    yield table(
        header,
        [[s, percent(claims[s]), *cells("hybrid, as published", s), *cells("hybrid, sealed", s)] for s in SCREENS],
    )


def _tests(stages: dict[str, Any]) -> Iterator[str]:
    if tests := stages.get("paired tests"):
        keys = ("accuracy", "precision", "recall", "specificity")
        rows = [
            [title, *(f"{100 * own[key]['difference']:+.1f} (p {number(own[key]['p'], '.2f')})" for key in keys)]
            for title, own in tests.items()
        ]
        yield table(["Paired t-test over folds, in points", *(key.capitalize() for key in keys)], rows)


def _outside(stages: dict[str, Any]) -> Iterator[str]:
    if not (outside := stages.get("outside")):
        return
    yield "### Outside sources"
    origin = "Drawn rows" if stages["cohort"]["source"] == "drawn" else "NHANES and TCGA"
    yield (
        f"{origin}: {_sizes(outside['sizes'])}. Each entry is the accuracy, then the mean recall. "
        "The paper's forest had 74.8%."
    )

    def cell(own: dict[str, Any]) -> str:
        return f"{_share(own['accuracy'])}; {percent(own['balanced_accuracy']['value'])}"

    kinds = ("original", "hybrid", "copula")
    yield table(
        ["Model", *map(str.capitalize, kinds)],
        [[name, *(cell(outside[kind][name]) for kind in kinds)] for name in LEARNERS],
    )
    if not dig(stages, "product", "outside"):
        return
    product, screens = stages["product"], ("paper", "shipped")
    rows = [["The same outside rows", *(cell(product["outside"][screen]) for screen in screens)]]
    rows += [
        [f"Called leukemia: {SOURCES[name].title}", *(_share(own[screen]) for screen in screens)]
        for name, own in product.get("false_alarms", {}).items()
    ]
    rows.append(
        ["CPU time a row, reading included", *(f"{product['microseconds'][screen]:.0f} µs" for screen in screens)]
    )
    yield table(["Through `hemoscope cbc`", "The paper's forest (`--models`)", "Shipped, that source left out"], rows)
    yield f"McNemar's test: p = {product['mcnemar']['p']:.2g}. Here medians fill the forest's gaps, not EM."


def _selection(stages: dict[str, Any]) -> Iterator[str]:
    if selection := stages.get("selection"):
        yield "### Feature selection"
        strongest = sorted(selection["point_biserial"].items(), key=lambda pair: -pair[1])[:5]
        yield (
            f"Strongest point-biserial correlations: {', '.join(f'`{name}` {value:.2f}' for name, value in strongest)} "
            "(the paper: `hb` 0.70, `hct` 0.69, `rbc` 0.63).\n\n"
            "Each entry is the accuracy, then the mean recall. As in the paper, the sets are chosen on the rows that "
            "score them. The models above use the paper's 14 features."
        )
        models = ("DT", "RF", "GBM")
        rows = [
            [
                title,
                len(own["features"]),
                *(f"{percent(own[m]['accuracy'])}; {percent(own[m]['recall'])}" for m in models),
            ]
            for title, own in selection["sets"].items()
        ]
        yield table(["Set", "Features", *models], rows)
