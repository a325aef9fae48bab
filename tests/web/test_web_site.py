"""Learning from signed cases, with the shipped models, in a lab whose reviewers call every lymphocyte a basophil."""

import pytest
from store.known_cells import BLASTS, analyzed_case, cell_ids, correct, photo

from hemoscope.sites import profiles
from hemoscope.sites.examples import Examples
from hemoscope.store import review, signing, site_learning
from hemoscope.store.accounts import User


@pytest.fixture
def admin(service, client):
    service.store.accounts.set_access("script", "test", admin=True)
    return client


def sign_cases(store, *patients, label="basophil"):
    user = User("1", "reviewer", admin=False)
    for seed, patient in enumerate(patients):
        case = analyzed_case(store, user, photo(seed, ("lymphocyte",) * 6), specimen_id=f"S{seed}", patient_id=patient)
        change = review.Relabel(action="relabel", cells=cell_ids(case, "lymphocyte"), label=label)
        case = review.correct(store, case.id, user, case.record.revision, change)
        signing.sign(store, case.id, user, case.record.revision)


def test_a_better_profile_is_kept_named_and_can_be_rolled_back(admin, service):
    sign_cases(service.store, "a", "b", "c", "a")
    site = admin.post("/site/learning").json()
    (first,) = site["attempts"]
    assert first["after"] > first["before"] and sum(first["held_back"].values()) == 1
    assert profiles.load_profile("workbench").examples.counts()["basophil"] == 18  # nothing of the held-back case
    assert site["in_use"].startswith("workbench v2 ")
    assert admin.post("/cells", files={"file": ("a.jpg", photo())}).json()["models"]["site"] == site["in_use"]

    again = admin.post("/site/learning").json()  # the same cases cannot do better
    assert (again["version"], again["attempts"][0]["version"]) == (2, None)
    assert again["attempts"][0]["held_back"] == first["held_back"]

    assert admin.put("/site/version", json={"version": 1}).json()["in_use"].startswith("workbench v1 ")
    assert admin.post("/site/learning").json()["attempts"][0]["before"] == first["before"]


def test_learning_needs_an_administrator_and_two_patients(client, service):
    sign_cases(service.store, "a", "A")
    assert client.post("/site/learning").status_code == 403
    service.store.accounts.set_access("script", "test", admin=True)
    assert "more patients" in client.post("/site/learning").json()["detail"]
    assert client.get("/site").json()["in_use"] is None


def test_the_server_follows_a_rollback_on_the_command_line(client):
    for _ in range(2):
        profiles.save_profile("workbench", Examples())
    assert client.get("/site").json()["in_use"].startswith("workbench v2 ")
    profiles.roll_back("workbench")
    site = client.get("/site").json()
    assert site["version"] == 1 and site["in_use"].startswith("workbench v1 ")
    profiles.remove_site("workbench")
    assert client.get("/site").json()["in_use"] is None


def test_white_cells_that_the_report_did_not_use_teach_nothing(service):
    def taught(case):
        return sum(int(cells.reviewed.sum()) for *_, cells in site_learning._judged_photos(store, case.id, False))

    store, user = service.store, User("1", "reviewer", admin=False)
    full, malaria = (analyzed_case(store, user, photo(1, BLASTS), order=order) for order in ("full", "malaria"))
    assert (taught(full), taught(malaria)) == (6, 0)
    assert taught(correct(store, full, user, action="finding", code="blast", decision="dismissed")) == 0
