"""What a column's header, or a test's name, stands for."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from hemoscope.cbc.analytes import ANALYTES, CELL_TYPES
from hemoscope.cbc.reading.flag_cells import flag_role
from hemoscope.cbc.reading.units import is_unit, squash, unit_factor
from hemoscope.core.errors import InputError

# Patterns are matched against squashed text. Makers' names come first, then words in the languages of many exports.
_NAMES = {
    "hb": "hb|hgb|hg|hem|haem|h?(ae|a|e|i)?moglobin[ae]?(conc|concentration)?|hbconc|lbxhgb|гемоглобин"
    "|血红蛋白|血紅蛋白|血色素|ヘモグロビン",
    "wbc": "wbcs?|tlc|tc|twbc|twc|wcc|white(blood)?(cell)?s?|leu[ck]o?(c[yi]t[eioy]?|zyte|sit)?[sn]?|leu|lokosit|gb"
    "|globulesblancs|globul[oi]s?b[li]anc(os|hi)|lbxwbcsi|леикоциты|白细胞|白血球",
    "plt": "plt[s1]?|plat|pl(ate|t)lets?|thrombo(cyte|zyte)?[sn]?|tromboc[yi]t[eioy]?[sn]?|trombosit|plaquet(a|te)s?"
    "|plq|piastrine|lbxpltsi|тромбоциты|血小板",
    "rbc": "rbcs?|rcc|red(blood)?(cell)?s?|ery|er[yi]th?ro(c[yi]t[eioy]?|zyte|sit)?[sn]?|hemat?c?ies|hemacias"
    "|globulesrouges|globul[oi]s?ro(jos|ssi)|lbxrbcsi|эритроциты|红细胞|[赤紅]血球",
    "hct": "hct|ht|hk|hkt|hto|htc|pcv|h?(ae|a|e)?mato[ck]r[iy]t[eo]?|packed(red)?cellvolume|lbxhct|гематокрит"
    "|[红血]细胞(压积|比容|比积)|ヘマトクリット",
    "mcv": "mcv|vgm|vcm|(erythrocyte)?mean(red)?(cell|corp|corpuscular)vol(ume)?|lbxmcvsi"
    "|平均红细胞体积|红细胞平均体积",
    "mch": "mch|tcmh|hcm|(erythrocyte)?mean(cell|corp|corpuscular)(hb|hgb|ha?emoglobin)|lbxmchsi"
    "|平均(红细胞)?血红蛋白含?量",
    "mchc": "mchc|ccmh|chcm|(erythrocyte)?mean(cell|corp|corpuscular)(hb|hgb|ha?emoglobin)conc(entration)?|lbxmc"
    "|平均(红细胞)?血红蛋白浓度",
    "rdw": "(rdw|(rbc|red(blood)?cell|erythrocyte)dist(r|ribution)?width)(cv|c)?|idr|ade|lbxrdw"
    "|红细胞(体积)?分布宽度(变异系数|cv)?",
    "rdw_sd": "(rdw|(rbc|red(blood)?cell|erythrocyte)dist(r|ribution)?width)(sd|s)|红细胞(体积)?分布宽度(标准差|sd)",
    "mpv": "mpv|vpm|meanplatelet(vl|vol|volume)|lbxmpsi|平均血小板体积",
    "plateletcrit": "pct|plateletcrit|thrombocrit|血小板(压积|比容|比积)",
    "neut": "ne|neu|neutr?o?s?|neutro(ph|f)il[eio]?[sn]?(granulo[cz]yte[sn]?)?|notrofil|gr|gra|gran|segs?|pnn|pmn"
    "|granulo[cz]yte[sn]?|polynucleaires?neutrophiles?|seg(mented)?neutrophils?|neutrophils?seg(mented)?|segmentados"
    "|polymorphs?|polys?|anc|wlcr|wlcc|неитрофилы|гранулоциты|(中性)?粒细胞|中性细胞|好中球|嗜中性(白血)?球",
    "lym": "ly|lym|lymp|lympho?s?|l[yi][mn](ph|f)o(c[yi]t[eioy]?|zyte|sit)[sn]?|lenfosit|lymphtyp|alc|wscr|wscc"
    "|лимфоциты|淋巴(细胞|球)|リンパ球",
    "mono": "mo|mon|monos?|mono(c[yi]t[eioy]?|zyte|sit)[sn]?|amc|моноциты|单核细胞|単球",
    "eos": "eo|eos|eosino?s?|eo[sz]ino(ph|f)il[eio]?[sn]?|aec|эозинофилы|嗜酸性?粒?细胞|好酸球",
    "baso": "ba|bas|basos?|ba[sz]o(ph|f)il[eio]?[sn]?|базофилы|嗜碱性?粒?细胞|好塩基球",
    "mixed": "mxd|mid|mixed|wmcr|wmcc|中间细胞",
    "band": "bands?|stabs?|bandneutrophils?|neutrophils?bands?|bandformneutrophils?",
    "ig": "ig|imm(ature)?gran(ulocyte)?s?|img|未成熟粒细胞",
    "blast": "(myelo|lympho)?blast(s|en|es|os|i|y|lar)?|бласты|原始细胞|芽球",
    "nrbc": "nrbcs?|nucleated(rbc|red(blood)?cell|erythrocyte)s?|(erythro|normo)blasts?|有核红细胞",
    "retic": "ret|retics?|reti[ck]ulo[cz]yte[sn]?|ретикулоциты|网织红细胞",
}
_WHOLE_NAMES = {
    "neut": "lbdneno", "lym": "lbdlymno", "mono": "lbdmono", "eos": "lbdeono", "baso": "lbdbano",
    "neut_pct": "lbxnepct|%n", "lym_pct": "lbxlypct|%l", "mono_pct": "lbxmopct|%m", "eos_pct": "lbxeopct|%e",
    "baso_pct": "lbxbapct|%b", "nrbc_pct": "lbxnrbc",
}  # fmt: skip
_NUMBERED = "(id|no|nr|n|num|number|code|#|identifier|barcode)"
_EVENT = "(sample|sampling|specimen|collection|collected|draw|test|analysis|run|result|measurement)?"
_DETAILS = {
    "id": f"(sample|specimen|accession|lab|tube|order|request|proben?|auftrags?){_NUMBERED}?(no)?|sid|id|barcode"
    "|(n|no|id)?(d|de|da)?(echantillon|muestra|amostra|campione)|ornek(no)?|образец|проба|[样标]本编?号|条码号?|検体番号",
    "patient_id": f"(patient(en)?|pat|pt|subject|hospital|case|medicalrecord){_NUMBERED}|patient|mrn|pid|uhid|seqn"
    "|(id)?pa[cz]iente|ipp|пациент|病[历案]号|住院号|患者(id|编号)",
    "age": "(patient)?(age|alter|edad|idade|eta|yas|wiek|возраст|年龄|年齢|年齡)(at[a-z]+|in)?"
    "(y|yrs?|years?|ans|jahre|anos|m|mo|mths?|months?|mois|d|days?|jours|wks?|weeks?|h|hrs?|hours?)?|ridageyr|[月日]龄",
    "age_unit": "age(units?|type)|年龄单位",
    "age_sex": "age(y|yrs?|years?)?(and)?(sex|gender)|(sex|gender)(and)?age",
    "sex": r"(patient|consensus|biological)?(sex[eo]?|gender|geschlecht|genero|sesso|cinsiyet|пол|性别|性別)"
    r"(mf|fm|(\d(m|male|f|female)){1,2}|((m|male|f|female)\d){1,2})?|riagendr",
    "pregnant": "(is)?pregnan(t|cy)(status)?|ridexprg|schwanger|enceinte",
    "trimester": "(pregnancy)?trimester",
    "born": "dob|dateofbirth|birth(date|day)?|born|geburtsdatum|datedenaissance|fechadenacimiento|出生日期",
    "collected": f"{_EVENT}date(time)?|collected(at|on)?|datum|dateofcollection|fecha|дата|(采样|检验|检测)?日期",
    "time": f"{_EVENT}time|uhrzeit|heure|hora|время|(采样|检验|检测)?时间",
    "ward": "(patient)?(ward|location)(name|code)?|dep(t|artment)|clinic|station|service|servicio|отделение|科室|病区",
    "specimen": "(specimen|sample|fluid)(type|source|kind)|typeof(specimen|sample)|material|matrix|(body)?fluid|source"
    "|type|(measurement|analysis|sample|blood)?mode|[样标]本类型",
}
ROLES = (*ANALYTES, *_DETAILS, "flags", "ignore")

_FILLER = (
    "(?:total|blood|whole|peripheral|lab|procedure|cbc|fbc|cells?|count|cnt|levels?|value|result|(?:un)?specified"
    "|in|pb|of|auto|automated|baseline|initial|admission|(?:at)?diagnosis|dx|differential|diff|dlc|计数|总数|数目|浓度|数|量)"
)
_PERCENT = "%|percent(?:age)?|perc|pct|per|rel(?:ative)?|p|pc|ratio|百分[比数率]|比[率例值]"
_ABSOLUTE = "#|abs(?:olute?)?|no|num|number|[ant]|绝对[值数]|\u0430\u0431\u0441"
_BEFORE = rf"(?:{_FILLER}|%|#|percent|pct|relative|abs(?:olute)?){{0,6}}"
_AFTER = re.compile(rf"(?:{_FILLER}|(?P<percent>{_PERCENT})|(?P<absolute>{_ABSOLUTE})){{0,6}}")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_OTHER_TEST = re.compile("a1c|urin|csf|fluid|marrow|stool|hpf|lpf|flag|previous|electroph|ngml|ugl|^bf$")
# LOINC's long names: "Blasts/100 leukocytes in Blood by Manual count".
_LONG_NAME = re.compile(r"(?i)(?P<share>/(100 )?(leukocytes|wbcs?))?( (in|of) (venous )?blood( by .*)?)?$")
_BETTER = re.compile(r"(?i)[(\[]?(?<![a-z])(manual|corrected)(?![a-z])[)\]]?")
_UNCORRECTED = re.compile(r"(?i)^u(?=wbc)|[(\[]?uncorrected[)\]]?")
BETTER, USUAL, STAND_IN = range(3)
_LOINC = {code: key for key, analyte in ANALYTES.items() for code in analyte.loinc}


@dataclass(frozen=True)
class Meaning:
    role: str  # one of ROLES, or "flag" for the column of one flag
    unit: str | None = None  # as the file states it
    undecided: bool = False  # a cell type that may be a count or a percentage
    chosen: bool = False  # by the user
    rank: int = USUAL  # among several results for one analyte, the lowest is used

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
        self.tests: dict[Any, Any] = {}  # by spelling, so that messages that are read one by one share their columns

    def meaning(self, header: str) -> Meaning | None:
        header = header.strip()
        role = self.own.get(header.casefold()) or self.own.get(_BRACKETS.sub("", header[:200]).strip().casefold())
        if role is None:
            return _recognized(header[:200])
        if role == "ignore":
            return None
        unit = next(filter(is_unit, _BRACKETS.findall(header[:200])), None)
        return Meaning(role, chosen=True).with_unit(unit)

    def role(self, header: str | None) -> str | None:
        meaning = self.meaning(header) if header else None
        return meaning.role if meaning else None

    def analyte(self, header: str | None) -> str | None:
        role = self.role(header)
        return role if role in ANALYTES else None


def _role_named(name: str) -> str:
    if name in ROLES:
        return name
    if meaning := _recognized(name):
        return meaning.role
    raise InputError(f"'{name}' is not something that a column can hold; choose from {', '.join(ROLES)}")


def rank_of(names: str) -> int:
    """A manual or corrected count is better than the analyzer's first, and an uncorrected one only stands in."""
    return STAND_IN if _UNCORRECTED.search(names) else BETTER if _BETTER.search(names) else USUAL


