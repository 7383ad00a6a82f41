"""When a query reads an index, and the order that it gives."""

import pytest
from indexes import create_index, found, plan_of
from row_groups import fill
from tables import schema_of
from wire import array, assert_invalid, names_of, plain, put_many, typed_value

TRIPS = schema_of("car", "n", car="string", n="long", km="long", city="string", ref="string")


@pytest.fixture(params=["named", "declared"])
def trips(request, api, table):
    if request.param == "declared":
        keys = {
            "Key": {"name": "car", "type": "string"},
            "SortingKey": {"name": "n", "type": "long"},
        }
        api.ok("CreateTable", table, **keys)
    rows = [
        [car, n, n * 7 % 12, f"c{n % 3}", f"{car}-{n}"] for car in ["a", "a.b"] for n in range(12)
    ]
    api.ok("WriteRows", table, Schema=TRIPS, Rows=rows)
    create_index(api, table, "by_city", ["city"], ["km"])
    create_index(api, table, "by_km", [], ["km"])
    create_index(api, table, "by_ref", ["ref"], Unique=True)
    return table


def test_an_index_is_read_only_where_it_has_every_match_and_beats_the_keys(api, trips):
    for condition, plan in {
        "city == 'c1'": "by_city",
        "city IN ('c1', 'c2') AND km > 3 AND km <= 9": "by_city",
        "city == 'c1' AND ref == 'a-4'": "by_ref",
        "car == 'a.b' AND km >= 10": "by_km",
        "car == 'a' AND ref == 'a-4'": "by_ref",
        "car == 'a' AND city == 'c1'": "range-scan",
        "car == 'a' AND n == 4 AND km > 0": "lookup",
        "city == 'c1' OR km == 3": "full-scan",
        "city > 'c1'": "full-scan",
        "km == 3": "full-scan",
        "NOT (city == 'c1')": "full-scan",
    }.items():
        assert plan_of(api, trips, condition) == plan, condition
        assert found(api, trips, condition, Limit=3), condition


@pytest.mark.parametrize("reverse", [False, True])
def test_an_order_holds_across_keys_and_pages(api, trips, reverse):
    for condition, column in [
        ("city IN ('c0', 'c2')", "km"),
        ("city IN ('c0', 'c2')", "city"),
        ("car IN ('a', 'a.b')", "km"),
        ("car == 'a' AND km < 9 AND km != 3", "km"),
    ]:
        members = {"OrderBy": column, "Reverse": reverse, "Limit": 3}
        found(api, trips, condition, **members)
        items = api.scan(trips, "Query", FilterExpression=condition, **members)
        column_values = [plain(item)[column] for item in items]
        assert len(items) > 3 and column_values == sorted(column_values, reverse=reverse)


@pytest.mark.parametrize("kind", ["named", "buckets", "declared"])
@pytest.mark.parametrize("reverse", [False, True])
def test_the_sorting_key_gives_its_own_order(api, table, kind, reverse):
    schema = schema_of("k", "s", k="string", s="string")
    if kind == "declared":
        keys = {
            "Key": {"name": "k", "type": "string"},
            "SortingKey": {"name": "s", "type": "string"},
        }
        api.ok("CreateTable", table, **keys)
    schema["hashingBucketNum"] = 4 if kind == "buckets" else 0
    rows = [[k, s] for k in ["a", "a.b", "c"] for s in ["x", "y", "z"]] + [["a", "w"]]
    api.ok("WriteRows", table, Schema=schema, Rows=rows)
    condition = "k IN ('a', 'a.b') AND s < 'z'"
    members = {"OrderBy": "s", "Reverse": reverse, "Limit": 1}
    assert plan_of(api, table, condition, OrderBy="s") == "range-scan"
    found(api, table, condition, **members)
    items = api.scan(table, "Query", FilterExpression=condition, **members)
    assert [item["s"]["S"] for item in items] == sorted("wxxyy", reverse=reverse)


def test_an_order_that_nothing_gives_names_the_index_to_create(api, trips):
    def refusal(condition, **members):
        return api.call("Query", trips, FilterExpression=condition, **members)

    assert_invalid(refusal("city == 'c1'", OrderBy="ref"), "Key 'city'", "SortingKey 'ref'")
    assert_invalid(refusal("car == 'a'", OrderBy="ref"), "local index", "SortingKey 'ref'")
    assert_invalid(refusal("", OrderBy="km"), "==", "SortingKey 'km'")
    assert_invalid(refusal("city == 'c1'", Reverse=True), "OrderBy")
    assert api.call("PlanQuery", trips, FilterExpression="", OrderBy="km").status == 400


def test_a_split_carries_its_order(api, trips):
    members = {"FilterExpression": "city == 'c1'", "OrderBy": "km", "Reverse": True}
    [split] = api.ok("PlanQuery", trips, MaxSplits=4, **members)["Splits"]
    assert api.scan(trips, "Query", Split=split, Limit=3) == api.scan(trips, "Query", **members)
    assert_invalid(api.call("Query", trips, Split=split, OrderBy="km"), "another order")


