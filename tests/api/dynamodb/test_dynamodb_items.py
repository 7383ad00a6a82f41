"""Single items, batches and consumed capacity."""

import pytest
from dynamodb_harness import INVALID, NOT_FOUND, connect, index, item, plain, raises, values

DUPLICATES = "Provided list of item keys contains duplicates"


def put(**attributes):
    return {"PutRequest": {"Item": item(**attributes)}}


def delete(**key):
    return {"DeleteRequest": {"Key": item(**key)}}


@pytest.mark.parametrize(
    "key",
    [{}, {"pk": "a"}, {"pk": "a", "sk": "1"}, {"pk": "a", "sk": 1, "v": 1}, {"pk": 1, "sk": 1}],
)
def test_a_key_holds_exactly_the_key_attributes(compound, key):
    for method in (compound.get_item, compound.delete_item, compound.update_item):
        with raises(INVALID, "The provided key element does not match the schema"):
            method(Key=item(**key))


def test_a_put_needs_its_keys_and_replaces_the_whole_item(compound, pk):
    with raises(INVALID, "Missing the key sk"):
        compound.put(pk=pk)
    with raises(INVALID, "Type mismatch for key sk"):
        compound.put(pk=pk, sk="1")
    compound.put(pk=pk, sk=1, a=1)
    compound.put(pk=pk, sk=1, b=2)
    assert compound.get(pk=pk, sk=1) == {"pk": pk, "sk": 1, "b": 2}


@pytest.mark.parametrize("key", [".", "..", ".#schema", "a/b", "a.b", "%41", "\0", "x=1"])
def test_any_text_is_a_key(simple, key):
    assert simple.get(pk=key) is None
    simple.put(pk=key, v=1)
    assert simple.get(pk=key) == {"pk": key, "v": 1}
    simple.delete_item(Key=item(pk=key))


def test_puts_and_deletes_return_only_the_old_item(simple, pk):
    assert "Attributes" not in simple.put_item(Item=item(pk=pk, v=1), ReturnValues="ALL_OLD")
    assert "Attributes" not in simple.put_item(Item=item(pk=pk, v=2), ReturnValues="NONE")
    old = simple.put_item(Item=item(pk=pk, v=3), ReturnValues="ALL_OLD")["Attributes"]
    assert old == item(pk=pk, v=2)
    for wanted in ("ALL_NEW", "UPDATED_OLD", "UPDATED_NEW"):
        with raises():
            simple.put_item(Item=item(pk=pk), ReturnValues=wanted)
        with raises():
            simple.delete_item(Key=item(pk=pk), ReturnValues=wanted)
    old = simple.delete_item(Key=item(pk=pk), ReturnValues="ALL_OLD")["Attributes"]
    assert old == item(pk=pk, v=3)
    assert "Attributes" not in simple.delete_item(Key=item(pk=pk), ReturnValues="ALL_OLD")


OLD = {"m": {"a": 1, "b": 2}, "same": 7, "gone": 1, "l": [1, 2], "rest": 0}


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("ALL_OLD", OLD),
        ("ALL_NEW", {"m": {"a": 7, "b": 2}, "same": 7, "fresh": 7, "l": [2], "rest": 0}),
        ("UPDATED_OLD", {"m": {"a": 1}, "same": 7, "gone": 1, "l": [1]}),
        ("UPDATED_NEW", {"m": {"a": 7}, "same": 7, "fresh": 7}),
    ],
)
def test_an_update_returns_what_was_asked(simple, pk, wanted, expected):
    simple.put(pk=pk, **OLD)
    reply = simple.update_item(
        Key=item(pk=pk),
        UpdateExpression="SET m.a = :v, same = :v, fresh = :v REMOVE gone, l[0]",
        ReturnValues=wanted,
        **values(v=7),
    )
    assert plain(reply["Attributes"]) == expected | ({"pk": pk} if "ALL" in wanted else {})


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("SET l[2] = :v REMOVE l[0]", [99]),
        ("SET l[9] = :v, l[1] = l[0] REMOVE l[2]", [1, 99]),
        ("SET l[3][1] = :v REMOVE l[0], l[3][0]", [[99]]),
    ],
)
def test_updated_new_follows_an_element_that_moves(simple, pk, update, expected):
    simple.put(pk=pk, l=[1, 2, 3, [7, 8, 9]])
    reply = simple.update_item(
        Key=item(pk=pk), UpdateExpression=update, ReturnValues="UPDATED_NEW", **values(v=99)
    )
    assert plain(reply["Attributes"]) == {"l": expected}


