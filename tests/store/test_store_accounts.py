from datetime import timedelta

import pytest

from hemoscope.core.errors import InputError
from hemoscope.store import accounts, passwords, schema
from hemoscope.store.errors import Conflict, Forbidden, NotFound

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


def test_adding_a_user_never_hands_over_an_account(store):
    session = store.accounts.redeem(store.accounts.add_user("José", "test"), PASSWORD)
    with pytest.raises(Conflict, match="already a user"):
        store.accounts.add_user(" JOSE\u0301", "test", admin=True)
    with pytest.raises(NotFound):
        store.accounts.password_link("nobody", "test")
    assert not store.accounts.holder(session, "session").admin


def test_an_administrator_can_be_demoted_unless_they_are_the_last(store):
    session = store.accounts.redeem(store.accounts.first_link(), PASSWORD, "a")
    link = store.accounts.add_user("b", "a", admin=True)
    with pytest.raises(Conflict, match="until another"):
        store.accounts.set_access("a", "a", admin=False)
    store.accounts.redeem(link, PASSWORD)
    store.accounts.set_access("a", "b", admin=False)
    assert not store.accounts.holder(session, "session").admin


def test_names_come_in_any_script_but_cannot_pass_for_the_system(store):
    names = ["रात्रि पाली", "กะกลางคืน", "இரவு", "شیفت\u200cشب", "夜勤・検査", "Ẹ̀ka yàrá"]
    for name in names:
        store.accounts.add_user(name, "test")
    assert {each["name"] for each in store.accounts.everyone()} == set(names)
    for name in ("(analysis)", "", "a\u202eb", "\u0301a", "a" * 65):
        with pytest.raises(InputError, match="name has"):
            store.accounts.add_user(name, "test")
