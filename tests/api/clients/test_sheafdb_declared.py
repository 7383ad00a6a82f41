"""The Python package on declared tables: definitions, typed keys, dates and partitions."""

import json
import pickle
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sheafdb
from awkward_rows import ESCAPED
from sheafdb import InvalidArgumentError, ReadAfterWriteError
from tables import schema_of
from unreliable_proxy import Proxy

DAY = date(2024, 2, 29)
# Three keys of each type, in order.
KEYS = {
    str: ["a", "a.", "a/b"],
    bytes: [b"\0", b"\0\0", b"\xff"],
    int: [-1, 9, 10],
    float: [0.1234561, 0.1234564, 10.0],
    Decimal: [Decimal("0.1"), Decimal("0.10000000000000000001"), Decimal(9)],
    datetime: [datetime(1969, 1, 1, microsecond=n, tzinfo=UTC) for n in range(3)],
    date: [date(999, 1, 1), DAY, date(2024, 10, 1)],
}


@pytest.fixture
def items(db, table_name):
    return db.table("bigdata", table_name)


@pytest.fixture
def orders(items):
    return items.create({"n": int}, key="k", sorting_key="n")


@pytest.fixture
def months(items):
    return items.create({"n": int, "m": int}, key="k", sorting_key="n", partition_by=["m"])


def column(rows, name):
    return [row and row[name] for row in rows]


def test_tables_are_created_described_and_listed(db, items):
    columns = {"n": int, "m": int, "due": date, "v": "float[]", "ids": list[int], "doc": dict}
    declared, named = (db.table("bigdata", f"{items.path}/{path}") for path in ["a/b", "c"])
    declared.create(columns, key="k", sorting_key="n", partition_by=["m"]).put(("a", 1), {"m": 3})
    declared.add_columns({"price": Decimal, "n": int})
    assert declared.columns() == {"k": "string", "n": "long", "m": "long", "due": "date"} | {
        "v": "float[]",
        "ids": "long[]",
        "doc": "json",
        "price": "decimal",
    }
    named.put("ann", {"id": "ann", "tags": ["a"]})
    expected = [
        sheafdb.Definition(
            declared.path, "declared", ("k", "string"), ("n", "long"), [("m", "long")]
        ),
        sheafdb.Definition(named.path, "named", None, None, []),
    ]
    assert sorted(db.tables("bigdata", items.path), key=lambda found: found.path) == expected
    assert vars(expected[0]).items() <= vars(declared.describe()).items()
    assert named.columns() == {}
    assert named.infer_columns() == named.columns() == {"id": "string", "tags": "json"}


@pytest.mark.parametrize("columns", [{}, {"v": int}])
def test_a_table_is_created_once(items, columns):
    items.create(columns, key="k").put("a", {})
    with pytest.raises(sheafdb.NotEmptyError):
        items.create(columns, key="k")
    for other in [
        {"key": "j"},
        {"key": "k", "sorting_key": "s"},
        {"key": "k", "partition_by": ["p"]},
    ]:
        with pytest.raises(sheafdb.NotEmptyError):
            items.create(columns, **other, exist_ok=True)
    assert items.create({"w": float}, key="k", exist_ok=True).get("a") == {"k": "a"}
    assert list(items.columns()) == ["k", *columns, "w"]


@pytest.mark.parametrize(
    ("columns", "error", "mentions"),
    [
        ({"k": bool}, InvalidArgumentError, "boolean"),
        ({"v": "varchar"}, InvalidArgumentError, "varchar"),
        ({"v": complex}, TypeError, "'v' has the type"),
        (["k"], TypeError, "give a dict"),
    ],
)
def test_a_bad_column_leaves_no_table(db, items, columns, error, mentions):
    items.set_time_to_live(0)
    with pytest.raises(error, match=mentions):
        db.table("bigdata", items.path + "/new").create(columns, key="k")
    items.create(key="k")  # The directory is still empty.


