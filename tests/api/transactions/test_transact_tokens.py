"""Transact: IfUnchanged and IdempotencyToken."""

import signal
from contextlib import closing

import pytest
import wire
from harness import Api
from row_groups import (
    INVALID,
    STALE,
    attempt,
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
    scan,
    transact,
    tree,
    update,
)
from wire import CONDITION_FALSE, names_of, plain

ROWS = {"g.2": {"n": 2}, "g.4": {"n": 4}, "g.6": {"n": 6}}
MIDDLE = scan("g", SortKeyRangeStart="3", SortKeyRangeEnd="6")
COUNT = update("g.count", "n = if_not_exists(n, 0) + 1")


def token_of(api, table, operation):
    return transact(api, table, operation)[0]["ReadToken"]


@pytest.mark.parametrize(
    ("reading", "change", "stale"),
    [
        (get("g.2"), update("g.2", "n = 3"), True),
        (get("g.2"), put("g.2", {"n": 2}), True),
        (get("g.2"), delete("g.2"), True),
        (get("g.2"), move("g.4", "g.2"), True),
        (get("g.2", AttributesToGet="other"), update("g.2", "n = 3"), True),
        (get("g.2"), put("g.20"), False),
        (get("g.2"), check("g.2", "n == 2"), False),
        (get("g.3"), put("g.3"), True),
        (get("g.3"), delete("g.3"), False),
        (get("g"), put("g."), False),
        (scan("g"), put("g"), True),
        (scan("g"), put("g.9"), True),
        (scan("g"), put("g0.1"), False),
        (MIDDLE, put("g.3"), True),
        (MIDDLE, put("g.5"), True),
        (MIDDLE, delete("g.4"), True),
        (MIDDLE, move("g.4", "g.5"), True),
        (MIDDLE, put("g.2"), False),
        (MIDDLE, put("g.6"), False),
        (scan("g", FilterExpression="n == 2"), update("g.6", "n = 7"), True),
        (scan("g", FilterExpression="__sorting_key >= '4'"), put("g.5"), True),
        (scan("g", Limit=1), put("g.1"), True),
        (scan("g", Limit=1), put("g.2"), True),
        (scan("g", Limit=1), put("g.7"), False),
        (scan("g", Limit=1, Reverse=True), put("g.7"), True),
        (scan("g", Limit=1, Reverse=True), put("g.6"), True),
        (scan("g", Limit=1, Reverse=True), put("g.1"), False),
        (scan("g", Limit=5), put("g.9"), True),
    ],
)
def test_a_token_goes_stale_when_the_range_it_examined_changes(api, table, reading, change, stale):
    fill(api, table, ROWS)
    token = token_of(api, table, reading)
    transact(api, table, change)
    reply = attempt(api, table, put("g.written"), IfUnchanged=[token])
    if stale:
        assert refusal(reply) == STALE
    assert (reply.status == 200) == ("g.written" in contents(api, table)) == (not stale)


def test_one_stale_token_among_many_is_enough_and_comes_before_conditions(api, table):
    fill(api, table, ROWS)
    tokens = [result["ReadToken"] for result in transact(api, table, *map(get, ROWS))]
    transact(api, table, get("g.2"), IfUnchanged=tokens)
    wire.write(api, table + "g.4", b"a body is a change too")
    for operation in [get("g.2"), check("g.2", "1 == 2")]:
        assert refusal(attempt(api, table, operation, IfUnchanged=tokens)) == STALE


def test_a_token_describes_the_moment_of_its_operation(api, table):
    early, _, late, whole = transact(api, table, get("g.1"), put("g.1"), get("g.1"), scan("g"))
    assert refusal(attempt(api, table, get("g"), IfUnchanged=[early["ReadToken"]])) == STALE
    transact(api, table, get("g"), IfUnchanged=[late["ReadToken"], whole["ReadToken"]])


def test_a_token_between_two_writes_of_its_item_is_stale(api, table):
    results = transact(api, table, put("g", {"n": 1}), get("g"), put("g", {"n": 2}))
    assert refusal(attempt(api, table, get("g"), IfUnchanged=[results[1]["ReadToken"]])) == STALE


