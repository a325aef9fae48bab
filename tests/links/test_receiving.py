"""From the wire to Today's samples."""

import itertools
import random
from datetime import timedelta

import pytest
import sqlalchemy as sa
from links.peers import ACK, orm, oru, send_astm, send_hl7

from hemoscope.core.errors import InputError
from hemoscope.links import simulator
from hemoscope.links.folder import WatchedFolder
from hemoscope.links.settings import LinkSettings
from hemoscope.store import context, inbox, schema
from hemoscope.web.links import Links


def watch(lab, folder):
    return WatchedFolder(folder, lambda messages: inbox.keep(lab.store.database, messages), quiet_s=0)


def test_an_urgent_result_opens_one_alert_however_often_it_comes(lab):
    lab.receive(oru("S1", PLT=9), oru("S1", PLT=9), oru("S1", PLT=9, number=2), oru("S2", "P2"))
    assert list(lab.alerts()) == ["S1"] and lab.alerts()["S1"]["row"] == 1
    assert [(name, each["tasks"]) for name, each in lab.today().items()] == [("S1", ["call", "film"]), ("S2", ["done"])]
    assert [each["repeats"] for each in lab.get("/inbox")["messages"]] == [0, 2]
    assert lab.get("/links")["links"][0]["last"]["state"] == "read"


def test_what_was_acknowledged_is_read_after_a_restart_with_no_link_on(lab):
    assert send_hl7(lab.port(), oru("S1", HGB=4)) == ["MSA|AA|1"]
    lab.restart(links=LinkSettings())
    lab.read()
    assert list(lab.alerts()) == ["S1"]


def test_a_message_that_cannot_be_read_is_shown_and_holds_up_no_other(lab):
    odd = oru("S2", "P2", status="X", Glucose=5).replace(b"|X", b"|F").replace(b"Glucose", b"HEMO_7")
    lab.receive(oru("S1"), odd, oru("S3", "P3"), one_by_one=False)
    (message,) = lab.get("/inbox?unreadable=true")["messages"]
    assert "no blood-count result" in message["note"] and set(lab.today()) == {"S1", "S3"}
    assert lab.get(f"/inbox/{message['number']}")["text"] == odd.decode()
    lab.restart(links=LinkSettings(0, reading={"columns": {"HEMO_7": "wbc"}}))
    lab.post(f"/inbox/{message['number']}/reading")
    lab.read()
    assert lab.today()["S2"]["values"] == {"wbc": 5} and lab.get("/links")["inbox"]["unreadable"] == 0


def test_a_fault_of_ours_on_one_message_blocks_no_other(lab, monkeypatch, caplog):
    judged = context.judged
    monkeypatch.setattr(context, "judged", lambda store, rows: judged(store, rows) if rows[0].id != "SECRET" else 1 / 0)
    lab.receive(oru("SECRET"), oru("S2", "P2"), one_by_one=False)
    assert list(lab.today()) == ["S2"] and "ZeroDivisionError" in caplog.text
    lab.post(f"/inbox/{lab.get('/inbox?unreadable=true')['messages'][0]['number']}/dismissal")
    assert lab.get("/links")["inbox"] == {"waiting": 0, "unreadable": 0}


@pytest.mark.parametrize("one_by_one", [True, False])
def test_later_messages_correct_complete_and_withdraw(lab, one_by_one):
    lab.receive(
        *(oru(f"S{n}", f"P{n}", PLT=12) for n in (1, 2, 3)),
        oru("S1", "P1", status="C", PLT=212),
        oru("S2", "P2", status="W", PLT=12, HGB=14.5, WBC=7),
        oru("S3", "P3", status="X", MCV=70).replace(b"|X", b"|F"),
        one_by_one=one_by_one,
    )
    today = lab.today()
    assert today["S1"]["values"] == {"wbc": 7, "hb": 145, "plt": 212} and today["S1"]["tasks"] == ["done"]
    assert today["S2"]["withdrawn"] if one_by_one else "S2" not in today
    assert today["S3"]["values"] == {"wbc": 7, "hb": 145, "plt": 12, "mcv": 70}
    assert list(lab.alerts()) == ["S3"]
    lab.receive(oru("S1", "P1", status="C", PLT=12))
    assert set(lab.alerts()) == {"S1", "S3"} and lab.today()["S1"]["values"]["plt"] == 12


