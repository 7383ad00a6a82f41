"""`Shapes` and `DryRun`, as docs/reference/columns.md gives their bytes."""

import pytest
from blocks import fields_of, pack, padded, write_blocks
from wire import assert_invalid

FIELDS = fields_of(k="long", v="json")
KEY = [pack("I", [1]), b"\0", pack("q", [1])]
LONG = {"type": "long"}


def block(*buffers):
    return b"".join(map(padded, [*KEY, *buffers]))


def ends(*offsets):
    return pack("I", [0, *offsets])


@pytest.mark.parametrize(
    ("shape", "buffers", "stored"),
    [
        (
            {"type": "list", "of": LONG},
            [b"\0", ends(2), b"\0\1", pack("q", [7, 0])],
            {"L": [{"N": "7"}, {"NULL": True}]},
        ),
        (
            {"type": "map", "of": {"type": "nanoseconds"}},
            [b"\0", ends(1), b"\0", ends(1), b"a", b"\0", pack("q", [-1])],
            {"M": {"a": {"TS": "-1:999999999"}}},
        ),
        (
            {"type": "struct", "fields": [{"name": "b", "type": "boolean"}, {"name": "a"} | LONG]},
            [b"\0", b"\0", b"\1", b"\1", bytes(8)],
            {"M": {"a": {"NULL": True}, "b": {"BOOL": True}}},
        ),
    ],
)
def test_a_shape_has_the_same_bytes_both_ways(typed_api, table, shape, buffers, stored):
    body, shapes = block(*buffers), {"v": shape}
    assert write_blocks(typed_api, table, FIELDS, body, Shapes=shapes).status == 200
    assert typed_api.ok("GetItem", table + "1")["Item"]["v"] == stored
    reply = typed_api.call("Query", table, Columns=FIELDS, Shapes=shapes, Aligned=True)
    assert reply.body == bytes(16) + body
    for end in range(16, len(body), 16):
        assert write_blocks(typed_api, table, FIELDS, body[:end], Shapes=shapes).status == 400


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"other": LONG}, "not among the columns"),
        ({"v": LONG}, "does not go with the type json"),
        ({"k": {"type": "nanoseconds"}}, "does not go with the type long"),
        ({"v": {"type": "list"}}, "needs 'of'"),
        ({"v": {"type": "list", "of": {"type": "int"}}}, "'int' is no type"),
        ({"v": {"type": "list", "of": LONG | {"scale": 1}}}, "only a decimal"),
        ({"v": {"type": "struct", "fields": [LONG]}}, "has a 'name'"),
        ({"v": {"type": "struct", "fields": [LONG | {"name": "a"}] * 2}}, "two members"),
    ],
)
def test_a_bad_shape(api, table, shapes, cause):
    api.ok("SetTable", table)
    assert_invalid(write_blocks(api, table, FIELDS, b"", Shapes=shapes), cause)
    assert_invalid(api.call("Query", table, Columns=FIELDS, Shapes=shapes), cause)


def test_a_small_request_or_item_cannot_fill_the_memory(typed_api, table):
    count = 140_000
    shape = {
        "type": "list",
        "of": {"type": "struct", "fields": [{"name": "x" * 255, "type": "null"}]},
    }
    body = block(b"\0", ends(count), bytes(count), b"\1" * count)
    assert write_blocks(typed_api, table, FIELDS, body, Shapes={"v": shape}).status == 413
    typed_api.ok("PutItem", table + "1", Item={"v": {"L": [{"NULL": True}] * 5500}})
    shape["of"]["fields"] = [{"name": str(n), "type": "decimal", "scale": 0} for n in range(1000)]
    assert_invalid(typed_api.call("Query", table, Columns=FIELDS, Shapes={"v": shape}), "take over")


def test_a_dry_run_checks_and_changes_nothing(api, table):
    good, bad = (block(b"\0", ends(1), text) for text in (b"1", b"{"))
    assert write_blocks(api, table, FIELDS, good, DryRun=True).json == {"Written": 0, "Skipped": 0}
    assert_invalid(write_blocks(api, table, FIELDS, bad, DryRun=True), "malformed JSON")
    assert api.call("DescribeTable", table).status == 404
