"""Which values each type of column takes and gives, and how schemas record and infer the types."""

import base64
import json
import random
import struct
from datetime import date
from decimal import Decimal

import pytest
from blocks import fields_of, pack, read_columns
from wire import array, assert_invalid, typed_value

NULL = {"NULL": True}


def n(number):
    return {"N": str(number)}


def dec(text):
    return {"DEC": text}


def longs(*elements):
    return typed_value(array("q", *elements))


def doubles(*elements):
    return typed_value(array("d", *elements))


def floats(*elements):
    return {"F32": base64.b64encode(pack("f", elements)).decode()}


def schema_with(**types):
    return {"key": "k", "fields": fields_of(k="long", **types)}


def write(api, table, kind, *cells, **members):
    rows = [list(row) for row in enumerate(cells)]
    return api.call("WriteRows", table, Schema=schema_with(v=kind), Rows=rows, **members)


def stored(api, table):
    items = sorted(api.scan(table, "Query"), key=lambda item: int(item["k"]["N"]))
    return [item.get("v") for item in items]


def type_of_v(reply):
    """As `fields_of` takes it."""
    (field,) = (field for field in reply["Schema"]["fields"] if field["name"] == "v")
    return field.get("scale", field["type"])


@pytest.mark.parametrize(
    ("column", "sent", "cell", "value"),
    [
        ("decimal", "decimal", "19.90", dec("19.9")),
        ("decimal", "decimal", -7, dec("-7")),
        ("decimal", "decimal", 19.99, dec("19.99")),
        ("decimal", "double", 0.1, dec("0.1")),
        ("decimal", "long", 2**63 - 1, dec(str(2**63 - 1))),
        ("double", "decimal", "0.1", n(0.1)),
        ("double", "long", 2, n(2.0)),
        ("date", "date", "2024-02-29", {"S": "2024-02-29"}),
        ("date", "string", "0001-01-01", {"S": "0001-01-01"}),
        ("string", "date", "2024-02-29", {"S": "2024-02-29"}),
        ("binary", "binary", "/wA=", {"B": "/wA="}),
        ("long[]", "long[]", [2**63 - 1, -1], longs(2**63 - 1, -1)),
        ("double[]", "double[]", [1, "-inf"], doubles(1, float("-inf"))),
        ("double[]", "double[]", [], doubles()),
        ("double[]", "long[]", [3], doubles(3)),
        ("double[]", "float[]", [0.5], doubles(0.5)),
        ("float[]", "float[]", [1 / 3, "inf"], floats(1 / 3, float("inf"))),
        # By way of the nearest double, this text would give the next float.
        ("float[]", "float[]", [7.038531e-26], floats(*struct.unpack(">f", b"\x15\xae\x43\xfd"))),
        ("float[]", "double[]", [0.1, 0.10000000149011612], floats(0.1, 0.1)),
        ("float[]", "json", {"L": [n(1), dec("0.5")]}, floats(1, 0.5)),
        ("json", "json", {"M": {"a": {"SS": ["x"]}}}, {"M": {"a": {"SS": ["x"]}}}),
        ("json", "json", NULL, NULL),
        ("json", "decimal", "1.5", dec("1.5")),
        ("json", "string", "{}", {"S": "{}"}),
        ("long", "long", NULL, NULL),
        ("long", "long", {"S": "as it is"}, {"S": "as it is"}),
    ],
)
def test_a_cell_is_stored_in_the_type_of_the_tables_column(
    typed_api, table, column, sent, cell, value
):
    typed_api.ok("SetSchema", table, Schema=schema_with(v=column))
    assert write(typed_api, table, sent, cell, None).status == 200
    assert stored(typed_api, table) == [value, None]
    assert type_of_v(typed_api.ok("GetSchema", table)) == column


@pytest.mark.parametrize(
    ("column", "sent", "cell", "mention"),
    [
        ("decimal", "decimal", "1" * 39, "38"),
        ("decimal", "decimal", True, "a number"),
        ("decimal", "double", "nan", "nan"),
        ("decimal", "double", 1e300, "1e+300"),
        ("double", "decimal", "0.12345678901234567890123", "would round"),
        ("double", "long", 2**53 + 1, "would round"),
        ("double", "double", 2**53 + 1, "that a double holds"),
        ("date", "date", "2023-02-29", "YYYY-MM-DD"),
        ("date", "string", "2024-1-5", "YYYY-MM-DD"),
        ("date", "string", "2024-01-05 ", "YYYY-MM-DD"),
        ("binary", "binary", "abc", "base64"),
        ("long[]", "long[]", [1.5], "whole numbers"),
        ("long[]", "json", {"L": [{"S": "1"}]}, "element of type string"),
        ("double[]", "double[]", [None], "array of numbers"),
        ("float[]", "float[]", [1e39], "range"),
        ("float[]", "double[]", [1 / 3], "0.3333333333333333"),
        ("float[]", "long[]", [2**24 + 1], "16777217"),
        ("json", "json", "text", "typed value"),
        ("json", "json", {"a": 1}, "not a type"),
    ],
)
def test_a_cell_that_would_change_is_refused(api, table, column, sent, cell, mention):
    api.ok("SetSchema", table, Schema=schema_with(v=column))
    reply = write(api, table, sent, None, cell)
    assert_invalid(reply, "row 1", "column 'v'", mention)
    assert reply.json["FailedOperation"] == 1
    assert stored(api, table) == []


