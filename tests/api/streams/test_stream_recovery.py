"""Streams through crashes, backups, damage and the passing of time."""

import random
import struct
from contextlib import closing

import checks
import pytest
import wire
from harness import ROOT, Api, rounds
from metrics import metric
from row_groups import eventually
from streams import ILLEGAL_LOCATION, Ledger, append, create, data_of, read, records_from, seek
from wire import KIB, MIB, error_of

from tests.upgrade import streams_sample
from tests.upgrade.answers import restored

STREAM = "/bigdata/events/"
ITEMS, RECORDS = 2, 0x32
HOUR = 3600 * 10**9


def backup_of(server):
    with closing(Api(server.url)) as api:
        return checks.Rows(api.request("GET", "/_/backup").body)


def test_no_power_cut_loses_an_acknowledged_record_or_leaves_a_gap(start_server):
    server, ledger = start_server(fault="power-cut"), Ledger(STREAM)
    create(Api(server.url), STREAM, 2)
    with ledger.writing(*[server] * 4):
        for _ in range(rounds(5)):
            wanted = len(ledger.acknowledged) + 200
            eventually(lambda: ledger.has_grown_to(wanted))  # noqa: B023
            server.kill()
            server.start()
        wanted = len(ledger.acknowledged) + 50
        eventually(lambda: ledger.has_grown_to(wanted) and ledger.seen)
    ledger.verify(Api(server.url))
    server.stop()
    checks.assert_whole(server)


@pytest.mark.embedded
def test_the_first_stream_raises_the_format_mark(start_server):
    server = start_server()
    api, mark = Api(server.url), server.data / "FORMAT"
    wire.write(api, "/bigdata/taken/")
    assert api.call("CreateStream", "/bigdata/taken/").status == 409
    assert mark.read_text() == "sheaf 1\n"
    create(api, STREAM)
    assert mark.read_text() == "sheaf 2\n"


def test_a_restored_stream_goes_on_where_it_was(start_server, restore):
    server = start_server()
    api, sent = Api(server.url), [b"a", random.Random(0).randbytes(2 * MIB), b"c"]
    create(api, STREAM, 3, RetentionPeriodHours=5)
    append(api, STREAM, *sent, ShardId=2)
    location = seek(api, STREAM, 2, "SEQUENCE", StartingSequenceNumber=2)
    records = records_from(api, STREAM, 2, location)
    assert [metric(api, f"sheaf_stream_records_{it}_total") for it in ("written", "read")] == [3, 2]

    api = Api(restore(backup_of(server)).start().url)
    assert api.ok("DescribeStream", STREAM) == {"ShardCount": 3, "RetentionPeriodHours": 5}
    assert records_from(api, STREAM, 2, location) == records
    assert append(api, STREAM, b"d", ShardId=2) == [(2, 4)]
    assert read(api, STREAM, 2) == [*sent, b"d"]


@pytest.mark.parametrize("damage", ["lost", "cut"])
def test_missing_records_are_reported_and_never_passed_over(start_server, restore, damage):
    server = start_server()
    api = Api(server.url)
    create(api, STREAM)
    for data in (b"a", b"b", b"c"):
        append(api, STREAM, data)
    rows = backup_of(server)
    middle = rows.keys_in(RECORDS)[1]
    row = rows.pop(middle)
    if damage == "cut":
        rows[middle] = row[:-1]
    damaged = restore(rows)
    status, output, errors = checks.run("check", *damaged.location)
    assert status != 0 and "bigdata/events/0" in output + errors
    api = Api(damaged.start().url)
    assert api.call("GetRecords", STREAM + "0", Location=seek(api, STREAM)).status == 500
    assert read(api, STREAM, 0, "SEQUENCE", StartingSequenceNumber=3) == [b"c"]


def test_old_records_are_trimmed_and_deleted_ones_freed(start_server, restore):
    server = start_server()
    api, noise = Api(server.url), random.Random(0).randbytes
    create(api, STREAM, RetentionPeriodHours=1)
    append(api, STREAM, *[noise(20 * KIB) for _ in range(200)])
    append(api, STREAM, b"recent")
    old, recent = seek(api, STREAM), seek(api, STREAM, 0, "SEQUENCE", StartingSequenceNumber=201)

    # All but the last record now seem to have arrived two hours ago.
    rows = backup_of(server)
    *chunks, _ = rows.keys_in(RECORDS)
    arrival = rows[chunks[0]][2:10]
    earlier = struct.pack("<q", struct.unpack("<q", arrival)[0] - 2 * HOUR)
    for key in [*chunks, *rows.keys_in(ITEMS)]:
        rows[key] = rows[key].replace(arrival, earlier)
    aged = restore(rows).start()
    api = Api(aged.url)
    eventually(lambda: len(backup_of(aged).keys_in(RECORDS)) == 1)
    eventually(lambda: aged.stored_bytes() < 2 * MIB)
    assert metric(api, "sheaf_stream_records_trimmed_total") == 200
    assert error_of(api.call("GetRecords", STREAM + "0", Location=old)) == ILLEGAL_LOCATION
    assert data_of(records_from(api, STREAM, 0, recent)) == [b"recent"]
    assert read(api, STREAM) == read(api, STREAM, 0, "SEQUENCE", StartingSequenceNumber=5)

    wire.delete(api, STREAM + "0")
    eventually(lambda: not backup_of(aged).keys_in(RECORDS))
    append(api, STREAM, b"again")
    api.ok("DropTable", STREAM)
    eventually(lambda: not backup_of(aged).keys_in(RECORDS))
    aged.stop()
    checks.assert_whole(aged)


def test_the_stream_of_format_2s_sample_opens_whole(start_server):
    server = restored(ROOT / "tests/upgrade/format-2-streams", start_server)
    checks.assert_whole(server)
    api = Api(server.start().url)
    assert api.ok("DescribeStream", STREAM) == {"ShardCount": 3, "RetentionPeriodHours": 5}
    records = records_from(api, STREAM, 2, seek(api, STREAM, 2))
    assert data_of(records) == streams_sample.DATA
    assert all(streams_sample.TAGS.items() <= it.items() for it in records)
    assert append(api, STREAM, b"next", ShardId=2) == [(2, 4)]
