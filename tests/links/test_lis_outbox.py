"""Signed results on their way to a stand-in LIS."""

from datetime import timedelta

from links.peers import fhir_lis, mllp_lis, orm, oru, until

from hemoscope.links.settings import LinkSettings
from hemoscope.store import lis_outbox, schema


def signed(lab, specimen="S1", patient="P1"):
    lab.receive(orm(specimen, patient), oru(specimen, patient))
    return lab.sign(lab.film(specimen))["id"]


def amend(lab, case_id):
    lab.post(f"/cases/{case_id}/amendment?revision={lab.get(f'/cases/{case_id}')['revision']}")
    lab.sign(case_id, reason="A second look")


def send(lab):
    while lab.links.send_next():
        pass


def wait(lab):
    with lab.store.database.writing() as db:
        lis_outbox.resume(db)


def statuses(lis):
    return [(message["SPM.2"], message["OBR.25"]) for message in lis.received]


def test_a_specimen_s_versions_go_in_order_and_hold_up_no_other(lab):
    with mllp_lis() as lis:
        lab.restart(lis_url=lis.url)
        amend(lab, first := signed(lab))
        signed(lab, "S2", "P2")
        lis.replies.append(None)
        send(lab)
        assert (
            lab.get(f"/cases/{first}")["lis"]["state"] == "waiting" and "hung up" in lab.get("/links")["lis"]["error"]
        )
        wait(lab), send(lab)
    assert statuses(lis) == [("S1", "F"), ("S2", "F"), ("S1", "F"), ("S1", "C")]
    assert str(lis.received[0]) == str(lis.received[2]) and lis.received[0]["PID.5"] == "Doe"
    assert lab.get(f"/cases/{first}")["lis"]["state"] == "sent"


def test_a_weekend_s_outage_is_outlasted_and_a_start_resumes_at_once(lab):
    with mllp_lis() as lis:
        lab.restart(lis_url=lis.url)
        case_id, lis.replies[:] = signed(lab), [None]
        with lab.store.database.writing() as db:
            db.execute(schema.lis_messages.update().values(attempts=5000, queued_at=schema.now() - timedelta(days=3)))
        send(lab)
        assert lab.get("/links")["lis"]["waiting"] == 1
        lab.restart(links=LinkSettings())
        lab.links.start()
        try:
            until(lambda: lab.get(f"/cases/{case_id}")["lis"]["state"] == "sent")
        finally:
            lab.links.stop()
    assert len(lis.received) == 2


def test_a_rejection_is_shown_until_it_is_sent_again_with_the_lab_s_codes(lab):
    with mllp_lis() as lis:
        lab.restart(lis_url=lis.url)
        case_id, lis.replies[:] = signed(lab), ["MSA|AE|{id}|Unknown test"]
        send(lab), wait(lab), send(lab)
        assert lab.get(f"/cases/{case_id}/review")["lis"]["error"] == "Unknown test (AE)"
        assert lab.post("/worklist", {"view": "all"})["cases"][0]["lis"]["state"] == "rejected"
        assert [each["title"] for each in lab.get("/links")["lis"]["rejected"]] == ["S1"]
        lab.store.accounts.set_access("ada", "test", admin=True)
        for codes, status in (({"nope": "X"}, 422), ({"level": "A|B"}, 422), ({"34994-4": "FILM"}, 204)):
            assert lab.client.put("/lis/codes", json={"codes": codes}).status_code == status
        lab.post(f"/cases/{case_id}/lis"), lab.post(f"/cases/{case_id}/lis"), send(lab)
    assert [message["OBR.4"] for message in lis.received] == ["34994-4", "FILM"]
    assert lab.get("/links")["lis"]["rejected"] == []


def test_an_amendment_takes_the_place_of_a_rejected_version(lab):
    with mllp_lis() as lis:
        lab.restart(lis_url=lis.url)
        case_id, lis.replies[:] = signed(lab), ["MSA|AR|{id}"]
        send(lab), amend(lab, case_id), send(lab)
        lab.post(f"/cases/{case_id}/lis"), send(lab)
    assert statuses(lis) == [("S1", "F"), ("S1", "C"), ("S1", "C")] and not lab.get("/links")["lis"]["rejected"]


def test_what_was_signed_with_no_lis_goes_only_when_asked_for(lab):
    case_id = signed(lab)
    assert lab.get(f"/cases/{case_id}")["lis"] is None and lab.client.post(f"/cases/{case_id}/lis").status_code == 409
    with fhir_lis() as lis:
        lab.restart(lis_url=lis.url)
        send(lab)
        assert lab.get(f"/cases/{case_id}")["lis"]["state"] == "unsent" and not lis.received
        lab.post(f"/cases/{case_id}/lis"), send(lab)
    assert lis.received[0]["entry"][0]["resource"] == lab.get(f"/cases/{case_id}/export/fhir")
