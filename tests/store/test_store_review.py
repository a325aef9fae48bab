import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from store.known_cells import (
    BLANK,
    BLASTS,
    IDS,
    acknowledge,
    analyzed_case,
    cbc,
    cell_ids,
    correct,
    counts,
    drain,
    open_alerts,
    photo,
    uploads,
)

from hemoscope.core.cells import Cells
from hemoscope.core.film import Field, Film
from hemoscope.screening.assess import assess
from hemoscope.store import amendments, intake, reports, review, signing, trail, worklist
from hemoscope.store.accounts import User
from hemoscope.store.corrections import Verdict, Verdicts, corrected
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict, NotFound


def test_counts_and_findings_follow_each_correction_and_its_undoing(store, user):
    first = case = analyzed_case(store, user, photo())
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "lymphocyte"), label="blast")
    assert (counts(case), case.result.level) == ({"segmented_neutrophil": 2, "blast": 1}, "urgent")
    case = correct(store, case, user, action="reject", cells=cell_ids(case, "segmented_neutrophil")[:1])
    case = correct(store, case, user, action="add", photo=0, x=5, y=50, label="monocyte")
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "monocyte"), label="plasma_cell")
    assert counts(case) == {"segmented_neutrophil": 1, "blast": 1, "plasma_cell": 1}
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "blast"), label="infected")
    assert (case.result.differential.total, case.result.red_cells.infected.count) == (2, 1)
    case = correct(store, case, user, action="k", k=2)
    assert case.result.flagged.any() and not first.result.flagged.any()

    for _ in range(6):
        case = review.undo(store, case.id, user, case.record.revision)
    assert case.result.to_dict() == first.result.to_dict()
    with pytest.raises(Conflict):
        review.undo(store, case.id, user, case.record.revision)
    with store.database.reading() as db:
        texts = [entry["text"] for entry in trail.entries(db, case.id) if entry["user_name"] == user.name]
    assert texts[0] == f"Undid: Relabeled cell {cell_ids(first, 'lymphocyte')[0]} in photo 1 (lymphocyte) as blast"


def test_corrections_outlast_new_photos_which_interrupt_nobody(store, user):
    case = analyzed_case(store, user, photo(0))
    case = correct(store, case, user, action="add", photo=0, x=50, y=50, label="basophil")
    intake.add_photos(store, case.id, user, uploads(photo(1)))
    drain(store)
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "basophil"), label="eosinophil")
    assert counts(case) == {"segmented_neutrophil": 4, "lymphocyte": 2, "eosinophil": 1}


def test_leaving_a_photo_out_lets_its_repeat_count(store, user):
    case = analyzed_case(store, user, photo(0), photo(0), photo(2, BLASTS))
    case = correct(store, case, user, action="photo", photo=2, left_out=True)
    case = correct(store, case, user, action="photo", photo=0, left_out=True)
    assert counts(case) == {"segmented_neutrophil": 2, "lymphocyte": 1}
    assert counts(correct(store, case, user, action="photo", photo=2, left_out=False))["blast"] == 6


def test_of_reviewers_who_saw_the_same_revision_only_one_succeeds(store, user):
    case = analyzed_case(store, user, photo())

    def relabel(label):
        try:
            return correct(
                store,
                case,
                User("", label, admin=False),
                action="relabel",
                cells=cell_ids(case, "lymphocyte"),
                label=label,
            )
        except Conflict:
            return None

    with ThreadPoolExecutor(3) as pool:
        (winner,) = filter(None, pool.map(relabel, ["monocyte", "basophil", "eosinophil"]))
    assert counts(store.case(case.id)) == counts(winner)
    with pytest.raises(Conflict, match="no correction"):
        review.undo(store, case.id, user, winner.record.revision)


def test_a_dismissal_lowers_the_level_until_there_is_more_evidence(store, user):
    case = correct(
        store, analyzed_case(store, user, photo(2, BLASTS)), user, action="finding", code="blast", decision="dismissed"
    )
    assert case.result.level != "urgent"
    assert any("Dismissed" in note.text for note in case.result.notes)
    intake.add_photos(store, case.id, user, uploads(photo(3, BLASTS)))
    drain(store)
    assert store.case(case.id).result.level == "urgent"


