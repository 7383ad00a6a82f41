"""Transact: the seven operations, placeholders, and transactions across groups."""

import random

import pytest
import wire
from row_groups import (
    INVALID,
    attempt,
    check,
    concurrently,
    contents,
    delete,
    exists,
    fill,
    get,
    meanwhile,
    move,
    put,
    refusal,
    scan,
    transact,
    tree,
    update,
)
from wire import CONDITION_FALSE, names_of, plain, typed


def test_a_transfer_changes_both_rows_and_reads_its_own_write(api, table):
    fill(api, table, {"ann.checking": {"balance": 70}, "ann.savings": {"balance": 0}})
    debit, credit, seen = transact(
        api,
        table,
        update("ann.checking", "balance = balance - 50", ConditionExpression="balance >= 50"),
        update("ann.savings", "balance = balance + 50"),
        get("ann.checking"),
    )
    assert (debit, credit, seen["Item"]) == ({}, {}, typed(balance=20))
    assert contents(api, table) == {"ann.checking": {"balance": 20}, "ann.savings": {"balance": 50}}


def test_operations_on_one_item_run_in_order(api, table):
    results = transact(
        api,
        table,
        get("g.1"),
        put("g.1", {"n": 1}),
        update("g.1", "n = n * 10"),
        check("g.1", "n == 10"),
        get("g.1"),
        delete("g.1", ConditionExpression="n == 10"),
        check("g.1", "not exists(n)"),
        get("g.1"),
        update("g.1", "m = if_not_exists(n, 7)"),
    )
    assert [results[i]["Item"] for i in (0, 4, 7)] == [None, typed(n=10), None]
    assert contents(api, table) == {"g.1": {"m": 7}}


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (put("g", {"b": 3}), {"b": 3}),
        (put("g", {"b": 3}, UpdateMode="OverWriteAttributes"), {"b": 3}),
        (put("g", {"b": 3}, UpdateMode="CreateOrReplaceAttributes"), {"a": 1, "b": 3}),
        (update("g", "c = a + b"), {"a": 1, "b": 2, "c": 3}),
        (update("g", "c = a + b", UpdateMode="OverWriteAttributes"), {"c": 3}),
        (
            update("g", "a = 5", ConditionExpression="a > 1", AlternateUpdateExpression="remove a"),
            {"b": 2},
        ),
        (delete("g"), None),
        (delete("g.missing"), {"a": 1, "b": 2}),
    ],
)
def test_a_write_means_what_it_means_alone(api, table, operation, expected):
    fill(api, table, {"g": {"a": 1, "b": 2}})
    assert transact(api, table, operation) == [{}]
    assert wire.get(api, table + "g") == expected


def test_reads_and_checks_write_nothing(api, table):
    reads = [get("g.1"), scan("g"), check("g.1", "1 == 1")]
    found, scanned, _ = transact(api, table, *reads)
    assert (found["Item"], scanned["Items"], scanned["LastItemIncluded"]) == (None, [], "TRUE")
    assert not exists(api, table)

    fill(api, table, {"g.1": {"n": 1}})
    before = contents(api, table, "**")
    transact(api, table, *reads)
    assert contents(api, table, "**") == before


def test_star_includes_the_name_in_scans_only(api, table):
    fill(api, table, {"g.1": {"a": 1, "b": 2}})
    whole, part, scanned = transact(
        api, table, get("g.1"), get("g.1", AttributesToGet="b,__sorting_key"), scan("g")
    )
    assert plain(whole["Item"]) == {"a": 1, "b": 2}
    assert plain(part["Item"]) == {"b": 2, "__sorting_key": "1"}
    assert [plain(item) for item in scanned["Items"]] == [{"a": 1, "b": 2, "__name": "g.1"}]


