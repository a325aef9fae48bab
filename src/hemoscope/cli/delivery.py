"""What `film` and `cells` do with a result: write its files, and print a summary or JSON."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hemoscope.cli.output import print_json, progress_bar
from hemoscope.core.errors import InputError
from hemoscope.core.limits_file import read_limits
from hemoscope.release.lab import Lab
from hemoscope.report.folder import DEFAULT_FORMATS, Format, check_no_leftovers, free_paths, new_folder

if TYPE_CHECKING:
    from hemoscope.api import Analysis


def lab_of(limits: Path | None, evidence: bool) -> Lab:
    lab = read_limits(limits, "report", Lab) if limits else Lab()
    return replace(lab, evidence_page=True) if evidence else lab


@dataclass(frozen=True)
class Delivery:
    """Built before the analysis, so that a wrong --out costs no waiting."""

    out: Path | None
    as_json: bool
    lab: Lab = field(default_factory=Lab)
    pdf: bool = False
    fhir: bool = False
    hl7: bool = False

    def __post_init__(self) -> None:
        if self.out is not None:
            free_paths(self.out, self.formats)
            check_no_leftovers(self.out, self.formats)
        elif self.as_json and self.formats != DEFAULT_FORMATS:
            raise InputError(f"--json writes no file without --out, so --{self.formats[-1]} needs --out")

    @property
    def formats(self) -> tuple[Format, ...]:
        exports: dict[Format, bool] = {"pdf": self.pdf, "fhir": self.fhir, "hl7": self.hl7}
        return (*DEFAULT_FORMATS, *(format for format, wanted in exports.items() if wanted))

    def deliver(self, analysis: Analysis, *, specimen_id: str | None, patient_id: str | None) -> None:
        from hemoscope.release.details import CaseDetails

        if self.out is not None or not self.as_json:
            details = CaseDetails(specimen_id=specimen_id, patient_id=patient_id, lab=self.lab)
            with progress_bar("Writing the report") as progress:
                paths = analysis.write(self.out or new_folder(), details, self.formats, progress)
        if self.as_json:
            print_json(analysis.to_dict())
            return

        from hemoscope.report.terminal import print_summary

        print_summary(analysis)
        print(f"Report: {paths.pop('html')} (beside it: {', '.join(path.name for path in paths.values())})")