def test_keys_and_partitions_take_their_columns_type_even_from_typed_values(api, table):
    schema = schema_with(v="long")
    for row in [{"S": "1"}, 1], [1, {"S": "1"}]:
        reply = api.call("WriteRows", table, Schema=schema, PartitionBy=["v"], Rows=[row])
        assert_invalid(reply, "type string")
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["v"], Rows=[[n(1.0), NULL]])
    assert api.ok("GetItem", table + "v=null/1")["Item"] == {"k": n(1)}
    for kind in "json", "float[]":
        schema = {"key": "k", "fields": fields_of(k=kind)}
        assert_invalid(api.call("SetSchema", table, Schema=schema), "cannot name items")


def test_a_decimals_literal_keeps_every_digit(typed_api, table):
    draw = random.Random(1)
    texts = ["1.00000000000000000001", "0.1", "1e-130", "12345678901234567890.5E3"]
    texts += [f"{draw.getrandbits(draw.randrange(60))}.{draw.getrandbits(60)}" for _ in range(99)]
    rows = ", ".join(f'[{k}, [1.5], {{"L": []}}, {text}]' for k, text in enumerate(texts))
    schema = json.dumps(schema_with(xs="double[]", doc="json", v="decimal"))
    body = f'\ufeff{{"Schema": {schema}, "Rows": [{rows}], "Counters": []}}'.encode()
    reply = typed_api.request("POST", table, body, {"X-v3io-function": "WriteRows"})
    assert reply.status == 200, reply.body
    assert [Decimal(v["DEC"]) for v in stored(typed_api, table)] == [*map(Decimal, texts)]


def test_a_row_that_decodes_to_more_than_an_item_changes_nothing(api, table):
    reply = write(api, table, "long[]", [1], [0] * 2**22)
    assert (reply.status, reply.json["FailedOperation"]) == (413, 1)
    assert api.call("GetSchema", table).status == 404


def test_dates_count_days_as_python_does(api, table):
    draw = random.Random(1)
    days = [date.min, date.max, *(date.fromordinal(draw.randrange(1, 10**6)) for _ in range(200))]
    assert write(api, table, "date", *map(date.isoformat, days)).status == 200
    expected = [(k, (day - date(1970, 1, 1)).days) for k, day in enumerate(days)]
    assert sorted(read_columns(api, table, fields_of(k="long", v="date"))) == expected


def test_a_scale_grows_to_cover_what_is_written(api, table):
    for sent, cell, scale in (2, "1.5", 2), (1, "1.5", 2), ("double", 0.125, 3), (0, "1e-5", 5):
        assert write(api, table, sent, cell).status == 200
        assert type_of_v(api.ok("GetSchema", table)) == scale
    assert write(api, table, "decimal", "1e-9", "not a number").status == 400
    assert type_of_v(api.ok("GetSchema", table)) == 5


@pytest.mark.parametrize(
    ("column", "incoming", "merged"),
    [
        ("long", 2, 2),
        ("decimal", 2, 2),
        (2, "decimal", 2),
        ("double", 2, "double"),
        ("long[]", "float[]", "double[]"),
        ("null", "binary", "binary"),
        ("string", "json", None),
        ("string", "binary", None),
        ("decimal", "string", None),
        ("date", "timestamp", None),
        ("binary", "long[]", None),
        ("float[]", "string", None),
    ],
)
def test_a_merge_widens_a_column_or_keeps_it_or_fails(api, table, column, incoming, merged):
    api.ok("SetSchema", table, Schema=schema_with(v=column))
    reply = api.call("MergeSchema", table, Schema=schema_with(v=incoming))
    if merged is None:
        assert_invalid(reply, f"column v from type {column} to {incoming} is not allowed")
    else:
        assert type_of_v(reply.json) == merged


def test_a_key_never_widens(api, table):
    api.ok("SetSchema", table, Schema=schema_with())
    schema = {"key": "k", "fields": fields_of(k="decimal")}
    assert_invalid(api.call("MergeSchema", table, Schema=schema), "give the key its stored type")


