from datetime import timedelta

from store.known_cells import BLASTS, IDS, analyzed_case, cell_ids, drain, photo, uploads

from hemoscope.cbc.sample import Sample
from hemoscope.core.findings import Finding
from hemoscope.store import alerts, cbc_lists, intake, review, schema, signing, worklist


def open_alerts(store):
    with store.database.reading() as db:
        return alerts.find(db, alerts.OPEN)


def later(monkeypatch, **span):
    moment = schema.now() + timedelta(**span)
    monkeypatch.setattr(alerts, "now", lambda: moment)


def test_an_urgent_case_stays_on_top_until_acknowledged_and_alerts_once(store, user):
    def first_open():
        with store.database.reading() as db:
            return worklist.page(db)["cases"][0]["id"]

    quiet = analyzed_case(store, user, photo())
    case = analyzed_case(store, user, photo(2, BLASTS), **IDS, clinician_email="ward@example.org")
    signing.sign(store, case.id, user.name, case.record.revision)
    (alert,) = open_alerts(store)
    assert {each["recipient"] for each in alert["deliveries"]} == {"webhook", "ward@example.org"}
    assert first_open() == case.id

    store.acknowledge(alert["id"], user.name)
    assert (first_open(), store.case(case.id).stage) == (quiet.id, "signed")
    intake.add_photos(store, case.id, user, uploads(photo(3, BLASTS)))
    drain(store)
    assert open_alerts(store) == []


def test_a_slip_that_is_undone_at_once_pages_nobody(store, user, monkeypatch):
    case = analyzed_case(store, user, photo())
    slip = review.Relabel(action="relabel", cells=cell_ids(case, "lymphocyte"), label="blast")
    case = review.correct(store, case.id, user.name, case.record.revision, slip)
    assert open_alerts(store) and alerts.Outbox(store.database).claim() is None
    case = review.undo(store, case.id, user.name, case.record.revision)
    assert open_alerts(store) == []

    review.correct(store, case.id, user.name, case.record.revision, slip)
    later(monkeypatch, minutes=1)
    assert alerts.Outbox(store.database).claim().case_id == case.id


def test_a_message_is_retried_until_sent_and_then_never_again(store, user, monkeypatch):
    analyzed_case(store, user, photo(2, BLASTS))
    outbox = alerts.Outbox(store.database)
    outbox.settle(outbox.claim(), "HTTP 500")
    later(monkeypatch, minutes=1)
    assert outbox.claim() and outbox.claim() is None  # the sender dies before it settles
    later(monkeypatch, minutes=2)
    outbox.settle(outbox.claim(), None)
    later(monkeypatch, days=1)
    assert outbox.claim() is None


def test_a_cbc_list_puts_open_alerts_first_and_sends_one_message(store, user):
    urgent = {"level": "urgent", "findings": (Finding("critical", "urgent", "Hb is critical."),)}
    samples = [Sample(1, "A", level="none"), Sample(2, "B", **urgent), Sample(3, "C", **urgent)]
    list_id = cbc_lists.create_list(store, "today.csv", b"", samples, [])
    assert sum(len(alert["deliveries"]) for alert in open_alerts(store)) == 1
    store.acknowledge(open_alerts(store)[0]["id"], user.name)
    with store.database.reading() as db:
        assert [each["id"] for each in cbc_lists.list_page(db, list_id)["samples"]] == ["C", "B", "A"]
        assert cbc_lists.recent_lists(db)[0]["open_alerts"] == 1