@pytest.mark.parametrize(
    "change",
    [
        {"action": "reject", "cells": [0, 10**6]},
        {"action": "add", "photo": 1, "x": 1, "y": 1, "label": "blast"},
        {"action": "finding", "code": "blast", "decision": "accepted"},
    ],
)
def test_a_correction_of_what_is_not_there_changes_nothing(store, user, change):
    case = analyzed_case(store, user, photo())
    with pytest.raises(NotFound):
        correct(store, case, user, **change)
    assert store.case(case.id).record == case.record


def test_signing_needs_the_ids_and_the_very_revision_that_was_seen(store, user):
    case = analyzed_case(store, user, photo())
    with pytest.raises(Conflict, match="patient id"):
        signing.sign(store, case.id, user, case.record.revision)
    case = analyzed_case(store, user, photo(), **IDS)
    waiting = store.case(intake.add_photos(store, case.id, user, uploads(photo(2, BLASTS))).case_id)
    with pytest.raises(Conflict, match="still being analyzed"):
        signing.sign(store, case.id, user, waiting.record.revision)
    drain(store)
    with pytest.raises(Conflict, match="changed"):
        signing.sign(store, case.id, user, case.record.revision)


def test_a_signed_version_is_frozen_and_a_later_change_is_an_amendment(store, user):
    def status(case, version=None):
        return json.loads(reports.export(store, case, "fhir", version))["status"]

    case = analyzed_case(store, user, photo(), **IDS)
    assert status(case) == "preliminary"
    case = signing.sign(store, case.id, user, case.record.revision, comment="Seen.")
    frozen = {each: reports.export(store, case, each) for each in reports.FORMATS}
    assert (case.stage, status(case), frozen["pdf"][:5]) == ("signed", "final", b"%PDF-")

    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "lymphocyte"), label="monocyte")
    assert (case.stage, status(case)) == ("amending", "preliminary")
    with pytest.raises(Conflict, match="reason"):
        signing.sign(store, case.id, user, case.record.revision)
    case = signing.sign(store, case.id, user, case.record.revision, reason="A monocyte after all")
    assert (case.stage, case.record.version, status(case)) == ("signed", 2, "amended")
    assert {each: reports.export(store, case, each, 1) for each in reports.FORMATS} == frozen


@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_cell_that_is_marked_again_is_new_evidence(store, user, acknowledged):
    case = analyzed_case(store, user, photo(2, BLASTS))
    blasts = cell_ids(case, "blast")
    if acknowledged:
        acknowledge(store, *open_alerts(store), user)
    case = correct(store, case, user, action="finding", code="blast", decision="dismissed")
    case = correct(store, case, user, action="relabel", cells=blasts, label="lymphocyte")
    case = correct(store, case, user, action="relabel", cells=blasts[:1], label="blast")
    assert case.result.level == "urgent" and len(open_alerts(store)) == 1


def test_confirming_a_dismissed_blast_brings_the_finding_back(store, user, colleague):
    case = analyzed_case(store, user, photo(2, BLASTS))
    case = correct(store, case, user, action="finding", code="blast", decision="dismissed")
    case = correct(store, case, user, action="reject", cells=cell_ids(case, "blast")[:1])
    assert case.result.level != "urgent"
    assert (
        correct(store, case, colleague, action="confirm", cells=cell_ids(case, "blast")[1:2]).result.level == "urgent"
    )


def test_a_dismissal_covers_only_the_value_on_screen(store, user, colleague):
    dismissal = {"action": "finding", "code": "cbc_critical_plt_low", "decision": "dismissed"}
    seen = store.case(intake.create_case(store, user, Details(), (), cbc(store, plt=18)).case_id)
    case = correct(store, seen, user, **dismissal)
    assert dismissal["code"] not in [each.code for each in case.result.findings]
    replaced = intake.set_cbc(store, case.id, colleague, seen.record.revision, cbc(store, plt=3))
    assert dismissal["code"] in [each.code for each in replaced.result.findings]
    with pytest.raises(Conflict, match="changed since you saw it"):
        correct(store, case, user, **dismissal)


