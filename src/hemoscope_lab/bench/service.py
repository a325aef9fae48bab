"""The service's speed and durability, measured from outside on a real server process. Films here are drawn."""

import itertools
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx

from hemoscope.drawing.field import draw_field
from hemoscope.store import schema
from hemoscope.store.database import Database, sqlite_url
from hemoscope.store.pictures import jpeg
from hemoscope.store.search import searchable
from hemoscope.store.worklist import SIGNED
from hemoscope_lab.bench.inputs import cell_image
from hemoscope_lab.bench.running_server import RunningServer, finished

Figures = dict[str, float]

# Both resolve after the frame that shows the result has been painted, with the milliseconds that it took.
_UNTIL = """const until = async (done) => {
  do await new Promise(requestAnimationFrame); while (!done());
  await new Promise((next) => setTimeout(next));
};"""
_OPEN_CASE = f"""async (id) => {{ {_UNTIL}
  const began = performance.now();
  location.hash = `#/cases/${{id}}`;
  const inView = () =>
    [...document.querySelectorAll(".tile img")].filter((image) => image.getBoundingClientRect().top < innerHeight);
  await until(() => inView().length && inView().every((image) => image.naturalWidth));
  return performance.now() - began;
}}"""
_RELABEL = f"""async (key) => {{ {_UNTIL}
  const tile = document.querySelector(".tile:not(.reviewed)");
  tile.click();
  const began = performance.now();
  tile.dispatchEvent(new KeyboardEvent("keydown", {{ key, bubbles: true }}));
  await until(() => tile.matches(".reviewed"));
  return performance.now() - began;
}}"""


def single_cells(seconds: float = 10, clients: int = 4) -> Figures:
    """`POST /api/v1/cells` with a 360 px image: one client for the latency, then several for the rate."""
    files = {"file": ("cell.jpg", cell_image(0, "segmented_neutrophil"))}

    def keep_asking(duration_s: float) -> list[float]:
        with server.client() as client:
            deadline, times = time.perf_counter() + duration_s, []
            while time.perf_counter() < deadline:
                times.append(_ms(lambda: client.post("/cells", files=files)))
            return times

    with _server() as server, ThreadPoolExecutor(clients) as pool:
        with server.client() as client:
            if client.post("/cells", files=files).json()["heatmap_url"] is None:
                raise RuntimeError("the drawn cell was refused, so its timing would mean nothing")
        alone = keep_asking(seconds / 2)
        began = time.perf_counter()
        together = list(itertools.chain(*pool.map(keep_asking, [seconds / 2] * clients)))
        rate = len(together) / (time.perf_counter() - began)
    return {
        "median_ms": median(alone),
        "p95_ms": quantiles(alone, n=20)[-1],
        "requests_per_s": rate,
        "loaded_median_ms": median(together),
        "clients": clients,
    }


def large_case(photos: Sequence[bytes], relabels: int = 20) -> Figures:
    """Analyzing a case of JPEG photos; then opening and relabeling it, on a server just restarted.

    Figures named `screen` run in Chromium, until the visible thumbnails or the new label are painted.
    """
    with _server() as server, server.client() as client:
        files = [("files", (f"{number}.jpg", photo)) for number, photo in enumerate(photos)]
        began = time.perf_counter()
        case_id = client.post("/cases", files=files).raise_for_status().json()["id"]
        fields = finished(client, case_id, poll_s=0.25)["result"]["fields"]
        figures: Figures = {"analysis_s": time.perf_counter() - began}
        kinds = Counter(cell["kind"] for field in fields for cell in field["cells"])
        figures |= {"white_cells": kinds["white"], "red_cells": kinds["red"]}
        server.kill()
        server.start()
        figures |= _on_screen(server, case_id, relabels)
        view, times = client.get(f"/cases/{case_id}/review").json(), []
        cells = [cell["id"] for each in view["galleries"] if each["tab"] == "white" for cell in each["cells"]]
        for revision, cell in enumerate(cells[:relabels], view["revision"]):
            change = {"action": "relabel", "cells": [cell], "label": "monocyte"}
            path = f"/cases/{case_id}/corrections?revision={revision}"
            times.append(_ms(lambda: client.post(path, json=change)))  # noqa: B023 (called at once)
    return figures | {"relabel_http_ms": median(times)}


def worklist(cases: int = 100_000, repeats: int = 9) -> Figures:
    """The worklist on SQLite, with a fifth of the cases unsigned: its first and last pages, and a search."""
    with _server() as server, server.client() as client:
        client.post("/cases", data={"specimen_id": "S", "patient_id": "P"}).raise_for_status()
        with closing(Database(sqlite_url(server.home / "hemoscope.sqlite"))) as database, database.writing() as db:
            model = db.execute(schema.cases.select()).one()._asdict()
            db.execute(schema.cases.insert(), [_another_case(model, number) for number in range(1, cases)])
        searches = {
            "first_page_ms": {"view": "open"},
            "last_page_ms": {"view": "all", "offset": max(0, cases - 50)},
            "search_ms": {"view": "all", "query": f"s{cases // 2:07}"},
        }
        timed = {
            name: median(_ms(lambda: client.post("/worklist", json=body)) for _ in range(repeats))  # noqa: B023
            for name, body in searches.items()
        }
        return timed | {"cases": client.post("/worklist", json={"view": "all"}).json()["total"]}


