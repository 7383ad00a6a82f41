"""What the Spark and Trino suites share: the loaded servers, the queries and the comparison."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

import pandas as pd

from bench.figures import Target, alternate, require
from bench.flights import TABLE, Flights
from bench.lab import Lab
from bench.processes import Process
from bench.report import duration, say
from bench.servers.postgres import Postgres
from bench.servers.sheaf import Sheaf

JOBS = ("Work", "Store", "Time", "Fastest and slowest", "The store's CPU")

# By the table's copies of the year. An engine's code takes many queries to be compiled, and the
# larger table finds that done.
WARM_UP_QUERIES = {1: 12, 10: 1}
QUERIES_PER_ROUND = {1: 3, 10: 1}

Rows = Iterable[Sequence[Any]]


class Stores:
    """Sheaf and PostgreSQL, each with the same flights under the same key."""

    def __init__(self, lab: Lab, copies: int) -> None:
        self.copies = copies
        self.flights = flights = lab.shared(Flights, copies)
        say(f"loading {flights.label}")
        self.sheaf = Sheaf(lab, lab.settings.cores)
        self.sheaf.run_client(flights.import_command())
        self.postgres = Postgres(lab, lab.settings.cores)
        flights.create_in(self.postgres)
        flights.copy_into(self.postgres)
        self.postgres.warm(TABLE)
        self.sheaf.process.settle()


@dataclass(frozen=True)
class Aggregate:
    name: str
    sql: str  # With {} for the table.
    answer: Callable[[pd.DataFrame], pd.DataFrame]


TOTALS = Aggregate(
    "totals by month",
    "SELECT month, count(*), sum(distance), max(arr_delay) FROM {} GROUP BY month",
    lambda flights: flights.groupby("month").agg(
        count=("distance", "size"), miles=("distance", "sum"), worst=("arr_delay", "max")
    ),
)
# Neither store has count_if, so a connector must fetch the rows.
LATE_FLIGHTS = Aggregate(
    "late flights by carrier",
    "SELECT carrier, count_if(arr_delay > 15), sum(distance) FROM {} GROUP BY carrier",
    lambda flights: (
        flights[["carrier", "distance"]]
        .assign(late=flights.arr_delay > 15)
        .groupby("carrier")[["late", "distance"]]
        .sum()
    ),
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    server_cpu: float


def measure(server: Process, job: Callable[[], object]) -> Cost:
    cpu_before, start = server.cpu_seconds(), time.perf_counter()
    job()
    return Cost(time.perf_counter() - start, server.cpu_seconds() - cpu_before)


def compare(
    lab: Lab, work: str, warm_ups: int, rounds: int, sides: Mapping[str, Callable[[], Cost]]
) -> None:
    """Holds the first side to the target against each of the others."""
    alternate(warm_ups, *sides.values())
    medians = {}
    for name, costs in zip(sides, alternate(rounds, *sides.values()), strict=True):
        times = [cost.seconds for cost in costs]
        medians[name] = median(times)
        spread = f"{duration(min(times))} to {duration(max(times))}"
        server_cpu = duration(median(cost.server_cpu for cost in costs))
        lab.report.add_row(JOBS, work, name, duration(medians[name]), spread, server_cpu)
    (_, ours), *others = medians.items()
    for name, theirs in others:
        baseline = f"{name}: {duration(theirs)}"
        lab.report.add_target(work, duration(ours), baseline, theirs / ours, Target("at least", 1))


@dataclass(frozen=True)
class Engine:
    """Spark or Trino, with a way to run SQL."""

    name: str
    run: Callable[[str], Rows]
    rows_read: Callable[[], int]  # Those that Sheaf visited for the last statement.

    def compare(
        self, lab: Lab, stores: Stores, query: Aggregate, in_sheaf: str, peers: Mapping[str, str]
    ) -> None:
        """`peers` gives each way to read PostgreSQL, with the name that the table then has."""
        expected = list(query.answer(stores.flights.frame).itertuples(name=None))

        def ask(table: str) -> None:
            found = sorted(map(tuple, self.run(query.sql.format(table))))
            require(found == expected, f"{self.name} gave wrong {query.name} for {table}")

        sides = {"Sheaf": partial(measure, stores.sheaf.process, partial(ask, in_sheaf))}
        for way, table in peers.items():
            side = partial(measure, stores.postgres.process, partial(ask, table))
            sides[f"{stores.postgres.name}, {way}"] = side
        work = f"{self.name}, {query.name}, {stores.flights.label}"
        warm_ups = lab.settings.scaled(WARM_UP_QUERIES[stores.copies])
        compare(lab, work, warm_ups, lab.settings.rounds * QUERIES_PER_ROUND[stores.copies], sides)

    def read_one_aircraft(self, lab: Lab, flights: Flights, table: str) -> None:
        year = flights.year
        aircraft = year[year.tailnum != "unknown"].tailnum.value_counts().idxmax()
        rows = self.run(f"SELECT departure FROM {table} WHERE tailnum = '{aircraft}'")
        found = sorted(row[0] for row in rows)
        expected = sorted(year[year.tailnum == aircraft].departure)
        require(found == expected, f"{self.name} returned the wrong flights")
        rows_read = self.rows_read()
        require(rows_read >= len(found), f"{self.name} reported too few rows read")
        lab.report.add_target(
            f"{self.name}, one aircraft, {flights.label}",
            f"{rows_read:,} rows read",
            f"{len(found):,} returned",
            rows_read / len(found),
            Target("at most", 1.1),
        )
