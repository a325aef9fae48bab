import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from store.known_cells import BLASTS, IDS, analyzed_case, cell_ids, correct, counts, drain, photo, uploads

from hemoscope.store import intake, review, signing, trail
from hemoscope.store.accounts import User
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
        return json.loads(signing.export(store, case, "fhir", version))["status"]

    case = analyzed_case(store, user, photo(), **IDS)
    assert status(case) == "preliminary"
    case = signing.sign(store, case.id, user, case.record.revision, comment="Seen.")
    frozen = {each: signing.export(store, case, each) for each in signing.FORMATS}
    assert (case.stage, status(case), frozen["pdf"][:5]) == ("signed", "final", b"%PDF-")

    case = correct(store, case, user, action="relabel", cells=cell_ids(case, "lymphocyte"), label="monocyte")
    assert (case.stage, status(case)) == ("amending", "preliminary")
    with pytest.raises(Conflict, match="reason"):
        signing.sign(store, case.id, user, case.record.revision)
    case = signing.sign(store, case.id, user, case.record.revision, reason="A monocyte after all")
    assert (case.stage, case.record.version, status(case)) == ("signed", 2, "amended")
    assert {each: signing.export(store, case, each, 1) for each in signing.FORMATS} == frozen
