"""Spark and Trino leave aggregates to the server, and get just what they would have computed."""

import math
import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from spark_harness import configured, plan_of
from sql_engines import SparkSql
from tables import schema_of

MOST = 2**63 - 1
# The doubles add up without rounding. Two of the times are one to Trino.
COLUMNS = {
    "p": (int, [-1, 3]),
    "n": (int, [None, -10, 0, 1, 9, 2**40 + 1]),
    "x": (float, [None, -1.5, -0.0, 0.25, 1024.5]),
    "wild": (float, [None, math.nan, math.inf, -math.inf, *[1.0, -2.5] * 9]),
    "price": (Decimal, [None, *map(Decimal, ["0.1", "-7", "1e20", "19.995"])]),
    "s": (str, [None, "", "a", "B", "é", "\uffee", "😀"]),
    "ok": (bool, [None, False, True]),
    "raw": (bytes, [None, b"", b"\x7f", b"\xff\0"]),
    "d": (date, [None, date(1969, 12, 31), date(2024, 2, 29)]),
    "t": (datetime, [None, *(datetime(1969, 1, 1, 0, 0, 0, us, UTC) for us in (1, 2, 1001))]),
}
NUMBERS = ["n", "x", "wild", "price"]
FILTERS = ["true", "true", "n > 0", "p = 3", "id = -1", "s IN ('a', 'é')", "x >= 0", "n % 2 = 1"]


def is_pushed(engine, query):
    return bool(re.search(r"PushedAggregates|aggregates=", engine.explain(query)))


def comparable(rows):
    """With their types and scales, and the sign of any zero."""
    return sorted(map(repr, rows))


@pytest.fixture
def stored(db, table_name):
    return db.table("bigdata", table_name)


def test_random_aggregates_are_the_engines_own(engine, stored, table):
    rng = random.Random(1)
    types = {"id": int} | {name: kind for name, (kind, _) in COLUMNS.items()}
    stored.create(types, key="id", partition_by=["p"]).create_index("by_s", ["s"])
    stored.put_rows(
        {"id": n} | {name: rng.choice(values) for name, (_, values) in COLUMNS.items()}
        for n in range(200)
    )
    stored.infer_columns()  # It finds the decimals' scale.
    name = engine.name_of(table)
    # No aggregate passes a filter that the engine tests itself.
    opaque = f"(SELECT * FROM {name} WHERE id % 1000 = id) opaque"
    extremes = [f"{f}({c})" for f in ("min", "max", "count") for c in COLUMNS if c != "wild"]
    extremes += ["count(*)", "min(wild)"]
    averages = [f"avg({c})" for c in ("n", "x", "wild")]
    sums = [f"sum({c})" for c in NUMBERS]
    everything = [it for it in extremes if it != "max(x)"]
    # The aggregates, the groups, the filter, and who is known to push them down.
    cases = [
        ([*everything, *sums, "avg(x)"], [], "true", "both"),
        ([*everything, *averages], ["s", "t"], "n > 0", "both"),
        ([*sums, "count(*)"], ["raw", "d", "ok", "price", "p"], "s IN ('a', 'é')", "both"),
        (["count(*)", "sum(n)", "min(s)"], [], "id = -1", "both"),
        (["count(*)", "avg(n)"], [], "id = -1", "both"),
        (["count(*)"], ["s"], "id = -1", "both"),
        ([], ["t"], "true", "both"),
        (["max(wild)", "max(x)"], ["x", "wild"], "true", "spark"),
        (["max(wild)"], ["s"], "true", "spark"),
        (["avg(price)", "avg(n)", "sum(n)"], ["s"], "true", "trino"),
        (["count(*)"], [], "n % 2 = 1", "neither"),
        (["sum(n + 1)"], [], "true", "neither"),
        (["count(DISTINCT n)", "count(*)"], [], "true", "neither"),
    ]
    for _ in range(6):
        aggregates = rng.sample([*extremes, *averages, *sums], 3)
        cases.append((aggregates, rng.sample(list(COLUMNS), 2), rng.choice(FILTERS), None))

    who = "spark" if isinstance(engine, SparkSql) else "trino"
    for aggregates, group_by, where, pushers in cases:
        grouping = f"GROUP BY {', '.join(group_by)}" if group_by else ""
        query = f"SELECT {', '.join(group_by + aggregates)} FROM {{}} WHERE {where} {grouping}"
        found, expected = (engine.run(query.format(source)) for source in (name, opaque))
        assert comparable(found) == comparable(expected), query
        if pushers:
            assert is_pushed(engine, query.format(name)) == (pushers in ("both", who)), query
    assert not is_pushed(engine, f"SELECT count(*) FROM {opaque}")


