"""INSERT from Trino."""

import pytest
from tables import schema_of
from trino.exceptions import TrinoUserError
from wire import get, names_of, put

TRIPS = schema_of("Car", "day", Car="string", day="string", month="long", km="double")


@pytest.fixture
def trips(api, table, table_name):
    api.ok("SetSchema", table, Schema=TRIPS)
    return f"v3io.bigdata.{table_name}"


def test_every_type_is_stored_as_other_clients_store_it(sql, api, table, table_name):
    types = {"k": "long", "s": "string", "x": "double", "ok": "boolean", "at": "timestamp"}
    api.ok("SetSchema", table, Schema=schema_of("k", **types, nothing="null"))
    schema = api.ok("GetSchema", table)
    assert sql(f"""INSERT INTO v3io.bigdata.{table_name} VALUES
        (-7, 'é''"😀\\', nan(), true, TIMESTAMP '1969-12-31 23:59:59.250', NULL),
        (8, NULL, 3, NULL, NULL, NULL)""") == [(2,)]
    assert api.ok("GetItem", table + "-7")["Item"] == {
        "k": {"N": "-7"},
        "s": {"S": "é'\"😀\\"},
        "x": {"N": "nan"},
        "ok": {"BOOL": True},
        "at": {"TS": "-1:250000000"},
    }
    assert api.ok("GetItem", table + "8")["Item"] == {"k": {"N": "8"}, "x": {"N": "3.0"}}
    assert api.ok("GetSchema", table) == schema
    with pytest.raises(TrinoUserError, match="'nothing' has the type null"):
        sql(f"INSERT INTO v3io.bigdata.{table_name} (k, nothing) VALUES (9, 'x')")


def test_a_row_takes_the_place_of_one_with_its_key(sql, api, table, trips):
    put(api, table + "a.1", Car="a", day="1", month=3, km=5.5, photo=b"kept")
    sql(f"INSERT INTO {trips} (km, day, car) VALUES (7, '1', 'a')")
    assert get(api, table + "a.1") == {"Car": "a", "day": "1", "km": 7.0, "photo": b"kept"}


def test_rows_go_to_their_partitions_and_buckets(sql, api, table, table_name):
    schema = TRIPS | {"hashingBucketNum": 64}
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["month"], Rows=[["j", "a", 1, 1.0]])
    trips = f"v3io.bigdata.{table_name}"
    sql(f"INSERT INTO {trips} VALUES ('k', 'a', 3, 1), ('k', '20180101', NULL, 2)")
    assert names_of(api.scan(table + "month=3/")) == ["k_42.a"]
    assert names_of(api.scan(table + "month=null/")) == ["k_25.20180101"]
    assert sql(f"SELECT day FROM {trips} WHERE car = 'k' ORDER BY km") == [("a",), ("20180101",)]


def test_many_batches_are_written_and_many_pages_read(sql, trips):
    assert sql(f"""INSERT INTO {trips}
        SELECT 'car' || CAST(a AS varchar), lpad(CAST(b AS varchar), 200, '0'), a, b
        FROM UNNEST(sequence(1, 300)) x(a), UNNEST(sequence(1, 100)) y(b)""") == [(30_000,)]
    found = sql(f"SELECT count(DISTINCT car || day), sum(month), sum(km) FROM {trips}")
    assert found == [(30_000, 100 * 45_150, 300 * 5050)]
    assert sql(f"SELECT count(*) FROM {trips}") == [(30_000,)]
    # One split, which takes several pages to reach its limit.
    assert sql(f"SELECT count(DISTINCT car || day) FROM (TABLE {trips} LIMIT 25000)") == [(25_000,)]
    assert sql.stats["processedRows"] < 26_000


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("VALUES ('a', '1', 1, 1), (NULL, '1', 1, 1)", "NULL value not allowed.*car"),
        ("VALUES ('a', '1', 1, 1), ('a', '', 1, 1)", '"day" should not be empty'),
        ("VALUES ('a', '1', 1, 1), ('a/b', '1', 1, 1)", "the key cannot name an item"),
        ("VALUES ('a', '1', 1, 1) UNION ALL TABLE {}", "cannot read that table.*copy them"),
    ],
)
def test_a_refused_insert_says_why_and_writes_nothing(sql, api, table, trips, rows, message):
    with pytest.raises(TrinoUserError, match=message):
        sql(f"INSERT INTO {trips} {rows.format(trips)}")
    assert api.scan(table, "Query") == []
