"""Query and Scan on a table."""

import random
from decimal import Decimal

import pytest
from dynamodb_harness import INVALID, item, plain, raises, values

SORT_KEYS = {
    "N": [Decimal(n) for n in "-1e30 -10 -9.5 -0.001 0 1e-9 0.5 2 10 10.01 1e30".split()],
    "S": ["\0", "A", "a", "a\0", "a\0b", "a.", "a/", "ab", "b", "é", "\uffff", "😀"],
    "B": [b"\0", b"\0\0", b"\0\xff", b"a", b"\x7f", b"\x80", b"\xfe", b"\xff", b"\xff\xff"],
}
TESTS = {
    "sk = :a": lambda k, a, b: k == a,
    "sk < :a": lambda k, a, b: k < a,
    "sk <= :a": lambda k, a, b: k <= a,
    "sk > :a": lambda k, a, b: k > a,
    "(sk >= :a)": lambda k, a, b: k >= a,
    ":a < sk": lambda k, a, b: a < k,
    "sk BETWEEN :a AND :b": lambda k, a, b: a <= k <= b,
    "begins_with(sk, :a)": lambda k, a, b: k.startswith(a),
}


@pytest.mark.parametrize("code", SORT_KEYS)
def test_each_key_condition_in_both_directions_and_in_pages(make_table, code):
    table = make_table({"pk": "S", "sk": code})
    keys = SORT_KEYS[code]
    table.put_all({"pk": pk, "sk": key} for key in keys for pk in ("p", "p\0", "q"))
    assert [row["sk"] for row in table.where("pk = :p", p="p")] == keys
    chance = random.Random(1)
    for test, holds in TESTS.items():
        for a in [] if code == "N" and "begins" in test else chance.sample(keys, 4):
            b = chance.choice([key for key in keys if key >= a])
            forward = chance.random() < 0.5
            members = {"ScanIndexForward": forward, "Limit": chance.randint(2, 6)}
            named = {"a": a, "b": b} if ":b" in test else {"a": a}
            rows = table.where(f"{test} AND pk = :p", members, p="p", **named)
            expected = [key for key in keys if holds(key, a, b)]
            assert [row["sk"] for row in rows] == expected[:: 1 if forward else -1], (test, a, b)


@pytest.mark.parametrize(
    "condition",
    [
        "sk = :n",
        "pk > :s",
        "pk = :n",
        "pk = :s AND sk = :s",
        "pk = :s AND sk <> :n",
        "pk = :s OR sk = :n",
        "pk = :s AND NOT sk = :n",
        "pk IN (:s)",
        "pk = :s AND begins_with(sk, :n)",
        "pk = :s AND begins_with(sk, :s)",
        "begins_with(pk, :s)",
        "pk = :s AND sk > :n AND sk < :n",
        "pk = :s AND v = :n",
        "pk = :s AND sk = :n AND v = :n",
        "pk = :s AND sk.a = :n",
        "pk = :s AND sk = pk",
        "pk = :s AND size(sk) = :n",
    ],
)
def test_any_other_key_condition_is_invalid(compound, condition):
    named = {name: value for name, value in {"s": "a", "n": 1}.items() if f":{name}" in condition}
    with raises():
        compound.where(condition, **named)


@pytest.fixture(scope="module")
def ten(compound):
    compound.put_all({"pk": "ten", "sk": i, "odd": i % 2} for i in range(10))

    def query(condition="pk = :p", named=None, **members):
        given = values(p="ten", **named or {})
        return compound.query(KeyConditionExpression=condition, **given, **members)

    return query


def test_a_query_needs_a_condition_and_filters_by_no_key(compound, ten):
    with raises(INVALID, "KeyConditionExpression"):
        compound.query()
    for name in ("pk", "sk"):
        with raises(INVALID, f"Primary key attribute: {name}"):
            ten(FilterExpression=f"odd = :p OR size({name}) = odd")


def test_the_limit_counts_items_before_the_filter(ten):
    page = ten(Limit=3, FilterExpression="odd = :o", named={"o": 1})
    assert (page["Count"], page["ScannedCount"]) == (1, 3)
    assert page["LastEvaluatedKey"] == item(pk="ten", sk=2)
    empty = ten(Limit=1, FilterExpression="odd = :o", named={"o": 1}, ProjectionExpression="odd")
    assert (empty["Items"], empty["LastEvaluatedKey"]) == ([], item(pk="ten", sk=0))
    assert ten(Limit=10)["LastEvaluatedKey"] == item(pk="ten", sk=9)
    assert "LastEvaluatedKey" not in ten(Limit=11)
    with raises():
        ten(Limit=0)


