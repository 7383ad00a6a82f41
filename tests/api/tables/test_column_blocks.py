"""Column blocks, as Query sends them and WriteRows takes them."""

import math
import random
import struct

import pytest
from blocks import block_of, fields_of, pack, padded, read_columns, send_body, write_blocks
from tables import schema_of
from wire import array, assert_invalid, put_many, typed_value

EVERY_TYPE = fields_of(
    k="long",
    x="double",
    s="string",
    b="boolean",
    t="timestamp",
    price=2,
    exact="decimal",
    day="date",
    raw="binary",
    ns="long[]",
    xs="double[]",
    fs="float[]",
    doc="json",
    nothing="null",
)
DOCUMENT = '{"a":[1,2.0,null,0.12345678901234567890123],"b":"é"}'
FULL = (1, -0.5, "é\0", True, -1, -1990, "0.000001", -1, b"\xff\0", [-(2**63)], [0.1], [0.5, 2.0])
ROWS = [
    (*FULL, DOCUMENT, None),
    (2, *[None] * 13),
    (3, math.inf, "", False, -(2**63), 10**38 - 1, "0", 2932896, b"", [], [], [], "[]", None),
]


def test_the_layout_without_aligned_is_the_released_one(api, table):
    full = {"n": {"N": "-3"}, "x": {"N": "2"}, "s": {"S": "é"}, "b": {"BOOL": True}}
    api.ok("PutItem", table + "k.1", Item=full | {"t": {"TS": "-1:999999999"}})
    api.ok("PutItem", table + "k.2", Item={"x": {"N": "0.5"}, "s": {"S": ""}, "z": {"N": "1"}})
    fields = fields_of(__name="string", n="long", x="double", s="string", b="boolean")
    fields += fields_of(t="timestamp", z="null")
    assert api.call("Query", table, Columns=fields).body == bytes.fromhex(
        "00000000 02000000"
        "0000 00000000 03000000 06000000 6b2e31 6b2e32"
        "0001 fdffffffffffffff 0000000000000000"
        "0000 0000000000000040 000000000000e03f"
        "0000 00000000 02000000 02000000 c3a9"
        "0001 01 00"
        "0001 ffffffffffffffff 0000000000000000"
        "0101"
    )
    assert read_columns(api, table, []) == [(), ()]


@pytest.mark.parametrize("aligned", [False, True])
def test_every_type_reads_back_as_it_was_written(typed_api, table, aligned):
    blocks = block_of(EVERY_TYPE, ROWS[:2]) + block_of(EVERY_TYPE, ROWS[2:])
    assert write_blocks(typed_api, table, EVERY_TYPE, blocks).json == {"Written": 3, "Skipped": 0}
    assert sorted(read_columns(typed_api, table, EVERY_TYPE, Aligned=aligned)) == ROWS
    elements = [{"N": "1"}, {"N": "2.0"}, {"NULL": True}, {"DEC": "0.12345678901234567890123"}]
    assert typed_api.ok("GetItem", table + "1")["Item"] == {
        "k": {"N": "1"},
        "x": {"N": "-0.5"},
        "s": {"S": "é\0"},
        "b": {"BOOL": True},
        "t": {"TS": "-1:999999000"},
        "price": {"DEC": "-19.9"},
        "exact": {"DEC": "0.000001"},
        "day": {"S": "1969-12-31"},
        "raw": {"B": "/wA="},
        "ns": typed_value(array("q", -(2**63))),
        "xs": typed_value(array("d", 0.1)),
        "fs": {"F32": "AAAAPwAAAEA="},
        "doc": {"M": {"a": {"L": elements}, "b": {"S": "é"}}},
    }


def test_an_aligned_reply_has_the_blocks_of_a_request(api, table):
    block = block_of(EVERY_TYPE, ROWS[:1])
    assert write_blocks(api, table, EVERY_TYPE, block).status == 200
    assert api.call("Query", table, Columns=EVERY_TYPE, Aligned=True).body == bytes(16) + block


@pytest.mark.parametrize("aligned", [False, True])
def test_columns_span_blocks_and_pages(api, table, aligned):
    items = {f"k{n}": {"n": n, "s": "x" * (n % 900)} for n in range(6000)}
    for n in range(0, 6000, 3):
        items[f"k{n}"]["a"] = 1  # It moves the other attributes.
    put_many(api, table, items)
    expected = [(item["n"], item["s"]) for item in items.values()]
    fields = fields_of(n="long", s="string")
    assert sorted(read_columns(api, table, fields, Aligned=aligned)) == expected
    assert sorted(read_columns(api, table, fields[:1], Aligned=aligned)) == [
        e[:1] for e in expected
    ]


@pytest.mark.parametrize(
    ("members", "mention"),
    [
        ({"Columns": fields_of(s="long")}, "the item 'k'"),
        ({"Columns": fields_of(t="timestamp")}, "290,000 years"),
        ({"Columns": fields_of(s="uuid")}, "use long"),
        ({"Columns": fields_of(s=39)}, "from 0 to 38"),
        ({"Columns": fields_of(s="string") * 2}, "two fields"),
        ({"Columns": [], "AttributesToGet": "s"}, "send one of them"),
        ({"Aligned": True}, "send Columns"),
    ],
)
def test_columns_that_cannot_be_read_are_refused(api, table, members, mention):
    api.ok("PutItem", table + "k", Item={"s": {"S": "x"}, "t": {"TS": f"{10**13}:0"}})
    assert_invalid(api.call("Query", table, **members), mention)


