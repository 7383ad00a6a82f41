"""A copy is one moment of its table, with all that the table has."""

import random

import feeds
import pytest
import row_groups
import streams
import wire
from copies import copy, dropped, inside, try_copy
from indexes import create_index, found, plan_of
from row_groups import contents, exists, fill, meanwhile, subdirectories, transact, tree, update
from tables import schema_of
from wire import KIB, MIB, NO_CONTAINER, NOT_EMPTY, NOT_FOUND, assert_invalid, error_of

STORED = "*,__mtime_secs,__mtime_nsecs,__ctime_secs,__size,__mode"
SETTINGS = (
    "Key",
    "SortingKey",
    "PartitionBy",
    "TimeToLive",
    "Changes",
    "KeepChangesFor",
    "Indexes",
)


@pytest.fixture
def source(table):
    return table + "source/"


@pytest.fixture
def target(table):
    return table + "target/"


def column(name, kind="string"):
    return {"name": name, "type": kind}


def settings(api, table):
    described = api.ok("DescribeTable", table)
    return {name: described.get(name) for name in SETTINGS}


def test_a_copy_has_the_definition_the_partitions_and_the_indexes(api, source, target):
    keys = {"Key": column("k"), "SortingKey": column("n", "long")}
    api.ok("CreateTable", source, **keys, PartitionBy=[column("month", "long")])
    api.ok("SetTable", source, TimeToLive=9000, Changes="new", KeepChangesFor=500)
    for month in (1, 2):
        fill(api, f"{source}month={month}/", {f"k{n}.{n}": {"v": n} for n in range(300)})
    wire.write(api, source + "month=3/")
    create_index(api, source, "by_v", ["v", "month"], Unique=True, Include="*")
    create_index(api, source, "local", sorting_key=["v"])

    assert copy(api, source, target) == 600
    assert settings(api, target) == settings(api, source)
    assert tree(api, target, STORED) == tree(api, source, STORED)
    assert subdirectories(api, target) == ["month=1", "month=2", "month=3"]
    query = "v == 7 and month == 2"
    assert (plan_of(api, target, query), found(api, target, query)) == ("by_v", ["k7.7"])
    assert_invalid(api.call("PutItem", target + "month=1/x.1", Item=wire.typed(v=7)), "by_v")

    wire.put(api, target + "month=1/new.1", v=-1)
    assert [change[:2] for change in feeds.story(api, target)] == [("insert", "month=1/new.1")]
    assert wire.get(api, source + "month=1/new.1") is None


def test_an_index_of_a_named_table_has_the_keys_that_only_names_give(api, source, target):
    api.ok("SetSchema", source, Schema=schema_of("k", "n", k="string", n="long", p="long"))
    fill(api, source + "p=4/", {"a.1": {}, "b.2": {}})
    create_index(api, source, "by_n", ["n"])
    copy(api, source, target)
    assert (plan_of(api, target, "n == 2"), found(api, target, "n == 2")) == ("by_n", ["b.2"])


def test_files_long_items_and_other_directories_are_copied(api, source, table_name):
    rng = random.Random(5)
    bodies = {f"f{size}": rng.randbytes(size) for size in (0, 4 * KIB, 4 * KIB + 1, 3 * MIB + 5)}
    for name, body in bodies.items():
        wire.write(api, f"{source}deep/er/{name}", body)
    for _ in range(3):
        wire.write(api, source + "appended", b"x" * 300 * KIB, append=True)
    wire.write(api, source + "sparse", b"start")
    api.ok("Truncate", source + "sparse", Size=1 << 39)
    wire.write(api, source + "sparse", b"end", append=True)
    wire.put(api, source + "long", **{name: rng.randbytes(100 * KIB) for name in "abcdefghijklm"})
    api.ok("SetTable", source + "deep/", Changes="keys")
    api.ok("StageTable", source + "deep/")

    api.ok("CreateContainer", f"/{table_name}/")
    target = f"/{table_name}/a/b/"
    assert copy(api, source, target) == 7
    assert tree(api, target, STORED) == tree(api, source, STORED)
    assert subdirectories(api, target) == ["deep"]
    assert feeds.story(api, target + "deep/") == []
    api.ok("DropTable", source, Purge=True)
    assert {name: wire.read(api, f"{target}deep/er/{name}") for name in bodies} == bodies
    assert wire.read(api, target + "appended") == b"x" * 900 * KIB
    for span, part in (("0-6", b"start\0\0"), (f"{(1 << 39) - 1}-", b"\0end")):
        assert (
            api.request("GET", target + "sparse", headers={"Range": f"bytes={span}"}).body == part
        )
    api.ok("DropTable", f"/{table_name}/a/")
    api.ok("DeleteContainer", f"/{table_name}/")


