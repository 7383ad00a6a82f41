"""TimeToLive on items and tables."""

import time
from contextlib import closing

import pytest
import wire
from harness import Api
from row_groups import (
    INVALID,
    STALE,
    attempt,
    contents,
    eventually,
    exists,
    fill,
    get,
    move,
    put,
    refusal,
    scan,
    transact,
    update,
)
from tables import schema_of
from wire import CONDITION_FALSE, NOT_FOUND, names_of, plain, typed

HOUR, DAY, CENTURY = 3600, 86_400, 100 * 365 * 86_400
began = 0


@pytest.fixture(autouse=True)
def note_when_the_test_began():
    global began
    began = int(time.time())


def lifetime(api, path):
    """The hours from an item's last write to its expiry, or None if it has none."""
    item = wire.get(api, path, "__mtime_secs,__expires_secs")
    if "__expires_secs" not in item:
        return None
    hours = round((item["__expires_secs"] - item["__mtime_secs"]) / HOUR)
    # They count from the start of the write, which may lie in a second before its mtime.
    assert began <= item["__expires_secs"] - hours * HOUR <= item["__mtime_secs"] + 1
    return hours


def default_of(api, table):
    return api.ok("DescribeTable", table)["TimeToLive"]


def write_every_way(api, table, **members):
    """Returns the names written."""
    api.ok("PutItem", table + "g.put", **members)
    api.ok("UpdateItem", table + "g.update", UpdateExpression="n = 1", **members)
    transact(api, table, put("g.tx-put", **members), update("g.tx-update", "n = 1", **members))
    batch = [put("g.batch-put", **members), update("g.batch-update", "n = 1", **members)]
    api.ok("BatchWriteItem", table, Operations=batch)
    return [f"g.{way}{kind}" for way in ["", "tx-", "batch-"] for kind in ["put", "update"]]


def test_every_write_sets_keeps_and_clears_an_expiry(api, table):
    assert {lifetime(api, table + name) for name in write_every_way(api, table)} == {None}
    names = write_every_way(api, table, TimeToLive=DAY)
    assert {lifetime(api, table + name) for name in names} == {24}

    wire.write(api, table + "g.update", b"body")
    write_every_way(api, table, UpdateMode="CreateOrReplaceAttributes")
    assert {lifetime(api, table + name) for name in names} == {24}

    write_every_way(api, table, TimeToLive=0)
    assert {lifetime(api, table + name) for name in names} == {None}


@pytest.mark.parametrize("default", [None, HOUR])
@pytest.mark.parametrize("old", [0, DAY])
def test_a_replacement_drops_the_old_expiry_and_takes_the_default(api, table, default, old):
    api.ok("SetTable", table, TimeToLive=default)
    names = write_every_way(api, table, TimeToLive=old)
    fill(api, table, {"row": {}, "plain": {}}, TimeToLive=old)
    write_every_way(api, table, UpdateMode="OverWriteAttributes")
    api.ok("PutItem", table + "plain")
    api.ok("WriteRows", table, Schema=schema_of("k", k="string"), Rows=[["row"]])
    assert {lifetime(api, table + name) for name in [*names, "row", "plain"]} == {default and 1}


def test_a_file_that_is_replaced_whole_drops_its_old_expiry(api, table):
    fill(api, table, {"replaced": {}, "appended": {}}, TimeToLive=DAY)
    wire.write(api, table + "replaced", b"new")
    wire.write(api, table + "appended", b"more", append=True)
    assert [lifetime(api, table + name) for name in ["replaced", "appended"]] == [None, 24]


def test_expressions_read_the_expiry(api, table):
    transact(api, table, put("g.1", TimeToLive=HOUR), put("g.2", TimeToLive=DAY), put("g.3"))
    soon = "__expires_secs < __mtime_secs + 7200"
    assert contents(api, table, FilterExpression=soon) == {"g.1": {}}
    assert contents(api, table, FilterExpression="not exists(__expires_secs)") == {"g.3": {}}


def test_the_default_applies_to_later_writes_of_items_and_files(api, table):
    fill(api, table, {"earlier": {}})
    assert default_of(api, table) == 0
    assert api.ok("SetTable", table, TimeToLive=DAY) == {}
    assert default_of(api, table) == DAY
    wire.write(api, table + "small", b"x")
    wire.write(api, table + "large", b"x" * 100_000)
    wire.write(api, table + "appended", b"x", append=True)
    names = [*write_every_way(api, table), "small", "large", "appended"]
    assert {lifetime(api, table + name) for name in names} == {24}
    assert lifetime(api, table + "earlier") is None


