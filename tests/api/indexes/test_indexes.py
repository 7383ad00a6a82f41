"""Defining indexes, and the writers that keep them."""

import time

import pytest
from indexes import create_index, found, index_named, plan_of, settled
from row_groups import delete, eventually, fill, move, put, transact, update
from tables import schema_of
from wire import assert_invalid, error_of, get, put_many, write

ORDERS = schema_of("id", id="string", status="string", placed="long", month="long")
OPEN = "status == 'open'"


@pytest.fixture(params=["named", "declared"])
def orders(request, api, table):
    if request.param == "declared":
        api.ok("CreateTable", table, Key={"name": "id", "type": "string"})
    api.ok("SetSchema", table, Schema=ORDERS)
    create_index(api, table, "by_status", ["status"], ["placed"])
    return table


def test_an_index_is_described_and_dropped(api, table):
    fill(api, table, {"a": {"status": "open"}})
    definition = {"Name": "i", "Key": ["status"], "SortingKey": ["at"], "Include": ["total"]}
    described = definition | {"Unique": False, "State": "ready"}
    assert api.ok("CreateIndex", table, **definition) == described
    assert api.ok("DescribeTable", table)["Indexes"] == [described]
    assert api.ok("PlanQuery", table, FilterExpression=OPEN)["Index"] == "i"
    assert api.call("CreateIndex", table, Name="i", Key=["other"]).status == 409
    api.ok("DropIndex", table, Name="i")
    assert api.ok("DescribeTable", table)["Indexes"] == []
    assert plan_of(api, table, OPEN) == "full-scan"
    assert api.call("DropIndex", table, Name="i").status == 404


@pytest.mark.parametrize(
    ("members", "status", "mention"),
    [
        ({"Key": ["a"]}, 400, "Name"),
        ({"Name": "a b", "Key": ["a"]}, 400, "letters"),
        ({"Name": "i"}, 400, "no column"),
        ({"Name": "i", "Key": "a"}, 400, "Key"),
        ({"Name": "i", "Key": ["a"], "SortingKey": ["a"]}, 400, "repeats"),
        ({"Name": "i", "Key": ["__mtime_secs"]}, 400, "__mtime_secs"),
        ({"Name": "i", "Key": ["a"], "Include": "b"}, 400, "Include"),
        ({"Name": "i", "Key": ["a"], "Sparse": True}, 400, "Sparse"),
        ({"Name": "i", "Key": list("abcdefghi")}, 413, "limit is 8"),
        ({"Name": "i", "Key": ["a"], "Include": [f"c{n}" for n in range(101)]}, 413, "100"),
    ],
)
def test_a_bad_definition_changes_nothing(api, table, members, status, mention):
    api.ok("SetTable", table)
    reply = api.call("CreateIndex", table, **members)
    assert reply.status == status and mention in reply.body.decode()
    assert api.ok("DescribeTable", table)["Indexes"] == []


def test_a_missing_table_and_a_partition_take_no_index(api, table):
    assert api.call("CreateIndex", table, Name="i", Key=["a"]).status == 404
    fill(api, f"{table}m=1/", {"a": {}})
    assert_invalid(api.call("CreateIndex", f"{table}m=1/", Name="i", Key=["a"]), "partition")


def test_a_table_has_up_to_25_indexes(api, table):
    api.ok("SetTable", table)
    for n in range(25):
        api.ok("CreateIndex", table, Name=f"i{n}", Key=[f"c{n}"])
    reply = api.call("CreateIndex", table, Name="more", Key=["c"])
    assert reply.status == 413 and b"25 indexes" in reply.body
    fill(api, table, {"a": {f"c{n}": n for n in range(25)}})
    assert (plan_of(api, table, "c24 == 24"), found(api, table, "c24 == 24")) == ("i24", ["a"])


def test_every_kind_of_write_keeps_it(api, orders, table_name):
    def open_orders():
        assert plan_of(api, orders, OPEN) == "by_status"
        return found(api, orders, OPEN, OrderBy="placed")

    api.ok("PutItem", f"{orders}a", Item={"status": {"S": "open"}, "placed": {"N": "5"}})
    fill(api, orders, {"b": {"status": "open", "placed": 3}, "c": {"status": "done"}})
    api.ok("WriteRows", orders, Schema=ORDERS, Rows=[["d", "open", 4, None]])
    assert open_orders() == ["b", "d", "a"]
    api.ok("UpdateItem", f"{orders}b", UpdateExpression="placed = 9")
    transact(api, orders, update("c", "status = 'open'"), delete("d"), CrossGroup=True)
    assert open_orders() == ["a", "b", "c"]
    transact(api, orders, move("a", "e"), put("b", {"placed": 1}), CrossGroup=True)
    api.ok("Rename", f"{orders}c", To=f"{table_name}/f")
    write(api, f"{orders}e", b"a body")
    assert open_orders() == ["e", "f"]
    api.ok("Rename", f"{orders}e", To=f"{table_name}-other/e")
    api.ok("UpdateItem", f"{orders}f", UpdateExpression="REMOVE status")
    assert open_orders() == []