def test_an_open_case_follows_its_count_and_a_signed_one_is_told(lab):
    early = lab.client.post("/cases", data={"specimen_id": "S1"}).json()["id"]
    lab.receive(oru("S1", PLT=60), oru("S2", "P2", PLT=60))
    signed = lab.sign(lab.film("S2"))["id"]
    lab.receive(oru("S1", status="C", PLT=160), oru("S2", "P2", status="C", PLT=6))
    views = [lab.get(f"/cases/{each}/review") for each in (early, signed)]
    assert [(view["cbc"]["values"]["plt"], view["cbc_news"]) for view in views] == [(160, None), (60, "corrected")]
    assert list(lab.alerts()) == ["S2"] and lab.today()["S2"]["tasks"][0] == "call"
    lab.receive(oru("S1", PLT=170))
    assert lab.get(f"/cases/{early}")["cbc_news"] == "rerun"
    views = [lab.post(f"/cases/{view['id']}/cbc/latest?revision={view['revision']}") for view in views]
    assert [(view["cbc"]["values"]["plt"], view["cbc_news"], view["stage"]) for view in views] == [
        (170, None, "open"),
        (6, None, "amending"),
    ]


@pytest.mark.parametrize("order_first", [True, False])
def test_an_order_names_a_tube_that_the_analyzer_knows_only_by_its_barcode(lab, order_first):
    result = oru("S1", "", born="", sex="", HGB=12.5)
    lab.receive(*[orm("S1"), result][:: 1 if order_first else -1])
    line = lab.today()["S1"]
    assert (line["patient_id"], line["patient_name"], line["ward"], line["stat"]) == ("P1", "Doe, Jane", "ICU", True)
    assert "anemia" in [each["code"] for each in line["findings"]]  # for a man, which only the order says
    details = lab.get(f"/cases/{lab.film('S1')}")["details"]
    wanted = {"patient_name": "Doe, Jane", "birth_date": "1980-01-01", "ward": "ICU", "priority": "stat"}
    assert details | wanted | {"order_id": "O-S1", "patient_id": "P1"} == details


def test_an_order_fills_only_the_blanks_of_an_open_case(lab):
    case_id = lab.client.post("/cases", data={"specimen_id": "S1", "clinician": "Dr Own"}).json()["id"]
    lab.receive(orm("S1"))
    details = lab.get(f"/cases/{case_id}")["details"]
    assert (details["patient_name"], details["clinician"]) == ("Doe, Jane", "Dr Own")


@pytest.mark.parametrize("other", [{"patient": "P9"}, {"sex": "F"}, {"born": "19900101"}])
def test_an_order_for_somebody_else_is_shown_and_not_merged(lab, other):
    lab.receive(orm("S1", **other), oru("S1"))
    line = lab.today()["S1"]
    assert (line["findings"][0]["code"], line["tasks"], line["ward"]) == ("identity", ["rerun"], None)
    assert line["patient_name"] == lab.get(f"/cases/{lab.film('S1')}")["details"]["patient_name"] == ""


def test_yesterday_s_order_does_not_name_today_s_tube_with_the_same_number(lab):
    lab.receive(orm("17"), oru("17", "", at="20270101080000"))
    with lab.store.database.writing() as db:
        for column in (schema.lis_orders.c.received_at, schema.specimens.c.created_at, schema.runs.c.created_at):
            db.execute(column.table.update().values({column: schema.now() - timedelta(hours=25)}))
    lab.receive(oru("17", "", HGB=13.9), orm("S2", "P2"), orm("S2", "P2", control="CA"), oru("S2", "P2"))
    assert lab.today()["17"]["patient_id"] is None
    assert (lab.today()["S2"]["stat"], lab.today()["S2"]["patient_name"]) == (False, "Doe, Jane")


