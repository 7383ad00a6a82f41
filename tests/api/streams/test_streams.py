"""Creating streams, and writing and reading their records."""

import base64
import random
from collections import Counter

import pytest
import wire
import xxhash
from streams import (
    BAD_MEMBER,
    FEWER_SHARDS,
    ILLEGAL_LOCATION,
    IN_USE,
    NO_RESOURCE,
    NO_SUCH_SHARD,
    NOT_STREAM,
    append,
    create,
    data_of,
    read,
    record,
    records_from,
    seek,
)
from wire import KIB, MIB, error_of

ON_A_STREAM = {
    "DescribeStream": {},
    "UpdateStream": {"ShardCount": 9},
    "PutRecords": {"Records": [record(b"x")]},
    "Seek": {"ShardId": 0, "Type": "LATEST"},
    "GetRecords": {"ShardId": 0, "Location": "AAAA"},
}


@pytest.mark.parametrize(
    ("members", "described"),
    [
        ({}, (1, 24)),
        ({"ShardCount": None, "RetentionPeriodHours": 0}, (1, 24)),
        ({"ShardCount": 4096, "RetentionPeriodHours": 8784}, (4096, 8784)),
    ],
)
def test_a_stream_is_made_with_its_parents(api, table, members, described):
    assert api.call("CreateStream", table + "a/b", **members).status == 204
    assert tuple(api.ok("DescribeStream", table, StreamName="a/b").values()) == described
    for taken in [table + "a/b/", table + "a", "/bigdata"]:
        assert error_of(api.call("CreateStream", taken)) == IN_USE


@pytest.mark.parametrize(
    "members",
    [{"ShardCount": n} for n in (0, 4097, 1.5)] + [{"RetentionPeriodHours": n} for n in (-1, 8785)],
)
def test_a_bad_definition_makes_nothing(api, table, members):
    reply = api.call("CreateStream", table, **members)
    assert error_of(reply) == BAD_MEMBER and next(iter(members)) in reply.json["Detail"]
    assert api.request("HEAD", table).status == 404


def test_only_a_stream_takes_a_streams_functions(api, table):
    for expected in [NO_RESOURCE, NOT_STREAM]:
        for function, members in ON_A_STREAM.items():
            assert error_of(api.call(function, table, **members)) == expected
        assert api.request("HEAD", table).status == (404 if expected == NO_RESOURCE else 200)
        wire.write(api, table)


def test_a_stream_and_a_declared_table_never_share_a_directory(api, stream):
    key, column = {"name": "k", "type": "string"}, {"name": "p", "type": "long"}
    assert error_of(api.call("CreateTable", stream, Key=key)) == wire.NOT_EMPTY
    api.ok("CreateTable", stream + "t", Key=key, PartitionBy=[column])
    assert error_of(api.call("CreateStream", stream + "t/p=1")) == BAD_MEMBER


def test_records_come_back_as_they_were_sent(api, stream):
    sent = [
        record(b"", ClientInfo="", PartitionKey=""),
        record(bytes(range(256)), ClientInfo="AAE=", PartitionKey='é"\n'),
        record(b"bare"),
    ]
    nulls = {"ClientInfo": None, "PartitionKey": None}
    reply = api.ok("PutRecords", stream, Records=[nulls | it | {"ShardId": 2} for it in sent])
    places = [{"SequenceNumber": n, "ShardId": 2} for n in (1, 2, 3)]
    assert reply == {"FailedRecordCount": 0, "Records": places}
    location = api.ok("SeekShard", stream + "2/", Type="EARLIEST")["Location"]
    assert base64.b64decode(location, validate=True)
    got = api.ok("GetRecords", stream + "2", Location=location, Limit=0)["Records"]
    assert [it.pop("SequenceNumber") for it in got] == [1, 2, 3]
    assert len({(it.pop("ArrivalTimeSec"), it.pop("ArrivalTimeNSec")) for it in got}) == 1
    assert got == sent


