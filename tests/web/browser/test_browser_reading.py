"""It can be read, on a laptop and on a phone."""

from playwright.sync_api import expect
from store.known_cells import BLASTS, photo
from web.browser.staff import CRITICAL, NORMAL, choose, on_a_phone, open_case, press

LONG_ID = "S-" + "0123456789" * 5
_CUT_OFF = """() => [...document.querySelectorAll("#top *, main *")]
  .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth + 1)
  .map((each) => each.outerHTML.slice(0, 80))"""


@on_a_phone
def test_no_page_is_wider_than_a_phone(page, colleague):
    list_id = colleague.list((LONG_ID, "88,55,12"), ("S-2", NORMAL), name=f"{LONG_ID}.csv")
    case_id = colleague.case(photo(2, BLASTS), specimen_id=f"{LONG_ID}b", clinician=LONG_ID)
    pages = {"": ".worklist", "cbc": "td", f"cbc/{list_id}": ".tubes", "new": "form", "settings": "h2"}
    for address, sign in (pages | {f"cases/{case_id}": ".tile"}).items():
        page.goto(f"/#/{address}")
        expect(page.locator(f"main:not([inert]) {sign}").first).to_be_visible()
        assert page.evaluate(_CUT_OFF) == [], address
    press(page, "History")
    expect(page.get_by_text("Created the case")).to_be_visible()
    assert page.evaluate(_CUT_OFF) == []


@on_a_phone
def test_an_error_and_a_repeat_are_in_view(page, colleague):
    page.goto("/#/new")
    press(page, "Start the case")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)

    open_case(page, colleague.case())
    choose(page, "Add photos", photo(0))
    expect(page.locator(".notice", has_text="repeats another photo")).to_be_in_viewport()


def test_every_alert_can_be_read_whole_and_pages_keep_their_own_place(page, colleague):
    list_id = colleague.list(*((f"S-{n}", "88,55,12") for n in range(22)))
    page.goto("/")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".alert")).to_have_count(22)
    last = page.locator(".alert .grow").last
    expect(last.locator("p")).to_contain_text(colleague.get("/alerts")["alerts"][-1]["lines"])
    assert last.evaluate("(text) => text.scrollHeight <= text.clientHeight")

    last.get_by_role("link").click()
    page.get_by_role("link", name="Show the whole list").click()
    expect(page.locator(".tubes .ends")).to_have_count(22)
    assert page.url.endswith(list_id)
    expect(page.locator("main")).to_have_js_property("scrollTop", 0)
    page.evaluate("history.go(-2)")
    expect(last).to_be_in_viewport()


def test_search_finds_cases_and_samples_and_is_there_after_back(page, colleague):
    colleague.case(photo(2, BLASTS), specimen_id="S-71")
    colleague.case(specimen_id="S-7", patient_id="P-2")
    colleague.list(("S-77", NORMAL))
    page.goto("/")
    page.get_by_role("searchbox").fill("s-7")
    found = page.locator(".worklist a")
    expect(found).to_have_text(["S-7", "S-71", "S-77"])
    found.last.click()
    expect(page.locator(".tubes")).to_contain_text("S-77")
    page.go_back()
    expect(found).to_have_text(["S-7", "S-71", "S-77"])
    expect(page.get_by_role("searchbox")).to_have_value("s-7")


def test_a_toast_leaves_the_labels_free_and_history_shows_the_cell(page, colleague):
    open_case(page, colleague.case())
    page.locator(".tile").first.click()
    page.keyboard.press("m")
    toast, body = page.locator(".toast").bounding_box(), page.locator(".case-body").bounding_box()
    assert toast["y"] + toast["height"] < body["y"]
    press(page, "History")
    page.get_by_role("row", name="Relabeled").get_by_role("button", name="Show cell").click()
    expect(page.locator(".field-panel strong")).to_have_text("Monocyte")


def test_a_list_has_the_sickest_first_and_prints_the_films_to_make(page, colleague):
    list_id = colleague.list(("S-1", NORMAL), ("S-2", "6.1,62,250"), ("S-3", "6.1,24,250"), ("S-4", CRITICAL))
    page.goto(f"/#/cbc/{list_id}")
    expect(page.locator(".tubes td.id strong")).to_have_text(["S-3", "S-4", "S-2", "S-1"])
    page.evaluate("window.print = () => {}")
    press(page, "Print the films to make")
    page.emulate_media(media="print")
    expect(page.locator(".tubes td.id strong:visible")).to_have_text(["S-3", "S-4", "S-2"])
