"""Units as labs write them, and their factors to the units of `ANALYTES`."""

import re
import unicodedata
from functools import lru_cache

from hemoscope.cbc.analytes import ANALYTES, Quantity

HB_GRAMS_PER_MMOL = 16.11

_LITER_EXPONENTS = {"l": 0, "liter": 0, "litre": 0, "ml": 3, "nl": 9, "pl": 12} | dict.fromkeys(
    ("ul", "mcl", "microl", "microliter", "microlitre", "mm3", "cumm", "cmm", "cubicmm", "mmc", "mm"), 6
)
_MULTIPLE_EXPONENTS = (
    {"": 0, "100": 2, "g": 9, "giga": 9, "gpt": 9, "billion": 9, "t": 12, "tera": 12, "tpt": 12, "trillion": 12}
    | dict.fromkeys(("k", "th", "thou", "thous", "thousand", "thousands", "tsd", "1000", "bin"), 3)
    | dict.fromkeys(("lakh", "lakhs", "lac", "lacs"), 5)
    | dict.fromkeys(("m", "mil", "mill", "million", "millions", "mio", "mln", "milhoes", "millones"), 6)
)
_COUNT = re.compile(
    rf"x?(?:(?:10(?:e|exp|s)?|1?e)(?P<power>[1-9]|1[0-2])|(?P<multiple>{'|'.join(_MULTIPLE_EXPONENTS)}))"
    rf"(?:cells?)?(?:per)?(?P<volume>{'|'.join(_LITER_EXPONENTS)})"
)
_FACTORS: dict[Quantity, dict[str, float]] = {
    "mass": {"gl": 1, "gml": 1, "mgml": 1, "mmoll": HB_GRAMS_PER_MMOL}
    | dict.fromkeys(("gdl", "gmdl", "gmsdl", "grdl", "gramdl", "g%", "gm%", "gms%", "gr%", "g100ml", "%"), 10),
    "cell_mass": {"pg": 1, "pgcell": 1, "picogram": 1, "picograms": 1, "fmol": 16.11, "amol": 0.01611},
    "volume": dict.fromkeys(("fl", "um3", "u3", "cuum", "femtoliter", "femtoliters", "femtolitre"), 1),
    "share": {"ll": 100, "fraction": 100}
    | dict.fromkeys(("%", "percent", "vol%", "%cv", "cv%", "100wbc", "100wbcs", "100leukocytes"), 1),
}


def squash(text: str) -> str:
    """Lower case without accents, spaces or punctuation, so that spellings of one name or unit meet.

    "G/L" and "g/L" meet too: the analyte decides which is meant.
    """
    text = unicodedata.normalize("NFKD", text[:200].casefold().replace("ı", "i"))  # noqa: RUF001
    text = re.sub("[μ\ufffd](?=[lm])(?!mo|mat)", "u", text)  # a micro sign is the usual casualty of a wrong encoding
    return re.sub(r"[^\w%#]|_", "", text)


@lru_cache(maxsize=4096)
def unit_factor(key: str, unit: str) -> float | None:
    """What takes a value in `unit` to the analyte's own; None where `unit` is not one of its units."""
    quantity = ANALYTES[key].quantity
    plain = squash(re.sub(r"\{\w*\}", "", unit))
    if quantity == "count":
        if not (match := _COUNT.fullmatch(plain)):
            return None
        multiple = int(match["power"]) if match["power"] else _MULTIPLE_EXPONENTS[match["multiple"]]
        exponent = multiple + _LITER_EXPONENTS[match["volume"]] - (12 if key == "rbc" else 9)
        return 10.0**exponent if exponent <= 3 and (plain != "l" or "/" in unit) else None  # "L" alone flags low
    if re.fullmatch(r"g\W*ml", unit.casefold()):  # not "gm/L", and no lab's unit
        return None
    return _FACTORS[quantity].get(re.sub("per(?!cent)", "", plain))


def is_unit(text: str) -> bool:
    return any(unit_factor(key, text) for key in ("wbc", "rbc", "hb", "mch", "mcv", "hct"))
