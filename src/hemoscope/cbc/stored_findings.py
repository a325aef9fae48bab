"""Reading the findings of a stored sample. Schema 1 kept only their text, so its wording is taken apart here."""

import re
from collections.abc import Mapping
from typing import Any

from hemoscope.core.advice import Action, Advice, Step
from hemoscope.core.evidence import Evidence
from hemoscope.core.findings import Finding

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