def test_a_start_key_need_not_exist_and_lies_within_the_condition(ten):
    between = item(pk="ten", sk=Decimal("7.5"))
    assert [plain(row)["sk"] for row in ten(ExclusiveStartKey=between)["Items"]] == [8, 9]
    assert ten(ExclusiveStartKey=between, ScanIndexForward=False)["Count"] == 8
    assert (
        ten("pk = :p AND sk <= :n", {"n": 3}, ExclusiveStartKey=item(pk="ten", sk=3))["Count"] == 0
    )
    for key in (
        item(pk="other", sk=1),
        item(pk="ten", sk=3),
        item(pk="ten"),
        item(pk="ten", sk="1"),
        item(pk="ten", sk=1, odd=1),
        {},
    ):
        with raises(INVALID, "starting key"):
            ten("pk = :p AND sk < :n", {"n": 3}, ExclusiveStartKey=key)


def test_select(ten):
    counted = ten(Select="COUNT", Limit=4)
    assert "Items" not in counted
    assert (counted["Count"], counted["LastEvaluatedKey"]) == (4, item(pk="ten", sk=3))
    assert ten(Select="SPECIFIC_ATTRIBUTES", ProjectionExpression="odd")["Items"][0] == item(odd=0)
    assert ten(Select="ALL_ATTRIBUTES")["Items"][0] == item(pk="ten", sk=0, odd=0)
    for members in (
        {"Select": "SPECIFIC_ATTRIBUTES"},
        {"Select": "ALL_PROJECTED_ATTRIBUTES"},
        {"Select": "COUNT", "ProjectionExpression": "odd"},
        {"Select": "ALL_ATTRIBUTES", "AttributesToGet": ["odd"]},
    ):
        with raises():
            ten(**members)


def test_a_page_ends_with_the_item_that_crosses_1_mib(make_table):
    table = make_table({"pk": "S", "sk": "N"})
    table.put_all({"pk": "a", "sk": i, "pad": "x" * 300_000} for i in range(9))
    query = {"KeyConditionExpression": "pk = :p", **values(p="a")}
    for method, members in (("query", query), ("scan", {})):
        for shape in ({}, {"Select": "COUNT"}, {"ProjectionExpression": "sk"}):
            assert [page["Count"] for page in table.pages(method, **members, **shape)] == [4, 4, 1]


def test_a_table_without_a_sort_key_is_queried_too(simple, pk):
    simple.put(pk=pk)
    assert simple.where("pk = :p", {"Limit": 1}, p=pk) == [{"pk": pk}]
    assert simple.where("pk = :p", {"Limit": 1, "ScanIndexForward": False}, p=pk) == [{"pk": pk}]


@pytest.fixture(scope="module")
def grid(make_table):
    table = make_table({"pk": "N", "sk": "N"})
    table.put_all({"pk": pk, "sk": sk} for pk in range(40) for sk in (10, 9, -1))
    return table


def test_a_scan_has_a_stable_order_with_each_partition_sorted(grid, client):
    rows = grid.rows()
    assert [row["sk"] for row in rows] == [-1, 9, 10] * 40
    assert len({row["pk"] for row in rows[::3]}) == 40
    assert grid.rows(Limit=7) == rows
    pages = client.get_paginator("scan").paginate(TableName=grid.name, Limit=50)
    assert [plain(row) for page in pages for row in page["Items"]] == rows
    assert len(grid.rows(FilterExpression="pk < :n AND sk = :n", **values(n=9))) == 9


@pytest.mark.parametrize("total", [1, 3, 70])
def test_segments_divide_the_partitions(grid, total):
    segments = [grid.rows(Segment=i, TotalSegments=total, Limit=20) for i in range(total)]
    assert sum(map(len, segments)) == 120
    assert sum(len({row["pk"] for row in rows}) for rows in segments) == 40


def test_segments_come_in_pairs_up_to_a_million(grid):
    assert grid.scan(Segment=999_999, TotalSegments=1_000_000)["Count"] == 0
    foreign = grid.scan(Segment=0, TotalSegments=2, Limit=1)["LastEvaluatedKey"]
    for members in (
        {"Segment": 0},
        {"TotalSegments": 2},
        {"Segment": 2, "TotalSegments": 2},
        {"Segment": 0, "TotalSegments": 1_000_001},
        {"Segment": 1, "TotalSegments": 2, "ExclusiveStartKey": foreign},
    ):
        with raises():
            grid.scan(**members)


def test_a_scan_goes_on_after_an_item_that_was_deleted(make_table):
    table = make_table({"pk": "N"})
    table.put_all({"pk": i} for i in range(20))
    seen = []
    for page in table.pages("scan", Limit=3):
        for row in page["Items"]:
            seen.append(plain(row)["pk"])
            table.delete_item(Key=row)
    assert sorted(seen) == list(range(20))
