"""BatchGetItem and BatchWriteItem."""

import random

import pytest
from row_groups import (
    INVALID,
    check,
    concurrently,
    contents,
    delete,
    exists,
    fill,
    get,
    move,
    put,
    refusal,
    update,
)
from wire import CONDITION_FALSE, ITEM_EXISTS, MIB, TOO_LARGE, plain, typed


def write(api, table, *operations):
    return api.ok("BatchWriteItem", table, Operations=operations)["Results"]


def test_items_come_in_the_order_asked_with_null_for_the_absent(api, table):
    assert api.ok("BatchGetItem", table, Keys=["a", "b"]) == {"Items": [None, None]}
    fill(api, table, {"a.1": {"n": 1, "s": "x"}, "b": {"n": 2}, "empty": {}})
    keys = ["b", "gone", "a.1", "empty", "b", "a"]
    items = api.ok("BatchGetItem", table, Keys=keys)["Items"]
    assert items == [typed(n=2), None, typed(n=1, s="x"), {}, typed(n=2), None]
    items = api.ok("BatchGetItem", table, Keys=["a.1", "b"], AttributesToGet="s,__name")["Items"]
    assert list(map(plain, items)) == [{"s": "x", "__name": "a.1"}, {"__name": "b"}]


@pytest.mark.parametrize("key", ["", "a/b", "..", "x" * 256, 7, None], ids=lambda k: str(k)[:5])
def test_a_malformed_key_fails_alone(api, table, key):
    fill(api, table, {"a": {"n": 1}})
    before, bad, after = api.ok("BatchGetItem", table, Keys=["a", key, "a"])["Items"]
    assert (before, bad["ErrorCode"], after) == (typed(n=1), INVALID[1], typed(n=1))


@pytest.mark.parametrize(
    ("operation", "error"),
    [
        (put("g.1", ConditionExpression="n == 9"), CONDITION_FALSE),
        (delete("g.1", ConditionExpression="n == 9"), CONDITION_FALSE),
        (put("g.1", UpdateMode="CreateNewItemOnly"), ITEM_EXISTS),
        (update("g.1", "n = 50; m = absent"), INVALID),
        (update("g.1", "n = ="), INVALID),
        (put("g.1", Condition="n == 9"), INVALID),
        (put("g/1"), INVALID),
        (get("g.1"), INVALID),
        (check("g.1", "n == 1"), INVALID),
        (move("g.1", "g.2"), INVALID),
        (17, INVALID),
    ],
    ids=str,
)
def test_a_write_fails_alone(api, table, operation, error):
    results = write(api, table, put("g.1", {"n": 1}), operation, update("g.1", "n=n+1"), put("h"))
    assert results.pop(1)["ErrorCode"] == error[1]
    assert results == [{}] * 3
    assert contents(api, table) == {"g.1": {"n": 2}, "h": {}}


def test_a_batch_in_which_nothing_is_written_creates_no_table(api, table):
    refused, deleted = write(api, table, put("a", ConditionExpression="1 == 2"), delete("b"))
    assert (refused["ErrorCode"], deleted) == (CONDITION_FALSE[1], {})
    assert not exists(api, table)


@pytest.mark.parametrize("seed", range(3))
def test_writes_to_one_item_apply_in_order(api, table, seed):
    rng, model, operations, succeeds = random.Random(seed), {}, [], []
    for n in range(2000):
        key, kind = f"g{rng.randrange(150)}.{rng.randrange(2)}", rng.choice("puud")
        succeeds.append(kind != "u" or key in model)
        if kind == "p":
            operations.append(put(key, {"trail": str(n)}))
            model[key] = {"trail": str(n)}
        elif kind == "d":
            operations.append(delete(key))
            model.pop(key, None)
        else:
            operations.append(update(key, f"trail = trail + ',{n}'"))
            if key in model:
                model[key]["trail"] += f",{n}"
    assert [result == {} for result in write(api, table, *operations)] == succeeds
    assert contents(api, table) == model


def test_racing_batches_lose_no_update(api, table):
    keys = [f"g{n}" for n in range(200)]

    def count(seed):
        order = random.Random(seed).sample(keys, len(keys))
        operations = [update(key, "n = if_not_exists(n, 0) + 1") for key in order]
        return lambda own: [write(own, table, *operations) for _ in range(5)]

    concurrently(api, *map(count, range(4)))
    assert contents(api, table) == dict.fromkeys(keys, {"n": 20})


def test_ten_thousand_entries_and_no_more(api, table):
    keys = [f"k{n}" for n in range(10_001)]
    puts = [put(key, {"n": n}) for n, key in enumerate(keys)]
    assert refusal(api.call("BatchWriteItem", table, Operations=puts)) == TOO_LARGE
    assert not exists(api, table)
    assert write(api, table, *puts[:-1]) == [{}] * 10_000
    assert refusal(api.call("BatchGetItem", table, Keys=keys)) == TOO_LARGE
    items = api.ok("BatchGetItem", table, Keys=keys[1:])["Items"]
    assert items == [*(typed(n=n) for n in range(1, 10_000)), None]


def test_a_reply_past_the_limit_is_refused(api, table):
    fill(api, table, {"big": {"text": "x" * MIB}})
    assert len(api.ok("BatchGetItem", table, Keys=["big"] * 15)["Items"]) == 15
    assert refusal(api.call("BatchGetItem", table, Keys=["big"] * 10_000)) == TOO_LARGE


@pytest.mark.parametrize(
    ("function", "members", "mentions"),
    [
        ("BatchGetItem", {}, "Keys"),
        ("BatchGetItem", {"Keys": "a"}, "Keys"),
        ("BatchGetItem", {"Keys": ["a"], "Attributes": "n"}, "Attributes"),
        ("BatchWriteItem", {}, "Operations"),
        ("BatchWriteItem", {"Operations": [put("a")], "IfUnchanged": []}, "IfUnchanged"),
        ("BatchWriteItem", {"Operations": [put("a")], "IdempotencyToken": "t"}, "IdempotencyToken"),
    ],
)
def test_a_bad_request_is_refused_whole(api, table, function, members, mentions):
    reply = api.call(function, table, **members)
    assert refusal(reply) == INVALID
    assert mentions in reply.json["ErrorMessage"]
    assert not exists(api, table)


def test_a_missing_container_fails_the_whole_batch(api):
    assert api.call("BatchGetItem", "/no-such-container/t/", Keys=["a"]).status == 404
    assert api.call("BatchWriteItem", "/no-such-container/t/", Operations=[put("a")]).status == 404
