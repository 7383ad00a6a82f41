"""Transact: bad input and limits. Each refusal names its cause, and writes nothing."""

import pytest
import wire
from row_groups import (
    INVALID,
    attempt,
    check,
    contents,
    delete,
    exists,
    fill,
    get,
    move,
    put,
    refusal,
    scan,
    subdirectories,
    transact,
    tree,
    update,
)
from wire import CONDITION_FALSE, ITEM_EXISTS, MIB, NOT_FOUND, TOO_LARGE

# These succeed, so a server that wrote as it went would show them.
WRITES = [update("ann.1", "n = n + 1"), put("ann.new"), delete("ann.2")]


@pytest.fixture
def untouched(api, table):
    """Fills the table, and afterwards checks that it is as it was, to the last mtime."""
    fill(api, table, {"ann.1": {"n": 1}, "ann.2": {"n": 2}, "bob.1": {"n": 3}})
    before = tree(api, table, "**")
    yield
    assert tree(api, table, "**") == before
    assert subdirectories(api, table) == []


def explanation(reply):
    return reply.json["ErrorMessage"] + reply.json.get("Detail", "")


@pytest.mark.usefixtures("untouched")
@pytest.mark.parametrize(
    ("operation", "error", "mentions"),
    [
        (put("ann.1", ConditionExpression="n == 1"), CONDITION_FALSE, []),
        (update("ann.1", "n = 0", ConditionExpression="n == 1"), CONDITION_FALSE, []),
        (delete("ann.1", ConditionExpression="n == 1"), CONDITION_FALSE, []),
        (delete("ann.9", ConditionExpression="n == 1"), CONDITION_FALSE, []),
        (check("ann.2", "exists(n)"), CONDITION_FALSE, []),
        (put("ann.new", UpdateMode="CreateNewItemOnly"), ITEM_EXISTS, []),
        (update("ann.1", "n = 0", UpdateMode="CreateNewItemOnly"), ITEM_EXISTS, []),
        (move("ann.2", "ann.3"), NOT_FOUND, []),
        (put("bob.1"), INVALID, ["ann", "bob", "CrossGroup"]),
        (get("bob.1"), INVALID, ["ann", "bob", "CrossGroup"]),
        (scan("bob"), INVALID, ["ann", "bob", "CrossGroup"]),
        (move("ann.1", "bob.2"), INVALID, ["ann", "bob", "CrossGroup"]),
        (put("ann.1", TableName="elsewhere"), INVALID, ["CrossGroup"]),
        (put("ann.1", ConditionExpresion="n == 5"), INVALID, ["ConditionExpresion"]),
        (put("ann.1", UpdateExpression="n = 5"), INVALID, ["UpdateExpression"]),
        (delete("ann.1", TimeToLive=5), INVALID, ["TimeToLive"]),
        (move("ann.1", "ann.3", ConditionExpression="n == 5"), INVALID, ["ConditionExpression"]),
        (get("ann.1", ConditionExpression="n == 5"), INVALID, ["ConditionExpression"]),
        (scan("ann", Key="ann.1"), INVALID, ["Key"]),
        (scan("ann", Limit=-1), INVALID, ["Limit"]),
        (scan("ann", Reverse="yes"), INVALID, ["Reverse"]),
        (scan("ann", FilterExpression="n >"), INVALID, ["FilterExpression"]),
        ({"Scan": {}}, INVALID, ["ShardingKey"]),
        ({"Get": {}}, INVALID, ["Key"]),
        ({"Move": {"Key": "ann.1"}}, INVALID, ["To"]),
        ({"Check": {"Key": "ann.1"}}, INVALID, ["ConditionExpression"]),
        ({"Upsert": {"Key": "ann.1"}}, INVALID, ["Upsert"]),
        ({**get("ann.1"), **delete("ann.1")}, INVALID, []),
        ({}, INVALID, []),
        ({"Put": "ann.1"}, INVALID, []),
        ("Put", INVALID, []),
        (None, INVALID, []),
        (put({"id": {"S": "ann.1"}}), INVALID, ["Key"]),
        (put(""), INVALID, []),
        (put("ann.a/b"), INVALID, ["ann.a/b"]),
        (put("ann." + "x" * 252), INVALID, ["255"]),
        (move("ann.1", "ann.a/b"), INVALID, ["ann.a/b"]),
        (put("ann.1", {"__size": 1}), INVALID, ["__size"]),
        (put("ann.1", Item={"n": {"N": "many"}}), INVALID, ["many"]),
        (put("ann.1", UpdateMode="Merge"), INVALID, ["Merge"]),
        (put("ann.1", TimeToLive=-1), INVALID, ["TimeToLive"]),
        (put("ann.1", ConditionExpression=False), INVALID, ["ConditionExpression"]),
        (update("ann.1", "n = = 1"), INVALID, ["UpdateExpression"]),
        (update("ann.1", "n = absent + 1"), INVALID, ["absent"]),
        (update("ann.1", "__sorting_key = 'x'"), INVALID, ["__sorting_key"]),
        (update("ann.1", "n = :unbound"), INVALID, ["unbound"]),
        (update("ann.1", "n = :v", ExpressionValues={":v": 1}), INVALID, ["ExpressionValues"]),
        (update("ann.1", "n = :v", ExpressionValues=[1]), INVALID, ["ExpressionValues"]),
    ],
    ids=lambda value: str(value)[:70],
)
def test_a_bad_operation_is_named_and_undoes_those_before_it(
    api, table, operation, error, mentions
):
    reply = attempt(api, table, *WRITES, operation, put("ann.last"))
    assert (refusal(reply), reply.json["FailedOperation"]) == (error, len(WRITES))
    assert [word for word in mentions if word not in explanation(reply)] == [], reply.body


