"""Row groups: transactions, scans that skip, whole-table operations, and long group keys."""

import random
import string
from collections import defaultdict
from functools import partial
from statistics import median

from bench import items
from bench.contest import Side, adds_up, compete
from bench.figures import Target, alternate, require
from bench.lab import Lab
from bench.report import duration, megabytes
from bench.servers.postgres import Postgres
from bench.servers.sheaf import Request, Sheaf
from bench.workload import KEY, Keys, any_of

ACCOUNTS = "accounts"
# Both sides move 1 from n0 of a group's item a to n0 of its item b, in one round trip.
TRANSFER = Request.of(
    "Transact",
    f"{ACCOUNTS}/",
    Operations=[
        {"Update": {"Key": f"{KEY}.a", "UpdateExpression": "n0 = n0 - 1"}},
        {"Update": {"Key": f"{KEY}.b", "UpdateExpression": "n0 = n0 + 1"}},
    ],
)
TRANSFER_SQL = f"""
    UPDATE {ACCOUNTS}
    SET item = jsonb_set(item, '{{n0}}',
        to_jsonb(CAST(item -> 'n0' AS bigint) + CASE name WHEN 'a' THEN -1 ELSE 1 END))
    WHERE owner = $1"""

HISTORY = "history"
ROWS_PER_GROUP = 1000
SHORT_KEY_BYTES, LONG_KEY_BYTES = 8, 200
PASSES = 5