def test_rows_past_one_batch_are_all_checked_and_then_written_in_order(api, table):
    # Empty columns make a row large in the server's memory, and cheap to send and store.
    fields = fields_of(k="long", n="long", day="date", **{f"z{i}": "null" for i in range(1000)})
    rows = [(n % 700, n, n, *[None] * 1000) for n in range(1500)]
    good = block_of(fields, rows)
    bad = block_of(fields, [(0, 0, 3_000_000, *[None] * 1000)])
    reply = write_blocks(api, table, fields, good + bad)
    assert_invalid(reply, "row 1500", "date column 'day'", "9999")
    assert reply.json["FailedOperation"] == 1500
    assert api.call("GetSchema", table).status == 404

    reply = write_blocks(api, table, fields, good, ReportExisting=True)
    assert reply.json == {"Written": 1500, "Skipped": 0, "Existing": list(range(700, 1500))}
    assert sorted(read_columns(api, table, fields[:3])) == sorted(row[:3] for row in rows[800:])


def test_blocks_may_hold_more_rows_than_json(api, table):
    fields = fields_of(k="long")
    block = block_of(fields, [(n % 5,) for n in range(10_001)])
    assert write_blocks(api, table, fields, block, Mode="create").json["Skipped"] == 9996


def one_row(*buffers):
    """A block in which these buffers follow the key."""
    return block_of(fields_of(k="long"), [(1,)]) + b"".join(map(padded, buffers))


@pytest.mark.parametrize(
    ("kind", "blocks", "mention"),
    [
        ("long", one_row(b"\0"), "the values"),
        ("long", one_row(b"\0") + bytes(8), "multiple of 16"),
        ("long", one_row(b"\0", bytes(8)) + b"\1", "block 1"),
        ("long", one_row(b"\2", bytes(8)), "neither 0 nor 1"),
        ("long", bytes(16), "no rows"),
        ("long", padded(b"\xff" * 4) + bytes(64), "must take 4294967296"),
        ("boolean", one_row(b"\0", b"\2"), "0 or 1"),
        ("null", one_row(b"\0"), "mark every row"),
        ("string", one_row(b"\0", pack("I", [1, 1]), b"a"), "offset 0 is 1"),
        ("string", one_row(b"\0", pack("I", [0, 17]), b"a"), "the values"),
        ("string", one_row(b"\0", pack("I", [0, 1]), "é".encode()), "UTF-8"),
        ("long[]", one_row(b"\0", pack("I", [0, 2**29]), bytes(8)), "must take 4294967296"),
        ("json", one_row(b"\0", pack("I", [0, 2]), b"{]"), "malformed JSON"),
        ("json", one_row(b"\0", pack("I", [0, 3]), b'"\xff"'), "UTF-8"),
        ("json", one_row(b"\0", pack("I", [0, 66]), b"[" * 33 + b"]" * 33), "32 levels"),
        ("decimal", one_row(b"\0", pack("I", [0, 3]), b"nan"), "decimal column 'v'"),
        (0, one_row(b"\0", (10**38 + 1).to_bytes(16, "little")), "38"),
        ("date", one_row(b"\0", pack("i", [-719529])), "years 0000 to 9999"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_bad_blocks_are_refused_and_change_nothing(api, table, kind, blocks, mention):
    assert_invalid(write_blocks(api, table, fields_of(k="long", v=kind), blocks), mention)
    assert api.call("GetSchema", table).status == 404


def test_offsets_may_not_fall_and_a_null_may_cover_anything(api, table):
    fields = fields_of(k="long", s="string")
    keys = block_of(fields[:1], [(1,), (2,)])

    def write(offsets):
        buffers = [b"\1\0", pack("I", offsets), b"\xffa"]
        return write_blocks(api, table, fields, keys + b"".join(map(padded, buffers)))

    assert_invalid(write([0, 9, 2]), "offset 2 is 2")
    assert write([0, 1, 2]).status == 200
    assert sorted(read_columns(api, table, fields)) == [(1, None), (2, "a")]


def test_a_body_of_blocks_starts_with_a_request_without_rows(api, table):
    fields = fields_of(k="long")
    for body in b"", b'{"Schema": {}}', pack("I", [2]) + b"{}":
        assert_invalid(send_body(api, table, body), "starts with the length")
    assert_invalid(write_blocks(api, table, fields, b"", Rows=[[1]]), "leave out Rows")
    assert write_blocks(api, table, fields, b"").json == {"Written": 0, "Skipped": 0}


def test_768_floats_take_at_most_3200_bytes(api, table):
    draw = random.Random(1)
    vector = list(struct.unpack("<768f", pack("f", [draw.gauss(0, 1) for _ in range(768)])))
    schema = schema_of("id", id="string", embedding="float[]")
    api.ok("WriteRows", table, Schema=schema, Rows=[["document-000001", vector]])
    assert read_columns(api, table, fields_of(embedding="float[]")) == [(vector,)]
    (group,) = api.ok("MeasureTable", table)["LargestGroups"]
    assert 4 * 768 < group["Bytes"] <= 3200
