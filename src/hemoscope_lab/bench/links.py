"""The links to analyzers and the LIS, measured from outside on a real server process. All samples are simulated."""

import itertools
import json
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from statistics import median

import httpx
import sqlalchemy as sa

from hemoscope.links import mllp, simulator
from hemoscope.links.access import Access
from hemoscope.links.incoming import Incoming
from hemoscope.links.listener import Listener
from hemoscope.links.wire import Wire
from hemoscope.store import schema
from hemoscope.store.database import Database, sqlite_url
from hemoscope_lab.bench.rows import HTTP, Row
from hemoscope_lab.bench.running_server import RunningServer, free_port
from hemoscope_lab.bench.workload import Workload, timed

MLLP = "MLLP"
_SENDERS, _LOAD_PER_S, _SAMPLES_A_PATIENT = 4, 200, 20
_PATIENCE_S = 120
_LIS_DELAY_S = 0.25  # so that kills fall while results wait, or are on their way
_COUNT = b"Hb (g/L),WBC (10^9/L),PLT (10^9/L)\n140,6,250"


class _Lab:
    """A server with an MLLP port, and a stand-in for the LIS that accepts everything."""

    def __init__(self, server: RunningServer, port: int, in_lis: list[Incoming]) -> None:
        self.server, self.port, self.in_lis, self.client = server, port, in_lis, server.client()
        self.database = Database(sqlite_url(server.home / "hemoscope.sqlite"))

    @contextmanager
    def wire(self) -> Iterator[Wire]:
        with socket.create_connection(("127.0.0.1", self.port), _PATIENCE_S) as connection:
            yield Wire(connection)

    def catch_up(self) -> None:
        """Until the inbox is read and the outbox sent."""
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            standing = self.client.get("/links").raise_for_status().json()
            if not (standing["inbox"]["waiting"] or standing["lis"]["waiting"]):
                return
            time.sleep(0.05)

    def runs(self) -> Counter[str]:
        with self.database.reading() as db:
            return Counter(db.scalars(sa.select(schema.specimens.c.label).join(schema.runs)))


def links(load: Workload) -> Iterator[Row]:
    sizes = load.sizes
    with _lab(load) as lab:
        yield _alert_delay(lab, 4 * sizes.repeats)
        yield _rate(lab, sizes.link_messages)
        yield from _kills(lab, sizes.soak_kills)
    with _lab(load) as lab:
        yield from _history(lab, sizes.stored_samples, sizes.repeats)


@contextmanager
def _lab(load: Workload) -> Iterator[_Lab]:
    in_lis: list[Incoming] = []

    def take_slowly(messages: Sequence[Incoming]) -> None:
        time.sleep(_LIS_DELAY_S)
        in_lis.extend(messages)

    lis, port = Listener("mllp", 0, Access(), mllp.answer, take_slowly), free_port()
    lis.start()
    try:
        home, lis_url = load.new_folder() / "home", f"mllp://127.0.0.1:{lis.port}"
        with RunningServer(home, "--mllp-port", str(port), lis_url=lis_url) as server:
            lab = _Lab(server, port, in_lis)
            with lab.client, closing(lab.database):
                yield lab
    finally:
        lis.stop()


def _tubes(name: str) -> Iterator[simulator.Tube]:
    """A bench's usual mix. Each patient comes four times, so most samples have a history to be judged by."""
    for number, tube in enumerate(simulator.tubes(0)):
        specimen, patient = f"SIM-{name}-{number}", f"SIM-{name}-P{number // 4}"
        yield replace(tube, specimen_id=specimen, patient_id=patient, born="19800115", sex="M")


def _alert_delay(lab: _Lab, repeats: int) -> Row:
    times = []
    with lab.wire() as wire:
        for number, tube in enumerate(itertools.islice(_tubes("alert"), repeats + 1), 1):
            message, began = simulator.hl7_result(replace(tube, plt=9)), time.perf_counter()
            simulator.exchange(wire, message)
            while lab.client.get("/alerts?limit=1").json()["total"] < number:
                if time.perf_counter() - began > _PATIENCE_S:
                    raise RuntimeError("a critical result opened no alert")
                time.sleep(0.01)
            times.append(1000 * (time.perf_counter() - began))
            time.sleep(0.1)
    work = f"slowest {max(times[1:]):.0f} ms; the first after a start {times[0]:.0f} ms"
    return Row("A critical result, from sending to its alert", MLLP, median(times[1:]), "ms", ("under", 200), work=work)


