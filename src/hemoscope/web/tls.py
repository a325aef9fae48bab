"""A certificate of the server's own making, since a phone gives its camera only to a page that comes over TLS."""

import ipaddress
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hemoscope.store.originals import create_private_file
from hemoscope.web.phones import network_addresses

_VALID, _RENEWED_BEFORE = timedelta(days=397), timedelta(days=30)  # browsers refuse a longer one


def own_certificate(home: Path) -> Path:
    """A PEM file with the key. It is kept while it fits, so that each browser warns of it only once."""
    path = home / "tls" / "server.pem"
    addresses = map(ipaddress.ip_address, ["127.0.0.1", "::1", *network_addresses()])
    hosts = dict.fromkeys(["localhost", socket.gethostname()])
    names = [*(x509.DNSName(host) for host in hosts if host.isascii()), *map(x509.IPAddress, addresses)]
    if not (path.exists() and _fits(x509.load_pem_x509_certificate(path.read_bytes()), names)):
        content = _self_signed(names)
        path.unlink(missing_ok=True)
        with create_private_file(path) as file:
            file.write(content)
    return path


def fingerprint(path: Path) -> str:
    return x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def _fits(certificate: x509.Certificate, names: list[x509.GeneralName]) -> bool:
    named = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return set(names) <= set(named) and certificate.not_valid_after_utc > datetime.now(UTC) + _RENEWED_BEFORE


def _self_signed(names: list[x509.GeneralName]) -> bytes:
    key, since = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - timedelta(days=1)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "hemoscope")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), since, since + _VALID)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + secret
