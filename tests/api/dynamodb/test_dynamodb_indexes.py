"""Local and global secondary indexes."""

import random

import pytest
from dynamodb_harness import (
    INVALID,
    NOT_FOUND,
    definitions,
    index,
    item,
    plain,
    raises,
    table_request,
    values,
)
from row_groups import eventually

TYPES = {"pk": "S", "sk": "N", "g": "S", "r": "N"}


@pytest.fixture(scope="module")
def table(make_table):
    table = make_table(
        TYPES,
        GlobalSecondaryIndexes=[
            index("all", "g", "r"),
            index("keys", "g", include="KEYS_ONLY"),
            index("some", "g", "r", include=["v"]),
            index("inverted", "sk", "pk"),
        ],
        LocalSecondaryIndexes=[index("local", "pk", "r", include=["v"])],
    )
    table.put(pk="a", sk=1, g="x", r=20, v="v", w="w")
    table.put(pk="a", sk=2, g="x", v="no r")
    table.put(pk="a", sk=3, r=3, v="no g")
    return table


def test_an_item_that_lacks_a_key_is_not_in_the_index(table):
    for name, members in (("all", {1}), ("keys", {1, 2}), ("local", {1, 3})):
        assert {row["sk"] for row in table.rows(IndexName=name, Limit=1)} == members
    assert [row["sk"] for row in table.where("pk = :p", {"IndexName": "local"}, p="a")] == [3, 1]
    assert [row["sk"] for row in table.where("g = :g", {"IndexName": "all"}, g="x")] == [1]
    assert [row["g"] for row in table.where("sk = :s", {"IndexName": "inverted"}, s=2)] == ["x"]


@pytest.mark.parametrize(
    "bad", [{"g": 1}, {"g": None}, {"g": ""}, {"g": "x" * 2049}, {"r": "1"}, {"r": {1}}], ids=str
)
def test_a_write_cannot_give_an_index_an_unfit_key(table, bad):
    [(name, value)] = bad.items()
    with raises(INVALID, "IndexName"):
        table.put(pk="b", sk=1, **bad)
    with raises(INVALID, "IndexName"):
        table.update_item(
            Key=item(pk="b", sk=1), UpdateExpression=f"SET {name} = :v", **values(v=value)
        )
    assert table.get(pk="b", sk=1) is None


def test_each_projection_has_both_keys_and_a_global_index_no_more(table):
    def first(name, **members):
        return table.where("g = :g", {"IndexName": name, **members}, g="x")[0]

    assert set(first("all")) == {"pk", "sk", "g", "r", "v", "w"}
    assert set(first("all", Select="ALL_ATTRIBUTES")) == {"pk", "sk", "g", "r", "v", "w"}
    assert set(first("keys", Select="ALL_PROJECTED_ATTRIBUTES")) == {"pk", "sk", "g"}
    assert set(first("some")) == {"pk", "sk", "g", "r", "v"}
    assert first("some", ProjectionExpression="v", FilterExpression="attribute_not_exists(w)") == {
        "v": "v"
    }
    assert first("some", FilterExpression="attribute_exists(pk)")["pk"] == "a"
    for members in (
        {"Select": "ALL_ATTRIBUTES"},
        {"ProjectionExpression": "w"},
        {"ConsistentRead": True},
        {"FilterExpression": "attribute_exists(r)"},
    ):
        with raises():
            first("some", **members)
    with raises(INVALID, "does not have the specified index"):
        first("unknown")


def test_a_local_index_fetches_what_it_lacks(table):
    def rows(**members):
        members |= {"IndexName": "local", "ConsistentRead": True}
        return table.where("pk = :p AND r > :r", members, p="a", r=3)

    projected = {"pk": "a", "sk": 1, "r": 20, "v": "v"}
    assert rows() == [projected]
    assert rows(FilterExpression="attribute_exists(w)") == [projected]
    assert rows(ProjectionExpression="w") == [{"w": "w"}]
    assert rows(Select="ALL_ATTRIBUTES") == [projected | {"g": "x", "w": "w"}]


def test_a_start_key_has_the_keys_of_both_the_index_and_the_table(table):
    query = {"IndexName": "some", "KeyConditionExpression": "g = :g", **values(g="x")}
    last = table.query(**query, Limit=1, ProjectionExpression="v")["LastEvaluatedKey"]
    assert last == item(pk="a", sk=1, g="x", r=20)
    assert table.query(**query, ExclusiveStartKey=item(pk="z", sk=0, g="x", r=19))["Count"] == 1
    for key in (item(pk="a", sk=1), item(g="x", r=20), last | item(g="y"), last | item(v="v")):
        with raises(INVALID, "starting key"):
            table.query(**query, ExclusiveStartKey=key)


