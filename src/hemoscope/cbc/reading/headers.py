"""What a column's header, or a test's name, stands for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from hemoscope.cbc.analytes import ANALYTES, CELL_TYPES
from hemoscope.cbc.reading.units import is_unit, squash, unit_factor
from hemoscope.core.errors import InputError

# Patterns are matched against squashed text. Makers' names come first, then words in the languages of many exports.
_NAMES = {
    "hb": "hb|hgb|hg|hem|haem|h?(ae|a|e|i)?moglobin[ae]?(conc|concentration)?|hbconc|lbxhgb|гемоглобин|血红蛋白",
    "wbc": "wbcs?|tlc|tc|twbc|twc|wcc|white(blood)?(cell)?s?|leu[ck]o?(c[yi]t[eio]?|zyte)?[sn]?|leu|lokosit|gb"
    "|globulesblancs|lbxwbcsi|леикоциты|白细胞(计数)?",
    "plt": "plt[s1]?|plat|pl(ate|t)lets?|thrombo(cyte|zyte)?[sn]?|tromboc[yi]t[eio]?[sn]?|trombosit|plaquet(a|te)s?|plq"
    "|piastrine|lbxpltsi|тромбоциты|血小板(计数)?",
    "rbc": "rbcs?|rcc|red(blood)?(cell)?s?|ery|er[yi]th?ro(c[yi]t[eio]?|zyte|sit)?[sn]?|hemat?c?ies|hemacias"
    "|globulesrouges|lbxrbcsi|эритроциты|红细胞(计数)?",
    "hct": "hct|ht|hk|hkt|hto|htc|pcv|h?(ae|a|e)?mato[ck]rit[eo]?|packed(red)?cellvolume|lbxhct|гематокрит",
    "mcv": "mcv|vgm|vcm|mean(red)?(cell|corp|corpuscular)vol(ume)?|lbxmcvsi",
    "mch": "mch|tcmh|hcm|mean(cell|corp|corpuscular)(hb|hgb|ha?emoglobin)|lbxmchsi",
    "mchc": "mchc|ccmh|chcm|mean(cell|corp|corpuscular)(hb|hgb|ha?emoglobin)conc(entration)?|lbxmc",
    "rdw": "(rdw|(rbc|red(blood)?cell|erythrocyte)dist(r|ribution)?width)(cv|c)?|idr|ade|lbxrdw",
    "rdw_sd": "(rdw|(rbc|red(blood)?cell|erythrocyte)dist(r|ribution)?width)(sd|s)",
    "mpv": "mpv|vpm|meanplatelet(vl|vol|volume)|lbxmpsi",
    "plateletcrit": "pct|plateletcrit|thrombocrit",
    "neut": "ne|neu|neutr?o?s?|neutro(ph|f)il[eio]?[sn]?|notrofil|gr|gra|gran|granulo[cz]yte[sn]?|segs?|pnn|pmn"
    "|polynucleaires?neutrophiles?"
    "|seg(mented)?neutrophils?|neutrophils?seg(mented)?|polymorphs?|polys?|anc|wlcr|wlcc",
    "lym": "ly|lym|lymp|lympho?s?|l[yi][mn](ph|f)o(c[yi]t[eio]?|zyte)[sn]?|lenfosit|lymphtyp|alc|wscr|wscc",
    "mono": "mo|mon|monos?|mono(c[yi]t[eio]?|zyte|sit)[sn]?|amc",
    "eos": "eo|eos|eosino?s?|eo[sz]ino(ph|f)il[eio]?[sn]?|aec",
    "baso": "ba|bas|basos?|ba[sz]o(ph|f)il[eio]?[sn]?",
    "mixed": "mxd|mid|mixed|wmcr|wmcc",
    "band": "bands?|stabs?|bandneutrophils?|neutrophils?bands?",
    "ig": "ig|imm(ature)?gran(ulocyte)?s?|img",
    "blast": "(myelo)?blast(s|en|es|os)?",
    "nrbc": "nrbcs?|nucleated(rbc|red(blood)?cell)s?|erythroblasts?",
    "retic": "ret|retics?|reti[ck]ulo[cz]yte[sn]?",
}
_WHOLE_NAMES = {
    "neut": "lbdneno", "lym": "lbdlymno", "mono": "lbdmono", "eos": "lbdeono", "baso": "lbdbano",
    "neut_pct": "lbxnepct|%n", "lym_pct": "lbxlypct|%l", "mono_pct": "lbxmopct|%m", "eos_pct": "lbxeopct|%e",
    "baso_pct": "lbxbapct|%b", "nrbc_pct": "lbxnrbc",
}  # fmt: skip
_NUMBERED = "(id|no|nr|num|number|code|#|identifier)"
_DETAILS = {
    "id": f"(sample|specimen|accession|lab|tube|order|request|proben?){_NUMBERED}?(no)?|sid|id|barcode|echantillon",
    "patient_id": f"(patient|pat|pt|subject|hospital|case|medicalrecord){_NUMBERED}|patient|mrn|pid|uhid|seqn",
    "age": "(patient)?(age|alter|edad|idade|eta|yas|возраст|年龄)(at[a-z]+|in)?"
    "(y|yrs?|years?|ans|jahre|anos|m|mo|months?|d|days?|weeks?)?|ridageyr",
    "age_sex": "age(sex|gender)|(sex|gender)age",
    "sex": r"(patient|consensus|biological)?(sex[eo]?|gender|geschlecht|genero|sesso|cinsiyet|пол|性别)"
    r"(mf|fm|(\d(m|male|f|female)){1,2}|((m|male|f|female)\d){1,2})?|riagendr",
    "pregnant": "(is)?pregnan(t|cy)(status)?|ridexprg|schwanger|enceinte",
    "trimester": "(pregnancy)?trimester",
    "born": "dob|dateofbirth|birth(date|day)|born|geburtsdatum|datedenaissance",
    "collected": "(sample|sampling|specimen|collection|collected|draw|test|analysis|run|result)?date(time)?"
    "|collected(at|on)?|datum|dateofcollection",
}
ROLES = (*ANALYTES, *_DETAILS, "ignore")

_FILLER = (
    "(?:total|blood|whole|peripheral|lab|procedure|cbc|fbc|cells?|count|cnt|levels?|value|result|(?:un)?specified"
    "|in|pb|of|auto|automated|baseline|initial|admission|(?:at)?diagnosis|dx|differential|diff|dlc)"
)
_PERCENT = "%|percent(?:age)?|perc|pct|per|rel(?:ative)?|p|pc|ratio"
_ABSOLUTE = "#|abs(?:olute?)?|no|num|number|[ant]"
_BEFORE = rf"(?:{_FILLER}|%|#|percent|pct|relative|abs(?:olute)?){{0,6}}"
_AFTER = re.compile(rf"(?:{_FILLER}|(?P<percent>{_PERCENT})|(?P<absolute>{_ABSOLUTE})){{0,6}}")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_OTHER_TEST = re.compile("a1c|urin|csf|fluid|marrow|stool|hpf|lpf|flag|previous|electroph|ngml|ugl")
_LOINC = {code: key for key, analyte in ANALYTES.items() for code in analyte.loinc}


@dataclass(frozen=True)
class Meaning:
    role: str  # one of ROLES
    unit: str | None = None  # as the file states it
    undecided: bool = False  # a cell type that may be a count or a percentage
    chosen: bool = False  # by the user

    def with_unit(self, unit: str | None) -> "Meaning":
        """A unit can also settle what a name such as "Neutrophils" or "RDW" leaves open."""
        if not unit:
            return self
        role, undecided = self.role, self.undecided
        stem = role.removesuffix("_pct")
        if stem in CELL_TYPES:
            if unit_factor(f"{stem}_pct", unit):
                role, undecided = f"{stem}_pct", False
            elif unit_factor(stem, unit):
                role, undecided = stem, False
            elif re.fullmatch(_ABSOLUTE, squash(unit)):
                return replace(self, role=stem, undecided=False)
        elif role == "rdw" and unit_factor("rdw_sd", unit):
            role = "rdw_sd"
        return replace(self, role=role, unit=unit, undecided=undecided)


class Headers:
    """The built-in names, and the user's own on top of them."""

    def __init__(self, own: Mapping[str, str] | None = None) -> None:
        self.own = {header.strip().casefold(): _role_named(role) for header, role in (own or {}).items()}

    def meaning(self, header: str) -> Meaning | None:
        header = header.strip()
        role = self.own.get(header.casefold()) or self.own.get(_BRACKETS.sub("", header[:200]).strip().casefold())
        if role is None:
            return _recognized(header[:200])
        if role == "ignore":
            return None
        unit = next(filter(is_unit, _BRACKETS.findall(header[:200])), None)
        return Meaning(role, chosen=True).with_unit(unit)

    def analyte(self, header: str | None) -> str | None:
        meaning = self.meaning(header) if header else None
        return meaning.role if meaning and meaning.role in ANALYTES else None


