"""How a phone gets to a case's live page, or what keeps it away."""

import base64
import socket
from typing import Any
from urllib.parse import urlsplit

import cv2
import psutil

from hemoscope.core.addresses import is_loopback
from hemoscope.web.settings import Settings

_MOST_LINKS = 3
_MODULE_PX = 6


def invitation(settings: Settings, case_id: str) -> dict[str, Any]:
    """The link holds no secret: the phone's user signs in."""
    addresses = [settings.address]
    if settings.host in ("0.0.0.0", "::") and not settings.url:  # a phone seldom knows a computer by its name
        scheme = urlsplit(settings.address).scheme
        addresses = [f"{scheme}://{each}:{settings.port}" for each in network_addresses()[:_MOST_LINKS]]
    obstacle = _obstacle(addresses)
    urls = [] if obstacle else [f"{address}/#/live/{case_id}" for address in addresses]
    return {"obstacle": obstacle, "self_signed": settings.tls, "links": [{"url": url, "qr": _qr(url)} for url in urls]}


def network_addresses() -> list[str]:
    """This computer's IPv4 addresses that another could use, those of a small network's router first."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = {
        entry.address
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET and not entry.address.startswith(("127.", "169.254."))
    }
    return sorted(found, key=lambda address: (not address.startswith("192.168."), address))


def _obstacle(addresses: list[str]) -> str | None:
    if not addresses:
        return "no_network"
    first = urlsplit(addresses[0])
    return "this_computer_only" if is_loopback(first.hostname or "") else None if first.scheme == "https" else "no_tls"


def _qr(text: str) -> str:
    modules = cv2.copyMakeBorder(cv2.QRCodeEncoder.create().encode(text), 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255,))
    picture = cv2.resize(modules, None, fx=_MODULE_PX, fy=_MODULE_PX, interpolation=cv2.INTER_NEAREST)
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", picture)[1].tobytes()).decode()
