"""Stores and servers of other releases."""

from datetime import UTC, datetime, timedelta

import pytest
import wire
from checks import run
from harness import Api, Server, paused
from row_groups import eventually

from tests.upgrade import documents
from tests.upgrade.answers import assert_opens_whole, samples_with


@pytest.mark.parametrize("sample", samples_with(documents.FILE), ids=lambda path: path.name)
def test_a_store_of_an_earlier_release_opens_whole(sample, databases, tmp_path):
    uri = databases.new()
    documents.load(sample, databases.of(uri))
    assert_opens_whole(Server(tmp_path / "data", "--collect-after", 0, engine=uri), sample)
    assert databases.of(uri).control.find_one("format")["version"] == 2


def test_a_server_does_not_start_beside_one_of_the_first_format(databases):
    control = databases.of(uri := databases.new()).control
    lease = {"id": 1, "until": datetime.now(UTC) + timedelta(hours=1)}
    control.insert_one({"_id": "format", "version": 1, "ready": True})
    control.insert_one({"_id": "servers", "servers": [lease]})
    before = list(control.find())
    status, _, errors = run("serve", "--listen", "127.0.0.1:0", "--engine", uri)
    assert status == 1 and "earlier release" in errors and "Stop all" in errors
    assert list(control.find()) == before


def test_a_server_that_joins_again_finds_that_the_format_has_risen(store, serve, databases):
    server, control = serve(store), databases.of(store).control
    api = Api(server.url)
    wire.put(api, "/bigdata/t/k", n=1)
    try:
        with paused(server):
            control.update_one({"_id": "format"}, {"$set": {"version": 3}})
            control.update_one({"_id": "servers"}, {"$set": {"members": []}})
        eventually(lambda: b"format version 3" in api.call("GetItem", "/bigdata/t/k").body)
    finally:
        control.update_one({"_id": "format"}, {"$set": {"version": 2}})
