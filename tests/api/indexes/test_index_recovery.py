"""Indexes through builds beside writers, crashes, backups and `sheaf check`."""

import random
from contextlib import closing, suppress
from http.client import HTTPException

import pytest
from checks import Rows, assert_whole, run
from harness import Api, rounds
from indexes import create_index, found, index_named, plan_of, settled
from row_groups import delete, eventually, fill, meanwhile, move, put, update
from tables import schema_of
from wire import plain, put_many

INDEX_SPACE = 0x12
ROWS = schema_of("k", "s", k="string", s="string", m="long", a="long", b="long", u="long")
DEFINITIONS = {
    "global": {"Key": ["a"], "SortingKey": ["b"]},
    "covering": {"Key": ["b", "m"], "SortingKey": ["s"], "Include": ["a"]},
    "whole": {"Key": ["u"], "SortingKey": ["m", "a"], "Include": "*"},
    "local": {"SortingKey": ["b"]},
    "unique": {"Key": ["u", "m"], "Unique": True},
}
# Each is a filter, and the column in whose order its index can give the rows.
QUERIES = {
    "global": ("a IN ({0}, {1}) AND b >= {2}", "b"),
    "covering": ("b == {0} AND m IN (0, 1, 2, 3)", "s"),
    "whole": ("u IN ({0}, {1}, {2})", "m"),
    "local": ("k IN ('k{0}', 'k.{1}') AND b < {2}", "b"),
    "unique": ("u IN ({0}, {1}, {2}) AND m IN (0, 1, 2, 3)", "u"),
}


class Workload:
    """Random changes to one partitioned table. Any of them may be refused."""

    def __init__(self, seed, kind):
        self.random = random.Random(seed)
        self.kind = kind
        self.table = "/bigdata/t/"

    def create(self, api):
        if self.kind == "declared":
            k, s, m = (
                {"name": n, "type": t} for n, t in [("k", "string"), ("s", "string"), ("m", "long")]
            )
            api.ok("CreateTable", self.table, Key=k, SortingKey=s, PartitionBy=[m])
        api.ok(
            "WriteRows", self.table, Schema=ROWS, Rows=[["k0", "x", 0, 0, 0, 0]], PartitionBy=["m"]
        )

    def key(self):
        return [
            self.random.choice(["k", "k."]) + str(self.random.randrange(4)),
            self.random.choice("xyz"),
        ]

    def number(self, count=4):
        return self.random.choice([None, *range(count)])

    def operation(self):
        key, other = ([{"S": part} for part in self.key()] for _ in range(2))
        item = {
            name: value
            for name in "abu"
            if (value := self.number(12 if name == "u" else 4)) is not None
        }
        return self.random.choice(
            [
                put(key, item),
                put(key, item, TimeToLive=1),
                update(key, "b = if_not_exists(b, 0) + 1; REMOVE u"),
                delete(key),
                move(key, other),
            ]
        )

    def step(self, api):
        partition = f"{self.table}m={self.random.randrange(4)}/"
        operations = [self.operation() for _ in range(self.random.randint(1, 4))]
        rows = [
            [*self.key(), self.random.randrange(4), self.number(), self.number(), self.number(12)]
            for _ in range(3)
        ]
        name = self.random.choice(list(DEFINITIONS))
        calls = {
            ("Transact", partition): (30, {"Operations": operations, "CrossGroup": True}),
            ("BatchWriteItem", partition): (
                30,
                {"Operations": [o for o in operations if "Move" not in o]},
            ),
            ("WriteRows", self.table): (
                20,
                {"Schema": ROWS, "Rows": rows, "Mode": self.random.choice(["replace", "update"])},
            ),
            ("CreateIndex", self.table): (12, {"Name": name, **DEFINITIONS[name]}),
            ("DropIndex", self.table): (2, {"Name": name}),
            ("DropTable", partition): (1, {}),
            ("Rename", partition): (3, {"To": f"t/m={self.random.randrange(4)}", "Replace": True}),
        }
        [call] = self.random.choices(list(calls), [weight for weight, _ in calls.values()])
        reply = api.call(*call, **calls[call][1])
        assert reply.status in (200, 400, 404, 409), reply.body

    def compare(self, api):
        """Returns how many rows were found through an index."""
        rows = 0
        for name in [index["Name"] for index in api.ok("DescribeTable", self.table)["Indexes"]]:
            if settled(api, self.table, name)["State"] == "failed":
                continue
            template, column = QUERIES[name]
            condition = template.format(*self.random.sample(range(4), 3))
            members = {
                "FilterExpression": condition,
                "AttributesToGet": "k,s,m,a,b" if name == "covering" else "*",
            }
            order = {"OrderBy": column, "Reverse": self.random.random() < 0.5}
            assert plan_of(api, self.table, condition, **order) in DEFINITIONS

            def read(members=members, **more):
                return [plain(item) for item in api.scan(self.table, "Query", **members, **more)]

            # An item may expire between two reads.
            while True:
                scanned, indexed, ordered = (
                    read(UseIndexes=False),
                    read(Limit=2),
                    read(Limit=3, **order),
                )
                if sorted(map(repr, read(UseIndexes=False))) == sorted(map(repr, scanned)):
                    break
            assert (
                sorted(map(repr, indexed))
                == sorted(map(repr, ordered))
                == sorted(map(repr, scanned))
            )
            values = [row[column] for row in ordered]
            assert values == sorted(values, reverse=order["Reverse"])
            if name == "unique":
                assert len({(row["u"], row["m"]) for row in scanned}) == len(scanned)
            rows += len(scanned)
        return rows


