"""A named table keeps V3IO's names and order, and has one definition that every writer follows."""

import pytest
from row_groups import move, transact
from tables import schema_of, values
from wire import assert_invalid, delete, get, names_of, put, write

EMAILS = schema_of("email", "n", email="string", n="long")
MONTHS = schema_of("k", k="string", month="long", v="long")


def names(api, table, **members):
    return names_of(api.scan(table, TableRows=True, **members))


def matching(api, table, condition):
    """The names that every way of filtering finds."""
    found = sorted(names_of(api.scan(table, "Query", FilterExpression=condition)))
    scanned = api.scan(table, "Query", FilterExpression=f"NOT NOT ({condition})")
    paths = names(api, table, FilterExpression=condition)
    assert sorted(names_of(scanned)) == sorted(path.split("/")[-1] for path in paths) == found
    return found


def test_the_first_write_makes_a_named_table_in_text_order(api, table):
    api.ok("WriteRows", table, Schema=EMAILS, Rows=[["a", 9], ["a", 10]])
    assert names(api, table, ShardingKey="a") == ["a.10", "a.9"]
    assert api.ok("DescribeTable", table)["Kind"] == "named"


@pytest.mark.parametrize("mode", ["replace", "merge", "update", "fill", "create"])
@pytest.mark.parametrize(
    ("schema", "first", "second", "mentions"),
    [
        (schema_of("a", "b", a="string", b="string"), ["x.y", "z"], ["x", "y.z"], ["x.y", "y.z"]),
        (schema_of("x", x="double"), [0.1234561], [0.1234564], ["0.1234561", "0.1234564"]),
    ],
)
def test_a_row_never_lands_on_an_item_with_other_keys(
    api, table, mode, schema, first, second, mentions
):
    api.ok("WriteRows", table, Schema=schema, Rows=[first])
    before = api.scan(table, "Query", AttributesToGet="**")
    reply = api.call("WriteRows", table, Schema=schema, Rows=[second], Mode=mode)
    assert_invalid(reply, *mentions, "declared")
    assert api.scan(table, "Query", AttributesToGet="**") == before


def test_groups_go_by_the_whole_key_of_a_schema_with_a_sorting_key(api, table):
    emails = ["ann@shop", "ann@shop.example", "ann@shop.example.au"]
    api.ok("WriteRows", table, Schema=EMAILS, Rows=[[e, n] for e in emails for n in [1, 2]])
    for email in emails:
        assert names(api, table, ShardingKey=email) == [f"{email}.1", f"{email}.2"]
        assert names(api, table, ShardingKey=email, Reverse=True, Limit=1)[0] == f"{email}.2"
    for limit in [1, 10]:
        last = names(api, table, LimitPerGroup=1, Reverse=True, Limit=limit)
        assert sorted(last) == [f"{email}.2" for email in emails]


def test_replacing_the_schema_redefines_the_keys(api, table):
    api.ok("WriteRows", table, Schema=EMAILS, Rows=[["a", 1]])
    other = schema_of("id", id="string")
    assert_invalid(api.call("WriteRows", table, Schema=other, Rows=[["b"]]), "key")
    api.ok("SetSchema", table, Schema=other)
    api.ok("WriteRows", table, Schema=other, Rows=[["b"]])
    described = api.ok("DescribeTable", table)
    assert (described["Key"]["name"], described["SortingKey"]) == ("id", None)
    assert (matching(api, table, "id == 'a.1'"), matching(api, table, "id == 'b'")) == (
        ["a.1"],
        ["b"],
    )


@pytest.mark.parametrize(("first", "second"), [("frames", "python"), ("python", "frames")])
def test_every_writer_follows_the_first_ones_spelling(api, table, first, second):
    schema = schema_of("at", at="timestamp", v="long")
    for v, spelling in enumerate([first, second, None]):
        api.ok("WriteRows", table, Schema=schema, Rows=[["1:500000000", v]], Spelling=spelling)
    api.ok("UpdateItem", table, Key=[{"TS": "1:500000000"}], UpdateExpression="v = v + 1")
    assert values(api.scan(table, "Query"), "v") == [3]
    assert api.ok("DescribeTable", table)["Spelling"] == first


@pytest.mark.parametrize("first_rows", [[], [["a", 3, 1]]])
def test_a_write_without_partition_columns_uses_the_tables(api, table, first_rows):
    api.ok("WriteRows", table, Schema=MONTHS, PartitionBy=["month"], Rows=first_rows)
    assert api.ok("GetSchema", table)["PartitionBy"] == ["month"]
    api.ok("WriteRows", table, Schema=MONTHS, Rows=[["a", 3, 2]])
    other = api.call("WriteRows", table, Schema=MONTHS, PartitionBy=["v"], Rows=[["a", 3, 3]])
    assert_invalid(other, "month")
    assert (names(api, table), get(api, table + "month=3/a")["v"]) == (["month=3/a"], 2)


def test_an_unpartitioned_table_stays_so(api, table):
    api.ok("WriteRows", table, Schema=MONTHS, Rows=[["a", 3, 1]])
    again = api.call("WriteRows", table, Schema=MONTHS, PartitionBy=["month"], Rows=[["a", 3, 2]])
    assert_invalid(again, "month")
    assert names(api, table) == ["a"]


def test_an_item_has_the_keys_that_its_name_and_directory_give(api, table):
    schema = schema_of("k", "n", k="string", n="long", month="long")
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["month"], Rows=[["bob", 1, 4]])
    put(api, table + "month=3/a.b.7", v=1)
    row = {"k": "a.b", "n": 7, "month": 3, "v": 1}
    assert get(api, table + "month=3/a.b.7") == row
    for condition in ["k == 'a.b'", "k == 'a.b' AND n == 7", "n > 1", "month == 3", "month < 4"]:
        assert matching(api, table, condition) == ["a.b.7"]
    assert values(api.scan(table, "Query", FilterExpression="v == 1"), "k") == ["a.b"]


