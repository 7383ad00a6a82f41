"""Trino on the flights in Sheaf, beside the same Trino on the flights in PostgreSQL.

Trino and both servers share both cores.
"""

import time
from collections.abc import Callable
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
from bench.servers.sheaf import CONTAINER, Sheaf
from bench.servers.trino import start_trino
from bench.suites.analysts import COPIES
from tests.jvm.trino_server import Trino

IN_SHEAF = f"v3io.{CONTAINER}.{TABLE}"
IN_POSTGRES = f"postgresql.public.{TABLE}"

# Trino's own code takes many queries to be compiled.
WARM_UP_QUERIES = 30
QUERIES_PER_ROUND = 5

QUERIES = ("Work", "Trino reads", "Time", "Rows into Trino", "Trino's CPU", "Server CPU")


@dataclass(frozen=True)
class Aggregate:
    name: str
    sql: str  # With {} for the table.
    answer: Callable[[pd.DataFrame], pd.DataFrame]


AGGREGATES = [
    Aggregate(
        "totals by month",
        "SELECT month, count(*), sum(distance), max(arr_delay) FROM {} GROUP BY month",
        lambda flights: flights.groupby("month").agg(
            count=("distance", "size"), miles=("distance", "sum"), worst=("arr_delay", "max")
        ),
    ),
    # PostgreSQL has no count_if, so its connector fetches the rows.
    Aggregate(
        "late flights by carrier",
        "SELECT carrier, count_if(arr_delay > 15), sum(distance) FROM {} GROUP BY carrier",
        lambda flights: (
            flights.assign(late=flights.arr_delay > 15)
            .groupby("carrier")[["late", "distance"]]
            .sum()
        ),
    ),
]


@dataclass(frozen=True)
class Run:
    seconds: float
    rows: int
    trino_cpu: float
    server_cpu: float


def _run(engine: Trino, server: Process, sql: str, expected: list[tuple[Any, ...]]) -> Run:
    cpu_before, start = server.cpu_seconds(), time.perf_counter()
    found = engine(sql)
    seconds, server_cpu = time.perf_counter() - start, server.cpu_seconds() - cpu_before
    require(sorted(found) == expected, f"Trino gave a wrong answer to {sql}")
    stats = engine.stats
    return Run(seconds, stats["processedRows"], stats["cpuTimeMillis"] / 1e3, server_cpu)


def _compare(
    lab: Lab, engine: Trino, sheaf: Sheaf, postgres: Postgres, flights: Flights, query: Aggregate
) -> None:
    work = f"Trino, {query.name}, {flights.label}"
    expected = list(query.answer(flights.frame).itertuples(name=None))
    sides = {
        "Sheaf": partial(_run, engine, sheaf.process, query.sql.format(IN_SHEAF), expected),
        postgres.name: partial(
            _run, engine, postgres.process, query.sql.format(IN_POSTGRES), expected
        ),
    }
    alternate(lab.settings.scaled(WARM_UP_QUERIES), *sides.values())
    results = alternate(lab.settings.rounds * QUERIES_PER_ROUND, *sides.values())
    ours, theirs = times = [median(run.seconds for run in runs) for runs in results]
    for name, seconds, runs in zip(sides, times, results, strict=True):
        trino_cpu = duration(median(run.trino_cpu for run in runs))
        server_cpu = duration(median(run.server_cpu for run in runs))
        rows = f"{runs[0].rows:,}"
        lab.report.add_row(QUERIES, work, name, duration(seconds), rows, trino_cpu, server_cpu)
    is_pushed = results[1][0].rows < flights.rows
    lab.report.add_target(
        work,
        duration(ours),
        f"{postgres.name}: {duration(theirs)}",
        theirs / ours,
        Target("at least", 1),
        caveat="PostgreSQL computes the aggregate itself" if is_pushed else "",
    )


def _one_aircraft(lab: Lab, engine: Trino, flights: Flights) -> None:
    year = flights.year
    aircraft = year[year.tailnum != "unknown"].tailnum.value_counts().idxmax()
    found = engine(f"SELECT departure FROM {IN_SHEAF} WHERE tailnum = '{aircraft}'")
    expected = sorted(zip(year[year.tailnum == aircraft].departure))
    require(sorted(found) == expected, "Trino returned the wrong flights")
    rows_read = engine.rows_read()
    require(rows_read >= len(found), "Trino reported too few rows read")
    lab.report.add_target(
        f"Trino, one aircraft, {flights.label}",
        f"{rows_read:,} rows read",
        f"{len(found):,} returned",
        rows_read / len(found),
        Target("at most", 1.1),
    )


def trino(lab: Lab) -> None:
    """aggregates in Trino, beside its PostgreSQL connector, and rows read for one aircraft"""
    for copies in COPIES:
        flights = lab.shared(Flights, copies)
        with lab.inner() as inner:
            say(f"loading {flights.label}")
            sheaf = Sheaf(inner, lab.settings.cores)
            sheaf.run_client(flights.import_command())
            sheaf.process.settle()
            postgres = Postgres(inner, lab.settings.cores)
            flights.create_in(postgres)
            flights.copy_into(postgres)
            postgres.warm(TABLE)
            engine = start_trino(inner, sheaf, postgres)
            for query in AGGREGATES:
                _compare(lab, engine, sheaf, postgres, flights, query)
            _one_aircraft(lab, engine, flights)
