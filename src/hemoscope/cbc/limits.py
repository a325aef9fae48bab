"""The limits that a laboratory may change. Units are those of `ANALYTES`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from annotated_types import Ge

from hemoscope.core.limits_file import read_limits

Limit = Annotated[float, Ge(0)]
GramsPerLiter = Annotated[float, Ge(50)]  # so that a limit in g/dL is refused


@dataclass(frozen=True)
class CbcLimits:
    # WHO 2024: anemia is a hemoglobin below these.
    anemia_6_to_23_months: GramsPerLiter = 105
    anemia_2_to_4_years: GramsPerLiter = 110
    anemia_5_to_11_years: GramsPerLiter = 115
    anemia_12_to_14_years: GramsPerLiter = 120
    anemia_women: GramsPerLiter = 120
    anemia_men: GramsPerLiter = 130
    anemia_pregnant: GramsPerLiter = 110
    anemia_second_trimester: GramsPerLiter = 105
    altitude_adjustment: Limit = 0  # taken off each hemoglobin before it is graded
    # WHO gives none for these two.
    anemia_newborn: GramsPerLiter = 135
    anemia_under_6_months: GramsPerLiter = 95

    critical_hb_low: Limit = 70
    critical_hb_high: Limit = 200
    critical_hct_low: Limit = 21
    critical_hct_high: Limit = 60
    critical_wbc_low: Limit = 2
    critical_wbc_high: Limit = 50
    critical_neut_low: Limit = 0.5
    critical_plt_low: Limit = 20
    critical_plt_high: Limit = 1000
    critical_hb_low_newborn: Limit = 95
    critical_hb_high_newborn: Limit = 223
    critical_plt_low_newborn: Limit = 50

    # Cold agglutinins: an MCHC above the first, with an RBC below the second.
    cold_mchc_high: Limit = 380
    cold_rbc_low: Limit = 4

    # Delta checks, against the patient's last sample within so many days.
    delta_days: Limit = 3
    delta_hb: Limit = 20
    delta_mcv: Limit = 5
    delta_plt_fold: Limit = 2
    delta_wbc_fold: Limit = 2

    # The ISLH consensus rules for making a film.
    film_wbc_low: Limit = 4
    film_wbc_high: Limit = 30
    film_plt_low: Limit = 100
    film_plt_high: Limit = 1000
    film_hb_low: Limit = 70
    film_hb_over_range: Limit = 20
    film_mcv_low: Limit = 75
    film_mcv_high: Limit = 105
    film_mchc_low: Limit = 300
    film_mchc_high: Limit = 380
    film_rdw_high: Limit = 22
    film_neut_low: Limit = 1
    film_neut_high: Limit = 20
    film_lym_high: Limit = 5
    film_lym_high_child: Limit = 7
    film_mono_high: Limit = 1.5
    film_mono_high_child: Limit = 3
    film_eos_high: Limit = 2
    film_baso_high: Limit = 0.5
    film_nrbc_pct: Limit = 0.5  # "any", as a count of 100 cells would round it
    film_retic_high: Limit = 100
    film_ig_pct: Limit = 5  # not ISLH's: it stands in for the analyzer's immature-granulocyte flag

    # Reference limits. Beyond them a sample is not shown as normal, though it needs no film.
    usual_hb_high_men: Limit = 175
    usual_hb_high_others: Limit = 160
    usual_wbc_high: Limit = 11
    usual_wbc_high_child: Limit = 15
    usual_plt_low: Limit = 150
    usual_plt_high: Limit = 450
    usual_neut_low: Limit = 1.5
    usual_lym_low: Limit = 0.8
    usual_eos_high: Limit = 0.7
    usual_mcv_low: Limit = 80
    usual_mcv_high: Limit = 100
    usual_rdw_high: Limit = 16

    @classmethod
    def read(cls, path: Path) -> Self:
        """The defaults, changed by the [cbc] table of a TOML file."""
        return read_limits(path, "cbc", cls)