@pytest.mark.parametrize("kind", KEYS, ids=lambda kind: kind.__name__)
def test_keys_of_each_type_name_items_in_every_call(items, kind):
    a, b, c = KEYS[kind]
    items.create({"k": kind, "s": kind}, key="k", sorting_key="s")
    items.put((b, c), {"v": 0})
    with items.batch() as batch:
        batch.put((b, b), {"v": 1})
        batch.put((a, a), {"v": 2})
        batch.update((c, a), "v = 3")
        batch.delete((c, a))

    def renumber(tx):
        assert column(tx.scan(b, start=b, end=c), "v") == [tx.get((b, b))["v"]] == [1]
        tx.check((b, c), "v == 0")
        tx.move((b, b), (b, a))

    items.transact(renumber)
    items.update((b, a), "v = v + 10")
    assert repr(items.get((b, a))) == repr({"k": b, "s": a, "v": 11})
    assert column(items.get_many([(a, a), (c, a), (b, b), (b, c)]), "v") == [2, None, None, 0]
    assert column(items.scan(b, reverse=True), "s") == [c, a]
    assert (column(items.scan(b, start=b), "s"), column(items.scan(b, end=c), "s")) == ([c], [a])
    items.split_region(b)
    items.delete((b, c))
    assert sorted(column(items.scan(), "v")) == [2, 11]


@pytest.mark.parametrize("kind", KEYS, ids=lambda kind: kind.__name__)
def test_an_only_key_needs_no_tuple(items, kind):
    items.create({"k": kind}, key="k")
    for key in KEYS[kind]:
        items.put(key, {})
    assert column(items.get_many((key,) for key in KEYS[kind]), "k") == KEYS[kind]


@pytest.mark.parametrize("through", ["table", "batch", "transaction"])
def test_a_str_is_the_key_and_a_rows_name_is_that_row(items, through):
    keys = [*ESCAPED, "y=1/a", "a", "a.b", "é", "x" * 2048, "/" * 2048]
    items.create(key="k")

    def write(action):
        if through == "table":
            action(items)
        elif through == "batch":
            with items.batch() as batch:
                action(batch)
        else:
            items.transact(action, cross_group=True)

    write(lambda writer: [writer.put(key, {"v": n}) for n, key in enumerate(keys)])
    rows = sorted(items.scan(), key=lambda row: row["v"])
    names = column(rows, "__name")
    assert column(rows, "k") == keys
    kept = [sheafdb.Name(text) for text in json.loads(json.dumps(names))]
    for given in [keys, names, kept, pickle.loads(pickle.dumps(names))]:
        assert column(items.get_many(given), "k") == column(map(items.get, given), "k") == keys
    write(lambda writer: [writer.update(name, "v = -v") for name in names])
    write(lambda writer: [writer.delete(name) for name in names[::2]])
    assert {row["k"]: -row["v"] for row in items.scan()} == {k: keys.index(k) for k in keys[1::2]}


def test_a_table_object_follows_its_table_to_another_kind(items):
    items.put("50%25", {"due": DAY})
    assert items.get("50%25") == {"due": "2024-02-29"}
    items.drop()
    items.create({"due": date}, key="k").put("50%25", {"due": DAY})
    assert items.get("50%25") == {"k": "50%25", "due": DAY}


def test_ordinary_calls_make_one_request_each(endpoint, access_key, items):
    items.create(key="k")
    with closing(Proxy(endpoint)) as proxy, sheafdb.Client(proxy.url, access_key) as client:
        proxied = client.table("bigdata", items.path)
        proxied.put("ann@shop.example", {"v": "text"})
        assert proxied.get_many(["ann@shop.example", ("a/b",)])[1] is proxied.get("bob") is None
        assert len(list(proxied.scan())) == 1
        assert len(proxy.requests) == 4


def test_a_named_table_takes_values_as_keys_once_it_has_a_schema(items):
    items.put("ann.7", {"k": "ann", "n": 7})
    items.infer_columns()
    items.put(("bob", 10), {"v": 1})
    assert column(items.get_many([("ann", 7), "bob.10"]), "n") == [7, 10]
    assert items.describe().kind == "named"


def test_a_key_of_the_wrong_type_or_length_is_refused(orders):
    for key in [("a", "b"), ("a", 1.5), (1, 1), ("a",), 7, ("", 1)]:
        with pytest.raises(InvalidArgumentError):
            orders.put(key, {})
        with pytest.raises(InvalidArgumentError):
            orders.get(key)
    assert list(orders.scan()) == []


