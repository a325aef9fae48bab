"""Running the measurements, and writing them to results/ and into the tables of docs/accuracy.md."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

from hemoscope.models.card import find_cards
from hemoscope_lab.datasets.catalog import TEST_ONLY
from hemoscope_lab.evaluation import anomaly, cbc, detection, films, red, verdict_tables, white
from hemoscope_lab.evaluation.sites import LABELLED_ACCURACY, POOLED, UNLABELLED_ACCURACY
from hemoscope_lab.evaluation.trial import Figure, Row, Trial
from hemoscope_lab.metrics.tables import dig, fill_blocks, percent, table

_UNSEEN = {*TEST_ONLY, POOLED}
FILM_PARTS = ("detection", "white", "red", "anomaly", "films", "sites")


def measure_parts(trial: Trial, parts: Iterable[str], results: Path) -> None:
    """Write `results/PART.json` for each part, with the models that it was measured on."""
    results.mkdir(parents=True, exist_ok=True)
    stamps = {slot: card.stamp for slot, (card, _) in find_cards(trial.models).items() if slot != "cbc"}
    for part in parts:
        if part == "cbc":
            document = cbc.evaluate(trial.data, trial.models)
            print(cbc.markdown(document))
        else:
            rows = list(import_module(f"hemoscope_lab.evaluation.{part}").measure(trial))
            document = {"split": trial.split, "models": stamps, "rows": [asdict(row) for row in rows]}
            print(*filter(None, (verdict_tables.verdicts(rows), _table(rows))), sep="\n\n", flush=True)
        (results / f"{part}.json").write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def rewrite_tables(results: Path, page: Path) -> None:
    """Fill each `<!-- NAME -->` ... `<!-- /NAME -->` block of the page from the results."""
    rows = [row for part in FILM_PARTS for row in _rows(results / f"{part}.json")]
    blocks = {
        "unseen": _table([row for row in rows if row.source in _UNSEEN and row.measure not in _BY_LAB]),
        "seen": _table([row for row in rows if row.source not in _UNSEEN]),
        "verdicts": verdict_tables.verdicts(rows),
        "confusion": verdict_tables.confusions(rows),
        "by-lab": _by_lab(rows, results / "papers"),
        "left-out": _table([row for row in _rows(results / "left-out" / "anomaly.json") if row.target]),
    }
    if (results / "cbc.json").exists():
        blocks["cbc"] = cbc.markdown(_read(results / "cbc.json"))
    fill_blocks(page, blocks)


def record_in_cards(results: Path) -> None:
    """Give each shipped film model's card the figures that rest mostly on it."""
    rows = [row for part in FILM_PARTS for row in _rows(results / f"{part}.json")]
    for slot, (card, folder) in find_cards().items():
        own = [row for row in rows if row.section == _SECTION_OF_SLOT.get(slot)]
        if slot.endswith("_anomaly"):
            own = [row for row in own if (row.source == "chula-rbc12") == (slot == "red_anomaly")]
        if own:
            measured = [
                {"data": f"{row.source} test", "measure": row.measure, "value": round(row.figure["value"], 4)}
                for row in own
            ]
            replace(card, measured=measured).write(folder)


_SECTION_OF_SLOT = {
    **dict.fromkeys(("scale", "detector"), detection.SECTION),
    **dict.fromkeys(("white", "white_expert"), white.SECTION),
    **dict.fromkeys(("white_anomaly", "red_anomaly"), anomaly.SECTION),
    **{"red": red.SHAPES, "red_expert": red.SHAPES, "parasite": red.PARASITES},
}
_BY_LAB = ("balanced accuracy", UNLABELLED_ACCURACY, LABELLED_ACCURACY)


def _by_lab(rows: Sequence[Row], papers: Path) -> str:
    found = {(row.source, row.measure): row for row in rows}
    body = []
    for lab in white.UNSEEN_LABS:
        own = [found.get((lab, measure)) for measure in _BY_LAB]
        cells = [_shown(row.figure) + f"; target {row.target}" * bool(row.target) if row else "" for row in own]
        body.append([lab, *cells, _adapted(papers / "wbc-analyzer.json", lab), _best_paper(papers, lab)])
    header = ["Lab", "Out of the box", "Unlabelled profile", "10 cells a type", "`adapt`: before, after"]
    return table([*header, "Best paper method"], body)


def _adapted(results: Path, lab: str) -> str:
    stages = _read(results)["stages"] if results.exists() else {}
    steps = (("film model", "tests"), ("film model adapted", "keeping blasts"))
    return ", ".join(percent(dig(stages, *step, lab, "balanced_accuracy", "value")) for step in steps)


def _best_paper(papers: Path, lab: str) -> str:
    """The highest balanced accuracy of any paper's method. It is chosen on the test cells, which favors the papers."""
    methods = [
        (figure, f"`{path.stem}`: {', '.join(key for key in keys if key not in ('tests', 'classifiers'))}")
        for path in sorted(papers.glob("*.json"))
        for keys, figure in _scores_on(lab, _read(path)["stages"])
        if keys[0] != "shipped"
    ]
    if not methods:
        return "not measured"
    figure, name = max(methods, key=lambda method: method[0]["value"])
    return f"{_shown(figure)}; {name.replace('types/', '')}"


def _scores_on(lab: str, results: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Figure]]:
    """Each balanced accuracy on a lab, with the keys that lead to it: its stage, then the variant of the method."""
    if dig(results, lab, "balanced_accuracy", "value") is not None:
        yield keys, results[lab]["balanced_accuracy"]
    elif isinstance(results, dict):
        for key, inner in results.items():
            yield from _scores_on(lab, inner, (*keys, key))


def _table(rows: Sequence[Row]) -> str:
    body = [
        [section if index == 0 else "", row.source, row.measure, _shown(row.figure), row.figure.get("n"), row.target]
        for section, group in groupby(rows, lambda row: row.section)
        if section not in (films.MUST, films.MUST_NOT, white.CONFUSION)
        for index, row in enumerate(group)
    ]
    return table(["", "Set", "Measure", "Result (95% interval)", "n", "Target"], body)


def _shown(figure: Figure) -> str:
    value, interval = figure["value"], figure.get("interval")
    if value is not None and interval and 0 < value < 0.01:
        return f"{value:.2%} ({100 * interval[0]:.2f}–{100 * interval[1]:.2f})"
    return percent(value, interval)


def _rows(path: Path) -> list[Row]:
    return [Row(**row) for row in _read(path)["rows"]] if path.exists() else []


def _read(path: Path) -> Mapping[str, Any]:
    return dict(json.loads(path.read_bytes()))
