"""Running the application until it is interrupted."""

import logging
import mimetypes
import os
import socket
import ssl
import sys
import tempfile
from dataclasses import replace

import uvicorn

from hemoscope.core.addresses import is_loopback, listen
from hemoscope.core.errors import InputError
from hemoscope.web.app import create_app
from hemoscope.web.service import Service
from hemoscope.web.settings import Settings
from hemoscope.web.tls import fingerprint, own_certificate


def serve(settings: Settings) -> None:
    os.umask(0o077)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and modules would not load
    with _listen(settings) as listener:
        settings = replace(settings, port=listener.getsockname()[1])
        service = Service(settings)
        tempfile.tempdir = str(service.store.originals.incoming)  # uploads are spooled privately, on the cases' disk
        cert = own_certificate(service.store.home) if settings.tls else settings.cert
        config = uvicorn.Config(
            create_app(service),
            ssl_certfile=cert,
            ssl_keyfile=settings.key,
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise InputError(f"{cert}: cannot use this certificate and its key ({error})") from error
        _greet(service)
        uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    try:
        listener = listen(settings.host, settings.port)
    except OSError as error:
        raise InputError(f"{settings.host}:{settings.port}: {error.strerror}. Try another --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small reply waits 40 ms for its body
    return listener


def _greet(service: Service) -> None:
    settings = service.settings
    print(f"hemoscope is at {settings.address} (Ctrl+C stops it). Its data is in {service.store.home}", flush=True)
    for link, address in service.links.addresses().items():
        print(f"Analyzers' results arrive by {link if link == 'folder' else link.upper()} at {address}", flush=True)
    if lis := service.links.lis:
        print(f"Signed results go to {lis.address}", flush=True)
    if settings.tls:
        print("A browser will warn once of its certificate. Go on if it shows this SHA-256 fingerprint:")
        print(f"  {fingerprint(own_certificate(service.store.home))}", flush=True)
    if secret := service.store.reserve.backing(service.store.accounts.first_link):
        print(
            f"Create the first account with this one-time link:\n\n  {settings.address}/#/setup/{secret}\n", flush=True
        )
    if not is_loopback(settings.host) and not settings.address.startswith("https:"):
        print("Warning: passwords and results cross the network unencrypted. Use --tls or --cert.", file=sys.stderr)
