"""Declared tables through the web API: their definition, and their keys' order, names and sizes."""

import json
import math
import random
import struct
import sys
from decimal import Decimal

import pytest
from awkward_rows import ESCAPED, at, plain, typed
from row_groups import attempt, delete, get, move, put, refusal, scan, transact, update
from tables import schema_of
from wire import (
    NOT_EMPTY,
    NOT_FOUND,
    assert_invalid,
    directories_in,
    error_of,
    listing,
    listing_pages,
    names_of,
    objects_in,
    read,
    write,
)

KEY_TYPES = ["string", "binary", "long", "double", "decimal", "timestamp"]
ANN, TEN = {"S": "ann@shop.example"}, {"N": "10"}


@pytest.fixture
def api(typed_api):
    return typed_api


def column(name, kind):
    return {"name": name, "type": kind}


def declare(api, table, key="string", sorting_key=None, **members):
    """The columns are k and s."""
    if sorting_key:
        members["SortingKey"] = column("s", sorting_key)
    api.ok("CreateTable", table, Key=column("k", key), **members)


def put_keys(api, table, keys):
    """Each item's `v` is the index of its key."""
    operations = [put(key, {"v": n}) for n, key in enumerate(keys)]
    assert api.ok("BatchWriteItem", table, Operations=operations)["Results"] == [{}] * len(keys)


def indexes(items):
    return [item and int(item["v"]["N"]) for item in items]


def state(api, table):
    return api.scan(table, AttributesToGet="**"), api.ok("GetSchema", table)


def random_keys(rng, kind, count):
    """Distinct values in order: the type's extremes, and many that nearly coincide."""

    def pieces(*alphabet):
        return alphabet[0][:0].join(rng.choices(alphabet, k=rng.randrange(1, 5)))

    def integer(bits):
        return rng.choice([1, -1]) * rng.randrange(2 ** rng.randrange(1, bits + 1))

    def double():
        (anything,) = struct.unpack("d", rng.randbytes(8))
        near = math.nextafter(integer(6) / 10, rng.choice([-9, 9]))
        return rng.choice([anything if math.isfinite(anything) else 1.0, near, float(integer(63))])

    make, extremes = {
        "string": (lambda: pieces(*"a./%2EF0\0\1 é\uffff😀", "%2E", "%25", ".#schema"), ESCAPED),
        "binary": (
            lambda: pieces(b"\0", b"\1", b"\xff", b".", b"/", b"%", b"FF", b"\xc3", b"\xa9"),
            [],
        ),
        "long": (lambda: integer(63), [-(2**63), 2**63 - 1, 0, 9, 10]),
        "double": (double, [-math.inf, -5e-324, 0.0, 5e-324, sys.float_info.max, math.inf]),
        "decimal": (
            lambda: Decimal(f"{integer(126)}e{rng.choice([-40, -2, -1, 0, 1, 40])}"),
            [Decimal("1e-130"), Decimal("-1e-130"), Decimal("9" * 38 + "e88")],
        ),
        "timestamp": (lambda: at(integer(62)), [at(n) for n in [-1, 0, 1, 10**9 - 1, 10**9]]),
    }[kind]
    return sorted({*extremes, *(make() for _ in range(count))})


def test_only_a_key_is_required_and_the_definition_is_described(api, table):
    declare(api, table + "a/", "binary")
    declare(api, table + "b/", "string", "long", PartitionBy=[column("month", "long")])
    common = {"Kind": "declared", "Changes": "off", "Indexes": []}
    first, second = (api.ok("DescribeTable", table + name) for name in ["a/", "b/"])
    only_key = {"Key": column("k", "binary"), "SortingKey": None, "PartitionBy": []}
    both = {"Key": column("k", "string"), "SortingKey": column("s", "long")}
    assert (common | only_key).items() <= first.items()
    assert (common | both | {"PartitionBy": [column("month", "long")]}).items() <= second.items()


@pytest.mark.parametrize(
    ("members", "mention"),
    [
        ({}, "Key"),
        ({"Key": column("k", "boolean")}, "boolean"),
        ({"Key": column("k", "json")}, "json"),
        ({"Key": column("__name", "string")}, "__name"),
        ({"Key": column("k", "long"), "SortingKey": column("k", "long")}, "'k'"),
        ({"Key": column("k", "long"), "PartitionBy": [column("p", "long")] * 2}, "'p'"),
        ({"Key": column("k", "long"), "PartitionBy": [column("p", "float[]")]}, "float[]"),
        ({"Key": column("k", "long"), "SortKey": column("s", "long")}, "SortKey"),
    ],
)
def test_a_bad_definition_makes_nothing(api, table, members, mention):
    assert_invalid(api.call("CreateTable", table, **members), mention)
    assert error_of(api.call("DescribeTable", table)) == NOT_FOUND


