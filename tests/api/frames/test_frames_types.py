"""Columns of the types that Frames lacks, which travel as text."""

import base64
import json

import pandas as pd
import pytest
from blocks import fields_of, pack
from frames_harness import QUIET_CLIENT, keyed
from v3io_frames.errors import Error
from wire import array, typed_value

pytestmark = QUIET_CLIENT

BIG = "12345678901234567890.123456789012345678"
TYPES = {"price": 18, "day": "date", "raw": "binary", "ns": "long[]", "xs": "double[]"}
TYPES |= {"fs": "float[]", "doc": "json"}
FLOATS = {"F32": base64.b64encode(pack("f", [0.1, 1 / 3, float("inf")])).decode()}
LACKING_IN_JSON = [{"DEC": "1.5"}, {"B": "AQ=="}, {"TS": "1:2"}, {"SS": ["a"]}, FLOATS]
ITEMS = {
    "a": {
        "price": {"DEC": BIG},
        "day": {"S": "2024-02-29"},
        "raw": {"B": "/wA="},
        "ns": typed_value(array("q", 2**63 - 1)),
        "xs": typed_value(array("d", 0.1, float("-inf"))),
        "fs": FLOATS,
        "doc": {"M": {"n": {"N": "1"}, "tags": {"L": [{"S": "é"}, {"NULL": True}]}}},
    },
    "b": {"raw": {"B": ""}, "xs": typed_value(array("d")), "doc": {"L": LACKING_IN_JSON}},
    "c": {"price": {"DEC": "19.9"}, "doc": {"L": [{"N": "1"}]}},
    "d": {"doc": {"S": "12"}},
}


def items_of(api, table):
    items = api.scan(table, "Query", AttributesToGet="*")
    return {item.pop("k")["S"]: {n: v for n, v in item.items() if n != "__name"} for item in items}


def types_of(api, table):
    fields = api.ok("GetSchema", table)["Schema"]["fields"]
    return {f["name"]: f.get("scale", f["type"]) for f in fields if f["name"] != "k"}


@pytest.fixture
def filled(t, api, table):
    api.ok("SetSchema", table, Schema={"key": "k", "fields": fields_of(k="string", **TYPES)})
    for name, item in ITEMS.items():
        api.ok("PutItem", table + name, Item=item | {"k": {"S": name}})
    return t


def test_each_type_reads_as_exact_text(filled):
    rows = filled.rows()
    assert rows["a"] == {
        "price": BIG,
        "day": "2024-02-29",
        "raw": "/wA=",
        "ns": "[9223372036854775807]",
        "xs": '[0.1,"-inf"]',
        "fs": '[0.1,0.33333334,"inf"]',
        "doc": '{"n":1,"tags":["é",null]}',
    }
    assert json.loads(rows["b"]["doc"])[0] == {"$decimal": "1.5"}
    assert rows["d"] == {"doc": '"12"'}
    assert filled.keys(filter="price == 19.9") == ["c"]


@pytest.mark.parametrize("save_mode", ["updateItem", "overwriteItem", "overwriteTable"])
def test_a_read_that_is_written_back_changes_nothing(filled, typed_api, table, save_mode):
    filled.write(filled.read().assign(seen=True), save_mode=save_mode)
    seen = {"seen": {"BOOL": True}}
    assert items_of(typed_api, table) == {name: item | seen for name, item in ITEMS.items()}
    assert types_of(typed_api, table) == TYPES | {"seen": "boolean"}


def test_an_inferred_table_survives_an_overwrite(filled, typed_api, table):
    assert typed_api.request("DELETE", table + ".%23schema").status == 204
    filled.execute("infer")
    filled.write([*filled.read(iterator=True, max_rows_in_msg=1)], save_mode="overwriteTable")
    assert items_of(typed_api, table) == ITEMS


@pytest.mark.parametrize(
    ("condition", "gone"), [("price < 20", "c"), ("day > '2024'", "a"), ("doc == '12'", "d")]
)
def test_a_delete_filters_by_the_stored_values(filled, condition, gone):
    filled.delete(filter=condition)
    assert filled.keys() == [name for name in ITEMS if name != gone]


def test_numbers_and_midnights_take_their_columns_types(filled, typed_api, table):
    filled.write(keyed(e={"price": 1e-20, "day": pd.Timestamp("1969-12-31"), "doc": 7}))
    item = {"price": {"DEC": f"0.{1:020}"}, "day": {"S": "1969-12-31"}, "doc": {"N": "7"}}
    assert items_of(typed_api, table)["e"] == item
    assert types_of(typed_api, table) == TYPES | {"price": 20}


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("price", "19,99", "decimal column 'price'"),
        ("price", float("inf"), "decimal column 'price'"),
        ("day", "tomorrow", "YYYY-MM-DD"),
        ("day", pd.Timestamp("2024-01-01 12:00"), "not midnight"),
        ("raw", "text!", "base64"),
        ("fs", "[0.123456789012]", "would be rounded"),
        ("ns", "7", "not an array"),
        ("doc", "plain words", "json.dumps"),
        ("xs", 1.5, "from type double.. to double is not allowed"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused(filled, typed_api, table, column, cell, cause):
    with pytest.raises(Error, match=cause):
        filled.write(keyed(e={column: cell}))
    assert items_of(typed_api, table) == ITEMS


def test_an_overwrite_changes_a_type_only_for_a_column_of_other_values(filled, typed_api, table):
    with pytest.raises(Error, match="row 1.*decimal column 'price'"):
        filled.write(keyed(a={"price": "1.5"}, b={"price": "1,5"}), save_mode="overwriteTable")
    assert items_of(typed_api, table) == ITEMS
    filled.write(keyed(a={"price": 1.5, "doc": "plain words"}), save_mode="overwriteTable")
    assert types_of(typed_api, table) == {"price": "double", "doc": "string"}