def test_the_file_shows_v3io_only_types_that_it_knows(api, table):
    shown = {"decimal": "double", "date": "string", "float[]": "string", "json": "string"}
    shown |= dict.fromkeys(["binary", "long[]", "double[]"], "null")
    schema = schema_with(v=2, **{f"c{i}": kind for i, kind in enumerate(shown)})
    api.ok("SetSchema", table, Schema=schema)
    file = api.request("GET", table + ".%23schema").json
    assert [field["type"] for field in file["fields"]] == ["long", "double", *shown.values()]
    fields = api.ok("GetSchema", table)["Schema"]["fields"]
    assert fields == [field | {"nullable": field["name"] != "k"} for field in schema["fields"]]

    # Another writer changes a type, and keeps the members that it does not know.
    file["fields"][1]["type"] = "string"
    assert api.request("PUT", table + ".%23schema", json.dumps(file)).status == 200
    assert api.ok("GetSchema", table)["Schema"]["fields"][1]["type"] == "string"


@pytest.mark.parametrize(
    ("value", "kind", "cell"),
    [
        (n(7), 2, 700),
        (n(0.1), "decimal", "0.1"),
        (dec("7"), "long", 7),
        (dec("19.99"), "double", 19.99),
        ({"L": [n(1), dec("2")]}, "long[]", [1, 2]),
        ({"L": [n(1), n(0.5)]}, "float[]", [1.0, 0.5]),
        (longs(3), "double[]", [3.0]),
        (floats(0.1), "double[]", [0.10000000149011612]),
        (longs(3), "binary", array("q", 3)),
        (longs(3), "json", "[3]"),
        ({"S": "a"}, "json", '"a"'),
        ({"NS": ["2", "1"]}, "json", "[1,2]"),
        (NULL, "json", None),
        (NULL, "long", None),
        (NULL, 2, None),
    ],
)
def test_a_column_gives_whatever_it_can_give_exactly(api, table, value, kind, cell):
    api.ok("PutItem", table + "a", Item={"v": value})
    assert read_columns(api, table, fields_of(v=kind)) == [(cell,)]


@pytest.mark.parametrize(
    ("value", "kind", "mention"),
    [
        (dec("0.125"), 2, "scale of 2"),
        (dec("1e37"), 2, "38 digits"),
        (n("inf"), "decimal", "inf"),
        (dec("0.12345678901234567890123"), "double", "would round"),
        (n(1.5), "long", "1.5"),
        ({"S": "soon"}, "date", "'soon'"),
        ({"S": "a"}, "binary", "type string"),
        ({"M": {}}, "string", "type map"),
        ({"B": "AQI="}, "long[]", "type blob"),
        (doubles(1 / 3), "float[]", "0.3333333333333333"),
        ({"L": [NULL]}, "double[]", "element of type null"),
    ],
)
def test_any_other_value_fails_naming_its_item_and_column(api, table, value, kind, mention):
    api.ok("PutItem", table + "a", Item={"v": value})
    reply = api.call("Query", table, Columns=fields_of(v=kind))
    assert_invalid(reply, "the item 'a'", "column 'v'", mention)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([dec("1.25"), dec("100")], 2),
        ([dec("1.5"), n(0.125), n(7)], 3),
        ([n(2**53 + 1), n(0.5)], 1),
        ([dec("1.5"), n("nan")], "json"),
        ([n(1), NULL], "long"),
        ([NULL], "json"),
        ([n(1), {"S": "a"}], "json"),
        ([{"S": "2024-01-01"}], "string"),
        ([{"B": "AQI="}, longs(1)], "binary"),
        ([longs(1), longs()], "long[]"),
        ([longs(1), doubles(0.5), floats(2)], "double[]"),
        ([longs(2**53 + 1), doubles(0.5)], "binary"),
        ([floats(1, 2)], "float[]"),
        ([{"L": [n(1)]}, {"M": {}}, {"SS": ["a"]}], "json"),
    ],
)
def test_inference_gives_every_attribute_a_column_that_reads(api, table, values, kind):
    for k, value in enumerate(values, 100):
        api.ok("PutItem", f"{table}{k}", Item={"k": n(k), "v": value})
    inferred = api.ok("InferSchema", table)
    assert type_of_v(inferred) == kind
    assert len(read_columns(api, table, inferred["Schema"]["fields"])) == len(values)


def test_inference_keeps_a_date_column_while_it_holds_dates(api, table):
    assert write(api, table, "date", "2024-01-01").status == 200
    assert type_of_v(api.ok("InferSchema", table)) == "date"
    api.ok("PutItem", table + "1", Item={"k": n(1), "v": {"S": "soon"}})
    assert type_of_v(api.ok("InferSchema", table)) == "string"
