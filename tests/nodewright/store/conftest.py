import os
import uuid

import pytest
from sqlalchemy import create_engine, make_url

from nodewright.store import Store

# Read now, since each test starts with no NODEWRIGHT_ variable. `.ci/postgres` sets it.
POSTGRES_URL = os.environ.get("NODEWRIGHT_TEST_POSTGRES_URL")


@pytest.fixture(params=["sqlite", "postgresql"] if POSTGRES_URL else ["sqlite"])
def url(request, tmp_path):
    """An empty database. On PostgreSQL that is a schema of the test's own."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'store.db'}"
        return
    schema, server = f"test_{uuid.uuid4().hex}", create_engine(POSTGRES_URL)
    with server.begin() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
    address = make_url(POSTGRES_URL).update_query_dict({"options": f"-c search_path={schema}"})
    yield address.render_as_string(hide_password=False)
    with server.begin() as connection:
        connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")
    server.dispose()


@pytest.fixture
def store(url):
    with Store.open(url) as opened:
        yield opened


@pytest.fixture
def chat(store):
    return store.chat("ada", "first")
