"""Streams through the published `v3io` SDK and storey, and through sheafdb."""

import json
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import pytest
import sheafdb
import storey
import v3io.dataplane
from cli_harness import Cli
from manual import blocks
from sheafdb import NewRecord, Position
from streams import create, read
from v3io.dataplane.response import HttpResponseError


def test_the_v3io_sdk_from_creation_to_deletion(endpoint, access_key, table_name):
    with closing(v3io.dataplane.Client(endpoint=endpoint, access_key=access_key)) as client:
        streams, place = client.stream, ("bigdata", f"{table_name}/inner/events")
        assert streams.create(*place, shard_count=2, retention_period_hours=3).status_code == 204
        streams.update(*place, shard_count=3)
        described = streams.describe(*place).output
        assert (described.shard_count, described.retention_period_hours) == (3, 3)

        records = [
            {"shard_id": 2, "data": "first", "client_info": b"\0info", "partition_key": "k"},
            {"shard_id": 9, "data": "lost"},
            {"shard_id": 2, "data": b"\xff"},
        ]
        written = streams.put_records(*place, records).output
        assert written.failed_record_count == 1
        assert [(it.sequence_number, it.error_code) for it in written.records] == [
            (1, None),
            (None, -34),
            (2, None),
        ]

        def fetch(seek_type, limit=None, **options):
            location = streams.seek(*place, 2, seek_type, **options).output.location
            return streams.get_records(*place, 2, location, limit=limit).output

        page = fetch("EARLIEST", limit=1)
        [first] = page.records
        assert (first.data, first.client_info, first.partition_key) == (b"first", b"\0info", "k")
        assert page.records_behind_latest == 1
        assert [it.data for it in fetch("SEQUENCE", starting_sequence_number=2).records] == [
            b"\xff"
        ]
        moment = {"timestamp_sec": first.arrival_time_sec, "timestamp_nsec": 0}
        assert [len(it.records) for it in (fetch("TIME", **moment), fetch("LATEST"))] == [2, 0]
        [shard] = client.container.list(*place).output.contents
        assert shard.last_sequence_id == 2

        client.kv.put(*place, "group-state.json", {"state": "{}"})
        streams.delete(*place)
        with pytest.raises(HttpResponseError, match="ResourceNotFoundException"):
            streams.describe(*place)


@pytest.mark.parametrize("exists", [False, True])
def test_storey_writes_each_keys_events_in_order(api, endpoint, access_key, table, exists):
    if exists:
        create(api, table, 2)
    driver = storey.V3ioDriver(endpoint, access_key)
    target = storey.StreamTarget(driver, table.strip("/"), sharding_func="user", shards=3)
    flow = storey.build_flow([storey.SyncEmitSource(), target]).run()
    events = [{"user": n % 6, "n": n} for n in range(100)]
    for event in events:
        flow.emit(dict(event))
    flow.terminate()
    flow.await_termination()
    shards = api.ok("DescribeStream", table)["ShardCount"]
    assert shards == (2 if exists else 3)
    for shard in range(shards):
        expected = [event for event in events if event["user"] % shards == shard]
        assert [json.loads(data) for data in read(api, table, shard)] == expected


def test_sheafdb_creates_grows_and_drops_only_streams(db, table_name):
    stream = db.stream("bigdata", f"{table_name}/s")
    with pytest.raises(sheafdb.NotFoundError):
        stream.read(0)
    stream.create(2, retention_hours=5).grow(3)
    with pytest.raises(sheafdb.AlreadyExistsError):
        stream.create()
    assert stream.create(exist_ok=True).describe() == sheafdb.StreamDescription(3, 5)
    directory = db.stream("bigdata", table_name)
    for refused in (directory.drop, lambda: directory.create(exist_ok=True)):
        with pytest.raises(sheafdb.InvalidArgumentError, match="no stream"):
            refused()
    stream.drop()
    stream.drop(missing_ok=True)
    with pytest.raises(sheafdb.NotFoundError):
        stream.drop()


def test_sheafdb_reads_from_wherever_it_is_told(db, table_name):
    stream = db.stream("bigdata", table_name).create()
    assert list(stream.read(0)) == []
    assert stream.put("é", key="k", client_info=b"i") == Position(0, 1)
    assert stream.put_many(b"%d" % n for n in range(2, 1201))[-1] == Position(0, 1200)
    first, second, *rest = stream.read(0)
    assert (first.data.decode(), first.key, first.client_info) == ("é", "k", b"i")
    assert (second.key, second.client_info, len(rest)) == (None, None, 1198)
    assert abs(datetime.now(UTC) - first.arrived).total_seconds() < 600
    assert list(stream.read(0, second.arrived)) == list(stream.read(0, 2)) == [second, *rest]
    with pytest.raises(ValueError, match="earliest"):
        stream.read(0, "first")


def test_sheafdb_follows_a_shard_from_before_its_first_record(db, table_name):
    stream = db.stream("bigdata", table_name).create(2)
    stream.put("old", shard=0)
    followers = [stream.read(shard, "latest", follow=True, pause=0.01) for shard in (0, 1)]
    for data in (b"a", b"b"):
        stream.put_many([NewRecord(data, shard=shard) for shard in (0, 1)])
        assert [it.data for follower in followers for it in islice(follower, 1)] == [data] * 2


def test_sheafdb_tells_of_each_record_that_was_left_out(db, table_name):
    stream = db.stream("bigdata", table_name).create()
    with pytest.raises(sheafdb.InvalidArgumentError, match="no shard 1"):
        stream.put("x", shard=1)
    with pytest.raises(sheafdb.BatchError) as raised:
        stream.put_many(["kept", NewRecord("x", shard=1)])
    assert [failure.index for failure in raised.value.failures] == [1]
    with pytest.raises(TypeError):
        stream.put_many("not a list")
    assert [it.data for it in stream.read(0)] == [b"kept"]


def test_the_guides_program_prints_what_it_shows(start_server):
    [program], [shown] = (blocks("docs/guides/streams.md", kind) for kind in ("python", "text"))
    environment = Cli(start_server().url).environment
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
        == shown
    )
