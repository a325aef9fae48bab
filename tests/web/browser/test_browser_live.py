"""The live page, with a composed video as Chromium's camera."""

import shutil
from dataclasses import replace

import pytest
from film.stage_films import FILMING, FRAME_PX, stretch, window
from playwright.sync_api import expect

from hemoscope import analyze_film
from hemoscope.drawing.optics import as_jpeg
from hemoscope.drawing.video import filmed, meander, write_video
from hemoscope.film.analyzer import Analyzer

# Stands in for the speaker, and notes each tone's pitch.
LISTENER = """
window.heard = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { heard.push(this.frequency.value); start.call(this, at); };
"""


@pytest.fixture(scope="module")
def chromium(chromium, tmp_path_factory):
    stops = meander(stretch().shape[1::-1], FRAME_PX)
    frames = filmed(stretch(), stops, replace(FILMING, fps=30, stop_s=0.7))
    camera = write_video(tmp_path_factory.mktemp("camera") / "stage.mjpeg", frames, 30)
    flags = ["ui-for-media-stream", "device-for-media-stream"]
    arguments = [*(f"--use-fake-{flag}" for flag in flags), f"--use-file-for-fake-video-capture={camera}"]
    browser = chromium.browser_type.launch(executable_path=shutil.which("chromium"), args=arguments)
    yield browser
    browser.close()


@pytest.fixture
def service(service, tmp_path):
    service._analyzer = Analyzer(threads=1)
    service.store.limits = service.store.loader._limits = replace(service.store.limits, white_cells=5)
    service.camera_folder._folder = tmp_path / "camera"
    (tmp_path / "camera").mkdir()
    return service


def open_live(page):
    page.add_init_script(LISTENER)
    page.goto("/#/new")
    page.get_by_label("Specimen ID").fill("S1")
    page.get_by_role("button", name="Count live at the microscope").click()
    expect(page.get_by_role("button", name="Start counting")).to_be_visible()
    return page.url.rpartition("/")[2]


def test_moving_the_stage_counts_each_cell_once_shows_a_blast_and_sounds_the_tone(page, service):
    case_id = open_live(page)
    page.get_by_role("button", name="Start counting").click()
    expect(page.locator(".boxes")).to_be_visible()
    page.get_by_text("Suspect in view: blast").wait_for()
    expect(page.locator(".total")).to_have_text("7 white cells: enough")
    page.get_by_text("Counted already").wait_for()  # the camera's file has begun again
    page.get_by_role("link", name="Review the case").click()
    expect(page.locator(".tally")).to_contain_text("7")
    film, whole = service.store.case(case_id).result.film, analyze_film(stretch()).film.cells
    assert {field.size_px for field in film.fields} == {FRAME_PX}
    assert (film.cells.is_kind("red") & film.cells.counted).sum() == pytest.approx(whole.is_kind("red").sum(), rel=0.05)
    assert {330, 1100} <= set(page.evaluate("heard"))


def test_what_passes_while_the_connection_is_lost_is_counted_when_it_is_back(page):
    open_live(page)
    page.context.set_offline(True)
    page.get_by_role("button", name="Start counting").click()
    expect(page.locator(".guidance")).to_contain_text("is recorded")
    page.wait_for_timeout(3000)
    page.get_by_role("button", name="Pause").click()
    page.context.set_offline(False)
    page.wait_for_function("() => /in [2-9] photos$/.test(document.querySelector('.live aside small').textContent)")


def test_a_cameras_folder_is_watched_until_the_page_is_left(page, service, tmp_path):
    case_id = open_live(page)
    page.get_by_role("button", name="Watch the camera’s folder").click()
    expect(page.locator(".guidance")).to_contain_text("Watching")
    (tmp_path / "camera" / "IMG_1.jpg").write_bytes(as_jpeg(window(0, 0), 92))
    expect(page.locator(".guidance")).to_have_text("IMG_1.jpg: added.")
    with page.expect_response("**/camera-folder"):
        page.get_by_role("link", name="Worklist").click()
    assert not service.camera_folder.renew(case_id)["watching"]


def test_the_page_says_what_keeps_a_camera_away(page):
    page.add_init_script("Object.defineProperty(window, 'isSecureContext', { value: false })")
    page.goto("/#/new")
    page.get_by_label("Specimen ID").fill("S1")
    page.get_by_role("button", name="Count live at the microscope").click()
    expect(page.locator(".resting")).to_contain_text("localhost or https")
    page.get_by_role("button", name="Use a phone").click()
    expect(page.get_by_role("dialog")).to_contain_text("--host 0.0.0.0 --tls")


def test_a_newcomer_can_try_it_on_a_drawn_film(page):
    page.goto("/#/new")
    page.get_by_role("button", name="Try it without a microscope").click()
    page.get_by_role("button", name="Start counting").click()
    expect(page.locator("h1")).to_contain_text("DRAWN-PRACTICE")
    expect(page.locator(".total")).to_contain_text("enough")
