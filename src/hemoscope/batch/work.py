"""One case, from its files to its reports. This is all that a worker runs."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from hemoscope.batch.cases import Case
from hemoscope.batch.summary import RECEIPT_FILE, read_receipt, summary_row
from hemoscope.core.errors import InputError
from hemoscope.images.sources import Source, find_sources, visible_entries
from hemoscope.report.folder import write_all

_CBC_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".hl7", ".json")


@dataclass(frozen=True)
class Options:
    """As for `analyze_film`."""

    um_per_px: float | None = None
    k: float = 3.0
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
        sources, cbc = find_sources(case.path), _cbc_file(case.path)
        fingerprint = _fingerprint(sources, cbc, job.recipe)
        receipt = read_receipt(job.out / case.name)
        if receipt and receipt.get("fingerprint") == fingerprint:
            return Outcome("kept")
        _analyze(case, sources, cbc, job, fingerprint)
    except (InputError, OSError) as error:
        return Outcome("failed", str(error))
    except Exception as error:  # one case must not stop a million
        return Outcome("failed", f"{type(error).__name__}: {error}")
    return Outcome("analyzed")


def _analyze(case: Case, sources: list[Source], cbc: Path | None, job: Job, fingerprint: str) -> None:
    from hemoscope.api import analyze_film
    from hemoscope.release.details import CaseDetails

    result = analyze_film(sources, cbc=cbc, threads=1, **asdict(job.options))
    folder = job.out / case.name
    (folder / RECEIPT_FILE).unlink(missing_ok=True)  # it goes first and comes last, so a run may be killed at any time
    written = result.write(folder, CaseDetails(specimen_id=case.name)).values()
    sizes = {path.name: path.stat().st_size for path in written}
    receipt = {"fingerprint": fingerprint, "files": sizes, "summary": summary_row(result)}
    write_all({folder / RECEIPT_FILE: json.dumps(receipt).encode()})


def _cbc_file(case: Path) -> Path | None:
    entries = visible_entries(case) if case.is_dir() else []
    found = [path for path in map(Path, entries) if path.stem.lower() == "cbc" and path.suffix.lower() in _CBC_SUFFIXES]
    if len(found) > 1:
        raise InputError(f"{case}: it holds {len(found)} blood counts; keep one")
    return found[0] if found else None


def _fingerprint(sources: list[Source], cbc: Path | None, recipe: str) -> str:
    digest = hashlib.sha256(recipe.encode())
    for path in (*(source.origin for source in sources), cbc):
        if isinstance(path, Path) and path.is_file():
            status = path.stat()
            digest.update(os.fsencode(f"{path.name}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()