def test_items_expire_in_the_copy_when_they_do_in_the_source(api, source, target):
    api.ok("SetTable", source, Changes="keys")
    fill(api, source, {"lasting": {}})
    fill(api, source, {"brief": {}}, TimeToLive=3)
    copy(api, source, target)
    row_groups.eventually(lambda: contents(api, target) == {"lasting": {}})
    assert contents(api, source) == {"lasting": {}}


def test_a_copy_beside_transfers_between_groups_is_one_moment(api, source, table):
    accounts = 1500
    wire.put_many(api, source, {f"a{n}": {"money": 10} for n in range(accounts)})
    fill(api, source + "p=1/", {"bank": {"money": 0}})

    def transfer(own, step):
        a, b = random.Random(step).sample(range(accounts), 2)
        moves = update(f"a{a}", "money = money - 1"), update(f"a{b}", "money = money + 1")
        transact(own, source, *moves, CrossGroup=True)

    def copy_until_three_differ(own):
        seen = []
        while len(seen) < 3:
            assert copy(own, source, table + "copy/") == accounts + 1
            rows = contents(own, table + "copy/")
            assert sum(row["money"] for row in rows.values()) == 10 * accounts
            seen += [rows] if rows not in seen else []
            own.ok("DropTable", table + "copy/", Purge=True)

    meanwhile(api, copy_until_three_differ, transfer, transfer)


def test_a_copy_outlasts_its_source(api, source, target):
    rows = {f"k{n}": {"n": n} for n in range(3000)}
    wire.put_many(api, source, rows)
    wire.write(api, source + "zz/file", b"x" * MIB)
    begun = api.ok("CopyTable", source, To=inside(target), Wait=0)
    api.ok("DropTable", source, Purge=True)
    assert copy(api, source, target, Id=begun["Id"]) == 3001
    assert (contents(api, target), wire.read(api, target + "zz/file")) == (rows, b"x" * MIB)


def test_a_copy_is_cancelled_unless_it_is_done(api, source, target):
    wire.put_many(api, source, {f"k{n}": {} for n in range(3000)})
    begun = api.ok("CopyTable", source, To=inside(target), Wait=0)["Id"]
    state = try_copy(api, source, target, Id=begun, Cancel=True).json["State"]
    assert exists(api, target) == {"done": True, "cancelled": False}[state]
    if state == "cancelled":
        assert_invalid(try_copy(api, source, target, Id=begun), "cancelled")
        begun = try_copy(api, source, target).json["Id"]
    assert copy(api, source, target, Id=begun, Cancel=True) == 3000


def test_refusals_name_their_cause_and_change_nothing(api, table, source, target):
    fill(api, source, {"k": {"n": 1}})
    fill(api, table + "taken/", {"other": {}})
    api.ok("CreateTable", table + "used/", Key=column("k"))
    fill(api, table + "used/", {"a": {}})
    streams.create(api, table + "holder/stream/")
    before = tree(api, table), subdirectories(api, table)

    for to in (table + "taken/", table + "used/", source):
        reply = try_copy(api, source, to)
        assert error_of(reply) == NOT_EMPTY and inside(to) in reply.json["Detail"]
    assert error_of(try_copy(api, table + "missing/", target)) == NOT_FOUND
    assert error_of(try_copy(api, source, "/missing/t/")) == NO_CONTAINER
    assert error_of(try_copy(api, source, target, Id="abc")) == NOT_FOUND
    assert_invalid(try_copy(api, source, table + "p=1/"), "partition")
    assert_invalid(try_copy(api, "/bigdata/", target), "container")
    assert_invalid(try_copy(api, table + "holder/stream/", target), "stream")
    assert_invalid(try_copy(api, table + "holder/", target), "holder/stream", "nothing was copied")
    assert_invalid(try_copy(api, source, target, At="noon"), "At")
    assert_invalid(try_copy(api, source, target, Cancel=True), "Id")
    assert_invalid(api.call("CopyTable", source), "To")
    assert (tree(api, table), subdirectories(api, table), dropped(api, table)) == (*before, [])