def test_a_shard_out_of_range_fails_its_record_alone(api, stream):
    records = [record(b"x", ShardId=shard) for shard in (3, 4, -1, 3)]
    reply = api.ok("PutRecords", stream, Records=records)
    assert reply["FailedRecordCount"] == 2
    outcomes = [it.get("SequenceNumber") or it["ErrorMessage"] for it in reply["Records"]]
    assert outcomes == [1, NO_SUCH_SHARD[2], NO_SUCH_SHARD[2], 2]
    for shard in (4, -1):
        assert error_of(api.call("Seek", f"{stream}{shard}", Type="LATEST")) == NO_SUCH_SHARD
    assert error_of(api.call("Seek", stream, Type="LATEST")) == BAD_MEMBER


BAD_RECORDS = {
    "no data": {},
    "no object": "eA==",
    "unpadded": {"Data": "eA"},
    "not base64": {"Data": "e!=="},
    "spaced": {"Data": "eA==\n"},
    "number as key": record(b"x", PartitionKey=7),
    "fraction as shard": record(b"x", ShardId=0.5),
    "long data": record(bytes(2 * MIB + 1)),
    "long key": record(b"x", PartitionKey="k" * (KIB + 1)),
    "long info": record(b"x", ClientInfo=record(bytes(KIB + 1))["Data"]),
}


@pytest.mark.parametrize("kind", BAD_RECORDS)
def test_a_bad_record_refuses_the_whole_request(api, stream, kind):
    reply = api.call("PutRecords", stream, Records=[record(b"good"), BAD_RECORDS[kind]])
    assert error_of(reply) == BAD_MEMBER and reply.json["Detail"].startswith("record 1 ")
    assert api.scan(stream) == []


def test_a_request_has_up_to_ten_thousand_records(api, stream):
    assert append(api, stream) == []
    assert error_of(api.call("PutRecords", stream, Records=[record(b"")] * 10_001)) == BAD_MEMBER
    assert append(api, stream, *[b""] * 10_000, ShardId=0)[-1] == (0, 10_000)
    page = api.ok("GetRecords", stream + "0", Location=seek(api, stream))
    assert (len(page["Records"]), page["RecordsBehindLatest"]) == (1000, 9000)


def test_large_records_span_rows_and_fill_a_page_by_size(api, stream):
    noise = random.Random(0).randbytes
    # With 14 bytes around it, the second is exactly one row of the engine.
    sent = [noise(size) for size in (2 * MIB, MIB - 14, 5, MIB - 15, 2 * MIB, 2 * MIB, 2 * MIB)]
    append(api, stream, *sent[1:], ShardId=1)
    tags = {"PartitionKey": "k" * KIB, "ClientInfo": record(noise(KIB))["Data"]}
    append(api, stream, sent[0], ShardId=1, **tags)
    reply = api.call("GetRecords", stream + "1", Location=seek(api, stream, 1))
    assert len(reply.body) < 10**7 and reply.json["RecordsBehindLatest"] == 2
    rest = records_from(api, stream, 1, reply.json["NextLocation"])
    assert data_of(reply.json["Records"] + rest) == [*sent[1:], sent[0]]


def jump_hash(key, shards):
    state, shard, following = xxhash.xxh64_intdigest(key.encode()), 0, 0
    while following < shards:
        shard, state = following, (state * 2862933555777941757 + 1) % 2**64
        following = int((shard + 1) * (2**31 / ((state >> 33) + 1)))
    return shard


def test_a_key_keeps_its_shard_or_takes_a_new_one_as_the_stream_grows(api, stream):
    keys = [f"clé {n}" for n in range(200)]

    def shards():
        reply = api.ok("PutRecords", stream, Records=[record(b"", PartitionKey=k) for k in keys])
        return [entry["ShardId"] for entry in reply["Records"]]

    before = shards()
    assert error_of(api.call("UpdateStream", stream, ShardCount=3)) == FEWER_SHARDS
    assert error_of(api.call("UpdateStream", stream)) == BAD_MEMBER
    for count in (4, 100, 100):
        assert api.ok("UpdateStream", stream, ShardCount=count) is None
    after = shards()
    assert [before, after] == [[jump_hash(key, count) for key in keys] for count in (4, 100)]
    assert all(old == new or new >= 4 for old, new in zip(before, after, strict=True))
    assert len(read(api, stream, 0)) == before.count(0) + after.count(0)


