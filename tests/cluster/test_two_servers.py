"""What one server acknowledged, the other honours."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import wire
from harness import Api, paused
from row_groups import delete, eventually, fill, put, transact, update
from wire import MIB

T = "/bigdata/t/"


@pytest.fixture
def apis(pair):
    with closing(Api(pair[0].url)) as first, closing(Api(pair[1].url)) as second:
        yield first, second


def at_once(pair, work, clients=8):
    def run(number):
        with closing(Api(pair[number % 2].url)) as api:
            return work(api, number)

    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(run, range(clients)))


def test_a_hot_group_loses_no_write_and_its_mtimes_rise(pair, apis):
    def count(api, _):
        increment = {"UpdateExpression": "n = if_not_exists(n, 0) + 1"}
        return [wire.version_of(api.call("UpdateItem", T + "k", **increment)) for _ in range(25)]

    versions = at_once(pair, count, clients=20)
    assert wire.get(apis[0], T + "k") == {"n": 500}
    assert all(own == sorted(own) for own in versions)
    assert len(set(itertools.chain(*versions))) == 500


def test_many_busy_groups_lose_no_write(pair, apis):
    """Each server has so many transactions under way that they share commits."""
    rounds = threading.Barrier(32)

    def count(api, number):
        # One client of each server races to create an item, and then to change it.
        increment = {"UpdateExpression": "n = if_not_exists(n, 0) + 1"}
        for step in range(8):
            rounds.wait(timeout=60)
            api.ok("UpdateItem", f"{T}k{number // 2}-{step // 2}", **increment)

    wire.put(apis[0], T + "first", n=0)
    at_once(pair, count, clients=32)
    names = [f"k{client}-{step}" for client in range(16) for step in range(4)]
    assert [wire.get(apis[0], T + name) for name in names] == [{"n": 4}] * 64


def test_appends_through_both_servers_all_land_whole(pair, apis):
    def append(api, number):
        for _ in range(8):
            reply = api.request("PUT", T + "log", bytes([number]) * 3000, {"Range": "-1"})
            assert reply.status == 200, reply.body

    at_once(pair, append, clients=4)
    body = wire.read(apis[0], T + "log")
    pieces = sorted(body[at : at + 3000] for at in range(0, len(body), 3000))
    assert pieces == [bytes([number]) * 3000 for number in range(4) for _ in range(8)]


@contextmanager
def late_finds(node, rows, app_name, milliseconds=60):
    """Gives a call that returns once a find is being held up."""
    late = {"blockConnection": True, "blockTimeMS": milliseconds, "failInternalCommands": True}
    finds = {"failCommands": ["find"], "namespace": rows.full_name, "appName": app_name}
    reply = node.run("configureFailPoint", "failCommand", mode="alwaysOn", data=finds | late)
    first = {"timesEntered": reply["count"] + 1, "maxTimeMS": 60_000}
    try:
        yield lambda: node.run("waitForFailPoint", "failCommand", **first)
    finally:
        node.run("configureFailPoint", "failCommand", mode="off")


def test_a_transaction_that_reaches_one_shard_late_sees_a_whole_file(
    cluster, databases, store, serve
):
    """It finds the extents as they were before another append, and the item as it is after."""
    slow, quick = Api(serve(f"{store}?appName=slow").url), Api(serve(store).url)

    def append(api, path, byte, times):
        for _ in range(times):
            reply = api.request("PUT", path, byte * 3000, {"Range": "-1"})
            assert reply.status == 200, reply.body

    # It is chance which shards hold a file's rows, so there are several.
    for path in (f"{T}log{n}" for n in range(16)):
        append(slow, path, b"a", 2)
        for shard in cluster.shards:
            with late_finds(shard.primary(), databases.of(store).rows, "slow"):
                with ThreadPoolExecutor() as pool:
                    appending = pool.submit(append, slow, path, b"b", 1)
                    append(quick, path, b"c", 6)
                appending.result()
        assert sorted(wire.read(quick, path)) == sorted(b"ab" * 6000 + b"c" * 36_000)


def test_a_transaction_that_reaches_one_shard_late_deletes_rows_outside_its_groups(
    cluster, databases, store, serve
):
    """It finds that an item has become a file, and the inode index as it was before."""
    quick, slow = Api(serve(store).url), Api(serve(f"{store}?appName=slow").url)
    rows, names = databases.of(store).rows, [f"k{n}" for n in range(20)]
    wire.write(quick, T + "kept", b"the table holds files")
    deletes = {"Operations": [delete(name) for name in names], "CrossGroup": True}
    for index, shard in enumerate(cluster.shards):
        fill(slow, T, {name: {} for name in names})
        items = rows.find({"_id": {"$regex": r"^02.{18}k\d"}})
        name = next(row["g"][20:-1] for row in items if row["s"] // 32 == index)
        with ThreadPoolExecutor() as pool:
            with late_finds(shard.primary(), rows, "slow", 500) as await_find:
                deleting = pool.submit(slow.ok, "Transact", T, **deletes)
                await_find()
                wire.write(quick, T + name, b"body")
            deleting.result()
        wire.delete(quick, T + name)
        assert rows.count_documents({"_id": {"$regex": "^05"}}) == 1


def test_tokens_and_markers_work_on_the_other_server(apis):
    first, second = apis
    fill(first, T, {f"g.{n}": {"n": 0} for n in range(10)})
    page = first.ok("GetItems", T, Limit=4)
    assert len(page["Items"] + second.scan(T, Marker=page["NextMarker"])) == 10

    read = first.ok("Transact", T, Operations=[{"Get": {"Key": "g.1"}}])["Results"][0]
    guarded = {"Operations": [update("g.1", "n = n + 1")], "IfUnchanged": [read["ReadToken"]]}
    second.ok("Transact", T, **guarded, IdempotencyToken="once")
    first.ok("Transact", T, **guarded, IdempotencyToken="once")
    assert first.call("Transact", T, **guarded).status == 412
    assert wire.get(second, T + "g.1") == {"n": 1}


def test_a_drop_a_rename_and_a_new_default_reach_a_server_that_knows_the_path(apis):
    first, second = apis
    for n in range(3):
        wire.put(second, T + "k", n=n)
        first.ok("Rename", T, To=f"renamed{n}")
        assert wire.get(second, T + "k") is None
        assert wire.get(second, f"/bigdata/renamed{n}/k") == {"n": n}
        first.ok("DropTable", f"/bigdata/renamed{n}/")
        assert wire.get(second, f"/bigdata/renamed{n}/k") is None

    wire.put(second, T + "k")
    first.ok("SetTable", T, TimeToLive=1)
    wire.put(second, T + "k")
    eventually(lambda: wire.get(first, T + "k") is None)


def test_no_write_is_lost_to_the_other_servers_renames_and_removals(pair, apis):
    done = threading.Event()

    def work(api, number):
        if number == 0:
            try:
                for n in range(12):
                    if api.request("DELETE", T).status == 409:
                        api.ok("Rename", T, To=f"renamed{n}")
            finally:
                done.set()
            return []
        written = []
        while not done.is_set():
            written.append(f"{number}-{len(written)}")
            wire.put(api, T + written[-1])
        return written

    written = sorted(itertools.chain(*at_once(pair, work, clients=4)))
    assert written and sorted(wire.names_of(apis[1].scan("/bigdata", TableName="/*"))) == written


def test_schemas_merge_atomically(pair, apis):
    def add_column(api, number):
        fields = [{"name": name, "type": "long"} for name in ["id", f"c{number}"]]
        api.ok("MergeSchema", T, Schema={"key": "id", "fields": fields})

    at_once(pair, add_column)
    assert len(apis[0].ok("GetSchema", T)["Schema"]["fields"]) == 9


def test_both_collectors_free_garbage_and_spare_each_others_upload(pair, apis, databases):
    first, second = apis
    body = random.Random(1).randbytes(3 * MIB)
    first.connection.putrequest("PUT", "/bigdata/slow")
    first.connection.putheader("Content-Length", len(body))
    first.connection.endheaders(body[:-1])
    eventually(lambda: databases.stored_bytes(pair[0].engine) > 2 * MIB)
    for n in range(3):
        wire.write(second, f"{T}{n}/file", body)
    second.ok("DropTable", T)
    eventually(lambda: databases.stored_bytes(pair[0].engine) < 4 * MIB)

    first.connection.send(body[-1:])
    assert first.connection.getresponse().status == 200
    assert wire.read(second, "/bigdata/slow") == body


def test_a_frozen_server_forgets_its_paths_and_its_uploads(pair, apis, databases):
    first, second = apis
    transact(second, T, put("old"))
    with closing(Api(pair[1].url)) as slow:
        slow.connection.putrequest("PUT", "/bigdata/slow")
        slow.connection.putheader("Content-Length", 2 * MIB)
        slow.connection.endheaders(bytes(2 * MIB - 1))
        eventually(lambda: databases.stored_bytes(pair[0].engine) > MIB)

        with paused(pair[1]):
            first.ok("DropTable", T)
            eventually(lambda: databases.stored_bytes(pair[0].engine) < MIB / 4)

        # Until it has joined again, it answers 503.
        eventually(lambda: second.call("PutItem", T + "new").status == 200)
        assert wire.names_of(first.scan(T)) == ["new"]
        slow.connection.send(b"\0")
        assert slow.connection.getresponse().status == 503
    assert wire.read(first, "/bigdata/slow") is None


def test_a_key_made_or_revoked_on_one_server_soon_holds_on_the_other(apis):
    first, second = apis
    first.access_key = first.ok("CreateKey", "/", Name="ann", Role="admin")["Key"]
    eventually(lambda: second.request("GET", "/").status == 401)
    second.access_key = first.ok("CreateKey", "/", Name="app", Role="read-only")["Key"]
    eventually(lambda: second.request("GET", "/").status == 200)
    first.ok("RevokeKey", "/", Name="app")
    eventually(lambda: second.request("GET", "/").status == 401)
