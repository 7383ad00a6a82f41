"""What a change feed records, and how it is read."""

import json
import random
import time
from datetime import datetime, timedelta, timezone

import pytest
import streams
import wire
from feeds import Follower, assert_gone, brief, now, read, story
from indexes import create_index
from row_groups import (
    attempt,
    check,
    contents,
    delete,
    eventually,
    fill,
    move,
    put,
    transact,
    update,
)
from wire import KIB, MIB, NOT_FOUND, assert_invalid, error_of

ONE, TWO = {"n": 1}, {"n": 2}


@pytest.fixture
def fed(api, table):
    api.ok("SetTable", table, Changes="both")
    return table


def setting_of(api, table):
    described = api.ok("DescribeTable", table)
    return described["Changes"], described.get("KeepChangesFor")


@pytest.mark.parametrize("images", ["keys", "new", "old", "both"])
def test_a_change_has_the_images_that_were_asked_for(api, table, images):
    wire.put(api, table + "earlier", n=0)
    api.ok("SetTable", table, Changes=images)
    wire.put(api, table + "a", n=1)
    api.ok("UpdateItem", table + "a", UpdateExpression="n = n + 1")
    wire.delete(api, table + "a")
    wire.delete(api, table + "a")
    old, new = images in ("old", "both"), images in ("new", "both")
    assert story(api, table) == [
        ("insert", "a", None, ONE if new else None),
        ("update", "a", ONE if old else None, TWO if new else None),
        ("delete", "a", TWO if old else None, None),
    ]


def test_the_setting_is_described_and_each_part_can_change_alone(api, table):
    api.ok("SetTable", table)
    assert setting_of(api, table) == ("off", None)
    api.ok("SetTable", table, Changes="keys")
    assert setting_of(api, table) == ("keys", 86400)
    cursor = now(api, table)
    wire.put(api, table + "p=1/a", n=1)
    api.ok("SetTable", table, KeepChangesFor=500)
    api.ok("SetTable", table, Changes="new", TimeToLive=1000)
    assert setting_of(api, table) == setting_of(api, table + "p=1/") == ("new", 500)
    wire.put(api, table + "p=1/a", n=2)
    assert story(api, table, Cursor=cursor) == [
        ("insert", "p=1/a", None, None),
        ("update", "p=1/a", None, TWO),
    ]


@pytest.mark.parametrize(
    ("below", "members", "mention"),
    [
        ("", {"Changes": "all"}, "keys, new, old, both or off"),
        ("", {"Changes": True}, "Changes"),
        ("", {"KeepChangesFor": 60}, "turn it on"),
        ("", {"Changes": "off", "KeepChangesFor": 60}, "turn it on"),
        ("", {"Changes": "new", "KeepChangesFor": 0}, "KeepChangesFor"),
        ("", {"Changes": "new", "TimeToLive": -1}, "TimeToLive"),
        ("p=1/", {"Changes": "new", "Spelling": "python"}, "set that on the table"),
    ],
)
def test_a_bad_setting_changes_nothing(api, table, below, members, mention):
    assert_invalid(api.call("SetTable", table + below, **members), mention)
    assert error_of(api.call("DescribeTable", table)) == NOT_FOUND


@pytest.mark.parametrize(
    ("members", "mention"),
    [
        ({}, "either From"),
        ({"From": "start", "Cursor": "x"}, "either From"),
        ({"From": "yesterday"}, "Unix seconds"),
        ({"From": 1.7e12}, "Unix seconds"),
        ({"From": "now", "Limit": 0}, "Limit"),
        ({"From": "now", "Limit": 10_001}, "Limit"),
        ({"From": "now", "Wait": 301}, "0 to 300"),
        ({"From": "now", "Wait": -1}, "0 to 300"),
        ({"From": "now", "Segment": 0}, "TotalSegment"),
        ({"From": "now", "Segment": 2, "TotalSegment": 2}, "Segment"),
        ({"From": "now", "Marker": ""}, "Marker"),
        ({"Cursor": ""}, "not a cursor"),
    ],
)
def test_a_bad_request_is_refused(api, fed, members, mention):
    assert_invalid(api.call("GetChanges", fed, **members), mention)


def test_only_a_table_with_a_feed_has_changes(api, table):
    assert error_of(api.call("GetChanges", table, From="start")) == NOT_FOUND
    wire.put(api, table + "p=1/a")
    assert_invalid(api.call("GetChanges", table, From="start"), "no change feed", "SetTable")
    api.ok("SetTable", table, Changes="keys")
    assert_invalid(api.call("GetChanges", table + "p=1/", From="now"), table.strip("/"))


