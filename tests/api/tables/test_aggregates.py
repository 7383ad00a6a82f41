"""Query's partial results, their limits, and what the clients make of awkward values."""

import json
from collections import Counter
from decimal import Decimal

import pytest
import sheafdb
from async_tests import in_event_loop
from blocks import Buffers, fields_of
from tables import schema_of

MOST = 2**63 - 1


@pytest.fixture
def stored(db, table_name):
    return db.table("bigdata", table_name)


def put_each(stored, values):
    with stored.batch() as batch:
        for n, value in enumerate(values):
            batch.put(f"i{n}", {"v": value})


def blocks_of(api, table, inputs, outputs, **members):
    """The rows of one page."""
    reply = api.call("Query", table, Columns=fields_of(**inputs), **members)
    assert reply.status == 200, reply.body
    buffers = Buffers(reply.body[4:], aligned=False)
    (count,) = buffers.take(1, "I")
    return list(zip(*(buffers.cells(field, count) for field in fields_of(**outputs)), strict=True))


def test_no_rows_give_one_result_but_no_group(stored, sheaf, table):
    with pytest.raises(sheafdb.NotFoundError):
        stored.count()
    stored.create({"v": int}, key="k")
    assert stored.count() == 0
    assert stored.aggregate(["count(v)", "avg(v)"]) == [{"count(v)": 0, "avg(v)": None}]
    assert stored.aggregate("count(*)", group_by="v") == []
    assert sheaf("query", table, "--count", "-a", "max(v)") == b'{"count(*)":0,"max(v)":null}\n'


def test_without_a_schema_equal_numbers_are_one_group_and_types_have_an_order(stored, sheaf, table):
    values = [1, 1.0, Decimal(1), 0.1, Decimal("0.1"), None, "1", True, b"1"]
    put_each(stored, values)
    stored.put("absent", {"other": 1})
    groups = [(row["v"], row["count(*)"]) for row in stored.aggregate("count(*)", group_by="v")]
    assert [count for _, count in groups] == [1, 2, 3, 1, 1, 2]
    assert [value for value, _ in groups[2:]] == [1, "1", b"1", None]
    printed = sheaf.rows("query", table, "--count", "-g", "v")
    assert [row["count(*)"] for row in printed] == [1, 2, 3, 1, 1, 2]
    assert stored.aggregate(["min(v)", "max(v)", "count(v)"]) == [
        {"min(v)": True, "max(v)": b"1", "count(v)": 8}
    ]


@pytest.mark.parametrize(
    ("values", "total"),
    [
        ([MOST] * 5, 5 * MOST),
        ([MOST] * 5 + [-MOST] * 5 + [1], 1),
        ([1, Decimal("0.1"), Decimal("0.2")], Decimal("1.3")),
        ([MOST, MOST, Decimal("0.5")], 2 * MOST + Decimal("0.5")),
        ([1, Decimal("0.5"), 0.25], 1.75),
    ],
)
def test_a_sum_has_the_widest_type_and_never_wraps(stored, sheaf, table, values, total):
    put_each(stored, values)
    (found,) = stored.aggregate("sum(v)")[0].values()
    assert (found, type(found)) == (total, type(total))
    assert sheaf("query", table, "-a", "sum(v)").decode() == f'{{"sum(v)":{total}}}\n'


def test_a_sum_past_38_digits_is_exact_or_refused(stored, sheaf, table):
    put_each(stored, [Decimal("1e40"), Decimal(1)])
    assert stored.aggregate("sum(v)") == [{"sum(v)": Decimal(10**40 + 1)}]
    assert "sum(v): the sum does not fit the 38" in sheaf.fails("query", table, "-a", "sum(v)")


def test_numbers_take_their_columns_type(stored, sheaf, table):
    stored.create({"price": Decimal}, key="k")
    for key, price in [("a", 0.1), ("b", 0.2), ("c", 0.7)]:
        stored.put(key, {"price": price})
    third = Decimal("0." + "3" * 38)
    assert stored.aggregate(["sum(price)", "avg(price)"]) == [
        {"sum(price)": 1, "avg(price)": third}
    ]
    assert sheaf("query", table, "-a", "avg(price)").decode() == f'{{"avg(price)":{third}}}\n'


@pytest.mark.parametrize(("aggregate", "value"), [("sum(v)", "7"), ("max(v)", {"a": 1})])
def test_a_value_that_an_aggregate_cannot_take_names_its_item(stored, aggregate, value):
    put_each(stored, [1, value])
    with pytest.raises(sheafdb.InvalidArgumentError, match=r"takes .* the item 'i1' in"):
        stored.aggregate(aggregate)
    assert stored.aggregate("count(v)", group_by="v")[1] == {"v": value, "count(v)": 1}


