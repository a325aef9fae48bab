"""One gesture has one effect."""

from playwright.sync_api import expect
from store.known_cells import BLASTS, photo
from web.browser.staff import CRITICAL, gallery, on_a_phone, open_case, press, record_call


def click_twice(page, target, between):
    """A double click whose second half lands after the page has answered the first."""
    target.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        between()


def test_a_double_click_acknowledges_one_patient_and_can_be_undone(page, colleague):
    colleague.list(("S-1", CRITICAL), ("S-2", CRITICAL))
    page.goto("/")
    acknowledge = page.get_by_role("button", name="Acknowledge", exact=True)
    click_twice(page, acknowledge.first, lambda: expect(page.get_by_role("dialog")).to_have_count(1))
    record_call(page)
    expect(acknowledge).to_have_count(1)
    assert colleague.get("/alerts")["total"] == 1

    press(page, "Undo the acknowledgment")
    expect(acknowledge).to_have_count(2)
    assert colleague.get("/alerts")["total"] == 2


def test_a_double_click_relabels_one_cell_and_adds_one(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id)
    page.locator(".tile").first.click()
    monocyte = page.get_by_role("toolbar").get_by_role("button", name="Monocyte")
    click_twice(page, monocyte, lambda: expect(gallery(page, "Monocyte")).to_have_count(1))

    page.keyboard.press("f")
    expect(page.locator(".viewer .marks")).not_to_have_js_property("width", 300)
    page.get_by_role("application").click()
    page.get_by_role("button", name="Add another cell here").dblclick()
    expect(page.locator(".tally")).to_have_text("4 of 100 white cells")
    assert colleague.actions(case_id)[:2] == ["add", "relabel"]
    assert colleague.actions(case_id).count("relabel") == 1


@on_a_phone
def test_a_double_tap_is_one_tap(page, colleague):
    case_id = colleague.case(photo(2, BLASTS))
    for cell in colleague.cells(case_id, "white.blast")[:2]:
        page.request.post(
            f"/api/v1/cases/{case_id}/corrections?revision={colleague.get(f'/cases/{case_id}/revision')}",
            data={"action": "confirm", "cells": [cell]},
            headers={"X-Hemoscope-Page": "1"},
        )
    open_case(page, case_id)
    page.get_by_role("button", name="Undo", exact=True).evaluate("""(undo) => {
      const tap = () => new PointerEvent("click", { pointerType: "touch", detail: 1, bubbles: true, cancelable: true });
      undo.dispatchEvent(tap());
      undo.nextSibling.disabled = false;
      undo.nextSibling.dispatchEvent(tap());
    }""")
    expect(page.locator("#toasts")).to_contain_text("Undid")
    expect(page.locator(".tile.reviewed")).to_have_count(1)


def test_a_held_key_acts_once_and_undo_can_be_redone(page, colleague):
    open_case(page, colleague.case(photo(2, BLASTS)))
    page.locator(".tile").first.click()
    for key in "lll":
        page.keyboard.press(key)
    expect(gallery(page, "Lymphocyte")).to_have_count(3)
    for _ in range(5):
        page.keyboard.down("z")
    page.keyboard.up("z")
    page.keyboard.press("Shift+Z")  # it waits for every undo before it
    expect(page.locator("#toasts")).to_contain_text("Redid")
    expect(gallery(page, "Lymphocyte")).to_have_count(3)


def test_enter_walks_a_gallery_once(page, colleague):
    case_id = colleague.case(photo(2, BLASTS))
    open_case(page, case_id)
    page.locator(".tile").first.click()
    for done in range(1, 7):
        page.keyboard.press("Enter")
        expect(page.locator(".tile.reviewed")).to_have_count(done)
    expect(page.get_by_role("option", selected=True).and_(page.locator(".tile"))).to_have_count(0)
    assert colleague.actions(case_id).count("confirm") == 6


def test_a_click_is_not_lost_when_the_page_is_redrawn_under_it(page, colleague):
    case_id = colleague.case()
    open_case(page, case_id)
    page.get_by_role("button", name="Export").hover()
    page.mouse.down()
    colleague.change(case_id, "corrections", action="confirm", cells=colleague.cells(case_id, "white.lymphocyte"))
    expect(page.locator(".tile.reviewed")).to_have_count(1)
    page.mouse.up()
    expect(page.get_by_role("dialog", name="Export the report")).to_be_visible()


def test_a_scanners_enter_goes_to_the_next_field(page, colleague):
    page.goto("/#/new")
    page.get_by_label("Specimen ID").focus()
    page.keyboard.type("S-9\nP-9\n")
    expect(page.get_by_label("Patient ID")).to_have_value("P-9")
    expect(page.get_by_label("Patient’s name")).to_be_focused()
    assert colleague.cases() == []
