"""The published storey, saving sliding windows through its V3IO driver and its Redis driver."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random
from statistics import median
from typing import Any

import pandas as pd
import storey as flows
from storey.dtypes import SlidingWindows
from storey.redis_driver import RedisDriver

from bench.contest import Server, profiled
from bench.figures import Target, alternate, require
from bench.lab import Lab
from bench.report import duration, number
from bench.servers.sheaf import CONTAINER, Sheaf
from bench.servers.valkey import Valkey

TABLE = "payments"
USERS = 50
EVENTS_PER_SECOND = 300  # Of --seconds, in each run.
# Each is stored as 1,440 doubles, one for each minute of a day.
OPERATIONS = ["sum", "count", "min", "max", "sqr", "first", "last"]
ITEM_BYTES = len(OPERATIONS) * 1440 * 8
CHECKED = ["sum", "count", "min", "max", "last"]
START = datetime(2024, 3, 1, tzinfo=UTC)
FLOWS = ("storey's driver", "Events/s", "Server CPU an event", "storey's CPU an event")

Event = dict[str, Any]


class Flow:
    """Aggregates payments by user, and saves after each."""

    def __init__(self, lab: Lab, server: Server, driver: Callable[[], Any]) -> None:
        self.server, self._driver = server, driver
        self._random, self._sent = Random(0), list[Event]()
        windows = SlidingWindows(["24h"], "1m")
        table = flows.Table(f"{CONTAINER}/{TABLE}", driver(), flush_interval_secs=None)
        paid = flows.FieldAggregator("paid", "amount", OPERATIONS, windows)
        steps = flows.AggregateByKey([paid], table, time_field="time"), flows.NoSqlTarget(table)
        self._flow = _start(lab, *steps)
        self.send(USERS)  # Creates the items.

    def send(self, count: int) -> tuple[float, float, float]:
        """Returns the time that an event took: by the clock, in the server, and in storey."""
        events = [
            {
                "user": f"user{index % USERS}",
                "time": START + timedelta(milliseconds=500 * index),
                "amount": self._random.randrange(40_000) / 4,
            }
            for index in range(len(self._sent), len(self._sent) + count)
        ]
        self._sent += events
        server_cpu, own_cpu = self.server.process.cpu_seconds(), time.process_time()
        start = time.perf_counter()
        _results(self._flow, events)
        seconds, own_cpu = time.perf_counter() - start, time.process_time() - own_cpu
        self.server.process.settle()
        server_cpu = self.server.process.cpu_seconds() - server_cpu
        return seconds / count, server_cpu / count, own_cpu / count

    def check(self, lab: Lab) -> None:
        """Reads the aggregates from the server, past the writer's cache."""
        features = [f"paid_{operation}_24h" for operation in CHECKED]
        table = flows.Table(f"{CONTAINER}/{TABLE}", self._driver())
        query = _start(lab, flows.QueryByKey(features, table, time_field="time"))
        expected = pd.DataFrame(self._sent).groupby("user").amount.agg(CHECKED)
        now = self._sent[-1]["time"]
        answers = _results(query, [{"user": user, "time": now} for user in expected.index])
        found = [[answer[feature] for feature in features] for answer in answers]
        require(found == expected.values.tolist(), f"{self.server.name} holds wrong aggregates")


def _start(lab: Lab, *steps: object) -> Any:
    flow = flows.build_flow(
        [flows.SyncEmitSource(key_field="user"), *steps, flows.Complete()]
    ).run()
    lab.callback(flow.terminate, wait=True)
    return flow


def _results(flow: Any, events: Sequence[Event]) -> list[Event]:
    awaited = [flow.emit(dict(event)) for event in events]
    return [result.await_result() for result in awaited]


def storey(lab: Lab) -> None:
    """storey's aggregation save on an 80 KB item, beside its Redis driver on Valkey"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    sides = [Flow(lab, sheaf, partial(flows.V3ioDriver, sheaf.url, sheaf.access_key))]
    if not lab.settings.is_alone:
        valkey = Valkey(lab)
        sides.append(Flow(lab, valkey, partial(RedisDriver, redis_url=valkey.url)))
    stored = sum(len(value.get("B", "")) * 3 // 4 for value in sheaf.item(TABLE, "user0").values())
    require(stored >= ITEM_BYTES, f"the item has only {stored:,} bytes of arrays")

    work = f"storey's aggregation save, {stored / 1000:.0f} KB item"
    count = EVENTS_PER_SECOND * lab.settings.seconds
    with profiled(lab, sheaf.process, work):
        results = alternate(lab.settings.rounds, *(partial(side.send, count) for side in sides))
    rates = []
    for side, runs in zip(sides, results, strict=True):
        side.check(lab)
        seconds, *cpu = map(median, zip(*runs, strict=True))
        rates.append(1 / seconds)
        lab.report.add_row(FLOWS, side.server.name, number(1 / seconds), *map(duration, cpu))
    for peer, theirs in zip(sides[1:], rates[1:], strict=True):
        lab.report.add_target(
            work,
            f"{number(rates[0])} events/s",
            f"Redis driver on {peer.server.name}: {number(theirs)} events/s",
            rates[0] / theirs,
            Target("at least", 1),
        )