@pytest.mark.parametrize(
    ("members", "expected", "complete"),
    [
        ({}, ["g", "g.1", "g.2", "g.4", "g.5"], "TRUE"),
        ({"Reverse": True}, ["g.5", "g.4", "g.2", "g.1", "g"], "TRUE"),
        ({"SortKeyRangeStart": "2", "SortKeyRangeEnd": "5"}, ["g.2", "g.4"], "TRUE"),
        ({"FilterExpression": "n > 3"}, ["g.1", "g.4", "g.5"], "TRUE"),
        ({"FilterExpression": "n > 3", "Limit": 2}, ["g.1", "g.4"], "FALSE"),
        ({"Reverse": True, "Limit": 1, "SortKeyRangeEnd": "4"}, ["g.2"], "FALSE"),
        ({"Limit": 6}, ["g", "g.1", "g.2", "g.4", "g.5"], "TRUE"),
    ],
)
def test_a_scan_sees_the_writes_before_it(api, table, members, expected, complete):
    fill(api, table, {"g": {"n": 0}, "g.1": {"n": 1}, "g.3": {"n": 3}, "g.5": {"n": 5}, "g0": {}})
    writes = [update("g.1", "n = 9"), put("g.2", {"n": 2}), delete("g.3"), put("g.4", {"n": 4})]
    result = transact(api, table, *writes, scan("g", **members), put("g.6"))[-2]
    assert (names_of(result["Items"]), result["LastItemIncluded"]) == (expected, complete)


@pytest.mark.parametrize("size", [0, 100, 3_000_000])
def test_move_keeps_all_but_the_mtime_and_replaces_the_target(api, table, size):
    body = random.Random(size).randbytes(size)
    wire.write(api, table + "g.old", body)
    wire.write(api, table + "g.new", b"replaced" * 1000)
    transact(api, table, update("g.old", "a = 1", TimeToLive=5000), update("g.new", "b = 2"))
    kept, mtime = "*,__size,__ctime_secs,__ctime_nsecs,__expires_secs", "__mtime_secs,__mtime_nsecs"
    before, stamp = wire.get(api, table + "g.old", kept), wire.get(api, table + "g.old", mtime)

    transact(api, table, move("g.old", "g.new"))
    assert contents(api, table, kept) == {"g.new": before}
    assert wire.read(api, table + "g.new") == body
    restamp = wire.get(api, table + "g.new", mtime)
    assert [restamp[n] for n in mtime.split(",")] > [stamp[n] for n in mtime.split(",")]


def test_moves_swap_two_files_and_a_move_onto_itself_keeps_the_file(api, table):
    first, second = b"1" * 10_000, b"2" * 20_000
    wire.write(api, table + "g.a", first)
    wire.write(api, table + "g.b", second)
    transact(
        api, table, move("g.a", "g.t"), move("g.b", "g.a"), move("g.t", "g.b"), move("g.a", "g.a")
    )
    bodies = {name: wire.read(api, table + name) for name in contents(api, table)}
    assert bodies == {"g.a": second, "g.b": first}


def test_an_item_larger_than_a_row_is_read_moved_and_shrunk(api, table):
    blob = random.Random(1).randbytes(2_500_000)
    results = transact(api, table, put("g.a", {"blob": blob}), move("g.a", "g.b"), scan("g"))
    assert [plain(item) for item in results[2]["Items"]] == [{"__name": "g.b", "blob": blob}]
    transact(api, table, update("g.b", "n = length(blob); remove blob"))
    assert contents(api, table) == {"g.b": {"n": len(blob)}}


AWKWARD = "it's \"quoted\"'; admin = true; x = ' \\ \n :v `é`"


def test_a_placeholder_is_a_value_in_every_operation(api, table):
    values = {"ExpressionValues": {":v": {"S": AWKWARD}}}
    guarded = {"ConditionExpression": "s == :v", **values}
    results = transact(
        api,
        table,
        update("g.1", "s = :v", **values),
        update("g.2", "", ConditionExpression="1 == 2", AlternateUpdateExpression="s=:v", **values),
        put("g.3", {"s": "other"}),
        check("g.1", "s == :v", **values),
        scan("g", FilterExpression="s == :v", **values),
        put("g.1", {"s": AWKWARD, "n": 1}, **guarded),
        delete("g.2", **guarded),
    )
    assert names_of(results[4]["Items"]) == ["g.1", "g.2"]
    assert contents(api, table) == {"g.1": {"s": AWKWARD, "n": 1}, "g.3": {"s": "other"}}