def test_a_stream_has_no_feed(api, table):
    streams.create(api, table)
    assert_invalid(api.call("SetTable", table, Changes="new"), "GetRecords")


def test_a_transaction_has_one_id_and_what_fails_leaves_no_change(api, fed):
    transact(api, fed, put("g.a", ONE), put("g.b", TWO), IdempotencyToken=fed)
    transact(api, fed, put("g.a", ONE), put("g.b", TWO), IdempotencyToken=fed)
    assert attempt(api, fed, delete("g.a"), check("g.b", "n == 1")).status == 400
    operations = [put("h", ONE, ConditionExpression="n == 7"), put("g.c", ONE)]
    assert api.ok("BatchWriteItem", fed, Operations=operations)["Results"][1] == {}
    transact(api, fed, move("g.a", "g.b"))
    changes, _ = read(api, fed, From="start")
    assert brief(changes) == [
        ("insert", "g.a", None, ONE),
        ("insert", "g.b", None, TWO),
        ("insert", "g.c", None, ONE),
        ("update", "g.b", TWO, ONE),
        ("delete", "g.a", ONE, None),
    ]
    ids = [change["Transaction"] for change in changes]
    assert [ids.index(each) for each in ids] == [0, 0, 2, 3, 3]


def test_a_write_that_a_unique_index_refuses_leaves_no_change(api, fed):
    wire.put(api, fed + "a", n=1)
    create_index(api, fed, "by_n", ["n"], Unique=True)
    assert attempt(api, fed, put("g.a", TWO), put("g.b", ONE)).status == 400
    operations = [put("b", ONE), put("c", TWO), put("d", TWO)]
    api.ok("BatchWriteItem", fed, Operations=operations)
    transact(api, fed, put("e", ONE), delete("a"), CrossGroup=True)
    follower = Follower(fed)
    follower.assert_has_all(api)
    assert len(follower.changes) == 4 and list(follower.rows.values()) == [TWO, ONE]


def test_files_are_items_as_in_a_scan_and_the_schema_is_none(api, fed, table_name):
    schema = {
        "fields": [{"name": "k", "type": "string"}, {"name": "n", "type": "long"}],
        "key": "k",
    }
    api.ok("WriteRows", fed, Schema=schema, Rows=[["a", 1]])
    wire.put(api, fed + "b", n=2)
    wire.write(api, fed + "file", b"x" * MIB)
    api.ok("Truncate", fed + "file", Size=1)
    api.ok("Rename", fed + "file", To=f"{table_name}/notes/file")
    wire.put(api, fed + "notes/other", n=1)
    api.ok("Rename", fed + "notes/other", To=f"{table_name}/c")
    assert story(api, fed) == [
        ("insert", "a", None, {"k": "a", "n": 1}),
        ("insert", "b", None, {"k": "b", "n": 2}),
        ("insert", "file", None, {}),
        ("update", "file", {}, {}),
        ("delete", "file", {}, None),
        ("insert", "c", None, {"k": "c", "n": 1}),
    ]


def test_the_mounts_writes_are_changes(api, fed, mounted):
    wire.put(api, fed + "row", n=1)
    (mounted / "file").write_bytes(b"text")
    (mounted / "row").rename(mounted / "moved")
    (mounted / "file").unlink()
    follower = Follower(fed)
    follower.assert_has_all(api)
    assert follower.rows == {"moved": ONE}


def test_an_item_expires_once_whoever_finds_it(api, fed):
    names = ["swept", "p=1/swept", "rewritten", "deleted"]
    for name in names:
        api.ok("PutItem", fed + name, Item=wire.typed(n=1), TimeToLive=1)
    eventually(lambda: wire.get(api, fed + "deleted") is None)
    wire.put(api, fed + "rewritten", n=2)
    wire.delete(api, fed + "deleted")
    follower = Follower(fed)
    eventually(lambda: follower.catch_up(api).rows == {"rewritten": TWO})
    later = [(it["Kind"], it["Key"]) for it in follower.changes[len(names) :]]
    assert sorted(later) == sorted([("insert", "rewritten"), *(("expire", it) for it in names)])


