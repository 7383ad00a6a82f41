"""Streams, and the time to live."""

import base64
import struct
import time
from decimal import Decimal

import pytest
from checks import xxh3
from dynamodb_harness import INVALID, NOT_FOUND, Stream, index, item, raises, stream_of, values
from row_groups import eventually

OFF = {"StreamSpecification": {"StreamEnabled": False}}


def summary(records):
    return [(r["eventName"], r["dynamodb"]["Keys"]["pk"]["S"]) for r in records]


def test_each_change_is_one_record_whatever_the_operation(client, make_table, streams):
    table = make_table(**stream_of("NEW_AND_OLD_IMAGES"))
    stream = Stream(streams, table)
    table.update_item(Key=item(pk="a"), UpdateExpression="SET n = :n", **values(n=1))
    table.put(pk="a", n=1)
    table.update_item(Key=item(pk="a"), UpdateExpression="REMOVE absent")
    table.delete_item(Key=item(pk="absent"))
    table.put(pk="a", n=2)
    check = {"TableName": table.name, "Key": item(pk="a"), "ConditionExpression": "n <> pk"}
    put = {"TableName": table.name, "Item": item(pk="b")}
    client.transact_write_items(TransactItems=[{"ConditionCheck": check}, {"Put": put}])
    table.delete_item(Key=item(pk="a"))

    records = stream.take(4)
    assert summary(records) == [("INSERT", "a"), ("MODIFY", "a"), ("INSERT", "b"), ("REMOVE", "a")]
    modified = records[1]["dynamodb"]
    assert (modified["OldImage"], modified["NewImage"]) == (item(pk="a", n=1), item(pk="a", n=2))
    assert modified["SizeBytes"] == 3 + 6 + 6
    assert modified["ApproximateCreationDateTime"].microsecond == 0
    assert abs(modified["ApproximateCreationDateTime"].timestamp() - time.time()) < 300
    assert "OldImage" not in records[0]["dynamodb"] and "NewImage" not in records[3]["dynamodb"]
    assert {(r["eventSource"], r["awsRegion"]) for r in records} == {("aws:dynamodb", "us-east-1")}
    assert len({record["eventID"] for record in records}) == 4
    assert not any("userIdentity" in record for record in records)
    numbers = [record["dynamodb"]["SequenceNumber"] for record in records]
    assert numbers == sorted(numbers) and {len(str(int(number))) for number in numbers} == {21}


@pytest.mark.parametrize(
    ("view", "images"),
    [("KEYS_ONLY", []), ("NEW_IMAGE", ["NewImage"]), ("OLD_IMAGE", ["OldImage"])],
)
def test_a_record_has_its_keys_and_the_images_of_its_view(make_table, streams, view, images):
    table = make_table({"pk": "B", "sk": "N"}, **stream_of(view))
    key = {"pk": b"\0.%41/\xff" * 100, "sk": Decimal("-1.5e-20")}
    table.put(**key, n=1)
    table.put(**key, n=2)
    record = Stream(streams, table).take(2)[1]["dynamodb"]
    assert record["Keys"] == table.get_item(Key=item(**key), ProjectionExpression="pk, sk")["Item"]
    assert record["StreamViewType"] == view
    assert [name for name in record if name.endswith("Image")] == images


def test_each_kind_of_iterator(make_table, streams):
    table = make_table(**stream_of("KEYS_ONLY"))
    stream = Stream(streams, table)
    for pk in "abc":
        table.put(pk=pk)
    second = stream.take(3)[1]["dynamodb"]["SequenceNumber"]
    latest = stream.iterator("LATEST")
    empty = streams.get_records(ShardIterator=latest)
    assert empty["Records"] == [] and empty["NextShardIterator"]
    table.put(pk="d")
    first = stream.shard["SequenceNumberRange"]["StartingSequenceNumber"]
    for iterator, expected in (
        (latest, "d"),
        (latest, "d"),
        (stream.iterator("AT_SEQUENCE_NUMBER", SequenceNumber=second), "bcd"),
        (stream.iterator("AFTER_SEQUENCE_NUMBER", SequenceNumber=second), "cd"),
        (stream.iterator("AT_SEQUENCE_NUMBER", SequenceNumber=first), "abcd"),
        (stream.iterator("AT_TIMESTAMP", Timestamp=1), "abcd"),
    ):
        assert [pk for _, pk in summary(stream.take(len(expected), iterator))] == list(expected)
    assert len(streams.get_records(ShardIterator=stream.iterator(), Limit=2)["Records"]) == 2
    for kind, members in (
        ("AT_SEQUENCE_NUMBER", {}),
        ("AFTER_SEQUENCE_NUMBER", {"SequenceNumber": "x" * 21}),
        ("LATEST", {"SequenceNumber": second}),
        ("TRIM_HORIZON", {"SequenceNumber": second}),
    ):
        with raises():
            stream.iterator(kind, **members)
    with raises(NOT_FOUND):
        streams.get_shard_iterator(
            StreamArn=stream.arn, ShardId="x" * 28, ShardIteratorType="LATEST"
        )
    for members in ({"ShardIterator": latest[:-2]}, {"ShardIterator": latest, "Limit": 1001}):
        with raises():
            streams.get_records(**members)