@pytest.mark.parametrize("held", ["item", "sub/", ".#schema"])
def test_a_directory_that_holds_anything_cannot_be_declared(api, table, held):
    write(api, table + held)
    assert refusal(api.call("CreateTable", table, Key=column("k", "string"))) == NOT_EMPTY
    assert api.ok("DescribeTable", table)["Kind"] == "named"


def test_tables_are_listed_in_pages_without_their_partitions(api, table):
    declare(api, table + "a/", PartitionBy=[column("p", "long")])
    for path in ["a/p=1/x", "a/p=2/x", "b/x", "b/p=1/x", "b/inner/x", "deep/er/c/x"]:
        api.ok("PutItem", table + path, Item={})
    write(api, table + "empty/")
    for limit in [1, 2, 100]:
        found, page = [], {"NextMarker": None}
        while "NextMarker" in page:
            page = api.ok("ListTables", table, Limit=limit, Marker=page["NextMarker"])
            assert len(page["Tables"]) <= limit
            found += [(each["Path"].partition("/")[2], each["Kind"]) for each in page["Tables"]]
        named = [(path, "named") for path in ["b", "b/inner", "deep/er/c"]]
        assert sorted(found) == [("a", "declared"), *named]


def test_the_whole_key_is_the_row_group(api, table):
    declare(api, table, "string", "long")
    other = {"S": "ann@shop.example.au"}
    transact(api, table, put([ANN, {"N": "9"}]), put([ANN, TEN]))
    assert_invalid(attempt(api, table, put([ANN, TEN]), put([other, TEN])), "CrossGroup")
    transact(api, table, put([other, TEN]))
    last = api.scan(table, TableRows=True, LimitPerGroup=1, Reverse=True, AttributesToGet="k,s")
    assert sorted(last, key=repr) == sorted(
        [{"k": ANN, "s": TEN}, {"k": other, "s": TEN}], key=repr
    )


@pytest.mark.parametrize("kind", KEY_TYPES)
def test_sorting_keys_order_by_value(api, table, kind):
    rng = random.Random(kind)
    values = [typed(kind, value) for value in random_keys(rng, kind, 300)]
    declare(api, table, "string", kind)
    put_keys(api, table, [[ANN, value] for value in values])
    order = list(range(len(values)))
    assert indexes(api.scan(table, ShardingKey=ANN, Limit=70)) == order
    assert indexes(api.scan(table, ShardingKey=ANN, Limit=70, Reverse=True)) == order[::-1]
    for _ in range(20):
        start, end = sorted(rng.sample(order, 2))
        bounds = {"SortKeyRangeStart": values[start], "SortKeyRangeEnd": values[end]}
        assert indexes(api.scan(table, ShardingKey=ANN, **bounds)) == order[start:end]
        assert indexes(transact(api, table, scan(ANN, **bounds))[0]["Items"]) == order[start:end]
        if kind == "binary":
            continue  # A filter compares blobs only for equality.
        reply = api.call(
            "Query",
            table,
            FilterExpression="k == :k AND s > :start AND s <= :end",
            ExpressionValues={"k": ANN, "start": values[start], "end": values[end]},
        )
        assert sorted(indexes(reply.json["Items"])) == order[start + 1 : end + 1]
        assert int(reply.headers["X-Sheaf-Rows-Read"]) <= end - start + 2


