"""A power cut in the middle of a change leaves all of it or none, and every acknowledged one.

Each workload is a series of single requests, and knows the state that each must leave. Several
run at once, so that one's fsync would make the first half of another's change durable.
"""

import http.client
import random
from contextlib import closing

import pytest
import wire
from harness import Api, rounds
from row_groups import (
    concurrently,
    delete,
    eventually,
    fill,
    move,
    names_by_region,
    put,
    regions,
    transact,
    tree,
    update,
)

CUTS, RIVALS = 4, 4


class Workload:
    def __init__(self, name):
        self.name = name
        self.root = f"/bigdata/{name}/"
        self.acknowledged = 0

    def set_up(self, api):
        wire.write(api, self.root)

    def step(self, api, n):
        """Takes the store from state n to state n + 1."""
        raise NotImplementedError

    def expected(self, n):
        raise NotImplementedError

    def observe(self, api):
        return tree(api, self.root)

    def recover(self, api):
        """The request in flight may or may not have been applied."""
        state = self.observe(api)
        if state != self.expected(self.acknowledged):
            self.acknowledged += 1
            assert state == self.expected(self.acknowledged)


class Transactions(Workload):
    """Counts in many rows, moves one, and replaces one that spans several blocks of the log."""

    rows = [("t", f"g.{row}") for row in range(20)]
    members = {}

    def set_up(self, api):
        for table, key in self.rows:
            fill(api, f"{self.root}{table}/", {key: {"n": 0}})
        fill(api, self.root + "t/", {"g.at0": {}, "g.blob0": self.blob(0)})

    def blob(self, n):
        return {"blob": random.Random(n).randbytes(70_000)}

    def step(self, api, n, **members):
        counts = [
            update(key, "n = n + 1", **({} if t == "t" else {"TableName": f"{self.name}/{t}"}))
            for t, key in self.rows
        ]
        others = [
            move(f"g.at{n}", f"g.at{n + 1}"),
            delete(f"g.blob{n}"),
            put(f"g.blob{n + 1}", self.blob(n + 1)),
        ]
        transact(api, self.root + "t/", *counts, *others, **self.members, **members)

    def expected(self, n):
        counts = {f"{table}/{key}": {"n": n} for table, key in self.rows}
        return {**counts, f"t/g.at{n}": {}, f"t/g.blob{n}": self.blob(n)}


class CrossGroupTransactions(Transactions):
    rows = [(table, f"g{group}.1") for table in "tu" for group in range(10)]
    members = {"CrossGroup": True}


class ResentTransactions(Transactions):
    """The record of a token is part of its transaction, so resending settles the doubt."""

    def step(self, api, n):
        super().step(api, n, IdempotencyToken=f"step {n}")

    def recover(self, api):
        self.step(api, self.acknowledged)
        self.acknowledged += 1
        assert self.observe(api) == self.expected(self.acknowledged)


class SplitsAndMerges(Workload):
    """Splits six times, and merges all seven regions at once."""

    names = sorted(f"g{group}.{row}" for group in range(6) for row in range(3))

    def set_up(self, api):
        fill(api, self.root, dict.fromkeys(self.names, {}))

    def step(self, api, n):
        if n % 7 < 6:
            api.ok("SplitRegion", self.root, At=f"g{n % 7}")
        else:
            api.ok("MergeRegions", self.root, Start="", End="")

    def expected(self, n):
        return n % 7 + 1, self.names

    def observe(self, api):
        parts = names_by_region(api, self.root, regions(api, self.root))
        return len(parts), sorted(sum(parts, []))


class Drops(Workload):
    """Fills a tree of tables in one transaction, and drops it."""

    rows = [(table, f"g{n}") for table in ["t", "t/a", "t/a/b", "t/c"] for n in range(5)]

    def step(self, api, n):
        if n % 2:
            api.ok("DropTable", self.root + "t/")
        else:
            puts = [put(key, {"n": n}, TableName=f"{self.name}/{t}") for t, key in self.rows]
            transact(api, self.root, *puts, CrossGroup=True)

    def expected(self, n):
        return {f"{table}/{key}": {"n": n - 1} for table, key in self.rows if n % 2}


class DirectoryRenames(Workload):
    def path(self, n):
        return f"parent{n % 2}/d{n}/"

    def set_up(self, api):
        for below in ["", "sub/"]:
            fill(api, self.root + self.path(0) + below, {"a": {}, "b": {}})

    def step(self, api, n):
        api.ok("Rename", self.root + self.path(n), To=f"{self.name}/{self.path(n + 1)}")

    def expected(self, n):
        return {self.path(n) + name: {} for name in ["a", "b", "sub/a", "sub/b"]}


class FileRenames(Workload):
    """Uploads a file, and renames it over the last one, in another directory."""

    def body(self, n):
        return random.Random(n).randbytes(20_000)

    def set_up(self, api):
        wire.write(api, self.root + "live/file", self.body(-2))

    def step(self, api, n):
        if n % 2:
            api.ok("Rename", self.root + "draft/new", To=f"{self.name}/live/file")
        else:
            wire.write(api, self.root + "draft/new", self.body(n))

    def expected(self, n):
        if n % 2:
            return {"draft/new": self.body(n - 1), "live/file": self.body(n - 3)}
        return {"live/file": self.body(n - 2)}

    def observe(self, api):
        return {path: wire.read(api, self.root + path) for path in tree(api, self.root)}


def cut_power_during(server, workloads, steps):
    """Kills the server once every workload has gone that many steps further."""
    goals = [workload.acknowledged + steps for workload in workloads]
    stopped = []

    def work(workload):
        def job(api):
            try:
                while True:
                    workload.step(api, workload.acknowledged)
                    workload.acknowledged += 1
            except (ConnectionError, http.client.HTTPException):
                pass
            finally:
                stopped.append(workload)

        return job

    def cut(_):
        pairs = list(zip(workloads, goals, strict=True))
        try:
            eventually(lambda: stopped or all(w.acknowledged >= goal for w, goal in pairs))
            return not stopped
        finally:
            server.kill()

    was_running, *_ = concurrently(Api(server.url), cut, *map(work, workloads))
    assert was_running, server.log.read_text()


def survive_power_cuts(server, kind, cuts):
    workloads, rng = [kind(f"w{n}") for n in range(RIVALS)], random.Random(0)
    with closing(Api(server.url)) as api:
        for workload in workloads:
            workload.set_up(api)
    for _ in range(cuts):
        cut_power_during(server, workloads, rng.randint(3, 15))
        with closing(Api(server.start().url)) as api:
            for workload in workloads:
                workload.recover(api)


@pytest.mark.parametrize(
    "kind",
    [
        Transactions,
        CrossGroupTransactions,
        ResentTransactions,
        SplitsAndMerges,
        Drops,
        DirectoryRenames,
        FileRenames,
    ],
)
def test_a_power_cut_leaves_all_or_nothing(start_server, kind):
    survive_power_cuts(start_server("--collect-after", 0, fault="power-cut"), kind, rounds(CUTS))


def test_the_check_notices_a_change_made_in_two_requests(start_server):
    class Halves(Workload):
        def step(self, api, n):
            for key in ["g.a", "g.b"]:
                transact(api, self.root, put(key, {"n": n + 1}))

        def expected(self, n):
            return dict.fromkeys(["g.a", "g.b"], {"n": n})

    with pytest.raises(AssertionError, match=r"g\.[ab]"):
        survive_power_cuts(start_server(fault="power-cut"), Halves, 50)