def _role_named(name: str) -> str:
    if name in ROLES:
        return name
    if meaning := _recognized(name):
        return meaning.role
    raise InputError(f"'{name}' is not something that a column can hold; choose from {', '.join(ROLES)}")


@lru_cache(maxsize=8192)
def _recognized(header: str) -> Meaning | None:
    asides = [aside.strip() for aside in _BRACKETS.findall(header)]
    name = _BRACKETS.sub(" ", header)
    coded = next((_LOINC[code] for code in re.findall(r"(?<![\d.])\d+-\d(?![\d.])", header) if code in _LOINC), None)
    if not coded and not re.search("[^\\W\\d_]", header):
        return None
    for role, pattern in _DETAILS.items():
        if re.fullmatch(pattern, squash(name)):
            return Meaning(role)
    if not coded and _OTHER_TEST.search(squash(" ".join(asides))):
        return None
    meaning = Meaning(coded) if coded else _analyte_named(name)
    if meaning is None:  # "Leucocitos totales (WBC)" or "HGB / Hemoglobin"
        parts = [_analyte_named(part) for part in re.split(r"/| - |,", name)]
        agree = all(parts) and len({part.role for part in parts if part}) == 1
        spelled = [_analyte_named(aside) for aside in asides if len(aside) > 2 and not is_unit(aside)]
        meaning = parts[0] if agree else next(filter(None, spelled), None)
    for aside in asides if meaning else ():
        unit = re.split(r"[,;]", aside)[0]
        if meaning and (is_unit(unit) or re.fullmatch(_ABSOLUTE, squash(unit)) or re.search("/[a-zA-Z]*[lL]$", unit)):
            meaning = meaning.with_unit(unit)
    return meaning


