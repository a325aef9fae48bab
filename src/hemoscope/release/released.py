"""One result as it leaves the lab. It is a pure function of the screening and the case's details."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hemoscope.release import codes
from hemoscope.release.blood_count import blood_count_section
from hemoscope.release.codes import Code
from hemoscope.release.details import SCREENING_ONLY, UNSIGNED, CaseDetails, age_text
from hemoscope.release.malaria import Malaria
from hemoscope.release.parts import Flag, Observation, Section, Statement
from hemoscope.release.red import platelet_section, red_section
from hemoscope.release.statements import Wording
from hemoscope.release.suspects import Suspects, unjudged
from hemoscope.release.white import WhiteCells
from hemoscope.screening.cbc_join import CbcJoin
from hemoscope.screening.names import LEVEL_NAMES
from hemoscope.screening.result import FilmResult

_TITLES = {"full": "Blood film report", "malaria": "Malaria film report", "morphology": "Film morphology report"}
_LEVEL_FLAGS: dict[str, Flag] = {"urgent": "AA", "review": "A"}
_SIGNED = "This is a screening result, not a diagnosis. Software sorted the cells, and the signer released the result."


@dataclass(frozen=True, eq=False)
class Released:
    result: FilmResult
    details: CaseDetails
    issued_at: datetime
    white: WhiteCells
    malaria: Malaria | None  # None for images of single white cells
    sections: tuple[Section, ...]
    statements: tuple[Statement, ...]
    suspects: tuple[Suspects, ...]

    @property
    def title(self) -> str:
        return _TITLES[self.result.order]

    @property
    def disclaimer(self) -> str:
        return _SIGNED if self.details.signed_by else SCREENING_ONLY

    @property
    def observations(self) -> list[Observation]:
        """What a LIS is sent."""
        level = Observation(codes.LEVEL, LEVEL_NAMES[self.result.level], flag=_LEVEL_FLAGS.get(self.result.level))
        return [level, *(each for part in self.sections if part.key != "blood_count" for each in part.observations)]

    @property
    def withdrawn(self) -> list[Code]:
        """What an earlier version reported and this one, once signed, does not."""
        reported = {each.code.code for each in self.observations}
        earlier = {each.code: each for each in self.details.sent_before if self.details.signed_by}
        return [each for code, each in earlier.items() if code not in reported]

    @property
    def conclusion(self) -> list[str]:
        """All that is said in sentences."""
        said = [*(each.text for each in self.statements), *self.details.remarks()]
        return [*said, *(part.remark for part in self.sections if part.remark), self.disclaimer]

    @property
    def facts(self) -> list[tuple[str, str]]:
        """The names and values under the letterhead; unknown ones are left out."""
        details, patient = self.details, self.result.patient
        facts = {
            "Patient": details.patient_name,
            "Patient ID": details.patient_id,
            "Born": details.birth_date and details.birth_date.isoformat(),
            "Age": None if patient.age_years is None else age_text(patient.age_years),
            "Sex": patient.sex and patient.sex.capitalize(),
            "Ward": details.ward,
            "Requested by": details.clinician,
            "Specimen": details.specimen_id,
            "Collected": details.collected_at and details.lab.time_text(details.collected_at),
            "Reported": details.lab.time_text(self.issued_at),
            "Priority": details.priority == "stat" and "STAT",
        }
        return [(name, value) for name, value in facts.items() if value]

    @property
    def signature_lines(self) -> list[str]:
        details, first = self.details, self.details.referred_by
        lines = [f"Examined by {first.name}, {details.lab.time_text(first.at)}"] if first else []
        if details.signed_by:
            role = "Second signature by" if first else "Signed by"
            lines.append(f"{role} {details.signed_by}, {details.lab.time_text(self.issued_at)}")
        return lines

    def to_dict(self) -> dict[str, Any]:
        """The page, which the screen draws as the PDF does."""
        details = self.details
        return {
            "title": self.title,
            "status": details.status,
            "status_text": details.status_text,
            "lab": {"name": details.lab.name, "address": details.lab.address},
            "facts": [{"name": name, "value": value} for name, value in self.facts],
            "note": details.note,
            "amendment": details.amendment or None,
            "statements": [{"text": each.text, "urgent": each.urgent} for each in self.statements],
            "comment": details.comment or None,
            "sections": [part.to_dict() for part in self.sections],
            "unconfirmed": {each.code: len(each.rows) for each in self.suspects},
            "withdrawn": [{"code": each.code, "name": each.name} for each in self.withdrawn],
            "signatures": self.signature_lines,
            "disclaimer": self.disclaimer,
        }


def release(result: FilmResult, details: CaseDetails = UNSIGNED) -> Released:
    white, red, join = WhiteCells(result, details.lab), result.red_cells, result.cbc
    malaria = Malaria(result, red) if red else None
    blood_count = None
    if isinstance(join, CbcJoin):
        blood_count = blood_count_section(join.sample, details.lab, neutrophils=white.is_wanted and white.wbc is None)
    film = [
        red_section(result, red) if red else None,
        white.section(),
        platelet_section(result, result.platelets) if result.platelets else None,
    ]
    film.insert(0 if result.order == "malaria" else len(film), malaria.section() if malaria else None)
    suspects = unjudged(result)
    return Released(
        result,
        details,
        details.issued_at(),
        white,
        malaria,
        sections=tuple(part for part in (*film, blood_count) if part and part.rows),
        statements=Wording(white, malaria, blood_count).statements(suspects),
        suspects=suspects,
    )