@pytest.mark.parametrize("how", ["Rename", "Move", "partition"])
def test_a_rename_leaves_no_stale_key(api, table, table_name, how):
    api.ok("WriteRows", table, Schema=MONTHS, PartitionBy=["month"], Rows=[["a", 3, 1]])
    if how == "Rename":
        api.ok("Rename", table + "month=3/a", To=f"{table_name}/month=4/b")
    elif how == "Move":
        transact(api, table + "month=3/", move("a", "b"), CrossGroup=True)
    else:
        api.ok("Rename", table + "month=3/", To=f"{table_name}/month=4")
    key, month = {"Rename": ("b", 4), "Move": ("b", 3), "partition": ("a", 4)}[how]
    assert get(api, f"{table}month={month}/{key}") == {"k": key, "month": month, "v": 1}
    for form in ["k == '{0}' AND month == {1}", "k >= '{0}' AND k <= '{0}' AND month + 0 == {1}"]:
        assert matching(api, table, form.format(key, month)) == [key]
        assert matching(api, table, form.format("a", 3)) == []


def test_a_name_that_can_be_split_in_two_ways_gives_no_keys(api, table):
    api.ok("SetSchema", table, Schema=schema_of("a", "b", a="string", b="string"))
    put(api, table + "x.y.z", v=1)
    assert get(api, table + "x.y.z") == {"v": 1}
    for condition in ["a == 'x'", "a == 'x.y' AND b == 'z'"]:
        assert matching(api, table, condition) == []


@pytest.mark.parametrize("kind", ["named", "declared"])
def test_neither_the_schema_nor_a_file_gets_keys(api, table, kind):
    if kind == "declared":
        api.ok("CreateTable", table, Key={"name": "k", "type": "string"})
    api.ok("WriteRows", table, Schema=schema_of("k", k="string"), Rows=[["a"]])
    write(api, table + "README", b"text")
    assert sorted(names_of(api.scan(table))) == [".#schema", "README", "a"]
    assert ".#schema" not in names(api, table) + names_of(api.scan(table, "Query"))
    assert get(api, table + ".#schema") == get(api, table + "README") == {}
    assert matching(api, table, "exists(k)") == ["a"]
    assert matching(api, table, "k == 'README'") == []


def test_an_update_reads_the_keys_that_an_item_lacks_and_stores_none(api, table):
    api.ok("SetSchema", table, Schema=MONTHS)
    put(api, f"{table}/month=3/ann", v=1)
    api.ok("UpdateItem", f"{table}/month=3/ann", UpdateExpression="owner = k; v = v + month")
    delete(api, f"{table}/.#schema")
    assert get(api, f"{table}/month=3/ann") == {"owner": "ann", "v": 4}


@pytest.mark.parametrize(
    ("schema", "name", "shown"),
    [
        (schema_of("k", k="long", s="long"), "abc", {"s": 6}),
        (schema_of("k", "s", k="long", s="long"), "abc.1", {"s": 6}),
        (schema_of("k", "s", k="long", s="long"), "5.abc", {"k": 5}),
    ],
)
def test_a_key_that_its_name_cannot_hold_is_hidden_from_every_plan(api, table, schema, name, shown):
    api.ok("SetSchema", table, Schema=schema)
    put(api, f"{table}/{name}", k=5, s=6)
    assert get(api, f"{table}/{name}") == shown
    assert matching(api, table, "k == 5 AND s == 6") == []
    assert matching(api, table, "k == 5") == ([name] if "k" in shown else [])


def test_a_table_without_a_schema_gives_its_spelling_too(api, table):
    put(api, f"{table}/0.3333333333333333", x=1 / 3)
    api.ok("WriteRows", table, Schema=schema_of("x", x="double"), Rows=[[1 / 3]])
    assert names(api, table) == ["0.3333333333333333"]


def test_a_long_partition_column_keeps_its_spelling(api, table):
    doubles = schema_of("k", k="string", month="double", v="long")
    api.ok("WriteRows", table, Schema=MONTHS, Rows=[["a", 10**18, 1]], PartitionBy=["month"])
    assert_invalid(api.call("WriteRows", table, Schema=doubles, Rows=[["a", 1e18, 2]]), "long")
    api.ok("SetSchema", table, Schema=doubles)
    api.ok("WriteRows", table, Schema=MONTHS, Rows=[["a", 10**18, 3]])
    assert values(api.scan(table, "Query"), "v") == [3]


def test_rows_cannot_be_written_below_other_partition_columns(api, table):
    api.ok("WriteRows", table, Schema=MONTHS, Rows=[["a", 1, 1]], PartitionBy=["month"])
    for path in ["v=1", "month=1/v=1"]:
        reply = api.call("WriteRows", f"{table}/{path}", Schema=MONTHS, Rows=[["a", 1, 1]])
        assert_invalid(reply, "partitioned by")
    assert names(api, table) == ["month=1/a"]


@pytest.mark.parametrize("function", ["SetTable", "StageTable"])
@pytest.mark.parametrize("columns", [["a", "a"], ["a=b"], ["a/b"], [""], ["__name"]])
def test_a_table_stores_no_partition_column_that_no_row_could_have(api, table, function, columns):
    assert api.call(function, table, PartitionBy=columns).status == 400
    assert api.call("DescribeTable", table).status == 404