def test_rows_without_a_scalar_follow_the_others(api, table):
    values = [
        {"B": "AA=="},
        {"S": ""},
        {"S": "a"},
        {"S": "a\0"},
        {"N": "-1.5"},
        {"DEC": "2"},
        {"N": "10"},
        {"TS": "5:0"},
        {"BOOL": False},
        {"BOOL": True},
    ]
    missing = {
        "x": {},
        "y": {"s": {"NULL": True}},
        "z": {"s": {"L": []}},
        "nan": {"s": {"N": "nan"}},
    }
    api.ok("SetTable", table)
    create_index(api, table, "i", ["k"], ["s"])
    for name, item in ({f"v{n}": {"s": value} for n, value in enumerate(values)} | missing).items():
        api.ok("PutItem", table + name, Item=item | {"k": {"N": "1"}})
    in_order = [f"v{n}" for n in range(len(values))]
    forward = found(api, table, "k == 1", OrderBy="s", Limit=1)
    assert forward[: len(values)] == in_order
    assert found(api, table, "k == 1", OrderBy="s", Reverse=True, Limit=1) == forward[::-1]
    last = found(api, table, "k == 1", OrderBy="s", Reverse=True, MissingLast=True, Limit=3)
    assert last[: len(values)] == in_order[::-1]
    for condition, names in {
        "s > 'a'": ["v3"],
        "s <= 'a'": ["v1", "v2"],
        "s >= 2": ["v5", "v6"],
    }.items():
        assert found(api, table, f"k == 1 AND {condition}") == names


def test_a_filter_finds_the_same_numbers_and_arrays_as_a_scan(api, table):
    big = 2**60
    values = [big - 1, big, big + 1, float(big), 1, 1.0, True, array("q", 1, 2)]
    fill(
        api, table, {f"v{n}": {"k": value, "s": value, "all": 1} for n, value in enumerate(values)}
    )
    api.ok(
        "PutItem", f"{table}list", Item={"k": {"L": [{"N": "1"}, {"N": "2"}]}, "all": {"N": "1"}}
    )
    api.ok("PutItem", f"{table}null", Item={"k": {"NULL": True}, "all": {"N": "1"}})
    create_index(api, table, "by_k", ["k"])
    create_index(api, table, "by_s", ["all"], ["s"])
    for value in [*map(typed_value, values), {"DEC": str(big)}, {"NULL": True}]:
        for condition in [
            "k == :v",
            *(f"all == 1 AND s {op} :v" for op in ["==", "<", "<=", ">", ">="]),
        ]:
            found(api, table, condition, ExpressionValues={"v": value})
    assert found(api, table, f"k == {big + 1}") == ["v2", "v3"]
    assert plan_of(api, table, f"k == {big + 1}") == "by_k"


@pytest.mark.parametrize("include", [[], ["total"], "*"])
def test_a_query_gets_every_attribute_whatever_the_index_includes(api, table, include):
    fill(api, table, {"a": {"status": "open", "total": 1, "note": "x"}})
    create_index(api, table, "i", ["status"], Include=include)
    api.ok("UpdateItem", f"{table}a", UpdateExpression="total = 2; note = 'y'")
    for attributes in ["total", "__name,status,total", "note", "*", "**", "__mtime_nsecs"]:
        for condition in ["status == 'open'", "status == 'open' AND note == 'y'"]:
            members = {"FilterExpression": condition, "AttributesToGet": attributes}
            items = api.scan(table, "Query", **members)
            assert items == api.scan(table, "Query", UseIndexes=False, **members) != []


def test_the_latest_rows_cost_no_more_than_their_number(api, table):
    put_many(api, table, {f"k{n}": {"status": n % 2, "placed": n} for n in range(600)})
    create_index(api, table, "i", ["status"], ["placed"])
    reply = api.call(
        "Query", table, FilterExpression="status == 1", OrderBy="placed", Reverse=True, Limit=3
    )
    assert names_of(reply.json["Items"]) == ["k599", "k597", "k595"]
    assert reply.headers["X-Sheaf-Rows-Read"] == "3"
    reply = api.call("Query", table, FilterExpression="status == 0 AND placed < 10")
    assert reply.headers["X-Sheaf-Rows-Read"] == "5"


@pytest.mark.parametrize("step", [-1000, 1000])
@pytest.mark.parametrize("limit", [{}, {"Limit": 1000}])
def test_rows_that_move_in_the_index_between_pages_each_come_once(api, table, step, limit):
    names = [f"k{n:02}" for n in range(30)]
    rows = {name: {"status": 1, "placed": n, "note": "x" * 2**18} for n, name in enumerate(names)}
    fill(api, table, rows)
    create_index(api, table, "i", ["status"], ["placed"])
    met, marker = [], {}
    while marker is not None:
        reply = api.call("Query", table, FilterExpression="status == 1", **limit, **marker)
        assert reply.headers["X-Sheaf-Index"] == "i"
        page = names_of(reply.json["Items"])
        if not met:
            assert len(page) < len(names)
            # Either the rows that have come move ahead, or the others move behind.
            for name in page if step > 0 else set(names) - set(page):
                api.ok("UpdateItem", table + name, UpdateExpression=f"placed = placed + {step}")
        met += page
        marker = {"Marker": reply.json["NextMarker"]} if "NextMarker" in reply.json else None
        # A client that counts its limit down must not change the order midway.
        limit = limit and {"Limit": 999}
    assert sorted(met) == names


def test_a_short_page_reads_only_its_own_entries(api, table):
    put_many(api, table, {f"k{n}": {"status": 1, "placed": n} for n in range(600)})
    create_index(api, table, "i", ["status"], ["placed"])
    reply = api.call("Query", table, FilterExpression="status == 1", Limit=3)
    assert names_of(reply.json["Items"]) == ["k0", "k1", "k2"]
    assert reply.headers["X-Sheaf-Rows-Read"] == "3"
