"""Feeds whose tables and partitions are dropped, renamed and replaced."""

import random

import pytest
import wire
from feeds import Follower, assert_gone, now, read, story
from harness import rounds
from row_groups import contents, delete, eventually, fill, meanwhile, put
from wire import MIB, assert_invalid


@pytest.fixture
def fed(api, table):
    api.ok("SetTable", table, Changes="both", KeepChangesFor=5000)
    return table


def kinds(follower, since):
    return [(change["Kind"], change["Key"]) for change in follower.changes[since:]]


def test_a_rename_keeps_the_feed_and_a_drop_ends_it(api, fed, table_name):
    cursor, moved = now(api, fed), f"/bigdata/{table_name}-2/inner/"
    wire.put(api, fed + "p=1/a")
    api.ok("Rename", fed, To=moved.removeprefix("/bigdata/"))
    wire.put(api, moved + "p=1/b")
    assert [change[1] for change in story(api, moved, Cursor=cursor)] == ["p=1/a", "p=1/b"]
    assert_gone(api.call("GetChanges", fed, Cursor=cursor), "renamed")
    api.ok("SetTable", fed, Changes="both")
    assert_gone(api.call("GetChanges", fed, Cursor=cursor), "renamed")
    api.ok("DropTable", f"/bigdata/{table_name}-2/")
    assert_gone(api.call("GetChanges", moved, Cursor=cursor), "dropped")
    api.ok("SetTable", moved, Changes="both")
    assert_gone(api.call("GetChanges", moved, Cursor=cursor), "dropped")


def test_an_overwrite_keeps_the_setting_and_begins_with_its_own_rows(api, fed, table_name):
    wire.put(api, fed + "old")
    cursor, staged = now(api, fed), "/bigdata/" + api.ok("StageTable", fed)["Path"] + "/"
    wire.put(api, staged + "new", n=1)
    api.ok("SetTable", fed, KeepChangesFor=6000)
    api.ok("Rename", staged, To=table_name, Replace=True, KeepSettings=True)
    assert_gone(api.call("GetChanges", fed, Cursor=cursor), "replaced")
    described = api.ok("DescribeTable", fed)
    assert (described["Changes"], described["KeepChangesFor"]) == ("both", 6000)
    wire.put(api, fed + "later", n=2)
    Follower(fed).assert_has_all(api)


def test_declaring_a_table_whose_items_have_expired_keeps_the_setting(api, fed):
    api.ok("PutItem", fed + "brief", TimeToLive=1)
    eventually(lambda: wire.get(api, fed + "brief") is None)
    api.ok("CreateTable", fed, Key={"name": "k", "type": "long"})
    api.ok("PutItem", fed, Key=[{"N": "1"}])
    assert story(api, fed)[-1] == ("insert", "1", None, {"k": 1})


def test_a_partition_that_goes_is_a_drop_for_every_segment(api, fed):
    for name in ("y=1/m=1/a", "y=1/m=2/a", "y=10/m=1/a"):
        wire.put(api, fed + name, n=1)
    follower = Follower(fed).catch_up(api)
    api.ok("DropTable", fed + "y=1/m=2/")
    api.ok("DropTable", fed + "y=1/")
    wire.put(api, fed + "y=1/m=1/a", n=2)
    follower.assert_has_all(api)
    assert kinds(follower, 3) == [("drop", "y=1/m=2"), ("drop", "y=1"), ("insert", "y=1/m=1/a")]
    for index in range(2):
        changes, _ = read(api, fed, From="start", Segment=index, TotalSegment=2)
        assert [it["Key"] for it in changes if it["Kind"] == "drop"] == ["y=1/m=2", "y=1"]


def test_a_partition_that_is_renamed_in_brings_its_rows(api, fed, table_name):
    fields = [{"name": "k", "type": "string"}, *({"name": it, "type": "long"} for it in "ym")]
    api.ok("SetSchema", fed, Schema={"fields": fields, "key": "k"})
    wire.put(api, fed + "y=1/m=1/a", y=1, m=1, blob=bytes(MIB))
    wire.put(api, fed + "y=1/notes/a")
    wire.put(api, fed + "y=2/m=5/old")
    follower = Follower(fed).catch_up(api)
    api.ok("Rename", fed + "y=1/", To=f"{table_name}/y=2", Replace=True)
    follower.assert_has_all(api)
    assert kinds(follower, 2) == [("drop", "y=1"), ("drop", "y=2"), ("insert", "y=2/m=1/a")]
    assert follower.rows["y=2/m=1/a"]["y"] == 2

    api.ok("Rename", fed + "y=2/", To=f"{table_name}-out")
    wire.put(api, f"/bigdata/{table_name}-out/m=1/b")
    assert follower.catch_up(api).rows == {}
    staged = "/bigdata/" + api.ok("StageTable", fed + "y=3/")["Path"] + "/"
    wire.put(api, staged + "m=1/c", n=1)
    api.ok("Rename", staged, To=f"{table_name}/y=3", Replace=True, KeepSettings=True)
    follower.assert_has_all(api)
    assert list(follower.rows) == ["y=3/m=1/c"]


def test_segments_keep_up_while_partitions_come_and_go_under_writers(api, fed, table_name):
    followers = [Follower(fed, Segment=index, TotalSegment=2) for index in range(2)]

    def write(own, n):
        rng = random.Random(n)
        first, second = (f"k{key}" for key in rng.sample(range(12), 2))
        operations = [put(first, {"n": n}), delete(second)]
        own.ok("BatchWriteItem", f"{fed}p={rng.randrange(3)}/", Operations=operations)

    def rearrange(own):
        rng = random.Random(0)
        for _ in range(rounds(30)):
            source, target = rng.sample(["p=0", "p=1", "p=2", "outside"], 2)
            wire.put(own, f"{fed}{source}/k0", n=-1)
            if rng.random() < 0.3:
                own.ok("DropTable", f"{fed}{source}/")
            else:
                own.ok("Rename", f"{fed}{source}/", To=f"{table_name}/{target}", Replace=True)

    readers = [lambda own, _, it=it: it.step(own, Limit=5, Wait=0.05) for it in followers]
    meanwhile(api, rearrange, write, lambda own, n: write(own, -n - 10**6), *readers)
    for index, follower in enumerate(followers):
        segment = {"Segment": index, "TotalSegment": 2}
        assert follower.catch_up(api).rows == contents(api, fed, TableRows=True, **segment)
        assert follower.changes == read(api, fed, From="start", **segment)[0]


def test_a_partition_too_large_for_the_feed_makes_its_readers_start_again(api, fed, table_name):
    fill(api, fed + "staged/", {f"k{n}": {"blob": bytes(MIB)} for n in range(9)})
    cursor = now(api, fed)
    api.ok("Rename", fed + "staged/", To=f"{table_name}/p=1")
    assert_gone(api.call("GetChanges", fed, Cursor=cursor), "too large")
    wire.put(api, fed + "p=2/a")
    assert [change[1] for change in story(api, fed)] == ["p=2/a"]


def test_a_table_with_a_feed_does_not_become_a_partition(api, fed, table_name):
    assert_invalid(api.call("Rename", fed, To=f"{table_name}-2/p=1"), "turn its feed off")
