"""The entry points that `hemoscope-lab reproduce yolo-cra` calls."""

from hemoscope_lab.papers.run import Run
from hemoscope_lab.papers.yolo_cra.section import section
from hemoscope_lab.papers.yolo_cra.settings import BUDGETS, Settings

__all__ = ["BUDGETS", "TITLE", "finish", "measure", "section"]

TITLE = "Anomaly-Aware Peripheral Blood Smear Analysis via Hybrid Detection and One-Class Learning"


def measure(run: Run[Settings]) -> None:
    from hemoscope_lab.papers.yolo_cra import measure  # the page of tables needs no torch

    measure.measure(run)


def finish(run: Run[Settings]) -> None:
    from hemoscope_lab.papers.yolo_cra import finish

    finish.finish(run)
