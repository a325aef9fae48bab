"""An analyzer's flags, and the ISLH rules that act on them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from hemoscope.core.advice import MAKE_FILM, NO_ADVICE, Advice, Step

WARM_RERUN = Step("rerun", "warm the tube to 37 °C and rerun")


@dataclass(frozen=True)
class FlagKind:
    code: str
    pattern: str  # searched in a flag's name, in lower case and with spaces for underscores
    advice: Advice = NO_ADVICE
    weight: float = 0.0  # how far up the samples for review it puts its own


def _film(rule: int, look_for: str = "") -> Advice:
    return Advice((Step("film", f"Make a film: look for {look_for}") if look_for else MAKE_FILM,), f"ISLH rule {rule}")


_FOR_CLUMPS = Advice((Step("film", "Check the tube for a clot, and make a film: look for clumps"),), "ISLH rule 30")
_FOR_TURBIDITY = Advice((Step("rerun", "check the plasma for lipemia or hemolysis, and rerun"),))

CLUMPS = FlagKind("platelet_clumps", r"clump|aggreg|agr[eé]gat|血小板聚集", _FOR_CLUMPS)
BLASTS = FlagKind(
    "blasts",
    r"(?<!erythro)(?<!normo)blast|abn\w*\.?(/atyp\w*\.?)? ?lymph|large immature|\blic\b|原始",
    _film(37, "blasts"),
    weight=2,
)
SUSPECT_KINDS = (
    BLASTS,
    FlagKind("parasites", r"\b[ip]rbc|infected|malaria ?\?|plasmodi", _film(24, "parasites"), weight=2),
    FlagKind("fragments", r"frag|schi[sz]to|碎片", _film(27, "fragments"), weight=1),
    FlagKind("variant_lymphocytes", r"(atyp|var|reactive)\w*\.? ?ly|\baly\b|异型淋巴", _film(35)),
    FlagKind("immature_granulocytes", r"imm\w*\.? ?(gran|cell|ne)|\big\b|未成熟", _film(32)),
    FlagKind("left_shift", r"left ?shift|\bbands?\b|核左移", _film(34)),
    FlagKind("nucleated_red_cells", r"nrbc|erythroblast|normoblast|nucleated|有核红", _film(40)),
    CLUMPS,
    FlagKind("platelets", r"(plt|platelet).*(abn|interfer|distrib)|(giant|large|macro) ?(pl|thromb)", _film(31)),
    FlagKind("agglutination", r"agglut|凝集", Advice((WARM_RERUN,))),
    FlagKind("turbidity", r"turbid|lip[ae]+mi|(hgb|hb).*interf", _FOR_TURBIDITY),
)
# These only repeat what the numbers say, so the lab's own limits decide.
RESTATING = FlagKind(
    "restated",
    r"(penia|cytosis|philia|an[ae]+mia|chromia|chromasia|deficiency|hgb defect)\W*$|^positive\W*(diff|count)"
    r"|(^|\W)(hh?|ll?|high|low|increased?|decreased?)\W*$",
)
MARKED = FlagKind("marked", r" (unreliable|rejected)$", _film(26))  # written by the reader, for a mark on one value
OTHER = FlagKind("other", "", _film(24))


@lru_cache(maxsize=4096)
def kinds_of(flag: str) -> tuple[FlagKind, ...]:
    """A flag that is not known here still asks for a film.

    >>> [kind.code for kind in kinds_of("Blasts/Abn_Lympho?") + kinds_of("Neutropenia") + kinds_of("Error 12")]
    ['blasts', 'restated', 'other']
    """
    plain = flag[:200].casefold().replace("_", " ")
    if re.search(MARKED.pattern, plain):
        return (MARKED,)
    found = tuple(kind for kind in SUSPECT_KINDS if re.search(kind.pattern, plain))
    return found or (RESTATING if re.search(RESTATING.pattern, plain) else OTHER,)


def is_suspect(flag: str) -> bool:
    """Whether it names one of the things that analyzers are known to suspect."""
    return kinds_of(flag)[0] in SUSPECT_KINDS
