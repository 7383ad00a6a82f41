"""What Trino leaves to the server reads few rows, and never changes an answer."""

import math
import random
from datetime import datetime, timedelta

import pytest
from harness import Api
from tables import schema_of

CARS, DAYS = 20, 30
ROUNDS = 5  # Of ten random predicates.


@pytest.fixture(scope="module")
def trips(server, access_key):
    schema = schema_of("car", "day", car="string", day="string", month="long", km="double")
    rows = [[f"c{car}", f"{day:02}", day % 3, day] for car in range(CARS) for day in range(DAYS)]
    api = Api(server.url, access_key)
    api.ok("WriteRows", "/bigdata/trino/trips/", Schema=schema, Rows=rows, PartitionBy=["month"])
    api.close()
    return 'v3io.bigdata."/trino/trips"'


@pytest.mark.parametrize(
    ("clause", "plan", "returned", "read"),
    [
        ("", "access=full-scan", 600, 600),
        ("WHERE car = 'c1' AND day IN ('04', '09')", "access=lookup", 2, 2),
        ("WHERE car = 'c1'", "access=range-scan partitions=3/3", DAYS, DAYS),
        ("WHERE car IN ('c1', 'c2') AND day BETWEEN '10' AND '14'", "access=range-scan", 10, 10),
        ("WHERE car = 'c1' AND day LIKE '2%' AND month = 1", "range-scan partitions=1/3", 3, 3),
        ("WHERE month > 0 AND km < 3", "access=full-scan partitions=2/3", 40, 400),
        ("WHERE car = 'c1' OR km > 28", "filter=(`car` == :v0 OR `km` > :v1)", 49, 600),
        ("WHERE car LIKE '%9'", "filter=(ends(`car`, :v0))", 60, 600),
        ("LIMIT 5", "access=full-scan limit=5", 5, 5),
        ("WHERE car = 'c1' LIMIT 5", "limit=5", 5, 5),
    ],
)
def test_explain_shows_the_access_and_no_more_is_read(sql, trips, clause, plan, returned, read):
    query = f"SELECT km FROM {trips} {clause}"
    assert plan in sql.explain(query)
    assert len(sql(query)) == returned
    assert sql.stats["processedRows"] == returned
    assert read <= sql.rows_read() <= read + 2  # The schema's file, and a row past a limit.


def test_a_limit_comes_after_a_test_that_only_trino_can_make(sql, trips):
    assert sql(f"SELECT km FROM {trips} WHERE reverse(day) = '92' LIMIT 20") == [(29.0,)] * 20


def test_only_the_wanted_columns_are_sent(sql, trips):
    assert sql(f"SELECT sum(abs(km)) FROM {trips} WHERE day < '99'") == [(CARS * sum(range(DAYS)),)]
    assert 9 * CARS * DAYS <= sql.stats["physicalInputBytes"] < 10 * CARS * DAYS


def test_a_join_reads_only_the_keys_that_it_can_match(sql, trips):
    sql(
        "CREATE TABLE memory.default.wanted AS SELECT CAST(car AS varchar) car "
        "FROM (VALUES 'c3', 'c7') t(car)"
    )
    query = f"SELECT count(*) FROM {trips} JOIN memory.default.wanted USING (car) WHERE km < 10"
    assert sql(query) == [(20,)]
    assert 2 * DAYS <= sql.rows_read() <= 2 * DAYS + 2  # And the two cars.


EPOCH = datetime(1970, 1, 1)
TYPES = {
    **{"id": "long", "k": "string", "n": "long", "p": "long", "s": "string", "x": "double"},
    **{"ok": "boolean", "at": "timestamp", "a`b": "long"},
}
# A time is in nanoseconds. The long in x is one that a double cannot hold.
STORED = {
    "k": ["a", "a.b", "a_1", "it's", 'say "hi"', "'\"", "é", "\uffee", "😀"],
    "n": [-10, -2, 0, 9, 10, 11, 100, 2**63 - 1],
    "p": [None, -1, 3, 12],
    "s": [None, "", "a", "ab", "b%", 'it\'s "so"', "a\\", ":v0", "é", "\uffee", "😀", "null"],
    "x": [None, math.nan, math.inf, -math.inf, 0.0, -1.5, 2, 2.5, 2.0**53, 2**53 + 2, 1e-300],
    "ok": [None, True, False],
    "at": [None, -(10**6) - 1, -1, 0, 999_999, 10**6, 1_700_000_000_123_456_789],
    "a`b": [None, 1, 2],
}


