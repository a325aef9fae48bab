"""Alerts, sent to stand-in servers on loopback."""

import socketserver
import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler

from store.known_cells import BLASTS, analyzed_case, photo

from hemoscope.store import alerts, schema
from hemoscope.store.accounts import User
from hemoscope.web.notify import send_next
from hemoscope.web.settings import Settings


class FlakyWebhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response_only(503 if len(self.server.received) == 1 else 204)
        self.end_headers()


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.received.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def listening(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1], server.received
        finally:
            server.shutdown()


def test_each_recipient_gets_one_message_without_patient_details(service, monkeypatch):
    with listening(FlakyWebhook) as (hook_port, posts), listening(Mailbox) as (mail_port, mails):
        urls = {"webhook_url": f"http://127.0.0.1:{hook_port}/", "smtp_url": f"smtp://127.0.0.1:{mail_port}"}
        settings = Settings(**urls, mail_from="lab@example.org")
        service.store.channels = settings.channels
        details = {"specimen_id": "SECRET-1", "patient_id": "SECRET-2", "clinician_email": "ward@example.org"}
        case = analyzed_case(service.store, User("1", "reviewer", False), photo(2, BLASTS), **details)
        for hours in range(3):
            monkeypatch.setattr(alerts, "now", lambda hours=hours: schema.now() + timedelta(hours=hours))
            while send_next(alerts.Outbox(service.store.database), settings):
                pass
    assert (len(posts), len(set(posts)), len(mails)) == (2, 1, 1)
    assert "To: ward@example.org" in mails[0]
    for message in posts + mails:
        assert case.id in message and "SECRET" not in message and "blast" not in message
