"""Indexes and queries in `sheafdb`."""

from datetime import date

import pytest
import sheafdb
from sheafdb import Index

# More than a request builds by itself.
MANY = 1500


@pytest.fixture
def t(db, table_name):
    return db.table("bigdata", table_name)


def test_an_index_is_created_listed_and_dropped(t):
    t.create(key="id")
    local = t.create_index("local", sorting_key=["at"], include="*")
    assert local == Index("local", [], ["at"], "*", False, "ready")
    unique = t.create_index("by_email", ["email"], include=["name"], unique=True)
    assert unique == Index("by_email", ["email"], [], ["name"], True, "ready")
    assert t.indexes() == t.describe().indexes == [unique, local]
    with pytest.raises(sheafdb.NotEmptyError, match="'local'"):
        t.create_index("local", ["x"])
    with pytest.raises(TypeError, match="list of names"):
        t.create_index("i", "email")
    t.drop_index("local")
    t.drop_index("local", missing_ok=True)
    for call in [t.drop_index, t.wait_for_index]:
        with pytest.raises(sheafdb.NotFoundError, match="'local'"):
            call("local")
    assert t.indexes() == [unique]


@pytest.mark.embedded
def test_a_build_is_awaited_and_its_failure_raised(t):
    t.create({"id": int, "n": int}, key="id").put_rows({"id": n, "n": n} for n in range(MANY))
    assert t.create_index("waited", ["n"]).state == "ready"
    index = t.create_index("left", ["n"], wait=False)
    assert t.wait_for_index(index.name, timeout=120).state == "ready"
    t.put(MANY, {"n": 7})
    with pytest.raises(sheafdb.IndexBuildError, match=f"'{MANY}'") as failure:
        t.create_index("unique", ["n"], unique=True)
    assert t.indexes()[1].cause in str(failure.value)


def test_every_writer_raises_the_same_error_for_a_repeated_value(t):
    t.create({"email": str}, key="id").create_index("by_email", ["email"], unique=True)
    t.put("ann", {"email": "a"})
    for write in [
        lambda: t.put("bob", {"email": "a"}),
        lambda: t.update("bob", "email = 'a'"),
        lambda: t.put_rows([{"id": "bob", "email": "a"}]),
        lambda: t.transact(lambda transaction: transaction.put("bob", {"email": "a"})),
    ]:
        with pytest.raises(sheafdb.UniqueViolationError) as violation:
            write()
        assert violation.value.index == "by_email"
    with pytest.raises(sheafdb.BatchError) as failed, t.batch() as batch:
        batch.put("bob", {"email": "a"})
    assert isinstance(failed.value.failures[0].error, sheafdb.UniqueViolationError)
    with pytest.raises(sheafdb.InvalidArgumentError) as too_long:
        t.put("bob", {"email": "a" * 3000})
    assert not isinstance(too_long.value, sheafdb.UniqueViolationError)
    assert t.get("bob") is None


def test_a_query_gives_typed_rows_in_order_across_pages(t):
    t.create({"id": int, "status": str, "day": date, "pad": str}, key="id")
    days = [date(2025, 1, 1 + 7 * n % 9) for n in range(9)]
    rows = [{"id": n, "status": "open", "day": day} for n, day in enumerate(days)]
    t.put_rows(row | {"pad": "x" * 500_000} for row in [*rows, {"id": 9, "status": "open"}])
    t.put(10, {"status": "paid", "day": days[0]})
    t.create_index("by_status", ["status"], ["day"])

    def found(**options):
        return [row.get("day") for row in t.query("status == :s", values={"s": "open"}, **options)]

    days.sort()
    assert found(order_by="day") == [*days, None]
    assert found(order_by="day", reverse=True, limit=7) == [None, *days[:2:-1]]
    assert found(order_by="day", reverse=True, missing_last=True, limit=1) == days[-1:]
    assert set(found(use_indexes=False, columns=["day"])) == {*days, None}
    for options in [{"reverse": True}, {"order_by": "day", "use_indexes": False}]:
        with pytest.raises(sheafdb.InvalidArgumentError, match="order"):
            found(**options)


def test_the_name_of_a_partitions_row_leads_back_to_it(t):
    names = ["ann", "month=1/ann", "month=2/day=3/ann"]
    for n, name in enumerate(names):
        t.put(name, {"status": "open", "n": n})
    t.create_index("by_status", ["status"], ["n"], include=["note"])
    for options in [{}, {"order_by": "n"}, {"columns": ["__name", "n"]}, {"use_indexes": False}]:
        rows = list(t.query("status == 'open'", **options))
        assert sorted(row["__name"] for row in rows) == names
        assert [t.get(row["__name"])["n"] for row in rows] == [row["n"] for row in rows]
