"""What is asked about a cell, and what a reply means. The questions are those of WBC Analyzer's shortcut audit."""

import base64
import json
from dataclasses import dataclass
from typing import Any

import cv2

from hemoscope.core.arrays import Rgb
from hemoscope.core.opinion import Opinion

QUESTIONS = {
    "peak_on_cell": "Does the strongest activation (red) lie on the cell's nucleus and cytoplasm?",
    "background_activation": "Is there substantial activation on empty background?",
    "artifact_attention": "Do dark artifacts or pools of stain draw activation?",
}
_INSTRUCTIONS = (
    "You audit a classifier of white blood cells. The first image shows one stained cell, in the middle. The second "
    "is the same image under the classifier's Grad-CAM heat map, from blue (ignored) to red (decisive). Judge where "
    "the classifier looked, not whether its label is right. Reply with one JSON object holding true or false for:\n"
    + "\n".join(f"{key}: {question}" for key, question in QUESTIONS.items())
    + "\nand, as reason, one short sentence."
)
_SCHEMA = {
    "type": "object",
    "properties": {**{key: {"type": "boolean"} for key in QUESTIONS}, "reason": {"type": "string"}},
    "required": [*QUESTIONS, "reason"],
    "additionalProperties": False,
}
_SIDE_PX = 336
_LONGEST_REASON = 400


@dataclass(frozen=True, eq=False)
class Question:
    """All that leaves the machine for one cell."""

    label: str
    crop: Rgb
    heat_map: Rgb  # the crop under its unmasked Grad-CAM map: a mask would hide what the audit looks for


def request_body(question: Question, model: str) -> dict[str, Any]:
    text = {"type": "text", "text": f"The classifier's label is: {question.label.replace('_', ' ')}."}
    return {
        "model": model,
        "messages": [
            {"role": "system", "content": _INSTRUCTIONS},
            {"role": "user", "content": [text, _image_part(question.crop), _image_part(question.heat_map)]},
        ],
        "response_format": {"type": "json_schema", "json_schema": {"name": "audit", "strict": True, "schema": _SCHEMA}},
    }


def opinion_in(reply: bytes, model: str) -> Opinion:
    """The verdict follows from the three answers, so a reply that lacks one is never a pass."""
    try:
        content = json.loads(reply)["choices"][0]["message"]["content"]
        said = json.loads(content[content.index("{") : content.rindex("}") + 1])  # some models add a code fence
        answers = {key: said[key] for key in QUESTIONS}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        answers = {}
    if not answers or not all(isinstance(answer, bool) for answer in answers.values()):
        return Opinion("unavailable", "the reply did not answer the three questions", model)
    sound = answers["peak_on_cell"] and not answers["background_activation"] and not answers["artifact_attention"]
    reason = "".join(c if c.isprintable() else " " for c in str(said.get("reason", ""))[:_LONGEST_REASON])
    return Opinion("pass" if sound else "shortcut", reason, model, answers)


def _image_part(rgb: Rgb) -> dict[str, Any]:
    zoom = _SIDE_PX / max(rgb.shape[:2])
    enlarged = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    png = cv2.imencode(".png", cv2.cvtColor(enlarged, cv2.COLOR_RGB2BGR))[1].tobytes()
    return {"type": "image_url", "image_url": {"url": "data:image/png;base64," + base64.b64encode(png).decode()}}
