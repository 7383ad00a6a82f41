"""Push-down reads less, shows in explain(), and never changes an answer."""

import itertools
import math
import random
import re

import pytest
from spark_harness import SparkTable, configured, plan_of, rows_of, scan_metric

CARS, DAYS = 200, 120


@pytest.fixture(scope="module")
def trips(spark):
    t = SparkTable(spark, None, "/bigdata/spark_trips/")
    columns = [f"'c' || (id % {CARS}) car", f"lpad(id div {CARS}, 3, '0') day", "id km"]
    data = spark.range(CARS * DAYS).selectExpr(*columns, f"id div {CARS * 30} month")
    t.save(data, key="car", sorting_key="day", partition="month")
    return t.read()


@pytest.mark.parametrize(
    ("condition", "shown", "returned", "read"),
    [
        ("car = 'c7' AND day IN ('001', '050')", "lookup, Partitions: 4 of 4", 2, 2),
        ("car = 'c7'", "range-scan, Partitions: 4 of 4", DAYS, DAYS),
        ("car IN ('c7', 'c8') AND month = 1", "range-scan, Partitions: 1 of 4", 60, 60),
        ("'c7' = car AND '100' <= day AND km % 2 = 1", "range-scan", 20, 20),
        ("car = 'c7' AND day LIKE '01%'", "range-scan", 10, 10),
        ("month > 2 AND car LIKE '%99'", "full-scan, Partitions: 1 of 4", 60, CARS * 30),
    ],
)
def test_a_query_reads_only_the_rows_of_its_plan(trips, condition, shown, returned, read):
    data = trips.where(condition)
    assert f"Access: {shown}" in plan_of(data)
    assert len(data.collect()) == returned
    # A range scan may look at one row more in each partition, to find its end.
    assert read <= scan_metric(data, "rowsRead") <= read + 4


def test_columns_and_filters_reach_the_server(trips):
    data = trips.where("km < 3 AND length(car) = 2").select("day")
    assert re.search(r"\[car#\d+, day#\d+\].*PushedFilters: \[.*km < 3\]", plan_of(data))
    assert rows_of(data) == [("000",)] * 3
    assert scan_metric(data, "numOutputRows") == 3


def test_a_limit_stops_the_scan(trips):
    data = trips.limit(5)
    assert "PushedLimit: 5" in plan_of(data)
    assert len(data.collect()) == 5
    assert scan_metric(data, "rowsRead") < 100
    assert len(trips.where("km % 1000 = 999").limit(5).collect()) == 5


def test_parallel_splits_give_each_row_once(trips):
    rows = CARS * DAYS
    assert "Splits: 4" in plan_of(trips)
    assert trips.count() == rows
    assert rows_of(trips.selectExpr("count(DISTINCT km)", "max(km)")) == [(rows, rows - 1)]


def test_a_filter_past_the_servers_limits_is_left_to_spark(trips):
    deep = "km = 0"
    for level in range(1, 56):
        deep = f"km = {level} OR (km != {level + 100} AND ({deep}))"
    assert len(trips.where("month = 0").where(deep).collect()) == 56
    huge = trips.where(trips.car.isin("c7", "x" * 1_500_000))
    assert len(huge.collect()) == DAYS
    assert scan_metric(huge, "rowsRead") >= CARS * DAYS


TEXTS = ["a", "ab", "b", "a.b", "it's", 'say "a"', "'\"", "a\\", "null", "é", "\uffee", "😀", "10"]
LONGS = [-(2**63), -10, -1, 0, 1, 2, 9, 10, 100, 2**53, 2**53 + 1, 2**63 - 1]
DOUBLES = [-math.inf, -1.5, -0.0, 0.0, 1e-7, 1.0, 2.5, 9, 2.0**53, 2**53 + 2, math.inf, math.nan]
NANOSECONDS = [-1001, -1000, -1, 0, 1, 999, 1000, 1001, 2000, 1_700_000_000_123_456_789]
# The stored values of each column, and their type in the schema.
COLUMNS = {
    "k": ("string", TEXTS),
    "n": ("long", LONGS),
    "s": ("string", ["", *TEXTS]),
    "d": ("double", DOUBLES),
    "t": ("timestamp", NANOSECONDS),
    "b": ("boolean", [False, True]),
}


