"""Nothing that is given is dropped in silence, and one specimen has one case."""

import re

from playwright.sync_api import expect
from store.known_cells import photo
from web.browser.staff import CRITICAL, NORMAL, PASSWORD, choose, counts, drop, on_a_phone, open_case, press


def test_every_dropped_cbc_file_is_read_or_named(page, colleague):
    page.goto("/#/cbc")
    odd = b"Sample ID,Farbstoff (g/L)\nS-3,41\n"
    drop(
        page.locator(".dropzone"), {"a.csv": counts(("S-1", NORMAL)), "b.csv": odd, "c.csv": counts(("S-2", CRITICAL))}
    )
    expect(page.get_by_role("link", name="c.csv")).to_be_visible()
    unread = page.locator(".given", has_text="b.csv")
    expect(unread).to_contain_text("reading option Columns")
    expect(unread).not_to_contain_text("--")

    page.get_by_label("Columns").fill("Farbstoff (g/L)=hb")
    press(page, "Read again")
    expect(page.get_by_role("heading", name="b.csv")).to_be_visible()
    assert {alert["title"] for alert in colleague.get("/alerts")["alerts"]} == {"S-2", "S-3"}


def test_a_count_inside_a_folder_is_used_and_a_stray_file_is_named(page, tmp_path):
    folder = tmp_path / "film"
    folder.mkdir()
    for name, content in {"1.jpg": photo(0), "cbc.csv": counts(("S-1", "6.1,138,1456")), "note.txt": b"Hi"}.items():
        (folder / name).write_bytes(content)
    page.goto("/#/new")
    page.locator("input[aria-label='Choose a folder']").set_input_files(folder)
    expect(page.locator(".given", has_text="note.txt")).to_contain_text("Not used")
    press(page, "Start the case")
    expect(page.locator(".cbc-values")).to_contain_text("1,456")
    expect(page.locator(".progress")).to_contain_text("From 1 photo")


def test_a_rerun_is_picked_by_its_row_and_a_typed_count_is_never_passed_over(page):
    page.goto("/#/new")
    page.get_by_label("Specimen ID").fill("S-1")
    press(page, "Type it in")
    page.get_by_label("Hb", exact=True).fill("77")
    drop(page.locator(".count-input"), {"rerun.csv": counts(("S-1", "6.1,138,18"), ("S-1", "6.1,138,212"))})
    press(page, "Start the case")
    expect(page.get_by_role("alert")).to_contain_text("both a CBC file and a typed count")
    page.get_by_label("Hb", exact=True).fill("")
    press(page, "Start the case")
    expect(page.get_by_role("alert")).to_contain_text("Choose the one")
    page.get_by_label("Which sample").select_option(index=2)
    press(page, "Start the case")
    expect(page.locator(".cbc-values")).to_contain_text("212")
    expect(page.locator(".progress")).to_contain_text("From 0 photos")


def test_a_form_outlasts_another_page_and_an_ended_sign_in(page, colleague):
    page.goto("/#/new")
    choose(page, "Choose photos", photo(0))
    page.get_by_label("Requesting clinician").fill("Ward 3")
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Requesting clinician")).to_have_value("Ward 3")

    page.context.clear_cookies()
    page.get_by_role("button", name="Start the case").dispatch_event("click")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.locator(".tally")).to_have_text("3 of 100 white cells")
    assert [line["clinician"] for line in colleague.cases()] == ["Ward 3"]


@on_a_phone
def test_a_photo_taken_offline_is_sent_when_the_network_is_back(page, colleague):
    open_case(page, colleague.case())
    page.context.set_offline(True)
    choose(page, "Take a photo", photo(1))
    expect(page.locator(".offline-note")).to_contain_text("1 change will be sent")
    page.context.set_offline(False)
    expect(page.locator(".tally")).to_have_text("6 of 100 white cells")
    expect(page.locator(".offline-note")).to_be_hidden()


def test_a_photo_that_waits_for_the_network_outlasts_its_page(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id)
    page.route(re.compile("/photos$|/healthz"), lambda route: route.abort())
    with page.expect_request("**/healthz"):
        choose(page, "Add photos", photo(1))
    kept = "import('/static/lib/kept-photos.js').then((module) => module.keptFor('Day shift'))"
    assert len(page.evaluate(kept)) == 1
    context = page.context
    page.close()

    open_case(page := context.new_page(), case_id)
    expect(page.locator(".tally")).to_have_text("6 of 100 white cells")
    assert page.evaluate(kept) == []


def test_the_oldest_list_can_be_reached(page, colleague):
    for day in range(51):
        colleague.list((f"S-{day}", NORMAL), name=f"day {day}.csv")
    page.goto("/#/cbc")
    press(page, "Next")
    expect(page.get_by_role("link", name="day 0.csv")).to_be_visible()


def test_a_list_given_twice_is_one_list_whose_row_shows_its_film(page, colleague):
    list_id = colleague.list(("S-1", CRITICAL), name="0.csv")
    case_id = colleague.case()
    page.goto("/#/cbc")
    choose(page, "Choose a CBC file", counts(("S-1", CRITICAL)), suffix="csv")
    page.wait_for_url(f"**/cbc/{list_id}")
    expect(page.get_by_role("link", name="Film open")).to_have_attribute("href", f"#/cases/{case_id}")
    assert colleague.get("/alerts")["total"] == 1


def test_new_case_offers_the_specimens_case_but_not_for_another_patient(page, colleague):
    colleague.case()
    page.goto("/#/new")
    choose(page, "Choose photos", photo(1))
    choose(page, "Choose a CBC file", counts(("S-1", NORMAL)), suffix="csv")
    page.get_by_label("Specimen ID").fill("s-1")
    page.get_by_label("Patient ID").fill("P-2")
    press(page, "Start the case")
    expect(page.get_by_role("alert")).to_contain_text("already has a case")
    press(page, "Add these to it")
    expect(page.locator("#toasts")).to_contain_text("patient P-1’s, not P-2’s")

    page.get_by_label("Patient ID").fill("P-1")
    press(page, "Add these to it")
    expect(page.locator(".tally")).to_have_text("6 of 100 white cells")
    expect(page.locator(".cbc-values")).to_contain_text("138")
    assert len(colleague.cases()) == 1