def test_only_a_date_column_gives_dates(items):
    items.create({"due": date, "text": str, "m": date}, key="k", partition_by=["m"])
    items.put("a", {"due": DAY, "text": DAY, "extra": DAY, "m": DAY})
    items.put("b", {"due": "2024-02-30", "m": DAY})
    part = items.partition(m=DAY)
    expected = {"k": "a", "due": DAY, "m": DAY, "text": "2024-02-29", "extra": "2024-02-29"}
    (scanned,) = items.scan(where="due == :day", values={"day": DAY}, attributes=list(expected))
    assert scanned == items.get("a") == part.transact(lambda tx: tx.get("a")) == expected
    assert part.get("b")["due"] == "2024-02-30"


def test_a_transaction_never_reads_past_its_own_write(orders):
    orders.put(("a", 9), {"v": 0})

    def by_values(tx):
        tx.put(("a", 9.0), {"v": 1})
        tx.delete(("a", 10))
        own = tx.get_many([("a", Decimal(9)), ("a", 10), ("a", 11)])
        assert repr(own) == repr([{"v": 1, "k": "a", "n": 9}, None, None])
        assert tx.scan("a", start=11) == tx.scan("a", end=9) == []
        for read in [
            lambda: tx.get("a.9"),
            lambda: tx.get(("a", "9")),
            lambda: tx.scan("a", start=9),
            lambda: tx.scan("a", end="11"),
        ]:
            with pytest.raises(ReadAfterWriteError):
                read()

    def by_name(tx):
        tx.put("a.10", {"v": 2})
        assert tx.get("a.10", attributes=["v"]) == {"v": 2}
        for read in [
            lambda: tx.get(("a", 10)),
            lambda: tx.get("a.10"),
            lambda: tx.scan("a", start="9"),
        ]:
            with pytest.raises(ReadAfterWriteError):
                read()

    orders.transact(by_values)
    orders.transact(by_name)
    assert column(orders.scan("a"), "v") == [1, 2]


def test_a_transaction_reads_its_own_put_by_name_if_the_item_has_its_keys(orders):
    def put_and_get(item):
        return orders.transact(lambda tx: tx.put("a.1", item) or tx.get("a.1"))

    assert put_and_get({"k": "a", "n": 1, "v": 2}) == orders.get("a.1")
    with pytest.raises(ReadAfterWriteError, match="put its keys"):
        put_and_get({"n": 1, "v": 3})
    with pytest.raises(InvalidArgumentError):
        put_and_get({"k": "b", "n": 1})
    assert orders.get("a.1") == {"k": "a", "n": 1, "v": 2}


def test_a_transaction_knows_a_str_and_its_tuple_for_one_key(items):
    def function(tx):
        tx.put("a", {})
        tx.put("a/b", {})
        assert tx.get_many([("a",), ("a/b",), "b"]) == [{"k": "a"}, {"k": "a/b"}, None]
        with pytest.raises(ReadAfterWriteError):
            tx.get(sheafdb.Name("a%2Fb"))

    items.create(key="k").transact(function, cross_group=True)


def test_an_overwrite_keeps_the_kind_keys_and_columns(items):
    items.create({"n": int, "due": date}, key="k", sorting_key="n", partition_by=["p"])
    items.put(("old", 1), {"p": "x"})
    before = items.columns(), items.describe().partition_by
    with items.overwrite() as staged:
        for n in [10, 9]:
            staged.put(("a/b", n), {"p": "y", "due": DAY})
    assert (items.describe().kind, items.columns(), items.describe().partition_by) == (
        "declared",
        *before,
    )
    assert [(row["n"], row["due"]) for row in items.scan("a/b")] == [(9, DAY), (10, DAY)]
    assert items.get(("old", 1)) is None


def test_an_item_is_renamed_by_its_key(orders):
    orders.put(("a/b", 1), {"v": 1})
    orders.rename_item(("a/b", 1), orders.path + "-other/k")
    assert list(orders.scan()) == []
    with pytest.raises(sheafdb.NotFoundError):
        orders.rename_item(("a/b", 1), orders.path + "-other/k")


def test_a_partitioned_table_finds_each_keys_partition(months):
    months.put(("a", 1), {"m": 3})
    with months.batch() as batch:
        batch.put(("a", 2), {"m": 4})
        batch.put(("a", 3), {"m": None})
    months.update(("a", 2), "v = 1")
    months.put(("a", 1), {"v": 2}, mode="merge")
    for key in [("a", 3), ("a", 0)]:
        months.delete(key)
    assert months.get_many([("a", n) for n in range(4)]) == [
        None,
        {"k": "a", "n": 1, "m": 3, "v": 2},
        {"k": "a", "n": 2, "m": 4, "v": 1},
        None,
    ]
    assert months.get(("a", 2), attributes=["__name"]) == {"__name": "m=4/a.2"}
    assert column(months.scan("a"), "__name") == ["m=3/a.1", "m=4/a.2"]


