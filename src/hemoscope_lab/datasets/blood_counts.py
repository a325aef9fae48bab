"""The public blood-count tables, read as the product reads them."""

from dataclasses import dataclass, field
from pathlib import Path

from hemoscope.cbc.counts import Counts
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.reader import Reading, read_counts
from hemoscope.cbc.reading.sources import read_table
from hemoscope.cbc.remarks import Remarks
from hemoscope.core.errors import InputError


@dataclass(frozen=True)
class CountSource:
    file: str
    title: str
    leukemia: bool  # every row is acute leukemia; otherwise every row is taken as not
    credit: str
    columns: dict[str, str] = field(default_factory=dict)
    sex_codes: dict[str, str] = field(default_factory=dict)

    def path(self, data: Path) -> Path:
        return data / "cbc" / self.file

    def read(self, data: Path) -> Reading:
        return read_file(self.path(data), self.columns, self.sex_codes)


def read_file(path: Path, columns: dict[str, str] | None = None, sex_codes: dict[str, str] | None = None) -> Reading:
    headers = Headers(columns)
    try:
        return read_counts(read_table(path, headers), headers, Remarks(), units={}, sex_codes=sex_codes or {})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


_TCGA_BLOOD = {  # named for the marrow, but they add up to 100 with the blood's monocytes
    "lab_procedure_bone_marrow_neutrophil_result_percent_value": "neut_pct",
    "lab_procedure_bone_marrow_band_cell_result_percent_value": "band_pct",
    "lab_procedure_bone_marrow_lymphocyte_outcome_percent_value": "lym_pct",
}
SOURCES = {
    "aipal": CountSource("aipal.csv", "AI-PAL, France", True, "Alcazer et al. 2024; MIT"),
    "beataml": CountSource("beataml_diagnosis.csv", "Beat AML, US", True, "OHSU, Bottomly et al. 2022; CC BY 4.0"),
    "tcga": CountSource("tcga_laml.csv", "TCGA AML, US", True, "TCGA Research Network; open access", _TCGA_BLOOD),
    "nhanes": CountSource("nhanes.csv.gz", "NHANES, US population", False, "CDC NCHS; public domain"),
    "turkey": CountSource(
        "turkey_kilicarslan.csv.gz",
        "Tokat hospital, Turkey",
        False,
        "Kilicarslan, Celik and Sahin; public research set",
        sex_codes={"1": "male", "0": "female"},
    ),
    "ghana": CountSource("ghana_fever.csv", "Febrile children, Ghana", False, "Morang'a et al. 2020; open access"),
    "dengue": CountSource(
        "bangladesh_dengue.csv", "Dengue tests, Bangladesh", False, "Riya, Chakraborty and Khan 2024; for research"
    ),
}


def read_sources(data: Path) -> dict[str, Counts]:
    return {name: source.read(data).counts for name, source in SOURCES.items()}
