"""Sheaf on MongoDB, beside libmongoc on the same cluster. Every process shares both cores."""

import json
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import psutil
import pymongo

from bench import items
from bench.figures import Load, Target, alternate, is_plausible_coverage, parse_wrk, require
from bench.lab import BUILD, Lab
from bench.processes import CONNECTIONS, Command, ended_children_cpu, run
from bench.report import duration, number, say
from bench.servers.sheaf import KEY, Request, Sheaf
from tests.cluster.local_cluster import PROGRAMS, Cluster, Deployment

TABLE = "items"
ITEMS = 100_000
COSTS = ("Cost on the cluster", "Figure")
GET_ITEM = Request.of("GetItem", f"{TABLE}/{KEY}")


class Clustered:
    """The same number of items in Sheaf, and of documents in a collection sharded by hash."""

    def __init__(self, lab: Lab) -> None:
        require(PROGRAMS.exists(), "MongoDB is missing. Install micromamba, which will fetch it")
        self.seconds, self.count = lab.settings.seconds, lab.settings.scaled(ITEMS)
        say("starting a MongoDB cluster")
        self.cluster = Cluster(lab.enter_context(Deployment(lab.settings.folder)))
        self.client: pymongo.MongoClient[Any] = pymongo.MongoClient(self.cluster.uri)
        lab.callback(self.client.close)
        self.sheaf = Sheaf(lab, lab.settings.cores, engine=self.cluster.uri)
        nodes = [self.cluster.config, *self.cluster.shards]
        popens = [self.sheaf.process.popen, self.cluster.router.process]
        popens += [member.process for node in nodes for member in node.members]
        self._servers = [psutil.Process(popen.pid) for popen in popens]

        self.names = [items.key(index) for index in range(self.count)]
        self.numbers = items.random_numbers(self.count)
        before = self.cpu_seconds()
        items.load(self.sheaf, TABLE, self.names, self.numbers)
        self.load_cpu = self.cpu_seconds() - before
        self.stored_bytes = self._stored_bytes()

        self.client.admin.command("shardCollection", "direct.items", key={"_id": "hashed"})
        noise = random.Random(0).randbytes
        documents = ({"_id": index, "v": noise(120)} for index in range(self.count))
        self.client.direct.items.insert_many(documents, ordered=False)

    def _stored_bytes(self) -> int:
        self.client.admin.command("fsync")
        shards = self.client.sheaf.rows.aggregate([{"$collStats": {"storageStats": {}}}])
        stats = [shard["storageStats"] for shard in shards]
        free = sum(it["freeStorageSize"] for it in stats)
        return int(sum(it["storageSize"] + it["totalIndexSize"] for it in stats) - free)

    def cpu_seconds(self) -> float:
        return float(sum(sum(server.cpu_times()[:2]) for server in self._servers))

    def _apply(self, generator: Command) -> Load:
        before, generator_before = self.cpu_seconds(), ended_children_cpu()
        start = time.perf_counter()
        traffic = parse_wrk(run(generator))
        busy = (ended_children_cpu() - generator_before) / (time.perf_counter() - start)
        cpu = (self.cpu_seconds() - before) / traffic.requests
        return Load(traffic, cpu, sum(server.memory_info().rss for server in self._servers), busy)

    def through_sheaf(self, requests: Sequence[Request], keys: int) -> Load:
        return self._apply(self.sheaf.wrk_command(requests, keys, self.seconds))

    def direct(self, work: str, keys: int) -> Load:
        return self._apply([BUILD / "mongo_load", self.cluster.uri, work, keys, self.seconds])

    def read(self, name: str) -> list[int]:
        return items.numbers_of(json.loads(self.sheaf.send(GET_ITEM.for_key(name)).body)["Item"])


def _compete(
    lab: Lab,
    work: str,
    ours: Callable[[], Load],
    peers: dict[str, Callable[[], Load]],
    bound: float,
) -> list[Load]:
    runs, *others = alternate(lab.settings.rounds, ours, *peers.values())
    for name, theirs in zip(peers, others, strict=True):
        lab.report.add_loads(f"Cluster: {work}", runs, name, theirs, Target("at least", bound))
    return runs


def cluster_costs(lab: Lab) -> None:
    """disk, loading and scanning on the cluster, for the sizing model"""
    store = lab.shared(Clustered)
    before = store.cpu_seconds()
    scan = store.sheaf.scan(TABLE, FilterExpression="n9 < 0")
    scan_cpu = store.cpu_seconds() - before
    require(scan.rows_read == store.count, f"the scan read {scan.rows_read:,} rows")
    alone = sorted(store.sheaf.send(GET_ITEM.for_key(name)).seconds for name in store.names[:101])
    for what, figure in {
        "Disk for an item with its guard": f"{number(store.stored_bytes / store.count)} B",
        "CPU to load an item in a batch": duration(store.load_cpu / store.count),
        "CPU to scan an item": duration(scan_cpu / store.count),
        "Time of a lone GetItem": duration(alone[len(alone) // 2]),
    }.items():
        lab.report.add_row(COSTS, what, figure)


def cluster_get(lab: Lab) -> None:
    """GetItem on the cluster, beside a direct find"""
    store = lab.shared(Clustered)
    peers: dict[str, Callable[[], Load]] = {
        "Direct linearizable find": partial(store.direct, "linearizable", store.count),
        "Direct majority find": partial(store.direct, "find", store.count),
    }
    _compete(lab, "GetItem", partial(store.through_sheaf, [GET_ITEM], store.count), peers, 0.6)
    for index in range(0, store.count, 1000):
        require(store.read(store.names[index]) == store.numbers[index].tolist(), "a wrong item")


def cluster_put(lab: Lab) -> None:
    """PutItem on the cluster, beside a direct one-document transaction"""
    store, written = lab.shared(Clustered), items.random_numbers(1000, seed=1)
    requests = [
        Request("PutItem", f"{TABLE}/{KEY}", f'{{"Item":{item}}}')
        for item in items.formatted(items.SHEAF_JSON, written)
    ]
    ours = partial(store.through_sheaf, requests, store.count)
    theirs = partial(store.direct, "transaction", store.count)
    runs = _compete(lab, "PutItem, random groups", ours, {"Direct transaction": theirs}, 0.6)

    stored = items.by_name(store.sheaf.scan(TABLE).items)
    pairs = zip(stored, store.numbers.tolist(), strict=True)
    changed = [tuple(now) for (_, now), before in pairs if now != before]
    require(set(changed) <= set(map(tuple, written.tolist())), "Sheaf stored wrong numbers")
    writes = sum(run.traffic.requests for run in runs)
    require(
        is_plausible_coverage(len(changed), store.count, writes, store.count),
        f"{writes:,} writes changed {len(changed):,} items",
    )


def cluster_hot(lab: Lab) -> None:
    """50 clients on one group of the cluster, beside direct transactions on one document"""
    store = lab.shared(Clustered)
    store.sheaf.call("PutItem", "hot/counter", Item={"n": {"N": "0"}})
    increment = Request.of("UpdateItem", "hot/counter", UpdateExpression="n = n + 1")
    ours, theirs = (
        partial(store.through_sheaf, [increment], 1),
        partial(store.direct, "transaction", 1),
    )
    runs = _compete(lab, "50 clients on one group", ours, {"Direct transaction": theirs}, 5)
    applied = int(store.sheaf.scan("hot").items[0]["n"]["N"])
    answered = sum(run.traffic.requests for run in runs)
    require(
        answered <= applied <= answered + CONNECTIONS * len(runs),
        f"{answered:,} increments were answered, but {applied:,} applied",
    )
