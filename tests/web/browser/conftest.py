import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from web.browser.staff import LAPTOP, PASSWORD, Colleague

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def chromium():
    if (path := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visitor(chromium, address, request):
    """Not signed in. Any script error, policy violation or outside request fails the test."""
    context = chromium.new_context(base_url=address, **getattr(request, "param", LAPTOP))
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def page(visitor, service):
    """Signed in as the administrator, Day shift."""
    account = {"link": service.store.accounts.first_link(), "name": "Day shift", "password": PASSWORD}
    assert visitor.request.post("/api/v1/password", data=account).ok
    return visitor


@pytest.fixture
def colleague(page, service, address):
    token = service.store.accounts.new_token("Night shift", "test")
    with httpx.Client(base_url=f"{address}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=30) as api:
        yield Colleague(api)
