"""One white cell at a time. Nothing is stored: recent images stay in memory so that their heat maps can be drawn."""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hemoscope.api import audited
from hemoscope.core.film import SINGLE_WHITE_CELLS, Film
from hemoscope.film.analyzer import Analyzer
from hemoscope.images.sources import Source
from hemoscope.store.errors import NotFound
from hemoscope.store.schema import new_id

_KEPT_BYTES = 128 << 20
_KEPT_CELLS = 10_000


@dataclass(frozen=True)
class SingleCell:
    id: str
    content: bytes
    film: Film
    analyzer: Analyzer


class SingleCells:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._recent: OrderedDict[str, SingleCell] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def classify(self, name: str, content: bytes, analyzer: Analyzer) -> SingleCell:
        with self.as_file(name, content) as source:
            field, cells = analyzer.single_cell(source.open())
            film = audited(analyzer.film([field], cells, scope=SINGLE_WHITE_CELLS), [source], analyzer)
        cell = SingleCell(new_id(), content, film, analyzer)
        with self._lock:
            self._recent[cell.id] = cell
            self._bytes += len(content)
            while self._bytes > _KEPT_BYTES or len(self._recent) > _KEPT_CELLS:
                self._bytes -= len(self._recent.popitem(last=False)[1].content)
        return cell

    def recall(self, cell_id: str) -> SingleCell:
        if (cell := self._recent.get(cell_id)) is None or not len(cell.film.cells):
            raise NotFound("That heat map has expired. Send the image again.")
        return cell

    @contextmanager
    def as_file(self, name: str, content: bytes) -> Iterator[Source]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            path = Path(folder) / "cell"
            path.write_bytes(content)
            yield Source(name, path)
