"""TransactWriteItems and TransactGetItems."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from dynamodb_harness import INVALID, NOT_FOUND, item, plain, raises, values
from harness import rounds

CANCELED = "TransactionCanceledException"
EXISTS = {"ConditionExpression": "attribute_exists(pk)"}


def action(kind, table, attributes, **members):
    member = "Item" if kind == "Put" else "Key"
    return {kind: {"TableName": table.name, member: item(**attributes), **members}}


def add(table, pk, amount):
    return action("Update", table, {"pk": pk}, UpdateExpression="ADD n :n", **values(n=amount))


@pytest.fixture
def write(client):
    return lambda *actions, **more: client.transact_write_items(TransactItems=actions, **more)


def codes(reply):
    return [reason["Code"] for reason in reply["CancellationReasons"]]


def test_a_transaction_spans_tables_and_partitions(client, write, simple, compound, pk):
    simple.put(pk=pk + "old")
    simple.put(pk=pk + "checked")
    write(
        action("Put", compound, {"pk": pk, "sk": 1, "v": 1}),
        add(simple, pk, 5),
        action("Delete", simple, {"pk": pk + "old"}, **EXISTS),
        action("ConditionCheck", simple, {"pk": pk + "checked"}, **EXISTS),
    )
    reads = [
        action("Get", simple, {"pk": pk + "old"}),
        action("Get", compound, {"pk": pk, "sk": 1}, ProjectionExpression="v"),
        action("Get", simple, {"pk": pk}),
    ]
    responses = client.transact_get_items(TransactItems=reads)["Responses"]
    assert responses == [{}, {"Item": item(v=1)}, {"Item": item(pk=pk, n=5)}]


def test_a_transaction_has_1_to_100_actions_and_4_mb(write, simple, pk):
    write(*(add(simple, f"{pk}{i}", 1) for i in range(100)))
    large = [action("Put", simple, {"pk": f"{pk}{i}", "v": "x" * 400_000}) for i in range(11)]
    for actions in ([], [add(simple, f"{pk}{i}", 1) for i in range(101)], large):
        with raises():
            write(*actions)
    write(*large[:10])
    write(large[10])
    # The items that it only touches do not count.
    write(*(add(simple, f"{pk}{i}", 1) for i in range(11)))


def test_some_faults_fail_the_request_with_their_own_error(client, write, simple, compound, pk):
    key = {"pk": pk + "other"}
    for bad, code in (
        (action("Delete", simple, {"pk": pk}), INVALID),
        (action("ConditionCheck", simple, key), INVALID),
        (action("Update", simple, key), INVALID),
        (action("Delete", simple, key, ConditionExpression="a ="), INVALID),
        (action("Delete", simple, key, **values(unused=1)), INVALID),
        (action("Put", simple, key | {"v": "x" * 409_600}), INVALID),
        (action("Delete", simple, {"pk": ""}), INVALID),
        ({}, INVALID),
        (action("Put", simple, key) | action("Delete", compound, key | {"sk": 1}), INVALID),
        ({"Delete": {"TableName": "missing", "Key": item(**key)}}, NOT_FOUND),
    ):
        with raises(code):
            write(add(simple, pk, 1), bad)
    assert simple.get(pk=pk) is None
    with raises(INVALID, "multiple operations on one item"):
        client.transact_get_items(TransactItems=[action("Get", simple, key)] * 2)


def test_a_cancellation_gives_every_reason_in_order(write, simple, pk):
    simple.put(pk=pk + "1", n="text")
    simple.put(pk=pk + "2", v="x" * 400_000)
    simple.put(pk=pk + "3")
    asking = {"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}
    growing = {"UpdateExpression": "SET w = v"}
    with raises(CANCELED) as reply:
        write(
            add(simple, pk, 1),
            action("Delete", simple, {"pk": pk + "0"}, **EXISTS, **asking),
            add(simple, pk + "1", 1),
            action("Update", simple, {"pk": pk + "2"}, **growing),
            action("Put", simple, {"pk": pk + "3"}, ConditionExpression="a = b", **asking),
        )
    assert reply["Error"]["Message"] == (
        "Transaction cancelled, please refer cancellation reasons for specific reasons "
        "[None, ConditionalCheckFailed, ValidationError, ValidationError, ConditionalCheckFailed]"
    )
    failed = {"Code": "ConditionalCheckFailed", "Message": "The conditional request failed"}
    reasons = reply["CancellationReasons"]
    assert reasons[:2] == [{"Code": "None"}, failed]
    assert "Item size" in reasons[3]["Message"]
    assert reasons[4] == failed | {"Item": item(pk=pk + "3")}
    assert simple.get(pk=pk) is None


def test_a_wrong_key_is_reported_alone(client, write, simple, pk):
    with raises(CANCELED) as reply:
        write(action("Delete", simple, {"pk": pk}, **EXISTS), action("Put", simple, {"pk": 1}))
    assert codes(reply) == ["None", "ValidationError"]
    with raises(CANCELED) as reply:
        client.transact_get_items(TransactItems=[action("Get", simple, {"pk": 1})])
    assert codes(reply) == ["ValidationError"]


def test_a_token_makes_a_repeat_harmless(write, simple, compound, pk):
    token = {"ClientRequestToken": str(uuid.uuid4())}
    with raises(CANCELED):
        write(action("Delete", simple, {"pk": pk}, **EXISTS), **token)
    put = {"TableName": compound.name, "Item": item(pk=pk, sk=1) | {"s": {"SS": ["a", "b"]}}}
    write(add(simple, pk, 1), {"Put": put}, **token)
    reordered = {"Item": {"s": {"SS": ["b", "a"]}} | item(sk=1, pk=pk), "TableName": compound.name}
    write(add(simple, pk, 1), {"Put": reordered}, **token)
    for other in ([add(simple, pk, 2), {"Put": put}], [add(simple, pk + "other", 1)]):
        with raises("IdempotentParameterMismatchException"):
            write(*other, **token)
    assert simple.get(pk=pk)["n"] == 1
    for bad in ("", "x" * 37):
        with raises():
            write(add(simple, pk, 1), ClientRequestToken=bad)


def test_concurrent_repeats_apply_once(write, simple, pk):
    tokens = [str(uuid.uuid4()) for _ in range(5)]
    with ThreadPoolExecutor(6) as pool:
        repeats = [token for token in tokens for _ in range(6)]
        list(pool.map(lambda token: write(add(simple, pk, 1), ClientRequestToken=token), repeats))
    assert simple.get(pk=pk)["n"] == 5


def test_transfers_never_conflict_and_readers_see_one_moment(client, write, simple, pk):
    accounts = [f"{pk}{i}" for i in range(3)]
    write(*(add(simple, name, 0) for name in accounts))

    def step(i):
        write(add(simple, accounts[i % 3], -i), add(simple, accounts[(i + 1) % 3], i))
        reads = [action("Get", simple, {"pk": name}) for name in accounts]
        responses = client.transact_get_items(TransactItems=reads)["Responses"]
        return sum(plain(response["Item"])["n"] for response in responses)

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(step, range(rounds(100)))) == {0}
