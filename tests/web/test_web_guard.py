import re

import pytest

from hemoscope.web.settings import Settings
from hemoscope.web.throttle import Throttle

ROOT = "http://127.0.0.1:8000"
PASSWORD = "a long enough password"
PAGE = {"X-Hemoscope-Page": "1"}


@pytest.fixture
def browser(service, stranger):
    link = service.store.accounts.first_link()
    reply = stranger.post("/password", json={"link": link, "name": "Lead", "password": PASSWORD})
    assert {"httponly", "samesite=strict"} <= set(reply.headers["set-cookie"].lower().split("; "))
    return stranger


def test_every_route_but_three_needs_a_token(stranger):
    paths = stranger.get(f"{ROOT}/openapi.json").json()["paths"]
    headers = {"Authorization": "Bearer wrong"}
    unguarded = {
        (method, path)
        for path, methods in paths.items()
        for method in methods
        if stranger.request(method, ROOT + re.sub(r"{\w+}", "1", path), headers=headers).status_code != 401
    }
    assert unguarded == {("get", "/healthz"), ("post", "/api/v1/session"), ("post", "/api/v1/password")}


def test_a_foreign_host_header_is_refused(client):
    assert client.get("/labels", headers={"Host": "localhost:1234"}).status_code == 200
    for host in ("other.example", "127.0.0.1.other.example", "other.example@127.0.0.1", "[", ""):
        assert client.get(f"{ROOT}/healthz", headers={"Host": host}).status_code == 400
    lab = Settings(host="0.0.0.0", url="https://films.lab.example")
    assert [lab.answers_to(name) for name in ("films.lab.example", "192.0.2.7", "other.example")] == [True, True, False]


def test_a_cookie_alone_changes_nothing(browser):
    assert browser.get("/session").json()["name"] == "Lead"
    assert browser.post("/tokens").status_code == 403
    assert browser.post("/tokens", headers=PAGE | {"Origin": "http://127.0.0.1:9999"}).status_code == 403
    assert browser.post("/tokens", headers=PAGE | {"Origin": ROOT}).status_code == 201
    cookies = dict(browser.cookies)
    browser.delete("/session", headers=PAGE)
    browser.cookies = cookies
    assert browser.get("/session").status_code == 401


def test_only_administrators_manage_users(client, browser):
    assert client.post("/users", json={"name": "script", "admin": True}).status_code == 403
    assert browser.patch("/users", json={"name": "script", "disabled": True}, headers=PAGE).status_code == 204
    assert client.get("/labels").status_code == 401


def test_guessing_is_stopped_even_for_the_right_password(browser):
    def sign_in(name, password):
        return browser.post("/session", json={"name": name, "password": password}).status_code

    assert {sign_in("Lead", PASSWORD) for _ in range(40)} == {204}
    assert [sign_in("Lead", "wrong") for _ in range(6)] == [401] * 5 + [429]
    assert sign_in(" LEAD", PASSWORD) == 429
    assert 429 in [sign_in(f"name {n}", "wrong") for n in range(30)]


def test_the_wait_doubles_and_then_ends():
    now = [0]
    throttle = Throttle(free_tries=1, clock=lambda: now[0])
    assert [throttle.wait_s("a"), throttle.wait_s("a"), throttle.wait_s("b")] == [0, 15, 0]
    now[0] = 15
    assert [throttle.wait_s("a"), throttle.wait_s("a")] == [0, 30]


def test_uploads_are_limited(client):
    assert client.post("/cases", files={"files": ("a.jpg", bytes(3 << 20))}).status_code == 413
    assert client.post("/cases", files={"files": ("a.jpg", bytes(3 << 19))}).status_code == 202
    assert client.post("/worklist", json={"query": "x" * (2 << 20)}).status_code == 413


def test_pages_load_nothing_from_elsewhere_and_results_are_not_cached(client):
    for page in ("/", "/docs"):
        reply = client.get(ROOT + page)
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        for link in re.findall(r'(?:src|href)="(.*?)"', reply.text):
            assert link.startswith("/static/") and client.get(ROOT + link).status_code == 200
    assert client.post("/worklist", json={}).headers["cache-control"] == "no-store"
