"""Agreement, verification against stored cases, the daily check and turnaround, through the API."""

import io
import json
from dataclasses import replace
from datetime import timedelta
from functools import cache

import cv2
import numpy as np
import pypdf
import pytest
from store.known_cells import BLASTS, NORMAL, analyzed_case, cell_ids, correct, photo

from hemoscope.cli.main import run
from hemoscope.drawing.field import TYPICAL_OPTICS, draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.store import signing
from hemoscope.store.accounts import User
from hemoscope.store.pictures import jpeg
from hemoscope.store.schema import cases, now
from hemoscope.web.service import Service

DAY, NIGHT = User("1", "Day", admin=False), User("2", "Night", admin=True)
MANUAL = "specimen,reader,neutrophil,lymphocyte,monocyte,eosinophil,basophil\ns-1,A,50,50,0,0,0\ns-1,B,70,30,0,0,0"


def case_of(store, number, white=NORMAL, **details):
    return analyzed_case(
        store, DAY, photo(number, white), specimen_id=f"S-{number}", patient_id=f"P-{number}", **details
    )


def sign(store, case, user=DAY, **options):
    return signing.sign(store, case.id, user, case.record.revision, **options)


def squares(reply):
    return {(each["model"], each["signed"]): each["count"] for each in reply["cells"]}


@pytest.fixture
def reviewed(service):
    """False blasts that Night corrected, a blast that Day found, a normal film, and a case that is still open."""
    store = service.store
    false = case_of(store, 1, BLASTS)
    false = correct(store, false, NIGHT, action="relabel", cells=cell_ids(false, "blast"), label="lymphocyte")
    missed = case_of(store, 2)
    confirmed, rejected = cell_ids(missed, "segmented_neutrophil")
    missed = correct(store, missed, DAY, action="confirm", cells=[confirmed])
    missed = correct(store, missed, DAY, action="reject", cells=[rejected])
    missed = correct(store, missed, DAY, action="add", photo=0, x=50, y=50, label="blast")
    unsigned = case_of(store, 4, BLASTS)
    correct(store, unsigned, DAY, action="confirm", cells=cell_ids(unsigned, "blast"))
    return sign(store, false, NIGHT), sign(store, missed), sign(store, case_of(store, 3))


def test_agreement_counts_judged_cells_of_signed_cases_and_opens_onto_them(client, reviewed):
    found = client.post("/agreement", json={}).json()
    assert squares(found) == {
        ("white blast", "white lymphocyte"): 6,
        ("white segmented_neutrophil", "white segmented_neutrophil"): 1,
        ("white segmented_neutrophil", "no_cell"): 1,
        ("no_cell", "white blast"): 1,
    }
    blast = next(each for each in found["findings"] if each["code"] == "blast")
    assert [blast[key] for key in ("caught", "missed", "false_alarms", "cleared")] == [0, 1, 1, 1]
    assert blast["specificity"]["interval"] == [1.3, 98.7]
    square = {"model": "white blast", "signed": "white lymphocyte", "offset": 2}
    cells = client.post("/agreement/cells", json=square).json()
    assert [each["cell"] for each in cells] == cell_ids(reviewed[0], "lymphocyte")[2:]
    assert {(each["case_id"], each["reviewer"]) for each in cells} == {(reviewed[0].id, "Night")}


def test_a_finding_that_nobody_judged_is_no_agreement(client, service):
    sign(service.store, case_of(service.store, 1, BLASTS))
    case = case_of(service.store, 2, BLASTS)
    sign(service.store, correct(service.store, case, DAY, action="confirm", cells=cell_ids(case, "blast")[:1]))
    blast = next(each for each in client.post("/agreement", json={}).json()["findings"] if each["code"] == "blast")
    assert (blast["caught"], blast["sensitivity"]["total"]) == (1, 1)


def test_agreement_narrows_and_follows_amendments_and_deletions(client, service, reviewed):
    def cells(**choice):
        return sum(squares(client.post("/agreement", json=choice).json()).values())

    (models,), soon = client.post("/agreement", json={}).json()["models"], (now() + timedelta(hours=1)).isoformat()
    assert (cells(reviewer="Day"), cells(models=models), cells(models="other")) == (3, 9, 0)
    assert (cells(since=soon), cells(until=soon)) == (0, 9)
    case = correct(service.store, reviewed[2], NIGHT, action="confirm", cells=cell_ids(reviewed[2], "lymphocyte"))
    assert cells() == 9  # until the amendment is signed
    sign(service.store, case, reason="Looked again")
    assert cells() == 10
    service.store.accounts.set_access("script", "test", admin=True)
    assert client.delete(f"/cases/{reviewed[0].id}").status_code == 204
    assert cells() == 4


