"""The limits that a laboratory may change. Units are those of `ANALYTES`."""

import math
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from hemoscope.core.errors import InputError


@dataclass(frozen=True)
class CbcLimits:
    # WHO 2024: anemia is a hemoglobin below these.
    anemia_6_to_23_months: float = 105
    anemia_2_to_4_years: float = 110
    anemia_5_to_11_years: float = 115
    anemia_12_to_14_years: float = 120
    anemia_women: float = 120
    anemia_men: float = 130
    anemia_pregnant: float = 110
    anemia_second_trimester: float = 105
    altitude_adjustment: float = 0  # taken off each hemoglobin before it is graded
    # WHO gives none for these two.
    anemia_newborn: float = 135
    anemia_under_6_months: float = 95

    critical_hb_low: float = 70
    critical_hb_high: float = 200
    critical_hct_low: float = 21
    critical_hct_high: float = 60
    critical_wbc_low: float = 2
    critical_wbc_high: float = 50
    critical_neut_low: float = 0.5
    critical_plt_low: float = 20
    critical_plt_high: float = 1000

    # The ISLH consensus rules for making a film.
    film_wbc_low: float = 4
    film_wbc_high: float = 30
    film_plt_low: float = 100
    film_plt_high: float = 1000
    film_hb_low: float = 70
    film_hb_over_range: float = 20
    film_mcv_low: float = 75
    film_mcv_high: float = 105
    film_mchc_low: float = 300
    film_mchc_high: float = 380
    film_rdw_high: float = 22
    film_neut_low: float = 1
    film_neut_high: float = 20
    film_lym_high: float = 5
    film_lym_high_child: float = 7
    film_mono_high: float = 1.5
    film_mono_high_child: float = 3
    film_eos_high: float = 2
    film_baso_high: float = 0.5
    film_nrbc_pct: float = 0.5  # "any", as a count of 100 cells would round it
    film_retic_high: float = 100
    film_ig_pct: float = 5  # not ISLH's: it stands in for the analyzer's immature-granulocyte flag

    # Reference limits. Beyond them a sample is not shown as normal, though it needs no film.
    usual_hb_high_men: float = 175
    usual_hb_high_others: float = 160
    usual_wbc_high: float = 11
    usual_wbc_high_child: float = 15
    usual_plt_low: float = 150
    usual_plt_high: float = 450
    usual_neut_low: float = 1.5
    usual_lym_low: float = 0.8
    usual_eos_high: float = 0.7
    usual_mcv_low: float = 80
    usual_mcv_high: float = 100
    usual_rdw_high: float = 16

    @classmethod
    def read(cls, path: Path) -> Self:
        """The defaults, changed by the [cbc] table of a TOML file."""
        try:
            own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: cannot be read as TOML ({error})") from error
        if stray := [name for name, value in own.items() if not isinstance(value, dict)]:
            raise InputError(f"{path}: '{stray[0]}' must stand under [cbc] or [film]")
        for name, value in own.get("cbc", {}).items():
            if name not in {entry.name for entry in fields(cls)}:
                raise InputError(f"{path}: [cbc] has no limit called '{name}'; docs/cbc.md lists them")
            if type(value) not in (int, float) or math.isnan(value) or value < 0:
                raise InputError(f"{path}: [cbc] {name} must be a number, 0 or more")
            if "anemia" in name and value < 50:
                raise InputError(f"{path}: [cbc] {name} must be in g/L")
        return cls(**own.get("cbc", {}))
