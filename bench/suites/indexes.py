"""Secondary indexes: reading by one, keeping one, and building one."""

import json
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

import numpy as np

from bench import items
from bench.contest import Side, compete, profiled
from bench.figures import Load, Target, alternate, is_plausible_coverage, require
from bench.lab import Lab
from bench.processes import watch_memory
from bench.report import duration, megabytes
from bench.servers.postgres import Postgres
from bench.servers.sheaf import Request, Sheaf
from bench.workload import KEY, SERIAL, WARM_UP_SECONDS, Keys, any_of

# An order's n0 is its customer, and its n1 the time when it was placed.
TABLE, INDEX = "orders", "by_customer"
LATEST = 20
SAMPLED_CUSTOMERS, SAMPLED_ORDERS = 20, 1000
COLUMNS = ", ".join(items.ATTRIBUTES)
CREATE_SQL = f"CREATE INDEX CONCURRENTLY {INDEX} ON {TABLE} (n0, n1)"
LATEST_SQL = f"SELECT {COLUMNS} FROM {TABLE} WHERE n0 = $1 ORDER BY n1 DESC LIMIT {LATEST}"


def latest_of(customer: object) -> Request:
    return Request.of(
        "Query",
        f"{TABLE}/",
        FilterExpression="n0 == :customer",
        ExpressionValues={"customer": {"N": str(customer)}},
        OrderBy="n1",
        Reverse=True,
        Limit=LATEST,
    )


class Orders:
    """A million orders of 10,000 customers, or a multiple of that many for the same customers."""

    def __init__(self, lab: Lab, multiple: int, has_index: bool) -> None:
        self.keys = Keys(lab.settings.scaled(items.MILLION) * multiple)
        self.customers = Keys(lab.settings.scaled(10_000))
        self.numbers = items.random_numbers(self.keys.count)
        self.numbers[:, 0] %= self.customers.count
        self.numbers[:, 1] = np.random.default_rng(0).permutation(self.keys.count)
        self.sheaf = Sheaf(lab, lab.settings.server_core)
        items.load(self.sheaf, TABLE, self.keys.names(), self.numbers)
        if has_index:
            self.build()
        self.sheaf.compact()

    def build(self, name: str = INDEX) -> float:
        """Returns the time until the index is ready."""
        start = time.perf_counter()
        self.sheaf.call("CreateIndex", f"{TABLE}/", Name=name, Key=["n0"], SortingKey=["n1"])
        while True:
            indexes = json.loads(self.sheaf.call("DescribeTable", f"{TABLE}/").body)["Indexes"]
            [index] = (it for it in indexes if it["Name"] == name)
            require(index["State"] != "failed", f"the build failed: {index}")
            if index["State"] == "ready":
                return time.perf_counter() - start
            time.sleep(0.02)

    def latest(self, customer: int) -> list[list[int]]:
        page = json.loads(self.sheaf.send(latest_of(customer)).body)
        return [items.numbers_of(item) for item in page["Items"]]

    def check_latest(self, read: Callable[[int], list[list[int]]], _reads: int = 0) -> None:
        for customer in random.Random(0).choices(range(self.customers.count), k=SAMPLED_CUSTOMERS):
            own = self.numbers[self.numbers[:, 0] == customer]
            expected = own[np.argsort(-own[:, 1])[:LATEST]].tolist()
            require(read(customer) == expected, f"the latest orders of {customer} are wrong")

    def reads(self, manner: str = "") -> Side:
        for customer in 2 * list(range(self.customers.count)):  # This fills the caches.
            self.sheaf.send(latest_of(customer))
        step = self.sheaf.step(latest_of(KEY), mark=f'"NumItems":{LATEST},')
        return Side(self.sheaf, any_of([step]), partial(self.check_latest, self.latest), manner)

    def written(self) -> list[list[object]]:
        """An order for each customer, placed later than any that was loaded."""
        numbers = items.random_numbers(self.customers.count, seed=1).tolist()
        return [[customer, f"1{SERIAL}", *rest[2:]] for customer, rest in enumerate(numbers)]

    def check_puts(self, placed: Callable[[int], int]) -> Callable[[int], None]:
        sample = random.Random(0).sample(range(self.keys.count), SAMPLED_ORDERS)
        before = [placed(order) for order in sample]

        def check(writes: int) -> None:
            changed = sum(placed(order) != old for order, old in zip(sample, before, strict=True))
            require(
                is_plausible_coverage(changed, len(sample), writes, self.keys.count),
                f"{writes:,} writes changed {changed} of {len(sample)} orders",
            )

        return check

    def puts(self, manner: str = "") -> Side:
        self.sheaf.warm(TABLE, self.keys.names())
        body = '{"Item":' + items.SHEAF_JSON.replace("%d", "%s") + "}"
        requests = (Request("PutItem", f"{TABLE}/{KEY}", body % (*it,)) for it in self.written())
        check = self.check_puts(lambda at: int(self.sheaf.item(TABLE, items.key(at))["n1"]["N"]))
        return Side(self.sheaf, any_of(map(self.sheaf.step, requests)), check, manner)

    def check_against_scan(self) -> None:
        by_index, scanned = (
            self.sheaf.scan(TABLE, "Query", FilterExpression="n0 IN (0, 1, 2)", UseIndexes=use)
            for use in (True, False)
        )
        require(by_index.rows_read == len(by_index.items), "the query did not read the index")
        require(items.by_name(by_index.items) == items.by_name(scanned.items), "the index is stale")


