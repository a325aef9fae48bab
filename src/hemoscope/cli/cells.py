"""`hemoscope cells`"""

from typing import Annotated

from typer import Argument

from hemoscope.cli import options
from hemoscope.cli.delivery import Delivery, lab_of
from hemoscope.cli.output import progress_bar
from hemoscope.core.findings import DEFAULT_K


def cells(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Images or folders; one white cell in each image.")],
    um_per_px: options.UmPerPx = None,
    k: options.K = DEFAULT_K,
    site: options.Site = None,
    models: options.Models = None,
    age: options.Age = None,
    specimen: options.SpecimenId = None,
    patient: options.PatientId = None,
    limits: options.LimitsFile = None,
    out: options.OutFolder = None,
    pdf: options.Pdf = False,
    evidence: options.Evidence = False,
    fhir: options.Fhir = False,
    hl7: options.Hl7 = False,
    as_json: options.AsJson = False,
) -> None:
    """Label images of single white cells and write a report."""
    delivery = Delivery(out, as_json, lab_of(limits, evidence), pdf=pdf or evidence, fhir=fhir, hl7=hl7)
    from hemoscope.api import classify_cells

    with progress_bar("Reading the cells") as progress:
        analysis = classify_cells(
            paths, um_per_px=um_per_px, k=k, site=site, models=models, age_years=age, limits=limits, progress=progress
        )
    delivery.deliver(analysis, specimen_id=specimen, patient_id=patient)