def test_a_colleagues_verdict_outlasts_an_undo(store, user, colleague):
    case = analyzed_case(store, user, photo(1, ("blast",)))
    blast = cell_ids(case, "blast")
    case = correct(store, case, user, action="relabel", cells=blast, label="lymphocyte")
    case = correct(store, case, user, action="add", photo=0, x=50, y=50, label="basophil")
    case = correct(store, case, colleague, action="confirm", cells=blast)
    case = correct(store, case, colleague, action="relabel", cells=cell_ids(case, "basophil"), label="monocyte")
    for _ in range(2):
        case = review.undo(store, case.id, user, case.record.revision)
    assert counts(case) == {"lymphocyte": 1, "monocyte": 1} and open_alerts(store) == []


def test_a_refusal_names_the_cell_and_a_missed_cell_is_added_once(store, user, colleague):
    seen = analyzed_case(store, user, photo())
    (cell,) = cell_ids(seen, "lymphocyte")
    correct(store, seen, colleague, action="relabel", cells=[cell], label="blast")
    correct(store, seen, colleague, action="add", photo=0, x=50, y=50, label="basophil")
    with pytest.raises(Conflict, match=f"second reviewer changed cell {cell} ") as refusal:
        correct(store, seen, user, action="confirm", cells=[cell, *cell_ids(seen, "normal")])
    assert refusal.value.facts == {"cells": [cell]}
    for change in ({"action": "add", "x": 54, "y": 47, "label": "basophil"}, {"action": "photo", "left_out": True}):
        with pytest.raises(Conflict, match="in the meantime"):
            correct(store, seen, user, photo=0, **change)
    assert counts(correct(store, seen, user, action="add", photo=0, x=150, y=50, label="basophil"))["basophil"] == 2


def test_details_conflict_only_where_both_changed_the_same_one(store, user, colleague):
    case = analyzed_case(store, user, photo())
    seen = case.record.revision
    correct(store, case, colleague, action="k", k=4)
    intake.set_details(store, case.id, colleague, seen, {"clinician": "Ward 4"})
    assert intake.set_details(store, case.id, user, seen, IDS).details == Details(**IDS, clinician="Ward 4")
    with pytest.raises(Conflict, match="the clinician"):
        intake.set_details(store, case.id, user, seen, {"clinician": ""})


def test_a_verdict_reaches_every_sighting_of_its_cell(store, user, colleague):
    seen = analyzed_case(store, user, photo(0), photo(0))
    counted, repeat = cell_ids(seen, "lymphocyte")
    case = correct(store, seen, user, action="relabel", cells=[repeat], label="monocyte")
    with pytest.raises(Conflict):
        correct(store, seen, colleague, action="confirm", cells=[counted])
    intake.add_photos(store, case.id, user, uploads(photo(0)))
    drain(store)
    for number in range(2):
        assert counts(case) == {"segmented_neutrophil": 2, "monocyte": 1}
        case = correct(store, case, user, action="photo", photo=number, left_out=True)
    assert counts(case) == {"segmented_neutrophil": 2, "monocyte": 1}


def test_an_unidentified_red_cell_is_no_white_cell(store, user):
    first = analyzed_case(store, user, photo())
    case = correct(store, first, user, action="add", photo=0, x=50, y=50, label="unidentified", kind="red")
    case = correct(store, case, user, action="relabel", cells=[-1], label="unidentified")
    assert (counts(case), case.result.red_cells.counted) == (counts(first), first.result.red_cells.counted + 1)


def test_confirming_overlapped_cells_grades_no_shape():
    cells = Cells.of(2, kind="red", label="sickle", whole=[True, False])
    verdicts = Verdicts(cells=dict.fromkeys(range(2), Verdict()))
    assert assess(corrected(Film((Field("a"),), cells, {}), verdicts).film).red_cells.graded == 1


def test_a_case_with_nothing_readable_cannot_be_signed(store, user):
    case = analyzed_case(store, user, b"junk", BLANK, **IDS)
    with pytest.raises(Conflict, match="nothing to report"):
        signing.sign(store, case.id, user, case.record.revision)


