import pytest
import sheafdb._arrow_rows


@pytest.fixture
def t(db, table_name):
    """A table alone in its directory, so that a test sees whatever a write leaves beside it."""
    return db.table("bigdata", f"{table_name}/t")


@pytest.fixture
def directories(api, table):
    def names():
        reply = api.call("ListStatus", table)
        return [] if reply.status == 404 else [entry["Name"] for entry in reply.json["Entries"]]

    return names


@pytest.fixture
def small_requests(monkeypatch):
    """A few rows then take several requests."""
    monkeypatch.setattr(sheafdb._arrow_rows, "_REQUEST_CELLS", 20)