def test_a_growing_file_gives_each_sample_once(lab, tmp_path):
    (folder := tmp_path / "in").mkdir()
    table, log, watched = folder / "day.csv", folder / "day.hl7", watch(lab, folder)
    table.write_text("Sample ID,Hb (g/L),WBC,PLT\nC1,50,7,250\n")
    log.write_bytes(oru("S1", PLT=12) + b"\r")
    watched.look(), lab.read()
    table.write_text(table.read_text() + "C2,140,7,250\nQC-1,59,2.4,52\n")
    log.write_bytes(log.read_bytes() + oru("S1", status="C", PLT=212) + b"\r")
    watched.look(), lab.receive(oru("S1", PLT=12)), watch(lab, folder).look(), lab.read()
    assert {name: each["runs"] for name, each in lab.today().items()} == {"C1": 1, "C2": 1, "S1": 1}
    assert list(lab.alerts()) == ["C1"]
    assert [each["id"] for each in lab.get("/cbc-lists")[0]["summary"]["set_aside"]] == ["QC-1"]


def test_the_watched_folder_must_exist_and_not_hold_our_own_data(lab, tmp_path):
    for folder, cause in ((tmp_path / "absent", "no such folder"), (lab.store.home.parent, "own data")):
        with pytest.raises(InputError, match=cause):
            Links(lab.store, LinkSettings(watch=folder), None, print)


def test_deleting_a_day_erases_its_messages_and_they_do_not_come_back(lab):
    lab.receive(oru("SECRET"))
    assert lab.client.delete(f"/cbc-lists/{lab.today()['SECRET']['list_id']}").status_code == 204
    lab.receive(oru("SECRET"))
    with lab.store.database.reading() as db:
        assert "SECRET" not in str([db.execute(sa.select(table)).all() for table in schema.metadata.sorted_tables])


def test_a_scan_finds_exactly_its_tube_and_a_task_can_be_ticked_off(lab):
    lab.receive(oru("S1", PLT=9), oru("S11", "P2", PLT=60))
    assert [each["id"] for each in lab.post("/today/scan", {"barcode": "s1"})["samples"]] == ["S1"]
    for each in lab.today().values():
        assert lab.client.put(f"/runs/{each['run']}/done").status_code == 204
    assert [each["tasks"] for each in lab.today().values()] == [["call"], ["done"]]
    assert lab.post("/today", {"task": "call"})["counts"] == {"call": 1, "rerun": 0, "film": 0, "look": 0, "done": 1}


def test_any_mix_of_links_and_batches_gives_each_tube_its_own_values(lab):
    chance, tubes = random.Random(1), list(itertools.islice(simulator.tubes(1), 25))
    for tube in [*tubes, *chance.sample(tubes, 8)]:
        if tube.specimen_id[-1] in "05":
            assert send_astm(lab.port("astm"), simulator.astm_result(tube)) == {ACK}
        else:
            send_hl7(lab.port(), simulator.hl7_order(tube), simulator.hl7_result(tube))
        if chance.random() < 0.2:
            lab.read()
    lab.read()
    today = lab.today()
    assert {name: (each["patient_id"], each["values"]["plt"], each["runs"]) for name, each in today.items()} == {
        tube.specimen_id: (tube.patient_id, tube.plt, 1) for tube in tubes
    }
    assert all((today[tube.specimen_id]["tasks"] == ["done"]) == tube.story.startswith("normal") for tube in tubes)


def test_the_shared_messages_over_each_link(lab, data, tmp_path):
    messages = data / "cbc" / "messages"
    for path in sorted(messages.glob("*.hl7")):
        assert send_hl7(lab.port(), path.read_bytes())[0].startswith("MSA|AA")
    for path in sorted(messages.glob("*.astm")):
        assert send_astm(lab.port("astm"), path.read_bytes()) == {ACK}
    (folder := tmp_path / "in").mkdir()
    for path in (*messages.glob("*.hl7"), *messages.glob("*.astm"), *messages.glob("*.json")):
        (folder / path.name).write_bytes(path.read_bytes())
    watch(lab, folder).look(), lab.read()
    assert lab.get("/links")["inbox"] == {"waiting": 0, "unreadable": 0}
    assert lab.get("/cbc-lists")[0]["summary"]["samples"] == 6
    assert (
        lab.today()["SAMPLE-2026-0001"]["values"]["hb"] == 148 and lab.today()["FILLER_XN456"]["values"]["plt"] == 275
    )
