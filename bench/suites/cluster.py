"""Sheaf on MongoDB, beside libmongoc on the same cluster. Every process shares both cores."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import psutil
import pymongo

from bench import items
from bench.contest import adds_up
from bench.figures import Load, Target, alternate, is_plausible_coverage, require
from bench.lab import Lab
from bench.processes import Command, generate
from bench.report import duration, number, say
from bench.servers import mongodb
from bench.servers.sheaf import Request, Sheaf
from bench.workload import KEY, SERIAL, Keys, Mix, Step, any_of, write_plan
from tests.cluster.local_cluster import Cluster, Deployment

TABLE = "items"
ITEMS = 100_000
COSTS = ("Cost on the cluster", "Figure")
# The size of the record of a Sheaf item of ten numbers.
VALUE_BYTES = 120
# It differs each time, because MongoDB skips a write that changes nothing.
REPLACE = mongodb.update(TABLE, KEY, {"v": SERIAL.encode().ljust(VALUE_BYTES)})


class Clustered:
    """The same number of items in Sheaf, and of documents in a collection sharded by hash."""

    def __init__(self, lab: Lab) -> None:
        mongodb.require_mongodb()
        self._folder = lab.new_folder()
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
        documents = ({"_id": name, "v": noise(VALUE_BYTES)} for name in self.names)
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
        before = self.cpu_seconds()
        traffic, busy = generate(generator)
        cpu = (self.cpu_seconds() - before) / traffic.requests
        return Load(traffic, cpu, sum(server.memory_info().rss for server in self._servers), busy)

    def through_sheaf(self, mix: Mix, keys: int) -> Load:
        return self._apply(self.sheaf.generator(mix, Keys(keys)))

    def _direct(self, manner: str, step: Step, keys: int) -> Load:
        plan = write_plan(self._folder, any_of([step]), Keys(keys), self.seconds)
        uri = f"{self.cluster.uri}/?w=majority&readConcernLevel=majority"
        return self._apply([mongodb.MONGO_LOAD, manner, uri, plan])

    def find(self, level: str) -> Load:
        step = mongodb.find(TABLE, {"_id": KEY}, readConcern={"level": level})
        return self._direct("commands", step, self.count)

    def replace(self, keys: int) -> Load:
        return self._direct("transactions", REPLACE, keys)

    def read(self, name: str) -> list[int]:
        return items.numbers_of(self.sheaf.item(TABLE, name))


def _compete(
    lab: Lab,
    work: str,
    ours: Callable[[], Load],
    peers: dict[str, Callable[[], Load]],
    bound: float,
) -> list[Load]:
    runs, *others = alternate(lab.settings.rounds, ours, *peers.values())
    for name, theirs in zip(peers, others, strict=True):
        lab.report.add_loads(f"Cluster: {work}", runs, {name: theirs}, Target("at least", bound))
    return runs


def cluster_costs(lab: Lab) -> None:
    """disk, loading and scanning on the cluster, for the sizing model"""
    store = lab.shared(Clustered)
    before = store.cpu_seconds()
    scan = store.sheaf.scan(TABLE, FilterExpression="n9 < 0")
    scan_cpu = store.cpu_seconds() - before
    require(scan.rows_read == store.count, f"the scan read {scan.rows_read:,} rows")
    alone = sorted(
        store.sheaf.call("GetItem", f"{TABLE}/{name}").seconds for name in store.names[:101]
    )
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
        "Direct linearizable find": partial(store.find, "linearizable"),
        "Direct majority find": partial(store.find, "majority"),
    }
    ours = partial(store.through_sheaf, items.gets(store.sheaf, TABLE), store.count)
    _compete(lab, "GetItem", ours, peers, 0.6)
    for index in range(0, store.count, 1000):
        require(store.read(store.names[index]) == store.numbers[index].tolist(), "a wrong item")


def cluster_put(lab: Lab) -> None:
    """PutItem on the cluster, beside a direct one-document transaction"""
    store = lab.shared(Clustered)
    ours = partial(store.through_sheaf, items.puts(store.sheaf, TABLE), store.count)
    theirs = partial(store.replace, store.count)
    runs = _compete(lab, "PutItem, random groups", ours, {"Direct transaction": theirs}, 0.6)

    stored = items.by_name(store.sheaf.scan(TABLE).items)
    pairs = zip(stored, store.numbers.tolist(), strict=True)
    changed = [tuple(now) for (_, now), before in pairs if now != before]
    require(set(changed) <= set(map(tuple, items.WRITTEN.tolist())), "Sheaf stored wrong numbers")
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
    ours = partial(store.through_sheaf, any_of([store.sheaf.step(increment)]), 1)
    peers: dict[str, Callable[[], Load]] = {"Direct transaction": partial(store.replace, 1)}
    check = adds_up(lambda: int(store.sheaf.item("hot", "counter")["n"]["N"]))
    runs = _compete(lab, "50 clients on one group", ours, peers, 5)
    check(sum(run.traffic.requests for run in runs))