def _rate(lab: _Lab, count: int) -> Row:
    def send(messages: list[bytes]) -> None:
        with lab.wire() as wire:
            if not all(simulator.exchange(wire, message) for message in messages):
                raise RuntimeError("a message was refused")

    shares = [itertools.islice(_tubes(f"rate{sender}"), count // _SENDERS) for sender in range(_SENDERS)]
    messages, before = [list(map(simulator.hl7_result, share)) for share in shares], lab.runs().total()
    with ThreadPoolExecutor(_SENDERS) as pool:
        sending_s, _ = timed(lambda: list(pool.map(send, messages)))
    seconds = sending_s + timed(lab.catch_up)[0]
    stored = lab.runs().total() - before
    work = f"{stored:,} samples; acknowledged at {stored / sending_s:,.0f} a second"
    measure = f"Results from {_SENDERS} senders, screened and stored"
    return Row(measure, MLLP, stored / seconds, "a second", ("at least", 200), work=work)


def _kills(lab: _Lab, kills: int) -> Iterator[Row]:
    stop, acknowledged = threading.Event(), list[str]()
    signed = [_sign(lab.client, f"SIM-signed-{number}-end") for number in range(2 * kills)]

    def analyzer(name: int) -> None:
        """As a real one, it sends a message again until it is acknowledged."""
        tubes = _tubes(f"kill{name}")
        tube = next(tubes)
        while not stop.wait(0.05):
            with suppress(OSError, EOFError), lab.wire() as wire:
                due = time.monotonic()
                while not stop.wait(due - time.monotonic()) and simulator.exchange(wire, simulator.hl7_result(tube)):
                    acknowledged.append(tube.specimen_id)
                    tube, due = next(tubes), due + _SENDERS / _LOAD_PER_S

    def reviewer() -> None:
        with lab.server.client() as client:
            while not stop.wait(0.3):
                with suppress(httpx.TransportError):
                    signed.append(_sign(client, f"SIM-signed-{len(signed)}-end"))

    with ThreadPoolExecutor(_SENDERS + 1) as pool:
        working = [pool.submit(reviewer), *(pool.submit(analyzer, name) for name in range(_SENDERS))]
        try:
            for kill in range(kills):
                time.sleep(1 + 0.1 * kill)
                lab.server.kill()
                lab.server.start()
            time.sleep(1)
        finally:
            stop.set()
        for each in working:
            each.result()
    lab.catch_up()
    runs, in_lis = lab.runs(), b"".join(each.content for each in lab.in_lis).decode()
    lost, doubled = sum(name not in runs for name in acknowledged), runs.total() - len(runs)
    work = f"{len(acknowledged):,} acknowledged, at up to {_LOAD_PER_S} a second"
    yield Row(f"Acknowledged results lost, with {kills} kills", MLLP, lost, "", ("at most", 0), work=work)
    yield Row("Results stored twice", MLLP, doubled, "", ("at most", 0))
    unsent = sum(name not in in_lis for name in signed)
    yield Row(
        "Signed results that never reached the LIS", MLLP, unsent, "", ("at most", 0), work=f"{len(signed)} signed"
    )


def _sign(client: httpx.Client, specimen: str) -> str:
    """Under keys of its own, so that it can be repeated from the start."""
    form, key = {"specimen_id": specimen, "patient_id": f"P-{specimen}"}, "Idempotency-Key"
    made = client.post("/cases", data=form, files={"cbc": ("cbc.csv", _COUNT)}, headers={key: specimen})
    path = f"/cases/{made.raise_for_status().json()['id']}"
    revision = client.get(f"{path}/revision").json()
    client.post(f"{path}/signatures?revision={revision}", json={}, headers={key: f"sign {specimen}"}).raise_for_status()
    return specimen


def _history(lab: _Lab, samples: int, repeats: int) -> Iterator[Row]:
    """The stored samples hold their values and no findings. Each patient's are spread over the whole table."""
    sample = json.dumps({"values": {"hb": 140, "wbc": 6, "plt": 250, "mcv": 90}, "level": "none", "priority": 0})
    patients = max(1, samples // _SAMPLES_A_PATIENT)
    key, patient = "printf('%07d', i)", f"printf('%07d', i % {patients})"
    when = f"datetime('now', '-2 days', (i - {samples}) || ' minutes')"
    rows = {
        "patients (id, label, folded_label)": (patients, f"{key}, {key}, {key}"),
        "specimens (id, label, folded_label, patient, created_at, collected_at)": (
            samples,
            f"{key}, {key}, {key}, {patient}, {when}, {when}",
        ),
        "runs (id, specimen, created_at, sample, replaced, level, priority, needs_film, search)": (
            samples,
            f"{key}, {key}, {when}, '{sample}', 0, 'none', 0, 0, {key}",
        ),
    }
    with lab.database.writing() as db:
        for table, (count, values) in rows.items():
            numbers = f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count})"
            db.exec_driver_sql(f"INSERT INTO {table} {numbers} SELECT {values} FROM n")
    with lab.wire() as wire:
        for tube in itertools.islice(_tubes("day"), 150):
            simulator.exchange(wire, simulator.hl7_result(tube))
    lab.catch_up()

    paths = (f"/specimens/{number * 7919 % samples:07}/history" for number in range(4 * repeats))
    opened = [timed(lambda: lab.client.get(path).raise_for_status().json()) for path in paths]  # noqa: B023
    work, ms = f"{len(opened[0][1]['specimens'])} specimens", 1000 * median(seconds for seconds, _ in opened)
    yield Row(f"A patient's history among {samples:,} samples", HTTP, ms, "ms", ("under", 100), work=work)
    pages = [timed(lambda: lab.client.post("/today", json={}).raise_for_status().json()) for _ in range(repeats)]
    ms = 1000 * median(seconds for seconds, _ in pages)
    yield Row("Today's samples among them", HTTP, ms, "ms", work=f"{pages[0][1]['total']} samples")
