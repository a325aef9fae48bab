"""`hemoscope film`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from hemoscope.cli import cbc as counts
from hemoscope.cli import options
from hemoscope.cli.delivery import Delivery, lab_of
from hemoscope.cli.output import progress_bar
from hemoscope.core.findings import DEFAULT_K


def film(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="Photos, videos, folders or slides, all of one film.")
    ],
    cbc: Annotated[Path | None, Option(metavar="FILE", help="The same patient's blood count.")] = None,
    sample: Annotated[str | None, Option(metavar="ID", help="Which sample, where the CBC file holds several.")] = None,
    columns: counts.Columns = None,
    units: counts.Units = None,
    sex_codes: counts.SexCodes = None,
    sheet: counts.Sheet = None,
    encoding: counts.Encoding = None,
    um_per_px: options.UmPerPx = None,
    k: options.K = DEFAULT_K,
    site: options.Site = None,
    models: options.Models = None,
    age: options.Age = None,
    sex: Annotated[
        Literal["female", "male"] | None, Option(case_sensitive=False, help="For the report, and the count's limits.")
    ] = None,
    specimen: options.SpecimenId = None,
    patient: options.PatientId = None,
    limits: options.LimitsFile = None,
    order: Annotated[
        Literal["full", "malaria", "morphology"], Option(help="The last two ask for no differential.")
    ] = "full",
    whole_slide: options.WholeSlide = False,
    out: options.OutFolder = None,
    pdf: options.Pdf = False,
    evidence: options.Evidence = False,
    fhir: options.Fhir = False,
    hl7: options.Hl7 = False,
    as_json: options.AsJson = False,
) -> None:
    """Screen one patient's blood film and write a report."""
    delivery = Delivery(out, as_json, lab_of(limits, evidence), pdf=pdf or evidence, fhir=fhir, hl7=hl7)
    from hemoscope.api import analyze_film

    count = None
    if cbc is not None:
        screened = counts.screen_file(cbc, columns, units, sex_codes, sheet, encoding, limits, models)
        count = screened.sample(sample) if sample else screened.sample_of(specimen, "; if that is right, add --sample")
        count = count.checked_against(patient)
        specimen, patient = specimen or count.id, patient or count.patient_id
    with progress_bar("Reading the film") as progress:
        analysis = analyze_film(
            paths,
            cbc=count,
            sample=sample,
            um_per_px=um_per_px,
            k=k,
            site=site,
            models=models,
            age_years=age,
            sex=sex,
            limits=limits,
            order=order,
            whole_slide=whole_slide,
            progress=progress,
        )
    delivery.deliver(analysis, specimen_id=specimen, patient_id=patient)