def test_a_partition_has_its_tables_columns_and_is_overwritten_alone(months):
    march = months.partition(m=3)
    months.put(("a", 1), {"m": 4})
    march.add_columns({"v": int})
    march.put_rows([{"k": "a", "n": 2, "m": 3, "v": 0}])
    assert march.columns() == months.columns() and "v" in months.columns()
    with march.overwrite() as staged:
        staged.put(("a", 3), {})
    assert column(months.scan("a"), "__name") == ["m=4/a.1", "m=3/a.3"]


def test_a_bad_partition_value_fails_alone_in_a_batch(months):
    with pytest.raises(sheafdb.BatchError, match="1 of 2") as raised, months.batch() as batch:
        batch.put(("a", 1), {"m": "March"})
        batch.put(("a", 2), {"m": 3})
    assert (raised.value.failures[0].key, column(months.scan(), "n")) == (("a", 1), [2])


def test_a_partitioned_named_table_routes_keys_that_are_values(api, table, items):
    schema = schema_of("k", k="long", m="long")
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["m"], Rows=[[7, 3]])
    with items.batch() as batch:
        batch.put(8, {"m": 4})
    items.put(7, {"m": 3, "v": 1})
    assert items.get(7) == {"k": 7, "m": 3, "v": 1}
    assert sorted(column(items.scan(), "__name")) == ["m=3/7", "m=4/8"]


def test_a_key_in_no_partition_or_in_two_needs_one_named(months):
    for month in [3, 4]:
        months.partition(m=month).transact(lambda tx: tx.put(("a", 1), {}))
    for call in [
        lambda: months.get(("a", 1)),
        lambda: months.delete(("a", 1)),
        lambda: months.get("a.1"),
        lambda: months.put(("b", 1), {}),
        lambda: months.update(("b", 1), "v = 1"),
    ]:
        with pytest.raises(InvalidArgumentError, match=r"use `table.partition\(m=...\)`"):
            call()
    with pytest.raises(InvalidArgumentError, match="partition"):
        months.transact(lambda tx: tx.get(("a", 1)))
    with pytest.raises(InvalidArgumentError, match=r"partitioned by \['m'\], not \['month'\]"):
        months.partition(month=3)
    months.partition(m=3).drop()
    assert column(months.scan(), "m") == [months.get(("a", 1))["m"]] == [4]


def test_a_scans_rows_are_put_into_another_table(db, items):
    columns = {"n": int, "due": date, "tags": list[str], "stock": dict[str, Decimal]}
    copy = db.table("bigdata", f"{items.path}_copy").create(columns, key="k", sorting_key="n")
    row = {"k": "a/b", "n": 1, "due": DAY, "tags": ["x"], "stock": {"tea": Decimal("0.5")}}
    items.create(columns, key="k", sorting_key="n").put_rows([row])
    assert copy.put_rows(items.scan()) == 1
    assert copy.get(("a/b", 1)) == row


def test_rows_are_put_by_their_own_keys_in_any_number(months):
    months.add_columns({"x": float, "doc": dict})
    rows = [{"k": "a", "n": n, "m": n % 2} for n in range(10_001)]
    assert months.put_rows(iter(rows)) == len(rows)
    changed = [{**rows[0], "x": float("inf"), "doc": None}, {"k": "b", "n": 0, "x": None}]
    assert months.put_rows(changed, mode="create") == 1
    months.put_rows(changed, mode="merge")
    assert months.get_many([("a", 0), ("a", 10_000), ("b", 0)]) == [
        changed[0],
        rows[-1],
        {"k": "b", "n": 0},
    ]
    with pytest.raises(TypeError, match="'k' is 5, and its column's type is string"):
        months.put_rows([{"k": 5, "n": 0}])
    with pytest.raises(InvalidArgumentError, match="no column 'y'; add it with `add_columns`"):
        months.put_rows([{"k": "c", "n": 0, "y": 1}])
