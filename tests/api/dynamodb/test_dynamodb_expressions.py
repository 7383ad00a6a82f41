"""Conditions, updates and projections, and the legacy members that stand for them."""

import re
from decimal import Decimal

import pytest
from botocore.exceptions import ClientError
from dynamodb_harness import CONDITION_FAILED, INVALID, item, plain, raises, typed, values

ROW = {
    "n": 5,
    "s": "héllo😀",
    "b": b"\x01\x80\xff",
    "t": True,
    "z": None,
    "l": [1, "a", {"k": [2]}],
    "m": {"a": 1, "b": {"c": "x"}, "d.e": 2},
    "ss": {"a", "b"},
    "ns": {1, 2},
}
VALUES = {
    **{name: ROW[name] for name in ROW},
    "one": 1,
    "two": 2,
    "three": 3,
    "seven": 7,
    "ten": 10,
    "a": "a",
    "he": "hé",
    "ll": "ll",
    "low": b"\x01\x7f",
    "run": b"\x80\xff",
    "inner": {"k": [2]},
    "code": "NS",
    "more": {"b", "c"},
    "tail": [9],
}


def with_values(*expressions):
    names = re.findall(r":(\w+)", " ".join(expressions))
    return values(**{name: VALUES[name] for name in names if name in VALUES})


@pytest.fixture(scope="module")
def sample(simple):
    simple.put(pk="sample", **ROW)
    return item(pk="sample")


def passes(table, key, **members):
    try:
        table.update_item(Key=key, **members)
    except ClientError as error:
        assert error.response["Error"]["Code"] == CONDITION_FAILED, error
        return False
    return True


TRUE = """
    n = :n; n <> :one; n < :ten; n <= :n; n > :two; n >= :n; :ten > n; s > :a; b > :low
    n BETWEEN :n AND :ten; n between :one aNd :n; n IN (:a, :n); m.a IN (:ten, l[0]); m.a = l[0]
    l = :l; m = :m; ss = :ss; z = :z; t = :t; l[2].k[0] = :two; :one = :one
    n <> :a; absent <> :n; absent <> gone; size(absent) <> :one; NOT absent = :n; NOT NOT n = :n
    attribute_exists(z); attribute_exists(m.b.c); attribute_not_exists(l[3])
    attribute_not_exists(n.x)
    attribute_type(ns, :code); begins_with(s, :he); contains(s, :ll); contains(b, :run)
    contains(ss, :a); contains(ns, :two); contains(l, :a); contains(l, :inner); contains(ns, m.a)
    size(s) = :seven; size(b) = :three; size(l) = size(m); size(ss) BETWEEN :one AND :two
    n = :n OR n = :one AND n = :two; NOT n = :n OR n = :n; (n = :n) AND ((n = :n) OR (n = :one))
"""
FALSE = """
    n = :a; n <> :n; n < :n; n > :a; n < :a; absent = gone; absent < :n; absent >= :n; l = :tail
    n BETWEEN :one AND :two; absent BETWEEN :one AND :ten; n IN (:one, :a); absent IN (gone, :n)
    attribute_exists(absent); attribute_exists(m[0]); attribute_not_exists(z)
    attribute_type(n, :code)
    begins_with(s, :ll); begins_with(n, :a); begins_with(b, :a); contains(n, :n); contains(m, :a)
    contains(ss, :ss); contains(ns, :a); contains(absent, :a); size(n) = :one; size(absent) < :ten
    (n = :n OR n = :one) AND n = :two; NOT (n = :one OR n = :n); NOT n = :one AND n = :one
"""


def cases(text):
    return [case.strip() for case in re.split("[;\n]", text) if case.strip()]


@pytest.mark.parametrize("condition", cases(TRUE) + cases(FALSE))
def test_a_condition(simple, sample, condition):
    held = passes(simple, sample, ConditionExpression=condition, **with_values(condition))
    assert held == (condition in cases(TRUE))


