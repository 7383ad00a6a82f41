"""Full scans, ranges in a row group, and what a scan does to other requests."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from bench import items
from bench.contest import Side, compete, profiled
from bench.figures import Load, Target, alternate, require
from bench.lab import Lab
from bench.processes import read_into_cache
from bench.report import duration, number
from bench.servers.postgres import Postgres
from bench.servers.sheaf import Request, Sheaf
from bench.suites.basics import TABLE, Stored
from bench.workload import GROUP, ROW, WARM_UP_SECONDS, Keys, any_of

PASSES = 5
# The last attribute is the hardest for a filter to reach.
FILTERED = items.ATTRIBUTES[-1]
NO_MATCH = f"{FILTERED} < 0"

ROWS_PER_GROUP, RANGE_ROWS = 1000, 100
SAMPLED_RANGES = 20

Timed = Callable[[], float]


class Filtered:
    """A scan that one item in a hundred matches. Each side checks its rows and gives its time."""

    LIMIT = items.NUMBER_LIMIT // 100

    def __init__(self, lab: Lab) -> None:
        self.stored = stored = lab.shared(Stored)
        (matching,) = (stored.numbers[:, -1] < self.LIMIT).nonzero()
        self.expected = [(stored.names[at], stored.numbers[at].tolist()) for at in matching]

    def in_sheaf(self) -> float:
        result = self.stored.sheaf.scan(TABLE, FilterExpression=f"{FILTERED} < {self.LIMIT}")
        require(items.by_name(result.items) == self.expected, "the scan returned the wrong items")
        return result.seconds

    def in_postgres(self, postgres: Postgres) -> float:
        # This is quicker than a cast of the jsonb value, a comparison of it, or a path.
        query = f"SELECT * FROM {TABLE} WHERE CAST(item ->> '{FILTERED}' AS int) < {self.LIMIT}"
        start = time.perf_counter()
        rows = postgres.connection.execute(query)  # They have arrived, but are not yet parsed.
        seconds = time.perf_counter() - start
        found = sorted((name, [item[it] for it in items.ATTRIBUTES]) for name, item in rows)
        require(found == self.expected, "PostgreSQL returned the wrong rows")
        return seconds


def _documents(lab: Lab) -> Postgres:
    stored, postgres = lab.shared(Stored), Postgres(lab, lab.settings.server_core)
    rows = zip(stored.names, items.formatted(items.PLAIN_JSON, stored.numbers), strict=True)
    postgres.load(TABLE, "name text PRIMARY KEY, item jsonb", map("\t".join, rows))
    return postgres


def _report_scans(lab: Lab, work: str, ours: Timed, peers: dict[str, tuple[Timed, float]]) -> None:
    """Each peer comes with the ratio that Sheaf is to reach."""
    stored = lab.shared(Stored)
    runs = alternate(lab.settings.rounds, ours, *(side for side, _ in peers.values()))
    rate, *others = (stored.count / median(seconds) for seconds in runs)
    if not peers:
        lab.report.add_row(("Work", "Sheaf"), work, f"{number(rate)} rows/s")
    for (name, (_, bound)), theirs in zip(peers.items(), others, strict=True):
        lab.report.add_target(
            work,
            f"{number(rate)} rows/s",
            f"{name}: {number(theirs)} rows/s",
            rate / theirs,
            Target("at least", bound),
        )


def first_scan(lab: Lab) -> None:
    """the first filtered full scan after a restart, beside PostgreSQL's of jsonb"""
    stored, filtered = lab.shared(Stored), lab.shared(Filtered)

    def in_sheaf() -> float:
        stored.sheaf.restart(lab.settings.server_core)
        stored.sheaf.process.settle()
        read_into_cache(stored.sheaf.files)
        return filtered.in_sheaf()

    def in_postgres() -> float:
        postgres.restart()
        postgres.process.settle()
        read_into_cache(postgres.files)
        return filtered.in_postgres(postgres)

    peers: dict[str, tuple[Timed, float]] = {}
    if not lab.settings.is_alone:
        postgres = lab.shared(_documents)
        peers[f"{postgres.name}, jsonb"] = in_postgres, 1.2
    _report_scans(lab, "Filtered full scan, the first after a restart", in_sheaf, peers)
    stored.sheaf.warm(TABLE, stored.names)


