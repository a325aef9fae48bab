"""One case, from its files to its reports. This is all that a worker runs."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from hemoscope.batch.blood_counts import count_files, count_of
from hemoscope.batch.cases import Case
from hemoscope.batch.summary import RECEIPT_FILE, read_receipt, remove_reports, summary_row
from hemoscope.core.errors import InputError
from hemoscope.core.findings import DEFAULT_K
from hemoscope.images.sources import Source, find_sources
from hemoscope.report.folder import write_all


@dataclass(frozen=True)
class Options:
    """As for `analyze_film`."""

    um_per_px: float | None = None
    k: float = DEFAULT_K
    site: str | None = None
    models: Path | None = None
    limits: Path | None = None
    whole_slide: bool = False


@dataclass(frozen=True)
class Job:
    out: Path
    options: Options
    recipe: str  # all but the case's own files that decides a result: version, models, options


@dataclass(frozen=True)
class Outcome:
    status: Literal["analyzed", "kept", "failed"]  # kept: finished by an earlier run
    problem: str = ""


def run_case(case: Case, job: Job) -> Outcome:
    try:
        sources, counts = find_sources(case.path), [*count_files(case.path), *case.beside]
        fingerprint = _fingerprint(sources, counts, job.recipe)
        receipt = read_receipt(job.out / case.name)
        if receipt and receipt.get("fingerprint") == fingerprint:
            return Outcome("kept")
        _analyze(case, sources, counts, job, fingerprint)
    except (InputError, OSError) as error:
        return Outcome("failed", str(error))
    except Exception as error:  # one case must not stop a million
        return Outcome("failed", f"{type(error).__name__}: {error}")
    return Outcome("analyzed")


def _analyze(case: Case, sources: list[Source], counts: list[Path], job: Job, fingerprint: str) -> None:
    from hemoscope.api import analyze_film
    from hemoscope.release.details import CaseDetails

    folder, options = job.out / case.name, job.options
    remove_reports(folder)  # the receipt goes first and comes last, so a run may be killed at any time
    specimen = case.path.name if case.path.is_dir() else case.path.stem
    count, unused = count_of(specimen, counts, models=options.models, limits=options.limits)
    result = analyze_film(sources, cbc=count, threads=1, **asdict(options))
    written = result.write(folder, CaseDetails(specimen_id=case.name)).values()
    sizes = {path.name: path.stat().st_size for path in written}
    receipt = {"fingerprint": fingerprint, "files": sizes, "summary": summary_row(result, unused)}
    write_all({folder / RECEIPT_FILE: json.dumps(receipt).encode()})


def _fingerprint(sources: list[Source], counts: list[Path], recipe: str) -> str:
    digest = hashlib.sha256(recipe.encode())
    for path in (*(source.origin for source in sources), *counts):
        if isinstance(path, Path) and path.is_file():
            status = path.stat()
            digest.update(os.fsencode(f"{path.name}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()
