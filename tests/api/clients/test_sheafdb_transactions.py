"""The Python package's transactions, which read, decide and write."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import sheafdb


@pytest.fixture
def rows(db, table_name):
    """Two rows whose sum is 100."""
    table = db.table("bigdata", table_name)
    table.put("g.a", {"n": 100})
    table.put("g.b", {"n": 0})
    return table


def numbers(table):
    return {item["__name"]: item["n"] for item in table.scan()}


def shift(tx):
    a, b = tx.get_many(["g.a", "g.b"])
    tx.put("g.a", {"n": a["n"] - 1})
    tx.put("g.b", {"n": b["n"] + 1})


@pytest.mark.parametrize(
    ("reading", "totals"),
    [
        (lambda tx: [tx.get("g.b")], [0, 7]),
        (lambda tx: tx.get_many(["g.c", "g.a"]), [100, 108]),
        (lambda tx: tx.scan("g", where="n > :n", values={"n": 7}), [100, 108]),
        (lambda tx: tx.scan("g", reverse=True, limit=1), [0, 8]),
        (lambda tx: tx.scan("g", end="b"), [100]),
    ],
    ids=["changed", "appeared", "phantom", "new-last", "elsewhere"],
)
def test_the_function_runs_again_if_what_it_read_has_changed(rows, reading, totals):
    seen = []

    def total(tx):
        seen.append(sum(item["n"] for item in reading(tx) if item))
        if len(seen) == 1:
            rows.put("g.b", {"n": 7})
            rows.put("g.c", {"n": 8})
        tx.update("g.total", "n = if_not_exists(n, 0) + :n", values={"n": seen[-1]})
        return seen[-1]

    assert rows.transact(total) == totals[-1]
    assert (seen, rows.get("g.total")) == (totals, {"n": totals[-1]})


def test_threads_that_share_a_client_lose_no_update(rows):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(rows.transact, [shift] * 90))
    assert numbers(rows) == {"g.a": 10, "g.b": 90}


@pytest.mark.parametrize("ending", ["returns", "raises"])
def test_nothing_concluded_from_a_torn_read_reaches_the_caller(rows, ending):
    runs = itertools.count()

    def audit(tx):
        a = tx.get("g.a")["n"]
        if next(runs) == 0:
            rows.transact(shift)
        total = a + tx.get("g.b")["n"]
        if ending == "raises" and total != 100:
            raise ValueError("money was created")
        return total

    assert (rows.transact(audit), next(runs)) == (100, 2)


def test_a_lone_read_needs_no_second_run(rows):
    def read_once(tx):
        seen = tx.scan("g")
        rows.transact(shift)
        return [item["n"] for item in seen]

    assert rows.transact(read_once) == [100, 0]


def test_an_exception_or_a_failed_write_undoes_everything(rows):
    def regret(tx):
        shift(tx)
        raise KeyError("changed my mind")

    def overdraw(tx):
        tx.move("g.b", "g.c")
        tx.check("g.a", "n >= :wanted", values={"wanted": 101})

    with pytest.raises(KeyError):
        rows.transact(regret)
    with pytest.raises(sheafdb.ConditionFailedError, match=r"Check 'g\.a'") as raised:
        rows.transact(overdraw)
    assert (raised.value.operation, numbers(rows)) == (1, {"g.a": 100, "g.b": 0})


def test_conflicts_end_when_the_time_for_retries_does(rows, endpoint, access_key):
    def always_overtaken(tx):
        shift(tx)
        rows.put("g.b", {"n": 0})

    with sheafdb.Client(endpoint, access_key, retry_for=0.05) as client:
        with pytest.raises(sheafdb.ConflictError):
            client.table("bigdata", rows.path).transact(always_overtaken)
    assert numbers(rows) == {"g.a": 100, "g.b": 0}


def test_a_read_sees_the_transactions_own_write_or_says_that_it_cannot(rows):
    def function(tx):
        tx.put("g.new", {"n": 1, "m": 2})
        tx.delete("g.b")
        assert tx.get_many(["g.new", "g.b", "g.a"], attributes=["n"]) == [
            {"n": 1},
            None,
            {"n": 100},
        ]
        assert len(tx.scan("g", end="b")) == 1
        tx.update("g.a", "n = n + 1")
        tx.move("g.new", "g.moved")
        for key in ["g.a", "g.new", "g.moved"]:
            with pytest.raises(sheafdb.ReadAfterWriteError, match=key):
                tx.get(key)
        with pytest.raises(sheafdb.ReadAfterWriteError):
            tx.scan("g", start="m")
        return tx

    finished = rows.transact(function)
    with pytest.raises(RuntimeError, match="over"):
        finished.put("g.late", {"n": 1})
    assert numbers(rows) == {"g.a": 101, "g.moved": 1}


def test_other_groups_and_tables_need_cross_group(db, rows):
    audit, runs = db.table("bigdata", f"{rows.path}/audit"), itertools.count()
    audit.put("rate", {"n": 1})

    def pay(tx):
        rate = tx.on(audit).get("rate")["n"]
        if next(runs) == 0:
            audit.put("rate", {"n": 2})
        tx.put("h", {"n": rate})
        tx.on(audit).put("paid", {"n": rate})

    with pytest.raises(sheafdb.InvalidArgumentError, match="cross_group"):
        rows.transact(pay)
    with pytest.raises(sheafdb.InvalidArgumentError, match="CrossGroup"):
        rows.transact(lambda tx: tx.put("h", tx.get("g.a")))
    with pytest.raises(sheafdb.InvalidArgumentError, match="container"):
        rows.transact(lambda tx: tx.on(db.table("users", "t")), cross_group=True)
    rows.transact(pay, cross_group=True)
    assert (rows.get("h"), numbers(audit)) == ({"n": 2}, {"rate": 2, "paid": 2})
