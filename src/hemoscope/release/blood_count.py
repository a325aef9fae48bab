"""The analyzer's values, in the lab's units. They are printed and not sent, since a LIS has them already."""

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.sample import Sample
from hemoscope.release.codes import Code
from hemoscope.release.lab import Lab
from hemoscope.release.parts import Flag, Observation, Section, row

_ALWAYS = ("hb", "wbc", "plt", "mcv")
_FLAGS: dict[str, Flag] = {"critical_{}_low": "LL", "critical_{}_high": "HH", "{}_low": "L", "{}_high": "H"}
_SAME_AS = {
    "anemia": "hb_low",
    "macrocytosis": "mcv_high",
    **dict.fromkeys(("microcytosis", "thalassemia_hint", "iron_deficiency_hint"), "mcv_low"),
}


def blood_count_section(sample: Sample, lab: Lab, *, neutrophils: bool) -> Section:
    """The analyzer's neutrophils stand in where the film gives none."""
    found = {_SAME_AS.get(each.code, each.code) for each in sample.findings}
    rows = []
    for key in (*_ALWAYS, "hct", "neut"):
        flag = next((flag for code, flag in _FLAGS.items() if code.format(key) in found), None)
        shown = key in _ALWAYS or flag in ("LL", "HH") or (key == "neut" and neutrophils)
        if shown and key in sample.values:
            value = _observation(key, sample.values[key], flag, lab)
            if key in sample.marks:
                text = sample.bounds[key] + value.text if key in sample.bounds else f"{value.text}, to be checked"
                value = Observation(value.code, text, flag=flag)
            rows.append(row(value))
    return Section("blood_count", "Blood count, from the analyzer", tuple(rows))


def critical_finding(value: Observation) -> str:
    """The code of the count's finding that makes this value critical."""
    key = next(key for key, analyte in ANALYTES.items() if value.code.code in analyte.loinc)
    return next(code.format(key) for code, flag in _FLAGS.items() if flag == value.flag)


def _observation(key: str, value: float, flag: Flag | None, lab: Lab) -> Observation:
    analyte = ANALYTES[key]
    unit = lab.count_unit.replace("^", "*") if analyte.quantity == "count" else analyte.unit
    if key == "hb":
        value, unit = round(value) / (10 if lab.hemoglobin_unit == "g/dL" else 1), lab.hemoglobin_unit
    return Observation(Code(analyte.loinc[0], analyte.label), float(f"{value:.4g}"), unit, flag=flag)
