"""How one laboratory wants its reports."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from annotated_types import MaxLen

from hemoscope.core.errors import InputError


@dataclass(frozen=True)
class Lab:
    name: Annotated[str, MaxLen(120)] = ""
    address: Annotated[str, MaxLen(300)] = ""  # and whatever else stands under the name
    time_zone: Annotated[str, MaxLen(64)] = ""  # such as Africa/Kampala; by default the computer's
    hemoglobin_unit: Literal["g/L", "g/dL"] = "g/L"
    count_unit: Literal["10^9/L", "10^3/uL"] = "10^9/L"
    paper: Literal["A4", "letter"] = "A4"
    evidence_page: bool = False

    def __post_init__(self) -> None:
        try:
            self._zone()
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise InputError(f"'{self.time_zone}' is no time zone; write one such as Africa/Kampala") from error

    def local(self, moment: datetime) -> datetime:
        """On the lab's clock. A time without a zone is taken to be on it already.

        >>> Lab(time_zone="Asia/Kolkata").local(datetime.fromisoformat("2026-03-04T20:00Z")).isoformat()
        '2026-03-05T01:30:00+05:30'
        """
        zone = self._zone()
        return moment.replace(tzinfo=zone) if zone and not moment.tzinfo else moment.astimezone(zone)

    def time_text(self, moment: datetime) -> str:
        return f"{self.local(moment):%Y-%m-%d %H:%M}"

    def _zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None