def test_a_late_photo_or_a_late_click_starts_no_amendment(store, user, colleague):
    seen = analyzed_case(store, user, photo(), **IDS)
    signed = signing.sign(store, seen.id, user, seen.record.revision)
    with pytest.raises(Conflict, match="signed in the meantime"):
        correct(store, seen, colleague, action="k", k=4)
    intake.add_photos(store, seen.id, colleague, uploads(photo(2, BLASTS)))
    drain(store)
    case = store.case(seen.id)
    assert (case.stage, case.record.late_photos, counts(case)) == ("signed", 1, counts(signed))
    with store.database.reading() as db:
        assert worklist.page(db, view="open")["total"] == worklist.page(db, view="signed")["total"] == 1
    case = amendments.start(store, case.id, user, case.record.revision)
    assert (case.stage, case.record.late_photos, counts(case)["blast"]) == ("amending", 0, 6)


def test_what_late_photos_show_alerts_until_someone_decides_on_them(store, user, colleague):
    case = analyzed_case(store, user, photo(), **IDS)
    report = reports.export(store, signing.sign(store, case.id, user, case.record.revision), "json")
    intake.add_photos(store, case.id, colleague, uploads(photo(2, BLASTS)))
    unread = amendments.cancel(store, case.id, user, store.case(case.id).record.revision)
    drain(store)
    (alert,) = open_alerts(store)
    assert alert["codes"] == ["blast"] and "after signing" in alert["text"]
    with store.database.reading() as db:
        assert worklist.page(db)["cases"][0]["headline"] == alert["text"]
    assert reports.export(store, store.case(case.id), "json") == report
    with pytest.raises(Conflict, match="changed the photos"):
        amendments.cancel(store, case.id, user, unread.record.revision)
    case = amendments.start(store, case.id, user, store.case(case.id).record.revision)
    assert [each["id"] for each in open_alerts(store)] == [alert["id"]]
    amendments.cancel(store, case.id, user, case.record.revision)
    assert open_alerts(store) == []


def test_a_cancelled_label_cannot_be_confirmed_from_an_old_screen(store, user, colleague):
    case = analyzed_case(store, user, photo(), **IDS)
    case, cells = signing.sign(store, case.id, user, case.record.revision), cell_ids(case, "lymphocyte")
    seen = correct(store, case, user, action="relabel", cells=cells, label="blast")
    case = amendments.cancel(store, case.id, user, seen.record.revision)
    amendments.start(store, case.id, user, case.record.revision)
    with pytest.raises(Conflict, match="Undid: Relabeled"):
        correct(store, seen, colleague, action="confirm", cells=cells)


def test_dismissed_parasites_no_longer_explain_a_count_like_leukemia(store, user):
    case = analyzed_case(store, user, photo(), **IDS)
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "normal")[:1], label="infected")
    case = intake.set_cbc(
        store, case.id, user, case.record.revision, cbc(store, hb=80, wbc=4, plt=35, mcv=88, neut_pct=40, lym_pct=50)
    )
    assert [alert["codes"] for alert in open_alerts(store)] == [["parasites"]]
    case = correct(store, case, user, action="finding", code="parasites", decision="dismissed")
    assert [alert["codes"] for alert in open_alerts(store)] == [["leukemia"]]
    assert case.result.dismissed == {"parasites"}


def test_cancelling_an_amendment_returns_to_what_was_signed(store, user, colleague):
    case = analyzed_case(store, user, photo(), **IDS)
    case = intake.set_cbc(store, case.id, user, case.record.revision, cbc(store))
    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "lymphocyte"), label="monocyte")
    case = signed = signing.sign(store, case.id, user, case.record.revision)
    case = review.undo(store, case.id, user, case.record.revision)
    case = intake.set_details(store, case.id, user, case.record.revision, {"patient_id": "P-2"})
    seen = intake.set_cbc(store, case.id, user, case.record.revision, cbc(store, hb=31))
    case = correct(store, seen, colleague, action="add", photo=0, x=50, y=50, label="blast")
    intake.add_photos(store, case.id, user, uploads(photo(2, BLASTS)))
    with pytest.raises(Conflict, match="second reviewer changed"):
        amendments.cancel(store, case.id, user, seen.record.revision)

    with pytest.raises(Conflict, match="changed the photos"):
        amendments.cancel(store, case.id, user, case.record.revision)

    drain(store)
    case = amendments.cancel(store, case.id, user, store.case(case.id).record.revision)
    assert (case.stage, case.details, case.cbc, counts(case)) == ("signed", signed.details, signed.cbc, counts(signed))
    assert open_alerts(store) == [] and case.record.photos == 2
