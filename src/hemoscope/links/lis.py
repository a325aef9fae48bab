"""Sending a signed result to the laboratory information system, by MLLP or FHIR."""

import json
import re
import socket
import ssl
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, urlsplit

from hemoscope.core.addresses import is_loopback
from hemoscope.core.errors import InputError
from hemoscope.links import mllp
from hemoscope.links.envelope import Header
from hemoscope.links.wire import TooLong, Wire

if TYPE_CHECKING:
    import httpx

_MAX_REPLY_BYTES = 1 << 20
_MAX_REASON = 300
_ABOUT_THIS_RESULT = (400, 409, 412, 413, 422)  # other statuses concern the link, and would meet every result


@dataclass(frozen=True)
class Answer:
    outcome: Literal["accepted", "rejected", "failed"]  # what failed is tried again; a rejection needs a person
    reason: str = ""


@dataclass(frozen=True)
class Lis:
    url: str = field(repr=False)
    token: str = field(default="", repr=False)
    timeout_s: float = 20

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.hostname and parts.scheme in ("mllp", "https", "http") and parts.port != 0
        except ValueError:
            valid = False
        if not valid or (parts.scheme == "mllp" and not parts.port):
            raise InputError("HEMOSCOPE_LIS_URL: expected mllp://HOST:PORT, or the https:// base of a FHIR server")
        if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
            raise InputError("HEMOSCOPE_LIS_URL: a FHIR server on another machine needs https://")

    @property
    def format(self) -> Literal["hl7", "fhir"]:
        return "hl7" if urlsplit(self.url).scheme == "mllp" else "fhir"

    @property
    def address(self) -> str:
        """Without a password or a query, so that it can be shown."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def send(self, document: bytes) -> Answer:
        return self._send_hl7(document) if self.format == "hl7" else self._send_fhir(document)

    def _send_hl7(self, message: bytes) -> Answer:
        parts, control_id = urlsplit(self.url), (Header.of(message) or Header()).control_id
        try:
            with socket.create_connection((parts.hostname, parts.port or 0), self.timeout_s) as connection:
                wire, deadline = Wire(connection), time.monotonic() + self.timeout_s
                wire.send(mllp.block(message), within_s=self.timeout_s)
                while True:  # an acknowledgment of another message says nothing of this one
                    reply = mllp.read_block(wire, within_s=deadline - time.monotonic(), max_bytes=_MAX_REPLY_BYTES)
                    if answer := _hl7_answer(reply, control_id):
                        return answer
        except TimeoutError:
            return Answer("failed", "The LIS did not acknowledge it in time.")
        except (EOFError, TooLong):
            return Answer("failed", "The LIS hung up without acknowledging it.")
        except OSError as error:
            return Answer("failed", f"The LIS cannot be reached: {error.strerror}.")

    def _send_fhir(self, document: bytes) -> Answer:
        import httpx  # slow to import, and most servers never send anything

        headers = {"Content-Type": "application/fhir+json", "Accept": "application/fhir+json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        options: dict[str, Any] = {"timeout": self.timeout_s, "verify": self._certificates, "trust_env": False}
        try:
            return _fhir_answer(httpx.post(self.url, json=_transaction(document), headers=headers, **options))
        except httpx.TimeoutException:
            return Answer("failed", "The LIS did not answer in time.")
        except httpx.HTTPError as error:  # its text may hold the address, and so a password
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            return Answer(
                "failed", "The LIS's certificate is not trusted." if untrusted else "The LIS cannot be reached."
            )

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """The system's, which hold a hospital's own authority."""
        return ssl.create_default_context()


def _hl7_answer(reply: bytes, control_id: bytes) -> Answer | None:
    if (header := Header.of(reply)) is None:
        return None
    segments = [line.split(header.separator) for line in reply.splitlines()]
    _, code, acknowledged, text, *_ = [*next((each for each in segments if each[0] == b"MSA"), [b""]), b"", b"", b""]
    if code in (b"AA", b"CA"):
        return Answer("accepted") if acknowledged == control_id else None
    if code not in (b"AE", b"AR", b"CE", b"CR") or acknowledged not in (control_id, b""):  # it may not have got so far
        return None
    errors = [next(filter(None, reversed(each[1:9])), b"") for each in segments if each[0] == b"ERR"]
    errors += [each[3] for each in segments if each[0] == b"ERR" and len(each) > 3]
    said = [each.replace(header[2][:1], b" ").decode(errors="replace") for each in (text, *errors) if len(each) > 1]
    return _rejection(code.decode(), said)


def _transaction(document: bytes) -> dict[str, Any]:
    """An update by the report's identifier: a repeat changes nothing, and an amendment replaces its original."""
    report = json.loads(document)
    identifier = report["identifier"][0]
    search = quote(f"{identifier['system']}|{identifier['value']}", safe=":")
    entry = {"resource": report, "request": {"method": "PUT", "url": f"DiagnosticReport?identifier={search}"}}
    return {"resourceType": "Bundle", "type": "transaction", "entry": [entry]}


def _fhir_answer(reply: "httpx.Response") -> Answer:
    status = f"HTTP {reply.status_code}"
    if not reply.is_success and reply.status_code not in _ABOUT_THIS_RESULT:
        return Answer("failed", f"The LIS answered {status}.")
    try:
        refused, said = _fhir_complaints(reply.json() if reply.content else {})
    except (ValueError, TypeError, AttributeError):
        if reply.is_success:  # such as a proxy's sign-in page
            return Answer("failed", "The reply was not FHIR. Check the LIS's address.")
        refused, said = True, []
    return _rejection(status, said) if refused or not reply.is_success else Answer("accepted")


def _fhir_complaints(body: dict[str, Any]) -> tuple[bool, list[str]]:
    """A server may answer 200 and still refuse the entry."""
    responses = [entry.get("response", {}) for entry in body.get("entry", ())]
    outcomes = [body, *(response.get("outcome", {}) for response in responses)]
    issues = [each for outcome in outcomes for each in outcome.get("issue", ())]
    errors = [each for each in issues if each.get("severity") in ("error", "fatal")]
    refused = bool(errors) or any(not str(each.get("status", 200)).startswith("2") for each in responses)
    return refused, [str(each.get("diagnostics") or each.get("details", {}).get("text", "")) for each in errors]


def _rejection(code: str, said: list[str]) -> Answer:
    words = re.sub(r"[\x00-\x20]+", " ", "; ".join(dict.fromkeys(filter(None, said)))).strip()[:_MAX_REASON]
    return Answer("rejected", f"{words.encode(errors='replace').decode() or 'No reason was given'} ({code})")
