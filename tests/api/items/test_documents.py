"""The types of value that V3IO lacks, as readers with and without X-Sheaf-Types see them."""

import json

import pytest
import v3io.dataplane
from wire import assert_invalid

ITEM = {
    "price": {"DEC": "19.99"},
    "nothing": {"NULL": True},
    "list": {"L": [{"N": "1"}, {"NULL": True}, {"DEC": "0.1234567890123456789"}, {"N": "nan"}]},
    "map": {"M": {"": {"B": "AQ=="}, 'é"': {"M": {}}, "t": {"TS": "5:0"}}},
    "strings": {"SS": ["", "a"]},
    "numbers": {"NS": ["-1", "9", "10.5"]},
    "blobs": {"BS": ["AQ=="]},
    "floats": {"F32": "zczMPQAAAEA="},
}
FOR_V3IO = {
    "price": {"N": "19.99"},
    "list": {"S": '[1,null,0.1234567890123456789,"nan"]'},
    "map": {"S": '{"":"AQ==","t":"1970-01-01T00:00:05Z","é\\"":{}}'},
    "strings": {"S": '["","a"]'},
    "numbers": {"S": "[-1,9,10.5]"},
    "blobs": {"S": '["AQ=="]'},
    "floats": {"S": "[0.1,2.0]"},
}


def nested(levels):
    value = {"SS": ["a set is no level"]}
    for level in range(levels):
        value = {"L": [value]} if level % 2 else {"M": {"k": value}}
    return value


def test_every_reader_gets_the_types_that_it_asked_for(api, typed_api, table):
    path = table + "year=1/"
    api.ok("PutItem", path + "k", Item=ITEM)
    wanted = {"AttributesToGet": ",".join(ITEM)}
    reads = [{"Get": {"Key": "k", **wanted}}, {"Scan": {"ShardingKey": "k", **wanted}}]
    for client, expected in [(typed_api, ITEM), (api, FOR_V3IO)]:
        got, scanned = client.ok("Transact", path, Operations=reads)["Results"]
        assert got["Item"] == client.ok("GetItem", path + "k")["Item"] == expected
        assert scanned["Items"] == [expected]
        assert client.ok("BatchGetItem", path, Keys=["k"])["Items"] == [expected]
        assert client.ok("GetItems", path, **wanted)["Items"] == [expected]
        assert client.ok("GetItems", table, TableRows=True, **wanted)["Items"] == [expected]
        assert client.ok("Query", table, **wanted)["Items"] == [expected]


def test_v3ios_sdk_reads_them(api, endpoint, access_key, table):
    api.ok("PutItem", table + "k", Item=ITEM)
    container, path = table.strip("/").split("/", 1)
    client = v3io.dataplane.Client(endpoint=endpoint, access_key=access_key)
    item = client.kv.get(container, path, "k").output.item
    (scanned,) = client.kv.new_cursor(container, path + "/").all()
    client.close()
    assert scanned == item | {"__name": "k"}
    assert item.pop("price") == 19.99
    assert item == {name: value["S"] for name, value in FOR_V3IO.items() if "S" in value}
    assert json.loads(item["floats"]) == [0.1, 2.0]


def test_an_item_of_nulls_is_empty_to_v3io(api, table):
    api.ok("PutItem", table + "k", Item={"a": {"NULL": True}, "b": {"NULL": True}})
    assert api.ok("GetItem", table + "k")["Item"] == {}


def test_another_choice_of_types_is_refused(api, table):
    headers = {"X-v3io-function": "GetItem", "X-Sheaf-Types": "some"}
    assert_invalid(api.request("PUT", table + "k", "{}", headers), "write all")


def test_a_replayed_reply_is_never_in_other_types(api, typed_api, table):
    put, get = {"Put": {"Key": "k", "Item": ITEM}}, {"Get": {"Key": "k"}}
    request = {"Operations": [put, get], "IdempotencyToken": "reads"}
    first = typed_api.ok("Transact", table, **request)
    assert first["Results"][1]["Item"] == ITEM
    assert typed_api.ok("Transact", table, **request) == first
    assert_invalid(api.call("Transact", table, **request), "IdempotencyToken")

    request = {"Operations": [put], "IdempotencyToken": "only writes"}
    assert api.ok("Transact", table, **request) == typed_api.ok("Transact", table, **request)


def test_bound_values_travel_in_splits_and_over_pages(typed_api, table):
    for name in "abc":
        typed_api.ok("PutItem", table + name, Item=ITEM)
    typed_api.ok(
        "PutItem", table + "other", Item=ITEM | {"price": {"DEC": "19.990000000000000001"}}
    )
    names = [name for name in ITEM if name != "list"]  # A NaN equals nothing.
    query = {
        "FilterExpression": " AND ".join(f"{name} == :{name}" for name in names),
        "ExpressionValues": ITEM,
    }
    splits = typed_api.ok("PlanQuery", table, **query)["Splits"]
    for items in [
        typed_api.scan(table, Limit=1, **query),
        [item for split in splits for item in typed_api.scan(table, "Query", Split=split, Limit=1)],
    ]:
        assert sorted(item["__name"]["S"] for item in items) == ["a", "b", "c"]


def test_a_set_comes_back_sorted_and_without_repeats(typed_api, table):
    sets = {"s": {"SS": ["é", "z", "", "z"]}, "n": {"NS": ["10", "9.0", "1e1"]}}
    typed_api.ok("PutItem", table + "k", Item=sets)
    item = typed_api.ok("GetItem", table + "k")["Item"]
    assert item == {"s": {"SS": ["", "z", "é"]}, "n": {"NS": ["9", "10"]}}


def test_documents_nest_32_levels(typed_api, table):
    item = {"d": nested(32)}
    typed_api.ok("Transact", table, Operations=[{"Put": {"Key": "k", "Item": item}}])
    for function, members in [
        ("PutItem", {"Item": {"d": nested(33)}}),
        ("Transact", {"Operations": [{"Put": {"Key": "k", "Item": {"d": nested(33)}}}]}),
        ("UpdateItem", {"UpdateExpression": "n = 1; d[1] = d"}),
    ]:
        path = table if function == "Transact" else table + "k"
        assert_invalid(typed_api.call(function, path, **members), "32 levels")
    assert_invalid(typed_api.call("PutItem", table + "k", Item={"d": nested(100)}), "levels deep")
    assert typed_api.ok("GetItem", table + "k")["Item"] == item


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"NULL": False}, "NULL value is true"),
        ({"L": {}}, "JSON array"),
        ({"L": [1]}, "exactly one type"),
        ({"M": []}, "JSON object"),
        ({"M": {"a": None}}, "exactly one type"),
        ({"SS": []}, "at least one member"),
        ({"SS": "a"}, "array of strings"),
        ({"NS": [1]}, "array of strings"),
        ({"NS": ["inf"]}, "not a decimal"),
        ({"BS": ["!"]}, "base64"),
        ({"F32": "AQID"}, "4 bytes for each"),
    ],
    ids=str,
)
def test_a_malformed_document_is_explained(api, table, value, cause):
    assert_invalid(api.call("PutItem", table + "k", Item={"a": value}), cause)
    assert api.call("GetItem", table + "k").status == 404
