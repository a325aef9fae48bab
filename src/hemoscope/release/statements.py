"""The findings in a clinician's words, with one thing said about one picture."""

from collections.abc import Iterator, Sequence

from hemoscope.core.cell_types import CELL_TYPES, MAIN_TYPES, cell_type
from hemoscope.core.findings import Finding
from hemoscope.core.labels import LEUKEMIC, NORMAL_WHITE, UNIDENTIFIED
from hemoscope.release.blood_count import critical_finding
from hemoscope.release.malaria import Malaria
from hemoscope.release.parts import DOUBTS_OF_IDENTITY, Section, Statement, standing
from hemoscope.release.suspects import Suspects
from hemoscope.release.white import WhiteCells
from hemoscope.screening.entries import species_text
from hemoscope.screening.entry_findings import is_entered
from hemoscope.screening.names import plural_name, rounded
from hemoscope.screening.signs import SIGNS

_MANY_BLASTS_PCT = 10
_PLAIN = {
    "auer_rods": "Auer rods are present, which points to an acute myeloid leukemia.",
    "low_platelets": "Platelets are few on the film.",
    "high_platelets": "Platelets are increased on the film.",
    "pseudothrombocytopenia": "Platelets are clumped, so the analyzer's count may be too low. Repeat it in citrate.",
    "cbc_mismatch": "The film and the blood count do not agree. Check that both are this patient's.",
    "cbc_other_patient": "The blood count bears another patient's number. Check both labels.",
    **dict.fromkeys(DOUBTS_OF_IDENTITY, "The blood count may be another patient's. Check its label."),
    "cbc_anemia": "The blood count shows anemia.",
    "no_color": "Some photos lack color, so only the number of red cells could be read in them.",
    "failed_daily_check": "The film was read after the microscope's daily check had failed.",
    UNIDENTIFIED: "Many white cells could not be identified.",
}
# Guesses at a cause, left out once blasts or parasites have given one.
_GUESSES = {
    "lymphocytosis": "If the lymphocytosis persists, consider chronic lymphocytic leukemia.",
    "left_shift_leukocytosis": "With this WBC, consider a leukemoid reaction or chronic myeloid leukemia.",
    "unusual_cells": "Some cells look unlike normal ones.",
}
_IN_THE_TABLES = (*SIGNS, "shortcut", "too_few_cells", "corrected_wbc", "neutropenia", *NORMAL_WHITE)