@pytest.mark.parametrize(("seed", "kind"), [(1, "named"), (2, "declared")])
def test_every_query_by_index_equals_a_full_scan(start_server, seed, kind):
    server = start_server(fault="power-cut")
    workload = Workload(seed, kind)
    with closing(Api(server.url)) as api:
        workload.create(api)
    rows = 0
    for _ in range(2):
        with closing(Api(server.url)) as api:
            for _ in range(rounds(15)):
                for _ in range(20):
                    workload.step(api)
                rows += workload.compare(api)

            def until_killed(own, _):
                with suppress(OSError, HTTPException):
                    workload.step(own)

            def kill(own):
                for _ in range(20):
                    own.ok("DescribeTable", workload.table)
                server.kill()

            meanwhile(api, kill, until_killed)
        server.start()
    with closing(Api(server.url)) as api:
        rows += workload.compare(api)
    assert rows > 0 and server.stop() == 0
    assert_whole(server)


def test_a_build_goes_on_beside_writers_and_after_a_crash(start_server):
    server, table, count = start_server(fault="power-cut"), "/bigdata/t/", rounds(15_000)
    with closing(Api(server.url)) as api:
        put_many(api, table, {f"k{n}": {"a": n % 100} for n in range(count)})
        index = api.ok("CreateIndex", table, Name="i", Key=["a"])
        server.kill()
    assert (
        index["State"] == "building"
        and 0 < index["RowsDone"] < count
        and index["PercentDone"] < 100
    )
    with closing(Api(server.start().url)) as api:

        def change(own, n):
            fill(own, table, {f"k{n * 101 % count}": {"a": 7}, f"new{n}": {"a": 7}})
            own.ok("BatchWriteItem", table, Operations=[delete(f"k{(n * 100 + 7) % count}")])

        assert index_named(api, table, "i").get("RowsDone", count) >= index["RowsDone"]
        meanwhile(api, lambda own: settled(own, table, "i"), change)
        assert plan_of(api, table, "a == 7") == "i" and found(api, table, "a == 7")
    assert server.stop() == 0
    assert_whole(server)


def backup_of(api):
    return Rows(api.request("GET", "/_/backup").body)


@pytest.fixture
def indexed(start_server):
    with closing(Api(start_server("--collect-after", 0).url)) as api:
        fill(api, "/bigdata/t/m=1/", {"ann": {"email": "a", "m": 1}, "bob": {"email": "b", "m": 1}})
        create_index(api, "/bigdata/t/", "by_email", ["email", "m"], Unique=True, Include=["n"])
        yield api


def test_a_backup_carries_an_index(indexed, restore):
    server = restore(backup_of(indexed))
    assert_whole(server)
    with closing(Api(server.start().url)) as api:
        assert plan_of(api, "/bigdata/t/", "email == 'b' AND m == 1") == "by_email"
        assert found(api, "/bigdata/t/", "email == 'b' AND m == 1") == ["bob"]
        item = {"email": {"S": "a"}, "m": {"N": "1"}}
        assert api.call("PutItem", "/bigdata/t/m=1/cy", Item=item).status == 400


@pytest.mark.parametrize("problem", ["missing", "stray", "wrong"])
def test_check_finds_a_bad_entry(indexed, restore, problem):
    rows = backup_of(indexed)
    [entry] = rows.keys_in(INDEX_SPACE, b"bob")
    if problem == "missing":
        del rows[entry]
    elif problem == "stray":
        rows[entry.replace(b"\x02b\0", b"\x02c\0")] = rows[entry]
    else:
        rows[entry] = rows[rows.keys_in(INDEX_SPACE, b"ann")[0]]
    status, output, errors = run("check", *restore(rows).location)
    assert status == 1 and all(word in output + errors for word in ["m=1/bob", "by_email", problem])


@pytest.mark.parametrize(
    ("function", "path", "members"),
    [
        ("DropIndex", "/bigdata/t/", {"Name": "by_email"}),
        ("DropTable", "/bigdata/t/", {}),
        ("DropTable", "/bigdata/t/m=1/", {}),
        ("Rename", "/bigdata/t/m=1/", {"To": "aside"}),
    ],
)
def test_entries_that_are_no_longer_of_use_are_freed(indexed, function, path, members):
    assert len(backup_of(indexed).keys_in(INDEX_SPACE)) == 2
    indexed.ok(function, path, **members)
    eventually(lambda: not backup_of(indexed).keys_in(INDEX_SPACE))
