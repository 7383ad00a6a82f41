"""CREATE TABLE, its variants and DROP TABLE, in Spark SQL and in Trino."""

import pytest
from row_groups import eventually
from spark_harness import configured
from sql_engines import SparkSql
from tables import schema_of
from wire import put

TRIPS = "km double, car varchar(9), month integer, n bigint, fare decimal(7, 2)"


@pytest.fixture
def container(api, table_name):
    """Empty, so that whatever a statement leaves in it can be seen."""
    api.ok("CreateContainer", f"/{table_name}")
    return table_name


def entries(api, container):
    return [entry["Name"] for entry in api.ok("ListStatus", f"/{container}/")["Entries"]]


def definition_of(api, table):
    described = api.ok("DescribeTable", table)
    return [described[name] for name in ["Kind", "Key", "SortingKey", "PartitionBy"]]


def test_create_table_declares_keys_and_partitions_and_keeps_the_columns_order(engine, api, table):
    name = engine.name_of(table)
    api.ok("SetTable", table, TimeToLive=3600)
    engine.run(f"CREATE TABLE {name} ({TRIPS}) {engine.definition('car', 'n', ['month'])}")
    assert definition_of(api, table) == [
        "declared",
        {"name": "car", "type": "string"},
        {"name": "n", "type": "long"},
        [{"name": "month", "type": "long"}],
    ]
    assert api.ok("DescribeTable", table)["TimeToLive"] == 3600
    fields = api.ok("GetSchema", table)["Schema"]["fields"]
    assert [(field["name"], field["type"], field.get("scale")) for field in fields] == [
        ("km", "double", None),
        ("car", "string", None),
        ("month", "long", None),
        ("n", "long", None),
        ("fare", "decimal", 2),
    ]

    engine.run(f"INSERT INTO {name} VALUES (1, 'a/b.c', 3, 10, 2.5), (2, 'a/b.c', 3, 9, 2.5)")
    engine.run(f"INSERT INTO {name} VALUES (NULL, 'a/b.c', 3, 10, 19.99)")
    assert api.scan(table + "month=3/", "Query", AttributesToGet="n,km,fare") == [
        {"n": {"N": "9"}, "km": {"N": "2.0"}, "fare": {"N": "2.5"}},
        {"n": {"N": "10"}, "fare": {"N": "19.99"}},
    ]
    with pytest.raises(Exception, match="already exists"):
        engine.run(f"CREATE TABLE {name} (k date) {engine.definition('k')}")
    engine.run(f"CREATE TABLE IF NOT EXISTS {name} (k date) {engine.definition('k')}")
    assert engine.run(f"SELECT count(*) FROM {name}") == [(2,)]


def test_a_named_table_may_be_replaced_by_a_query_of_itself(engine, api, container):
    table, name = f"/{container}/t/", f"v3io.{container}.t"
    api.ok("WriteRows", table, Schema=schema_of("k", k="string", v="long"), Rows=[["a", 1]])
    engine.run(
        f"CREATE OR REPLACE TABLE {name} {engine.definition('k')} "
        f"AS SELECT k || '/' k, CAST(v + 1 AS smallint) w, CAST(0.5 AS real) x FROM {name}"
    )
    assert engine.run(f"SELECT * FROM {name}") == [("a/", 2, 0.5)]
    assert definition_of(api, table)[0] == "declared"
    assert entries(api, container) == ["t"]


@pytest.mark.parametrize(
    ("kind", "inexact", "exact"),
    [("timestamp", "1:1", "1:1000000"), ("json", {"SS": ["a"]}, {"L": [{"S": "a"}]})],
)
def test_a_table_is_not_replaced_by_its_own_values_in_a_form_that_changes_them(
    engine, api, typed_api, container, kind, inexact, exact
):
    table, name = f"/{container}/t/", f"v3io.{container}.t"
    schema = schema_of("k", k="long", V=kind)
    api.ok("WriteRows", table, Schema=schema, Rows=[[1, inexact], [2, exact]])
    before = typed_api.scan(table, "Query")
    replace = f"CREATE OR REPLACE TABLE {name} {engine.definition('k')} AS SELECT * FROM {name}"
    with pytest.raises(Exception, match="'V' of .* holds .* Nothing was written"):
        engine.run(replace)
    assert typed_api.scan(table, "Query") == before
    engine.run(replace + " WHERE k = 2")
    assert engine.run(f"SELECT k FROM {name}") == [(2,)]
    eventually(lambda: entries(api, container) == ["t"])


def test_a_replacement_has_only_the_definition_that_it_gives(engine, api, table):
    create = f"CREATE OR REPLACE TABLE {engine.name_of(table)}"
    engine.run(f"{create} (k varchar(9), p bigint) {engine.definition('k', None, ['p'])}")
    for sql_type, kind in [("varchar(9)", "string"), ("date", "date"), ("bigint", "long")]:
        engine.run(f"{create} (k {sql_type}, p bigint) {engine.definition('k')}")
        key = {"name": "k", "type": "string" if kind == "date" else kind}
        assert definition_of(api, table) == ["declared", key, None, []]
        assert api.ok("GetSchema", table)["Schema"]["fields"][0]["type"] == kind


