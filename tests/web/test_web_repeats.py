"""Every write can be sent again after a lost reply, and nothing that is given is dropped in silence."""

import io

import pytest
from PIL import Image
from store.known_cells import IDS, drain, photo

from hemoscope.store import schema

DAY = b"Sample ID,Hb (g/L),WBC (10^9/L),PLT (10^9/L)\nS-1,55,6,250\nS-1,140,6,250\n"


@pytest.fixture
def twice(client, service):
    """Sends a request, and again with the same key: the second must succeed, and add no row anywhere."""
    keys = iter(range(1000))

    def rows():
        with service.store.database.reading() as db:
            return {table.name: len(db.execute(table.select()).all()) for table in schema.metadata.sorted_tables}

    def send(method, path, **options):
        options["headers"] = {"Idempotency-Key": str(next(keys))}
        first, after_first = client.request(method, path, **options), rows()
        second = client.request(method, path, **options)
        assert first.is_success and second.status_code == first.status_code, (first.text, second.text)
        assert rows() == after_first
        return second.json() if second.content else None

    return send


def test_each_write_to_a_case_has_one_effect(client, service, twice):
    service.store.accounts.set_access("script", "test", admin=True)
    case = "/cases/" + twice("POST", "/cases", files={"files": ("a.jpg", photo())}, data=IDS)["id"]
    assert twice("POST", f"{case}/photos", files={"files": ("b.jpg", photo(1))})["photos"] == 2
    drain(service.store)
    revision = client.get(f"{case}/revision").json()
    for method, path, options in [
        ("POST", "corrections", {"json": {"action": "add", "photo": 0, "x": 9, "y": 9, "label": "blast"}}),
        ("POST", "undo", {}),
        ("POST", "redo", {}),
        ("PATCH", "details", {"json": {"sex": "male"}}),
        ("PUT", "cbc", {"files": {"file": ("day.csv", DAY)}, "data": {"cbc_row": 1}}),
        ("DELETE", "cbc", {}),
        ("POST", "signatures", {"json": {"comment": "Seen."}}),
        ("POST", "amendment", {}),
        ("DELETE", "amendment", {}),
    ]:
        view = twice(method, f"{case}/{path}?revision={revision}", **options)
        revision += 1
        assert view["revision"] == revision
    assert (view["stage"], view["details"]["patient_id"], view["differential"]["total"]) == ("signed", "P-1", 7)
    assert any("Seen." in entry["text"] for entry in client.get(f"{case}/trail").json())
    for method in ("POST", "DELETE"):
        twice(method, f"/alerts/{view['alerts'][0]['id']}/acknowledgment")
    twice("DELETE", case)
    assert client.get(f"{case}/revision").status_code == 404


def test_each_other_write_has_one_effect(client, service, twice):
    service.store.accounts.set_access("script", "test", admin=True)
    day = twice("POST", "/cbc-lists", files={"file": ("day.csv", DAY)})
    assert day["repeated"] and twice("POST", f"/cbc-lists/{day['id']}/samples/1/case")
    twice("DELETE", f"/cbc-lists/{day['id']}")
    token = twice("POST", "/tokens", json={"name": "LIS"})["token"]
    assert service.store.accounts.holder(token, "api")
    (named,) = (each for each in client.get("/tokens").json() if each["name"] == "LIS")
    twice("DELETE", f"/tokens/{named['id']}")
    twice("POST", "/users", json={"name": "Night shift"})
    link = twice("POST", "/users/password-link", json={"name": "Night shift"})["link"]
    twice("PATCH", "/users", json={"name": "Night shift", "admin": True})
    assert service.store.accounts.redeem(link.rpartition("/")[2], "a long enough password")


def test_a_key_stands_for_one_request(client):
    case, headers = "/cases/" + client.post("/cases", data=IDS).json()["id"], {"Idempotency-Key": "k"}
    replies = [
        client.post(f"{case}/corrections?revision=1", json={"action": "k", "k": k}, headers=headers) for k in (4, 5)
    ]
    assert [each.status_code for each in replies] == [200, 409]


@pytest.mark.parametrize("arrives_first", [True, False])
def test_a_cancelled_upload_leaves_no_case_whenever_it_arrives(client, service, arrives_first):
    def upload():
        return client.post("/cases", files={"files": ("a.jpg", photo())}, headers={"Idempotency-Key": "k"}).status_code

    assert not arrives_first or upload() == 202
    assert [client.delete("/uploads/k").status_code for _ in range(2)] == [204, 204]
    assert upload() == 409
    assert client.post("/worklist", json={}).json()["total"] == 0 and not list(service.store.home.rglob("*.jpg"))


def test_every_cbc_file_of_a_request_is_read_or_none(client):
    files = [("file", (f"{hb}.csv", f"Sample ID,Hb (g/L)\nS-{hb},{hb}")) for hb in (140, 31, 150)]
    assert client.post("/cbc-lists", files=[*files, ("file", ("bad.csv", b"\0"))]).status_code == 422
    assert client.get("/cbc-lists").json() == []
    assert len(set(client.post("/cbc-lists", files=files).json()["ids"])) == 3
    assert [each["title"] for each in client.get("/alerts").json()["alerts"]] == ["S-31"]
    found = client.post("/cbc-lists/search", json={"query": "0.CSV", "offset": 1}).json()
    assert (found["total"], len(found["lists"])) == (2, 1)
    assert client.post("/cases", files=[("cbc", file) for _, file in files]).status_code == 422


@pytest.mark.parametrize("content", [DAY, DAY.replace(b"S-1,", b"").replace(b"Sample ID,", b"")])
def test_the_user_picks_the_row_of_a_rerun_or_of_a_file_without_ids(client, content):
    refusal = client.post("/cases", files={"cbc": ("day.csv", content)}, data=IDS)
    assert [(each["row"], each["values"]["hb"]) for each in refusal.json()["samples"]] == [(1, 55), (2, 140)]
    case = client.post("/cases", files={"cbc": ("day.csv", content)}, data=IDS | {"cbc_row": 2}).json()["id"]
    assert client.get(f"/cases/{case}/review").json()["cbc"]["values"]["hb"] == 140


def test_a_second_case_says_that_it_is_one(client):
    first, second = (client.post("/cases", data=IDS).json() for _ in range(2))
    assert (first["duplicate_of"], second["duplicate_of"]) == (None, first["id"])
    found = client.post("/specimens/search", json={"specimen_id": "s-1"}).json()["cases"]
    assert [each["id"] for each in found] == [first["id"], second["id"]]
    refusal = client.post("/cases", data=IDS | {"patient_id": "P-2"})
    assert (refusal.status_code, refusal.json()["case_id"]) == (409, first["id"])


def test_each_page_of_a_tiff_is_a_photo(client, service):
    first, second = (Image.open(io.BytesIO(photo(seed))) for seed in range(2))
    first.save(content := io.BytesIO(), "TIFF", save_all=True, append_images=[second])
    case = client.post("/cases", files={"files": ("a.tif", content.getvalue())}).json()["id"]
    drain(service.store)
    assert client.get(f"/cases/{case}").json()["result"]["differential"]["total"] == 6
    assert Image.open(io.BytesIO(client.get(f"/cases/{case}/photos/1/image").content)).size == second.size
