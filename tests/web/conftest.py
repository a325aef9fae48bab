import socket
import threading

import pytest
import uvicorn
from fastapi.testclient import TestClient
from store.databases import database_url  # noqa: F401
from store.known_cells import known_cells

from hemoscope.store import passwords
from hemoscope.web.app import create_app
from hemoscope.web.service import Service
from hemoscope.web.settings import Settings


@pytest.fixture
def service(private_home, monkeypatch):
    """Its background threads are not started: a test calls `drain` to run the analysis."""
    monkeypatch.setattr(passwords, "_COST", (256, 8, 1))
    made = Service(Settings(max_upload_mb=2, webhook_url="", smtp_url=""), known_cells())
    yield made
    made.store.database.close()


@pytest.fixture
def stranger(service):
    return TestClient(create_app(service), base_url="http://127.0.0.1:8000/api/v1")


@pytest.fixture
def client(service, stranger):
    headers = {"Authorization": f"Bearer {service.store.accounts.new_token('script', 'test')}"}
    return TestClient(stranger.app, base_url=str(stranger.base_url), headers=headers)


@pytest.fixture
def address(service):
    """The service on a real loopback port, with its background threads."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(create_app(service), log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()
