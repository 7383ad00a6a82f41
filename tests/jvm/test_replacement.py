"""Overwrites, and jobs whose table is replaced under them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import Api
from interceptor import disk_error, preceded_by, replace_table
from spark_harness import rows_of
from tables import schema_of
from trino.exceptions import TrinoUserError
from unreliable_proxy import gateway_timeout, lose_reply, lose_request

KV = "k string, v long"
SAME = schema_of("k", k="string", v="long")
OTHER = schema_of("k", k="string", w="long")
GONE = "(?i)replaced"


def rows(value):
    return [[f"k{i}", value] for i in range(50)]


@pytest.fixture
def replace(server, access_key, table):
    """Gives `table` new rows. It has a connection of its own, for use in a proxy's thread."""
    with closing(Api(server.url, access_key)) as api:
        api.ok("WriteRows", table, Schema=SAME, Rows=rows(1))
        yield lambda schema=SAME: replace_table(api, table, schema, rows(2))


def test_a_key_is_always_found_during_an_overwrite(t, server, access_key):
    t.write(KV, [("a", 0)], key="k")
    done = threading.Event()

    def poll():
        with closing(Api(server.url, access_key)) as api:
            statuses = set()
            while not done.is_set():
                statuses.add(api.call("GetItem", t.path + "a").status)
            return statuses

    with ThreadPoolExecutor(1) as pool:
        statuses = pool.submit(poll)
        try:
            for version in range(1, 6):
                t.write(KV, [("a", version)], "overwrite", key="k")
        finally:
            done.set()
    assert statuses.result() == {200}
    assert t.rows() == [("a", 5)]


@pytest.mark.parametrize("mode", ["overwrite", "errorifexists", "ignore"])
def test_a_new_table_keeps_the_settings_and_its_rows_expire(t, api, mode):
    api.ok("SetTable", t.path, TimeToLive=3600)
    api.ok("SetStatus", t.path, Mode=0o750, Uid=7)
    if mode == "overwrite":
        t.write(KV, [("old", 1)], key="k")
    t.write(KV, [("a", 2)], mode, key="k", partition="v")
    assert t.rows() == [("a", 2)]
    assert api.ok("DescribeTable", t.path)["TimeToLive"] == 3600
    status = api.ok("GetStatus", t.path)
    assert (status["Mode"] & 0o777, status["Uid"]) == (0o750, 7)
    assert api.ok("GetItem", t.path + "v=2/a", AttributesToGet="__expires_secs")["Item"]


@pytest.mark.parametrize("fault", [lose_reply, lose_request, gateway_timeout])
def test_an_overwrite_outlasts_the_loss_of_its_rename(inner, spark_proxy, fault):
    inner.write(KV, [("a", 1)], key="k")
    spark_proxy.on("Rename", fault)
    inner.write(KV, [("b", 2)], "overwrite", key="k")
    assert inner.rows() == [("b", 2)]
    assert inner.neighbours() == ["inner"]


def test_a_rename_that_keeps_failing_leaves_the_old_table(inner, spark_proxy):
    inner.write(KV, [("a", 1)], key="k")
    spark_proxy.on("Rename", *[disk_error] * 3)
    with pytest.raises(Exception, match="whole either way.*Input/output error"):
        inner.write(KV, [("b", 2)], "overwrite", key="k")
    assert inner.rows() == [("a", 1)]
    assert inner.neighbours() == ["inner"]


def test_a_staged_table_that_lost_rows_replaces_nothing(inner, api, spark_proxy):
    def drop_staged(exchange):
        api.ok("DropTable", exchange.path)
        exchange.relay()

    inner.write(KV, [("a", 1)], key="k")
    spark_proxy.on("WriteRows", drop_staged)
    with pytest.raises(Exception, match="Nothing was written"):
        inner.write(KV, [("b", 2)], "overwrite", key="k")
    assert inner.rows() == [("a", 1)]
    assert inner.neighbours() == ["inner"]


def test_a_spark_view_follows_a_replacement_only_if_it_has_the_same_columns(t, replace):
    t.read().createOrReplaceTempView("followed")
    replace()
    assert rows_of(t.spark.sql("SELECT sum(v) FROM followed")) == [(100,)]
    replace(OTHER)
    with pytest.raises(Exception, match="replaced by one with other columns.*load it again"):
        t.spark.sql("SELECT sum(v) FROM followed").collect()


def test_spark_notices_a_replacement_just_before_it_plans(t, replace, spark_proxy):
    spark_proxy.on("PlanQuery", preceded_by(lambda: replace(OTHER)))
    with pytest.raises(Exception, match=GONE):
        t.rows()


@pytest.mark.parametrize("how", ["replaced", "renamed", "dropped"])
def test_spark_fails_if_the_table_goes_between_splits(t, api, replace, spark_proxy, how):
    remove = {
        "replaced": replace,
        "renamed": lambda: api.ok("Rename", t.path, To=t.path.split("/")[2] + "-moved"),
        "dropped": lambda: api.ok("DropTable", t.path),
    }[how]
    api.ok("SplitRegion", t.path, At="k1")
    spark_proxy.on("Query", None, preceded_by(remove))
    with pytest.raises(Exception, match=f"Query of {t.url} failed.*replaced"):
        t.read().coalesce(1).collect()


def test_spark_fails_an_append_whose_table_is_replaced(t, replace, spark_proxy):
    spark_proxy.on("WriteRows", preceded_by(replace))
    with pytest.raises(Exception, match="replaced, renamed or dropped during the append"):
        t.write(KV, [("a", 1)], key="k")


@pytest.fixture
def proxied(sql, interceptor, table_name):
    """`table` in a Trino catalog that reaches it through the interceptor."""
    catalog = f"via_{interceptor.server_port}"
    sql(f"""CREATE CATALOG {catalog} USING v3io WITH ("v3io.api" = '{interceptor.url}')""")
    yield f"{catalog}.bigdata.{table_name}"
    sql(f"DROP CATALOG {catalog}")


@pytest.mark.parametrize(
    ("function", "statement"),
    [
        ("PlanQuery", "SELECT sum(v) FROM {}"),
        ("Query", "SELECT sum(v) FROM {}"),
        ("WriteRows", "INSERT INTO {} VALUES ('a', 1)"),
    ],
)
def test_trino_fails_if_the_table_is_replaced(
    sql, proxied, interceptor, replace, function, statement
):
    interceptor.on(function, preceded_by(replace))
    with pytest.raises(TrinoUserError, match=GONE) as failure:
        sql(statement.format(proxied))
    assert failure.value.error_name == "TRANSACTION_CONFLICT"


def test_trino_retries_a_read_but_refuses_to_retry_an_insert(sql, proxied, interceptor, replace):
    sql("SET SESSION retry_policy = 'QUERY'")
    try:
        sql("SET SESSION retry_initial_delay = '10ms'")
        interceptor.on("Query", disk_error)
        assert sql(f"SELECT sum(v) FROM {proxied}") == [(50,)]
        with pytest.raises(TrinoUserError, match="retry_policy = 'NONE'"):
            sql(f"INSERT INTO {proxied} VALUES ('a', 1)")
    finally:
        sql("SET SESSION retry_policy = 'NONE'")
    sql(f"INSERT INTO {proxied} VALUES ('b', 1)")
    assert sql(f"SELECT sum(v) FROM {proxied}") == [(51,)]