def test_a_declared_tables_changes_have_its_names_and_types(api, typed_api, table):
    key, sorting = {"name": "email", "type": "string"}, {"name": "n", "type": "long"}
    api.ok("SetTable", table, Changes="new")
    api.ok("CreateTable", table, Key=key, SortingKey=sorting)
    item = {"price": {"DEC": "19.99"}, "tags": {"SS": ["a"]}}
    api.ok("PutItem", table, Key=[{"S": "ann@shop.example"}, {"N": "10"}], Item=item)
    for reader in (api, typed_api):
        [change], _ = read(reader, table, From="start")
        [row] = reader.scan(table, TableRows=True)
        assert (change["Key"], change["New"]) == (row.pop("__name")["S"], row)
    assert change["New"]["price"] == item["price"]


def test_long_images_come_whole_in_pages_of_bounded_size(api, fed):
    noise = random.Random(0).randbytes
    for size in [15 * KIB, 17 * KIB, 33 * KIB, MIB - 60, MIB, 2 * MIB + 1, 1]:
        wire.put(api, fed + "large", blob=noise(size))
    follower = Follower(fed)
    assert not follower.step(api) and len(follower.changes) == 3
    follower.assert_has_all(api)


def test_pages_and_segments_share_out_every_change_once(api, fed):
    for turn in range(3):
        fill(api, fed, {f"g{n % 150}.{n}": {"turn": turn} for n in range(300)})
    whole, cursor = read(api, fed, From="start", Limit=10_000)
    assert len(whole) == 900 and read(api, fed, Cursor=cursor)[0] == []
    assert read(api, fed, From="start", Limit=70)[0] == whole
    page = api.ok("GetChanges", fed, From="start", Limit=1)
    assert (page["Changes"], page["More"]) == (whole[:1], True)
    assert api.ok("GetChanges", fed, Cursor=page["StartCursor"], Limit=2)["Changes"] == whole[:2]

    shared = []
    for index in range(3):
        segment = {"Segment": index, "TotalSegment": 3}
        follower = Follower(fed, **segment).catch_up(api, Limit=100)
        assert follower.rows == contents(api, fed, **segment) != {}
        shared += follower.changes
    assert sorted(map(json.dumps, shared)) == sorted(map(json.dumps, whole))
    other = {"Segment": 0, "TotalSegment": 3}
    assert_invalid(api.call("GetChanges", fed, **follower.members, **other), "segment 2 of 3")


def test_a_reader_starts_now_or_at_a_time(api, fed):
    wire.put(api, fed + "a")
    assert (page := api.ok("GetChanges", fed, From="now"))["Changes"] == []
    wire.put(api, fed + "b")
    wire.put(api, fed + "c")
    changes, _ = read(api, fed, Cursor=page["Cursor"])
    assert [change["Key"] for change in changes] == ["b", "c"]
    seconds = changes[0]["Time"]
    assert abs(seconds - time.time()) < 600
    moment = datetime.fromtimestamp(seconds, timezone(timedelta(hours=2)))
    for start in (seconds, repr(seconds), moment.isoformat()):
        assert read(api, fed, From=start)[0] == changes
    assert read(api, fed, From=seconds + 1e-6)[0] == changes[1:]
    assert len(read(api, fed, From=0)[0]) == 3
    assert read(api, fed, From=seconds + 3600)[0] == []


def test_a_forged_or_foreign_cursor_is_refused(api, fed, table_name):
    other = f"/users/{table_name}/"
    for path in (other, fed + "inner/"):
        api.ok("SetTable", path, Changes="both")
        assert_invalid(api.call("GetChanges", fed, Cursor=now(api, path)), "another table's")
    fill(api, fed, {"a": ONE, "b": ONE})
    cursor, marker = now(api, fed), api.ok("GetItems", fed, Limit=1)["NextMarker"]
    altered = [cursor[:at] + "AB"[cursor[at] == "A"] + cursor[at + 1 :] for at in range(0, 70, 7)]
    for text in [*altered, cursor[:-4], cursor * 2, marker]:
        assert_invalid(api.call("GetChanges", fed, Cursor=text), "not a cursor")


def test_turning_the_feed_off_ends_its_cursors(api, fed):
    wire.put(api, fed + "a", n=1)
    cursor = now(api, fed)
    api.ok("SetTable", fed, Changes="both")
    assert story(api, fed, Cursor=cursor) == []
    api.ok("SetTable", fed, Changes="off")
    assert_gone(api.call("GetChanges", fed, Cursor=cursor), "turned off")
    wire.put(api, fed + "b", n=1)
    api.ok("SetTable", fed, Changes="both")
    assert_gone(api.call("GetChanges", fed, Cursor=cursor), "turned off")
    transact(api, fed, update("b", "n = 2"))
    assert story(api, fed) == [("update", "b", ONE, TWO)]
