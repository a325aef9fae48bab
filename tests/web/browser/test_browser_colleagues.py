"""Two people on one case, and the accounts that they work under."""

from playwright.sync_api import expect
from store.known_cells import photo
from web.browser.staff import gallery, open_case, press


def test_only_a_change_to_the_same_cell_is_refused_and_that_cell_stays_selected(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id, watching=False)
    first, _ = colleague.cells(case_id, "white.segmented_neutrophil")
    colleague.change(case_id, "corrections", action="relabel", cells=[first], label="eosinophil")
    gallery(page, "Segmented neutrophil").first.click()
    page.keyboard.press("m")
    expect(page.locator("#toasts")).to_contain_text("Night shift")
    expect(gallery(page, "Eosinophil")).to_have_attribute("aria-selected", "true")

    page.wait_for_timeout(700)  # keys are ignored for as long as it takes to notice a refusal
    colleague.change(case_id, "corrections", action="confirm", cells=colleague.cells(case_id, "white.lymphocyte"))
    page.keyboard.press("m")
    expect(gallery(page, "Monocyte")).to_have_count(1)
    assert colleague.cells(case_id, "white.monocyte") == [first]


def test_the_field_viewer_never_overwrites_what_it_has_not_shown(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id, watching=False)
    gallery(page, "Lymphocyte").dblclick()
    panel = page.locator(".field-panel strong")
    expect(panel).to_have_text("Lymphocyte")
    cells = colleague.cells(case_id, "white.lymphocyte")
    colleague.change(case_id, "corrections", action="relabel", cells=cells, label="blast")
    press(page, "Not a cell")
    expect(panel).to_have_text("Blast")
    assert colleague.cells(case_id, "white.blast") == cells

    page.unroute("**/revision")
    colleague.change(case_id, "corrections", action="relabel", cells=cells, label="monocyte")
    expect(panel).to_have_text("Monocyte")


def test_a_refused_dialog_keeps_its_typing_and_shows_what_is_new(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id)
    press(page, "Edit details")
    page.get_by_label("Requesting clinician").fill("Ward 3")
    colleague.change(case_id, "details", "PATCH", clinician="Ward 5", age_years=61)
    press(page, "Save")
    expect(page.get_by_label("Age in years")).to_have_value("61")
    press(page, "Save")
    expect(page.locator(".identity")).to_contain_text("61 y · Ward 3")

    press(page, "Sign")
    page.get_by_label("Comment").fill("Clumps at the edge")
    cells = colleague.cells(case_id, "white.lymphocyte")
    colleague.change(case_id, "corrections", action="relabel", cells=cells, label="blast")
    press(page, "Sign as Day shift")
    expect(page.get_by_role("dialog")).to_contain_text("Urgent")
    assert colleague.review(case_id)["stage"] == "open"
    press(page, "Sign as Day shift")
    expect(page.locator(".notice.signed")).to_contain_text("Clumps at the edge")

    page.get_by_role("link", name="Back to the worklist").click()
    press(page, "Signed")
    expect(page.get_by_role("row", name="S-1")).to_contain_text("Not acknowledged")


def test_a_late_photo_waits_for_an_amendment_which_can_be_cancelled(page, colleague):
    case_id = colleague.case()
    colleague.change(case_id, "signatures")
    colleague.api.post(f"/cases/{case_id}/photos", files={"files": ("late.jpg", photo(1))}).raise_for_status()
    assert colleague.analyzed(case_id)["stage"] == "signed"
    open_case(page, case_id)
    press(page, "Amend to take them in")
    expect(page.locator(".tally")).to_have_text("6 of 100 white cells")
    press(page, "Cancel the amendment")
    press(page, "Go back to the signed report")
    expect(page.locator(".notice.signed")).to_be_visible()
    expect(page.locator(".tally")).to_have_text("3 of 100 white cells")


def test_adding_a_user_never_hands_over_an_account(page, colleague):
    page.goto("/#/settings")
    press(page, "Add a user")
    page.get_by_label("Name").fill("night shift")
    page.get_by_label("Administrator").check()
    press(page, "Make their link")
    expect(page.get_by_role("alert").last).to_contain_text("already")
    assert not colleague.get("/session")["admin"]

    page.get_by_label("Name").fill("रात्रि पाली")
    press(page, "Make their link")
    page.get_by_role("dialog", name="One-time link").get_by_role("button", name="Close").click()
    row = page.get_by_role("row", name="रात्रि पाली")
    row.get_by_role("button", name="Make reviewer").click()
    press(page, "Change the role")
    expect(row.get_by_role("cell", name="Reviewer", exact=True)).to_be_visible()
    row.get_by_role("button", name="Reset password").click()
    press(page, "Make their link")
    assert "/#/password/" in page.get_by_role("textbox", name="One-time link").input_value()