def literal(kind, value):
    """SQL for the value that Spark sees."""
    if value is None:
        return f"CAST(NULL AS {kind})"
    if kind == "string":
        return f"CAST(X'{value.encode().hex()}' AS string)"
    if kind == "timestamp":
        return f"timestamp_micros({value // 1000})"
    return f"CAST('{value}' AS {kind})"


def random_test(rng, column):
    kind, values = COLUMNS[column]

    def constant():
        return literal(kind, None if rng.random() < 0.04 else rng.choice(values))

    def among(count):
        return f"{column} IN ({', '.join(constant() for _ in range(count))})"

    operator = rng.choice(["=", "!=", "<", "<=", ">", ">=", "<=>"])
    tests = [f"{column} {operator} {constant()}", f"{constant()} {operator} {column}"] * 2
    tests += [among(3), among(24), f"{column} IS NULL", f"length(string({column})) > 2"]
    if kind == "string":
        tests += [f"{f}({column}, {constant()})" for f in ("startswith", "endswith", "contains")]
        tests += [f"{column} < CAST(X'FF' AS string)", "k < s"]
    return rng.choice(tests + {"b": ["b"], "d": ["isnan(d)"], "n": ["n > 1.5D"]}.get(column, []))


def random_predicate(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        text = random_test(rng, rng.choice([*COLUMNS, "d", "t"]))
    else:
        terms = [random_predicate(rng, depth - 1) for _ in range(2)]
        text = f" {rng.choice(['AND', 'OR'])} ".join(terms)
    return f"(NOT ({text}))" if rng.random() < 0.3 else f"({text})"


def store(t, rows, keys, partition):
    """Writes what Spark cannot: nanoseconds, and whole numbers in a column of doubles."""
    fields = [{"name": name, "type": kind} for name, (kind, _) in COLUMNS.items()]
    schema = {"fields": [{"name": "id", "type": "long"}, *fields], **keys}

    def cell(name, value):
        if name == "t" and value is not None:
            return "{}:{}".format(*divmod(value, 10**9))
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    # A partition column does not widen, so it has its final type from the start.
    for whole in (False, True) if "d" in partition else (True, False):
        fields[3]["type"] = "long" if whole else "double"
        cells = [
            [cell(name, value) for name, value in row.items()]
            for row in rows
            if isinstance(row["d"], int) == whole
        ]
        t.api.ok("WriteRows", t.path, Schema=schema, PartitionBy=partition, Rows=cells)


@pytest.mark.parametrize(
    ("seed", "keys", "partition"),
    [
        (1, {"key": "k", "sortingKey": "n"}, ["d"]),
        (2, {"key": "n", "sortingKey": "k", "hashingBucketNum": 4}, ["s", "t"]),
    ],
)
def test_random_predicates_select_the_same_rows_as_from_memory(t, seed, keys, partition):
    rng = random.Random(seed)
    rows = [
        {"id": id, "k": k, "n": n} | {c: rng.choice([None, *COLUMNS[c][1]]) for c in "sdtb"}
        for id, (k, n) in enumerate(itertools.product(TEXTS, LONGS))
    ]
    store(t, rows, keys, partition)
    t.read().createOrReplaceTempView("stored")
    tuples = (
        ", ".join([str(row["id"]), *(literal(COLUMNS[c][0], row[c]) for c in COLUMNS)])
        for row in rows
    )
    memory = f"VALUES ({'), ('.join(tuples)}) AS _(id, {', '.join(COLUMNS)})"

    predicates = [random_predicate(rng, 2) for _ in range(80)]
    key, sorting_key = keys["key"], keys["sortingKey"]
    for _ in range(20):
        kind, values = COLUMNS[key]
        chosen = ", ".join(literal(kind, value) for value in rng.sample(values, rng.randint(1, 3)))
        predicates.append(f"{key} IN ({chosen}) AND {random_test(rng, sorting_key)}")

    # Compiling each query would take most of the time.
    interpreted = {"wholeStage": "false", "factoryMode": "NO_CODEGEN"}
    with configured(t.spark, {f"spark.sql.codegen.{k}": v for k, v in interpreted.items()}):
        verdicts = t.spark.sql(f"SELECT id, array({', '.join(predicates)}) FROM {memory}").collect()
        for i, predicate in enumerate(predicates):
            # One task reads all the splits: a task for each tiny partition takes far longer.
            found = t.spark.sql(f"SELECT id FROM stored WHERE {predicate}").coalesce(1).collect()
            expected = [id for id, holds in verdicts if holds[i]]
            assert sorted(row.id for row in found) == expected, predicate
