from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from links.peers import send_hl7
from store.databases import database_url  # noqa: F401
from store.known_cells import known_cells

from hemoscope.links.settings import LinkSettings
from hemoscope.web.app import create_app
from hemoscope.web.service import Service
from hemoscope.web.settings import Settings


class Lab:
    """A service whose ports are open. Its inbox is read and its outbox sent only when the test says so."""

    def __init__(self, **settings):
        self.settings = Settings(links=LinkSettings(0, 0), webhook_url="", smtp_url="", lis_url="")
        self._start(**settings)

    def _start(self, **settings):
        self.settings = replace(self.settings, **settings)
        self.service = Service(self.settings, known_cells())
        self.store, self.links = self.service.store, self.service.links
        for listener in self.links.listeners.values():
            listener.start()
        headers = {"Authorization": f"Bearer {self.store.accounts.new_token('ada', 'test')}"}
        self.client = TestClient(create_app(self.service), base_url="http://127.0.0.1:8000/api/v1", headers=headers)

    def stop(self):
        for listener in self.links.listeners.values():
            listener.stop()
        self.store.database.close()

    def restart(self, **settings):
        self.stop()
        self._start(**settings)

    def port(self, link="mllp"):
        return self.links.listeners[link].port

    def read(self):
        while self.links.read_next():
            pass

    def receive(self, *messages, one_by_one=True):
        for batch in [[each] for each in messages] if one_by_one else [messages]:
            assert all(reply.startswith("MSA|AA") for reply in send_hl7(self.port(), *batch))
            self.read()

    def get(self, path):
        return self.client.get(path).raise_for_status().json()

    def post(self, path, body=None):
        reply = self.client.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def today(self):
        return {each["id"]: each for each in self.post("/today", {"limit": 200})["samples"]}

    def alerts(self):
        return {each["title"]: each for each in self.get("/alerts")["alerts"]}

    def film(self, specimen):
        sample = self.today()[specimen]
        return self.post(f"/cbc-lists/{sample['list_id']}/samples/{sample['row']}/case")["id"]

    def sign(self, case_id, **signature):
        return self.post(f"/cases/{case_id}/signatures?revision={self.get(f'/cases/{case_id}')['revision']}", signature)


@pytest.fixture
def lab(private_home, database_url):  # noqa: F811
    made = Lab()
    yield made
    made.stop()
