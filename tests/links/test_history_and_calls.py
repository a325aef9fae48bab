import csv
import io
from datetime import datetime, timedelta

from links.peers import oru
from store.known_cells import BLASTS, drain, photo

YESTERDAY = "20270101070000"


def codes(sample):
    return [each["code"] for each in sample["findings"]]


def test_a_fall_overnight_is_bleeding_or_the_wrong_tube_by_every_way_in(lab):
    lab.receive(*(oru(f"A{n}", f"P{n}", at=YESTERDAY, HGB=15.0, MCV=90) for n in (1, 2, 3)))
    lab.receive(oru("B1", "P1", HGB=10.2, MCV=79))
    lab.client.post("/cbc-lists", files={"file": ("day.hl7", oru("B2", "P2", HGB=10.2, MCV=79))})
    case = {"specimen_id": "B3", "patient_id": "p3", "collected_at": "2027-01-02T08:00"}
    count = {"cbc": ("b3.csv", b"Hb (g/dL),MCV,WBC,PLT\n10.2,79,7,250")}
    case_id = lab.client.post("/cases", data=case, files=count).json()["id"]
    for sample in (lab.today()["B1"], lab.today()["B2"], lab.get(f"/cases/{case_id}/review")["cbc"]):
        text = " ".join(each["text"] for each in sample["findings"])
        assert "bleeding, or the wrong tube" in sample["advice"] and "ferritin" not in text
    past = lab.get(f"/cases/{case_id}/history")["specimens"]
    assert [(each["count"]["values"]["hb"], each["current"]) for each in past] == [(150, False), (102, True)]


def test_a_clash_is_shown_and_not_merged(lab):
    lab.receive(oru("A", at=YESTERDAY, HGB=15), oru("B", born="19900101", sex="F", HGB=12.2))
    line = lab.today()["B"]
    assert codes(line) == ["other_person"] and line["tasks"] == ["rerun"]
    assert [each["clash"] for each in lab.get(f"/specimens/{line['specimen']}/history")["specimens"]] == [
        "birth date and sex",
        "",
    ]


def test_a_known_condition_stops_repeat_films_and_never_a_call(lab):
    lab.receive(oru("A", at=YESTERDAY, HGB=6.8))
    path = f"/specimens/{lab.today()['A']['specimen']}/conditions/sickle_cell"
    assert lab.today()["A"]["tasks"] == ["call", "film"] and lab.client.put(path).status_code == 204
    lab.receive(oru("B", HGB=6.1))
    assert [each["tasks"] for each in lab.today().values()] == [["call"], ["call"]]
    assert lab.client.delete(path).status_code == 204
    assert [each["tasks"] for each in lab.today().values()] == [["call", "film"]] * 2


def test_a_signed_film_answers_the_same_flag_until_the_wbc_rises(lab):
    lab.receive(oru("A", at=YESTERDAY, **{"Blasts?": True}))
    lab.client.post(f"/cases/{(case_id := lab.film('A'))}/photos", files={"files": ("1.jpg", photo(1, BLASTS))})
    drain(lab.store), lab.sign(case_id)
    lab.receive(oru("B", **{"Blasts?": True}), oru("C", at="20270103080000", WBC=9.5, **{"Blasts?": True}))
    assert [lab.today()[name]["tasks"] for name in "BC"] == [["done"], ["film"]]
    assert lab.get(f"/specimens/{lab.today()['C']['specimen']}/history")["specimens"][0]["case"]["id"] == case_id


def test_the_call_log_keeps_each_call_and_exports_by_month(lab):
    lab.receive(oru("S1", PLT=9), oru("S2", "P2", PLT=8))
    first, second = (f"/alerts/{lab.alerts()[name]['id']}/acknowledgment" for name in ("S1", "S2"))
    tomorrow = (datetime.now().astimezone() + timedelta(days=1)).isoformat()
    assert lab.client.post(first, json={"at": tomorrow}).status_code == 422 and "S1" in lab.alerts()
    lab.post(first, {"told": "=Dr Grey", "read_back": True}), lab.post(second), lab.post(second)
    lab.client.delete(second)
    month = f"/calls/{datetime.now():%Y-%m}"
    rows = list(csv.DictReader(io.StringIO(lab.client.get(f"{month}/csv").content.decode("utf-8-sig"))))
    assert [
        [row[name] for name in ("specimen_id", "called_by", "told", "read_back", "taken_back_by")] for row in rows
    ] == [
        ["S1", "ada", "'=Dr Grey", "yes", ""],
        ["S2", "ada", "", "", "ada"],
    ]
    assert "Platelets 9" in rows[0]["result"] and lab.get("/calls/2020-12") == []
    lab.post(second)
    lab.client.delete(f"/cbc-lists/{lab.today()['S1']['list_id']}").raise_for_status()
    assert {(each["called_by"], each["patient_id"], each["result"]) for each in lab.get(month)} == {("ada", "", "")}
