"""Anemia by the WHO 2024 limits, with its severity, cell size and likely cause."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from hemoscope.cbc.counts import Counts, Patients
from hemoscope.cbc.limits import CbcLimits
from hemoscope.cbc.remarks import Numbers, Remarks
from hemoscope.core.arrays import Mask
from hemoscope.core.findings import Level

# What stands in for an unknown age or sex. Between the two adult limits most people are women.
_AGE_CHANCES = {1.0: 0.03, 3.0: 0.04, 8.0: 0.05, 13.0: 0.03, 40.0: 0.85}
_MALE_CHANCE = 0.35
PATIENT_CAVEATS = ("In pregnancy", "The trimester", "WHO gives")  # how those begin that more details may lift
_RED_INDICES = ("mcv", "hb", "rbc", "mch", "rdw")


def hb_limit(patients: Patients, limits: CbcLimits) -> Numbers:
    """Anemia is below this. An unknown age counts as adult, and an unknown sex as female."""
    age, pregnant = patients.age_years, patients.pregnant == 1
    return np.select(
        [
            pregnant & (patients.trimester == 2),
            pregnant,
            patients.newborn,
            (age > 0) & (age < 0.5),
            age < 2,
            age < 5,
            age < 12,
            age < 15,
            patients.male == 1,
        ],
        [
            limits.anemia_second_trimester,
            limits.anemia_pregnant,
            limits.anemia_newborn,
            limits.anemia_under_6_months,
            limits.anemia_6_to_23_months,
            limits.anemia_2_to_4_years,
            limits.anemia_5_to_11_years,
            limits.anemia_12_to_14_years,
            limits.anemia_men,
        ],
        float(limits.anemia_women),
    )


def anemia_chance(counts: Counts, limits: CbcLimits) -> Numbers:
    """1 or 0 where age and sex settle it, in between where an unknown one matters, and 0 with no hemoglobin."""
    patients, hb = counts.patients, counts["hb"] - limits.altitude_adjustment
    no_age, no_sex = np.isnan(patients.age_years), np.isnan(patients.male)
    chance = np.zeros(len(counts))
    for age, age_chance in (_AGE_CHANCES if no_age.any() else {40.0: 1.0}).items():
        for male, sex_chance in ({1: _MALE_CHANCE, 0: 1 - _MALE_CHANCE} if no_sex.any() else {0: 1.0}).items():
            ages, males = np.where(no_age, age, patients.age_years), np.where(no_sex, male, patients.male)
            supposed = Patients(ages, males, patients.pregnant, patients.trimester)
            chance += age_chance * sex_chance * (hb < hb_limit(supposed, limits))
    return chance.round(6)


def low_mcv_limit(patients: Patients, limits: CbcLimits) -> Numbers:
    """Children's cells are smaller: 70 fL plus the age in years, up to the adult limit."""
    return np.fmin(70 + np.floor(patients.age_years), limits.usual_mcv_low)


def trait_votes(counts: Counts) -> Mapping[str, Numbers]:
    """Each published index's distance from its cut-off. Below zero it suggests thalassemia trait."""
    hb, rbc, mcv, rdw = counts["hb"] / 10, counts["rbc"], counts["mcv"], counts["rdw"]
    mch = np.where(counts.has("mch"), counts["mch"], 10 * hb / rbc)
    return {
        "Mentzer": mcv / rbc - 13,
        "England-Fraser": mcv - rbc - 5 * hb - 3.4,
        "Srivastava": mch / rbc - 3.8,
        "Shine-Lal": mcv**2 * mch / 100 - 1530,
        "Green-King": mcv**2 * rdw / (100 * hb) - 65,
        "RDW index": mcv * rdw / rbc - 220,
        "Ehsani": mcv - 10 * rbc - 15,
    }