def test_a_missing_item_has_not_even_its_key(simple, pk):
    assert not passes(simple, item(pk=pk), ConditionExpression="pk = :k", **values(k=pk))
    assert passes(simple, item(pk=pk), ConditionExpression="attribute_not_exists(pk)")
    assert simple.get(pk=pk) == {"pk": pk}


def test_a_name_is_one_element_even_with_periods(simple, sample):
    names = {"ExpressionAttributeNames": {"#1": "d.e"}}
    assert passes(simple, sample, ConditionExpression="m.#1 = :two", **names, **values(two=2))


def test_a_false_condition_gives_the_item_if_asked(simple, sample, pk):
    asking = {"ConditionExpression": "attribute_exists(x)"}
    for key, wanted, expected in (
        (sample, "ALL_OLD", ROW | {"pk": "sample"}),
        (sample, "NONE", {}),
        (item(pk=pk), "ALL_OLD", {}),
    ):
        with raises(CONDITION_FAILED) as reply:
            simple.delete_item(Key=key, ReturnValuesOnConditionCheckFailure=wanted, **asking)
        assert plain(reply.get("Item", {})) == expected


INVALID_CONDITIONS = """
    n; n =; n = 5; n == :n; n != :n; n = :n n; _n = :n; 1n = :n; é = :n; n[a] = :n; n[-1] = :n
    ((n = :n)); (n = :n; nothing(n); BEGINS_WITH(s, :a); if_not_exists(n, :n) = :n; size(n)
    attribute_exists(n) = :t; attribute_exists(:n); attribute_exists(n, s); contains(s); n IN ()
    n = :undefined; #undefined = :n; n = n; m.a < m.a; contains(s, s); n < :t; n >= :l
    size(:n) = :n
    begins_with(s, :n); begins_with(size(s), :a); n BETWEEN :ten AND :one; n BETWEEN :one AND :a
    attribute_type(n, :a); attribute_type(n, :n); n + :one = :n; l[99999999999999999999] = :n
"""


@pytest.mark.parametrize("condition", ["", " ", *cases(INVALID_CONDITIONS)])
def test_an_invalid_condition_is_refused_before_the_table_is_looked_for(client, condition):
    with raises(INVALID, "Invalid ConditionExpression: "):
        client.delete_item(
            TableName="missing",
            Key=item(pk="a"),
            ConditionExpression=condition,
            **with_values(condition),
        )


def test_a_reserved_word_is_named_as_programs_expect(simple, sample):
    for word, path in (("Name", "Name"), ("ttl", "m.ttl"), ("ZONE", "ZONE[0]"), ("abort", "abort")):
        with raises() as reply:
            simple.get_item(Key=sample, ProjectionExpression=f"n, {path}")
        assert reply["Error"]["Message"] == (
            "Invalid ProjectionExpression: Attribute name is a reserved keyword; "
            f"reserved keyword: {word}"
        )


@pytest.mark.parametrize(
    "members",
    [
        {"ConditionExpression": "n = :n", **values(n=5, unused=1)},
        {"ConditionExpression": "n = s", "ExpressionAttributeNames": {"#unused": "n"}},
        {"ConditionExpression": "n = s", "ExpressionAttributeNames": {}},
        {"ConditionExpression": "n = s", "ExpressionAttributeValues": {}},
        {"ConditionExpression": "#a = s", "ExpressionAttributeNames": {"#a": ""}},
        {"ConditionExpression": "n = s", "ExpressionAttributeNames": {"n": "n"}},
        {"ExpressionAttributeNames": {"#a": "n"}},
        values(n=5),
    ],
)
def test_placeholders_are_well_formed_and_all_used(simple, sample, members):
    with raises():
        simple.update_item(Key=sample, **members)