def test_the_default_extends_a_time_that_was_asked_for(api, table):
    api.ok("SetTable", table, TimeToLive=DAY)
    transact(api, table, put("g.never", TimeToLive=0), put("g.soon", TimeToLive=HOUR))
    transact(api, table, move("g.soon", "g.moved"))
    assert lifetime(api, table + "g.never") is None
    assert list(contents(api, table, FilterExpression="__expires_secs < __ctime_secs + 7200")) == [
        "g.moved"
    ]
    transact(api, table, update("g.never", "n = 1"), update("g.moved", "n = 1"))
    assert [lifetime(api, table + name) for name in ["g.never", "g.moved"]] == [None, 24]


@pytest.mark.parametrize(("asked", "hours"), [(0, None), (DAY, 23)])
def test_the_default_never_shortens_a_time_that_was_asked_for(api, table, table_name, asked, hours):
    api.ok("SetTable", table, TimeToLive=HOUR)
    names = write_every_way(api, table, TimeToLive=asked and asked - 1)
    write_every_way(api, table, UpdateMode="CreateOrReplaceAttributes")
    api.ok("WriteRows", table, Schema=schema_of("k", k="string"), Rows=[["g.put"]], Mode="merge")
    wire.write(api, table + "g.put", b"body")
    api.ok("Truncate", table + "g.put", Size=1)
    api.ok("SetStatus", table + "g.put", Mode=0o600)
    api.ok("Rename", table + "g.put", To=f"{table_name}/moved")
    api.ok("UpdateItem", table + "moved", UpdateExpression="n = 2")
    kept = contents(api, table, "__ctime_secs,__expires_secs", FilterExpression="__size < 2")
    assert len(kept) == len(names)
    for item in kept.values():
        left = item.get("__expires_secs") and item["__expires_secs"] - item["__ctime_secs"]
        assert (left and left // HOUR) == hours

    api.ok("UpdateItem", table + "moved", UpdateExpression="n = 3", TimeToLive=2 * HOUR)
    assert lifetime(api, table + "moved") == 2


def test_schema_files_ignore_the_default(api, table):
    api.ok("SetTable", table, TimeToLive=DAY)
    wire.write(api, table + ".schema", b"{}")
    fill(api, table, {".#schema": {}, ".other": {}})
    lifetimes = [lifetime(api, table + name) for name in [".schema", ".#schema", ".other"]]
    assert lifetimes == [None, None, 24]


def test_partitions_inherit_the_default_unless_they_have_their_own(api, table):
    def written(directory):
        api.request("DELETE", table + directory + "k")
        fill(api, table + directory, {"k": {}})
        hours = lifetime(api, table + directory + "k")
        assert default_of(api, table + directory) == (hours or 0) * HOUR
        return hours

    assert written("y=1/m=1/") is None
    api.ok("SetTable", table, TimeToLive=DAY)
    api.ok("SetTable", table + "y=2/", TimeToLive=HOUR)
    api.ok("SetTable", table + "y=3/", TimeToLive=0)
    assert [written(f"y={year}/m=1/") for year in (1, 2, 3, 4)] == [24, 1, None, 24]
    assert written("another-table/") is None

    api.ok("SetTable", table + "y=3/", ClearTimeToLive=True)
    assert written("y=3/m=1/") == 24
    api.ok("SetTable", table, ClearTimeToLive=True)
    assert [written(f"y={year}/m=1/") for year in (1, 2, 3)] == [None, 1, None]


def test_the_default_follows_a_rename_and_ends_with_a_drop(api, table, table_name):
    api.ok("SetTable", table + "old/", TimeToLive=DAY)
    api.ok("Rename", table + "old/", To=f"{table_name}/new")
    assert default_of(api, table + "new/") == DAY
    api.ok("DropTable", table + "new/")
    for directory in ["old/", "new/"]:
        fill(api, table + directory, {"k": {}})
        assert lifetime(api, table + directory + "k") is None


def expire(api, table, *names):
    """Returns as soon as these files, with the attribute n, have expired."""
    for name in names:
        wire.write(api, table + name, b"x" * 10_000)
    transact(api, table, *(update(name, "n = 1", TimeToLive=1) for name in names))
    eventually(lambda: wire.get(api, table + names[-1]) is None)


def test_an_expired_item_is_absent_to_every_read(api, table):
    fill(api, table, {"g.2": {}})
    expire(api, table, "g.1", "g.3")
    found, scanned = transact(api, table, get("g.1"), scan("g"))
    assert (found["Item"], names_of(scanned["Items"])) == (None, ["g.2"])
    assert api.ok("BatchGetItem", table, Keys=["g.1"])["Items"] == [None]
    for members in [{}, {"ShardingKey": "g"}, {"LimitPerGroup": 1, "Reverse": True}]:
        assert contents(api, table, **members) == {"g.2": {}}
    assert [api.request(method, table + "g.1").status for method in ["GET", "HEAD"]] == [404, 404]
    listing = api.request("GET", "/bigdata?prefix=" + table.removeprefix("/bigdata/")).body
    assert b"/g.2<" in listing and listing.count(b"<Contents>") == 1


def test_an_expired_item_is_absent_to_every_write(api, table, table_name):
    fill(api, table, {"live": {"n": 2}})
    expire(api, table, "g.if", "g.move", "g.create", "g.update", "g.append", "g.target")
    refused = api.call("PutItem", table + "g.if", ConditionExpression="n == 1")
    assert refusal(refused) == CONDITION_FALSE
    assert refusal(attempt(api, table, move("g.move", "g.to"))) == NOT_FOUND
    assert refusal(api.call("Rename", table + "g.move", To=f"{table_name}/to")) == NOT_FOUND
    api.ok("PutItem", table + "g.create", Item=typed(m=1), UpdateMode="CreateNewItemOnly")
    api.ok("UpdateItem", table + "g.update", UpdateExpression="m = if_not_exists(n, 5)")
    wire.write(api, table + "g.append", b"new", append=True)
    api.ok("Rename", table + "live", To=f"{table_name}/g.target", Overwrite=False)
    assert contents(api, table, "*,__size,__expires_secs") == {
        "g.create": {"m": 1, "__size": 0},
        "g.update": {"m": 5, "__size": 0},
        "g.append": {"__size": 3},
        "g.target": {"n": 2, "__size": 0},
    }


def test_a_directory_of_expired_items_is_empty(api, table, table_name):
    fill(api, table + "source/", {"k": {}})
    fill(api, table + "replaced/", {"k": {}}, TimeToLive=1)
    expire(api, table + "removed/", "k")
    wire.delete(api, table + "removed/")
    assert not exists(api, table + "removed/")
    api.ok("Rename", table + "source/", To=f"{table_name}/replaced")


def test_expiry_makes_a_token_stale(api, table):
    _, seen = transact(api, table, put("g.1", TimeToLive=1), scan("g"))
    eventually(lambda: wire.get(api, table + "g.1") is None)
    assert refusal(attempt(api, table, put("g.2"), IfUnchanged=[seen["ReadToken"]])) == STALE


def test_expiries_and_defaults_outlive_a_power_cut(start_server, table):
    server = start_server(fault="power-cut")
    with closing(Api(server.url)) as api:
        api.ok("SetTable", table, TimeToLive=DAY)
        *_, kept = transact(
            api, table, put("g.brief", TimeToLive=1), put("g"), get("g", AttributesToGet="**")
        )
    server.kill()
    with closing(Api(server.start().url)) as api:
        eventually(lambda: wire.get(api, table + "g.brief") is None)
        assert contents(api, table, "__expires_secs") == {
            "g": {"__expires_secs": plain(kept["Item"])["__expires_secs"]}
        }
        assert default_of(api, table) == DAY


@pytest.mark.parametrize("function", ["PutItem", "UpdateItem", "SetTable"])
def test_a_time_to_live_is_whole_seconds_up_to_a_century(api, table, function):
    path = table + ("" if function == "SetTable" else "k")
    for seconds in [-1, 1.5, "soon", True, CENTURY + 1, 2**63]:
        reply = api.call(function, path, TimeToLive=seconds)
        assert refusal(reply) == INVALID
        assert "TimeToLive" in reply.json["ErrorMessage"]
    assert not exists(api, table)
    api.ok(function, path, TimeToLive=CENTURY)
    if function == "SetTable":
        fill(api, table, {"k": {}})
    assert lifetime(api, table + "k") == CENTURY // HOUR


@pytest.mark.parametrize("members", [{"TTL": 5}, {"TimeToLive": 5, "ClearTimeToLive": True}])
def test_set_table_refuses_what_it_cannot_follow(api, table, members):
    assert refusal(api.call("SetTable", table, **members)) == INVALID
    assert not exists(api, table)
