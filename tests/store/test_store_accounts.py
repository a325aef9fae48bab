from datetime import timedelta

import pytest

from hemoscope.core.errors import InputError
from hemoscope.store import accounts, passwords, schema
from hemoscope.store.errors import Forbidden

PASSWORD = "a long enough password"


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_COST", (256, 8, 1))


def test_the_first_link_makes_one_administrator(store):
    store.accounts.new_token("script", "test")
    stale, link = store.accounts.first_link(), store.accounts.first_link()
    with pytest.raises(InputError, match="at least 10"):
        store.accounts.redeem(link, "short", "Lead")
    assert store.accounts.holder(store.accounts.redeem(link, PASSWORD, "Lead"), "session").admin
    for used in (stale, link):
        with pytest.raises(Forbidden):
            store.accounts.redeem(used, PASSWORD, "Other")
    assert store.accounts.first_link() is None


def test_secrets_are_hashed_and_serve_one_purpose(store, monkeypatch):
    link = store.accounts.add_user("Night shift", "test")
    assert store.accounts.holder(link, "api") is store.accounts.sign_in("Night shift", "") is None
    store.accounts.redeem(link, PASSWORD)
    session, token = store.accounts.sign_in("NIGHT SHIFT", PASSWORD), store.accounts.new_token("night shift", "test")
    assert store.accounts.holder(session, "session") == store.accounts.holder(token, "api") != None  # noqa: E711
    assert store.accounts.holder(session, "api") is store.accounts.sign_in("Night shift", PASSWORD + "!") is None
    with store.database.reading() as db:
        stored = str([db.execute(table.select()).all() for table in schema.metadata.sorted_tables])
    assert not [secret for secret in (PASSWORD, session, token) if secret in stored]

    monkeypatch.setattr(accounts, "now", lambda: schema.now() + timedelta(hours=13))
    assert store.accounts.holder(session, "session") is None and store.accounts.holder(token, "api")


def test_revoking_disabling_and_a_new_password_take_effect_at_once(store):
    session = store.accounts.redeem(store.accounts.add_user("a", "test"), PASSWORD)
    first, second, others = (store.accounts.new_token(name, "test") for name in "aab")
    store.accounts.revoke("a", "test", store.accounts.tokens_of("a")[0]["id"])
    assert [bool(store.accounts.holder(each, "api")) for each in (first, second)] == [False, True]
    store.accounts.redeem(store.accounts.password_link("a", "test"), PASSWORD + "2")
    assert store.accounts.holder(session, "session") is None
    store.accounts.set_access("a", "test", disabled=True)
    assert store.accounts.sign_in("a", PASSWORD + "2") is None
    store.accounts.set_access("a", "test", disabled=False)
    assert [bool(store.accounts.holder(each, "api")) for each in (second, others)] == [False, True]