@pytest.mark.parametrize(
    ("limit", "build"),
    [
        (4096, lambda n: ("n = :v".ljust(n), {"v": 5})),
        (300, lambda n: ("NOT " * (n - 1) + "n <> :v", {"v": 5})),
        (100, lambda n: (f"n IN ({', '.join([':v'] * n)})", {"v": 5})),
        (255, lambda n: ("n = :" + "v" * (n - 1), {"v" * (n - 1): 5})),
        (2**21, lambda n: ("n <> :v", {"v": "x" * (n - 2)})),
    ],
)
def test_each_limit_of_an_expression(simple, sample, limit, build):
    def run(size):
        condition, named = build(size)
        return passes(simple, sample, ConditionExpression=condition, **values(**named))

    assert run(limit)
    with pytest.raises(AssertionError, match=INVALID):
        run(limit + 1)


def test_deep_nesting_is_refused(simple, sample):
    for members in (
        {"ConditionExpression": "(" * 4000},
        {"ConditionExpression": "size(" * 800},
        {"UpdateExpression": "SET a = " + "(" * 4000},
    ):
        with raises(INVALID, "nested"):
            simple.update_item(Key=sample, **members)


GONE = object()


@pytest.mark.parametrize(
    ("update", "changes"),
    [
        ("SET n = s, s = n", {"n": ROW["s"], "s": 5}),
        ("set x = n + :two, y = (:ten - n), n = :one", {"x": 7, "y": 5, "n": 1}),
        ("SET x = if_not_exists(x, :one) + :one, n = if_not_exists(n, gone)", {"x": 2}),
        ("SET l = list_append(:tail, list_append(l, :tail))", {"l": [9, *ROW["l"], 9]}),
        ("SET x = list_append(if_not_exists(x, :tail), :tail)", {"x": [9, 9]}),
        ("SET m.b.c = :one, m.aa = :two REMOVE m.a", {"m": {"aa": 2, "b": {"c": 1}, "d.e": 2}}),
        ("REMOVE l[0], l[1]", {"l": [{"k": [2]}]}),
        ("REMOVE l[0] SET l[1] = l[0], l[2].k[0] = :a", {"l": [1, {"k": ["a"]}]}),
        ("SET l[20] = :two, l[9] = :one", {"l": [*ROW["l"], 1, 2]}),
        ("REMOVE n, gone, m.gone, l[9]", {"n": GONE}),
        ("ADD n :two, x :two, ss :more", {"n": 7, "x": 2, "ss": {"a", "b", "c"}}),
        ("ADD y :ns, l[0] :two", {"y": {1, 2}, "l": [3, *ROW["l"][1:]]}),
        ("DELETE ss :more, ns :ns, gone :ss", {"ss": {"a"}, "ns": GONE}),
        ("DELETE ss :ss ADD n :one REMOVE t SET z = :a", {"ss": GONE, "n": 6, "t": GONE, "z": "a"}),
    ],
)
def test_an_update(simple, pk, update, changes):
    simple.put(pk=pk, **ROW)
    simple.update_item(Key=item(pk=pk), UpdateExpression=update, **with_values(update))
    expected = ROW | changes | {"pk": pk}
    assert simple.get(pk=pk) == {name: v for name, v in expected.items() if v is not GONE}


INVALID_UPDATES = """
    SET; SET n; SET n = 1; n = :n; SET n = :n,; SET n = :n SET s = :a; SET n = n + :one + :one
    SET n = ((:n)); SET n = size(s); SET n = attribute_exists(s); SET n = if_not_exists(:n, :n)
    SET n = n + :a; SET l = list_append(l, :n); ADD n :a; ADD l :l; ADD n n; DELETE ss :a
    DELETE n :n
    SET n = :n, n = :n; SET m = :m REMOVE m.a; SET m.a = :n, m[0] = :n; REMOVE l[0], l[0].k
    SET :n = n
"""


@pytest.mark.parametrize("update", ["", *cases(INVALID_UPDATES)])
def test_an_invalid_update_is_refused_before_the_table_is_looked_for(client, update):
    with raises(INVALID, "Invalid UpdateExpression: "):
        client.update_item(
            TableName="missing", Key=item(pk="a"), UpdateExpression=update, **with_values(update)
        )