@pytest.mark.parametrize("key_type", KEY_TYPES)
@pytest.mark.parametrize("sorting_type", [None, *KEY_TYPES])
def test_distinct_keys_have_distinct_names_that_lead_back(api, table, key_type, sorting_type):
    rng = random.Random(f"{key_type} {sorting_type}")
    types = {"k": key_type, "s": sorting_type} if sorting_type else {"k": key_type}
    if sorting_type:
        firsts, seconds = (random_keys(rng, kind, 25) for kind in types.values())
        values = rng.sample([(a, b) for a in firsts for b in seconds], 300)
    else:
        values = [(value,) for value in random_keys(rng, key_type, 300)]
    keys = [list(map(typed, types.values(), key)) for key in values]
    declare(api, table, key_type, sorting_type)
    put_keys(api, table, keys)

    items = sorted(api.scan(table, TableRows=True), key=lambda item: int(item["v"]["N"]))
    assert [tuple(plain(types[name], item[name]) for name in types) for item in items] == values
    names, order = names_of(items), list(range(len(keys)))
    assert len(set(names)) == len(keys)
    for given in [keys, names]:
        assert indexes(api.ok("BatchGetItem", table, Keys=given)["Items"]) == order
    for n in rng.sample(order, 10):
        assert indexes([api.ok("GetItem", table + names[n])["Item"]]) == [n]


@pytest.mark.parametrize(
    ("types", "key", "name"),
    [
        (["string", "string"], ["ann", "checking"], "ann.checking"),
        (["string", "long"], ["car7", "10"], "car7.10"),
        (["string", "long"], ["ann@shop.example", "-1"], "ann@shop.example.-1"),
        (["string", "string"], ["x", "y.z"], "x.y.z"),
        (["string", "string"], ["x.y", "z"], "x%2Ey.z"),
        (["string"], ["é 50% a.b"], "é 50% a.b"),
        (["string"], ["a/b\0%41"], "a%2Fb%00%2541"),
        (["long"], ["7"], "7"),
    ],
)
def test_a_name_is_escaped_only_where_it_must_be(api, table, types, key, name):
    declare(api, table, *types)
    put_keys(api, table, [key])
    assert names_of(api.scan(table, TableRows=True)) == [name]


def test_another_spelling_of_a_name_makes_no_second_item(api, table):
    declare(api, table, "string", "long")
    for name in ["a.7", "a.07", "a.+7", "%61.7", "a", "a.seven"]:
        api.call("PutItem", table + name, Item={"v": TEN})
    assert names_of(api.scan(table, "Query", FilterExpression="exists(v)")) == ["a.7"]


def test_a_list_stands_for_the_name_in_every_operation(api, table):
    declare(api, table, "string", "long")
    one, two = [ANN, {"N": "1"}], [ANN, {"N": "2"}]
    api.ok("PutItem", table, Key=one, Item={"v": {"N": "1"}})
    api.ok("UpdateItem", table, Key=[ANN, {"N": "1.0"}], UpdateExpression="v = v + s")
    check = {"Check": {"Key": [ANN, {"DEC": "1"}], "ConditionExpression": "v == 3"}}
    results = transact(api, table, update(one, "v = v + 1"), check, move(one, two), get(two))
    moved = {"k": ANN, "s": {"N": "2"}, "v": {"N": "3"}}
    assert results[-1]["Item"] == api.ok("GetItem", table, Key=two)["Item"] == moved
    assert api.ok("BatchGetItem", table, Keys=[one, [ANN["S"], "2"]])["Items"] == [None, moved]
    api.ok("BatchWriteItem", table, Operations=[delete(two)])
    assert api.scan(table, "Query") == []


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("long", ["-1", "9", "10"]),
        ("double", ["0.1234561", "0.1234564", "1e3"]),
        ("decimal", ["9.50", "10", "10.000000000000000000001"]),
        ("timestamp", ["2024-05-06", "2024-05-06 07:08:09.5", "2024-05-06T07:00:00-01:00"]),
    ],
)
def test_plain_text_is_read_as_the_keys_type(api, table, kind, texts):
    declare(api, table, kind, kind)
    put_keys(api, table, [[key, sorting_key] for key in texts for sorting_key in texts])
    assert indexes(api.scan(table, ShardingKey=texts[1])) == [3, 4, 5]
    bounds = {"SortKeyRangeStart": texts[1], "SortKeyRangeEnd": texts[2]}
    assert indexes(api.scan(table, ShardingKey=texts[1], **bounds)) == [4]
    assert_invalid(api.call("GetItems", table, ShardingKey="soon"), "soon")


@pytest.mark.parametrize(
    "key",
    [
        *([], [ANN], [ANN, TEN, TEN], [{"S": ""}, TEN], [TEN, TEN], [ANN, ANN], [ANN, "ten"]),
        *([ANN, {"NULL": True}], [ANN, {"N": "nan"}], [ANN, {"N": "1.5"}], [ANN, {"L": []}]),
    ],
    ids=json.dumps,
)
def test_a_list_that_is_no_key_is_refused(api, table, key):
    declare(api, table, "string", "long")
    for function in ["PutItem", "GetItem"]:
        assert_invalid(api.call(function, table, Key=key, Item={}))
    assert api.scan(table, "Query") == []


