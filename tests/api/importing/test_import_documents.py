"""Arrays, objects and bytes in `sheaf import`."""

import base64
import json
import random
import struct
from decimal import Decimal

import pytest
from harness import rounds
from import_harness import ImportedTable, column_of, json_column_of

KEY = ("--key", "id")


@pytest.fixture
def t(sheaf, typed_api, table, tmp_path):
    return ImportedTable(sheaf, typed_api, table, tmp_path)


def floats(*numbers):
    return {"F32": base64.b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode()}


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.mark.parametrize(
    ("literals", "kind"),
    [
        (["[1,2]", "[]", f"[{2**63 - 1}]"], "long[]"),
        (["[0.5,0.25]", "[2.0]"], "double[]"),
        (["[0.5,1]"], "json"),
        (["[1]", "[1.0]"], "json"),
        (["[1,null]", "[]"], "json"),
        (["[99999999999999.99]", f"[{2**70}]"], "json"),
        (['{"a":{"b":[1,1.0,null]},"é":{}}', "null"], "json"),
        (['"a"', "1", "1.0", "true", "null", "99999999999999.99"], "json"),
        (["1", "2", "3", "4", '""'], "json"),
        (['{"$blob":"AAH/"}'], "binary"),
        (['"2024-01-31"'], "date"),
        (['"2024-01-31"', '"2024-02-30"'], "string"),
    ],
)
def test_json_values_print_as_they_were_imported(t, literals, kind):
    t.load(json_column_of(*literals), *KEY)
    assert t.types()["v"] == kind
    assert sorted(t.query().splitlines()) == [
        f'{{"id":{i},"v":{text}}}' for i, text in enumerate(literals)
    ]


def test_any_documents_arrive_whole(t):
    choose = random.Random(11)
    scalars = [None, True, 0, -(2**63), 1.0, -0.0, 1e300, "", "1", 'é\0"', 2**70]

    def any_value(depth):
        size = choose.randrange(4)
        match choose.randrange(3) if depth else 0:
            case 1:
                return [any_value(depth - 1) for _ in range(size)]
            case 2:
                return {k: any_value(depth - 1) for k in choose.sample(["", "N", "$x", "é"], size)}
        return choose.choice(scalars)

    values = [any_value(4) for _ in range(rounds(300))]
    t.load(json_column_of(*map(json.dumps, values)), *KEY)
    assert json.dumps(t.column("v"), sort_keys=True) == json.dumps(values, sort_keys=True)


def test_an_array_among_lists_is_a_list(t):
    t.load(json_column_of("[]", "[1]", '["a"]'), *KEY)
    assert t.stored("v") == [{"L": []}, {"L": [{"N": "1"}]}, {"L": [{"S": "a"}]}]


def test_a_column_of_several_types_is_pointed_out(t):
    remarks = t.load(json_column_of("1", '"NA"'), *KEY)
    assert "'v' is json, as it holds both '1' on line 1 and the string 'NA' on line 2" in remarks


def test_arrays_may_hold_the_numbers_that_python_writes(t):
    t.load(json_column_of("[NaN, -Infinity, 0.5]"), *KEY)
    assert t.types()["v"] == "double[]"
    assert t.column("v") == [[{"$double": "nan"}, {"$double": "-inf"}, 0.5]]


@pytest.mark.parametrize(
    "make_file",
    [
        json_column_of,
        lambda *cells: json_column_of(*map(json.dumps, cells)),
        lambda *cells: column_of(*map(quoted, cells)),
    ],
    ids=["arrays", "json strings", "csv"],
)
def test_a_flag_makes_vectors(t, make_file):
    # By way of a double, the last number would become the float after it.
    t.load(
        make_file("[0.5, 0.25]", "[1, 0.1]", "[]", "[7.038531e-26]"), *KEY, "--type", "v=float[]"
    )
    nearest = {"F32": base64.b64encode(struct.pack("<I", 0x15AE43FD)).decode()}
    assert t.stored("v") == [floats(0.5, 0.25), floats(1, 0.1), floats(), nearest]


@pytest.mark.parametrize(
    ("kind", "cells", "printed"),
    [
        ("long[]", ["[1, 2.0]", " [] "], [[1, 2], []]),
        ("double[]", ["[1, 0.5]"], [[Decimal("1.0"), Decimal("0.5")]]),
        ("binary", ["AAH/", '{"$blob":"AQI="}'], [{"$blob": "AAH/"}, {"$blob": "AQI="}]),
        (
            "json",
            ['{"a": 1}', "[1, 0.10000000000000000001]", '"12"', "word"],
            [{"a": 1}, [1, Decimal("0.10000000000000000001")], "12", "word"],
        ),
    ],
)
def test_a_flag_reads_the_cells_of_csv(t, kind, cells, printed):
    t.load(column_of(*map(quoted, cells)), *KEY, "--type", f"v={kind}")
    rows = [json.loads(line, parse_float=Decimal) for line in sorted(t.query().splitlines())]
    assert repr([row["v"] for row in rows]) == repr(printed)


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [
        ("long[]", "[1.5]", "is not an array of whole numbers"),
        ("double[]", f"[{2**53 + 1}]", "that doubles keep"),
        ("double[]", "[99999999999999.99]", "that doubles keep"),
        ("float[]", "[1e39]", "a 32-bit float's range"),
        ("float[]", '[1, "a"]', "is not an array"),
        ("float[]", "[1, null]", "is not an array"),
        ("float[]", "0.5", "is not an array"),
        ("float[]", '[1],"a":[2]', "malformed JSON at byte 3"),
        ("json", '[1],"a":[2]', "malformed JSON at byte 3"),
        ("json", "{'a': 1}", "malformed JSON at byte 1"),
        ("binary", "AQI", "base64"),
    ],
)
def test_a_cell_that_is_not_of_its_stated_type_is_a_bad_row(t, kind, cell, message):
    messages = t.refuses(column_of(quoted(cell)), *KEY, "--type", f"v={kind}")
    assert "line 2, column 'v'" in messages and message in messages


def test_json_in_csv_stays_text_unless_an_export_spelt_it(t):
    remarks = t.load(column_of('"[0.5, 0.25]"'), *KEY)
    assert t.column("v") == ["[0.5, 0.25]"] and "pass --type v=json" in remarks


def test_nesting_is_accepted_up_to_its_limit(t):
    for levels in (33, 100_000):
        assert "32" in t.refuses(json_column_of("[" * levels + "]" * levels), *KEY)
    deepest = '{"a":' * 32 + "1" + "}" * 32
    t.load(json_column_of(deepest), *KEY)
    assert t.column("v") == [json.loads(deepest)]


def test_a_column_of_text_keeps_taking_documents_as_text(t):
    t.load(json_column_of('"a"'), *KEY)
    assert "stored as JSON text" in t.load(json_column_of('{"a": [99999999999999.99]}'))
    assert t.column("v") == ['{"a":[99999999999999.99]}']
