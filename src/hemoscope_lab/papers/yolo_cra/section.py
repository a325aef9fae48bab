"""The paper's tables. Its claims are those in its running text: the copy at hand lacks its own tables."""

from collections.abc import Callable, Sequence
from typing import Any

from hemoscope.core.labels import KINDS
from hemoscope_lab.metrics.tables import MISSING, dig, number, percent, table

COHORT_NAMES = {
    "txl_test": "txl-pbc, normal",
    "pbc_normal": "pbc, normal white",
    "pbc_immature": "pbc, immature",
    "lmu_normal": "lmu, normal white",
    "lmu_blasts": "lmu, blasts",
    "chula_normal": "chula, normal red",
    "chula_shapes": "chula, abnormal red",
}
COMPARISON_NAMES = {
    "protocol": "paper's protocol",
    "other_lab": "normal control",
    "pbc": "within pbc",
    "lmu": "within lmu",
    "chula": "within chula",
}
METHOD = """\
Both networks start from random weights and train on `txl-pbc`. The threshold is 3σ on its validation cells. The
decoder has three upsamplings, since the paper's four would give 256 px. The trained detector boxes the cells that have
no marked box.

The paper's abnormal images are not public, so other cells stand in:

| Test | Normal cells | Abnormal cells |
| --- | --- | --- |
| paper's protocol | `txl-pbc` test | 158 from other labs: 63 `lmu` blasts, 95 `chula-rbc12` red-cell shapes |
| normal control | `txl-pbc` test | the same numbers of *normal* `lmu` and `chula-rbc12` cells in their place |
| within pbc | normal white cells of `pbc`, a lab that is in `txl-pbc` | its immature granulocytes and erythroblasts |
| within lmu, within chula | that lab's normal cells | its blasts, or its abnormal shapes |

The paper's protocol changes the lab and the share of white cells along with the morphology. The control shows the AUC
that those two changes give by themselves. The three "within" tests are free of them. `txl-pbc` does not say which
`pbc` images it holds, so some of those test cells may be in its training split.

The anomaly score joins two terms. It is given in three forms:

- *As written*, it is half the squared Mahalanobis distance plus half the reconstruction error.
- *Standardized*, each term is first put on the same scale.
- *By kind*, each kind of cell is standardized apart. The exported models compute this form.

In the budget, a count of 1000000 means all."""


def section(stages: dict[str, Any]) -> str:
    parts = [("Method", METHOD)]
    if "scores" in stages:
        parts += [
            ("Detection", _detection(stages)),
            ("Anomalies and the hybrid decision", _claims(stages)),
            ("Ablations and other methods", _methods(stages)),
            ("The two terms of the score", _terms(stages)),
        ]
    if "speed" in stages:
        parts.append(("Time and size", _speed(stages)))
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in parts)


def _share(figure: dict[str, Any] | None) -> str:
    return percent(dig(figure, "value"))


def _area(test: dict[str, Any] | None) -> str:
    value, interval = dig(test, "auc", "value"), dig(test, "auc", "interval")
    return MISSING if value is None else f"{value:.2f} ({interval[0]:.2f}–{interval[1]:.2f})"


def _chance(p: float | None) -> str:
    return MISSING if p is None else "p < 1e-30" if p < 1e-30 else f"p = {p:.1e}"


def _detection(stages: dict[str, Any]) -> str:
    results = {
        "YOLOv8n": stages["detection"]["all"],
        "YOLOv8n, without copies of training images": stages["detection"]["no_repeats"],
        "Shipped": dig(stages, "shipped", "detection"),
    }
    columns = [("map50",), ("map50_95",), *(("ap50", kind) for kind in KINDS), ("precision",), ("recall",)]
    rows = [[name, dig(r, "fields"), *(number(dig(r, *keys)) for keys in columns)] for name, r in results.items()]
    header = ["On `txl-pbc` test", "Fields", "mAP50", "mAP50–95", *(f"AP50 {k}" for k in KINDS), "Precision", "Recall"]
    found = ", ".join(f"{percent(r['found'])} of `{name}`" for name, r in stages["located"].items())
    return (
        f"{table(header, rows)}\n\nThe detector trained for {stages['detector']['epochs']:.0f} epochs (the paper: 200)."
        f" Of the cells from other sets it found {found}. The rest got a box of the usual size.\n\n"
        "The shipped pipeline reports only boxes above its thresholds. The cells of a close-up that it refuses count as"
        f" missed. It refused {dig(stages, 'shipped', 'refused_fields') or 0}."
    )


def _claims(stages: dict[str, Any]) -> str:
    def share(*keys: str) -> Callable[[Any], str]:
        return lambda result: _share(dig(result, *keys))

    def plain(*keys: str, spec: str = ".2f") -> Callable[[Any], str]:
        return lambda result: number(dig(result, *keys), spec)

    def paired(result: Any) -> str:
        test = dig(result, "hybrid", "paired_t")
        return f"{100 * test['difference']:+.1f} points, {_chance(test['p'])}" if test else MISSING

    lines: list[tuple[str, str | None, Callable[[Any], str]]] = [
        ("Abnormal cells flagged, paper's protocol", "96.9%", share("protocol", "caught")),
        ("Normal `txl-pbc` cells flagged", "3.2%", share("protocol", "false_rate")),
        ("Normal cells of other labs flagged", "5.2%", share("other_lab", "caught")),
        ("Anomaly F1", None, plain("protocol", "f1")),
        ("Kappa", "0.87", plain("protocol", "kappa")),
        ("Hybrid accuracy", None, share("hybrid", "accuracy")),
        ("Hybrid F1", None, plain("hybrid", "f1", spec=".3f")),
        ("LAC", None, share("hybrid", "lac")),
        ("Hybrid less detector alone, paired t-test", "a gain, p = 3.1e-06", paired),
        ("The same by McNemar's test", None, lambda result: _chance(dig(result, "hybrid", "mcnemar", "p"))),
        ("ANOVA of same-lab, other-lab and abnormal, F", "412.6", plain("control", "anova", "statistic", spec=".1f")),
    ]
    for name in ("pbc", "lmu", "chula"):
        lines.append((f"Abnormal flagged {COMPARISON_NAMES[name]}", None, share(name, "caught")))
        lines.append((f"Normal flagged {COMPARISON_NAMES[name]}", None, share(name, "false_rate")))
    results = [*(stages["scores"][form] for form in ("written", "standardized", "by_kind")), stages.get("shipped")]
    rows = [[title, claim, *map(text_of, results)] for title, claim, text_of in lines]
    return table(["At 3σ", "Paper", "As written", "Standardized", "By kind", "Shipped"], rows)