class Accounts:
    """A million items in groups of two."""

    def __init__(self, lab: Lab) -> None:
        self.groups = lab.settings.scaled(items.MILLION // 2)
        self.keys = [(group, name) for group in range(self.groups) for name in "ab"]
        self.numbers = items.random_numbers(len(self.keys))
        self.numbers[:, 0] = 0

        self.sheaf = Sheaf(lab, lab.settings.server_core)
        names = [f"{items.key(group)}.{name}" for group, name in self.keys]
        items.load(self.sheaf, ACCOUNTS, names, self.numbers)
        self.sheaf.compact()
        self.sheaf.warm(ACCOUNTS, names)

    def transfers(self) -> int:
        balances = defaultdict(list)
        scan = self.sheaf.scan(ACCOUNTS, FilterExpression="n0 != 0", AttributesToGet="__name,n0")
        for item in scan.items:
            balances[item["__name"]["S"].partition(".")[0]].append(int(item["n0"]["N"]))
        require(not any(map(sum, balances.values())), "Sheaf applied half of a transaction")
        return sum(map(max, balances.values()))


def _accounts_in_postgres(lab: Lab) -> Postgres:
    accounts, postgres = lab.shared(Accounts), Postgres(lab, lab.settings.server_core)
    pairs = zip(accounts.keys, items.formatted(items.PLAIN_JSON, accounts.numbers), strict=True)
    rows = (f"{group}\t{name}\t{item}" for (group, name), item in pairs)
    columns = "owner bigint, name text, item jsonb, PRIMARY KEY (owner, name)"
    postgres.load(ACCOUNTS, columns, rows, fill_factor=85)
    return postgres


def transact(lab: Lab) -> None:
    """two-item transactions on random groups, beside PostgreSQL"""
    groups = lab.shared(Accounts).groups
    _transfer(lab, "Two-item transaction, random groups", groups, Target("at least", 5))


def hot_group(lab: Lab) -> None:
    """the same with all clients on one group"""
    _transfer(lab, "Two-item transaction, one group", 1, Target("at least", 20))


def _transfer(lab: Lab, work: str, groups: int, target: Target) -> None:
    accounts = lab.shared(Accounts)

    def in_postgres() -> Side:
        postgres = lab.shared(_accounts_in_postgres)
        total = f"SELECT sum(CAST(item -> 'n0' AS bigint)) FROM {ACCOUNTS} WHERE name = 'b'"
        mix = any_of([postgres.step(TRANSFER_SQL, "UPDATE 2", KEY)])
        return Side(postgres, mix, adds_up(lambda: int(postgres.row(total)[0])))

    mix = any_of([accounts.sheaf.step(TRANSFER, mark="[{},{}]")])
    ours = Side(accounts.sheaf, mix, adds_up(accounts.transfers))
    compete(lab, work, target, Keys(groups), ours, in_postgres)


class History:
    """A store of 1,000 groups of 1,000 rows. A row's n0 is its place in its group."""

    def __init__(self, lab: Lab, key_bytes: int) -> None:
        # Random keys, so that compression cannot shorten them.
        choose = partial(random.Random(0).choices, string.ascii_letters + string.digits)
        groups = ["".join(choose(k=key_bytes)) for _ in range(lab.settings.scaled(1000))]
        names = [f"{group}.{row:04d}" for group in groups for row in range(ROWS_PER_GROUP)]
        numbers = items.random_numbers(len(names))
        numbers[:, 0] = list(range(ROWS_PER_GROUP)) * len(groups)
        last = slice(ROWS_PER_GROUP - 1, None, ROWS_PER_GROUP)
        self.latest = sorted(zip(names[last], numbers[last].tolist(), strict=True))
        self.rows = len(names)

        self.sheaf = Sheaf(lab, lab.settings.server_core)
        items.load(self.sheaf, HISTORY, names, numbers)
        self.disk_bytes = self.sheaf.compact()


def latest(lab: Lab) -> None:
    """the latest row of each group, beside the full scan"""
    history = lab.shared(History, SHORT_KEY_BYTES)

    def fetch(least_rows_read: int, **members: object) -> float:
        scans = [history.sheaf.scan(HISTORY, "GetItems", **members) for _ in range(PASSES)]
        for scan in scans:
            require(items.by_name(scan.items) == history.latest, f"{members} gave the wrong rows")
            require(scan.rows_read >= least_rows_read, f"{members} read {scan.rows_read} rows")
        return median(scan.seconds for scan in scans)

    skipping = partial(fetch, len(history.latest), Reverse=True, LimitPerGroup=1)
    # No full scan can be faster: this one is told which row is the last, and sends no other.
    full = partial(fetch, history.rows, FilterExpression=f"n0 == {ROWS_PER_GROUP - 1}")
    full()  # Fills the cache.
    ours, baseline = map(median, alternate(lab.settings.rounds, skipping, full))
    lab.report.add_target(
        f"Latest row of each of {len(history.latest):,} groups of {ROWS_PER_GROUP:,} rows",
        duration(ours),
        f"Filtered full scan: {duration(baseline)}",
        baseline / ours,
        Target("at least", 30),
    )


def disk(lab: Lab) -> None:
    """disk space with long group keys, beside short ones"""
    short = lab.shared(History, SHORT_KEY_BYTES).disk_bytes
    long = lab.shared(History, LONG_KEY_BYTES).disk_bytes
    lab.report.add_target(
        f"Disk with {LONG_KEY_BYTES}-byte group keys, {ROWS_PER_GROUP:,} rows a group",
        megabytes(long),
        f"{SHORT_KEY_BYTES}-byte keys: {megabytes(short)}",
        long / short,
        Target("at most", 1.15),
    )


def drop_rename(lab: Lab) -> None:
    """dropping and renaming a large table, beside a small one"""
    sizes = {"large": lab.settings.scaled(items.MILLION), "small": 10}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    tables = list(sizes)
    for _ in range(lab.settings.rounds):
        # A new store each round, so that freeing one dropped table does not slow the next drop.
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.server_core)
            for table, count in (sizes | {"practice": 10}).items():
                names = [items.key(index) for index in range(count)]
                items.load(sheaf, table, names, items.random_numbers(count))
            sheaf.process.settle()
            for table in tables * PASSES:
                times["Rename", table].append(_rename_and_back(sheaf, table))
            sheaf.call("DropTable", "practice/")  # A server's first drop is its slowest.
            for table in tables:
                times["Drop", table].append(sheaf.call("DropTable", f"{table}/").seconds)
            for table in tables:
                require(not sheaf.has(table, items.key(0)), f"the table {table} was not dropped")
        tables.reverse()

    for operation in ("Drop", "Rename"):
        large, small = (median(times[operation, table]) for table in sizes)
        lab.report.add_target(
            f"{operation} a table of {sizes['large']:,} items",
            duration(large),
            f"Ten items: {duration(small)}",
            large / small,
            Target("at most", 3),
        )


def _rename_and_back(sheaf: Sheaf, table: str) -> float:
    seconds = sheaf.call("Rename", f"{table}/", To="renamed").seconds
    moved = sheaf.has("renamed", items.key(0)) and not sheaf.has(table, items.key(0))
    require(moved, f"the table {table} was not renamed")
    sheaf.call("Rename", "renamed/", To=table)
    return seconds
