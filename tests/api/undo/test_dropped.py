"""Dropped and replaced tables wait, and come back as they were."""

import random
import time
from contextlib import closing

import feeds
import pytest
import wire
from checks import assert_whole
from copies import dropped, inside
from harness import Api
from indexes import create_index, found, index_named, plan_of, settled
from row_groups import contents, eventually, exists, fill, meanwhile, refusal, tree
from wire import MIB, NOT_EMPTY, NOT_FOUND, assert_invalid, error_of

ROWS = {f"k{n}": {"n": n} for n in range(5)}


def replace(api, table, rows):
    staged = "/bigdata/" + api.ok("StageTable", table)["Path"] + "/"
    fill(api, staged, rows)
    api.ok("Rename", staged, To=inside(table), Replace=True, KeepSettings=True)


def test_a_dropped_table_comes_back_with_all_that_it_had(api, table):
    body = random.Random(1).randbytes(MIB)
    api.ok("SetTable", table, TimeToLive=5000, Changes="both")
    fill(api, table + "p=1/", ROWS)
    fill(api, table + "notes/", {"a": {"n": 1}})
    wire.write(api, table + "file", body)
    create_index(api, table, "by_n", ["n"])
    before = tree(api, table, "**"), api.ok("DescribeTable", table)["Indexes"]
    cursor = feeds.now(api, table)

    started = time.time()
    api.ok("DropTable", table)
    assert not exists(api, table)
    [entry] = api.ok("ListDropped", table)["Tables"]
    assert (entry["Path"], entry["Cause"]) == (inside(table), "dropped")
    assert started - 1 <= entry["DroppedAt"] == entry["KeptUntil"] - 86400 <= time.time()

    assert api.ok("UndropTable", table) == {"Path": inside(table)}
    assert (tree(api, table, "**"), api.ok("DescribeTable", table)["Indexes"]) == before
    assert wire.read(api, table + "file") == body
    assert (plan_of(api, table, "n == 3"), found(api, table, "n == 3")) == ("by_n", ["k3"])
    wire.put(api, table + "p=1/new", n=9)
    assert feeds.story(api, table, Cursor=cursor) == [("insert", "p=1/new", None, {"n": 9})]
    assert dropped(api, table) == []
    assert error_of(api.call("UndropTable", table)) == NOT_FOUND


def test_a_taken_name_is_refused_and_another_can_be_given(api, table):
    fill(api, table + "t/", ROWS)
    api.ok("DropTable", table + "t/")
    fill(api, table + "t/", {"new": {}})
    reply = api.call("UndropTable", table + "t/")
    assert error_of(reply) == NOT_EMPTY and "choose another path" in reply.json["Detail"]
    assert dropped(api, table) == [(inside(table) + "/t", "dropped")]
    api.ok("UndropTable", table + "t/", To=inside(table) + "/far/away")
    assert contents(api, table + "far/away/") == ROWS
    assert contents(api, table + "t/") == {"new": {}}


def test_each_drop_of_a_path_waits_and_the_latest_comes_back_first(api, table):
    for n in range(3):
        fill(api, table, {"k": {"n": n}})
        api.ok("DropTable", table)
    oldest = api.ok("ListDropped", table)["Tables"][-1]["Id"]
    for members, n in (({"Id": oldest}, 0), ({}, 2), ({}, 1)):
        api.ok("UndropTable", table, **members)
        assert contents(api, table) == {"k": {"n": n}}
        api.ok("DropTable", table, Purge=True)
    assert dropped(api, table) == []


def test_a_path_keeps_only_the_latest_table_that_was_replaced(api, table):
    fill(api, table, {"k": {"n": 0}})
    for n in (1, 2, 3):
        replace(api, table, {"k": {"n": n}})
    assert dropped(api, table) == [(inside(table), "replaced")]
    for n in (2, 3, 2):
        api.ok("UndropTable", table, Replace=True)
        assert contents(api, table) == {"k": {"n": n}}
        assert dropped(api, table) == [(inside(table), "replaced")]


def test_swapping_back_keeps_the_subdirectories_that_are_no_partitions(api, table):
    fill(api, table, {"k": {"n": 0}})
    fill(api, table + "own/", {"old": {}})
    replace(api, table, {"k": {"n": 1}})
    for name in ("own/", "notes/", "p=1/"):
        fill(api, table + name, {"new": {}})
    api.ok("UndropTable", table, Replace=True)
    assert tree(api, table) == {"k": {"n": 0}, "own/old": {}, "notes/new": {}}


def test_readers_see_one_table_or_the_other_during_swaps(api, table):
    versions = [{f"k{n}": {"v": v} for n in range(20)} for v in (0, 1)]
    fill(api, table, versions[0])
    replace(api, table, versions[1])

    def swap(own):
        for _ in range(10):
            own.ok("UndropTable", table, Replace=True)

    _, seen = meanwhile(api, swap, lambda own, _: contents(own, table))
    assert all(rows in versions for rows in seen)


def test_empty_directories_and_failed_overwrites_do_not_wait(api, table):
    wire.write(api, table + "empty/")
    wire.delete(api, table + "empty/")
    staged = "/bigdata/" + api.ok("StageTable", table + "t/")["Path"] + "/"
    fill(api, staged, ROWS)
    api.ok("DropTable", staged)
    assert dropped(api, table) == []