@pytest.mark.parametrize(
    ("text", "updates"),
    [
        ("does not exist", "SET x = gone; SET x = gone + :one; SET x = list_append(gone, :l)"),
        ("incorrect data type", "SET x = s + :one; SET x = list_append(m, :l); ADD s :one"),
        ("incorrect data type", "ADD ss :ns; ADD n :ns; DELETE ss :ns; DELETE l :ss"),
        (
            "The document path provided in the update expression is invalid for update",
            "SET x.y = :n",
        ),
        ("invalid for update", "SET n.y = :n; SET m[0] = :n; SET l[9].k = :n; REMOVE gone.x"),
        ("part of the key", "SET pk = :a; REMOVE pk; ADD pk :one"),
    ],
)
def test_an_update_that_faults_changes_nothing(simple, sample, text, updates):
    for update in cases(updates):
        with raises(INVALID, text):
            simple.update_item(Key=sample, UpdateExpression=update, **with_values(update))
    assert simple.get(pk="sample") == ROW | {"pk": "sample"}


def test_an_update_creates_its_item_unless_it_only_removes(simple, pk):
    simple.update_item(Key=item(pk=pk), UpdateExpression="REMOVE a DELETE s :s", **values(s={1}))
    assert simple.get(pk=pk) is None
    simple.update_item(Key=item(pk=pk), UpdateExpression="REMOVE a ADD z :n", **values(n=1))
    assert simple.get(pk=pk) == {"pk": pk, "z": 1}


def test_a_short_update_cannot_ask_for_much_memory(simple, pk):
    simple.put(pk=pk, l=["x" * 1000] * 390)
    joined = "list_append(l," * 250 + "l" + ")" * 250
    for update in (f"SET l = {joined}", "SET " + ",".join(f"a{i}=l" for i in range(500))):
        with raises(INVALID, "Item size"):
            simple.update_item(Key=item(pk=pk), UpdateExpression=update)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("n, s", {"n": 5, "s": ROW["s"]}),
        ("m.b.c, m.a", {"m": {"a": 1, "b": {"c": "x"}}}),
        ("l[2].k[0], l[0], l[7]", {"l": [1, {"k": [2]}]}),
        ("gone, m.gone, l[9], n.x, ss[0], m.b[0]", {}),
    ],
)
def test_a_projection(simple, sample, paths, expected):
    assert plain(simple.get_item(Key=sample, ProjectionExpression=paths)["Item"]) == expected


@pytest.mark.parametrize("paths", ["", "n,", "n, n", "m, m.a", "m.a, m[0]", ":n", "size(n)"])
def test_an_invalid_projection(simple, sample, paths):
    with raises(INVALID, "Invalid ProjectionExpression: "):
        simple.get_item(Key=sample, ProjectionExpression=paths)


def test_a_missing_item_has_no_item_member(simple, pk):
    assert "Item" not in simple.get_item(Key=item(pk=pk), ProjectionExpression="n")


def compare(operator, *arguments):
    return {"ComparisonOperator": operator, "AttributeValueList": [typed(v) for v in arguments]}


@pytest.mark.parametrize(
    ("name", "expectation", "holds"),
    [
        ("n", {"Value": typed(5)}, True),
        ("n", {"Value": typed(6), "Exists": True}, False),
        ("n", {"Exists": False}, False),
        ("m.a", {"Exists": False}, True),
        ("n", {"ComparisonOperator": "GT", "Value": typed(4)}, True),
        ("l", compare("EQ", ROW["l"]), True),
        ("gone", compare("NE", 1), True),
        ("n", compare("LT", 5), False),
        ("n", compare("LE", 5), True),
        ("n", compare("GE", Decimal("5.1")), False),
        ("n", compare("BETWEEN", 5, 6), True),
        ("n", compare("IN", 4, 5), True),
        ("s", compare("BEGINS_WITH", "h"), True),
        ("ss", compare("CONTAINS", "a"), True),
        ("ss", compare("NOT_CONTAINS", "z"), True),
        ("gone", compare("NOT_CONTAINS", "z"), False),
        ("z", compare("NULL"), False),
        ("z", compare("NOT_NULL"), True),
    ],
)
def test_a_legacy_condition(simple, sample, name, expectation, holds):
    assert passes(simple, sample, Expected={name: expectation}) == holds