def joined(words: Sequence[str]) -> str:
    """As a list in a sentence.

    >>> joined(["a"]), joined(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


class Wording:
    def __init__(self, white: WhiteCells, malaria: Malaria | None, blood_count: Section | None) -> None:
        self._result, self._white, self._malaria, self._blood_count = white.result, white, malaria, blood_count
        urgent = {each.code for each in self._result.findings if each.level == "urgent"}
        self._is_malaria = "parasites" in urgent
        self._is_acute = bool(urgent & {*LEUKEMIC, "auer_rods"})
        lines = (line for line in (blood_count.rows if blood_count else ()) if line.results[0].is_critical)
        self._critical_rows = {f"cbc_{critical_finding(line.results[0])}": line for line in lines}
        self._is_explained = self._is_acute or bool(urgent & {"parasites", "thick_film", "rapid_test"})

    def statements(self, suspects: Sequence[Suspects]) -> tuple[Statement, ...]:
        """The urgent ones first."""
        findings = self._result.findings
        shapes = [each for each in findings if each.code in self._result.limits.grades]
        of_film, of_count = list(self._counts()), list(self._critical_values())
        for finding in findings:
            if finding not in shapes and (text := self._text(finding)):
                statement = Statement(text, finding.level == "urgent", (finding,))
                (of_count if finding.code.startswith("cbc_") else of_film).append(statement)
        of_film = sorted([*of_film, *self._shapes(shapes)], key=self._position)
        if suspects:
            named = joined([each.text for each in suspects])
            of_film.append(Statement(f"Marked by the software and not confirmed by a reviewer: {named}."))
        return tuple(sorted([*of_film, *self._how_much(bool(of_film)), *of_count], key=lambda each: not each.urgent))

    def _position(self, statement: Statement) -> int:
        """Findings are in order of what they tell. A guess at a cause follows what it explains."""
        codes = [each.code for each in self._result.findings]
        return min((codes.index(each.code) for each in statement.findings), default=len(codes))

    def _text(self, finding: Finding) -> str:
        code = finding.code
        if code in LEUKEMIC:
            return self._leukemic(finding)
        if code == "parasites" and self._malaria:
            return self._parasites(finding, self._malaria)
        if code in _PLAIN:
            return "" if code == "cbc_anemia" and standing(self._result, "cbc_critical_hb_low") else _PLAIN[code]
        if code == "cbc_leukemia":
            return "" if self._is_explained else self._count_like_leukemia()
        if code in ("thick_film", "rapid_test") and self._is_malaria:
            return ""
        if code == "neutropenia" and self._white.wbc is None:  # no count is released that could say it
            return f"The film and the WBC suggest {'severe ' * (finding.level == 'urgent')}neutropenia."
        if code in _GUESSES:
            unfounded = code == "lymphocytosis" and self._white.wbc is None
            return "" if self._is_explained or unfounded else _GUESSES[code]
        if code in _IN_THE_TABLES or code in self._critical_rows:
            return ""
        if labels := [each.label for each in CELL_TYPES if each.kind == "white" and each.finding_code == code]:
            name = "nucleated red cells" if code == "erythroblast" else plural_name(code) if code in labels else code
            return f"{name.replace('_', ' ').capitalize()}: {self._white.figure(*labels)}."
        if code.startswith("cbc_") and finding.level != "urgent":
            return ""
        if code == "cbc_blasts_reported" and self._is_acute:
            return ""
        return f"{finding.headline.removeprefix('CBC: ').removesuffix('.')}."

    def _count_like_leukemia(self) -> str:
        if standing(self._result, "sickle"):
            return "The blood count needs prompt review. The sickle cells may explain it."
        in_doubt = any(each.code in LEUKEMIC for each in (*self._result.findings, *self._result.notes))
        film = "" if in_doubt or self._white.is_short else " No blasts were seen on the film."
        return f"The pattern of the blood count could be that of acute leukemia.{film}"

    def _is_confirmed(self, finding: Finding) -> bool:
        reviewed = self._result.film.cells.reviewed[list(finding.cells)].any()
        return bool(reviewed) or finding.code in self._result.accepted or is_entered(finding)

    def _leukemic(self, finding: Finding) -> str:
        name = plural_name(finding.code)
        seen = name.capitalize() if self._is_confirmed(finding) else f"Cells that look like {name}"
        text = f"{seen}: {self._white.figure(finding.code)}."
        if finding.level != "urgent":
            return text
        if finding.code == "promyelocyte":
            return f"{text} Acute promyelocytic leukemia has to be excluded within hours."
        if (promyelocytes := standing(self._result, "promyelocyte")) and promyelocytes.level == "urgent":
            return text
        many = self._white.differential.together(*LEUKEMIC).percent >= _MANY_BLASTS_PCT
        return f"{text} {'Acute leukemia has to be excluded' if many else 'A hematologist should see this film soon'}."

    def _parasites(self, finding: Finding, malaria: Malaria) -> str:
        entries, percent = self._result.entries, malaria.parasitemia_pct
        parts = [species_text(entries.species)]
        parts.append(f"parasitemia {entries.parasitemia_pct or rounded(percent):g}%" if percent else "")
        parts.append("gametocytes only" if entries.stages == ("gametocyte",) and not percent else "")
        seen = "Malaria parasites seen" if self._is_confirmed(finding) else "Red cells look infected with malaria"
        return ": ".join(filter(None, (seen, ", ".join(filter(None, parts))))) + "."

    def _shapes(self, findings: list[Finding]) -> Iterator[Statement]:
        def graded(finding: Finding) -> str:
            assert self._result.red_cells
            return f"{cell_type(finding.code).plural} {self._result.red_cells.shapes[finding.code].grade}+"

        for each in (each for each in findings if each.level == "urgent"):
            cause = " With low platelets, a thrombotic microangiopathy has to be excluded." * (
                each.code == "schistocyte"
            )
            yield Statement(f"{graded(each).capitalize()}.{cause}", True, (each,))
        if others := tuple(each for each in findings if each.level != "urgent"):
            yield Statement(f"The red cells include {joined([graded(each) for each in others])}.", findings=others)

    def _counts(self) -> Iterator[Statement]:
        """A type is named high or low by its count where there is one, and only otherwise by its share."""
        for kind, results in self._white.main_types.items():
            main, measure, is_count = MAIN_TYPES[kind], results[-1], len(results) > 1
            codes = {main.label, *(("neutropenia",) if kind == "neutrophil" else ())}
            codes |= {"lymphocytosis"} if kind == "lymphocyte" else set()
            behind = tuple(each for each in self._result.findings if each.code in codes)
            if measure.is_critical:
                if standing(self._result, "neutropenia"):  # else the analyzer has said so, or it was dismissed
                    yield Statement(f"Severe neutropenia: {measure.text}.", True, behind)
            elif measure.flag and behind and not (self._is_acute and (measure.flag == "H" or not is_count)):
                name = main.too_many if measure.flag == "H" else main.too_few
                text = f"{name}: {measure.text}." if is_count else f"relative {name}: {measure.text} of white cells."
                yield Statement(text[0].upper() + text[1:], any(each.level == "urgent" for each in behind), behind)

    def _critical_values(self) -> Iterator[Statement]:
        critical = [
            f"{line.name if line.name.isupper() else line.name.lower()} {line.results[0].text}"
            for code, line in self._critical_rows.items()
            if standing(self._result, code)
        ]
        if critical:
            yield Statement(f"Critical on the analyzer: {joined(critical)}.", True)

    def _how_much(self, anything_found: bool) -> Iterator[Statement]:
        result = self._result
        counts = [each for results in self._white.main_types.values() for each in results]
        counts += self._blood_count.observations if self._blood_count else []
        short = ["white"] * (result.too_few_white and bool(self._white.withheld))
        short += ["red"] * (result.too_few_red or result.too_few_graded)
        if short:
            yield Statement(f"Too little of the film was examined for a full result on the {joined(short)} cells.")
        elif anything_found or any(result.entries.signs.values()) or any(result.entries.grades.values()):
            return
        elif result.order == "malaria":
            yield Statement("No malaria parasites were seen on the thin film.")
        elif self._white.withheld and any(each.code in (*NORMAL_WHITE, "lymphocytosis") for each in result.findings):
            yield Statement("The white cells are not in their usual proportions. A differential is advised.")
        elif any(each.flag for each in counts):
            yield Statement("No abnormal cells were seen. Some counts are outside their ranges.")
        else:
            yield Statement("No significant abnormality was seen in the cells examined.")
