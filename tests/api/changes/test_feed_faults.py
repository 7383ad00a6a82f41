"""A feed rebuilds its table exactly, through writers, slow commits, crashes and restores."""

import random
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
import wire
from checks import Rows, assert_whole, run
from feeds import Follower, assert_gone, assert_nothing_lost, busy, now, read, story
from harness import Api, Server, rounds
from metrics import metric
from row_groups import eventually, fill
from wire import KIB, MIB

from tests.upgrade.sample import backup_of

T = "/bigdata/t/"
CHANGES = 0x22


@pytest.fixture
def restored(start_server):
    """Gives a stopped server whose store is that backup."""

    def restore(backup):
        server = start_server()
        assert server.stop() == 0
        assert run("restore", "-", *server.location, stdin=backup)[::2] == (0, "")
        return server

    return restore


def stored_changes(api):
    return Rows(backup_of(api)).keys_in(CHANGES)


@pytest.mark.parametrize("fault", [None, pytest.param("power-cut", marks=pytest.mark.embedded)])
def test_a_follower_misses_nothing_while_the_server_is_killed(start_server, fault):
    server = start_server("--threads", 4, fault=fault)
    Api(server.url).ok("SetTable", T, Changes="both")
    follower = Follower(T)
    with busy(T, [server], follower) as acknowledged:
        for _ in range(rounds(3)):
            for is_last in (False, True):
                enough = len(acknowledged) + rounds(100)
                eventually(lambda enough=enough: len(acknowledged) > enough and follower.changes)
                if not is_last:
                    server.kill()
                    server.start()
    assert_nothing_lost(Api(server.url), follower, acknowledged)
    assert server.stop() == 0
    assert_whole(server)


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("fault", "seen"), [("slow-commit", ["slow", "quick"]), ("unsettled-stamps", ["quick"])]
)
def test_a_slow_commit_with_an_early_stamp_is_not_passed_over(start_server, fault, seen):
    """The second server ignores the settled stamp, to show that this would lose a change."""
    server = start_server(fault=fault)
    api = Api(server.url)
    api.ok("SetTable", T, Changes="both")
    hold, held = (server.data.with_suffix(suffix) for suffix in (".hold", ".held"))
    hold.touch()
    follower = Follower(T)
    with ThreadPoolExecutor() as pool:
        try:
            slow = pool.submit(wire.put, Api(server.url), T + "slow")
            eventually(held.exists)
            wire.put(api, T + "quick")
            has_caught_up = follower.step(api, Wait=0.1)
            late = api.ok("GetChanges", T, From="now", Wait=0.1)["Cursor"]
            if fault == "slow-commit":
                assert (has_caught_up, follower.changes) == (False, [])
                waiting = pool.submit(follower.step, Api(server.url), Wait=300)
                eventually(lambda: metric(api, "sheaf_requests_waiting") == 1)
        finally:
            hold.unlink()
        slow.result()
    if fault == "slow-commit":
        assert waiting.result() and [change[1] for change in story(api, T, Cursor=late)] == seen
    assert [change["Key"] for change in follower.catch_up(api).changes] == seen


def test_old_changes_are_trimmed_and_their_space_returns(start_server):
    server = start_server("--collect-after", 0)
    api, noise = Api(server.url), random.Random(0).randbytes
    api.ok("SetTable", T, Changes="new")
    behind = now(api, T)
    for _ in range(4):
        fill(api, T, {f"k{n}": {"blob": noise(10 * KIB)} for n in range(100)})
        wire.put(api, T + "k0", blob=noise(MIB))
    fill(api, T, {f"k{n}": {} for n in range(100)})
    changes, caught_up = read(api, T, From="start")
    assert metric(api, "sheaf_changes_written_total") == len(changes) == 504
    assert metric(api, "sheaf_changes_read_total") == 504
    assert server.stored_bytes() > 4 * (100 * 10 * KIB + MIB)

    api.ok("SetTable", T, KeepChangesFor=1)
    eventually(lambda: len(stored_changes(api)) == 1)
    assert_gone(api.call("GetChanges", T, Cursor=behind), "trimmed")
    assert_gone(api.call("GetChanges", T, From=changes[-1]["Time"]), "trimmed")
    assert story(api, T, Cursor=caught_up) == story(api, T) == []
    eventually(lambda: server.stored_bytes() < 4 * MIB)


def test_nothing_stays_of_a_feed_that_is_off_or_dropped(start_server):
    server = start_server("--collect-after", 0)
    api = Api(server.url)
    for table in (T, "/bigdata/outer/t/"):
        api.ok("SetTable", table, Changes="both")
        wire.put(api, table + "p=1/a", blob=bytes(100 * KIB))
    api.ok("SetTable", T, Changes="off")
    api.ok("DropTable", "/bigdata/outer/")
    eventually(lambda: stored_changes(api) == [])


def test_a_cursor_outlasts_a_restore_unless_it_is_ahead_of_the_backup(start_server, restored):
    api = Api(start_server().url)
    api.ok("SetTable", T, Changes="both")
    fill(api, T, {f"k{n}": {"n": n} for n in range(50)})
    wire.put(api, T + "large", blob=bytes(MIB))
    behind, level = Follower(T), Follower(T).catch_up(api)
    behind.step(api, Limit=10)
    backup = backup_of(api)
    wire.put(api, "/bigdata/other/a")
    level.catch_up(api)
    wire.put(api, T + "lost")
    ahead = now(api, T)

    second = Api(restored(backup).start().url)
    wire.put(second, T + "later", n=1)
    last = restored(backup_of(second))
    assert_whole(last)
    third = Api(last.start().url)
    wire.put(third, T + "latest", n=1)
    for follower in (behind, level):
        follower.assert_has_all(third)
    assert_gone(third.call("GetChanges", T, Cursor=ahead), "restored")
    assert_gone(api.call("GetChanges", T, **level.members), "another store's")


@pytest.mark.embedded
def test_a_feed_raises_the_format_mark(start_server):
    server = start_server()
    api, mark = Api(server.url), server.data / "FORMAT"
    api.ok("SetTable", T, Changes="off")
    assert mark.read_text() == "sheaf 1\n"
    api.ok("SetTable", T, Changes="keys")
    assert mark.read_text() == "sheaf 2\n"


@pytest.fixture(scope="module")
def sound_rows(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("feed") / "data").start()
    try:
        api = Api(server.url)
        api.ok("SetTable", T, Changes="new")
        wire.put(api, T + "small", n=1)
        wire.put(api, T + "large", blob=bytes(100 * KIB))
        return backup_of(api)
    finally:
        server.kill()


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("index", "change", "complaint"),
    [
        (0, None, "the state of its change feed is missing or wrong"),
        (0, lambda row: struct.pack("<q", 7) + row[8:], "its change feed is missing or wrong"),
        (0, lambda row: row[:-1], "the state of a change feed is damaged"),
        (1, lambda row: b"\x09" + row[1:], "a row of a change feed is damaged"),
        (1, lambda row: row[:-2] + b"\x63\x01", "the change feed of bigdata/t/"),
        (3, None, "a part of a change's images is missing"),
    ],
)
def test_check_finds_a_damaged_feed(sound_rows, restored, index, change, complaint):
    rows = Rows(sound_rows)
    key = rows.keys_in(CHANGES)[index]
    row = rows.pop(key)
    if change:
        rows[key] = change(row)
    status, output, errors = run("check", *restored(rows.backup()).location)
    assert status != 0 and complaint in output + errors
