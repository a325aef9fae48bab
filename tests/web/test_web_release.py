import io
import json
import random

import pytest
from exports import FORMATS, check_agreement, fhir_results, hl7_results, pdf_pages, stored_by_a_lis, validate
from fastapi.testclient import TestClient
from made_films import NORMAL_WHITE
from PIL import Image
from pypdf import PdfReader
from store.known_cells import BLASTS, IDS, NORMAL, drain, photo

COUNT = b"Hb (g/L),WBC (10^9/L),PLT (10^9/L),RBC (10^12/L)\n91,12,250,4\n"


class OpenCase:
    """A case as one user's page holds it."""

    def __init__(self, client, path):
        self.client, self.path = client, path
        self.view = client.get(f"{path}/review").json()

    def send(self, method, path, body=None, status=200):
        reply = self.client.request(
            method, f"{self.path}/{path}", params={"revision": self.view["revision"]}, json=body
        )
        assert reply.status_code == status, reply.text
        if status == 200:
            self.view = reply.json()
        return reply.json()

    def enter(self, status=200, **entries):
        return self.send("POST", "corrections", {"action": "enter", **entries}, status)

    def sign(self, status=200, **signature):
        return self.send("POST", "signatures", signature, status)

    def exports(self, **version):
        return {each: self.client.get(f"{self.path}/export/{each}", params=version).content for each in FORMATS}


@pytest.fixture
def new_case(client, service):
    def make(*whites, **details):
        files = [("files", (f"{seed}.jpg", photo(seed, white))) for seed, white in enumerate(whites)]
        reply = client.post("/cases", data=IDS | details, files=[*files, ("cbc", ("cbc.csv", COUNT))])
        drain(service.store)
        return OpenCase(client, f"/cases/{reply.json()['id']}")

    return make


@pytest.fixture
def client_of(service, client):
    def make(name, admin=False):
        token = service.store.accounts.new_token(name, "test")
        service.store.accounts.set_access(name, "test", admin=admin)
        return TestClient(client.app, base_url=str(client.base_url), headers={"Authorization": f"Bearer {token}"})

    return make


def timeless(page):
    return page | {"facts": [each for each in page["facts"] if each["name"] != "Reported"]}


def any_step(case, chance):
    cells = [cell["id"] for gallery in case.view["galleries"] for cell in gallery["cells"]]
    some = chance.sample(cells, chance.choice((1, 4, 12)))
    label = chance.choice(
        ("blast", "lymphocyte", "abnormal_lymphocyte", "erythroblast", "sickle", "target", "infected")
    )
    codes = [each["code"] for each in case.view["findings"] if not each["entered"]]
    entry = chance.choice(
        [
            {"manual_count": chance.choice((None, {"counts": NORMAL_WHITE, "alone": chance.random() < 0.5}))},
            {"release_short_count": chance.random() < 0.7},
            {"grades": {"sickle": chance.choice((None, 0, 1, 3))}, "signs": {"rouleaux": chance.choice((None, 2))}},
            {"species": chance.choice(([], ["vivax"])), "platelets": chance.choice((None, "low"))},
        ]
    )
    steps = [{"action": "relabel", "cells": some, "label": label}, {"action": "enter", **entry}] * 2
    steps += [{"action": chance.choice(("confirm", "reject")), "cells": some}]
    steps += [
        {"action": "finding", "code": code, "decision": chance.choice(("dismissed", "accepted"))} for code in codes[:3]
    ]
    if case.view["undo"] and chance.random() < 0.15:
        return case.send("POST", "undo")
    return case.send("POST", "corrections", chance.choice(steps))


@pytest.mark.parametrize("seed", range(3))
def test_the_screen_and_every_export_agree_after_any_corrections(new_case, seed):
    chance, case, signed = random.Random(seed), new_case(NORMAL, BLASTS), []
    for version in (1, 2):
        for _ in range(5):
            any_step(case, chance)
            assert timeless(check_agreement(case.exports())) == timeless(case.view["report"])
        case.sign(reason="Looked again.")
        signed.append(case.exports())
        validate(signed[-1])
        assert check_agreement(signed[-1]) == case.view["report"]
        assert json.loads(signed[-1]["json"])["version"] == version
    assert case.exports(version=1) == signed[0]
    for format, read in (("hl7", hl7_results), ("fhir", fhir_results)):
        assert stored_by_a_lis(*(read(each[format]) for each in signed)) == stored_by_a_lis(read(signed[1][format]))


def test_an_amendment_withdraws_what_it_no_longer_reports(new_case):
    case = new_case(NORMAL)
    case.enter(grades={"sickle": 3})
    case.sign()
    case.enter(grades={"sickle": None})
    case.sign(reason="An artifact.")
    assert ("801-1", "D") in [each[:2] for each in hl7_results(case.exports()["hl7"])]
    assert case.view["report"]["withdrawn"] == [{"code": "801-1", "name": "Sickle cells"}]