def scan(lab: Lab) -> None:
    """a filtered full scan beside PostgreSQL's of jsonb, and a bare RocksDB iterator"""
    stored, filtered = lab.shared(Stored), lab.shared(Filtered)

    def bare() -> float:
        passes = stored.sheaf.iterate_bare(PASSES)
        require({rows for rows, _ in passes} == {stored.count}, "the iterator read other rows")
        return median(seconds for _, seconds in passes)

    def repeated(one_pass: Timed) -> Timed:
        one_pass()  # Fills the cache.
        return lambda: median(one_pass() for _ in range(PASSES))

    peers: dict[str, tuple[Timed, float]] = {}
    if not lab.settings.is_alone:
        postgres = lab.shared(_documents)
        postgres.warm(TABLE)
        peers[f"{postgres.name}, jsonb"] = repeated(partial(filtered.in_postgres, postgres)), 0.9
        peers["Bare RocksDB iterator"] = bare, 0.5
    work, ours = "Filtered full scan, 1% matching, cached", repeated(filtered.in_sheaf)
    with profiled(lab, stored.sheaf.process, work):
        _report_scans(lab, work, ours, peers)


def get_during_scan(lab: Lab) -> None:
    """GetItem's p99 while a full scan runs, beside its p99 with none"""
    stored = lab.shared(Stored)
    get = partial(stored.sheaf.drive, items.gets(stored.sheaf, TABLE), stored.keys)
    scan_times = []

    def get_while_scanning() -> Load:
        # The server does not fall idle before the scans stop, so they end with the load.
        end = time.monotonic() + WARM_UP_SECONDS + lab.settings.seconds
        with ThreadPoolExecutor() as pool:
            running = pool.submit(get)
            while time.monotonic() < end:
                result = stored.sheaf.scan(TABLE, FilterExpression=NO_MATCH)
                require(result.rows_read == stored.count, f"a scan read {result.rows_read:,} rows")
                scan_times.append(result.seconds)
            return running.result()

    work = "GetItem's p99 during a full scan"
    with profiled(lab, stored.sheaf.process, work):
        runs = alternate(lab.settings.rounds, get_while_scanning, get)
    during = lab.report.add_load("GetItem during a full scan", "Sheaf", runs[0]).traffic
    without = lab.report.add_load("GetItem between those scans", "Sheaf", runs[1]).traffic
    lab.report.add_delay(
        work, during, "No scan", without, f", at {duration(median(scan_times))} a scan"
    )


def range_scan(lab: Lab) -> None:
    """100 rows of a row group, beside PostgreSQL's index scan"""
    keys = Keys(lab.settings.scaled(1000) * ROWS_PER_GROUP, ROWS_PER_GROUP)
    names, numbers = keys.names(), items.random_numbers(keys.count)
    sheaf = Sheaf(lab, lab.settings.server_core)
    items.load(sheaf, TABLE, names, numbers)
    sheaf.compact()
    sheaf.warm_ranges(TABLE)
    starts = keys.range_starts(RANGE_ROWS)

    def check(read: Callable[[str, str], list[list[int]]], _scans: int) -> None:
        for index in range(0, starts.count, starts.count // SAMPLED_RANGES):
            group, row = starts.name(index).split(".")
            first = int(group) * ROWS_PER_GROUP + int(row)
            expected = numbers[first : first + RANGE_ROWS].tolist()
            require(read(group, row) == expected, f"the range from {group}.{row} is wrong")

    def read_sheaf(group: str, row: str) -> list[list[int]]:
        reply = sheaf.send(Request.for_range(TABLE, RANGE_ROWS, group, row))
        return [items.numbers_of(item) for item in json.loads(reply.body)["Items"]]

    def in_postgres() -> Side:
        postgres = Postgres(lab, lab.settings.server_core)
        pairs = zip(names, numbers.tolist(), strict=True)
        rows = ("\t".join([*name.split("."), *map(str, item)]) for name, item in pairs)
        columns = "".join(f"{name} int, " for name in ["owner", "place", *items.ATTRIBUTES])
        postgres.load(TABLE, f"{columns}PRIMARY KEY (owner, place)", rows)
        query = f"SELECT * FROM {TABLE} WHERE owner = %s AND place >= %s"
        query += f" ORDER BY place LIMIT {RANGE_ROWS}"

        def read(group: str, row: str) -> list[list[int]]:
            found = postgres.connection.execute(query, (int(group), int(row)))
            return [item for _, _, *item in found]

        step = postgres.step(query % ("$1", "$2"), f"SELECT {RANGE_ROWS}", GROUP, ROW)
        return Side(postgres, any_of([step]), partial(check, read))

    mix = any_of([sheaf.range_step(TABLE, RANGE_ROWS)])
    ours = Side(sheaf, mix, partial(check, read_sheaf))
    work = f"Range scan of {RANGE_ROWS} rows"
    compete(lab, work, Target("at least", 4), starts, ours, in_postgres)
