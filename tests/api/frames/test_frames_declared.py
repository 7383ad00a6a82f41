"""Frames on tables whose keys and partition columns are declared."""

import pandas as pd
import pytest
from blocks import fields_of
from frames_harness import QUIET_CLIENT, assert_same
from v3io_frames.errors import Error

pytestmark = QUIET_CLIENT

# For each type, keys in rising order as a frame holds them.
KEYS = {
    "string": ["a.b", "a.b.c", "a/%2F"],
    "long": [-1, 9, 10],
    "double": [0.1234561, 0.1234564, 1e300],
    "decimal": ["-0.5", "9", "10.000000000000000000000000000000000001"],
    "binary": ["AA==", "Lg==", "/w=="],
    "date": ["1969-12-31", "2024-02-29", "2024-10-01"],
    "timestamp": pd.to_datetime([-1, 0, 1], utc=True),
}


def declare(api, table, key, sorting_key=None, **partition_by):
    (key, sorting_key) = fields_of(k=key, s=sorting_key)
    members = {"SortingKey": sorting_key} if sorting_key["type"] else {}
    api.ok("CreateTable", table, Key=key, PartitionBy=fields_of(**partition_by), **members)


def definition(api, table):
    described = api.ok("DescribeTable", table)
    parts = [described[name] for name in ("Kind", "Key", "SortingKey", "PartitionBy")]
    fields = api.ok("GetSchema", table)["Schema"]["fields"]
    return parts, {field["name"]: field for field in fields}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_each_type_are_read_and_written_back(t, api, table, kind):
    declare(api, table, kind, kind)
    index = pd.MultiIndex.from_product([KEYS[kind]] * 2, names=["k", "s"])
    frame = pd.DataFrame({"n": range(9)}, index=index)
    t.write(frame)
    if kind == "decimal":
        api.ok("MergeSchema", table, Schema={"key": "k", "fields": fields_of(k=36)})
    before = definition(api, table)
    for save_mode in "updateItem", "overwriteTable":
        t.write(t.read(), save_mode=save_mode)
        assert_same(t.read(), frame)
        assert definition(api, table) == before
    t.execute("infer")
    assert_same(t.read(), frame)
    if kind != "timestamp":
        first, second, _ = map(str, KEYS[kind])
        assert list(t.read(sharding_keys=[first], sort_key_range_start=second)["n"]) == [1, 2]


def test_numbers_name_a_decimal_key_by_value(t, api, table):
    declare(api, table, "decimal")
    for keys in [1, 2], [1.0, 2.5], ["1.00", "2.50"]:
        t.write(pd.DataFrame({"k": keys, "n": 0}).set_index("k"))
    assert t.keys() == ["1", "2", "2.5"]


@pytest.mark.parametrize(
    ("kind", "value"), [("long", 10**6), ("decimal", "0.5"), ("binary", "/w==")]
)
@pytest.mark.parametrize("save_mode", ["updateItem", "overwriteTable"])
def test_a_write_back_follows_the_partitions_also_with_a_null(
    t, api, table, kind, value, save_mode
):
    declare(api, table, "string", p=kind)
    schema = {"key": "k", "fields": fields_of(k="string", p=kind, n="long")}
    api.ok("WriteRows", table, Schema=schema, Rows=[["a", value, 1], ["b", None, 2]])
    before = definition(api, table)
    t.write(t.read().assign(n=3), save_mode=save_mode)
    assert t.rows() == {"a": {"p": value, "n": 3}, "b": {"n": 3}}
    assert len(t.read()) == 2
    assert definition(api, table) == before


def test_a_named_tables_long_partitions_stay_long_too(t, api, table):
    schema = {"key": "k", "fields": fields_of(k="string", p="long")}
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["p"], Rows=[["a", 10**6], ["b", None]])
    t.write(t.read(), save_mode="updateItem")
    assert t.keys() == ["a", "b"]


def test_a_frame_with_other_keys_is_refused(t, api, table):
    declare(api, table, "long")
    with pytest.raises(Error, match="column k from type long to string"):
        t.write(pd.DataFrame({"k": ["a"], "n": 0}).set_index("k"))
    assert t.read().empty
