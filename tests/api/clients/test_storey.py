"""The published `storey`, unmodified: features are saved by one flow and read by another."""

import math
import random
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import storey
from storey.dtypes import SlidingWindows
from wire import get

START = datetime(2024, 3, 1, 9, 0, tzinfo=UTC)
OPERATIONS = ["sum", "count", "avg", "min", "max", "first", "last"]
WINDOW_HOURS = [1, 2]


@pytest.fixture
def open_table(endpoint, access_key, table):
    """Each Table has its own cache, like a process of its own."""
    return lambda **options: storey.Table(table, storey.V3ioDriver(endpoint, access_key), **options)


def start_flow(*steps):
    collect = storey.Reduce([], lambda bodies, body: [*bodies, body])
    return storey.build_flow([storey.SyncEmitSource(key_field="user"), *steps, collect]).run()


def finish_flow(flow, events):
    for event in events:
        flow.emit(dict(event))
    flow.terminate()
    return flow.await_termination()


def aggregating_steps(table):
    windows = SlidingWindows([f"{hours}h" for hours in WINDOW_HOURS], "10m")
    aggregator = storey.FieldAggregator("paid", "amount", OPERATIONS, windows)
    return storey.AggregateByKey([aggregator], table, time_field="time"), storey.NoSqlTarget(table)


def purchases(count):
    """Two users' events, seven minutes apart, so they cross many buckets and windows."""
    rng = random.Random(8)
    return [
        {"user": user, "time": START + timedelta(minutes=7 * n), "amount": rng.randint(-40, 99) / 4}
        for n in range(count)
        for user in ["ann", "bob"]
    ]


def assert_stored_features_match_pandas(table, events):
    frame, now = pd.DataFrame(events), events[-1]["time"]
    features = [f"paid_{operation}_{hours}h" for operation in OPERATIONS for hours in WINDOW_HOURS]
    query = start_flow(storey.QueryByKey(features, table, time_field="time"))
    answers = finish_flow(query, [{"user": user, "time": now} for user in ["ann", "bob"]])
    assert len(answers) == 2
    for answer in answers:
        for hours in WINDOW_HOURS:
            opens = pd.Timestamp(now).floor("10min") + timedelta(minutes=10, hours=-hours)
            paid = frame.amount[(frame.user == answer["user"]) & (frame.time >= opens)]
            # storey walks stored buckets backwards, so its "first" is that of the newest bucket.
            first = paid[frame.time >= pd.Timestamp(now).floor("10min")].iloc[0]
            expected = [*paid.agg(["sum", "count", "mean", "min", "max"]), first, paid.iloc[-1]]
            found = [answer[f"paid_{operation}_{hours}h"] for operation in OPERATIONS]
            assert found == pytest.approx(expected)


# These choose between storey's three forms of update: by element, by slice, and guarded.
@pytest.mark.parametrize(
    "options",
    [{"flush_interval_secs": None}, {}, {"flush_interval_secs": None, "partitioned_by_key": False}],
    ids=["each event", "at the end", "unpartitioned"],
)
def test_windowed_aggregations_are_read_back_by_key(open_table, options):
    events = purchases(30)
    finish_flow(start_flow(*aggregating_steps(open_table(**options))), events)
    assert_stored_features_match_pandas(open_table(), events)


def test_a_second_flow_continues_the_stored_windows(open_table):
    events = purchases(30)
    for part in [events[:44], events[44:]]:
        finish_flow(start_flow(*aggregating_steps(open_table())), part)
    assert_stored_features_match_pandas(open_table(), events)


def test_two_writers_of_one_key_recover_from_a_stale_version(open_table):
    def start_writer():
        steps = aggregating_steps(open_table(flush_interval_secs=None))
        return start_flow(*steps, storey.Complete())

    events, writers = purchases(16), [start_writer(), start_writer()]
    for index, event in enumerate(events):
        writers[index // 2 % 2].emit(dict(event)).await_result()
    for writer in writers:
        finish_flow(writer, [])
    assert_stored_features_match_pandas(open_table(), events)


def test_plain_columns_are_saved_and_joined(api, open_table, table):
    row = {
        "user": "ann",
        "quantity": -3,
        "rate": 1e-05,
        "ceiling": math.inf,
        "active": True,
        "surname": "o'hara; \\",
        "raw": b"\x00\xff",
        "seen": datetime(2024, 3, 1, 9, 0, 0, 250_000, UTC),
        "born": datetime(1960, 1, 1, 0, 0, 0, 500_000, UTC),
        "max": 9,
        "psum": 1,
    }
    for due in [START, pd.NaT]:
        finish_flow(start_flow(storey.NoSqlTarget(open_table())), [row | {"due": due}])
        assert ("due" in get(api, table + "ann")) == (due is START)
    join = start_flow(storey.JoinWithTable(open_table(), "user"))
    assert finish_flow(join, [{"user": "ann"}, {"user": "nobody"}]) == [row, {"user": "nobody"}]
