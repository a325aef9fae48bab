"""The detector and the autoencoder as model folders that `--models` loads."""

from pathlib import Path
from typing import Any

import torch

from hemoscope.core.labels import KINDS
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.papers.yolo_cra.autoencoder import CROP_PX, AnomalySlot, Autoencoder
from hemoscope_lab.papers.yolo_cra.detector import DetectorSlot, Yolo
from hemoscope_lab.papers.yolo_cra.settings import CONFIDENCE, Settings

CARD: dict[str, Any] = {"licence": "Apache-2.0", "not_for": ["patient care: it reproduces a paper, for comparison"]}


def export_detector(yolo: Yolo, example: torch.Tensor, folder: Path, **card: Any) -> None:
    export_model(
        DetectorSlot(yolo),
        {"image": example},
        ["boxes", "scores"],
        folder,
        slot="detector",
        name="yolo-cra-detector",
        input={"size_px": example.shape[-1], "color": "raw"},
        labels=list(KINDS),
        thresholds=dict.fromkeys(KINDS, CONFIDENCE),
        **(CARD | card),
    )


def export_scorer(scorer: AnomalySlot, kind: str, example: torch.Tensor, folder: Path, **card: Any) -> None:
    export_model(
        scorer,
        {"image": example},
        ["score", "map"],
        folder,
        slot=f"{kind}_anomaly",
        name=f"yolo-cra-{kind}-anomaly",
        input={"size_px": example.shape[-1], "color": "raw"},
        **(CARD | card),
    )


def export_yardstick(folder: Path) -> tuple[Path, Path]:
    """Untrained, full-size YOLOv8n (640 px) and autoencoder (128 px) folders: they cost what trained ones do."""
    side, untrained = Settings().detector_px, {"trained": {"data": "none: for timing only"}}
    export_detector(Yolo(), torch.rand(1, 3, side, side), folder / "detector", **untrained)
    scorer = AnomalySlot(Autoencoder(), [0.5, 0.5], 0.0)
    export_scorer(scorer, "red", torch.rand(2, 3, CROP_PX, CROP_PX), folder / "red_anomaly", **untrained)
    return folder / "detector", folder / "red_anomaly"