def _analyte_named(name: str) -> Meaning | None:
    """A name, with perhaps a unit after it that no bracket sets apart: "WBC_G_L", "Hb, g/dL"."""
    if meaning := _bare_name(squash(name)):
        return meaning
    for gap in re.finditer(r"[\s_,.:;-]+|(?=/)|(?<=[a-zA-Z])(?=[x×]?10)", name):
        unit = name[gap.end() :].strip()
        if is_unit(unit) and (meaning := _bare_name(squash(name[: gap.start()]))):
            meaning = meaning.with_unit(unit)
            return meaning if unit_factor(meaning.role, unit) else None
    return None


@lru_cache(maxsize=8192)
def _bare_name(plain: str) -> Meaning | None:
    for key, pattern in _WHOLE_NAMES.items():
        if re.fullmatch(pattern, plain):
            return Meaning(key)
    for start in range(len(plain)):
        if not re.fullmatch(_BEFORE, plain[:start]):
            continue
        for end in range(len(plain), start, -1):
            if after := _AFTER.fullmatch(plain, end):
                stem = plain[start:end]
                for key, pattern in _NAMES.items():
                    if re.fullmatch(pattern, stem) and (meaning := _qualified(key, plain[:start], stem, after)):
                        return meaning
    return None


def _qualified(key: str, before: str, stem: str, after: re.Match[str]) -> Meaning | None:
    percent = after["percent"] or re.search("%|percent|pct|relative", before)
    absolute = after["absolute"] or re.search("#|abs", before)
    if after[0].isalpha() and len(after[0]) < 3 and (len(stem) <= 2 or key not in CELL_TYPES):
        return None  # "HbA", "WBC-N", "MoP": one stray letter is too little to go on
    if key not in CELL_TYPES:
        return Meaning(key, "%" if percent and ANALYTES[key].quantity == "share" else None)
    if percent:
        return Meaning(f"{key}_pct", "%")
    return Meaning(key, undecided=not absolute and stem not in ("anc", "alc", "amc", "aec"))