def test_stored_cases_are_verified_as_corrected_or_before_review(client, service, tmp_path, capsys):
    case = case_of(service.store, 1, ("segmented_neutrophil",) * 3 + ("lymphocyte",))
    correct(
        service.store, case, DAY, action="relabel", cells=cell_ids(case, "segmented_neutrophil")[:1], label="lymphocyte"
    )
    file = {"file": ("manual.csv", MANUAL)}
    for before, bias in ((False, 10), (True, -15)):
        found = client.post("/verification", files=file, data={"before_review": before}).json()
        assert found["types"]["lymphocyte"]["bias"] == pytest.approx(bias)
        assert any("corrections" in warning for warning in found["warnings"]) != before
    pdf = pypdf.PdfReader(io.BytesIO(client.post("/verification/pdf", files=file).content))
    assert "1 film under 100 cells" in pdf.pages[0].extract_text()
    (tmp_path / "manual.csv").write_text(MANUAL)
    assert run(["verify", str(tmp_path / "manual.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["types"]["lymphocyte"]["bias"] == pytest.approx(10)


@cache
def control(seed, red_px=40, white=("lymphocyte",), **optics):
    drawn = draw_field(seed, size_px=(520, 400), red_px=red_px, white=white, optics=replace(TYPICAL_OPTICS, **optics))
    return jpeg(drawn.image)


def glass(color=(235, 232, 228), specks=0):
    image = np.clip(np.random.default_rng(0).normal(color, 2, (400, 520, 3)), 0, 255).astype(np.uint8)
    for number in range(specks):
        cv2.circle(image, (40 + 60 * (number % 8), 40 + 60 * (number // 8)), 3, (170, 170, 170), -1)
    return jpeg(image)


@pytest.fixture
def check(client, monkeypatch):
    """With the shipped models, which the service's cases do not use."""

    def send(seed=0, blank=None, headers=None, fields=None, **changes):
        files = [("control", ("c.jpg", control(seed + each, **changes))) for each in range(2)]
        with monkeypatch.context() as patch:
            patch.setattr(Service, "analyzer", Analyzer(threads=1))
            files.append(("blank", ("b.jpg", blank or glass())))
            return client.post("/daily-checks", files=files, data={"stain_lot": "L1"} | (fields or {}), headers=headers)

    return send


@pytest.mark.parametrize(
    "fault, measure",
    [
        ({"blur": 0.06}, "focus"),
        ({"red_px": 50}, "scale"),
        ({"white": ()}, "found"),
        ({"blank": glass((170, 168, 165))}, "light"),
        ({"blank": glass((245, 232, 205))}, "warmth"),
        ({"blank": glass(specks=12)}, "dust"),
        ({"fields": {"white_cells": 4}}, "found"),
    ],
)
def test_each_fault_fails_its_own_measure(check, fault, measure):
    assert check().json()["passed"] and check(2).json()["passed"]
    found = check(**fault).json()
    assert not found["passed"] and found["states"][measure] == "fail" and found["faults"]
    assert measure != "dust" or found["measured"]["dust"] == 12


def test_a_drift_warns_once_and_fails_the_second_time(check):
    for _ in range(5):
        check()
    first, second = (check(blank=glass((215, 212, 208))).json() for _ in range(2))
    assert (first["states"]["light"], second["states"]["light"]) == ("warn", "fail")


def test_cases_read_after_a_failed_check_say_so_until_one_passes(client, service, check):
    def says_so(case):
        return "failed_daily_check" in {
            each["code"] for each in client.get(f"/cases/{case.id}/review").json()["findings"]
        }

    before = case_of(service.store, 1)
    assert not check(blur=0.2).json()["passed"]
    during = case_of(service.store, 2)
    assert check().json()["passed"]
    assert [says_so(each) for each in (before, during, case_of(service.store, 3))] == [False, True, False]
    sign(service.store, during)
    report = pypdf.PdfReader(io.BytesIO(client.get(f"/cases/{during.id}/export/pdf").content))
    assert "daily check had failed" in " ".join(report.pages[0].extract_text().split())


def test_a_check_is_kept_once_and_only_an_administrator_starts_a_baseline(client, service, check):
    key = {"Idempotency-Key": "k"}
    assert check(headers=key).json() == check(headers=key).json()
    anew = {"red_px": 50, "fields": {"new_baseline": True}}
    assert check(**anew).status_code == 403
    service.store.accounts.set_access("script", "test", admin=True)
    assert check(**anew).json()["passed"] and check(2, red_px=50).json()["passed"]
    assert client.get("/daily-checks").json()["total"] == 3
    scale = next(each for each in client.get("/daily-checks/measures").json() if each["key"] == "scale")
    assert scale["mean"] == pytest.approx(50, abs=3) and "<svg" in scale["chart"]
    assert "b.jpg" in check(blank=b"no photo").json()["detail"]
    assert not list(service.store.originals.incoming.glob("*/*"))


def test_turnaround_is_by_priority_and_counts_open_cases(client, service):
    store = service.store
    for number, (priority, minutes) in enumerate([("stat", 0.2), ("routine", 1), ("routine", 3)]):
        case = sign(store, case_of(store, number, priority=priority))
        with store.database.writing() as db:
            signed = signing.signed_versions(db, case.id)[0]["signed_at"]
            db.execute(
                cases.update().where(cases.c.id == case.id).values(created_at=signed - timedelta(minutes=minutes))
            )
    case_of(store, 5)
    rows = [
        [each[key] for key in ("priority", "signed", "open", "median_minutes")]
        for each in client.get("/turnaround").json()
    ]
    assert rows == [["stat", 1, 0, 0.2], ["routine", 2, 1, 2]]
