"""The verdict on cells that may hold a malaria parasite. It comes from a large network, which sees only suspects."""

import numpy as np

from hemoscope.core.arrays import Floats, Mask
from hemoscope.core.cells import Cells
from hemoscope.core.labels import STAGES
from hemoscope.film.deposits import specks_per_cell
from hemoscope.film.red import run_red
from hemoscope.film.view import View
from hemoscope.models.model import Model
from hemoscope.models.tensors import sigmoid

_SURE_PARASITE = 0.98  # for a card that does not say
_MOST_DOUBT = 6  # as a factor on the odds: malaria occurs on dirty films too
_USUAL_SPECKS = 0.1  # on as much bare glass as a red cell covers; a clean film has fewer


def judged(judge: Model, view: View, cells: Cells, suspects: Mask, red_px: float, reference: Floats) -> Cells:
    """The cells, with a score and a stage for each suspect. `cells` are all those of the view."""
    if not suspects.any():
        return cells
    outputs = run_red(judge, view.crops_for(judge.card, cells.centers()[suspects], red_px), reference)
    logits, named = judge.parasite_logit(outputs), np.array(judge.card.labels)[outputs["logits"].argmax(axis=1)]
    stages = np.where(np.isin(named, STAGES), named, "none")  # a judge of another kind names shapes instead
    if (specklike := (stages == "ring") & (logits > 0)).any():
        # A ring is hardly more than a speck, so the odds of one fall as specks grow common on the glass.
        fold = np.clip(specks_per_cell(view, cells, reference) / _USUAL_SPECKS, 1, _MOST_DOUBT)
        logits = logits - specklike * np.log(fold)
    return cells.updated(suspects, parasite=sigmoid(logits), stage=stages)


def is_infected(judge: Model, cells: Cells) -> Mask:
    return np.asarray(cells.parasite > judge.card.thresholds["parasite"])


def is_plainly_infected(judge: Model, cells: Cells) -> Mask:
    return is_infected(judge, cells) & (cells.parasite >= judge.card.thresholds.get("sure_parasite", _SURE_PARASITE))