def test_a_token_from_a_missing_table_holds_until_its_item_appears(api, table):
    token = token_of(api, table, get("g.1"))
    transact(api, table, put("g.2"), IfUnchanged=[token])
    transact(api, table, put("g.1"), IfUnchanged=[token])
    assert refusal(attempt(api, table, put("g.1"), IfUnchanged=[token])) == STALE


@pytest.mark.parametrize("refill", [False, True])
@pytest.mark.parametrize("function", ["DropTable", "Rename"])
def test_a_token_is_stale_once_its_table_has_gone(api, table, table_name, function, refill):
    fill(api, table, ROWS)
    token = token_of(api, table, get("g.2"))
    api.ok(function, table, **({"To": f"{table_name}-moved"} if function == "Rename" else {}))
    if refill:
        fill(api, table, ROWS)
    assert refusal(attempt(api, table, put("g.2"), IfUnchanged=[token])) == STALE


@pytest.mark.parametrize(("where", "key"), [("", "other.1"), ("sub/", "g.1")])
def test_a_token_counts_as_a_group(api, table, where, key):
    fill(api, table + where, {key: {}})
    guard = {"IfUnchanged": [token_of(api, table + where, get(key))]}
    assert refusal(attempt(api, table, COUNT, **guard)) == INVALID
    transact(api, table, COUNT, CrossGroup=True, **guard)
    fill(api, table + where, {key: {}})
    assert refusal(attempt(api, table, COUNT, CrossGroup=True, **guard)) == STALE
    assert wire.get(api, table + "g.count") == {"n": 1}


def test_a_damaged_token_never_lets_a_write_through(api, table):
    fill(api, table, ROWS)
    token = token_of(api, table, get("g.2"))
    transact(api, table, delete("g.2"), put("g.2"))
    damaged = [token[:length] for length in range(len(token))]
    damaged += [token[:at] + "A" + token[at + 1 :] for at in range(len(token))]
    for each in [*damaged, token + token]:
        reply = attempt(api, table, COUNT, IfUnchanged=[each], CrossGroup=True)
        assert refusal(reply) in (INVALID, STALE), each
    assert wire.get(api, table + "g.count") is None


def test_racing_readers_who_then_write_lose_no_update(api, table):
    fill(api, table, {"g": {"n": 0}})

    def increment(own):
        for _ in range(15):
            while True:
                (seen,) = transact(own, table, get("g"))
                write = put("g", {"n": plain(seen["Item"])["n"] + 1})
                reply = attempt(own, table, write, IfUnchanged=[seen["ReadToken"]])
                if reply.status == 200:
                    break
                assert refusal(reply) == STALE

    concurrently(api, *[increment] * 4)
    assert wire.get(api, table + "g") == {"n": 60}


def test_a_repeat_gets_the_first_reply_although_its_guards_now_fail(api, table):
    operations = [check("g.count", "not exists(n)"), COUNT, get("g.count")]
    members = {"IdempotencyToken": "once", "IfUnchanged": [token_of(api, table, scan("g"))]}
    first = transact(api, table, *operations, **members)
    transact(api, table, COUNT)
    assert transact(api, table, *operations, **members) == first
    assert wire.get(api, table + "g.count") == {"n": 2}


def test_racing_repeats_apply_once(api, table):
    def send(own):
        request = (COUNT, get("g.count"))
        return [transact(own, table, *request, IdempotencyToken=f"t{n}") for n in range(20)]

    first, *others = concurrently(api, *[send] * 5)
    assert others == [first] * 4
    assert wire.get(api, table + "g.count") == {"n": 20}


def test_a_token_is_for_one_request_on_its_group(api, table):
    transact(api, table, COUNT, IdempotencyToken="t")
    reply = attempt(api, table, put("g.other"), IdempotencyToken="t")
    assert refusal(reply) == INVALID
    assert "IdempotencyToken" in reply.json["ErrorMessage"]
    transact(api, table, put("h.other"), IdempotencyToken="t")
    transact(api, table, COUNT, IdempotencyToken="t2")
    assert contents(api, table) == {"g.count": {"n": 2}, "h.other": {}}


