"""The bench's day: results arrive, are phoned and filmed, and go to the LIS."""

from dataclasses import replace

import pytest
from links.peers import mllp_lis, orm, oru, send_hl7
from playwright.sync_api import expect
from store.known_cells import BLASTS, known_cells, photo
from web.browser.staff import press, record_call

from hemoscope.links.settings import LinkSettings
from hemoscope.web.service import Service


@pytest.fixture
def lis():
    with mllp_lis() as server:
        yield server


@pytest.fixture
def service(service, lis):
    return Service(replace(service.settings, links=LinkSettings(mllp_port=0), lis_url=lis.url), known_cells())


def scan(page, barcode):
    page.keyboard.type(barcode)
    page.keyboard.press("Enter")


def test_a_result_arrives_is_phoned_and_is_logged(page, service):
    page.goto("/#/today")
    expect(page.get_by_text("No sample in the last 24 hours")).to_be_visible()
    port = service.links.listeners["mllp"].port
    send_hl7(port, orm("S1", name="<b>Doe</b>"), oru("S1", PLT=9), oru("S2", "P2"), b"nonsense")
    expect(page.get_by_role("row", name="S1")).to_contain_text("<b>Doe</b>")
    press(page, "Acknowledge")
    page.get_by_label("They read the result back").check()
    record_call(page)
    expect(page.locator(".task-call")).to_have_count(0)
    press(page, "Done")
    expect(page.locator(".task-done")).to_have_count(2)

    scan(page, "S2")
    expect(page.get_by_role("dialog", name="S2")).to_contain_text("no other specimen")
    scan(page, "S9")
    expect(page.get_by_role("dialog")).to_contain_text("Start a film for S9?")
    page.goto("/#/calls")
    expect(page.get_by_role("row", name="S1")).to_contain_text("Dr Grey, ward 4Read back: Yes")
    page.goto("/#/inbox")
    expect(page.get_by_role("row", name="Unreadable")).to_contain_text("It is not HL7")
    press(page, "Dismiss")
    expect(page.get_by_text("No message needs anyone")).to_be_visible()


def test_a_scan_starts_a_film_that_has_its_history_and_reaches_the_lis(page, colleague, service, lis):
    colleague.case(photo(1, BLASTS), specimen_id="S0", patient_id="P1", collected_at="2027-01-01T07:00")
    before, now = oru("S0", at="20270101070000", PLT=150), oru("S1", PLT=60)
    send_hl7(service.links.listeners["mllp"].port, before, now)
    page.goto("/#/today")
    expect(page.get_by_role("row", name="S1")).to_contain_text("Platelets 150 to 60")
    scan(page, "S1")
    expect(page.locator(".summary").get_by_role("img", name="PLT: 150")).to_be_visible()
    press(page, "Patient")
    expect(page.locator(".film-pairs img[src]")).not_to_have_count(0)

    lis.replies.append("MSA|AE|{id}|Unknown order")
    colleague.change(page.url.rpartition("/")[2], "signatures")
    expect(page.locator(".notices")).to_contain_text("Unknown order")
    page.goto("/#/")
    press(page, "Send again")
    page.goto("/#/today")
    expect(page.get_by_role("row", name="S1")).to_contain_text("In the LIS.")
