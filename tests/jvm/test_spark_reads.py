"""Schemas, paths and settings, as a Spark user meets them."""

import pytest
from spark_harness import FORMAT, SparkTable, configured, rows_of


def put(t, name, **item):
    t.api.ok("PutItem", t.path + name, Item=item)


def test_a_schema_is_inferred_for_one_read_and_saved_by_an_empty_append(t):
    put(t, "a", k={"S": "a"}, v={"N": "1"})
    put(t, "b", k={"S": "b"}, v={"N": "2.5"})
    with pytest.raises(Exception, match=f"{t.url[:-1]} has no schema.*inferSchema"):
        t.read()
    inferred = t.read(inferSchema=True)
    assert rows_of(inferred) == [("a", 1.0), ("b", 2.5)]
    assert t.schema() is None
    t.save(inferred.limit(0), key="k")
    assert t.rows() == [("a", 1.0), ("b", 2.5)]


def test_a_given_schema_comes_first_and_may_have_narrow_types(t):
    t.write("k string, n long, x double", [("a", 300, 0.1), ("b", None, None)], key="k")
    narrow = t.read(schema="x float, n short not null, absent string")
    assert rows_of(narrow.where("x = 0.1F AND n > 5S").select("n", "absent")) == [(300, None)]
    assert narrow.where("n IS NULL").count() == 1
    for schema, message in {
        "n byte": "'n' holds 300, which does not fit tinyint",
        "n struct<a: long>": "'n' has the type struct.*from_json",
        "n string": "'a'.*'n'|'n'.*'a'",
    }.items():
        with pytest.raises(Exception, match=message):
            t.read(schema=schema).collect()


def test_sql_reads_a_table_whose_path_and_columns_have_odd_names(spark, api, table):
    t = SparkTable(spark, api, table + "a b+%20é?#*/")
    t.write("`a.b` string, `in` long, `x``y` long", [("a", 1, 1), ("b", 2, 2)], "ignore", key="in")
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW odd USING sheaf OPTIONS (path '{t.url}')")
    found = spark.sql("SELECT `in` FROM odd WHERE `a.b` = 'b' AND `in` > 0 AND `x``y` = 2")
    assert rows_of(found) == [(2,)]


@pytest.mark.parametrize("schema", [None, "k string"])
def test_a_read_refuses_unknown_options_and_bad_values(t, schema):
    t.write("k string", [("a",)], key="k")
    assert rows_of(t.read(schema=schema, INFERSCHEMA="False")) == [("a",)]
    for options, message in [
        ({"infer-schema": True}, "'infer-schema' is not an option of a read.*mean 'inferSchema'"),
        ({"condition": "k == 'b'"}, "'condition' is not an option of a read; leave it out"),
        ({"inferSchema": "yes"}, "inferSchema is 'yes'; give true or false"),
    ]:
        with pytest.raises(Exception, match=message):
            t.read(schema=schema, **options).collect()


def test_the_properties_of_a_catalogs_table_are_not_taken_for_options(t):
    t.write("k string", [("a",)], key="k")
    create = "CREATE TABLE {} USING sheaf OPTIONS ({}) COMMENT 'c' TBLPROPERTIES (team 'x')"
    t.spark.sql(create.format("listed", f"path '{t.url}'"))
    if t.spark.version.startswith("3."):  # Its catalog reads only sources of the older interface.
        with pytest.raises(Exception, match="not a valid Spark SQL Data Source"):
            t.spark.table("listed")
        return
    assert rows_of(t.spark.table("listed")) == [("a",)]
    with pytest.raises(Exception, match="did you mean 'inferSchema'"):
        t.spark.sql(create.format("misspelt", f"path '{t.url}', infer_schema true"))


def test_a_wrong_path_is_named(t):
    with pytest.raises(Exception, match=f"There is no table {t.url[:-1]}"):
        t.read()
    with pytest.raises(Exception, match=f"{t.url}.*check the path"):
        t.read(schema="k string").collect()
    with pytest.raises(Exception, match="'/bigdata/t'; give one path, as v3io://container/table"):
        t.spark.read.format(FORMAT).load("/bigdata/t")


def test_settings_come_before_the_environment_and_the_key_is_never_shown(t, access_key, capsys):
    t.write("k string", [("a",)], key="k")
    t.read().where("k = 'a'").explain(extended=True)
    assert access_key not in capsys.readouterr().out
    with configured(t.spark, {"fs.v3io.secret": "wrong-key"}):
        with pytest.raises(Exception, match=f"{t.url}.*V3IO_ACCESS_KEY") as refusal:
            t.read()
    assert "wrong-key" not in str(refusal.value)