def _orders_in_postgres(lab: Lab, orders: Orders, has_index: bool) -> Postgres:
    postgres = Postgres(lab, lab.settings.server_core)
    cells = items.formatted("\t".join(["%d"] * len(items.ATTRIBUTES)), orders.numbers)
    columns = ", ".join(f"{name} bigint" for name in items.ATTRIBUTES)
    rows = (f"{order}\t{row}" for order, row in enumerate(cells))
    postgres.load(TABLE, f"id bigint PRIMARY KEY, {columns}", rows, fill_factor=85)
    if has_index:
        postgres.connection.execute(CREATE_SQL)
        postgres.warm(TABLE)
        postgres.connection.execute(f"SELECT pg_prewarm('{INDEX}')")
    return postgres


def index_latest(lab: Lab) -> None:
    """a customer's latest 20 orders through an index, beside PostgreSQL"""
    orders = lab.shared(Orders, 1, True)

    def in_postgres() -> Side:
        postgres = lab.shared(_orders_in_postgres, orders, True)

        def latest(customer: int) -> list[list[int]]:
            rows = postgres.connection.execute(LATEST_SQL.replace("$1", str(customer)))
            return [list(row) for row in rows]

        mix = any_of([postgres.step(LATEST_SQL, f"SELECT {LATEST}", KEY)])
        return Side(postgres, mix, partial(orders.check_latest, latest))

    work = f"The latest {LATEST} rows of an index key"
    compete(lab, work, Target("at least", 2.5), orders.customers, orders.reads(), in_postgres)


def index_growth(lab: Lab) -> None:
    """the CPU of that read with ten times the orders"""
    usual, large = lab.shared(Orders, 1, True), Orders(lab, 10, True)
    sides = [it.reads(f"{it.keys.count:,} rows") for it in (large, usual)]
    runs = alternate(lab.settings.rounds, *(partial(it.run, usual.customers) for it in sides))
    work = f"The latest {LATEST} rows' CPU at ten times the rows"
    more, fewer = (
        lab.report.add_load(work, it.name, own) for it, own in zip(sides, runs, strict=True)
    )
    for side in sides:
        side.check(0)
    lab.report.add_target(
        work,
        duration(more.cpu_per_request),
        f"{usual.keys.count:,} rows: {duration(fewer.cpu_per_request)}",
        more.cpu_per_request / fewer.cpu_per_request,
        Target("at most", 1.8),
        more.traffic.errors + fewer.traffic.errors,
    )


