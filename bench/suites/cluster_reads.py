"""On a cluster, a read's cost must follow its rows, and not how many places they lie in."""

import json
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from bench.figures import Target, alternate, require
from bench.lab import Lab
from bench.report import duration
from bench.suites.cluster import Clustered

PARTITIONS, ROWS_EACH, KEYS = 200, 20, 500
ROWS = PARTITIONS * ROWS_EACH
FIELDS = [{"name": name, "type": "long"} for name in ("k", "d", "n")]

# What it is, a call that returns how many items it read, and how many that must be.
Read = tuple[str, Callable[[], int], int]


def _cost(store: Clustered, read: Read) -> tuple[float, float]:
    """The time of one, and the CPU time of Sheaf and MongoDB."""
    name, call, expected = read
    count, start, cpu_before = 0, time.perf_counter(), store.cpu_seconds()
    while time.perf_counter() - start < store.seconds / 2:
        require(call() == expected, f"{name} gave the wrong items")
        count += 1
    return (time.perf_counter() - start) / count, (store.cpu_seconds() - cpu_before) / count


def _compare(lab: Lab, ours: Read, baseline: Read, bound: float) -> None:
    sides = (partial(_cost, lab.shared(Clustered), read) for read in (ours, baseline))
    (our_time, our_cpu), (their_time, their_cpu) = (
        map(median, zip(*runs, strict=True)) for runs in alternate(lab.settings.rounds, *sides)
    )
    by_time, by_cpu = our_time / their_time, our_cpu / their_cpu
    lab.report.add_target(
        f"Cluster: {ours[0]}",
        duration(our_time),
        f"{baseline[0]}: {duration(their_time)}",
        max(by_time, by_cpu),
        Target("at most", bound),
        caveat=f"{by_time:.2f} x by time, {by_cpu:.2f} x by CPU",
    )


def cluster_reads(lab: Lab) -> None:
    """many partitions, keys and groups on the cluster, beside plainer reads"""
    sheaf = lab.shared(Clustered).sheaf
    rows = [[key, key // ROWS_EACH, key] for key in range(ROWS)]
    schema = {"fields": FIELDS, "key": "k"}
    sheaf.call("WriteRows", "flat/", Schema=schema, Rows=rows)
    sheaf.call("WriteRows", "parts/", Schema=schema, Rows=rows, PartitionBy=["d"])
    sheaf.put_all("groups", ((f"{d}.{key}", '{"n":{"N":"0"}}') for key, d, _ in rows))

    def scan(table: str, function: str = "GetItems", **members: object) -> Callable[[], int]:
        return lambda: len(sheaf.scan(table, function, **members).items)

    for name, manner in (
        ("Query", partial(scan, function="Query")),
        ("TableRows", partial(scan, TableRows=True)),
    ):
        partitioned = (f"{name} over {PARTITIONS} partitions", manner("parts"), ROWS)
        _compare(lab, partitioned, ("The flat table", manner("flat"), ROWS), 3)

    def batch() -> int:
        return len(json.loads(sheaf.call("BatchGetItem", "flat/", Keys=keys).body)["Items"])

    keys = [str(key) for key in range(KEYS)]
    lookups = scan("flat", "Query", FilterExpression=f"k IN ({', '.join(keys)})")
    _compare(lab, (f"`IN` with {KEYS} keys", lookups, KEYS), ("BatchGetItem", batch, KEYS), 2)

    firsts = (
        f"LimitPerGroup in groups of {ROWS_EACH}",
        scan("groups", LimitPerGroup=1),
        PARTITIONS,
    )
    _compare(lab, firsts, ("A full scan", scan("groups"), ROWS), 1)
