"""Each feature through HTTP and the browser, and the service's durability."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from hemoscope_lab.bench import service as measured
from hemoscope_lab.bench.rows import BROWSER, HTTP, Row, work_in
from hemoscope_lab.bench.running_server import RunningServer, finished
from hemoscope_lab.bench.workload import Workload, timed

# Each client uploads about forty cases, which two cores analyze without a growing backlog.
_SOAK_PAUSE_SHARE = 1 / 40


def http(load: Workload) -> Iterator[Row]:
    sizes, inputs = load.sizes, load.inputs
    with RunningServer(load.new_folder() / "home") as server, server.client() as client:
        photo = inputs.fields(sizes.fields)[:1]
        for name, files in (("One photo", photo), ("A 16-megapixel phone photo", [inputs.phone_photo()])):
            seconds, case = load.warm(partial(_analyzed, client, files))
            yield Row(f"{name}, upload to result", HTTP, seconds, work=work_in(case["result"]))
        seconds, case = timed(partial(_analyzed, client, [inputs.slide(sizes.small_slide)], poll_s=0.1))
        yield Row(f"A {sizes.small_slide}, upload to result", HTTP, seconds, work=work_in(case["result"]))
        for format in ("pdf", "fhir"):
            seconds, reply = timed(partial(client.get, f"/cases/{case['id']}/export/{format}"))
            yield Row(f"Its report as `{format}`", HTTP, seconds, work=_size(reply))
        for rows, clock in ((1, load.warm), (sizes.cbc_upload_rows, timed)):
            upload = {"file": ("cbc.csv", inputs.blood_counts(rows).read_bytes())}
            seconds, reply = clock(partial(client.post, "/cbc", files=upload))
            samples = f"{rows:,} rows" if rows > 1 else "one sample"
            yield Row(f"`POST /api/v1/cbc`, {samples}", HTTP, 1000 * seconds, "ms", work=_size(reply))


def service(load: Workload) -> Iterator[Row]:
    sizes = load.sizes
    cell = measured.single_cells(sizes.request_seconds)
    one, loaded = f"95th percentile {cell['p95_ms']:.0f} ms", f"median {cell['loaded_median_ms']:.0f} ms"
    yield Row("`POST /api/v1/cells`, one client", HTTP, cell["median_ms"], "ms", ("at most", 22), work=one)
    yield Row(
        f"The same, {cell['clients']} clients", HTTP, cell["requests_per_s"], "a second", ("at least", 45), work=loaded
    )

    listed = measured.worklist(sizes.stored_cases, sizes.repeats)
    for name, key in {"first page": "first_page_ms", "last page": "last_page_ms", "a search": "search_ms"}.items():
        yield Row(f"The worklist of {listed['cases']:,} cases: {name}", HTTP, listed[key], "ms", ("at most", 200))

    photos = [path.read_bytes() for path in load.inputs.crowded_photos(sizes.photos)]
    case = measured.large_case(photos, sizes.relabels)
    work = f"{case['white_cells']:,} white and {case['red_cells']:,} red cells"
    slowest = f"slowest {case['slowest_relabel_screen_ms']:.0f} ms"
    yield Row(f"A case of {len(photos)} photos, upload to result", HTTP, case["analysis_s"], work=work)
    yield Row("Opening it after a restart", BROWSER, case["open_screen_ms"] / 1000, "s", ("at most", 1))
    yield Row(
        "A relabel in it, key to screen", BROWSER, case["relabel_screen_ms"], "ms", ("at most", 100), work=slowest
    )
    yield Row("A relabel in it", HTTP, case["relabel_http_ms"], "ms")


def soak(load: Workload) -> Iterator[Row]:
    sizes = load.sizes
    run = measured.kills(
        sizes.soak_clients, sizes.soak_seconds, sizes.soak_kills, sizes.soak_seconds * _SOAK_PAUSE_SHARE
    )
    work = f"{run['accepted']:,} accepted from {sizes.soak_clients} clients in {sizes.soak_seconds:g} s"
    yield Row(f"Accepted cases lost, with {run['kills']} kills", HTTP, run["lost"], "", ("at most", 0), work=work)
    yield Row("Cases stored twice", HTTP, run["doubled"], "", ("at most", 0))
    yield Row("Distinct results among cases of the same photos", HTTP, run["different_results"], "", ("at most", 1))
    yield Row("The slowest restart", HTTP, run["slowest_restart_s"])


def _analyzed(client: httpx.Client, paths: Sequence[Path], poll_s: float = 0.02) -> dict[str, Any]:
    reply = client.post("/cases", files=[("files", (path.name, path.read_bytes())) for path in paths])
    return finished(client, reply.raise_for_status().json()["id"], poll_s=poll_s)


def _size(reply: httpx.Response) -> str:
    return f"{len(reply.raise_for_status().content) / 1000:,.0f} kB"