def test_failed_and_read_only_requests_leave_no_record(api, table):
    guarded = [check("g.open", "exists(__name)"), COUNT]
    assert refusal(attempt(api, table, *guarded, IdempotencyToken="t")) == CONDITION_FALSE
    assert transact(api, table, get("g.open"), IdempotencyToken="t")[0]["Item"] is None
    transact(api, table, put("g.open"))
    assert transact(api, table, get("g.open"), IdempotencyToken="t")[0]["Item"] == {}
    transact(api, table, *guarded, IdempotencyToken="t")
    assert wire.get(api, table + "g.count") == {"n": 1}


def test_a_repeated_delete_spares_an_item_written_since(api, table):
    transact(api, table, delete("g.1"), IdempotencyToken="t")
    transact(api, table, put("g.1"))
    transact(api, table, delete("g.1"), IdempotencyToken="t")
    assert contents(api, table) == {"g.1": {}}


def test_a_repeat_across_tables_applies_once(api, table, table_name):
    elsewhere = update("h", "n = if_not_exists(n, 0) + 1", TableName=f"{table_name}/b")
    for _ in range(2):
        transact(api, table + "a/", get("g"), elsewhere, CrossGroup=True, IdempotencyToken="t")
    assert wire.get(api, table + "b/h") == {"n": 1}


@pytest.mark.parametrize("cross_group", [False, True])
@pytest.mark.parametrize("change", ["rename", "drop", "remove", "replace", "rename the parent"])
def test_a_repeat_applies_once_whatever_became_of_its_table(
    api, table, table_name, change, cross_group
):
    inbox = table + "work/inbox/"
    fill(api, inbox, {"g.job": {}})
    operations = [delete("g.job"), put("g.done"), get("g.done"), delete("g.done")]
    if cross_group:
        operations.append(update("ann", "n = if_not_exists(n, 0) + 50", TableName=table_name))
    members = {"IdempotencyToken": "t", "CrossGroup": cross_group}
    first = transact(api, inbox, *operations, **members)
    if change == "remove":
        wire.delete(api, inbox)
    elif change == "drop":
        api.ok("DropTable", inbox)
    elif change == "replace":
        fill(api, table + "new/", {"g.job": {}})
        api.ok("Rename", table + "new/", To=f"{table_name}/work/inbox", Replace=True)
    else:
        api.ok("Rename", inbox if change == "rename" else table + "work/", To=f"{table_name}/old")
    before = tree(api, table), exists(api, inbox)
    assert transact(api, inbox, *operations, **members) == first
    assert (tree(api, table), exists(api, inbox)) == before


def test_the_same_body_at_another_url_is_a_different_request(api, table, table_name):
    operations = [put("g.log", TableName=f"{table_name}/log"), COUNT]
    transact(api, table + "a/", *operations, CrossGroup=True, IdempotencyToken="t")
    reply = attempt(api, table + "b/", *operations, CrossGroup=True, IdempotencyToken="t")
    assert refusal(reply) == INVALID


def test_the_record_is_no_item(api, table):
    fill(api, table, {"g.1": {}})
    token = token_of(api, table, scan("g"))
    transact(api, table, put("g.2"), delete("g.2"), IdempotencyToken="a")
    (scanned,) = transact(api, table, scan("g", Reverse=True), IfUnchanged=[token])
    assert names_of(scanned["Items"]) == list(contents(api, table)) == ["g.1"]
    transact(api, table, delete("g.1"), IdempotencyToken="b")
    wire.delete(api, table)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "power-cut"])
def test_both_kinds_of_token_outlive_a_restart(start_server, table, how):
    server = start_server(fault="power-cut")
    with closing(Api(server.url)) as api:
        first = transact(api, table, COUNT, get("g.count"), IdempotencyToken="t")
    server.stop(how)
    with closing(Api(server.start().url)) as api:
        assert transact(api, table, COUNT, get("g.count"), IdempotencyToken="t") == first
        guard = {"IfUnchanged": [first[1]["ReadToken"]]}
        transact(api, table, COUNT, **guard)
        assert refusal(attempt(api, table, COUNT, **guard)) == STALE
        assert wire.get(api, table + "g.count") == {"n": 2}
