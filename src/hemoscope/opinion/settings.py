"""The second opinion's settings, from HEMOSCOPE_LLM_* variables."""

import math
import os
from dataclasses import dataclass, field

PREFIX = "HEMOSCOPE_LLM_"


class SettingsError(ValueError):
    """A variable is missing or wrong. The message never holds its value."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    model: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class Settings:
    endpoints: tuple[Endpoint, ...]  # the primary, then the fallback if there is one
    most_cells: int = 20
    timeout_s: float = 60
    proxy: str | None = field(default=None, repr=False)


def is_configured() -> bool:
    return bool(_variable("URL"))


def read_settings() -> Settings:
    primary = _endpoint("", _variable("URL"), _variable("KEY"))
    endpoints = [primary]
    if _variable("FALLBACK_URL") or _variable("FALLBACK_MODEL"):
        url = _variable("FALLBACK_URL") or _variable("URL")
        own_key = primary.key if url == _variable("URL") else ""  # one provider's key never goes to another
        endpoints.append(_endpoint("FALLBACK_", url, _variable("FALLBACK_KEY") or own_key))
    return Settings(
        tuple(endpoints),
        math.ceil(_number("MAX_CELLS", Settings.most_cells)),
        _number("TIMEOUT", Settings.timeout_s),
        _variable("PROXY") or None,
    )


def _variable(name: str) -> str:
    return os.environ.get(PREFIX + name, "").strip()


def _endpoint(role: str, url: str, key: str) -> Endpoint:
    if not url.lower().startswith(("http://", "https://")):
        raise SettingsError(f"{PREFIX}{role}URL must start with https:// or http://")
    if not (model := _variable(f"{role}MODEL")):
        raise SettingsError(f"{PREFIX}{role}MODEL is not set")
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{PREFIX}{role}KEY holds characters that a key cannot have")
    base, mark, query = url.partition("?")
    return Endpoint(f"{base.rstrip('/').removesuffix('/chat/completions')}/chat/completions{mark}{query}", model, key)


def _number(name: str, default: float) -> float:
    try:
        value = float(_variable(name) or default)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise SettingsError(f"{PREFIX}{name} must be a number above 0")
    return value