def test_signing_needs_no_judgment_and_the_report_says_what_nobody_confirmed(new_case, client):
    case = new_case(BLASTS)
    assert [(each["text"], len(each["cells"])) for each in case.view["suspects"]] == [("6 possible blasts", 6)]
    before = client.get(case.path).json()["result"]
    case.sign(comment="Phoned.")
    (page,) = pdf_pages(case.exports()["pdf"])
    assert "not confirmed by a reviewer: 6 possible blasts" in page and "Phoned." in page
    assert client.get(case.path).json()["result"] == before


def test_entries_merge_by_field_and_conflict_only_on_the_same_one(new_case, client_of):
    mine = new_case(NORMAL)
    theirs, late = (OpenCase(client_of(name), mine.path) for name in ("ann", "bo"))
    mine.enter(signs={"rouleaux": 2}, comment="Rouleaux.")
    assert theirs.enter(signs={"stippling": 1})["entries"]["signs"] == {"rouleaux": 2, "stippling": 1}
    assert "Entered" in late.enter(409, signs={"rouleaux": 0})["detail"]
    assert mine.send("POST", "undo")["entries"]["signs"] == {"stippling": 1}


def test_an_entry_raises_an_alert_and_cannot_be_dismissed(new_case):
    case = new_case(NORMAL, order="malaria")
    assert case.view["white_cells_wanted"] == 0
    assert case.enter(rapid_test={"result": "positive"})["alerts"]
    case.send("POST", "corrections", {"action": "finding", "code": "rapid_test", "decision": "dismissed"}, 409)


@pytest.mark.parametrize(
    "wrong",
    [
        {},
        {"grades": {"blast": 2}},
        {"signs": {"rouleaux": 4}},
        {"manual_count": {"counts": {"sickle": 1}}},
        {"grade": 1},
    ],
)
def test_a_wrong_entry_is_refused(new_case, wrong):
    new_case().enter(422, **wrong)


def test_a_referred_case_needs_a_pathologists_signature_and_bears_both(new_case, client, client_of):
    case = new_case(BLASTS)
    client_of("boss", admin=True).put("/laboratory", json={"pathologists": ["Dr Path"]})
    case.send("POST", "referral", {"question": "Blasts?"})
    assert case.view["report"]["status_text"] == "Preliminary: awaits the pathologist"
    assert client.post("/worklist", json={"view": "referred"}).json()["total"] == 1
    assert "someone else" in case.sign(409)["detail"]
    assert "Dr Path" in OpenCase(client_of("ann"), case.path).sign(409)["detail"]
    second = OpenCase(client_of("Dr Path"), case.path)
    second.sign()
    (page,) = pdf_pages(second.exports()["pdf"])
    assert "Examined by script" in page and "Second signature by Dr Path" in page and "Blasts?" not in page
    assert client.post("/worklist", json={"view": "referred"}).json()["total"] == 0


def test_a_stat_case_goes_ahead_of_all_but_urgent_ones(new_case, client):
    new_case(NORMAL, specimen_id="first", patient_id="A")
    new_case(NORMAL, specimen_id="stat", patient_id="B", priority="stat", patient_name="Nakato, Grace")
    assert [each["specimen_id"] for each in client.post("/worklist", json={}).json()["cases"]] == ["stat", "first"]
    assert client.post("/worklist", json={"query": "nakato"}).json()["total"] == 1


def test_the_labs_letterhead_and_units_reach_the_report_until_it_is_signed(new_case, client, client_of):
    admin, logo = client_of("boss", admin=True), io.BytesIO()
    Image.new("RGBA", (900, 300), "navy").save(logo, "PNG")
    report = {"name": "Hill Laboratory", "hemoglobin_unit": "g/dL", "time_zone": "Asia/Kolkata"}
    assert client_of("ann").put("/laboratory", json={"report": report}).status_code == 403
    assert "no time zone" in admin.put("/laboratory", json={"report": {"time_zone": "../x"}}).json()["detail"]
    assert admin.put("/laboratory/logo", files={"file": ("logo.png", b"text")}).status_code == 422
    admin.put("/laboratory", json={"report": report})
    admin.put("/laboratory/logo", files={"file": ("logo.png", logo.getvalue())})
    case = new_case(NORMAL, birth_date="2020-03-01", collected_at="2026-03-04T20:00Z")
    case.sign(evidence_page=True)
    admin.put("/laboratory", json={})
    first, second = pdf_pages(pdf := case.exports()["pdf"])
    assert all(text in first for text in ("Hill Laboratory", "9.1 g/dL", "2026-03-05 01:30", "6 years"))
    assert "Evidence" in second and PdfReader(io.BytesIO(pdf)).pages[0].images
    assert OpenCase(client, case.path).view["report"] == case.view["report"]
