"""The collector returns the space of dropped tables, unlinked bodies and expired items."""

import contextlib
import random
import time

import pytest
import wire
from harness import Api
from row_groups import contents, eventually, exists, fill, put, transact
from wire import MIB

GARBAGE = 24 * MIB
KEPT_BODY = random.Random(1).randbytes(200_000)
TABLE = "/bigdata/doomed/"


def connect(server):
    return contextlib.closing(Api(server.url))


def noise(size):
    """Bytes that do not compress."""
    return random.Random(size).randbytes(size)


def write_items(api, table):
    data, size = noise(GARBAGE), 16 * 1024
    for part in range(0, GARBAGE, 4 * MIB):
        offsets = range(part, part + 4 * MIB, size)
        fill(api, table, {f"g{at % 97}.{at}": {"blob": data[at : at + size]} for at in offsets})


def write_file(api, path):
    wire.write(api, path, noise(GARBAGE))


# Each makes garbage: first it writes, and after its `yield` it lets go.
def dropped_items(api):
    write_items(api, TABLE + "p=1/")
    yield
    api.ok("DropTable", TABLE)


def dropped_file(api):
    write_file(api, TABLE + "deep/er/file")
    yield
    api.ok("DropTable", TABLE)


def deleted_file(api):
    write_file(api, TABLE + "file")
    yield
    wire.delete(api, TABLE + "file")


def replaced_file(api):
    write_file(api, TABLE + "file")
    yield
    wire.write(api, TABLE + "file", b"short")


def file_renamed_over(api):
    write_file(api, TABLE + "file")
    wire.write(api, TABLE + "other", b"short")
    yield
    api.ok("Rename", TABLE + "other", To="doomed/file")


def expired_file(api):
    write_file(api, TABLE + "file")
    yield
    transact(api, TABLE, put("file", TimeToLive=1))


def expired_items(api):
    write_items(api, TABLE)
    yield
    merge = {"UpdateMode": "CreateOrReplaceAttributes", "TimeToLive": 1}
    fill(api, TABLE, contents(api, TABLE, "none"), **merge)


def make_garbage(server, garbage):
    """Also stores what must survive, some of which passes through the doomed table."""
    with connect(server) as api:
        wire.write(api, TABLE + "rescued", KEPT_BODY)
        fill(api, TABLE + "sub/", {"k": {"n": 1}}, TimeToLive=5000)
        api.ok("Rename", TABLE + "rescued", To="kept/file")
        api.ok("Rename", TABLE + "sub/", To="kept/sub")
        for _ in garbage(api):
            assert server.stored_bytes() >= GARBAGE


def assert_collected(server):
    eventually(lambda: server.stored_bytes() < GARBAGE / 4)
    with connect(server) as api:
        assert wire.read(api, "/bigdata/kept/file") == KEPT_BODY
        assert contents(api, "/bigdata/kept/sub/") == {"k": {"n": 1}}


@pytest.mark.parametrize(
    "garbage",
    [
        dropped_items,
        dropped_file,
        deleted_file,
        replaced_file,
        file_renamed_over,
        expired_file,
        expired_items,
    ],
)
def test_the_space_returns(start_server, garbage):
    server = start_server("--collect-after", 0)
    make_garbage(server, garbage)
    assert_collected(server)


@pytest.mark.parametrize("garbage", [dropped_items, deleted_file, expired_file])
def test_work_that_a_power_cut_left_undone_is_resumed(start_server, garbage):
    server = start_server("--collect-after", 3600, fault="power-cut")
    make_garbage(server, garbage)
    server.kill()
    assert server.stored_bytes() >= GARBAGE
    server.flags = ["--collect-after", "0"]
    assert_collected(server.start())


@pytest.mark.embedded
def test_a_power_cut_in_the_middle_of_a_collection_loses_no_work(start_server):
    def many_dropped_files(api):
        data, size = noise(GARBAGE), GARBAGE // 400
        for n in range(400):
            wire.write(api, f"{TABLE}{n % 100}/{n}", data[n * size : (n + 1) * size])
        yield
        api.ok("DropTable", TABLE)

    server = start_server("--collect-after", 3600, fault="power-cut")
    make_garbage(server, many_dropped_files)
    server.kill()
    server.flags = ["--collect-after", "0"]
    for _ in range(3):
        idle = server.start().stored_bytes()
        # The first bytes that an otherwise idle server writes are the collector's.
        deadline = time.monotonic() + 1.5
        while server.stored_bytes() == idle and time.monotonic() < deadline:
            time.sleep(0.001)
        server.kill()
    assert_collected(server.start())
    with connect(server) as api:
        assert not exists(api, TABLE)


# A cluster waits a minute, in case the server is only cut off.
@pytest.mark.embedded
def test_an_upload_cut_short_by_a_crash_is_collected(start_server):
    server = start_server("--collect-after", 0)
    with connect(server) as api:
        api.connection.putrequest("PUT", TABLE + "file")
        api.connection.putheader("Content-Length", 3 * GARBAGE)
        api.connection.endheaders(noise(2 * GARBAGE))
        eventually(lambda: server.stored_bytes() >= GARBAGE)
        server.kill()
    server.start()
    eventually(lambda: server.stored_bytes() < GARBAGE / 4)
    with connect(server) as api:
        assert wire.get(api, TABLE + "file") is None


def test_the_collector_spares_a_slow_upload_and_an_item_whose_expiry_was_lifted(start_server):
    server = start_server("--collect-after", 0)
    body = noise(3 * MIB)
    with connect(server) as api, connect(server) as slow:
        slow.connection.putrequest("PUT", "/bigdata/slow")
        slow.connection.putheader("Content-Length", len(body))
        slow.connection.endheaders(body[:-1])
        transact(api, TABLE, put("lifted", TimeToLive=1))
        transact(api, TABLE, put("lifted", TimeToLive=0))

        make_garbage(server, expired_file)
        eventually(lambda: server.stored_bytes() < GARBAGE / 2)

        slow.connection.send(body[-1:])
        assert slow.connection.getresponse().status == 200
        assert wire.read(api, "/bigdata/slow") == body
        assert wire.get(api, TABLE + "lifted") == {}