def test_the_mount_keeps_it(api, table, mounted):
    create_index(api, table, "by_status", ["status"])
    fill(api, table, {"a": {"status": "open"}, "b": {"status": "open"}})
    (mounted / "a").rename(mounted / "c")
    (mounted / "b").unlink()
    assert found(api, table, OPEN) == ["c"]


@pytest.mark.parametrize("include", [[], ["placed"], "*"])
def test_an_expired_item_never_shows_and_its_entry_goes(api, table, include):
    api.ok("SetTable", table)
    create_index(api, table, "i", ["status"], Include=include)
    fill(api, table, {"stays": {"status": "open"}, "kept": {"status": "open"}}, TimeToLive=1)
    fill(api, table, {"goes": {"status": "open"}}, TimeToLive=1)
    fill(api, table, {"stays": {"status": "open"}, "kept": {"status": "open"}}, TimeToLive=1000)
    time.sleep(1.05)
    assert found(api, table, OPEN, AttributesToGet="__name,placed") == ["kept", "stays"]
    eventually(
        lambda: api.call("Query", table, FilterExpression=OPEN).headers["X-Sheaf-Rows-Read"] == "2"
    )


@pytest.mark.parametrize(("column", "limit"), [("status", 2048), ("placed", 1024)])
def test_a_value_too_long_for_a_key_is_refused(api, orders, column, limit):
    def item(size):
        return {"status": {"S": "open"}} | {column: {"S": "x" * size}}

    api.ok("PutItem", f"{orders}a", Item=item(limit))
    reply = api.call("PutItem", f"{orders}a", Item=item(limit + 1))
    assert_invalid(reply, "by_status", column, str(limit))
    assert len(get(api, f"{orders}a")[column]) == limit


def test_rows_that_an_index_refuses_are_not_written_in_part(api, orders):
    rows = [[f"k{n}", "open", n, None] for n in range(600)] + [["long", "x" * 2049, 0, None]]
    reply = api.call("WriteRows", orders, Schema=ORDERS, Rows=rows)
    assert_invalid(reply, "by_status")
    assert (reply.json["FailedOperation"], api.scan(orders, "Query")) == (600, [])


def test_a_build_that_meets_too_long_a_value_fails_and_can_be_repeated(api, table):
    fill(api, table, {"long": {"status": "x" * 2049}, "short": {"status": "open"}})
    api.ok("CreateIndex", table, Name="i", Key=["status"])
    index = settled(api, table, "i")
    assert index["State"] == "failed" and "'long'" in index["Cause"]
    assert plan_of(api, table, OPEN) == "full-scan"
    fill(api, table, {"long": {"status": "y" * 3000}})
    fill(api, table, {"long": {"status": "open"}})
    create_index(api, table, "i", ["status"])
    assert found(api, table, OPEN) == ["long", "short"]


def test_a_long_record_is_indexed_and_fetched(api, table):
    put_many(api, table, {"a": {"status": "open", "text": "x" * 3_000_000}})
    create_index(api, table, "i", ["status"], Include="*")
    [item] = api.scan(table, "Query", FilterExpression=OPEN)
    assert len(item["text"]["S"]) == 3_000_000


class TestPartitions:
    @pytest.fixture(params=["named", "declared"])
    def monthly(self, request, api, table):
        if request.param == "declared":
            month = {"name": "month", "type": "long"}
            api.ok("CreateTable", table, Key={"name": "id", "type": "string"}, PartitionBy=[month])
        rows = [["a", "open", 3, 1], ["b", "open", 1, 2], ["c", "done", 2, 2], ["d", "open", 2, 3]]
        api.ok("WriteRows", table, Schema=ORDERS, Rows=rows[:3], PartitionBy=["month"])
        create_index(api, table, "by_status", ["status"], ["placed"])
        create_index(api, table, "by_month", ["month", "placed"], Include=["status"])
        api.ok("WriteRows", table, Schema=ORDERS, Rows=rows[3:])
        return table

    def test_an_order_holds_across_them(self, api, monthly):
        assert found(api, monthly, OPEN, OrderBy="placed", Limit=1) == ["b", "d", "a"]
        assert found(api, monthly, f"{OPEN} AND month > 1", OrderBy="placed") == ["b", "d"]
        assert found(api, f"{monthly}month=2/", OPEN, OrderBy="placed") == ["b"]

    def test_each_takes_its_entries_with_it(self, api, monthly, table_name):
        api.ok("Rename", f"{monthly}month=1/", To=f"{table_name}/month=7")
        api.ok("DropTable", f"{monthly}month=2/")
        condition = "month == 7 AND placed == 3"
        assert plan_of(api, monthly, condition) == "by_month"
        covered = api.scan(monthly, "Query", FilterExpression=condition, AttributesToGet="month")
        assert covered == [{"month": {"N": "7"}}]
        assert found(api, monthly, OPEN, OrderBy="placed") == ["d", "a"]

    def test_one_that_leaves_and_comes_back_is_indexed_as_it_is_then(
        self, api, monthly, table_name
    ):
        api.ok("Rename", f"{monthly}month=2/", To=f"{table_name}-aside")
        assert found(api, monthly, OPEN) == ["a", "d"]
        aside = f"/bigdata/{table_name}-aside/"
        fill(api, aside, {"b": {"status": "open", "placed": 8}, "c": {"status": "open"}})
        api.ok("Rename", aside, To=f"{table_name}/month=2")
        assert found(api, monthly, OPEN) == ["a", "b", "c", "d"]
        assert settled(api, monthly, "by_status")["State"] == "ready"
        assert found(api, monthly, OPEN, OrderBy="placed") == ["d", "a", "b", "c"]


