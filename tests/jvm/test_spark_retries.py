"""Requests that the JVM client repeats, and tasks and stages that Spark runs again."""

from pathlib import Path

import pytest
from interceptor import disk_error, preceded_by
from unreliable_proxy import cut_reply, lose_reply, overloaded

SCHEMA = "k string, n long"
BATCH_ROWS = 10_000
RAN_AGAIN = "ran partition 0 of the write to .*inner again"


def ones(spark, rows, partitions=1):
    return spark.range(0, rows, 1, partitions).selectExpr("string(id % 100) k", "1L n")


def total(t):
    return sum(int(item["n"]["N"]) for item in t.api.scan(t.path, "Query"))


def test_reads_and_plain_writes_outlast_lost_replies(t, spark_proxy):
    spark_proxy.on("WriteRows", lose_reply, overloaded)
    t.write(SCHEMA, [("a", 1), ("b", 2)], key="k")
    for function in ("GetStatus", "GetSchema", "PlanQuery", "Query"):
        spark_proxy.on(function, cut_reply, cut_reply)
    assert t.rows() == [("a", 1), ("b", 2)]


def test_a_counter_is_sent_again_after_an_overload_but_not_after_a_lost_reply(inner, spark_proxy):
    spark_proxy.on("WriteRows", overloaded, lose_reply)
    with pytest.raises(Exception, match=f"{RAN_AGAIN}.*may have been applied"):
        inner.write(SCHEMA, [("a", 10)], key="k", counter="n")
    assert inner.rows() == [("a", 10)]


def test_a_task_that_fails_before_it_sends_rows_runs_again_and_counts_exactly(inner, spark_proxy):
    spark_proxy.on("Create", disk_error)
    spark_proxy.on("DropTable", lose_reply)
    inner.save(ones(inner.spark, 300, 3), key="k", counter="n")
    assert total(inner) == 300
    assert inner.neighbours() == ["inner"]


def test_a_task_that_has_sent_counts_fails_the_job_with_its_first_error(inner, spark_proxy):
    spark_proxy.on("WriteRows", None, disk_error)
    with pytest.raises(Exception, match=f"{RAN_AGAIN}.*first attempt failed.*Input/output error"):
        inner.save(ones(inner.spark, BATCH_ROWS + 1), key="k", counter="n")
    assert total(inner) == BATCH_ROWS
    assert inner.neighbours() == ["inner"]


def test_a_stage_that_runs_again_after_a_fetch_failure_never_counts_twice(inner, spark_proxy):
    def lose_shuffle_files():
        for file in Path(inner.spark.conf.get("spark.local.dir")).rglob("shuffle_*"):
            file.unlink(missing_ok=True)

    # The one writing task sends a batch before it opens the second task's output.
    spark_proxy.on("WriteRows", preceded_by(lose_shuffle_files))
    with pytest.raises(Exception, match=f"{RAN_AGAIN}.*FetchFailedException"):
        inner.save(ones(inner.spark, 2 * BATCH_ROWS + 200, 2).repartition(1), key="k", counter="n")
    assert total(inner) == BATCH_ROWS


def test_a_condition_never_meets_the_results_of_an_earlier_attempt(inner, spark_proxy):
    inner.write(SCHEMA, [("a", 1)], key="k")
    spark_proxy.on("WriteRows", lose_reply)
    with pytest.raises(Exception, match=RAN_AGAIN):
        inner.write(SCHEMA, [("a", 3), ("a", 2)], key="k", condition="${n} == n + 1")
    assert inner.rows() == [("a", 2)]


def test_a_task_that_updates_the_rows_it_reads_may_run_again(t, spark_proxy):
    def apply_and_fail(exchange):
        exchange.forward()
        disk_error(exchange)

    t.write(SCHEMA, [("a", 1)], key="k")
    spark_proxy.on("WriteRows", apply_and_fail)
    t.save(t.read().selectExpr("k", "n + 1 n"), key="k", columnUpdate=True)
    assert t.rows() == [("a", 2)]


def test_an_append_never_reads_its_own_rows(t):
    t.write(SCHEMA, [("a", 1)], key="k")
    # With two cores, the scan's tasks start only after one of the first two has written.
    new = t.spark.range(0, 2, 1, 2).selectExpr("'new' k", "id n")
    t.save(new.union(t.read().selectExpr("k || '-copy' k", "n")), key="k")
    assert t.names() == ["a", "a-copy", "new"]
