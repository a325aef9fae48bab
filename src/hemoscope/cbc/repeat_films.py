"""Taking the request for a film out of findings that are explained."""

import json
from collections.abc import Mapping, Sequence

import polars as pl

from hemoscope.cbc.remarks import advice_of
from hemoscope.core.advice import Advice

_OF_ANOTHER_PERSON = ("identity", "other_person", "delta_mcv")  # then nothing known of the patient applies


def without_repeat_films(remarks: pl.DataFrame, explained: Sequence[Mapping[str, str]]) -> pl.DataFrame:
    """`explained` has each sample's `explanations`. A finding that then asks for nothing goes down one level."""
    if not any(explained):
        return remarks
    lines = remarks.to_dicts()
    doubted = {line["index"] for line in lines if line["code"] in _OF_ANOTHER_PERSON}
    for line in lines:
        reason = line["index"] not in doubted and explained[line["index"]].get(line["code"].removeprefix("critical_"))
        # A film that must come before the call, as for clumps, is about this tube.
        if reason and (advice := advice_of(line["advice"])).asks_for("film") and advice.steps[-1].action == "film":
            advice = Advice(advice.without("film").steps)
            line |= {"advice": json.dumps(advice.to_dict()), "ending": f"{advice.ending} "}
            line["detail"] = f"{line['detail']} {reason}".strip()
            if not advice.steps:
                line["level"] = "review" if line["level"] == "urgent" else "none"
    return pl.DataFrame(lines, remarks.schema).sort("index", "level", maintain_order=True)
