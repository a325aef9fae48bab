"""The whole path in headless Chromium, as a technologist takes it."""

import pytest
from playwright.sync_api import expect
from store.known_cells import BLANK, BLASTS, photo
from web.browser.staff import PASSWORD, choose, gallery, press, record_call

MARKUP = "<img src=x onerror=alert(1)>"


def test_from_the_first_link_through_corrections_to_a_signed_pdf(visitor, service):
    page = visitor
    page.goto(f"/#/setup/{service.store.accounts.first_link()}")
    page.get_by_label("Your name").fill("Day shift")
    for label in ("Password", "Repeat it"):
        page.get_by_label(label).fill(PASSWORD)
    press(page, "Continue")
    page.get_by_role("link", name="New case").click()
    choose(page, "Choose photos", photo(0))
    page.get_by_label("Requesting clinician").fill(MARKUP)
    press(page, "Type it in")
    for name, value in (("Hb", "138"), ("WBC", "6,1"), ("Platelets", "250")):
        page.get_by_label(name, exact=True).fill(value)
    press(page, "Start the case")
    expect(page.locator(".tally")).to_have_text("3 of 100 white cells")
    expect(page.locator(".identity")).to_contain_text(MARKUP)
    expect(page.locator(".cbc-values")).to_contain_text("6.1")

    choose(page, "Add photos", photo(1), BLANK)
    expect(page.locator(".tally")).to_have_text("6 of 100 white cells")
    expect(page.locator(".notices")).to_contain_text("photograph the monolayer")

    # By keyboard alone, faster than the server answers: each key takes the next cell.
    for key in ("ArrowRight", "m", "e", "Delete", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".tile.reviewed")).to_have_count(3)
    expect(page.locator(".tally")).to_have_text("5 of 100 white cells")
    for key in "zz":
        page.keyboard.press(key)
    expect(page.locator(".tally")).to_have_text("6 of 100 white cells")
    expect(gallery(page, "Monocyte")).to_have_count(1)

    gallery(page, "Lymphocyte").first.click()
    expect(page.locator(".inspector img")).not_to_have_js_property("naturalWidth", 0)
    gallery(page, "Lymphocyte").last.click(modifiers=["Shift"])
    page.keyboard.press("x")
    expect(gallery(page, "Blast")).to_have_count(2)
    press(page, "Acknowledge")
    record_call(page)
    page.locator(".finding", has_text="blasts").get_by_role("button", name="Accept").click()

    gallery(page, "Monocyte").click()
    page.keyboard.press("f")
    expect(page.locator(".viewer .marks")).not_to_have_js_property("width", 300)
    page.keyboard.press("Enter")
    page.get_by_label("Label", exact=True).select_option(label="Basophil")
    press(page, "Add another cell here")
    expect(page.locator(".tally")).to_have_text("7 of 100 white cells")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Unusual").first.click()
    page.get_by_role("slider").fill("2")
    expect(gallery(page, "Unlike normal cells").first).to_be_visible()

    press(page, "Sign")
    page.get_by_label("Specimen ID").fill("S-7")
    page.get_by_label("Patient ID").fill("P-7")
    press(page, "Sign as Day shift")
    with page.expect_download() as download:
        press(page, "PDF")
    assert download.value.suggested_filename.endswith("-v1.pdf")
    assert download.value.path().read_bytes().startswith(b"%PDF-")
    case = service.store.case(page.url.rsplit("/", 1)[1])
    assert (case.stage, case.result.level, case.verdicts.k) == ("signed", "urgent", 2)

    press(page, "Done")
    gallery(page, "Unlike normal cells").first.click()
    page.keyboard.press("Delete")
    expect(page.locator("#toasts")).to_contain_text("Amend")
    press(page, "Amend")
    press(page, "Undo")
    press(page, "Sign the amendment")
    page.get_by_label("Reason for the amendment").fill("k back to the default")
    press(page, "Sign as Day shift")
    expect(page.get_by_role("dialog")).to_contain_text("Amended, version 2")


@pytest.mark.parametrize("visitor", [{"viewport": {"width": 820, "height": 1100}, "has_touch": True}], indirect=True)
def test_on_a_tablet_from_a_cbc_list_to_relabeled_cells(page):
    page.goto("/")
    page.get_by_role("link", name="CBC lists").tap()
    table = b"Sample ID,Age,Sex,WBC (10^9/L),Hb (g/L),PLT (10^9/L)\nS-1,40,F,6.1,138,250\nS-2,50,M,88,55,12\n"
    choose(page, "Choose a CBC file", table, suffix="csv")
    page.get_by_role("row").filter(has_text="Acknowledge").get_by_role("button", name="Add a film").tap()
    expect(page.get_by_role("heading", name="S-2")).to_be_visible()
    choose(page, "Choose photos", photo(2, BLASTS))
    for position in range(2):
        gallery(page, "Blast").nth(position).tap()
    page.get_by_role("toolbar").get_by_role("button", name="Lymphocyte", exact=True).tap()
    expect(gallery(page, "Lymphocyte")).to_have_count(2)
    assert page.evaluate("document.querySelector('main').scrollWidth <= innerWidth")

    page.get_by_role("link", name="Settings").tap()
    press(page, "Create a token")
    page.get_by_label("Name").fill("LIS")
    press(page, "Create")
    assert page.get_by_role("textbox", name="Your new token").input_value().startswith("hs_")
    page.goto("/docs")
    expect(page.get_by_text("/api/v1/cells", exact=True)).to_be_visible()
