"""How a server is set up: its command line, and the environment for what may hold a secret."""

import os
import socket
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from hemoscope.core.addresses import as_address, is_loopback
from hemoscope.core.errors import InputError
from hemoscope.links.lis import Lis
from hemoscope.links.settings import LinkSettings
from hemoscope.store.outbox import Channels

MB = 1 << 20


def _environment(name: str) -> str:
    return field(default_factory=lambda: os.environ.get(name, ""), repr=False)


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    url: str | None = None  # the address that users type, where that is not http://host:port
    cert: Path | None = None
    key: Path | None = None
    models: Path | None = None
    site: str | None = None
    limits: Path | None = None
    max_upload_mb: int = 4096
    tls: bool = False  # with a certificate of its own making
    camera_folder: Path | None = None
    links: LinkSettings = field(default_factory=LinkSettings)
    lis_url: str = _environment("HEMOSCOPE_LIS_URL")
    lis_token: str = _environment("HEMOSCOPE_LIS_TOKEN")
    webhook_url: str = _environment("HEMOSCOPE_WEBHOOK_URL")
    smtp_url: str = _environment("HEMOSCOPE_SMTP_URL")
    mail_from: str = _environment("HEMOSCOPE_MAIL_FROM")

    def __post_init__(self) -> None:
        _check_url("--url", self.url, "http", "https")
        _check_url("HEMOSCOPE_WEBHOOK_URL", self.webhook_url, "http", "https")
        _check_url("HEMOSCOPE_SMTP_URL", self.smtp_url, "smtp", "smtps")
        if self.smtp_url and not self.mail_from:
            raise InputError("HEMOSCOPE_MAIL_FROM: sending mail needs the sender's address")
        if self.key and not self.cert:
            raise InputError("--key: needs --cert too")
        if self.tls and self.cert:
            raise InputError("--tls: it makes a certificate, so leave it out when you give --cert")
        if self.camera_folder and not self.camera_folder.is_dir():
            raise InputError(f"{self.camera_folder}: no such folder")

    @property
    def channels(self) -> Channels:
        return Channels(webhook=bool(self.webhook_url), mail=bool(self.smtp_url), lis=bool(self.lis_url))

    @property
    def lis(self) -> Lis | None:
        return Lis(self.lis_url, self.lis_token) if self.lis_url else None

    @property
    def address(self) -> str:
        """Where links point."""
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        own = f"{'https' if self.cert or self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"
        return (self.url or own).rstrip("/")

    def answers_to(self, name: str) -> bool:
        """A foreign name in the Host header is how a web page reaches a local server through its own DNS."""
        if name in ("localhost", "127.0.0.1", "::1", self.host.lower(), urlsplit(self.address).hostname):
            return True
        return not is_loopback(self.host) and as_address(name) is not None


def _check_url(name: str, url: str | None, *schemes: str) -> None:
    try:
        parts = urlsplit(url or "")
        valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if url and not valid:
        raise InputError(f"{name}: expected an address that starts with {' or '.join(f'{s}://' for s in schemes)}")
