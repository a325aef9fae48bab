"""Which ways in a server opens. All are off unless asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hemoscope.links.access import Access


@dataclass(frozen=True)
class LinkSettings:
    mllp_port: int | None = None
    astm_port: int | None = None
    watch: Path | None = None
    access: Access = field(default_factory=Access)
    reading: Mapping[str, Any] = field(default_factory=dict)  # options of `screen_cbc`
