"""The DynamoDB API beside Dynoxide's, and beside the matching V3IO calls on the same rows."""

import json
import random
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from bench import items
from bench.contest import Server, Side, adds_up, profiled
from bench.figures import Target, alternate, is_plausible_coverage, require, summarize
from bench.lab import Lab
from bench.report import duration, say
from bench.servers.dynamodb import Dynoxide, Endpoint
from bench.servers.sheaf import Request, Sheaf
from bench.suites.scans import RANGE_ROWS, SAMPLED_RANGES
from bench.workload import GROUP, ROW, SERIAL, Keys, Step, any_of

TABLE = "rows"
ROWS_PER_GROUP = 200
LAST_ROW = str(ROWS_PER_GROUP - 1)
SAMPLED_ROWS = 1000
BATCH_KEYS, BATCH_WRITES = 100, 25
CPU_TARGET = Target("at most", 1.5)


def key_of(group: str = GROUP, row: str = ROW) -> dict[str, Any]:
    return {"pk": {"S": group}, "sk": {"N": row}}


def attributes(numbers: Iterable[int]) -> dict[str, Any]:
    return {name: {"N": str(n)} for name, n in zip(items.ATTRIBUTES, numbers, strict=True)}


class Rows:
    """A table on a server of its own, with the steps and the checks of each kind of work."""

    def __init__(self, lab: Lab, server: Server, endpoint: Endpoint) -> None:
        self.server, self.endpoint = server, endpoint
        self.keys = keys_of(lab)
        self.numbers = items.random_numbers(self.keys.count).tolist()
        endpoint.call(
            "CreateTable",
            TableName=TABLE,
            BillingMode="PAY_PER_REQUEST",
            KeySchema=[
                {"AttributeName": "pk", "KeyType": "HASH"},
                {"AttributeName": "sk", "KeyType": "RANGE"},
            ],
            AttributeDefinitions=[
                {"AttributeName": "pk", "AttributeType": "S"},
                {"AttributeName": "sk", "AttributeType": "N"},
            ],
        )

    def key_at(self, index: int) -> dict[str, Any]:
        return key_of(*self.keys.name(index).split("."))

    def item_at(self, index: int) -> dict[str, Any]:
        return self.key_at(index) | attributes(self.numbers[index])

    def step(self, operation: str, mark: str = "", **members: object) -> Step:
        return self.endpoint.step(operation, mark, TableName=TABLE, **members)

    def gets(self) -> list[Step]:
        return [self.step("GetItem", '"n9":', Key=key_of())]

    def puts(self) -> list[Step]:
        return [self.step("PutItem", Item=key_of() | attributes(row)) for row in items.WRITTEN]

    @staticmethod
    def _range(group: str = GROUP, row: str = ROW) -> dict[str, Any]:
        return {
            "KeyConditionExpression": "pk = :pk AND sk >= :sk",
            "ExpressionAttributeValues": {":pk": {"S": group}, ":sk": {"N": row}},
            "Limit": RANGE_ROWS,
        }

    def queries(self) -> list[Step]:
        return [self.step("Query", f'"Count":{RANGE_ROWS},', **self._range())]

    @staticmethod
    def _increment(name: str, row: str) -> dict[str, Any]:
        return {
            "Key": key_of(row=row),
            "UpdateExpression": f"SET {name} = if_not_exists({name}, :zero) + :one",
            "ExpressionAttributeValues": {":zero": {"N": "0"}, ":one": {"N": "1"}},
        }

    def updates(self) -> list[Step]:
        return [self.step("UpdateItem", **self._increment("hits", ROW))]

    def transactions(self) -> list[Step]:
        """An SDK gives every transaction a token."""
        changes = [self._increment("sent", ROW), self._increment("received", LAST_ROW)]
        actions = [{"Update": {"TableName": TABLE} | change} for change in changes]
        members: dict[str, Any] = {"TransactItems": actions, "ClientRequestToken": SERIAL}
        return [self.endpoint.step("TransactWriteItems", **members)]

    def changed(self) -> list[list[int]]:
        """The numbers of those items of a sample that no longer have their first ones."""
        sample = random.Random(0).sample(range(self.keys.count), SAMPLED_ROWS)
        found = []
        for start in range(0, SAMPLED_ROWS, BATCH_KEYS):
            keys = [self.key_at(index) for index in sample[start : start + BATCH_KEYS]]
            reply = self.endpoint.call("BatchGetItem", RequestItems={TABLE: {"Keys": keys}})
            found += reply["Responses"][TABLE]
        require(len(found) == SAMPLED_ROWS, "a server lacks some items")
        places = (int(it["pk"]["S"]) * ROWS_PER_GROUP + int(it["sk"]["N"]) for it in found)
        pairs = zip(places, map(items.numbers_of, found), strict=True)
        return [numbers for place, numbers in pairs if numbers != self.numbers[place]]

    def check_gets(self, _gets: int) -> None:
        require(not self.changed(), "a server returned wrong numbers")

    def check_puts(self, writes: int) -> None:
        changed, allowed = self.changed(), items.WRITTEN.tolist()
        require(all(item in allowed for item in changed), "a server stored wrong numbers")
        require(
            is_plausible_coverage(len(changed), SAMPLED_ROWS, writes, self.keys.count),
            f"{writes:,} writes changed {len(changed)} of {SAMPLED_ROWS} items",
        )

    def check_queries(self, _queries: int) -> None:
        starts = self.keys.range_starts(RANGE_ROWS)
        for index in range(0, starts.count, starts.count // SAMPLED_RANGES):
            group, row = starts.name(index).split(".")
            page = self.endpoint.call("Query", TableName=TABLE, **self._range(group, row))
            first = int(group) * ROWS_PER_GROUP + int(row)
            require(
                list(map(items.numbers_of, page["Items"]))
                == self.numbers[first : first + RANGE_ROWS],
                f"the range from {group}.{row} is wrong",
            )

    def total(self, *names: str) -> int:
        """What each of those counters adds up to. They must agree."""
        found = list(self.endpoint.scan(TableName=TABLE, ProjectionExpression=", ".join(names)))
        totals = {sum(int(it[name]["N"]) for it in found if name in it) for name in names}
        require(len(totals) == 1, "a server applied half of a transaction")
        return totals.pop()


class InSheaf(Rows):
    def __init__(self, lab: Lab) -> None:
        self.sheaf = sheaf = Sheaf(lab, lab.settings.server_core)
        super().__init__(lab, sheaf, Endpoint(sheaf.port, sheaf.access_key))
        places = range(self.keys.count)
        names = [f"{it['pk']['S']}.{int(it['sk']['N'])}" for it in map(self.key_at, places)]
        items.load(sheaf, TABLE, names, items.random_numbers(self.keys.count))
        sheaf.compact()
        self.endpoint = Endpoint(sheaf.port, sheaf.access_key)  # It has restarted on another port.
        sheaf.warm_ranges(TABLE)
        sheaf.warm(TABLE, names)


class ThroughV3io(InSheaf):
    def _step(self, function: str, mark: str = "", **members: object) -> Step:
        return self.sheaf.step(Request.of(function, f"{TABLE}/", **members), mark)

    @staticmethod
    def _key(row: str = ROW) -> list[Any]:
        return list(key_of(row=row).values())

    def gets(self) -> list[Step]:
        return [self._step("GetItem", '"n9":', Key=self._key(), AttributesToGet="*")]

    def puts(self) -> list[Step]:
        return [self._step("PutItem", Key=self._key(), Item=attributes(it)) for it in items.WRITTEN]

    def queries(self) -> list[Step]:
        return [self.sheaf.range_step(TABLE, RANGE_ROWS)]

    @staticmethod
    def _increment(name: str, row: str) -> dict[str, Any]:
        expression = f"{name} = if_not_exists({name}, 0) + 1"
        return {"Key": ThroughV3io._key(row), "UpdateExpression": expression}

    def updates(self) -> list[Step]:
        return [self._step("UpdateItem", **self._increment("hits", ROW))]

    def transactions(self) -> list[Step]:
        changes = [self._increment("sent", ROW), self._increment("received", LAST_ROW)]
        operations = [{"Update": change} for change in changes]
        return [self._step("Transact", "[{},{}]", Operations=operations, IdempotencyToken=SERIAL)]


class InDynoxide(Rows):
    def __init__(self, lab: Lab) -> None:
        dynoxide = Dynoxide(lab)
        super().__init__(lab, dynoxide, dynoxide.endpoint)
        say(f"loading Dynoxide's table {TABLE}")
        for start in range(0, self.keys.count, BATCH_WRITES):
            places = range(start, start + BATCH_WRITES)
            writes = [{"PutRequest": {"Item": self.item_at(place)}} for place in places]
            reply = self.endpoint.call("BatchWriteItem", RequestItems={TABLE: writes})
            require(not reply["UnprocessedItems"], f"BatchWriteItem: {json.dumps(reply)[:300]}")


def keys_of(lab: Lab) -> Keys:
    return Keys(max(lab.settings.scaled(500), 5) * ROWS_PER_GROUP, ROWS_PER_GROUP)


# The steps of a kind of work, and the check of what they did.
Work = Callable[[Rows], tuple[list[Step], Callable[[int], None]]]


def _compete(lab: Lab, name: str, times: float, keys: Keys, work: Work) -> None:
    def side(kind: Callable[[Lab], Rows]) -> Side:
        rows = lab.shared(kind)
        steps, check = work(rows)
        return Side(rows.server, any_of(steps), check)

    kinds = [InSheaf, ThroughV3io] if lab.settings.is_alone else [InSheaf, ThroughV3io, InDynoxide]
    sides = [side(kind) for kind in kinds]
    name = f"DynamoDB {name}"
    with profiled(lab, sides[0].server.process, name):
        results = alternate(lab.settings.rounds, *(partial(it.run, keys) for it in sides))
    ours, in_v3io, *peers = results
    theirs = {Dynoxide.name: peers[0]} if peers else {}
    lab.report.add_loads(name, ours, theirs, Target("at least", times))
    load, baseline = summarize(ours), lab.report.add_load(name, "Sheaf, by V3IO's call", in_v3io)
    lab.report.add_target(
        f"{name}, server CPU",
        duration(load.cpu_per_request),
        f"V3IO's call: {duration(baseline.cpu_per_request)}",
        load.cpu_per_request / baseline.cpu_per_request,
        CPU_TARGET,
        load.traffic.errors + baseline.traffic.errors,
    )
    for each, runs in zip(sides, results, strict=True):
        each.check(summarize(runs).traffic.requests)


def dynamodb_get(lab: Lab) -> None:
    """signed GetItem of the DynamoDB API, beside Dynoxide and V3IO's call"""
    _compete(lab, "GetItem", 8, keys_of(lab), lambda it: (it.gets(), it.check_gets))


def dynamodb_query(lab: Lab) -> None:
    """the same for a Query of 100 rows"""
    starts = keys_of(lab).range_starts(RANGE_ROWS)
    name = f"Query of {RANGE_ROWS} rows"
    _compete(lab, name, 5, starts, lambda it: (it.queries(), it.check_queries))


def dynamodb_update(lab: Lab) -> None:
    """the same for a durable UpdateItem that counts"""
    keys = keys_of(lab)
    _compete(
        lab, "UpdateItem", 5, keys, lambda it: (it.updates(), adds_up(lambda: it.total("hits")))
    )


def dynamodb_transact(lab: Lab) -> None:
    """the same for a durable transaction of two items, with a token"""
    # It changes one of these rows and the last of its group, which is not among them.
    firsts = keys_of(lab).range_starts(2)

    def work(rows: Rows) -> tuple[list[Step], Callable[[int], None]]:
        return rows.transactions(), adds_up(partial(rows.total, "sent", "received"))

    _compete(lab, "two-item transaction", 5, firsts, work)


def dynamodb_put(lab: Lab) -> None:
    """the same for a durable PutItem"""
    _compete(lab, "PutItem", 8, keys_of(lab), lambda it: (it.puts(), it.check_puts))