@lru_cache(maxsize=8192)
def _recognized(header: str) -> Meaning | None:
    if role := flag_role(header):
        return Meaning(role)
    asides = [aside.strip() for aside in _BRACKETS.findall(header)]
    coded = next((_LOINC[code] for code in re.findall(r"(?<![\d.])\d+-\d(?![\d.])", header) if code in _LOINC), None)
    if not coded and not re.search("[^\\W\\d_]", header):
        return None
    name = _BRACKETS.sub(" ", header)
    for role, pattern in _DETAILS.items():
        if _whole(pattern).fullmatch(squash(name)):
            return Meaning(role)
    if not coded and any(_OTHER_TEST.search(squash(aside)) for aside in asides):
        return None
    name = _LONG_NAME.sub(lambda end: " %" if end["share"] else "", name.strip(), count=1)
    name, rank = _BETTER.sub(" ", _UNCORRECTED.sub(" ", name)), rank_of(header)
    meaning = Meaning(coded) if coded else _analyte_named(name)
    if meaning is None:  # "HGB / Hemoglobin"
        parts = [_analyte_named(part) for part in re.split(r"/| - |,", name)]
        meaning = parts[0] if all(parts) and len({part.role for part in parts if part}) == 1 else None
    if meaning is None:  # "Leucocitos totales (WBC)", which gives way to a plain "WBC": it may be "Judgment (WBC)"
        spelled = [_analyte_named(aside) for aside in asides if len(aside) > 2 and not is_unit(aside)]
        meaning, rank = next(filter(None, spelled), None), STAND_IN
    if meaning is None:
        return None
    for aside in asides:
        unit = re.split(r"[,;]", aside)[0]
        if is_unit(unit) or re.fullmatch(_ABSOLUTE, squash(unit)) or re.search("/[a-zA-Z]*[lL]$", unit):
            meaning = meaning.with_unit(unit)
        elif unit == "#/volume":
            meaning = replace(meaning, undecided=False)
    return replace(meaning, rank=rank)


@cache
def _whole(pattern: str) -> re.Pattern[str]:
    """Decomposed as `squash` leaves its text, so that a pattern may be written in ordinary Japanese."""
    return re.compile(re.sub("[\u3099\u309a]", "", unicodedata.normalize("NFKD", pattern)))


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
                    if _whole(pattern).fullmatch(stem) and (meaning := _qualified(key, plain[:start], stem, after)):
                        return meaning
    return None


def _qualified(key: str, before: str, stem: str, after: re.Match[str]) -> Meaning | None:
    percent = after["percent"] or re.search("%|percent|pct|relative", before)
    absolute = after["absolute"] or re.search("#|abs", before)
    if after[0].isascii() and after[0].isalpha() and len(after[0]) < 3 and (len(stem) <= 2 or key not in CELL_TYPES):
        return None  # "HbA", "WBC-N", "MoP": one stray letter is too little to go on
    if key not in CELL_TYPES:
        return Meaning(key, "%" if percent and ANALYTES[key].quantity == "share" else None)
    if percent:
        return Meaning(f"{key}_pct", "%")
    return Meaning(key, undecided=not absolute and stem not in ("anc", "alc", "amc", "aec"))
