"""Starting, and reading, scanning and writing single items."""

import json
import random
import time
from collections.abc import Callable
from statistics import median

from bench import items
from bench.figures import Load, Target, alternate, is_plausible_coverage, require
from bench.lab import Lab
from bench.report import duration, megabytes, number, say
from bench.servers import valkey
from bench.servers.sheaf import KEY, Request, Sheaf
from bench.servers.valkey import Valkey

TABLE = "items"
GET_ITEM = Request.of("GetItem", f"{TABLE}/{KEY}", AttributesToGet="*")
SAMPLED_KEYS = 1000
SCAN_PASSES = 5


class Stored:
    """A million items in Sheaf, each a group of its own."""

    def __init__(self, lab: Lab) -> None:
        self.count = lab.settings.scaled(items.MILLION)
        self.names = [items.key(index) for index in range(self.count)]
        self.numbers = items.random_numbers(self.count)
        self.sample = random.Random(0).sample(range(self.count), min(SAMPLED_KEYS, self.count))
        self.sheaf = Sheaf(lab, lab.settings.server_core)
        items.load(self.sheaf, TABLE, self.names, self.numbers)
        self.sheaf.compact()
        self.sheaf.warm(TABLE, self.names)

    def changed(self, read: Callable[[str], list[int]]) -> list[list[int]]:
        """The numbers of the sampled items that are no longer as they were loaded."""
        found = ((index, read(self.names[index])) for index in self.sample)
        return [numbers for index, numbers in found if numbers != self.numbers[index].tolist()]

    def read(self, name: str) -> list[int]:
        return items.numbers_of(json.loads(self.sheaf.send(GET_ITEM.for_key(name)).body)["Item"])


class Hashes:
    """The same items in Valkey."""

    def __init__(self, lab: Lab) -> None:
        stored = lab.shared(Stored)
        self.valkey = Valkey(lab)
        say(f"loading {stored.count:,} hashes into Valkey")
        hashes = zip(
            stored.names, items.formatted(items.VALKEY_FIELDS, stored.numbers), strict=True
        )
        self.valkey.run_all(f"HSET {name} {fields}" for name, fields in hashes)

    def read(self, name: str) -> list[int]:
        fields = self.valkey.client.hgetall(name)
        return [int(fields[attribute]) for attribute in items.ATTRIBUTES]


def startup(lab: Lab) -> None:
    """idle memory, and start to first reply, on an empty store"""
    times, sizes = [], []
    for _ in range(lab.settings.rounds):
        with lab.inner() as inner:
            start = time.perf_counter()
            sheaf = Sheaf(inner, lab.settings.cores)
            sheaf.scan("")
            times.append(time.perf_counter() - start)
            time.sleep(1.5)  # Background work runs once a second.
            sizes.append(sheaf.process.resident_bytes())
    size, seconds = median(sizes), median(times)
    lab.report.add_target("Idle memory", megabytes(size), "", size / 1e6, Target("under", 60, "MB"))
    lab.report.add_target(
        "Start to first reply", duration(seconds), "", seconds, Target("under", 0.3, "s")
    )


def get(lab: Lab) -> None:
    """GetItem beside Valkey's HGETALL"""
    stored, hashes = lab.shared(Stored), lab.shared(Hashes)
    ours, theirs = _compete(lab, [GET_ITEM], f"HGETALL {valkey.KEY}")
    require(not stored.changed(stored.read), "GetItem returned wrong numbers")
    require(not stored.changed(hashes.read), "HGETALL returned wrong numbers")
    peer = f"{hashes.valkey.name} HGETALL"
    lab.report.add_loads("GetItem", ours, peer, theirs, Target("at least", 1))


def scan(lab: Lab) -> None:
    """a filtered full scan beside a bare RocksDB iterator"""
    stored = lab.shared(Stored)
    # The last attribute is the hardest for the filter to reach.
    limit = items.NUMBER_LIMIT // 100
    condition = f"{items.ATTRIBUTES[-1]} < {limit}"
    (matching,) = (stored.numbers[:, -1] < limit).nonzero()
    expected = [(stored.names[index], stored.numbers[index].tolist()) for index in matching]

    def filtered() -> float:
        result = stored.sheaf.scan(TABLE, FilterExpression=condition)
        require(items.by_name(result.items) == expected, "the scan returned the wrong items")
        return result.seconds

    def bare() -> float:
        passes = stored.sheaf.iterate_bare(SCAN_PASSES)
        require({rows for rows, _ in passes} == {stored.count}, "the iterator read other rows")
        return median(seconds for _, seconds in passes)

    filtered()  # Fills the cache.
    runs = alternate(
        lab.settings.rounds, lambda: median(filtered() for _ in range(SCAN_PASSES)), bare
    )
    ours, theirs = (stored.count / median(seconds) for seconds in runs)
    lab.report.add_target(
        "Filtered full scan, 1% matching, cached",
        f"{number(ours)} rows/s",
        f"Bare RocksDB iterator: {number(theirs)} rows/s",
        ours / theirs,
        Target("at least", 0.5),
    )


def put(lab: Lab) -> None:
    """durable PutItem beside Valkey's HSET"""
    stored, hashes = lab.shared(Stored), lab.shared(Hashes)
    # Sheaf compresses what it stores, so it must not get the same item every time.
    written = items.random_numbers(1000, seed=1)
    requests = [
        Request("PutItem", f"{TABLE}/{KEY}", f'{{"Item":{item}}}')
        for item in items.formatted(items.SHEAF_JSON, written)
    ]
    fields = next(items.formatted(items.VALKEY_FIELDS, written))
    ours, theirs = _compete(lab, requests, f"HSET {valkey.KEY} {fields}")

    allowed = written.tolist()
    for server, read, runs in (("Sheaf", stored.read, ours), ("Valkey", hashes.read, theirs)):
        changed = stored.changed(read)
        writes = sum(run.traffic.requests for run in runs)
        require(all(item in allowed for item in changed), f"{server} stored wrong numbers")
        require(
            is_plausible_coverage(len(changed), len(stored.sample), writes, stored.count),
            f"{writes:,} writes to {server} changed {len(changed)} of {len(stored.sample)} items",
        )
    peer = f"{hashes.valkey.name} HSET"
    lab.report.add_loads("Durable PutItem", ours, peer, theirs, Target("at least", 0.8))


def _compete(lab: Lab, requests: list[Request], valkey_request: str) -> list[list[Load]]:
    stored, hashes, seconds = lab.shared(Stored), lab.shared(Hashes), lab.settings.seconds
    return alternate(
        lab.settings.rounds,
        lambda: stored.sheaf.wrk(requests, stored.count, seconds),
        lambda: hashes.valkey.benchmark(valkey_request, stored.count, seconds),
    )
