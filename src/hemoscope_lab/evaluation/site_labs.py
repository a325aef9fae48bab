"""A lab's marked cells, read by the product's analyzer under one profile after another."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hemoscope.core.arrays import Floats, Rows
from hemoscope.core.cell_type import Kind
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field
from hemoscope.core.labels import INFECTED
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.learning import example_of_cell, examples_of
from hemoscope.images.picture import Picture
from hemoscope.images.sources import find_sources
from hemoscope.models.network import Network
from hemoscope.models.tensors import Outputs
from hemoscope.sites.examples import PARASITE_LABELS, UNINFECTED, UNLABELLED, Examples
from hemoscope_lab.datasets.catalog import MarkedField, cell_images, marked_fields, read_rgb
from hemoscope_lab.evaluation.trial import rows_at_marks

_ACROSS, _SCORED_A_FIELD = 10, 50  # a composed field has 100 red cells


@dataclass(frozen=True, eq=False)
class _Remembering:
    """A network that computes each input once, since a profile changes only what is made of its outputs."""

    network: Network
    seen: dict[bytes, Outputs] = field(default_factory=dict)

    def run(self, **inputs: Floats) -> Outputs:
        rows = zip(*inputs.values(), strict=True)
        keys = [hashlib.sha1(b"".join(part.tobytes() for part in row)).digest() for row in rows]
        if new := [index for index, key in enumerate(keys) if key not in self.seen]:
            outputs = self.network.run(**{name: batch[new] for name, batch in inputs.items()})
            for at, index in enumerate(new):
                self.seen[keys[index]] = {name: values[at] for name, values in outputs.items()}
        return {name: np.stack([self.seen[key][name] for key in keys]) for name in self.seen[keys[0]]}


def remembering(analyzer: Analyzer) -> Analyzer:
    for slot, model in analyzer.models.items():
        expert = model.expert and replace(model.expert, network=_Remembering(model.expert.network))
        analyzer.models[slot] = replace(model, network=_Remembering(model.network), expert=expert)
    return analyzer


@dataclass(frozen=True, eq=False)
class Lab:
    analyzer: Analyzer
    pictures: Sequence[Picture]
    marks: Sequence[MarkedField] | None  # None for single-cell images
    labels: np.ndarray  # of each mark, or each image
    kind: Kind = "white"
    _read: dict[bytes, Cells] = field(default_factory=dict)

    @cached_property
    def _unadapted(self) -> tuple[list[Field], Cells]:
        return self._analyzed(self.analyzer)

    @property
    def cells(self) -> Cells:
        """The cell at each mark with no profile. Where none was found, it is unidentified and its `field` is -1."""
        return self._unadapted[1]

    def read(self, examples: Examples) -> Cells:
        """The same under a profile of these examples."""
        key = hashlib.sha1(b"".join(column.tobytes() for column in examples.columns().values())).digest()
        if key not in self._read:
            self._read[key] = self._analyzed(self.analyzer.taught(examples))[1]
        return self._read[key]

    def examples(self, rows: Rows, labels: np.ndarray | None = None) -> Examples:
        """What a reviewer teaches by giving these cells these labels, which by default are the right ones."""
        fields, parts = self._unadapted[0], []
        given = dict(zip(rows.tolist(), (self.labels[rows] if labels is None else labels).tolist(), strict=True))
        for row, label in sorted(given.items()):
            cell = self.cells.where(np.array([row]))
            if (index := cell.field[0]) < 0:
                continue
            if self.marks is None:
                parts.append(example_of_cell(self.pictures[index], fields[index], cell, label))
                continue
            cell = cell.updated([0], reviewed=label != UNLABELLED, whole=True, infected=label == INFECTED)
            if label in PARASITE_LABELS:  # judged as a suspect, and not for its shape
                cell = cell.updated([0], whole=False, parasite=1)
            elif self.kind == "red":
                cell = cell.updated([0], label=label, parasite=0)
            part = examples_of(self.pictures[index], fields[index], cell)
            parts.append(replace(part, white_labels=np.full(len(part.white), label, "U24")))
        return Examples.joined(parts)

    def red_cells(self) -> "Lab":
        """The same photos of a lab without malaria, with a mark on every red cell that is found in them."""
        found = (self.analyzer.field(picture)[1] for picture in self.pictures)
        boxes = [cells.box[cells.is_kind("red")] for cells in found]
        marks = [MarkedField(Path(), each, (UNINFECTED,) * len(each), "found") for each in boxes]
        return Lab(self.analyzer, self.pictures, marks, np.full(sum(map(len, boxes)), UNINFECTED), "red")

    def _analyzed(self, analyzer: Analyzer) -> tuple[list[Field], Cells]:
        fields, parts = [], []
        for index, picture in enumerate(self.pictures):
            seen, cells = analyzer.field(picture) if self.marks else analyzer.single_cell(picture)
            rows = rows_at_marks(self.marks[index], cells, 0, self.kind) if self.marks else np.array([0])
            fields.append(seen)
            parts.append(Cells.joined([cells.updated(slice(None), field=index), Cells.of(1, field=-1)]).where(rows))
        return fields, Cells.joined(parts)


def lab_of(data: Path, source: str, split: str, analyzer: Analyzer) -> Lab | None:
    """None where the data has no such part."""
    if images := cell_images(data, source, split):
        pictures = [_in_memory(read_rgb(image.path)) for image in images]
        return Lab(analyzer, pictures, None, np.array([image.label for image in images]))
    if crops := sorted((data / "red-cells" / source / split).glob("*/[!.]*.*")):
        pictures, marks = _composed_fields(crops)
    elif (data / "fields" / source).is_dir() and (marks := marked_fields(data, source, split)):
        pictures = [_in_memory(read_rgb(each.path)) for each in marks]
    else:
        return None
    labels = np.array([label for each in marks for label in each.labels])
    return Lab(analyzer, pictures, marks, labels, "red" if crops or "red blood cell" in labels else "white")


def _composed_fields(files: Sequence[Path]) -> tuple[list[Picture], list[MarkedField]]:
    """Red-cell crops laid side by side, with unscored normal ones between them to give the scale and the stain."""
    rng, crops = np.random.default_rng(0), np.stack([read_rgb(path) for path in files])
    labels, side = np.array([path.parent.name for path in files]), crops.shape[1]
    pictures, marks = [], []
    for scored in np.array_split(rng.permutation(len(files)), -(-len(files) // _SCORED_A_FIELD)):
        grid = rng.choice(np.flatnonzero(labels == "normal"), _ACROSS**2)
        places = rng.permutation(len(grid))[: len(scored)]
        grid[places] = scored
        pictures.append(_in_memory(np.vstack([np.hstack(list(crops[row])) for row in grid.reshape(_ACROSS, _ACROSS)])))
        centers = (np.column_stack([places % _ACROSS, places // _ACROSS]) + 0.5) * side
        marks.append(MarkedField(Path(), np.tile(centers, 2), tuple(labels[scored].tolist()), "composed"))
    return pictures, marks


def _in_memory(image: np.ndarray) -> Picture:
    return find_sources([image])[0].open()
