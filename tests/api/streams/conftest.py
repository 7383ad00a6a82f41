import pytest
from streams import create


@pytest.fixture
def stream(api, table):
    """The path of a new stream of four shards, with a slash at both ends."""
    create(api, table, 4)
    return table
