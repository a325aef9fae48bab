"""Alerts, sent to real servers on loopback that accept, refuse or hang."""

import asyncio
import json
import socket
import ssl
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from store.known_cells import BLASTS, analyzed_case, photo

from hemoscope.store import outbox, schema
from hemoscope.store.accounts import User
from hemoscope.web import notify
from hemoscope.web.settings import Settings

DETAILS = {"specimen_id": "SECRET-1", "patient_id": "SECRET-2", "clinician_email": "ward@example.org"}


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.received.append((self.headers["Idempotency-Key"], body))
        if self.server.mood == "hang":
            self.server.closing.wait()
            return
        self.send_response_only(204 if self.server.mood == "accept" else 503)
        self.end_headers()


class Mailbox:
    def __init__(self):
        self.mood, self.received = "accept", []

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if self.mood == "hang":
            await asyncio.Event().wait()
        envelope.rcpt_tos.append(address)
        return "250 OK" if self.mood == "accept" else "550 No such user"

    async def handle_DATA(self, _server, session, envelope):
        self.received.append((session.ssl is not None, envelope.content.decode()))
        return "250 OK"


@pytest.fixture
def webhook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.mood, server.received, server.closing = "accept", [], threading.Event()
        server.settings = Settings(webhook_url=f"http://127.0.0.1:{server.server_port}/", smtp_url="")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def mailbox(request):
    """It insists on STARTTLS and a password, unless the test asks for a plain one."""
    box, secure = Mailbox(), {}
    box.authority = trustme.CA()
    if getattr(request, "param", "") != "plain":
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        box.authority.issue_cert("127.0.0.1").configure_cert(tls)
        secure = {"tls_context": tls, "require_starttls": True, "auth_required": True}
        secure["authenticator"] = lambda *given: AuthResult(success=given[-1].password == b"p@ss", handled=False)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"smtp://{'lab:p%40ss@' if secure else ''}127.0.0.1:{port}"
    box.settings = Settings(webhook_url="", smtp_url=url, mail_from="lab@example.org")
    controller = Controller(box, "127.0.0.1", port, server_hostname="mail", ready_timeout=30, **secure)
    controller.start()
    yield box
    controller.stop()


@pytest.fixture
def send(service, client, monkeypatch):
    """Raises an alert at its first call. Each call sends what is due an hour later, and gives the errors on show."""
    hours = []

    def send_due(server):
        if not hours:
            service.store.channels = server.settings.channels
            analyzed_case(service.store, User("1", "reviewer", False), photo(2, BLASTS), **DETAILS)
        hours.append(1)
        monkeypatch.setattr(outbox, "now", lambda: schema.now() + timedelta(hours=len(hours)))
        monkeypatch.setattr(notify, "_TIMEOUT_S", 1 if server.mood == "hang" else 30)
        due = outbox.Outbox(service.store.database, webhook=bool(server.settings.webhook_url))
        while notify.send_next(due, server.settings):
            pass
        return [each["error"] for alert in client.get("/alerts").json()["undelivered"] for each in alert["deliveries"]]

    return send_due


def test_a_webhook_that_refuses_or_hangs_is_tried_until_it_accepts(webhook, send, client):
    for webhook.mood, errors in (("refuse", ["HTTP 503"]), ("hang", ["no answer in time"]), ("accept", []), ("", [])):
        assert send(webhook) == errors
    ((key, body),) = set(webhook.received)
    (alert,) = client.get("/alerts").json()["alerts"]
    assert len(webhook.received) == 3 and key == json.loads(body)["id"] == alert["id"]
    assert alert["case_id"] in body and "SECRET" not in body and "blast" not in body


def test_a_mail_server_that_refuses_or_hangs_is_tried_until_it_accepts(mailbox, send):
    refused = ["the mail server refused this address"]
    for mailbox.mood, errors in (("refuse", refused), ("hang", ["no answer in time"]), ("accept", []), ("", [])):
        assert send(mailbox) == errors
    ((encrypted, mail),) = mailbox.received
    assert encrypted and "To: ward@example.org" in mail and "SECRET" not in mail and "blast" not in mail


def test_a_failed_mail_outlasts_the_acknowledgment_until_someone_deals_with_it(mailbox, send, client):
    mailbox.mood = "refuse"
    send(mailbox)
    alert = "/alerts/" + client.get("/alerts").json()["alerts"][0]["id"]
    client.post(f"{alert}/acknowledgment")
    assert client.post(f"{alert}/resend").status_code == 204 and send(mailbox)
    client.post(f"{alert}/follow-up")
    mailbox.mood = "accept"
    assert send(mailbox) == mailbox.received == []


def test_a_mail_server_on_another_machine_must_prove_who_it_is(mailbox, send, monkeypatch):
    monkeypatch.setattr(notify, "is_loopback", lambda _host: False)
    assert send(mailbox) == ["the server's certificate is not trusted"]
    with mailbox.authority.cert_pem.tempfile() as trusted:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert send(mailbox) == [] and len(mailbox.received) == 1


@pytest.mark.parametrize("mailbox", ["plain"], indirect=True)
def test_only_a_relay_on_this_machine_may_go_without_encryption(mailbox, send, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(notify, "is_loopback", lambda _host: False)
        assert "no encryption" in send(mailbox)[0] and not mailbox.received
    assert send(mailbox) == [] and len(mailbox.received) == 1


def test_a_message_that_was_queued_under_other_settings_says_so(service, client):
    service.store.channels = outbox.Channels(webhook=True, mail=True)
    analyzed_case(service.store, User("1", "reviewer", False), photo(2, BLASTS), **DETAILS)
    for webhook in (True, False):
        notify.send_next(outbox.Outbox(service.store.database, webhook=webhook), service.settings)
    errors = [each["error"] for each in client.get("/alerts").json()["undelivered"][0]["deliveries"]]
    assert errors == ["this server has no mail set up", "this server has no webhook set up"]
