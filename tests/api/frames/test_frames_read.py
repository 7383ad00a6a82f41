"""Frames' reads: partitions, columns, keys, limits and segments."""

import json

import pandas as pd
import pytest
from frames_harness import QUIET_CLIENT, assert_same, keyed, names, trips
from manual import blocks
from tables import schema_of
from v3io_frames import Error

pytestmark = QUIET_CLIENT


def test_partitions_are_directories_and_read_as_one_table(t, api, table):
    t.write(trips(), partition_keys=["odd", "km"])

    assert names(api, table + "odd=1/km=30/") == ["a.03", "b.03", "c.03"]
    assert_same(t.read(), trips())
    assert_same(t.read(filter="odd == 0 and km > 25"), trips().query("km == 40"))
    assert len(list(t.read(iterator=True))) == 1


def test_listed_columns(t):
    t.write(trips())

    got = t.read(columns=["km", "__name", "day", "car", "__size"], filter="odd == 1")
    assert list(got.columns) == ["km", "__name", "day", "car", "__size"]
    assert got.index.names == ["_car", "_day"]
    assert got.loc["b", "03"].tolist() == [30.0, "b.03", "03", "b", 0]
    assert t.read(columns=["km"]).index.names == [None]
    assert t.read(columns=["car"]).index.names == [None]
    assert_same(t.read(reset_index=True).set_index(["car", "day"]), trips())


def test_sharding_keys_and_bounds(t):
    t.write(trips())

    got = t.read(sharding_keys=["b"], sort_key_range_start="02", sort_key_range_end="04")
    assert list(got.index) == [("b", "02"), ("b", "03")]
    assert t.keys(sharding_keys=["a", "c", "x"], filter="km > 35") == [("a", "04"), ("c", "04")]
    assert len(t.read(sort_key_range_start="04")) == 12


@pytest.mark.parametrize("buckets", [0, 4])
def test_a_sharding_key_does_not_bring_the_keys_that_it_begins(t, api, table, buckets):
    fields = [{"name": name, "type": "string"} for name in ["k", "s"]]
    stored = {"fields": fields, "key": "k", "sortingKey": "s", "hashingBucketNum": buckets}
    api.ok("SetSchema", table, Schema=stored)
    ann, lee = [("ann", "1"), ("ann", "lee.2")], [("ann.lee", "1"), ("ann.lee", "3")]
    t.write(pd.DataFrame(ann + lee, columns=["k", "s"]).assign(x=1).set_index(["k", "s"]))

    assert t.keys(sharding_keys=["ann"]) == ann
    assert t.keys(sharding_keys=["ann.lee"]) == lee
    assert t.keys(sharding_keys=["ann", "ann.lee"]) == ann + lee
    assert t.keys(sharding_keys=["ann", "ann.lee"], sort_key_range_start="2") == [ann[1], lee[1]]


def test_hot_keys_are_spread_as_the_schema_says(t, api, table):
    fields = [{"name": name, "type": "string"} for name in ["k", "s"]]
    body = {"fields": fields, "key": "k", "sortingKey": "s", "hashingBucketNum": 64}
    assert api.request("PUT", table + ".%23schema", json.dumps(body)).status == 200

    t.write(pd.DataFrame({"k": ["k"], "s": ["a"], "x": [1]}).set_index(["k", "s"]))
    assert names(api, table) == [".#schema", "k_42.a"]
    assert t.rows(sharding_keys=["k"]) == {("k", "a"): {"x": 1}}


def test_limit_frame_size_and_segments(t):
    t.write(pd.DataFrame({"x": range(100)}))

    assert len(t.read(limit=7)) == 7
    assert [len(part) for part in t.read(max_rows_in_msg=40, iterator=True)] == [40, 40, 20]
    some = t.keys(segments=[0, 2, 2], total_segments=3)
    others = t.keys(segments=[1], total_segments=3)
    assert some and others and sorted(some + others) == list(range(100))
    assert len(t.read(segments=[0, 1, 2], total_segments=3, limit=90)) == 90
    assert t.read(filter="x < 0").empty


def test_items_from_other_writers(t, api, table):
    t.write(pd.DataFrame({"x": [0.5]}, index=pd.Index([1], name="k")))
    api.ok("PutItem", table + "2", Item={"x": {"N": "3"}, "unlisted": {"S": "u"}})
    assert t.rows() == {1: {"x": 0.5}, 2: {"x": 3.0}}

    api.ok("PutItem", table + "3", Item={"x": {"S": "text"}})
    with pytest.raises(Error, match="item '3' .* string in the double column 'x'"):
        t.read(max_rows_in_msg=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": ["x", "nope"], "filter": "x < 0"}, "column 'nope' doesn't exist"),
        ({"filter": "x >"}, "filter: "),
        ({"marker": "m"}, "no parameter 'marker'"),
        ({"group_by": "x"}, "no parameter 'group_by'"),
        ({"start": "now"}, "no parameter 'start'"),
        ({"segments": [3], "total_segments": 3}, "no segment 3"),
        ({"segments": [0], "total_segments": 1025}, "1 to 1024"),
        ({"segments": [0], "total_segments": 2, "sharding_keys": ["a"]}, "leave out either"),
    ],
)
def test_a_bad_read_says_why(t, options, cause):
    t.write(keyed(a={"x": 1}))
    with pytest.raises(Error, match=cause):
        t.read(**options)


@pytest.mark.parametrize("rows_in_frame", [1, 100])
def test_a_long_beside_a_null_is_exact_or_refused(t, api, table, rows_in_frame):
    schema = schema_of("k", k="string", big="long", fits="long")
    rows = [["a", 2**53 + 1, 2**62], ["b", None, None], ["c", 2**63 - 1, -(2**53)]]
    api.ok("WriteRows", table, Schema=schema, Rows=rows)
    with pytest.raises(Error, match=r"column 'big'.*exists\(big\)"):
        t.read(max_rows_in_msg=rows_in_frame)
    assert sorted(t.read(filter="exists(big)")["big"]) == [2**53 + 1, 2**63 - 1]
    assert sorted(map(int, t.read(columns=["fits"])["fits"].dropna())) == [-(2**53), 2**62]


def test_a_long_in_a_column_of_doubles_is_exact_or_refused(t, api, table):
    t.write(keyed(a={"n": 2**53 + 1}))
    t.write(keyed(b={"n": 0.5}))
    with pytest.raises(Error, match="9007199254740993, which a double would round.*'n'"):
        t.read()
    reply = api.call("Query", table, Columns=[{"name": "n", "type": "double"}])
    assert reply.status == 400 and b"would round" in reply.body


def test_the_manuals_examples(shared_server, access_key, table_name):
    script = "".join(blocks("docs/guides/frames.md", "python"))
    script = script.replace("grpc://127.0.0.1:8082", shared_server.frames["grpc"])
    names = {}
    exec(script.replace('"any"', repr(access_key)).replace('"trips"', repr(table_name)), names)
    stored = names["client"].read("nosql", table_name)
    assert stored["km"].to_dict() == {
        ("a", "01"): 12.5,
        ("a", "02"): 41.0,
        ("b", "01"): 7.0,
        ("c", "01"): 3.0,
    }
