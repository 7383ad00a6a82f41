"""Guards follow the groups that have rows."""

import time

import wire
from harness import Api
from row_groups import delete, eventually, fill, get, transact

from tests.cluster.databases import GUARDS

T = "/bigdata/t/"


def idle_guards(rows):
    return set(rows.distinct("g", GUARDS)) - set(rows.distinct("g", {"v": {"$exists": True}}))


def test_no_guard_outlasts_its_group(databases, store, serve):
    rows = databases.of(store).rows
    api = Api(serve(store, "--collect-after", 0).url)
    fill(api, T, {"kept": {}, "deleted": {}})
    wire.delete(api, T + "deleted")
    fill(api, T, {f"expires{n}": {} for n in range(20)}, TimeToLive=1)
    api.ok("BatchWriteItem", T, Operations=[delete(f"never{n}") for n in range(20)])
    transact(api, T, get("kept"), *(get(f"absent{n}") for n in range(20)), CrossGroup=True)
    for n in range(5):
        wire.write(api, f"{T}file{n}", bytes(5000))
        wire.delete(api, f"{T}file{n}")
    eventually(lambda: rows.count_documents({"_id": {"$regex": "^0[2-7]"}}) == 1)
    eventually(lambda: not idle_guards(rows))
    assert rows.count_documents({"_id": {"$regex": "^!02.*kept"}}) == 1


def test_guards_that_a_server_left_are_found_and_their_stamps_still_count(databases, store, serve):
    rows = databases.of(store).rows
    server = serve(store)
    items = [f"g{n}" for n in range(1200)] + [f"wide.{n}" for n in range(1100)]
    wire.write(Api(server.url), T)
    fill(Api(server.url), T, {name: {} for name in items})
    assert server.stop() == 0
    rows.delete_many({"_id": {"$regex": r"^02.*g\d*7\."}})
    assert len(idle_guards(rows)) == 120
    guards, ahead = rows.count_documents(GUARDS), time.time_ns() + 3600 * 10**9
    rows.update_many({"_id": {"$regex": r"^!02.*g7\.$"}}, {"$set": {"t": ahead}})

    apis = [Api(serve(store).url) for _ in range(2)]
    eventually(lambda: not idle_guards(rows))
    assert rows.count_documents(GUARDS) == guards - 120
    for api, name in zip(apis, ["g7", "g17"], strict=True):
        wire.put(api, T + name)
        assert wire.get(api, T + name, "__mtime_secs")["__mtime_secs"] >= ahead // 10**9
