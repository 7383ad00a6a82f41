import functools

import pytest
from dynamodb_harness import Table, connect, new_name, send


@pytest.fixture(scope="session")
def client(endpoint, access_key):
    return connect(endpoint, access_key)


@pytest.fixture(scope="session")
def streams(endpoint, access_key):
    return connect(endpoint, access_key, service="dynamodbstreams")


@pytest.fixture(scope="session")
def raw(endpoint, access_key):
    """Sends what boto3 would not: raw("GetItem", body)."""
    return functools.partial(send, endpoint, access_key)


@pytest.fixture(scope="session")
def make_table(client):
    return functools.partial(Table.create, client)


@pytest.fixture(scope="session")
def simple(make_table):
    """A table that many tests share, whose key is the string `pk`."""
    return make_table()


@pytest.fixture(scope="session")
def compound(make_table):
    """The same, with the number `sk` for a sort key."""
    return make_table({"pk": "S", "sk": "N"})


@pytest.fixture
def pk():
    """A partition key that no other test uses."""
    return new_name()
