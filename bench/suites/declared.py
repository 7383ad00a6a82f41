"""What typed keys cost: the same rows in a declared table and in a named one."""

import json
import random
from collections.abc import Callable

from bench import items
from bench.contest import Side, compete
from bench.figures import Target, is_plausible_coverage, require
from bench.lab import Lab
from bench.servers.sheaf import Request, Sheaf
from bench.suites.scans import RANGE_ROWS, ROWS_PER_GROUP, SAMPLED_RANGES
from bench.workload import GROUP, KEY, ROW, Keys, any_of

TABLE = "rows"
TARGET = Target("at least", 0.95)
SAMPLED_ROWS = 1000
VECTOR_FLOATS = 768


def key_attributes(group: str, row: str) -> str:
    return f'"owner":{{"S":"{group}"}},"place":{{"N":"{row}"}}'


class Rows:
    """A million rows in groups of 1,000, on a server of their own. Both kinds store their keys."""

    def __init__(self, lab: Lab, is_declared: bool) -> None:
        self.is_declared = is_declared
        self.keys = Keys(lab.settings.scaled(1000) * ROWS_PER_GROUP, ROWS_PER_GROUP)
        self.names = self.keys.names()
        self.numbers = items.random_numbers(self.keys.count)
        self.sheaf = Sheaf(lab, lab.settings.server_core)
        if is_declared:
            key, sorting = {"name": "owner", "type": "string"}, {"name": "place", "type": "long"}
            self.sheaf.call("CreateTable", f"{TABLE}/", Key=key, SortingKey=sorting)
        texts = zip(self.names, items.formatted(items.SHEAF_JSON, self.numbers), strict=True)
        self.sheaf.put_all(
            TABLE, ((name, f"{{{key_attributes(*name.split('.'))},{it[1:]}") for name, it in texts)
        )
        self.sheaf.compact()

    def side(self, requests: list[Request], check: Callable[[int], None], mark: str = "") -> Side:
        mix = any_of(self.sheaf.step(request, mark) for request in requests)
        return Side(self.sheaf, mix, check, "declared" if self.is_declared else "named")

    def of_item(self, function: str, members: str) -> Request:
        """A declared table's item is named by a list of typed keys."""
        if not self.is_declared:
            return Request(function, f"{TABLE}/{KEY}", f"{{{members}}}")
        key = f'"Key":[{{"S":"{GROUP}"}},{{"N":"{ROW}"}}]'
        return Request(function, f"{TABLE}/", f"{{{key},{members}}}")

    def changed(self) -> list[list[int]]:
        sample = random.Random(0).sample(range(self.keys.count), SAMPLED_ROWS)
        found = ((at, items.numbers_of(self.sheaf.item(TABLE, self.names[at]))) for at in sample)
        return [numbers for at, numbers in found if numbers != self.numbers[at].tolist()]

    def scans(self) -> Side:
        def check(_scans: int) -> None:
            starts = self.keys.range_starts(RANGE_ROWS)
            for index in range(0, starts.count, starts.count // SAMPLED_RANGES):
                group, row = starts.name(index).split(".")
                page = self.sheaf.send(Request.for_range(TABLE, RANGE_ROWS, group, row)).body
                first = int(group) * ROWS_PER_GROUP + int(row)
                found = [items.numbers_of(item) for item in json.loads(page)["Items"]]
                expected = self.numbers[first : first + RANGE_ROWS].tolist()
                require(found == expected, f"the range from {group}.{row} is wrong")

        self.sheaf.warm_ranges(TABLE)
        request = Request.for_range(TABLE, RANGE_ROWS)
        return self.side([request], check, f'"NumItems":{RANGE_ROWS},')

    def gets(self) -> Side:
        self.sheaf.warm(TABLE, self.names)
        return self.side(
            [self.of_item("GetItem", '"AttributesToGet":"*"')],
            lambda _gets: require(not self.changed(), "a server returned wrong numbers"),
            '"place":',
        )

    def puts(self) -> Side:
        def check(writes: int) -> None:
            changed, allowed = self.changed(), items.WRITTEN.tolist()
            require(all(item in allowed for item in changed), "a server stored wrong numbers")
            require(
                is_plausible_coverage(len(changed), SAMPLED_ROWS, writes, self.keys.count),
                f"{writes:,} writes changed {len(changed)} of {SAMPLED_ROWS} items",
            )

        keys = "" if self.is_declared else f"{key_attributes(GROUP, ROW)},"
        written = items.formatted(items.SHEAF_JSON, items.WRITTEN)
        return self.side(
            [self.of_item("PutItem", f'"Item":{{{keys}{it[1:]}') for it in written], check
        )


def declared(lab: Lab) -> None:
    """range scans, GetItem and durable PutItem on a declared table, beside a named one"""
    ours, named = Rows(lab, is_declared=True), Rows(lab, is_declared=False)
    starts = ours.keys.range_starts(RANGE_ROWS)
    work = f"Range scan of {RANGE_ROWS} rows, declared"
    compete(lab, work, TARGET, starts, ours.scans(), named.scans)
    compete(lab, "GetItem, declared", TARGET, ours.keys, ours.gets(), named.gets)
    compete(lab, "Durable PutItem, declared", TARGET, ours.keys, ours.puts(), named.puts)


def vector(lab: Lab) -> None:
    """the stored size of a row with 768 values in a column of 32-bit floats"""
    sheaf, rows = Sheaf(lab, lab.settings.server_core), 100
    sheaf.call("CreateTable", f"{TABLE}/", Key={"name": "id", "type": "long"})
    fields = [{"name": "id", "type": "long"}, {"name": "embedding", "type": "float[]"}]
    draw = random.Random(0).random
    vectors = [[row, [draw() for _ in range(VECTOR_FLOATS)]] for row in range(rows)]
    sheaf.call("WriteRows", f"{TABLE}/", Schema={"key": "id", "fields": fields}, Rows=vectors)
    slices = json.loads(sheaf.call("MeasureTable", f"{TABLE}/").body)["Slices"]
    require(sum(it["Items"] for it in slices) == rows, "some of the vectors are missing")
    size = sum(it["Bytes"] for it in slices) / rows
    target = Target("at most", 3200, "B")
    lab.report.add_target(f"A row of {VECTOR_FLOATS} floats", f"{size:,.0f} B", "", size, target)
