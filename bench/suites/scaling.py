"""How costs grow with the data, and how a scan gains from a second core."""

import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench import items
from bench.contest import profiled
from bench.figures import Load, Target, alternate, require
from bench.lab import Cores, Lab
from bench.processes import read_into_cache
from bench.report import duration, megabytes, number
from bench.servers.sheaf import Sheaf
from bench.servers.valkey import Valkey
from bench.suites.basics import TABLE, Hashes, Reader, Sample, Stored
from bench.suites.scans import NO_MATCH, PASSES
from bench.workload import Keys, Mix

CORES = ("Full scan", "One core", "Two cores", "Ratio")
GROWTH = 10
SUSTAINED_SECONDS = 300


def scan_cores(lab: Lab) -> None:
    """a full scan in one segment on one core, and in two on two"""
    stored = lab.shared(Stored)
    sheaf = stored.sheaf

    def rates(cores: Cores) -> tuple[float, float]:
        """Of the first scan after a restart, and of later ones."""
        sheaf.restart(cores)
        members = {"FilterExpression": NO_MATCH, "TotalSegment": len(cores)}
        segments = [
            partial(sheaf.scan_on, sheaf.connect(), TABLE, "GetItems", members | {"Segment": index})
            for index in range(len(cores))
        ]
        times = []
        with ThreadPoolExecutor() as pool:
            for _ in range(2 + PASSES):  # The first two fill the caches.
                start = time.perf_counter()
                rows = sum(pool.map(lambda segment: segment().rows_read, segments))
                times.append(time.perf_counter() - start)
                require(rows == stored.count, f"the segments read {rows:,} rows")
        return stored.count / times[0], stored.count / median(times[2:])

    sides = partial(rates, lab.settings.server_core), partial(rates, lab.settings.cores)
    runs = alternate(lab.settings.rounds, *sides)
    sheaf.restart(lab.settings.server_core)
    for place, state in enumerate(["first after a restart", "cached"]):
        one, two = (median(run[place] for run in side) for side in runs)
        shown = (f"{number(it)} rows/s" for it in (one, two))
        work = f"{stored.count:,} items, {state}"
        lab.report.add_row(CORES, work, *shown, f"{number(two / one)} x")


def _further_items(stored: Stored) -> Iterator[tuple[list[str], items.Numbers]]:
    """What makes the stored items ten times as many, in parts."""
    for part in range(1, GROWTH):
        names = [items.key(part * stored.count + index) for index in range(stored.count)]
        yield names, items.random_numbers(stored.count, seed=1 + part)


def _grown(lab: Lab) -> Keys:
    stored = lab.shared(Stored)
    stored.sheaf.restart(lab.settings.cores)  # Compaction gets a core of its own.
    for names, numbers in _further_items(stored):
        items.load(stored.sheaf, TABLE, names, numbers)
        require(stored.read(names[-1]) == numbers[-1].tolist(), "the last item is wrong")
    stored.sheaf.restart(lab.settings.server_core)
    return Keys(GROWTH * stored.count)


def sustained(lab: Lab) -> None:
    """five minutes of puts over ten million keys, beside Valkey with its log rewrites"""
    stored, keys = lab.shared(Stored), lab.shared(_grown)
    seconds = lab.settings.scaled(SUSTAINED_SECONDS)
    work = f"Durable PutItem for {seconds} s on {keys.count:,} items"

    def run(server: Sheaf | Valkey, puts: Mix, read: Reader) -> Load:
        sample = Sample(keys, read)
        load = server.drive(puts, keys, seconds)
        sample.check_puts(read, load.traffic.requests)
        return load

    sheaf = stored.sheaf
    sheaf.compact()
    read_into_cache(sheaf.files)
    with profiled(lab, sheaf.process, work):
        ours = run(sheaf, items.puts(sheaf, TABLE), stored.read)
    peers = {}
    if not lab.settings.is_alone:
        hashes = lab.shared(Hashes)
        for names, numbers in _further_items(stored):
            hashes.load(names, numbers)
        hashes.valkey.turn_on_rewrites()
        peers[f"{hashes.valkey.name} HSET"] = [run(hashes.valkey, hashes.puts(), hashes.read)]
    lab.report.add_loads(work, [ours], peers, Target("at least", 1))
    slowest, mean = ours.traffic.slowest_second, ours.traffic.rate
    lab.report.add_target(
        "Their slowest second",
        f"{slowest:,}/s",
        f"The mean: {number(mean)}/s",
        slowest / mean,
        Target("at least", 0.5),
        ours.traffic.errors,
    )


def growth(lab: Lab) -> None:
    """a request's time, disk, memory and restart at one million items and at ten"""
    stored = lab.shared(Stored)
    small = _costs(lab, stored.keys)
    large = _costs(lab, lab.shared(_grown))

    header = ("Cost", f"{stored.count:,} items", f"{GROWTH * stored.count:,} items", "Ratio")
    for cost, before in small.items():
        show = megabytes if isinstance(before, int) else duration
        ratio = f"{number(large[cost] / before)} x"
        lab.report.add_row(header, cost, show(before), show(large[cost]), ratio)
    few, many = small["GetItem, server CPU"], large["GetItem, server CPU"]
    lab.report.add_target(
        "GetItem's CPU at ten times the items",
        duration(many),
        f"{stored.count:,} items: {duration(few)}",
        many / few,
        Target("at most", 1.8),
    )


def _costs(lab: Lab, keys: Keys) -> dict[str, float]:
    """Sizes are integers, and times are not."""
    stored, core = lab.shared(Stored), lab.settings.server_core
    sheaf = stored.sheaf
    costs: dict[str, float] = {"Disk, compacted": sheaf.compact()}
    costs["Restart"] = median(sheaf.restart(core) for _ in range(lab.settings.rounds))
    costs["Memory after a restart"] = sheaf.process.resident_bytes()
    sheaf.warm(TABLE, stored.names)
    read_into_cache(sheaf.files)
    for function, mix_of in {"GetItem": items.gets, "PutItem": items.puts}.items():
        runs = [sheaf.drive(mix_of(sheaf, TABLE), keys) for _ in range(lab.settings.rounds)]
        load = lab.report.add_load(f"{function}, {keys.count:,} items", sheaf.name, runs)
        require(not load.traffic.errors, f"{function} had {load.traffic.errors:,} errors")
        costs[f"{function}, server CPU"] = load.cpu_per_request
        costs[f"{function}, p50"] = load.traffic.p50
        costs[f"{function}, p99"] = load.traffic.p99
        costs[f"{function}, peak memory"] = load.peak_bytes
    costs["Restart after those writes and kill -9"] = sheaf.restart(core, signal.SIGKILL)
    return costs
