"""Where profiles are kept: `sites/NAME/VERSION.npz` under the home folder, with a note of the version in use."""

import hashlib
import io
import re
import shutil
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hemoscope.core.drafts import write_whole
from hemoscope.core.errors import InputError
from hemoscope.core.home import home_folder
from hemoscope.sites.examples import Examples

FORMAT = 1
_NAME = re.compile(r"\w[\w .-]{0,62}(?<![ .])")


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    version: int
    created: str  # ISO 8601, UTC
    digest: str
    examples: Examples

    @property
    def stamp(self) -> str:
        return f"{self.name} v{self.version} {self.digest[:12]}"


def site_folder(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InputError(f"site {name!r}: a name has up to 63 letters, digits, spaces, dots and dashes")
    return home_folder() / "sites" / name


def site_names() -> list[str]:
    return sorted(path.parent.name for path in (home_folder() / "sites").glob("*/current"))


def versions(name: str) -> list[int]:
    return sorted(int(path.stem) for path in site_folder(name).glob("*.npz") if path.stem.isdecimal())


def current_version(name: str) -> int:
    try:
        return int((site_folder(name) / "current").read_text())
    except (OSError, ValueError):
        raise InputError(f"site {name!r}: no such profile; make it with `hemoscope site learn`") from None


def load_profile(name: str, version: int | None = None) -> Profile:
    version = version or current_version(name)
    path = site_folder(name) / f"{version}.npz"
    try:
        content = path.read_bytes()
        stored = dict(np.load(io.BytesIO(content), allow_pickle=False))
        written_as, created = int(stored.pop("format")), str(stored.pop("created"))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a readable site profile ({error})") from error
    if written_as > FORMAT:
        raise InputError(f"{path}: made by a newer hemoscope; upgrade to use it")
    return Profile(name, version, created, hashlib.sha256(content).hexdigest(), Examples(**stored))


def save_profile(name: str, examples: Examples) -> Profile:
    """Keep the examples as a new version, and use it. Earlier versions stay."""
    folder = site_folder(name)
    for level in (home_folder(), folder.parent, folder):
        level.mkdir(mode=0o700, parents=True, exist_ok=True)
    version = max(versions(name), default=0) + 1
    stamp = {"format": np.array(FORMAT), "created": np.array(datetime.now(UTC).isoformat(timespec="seconds"))}
    write_arrays(folder / f"{version}.npz", stamp | examples.columns())
    use_version(name, version)
    return load_profile(name, version)


def use_version(name: str, version: int) -> None:
    if version not in versions(name):
        raise InputError(f"site {name!r} has no version {version}")
    write_whole(site_folder(name) / "current", str(version).encode())


def roll_back(name: str) -> int:
    """Go back to the version before the one in use, and return it."""
    earlier = [version for version in versions(name) if version < current_version(name)]
    if not earlier:
        raise InputError(f"site {name!r} has no earlier version")
    use_version(name, earlier[-1])
    return earlier[-1]


def remove_site(name: str) -> None:
    current_version(name)
    shutil.rmtree(site_folder(name))


def write_arrays(path: Path, arrays: dict[str, NDArray[Any]]) -> None:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    write_whole(path, content.getvalue())
