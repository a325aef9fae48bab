"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON document; write files only with --out.")]
K = Annotated[float, Option("--k", metavar="K", help="Flag cells more than K standard deviations from normal.")]
LimitsFile = Annotated[Path | None, Option("--limits", metavar="FILE", help="The lab's own limits, as TOML.")]
Models = Annotated[Path | None, Option("--models", metavar="DIR", help="Models to use in place of the shipped ones.")]
Site = Annotated[str | None, Option("--site", metavar="NAME", help="A profile made by 'hemoscope site learn'.")]
UmPerPx = Annotated[
    float | None, Option("--um-per-px", metavar="X", help="The photos' scale. Default: found from the cells.")
]
Age = Annotated[float | None, Option("--age", metavar="YEARS", help="Chooses the reference ranges. Default: adult.")]
OutFolder = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Where the report goes. Default: a new folder, hemoscope-report.")
]
WholeSlide = Annotated[bool, Option("--whole-slide", help="Read a slide's whole monolayer, not only 200 white cells.")]
Pdf = Annotated[bool, Option("--pdf", help="Also write a PDF.")]
Evidence = Annotated[bool, Option("--evidence", help="Write the PDF with a second page: cells, counts and models.")]
Fhir = Annotated[bool, Option("--fhir", help="Also write a FHIR R4 DiagnosticReport.")]
Hl7 = Annotated[bool, Option("--hl7", help="Also write an HL7 v2 ORU^R01 message.")]
SpecimenId = Annotated[str | None, Option("--specimen", metavar="ID", help="The specimen's id, for the report.")]
PatientId = Annotated[str | None, Option("--patient", metavar="ID", help="The patient's id, for the report.")]
