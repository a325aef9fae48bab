import json

from exports import pdf_pages
from playwright.sync_api import expect
from store.known_cells import BLASTS, photo
from web.browser.staff import on_a_phone, open_case, press


def choose(page, group, choice):
    button = page.get_by_role("group", name=group, exact=True).get_by_role("button", name=choice, exact=True)
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")


def test_a_reviewers_own_results_reach_the_screen_and_the_signed_pdf(page, colleague):
    page.goto("/#/settings")
    press(page, "Edit")
    page.get_by_label("Name of the laboratory").fill("Hill Laboratory")
    page.get_by_label("Stock comments").fill("Suggest a repeat.\nSuggest iron studies.")
    press(page, "Save")
    expect(page.get_by_text("2 stock comments")).to_be_visible()

    open_case(page, case_id := colleague.case())
    press(page, "Report")
    report = page.get_by_role("article", name="The report").first
    expect(report).to_contain_text("Withheld: only 3 white cells")
    press(page, "Count by hand")
    page.get_by_label("Segmented neutrophil: cells").fill("60")
    page.get_by_label("Lymphocyte: cells", exact=True).fill("34")
    page.keyboard.press("Escape")
    press(page, "Count by hand")
    for key in ("m", "x", "Backspace", "r", "m", "e", "e"):  # the last is one too many
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("100 of 100 white cells")
    press(page, "Save the count")
    expect(report).to_contain_text("97 of the cells were counted by hand")
    choose(page, "Rouleaux", "2+")
    choose(page, "Target cells", "3+")
    choose(page, "Platelets", "adequate")
    press(page, "Malaria result")
    page.get_by_label("Plasmodium vivax").check()
    page.locator("select[name=rapid_test]").select_option("positive")
    press(page, "Save")
    expect(report).to_contain_text("Malaria parasites seen: Plasmodium vivax.")

    press(page, "Sign")
    page.get_by_label("Stock phrases").select_option(label="Suggest iron studies.")
    press(page, "Sign as Day shift")
    press(page, "Done")
    expect(report).to_contain_text("Signed by Day shift")
    (printed,) = pdf_pages(colleague.api.get(f"/cases/{case_id}/export/pdf").content)
    for text in ("Hill Laboratory", "Rouleaux 2+", "Target cells 3+", "Monocytes 2%", "Suggest iron studies."):
        assert text in printed
    for cell in report.locator("td > :first-child, .boxed p, .comment").all_inner_texts():
        assert cell in printed
    entered = colleague.review(case_id)["entries"]["manual_count"]["counts"]
    assert entered == {"segmented_neutrophil": 60, "lymphocyte": 34, "monocyte": 2, "eosinophil": 1, "erythroblast": 1}


@on_a_phone
def test_the_sign_dialog_shows_suspects_first_and_refers(page, colleague):
    open_case(page, case_id := colleague.case(photo(1, BLASTS), priority="stat"))
    expect(page.locator(".identity")).to_contain_text("STAT")
    press(page, "Sign")
    expect(page.get_by_role("group", name="6 possible blasts").locator("img[src]")).to_have_count(6)
    press(page, "Confirm them")
    expect(page.locator(".suspects")).to_have_count(0)
    press(page, "Release it anyway")
    expect(page.get_by_role("dialog")).to_contain_text("Blasts: 100% of white cells.")
    page.get_by_label("Refer to a pathologist").check()
    page.get_by_label("Question for the pathologist").fill("Lymphoid or myeloid?")
    press(page, "Refer as Day shift")
    expect(page.locator(".notices")).to_contain_text("Lymphoid or myeloid?")
    colleague.change(case_id, "signatures")
    document = json.loads(colleague.api.get(f"/cases/{case_id}/export/json").content)
    assert (document["referred_by"]["name"], document["signed_by"]) == ("Day shift", "Night shift")