def literal(column, value):
    """A stored value, as Trino sees it."""
    if value is None:
        return "NULL"
    match TYPES[column]:
        case "string":
            return "'" + value.replace("'", "''") + "'"
        case "double":
            special = {"nan": "nan()", "inf": "infinity()", "-inf": "-infinity()"}
            return special.get(str(value), f"DOUBLE '{float(value)!r}'")
        case "timestamp":
            time = EPOCH + timedelta(milliseconds=value // 10**6)
            return f"TIMESTAMP '{time.isoformat(' ', 'milliseconds')}'"
    return str(value)


def random_test(rng, column):
    name = f'"{column}"'
    values = [literal(column, rng.choice(STORED[column])) for _ in range(3)]
    negated = rng.choice(["", "", "NOT "])
    tests = [
        *(f"{name} {operator} {values[0]}" for operator in ["=", "<>", "<", "<=", ">", ">="]),
        f"{values[0]} < {name}",
        f"{name} {negated}IN ({', '.join(values)})",
        f"{name} {negated}BETWEEN {values[0]} AND {values[1]}",
        f"{name} IS {negated}NULL",
        f"{name} IS {negated}DISTINCT FROM {values[0]}",
    ]
    match TYPES[column]:
        case "string":
            text = rng.choice([value for value in STORED[column] if value])
            for pattern in [f"{text[0]}%", f"%{text[-1]}", f"%{text[1:]}%", f"_{text[1:]}"]:
                tests.append(f"{name} {negated}LIKE {literal(column, pattern)}")
            tests += [f"starts_with({name}, {literal(column, text[0])})", f"length({name}) = 1"]
            tests.append(f"{name} LIKE '%a%%' ESCAPE 'a'")
        case "long":
            tests += [f"{name} > 9.5", f"{name} % 2 = 0", f"{name} < id"]
        case "timestamp":
            tests += [f"{name} > TIMESTAMP '1970-01-01 00:00:00.0005'", f"year({name}) = 1969"]
        case "boolean":
            tests += [name] * 3
    return rng.choice(tests)


def random_predicate(rng, depth=3):
    if depth == 0 or rng.random() < 0.3:
        return random_test(rng, rng.choice([*STORED, "x", "s"]))
    left, right = (random_predicate(rng, depth - 1) for _ in range(2))
    return rng.choice(["", "", "NOT "]) + f"(({left}) {rng.choice(['AND', 'OR'])} ({right}))"


def keyed_predicate(rng, sorting_key):
    keys = ", ".join(literal("k", key) for key in rng.sample(STORED["k"], 4))
    return f"k IN ({keys}) AND {random_test(rng, sorting_key)}"


def fill(rng, api, table, sorting_key, buckets):
    """Returns the rows. They are written in two steps, to store a long in the double column."""
    keys = [
        (k, second)
        for k in STORED["k"]
        for second in STORED[sorting_key]
        if second not in (None, "")
    ]
    rows = [
        {"id": id_}
        | {column: rng.choice(values) for column, values in STORED.items()}
        | {"k": k, sorting_key: second}
        for id_, (k, second) in enumerate(keys)
    ]

    def cell(row, column):
        value = row[column]
        if column == "at" and value is not None:
            return "{}:{}".format(*divmod(value, 10**9))
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    for x_type in ["long", "double"]:
        schema = schema_of("k", sorting_key, **TYPES | {"x": x_type}) | {
            "hashingBucketNum": buckets
        }
        chosen = [row for row in rows if isinstance(row["x"], int) == (x_type == "long")]
        cells = [[cell(row, column) for column in TYPES] for row in chosen]
        api.ok("WriteRows", table, Schema=schema, PartitionBy=["p"], Rows=cells)
    return rows


@pytest.mark.parametrize(("seed", "sorting_key", "buckets"), [(1, "n", 0), (2, "s", 4)])
def test_random_predicates_choose_the_same_rows_as_in_memory(
    sql, api, table, table_name, seed, sorting_key, buckets
):
    rng = random.Random(seed)
    rows = fill(rng, api, table, sorting_key, buckets)
    stored, in_memory = f"v3io.bigdata.{table_name}", f"memory.default.{table_name}"
    values = (", ".join(literal(column, row[column]) for column in TYPES) for row in rows)
    sql(f"CREATE TABLE {in_memory} AS TABLE {stored} WITH NO DATA")
    sql(f"INSERT INTO {in_memory} VALUES ({'), ('.join(values)})")

    sizes = set()
    for _ in range(ROUNDS):
        predicates = [random_predicate(rng) for _ in range(7)]
        predicates += [keyed_predicate(rng, sorting_key) for _ in range(3)]
        selects = (f"SELECT {i}, id FROM {stored} WHERE {it}" for i, it in enumerate(predicates))
        found = sql(" UNION ALL ".join(selects))
        verdicts = sql(f"SELECT {', '.join(predicates)}, id FROM {in_memory}")
        for i, predicate in enumerate(predicates):
            expected = sorted(row[-1] for row in verdicts if row[i])
            assert sorted(id_ for which, id_ in found if which == i) == expected, predicate
            sizes.add(len(expected))
    assert len(sizes) > 20
