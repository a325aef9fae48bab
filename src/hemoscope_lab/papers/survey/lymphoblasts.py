"""The review's own subject: lymphoblasts against healthy lymphoid precursors, on C-NMC, split by person."""

from pathlib import Path

from hemoscope.images.sources import Source
from hemoscope_lab.papers.classifier.examples import Example, at_most
from hemoscope_lab.papers.classifier.tasks import Library, Sample, Task

SET = "c-nmc"
_CLASSES = ("healthy", "leukemia")
_ONE_PERSON_IN = 3  # of each class, held back


def lymphoblast_task(library: Library) -> Task | None:
    """None where the data folder lacks the set."""
    if library.data is None or not (folder := library.data / "cut-outs" / SET).is_dir():
        return None
    train: list[Example] = []
    test: list[Example] = []
    for label in _CLASSES:
        paths = sorted((folder / label).glob("UID_*"))
        held_back = sorted(set(map(_person, paths)))[1::_ONE_PERSON_IN]
        for path in paths:
            (test if _person(path) in held_back else train).append(Example(Source(str(path), path), label, None))
    tests = {SET: Sample(at_most(test, library.test_per_label), library.size_px)}
    return Task(_CLASSES, Sample(at_most(train, library.train_per_label), library.size_px), tests)


def _person(path: Path) -> str:
    return path.name.split("_")[1]
