"""Running the parts, and keeping their results with the machine that gave them."""

import json
import os
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

from hemoscope.film.pool import usable_cores
from hemoscope.models.card import find_cards
from hemoscope_lab.bench import archives, features, links, live, served, yardstick
from hemoscope_lab.bench.inputs import Inputs
from hemoscope_lab.bench.page import part_table
from hemoscope_lab.bench.rows import Row
from hemoscope_lab.bench.workload import Sizes, Workload

MEASURES: dict[str, Callable[[Workload], Iterator[Row]]] = {
    "field": yardstick.field,
    "live": live.live,
    "film": features.film,
    "cells": features.cells,
    "cbc": features.cbc,
    "site": features.site,
    "slide": features.slide,
    "batch": archives.batch,
    "report": features.report,
    "http": served.http,
    "service": served.service,
    "links": links.links,
    "memory": features.memory,
    "soak": served.soak,
}


def measure_parts(names: Sequence[str], sizes: Sizes, inputs: Inputs, results: Path) -> Iterator[dict[str, Any]]:
    """Each part's record, once it is merged into `results`. One that breaks keeps its rows so far and its error."""
    for name in names:
        record = _measure(MEASURES[name], sizes, inputs)
        parts = read_results(results) | {name: record}
        results.parent.mkdir(parents=True, exist_ok=True)
        ordered = {known: parts[known] for known in MEASURES if known in parts}
        results.write_text(json.dumps(ordered, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        print(f"{name}, in {record['seconds']:.0f} s:\n{part_table(record)}\n", flush=True)
        yield record


def read_results(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _measure(measure: Callable[[Workload], Iterator[Row]], sizes: Sizes, inputs: Inputs) -> dict[str, Any]:
    began, rows, error = time.monotonic(), [], None
    # Nothing of the user's own set-up may be used: not their profiles, and not their second-opinion endpoint.
    others = {name: value for name, value in os.environ.items() if not name.startswith("HEMOSCOPE_")}
    # An installed package has its bytecode. A checkout may have none, and may be told to write none.
    others |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(inputs.folder.resolve() / "bytecode")}
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, others | {"HEMOSCOPE_HOME": str(Path(scratch, "home"))}, clear=True),
    ):
        try:
            for row in measure(Workload(sizes, inputs, Path(scratch))):
                rows.append(asdict(row) | {"value": _rounded(row.value), "peak_mb": row.peak_mb and round(row.peak_mb)})
        except Exception as problem:  # the later parts are still worth measuring
            error = f"{type(problem).__name__}: {problem}"
    return {
        "machine": _machine(),
        "models": {slot: card.stamp for slot, (card, _) in find_cards(None).items()},
        "seconds": round(time.monotonic() - began, 1),
        "rows": rows,
        "error": error,
    }


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _machine() -> str:
    from hemoscope.models.session import onnxruntime

    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    gpu = "a CUDA GPU" if "CUDAExecutionProvider" in onnxruntime.get_available_providers() else "no GPU"
    return (
        f"{usable_cores()} cores of {named[1] if named else platform.machine()}, {gigabytes:.0f} GB of memory, {gpu}; "
        f"{platform.system()}, Python {platform.python_version()}, onnxruntime {onnxruntime.__version__}, "
        f"hemoscope {version('hemoscope')}"
    )
