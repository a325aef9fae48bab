"""The leukemia screen against the ISLH rules, with each source left out of training in turn."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hemoscope.cbc.analytes import CORE
from hemoscope.cbc.counts import Counts
from hemoscope.cbc.leukemia import SLOT, Model, load_model
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.remarks import Numbers
from hemoscope.cbc.rules import islh_rules
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.arrays import Mask
from hemoscope.models.card import SHIPPED, find_cards
from hemoscope_lab.datasets.blood_counts import SOURCES, read_sources
from hemoscope_lab.metrics.classification import proportion
from hemoscope_lab.training.cbc import CONTROL_WEIGHTS, fit, write_model

LEUKEMIA_SHARE = 0.5  # of the mix in which calibration is judged
_BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


def evaluate(data: Path, models: Path | None = None) -> dict[str, Any]:
    """The shipped recipe is refitted without each source; a model given in `models` is scored as it is."""
    sources = read_sources(data)
    refit = find_cards(models)[SLOT][1].parent == SHIPPED
    figures, scores = {}, {}
    for name, counts in sources.items():
        source = SOURCES[name]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) if refit else models
            if refit:
                write_model(fit({other: rows for other, rows in sources.items() if other != name}), Path(scratch))
            result = screen_cbc(source.path(data), models=folder, columns=source.columns, sex_codes=source.sex_codes)
            model = load_model(folder)
        called = result.summary["screen"].is_in(["leukemia", "combination"]).fill_null(False).to_numpy()
        by_rules, core = _islh(counts), _only(counts, CORE)
        scores[name] = model.score(counts).leukemia
        figures[name] = {
            "title": source.title,
            "leukemia": source.leukemia,
            "screen": proportion(called),
            "screen_without_reported_blasts": proportion(_calls(model, counts)),
            "islh": proportion(by_rules),
            "either": proportion(called | by_rules),
            "screen_on_three_counts": proportion(_calls(model, core)),
            "islh_on_three_counts": proportion(_islh(core)),
            "screen_without_differential": proportion(_calls(model, _only(counts, (*CORE, "mcv")))),
            "screen_without_hemoglobin": proportion(_calls(model, _only(counts, tuple(set(counts.values) - {"hb"})))),
            "changed_by_rounding": proportion(_calls(model, _rounded(counts)) != _calls(model, counts)),
        }
    return {
        "model": load_model(models).stamp,
        "left_out": refit,
        "sources": figures,
        "calibration": _calibration(scores),
    }


def markdown(results: Mapping[str, Any]) -> str:
    def share(figure: Mapping[str, Any], *, interval: bool = False) -> str:
        low, high = figure["interval"]
        return f"{100 * figure['value']:.1f}%" + (f" ({100 * low:.1f}–{100 * high:.1f})" if interval else "")

    lines = [
        "| Source | Samples | Called leukemia | By the curves alone | ISLH film rules | Either "
        "| Hb, WBC and platelets alone: screen / rules | No differential | No Hb | Call changed by whole numbers |",
        "| --- " * 10 + "|",
    ]
    for row in results["sources"].values():
        cells = [
            f"{row['title']}: {'caught' if row['leukemia'] else 'false alarms'}",
            f"{row['screen']['n']:,}",
            share(row["screen"], interval=True),
            share(row["screen_without_reported_blasts"]),
            share(row["islh"], interval=True),
            share(row["either"]),
            f"{share(row['screen_on_three_counts'])} / {share(row['islh_on_three_counts'])}",
            *(share(row[key]) for key in ("screen_without_differential", "screen_without_hemoglobin")),
            share(row["changed_by_rounding"]),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    bins = [row for row in results["calibration"] if row["observed"] is not None]
    method = "Each row comes from a model fitted without that source" if results["left_out"] else "The model as given"
    return "\n".join(
        [
            f"{method}; intervals are exact 95%. The screen's features and operating point were chosen with these same "
            "sources in view. Beat AML reports blasts, and 20% of them make a call by themselves. An analyzer gives no "
            "such count, so expect from one the figure of the curves alone. AI-PAL has no hemoglobin. The four other "
            "sets do not record leukemia, so some of their false alarms may be true. The ISLH figures leave out rule "
            "16 (no differential), which flags by source.",
            "",
            *lines,
            "",
            f"Calibration of those scores, with leukemia weighted to {LEUKEMIA_SHARE:.0%} of the samples:",
            "",
            "| Mean score | " + " | ".join(f"{row['mean_score']:.2f}" for row in bins) + " |",
            "| --- " * (len(bins) + 1) + "|",
            "| Share that is leukemia | " + " | ".join(f"{row['observed']:.2f}" for row in bins) + " |",
        ]
    )


def _islh(counts: Counts) -> Mask:
    return np.logical_or.reduce([rule.fires for rule in islh_rules(counts, CbcLimits())])


def _calls(model: Model, counts: Counts) -> Mask:
    return model.score(counts).leukemia > 0.5


def _only(counts: Counts, keys: tuple[str, ...]) -> Counts:
    return replace(counts, values={key: values for key, values in counts.values.items() if key in keys})


def _rounded(counts: Counts) -> Counts:
    """Hemoglobin in whole g/dL, and WBC, platelets, MCV and percentages in whole numbers."""
    whole = {key: values.round() for key, values in counts.values.items() if key in ("plt", "mcv") or "_pct" in key}
    return replace(
        counts, values={**counts.values, **whole, "wbc": counts["wbc"].round(), "hb": counts["hb"].round(-1)}
    )


def _calibration(scores: Mapping[str, Numbers]) -> list[dict[str, float | None]]:
    scores = {name: values[np.isfinite(values)] for name, values in scores.items()}
    cases = sum(len(values) for name, values in scores.items() if SOURCES[name].leukemia)
    weights = {
        name: LEUKEMIA_SHARE / cases
        if SOURCES[name].leukemia
        else (1 - LEUKEMIA_SHARE) * CONTROL_WEIGHTS[name] / len(values)
        for name, values in scores.items()
    }
    sizes = [len(values) for values in scores.values()]
    score, weight = np.concatenate(list(scores.values())), np.repeat(list(weights.values()), sizes)
    truth = np.repeat([SOURCES[name].leukemia for name in scores], sizes)
    return [
        {
            "from": low,
            "mean_score": float(np.average(score[inside], weights=weight[inside])) if inside.any() else None,
            "observed": float(np.average(truth[inside], weights=weight[inside])) if inside.any() else None,
        }
        for place, low in enumerate(_BINS[:-1])
        for inside in [(score >= low) & (score < _BINS[place + 1])]
    ]
