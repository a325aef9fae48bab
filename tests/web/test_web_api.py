import errno
import io
import os

import pytest
import sqlalchemy as sa
from PIL import Image
from store.known_cells import BLANK, BLASTS, IDS, drain, photo

from hemoscope.drawing.field import draw_field
from hemoscope.store.pictures import jpeg

CBC = b"Sample ID,Age,Sex,WBC (10^9/L),Hb (g/L),PLT (10^9/L)\nS-1,40,F,6.1,138,250\nS-2,50,M,88,55,12\n"


def new_case(client, service, *photos, **details):
    reply = client.post("/cases", files=[("files", (f"{n}.jpg", each)) for n, each in enumerate(photos)], data=details)
    assert reply.status_code == 202
    drain(service.store)
    return f"/cases/{reply.json()['id']}"


def test_a_case_from_upload_to_signed_exports(client, service):
    files = [("files", ("a.jpg", photo())), ("files", ("b.jpg", BLANK)), ("cbc", ("day.csv", CBC))]
    case = "/cases/" + client.post("/cases", files=files, data=IDS).json()["id"]
    assert client.get(case).json()["status"] == "queued"
    drain(service.store)
    done = client.get(case).json()
    assert [(field["file"], field["usable"]) for field in done["result"]["fields"]] == [
        ("a.jpg", True),
        ("b.jpg", False),
    ]
    assert (done["status"], done["result"]["differential"]["total"]) == ("done", 3) and done["result"]["cbc"]

    view = client.get(f"{case}/review").json()
    (cell,) = next(each["cells"] for each in view["galleries"] if each["key"] == "white.lymphocyte")
    change = {"action": "relabel", "cells": [cell["id"]], "label": "blast"}
    view = client.post(f"{case}/corrections?revision={done['revision']}", json=change).json()
    assert client.post(f"{case}/corrections?revision={done['revision']}", json=change).status_code == 409
    assert [each["id"] for each in client.get(f"{case}/galleries/finding.blast").json()["cells"]] == [cell["id"]]
    assert "preliminary" in client.get(f"{case}/export/pdf").headers["content-disposition"]
    assert client.post(f"{case}/signatures?revision={view['revision']}", json={}).json()["stage"] == "signed"
    assert client.get(f"{case}/export/fhir").json()["status"] == "final"
    assert "ORU^R01" in client.get(f"{case}/export/hl7").text
    assert [entry["action"] for entry in client.get(f"{case}/trail").json()][:2] == ["sign", "relabel"]


def test_every_cell_has_its_pictures(client, service):
    case = new_case(client, service, photo())
    cells = client.get(f"{case}/photos/0/cells").json()
    assert len(client.get(f"{case}/thumbnails", params={"cells": [cell["id"] for cell in cells]}).json()) == len(cells)
    white = next(cell["id"] for cell in cells if cell["kind"] == "white")
    assert client.get(f"{case}/cells/{white}/gradcam").content != client.get(f"{case}/cells/{white}/crop").content
    region = client.get(f"{case}/photos/0/image?x0=100&y0=0&x1=300&y1=100&size=50")
    assert Image.open(io.BytesIO(region.content)).size == (50, 25)
    assert client.get(f"{case}/photos/0/original").content == photo()


def test_one_cell_comes_with_probabilities_a_heat_map_and_the_audit(client):
    drawn = draw_field(1, size_px=(700, 700), red_px=48)
    x, y = drawn.cells.centers()[drawn.cells.is_kind("white")][0].clip(120, 580).astype(int)
    entry = client.post(
        "/cells", files={"file": ("c.jpg", jpeg(drawn.image[y - 120 : y + 120, x - 120 : x + 120]))}
    ).json()
    assert sum(entry["probabilities"].values()) == pytest.approx(1, abs=0.01)
    assert entry["file"] == "c.jpg" and entry["audit"]["verdict"] in ("pass", "shortcut")
    assert client.get(f"http://127.0.0.1:8000{entry['heatmap_url']}").headers["content-type"] == "image/png"


@pytest.mark.parametrize("path", ["/cells", "/cbc", "/cbc-lists"])
def test_a_bad_file_is_named_in_its_error(client, service, path):
    reply = client.post(path, files={"file": ("notes.txt", b"\0\1 not what it should be")})
    assert reply.status_code == 422 and "notes.txt" in reply.json()["detail"]
    assert str(service.store.home) not in reply.text


def test_a_days_cbc_file_is_a_worklist_that_starts_cases(client):
    assert [row["level"] for row in client.post("/cbc", files={"file": ("day.csv", CBC)}).json()["rows"]][1] == "urgent"
    assert client.get("/alerts").json()["total"] == 0
    day = "/cbc-lists/" + client.post("/cbc-lists", files={"file": ("day.csv", CBC)}).json()["id"]
    first = client.post(f"{day}/search", json={}).json()["samples"][0]
    assert first["id"] == "S-2" == client.get("/alerts").json()["alerts"][0]["title"]
    (case_id,) = {client.post(f"{day}/samples/{first['row']}/case").json()["id"] for _ in range(2)}
    assert client.get(f"/cases/{case_id}").json()["details"]["specimen_id"] == "S-2"


def test_the_cases_age_and_sex_apply_to_a_cbc_that_has_none(client):
    files = {"cbc": ("typed.csv", b"Hb (g/L),WBC (10^9/L),PLT (10^9/L)\n124,6,250")}
    case = "/cases/" + client.post("/cases", files=files, data={"age_years": 40, "sex": "female"}).json()["id"]
    before = client.get(case).json()
    client.put(f"{case}/details?revision={before['revision']}", json={"age_years": 40, "sex": "male"})
    assert "anemia" not in str(before["result"]["findings"]).lower()
    assert "anemia" in str(client.get(case).json()["result"]["findings"]).lower()


def test_a_full_disk_fails_one_request_clearly(client, service, monkeypatch, caplog):
    name = "patient-name.jpg"

    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device", name)

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        reply = client.post("/cases", files={"files": (name, photo())})
    assert reply.status_code == 507 and "disk is full" in reply.json()["detail"]
    assert "No space" in caplog.text and name not in caplog.text
    assert client.post("/worklist", json={}).json()["total"] == 0
    assert not list(service.store.originals.incoming.iterdir())
    assert client.get(new_case(client, service, photo(2, BLASTS))).json()["result"]["level"] == "urgent"


def test_a_full_disk_can_be_freed_by_signing_in_and_deleting(client, stranger, service):
    store, credentials = service.store, {"name": "Lead", "password": "a long enough password"}
    store.accounts.redeem(store.accounts.first_link(), credentials["password"], "Lead")
    case = new_case(client, service, photo())
    day = "/cbc-lists/" + client.post("/cbc-lists", files={"file": ("day.csv", CBC)}).json()["id"]
    client.post(f"/alerts/{client.get('/alerts').json()['alerts'][0]['id']}/acknowledgment")

    def used():
        return sum(each.stat().st_size for each in [*store.home.glob("reserve"), *store.home.rglob("*.jpg")])

    @sa.event.listens_for(store.database.engine, "commit")
    def full_until_something_is_removed(_connection):
        if used() >= limit:
            raise OSError(errno.ENOSPC, "No space left on device")

    limit = used()
    assert client.post("/tokens").status_code == 507
    assert client.delete(case).status_code == 204  # by the room that its photos took
    limit = used()
    assert stranger.post("/session", json=credentials).status_code == 204
    limit = used()
    assert client.delete(day).status_code == 204
