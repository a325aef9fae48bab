from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", deadline=None, derandomize=True, max_examples=30, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The public data beside the checkout; tests that ask for it skip without it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HEMOSCOPE_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("HEMOSCOPE_DATABASE_URL", raising=False)
    monkeypatch.delenv("HEMOSCOPE_LLM_URL", raising=False)
