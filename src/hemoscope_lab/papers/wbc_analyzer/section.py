"""WBC Analyzer's tables."""

from typing import Any

from hemoscope_lab.metrics.tables import dig, percent, table
from hemoscope_lab.papers.classifier.tables import TYPE_LABS, Scores, film_section, lab_table, start_of

METHOD = """\
The network starts from {start}, and learns five normal types from `pbc`. It has not seen the labs `bccd`, `jtsc` and
`bcisc`. The first two are scored on four types. TENT adapts a fresh copy to each lab's test cells, without labels.

The paper leaves four choices open. They are made like this:

- Attention follows each transition.
- MedSwish closes each dense block, and learns both its parameters.
- The filter's template comes from `pbc`.
- Training and TENT use Adam."""


def ladder(stages: dict[str, Any]) -> dict[str, Scores]:
    return {
        "DenseNet121": dig(stages, "DenseNet121", "tests"),
        "+ WBCAttention": dig(stages, "attention", "tests"),
        "+ MedSwish": dig(stages, "MedSwish", "tests"),
        "+ MEF at test time": dig(stages, "MedSwish", "MEF"),
        "+ TENT (the whole method)": dig(stages, "MedSwish", "MEF, TENT"),
        "MEF, batch statistics only": dig(stages, "MedSwish", "MEF, statistics"),
        "TENT without MEF": dig(stages, "MedSwish", "TENT"),
        "MEF in training too": dig(stages, "trained on MEF", "tests"),
        "MEF in training too, TENT": dig(stages, "trained on MEF", "TENT"),
        "Shipped model": dig(stages, "shipped", "tests"),
    }


def section(stages: dict[str, Any]) -> str:
    adapted = stages.get("film model adapted")
    more = {"+ TENT": dig(adapted, "TENT"), "+ TENT, keeping blast calls (`adapt`)": dig(adapted, "keeping blasts")}
    return "\n\n".join(
        [
            "### Claims",
            METHOD.format(start=start_of(stages.get("MedSwish"))),
            _claims(stages),
            "The paper's outside set has two classes, and a constant guess scores 93% on it.",
            "### One part at a time",
            lab_table(ladder(stages), TYPE_LABS),
            film_section(stages, more),
            "### Does adapting hide blasts?",
            "The film model adapts to a one-sided folder from `lmu` val, and is tested on `lmu` test.",
            _blasts(stages),
        ]
    )


def _claims(stages: dict[str, Any]) -> str:
    def plain(step: str, labs: tuple[str, ...]) -> str:
        return ", ".join(f"`{lab}` {percent(dig(stages, 'MedSwish', step, lab, 'accuracy', 'value'))}" for lab in labs)

    rows = [
        ["Same lab", "98.53%", plain("tests", TYPE_LABS[:1])],
        ["Unseen labs, not adapted", "56.96%", plain("tests", TYPE_LABS[1:])],
        ["Unseen labs, MEF and TENT", "89.05%", plain("MEF, TENT", TYPE_LABS[1:])],
    ]
    return table(["Plain accuracy", "Paper", "Here"], rows)


def _blasts(stages: dict[str, Any]) -> str:
    cases = {"Not adapted": dig(stages, "film model", "tests", "lmu")}
    for mix in ("normal only", "80% blasts"):
        for way in ("TENT", "keeping blasts"):
            cases[f"{mix.capitalize()}: {way}"] = dig(stages, "film model adapted", way, mix)
    rows = [
        [name, percent(dig(score, "recall", "blast")), percent(dig(score, "recall", "normal"))]
        for name, score in cases.items()
    ]
    return table(["Folder", "Blasts caught", "Normal cells not called blasts"], rows)
