"""The fixture that runs a test once on each kind of database."""

import os
import secrets

import pytest
import sqlalchemy as sa


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, private_home, monkeypatch):
    """Points HEMOSCOPE_DATABASE_URL at a new, empty database."""
    if request.param == "sqlite":
        yield ""
        return
    if not (server := os.environ.get("HEMOSCOPE_TEST_POSTGRES_URL")):
        pytest.skip("HEMOSCOPE_TEST_POSTGRES_URL is not set")
    url, name = sa.make_url(server), f"hemoscope_test_{secrets.token_hex(6)}"
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        own = url.set(database=name).render_as_string(hide_password=False)
        monkeypatch.setenv("HEMOSCOPE_DATABASE_URL", own)
        yield own
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