def test_paging_passes_each_item_once_among_equal_keys_after_random_writes(make_table):
    table = make_table(
        TYPES,
        GlobalSecondaryIndexes=[index("gsi", "g", "r"), index("hash", "g", include="KEYS_ONLY")],
        LocalSecondaryIndexes=[index("lsi", "pk", "r", include="KEYS_ONLY")],
    )
    chance = random.Random(2)
    model = {}
    for _ in range(4):
        keys = chance.sample([(pk, sk) for pk in "abcd" for sk in range(12)], 25)
        for pk, sk in keys:
            extra = {"g": chance.choice("xy"), "r": chance.randrange(3)}
            model[pk, sk] = {"pk": pk, "sk": sk} | {
                name: value for name, value in extra.items() if chance.random() < 0.85
            }
        table.put_all(model[key] for key in keys)
        table.delete_item(Key=item(pk=keys[0][0], sk=keys[0][1]))
        del model[keys[0]]

    def keys_of(rows):
        return sorted((row["pk"], row["sk"]) for row in rows)

    for name, partition, value, needs in (
        ("gsi", "g", "x", {"g", "r"}),
        ("hash", "g", "y", {"g"}),
        ("lsi", "pk", "b", {"r"}),
    ):
        held = [row for row in model.values() if needs <= set(row)]
        assert keys_of(table.rows(IndexName=name, Limit=4)) == keys_of(held)
        parts = [table.rows(IndexName=name, Limit=5, Segment=i, TotalSegments=3) for i in range(3)]
        assert keys_of(sum(parts, [])) == keys_of(held)
        whole = table.where(f"{partition} = :v", {"IndexName": name}, v=value)
        assert keys_of(whole) == keys_of(row for row in held if row[partition] == value)
        assert [row.get("r", 0) for row in whole] == sorted(row.get("r", 0) for row in whole)
        for forward in (True, False):
            members = {"IndexName": name, "Limit": 2, "ScanIndexForward": forward}
            assert (
                table.where(f"{partition} = :v", members, v=value) == whole[:: 1 if forward else -1]
            )


def test_keys_of_several_attributes(make_table):
    types = {"pk": "N", "a": "S", "b": "N", "c": "N", "d": "S"}
    table = make_table(types, GlobalSecondaryIndexes=[index("multi", "a b", "c d")])
    sorted_keys = [(2, "z"), (10, "a"), (10, "ab"), (10, "b"), (11, "a")]
    table.put_all(
        {"pk": -i, "a": "x", "b": 1, "c": c, "d": d} for i, (c, d) in enumerate(sorted_keys)
    )
    table.put(pk=7, a="x", b=2, c=10, d="a")
    table.put(pk=8, a="x", b=1, c=10)

    def found(rest="", **named):
        members = {"IndexName": "multi", "Limit": 2}
        rows = table.where("b = :b AND a = :a" + rest, members, a="x", b=1, **named)
        return [(row["c"], row["d"]) for row in rows]

    assert found() == sorted_keys
    assert found(" AND c > :c", c=2) == sorted_keys[1:]
    assert found(" AND c = :c", c=10) == sorted_keys[1:4]
    assert found(" AND begins_with(d, :d) AND c = :c", c=10, d="a") == sorted_keys[1:3]
    with raises():
        found(" AND d = :d", d="a")
    with raises():
        found(" AND c > :c AND d = :d", c=1, d="a")
    with raises():
        table.where("a = :a", {"IndexName": "multi"}, a="x")


def many(count, partition, sort="", **options):
    return [index(f"{partition}_{i:02}", partition, sort, **options) for i in range(count)]


def included(count):
    return [f"a{i}" for i in range(count)]