@pytest.mark.usefixtures("untouched")
@pytest.mark.parametrize(
    ("members", "mentions"),
    [
        ({"IfUnchaged": []}, "IfUnchaged"),
        ({"ConditionExpression": "1 == 2"}, "ConditionExpression"),
        ({"IfUnchanged": ["not a token"]}, "IfUnchanged"),
        ({"IfUnchanged": [""]}, "IfUnchanged"),
        ({"IfUnchanged": [7]}, "IfUnchanged"),
        ({"IfUnchanged": "token"}, "IfUnchanged"),
        ({"IdempotencyToken": 7}, "IdempotencyToken"),
        ({"CrossGroup": "maybe"}, "CrossGroup"),
        ({"Operations": None}, "Operations"),
        ({"Operations": put("ann.1")}, "Operations"),
    ],
    ids=str,
)
def test_a_bad_request_member_is_named(api, table, members, mentions):
    reply = api.call("Transact", table, **{"Operations": WRITES, **members})
    assert refusal(reply) == INVALID
    assert mentions in explanation(reply)
    assert "FailedOperation" not in reply.json


def test_a_failed_transaction_creates_no_directory(api, table, table_name):
    operations = [put("g"), put("g", TableName=f"{table_name}/b/c"), check("g", "1 == 2")]
    reply = attempt(api, table + "a/", *operations, CrossGroup=True)
    assert refusal(reply) == CONDITION_FALSE
    assert not exists(api, table)


@pytest.mark.usefixtures("untouched")
def test_a_table_name_cannot_leave_the_container(api, table):
    reply = attempt(api, table, *WRITES, put("g", TableName="../users/t"), CrossGroup=True)
    assert (refusal(reply), reply.json["FailedOperation"]) == (INVALID, len(WRITES))


def test_a_missing_container_is_not_an_empty_table(api):
    for operation in [get("g"), put("g")]:
        reply = attempt(api, "/no-such-container/t/", operation)
        assert (reply.status, reply.json["ErrorMessage"]) == (404, "Container not found")


def test_ten_thousand_operations_and_no_more(api, table):
    count = update("g", "n = if_not_exists(n, 0) + 1")
    assert len(transact(api, table, *[count] * 10_000)) == 10_000
    reply = attempt(api, table, *[count] * 10_001)
    assert refusal(reply) == TOO_LARGE
    assert "10000" in explanation(reply).replace(",", "")
    assert wire.get(api, table + "g") == {"n": 10_000}


def test_a_hundred_groups_and_no_more(api, table):
    puts = [put(f"g{n}.{row}") for n in range(100) for row in "ab"]
    tokens = [transact(api, table, get("extra"))[0]["ReadToken"]]
    for reply in [
        attempt(api, table, *puts, put("extra"), CrossGroup=True),
        attempt(api, table, *puts, CrossGroup=True, IfUnchanged=tokens),
    ]:
        assert refusal(reply) == TOO_LARGE
        assert "100" in explanation(reply)
    assert not exists(api, table)
    transact(api, table, *puts, CrossGroup=True)
    assert len(contents(api, table)) == 200


@pytest.mark.parametrize(
    ("members", "limit"), [({}, 16 * MIB), ({"IdempotencyToken": "t"}, MIB)], ids=["plain", "kept"]
)
@pytest.mark.parametrize("reading", [get("g.big"), scan("g")], ids=["get", "scan"])
def test_a_reply_past_the_limit_is_refused_before_the_commit(api, table, members, limit, reading):
    fill(api, table, {"g.big": {"text": "x" * (limit // 8)}})
    assert refusal(attempt(api, table, put("g.new"), *[reading] * 8, **members)) == TOO_LARGE
    assert wire.get(api, table + "g.new") is None
    transact(api, table, put("g.new"), *[reading] * 7, **members)
    assert wire.get(api, table + "g.new") == {}


def test_writes_that_outgrow_a_transaction_are_refused(api, table):
    eight_mib = "v = init_array(1048576, 'int')"
    reply = attempt(api, table, *(update(f"g.{n}", eight_mib) for n in range(1000)))
    assert refusal(reply) == TOO_LARGE
    assert not exists(api, table)
