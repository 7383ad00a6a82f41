"""A store with a little of everything, and all that a client can see of one."""

import random
from contextlib import closing

import wire
from cli_harness import Cli
from harness import Api
from row_groups import fill, transact, update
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
