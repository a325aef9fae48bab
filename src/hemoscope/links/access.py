"""Who may send, how much, and for how long. These protocols have no sign-in."""

import ipaddress
from dataclasses import dataclass
from functools import cached_property

from hemoscope.core.addresses import is_loopback
from hemoscope.core.errors import InputError

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    allowed: tuple[str, ...] = ()  # addresses or networks
    max_mb: int = 4  # of a message; some hold pictures of scattergrams
    idle_s: float = 900  # between messages
    transfer_s: float = 30  # for a message that has begun, or for ASTM's next frame
    max_connections: int = 64

    def __post_init__(self) -> None:
        if not self._networks and not is_loopback(self.host):
            raise InputError(
                f"--link-host {self.host}: analyzers do not sign in, so list their addresses with --allow ADDRESS"
            )

    @property
    def max_bytes(self) -> int:
        return self.max_mb << 20

    def admits(self, sender: str) -> bool:
        """Where there is a list, only it counts, even for this machine."""
        address = ipaddress.ip_address(sender)
        return any(address in network for network in self._networks) if self._networks else address.is_loopback

    @cached_property
    def _networks(self) -> list[Network]:
        return [_network(each.strip()) for entry in self.allowed for each in entry.split(",")]


def _network(text: str) -> Network:
    try:
        network = ipaddress.ip_network(text)
    except ValueError as error:
        raise InputError(f"--allow {text}: expected an address or a network, as 10.0.0.21 or 10.0.0.0/28") from error
    if network.prefixlen == 0:
        raise InputError(f"--allow {text}: that is every address; list those of the analyzers and the LIS")
    return network