@pytest.mark.parametrize(
    ("body", "keys", "message"),
    [
        ("(k bigint)", None, r"needs a key; name one of \[k\]"),
        ("(k bigint)", ["x"], r"names 'x'.*choose from \[k\]"),
        ("(k bigint)", ["k", "k"], "(?i)key"),
        ("(k boolean)", ["k"], "boolean"),
        ("(k bigint, x interval year to month)", ["k"], "'x' has the type interval"),
        ("(k bigint NOT NULL, x date NOT NULL)", ["k"], "Only keys can be NOT NULL.*'x'"),
        ("(k bigint) COMMENT 'c'", ["k"], "comment"),
        ("AS SELECT nullif(k, 2) k FROM (VALUES 1, 2) t(k)", ["k"], 'key "k"'),
    ],
)
def test_a_create_that_fails_says_why_and_leaves_nothing(
    engine, api, container, body, keys, message
):
    definition = engine.definition(*keys) if keys else ""
    parts = [definition, body] if body.startswith("AS") else [body, definition]
    with pytest.raises(Exception, match=message):
        engine.run(f"CREATE TABLE v3io.{container}.t {' '.join(parts)}")
    # Trino rolls back after it has reported the failure.
    eventually(lambda: entries(api, container) == [])


def test_tables_are_listed_and_dropped_but_not_with_another_inside(engine, api, container):
    quote = "`" if isinstance(engine, SparkSql) else '"'
    outer, inner = f"v3io.{container}.t", f"v3io.{container}.{quote}t/inner{quote}"
    for name in [outer, inner]:
        engine.run(f"CREATE TABLE {name} (k date, p bigint) {engine.definition('k', None, ['p'])}")
        engine.run(f"INSERT INTO {name} VALUES (DATE '2024-02-29', 1)")
    put(api, f"/{container}/bare/x", v=1)
    listed = engine.run(f"SHOW TABLES FROM v3io.{container}")
    assert [row[1 if isinstance(engine, SparkSql) else 0] for row in listed] == ["t", "t/inner"]

    for name, message in [
        (outer, "has 'inner' inside it"),
        (f"v3io.{container}.bare", "no schema"),
    ]:
        with pytest.raises(Exception, match=message):
            engine.run(f"DROP TABLE {name}")
        with pytest.raises(Exception, match=message):
            engine.run(f"CREATE OR REPLACE TABLE {name} (k date) {engine.definition('k')}")
    for name in [inner, outer]:
        engine.run(f"DROP TABLE {name}")
    engine.run(f"DROP TABLE IF EXISTS {outer}")
    assert entries(api, container) == ["bare"]


def test_trino_shows_a_definition_that_it_can_create_again(sql, api, table, table_name):
    properties = "key = 'Car', sorting_key = 'n', partitioned_by = ARRAY['month']"
    sql(f"CREATE TABLE v3io.bigdata.{table_name} ({TRIPS}) WITH ({properties})")
    shown = sql(f"SHOW CREATE TABLE v3io.bigdata.{table_name}")[0][0]
    sql(shown.replace(table_name, table_name + "_again"))
    assert api.ok("GetSchema", table[:-1] + "_again/") == api.ok("GetSchema", table)


def test_trino_refuses_a_column_that_it_would_read_back_rounded(sql):
    with pytest.raises(Exception, match=r"timestamp\(6\), which a table cannot"):
        sql("CREATE TABLE v3io.bigdata.absent (k bigint, x timestamp(6)) WITH (key = 'k')")


def test_trino_creates_a_table_in_the_directory_that_differs_only_in_case(sql, api, container):
    put(api, f"/{container}/Fleet/x", v=1)
    sql(f"""CREATE TABLE v3io.{container}."fleet/trips" (k bigint) WITH (key = 'k')""")
    assert definition_of(api, f"/{container}/Fleet/trips/")[0] == "declared"


def test_spark_inserts_through_a_name_that_it_gave_a_path(t, table_name):
    t.write("k string, v long", [("a", 1)], key="k")
    t.spark.sql(f"CREATE TEMPORARY VIEW {table_name} USING sheaf OPTIONS (path '{t.url}')")
    t.spark.sql(f"INSERT INTO {table_name} VALUES ('a', 2)")
    assert t.rows() == [("a", 2)]


def test_sparks_own_catalog_points_to_the_one_that_creates_tables(t, table_name):
    # Spark 3.5 asks a source nothing about a table whose columns are given.
    refusal = "not a valid" if t.spark.version.startswith("3.") else "set spark.sql.catalog.v3io"
    with pytest.raises(Exception, match=refusal):
        options = f"path '{t.url}', key 'k'"
        t.spark.sql(f"CREATE TABLE {table_name} (k string) USING sheaf OPTIONS ({options})")
        t.spark.table(table_name)
    assert not t.exists()


def test_sparks_insert_may_read_its_table_and_overwrites_only_the_whole(t, api):
    engine, name = SparkSql(t.spark), SparkSql.name_of(t.path)
    engine.run(f"CREATE TABLE {name} (k long, p long) {engine.definition('k', None, ['p'])}")
    t.spark.range(0, 12_000, 1, 1).selectExpr("id k", "0 p").writeTo(name).append()
    engine.run(f"INSERT INTO {name} SELECT k + 12000, p FROM {name}")
    assert engine.run(f"SELECT count(*) FROM {name}") == [(24_000,)]

    with configured(t.spark, {"spark.sql.sources.partitionOverwriteMode": "dynamic"}):
        with pytest.raises(Exception, match="does not support dynamic overwrite"):
            engine.run(f"INSERT OVERWRITE {name} VALUES (1, 1)")
    with pytest.raises(Exception, match="does not support overwrite by"):
        engine.run(f"INSERT OVERWRITE {name} PARTITION (p = 1) VALUES (1)")
    before = definition_of(api, t.path)
    engine.run(f"INSERT OVERWRITE {name} SELECT k, 7 FROM {name} WHERE k = 23999")
    assert (t.rows(), definition_of(api, t.path)) == ([(23999, 7)], before)
