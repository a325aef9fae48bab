from datetime import timedelta

import pytest
from store.known_cells import (
    BLASTS,
    IDS,
    acknowledge,
    analyzed_case,
    cbc,
    cell_ids,
    correct,
    drain,
    open_alerts,
    photo,
    upload_list,
    uploads,
)

from hemoscope.store import alerts, cbc_lists, deletion, intake, outbox, review, schema, signing, worklist
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict


def later(monkeypatch, **span):
    moment = schema.now() + timedelta(**span)
    monkeypatch.setattr(outbox, "now", lambda: moment)


def messages(store):
    with store.database.reading() as db:
        return db.execute(schema.deliveries.select()).all()


def lines(store, **search):
    with store.database.reading() as db:
        return worklist.page(db, **search)["cases"]


def counted_case(store, user, **values):
    return store.case(intake.create_case(store, user, Details(**IDS), (), cbc(store, **values)).case_id)


def recount(store, case, user, **values):
    return intake.set_cbc(store, case.id, user, store.case(case.id).record.revision, cbc(store, **values))


def test_an_urgent_case_stays_on_top_and_among_the_signed_until_acknowledged(store, user):
    quiet = analyzed_case(store, user, photo())
    case = analyzed_case(store, user, photo(2, BLASTS), **IDS, clinician_email="ward@example.org")
    signing.sign(store, case.id, user, case.record.revision)
    (alert,) = open_alerts(store)
    assert {each["recipient"] for each in alert["deliveries"]} == {"webhook", "ward@example.org"}
    assert lines(store)[0]["id"] == lines(store, view="signed")[0]["id"] == case.id

    acknowledge(store, alert, user)
    assert ([each["id"] for each in lines(store)], store.case(case.id).stage) == ([quiet.id], "signed")
    with store.database.writing() as db:
        alerts.reopen(db, alert["id"], user)
    assert open_alerts(store) == [alert] and lines(store)[0]["alerted"]


def test_more_of_the_same_cells_need_a_look_but_no_second_message(store, user):
    case = analyzed_case(store, user, photo(2, BLASTS))
    acknowledge(store, *open_alerts(store), user)
    correct(store, case, user, action="confirm", cells=cell_ids(case, "blast"))
    assert open_alerts(store) == []
    intake.add_photos(store, case.id, user, uploads(photo(3, BLASTS)))
    drain(store)
    assert (len(open_alerts(store)), len(messages(store))) == (1, 1)


def test_an_alert_follows_the_count(store, user):
    case = counted_case(store, user, hb=69)
    acknowledge(store, *open_alerts(store), user)
    recount(store, case, user, hb=31)
    (alert,) = open_alerts(store)
    assert "31" in alert["text"] and len(messages(store)) == 2
    recount(store, case, user, hb=140)
    assert open_alerts(store) == [] and not lines(store)[0]["alerted"]
    assert len(messages(store)) == 1  # the one about 31 had not gone out


def test_taking_back_an_acknowledgment_leaves_one_alert_and_every_message(store, user):
    case = counted_case(store, user, hb=31)
    (first,) = open_alerts(store)
    acknowledge(store, first, user)
    intake.add_photos(store, case.id, user, uploads(photo(2, BLASTS)))
    drain(store)
    with store.database.writing() as db:
        alerts.reopen(db, first["id"], user)
    (alert,) = open_alerts(store)
    assert {"blast", "critical_hb_low"} <= set(alert["codes"]) and len(messages(store)) == 2


def test_nobody_acknowledges_what_they_have_not_read(store, user):
    case = counted_case(store, user, hb=69)
    (read,) = open_alerts(store)
    recount(store, case, user, hb=31)
    with pytest.raises(Conflict, match="changed since"):
        acknowledge(store, read, user)
    assert (len(open_alerts(store)), len(messages(store))) == (1, 1)


def test_an_acknowledgment_under_the_wrong_patients_id_covers_nothing(store, user):
    case = counted_case(store, user, hb=31)
    acknowledge(store, *open_alerts(store), user)
    case = intake.set_details(store, case.id, user, case.record.revision, {"specimen_id": "S-2", "clinician": "Ward"})
    assert open_alerts(store) == []
    intake.set_details(store, case.id, user, case.record.revision, {"patient_id": "P-2"})
    assert [each["title"] for each in open_alerts(store)] == ["S-2"]


def test_a_critical_count_does_not_wait_for_the_photos(store, user):
    intake.create_case(store, user, Details(**IDS), uploads(photo(2, BLASTS)), cbc(store, hb=31))
    assert "blast" not in open_alerts(store)[0]["codes"]
    drain(store)
    (alert,) = open_alerts(store)
    assert {"blast", "critical_hb_low"} <= set(alert["codes"]) and len(messages(store)) == 1


def test_a_slip_that_is_undone_at_once_pages_nobody(store, user, monkeypatch):
    webhook = outbox.Outbox(store.database, webhook=True)
    case = analyzed_case(store, user, photo())
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "lymphocyte"), label="blast")
    assert open_alerts(store) and webhook.claim() is None
    case = review.undo(store, case.id, user, case.record.revision)
    assert open_alerts(store) == messages(store) == []

    review.redo(store, case.id, user, case.record.revision)
    later(monkeypatch, minutes=1)
    assert webhook.claim().case_id == case.id


def test_a_message_is_retried_until_sent_and_then_never_again(store, user, monkeypatch):
    case = analyzed_case(store, user, photo(2, BLASTS))
    webhook = outbox.Outbox(store.database, webhook=True)
    webhook.settle(webhook.claim(), "HTTP 500")
    later(monkeypatch, minutes=1)
    assert webhook.claim() and webhook.claim() is None  # the sender dies before it settles
    later(monkeypatch, minutes=2)
    webhook.settle(webhook.claim(), None)

    case = correct(store, case, user, action="finding", code="blast", decision="dismissed")
    with store.database.reading() as db:
        assert len(alerts.of_specimen(db, case.record.specimen)["withdrawn_alerts"]) == 1
    review.undo(store, case.id, user, case.record.revision)
    later(monkeypatch, days=1)
    assert open_alerts(store) and webhook.claim() is None


def test_a_list_sends_one_message_whose_failure_shows_until_someone_deals_with_it(store, user, monkeypatch):
    list_id = upload_list(store, "A,1,140", "B,2,55", "C,3,31", email="ward@example.org")
    mail = outbox.Outbox(store.database, webhook=False)
    mail.settle(mail.claim(), "refused")
    assert mail.claim() is None
    for alert in open_alerts(store):
        assert [each["error"] for each in alert["deliveries"]] == ["refused", None]
        acknowledge(store, alert, user)

    def page():
        with store.database.reading() as db:
            return cbc_lists.list_page(db, list_id)

    assert (page()["open_alerts"], page()["failed_messages"], len(page()["undelivered"])) == (0, 1, 1)
    with pytest.raises(Conflict, match="failed message"):
        deletion.delete_list(store, list_id, user)
    with store.database.writing() as db:
        alerts.follow_up(db, alert["id"], user)
    later(monkeypatch, days=1)
    assert (page()["failed_messages"], page()["undelivered"], mail.claim()) == (0, [], None)