def _methods(stages: dict[str, Any]) -> str:
    scores, rivals = stages["scores"], stages.get("rivals", {})
    methods: Sequence[tuple[str, str | None, Any]] = [
        ("Autoencoder, latent 64, as written", "cra", scores["written"]),
        ("… standardized", "cra", scores["standardized"]),
        ("… by kind", "cra", scores["by_kind"]),
        ("… reconstruction error alone", "cra", scores["error"]),
        ("… latent deviation alone", "cra", scores["deviation"]),
        ("Without the Wasserstein term", "no_wasserstein", rivals.get("no_wasserstein")),
        ("Latent 32", "latent_32", rivals.get("latent_32")),
        ("Latent 128", "latent_128", rivals.get("latent_128")),
        ("Trained on normal `chula-rbc12` cells", "own_lab", rivals.get("own_lab")),
        ("PatchCore", None, rivals.get("patchcore")),
        ("SPADE", None, rivals.get("spade")),
        ("Deep SVDD", "deep_svdd", rivals.get("deep_svdd")),
        ("Shipped", None, stages.get("shipped")),
    ]
    rows = [
        [title, number(dig(stages, key or "", "epochs"), ".1f"), *(_area(dig(r, test)) for test in COMPARISON_NAMES)]
        for title, key, r in methods
    ]
    weights = "ImageNet" if dig(stages, "patchcore", "pretrained") else "random"
    notes = [
        "The paper trains for 150 epochs."
        " It claims that latent 64 is best, that the Wasserstein term helps, and that its autoencoder beats the"
        f" three other methods. Ablations use the standardized score. PatchCore and SPADE use a ResNet18 with {weights}"
        " weights. Deep SVDD starts from random ones."
    ]
    if "own_lab" in rivals:
        own = rivals["own_lab"]
        notes.append(
            f"Trained and calibrated on `chula-rbc12`, the autoencoder flags {_share(own['chula']['caught'])} of that"
            f" lab's abnormal shapes, {_share(own['chula']['false_rate'])} of its normal cells and"
            f" {_share(own['other_lab_flagged'])} of the red cells of `txl-pbc`."
        )
    if "shipped" in stages:
        scored = ", ".join(f"{percent(share)} of `{name}`" for name, share in stages["shipped"]["scored"].items())
        notes.append(
            "The shipped models learned from these labs' training splits, abnormal cells included. So their figures"
            f" are not for one class, nor for an unseen lab. They cover the cells that the product scores: {scored}."
        )
    return "\n\n".join([table(["AUC", "Epochs", *COMPARISON_NAMES.values()], rows), *notes])


def _terms(stages: dict[str, Any]) -> str:
    rows = [
        [name, terms["n"], *(f"{mean:.3g} ± {sd:.2g}" for mean, sd in zip(terms["mean"], terms["sd"], strict=True))]
        for cohort, name in COHORT_NAMES.items()
        for terms in [stages["terms"][cohort]]
    ]
    text = table(["Mean ± SD", "Cells", "Latent deviation", "Reconstruction error"], rows)
    text += "\n\nThe paper's reconstruction errors are 0.015 ± 0.0025 for normal cells and 0.051 for abnormal ones."
    if gradients := sorted(dig(stages, "sensitivity", "abnormal") or [], reverse=True):
        text += (
            f" On abnormal cells, the 8 most sensitive of the {len(gradients)} latent dimensions carry"
            f" {percent(sum(gradients[:8]) / sum(gradients))} of the joint score's gradient."
        )
    return text


def _speed(stages: dict[str, Any]) -> str:
    speed = stages["speed"]
    rows = [
        [title, claim, f"{speed[f'{part}_ms']:.1f}", f"{stages[key]['parameters']:,}", f"{speed[f'{part}_mb']:.1f}"]
        for title, claim, part, key in (
            ("Detector, one field", "8.4", "detector", "detector"),
            ("Autoencoder, one cell", "1.2", "autoencoder", "cra"),
        )
    ]
    return (
        f"{table(['', 'Paper, ms on an RTX 3060', 'ms on one CPU core', 'Parameters', 'ONNX, MB'], rows)}\n\n"
        f"A `txl-pbc` field of {speed['cells_in_a_field']:.0f} cells takes {speed['field_ms']:.0f} ms, or"
        f" {1000 / speed['field_ms']:.1f} fields a second. Through `analyze_film`, one such photo takes"
        f" {speed['paper_photo_ms']:.0f} ms with these models and {speed['shipped_photo_ms']:.0f} ms as shipped."
    )
