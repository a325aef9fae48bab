"""The finishing phase: figures from the kept scores, the model folder, plots, and the shipped models beside them."""

from functools import partial
from typing import Any

import numpy as np

from hemoscope.core.errors import InputError
from hemoscope.core.labels import KINDS
from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.yolo_cra import charts, cohorts, export, figures, kept, pixels, product, rules
from hemoscope_lab.papers.yolo_cra.autoencoder import AnomalySlot
from hemoscope_lab.papers.yolo_cra.fitting import as_input
from hemoscope_lab.papers.yolo_cra.material import Material
from hemoscope_lab.papers.yolo_cra.measure import trained_autoencoder, trained_detector
from hemoscope_lab.papers.yolo_cra.settings import CONFIDENCE, K_SIGMA, Settings

FORMS: tuple[rules.Form, ...] = ("written", "standardized", "by_kind", "error", "deviation")
RIVALS = ("no_wasserstein", "latent_32", "latent_128", "patchcore", "spade", "deep_svdd")
EXPORTED_FORM: rules.Form = "by_kind"  # the slots' scores are distances from normal cells of the same kind


def finish(run: Run[Settings]) -> None:
    if "cra" not in run.stages:
        raise InputError(f"{run.out}: the autoencoder is not trained yet; run the same command without --phase")
    material = Material(run)
    scored = kept.load(run, "scores-cra")
    run.stage("detection", partial(_detection, material), again=True)
    run.stage("scores", lambda: {form: _score_form(material, scored, form) for form in FORMS}, again=True)
    run.stage("terms", lambda: {cohort: _term_statistics(rows) for cohort, rows in scored.items()}, again=True)
    run.stage("rivals", partial(_rivals, run), again=True)
    _export(material, scored)
    charts.draw_plots(run, scored)
    charts.draw_pictures(material)
    run.stage("speed", partial(product.speed, material), again=True)
    run.stage("shipped", partial(product.same_tests, material), again=True)


def _detection(material: Material) -> dict[str, Any]:
    fields, found = material.fields("test"), kept.load_boxes(material.run, "found")
    marked = [cohorts.marked_boxes(field) for field in fields]
    new = np.flatnonzero(np.logical_not(cohorts.repeats_training(material.data, fields)))
    return {
        "all": figures.detection(found, marked, CONFIDENCE),
        "no_repeats": figures.detection([found[row] for row in new], [marked[row] for row in new], CONFIDENCE),
    }


def _score_form(material: Material, scored: kept.Arrays, form: rules.Form) -> dict[str, Any]:
    sigmas = rules.sigmas(scored, form)
    found = [boxes.where(boxes.scores >= CONFIDENCE) for boxes in kept.load_boxes(material.run, "found")]
    marked = [cohorts.marked_boxes(field) for field in material.fields("test")]
    found_flagged = sigmas.get("txl_found", np.zeros(0)) > K_SIGMA
    flagged_by_kind = {
        kind: figures.flagged(sigmas["txl_test"][scored["txl_test"][:, 0] == code]) for code, kind in enumerate(KINDS)
    }
    return figures.anomaly(sigmas) | {
        "hybrid": figures.hybrid(found, marked, found_flagged, figures.paper_mix(sigmas) > K_SIGMA),
        "control": figures.domain_control(sigmas),
        "flagged_by_kind": flagged_by_kind,
    }


def _term_statistics(rows: np.ndarray) -> dict[str, Any]:
    return {"mean": rows[:, 1:].mean(axis=0), "sd": rows[:, 1:].std(axis=0), "n": len(rows)}


def _rivals(run: Run[Settings]) -> dict[str, Any]:
    results = {
        key: figures.anomaly(rules.sigmas(kept.load(run, f"scores-{key}"), "standardized"))
        for key in RIVALS
        if key in run.stages
    }
    if "own_lab" in run.stages:
        scored = kept.load(run, "scores-own_lab")
        sigmas = rules.sigmas(scored, "standardized", calibration="chula_val")
        results["own_lab"] = {
            "chula": figures.separation(sigmas["chula_normal"], sigmas["chula_shapes"]),
            "other_lab_flagged": figures.flagged(sigmas["txl_test"][scored["txl_test"][:, 0] == cohorts.RED]),
        }
    return results


def _export(material: Material, scored: kept.Arrays) -> None:
    run, settings = material.run, material.settings
    trained = {
        "data": "drawn fields" if run.smoke else "TXL-PBC (Gan and Li 2024, MIT), training split",
        "command": f"hemoscope-lab reproduce {run.name} --budget {run.budget}",
        "settings": run.record()["settings"],
    }
    field = pixels.fitted([material.fields("val")[0].path], settings.detector_px, run.device).images
    measured = [{"data": "txl-pbc test", "map50": run.stages["detection"]["no_repeats"]["map50"]}]
    folder = run.path("models", "detector")
    export.export_detector(trained_detector(run), as_input(field), folder, trained=trained, measured=measured)

    autoencoder, by_kind = trained_autoencoder(run), rules.rules_by_kind(scored["txl_val"], EXPORTED_FORM)
    for kind, other_lab in (("white", "lmu"), ("red", "chula")):
        rule, result = by_kind[KINDS.index(kind)], run.stages["scores"][EXPORTED_FORM][other_lab]
        export.export_scorer(
            AnomalySlot(autoencoder, rule.weights.tolist(), rule.offset),
            kind,
            as_input(material.few_crops(f"{other_lab}_normal", 4)),
            run.path("models", f"{kind}_anomaly"),
            trained=trained,
            false_rates={f"{kind}_anomaly": result["false_rate"]["value"]},
            measured=[{"data": f"{other_lab} test", "auc": result["auc"]["value"]}],
        )