def test_what_surrounds_an_aggregate_applies_to_the_right_rows(engine, stored, table):
    stored.create({"id": int, "g": int}, key="id").put_rows(
        {"id": n, "g": n % 3} for n in range(10)
    )
    name = engine.name_of(table)
    groups = f"SELECT g, count(*) n, avg(id) mean FROM {name} GROUP BY g"
    assert engine.run(f"{groups} HAVING count(*) > 3") == [(0, 4, 4.5)]
    assert engine.run(f"{groups} ORDER BY mean DESC LIMIT 1") == [(2, 3, 5.0)]
    assert engine.run(f"{groups} LIMIT 1")[0] in [(0, 4, 4.5), (1, 3, 4.0), (2, 3, 5.0)]
    assert engine.run(f"SELECT max(n), count(*) FROM ({groups}) it") == [(4, 3)]
    assert engine.run(f"SELECT count(*) FROM (SELECT id FROM {name} LIMIT 4) it") == [(4,)]
    assert engine.run(f"SELECT g FROM ({groups}) a JOIN (SELECT 4 n) b USING (n)") == [(0,)]
    assert len(engine.run(f"SELECT g, count(*) FROM {name} GROUP BY ROLLUP (g)")) == 4


def test_a_connector_merges_only_few_groups(engine, stored, table):
    stored.create({"id": int, "g": int}, key="id")
    stored.put_rows({"id": n, "g": n % 50} for n in range(2500))
    query = f"SELECT {{0}}, avg(id) FROM {engine.name_of(table)} GROUP BY {{0}}"
    assert is_pushed(engine, query.format("g"))
    assert not is_pushed(engine, query.format("id"))


def test_spark_shuffles_partial_results_unless_they_are_few(t, stored):
    stored.create({"id": int, "g": int}, key="id")
    stored.put_rows({"id": n, "g": n % 50} for n in range(2500))
    for column, groups in [("g", 50), ("id", 2500)]:
        counts = t.read().groupBy(column).count()
        assert "PushedAggregates" in plan_of(counts)
        assert ("Exchange" in plan_of(counts)) == (column == "id")
        assert sorted(map(tuple, counts.collect())) == [(n, 2500 // groups) for n in range(groups)]


@pytest.fixture
def huge(stored):
    """Its sums overflow, and its averages do not."""
    stored.create({"id": int, "n": int, "price": Decimal}, key="id")
    stored.put_rows({"id": n, "n": MOST, "price": Decimal("9e37")} for n in range(3))
    stored.infer_columns()


def test_sparks_settings_decide_what_an_overflow_gives(spark, huge, table):
    engine = SparkSql(spark)
    name = engine.name_of(table)
    with configured(spark, {"spark.sql.ansi.enabled": "false"}):
        query = f"SELECT sum(n), sum(price) FROM {name}"
        assert is_pushed(engine, query)
        assert engine.run(query) == [(MOST - 2, None)]
        assert engine.run(f"SELECT try_sum(n), max(n) FROM {name}") == [(None, MOST)]
        assert engine.run(f"SELECT avg(n) FROM {name}") == [(float(MOST),)]
        assert engine.run(f"SELECT avg(n), try_sum(n) FROM {name}") == [(float(MOST), None)]
    with (
        configured(spark, {"spark.sql.ansi.enabled": "true"}),
        pytest.raises(Exception, match="ARITHMETIC_OVERFLOW"),
    ):
        engine.run(f"SELECT sum(n) FROM {name}")


def test_spark_aggregates_what_it_reads_as_another_type_or_is_told_to(t, huge):
    def plan(data):
        return plan_of(data.selectExpr("max(id)"))

    assert "PushedAggregates: [max(`id`)]" in plan(t.read())
    assert "PushedAggregates" not in plan(t.read(**{"push-aggregates": "false"}))
    assert "PushedAggregates" not in plan(t.read(schema="id float"))


def test_spark_does_not_round_nanoseconds_by_writing_back_groups(spark, api, table):
    schema = schema_of("k", k="string", at="timestamp")
    api.ok("WriteRows", table, Schema=schema, Rows=[["a", "1:123456789"]])
    name = SparkSql.name_of(table)
    with pytest.raises(Exception, match="holds nanoseconds"):
        spark.sql(f"INSERT OVERWRITE {name} SELECT DISTINCT k, at FROM {name}")


def test_trino_fails_on_an_overflow_and_can_be_told_not_to_push(sql, huge, table_name):
    name = f"v3io.bigdata.{table_name}"
    assert sql(f"SELECT avg(n), avg(price) FROM {name}") == [(float(MOST), Decimal("9e37"))]
    for column in ("n", "price"):
        with pytest.raises(Exception, match="NUMERIC_VALUE_OUT_OF_RANGE"):
            sql(f"SELECT sum({column}) FROM {name}")
    sql("SET SESSION v3io.push_aggregates = false")
    try:
        assert "aggregates=" not in sql.explain(f"SELECT count(*) FROM {name}")
    finally:
        sql("RESET SESSION v3io.push_aggregates")