def test_a_shard_has_no_children(make_table, streams):
    stream = Stream(streams, make_table(**stream_of("KEYS_ONLY")))
    children = {"Type": "CHILD_SHARDS", "ShardId": stream.shard["ShardId"]}
    reply = streams.describe_stream(StreamArn=stream.arn, ShardFilter=children)
    assert reply["StreamDescription"]["Shards"] == []
    for bad in ({}, children | {"Type": "PARENTS"}, {"Type": "CHILD_SHARDS"}):
        with raises():
            streams.describe_stream(StreamArn=stream.arn, ShardFilter=bad)


def issued_earlier(iterator, minutes):
    """An iterator is a checksum, and then a table's id, three times and the table's name."""
    fields = bytearray(base64.urlsafe_b64decode(iterator + "==")[4:])
    [issued] = struct.unpack_from("<q", fields, 24)
    struct.pack_into("<q", fields, 24, issued - minutes * 60 * 10**9)
    checksum = xxh3(bytes(fields), xxh3(b"shard iterator")) % 2**32
    return base64.urlsafe_b64encode(struct.pack("<I", checksum) + fields).decode().rstrip("=")


def test_an_iterator_lasts_15_minutes(make_table, streams):
    iterator = Stream(streams, make_table(**stream_of("KEYS_ONLY"))).iterator()
    assert streams.get_records(ShardIterator=issued_earlier(iterator, 14))["Records"] == []
    with raises("ExpiredIteratorException"):
        streams.get_records(ShardIterator=issued_earlier(iterator, 16))


def test_a_page_of_records_ends_at_1_mb(make_table, streams):
    table = make_table(**stream_of("NEW_IMAGE"))
    table.put_all({"pk": str(i), "pad": "x" * 200_000} for i in range(8))
    stream = Stream(streams, table)
    stream.take(8)
    assert len(streams.get_records(ShardIterator=stream.iterator())["Records"]) == 6


def test_a_disabled_stream_stays_readable_and_the_next_has_a_new_arn(make_table, streams):
    table = make_table()
    with raises():
        table.update_table(**OFF)
    table.put(pk="before")
    table.update_table(**stream_of("NEW_IMAGE"))
    with raises(INVALID, "already"):
        table.update_table(**stream_of("KEYS_ONLY"))
    described = table.describe()
    assert described["StreamSpecification"] == stream_of("NEW_IMAGE")["StreamSpecification"]
    assert described["LatestStreamArn"] == "{TableArn}/stream/{LatestStreamLabel}".format(
        **described
    )
    first = Stream(streams, table)
    assert 28 <= len(first.shard["ShardId"]) <= 65
    assert "EndingSequenceNumber" not in first.shard["SequenceNumberRange"]
    early = first.iterator()
    table.put(pk="first")
    assert "StreamSpecification" not in table.update_table(**OFF)["TableDescription"]
    table.put(pk="between")
    table.update_table(**stream_of("KEYS_ONLY"))
    table.put(pk="second")

    second = Stream(streams, table)
    assert second.arn != first.arn
    assert summary(second.take(1)) == [("INSERT", "second")]
    closed = streams.describe_stream(StreamArn=first.arn)["StreamDescription"]
    assert (closed["StreamStatus"], closed["StreamViewType"]) == ("DISABLED", "NEW_IMAGE")
    [record] = first.take_all(early)
    assert first.take_all(first.iterator()) == [record]
    assert record["dynamodb"]["NewImage"] == item(pk="first")
    ending = closed["Shards"][0]["SequenceNumberRange"]["EndingSequenceNumber"]
    assert record["dynamodb"]["SequenceNumber"] <= ending

    page = streams.list_streams(TableName=table.name, Limit=1)
    assert [each["StreamArn"] for each in page["Streams"]] == [first.arn]
    rest = streams.list_streams(TableName=table.name, ExclusiveStartStreamArn=first.arn)
    assert [each["StreamArn"] for each in rest["Streams"]] == [second.arn]
    assert "LastEvaluatedStreamArn" not in rest
    anywhere = streams.list_streams(ExclusiveStartStreamArn=page["LastEvaluatedStreamArn"], Limit=1)
    assert anywhere["Streams"] == rest["Streams"]
    table.delete_table()
    with raises(NOT_FOUND):
        streams.get_records(ShardIterator=early)


