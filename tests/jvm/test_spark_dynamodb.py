"""One table through boto3 and Spark."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from dynamodb_harness import Stream, Table, connect, index, plain, stream_of


@pytest.fixture
def client(endpoint, access_key):
    return connect(endpoint, access_key)


def test_spark_reads_what_boto3_wrote(client, t, table_name, sheaf):
    orders = Table.create(client, {"pk": "S", "sk": "N"}, TableName=table_name)
    price = Decimal("12345678901234567.89")
    orders.put(pk="a.b/é", sk=10, price=price, n=2**62, paid=True, raw=b"\0\xff", to={"zip": [1]})
    orders.put(pk="a.b/é", sk=Decimal("-0.5"), price=3)
    sheaf("schema", f"bigdata/{table_name}", "--infer", "--save")

    found = t.read().where("pk = 'a.b/é'").orderBy("sk").collect()
    assert [tuple(row[name] for name in ("sk", "price", "n", "paid", "raw")) for row in found] == [
        (Decimal("-0.5"), 3, None, None, None),
        (10, price, 2**62, True, b"\0\xff"),
    ]
    assert json.loads(found[1]["to"]) == {"zip": [1]}
    assert t.read().where("sk > 0").count() == 1


def test_boto3_reads_what_spark_wrote(client, spark, table_name):
    name = f"v3io.bigdata.{table_name}"
    spark.sql(
        f"CREATE TABLE {name} (car string, trip long, km double, fare decimal(10, 2), "
        "at timestamp, stops array<long>) OPTIONS (key 'car', `sorting-key` 'trip')"
    )
    spark.sql(
        f"INSERT INTO {name} VALUES ('ab12', 9, 0.1, 19.90, "
        "timestamp'2024-05-06 07:08:09.5', array(1, 2)), ('ab12', 10, null, null, null, null)"
    )
    at = Decimal(datetime(2024, 5, 6, 7, 8, 9, 500_000, UTC).timestamp())
    first = {"km": Decimal("0.1"), "fare": Decimal("19.9"), "at": at, "stops": [1, 2]}
    assert Table(client, table_name).where("car = :car", car="ab12") == [
        {"car": "ab12", "trip": 9} | first,
        {"car": "ab12", "trip": 10},
    ]


def test_a_write_by_spark_shows_in_the_index_and_the_stream(client, t, table_name, access_key):
    orders = Table.create(
        client,
        {"pk": "S", "sk": "N", "city": "S"},
        TableName=table_name,
        GlobalSecondaryIndexes=[index("by_city", "city")],
        **stream_of("NEW_IMAGE"),
    )
    t.write("pk string, sk decimal(5, 1), city string", [("a", 1.5, "Oslo")], columnUpdate=True)
    row = {"pk": "a", "sk": Decimal("1.5"), "city": "Oslo"}
    assert orders.where("city = :city", {"IndexName": "by_city"}, city="Oslo") == [row]
    streams = connect(client.meta.endpoint_url, access_key, service="dynamodbstreams")
    [record] = Stream(streams, orders).take(1)
    assert (record["eventName"], plain(record["dynamodb"]["NewImage"])) == ("INSERT", row)
