"""The page says only what is true."""

from playwright.sync_api import expect
from store.known_cells import BLANK, photo
from web.browser.staff import CRITICAL, NORMAL, choose, gallery, lose_first_reply, open_case, press, record_call

from hemoscope.store.outbox import Channels
from hemoscope.web import notify


def test_a_change_whose_reply_is_lost_is_made_once_and_shown(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id)
    lose_first_reply(page, "**/corrections?*")
    page.locator(".tile").first.click()
    page.keyboard.press("m")
    expect(gallery(page, "Monocyte")).to_have_count(1)
    expect(page.locator(".toast.error")).to_have_count(0)
    assert colleague.actions(case_id).count("relabel") == 1

    page.get_by_role("link", name="Settings").click()
    press(page, "Create a token")
    lose_first_reply(page, "**/tokens")
    page.get_by_label("Name").fill("Analyzer link")
    page.get_by_role("button", name="Create", exact=True).dblclick()
    token = page.get_by_role("textbox", name="Your new token").input_value()
    expect(page.get_by_role("cell", name="Analyzer link")).to_have_count(1)
    assert colleague.api.get("/session", headers={"Authorization": f"Bearer {token}"}).json()["name"] == "Day shift"


def test_cancel_leaves_no_case_even_if_the_upload_had_arrived(page, colleague):
    arrived = []
    page.route("**/api/v1/cases", lambda route: arrived.append(route.fetch().status))  # and its reply never comes
    page.goto("/#/new")
    page.get_by_label("Specimen ID").fill("S-1")
    press(page, "Start the case")
    while not arrived:
        page.wait_for_timeout(20)
    assert len(colleague.cases()) == 1
    press(page, "Cancel")
    expect(page.locator("#toasts")).to_contain_text("No case was made")
    assert colleague.cases() == []


def test_values_are_shown_as_the_analyzer_gave_them(page, colleague):
    page.goto(f"/#/cbc/{colleague.list(('S-1', '>440,69.6,1456'))}")
    expect(page.locator("td.value")).to_have_text(["Hb 69.6", "WBC >440", "PLT 1,456"])
    page.goto(f"/#/cases/{colleague.case(specimen_id='S-2', age_years=2 / 365.25)}")
    expect(page.locator(".identity")).to_contain_text("2 days")


def test_a_failed_message_stays_until_someone_deals_with_it(page, colleague, service, monkeypatch):
    monkeypatch.setattr(notify, "_mail", lambda *_: "the mail server refused it")
    service.store.channels = Channels(mail=True)
    list_id = colleague.list(("S-1", CRITICAL), clinician_email="ward@lab.example")
    page.goto(f"/#/cbc/{list_id}")
    failure = page.locator(".alert", has_text="ward@lab.example")
    press(page, "Acknowledge")
    record_call(page)
    expect(page.locator(".acknowledged")).to_be_visible()
    expect(failure).to_contain_text("refused")
    page.get_by_role("link", name="Worklist").click()
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    press(page, "I have told them")
    expect(failure).to_have_count(0)


def test_a_late_answer_never_stands_for_a_newer_image(page):
    held = []
    page.route("**/api/v1/cells", lambda route: held.append(route), times=1)
    page.goto("/#/cell")
    with page.expect_request("**/api/v1/cells"):
        choose(page, "Choose an image", photo(0))
    choose(page, "Choose an image", BLANK[:50], suffix="png")
    answer = page.locator(".card", has_text="0.png")
    expect(answer).not_to_contain_text("Looking")
    with page.expect_response("**/api/v1/cells"):
        held[0].fulfill(json={"reason": "The earlier image."})
    expect(page.locator("main")).not_to_contain_text("The earlier image")
    expect(answer).to_be_visible()


def test_what_was_deleted_does_not_look_alive(page, colleague):
    case_id, list_id = colleague.case(), colleague.list(("S-2", NORMAL))
    for address, path, sign in (
        (f"cases/{case_id}", f"/cases/{case_id}", ".tile"),
        (f"cbc/{list_id}", f"/cbc-lists/{list_id}", ".tubes"),
    ):
        page.goto(f"/#/{address}")
        expect(page.locator(sign).first).to_be_visible()
        colleague.api.delete(path).raise_for_status()
        expect(page.get_by_role("heading")).to_contain_text(["deleted"])
        expect(page.locator(sign)).to_have_count(0)


def test_a_case_with_nothing_readable_cannot_be_signed(page, colleague):
    page.goto(f"/#/cases/{(case_id := colleague.case(BLANK))}")
    press(page, "Sign")
    expect(page.locator("#toasts")).to_have_text(colleague.review(case_id)["unsignable"])
    expect(page.get_by_role("dialog")).to_have_count(0)
