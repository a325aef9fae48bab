"""A run's report, and docs/papers.md, written from the results files."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hemoscope.core.errors import InputError
from hemoscope_lab.metrics.tables import table
from hemoscope_lab.papers.registry import NAMES, load_paper
from hemoscope_lab.papers.run import Run

RESULTS = Path("results/papers")
PAGE = Path("docs/papers.md")
_NOT_RUN = (
    "**Not run** means not at the `default` or `paper` budget, so that paper's claims are neither confirmed nor\n"
    "refuted here. The tests run its code at the `smoke` budget, whose figures mean nothing."
)


def write_report(run: Run[Any]) -> Path:
    plots = sorted(
        path.relative_to(run.out) for folder in ("plots", "pictures") for path in run.out.glob(f"{folder}/*")
    )
    path = run.out / "report.md"
    path.write_text(_section(json.loads(run.results_file.read_bytes()), "", plots) + "\n", encoding="utf-8")
    return path


def publish(run: Run[Any], checkout: Path) -> Path:
    """Copies the results and plots/, but not pictures/, which may show the public data's images."""
    if run.smoke or run.own:
        raise InputError("--publish: only a run on the public data is published")
    _require_checkout(checkout)
    shutil.copyfile(run.results_file, checkout / RESULTS / run.results_file.name)
    if (run.out / "plots").is_dir():
        shutil.copytree(run.out / "plots", checkout / RESULTS / run.name, dirs_exist_ok=True)
    return write_page(checkout)


def write_page(checkout: Path) -> Path:
    """The introduction and what has been run, then each paper's verdict (NAME.md) and tables (NAME.json)."""
    _require_checkout(checkout)
    folder = checkout / RESULTS
    published = {name: json.loads(path.read_bytes()) for name in NAMES if (path := folder / f"{name}.json").exists()}
    parts = [(folder / "introduction.md").read_text(encoding="utf-8").strip(), _status(published)]
    for name, results in published.items():
        verdict = folder / f"{name}.md"
        plots = [".." / RESULTS / name / path.name for path in sorted(folder.glob(f"{name}/*.png"))]
        words = verdict.read_text(encoding="utf-8").strip() if verdict.exists() else ""
        parts.append(_section(results, words, plots))
    (checkout / PAGE).write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return checkout / PAGE


def _require_checkout(checkout: Path) -> None:
    if not (checkout / RESULTS).is_dir():
        raise InputError(f"{checkout / RESULTS}: no such folder; run this in the root of the checkout")


def _status(published: dict[str, Any]) -> str:
    rows = [
        (
            f"`{name}`",
            f"*{load_paper(name).TITLE}*",
            f"[At budget `{published[name]['budget']}`](#{name})" if name in published else "**Not run**",
        )
        for name in NAMES
    ]
    text = f"## What has been run\n\n{table(['Name', 'Paper', 'Results'], rows)}"
    return text if len(published) == len(NAMES) else f"{text}\n\n{_NOT_RUN}"


def _section(results: dict[str, Any], verdict: str, plots: list[Path]) -> str:
    paper = load_paper(results["name"])
    parts = [
        f"## `{results['name']}`\n\n*{paper.TITLE}*",
        verdict,
        paper.section(results["stages"]).strip(),
        _budget(results, asdict(paper.BUDGETS["paper"])),
        "\n".join(f"![{path.stem.replace('-', ' ')}]({path.as_posix()})" for path in plots),
    ]
    return "\n\n".join(part for part in parts if part)


def _budget(results: dict[str, Any], full: dict[str, Any]) -> str:
    seconds: dict[str, float] = {}
    for cost in results["costs"].values():
        seconds[cost["hardware"]] = seconds.get(cost["hardware"], 0) + cost["seconds"]
    spent = ", ".join(f"{total:,.0f} s on {hardware}" for hardware, total in seconds.items())
    changed = [
        (f"`{key}`", json.dumps(value), json.dumps(full.get(key)))
        for key, value in results["settings"].items()
        if json.dumps(value) != json.dumps(full.get(key))
    ]
    text = f"### Budget\n\nBudget `{results['budget']}`: {spent}."
    if any(cost.get("time_limited") for cost in results["costs"].values()):
        text += " It ran under a time limit, which shortens training: the epochs set are upper bounds."
    return f"{text}\n\n{table(['Setting', 'This run', 'Budget `paper`'], changed)}" if changed else text
