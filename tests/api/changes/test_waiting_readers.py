"""GetChanges with Wait: what ends the wait, and what it costs."""

import os
import select
import time
from contextlib import ExitStack

import pytest
import wire
from feeds import assert_gone, brief, now
from harness import Api
from metrics import metric
from row_groups import eventually
from wire import FORBIDDEN, NOT_AUTHENTICATED, RawConnection, error_of

T = "/bigdata/t/"
# Longer than the timeout of a test's socket, so a reader that is not woken fails the test.
LONG = 300


@pytest.fixture
def wait_for_changes():
    """Sends a request, and returns its connection."""
    with ExitStack() as stack:

        def send(api, table, **members):
            connection = stack.enter_context(RawConnection(api))
            connection.send(connection.function("GetChanges", table, Wait=LONG, **members))
            return connection

        yield send


def stays_silent(*connections):
    return select.select([it.socket for it in connections], [], [], 0.3)[0] == []


def test_a_wait_ends_with_the_first_change_for_its_reader(api, table, wait_for_changes):
    api.ok("SetTable", table, Changes="new")
    whole = wait_for_changes(api, table, Cursor=now(api, table))
    halves = [wait_for_changes(api, table, From="start", Segment=n, TotalSegment=2) for n in (0, 1)]
    wire.put(api, table + "inner/a")
    api.ok("SetTable", table, TimeToLive=5000)
    assert stays_silent(whole, *halves)
    wire.put(api, table + "a", n=1)
    assert brief(whole.reply().json["Changes"]) == [("insert", "a", None, {"n": 1})]
    own = len(api.scan(table, Segment=1, TotalSegment=2))
    assert len(halves[own].reply().json["Changes"]) == 1 and stays_silent(halves[1 - own])
    whole.send(whole.function("GetItem", table + "a"))
    assert whole.reply().status == 200


def test_a_wait_that_runs_out_is_empty_and_is_not_a_slow_request(start_server):
    server = start_server("--slow-request-ms", 2000, "--request-timeout", 1)
    api = Api(server.url)
    api.ok("SetTable", T, Changes="keys")
    slow, began = metric(api, "sheaf_slow_requests_total"), time.monotonic()
    page = api.ok("GetChanges", T, From="now", Wait=3.2)
    assert time.monotonic() - began >= 3.2 and (page["Changes"], page["More"]) == ([], False)
    assert metric(api, "sheaf_slow_requests_total") == slow
    wire.put(api, T + "a")
    assert len(api.ok("GetChanges", T, Cursor=page["Cursor"], Wait=LONG)["Changes"]) == 1


@pytest.mark.parametrize(
    ("function", "below", "members", "mention"),
    [("DropTable", "", {}, "dropped"), ("SetTable", "t/", {"Changes": "off"}, "turned off")],
)
def test_a_waiting_reader_is_told_at_once(
    api, table, wait_for_changes, function, below, members, mention
):
    api.ok("SetTable", table + "t/", Changes="keys")
    reader = wait_for_changes(api, table + "t/", Cursor=now(api, table + "t/"))
    assert stays_silent(reader)
    api.ok(function, table + below, **members)
    assert_gone(reader.reply(), mention)


def test_a_request_behind_a_waiting_one_ends_the_wait(api, table, wait_for_changes):
    api.ok("SetTable", table, Changes="keys")
    reader = wait_for_changes(api, table, From="start")
    assert stays_silent(reader)
    reader.send(reader.function("DescribeTable", table))
    assert (reader.reply().json["Changes"], reader.reply().json["Changes"]) == ([], "keys")


def test_readers_take_no_threads_and_hold_up_nothing(start_server, wait_for_changes):
    server = start_server()
    api = Api(server.url)
    api.ok("SetTable", T, Changes="keys")
    cursor, readers = now(api, T), []

    def threads():
        return len(os.listdir(f"/proc/{server.process.pid}/task"))

    before = threads()
    for _ in range(200):
        readers.append(wait_for_changes(api, T, Cursor=cursor))
        eventually(lambda: metric(api, "sheaf_requests_waiting") == len(readers))
    assert threads() < before + 20

    for vanished in readers[50:]:
        vanished.__exit__()
    eventually(lambda: metric(api, "sheaf_connections") == 51)
    assert metric(api, "sheaf_requests_waiting") == 50
    assert server.stop() == 0
    for reader in readers[:50]:
        assert reader.reply().json["Changes"] == []


def test_a_cursor_grants_nothing_and_a_revoked_key_stops_waiting(start_server, wait_for_changes):
    server = start_server("--access-key", "root")
    root = Api(server.url, "root")
    root.ok("SetTable", T, Changes="new")
    cursor, keys = now(root, T), {}
    for name, container in [("reader", "bigdata"), ("stranger", "users")]:
        created = root.ok("CreateKey", "/", Name=name, Role="read-only", Containers=[container])
        keys[name] = Api(server.url, created["Key"])
    assert error_of(keys["stranger"].call("GetChanges", T, Cursor=cursor)) == FORBIDDEN
    assert keys["stranger"].call("GetChanges", "/users/t/", Cursor=cursor).status == 400
    assert error_of(keys["reader"].call("SetTable", T, Changes="off")) == FORBIDDEN

    reader = wait_for_changes(keys["reader"], T, Cursor=cursor)
    eventually(lambda: metric(root, "sheaf_requests_waiting") == 1)
    root.ok("RevokeKey", "/", Name="reader")
    wire.put(root, T + "secret", n=1)
    assert error_of(reader.reply()) == NOT_AUTHENTICATED