@pytest.mark.parametrize("writer", ["PutItem", "Transact", "WriteRows", "name"])
@pytest.mark.parametrize("filler", ["x", "é", "/", "\0"])
def test_keys_have_up_to_2048_and_1024_bytes_of_any_content(api, table, writer, filler):
    declare(api, table, "string", "string")
    key, sorting_key = (filler * (size // len(filler.encode())) for size in [2048, 1024])

    def write_key(*cells):
        if writer == "WriteRows":
            schema = schema_of("k", "s", k="string", s="string")
            return api.call(writer, table, Schema=schema, Rows=[["ok", "ok"], cells])
        if writer == "name":
            name = ".".join(cells).replace("/", "%2F").replace("\0", "%00")
            return attempt(api, table, put(name))
        if writer == "Transact":
            return attempt(api, table, put([{"S": cell} for cell in cells]))
        return api.call(writer, table, Key=cells, Item={})

    before = state(api, table)
    assert_invalid(write_key(key + "x", "s"), "2048")
    assert_invalid(write_key("k", sorting_key + "x"), "1024")
    assert state(api, table) == before
    assert write_key(key, sorting_key).status == 200
    (item,) = api.scan(table, ShardingKey=key, AttributesToGet="k,s")
    assert item == {"k": {"S": key}, "s": {"S": sorting_key}}


def test_names_over_255_bytes_are_left_out_of_file_listings(api, table, table_name):
    declare(api, table)
    put_keys(api, table, [["x" * 255], ["y" * 256], ["/" * 86]])
    shown = [".#schema", "x" * 255]
    assert sorted(objects_in(listing(api, table_name))) == [
        f"{table_name}/{name}" for name in shown
    ]
    assert sorted(each["Name"] for each in api.ok("ListStatus", table)["Entries"]) == shown
    assert sorted(indexes(api.scan(table, "Query"))) == [0, 1, 2]


def test_key_attributes_are_always_there_and_only_a_move_changes_them(api, table):
    declare(api, table, "string", "long")
    key, keys = [ANN, TEN], {"k": ANN, "s": TEN}
    for function, members in [
        ("UpdateItem", {"UpdateExpression": "v = 1"}),
        ("UpdateItem", {"UpdateExpression": "v = 1", "UpdateMode": "OverWriteAttributes"}),
        ("PutItem", {"Item": {"v": {"N": "1"}, "s": {"N": "10.0"}}}),
        ("PutItem", {"Item": {"v": {"N": "1"}}}),
    ]:
        api.ok(function, table, Key=key, **members)
        assert api.ok("GetItem", table, Key=key)["Item"] == keys | {"v": {"N": "1"}}
    before = state(api, table)
    for expression in ["s = 11", "s = 'x'", "s = s + 1"]:
        assert_invalid(api.call("UpdateItem", table, Key=key, UpdateExpression=expression), "'s'")
    assert_invalid(api.call("PutItem", table, Key=key, Item={"k": {"S": "bob"}}), "'k'")
    assert state(api, table) == before
    api.call("UpdateItem", table, Key=key, UpdateExpression="REMOVE k")
    assert keys.items() <= api.ok("GetItem", table, Key=key)["Item"].items()
    transact(api, table, move(key, ["bob", "11"]), CrossGroup=True)
    assert api.scan(table, "Query", AttributesToGet="k,s") == [
        {"k": {"S": "bob"}, "s": {"N": "11"}}
    ]


@pytest.mark.parametrize(
    "schema",
    [
        schema_of("s", k="string", s="long"),
        schema_of("s", "k", k="string", s="long"),
        schema_of("k", "s", k="string", s="double"),
        schema_of("k", "t", k="string", t="long"),
        schema_of("k", "s", k="string", s="long") | {"hashingBucketNum": 4},
    ],
)
def test_the_schema_shows_the_keys_and_cannot_contradict_them(api, table, schema):
    declare(api, table, "string", "long")
    shown = json.loads(read(api, table + ".#schema"))
    assert (shown["key"], shown["sortingKey"]) == ("k", "s")
    assert [field["type"] for field in shown["fields"]] == ["string", "long"]
    before = state(api, table)
    for function in ["SetSchema", "MergeSchema"]:
        assert_invalid(api.call(function, table, Schema=schema))
    assert_invalid(api.call("WriteRows", table, Schema=schema, Rows=[]))
    assert_invalid(api.request("PUT", table + ".%23schema", json.dumps(schema)))
    assert state(api, table) == before


def test_an_item_of_a_partitioned_table_lies_in_its_partition(api, table):
    declare(api, table, PartitionBy=[column("month", "long")])
    assert_invalid(api.call("PutItem", table, Key=[ANN], Item={"month": TEN}), "partition")
    assert_invalid(api.call("PutItem", table + "month=3/", Key=[ANN], Item={"month": TEN}), "month")
    for directory in ["month=3/", "month=03/", "month=March/", "day=1/"]:
        api.call("PutItem", table + directory, Key=[ANN], Item={})
    assert api.scan(table, "Query", AttributesToGet="k,month") == [{"k": ANN, "month": {"N": "3"}}]
    for key in [[ANN], ANN["S"]]:
        assert_invalid(api.call("GetItem", table, Key=key), "partition")
        assert_invalid(attempt(api, table, delete(key)), "partition")


@pytest.mark.parametrize("page", [1, 2, 100])
def test_a_listing_has_each_name_once_whatever_goes_meanwhile(api, table, table_name, page):
    declare(api, table, "long")
    put_keys(api, table, [[{"N": str(n)}] for n in [10, 9, 100]])
    for directory in ["9", "09", "11", "notes"]:
        write(api, f"{table}/{directory}/")
    seen = []
    for found in listing_pages(api, f"{table_name}/", max_keys=page):
        seen += objects_in(found) + directories_in(found)
        for directory in directories_in(found):
            api.ok("DropTable", f"/bigdata/{directory}")
    expected = [".#schema", "9", "10", "100", "9/", "09/", "11/", "notes/"]
    assert sorted(seen) == sorted(f"{table_name}/{name}" for name in expected)


def test_a_listing_has_the_partitions_last(api, table, table_name):
    declare(api, table, PartitionBy=[column("m", "long")])
    for directory in ["a", "m=1", "m=2", "z"]:
        write(api, f"{table}/{directory}/")
    pages = listing_pages(api, f"{table_name}/", max_keys=1)
    seen = [name.split("/")[1] for page in pages for name in directories_in(page)]
    assert seen == ["a", "z", "m=1", "m=2"]


def test_a_file_cannot_have_another_spelling_of_a_key(api, table, table_name):
    declare(api, table, "string", "long")
    write(api, f"{table}/log.7", b"seven")
    write(api, f"{table}/draft", b"other")
    assert_invalid(api.request("PUT", f"{table}/log.007", b"other"), "log.7")
    assert_invalid(api.call("Rename", f"{table}/draft", To=f"{table_name}/log.007"), "log.7")
    assert read(api, f"{table}/log.7") == b"seven"


def test_a_rename_cannot_change_a_key_that_an_outer_partition_gives(api, table, table_name):
    declare(api, table, "long", PartitionBy=[column("k", "long"), column("m", "long")])
    api.ok("PutItem", f"{table}/k=1/m=1/1", Item={})
    reply = api.call("Rename", f"{table}/k=1/m=1/", To=f"{table_name}/k=2/m=1")
    assert_invalid(reply, "is a key")
    api.ok("Rename", f"{table}/k=1/m=1/", To=f"{table_name}/k=1/m=2")
    assert names_of(api.scan(table, "Query", FilterExpression="k == 1 AND m == 2")) == ["1"]


def test_json_that_is_no_schema_cannot_replace_the_schema(api, table):
    declare(api, table)
    assert_invalid(api.request("PUT", f"{table}/.%23schema", b'{"key": "other"}'), "schema")
    assert api.ok("GetSchema", table)["Schema"]["key"] == "k"


def test_a_filter_on_many_long_keys_scans_them(api, table):
    declare(api, table, "string", "string")
    keys = [f"{n:01000}" for n in range(200)]
    put_keys(api, table, [[{"S": keys[7]}, {"S": keys[9]}]])
    listed = ", ".join(f"'{key}'" for key in keys)
    reply = api.call("Query", table, FilterExpression=f"k IN ({listed}) AND s IN ({listed})")
    assert (reply.headers["X-Sheaf-Access"], reply.json["NumItems"]) == ("range-scan", 1)