def test_a_table_keeps_its_indexes_through_a_rename(api, orders, table_name):
    fill(api, orders, {"a": {"status": "open"}})
    assert_invalid(api.call("Rename", orders, To=f"{table_name}-outer/m=1"), "partition")
    api.ok("Rename", orders, To=f"{table_name}-new")
    assert found(api, f"/bigdata/{table_name}-new/", OPEN, OrderBy="placed") == ["a"]


@pytest.mark.parametrize(("key", "kept"), [("id", ["by_status", "late"]), ("placed", [])])
def test_an_overwrite_keeps_the_indexes_unless_the_keys_change(api, orders, table_name, key, kept):
    fill(api, orders, {"old": {"status": "open"}})
    schema = ORDERS | {"key": key}
    staged = f"/bigdata/{api.ok('StageTable', orders, Schema=schema)['Path']}/"
    api.ok("WriteRows", staged, Schema=schema, Rows=[["7", "open", 7, 1]])
    create_index(api, orders, "late", ["month"])
    api.ok("Rename", staged, To=table_name, Replace=True, KeepSettings=True)
    assert [it["Name"] for it in api.ok("DescribeTable", orders)["Indexes"]] == kept
    assert found(api, orders, OPEN) == ["7"]
    for name in kept:
        assert settled(api, orders, name)["State"] == "ready"
    assert found(api, orders, "month == 1") == ["7"]


def test_a_schema_that_gives_items_other_keys_has_the_index_built_again(api, table):
    fill(api, table, {"ann": {"n": 1}, "bob": {"n": 1, "who": "ann"}})
    create_index(api, table, "by_n", ["n"], ["who"])
    create_index(api, table, "other", ["m"])
    assert found(api, table, "n == 1 AND who == 'ann'") == ["bob"]
    api.ok("SetSchema", table, Schema=schema_of("who", who="string", n="long"))
    assert index_named(api, table, "other")["State"] == "ready"
    assert settled(api, table, "by_n")["State"] == "ready"
    assert found(api, table, "n == 1 AND who < 'b'", OrderBy="who") == ["ann"]


def test_a_query_keeps_its_plan_while_an_index_is_made_and_is_told_of_a_drop(api, table):
    fill(api, table, {f"k{n}": {"status": "open"} for n in range(5)})
    first = api.ok("Query", table, FilterExpression=OPEN, Limit=2)
    splits = api.ok("PlanQuery", table, FilterExpression=OPEN)["Splits"]
    create_index(api, table, "i", ["status"])
    assert len(api.scan(table, "Query", FilterExpression=OPEN, Marker=first["NextMarker"])) == 3
    assert sum(len(api.scan(table, "Query", Split=split)) for split in splits) == 5

    marker = api.ok("Query", table, FilterExpression=OPEN, Limit=2)["NextMarker"]
    [split] = api.ok("PlanQuery", table, FilterExpression=OPEN)["Splits"]
    assert len(api.scan(table, "Query", Split=split, Limit=2)) == 5
    assert_invalid(api.call("Query", table, FilterExpression="status == 'x'", Marker=marker))
    api.ok("DropIndex", table, Name="i")
    assert error_of(api.call("Query", table, FilterExpression=OPEN, Marker=marker))[0] == 410
    assert error_of(api.call("Query", table, Split=split))[0] == 410


def test_a_schema_rebuilds_the_entries_of_items_that_have_expired(api, table):
    api.ok("SetTable", table)
    create_index(api, table, "i", ["k"])
    fill(api, table, {"x": {"k": "stale"}}, TimeToLive=1)
    eventually(lambda: api.call("GetItem", f"{table}x").status == 404)
    api.ok("SetSchema", table, Schema=schema_of("k", k="string"))
    fill(api, table, {"x": {"n": 1}})
    assert settled(api, table, "i")["State"] == "ready"
    reply = api.call("Query", table, FilterExpression="k == 'stale'", OrderBy="k")
    assert (reply.json["Items"], reply.headers["X-Sheaf-Rows-Read"]) == ([], "0")


def test_an_item_outside_an_index_may_have_values_of_any_length(api, table):
    api.ok("SetTable", table)
    create_index(api, table, "i", ["a", "b", "c"], ["d"])
    long = {"S": "x" * 3000}
    api.ok("PutItem", f"{table}x", Item={"b": long, "c": {"N": "1"}, "d": long})
    api.ok("PutItem", f"{table}y", Item={"a": long, "b": long})
    assert_invalid(api.call("UpdateItem", f"{table}y", UpdateExpression="c = 1"), "'a'", "2048")