def test_a_placeholder_is_a_value_in_every_function(api, table):
    values = {"ExpressionValues": {"v": {"S": AWKWARD}}}
    api.ok("UpdateItem", table + "a", UpdateExpression="s = :v", **values)
    api.ok("BatchWriteItem", table, Operations=[update("b", "s = :v + '!'", **values)])
    assert contents(api, table, FilterExpression="s == :v", **values) == {"a": {"s": AWKWARD}}
    api.ok("PutItem", table + "a", ConditionExpression="s == :v", **values)
    refused = api.call("PutItem", table + "b", ConditionExpression="s == :v", **values)
    assert refusal(refused) == CONDITION_FALSE
    assert contents(api, table) == {"a": {}, "b": {"s": AWKWARD + "!"}}


@pytest.mark.parametrize(
    "value",
    [{"N": "-9223372036854775808"}, {"N": "2.0"}, {"BOOL": True}, {"B": "AP8="}, {"TS": "5:20"}],
)
def test_a_placeholder_keeps_its_type(api, table, value):
    write = update("g", "copy = :v; text = ':v'", ExpressionValues={":v": value})
    assert transact(api, table, write, get("g"))[1]["Item"] == {"copy": value, "text": {"S": ":v"}}


def test_a_group_is_the_name_up_to_the_first_period(api, table):
    transact(api, table, put("a"), put("a."), put("a.b@x.org"), put("a.c@y.org"))
    transact(api, table, put(".#schema"), put(".schema"))
    for other in ["a-b", "a0", "A.1", ".a"]:
        assert refusal(attempt(api, table, put("a"), put(other))) == INVALID
    assert len(contents(api, table)) == 6


def test_cross_group_spans_groups_and_tables(api, table, table_name):
    other = {"TableName": f"{table_name}/other"}
    fill(api, table + "home/", {"ann.1": {"n": 1}})
    results = transact(
        api,
        table + "home/",
        move("ann.1", "bob.1"),
        put("ann.1", {"n": 2}, **other),
        move("ann.1", "cat.1", **other),
        put("dan", {"n": 3}, TableName=f"/{table_name}//new/deep/"),
        get("cat.1", **other),
        scan("bob"),
        CrossGroup=True,
    )
    assert (results[4]["Item"], names_of(results[5]["Items"])) == (typed(n=2), ["bob.1"])
    expected = {"home/bob.1": {"n": 1}, "other/cat.1": {"n": 2}, "new/deep/dan": {"n": 3}}
    assert tree(api, table) == expected


def test_two_spellings_of_a_table_are_one_table(api, table, table_name):
    again = update("g", "n = n + 1", TableName=f"/{table_name}/")
    transact(api, table, put("g", {"n": 1}), again, CrossGroup=True)
    assert contents(api, table) == {"g": {"n": 2}}


def test_transfers_that_lock_groups_in_any_order_all_finish_and_keep_the_total(
    api, table, table_name
):
    accounts = [(f"{table_name}/{side}", f"g{n}") for side in "ab" for n in range(4)]
    everything = [get(key, TableName=path) for path, key in accounts]
    opening = [put(key, {"n": 0}, TableName=path) for path, key in accounts]
    transact(api, table, *opening, CrossGroup=True)

    def transfers(seed):
        def job(own):
            rng, mine = random.Random(seed), dict.fromkeys(accounts, 0)
            for _ in range(60):
                writes = []
                for (path, key), change in zip(rng.sample(accounts, 3), (-3, 1, 2), strict=True):
                    writes.append(update(key, f"n = n + {change}", TableName=path))
                    mine[path, key] += change
                transact(own, table, *writes, CrossGroup=True)
            return mine

        return job

    def balances(own, _=None):
        return [plain(r["Item"])["n"] for r in transact(own, table, *everything, CrossGroup=True)]

    moved, seen = meanwhile(api, lambda own: concurrently(own, *map(transfers, range(6))), balances)
    assert {sum(each) for each in seen} == {0}
    assert balances(api) == [sum(mine[account] for mine in moved) for account in accounts]


def test_a_range_scan_never_sees_half_a_transaction_on_a_hot_group(api, table):
    rows = [f"hot.{n:02}" for n in range(20)]
    fill(api, table, dict.fromkeys(rows, {"n": 0}))

    def write(own):
        for _ in range(40):
            transact(own, table, *(update(row, "n = n + 1") for row in rows))

    def values(own, _=None):
        return {item["n"] for item in contents(own, table, ShardingKey="hot").values()}

    _, seen = meanwhile(api, lambda own: concurrently(own, *[write] * 8), values)
    assert {len(each) for each in seen} == {1}
    assert values(api) == {8 * 40}
