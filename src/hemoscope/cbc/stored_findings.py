"""Reading a stored sample. Schema 1 kept only its findings' text, so that wording is taken apart here."""

import re
from collections.abc import Mapping
from typing import Any

from hemoscope.cbc.headlines import LEVEL_PRIORITY, RESULT_WORDS
from hemoscope.core.advice import Action, Advice, Step
from hemoscope.core.evidence import Evidence
from hemoscope.core.findings import LEVELS, Finding

_ADVISED = re.compile(
    r"(?P<headline>.*?)(\. (?=Phone the)|: (?=make a film|check the entry|treat it as))(?P<steps>[^.;(]+?)"
    r"( \((?P<rule>ISLH rule \d+)\))?(; consider (?P<consider>[^.]+))?\.( (?P<detail>.*))?"
)
_BETWEEN_STEPS = re.compile(r",? and (?=make a film)|(?<=make a film) and ")
_ACTIONS: dict[str, Action] = {"Phone": "phone", "treat": "phone", "make": "film", "check": "rerun"}


def stored_finding(stored: Mapping[str, Any], values: Mapping[str, float]) -> Finding:
    """Where no evidence was kept, a finding rests on all of its sample's `values`."""
    if "evidence" in stored:
        return Finding.from_stored(stored)
    code, level, text, evidence = stored["code"], stored["level"], stored["text"], Evidence.of_values(values)
    if (parts := _ADVISED.fullmatch(text)) is None:
        headline, _, detail = text.partition(". ")
        return Finding(code, level, headline.removesuffix("."), detail, evidence=evidence)
    steps = (Step(_ACTIONS.get(words.split()[0], "look"), words) for words in _BETWEEN_STEPS.split(parts["steps"]))
    advice = Advice(tuple(steps), parts["rule"] or "", parts["consider"] or "")
    return Finding(code, level, parts["headline"], parts["detail"] or "", advice, evidence)


def completed(known: dict[str, Any]) -> dict[str, Any]:
    """The fields that schema 1 lacked, from the findings that it kept."""
    findings: tuple[Finding, ...] = known["findings"]
    marks: dict[str, str] = {}
    for finding in findings:
        if match := re.fullmatch("(hb|wbc|plt)_(over_range|doubted|unusable)", finding.code):
            above = match[2] == "over_range" and match[1] in known.get("values", {})
            marks.setdefault(match[1], "above" if above else match[2].replace("doubted", "unreliable"))
        elif finding.headline.startswith("The differential is masked"):
            marks["neut_pct"] = "unusable"
    level = known.get("level", "insufficient")
    actions: tuple[Action, ...] = ("phone", "film")
    steps = [action for action in actions if any(finding.advice.asks_for(action) for finding in findings)]
    return known | {
        "marks": marks,
        "result": RESULT_WORDS.get(known.get("screen"), known.get("screen")),
        "action": ", ".join(steps) or ("review" if level == "review" else None),
        "advice": next((finding.advice.text.removesuffix(".") for finding in findings if finding.advice.steps), None),
        "priority": LEVEL_PRIORITY * (len(LEVELS) - 1 - LEVELS.index(level)),
    }
