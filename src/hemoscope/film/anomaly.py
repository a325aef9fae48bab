"""How far a cell lies from normal cells of its kind, and where it departs."""

from hemoscope.core.arrays import Floats
from hemoscope.film.view import View
from hemoscope.models.model import Model
from hemoscope.models.tensors import as_batch


def score_anomaly(
    scorer: Model | None, classifier: Model, features: Floats | None, view: View, boxes: Floats
) -> dict[str, Floats] | None:
    """The scorer's `score` and `map`; None without a scorer, or where it reads another classifier's features."""
    if scorer is None:
        return None
    wanted = scorer.card.input
    if "size_px" in wanted:
        return scorer.run(image=as_batch(view.crops(boxes, wanted["size_px"], wanted.get("color", "balanced"))))
    if features is None or wanted.get("features_of") != classifier.card.sha256:
        return None
    return scorer.run(features=features)
