"""Bringing a table back must cost the same at any size, and a copy must leave room for requests."""

import itertools
import json
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench import items
from bench.figures import Load, Target, require
from bench.lab import Lab
from bench.processes import watch_memory
from bench.report import duration, megabytes
from bench.servers.sheaf import Sheaf
from bench.workload import WARM_UP_SECONDS, Keys

LARGE, SMALL = "large", "small"
PASSES = 25
# With so little, both sizes fill the write buffers and caches, and only the copy can differ.
COPY_MEMORY_MIB = 32


def _load(sheaf: Sheaf, table: str, count: int) -> None:
    items.load(sheaf, table, Keys(count).names(), items.random_numbers(count))


def _copy(sheaf: Sheaf, table: str, to: str, count: int) -> float:
    start = time.perf_counter()
    reply = json.loads(sheaf.call("CopyTable", f"{table}/", To=to).body)
    while reply["State"] == "running":
        reply = json.loads(sheaf.call("CopyTable", f"{table}/", To=to, Id=reply["Id"]).body)
    seconds = time.perf_counter() - start
    last = items.key(count - 1)
    require(reply["Rows"] == count, f"the copy has {reply['Rows']} items, and not {count}")
    require(sheaf.item(to, last) == sheaf.item(table, last), "the copy has a wrong item")
    return seconds


def undrop(lab: Lab) -> None:
    """bringing back and replacing a large table, beside a small one"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    sizes = {LARGE: lab.settings.scaled(items.MILLION), SMALL: 10}
    for table, count in sizes.items():
        _load(sheaf, table, count)
        _copy(sheaf, table, f"{table}-new", count)
    sheaf.process.settle()
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for table in [LARGE, SMALL] * PASSES * lab.settings.rounds:
        sheaf.call("DropTable", f"{table}/")
        require(not sheaf.has(table, items.key(0)), f"the table {table} was not dropped")
        times["Undrop", table].append(sheaf.call("UndropTable", f"{table}/").seconds)
        replacement = sheaf.call("Rename", f"{table}-new/", To=table, Replace=True)
        times["Replace", table].append(replacement.seconds)
        sheaf.call("UndropTable", f"{table}/", To=f"{table}-new")
        last = items.key(sizes[table] - 1)
        require(sheaf.has(table, last) and sheaf.has(f"{table}-new", last), f"{table} lost items")
    for operation in ("Undrop", "Replace"):
        large, small = (median(times[operation, table]) for table in sizes)
        lab.report.add_target(
            f"{operation} a table of {sizes[LARGE]:,} items",
            duration(large),
            f"Ten items: {duration(small)}",
            large / small,
            Target("at most", 1.5),
        )


def copy_memory(lab: Lab) -> None:
    """the server's memory during a copy, beside one of a tenth of the items"""
    many = lab.settings.scaled(2 * items.MILLION)
    peaks, seconds = {}, {}
    for count in (many // 10, many):
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.server_core, memory_mib=COPY_MEMORY_MIB)
            _load(sheaf, LARGE, count)
            sheaf.process.settle()
            sheaf.restart(sheaf.cores)
            with watch_memory(sheaf.process) as peak:
                seconds[count] = _copy(sheaf, LARGE, "copy", count)
            peaks[count] = peak.bytes
    lab.report.add_target(
        f"Peak memory while {many:,} items are copied",
        f"{megabytes(peaks[many])}, in {duration(seconds[many])}",
        f"{many // 10:,} items: {megabytes(peaks[many // 10])}, in {duration(seconds[many // 10])}",
        peaks[many] / peaks[many // 10],
        Target("at most", 1.25),
    )


def get_during_copy(lab: Lab) -> None:
    """GetItem's p99 while its table is copied, beside its p99 otherwise"""
    keys = Keys(lab.settings.scaled(items.MILLION))
    runs: tuple[list[Load], list[Load]] = ([], [])
    for _ in range(lab.settings.rounds):
        # A new store each round, so that no work is left over when there is to be none.
        with lab.inner() as inner, ThreadPoolExecutor() as pool:
            sheaf = Sheaf(inner, lab.settings.server_core)
            _load(sheaf, LARGE, keys.count)
            sheaf.warm(LARGE, keys.names())
            get = partial(sheaf.drive, items.gets(sheaf, LARGE), keys)
            runs[1].append(get())
            # Copies follow each other until the load ends.
            end = time.monotonic() + WARM_UP_SECONDS + lab.settings.seconds
            running, numbers = pool.submit(get), itertools.count()
            while time.monotonic() < end:
                _copy(sheaf, LARGE, f"copy{next(numbers)}", keys.count)
            runs[0].append(running.result())
    during = lab.report.add_load("GetItem during a copy", "Sheaf", runs[0]).traffic
    without = lab.report.add_load("GetItem before those copies", "Sheaf", runs[1]).traffic
    lab.report.add_delay("GetItem's p99 during a copy", during, "No copy", without)