def test_a_position_that_has_aged_out_is_refused(make_table, streams, api):
    table = make_table(**stream_of("KEYS_ONLY"))
    stream = Stream(streams, table)
    table.put(pk="a")
    table.put(pk="b")
    first = stream.take(2)[0]["dynamodb"]["SequenceNumber"]
    iterator = stream.iterator("AT_SEQUENCE_NUMBER", SequenceNumber=first)
    api.ok("SetTable", f"/bigdata/{table.name}/", KeepChangesFor=1)
    eventually(lambda: not streams.get_records(ShardIterator=stream.iterator())["Records"])
    with raises("TrimmedDataAccessException"):
        streams.get_records(ShardIterator=iterator)
    with raises("TrimmedDataAccessException"):
        stream.iterator("AT_SEQUENCE_NUMBER", SequenceNumber=first)


def time_to_live(table, name, enabled=True):
    given = {"AttributeName": name, "Enabled": enabled}
    reply = table.update_time_to_live(TimeToLiveSpecification=given)
    assert reply["TimeToLiveSpecification"] == given


def test_the_time_to_live_is_switched_one_step_at_a_time(make_table):
    table = make_table()

    def status():
        return table.describe_time_to_live()["TimeToLiveDescription"]

    assert status() == {"TimeToLiveStatus": "DISABLED"}
    with raises(INVALID, "already disabled"):
        time_to_live(table, "ends", False)
    time_to_live(table, "ends")
    assert status() == {"TimeToLiveStatus": "ENABLED", "AttributeName": "ends"}
    for name, enabled in (("ends", True), ("other", True), ("other", False)):
        with raises():
            time_to_live(table, name, enabled)
    time_to_live(table, "ends", False)
    time_to_live(table, "other")
    assert status()["AttributeName"] == "other"


def test_due_items_are_deleted_from_the_table_and_its_indexes(make_table, streams):
    table = make_table(
        {"pk": "S", "g": "S"}, GlobalSecondaryIndexes=[index("gsi", "g")], **stream_of("OLD_IMAGE")
    )
    now = int(time.time())
    staying = {
        "later": now + 3600,
        "ancient": now - 6 * 365 * 86400,
        "millis": now * 1000,
        "text": str(now - 5),
        "set": {now - 5},
    }
    table.put_all({"pk": pk, "g": "x", "ends": ends} for pk, ends in staying.items())
    table.put(pk="existing", g="x", ends=now - 5)
    table.put(pk="renewed", g="x", ends=now + 3600)
    time_to_live(table, "ends")
    table.put(pk="fraction", g="x", ends=now + Decimal("1.5"))
    # An item that is written again is safe, even if it was due, and was deleted in between.
    table.put(pk="renewed", g="x", ends=now + 1)
    table.put(pk="renewed", g="x", ends=now + 3600)
    table.put(pk="last", g="x", ends=now + 2)

    expected = {*staying, "renewed"}
    eventually(lambda: {row["pk"] for row in table.rows()} == expected)
    assert {row["pk"] for row in table.rows(IndexName="gsi")} == expected
    stream = Stream(streams, table)
    table.update_table(**OFF)
    removals = [r for r in stream.take_all(stream.iterator()) if r["eventName"] == "REMOVE"]
    assert {pk for _, pk in summary(removals)} - {"renewed"} == {"existing", "fraction", "last"}
    for record in removals:
        assert record["userIdentity"] == {
            "Type": "Service",
            "PrincipalId": "dynamodb.amazonaws.com",
        }
        assert record["dynamodb"]["OldImage"]["g"] == {"S": "x"}
