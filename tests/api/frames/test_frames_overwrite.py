"""overwriteTable replaces a table in one step, or leaves it as it was."""

from contextlib import closing, suppress

import pytest
import wire
from frames_harness import QUIET_CLIENT, Table, keyed, trips
from harness import rounds
from raw_clients import Grpc, Http, Refused, frame, ints
from row_groups import eventually, fill, meanwhile, subdirectories, tree
from v3io_frames import Error

pytestmark = QUIET_CLIENT

OVERWRITE = {"save_mode": "overwriteTable"}


@pytest.fixture
def t(connect, table_name):
    """A table with a parent of its own, in which a stray directory would show."""
    return Table(connect(), f"{table_name}/t")


def test_a_table_without_a_schema_is_replaced_too(t, api, table):
    fill(api, table + "t/", {"old": {"x": 1}})
    t.write(keyed(new={"x": 2}), **OVERWRITE)
    assert t.rows() == {"new": {"x": 2}}
    assert subdirectories(api, table) == ["t"]


def test_the_default_expiry_stays_and_applies(t, api, table):
    t.write(keyed(old={"x": 1}))
    api.ok("SetTable", table + "t/", TimeToLive=3600)
    t.write(trips(), partition_keys=["odd"], **OVERWRITE)
    assert api.ok("DescribeTable", table + "t/")["TimeToLive"] == 3600
    assert len(t.read(filter="exists(__expires_secs)")) == len(trips())


def test_subdirectories_that_are_not_partitions_stay(t, api, table):
    t.write(trips(), partition_keys=["odd"])
    kept = ["notes/a", "notes/x=1/b", "odd=1/raw/c"]
    for path in kept:
        wire.put(api, f"{table}t/{path}")
    t.write(keyed(new={"x": 2}), **OVERWRITE)
    assert sorted(tree(api, table + "t/")) == sorted([".#schema", "new", *kept])


def test_a_bad_later_frame_leaves_the_table_as_it_was(t, api, table):
    t.write(keyed(old={"x": 1}))
    with pytest.raises(Error, match="from type long to string") as refused:
        t.write([keyed(a={"x": 2}), keyed(b={"x": "text"})], **OVERWRITE)
    assert "had begun" not in str(refused.value)
    assert t.rows() == {"old": {"x": 1}}
    assert subdirectories(api, table) == ["t"]


def test_no_frames_leave_no_rows(t, api, table):
    t.write(keyed(old={"x": 1}))
    t.write([], **OVERWRITE)
    assert api.scan(table + "t/", "Query") == []


def test_a_client_that_fails_part_of_the_way_replaces_nothing(
    t, api, table, transport, shared_server, access_key
):
    t.write(keyed(old={"x": 1}))

    def staged_rows():
        return [path for path in tree(api, table) if path.startswith(".staged") and "#" not in path]

    def frames():
        yield frame(ints("x", 2))
        eventually(staged_rows)
        raise InterruptedError

    client = {"grpc": Grpc, "http": Http}[transport](shared_server, access_key)
    with closing(client), suppress(InterruptedError, Refused):
        client.write(t.name, frames(), **OVERWRITE)
    eventually(lambda: subdirectories(api, table) == ["t"])
    assert t.rows() == {"old": {"x": 1}}


def test_readers_never_find_the_table_missing_or_mixed(t, api, table):
    def version(number):
        return keyed(**{f"k{n}": {"version": number} for n in range(20)})

    t.write(version(0))

    def overwrite_often(_):
        for number in range(1, rounds(15)):
            t.write(version(number), max_rows_in_msg=7, **OVERWRITE)

    def get(own, _):
        return wire.get(own, table + "t/k19")["version"]

    def read(own, _):
        rows = t.read()
        return len(rows), rows["version"].nunique()

    _, versions, reads = meanwhile(api, overwrite_often, get, read)
    assert versions == sorted(versions)
    assert set(reads) == {(20, 1)}


def test_a_condition_on_the_stored_item_is_refused_and_one_on_the_row_filters(t):
    t.write(keyed(a={"x": 1}, b={"x": 2}))
    with pytest.raises(Error, match="reads 'x' of the stored item"):
        t.write(keyed(a={"x": 8}, b={"x": 9}), condition="{x} > x", **OVERWRITE)
    assert t.rows() == {"a": {"x": 1}, "b": {"x": 2}}
    t.write(keyed(a={"x": 8}, b={"x": 9}), condition="{x} > 8", **OVERWRITE)
    assert t.rows() == {"b": {"x": 9}}
