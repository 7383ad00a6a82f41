"""A store with a little of everything, and all that a client can see of one."""

import random
from contextlib import closing

import streams
import wire
from cli_harness import Cli
from harness import Api
from indexes import create_index, found, plan_of
from row_groups import fill, subdirectories, transact, tree, update
from wire import MIB


def fill_store(server):
    noise = random.Random(1).randbytes
    with closing(Api(server.url)) as api:
        api.ok("CreateContainer", "/extra")
        fill(api, "/bigdata/t/", {f"g{n % 50}.{n}": {"n": n, "s": "é\x01"} for n in range(500)})
        transact(api, "/bigdata/t/", update("g0.0", "n = n + 1"), IdempotencyToken="once")
        api.ok("SplitRegion", "/bigdata/t/", At="g7")
        api.ok("SetTable", "/extra/brief/", TimeToLive=5000)
        wire.put(api, "/extra/brief/p=1/k", large=noise(2 * MIB))
        wire.write(api, "/users/ann/small", b"text")
        wire.write(api, "/users/ann/large", noise(MIB + 5))
        wire.write(api, "/bigdata/dropped/file", noise(9000))
        api.ok("DropTable", "/bigdata/dropped/")


def state_of(server):
    cli = Cli(server.url)
    with closing(Api(server.url)) as api:
        state = {"containers": cli("ls")}
        for container in [row["name"] for row in cli.rows("ls")]:
            items = api.scan(f"/{container}", TableName="/*", AttributesToGet="**")
            state[container] = items, cli("ls", container)
        for path in ["/users/ann/small", "/users/ann/large"]:
            state[path] = wire.read(api, path)
        for path in ["/bigdata/t/", "/extra/brief/p=1/"]:
            table = api.call("DescribeTable", path).json
            state[path] = table.get("TimeToLive"), [it["End"] for it in table.get("Regions", [])]
        return state


SHOP = "/bigdata/shop/"
NAMED_SCHEMA = {
    "fields": [{"name": name, "type": "long"} for name in ("k", "month", "n")],
    "key": "k",
}


def fill_shop(api):
    """A declared table that has a little of everything, and tables and a stream inside it."""
    noise = random.Random(2).randbytes
    key, month = {"name": "id", "type": "string"}, {"name": "month", "type": "long"}
    api.ok("CreateTable", SHOP, Key=key, PartitionBy=[month])
    api.ok("SetTable", SHOP, TimeToLive=50_000, Changes="both")
    for number in (1, 2):
        rows = {f"o{n}": {"n": n, "code": f"c{n}"} for n in range(150)}
        fill(api, f"{SHOP}month={number}/", rows)
    create_index(api, SHOP, "by_n", ["n"])
    create_index(api, SHOP, "by_code", ["code", "month"], Unique=True)
    api.ok("SetTable", SHOP + "month=3/", TimeToLive=0)

    named = SHOP + "named/"
    rows = [[key, key % 2, key % 7] for key in range(40)]
    api.ok("WriteRows", named, Schema=NAMED_SCHEMA, Rows=rows, PartitionBy=["month"])
    wire.put(api, named + "month=0/100", n=1)  # Only the schema says that its `k` is 100.
    create_index(api, named, "by_k", ["k"])

    for number in range(2):
        wire.put(api, f"{SHOP}long/group.{number}", data=noise(MIB + number), n=number)
    wire.write(api, SHOP + "files/small", b"text")
    wire.write(api, SHOP + "files/extents", noise(9000))
    wire.write(api, SHOP + "files/blocks", noise(MIB + 300_000))
    for name, offset in [("blocks", 300_001), ("sparse", 700_000)]:
        headers = {"X-Sheaf-Offset": offset}
        assert api.request("PUT", f"{SHOP}files/{name}", noise(300_000), headers).status == 200
    streams.create(api, SHOP + "events/", shards=2)
    streams.append(api, SHOP + "events/", b"one", noise(MIB + 9), b"three", ShardId=1)


def shop_state(api, shop=SHOP):
    """All that a client can see of it, but for ids."""
    system = "__mtime_secs,__mtime_nsecs,__ctime_secs,__ctime_nsecs,__expires_secs,__size,__mode"
    state = {"items": tree(api, shop, f"{system},*"), "inside": subdirectories(api, shop)}
    for name in ("small", "extents", "blocks", "sparse"):
        state[name] = wire.read(api, f"{shop}files/{name}")
    for table in (shop, shop + "named/", shop + "month=3/"):
        state[table.removeprefix(shop)] = described = api.ok("DescribeTable", table)
        del described["Regions"]
        described.pop("Path", None)
    state["events"] = streams.read(api, shop + "events/", 1)
    for table, condition, index in [(shop, "n == 7", "by_n"), (shop + "named/", "k == 100", None)]:
        assert index is None or plan_of(api, table, condition) == index
        state[condition] = found(api, table, condition)
    return state


def restore_table(api, backup, target="/", source=None):
    query = f"?from={source}" if source else ""
    return api.request("POST", target + query, backup, {"X-v3io-function": "RestoreTable"})


def backup_of_table(api, table):
    reply = api.call("BackupTable", table)
    assert reply.status == 200, reply.body
    return reply.body
