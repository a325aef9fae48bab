"""One reproduction: its settings, its folder, and its results, which are saved stage by stage."""

import json
import math
import os
import platform
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hemoscope.core.drafts import replacing
from hemoscope.core.errors import InputError

if TYPE_CHECKING:
    import torch

Settings = TypeVar("Settings")


@dataclass
class Run(Generic[Settings]):
    """The folder `out` holds NAME.json, kept/ (what `finish` needs), checkpoints/, models/ and plots/."""

    name: str
    budget: str
    settings: Settings
    out: Path
    data: Path
    own: Path | None = None
    device_name: str | None = None
    deadline: float = math.inf  # on time.monotonic()
    stages: dict[str, Any] = field(default_factory=dict)
    costs: dict[str, dict[str, Any]] = field(default_factory=dict)  # each stage's seconds and hardware

    @staticmethod
    def settings_for(budget: Any, changes: list[str]) -> Any:
        """A budget's settings with `KEY=VALUE` changes; values are JSON, or else text."""
        known = asdict(budget)
        for change in changes:
            key, _, text = change.partition("=")
            if key not in known:
                raise InputError(f"--set {change}: no such setting; choose from {', '.join(known)}")
            budget = replace(budget, **{key: _parsed_like(known[key], text, change)})
        return budget

    @classmethod
    def start(
        cls,
        name: str,
        budget: str,
        settings: Any,
        out: Path,
        *,
        data: Path,
        own: Path | None = None,
        device: str | None = None,
        seconds: float | None = None,
    ) -> "Run[Any]":
        """A new run, or the one in `out` if it has the same settings."""
        if own is not None and not own.exists():
            raise InputError(f"{own}: no such file or folder")
        if budget != "smoke" and own is None and not data.is_dir():
            raise InputError(f"{data}: no such folder; give --data, or try --budget smoke")
        run: Run[Any] = Run(name, budget, settings, out, data, own, device, time.monotonic() + (seconds or math.inf))
        if run.results_file.exists():
            saved, wanted = _read(run.results_file), _plain(run.record())
            if any(saved[key] != wanted[key] for key in ("budget", "settings", "own")):
                raise InputError(f"{out}: holds a run with other settings; choose another --out")
            run.stages, run.costs = saved["stages"], saved["costs"]
        run.save()
        return run

    @classmethod
    def reopen(
        cls, name: str, budgets: Mapping[str, Any], out: Path, *, data: Path, device: str | None = None
    ) -> "Run[Any]":
        """A measured run, with the settings that it recorded."""
        saved = _read(out / f"{name}.json")
        settings = replace(budgets[saved["budget"]], **{k: _frozen(v) for k, v in saved["settings"].items()})
        own = Path(saved["own"]) if saved["own"] else None
        return Run(name, saved["budget"], settings, out, data, own, device, math.inf, saved["stages"], saved["costs"])

    @property
    def smoke(self) -> bool:
        return self.budget == "smoke"

    @property
    def results_file(self) -> Path:
        return self.out / f"{self.name}.json"

    @cached_property
    def device(self) -> "torch.device":
        import torch  # the CBC paper runs without it

        return torch.device(self.device_name or ("cuda" if torch.cuda.is_available() else "cpu"))

    def path(self, folder: str, name: str) -> Path:
        """A place under `out`, with its folder made: kept, checkpoints, models or plots."""
        (self.out / folder).mkdir(parents=True, exist_ok=True)
        return self.out / folder / name

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def stage(self, key: str, work: Callable[[], Any], *, again: bool = False) -> Any:
        """The saved result of a stage, or else `work()`, saved at once. It comes back as JSON would give it."""
        if again or key not in self.stages:
            started = time.monotonic()
            self.stages[key] = _plain(work())
            self.costs[key] = {"seconds": round(time.monotonic() - started, 1), "hardware": self.hardware()}
            if math.isfinite(self.deadline):
                self.costs[key]["time_limited"] = True
            self.save()
            print(f"{self.name}: {key} took {self.costs[key]['seconds']} s", file=sys.stderr, flush=True)
        return self.stages[key]

    def hardware(self) -> str:
        if "device" in vars(self) and self.device.type == "cuda":
            import torch

            return str(torch.cuda.get_device_name(self.device))
        return f"{os.cpu_count()} {platform.machine()} CPU cores"

    def record(self) -> dict[str, Any]:
        settings: Any = self.settings
        return {
            "name": self.name,
            "budget": self.budget,
            "settings": asdict(settings),
            "own": str(self.own) if self.own else None,
            "costs": self.costs,
            "stages": self.stages,
        }

    def save(self) -> None:
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            with replacing(self.results_file) as draft:
                draft.write_text(json.dumps(_plain(self.record()), indent=1) + "\n", encoding="utf-8")
        except OSError as error:
            raise InputError(f"{self.out}: {error.strerror}") from error


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not the results of a run ({error})") from error


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists, floats to six digits, and null for what is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def _frozen(value: Any) -> Any:
    return tuple(_frozen(item) for item in value) if isinstance(value, list) else value


def _parsed_like(old: Any, text: str, change: str) -> Any:
    if isinstance(old, str):
        return text
    try:
        new = _frozen(json.loads(text))
    except ValueError:
        new = text
    if old is None or new is None or type(new) is type(old) or (isinstance(old, float) and isinstance(new, int)):
        return new
    raise InputError(f"--set {change}: expected a value such as {json.dumps(old)}")