def test_legacy_conditions_join_by_their_operator(simple, sample):
    expected = {"n": {"Value": typed(5)}, "s": {"Exists": False}}
    assert not passes(simple, sample, Expected=expected)
    assert passes(simple, sample, Expected=expected, ConditionalOperator="OR")


@pytest.mark.parametrize(
    "members",
    [
        *(
            {"Expected": {"n": expectation}}
            for expectation in (
                {},
                {"Exists": True},
                {"Exists": False, "Value": typed(1)},
                {"Exists": True, **compare("EQ", 1)},
                {"AttributeValueList": [typed(1)]},
                compare("EQ"),
                compare("EQ", 1, 2),
                compare("NULL", 1),
                compare("IN"),
                compare("BETWEEN", 1),
                compare("BETWEEN", 2, 1),
                compare("LT", {1}),
                compare("CONTAINS", {1}),
                compare("BEGINS_WITH", 1),
                compare("LIKE", 1),
            )
        ),
        {"AttributeUpdates": {"n": {}}},
        {"AttributeUpdates": {"n": {"Action": "ADD", "Value": typed("a")}}},
        {"AttributeUpdates": {"n": {"Action": "DELETE", "Value": typed(1)}}},
        {"AttributeUpdates": {"pk": {"Value": typed("a")}}},
        {"AttributeUpdates": {"n": {"Value": typed(5)}}, "ConditionExpression": "n = s"},
        {"Expected": {"n": {"Exists": False}}, "UpdateExpression": "REMOVE gone"},
        {"ConditionalOperator": "OR", "ConditionExpression": "n = s"},
    ],
)
def test_invalid_legacy_members(simple, sample, members):
    with raises():
        simple.update_item(Key=sample, **members)


def test_legacy_updates_and_projections(simple, pk):
    simple.put(pk=pk, n=1, l=[1], ss={"a", "b"}, gone=1)
    updates = {
        "a.b": {"Value": typed(1)},
        "n": {"Action": "ADD", "Value": typed(2)},
        "l": {"Action": "ADD", "Value": typed([2])},
        "ss": {"Action": "DELETE", "Value": typed({"a"})},
        "gone": {"Action": "DELETE"},
    }
    simple.update_item(Key=item(pk=pk), AttributeUpdates=updates)
    assert simple.get(pk=pk) == {"pk": pk, "a.b": 1, "n": 3, "l": [1, 2], "ss": {"b"}}
    found = simple.get_item(Key=item(pk=pk), AttributesToGet=["a.b", "name"])["Item"]
    assert found == {"a.b": typed(1)}
    for names in ([], ["n", "n"]):
        with raises():
            simple.get_item(Key=item(pk=pk), AttributesToGet=names)


def test_legacy_queries_and_scans(make_table):
    table = make_table({"pk": "S", "sk": "N"})
    table.put_all({"pk": "a", "sk": i, "v": i % 2} for i in range(6))
    keys = {"pk": compare("EQ", "a"), "sk": compare("BETWEEN", 1, 4)}
    rows = table.rows("query", KeyConditions=keys, QueryFilter={"v": compare("EQ", 1)})
    assert [row["sk"] for row in rows] == [1, 3]
    either = {"v": compare("EQ", 1), "sk": compare("LT", 1)}
    rows = table.rows(ScanFilter=either, ConditionalOperator="OR", AttributesToGet=["sk"])
    assert rows == [{"sk": i} for i in (0, 1, 3, 5)]
    with raises():
        table.query(KeyConditions=keys | {"sk": compare("NE", 1)})
    with raises(INVALID, "both expression and non-expression"):
        table.query(KeyConditions=keys, ProjectionExpression="sk")
