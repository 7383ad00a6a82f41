"""The backend `stream`, through the published Frames client."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import wire
from frames_harness import QUIET_CLIENT
from streams import append, create, read, records_from, seek
from v3io_frames.errors import Error

pytestmark = QUIET_CLIENT


@pytest.fixture
def client(connect):
    return connect()


def frame_of(client, name, seek="earliest", **options):
    return client.read("stream", name, seek=seek, shard_id="0", **options)


def test_create_and_delete_hide_only_that_it_exists_or_is_missing(client, api, table, table_name):
    client.create("stream", f"{table_name}/plain")
    assert list(api.ok("DescribeStream", table + "plain").values()) == [1, 24]
    for shards in (3, 5):
        client.create("stream", f"{table_name}/s", shards=shards, retention_hours=2)
        assert list(api.ok("DescribeStream", table + "s").values()) == [3, 2]
    with pytest.raises(Error, match="shards must be"):
        client.create("stream", f"{table_name}/bad", shards=4097)
    for call in (client.create, client.delete):
        with pytest.raises(Error, match="no stream"):
            call("stream", table_name)
    with pytest.raises(Error, match="filter"):
        client.delete("stream", f"{table_name}/s", filter="n > 1")
    for _ in range(2):
        client.delete("stream", f"{table_name}/s")
    assert wire.directories_in(wire.listing(api, table_name)) == [f"{table_name}/plain/"]


def test_each_row_becomes_a_json_object(client, api, table, table_name):
    rows = pd.DataFrame(
        {"n": [1, 2], "x": [0.5, None], "s": [None, 'é"'], "ok": [True, False]},
        index=pd.DatetimeIndex(["2025-01-02T03:04:05.5Z", "2025-01-03T00:00:00Z"]),
    )
    with pytest.raises(Error, match="no stream"):
        client.write("stream", table_name, rows)
    create(api, table)
    for option in ({"save_mode": "updateItem"}, {"condition": "n > 0"}, {"partition_keys": ["n"]}):
        with pytest.raises(Error, match=next(iter(option))):
            client.write("stream", table_name, rows, **option)
    with pytest.raises(Error, match="row 1 "):
        client.write("stream", table_name, pd.DataFrame({"s": ["fits", "x" * 2 * wire.MIB]}))
    client.write(
        "stream", table_name, [rows, pd.DataFrame({"n": [3]}, index=pd.Index(["a"], name="k"))]
    )
    assert [json.loads(data) for data in read(api, table)] == [
        {"idx": "2025-01-02T03:04:05.5Z", "n": 1, "x": 0.5, "ok": True},
        {"idx": "2025-01-03T00:00:00Z", "n": 2, "s": 'é"', "ok": False},
        {"k": "a", "n": 3},
    ]


def test_put_appends_one_record(client, api, table, table_name):
    create(api, table)
    arguments = {"data": "text", "client_info": "i", "partition_key": "k"}
    client.execute("stream", table_name, "put", arguments)
    for command, bad in [("put", {"partition_key": "k"}), ("put", {"data": 1}), ("infer", {})]:
        with pytest.raises(Error):
            client.execute("stream", table_name, command, bad)
    [it] = records_from(api, table, 0, seek(api, table))
    assert (it["Data"], it["ClientInfo"], it["PartitionKey"]) == ("dGV4dA==", "aQ==", "k")


def test_any_records_can_be_read_as_rows(client, api, table, table_name):
    cases = [
        (b'{"a": 1, "s": "x", "ok": true}', {"a": 1.0, "s": "x", "ok": True}),
        (b'{"a": null, "deep": {"b": [1]}}', {"deep": '{"b":[1]}'}),
        (b'{"a": 1, "a": "text"}', {"a": "text"}),
        (b'{"a": 18446744073709551615}', {"a": 2.0**64}),
        (b'{"seq_number": 7, "stream_time": "t"}', {"_seq_number": 7.0, "_stream_time": "t"}),
        (b"{}", {}),
        (b"[1]", {"raw_data": "[1]"}),
        (b'{"cut', {"raw_data": '{"cut'}),
        (b"\xff", {"raw_data_base64": "/w=="}),
    ]
    create(api, table)
    assert frame_of(client, table_name).empty
    append(api, table, *[data for data, _ in cases])
    frame = frame_of(client, table_name)
    assert (frame.index.name, list(frame.index)) == ("seq_number", list(range(1, len(cases) + 1)))
    first = records_from(api, table, 0, seek(api, table))[0]
    arrival = first["ArrivalTimeSec"] * 10**9 + first["ArrivalTimeNSec"]
    assert {time.value for time in frame.pop("stream_time")} == {arrival}
    assert [row.dropna().to_dict() for _, row in frame.iterrows()] == [row for _, row in cases]


def test_a_read_starts_where_it_is_told_and_comes_in_frames(client, api, table, table_name):
    with pytest.raises(Error, match="no stream"):
        frame_of(client, table_name)
    create(api, table)
    append(api, table, *[b'{"n": %d}' % n for n in range(1, 6)])
    frames = list(frame_of(client, table_name, iterator=True, max_rows_in_msg=2))
    assert [list(frame["n"]) for frame in frames] == [[1, 2], [3, 4], [5]]
    raw = frame_of(client, table_name, get_raw=True, max_rows_in_msg=2)
    assert [frame.raw_frame.labels["last_seq"].ival for frame in raw] == [2, 4, 5]
    soon = datetime.now(UTC) + timedelta(hours=1)
    for count, options in [
        (0, {"seek": "LATEST"}),
        (2, {"seek": "seq", "sequence": 4}),
        (5, {"seek": "time", "start": "now-90m"}),
        (5, {"seek": "time", "start": "0"}),
        (5, {"seek": "time", "start": "2020-01-02T03:04:05+01:00"}),
        (0, {"seek": "time", "start": str(int(soon.timestamp() * 1000))}),
        (0, {"seek": "time", "start": soon.isoformat()}),
    ]:
        assert len(frame_of(client, table_name, **options)) == count
    for options in [{"seek": ""}, {"seek": "time", "start": "now-"}, {"end": "now"}]:
        with pytest.raises(Error, match=list(options)[-1]):
            frame_of(client, table_name, **options)
    with pytest.raises(Error, match="shard_id"):
        client.read("stream", table_name, seek="earliest")
