"""The values of a blood count, each in the one unit that the rest of hemoscope uses."""

from dataclasses import dataclass
from typing import Literal

Quantity = Literal["count", "mass", "cell_mass", "volume", "share"]


@dataclass(frozen=True)
class Analyte:
    label: str
    unit: str
    quantity: Quantity
    possible: tuple[float, float]  # beyond this it is a typing or unit error; no reference range
    loinc: tuple[str, ...] = ()

    @property
    def printed_unit(self) -> str:
        """As it stands after a number."""
        return f"×{self.unit}" if self.quantity == "count" else self.unit


def _cell_type(key: str, label: str, count_codes: str, percent_codes: str) -> dict[str, Analyte]:
    return {
        key: Analyte(label, "10⁹/L", "count", (0, 1500), tuple(count_codes.split())),
        f"{key}_pct": Analyte(f"{label} %", "%", "share", (0, 100), tuple(percent_codes.split())),
    }


ANALYTES: dict[str, Analyte] = {
    "hb": Analyte("Hemoglobin", "g/L", "mass", (10, 270), ("718-7", "59260-0", "20509-6", "30350-3", "30313-1")),
    "wbc": Analyte("WBC", "10⁹/L", "count", (0, 1500), ("6690-2", "26464-8", "804-5", "33256-9")),
    "plt": Analyte("Platelets", "10⁹/L", "count", (0, 5000), ("777-3", "26515-7", "778-1", "49497-1", "13056-7")),
    "rbc": Analyte("RBC", "10¹²/L", "count", (0.2, 10), ("789-8", "26453-1")),
    "hct": Analyte("Hematocrit", "%", "share", (3, 85), ("4544-3", "20570-8", "4545-0", "31100-1", "48703-3")),
    "mcv": Analyte("MCV", "fL", "volume", (30, 160), ("787-2", "30428-7")),
    "mch": Analyte("MCH", "pg", "cell_mass", (8, 60), ("785-6", "28539-5")),
    "mchc": Analyte("MCHC", "g/L", "mass", (150, 500), ("786-4", "28540-3")),
    "rdw": Analyte("RDW-CV", "%", "share", (6, 45), ("788-0", "30385-9")),
    "rdw_sd": Analyte("RDW-SD", "fL", "volume", (20, 150), ("21000-5",)),
    "mpv": Analyte("MPV", "fL", "volume", (3, 25), ("32623-1", "28542-9", "776-5")),
    "plateletcrit": Analyte("Plateletcrit", "%", "share", (0, 5), ("51637-7",)),
    **_cell_type("neut", "Neutrophils", "751-8 26499-4 753-4 768-2 30451-9", "770-8 26511-6 23761-0 769-0 26505-8"),
    **_cell_type("lym", "Lymphocytes", "731-0 26474-7 732-8", "736-9 26478-8 737-7"),
    **_cell_type("mono", "Monocytes", "742-7 26484-6 743-5", "5905-5 26485-3 744-3"),
    **_cell_type("eos", "Eosinophils", "711-2 26449-9 712-0", "713-8 26450-7 714-6"),
    **_cell_type("baso", "Basophils", "704-7 26444-0 705-4", "706-2 30180-4 707-0"),
    **_cell_type("mixed", "Mixed cells", "", ""),
    **_cell_type("band", "Band neutrophils", "763-3 26507-4", "764-1 26508-2"),
    **_cell_type("ig", "Immature granulocytes", "53115-2 51584-1", "71695-1 38518-7"),
    **_cell_type("blast", "Blasts", "30376-8 708-8", "26446-5 709-6"),
    **_cell_type("nrbc", "Nucleated red cells", "771-6 772-4 30392-5", ""),
    **_cell_type("retic", "Reticulocytes", "60474-4 14196-0", "17849-1 4679-7"),
}
# These are counted per 100 white cells, so they may pass 100.
ANALYTES["nrbc_pct"] = Analyte("Nucleated red cells %", "%", "share", (0, 2000), ("58413-6", "19048-8", "18309-5"))

CORE = ("hb", "wbc", "plt")
CAN_BE_CRITICAL = (*CORE, "hct", "neut", "neut_pct", "blast", "blast_pct")
WHITE_TYPES = ("neut", "lym", "mono", "eos", "baso", "mixed", "band", "ig", "blast")
CELL_TYPES = (*WHITE_TYPES, "nrbc", "retic")  # each comes as a count or as a percentage