def test_empty_attributes_are_left_out(simple, pk):
    setting = {"Key": item(pk=pk), "UpdateExpression": "SET a = :v", **values(v=1)}
    assert "Attributes" not in simple.update_item(**setting, ReturnValues="UPDATED_OLD")
    removing = {"Key": item(pk=pk), "UpdateExpression": "REMOVE a"}
    assert "Attributes" not in simple.update_item(**removing, ReturnValues="UPDATED_NEW")


def test_a_batch_writes_and_reads_several_tables(client, simple, compound, pk):
    simple.put(pk=pk + "old")
    writes = {
        simple.name: [put(pk=pk, v=1), delete(pk=pk + "old")],
        compound.name: [put(pk=pk, sk=1)],
    }
    assert client.batch_write_item(RequestItems=writes)["UnprocessedItems"] == {}
    reply = client.batch_get_item(
        RequestItems={
            simple.name: {"Keys": [item(pk=pk), item(pk=pk + "old")], "ProjectionExpression": "v"},
            compound.name: {"Keys": [item(pk=pk, sk=2)]},
        }
    )
    assert reply["Responses"] == {simple.name: [item(v=1)], compound.name: []}
    assert reply["UnprocessedKeys"] == {}


def test_a_batch_is_validated_whole_before_any_write(client, simple, compound, pk):
    for others, code, text in (
        ({compound.name: [put(pk=pk, sk=1), delete(pk=pk, sk=1)]}, INVALID, DUPLICATES),
        ({compound.name: [put(pk=pk)]}, INVALID, "Missing the key"),
        ({compound.name: [put(pk=pk, sk=1, v="x" * 409_600)]}, INVALID, "Item size"),
        ({compound.name: [{}]}, INVALID, "exactly one"),
        ({compound.name: []}, INVALID, ""),
        ({compound.name: [put(pk=pk, sk=i) for i in range(25)]}, INVALID, "Too many"),
        ({"missing": [put(pk=pk)]}, NOT_FOUND, ""),
    ):
        with raises(code, text):
            client.batch_write_item(RequestItems={simple.name: [put(pk=pk)]} | others)
    assert simple.get(pk=pk) is None


def test_a_batch_reads_up_to_100_distinct_keys(client, simple, compound, pk):
    compound.put_all({"pk": pk, "sk": i} for i in range(100))
    hundred = {compound.name: {"Keys": [item(pk=pk, sk=i) for i in range(100)]}}
    assert len(client.batch_get_item(RequestItems=hundred)["Responses"][compound.name]) == 100
    one = {"Keys": [item(pk=pk)]}
    for request, code, text in (
        (hundred | {simple.name: one}, INVALID, "Too many"),
        ({simple.name: {"Keys": [item(pk=pk)] * 2}}, INVALID, DUPLICATES),
        ({simple.name: {"Keys": []}}, INVALID, ""),
        ({}, INVALID, ""),
        ({compound.name: one}, INVALID, "does not match the schema"),
        ({"missing": one}, NOT_FOUND, ""),
    ):
        with raises(code, text):
            client.batch_get_item(RequestItems=request)


def test_keys_past_16_mb_go_back_with_their_options(client, make_table):
    table = make_table({"pk": "N"})
    table.put_all({"pk": i, "pad": "x" * 400_000} for i in range(45))
    options = {"ProjectionExpression": "#k", "ExpressionAttributeNames": {"#k": "pk"}}
    options["ConsistentRead"] = True
    keys = [item(pk=i) for i in range(45)]
    first = client.batch_get_item(RequestItems={table.name: {"Keys": keys, **options}})
    assert first["Responses"][table.name] == keys[:41]
    assert first["UnprocessedKeys"] == {table.name: {"Keys": keys[41:], **options}}
    rest = client.batch_get_item(RequestItems=first["UnprocessedKeys"])
    assert (rest["Responses"][table.name], rest["UnprocessedKeys"]) == (keys[41:], {})
    table.delete_table()


def test_boto3s_resource_and_batch_writer(endpoint, access_key, compound, pk):
    table = connect(endpoint, access_key, resource=True).Table(compound.name)
    with table.batch_writer() as batch:
        for i in range(60):
            batch.put_item({"pk": pk, "sk": i, "tags": {"a"}})
    assert table.get_item(Key={"pk": pk, "sk": 59})["Item"] == {"pk": pk, "sk": 59, "tags": {"a"}}


TOTAL = {"ReturnConsumedCapacity": "TOTAL"}


def units(reply):
    return reply["ConsumedCapacity"]["CapacityUnits"]