def test_without_a_key_each_streams_shards_take_turns(api, table):
    streams, places = [table + "a", table + "b"], Counter()
    for stream in streams:
        create(api, stream, 2)
    # A large request starts on an event loop, and runs again on a worker.
    for data in [b"", bytes(100 * KIB)] * 2:
        for stream in streams:
            places[stream, append(api, stream, data, PartitionKey="")[0][0]] += 1
    assert list(places.values()) == [2] * 4


def test_seeks_and_pages_agree_with_a_list(api, stream):
    chooser, sent = random.Random(1), []
    for count in (1, 300, 2, 40, 1, 1, 257):
        batch = [chooser.randbytes(chooser.choice([0, 10, 3000])) for _ in range(count)]
        append(api, stream, *batch, ShardId=0)
        sent += batch
    records = records_from(api, stream, 0, seek(api, stream))
    assert data_of(records) == sent
    arrivals = [it["ArrivalTimeSec"] * 10**9 + it["ArrivalTimeNSec"] for it in records]

    def check(location, first):
        limit = chooser.choice([1, 2, 256, 1000])
        page = api.ok("GetRecords", stream + "0", Location=location, Limit=limit)
        end = min(first + limit, len(sent))
        assert page["Records"] == records[first:end]
        assert page["RecordsBehindLatest"] == len(sent) - end
        assert page["MSecBehindLatest"] == (arrivals[-1] - arrivals[end - 1]) // 10**6
        assert page["NextLocation"] == seek(
            api, stream, 0, "SEQUENCE", StartingSequenceNumber=end + 1
        )

    for number in [0, 1, 2, 301, 302, len(sent) + 1, *chooser.sample(range(len(sent)), 15)]:
        check(seek(api, stream, 0, "SEQUENCE", StartingSequenceNumber=number), max(number - 1, 0))
    for time in [0, *(arrival + step for arrival in set(arrivals) for step in (0, 1))]:
        moment = {"TimestampSec": time // 10**9, "TimestampNSec": time % 10**9}
        check(seek(api, stream, 0, "TIME", **moment), sum(it < time for it in arrivals))


def test_the_latest_location_reads_only_what_comes_later(api, stream):
    append(api, stream, b"old", ShardId=0)
    location = seek(api, stream, 0, "LATEST")
    assert api.ok("GetRecords", stream + "0", Location=location) == {
        "Records": [],
        "NextLocation": location,
        "MSecBehindLatest": 0,
        "RecordsBehindLatest": 0,
    }
    append(api, stream, b"new", ShardId=0)
    assert data_of(records_from(api, stream, 0, location)) == [b"new"]


@pytest.mark.parametrize(
    "members",
    [
        {},
        {"Type": "FIRST"},
        {"Type": "SEQUENCE"},
        {"Type": "SEQUENCE", "StartingSequenceNumber": 3},
        {"Type": "TIME"},
        {"Type": "TIME", "TimestampSec": 1_700_000_000_000},
        {"Type": "TIME", "TimestampSec": 1, "TimestampNSec": 10**9},
    ],
)
def test_a_bad_seek_is_refused(api, stream, members):
    append(api, stream, b"only", ShardId=0)
    assert error_of(api.call("Seek", stream + "0", **members)) == BAD_MEMBER


def test_a_forged_or_foreign_location_is_refused(api, stream):
    other = stream + "other/"
    create(api, other)
    for path, shard in [(stream, 0), (stream, 1), (other, 0)]:
        append(api, path, b"a", b"b", b"c", ShardId=shard)
    deleted = seek(api, stream)
    wire.delete(api, stream + "0")
    assert append(api, stream, b"d", b"e", b"f", ShardId=0)[0] == (0, 1)
    good = base64.b64decode(seek(api, stream))
    altered = [good[:at] + bytes([good[at] ^ 2]) + good[at + 1 :] for at in range(len(good))]
    forged = [base64.b64encode(it).decode() for it in [*altered, good[:-1], good + b"\0"]]
    for location in [deleted, seek(api, stream, 1), seek(api, other), "", "é", *forged]:
        assert error_of(api.call("GetRecords", stream + "0", Location=location)) == ILLEGAL_LOCATION
    assert read(api, stream) == [b"d", b"e", b"f"]
