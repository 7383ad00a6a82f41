"""`sheaf stream`."""

import json

from cli_harness import GUARD_FAILED, MISSING
from streams import append, read
from wire import MIB


def test_a_stream_is_created_described_grown_and_removed(sheaf, table):
    assert "no stream" in sheaf.fails("stream", "read", table, status=MISSING)
    sheaf("stream", "create", table, "--shards", 2, "--retention-hours", 3)
    assert "exists already" in sheaf.fails("stream", "create", table, status=GUARD_FAILED)
    sheaf("stream", "grow", table, 5)
    assert "cannot fall" in sheaf.fails("stream", "grow", table, 4)
    assert sheaf.rows("stream", "describe", table) == [{"shards": 5, "retention_hours": 3}]
    assert sheaf("stream", "read", table) == b""
    sheaf("rm", "-r", table)
    sheaf.fails("stream", "describe", table, status=MISSING)


def test_each_line_is_a_record_however_the_file_was_saved(sheaf, api, stream):
    sheaf("stream", "put", stream, "--shard", 1, stdin=b"\xef\xbb\xbfa\r\n\r\n\n b \n\xff")
    assert read(api, stream, 1) == [b"a", b" b ", b"\xff"]
    assert "0 to 3" in sheaf.fails("stream", "put", stream, "--shard", 4, "x")
    too_long = b"fits\n" + b"x" * (5 * MIB)
    assert "after 1 records" in sheaf.fails("stream", "put", stream, "--shard", 2, stdin=too_long)


def test_more_lines_than_a_request_takes_come_back_in_order(sheaf, stream):
    lines = b"".join(b"%d\n" % n for n in range(10_001))
    sheaf("stream", "put", stream, "--key", "one", stdin=lines)
    assert sheaf("stream", "read", stream, "--data") == lines


def test_reading_starts_and_stops_where_it_is_told(sheaf, api, stream):
    sheaf("stream", "put", stream, "--shard", 3, "--key", "k", "a", "b")
    append(api, stream, b"\xff", ShardId=0, ClientInfo="aQ==")
    binary, *texts = sheaf.rows("stream", "read", stream)
    arrived = binary.pop("arrived")["$time"]
    assert binary == {"shard": 0, "sequence": 1, "client_info": "i", "data": {"$blob": "/w=="}}
    assert [(it["sequence"], it["key"], it["data"]) for it in texts] == [
        (1, "k", "a"),
        (2, "k", "b"),
    ]
    for flags, expected in [
        (["--from", arrived], b"\xff\n"),
        (["--from", "latest"], b""),
        (["--from", "2020-01-02"], b"\xff\na\nb\n"),
        (["--shard", 3, "--from", 2], b"b\n"),
        (["--limit", 2], b"\xff\na\n"),
    ]:
        assert sheaf("stream", "read", stream, "--data", *flags) == expected
    assert "--shard" in sheaf.fails("stream", "read", stream, "--from", 2)
    assert "earliest" in sheaf.fails("stream", "read", stream, "--from", "yesterday")


def test_following_meets_new_records_and_new_shards(sheaf, api, stream):
    append(api, stream, b"first", ShardId=0)
    with sheaf.start("stream", "read", stream, "--follow", "--limit", 3) as follower:
        try:
            assert json.loads(follower.stdout.readline())["data"] == "first"
            api.ok("UpdateStream", stream, ShardCount=5)
            for shard in (4, 0):
                append(api, stream, b"later", ShardId=shard)
                assert json.loads(follower.stdout.readline())["shard"] == shard
            assert follower.wait(60) == 0
        finally:
            follower.kill()
