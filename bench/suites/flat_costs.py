"""Costs must follow the job, and neither the table's history nor its neighbours."""

import base64
import json
import random
import time
from statistics import median

from bench.figures import Target, require
from bench.lab import Lab
from bench.report import duration, megabytes
from bench.servers.sheaf import BATCH_ENTRIES, Request, Sheaf

MIB = 1 << 20
NUMBER = '{"n":{"N":"0"}}'
AT_MOST_THRICE = Target("at most", 3)
# Compaction waits for a run of deletes to end.
SETTLING_SECONDS = 4


def _delete_all(sheaf: Sheaf, table: str, names: list[str]) -> None:
    for start in range(0, len(names), BATCH_ENTRIES):
        deletes = [{"Delete": {"Key": name}} for name in names[start : start + BATCH_ENTRIES]]
        sheaf.call("BatchWriteItem", f"{table}/", Operations=deletes)


def _median_seconds(sheaf: Sheaf, request: Request, items: int) -> float:
    replies = [sheaf.send(request) for _ in range(200)]
    require(len(json.loads(replies[-1].body)["Items"]) == items, f"{request} gave the wrong items")
    return median(reply.seconds for reply in replies)


def deleted_rows(lab: Lab) -> None:
    """the first row of a queue after many deletes, beside a hundredth as many"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    many, times = lab.settings.scaled(200_000), {}
    for deleted in (many // 100, many):
        table, names = f"queue{deleted}", [f"q.{row:07d}" for row in range(deleted + 1)]
        sheaf.put_all(table, ((name, NUMBER) for name in names))
        _delete_all(sheaf, table, names[:-1])
        time.sleep(SETTLING_SECONDS)
        first = {"Scan": {"ShardingKey": "q", "Limit": 1}}
        # A transaction's scan is never answered from a cache.
        replies = [sheaf.call("Transact", f"{table}/", Operations=[first]) for _ in range(100)]
        require(names[-1].encode() in replies[-1].body, "the queue's first row is wrong")
        times[deleted] = median(reply.seconds for reply in replies)
    lab.report.add_target(
        f"The first row of a group, after {many:,} deletes",
        duration(times[many]),
        f"{many // 100:,} deletes: {duration(times[many // 100])}",
        times[many] / times[many // 100],
        AT_MOST_THRICE,
    )


def _write_partitions(sheaf: Sheaf, table: str, count: int) -> None:
    fields = [{"name": "k", "type": "string"}, {"name": "d", "type": "long"}]
    for start in range(0, count, BATCH_ENTRIES):
        rows = [["a", d] for d in range(start, min(start + BATCH_ENTRIES, count))]
        schema = {"fields": fields, "key": "k"}
        sheaf.call("WriteRows", f"{table}/", Schema=schema, PartitionBy=["d"], Rows=rows)


def partitions(lab: Lab) -> None:
    """a lookup in one of many partitions, beside one of 100"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    many, times = max(lab.settings.scaled(30_000), 101), {}
    for count in (100, many):
        _write_partitions(sheaf, f"t{count}", count)
    for count in (100, many):
        lookup = Request.of("Query", f"t{count}/", FilterExpression="d == 7 AND k == 'a'")
        times[count] = _median_seconds(sheaf, lookup, items=1)
    lab.report.add_target(
        f"A lookup in one of {many:,} partitions",
        duration(times[many]),
        f"100 partitions: {duration(times[100])}",
        times[many] / times[100],
        AT_MOST_THRICE,
    )


def _disk_bytes(sheaf: Sheaf) -> int:
    while True:
        try:
            return sum(file.stat().st_size for file in sheaf.files.iterdir())
        except FileNotFoundError:
            continue  # A compaction has just removed one.


def space(lab: Lab) -> None:
    """how soon the space of deleted and of expired items returns"""
    for how, item_bytes in (("deleted", 2000), ("expired", 8 * MIB)):
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.server_core, flags=["--collect-after", "0"])
            chooser, lifetime = random.Random(0), 10
            names = [str(key) for key in range(lab.settings.scaled(200_000_000 // item_bytes))]
            blobs = (base64.b64encode(chooser.randbytes(item_bytes)).decode() for _ in names)
            if how == "deleted":
                items = (f'{{"b":{{"B":"{blob}"}}}}' for blob in blobs)
                sheaf.put_all("t", zip(names, items, strict=True))
                _delete_all(sheaf, "t", names)
            else:
                for name, blob in zip(names, blobs, strict=True):
                    sheaf.call("PutItem", f"t/{name}", Item={"b": {"B": blob}}, TimeToLive=lifetime)
                time.sleep(lifetime)
            written, start = len(names) * item_bytes, time.perf_counter()
            while _disk_bytes(sheaf) > written / 10 and time.perf_counter() - start < 45:
                time.sleep(0.1)
            seconds = time.perf_counter() - start
            lab.report.add_target(
                f"Until nine tenths of {megabytes(written)} of {how} items are free",
                duration(seconds),
                f"{megabytes(_disk_bytes(sheaf))} left",
                seconds,
                Target("under", 30, "s"),
            )


def _cpu_of_a_drop(sheaf: Sheaf) -> float:
    fields = [{"name": "k", "type": "long"}, {"name": "d", "type": "long"}]
    for d in range(100):
        schema, rows = {"fields": fields, "key": "k"}, [[k, d] for k in range(300)]
        sheaf.call("WriteRows", "doomed/", Schema=schema, PartitionBy=["d"], Rows=rows)
    sheaf.process.settle()
    start = sheaf.process.cpu_seconds()
    sheaf.call("DropTable", "doomed/")
    time.sleep(SETTLING_SECONDS)
    sheaf.process.settle()
    return sheaf.process.cpu_seconds() - start


def _cpu_of_expiry(sheaf: Sheaf) -> float:
    start = sheaf.process.cpu_seconds()
    for key in range(10):
        sheaf.call("PutItem", f"t/brief{key}", TimeToLive=1)
        time.sleep(1)
    time.sleep(2)
    return sheaf.process.cpu_seconds() - start


def removals(lab: Lab) -> None:
    """drops and expiry beside a large cached table, and beside an uncached or a small one"""
    many = lab.settings.scaled(1_000_000)
    few, uncached, cached, expiry = many // 100, {}, {}, {}
    for rows in (few, many):
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.server_core, flags=["--collect-after", "0"])
            names = [str(key) for key in range(rows)]
            sheaf.put_all("t", ((name, NUMBER) for name in names))
            sheaf.compact()
            uncached[rows] = _cpu_of_a_drop(sheaf)
            sheaf.warm("t", names)
            expiry[rows] = _cpu_of_expiry(sheaf)
            cached[rows] = _cpu_of_a_drop(sheaf)
    drop = f"Dropping 100 partitions beside {many:,} cached items"
    for work, ours, other, baseline in (
        (drop, cached[many], "None cached", uncached[many]),
        (drop, cached[many], f"{few:,} items", cached[few]),
        (f"Expiring ten items among {many:,}", expiry[many], f"{few:,} items", expiry[few]),
    ):
        lab.report.add_target(
            work,
            f"{duration(ours)} of CPU",
            f"{other}: {duration(baseline)}",
            ours / max(baseline, 0.01),  # The system counts CPU time in hundredths of a second.
            AT_MOST_THRICE,
        )