def report_anemia(counts: Counts, chance: Numbers, limits: CbcLimits, remarks: Remarks) -> None:
    patients, mcv = counts.patients, counts["mcv"]
    hb, limit, anemic = counts["hb"] - limits.altitude_adjustment, hb_limit(patients, limits), chance >= 0.5
    lower_bands = (patients.age_years < 5) | (patients.pregnant == 1)
    severe, moderate = hb < np.where(lower_bands, 70, 80), hb < np.where(lower_bands, limit - 10, 110)
    small = mcv < low_mcv_limit(patients, limits)
    large = (mcv > limits.usual_mcv_high) & ~(patients.age_years < 0.25)
    remarks.finding(
        anemic,
        "anemia",
        "review",
        "{} {}anemia: hemoglobin {} g/L, limit {}",
        _words([severe, moderate], "Severe", "Moderate", "Mild"),
        _words([small, large, counts.has("mcv")], "microcytic ", "macrocytic ", "normocytic ", ""),
        counts["hb"],
        limit + limits.altitude_adjustment,
        about=("hb", "mcv"),
    )
    no_age, no_sex = np.isnan(patients.age_years), np.isnan(patients.male)
    remarks.finding(
        (chance > 0) & (chance < 1),
        "age_or_sex_unknown",
        "none",
        "{} unknown, and would decide whether hemoglobin {} g/L is anemia; the likelier class is given",
        _words([no_age & no_sex, no_age], "Age and sex are", "Age is", "Sex is"),
        counts["hb"],
        about=("hb",),
    )
    could_be_pregnant = (patients.male == 0) & np.isnan(patients.pregnant) & (abs(patients.age_years - 32) < 18)
    remarks.caveat(anemic & could_be_pregnant & (hb >= limits.anemia_pregnant), "In pregnancy this is not anemia.")
    no_trimester = (patients.pregnant == 1) & np.isnan(patients.trimester)
    text = "The trimester is unknown; in the second this is not anemia."
    remarks.caveat(anemic & no_trimester & (hb >= limits.anemia_second_trimester), text)
    text = "WHO gives no anemia limit under 6 months; {} g/L was used."
    remarks.caveat(counts.has("hb") & (patients.age_years < 0.5), text, limit)

    headline = "Large red cells (MCV {} fL): consider B12, folate, liver, thyroid and drugs"
    remarks.finding(large, "macrocytosis", "none", headline, mcv, about=("mcv",))
    _report_small_cells(counts, small, remarks)


def _report_small_cells(counts: Counts, small: Mask, remarks: Remarks) -> None:
    distances = trait_votes(counts).values()
    votes = np.sum([distance < 0 for distance in distances], axis=0).astype(float)
    voters = np.sum([np.isfinite(distance) for distance in distances], axis=0).astype(float)
    trait, mcv = 2 * votes > voters, counts["mcv"]
    headline, mentzer = "Small red cells (MCV {} fL)", (mcv / counts["rbc"]).round(1)
    hints: tuple[tuple[Mask, str, Level, Numbers, str], ...] = (
        (trait, "thalassemia_hint", "review", votes, "thalassemia trait: check HbA2 and ferritin"),
        (~trait & (voters > 0), "iron_deficiency_hint", "none", voters - votes, "iron deficiency: check ferritin"),
    )
    for rows, code, level, agreeing, cause in hints:
        detail = "{} of {} indices (Mentzer {}) suggest " + f"{cause}."
        remarks.finding(
            small & rows, code, level, headline, mcv, agreeing, voters, mentzer, detail=detail, about=_RED_INDICES
        )
    headline += ": iron deficiency or thalassemia trait; check ferritin"
    remarks.finding(small & (voters == 0), "microcytosis", "none", headline, mcv, about=("mcv",))


def _words(conditions: list[Mask], *words: str) -> pl.Series:
    """For each row the word of its first true condition, or the last word."""
    return pl.Series(words, dtype=pl.Enum(words)).gather(np.select(conditions, range(len(conditions)), len(conditions)))
