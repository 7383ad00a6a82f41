"""Sheaf on MongoDB, beside libmongoc on the same cluster. Every process shares both cores."""

import random
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import psutil
import pymongo

from bench import items
from bench.contest import adds_up
from bench.figures import Load, Target, alternate, is_plausible_coverage, require, summarize
from bench.lab import Lab
from bench.processes import Command, generate
from bench.report import duration, number, say
from bench.servers import mongodb
from bench.servers.sheaf import Request, Sheaf
from bench.suites.groups import ACCOUNTS, TRANSFER
from bench.workload import CONNECTIONS, KEY, SERIAL, Keys, Mix, Step, any_of, write_plan
from tests.cluster.local_cluster import Cluster, Deployment

TABLE = "items"
ITEMS = 100_000
COSTS = ("Cost on the cluster", "Figure")
# The size of the record of a Sheaf item of ten numbers.
VALUE_BYTES = 120
# It differs each time, because MongoDB skips a write that changes nothing.
VALUE = {"v": SERIAL.encode().ljust(VALUE_BYTES)}
MAJORITY = {"w": "majority", "j": True}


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

    def through_sheaf(self, mix: Mix, keys: int, connections: int = CONNECTIONS) -> Load:
        return self._apply(self.sheaf.generator(mix, Keys(keys), connections=connections))

    def direct(self, manner: str, step: Step, keys: int) -> Load:
        plan = write_plan(self._folder, any_of([step]), Keys(keys), self.seconds)
        uri = f"{self.cluster.uri}/?w=majority&journal=true&readConcernLevel=majority"
        return self._apply([mongodb.MONGO_LOAD, manner, uri, plan])

    def find(self) -> Load:
        step = mongodb.find(TABLE, {"_id": KEY}, readConcern={"level": "majority"})
        return self.direct("commands", step, self.count)

    def replace(self, keys: int) -> Load:
        return self.direct("transactions", mongodb.update(TABLE, KEY, VALUE), keys)

    def read(self, name: str) -> list[int]:
        return items.numbers_of(self.sheaf.item(TABLE, name))


def _compete(
    lab: Lab,
    work: str,
    ours: Callable[[], Load],
    peers: dict[str, tuple[Callable[[], Load], float]],
) -> list[Load]:
    """Each peer comes with how many times as fast Sheaf is to be."""
    runs, *others = alternate(lab.settings.rounds, ours, *(peer for peer, _ in peers.values()))
    for (name, (_, bound)), theirs in zip(peers.items(), others, strict=True):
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
    ours = partial(store.through_sheaf, items.gets(store.sheaf, TABLE), store.count)
    _compete(lab, "GetItem", ours, {"Direct majority find": (store.find, 2)})
    for index in range(0, store.count, 1000):
        require(store.read(store.names[index]) == store.numbers[index].tolist(), "a wrong item")


def cluster_put(lab: Lab) -> None:
    """PutItem on the cluster, beside direct writes and beside a lone client"""
    store = lab.shared(Clustered)
    puts = partial(store.through_sheaf, items.puts(store.sheaf, TABLE), store.count)
    batch_sizes = []

    def ours() -> Load:
        before = store.cluster.commits()
        load = puts()
        commits = (store.cluster.commits() - before)["singleShard"]
        batch_sizes.append(load.traffic.requests / commits)
        return load

    update = mongodb.update(TABLE, KEY, VALUE, writeConcern=MAJORITY)
    peers: dict[str, tuple[Callable[[], Load], float]] = {
        "Direct transaction": (partial(store.replace, store.count), 4),
        "Direct majority update": (partial(store.direct, "commands", update, store.count), 1.5),
    }
    runs = _compete(lab, "PutItem, random groups", ours, peers)
    lone = puts(connections=1)
    lab.report.add_row(COSTS, "Writes in a shared commit", number(median(batch_sizes)))
    lab.report.add_row(COSTS, "Time of a lone PutItem", duration(lone.traffic.p50))
    shared_cpu = summarize(runs).cpu_per_request
    lab.report.add_target(
        "Cluster: CPU of Sheaf and MongoDB for a PutItem",
        duration(shared_cpu),
        f"A lone client: {duration(lone.cpu_per_request)}",
        lone.cpu_per_request / shared_cpu,
        Target("at least", 6),
        lone.traffic.errors,
    )

    stored = items.by_name(store.sheaf.scan(TABLE).items)
    pairs = zip(stored, store.numbers.tolist(), strict=True)
    changed = [tuple(now) for (_, now), before in pairs if now != before]
    require(set(changed) <= set(map(tuple, items.WRITTEN.tolist())), "Sheaf stored wrong numbers")
    writes = sum(run.traffic.requests for run in [*runs, lone])
    require(
        is_plausible_coverage(len(changed), store.count, writes, store.count),
        f"{writes:,} writes changed {len(changed):,} items",
    )


def cluster_transact(lab: Lab) -> None:
    """two-item transactions on random groups of the cluster, beside direct ones"""
    store = lab.shared(Clustered)
    groups = lab.settings.scaled(ITEMS // 5)
    names = [f"{items.key(group)}.{name}" for group in range(groups) for name in "ab"]
    numbers = items.random_numbers(len(names))
    numbers[:, 0] = 0
    items.load(store.sheaf, ACCOUNTS, names, numbers)
    store.client.admin.command("shardCollection", f"direct.{ACCOUNTS}", key={"g": "hashed"})
    noise = random.Random(0).randbytes
    documents = ({"_id": it, "g": it[:-2], "n0": 0, "v": noise(VALUE_BYTES)} for it in names)
    store.client.direct[ACCOUNTS].insert_many(documents, ordered=False)

    def transfers() -> int:
        scan = store.sheaf.scan(ACCOUNTS, FilterExpression="n0 != 0", AttributesToGet="n0")
        balances = [int(item["n0"]["N"]) for item in scan.items]
        require(sum(balances) == 0, "Sheaf applied half of a transaction")
        return sum(map(abs, balances)) // 2

    # One command changes both documents, which lie on one shard.
    changes = [
        ({"_id": f"{KEY}.{name}", "g": KEY}, {"$inc": {"n0": amount}})
        for name, amount in (("a", -1), ("b", 1))
    ]
    transfer = mongodb.update_each(ACCOUNTS, changes)
    theirs = partial(store.direct, "transactions", transfer, groups)
    ours = partial(store.through_sheaf, any_of([store.sheaf.step(TRANSFER, "[{},{}]")]), groups)
    check = adds_up(transfers)
    runs = _compete(lab, "Two-item transaction", ours, {"Direct transaction": (theirs, 4)})
    check(sum(run.traffic.requests for run in runs))


def cluster_hot(lab: Lab) -> None:
    """50 clients on one group of the cluster, beside direct transactions on one document"""
    store = lab.shared(Clustered)
    store.sheaf.call("PutItem", "hot/counter", Item={"n": {"N": "0"}})
    increment = Request.of("UpdateItem", "hot/counter", UpdateExpression="n = n + 1")
    ours = partial(store.through_sheaf, any_of([store.sheaf.step(increment)]), 1)
    theirs = partial(store.replace, 1)
    check = adds_up(lambda: int(store.sheaf.item("hot", "counter")["n"]["N"]))
    runs = _compete(lab, "50 clients on one group", ours, {"Direct transaction": (theirs, 5)})
    check(sum(run.traffic.requests for run in runs))
