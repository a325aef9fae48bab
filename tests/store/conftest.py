import pytest
from store.databases import database_url  # noqa: F401

from hemoscope.store.accounts import User
from hemoscope.store.outbox import Channels
from hemoscope.store.store import Store


@pytest.fixture
def store(database_url):  # noqa: F811
    with Store(channels=Channels(webhook=True, mail=True)) as opened:
        yield opened


@pytest.fixture
def user():
    return User("1", "first reviewer", admin=False)


@pytest.fixture
def colleague():
    return User("2", "second reviewer", admin=False)
