"""The server is killed at seeded random points. Each result appears whole or not at all."""

import contextlib
import http.client
import random
import threading
from contextlib import closing

import pytest
import wire
from checks import assert_whole
from copies import copy, dropped, moment
from harness import Api, rounds
from indexes import create_index, found
from row_groups import contents, exists, tree
from wire import MIB

SOURCE, TARGET = "/bigdata/source/", "/bigdata/target/"
ROWS = {f"k{n}": {"id": n, "n": n % 100} for n in range(8000)}


def restart(server):
    server.kill()
    assert_whole(server)
    return Api(server.start().url)


@pytest.mark.parametrize("kind", ["present", "past", "declared"])
def test_a_copy_resumes_and_appears_whole(start_server, kind):
    rng = random.Random(kind)
    server = start_server("--collect-after", 0, fault="power-cut")
    api = Api(server.url)
    bodies = {f"file{n}": rng.randbytes(3 * MIB + n) for n in range(2)}
    wire.put_many(api, SOURCE, ROWS)
    for name, body in bodies.items():
        wire.write(api, SOURCE + name, body)
    members = {}
    if kind == "declared":
        api.ok("CreateTable", TARGET, Key={"name": "id", "type": "long"})
    create_index(api, TARGET if kind == "declared" else SOURCE, "by_n", ["n"])
    if kind == "past":
        api.ok("SetTable", SOURCE, Changes="old")
        members["At"] = moment()
        wire.put_many(api, SOURCE, {name: {"id": -1} for name in rng.sample(sorted(ROWS), 3000)})
    members["Id"] = api.ok("CopyTable", SOURCE, To="target", Wait=0, **members)["Id"]

    def progress():
        is_there = wire.read(api, TARGET + "file0") is not None
        state = api.ok("CopyTable", SOURCE, To="target", Wait=0, **members)
        assert state["State"] == "done" or not is_there
        return state["Rows"]

    for point in [0, *sorted(rng.sample(range(len(ROWS)), rounds(3)))]:
        wire.put_many(api, SOURCE, {name: {"id": -2} for name in rng.sample(sorted(ROWS), 20)})
        while (reached := progress()) < point:
            pass
        api = restart(server)
        assert progress() >= reached

    assert copy(api, SOURCE, TARGET, **members) == len(ROWS) + 2
    rows = [row for row in contents(api, TARGET).values() if row]
    assert sorted(rows, key=lambda row: row["id"]) == list(ROWS.values())
    assert {name: wire.read(api, TARGET + name) for name in bodies} == bodies
    assert len(found(api, TARGET, "n == 7")) == len(ROWS) // 100
    server.stop()
    assert_whole(server)


def until_killed(server, seconds, step):
    """Repeats step(api) while the server lives. Returns how many were acknowledged."""
    killer = threading.Timer(seconds, server.kill)
    count = 0
    with closing(Api(server.url)) as api, contextlib.suppress(OSError, http.client.HTTPException):
        api.ok("ListDropped", "/bigdata/")
        killer.start()
        while True:
            step(api)
            count += 1
    killer.join()
    return count


def test_no_table_is_lost_or_doubled_among_drops_and_swaps(start_server):
    rng = random.Random(7)
    server = start_server(fault="power-cut")
    api = Api(server.url)
    versions = [{f"p={n}/k": {"v": v} for n in range(3)} for v in range(2)]
    for table, rows in zip((TARGET, SOURCE), versions, strict=True):
        for name, row in rows.items():
            wire.put(api, table + name, **row)
    api.ok("Rename", SOURCE, To="target", Replace=True)

    def step(own):
        if not exists(own, TARGET):
            own.ok("UndropTable", TARGET)
        elif rng.random() < 0.5:
            own.ok("DropTable", TARGET)
        else:
            own.ok("UndropTable", TARGET, Replace=True)

    for seconds in [rng.uniform(0.02, 0.15) for _ in range(rounds(6))]:
        until_killed(server, seconds, step)
        api = restart(server)
        if not exists(api, TARGET):
            api.ok("UndropTable", TARGET)
        assert dropped(api, "/bigdata/") == [("target", "replaced")]
        first = tree(api, TARGET)
        api.ok("UndropTable", TARGET, Replace=True)
        assert [first, tree(api, TARGET)] in (versions, versions[::-1])


def test_an_interrupted_deletion_takes_only_matching_rows_and_can_be_repeated(start_server):
    rng = random.Random(11)
    server = start_server(fault="power-cut")
    api = Api(server.url)
    wire.put_many(api, SOURCE, ROWS)
    for limit in range(20, 20 + 20 * rounds(3), 20):
        request = {"FilterExpression": f"n < {limit}"}
        finished = until_killed(
            server,
            rng.uniform(0.01, 0.1),
            lambda own, it=request: own.ok("DeleteRows", SOURCE, **it),
        )
        api = restart(server)
        kept = {name: row for name, row in ROWS.items() if row["n"] >= limit}
        left = len(contents(api, SOURCE)) - len(kept)
        assert left == 0 or not finished
        assert api.ok("DeleteRows", SOURCE, **request) == {"Rows": left}
        assert contents(api, SOURCE) == kept
