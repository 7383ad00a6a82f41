"""Spark and Trino read through indexes, and Trino takes the first rows of an order from one."""

import itertools
import random

import pytest
from harness import Api
from indexes import create_index
from pyspark.sql.functions import col
from spark_harness import SparkTable, plan_of, scan_metric
from sql_engines import Engine
from tables import schema_of

ROWS, STATUSES = 600, 20
ORDERS = schema_of("id", id="long", status="string", placed="long", note="string")


@pytest.fixture(scope="module")
def orders(server, access_key):
    path, api = "/bigdata/indexed_orders/", Api(server.url, access_key)
    rows = [[n, f"s{n % STATUSES}", n, f"n{n}"] for n in range(ROWS)]
    api.ok("WriteRows", path, Schema=ORDERS, Rows=rows)
    create_index(api, path, "by_status", ["status"], ["placed"])
    api.close()
    return path


def test_spark_reads_only_an_indexs_rows(spark, api, orders):
    t = SparkTable(spark, api, orders)
    for options, plan, read in [
        ({}, "Access: index by_status", 5),
        ({"use-indexes": False}, "Access: full-scan", ROWS + 1),  # And the schema's file.
    ]:
        data = t.read(**options).where("status = 's1' AND placed < 100")
        assert sorted(row.id for row in data.collect()) == [1, 21, 41, 61, 81]
        assert plan in plan_of(data)
        assert scan_metric(data, "rowsRead") == read


def test_spark_changes_each_row_once_when_it_moves_them_along_the_index(t, api, table):
    count = 40  # Of several pages.
    api.ok("WriteRows", table, Schema=ORDERS, Rows=[[n, "s", n, "x" * 2**18] for n in range(count)])
    create_index(api, table, "i", ["status"], ["placed"])
    moved = t.read().where("status = 's'").withColumn("placed", col("placed") + count)
    assert "Access: index i" in plan_of(moved)
    t.save(moved, columnUpdate=True)
    placed = t.read().select("id", "placed").collect()
    assert sorted(map(tuple, placed)) == [(n, n + count) for n in range(count)]


@pytest.mark.parametrize(
    ("clause", "plan", "ids", "read"),
    [
        ("WHERE status = 's1' AND placed < 50 ORDER BY id", "index=by_status", [1, 21, 41], 3),
        ("WHERE status = 's1' ORDER BY placed DESC LIMIT 2", "placed DESC limit=2", [581, 561], 2),
        ("WHERE status IN ('s1', 's2') ORDER BY placed OFFSET 2 LIMIT 1", "limit=3", [21], 3),
        ("WHERE status = 's1' AND id = 581 ORDER BY placed LIMIT 1", "access=lookup", [581], 1),
        # The server cannot give these orders, or cannot apply the whole filter.
        ("WHERE status = 's1' ORDER BY note DESC LIMIT 1", "index=by_status", [81], 30),
        ("WHERE status = 's1' ORDER BY placed, note LIMIT 1", "index=by_status", [1], 30),
        ("WHERE status = 's1' AND id % 7 = 6 ORDER BY placed LIMIT 1", "access=index", [41], 30),
        ("ORDER BY placed DESC LIMIT 1", "access=full-scan", [599], ROWS + 1),
    ],
)
def test_trino_reads_no_more_than_it_must(sql, orders, clause, plan, ids, read):
    query = f"SELECT id FROM {Engine.name_of(orders)} {clause}"
    assert plan in sql.explain(query)
    assert sql(query) == [(n,) for n in ids]
    assert sql.rows_read() == read


def test_a_trino_session_can_do_without_indexes(sql, orders):
    query = f"SELECT id FROM {Engine.name_of(orders)} WHERE status = 's1' ORDER BY placed LIMIT 1"
    sql("SET SESSION v3io.use_indexes = false")
    try:
        assert (sql(query), sql.rows_read()) == ([(1,)], ROWS + 1)
    finally:
        sql("RESET SESSION v3io.use_indexes")


def test_trino_still_refuses_to_insert_what_it_reads(sql, orders):
    name = Engine.name_of(orders)
    with pytest.raises(Exception, match="cannot read that table"):
        sql(f"INSERT INTO {name} SELECT * FROM {name} WHERE status = 's1' ORDER BY placed LIMIT 1")


def test_trino_sorts_by_itself_if_the_server_would_merge_too_many_ranges(sql, api, table):
    schema = schema_of("k", "s", k="long", s="string", p="long")
    rows = [[p, f"{p:02}", p] for p in range(60)]
    api.ok("WriteRows", table, Schema=schema, Rows=rows, PartitionBy=["p"])
    keys = ", ".join(map(str, range(0, 400, 2)))
    order = {"FilterExpression": f"k IN ({keys})", "OrderBy": "s"}
    assert api.call("Query", table, **order).status == 413
    query = f"SELECT s FROM {Engine.name_of(table)} WHERE k IN ({keys}) ORDER BY s DESC LIMIT 2"
    assert sql(query) == [("58",), ("56",)]


VALUES = {
    "long": [-(2**63), -1, 9, 10],
    "double": ["-inf", -0.5, 10, "inf", "nan", "nan"],
    "decimal": ["-0.5", "9", "10.25"],
    "string": ["", "B", "a", "\uffee", "😀"],
    "binary": ["", "AA==", "fw==", "gA=="],
    "boolean": [False, True],
    "date": ["0001-01-01", "1969-12-31", "2024-02-29"],
    "timestamp": ["-1:5", "0:0", "1:2000000"],
}


@pytest.mark.parametrize("kind", VALUES)
def test_the_first_rows_are_those_of_trinos_own_order(sql, api, table, kind):
    values = [*VALUES[kind], *[None] * 5]
    random.Random(1).shuffle(values)
    schema = schema_of("id", id="long", k="long", v=kind)
    api.ok("WriteRows", table, Schema=schema, Rows=[[n, 1, v] for n, v in enumerate(values)])
    create_index(api, table, "i", ["k"], ["v"])
    orders = ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS FIRST"]
    limits = [1, len(VALUES[kind])]

    def first_rows(where):
        select = f"SELECT v FROM {Engine.name_of(table)} WHERE {where}"
        parts = [
            f"SELECT {n} n, v FROM ({select} ORDER BY v {order} LIMIT {limit})"
            for n, (order, limit) in enumerate(itertools.product(orders, limits))
        ]
        return " UNION ALL ".join(parts) + " ORDER BY n, v"

    # Only the order that starts with nulls and then rises is left to Trino.
    assert sql.explain(first_rows("k = 1")).count("order=v") == 3 * len(limits)
    assert repr(sql(first_rows("k = 1"))) == repr(sql(first_rows("k > 0")))