@pytest.mark.parametrize(
    ("types", "local", "global_"),
    [
        ("pk r", [index("lsi", "pk", "r")], None),
        ("pk sk g r", [index("lsi", "g", "r")], None),
        ("pk sk", [index("lsi", "pk", "sk")], None),
        ("pk sk", [index("lsi", "pk")], None),
        ("pk sk g r", [index("lsi", "pk", "g r")], None),
        ("pk sk r", many(6, "pk", "r"), None),
        ("pk sk r", [index("same", "pk", "r")], [index("same", "r")]),
        ("pk g", None, many(21, "g")),
        ("pk", None, []),
        ("pk", None, [index("gsi", "undefined")]),
        ("pk g", None, [index("gsi", "g", "g")]),
        ("pk g", None, [index("gs", "g")]),
        ("pk g", None, [index("gsi", "", "g")]),
        ("pk a b c d e", None, [index("gsi", "a b c d e")]),
        ("pk g", None, [index("gsi", "g", include="INCLUDE")]),
        ("pk g", None, [index("gsi", "g") | {"Projection": {}}]),
        ("pk g", None, [index("gsi", "g") | {"Projection": {"NonKeyAttributes": ["a"]}}]),
        ("pk g", None, [index("gsi", "g", include=included(21))]),
        ("pk g", None, [*many(5, "g", include=included(20)), index("gsi", "g", include=["a"])]),
    ],
)
def test_an_invalid_index_is_refused(client, types, local, global_):
    lists = {"LocalSecondaryIndexes": local, "GlobalSecondaryIndexes": global_}
    request = table_request(dict.fromkeys(types.split(), "S"))
    with raises():
        client.create_table(**request, **{name: v for name, v in lists.items() if v is not None})


def create(name, partition, sort="", **types):
    return {
        "AttributeDefinitions": definitions(**types),
        "GlobalSecondaryIndexUpdates": [{"Create": index(name, partition, sort)}],
    }


def remove(*names):
    return {"GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": name}} for name in names]}


def test_a_table_has_up_to_20_global_and_5_local_indexes(make_table):
    table = make_table(
        TYPES,
        GlobalSecondaryIndexes=many(20, "g", include=included(5)),
        LocalSecondaryIndexes=many(5, "pk", "r"),
    )
    with raises("LimitExceededException"):
        table.update_table(**create("more", "g", g="S"))


def global_indexes(table):
    return {each["IndexName"]: each for each in table.describe().get("GlobalSecondaryIndexes", [])}


def test_global_indexes_come_and_go_one_at_a_time(make_table):
    table = make_table()
    table.put(pk="a", g="x", h=1)
    table.update_table(**create("by_g", "g", g="S"))
    table.update_table(**create("by_h", "h", "g", h="N", g="S"))
    described = global_indexes(table)["by_h"]
    assert (described["IndexStatus"], described["ItemCount"]) == ("ACTIVE", 1)
    assert "Backfilling" not in described
    assert described["IndexArn"] == table.describe()["TableArn"] + "/index/by_h"
    assert table.describe()["AttributeDefinitions"] == definitions(g="S", h="N", pk="S")
    for members, code in (
        (create("by_g", "g", g="S"), INVALID),
        (create("other", "g", g="N"), INVALID),
        (create("other", "pk", pk="N"), INVALID),
        (create("other", "g"), INVALID),
        ({"AttributeDefinitions": definitions(pk="N"), "TableClass": "STANDARD"}, INVALID),
        (remove("by_g", "by_h"), "LimitExceededException"),
        (remove("unknown"), NOT_FOUND),
    ):
        with raises(code):
            table.update_table(**members)
    table.update_table(**remove("by_h"))
    assert table.describe()["AttributeDefinitions"] == definitions(g="S", pk="S")
    table.put(pk="b", h="now a string")
    assert table.rows(IndexName="by_g") == [{"pk": "a", "g": "x", "h": 1}]


def test_a_backfill_skips_unfit_items_and_goes_on_beside_writes(make_table, api):
    table = make_table()
    table.put_all({"pk": f"unfit{i}", "g": g} for i, g in enumerate([1, "", None, "x" * 2049]))
    schema = {"key": "pk", "fields": [{"name": name, "type": "string"} for name in ("pk", "g")]}
    rows = [[str(i), "x"] for i in range(1500)]
    api.ok("WriteRows", f"/bigdata/{table.name}/", Schema=schema, Rows=rows)
    reply = table.update_table(**create("by_g", "g", g="S"))
    [building] = reply["TableDescription"]["GlobalSecondaryIndexes"]
    table.put(pk="during", g="x")
    table.update_item(Key=item(pk="unfit0"), UpdateExpression="SET v = :v", **values(v=1))
    assert building.get("Backfilling", False) == (building["IndexStatus"] == "CREATING")

    def is_readable():
        try:
            return table.scan(IndexName="by_g", Limit=1)
        except table.client.exceptions.ClientError as error:
            message = "Cannot read from backfilling global secondary index: by_g"
            assert error.response["Error"] == {"Code": INVALID, "Message": message}
            return False

    eventually(is_readable)
    assert table.scan(IndexName="by_g", Select="COUNT")["Count"] == 1501
    # The index lacks this item, so the web API must not plan with it.
    found = api.scan(f"/bigdata/{table.name}/", "Query", FilterExpression=f"g == '{'x' * 2049}'")
    assert [plain({"pk": row["pk"]}) for row in found] == [{"pk": "unfit3"}]