def kills(
    clients: int = 20, seconds: float = 300, kills: int = 10, pause_s: float = 1, database_url: str = ""
) -> Figures:
    """Clients upload two-photo cases, retrying until each is accepted, while the server is killed and restarted."""
    photos = [jpeg(draw_field(seed, size_px=(640, 480), red_px=40).image) for seed in range(2)]
    files = [("files", (f"{number}.jpg", photo)) for number, photo in enumerate(photos)]
    stop = threading.Event()

    def upload(name: int) -> dict[str, str]:
        accepted: dict[str, str] = {}
        pauses = random.Random(name)
        with server.client() as client:
            while not stop.is_set():
                specimen = f"{name}-{len(accepted)}"
                try:
                    key = {"Idempotency-Key": specimen}
                    reply = client.post("/cases", files=files, data={"specimen_id": specimen}, headers=key)
                    accepted[specimen] = reply.raise_for_status().json()["id"]
                except httpx.TransportError:
                    pass  # it may or may not have been stored: the next try has the same key
                stop.wait(pauses.uniform(0, 2 * pause_s))
        return accepted

    with _server(database_url) as server, ThreadPoolExecutor(clients) as pool, server.client() as client:
        uploads, restarts = pool.map(upload, range(clients)), []
        end = time.monotonic() + seconds
        try:
            for left in range(kills, 0, -1):
                time.sleep(max(0, end - time.monotonic()) / (left + 1))
                server.kill()
                restarts.append(server.start())
            time.sleep(max(0, end - time.monotonic()))
        finally:
            stop.set()
        accepted = {specimen: case_id for each in uploads for specimen, case_id in each.items()}
        deadline = time.monotonic() + max(120, seconds)
        ended = [finished(client, case_id, deadline - time.monotonic()) for case_id in accepted.values()]
        stored = Counter(line["specimen_id"] for line in _all_lines(client))
    whole = [case for case in ended if case.get("status") == "done" and len(case["result"]["fields"]) == len(photos)]
    return {
        "accepted": len(accepted),
        "lost": len(accepted) - len(whole),
        "doubled": sum(count - 1 for count in stored.values()),
        "different_results": len({str(case["result"]) for case in whole}),  # the same photos must give one result
        "kills": len(restarts),
        "slowest_restart_s": max(restarts, default=0),
    }


@contextmanager
def _server(database_url: str = "") -> Iterator[RunningServer]:
    with tempfile.TemporaryDirectory() as folder, RunningServer(Path(folder) / "home", database_url=database_url) as up:
        yield up


def _ms(request: Callable[[], httpx.Response]) -> float:
    began = time.perf_counter()
    request().raise_for_status()
    return 1000 * (time.perf_counter() - began)


def _on_screen(server: RunningServer, case_id: str, relabels: int) -> Figures:
    from playwright.sync_api import sync_playwright

    if (chromium := shutil.which("chromium")) is None:
        raise RuntimeError("timing the pages needs `chromium` on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        headers = {"Authorization": f"Bearer {server.token}"}
        page = browser.new_page(viewport={"width": 1440, "height": 900}, extra_http_headers=headers)
        page.goto(server.url)
        page.wait_for_selector(".worklist")
        opening = page.evaluate(_OPEN_CASE, case_id)
        times = [page.evaluate(_RELABEL, key) for key in itertools.islice(itertools.cycle("em"), relabels)]
    return {"open_screen_ms": opening, "relabel_screen_ms": median(times), "slowest_relabel_screen_ms": max(times)}


def _another_case(model: dict[str, Any], number: int) -> dict[str, Any]:
    case_id, ids = schema.new_id(), {"specimen_id": f"S{number:07}", "patient_id": f"P{number * 7919 % 10**6:06}"}
    return model | {
        "id": case_id,
        "created_at": model["created_at"] - timedelta(minutes=number),
        "rank": SIGNED if number % 5 else 1 + number // 5 % 5,
        "stage": "signed" if number % 5 else "open",
        "specimen": None,
        "summary": model["summary"] | ids,
        "search": searchable(*ids.values(), "ward 4"),
    }


def _all_lines(client: httpx.Client) -> Iterator[dict[str, Any]]:
    for offset in itertools.count(0, 200):
        lines = client.post("/worklist", json={"view": "all", "offset": offset, "limit": 200}).json()["cases"]
        if not lines:
            return
        yield from lines
