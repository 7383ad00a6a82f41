"""Times the transfer of a whole table of flights, and compares those who make it."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

import pandas as pd

from bench.figures import Target, alternate
from bench.flights import Flights, check_read
from bench.lab import Lab
from bench.processes import Process, watch_memory
from bench.report import duration, megabytes, number

TRANSFERS = ("Work", "By", "Rows", "Time", "Rows/s", "Server CPU", "Server's peak memory")


@dataclass
class Transfer:
    rows: int
    seconds: float = 0
    server_cpu: float = 0
    server_bytes: int = 0


Side = Callable[[], Transfer]


@contextmanager
def measure(server: Process, rows: int) -> Iterator[Transfer]:
    transfer = Transfer(rows)
    cpu_before = server.cpu_seconds()
    with watch_memory(server) as peak:
        start = time.perf_counter()
        yield transfer
        transfer.seconds = time.perf_counter() - start
    server.settle()
    transfer.server_cpu = server.cpu_seconds() - cpu_before
    transfer.server_bytes = peak.bytes


def read_frame(
    flights: Flights, name: str, server: Process, fetch: Callable[[], pd.DataFrame]
) -> Transfer:
    with measure(server, flights.rows) as transfer:
        frame = fetch()
    check_read(name, frame, flights.frame)
    return transfer


def compare(
    lab: Lab, work: str, flights: Flights, target: Target, sides: dict[str, Side], ours: int = 1
) -> None:
    """Holds each of the first `ours` sides to the target against each of the others."""
    work = f"{work}, {flights.label}"
    # A run on the larger table is long enough to need fewer repeats.
    rounds = max(lab.settings.rounds // flights.copies, 1)
    rates = {}
    for name, runs in zip(sides, alternate(rounds, *sides.values()), strict=True):
        rows, seconds = runs[0].rows, median(run.seconds for run in runs)
        rates[name] = rows / seconds
        cpu = duration(median(run.server_cpu for run in runs))
        memory = megabytes(max(run.server_bytes for run in runs))
        cells = (f"{rows:,}", duration(seconds), number(rates[name]), cpu, memory)
        lab.report.add_row(TRANSFERS, work, name, *cells)
    names = list(sides)
    for side, peer in itertools.product(names[:ours], names[ours:]):
        lab.report.add_target(
            f"{work}: {side}" if ours > 1 else work,
            f"{number(rates[side])} rows/s",
            f"{peer}: {number(rates[peer])} rows/s",
            rates[side] / rates[peer],
            target,
        )