def test_capacity_goes_by_started_blocks_of_whole_items(client, compound, pk):
    key = item(pk=pk, sk=1)
    assert "ConsumedCapacity" not in compound.get_item(Key=key)
    miss = compound.get_item(Key=key, **TOTAL)["ConsumedCapacity"]
    assert miss == {"TableName": compound.name, "CapacityUnits": 0.5}
    pad = "x" * (4096 - len(pk) - 9)
    assert units(compound.put_item(Item=key | item(pad=pad), **TOTAL)) == 4
    assert units(compound.get_item(Key=key, ConsistentRead=True, **TOTAL)) == 1
    assert units(compound.put_item(Item=key | item(pad=pad + "x"), **TOTAL)) == 5
    assert units(compound.get_item(Key=key, ProjectionExpression="sk", **TOTAL)) == 1
    assert units(compound.update_item(Key=key, UpdateExpression="REMOVE #p", **TOTAL, **PAD)) == 5
    assert units(compound.delete_item(Key=key, **TOTAL)) == 1

    writes = {compound.name: [put(pk=pk, sk=i, pad="x" * 1500) for i in range(3)]}
    [written] = client.batch_write_item(RequestItems=writes, **TOTAL)["ConsumedCapacity"]
    assert written == {"TableName": compound.name, "CapacityUnits": 6}
    reads = {compound.name: {"Keys": [item(pk=pk, sk=i) for i in range(4)]}}
    assert (
        client.batch_get_item(RequestItems=reads, **TOTAL)["ConsumedCapacity"][0]["CapacityUnits"]
        == 2
    )
    query = {"KeyConditionExpression": "pk = :p", "FilterExpression": "absent = :p", **values(p=pk)}
    assert units(compound.query(**query, **TOTAL)) == 1


PAD = {"ExpressionAttributeNames": {"#p": "pad"}}


def test_a_write_pays_for_each_index_entry_that_changes(client, make_table):
    table = make_table(
        {"pk": "S", "sk": "N", "g": "S", "r": "N"},
        GlobalSecondaryIndexes=[index("by_g", "g", include="KEYS_ONLY")],
        LocalSecondaryIndexes=[index("by_r", "pk", "r")],
    )

    def cost(**attributes):
        reply = table.put_item(
            Item=item(pk="a", sk=1, **attributes), ReturnConsumedCapacity="INDEXES"
        )
        used = reply["ConsumedCapacity"]
        indexes = used.get("GlobalSecondaryIndexes", {}) | used.get("LocalSecondaryIndexes", {})
        shares = {name: share["CapacityUnits"] for name, share in indexes.items()}
        assert used["CapacityUnits"] == used["Table"]["CapacityUnits"] + sum(shares.values())
        return shares

    assert cost() == {}
    assert cost(g="x", r=1) == {"by_g": 1, "by_r": 1}
    assert cost(g="x", r=1, v="x" * 1500) == {"by_r": 2}
    assert cost(g="y") == {"by_g": 2, "by_r": 2}
    write = {"Put": {"TableName": table.name, "Item": item(pk="a", sk=1)}}
    [used] = client.transact_write_items(TransactItems=[write], **TOTAL)["ConsumedCapacity"]
    assert used["CapacityUnits"] == 2 * 1 + 1
    query = {"KeyConditionExpression": "g = :g", "IndexName": "by_g", **values(g="x")}
    used = table.query(**query, ReturnConsumedCapacity="INDEXES")["ConsumedCapacity"]
    assert used["GlobalSecondaryIndexes"] == {"by_g": {"CapacityUnits": 0.5}}
    assert used["Table"] == {"CapacityUnits": 0}


def test_only_a_table_with_a_local_index_has_collection_metrics(client, make_table, compound, pk):
    size = {"ReturnItemCollectionMetrics": "SIZE"}
    assert "ItemCollectionMetrics" not in compound.put_item(Item=item(pk=pk, sk=1), **size)
    table = make_table(
        {"pk": "S", "sk": "N", "r": "N"}, LocalSecondaryIndexes=[index("lsi", "pk", "r")]
    )
    metrics = table.put_item(Item=item(pk=pk, sk=1), **size)["ItemCollectionMetrics"]
    assert metrics == {"ItemCollectionKey": item(pk=pk), "SizeEstimateRangeGB": [0, 1]}
    writes = {name: [put(pk=pk, sk=2), put(pk=pk, sk=3)] for name in (table.name, compound.name)}
    reply = client.batch_write_item(RequestItems=writes, **size)
    assert reply["ItemCollectionMetrics"] == {table.name: [metrics]}