def test_a_named_table_becomes_a_declared_one(api, source, target):
    types = {"shop": "string", "n": "long", "city": "string", "day": "long", "v": "long"}
    api.ok("SetSchema", source, Schema=schema_of("shop", "n", **types))
    rows = {f"a.b.{n}": {"shop": "a.b", "n": n, "city": f"c/{n % 2}", "v": n} for n in (2, 9, 10)}
    fill(api, source + "day=5/", rows | {"bare.1": {"v": 1}})
    wire.write(api, source + "README", b"x" * 5000)
    keys = {"Key": column("shop"), "SortingKey": column("n", "long")}
    api.ok("CreateTable", target, **keys, PartitionBy=[column("city")])
    api.ok("SetTable", target, Changes="new")
    create_index(api, target, "by_v", ["v"])
    declared = settings(api, target)

    assert copy(api, source, target) == 5
    assert settings(api, target) == declared
    assert subdirectories(api, target) == ["city=c%2F0", "city=c%2F1", "city=null"]
    rows = api.scan(target + "city=c%2F0/", ShardingKey="a.b")
    assert [wire.plain(row)["n"] for row in rows] == [2, 10]
    assert wire.get(api, target + "city=null/bare.1") == {"shop": "bare", "n": 1, "day": 5, "v": 1}
    assert (plan_of(api, target, "v == 1"), found(api, target, "v == 1")) == ("by_v", ["bare.1"])
    schema = api.ok("GetSchema", target)["Schema"]
    assert {field["name"]: field["type"] for field in schema["fields"]} == types
    assert wire.read(api, target + "README") == b"x" * 5000
    assert (feeds.story(api, target), dropped(api, target)) == ([], [])


def test_without_a_schema_the_names_and_partitions_give_the_keys(api, source, target):
    fill(api, source + "day=5/", {"ann.10": {"v": 1}})
    api.ok("CreateTable", target, Key=column("k"), SortingKey=column("n", "long"))
    copy(api, source, target)
    assert contents(api, target)["ann.10"] == {"k": "ann", "n": 10, "day": "5", "v": 1}


@pytest.mark.parametrize(
    ("rows", "mentions"),
    [
        ({"a": {"id": 7}, "b": {"id": "7"}}, ["would both become '7'", "source/"]),
        ({"a": {"id": 1}, "b": {}}, ["source/b", "no 'id'"]),
        ({"a": {"id": "seven"}}, ["source/a", "'id'"]),
        ({"a": {"id": 1, "u": 0}, "b": {"id": 2, "u": 0}}, ["unique"]),
    ],
)
def test_items_that_the_declared_table_cannot_take_are_refused(api, source, target, rows, mentions):
    fill(api, source, rows | {f"k{n}": {"id": 100 + n} for n in range(300)})
    api.ok("CreateTable", target, Key=column("id", "long"))
    create_index(api, target, "unique", ["u"], Unique=True)
    before = tree(api, target, "**")
    assert_invalid(try_copy(api, source, target), "nothing was copied", *mentions)
    assert tree(api, target, "**") == before


def test_a_column_of_another_type_is_refused(api, source, target):
    api.ok("SetSchema", source, Schema=schema_of("k", k="string", v="string"))
    api.ok("CreateTable", target, Key=column("k"))
    api.ok("MergeSchema", target, Schema=schema_of("k", k="string", v="long"))
    assert_invalid(try_copy(api, source, target), "'v' is of type string")


def test_a_copy_may_lie_inside_its_source(api, source):
    fill(api, source, {"k": {"n": 1}})
    assert copy(api, source, source + "saved/") == 1
    assert tree(api, source) == {"k": {"n": 1}, "saved/k": {"n": 1}}
    assert not exists(api, source + "saved/saved/")