@pytest.mark.parametrize(
    ("members", "status", "words"),
    [
        ({"Aggregates": []}, 400, "nothing to compute"),
        ({"Aggregates": "count(*)"}, 400, "Aggregates"),
        ({"GroupBy": [1]}, 400, "holds strings"),
        ({"GroupBy": [""]}, 400, "empty name"),
        ({"GroupBy": ["v", "v"]}, 400, "twice"),
        ({"Aggregates": ["sum(v)", "SUM( `v` )"]}, 400, "twice"),
        *(({"Aggregates": [it]}, 400, "not an aggregate") for it in ["", "sum", "sum(v", "f(v)"]),
        *(
            ({"Aggregates": [it]}, 400, "must name one column")
            for it in ["sum(*)", "count()", "count(1)", "count(distinct v)", "sum(v*2)", "min(a.b)"]
        ),
        ({"GroupBy": ["v"], "OrderBy": "v"}, 400, "OrderBy is for rows"),
        ({"GroupBy": ["v"], "AttributesToGet": "v"}, 400, "AttributesToGet is for rows"),
        ({"GroupBy": ["v"], "Columns": []}, 400, "Columns lacks 'v'"),
        ({"GroupBy": ["v"], "Columns": fields_of(v="string")}, 400, "the item 'i0'"),
        ({"Aggregates": ["sum(v)"], "Columns": fields_of(v=0)}, 400, "a scale of 0"),
        ({"Aggregates": [f"min(c{n})" for n in range(1000)]}, 200, '"NumItems":1'),
        ({"Aggregates": [f"min(c{n})" for n in range(1001)]}, 413, "1000"),
        ({"GroupBy": [f"c{n}" for n in range(64)]}, 200, '"NumItems":1'),
        ({"GroupBy": [f"c{n}" for n in range(65)]}, 413, "64"),
    ],
)
def test_what_a_request_may_hold(api, stored, table, members, status, words):
    put_each(stored, [0.5])
    reply = api.call("Query", table, **members)
    assert (reply.status, words in reply.body.decode()) == (status, True), reply.body


def test_blocks_hold_partial_results_that_fit_their_types(api, stored, table):
    put_each(stored, [MOST] * 3)
    request = {"Aggregates": ["count(*)", "avg(v)", "min(none)"], "GroupBy": ["v"]}
    outputs = {"v": "long", "rows": "long", "sum": "long", "count": "long", "least": "string"}
    rows = blocks_of(api, table, {"v": "long", "none": "string"}, outputs, **request)
    assert sorted(rows) == [(MOST, 0, MOST, 1, None)] * 2 + [(MOST, 3, MOST, 1, None)]
    # At this scale, two of the values have 39 digits.
    rows = blocks_of(api, table, {"v": 19}, {"sum": 19}, Aggregates=["sum(v)"])
    assert rows == [(MOST * 10**19,)] * 3


def test_many_groups_take_more_pages_and_splits_add_up(api, stored, sheaf, table):
    rows, groups = 3000, 1500
    schema = schema_of("k", k="long", g="long")
    api.ok("WriteRows", table, Schema=schema, Rows=[[n, n % groups] for n in range(rows)])
    # Each group then takes about 16 KB of the server's memory.
    aggregates = ["count(*)", "sum(k)", *(f"count(c{n})" for n in range(200))]
    first = api.ok("Query", table, Aggregates=aggregates, GroupBy=["g"])
    assert 0 < first["NumItems"] < groups
    assert first["LastItemIncluded"] == "FALSE"
    found = stored.aggregate(aggregates, group_by="g")
    expected = [(g, 2, 2 * g + groups) for g in range(groups)]
    assert [(row["g"], row["count(*)"], row["sum(k)"]) for row in found] == expected

    keys = f"k IN ({', '.join(map(str, range(0, rows, 3)))})"
    splits = api.ok("PlanQuery", table, FilterExpression=keys, MaxSplits=3)["Splits"]
    counts = Counter()
    for split in splits:
        for item in api.scan(table, "Query", Split=split, Aggregates=["count(*)"], GroupBy=["g"]):
            counts[int(item["Key"][0]["N"])] += item["Partials"][0]["Count"]
    assert len(splits) > 1
    assert counts == dict.fromkeys(range(0, groups, 3), 2)


def test_a_large_table_is_read_by_several_threads_also_as_one_split(api, stored, table):
    rows = [[n, n % 7, "x" * 1000] for n in range(6000)]
    api.ok("WriteRows", table, Schema=schema_of("k", k="long", g="long", pad="string"), Rows=rows)
    (split,) = api.ok("PlanQuery", table, MaxSplits=1)["Splits"]
    for members in [{}, {"Split": split}, {"Split": split, "Limit": 4500}]:
        items = api.scan(table, "Query", Aggregates=["sum(k)"], GroupBy=["g"], **members)
        assert sum(int(item["Partials"][0]["Value"]["N"]) for item in items) == sum(range(6000))
        assert len(items) == (14 if "Limit" in members else 7)


def test_the_command_sorts_limits_and_formats_groups(stored, sheaf, table):
    stored.create({"a b": int, "g": str}, key="k")
    for key, group, value in [("1", "x", 5), ("2", "y", 9), ("3", "x", 1), ("4", "z", None)]:
        stored.put(key, {"g": group, "a b": value})
    query = ["query", table, "-g", "g", "-a", "sum(`a b`), count(*)"]

    def groups(*words):
        return "".join(row["g"] for row in sheaf.rows(*query, *words))

    assert (groups(), groups("-n", 2), groups("--key", "2")) == ("xyz", "xy", "y")
    assert groups("--order-by", "sum(`a b`)", "-r") == "zyx"
    assert groups("--order-by", "sum(`a b`)", "-r", "--missing-last", "-n", 1) == "y"
    assert groups("--order-by", "count(*)") == "yzx"
    csv = sheaf(*query, "--format", "csv")
    assert csv == b"g,sum(`a b`),count(*)\nx,6,2\ny,9,1\nz,,1\n"
    assert json.loads(sheaf(*query, "--explain"))["rows_returned"] == 3
    assert "give it one of g, " in sheaf.fails(*query, "--order-by", "k")
    assert "--columns is for rows" in sheaf.fails(*query, "--columns", "k")
    assert "'gg'" in sheaf.fails("query", table, "-a", "min(gg)")


@in_event_loop
async def test_the_async_client_aggregates(endpoint, access_key, stored, table_name):
    put_each(stored, [1, 2, 2])
    async with sheafdb.AsyncClient(endpoint, access_key) as client:
        table = client.table("bigdata", table_name)
        assert await table.count("v > :least", values={"least": 1}) == 2
        assert await table.aggregate(group_by="v") == [{"v": 1}, {"v": 2}]
