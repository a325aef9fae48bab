"""Draw the sample case and analyze it as a user's own would be."""

from pathlib import Path

from hemoscope.api import Analysis, Progress, analyze_film
from hemoscope.drawing.sample import SPECIMEN_ID, write_sample
from hemoscope.release.details import CaseDetails

NOTE = "This film is drawn by hemoscope, and its blood count is made up. It comes from no patient."


def run_demo(folder: Path, progress: Progress | None = None) -> tuple[Analysis, Path]:
    """Writes the photos, the CBC and the report into `folder`. Gives the result and the report's page."""
    photos, cbc = write_sample(folder, progress)
    analysis = analyze_film(photos, cbc=cbc, progress=progress)
    paths = analysis.write(folder, CaseDetails(specimen_id=SPECIMEN_ID, note=NOTE), progress=progress)
    return analysis, paths["html"]
