"""Starting, and reading and writing single items."""

import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

from bench import items
from bench.contest import Side, adds_up, compete
from bench.figures import Target, is_plausible_coverage, require
from bench.lab import Lab
from bench.report import duration, megabytes, say
from bench.servers.sheaf import Request, Sheaf
from bench.servers.valkey import Valkey, pipeline
from bench.workload import KEY, Keys, Mix, any_of

TABLE = "items"
SAMPLED_KEYS = 1000
SUM_OF_HITS = """
    local sum = 0
    for key = 0, ARGV[1] - 1 do
        sum = sum + (server.call('HGET', string.format('%012d', key), 'hits') or 0)
    end
    return sum"""

Reader = Callable[[str], list[int]]


class Sample:
    """Some of the items, as `read` first gave them."""

    def __init__(self, keys: Keys, read: Reader) -> None:
        chosen = random.Random(0).sample(range(keys.count), min(SAMPLED_KEYS, keys.count))
        self._keys = keys
        self._before = {name: read(name) for name in map(keys.name, chosen)}

    def changed(self, read: Reader) -> list[list[int]]:
        """The numbers of those that differ now."""
        found = ((read(name), before) for name, before in self._before.items())
        return [numbers for numbers, before in found if numbers != before]

    def check_puts(self, read: Reader, writes: int) -> None:
        changed, allowed = self.changed(read), items.WRITTEN.tolist()
        require(all(item in allowed for item in changed), "a server stored wrong numbers")
        require(
            is_plausible_coverage(len(changed), len(self._before), writes, self._keys.count),
            f"{writes:,} writes changed {len(changed)} of {len(self._before)} items",
        )


class Stored:
    """A million items in Sheaf, each a group of its own."""

    def __init__(self, lab: Lab) -> None:
        self.count = lab.settings.scaled(items.MILLION)
        self.keys = Keys(self.count)
        self.names = self.keys.names()
        self.numbers = items.random_numbers(self.count)
        self.sample = Sample(self.keys, lambda name: self.numbers[int(name)].tolist())
        self.sheaf = Sheaf(lab, lab.settings.server_core)
        items.load(self.sheaf, TABLE, self.names, self.numbers)
        self.sheaf.compact()
        self.sheaf.warm(TABLE, self.names)

    def check_reads(self, read: Reader, _reads: int) -> None:
        require(not self.sample.changed(read), "a server returned wrong numbers")

    def read(self, name: str) -> list[int]:
        return items.numbers_of(self.sheaf.item(TABLE, name))


class Hashes:
    """The same items in Valkey."""

    def __init__(self, lab: Lab) -> None:
        stored = lab.shared(Stored)
        self.valkey = Valkey(lab)
        say(f"loading {stored.count:,} hashes into Valkey")
        self.load(stored.names, stored.numbers)

    def load(self, names: Sequence[str], numbers: items.Numbers) -> None:
        hashes = zip(names, items.formatted(items.VALKEY_FIELDS, numbers), strict=True)
        self.valkey.run_all(f"HSET {name} {fields}" for name, fields in hashes)

    def puts(self) -> Mix:
        written = items.formatted(items.VALKEY_FIELDS, items.WRITTEN)
        return any_of(pipeline([f"HSET {KEY} {fields}"], mark=":0\r\n") for fields in written)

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
    stored = lab.shared(Stored)

    def in_valkey() -> Side:
        hashes = lab.shared(Hashes)
        mix = any_of([pipeline([f"HGETALL {KEY}"], mark=f"*{2 * len(items.ATTRIBUTES)}\r\n")])
        return Side(hashes.valkey, mix, partial(stored.check_reads, hashes.read), "HGETALL")

    gets = items.gets(stored.sheaf, TABLE)
    ours = Side(stored.sheaf, gets, partial(stored.check_reads, stored.read))
    sheaf, *peers = compete(lab, "GetItem", Target("at least", 1.5), stored.keys, ours, in_valkey)
    for peer in peers:
        lab.report.add_target(
            "GetItem's p99",
            duration(sheaf.traffic.p99),
            f"{lab.shared(Hashes).valkey.name} HGETALL: {duration(peer.traffic.p99)}",
            sheaf.traffic.p99 / peer.traffic.p99,
            Target("at most", 1),
            sheaf.traffic.errors + peer.traffic.errors,
        )


def put(lab: Lab) -> None:
    """durable PutItem beside Valkey's HSET"""
    stored = lab.shared(Stored)

    def in_valkey() -> Side:
        hashes = lab.shared(Hashes)
        check = partial(stored.sample.check_puts, hashes.read)
        return Side(hashes.valkey, hashes.puts(), check, "HSET")

    puts = items.puts(stored.sheaf, TABLE)
    ours = Side(stored.sheaf, puts, partial(stored.sample.check_puts, stored.read))
    compete(lab, "Durable PutItem", Target("at least", 1.3), stored.keys, ours, in_valkey)


def counter(lab: Lab) -> None:
    """a durable counter in UpdateItem beside Valkey's HINCRBY"""
    stored = lab.shared(Stored)

    def in_valkey() -> Side:
        valkey = lab.shared(Hashes).valkey
        check = adds_up(partial(valkey.client.eval, SUM_OF_HITS, 0, stored.count))
        return Side(valkey, any_of([pipeline([f"HINCRBY {KEY} hits 1"])]), check, "HINCRBY")

    def hits() -> int:
        scan = stored.sheaf.scan(TABLE, FilterExpression="hits > 0", AttributesToGet="hits")
        return sum(int(item["hits"]["N"]) for item in scan.items)

    expression = "hits = if_not_exists(hits, 0) + 1"
    request = Request.of("UpdateItem", f"{TABLE}/{KEY}", UpdateExpression=expression)
    ours = Side(stored.sheaf, any_of([stored.sheaf.step(request)]), adds_up(hits))
    compete(lab, "Durable counter", Target("at least", 1), stored.keys, ours, in_valkey)
