"""How well errors alone explain a film's infected cells, given their scores, their stages and the film's dirt."""

import numpy as np

from hemoscope.core.arrays import Mask
from hemoscope.core.cells import CODED, Cells
from hemoscope.core.film import Film
from hemoscope.screening.false_rates import Excess, false_rate, rungs, weigh
from hemoscope.screening.limits import Limits

_MOST_DIRT = 4  # as a factor on the false rates: malaria occurs on dirty films too


def weigh_parasites(film: Film, searched: Mask, limits: Limits) -> Excess:
    """Most false parasites are specks, which pass for rings. So the later stages are also weighed alone."""
    cells, dirt = film.cells, _dirt(film, searched)
    by_score = [(~cells.doubtful, false_rate(film, "infected_confident")), *rungs(film, "infected", cells.parasite)]
    grown, share = cells.stage > CODED["stage"].index("ring"), film.false_rates.get("grown_share", 1.0)
    plainer = [(chosen, rate * dirt) for chosen, rate in by_score]
    plainer += [(chosen & grown, rate * share) for chosen, rate in plainer]
    return weigh(film, searched & cells.infected, searched, false_rate(film, "infected") * dirt, limits, plainer)


def cleared_suspects(cells: Cells) -> Mask:
    """The cells that the parasite network was shown, which gave them a stage, and found likelier to be uninfected."""
    return np.asarray((cells.stage > CODED["stage"].index("none")) & (cells.parasite < 0.5))


def _dirt(film: Film, searched: Mask) -> float:
    """False parasites grow with the look-alikes that were cleared, which malaria itself hardly adds to."""
    share = cleared_suspects(film.cells)[searched].mean()
    return float(np.clip(share / film.false_rates.get("cleared_suspects", 1.0), 1, _MOST_DIRT))
