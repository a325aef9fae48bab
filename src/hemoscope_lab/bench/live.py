"""Composed videos, as files and as a browser's camera."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from hemoscope import analyze_film
from hemoscope.api import Analysis
from hemoscope.core.arrays import Floats
from hemoscope.images.picture import Picture
from hemoscope_lab.bench.inputs import Filmed
from hemoscope_lab.bench.rows import BROWSER, COMMAND, PYTHON, Row, work_in
from hemoscope_lab.bench.running_server import RunningServer
from hemoscope_lab.bench.workload import Workload, command, timed

_COARSE = 4  # views are found again in their film at this reduction

# The camera's frames have a corner that is white from the moment the stage stops.
_STOP_TO_BOXES = """async (stops) => {
  const video = document.querySelector(".live video"), boxes = document.querySelector(".boxes");
  const corner = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const times = [], end = performance.now() + 5000 * stops;
  let wasMoving = false, stoppedAt = null;
  new MutationObserver(() => {
    const began = stoppedAt;
    if (boxes.hidden || began === null) return;
    stoppedAt = null;
    requestAnimationFrame(() => times.push(performance.now() - began));
  }).observe(boxes, { attributeFilter: ["hidden"] });
  while (times.length < stops && performance.now() < end) {
    const shown = await new Promise((done) => video.requestVideoFrameCallback((_, frame) => done(frame)));
    corner.drawImage(video, 2, 2, 4, 4, 0, 0, 1, 1);
    const isMoving = corner.getImageData(0, 0, 1, 1).data[1] < 128;
    if (wasMoving && !isMoving) stoppedAt = shown.presentationTime;
    wasMoving = isMoving;
  }
  return times;
}"""


def live(load: Workload) -> Iterator[Row]:
    for lab, filmed in load.inputs.videos(load.sizes.video_side).items():
        yield from _against_one_image(lab, filmed)

    video, seconds = load.inputs.full_hd_video(load.sizes.video_side)
    analyze_film(load.inputs.fields(load.sizes.fields)[0])
    taken, result = timed(partial(analyze_film, video))
    work = f"{len(result.film.fields)} views; {work_in(result.to_dict())}"
    measure = f"A 1080p video of {seconds:.0f} s, against real time"
    yield Row(measure, PYTHON, seconds / taken, "×", ("at least", 2), work=work)
    out = load.new_folder()
    cost = command("film", video, "--out", out)
    work_in(json.loads((out / "result.json").read_bytes()))
    yield Row("The same, to the report", COMMAND, seconds / cost.seconds, "×", ("at least", 2), cost.peak_mb)

    times = _stop_to_boxes(load.inputs.camera(load.sizes.video_side), load.sizes.live_stops, load.new_folder())
    work = f"median of {len(times)} stops; slowest {max(times):.0f} ms"
    yield Row("From the stage's stop to boxes on screen", BROWSER, median(times), "ms", ("under", 200), work=work)


def _against_one_image(lab: str, filmed: Filmed) -> Iterator[Row]:
    whole, video = analyze_film(filmed.film), analyze_film(filmed.video)
    ours, theirs = video.film.cells, whole.film.cells
    red, whole_red = (int((cells.counted & cells.is_kind("red")).sum()) for cells in (ours, theirs))
    work = f"{red:,} in {len(video.film.fields)} views, and {whole_red:,} in one image"
    yield Row(f"`{lab}`: red cells' difference", PYTHON, 100 * abs(red / whole_red - 1), "%", ("at most", 5), work=work)

    white = _on_the_film(video, whole.sources[0].open())[ours.counted & ours.is_kind("white")]
    known, reach = theirs.centers()[theirs.is_kind("white")], 0.75 * (whole.film.fields[0].red_px or 0)
    same = np.linalg.norm(known[:, None] - white, axis=2) < reach
    twice = int(np.triu(np.linalg.norm(white[:, None] - white, axis=2) < reach, 1).sum())
    work = (
        f"{same.any(axis=1).sum()} in both; {(~same.any(axis=0)).sum()} only in the video, "
        f"{(~same.any(axis=1)).sum()} only in the image"
    )
    yield Row(f"`{lab}`: white cells counted twice", PYTHON, twice, "", ("at most", 0), work=work)


def _on_the_film(video: Analysis, film: Picture) -> Floats:
    """Each cell's middle in the film's pixels, found without the product's own idea of where a view lies."""

    def coarse(picture: Picture) -> np.ndarray:
        return picture.read((picture.size_px[0] // _COARSE, picture.size_px[1] // _COARSE))[..., 1]

    ground = np.pad(coarse(film), _COARSE, "edge")  # tremor takes a view over the film's edge
    fits = (cv2.matchTemplate(ground, coarse(view.open()), cv2.TM_CCOEFF_NORMED) for view in video.sources)
    corners = (np.array([cv2.minMaxLoc(fit)[3] for fit in fits], np.float32) - _COARSE) * _COARSE
    return np.asarray(video.film.cells.centers() + corners[video.film.cells.field], np.float32)


def _stop_to_boxes(camera: Path, stops: int, folder: Path) -> list[float]:
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium")) is None:
        raise RuntimeError("timing the pages needs `chromium` on the PATH")
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with RunningServer(folder / "home") as server, server.client() as client, sync_playwright() as playwright:
        case_id = client.post("/cases", data={"specimen_id": "COMPOSED"}).raise_for_status().json()["id"]
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*flags, f"--use-file-for-fake-video-capture={camera.resolve()}"]
        )
        headers = {"Authorization": f"Bearer {server.token}"}
        page = browser.new_page(viewport={"width": 1366, "height": 768}, extra_http_headers=headers)
        page.goto(f"{server.url}/#/live/{case_id}")
        page.get_by_role("button", name="Start counting").click()
        page.locator(".boxes").wait_for()
        times: list[float] = page.evaluate(_STOP_TO_BOXES, stops)
    if len(times) < stops:
        raise RuntimeError(f"boxes came at only {len(times)} of {stops} stops")
    return times