def index_put(lab: Lab) -> None:
    """durable PutItem with a global index, beside PostgreSQL and beside no index"""
    orders = lab.shared(Orders, 1, True)

    def in_postgres() -> Side:
        postgres = lab.shared(_orders_in_postgres, orders, True)
        values = ", ".join(f"${at + 1}" for at in range(1 + len(items.ATTRIBUTES)))
        changes = ", ".join(f"{name} = EXCLUDED.{name}" for name in items.ATTRIBUTES)
        upsert = f"INSERT INTO {TABLE} VALUES ({values}) ON CONFLICT (id) DO UPDATE SET {changes}"
        mix = any_of(postgres.step(upsert, "INSERT 0 1", KEY, *it) for it in orders.written())
        placed = f"SELECT n1 FROM {TABLE} WHERE id = "
        return Side(postgres, mix, orders.check_puts(lambda at: postgres.row(f"{placed}{at}")[0]))

    def without_index() -> Side:
        return Orders(lab, 1, False).puts("without an index")

    work = "Durable PutItem with an index"
    compete(lab, work, Target("at least", 3), orders.keys, orders.puts(), in_postgres)
    compete(
        lab, f"{work}, or none", Target("at least", 0.6), orders.keys, orders.puts(), without_index
    )
    orders.check_against_scan()


def index_build(lab: Lab) -> None:
    """building an index, beside CREATE INDEX CONCURRENTLY"""
    table = lab.shared(Orders, 1, False)
    postgres = _orders_in_postgres(lab, table, False)
    growths = []

    def in_sheaf() -> float:
        # A new store each round, so that freeing one index does not slow the next build.
        with lab.inner() as inner:
            orders = Orders(inner, 1, False)
            process = orders.sheaf.process
            orders.sheaf.warm_ranges(TABLE)
            before = process.resident_bytes()
            with profiled(lab, process, "index build"), watch_memory(process) as peak:
                seconds = orders.build()
            growths.append(peak.bytes - before)
            orders.check_latest(orders.latest)
        return seconds

    def in_postgres() -> float:
        start = time.perf_counter()
        postgres.connection.execute(CREATE_SQL)
        seconds = time.perf_counter() - start
        postgres.connection.execute(f"DROP INDEX {INDEX}")
        postgres.process.settle()
        return seconds

    ours, theirs = map(median, alternate(lab.settings.rounds, in_sheaf, in_postgres))
    lab.report.add_target(
        f"Building an index of {table.keys.count:,} rows",
        f"{duration(ours)}, with {megabytes(max(growths))} more memory",
        f"{postgres.name}: {duration(theirs)}",
        theirs / ours,
        Target("at least", 0.5),
    )


def get_during_build(lab: Lab) -> None:
    """GetItem's p99 while an index is built, beside its p99 otherwise"""
    runs: tuple[list[Load], list[Load]] = ([], [])
    for _ in range(lab.settings.rounds):
        # A new store each round, so that no work is left over when there is to be none.
        with lab.inner() as inner, ThreadPoolExecutor() as pool:
            orders = Orders(inner, 1, False)
            sheaf = orders.sheaf
            sheaf.warm(TABLE, orders.keys.names())
            get = partial(sheaf.drive, items.gets(sheaf, TABLE), orders.keys)
            runs[1].append(get())
            # Builds follow each other until the load ends.
            end = time.monotonic() + WARM_UP_SECONDS + lab.settings.seconds
            running = pool.submit(get)
            while time.monotonic() < end:
                orders.build(f"i{time.monotonic_ns()}")
            runs[0].append(running.result())
    during = lab.report.add_load("GetItem during an index build", "Sheaf", runs[0]).traffic
    without = lab.report.add_load("GetItem before those builds", "Sheaf", runs[1]).traffic
    lab.report.add_delay("GetItem's p99 during an index build", during, "No build", without)
