from playwright.sync_api import expect
from store.known_cells import BLANK, BLASTS, IDS, cell_ids, correct, drain, photo, uploads
from web.browser.staff import choose, press

from hemoscope.store import intake, signing
from hemoscope.store.accounts import User
from hemoscope.store.details import Details


def test_the_three_views_of_the_quality_page(service, request):
    store, user = service.store, User("1", "Night shift", admin=False)
    case_id = intake.create_case(store, user, Details(**IDS), uploads(photo(1, BLASTS))).case_id
    drain(store)
    case = store.case(case_id)
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "blast"), label="lymphocyte")
    signing.sign(store, case.id, user, case.record.revision)
    page = request.getfixturevalue("page")  # only now, or the server's own queue would take the photo

    page.goto("/#/quality")
    choose(page, "Control slide", BLANK)
    choose(page, "Bare glass", BLANK)
    page.get_by_label("Stain lot").fill("<b>7</b>")
    press(page, "Run the check")
    expect(page.get_by_text("Every case that is read says so")).to_be_visible()
    expect(page.locator(".record")).to_contain_text("<b>7</b>")
    expect(page.get_by_alt_text("Chart: Dust")).to_be_visible()

    press(page, "Agreement")
    press(page, "6: Blast by the models, signed as lymphocyte")
    expect(page.locator("dialog img[src]")).to_have_count(6)
    page.keyboard.press("Escape")
    page.get_by_label("Signed from").fill("2150-01-01")
    expect(page.get_by_text("No signed cases here")).to_be_visible()

    press(page, "Verification")
    choose(page, "Choose a file of counts", b"specimen,reader,neutrophil,lymphocyte\nS-1,A,10,90", suffix="csv")
    expect(page.get_by_role("row", name="Lymphocytes 90.0 100.0 10.0")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download the PDF")
    assert download.value.path().read_bytes().startswith(b"%PDF")
