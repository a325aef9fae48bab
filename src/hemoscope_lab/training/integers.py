"""The step that turns the newly trained networks to 8-bit integers, with ranges taken from training cells."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from hemoscope.core.arrays import Floats
from hemoscope.drawing.varied import draw_varied_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.images.array import ArrayPicture
from hemoscope.images.photo import open_photo
from hemoscope.images.picture import Picture
from hemoscope.models.card import find_cards
from hemoscope.models.slots import Model
from hemoscope_lab.datasets.catalog import training_cells
from hemoscope_lab.nets.integers import Feed, quantize
from hemoscope_lab.training.loop import Job

# Each slot, and the slot whose inputs it shares. The scale model runs once a photo, and would gain nothing.
_FED_AS = {slot: slot for slot in ("detector", "red", "red_expert", "parasite", "white")} | {"white_expert": "white"}
_IMAGES_A_SET, _DRAWN_FIELDS = 40, 40


class _Recorded:
    def __init__(self, model: Model) -> None:
        self._network = model.network
        self.feeds: list[Feed] = []

    def run(self, **inputs: Floats) -> dict[str, Floats]:
        self.feeds.append(inputs)
        return self._network.run(**inputs)


def train(job: Job) -> None:
    analyzer = Analyzer(job.models)
    recorded = {slot: _Recorded(analyzer.models[slot]) for slot in _FED_AS.values()}
    analyzer.models |= {slot: Model(analyzer.models[slot].card, network) for slot, network in recorded.items()}
    for seed in range(max(2, round(_DRAWN_FIELDS * min(job.size, 1)))):
        drawn = draw_varied_field(seed, size_px=(400, 400), red_px=40, infected=0.1)
        analyzer.field(ArrayPicture(drawn.image, "drawn"), red_px=40)
    for picture in _real_cells(job):
        analyzer.field(picture)
    for slot, (card, folder) in find_cards(job.models).items():
        if slot in _FED_AS and job.out in folder.parents and "precision" not in card.trained:
            quantize(folder, recorded[_FED_AS[slot]].feeds)


def _real_cells(job: Job) -> Iterator[Picture]:
    for _, group in groupby(training_cells(job.data, job.leave_out), lambda image: image.source):
        images = list(group)
        for row in np.random.default_rng(job.seed).permutation(len(images))[:_IMAGES_A_SET]:
            yield open_photo(images[row].path)