def test_the_list_has_what_lies_below_its_url_in_pages(api, table):
    for name in ("a", "a/b", "ab", "c"):
        fill(api, f"{table}{name}/", ROWS)
    for name in ("a/b", "a", "ab", "c"):
        api.ok("DropTable", f"{table}{name}/")
    paths, members = [], {"Limit": 3}
    for size in (3, 1):
        page = api.ok("ListDropped", table, **members)
        assert len(page["Tables"]) == size and ("NextMarker" in page) == (size == 3)
        paths += [it["Path"].partition("/")[2] for it in page["Tables"]]
        members["Marker"] = page.get("NextMarker")
    assert paths == ["a", "a/b", "ab", "c"]
    assert [path.partition("/")[2] for path, _ in dropped(api, table + "a/")] == ["a", "a/b"]
    assert_invalid(api.call("ListDropped", table, Marker="x"), "Marker")


def test_purge_frees_a_live_table_or_those_that_wait(api, table):
    for _ in range(3):
        fill(api, table, ROWS)
        api.ok("DropTable", table)
    fill(api, table, ROWS)
    first = api.ok("ListDropped", table)["Tables"][0]["Id"]
    assert_invalid(api.call("DropTable", table, Id=first), "Purge")
    assert_invalid(api.call("DropTable", table, Id="0", Purge=True), "Id")
    assert_invalid(api.call("DropTable", table, Id="", Purge=True), "Id")
    api.ok("DropTable", table, Purge=True, Id=first)
    assert error_of(api.call("DropTable", table, Purge=True, Id=first)) == NOT_FOUND
    assert (contents(api, table), len(dropped(api, table))) == (ROWS, 2)
    api.ok("DropTable", table, Purge=True)
    assert (exists(api, table), len(dropped(api, table))) == (False, 2)
    api.ok("DropTable", table, Purge=True)
    assert dropped(api, table) == []
    assert error_of(api.call("DropTable", table, Purge=True)) == NOT_FOUND


def test_a_partition_returns_to_its_tables_indexes_and_feed(api, table):
    key, month = {"name": "k", "type": "string"}, {"name": "month", "type": "long"}
    api.ok("CreateTable", table, Key=key, PartitionBy=[month])
    api.ok("SetTable", table, Changes="both")
    fill(api, table + "month=1/", {"a": {"n": 1, "m": 7}})
    fill(api, table + "month=2/", {"b": {"n": 1, "m": 7}})
    create_index(api, table, "unique", ["n", "month"], Unique=True)
    api.ok("DropTable", table + "month=1/")
    api.ok("UndropTable", table + "month=1/")
    assert index_named(api, table, "unique")["State"] == "ready"
    assert_invalid(api.call("PutItem", table + "month=1/c", Item=wire.typed(n=1)), "unique")

    api.ok("DropTable", table + "month=1/")
    create_index(api, table, "by_m", ["m"])
    assert_invalid(api.call("UndropTable", table + "month=1/"), "drop the index")
    api.ok("DropIndex", table, Name="unique")
    assert_invalid(api.call("UndropTable", table + "month=1/", To=inside(table) + "/day=1"))
    api.ok("UndropTable", table + "month=1/")
    assert settled(api, table, "by_m")["State"] == "ready"
    assert (plan_of(api, table, "m == 7"), found(api, table, "m == 7")) == ("by_m", ["a", "b"])
    feeds.Follower(table).assert_has_all(api)


def test_the_jobs_take_up_a_table_that_comes_back(api, table):
    inner, brief = table + "inner/", table + "brief/"
    wire.put_many(api, inner, {f"k{n}": {"n": n} for n in range(3000)})
    api.ok("SetTable", brief, Changes="keys")
    fill(api, brief, {"k": {}}, TimeToLive=1)
    api.ok("CreateIndex", inner, Name="by_n", Key=["n"])
    api.ok("DropTable", table)
    time.sleep(2.2)  # The jobs find that the table has gone.
    api.ok("UndropTable", table)
    assert settled(api, inner, "by_n")["State"] == "ready"
    assert found(api, inner, "n == 2999") == ["k2999"]
    eventually(lambda: feeds.story(api, brief)[-1][0] == "expire")


def test_a_containers_dropped_tables_go_with_it(api, table_name):
    container = f"/{table_name}/"
    api.ok("CreateContainer", container)
    fill(api, container + "t/", ROWS)
    api.ok("DropTable", container + "t/")
    api.ok("DeleteContainer", container)
    api.ok("CreateContainer", container)
    assert dropped(api, container) == []
    assert refusal(api.call("UndropTable", container + "t/")) == NOT_FOUND
    api.ok("DeleteContainer", container)


@pytest.mark.parametrize("ending", ["purge", "a shorter wait", "another replacement"])
def test_the_space_returns_once_the_wait_ends(start_server, ending):
    server, table = start_server(), "/bigdata/t/"
    with closing(Api(server.url)) as api:
        wire.write(api, table + "file", random.Random(0).randbytes(24 * MIB))
        replace(api, table, ROWS)
    server.kill()
    assert_whole(server)
    assert server.stored_bytes() >= 24 * MIB
    server.flags = ["--collect-after", "1"] if ending == "a shorter wait" else []
    with closing(Api(server.start().url)) as api:
        if ending == "purge":
            api.ok(
                "DropTable", table, Purge=True, Id=api.ok("ListDropped", table)["Tables"][0]["Id"]
            )
        elif ending == "another replacement":
            replace(api, table, ROWS)
        eventually(lambda: server.stored_bytes() < 12 * MIB)
        assert len(dropped(api, table)) == (ending == "another replacement")
        assert contents(api, table) == ROWS
    server.stop()
    assert_whole(server)
