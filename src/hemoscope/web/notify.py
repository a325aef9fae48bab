"""Sending alerts by webhook and e-mail. A message holds a link and nothing about the patient."""

import hashlib
import smtplib
import socket
import ssl
from email.message import EmailMessage
from email.utils import formatdate
from typing import Any
from urllib.parse import unquote, urlsplit

from hemoscope.core.addresses import is_loopback
from hemoscope.store.alerts import public_id
from hemoscope.store.database import Record
from hemoscope.store.outbox import WEBHOOK, Outbox
from hemoscope.web.errors import log
from hemoscope.web.settings import Settings

_TIMEOUT_S = 10
_CAUSES: dict[type[BaseException], str] = {
    TimeoutError: "no answer in time",
    ConnectionRefusedError: "the connection was refused",
    socket.gaierror: "the server's name is unknown",
    ssl.SSLCertVerificationError: "the server's certificate is not trusted",
    smtplib.SMTPAuthenticationError: "the mail server refused the password",
    smtplib.SMTPRecipientsRefused: "the mail server refused this address",
    smtplib.SMTPNotSupportedError: "the mail server offers no encryption or no sign-in",
    smtplib.SMTPResponseException: "the mail server refused the message",
}


def send_next(outbox: Outbox, settings: Settings) -> bool:
    """Try the next message that is due, and say whether there was one."""
    if (message := outbox.claim()) is None:
        return False
    try:
        error = (_post if message.recipient == WEBHOOK else _mail)(message, settings)
    except Exception as failure:  # whatever it was, the message is tried again
        error = _in_words(failure)
    if error:
        log.warning("Alert %s was not delivered: %s", message.alert_id, error)
    outbox.settle(message, error)
    return True


def _in_words(failure: BaseException) -> str:
    """From its type alone, or that of its cause: its text may hold a password."""
    if known := next((words for kind, words in _CAUSES.items() if isinstance(failure, kind)), None):
        return known
    cause = failure.__cause__ or failure.__context__
    return _in_words(cause) if cause else f"the connection failed: {type(failure).__name__}"


def _link(message: Record, settings: Settings) -> str:
    return f"{settings.address}/#/" + (f"cases/{message.case_id}" if message.case_id else f"cbc/{message.list_id}")


def _post(message: Record, settings: Settings) -> str | None:
    if not settings.webhook_url:  # as after a restore on another machine
        return "this server has no webhook set up"
    import httpx  # slow to import, and most servers never send anything

    link = _link(message, settings)
    body = {
        "id": public_id(message),
        "level": "urgent",
        "kind": "case" if message.case_id else "cbc",
        "created_at": message.created_at.isoformat(),
        "url": link,
        "text": f"An urgent screening result awaits acknowledgment: {link}",
    }
    headers = {"Idempotency-Key": message.alert_id}
    options: dict[str, Any] = {"json": body, "headers": headers, "timeout": _TIMEOUT_S, "trust_env": False}
    with httpx.stream("POST", settings.webhook_url, **options) as reply:  # its body may never end, so it is not read
        return None if reply.is_success else f"HTTP {reply.status_code}"


def _mail(message: Record, settings: Settings) -> str | None:
    if not settings.smtp_url:
        return "this server has no mail set up"
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Date"] = settings.mail_from, message.recipient, formatdate(localtime=True)
    mail["Subject"] = "Urgent screening result"
    # The same on every try, so that a mail server can drop a repeat.
    mail["Message-ID"] = (
        f"<{hashlib.sha256(f'{message.alert_id}{message.recipient}'.encode()).hexdigest()[:32]}@hemoscope>"
    )
    mail.set_content(
        f"A sample that you requested has an urgent screening result.\n\n{_link(message, settings)}\n\n"
        "Open the link or call the laboratory. The result is preliminary until it is signed.\n"
    )
    server = urlsplit(settings.smtp_url)
    host, tls = server.hostname or "", ssl.create_default_context()
    with (
        smtplib.SMTP_SSL(host, server.port or 465, timeout=_TIMEOUT_S, context=tls)
        if server.scheme == "smtps"
        else smtplib.SMTP(host, server.port or 587, timeout=_TIMEOUT_S)
    ) as smtp:
        smtp.ehlo_or_helo_if_needed()
        if server.scheme == "smtp" and not is_loopback(host):
            smtp.starttls(context=tls)
        elif server.scheme == "smtp" and smtp.has_extn("starttls"):
            # A relay on this machine may insist on it, but seldom has a certificate for `localhost`.
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            smtp.starttls(context=tls)
        if server.username:
            smtp.login(unquote(server.username), unquote(server.password or ""))
        smtp.send_message(mail)
    return None
