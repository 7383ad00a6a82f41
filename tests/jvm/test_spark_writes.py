"""Save modes, options and types of Spark's writes."""

import pytest
from pyspark.sql import functions
from spark_harness import FORMAT, SparkTable, configured, frame, plan_of, rows_of
from tables import schema_of

KV = "k string, v long"
TRIPS = "car string, day string, km double"
BUCKETS = "v3io.kv.range-scan.hashing-bucket-num"


def test_each_type_is_stored_as_the_web_api_shows_it(t, api):
    values = """'it''s "é"' || char(10) k, 1Y b, -2S s, 3 i, -9223372036854775808L l, 0.5F f,
        0.1D d, double('NaN') nan, double('-Infinity') low, -0.0D zero, true yes, null nothing,
        timestamp'1969-12-31 23:59:59.999999' before""".replace("''", r"\'")
    data = t.spark.sql(f"SELECT {values}")
    t.save(data, key="i")

    assert api.ok("GetItem", t.path + "3")["Item"] == {
        "k": {"S": 'it\'s "é"\n'},
        **{name: {"N": text} for name, text in {"b": "1", "s": "-2", "i": "3"}.items()},
        "l": {"N": "-9223372036854775808"},
        **{name: {"N": text} for name, text in {"f": "0.5", "d": "0.1", "nan": "nan"}.items()},
        "low": {"N": "-inf"},
        "zero": {"N": "-0.0"},
        "yes": {"BOOL": True},
        "before": {"TS": "-1:999999000"},
    }
    types = ["string", *["long"] * 4, *["double"] * 5, "boolean", "null", "timestamp"]
    assert [field["type"] for field in t.schema()["fields"]] == types
    assert repr(t.read().collect()) == repr(data.collect())


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("1e-7D", "1e-07"),
        ("true", "True"),
        ("timestamp'2024-05-06 07:08:09.5'", "2024-05-06 07:08:09.500000"),
    ],
)
def test_keys_are_spelled_as_storey_spells_them(t, key, name):
    t.save(t.spark.sql(f"SELECT 'a' k, {key} s"), key="k", sorting_key="s")
    assert t.names() == [f"a.{name}"]


def test_default_mode_creates_a_table_but_refuses_one_that_holds_anything(t, api):
    api.ok("SetTable", t.path)
    frame(t.spark, KV, [("a", 1)]).write.format("sheaf").save(path=t.url.rstrip("/"), KEY="K")
    with pytest.raises(Exception, match=f"{t.url[:-1]} already exists"):
        t.write(KV, [("b", 2)], "errorifexists", key="k")
    t.write(KV, [("b", 2)], "ignore", key="k")
    assert t.rows() == [("a", 1)]


def test_ignore_writes_a_missing_table(t):
    t.write(KV, [("a", 1), ("a", 2)], "ignore", key="k")
    assert t.rows() == [("a", 2)]


def test_overwrite_replaces_partitions_and_schema_and_may_read_its_own_table(t):
    t.write(KV, [("a", 1), ("b", 2)], key="k", partition="v")
    t.save(t.read().where("v = 2").selectExpr("v * 10 id", "k"), "overwrite", key="id")
    assert t.rows() == [(20, "b")]
    assert t.api.ok("GetSchema", t.path)["PartitionBy"] == []


def test_failed_overwrite_keeps_the_table_and_leaves_nothing_beside_it(inner):
    inner.write(KV, [("a", 1)], key="k")
    with pytest.raises(Exception, match=f'Nothing was written to {inner.url[:-1]}.*key "k"'):
        inner.write(KV, [("b", 2), (None, 3)], "overwrite", key="k")
    assert inner.rows() == [("a", 1)]
    assert inner.neighbours() == ["inner"]


def test_nanoseconds_are_not_rounded_by_writing_back_what_was_read(t, api):
    def stored():
        return api.ok("GetItem", t.path + "a")["Item"]["at"]["TS"]

    schema = schema_of("k", k="string", at="timestamp")
    api.ok("WriteRows", t.path, Schema=schema, Rows=[["a", "1:123456789"], ["b", "1:123456000"]])
    for data, mode in [(t.read(), "overwrite"), (t.read(), "append"), (t.read().cache(), "append")]:
        with pytest.raises(Exception, match="'at' of .* holds nanoseconds.*date_trunc"):
            t.save(data, mode, key="k", columnUpdate=True)
    t.save(t.read(), key="k")
    t.save(t.read().where("k = 'b'"), key="k", columnUpdate=True)
    t.save(t.read().selectExpr("k", "timestamp(null) at"), key="k", columnUpdate=True)
    assert stored() == "1:123456789"
    t.save(
        t.read().withColumn("at", functions.date_trunc("microsecond", "at")), "overwrite", key="k"
    )
    assert stored() == "1:123456000"


def test_append_only_adds_attributes_and_column_update_overwrites_them(t):
    schema = "k string, a long, b long"
    t.write(schema, [("x", 1, None)], key="k")
    t.write(schema, [("x", 2, 2), ("y", 3, 3)], key="k")
    assert t.rows() == [("x", 1, 2), ("y", 3, 3)]
    t.write(schema, [("x", 4, None)], key="k", columnUpdate=True)
    assert t.rows() == [("x", 4, 2), ("y", 3, 3)]


def test_counters_add_up_across_tasks_and_batches(t):
    ones = t.spark.range(0, 21_000, 1, 2).selectExpr("id % 3 k", "1 n", "0.5D half", "'a' note")
    t.save(ones, key="k", counter="n, half")
    t.write("k long, n int, half double, note string", [(0, -5, None, "b")], key="k", counter="n")
    assert t.rows() == [(0, 6995, 3500.0, "b"), (1, 7000, 3500.0, "a"), (2, 7000, 3500.0, "a")]


def test_condition_overwrites_where_it_holds_and_skips_other_rows(t):
    schema = "k string, ver long, note string"
    t.write(schema, [("a", 5, "old"), ("b", 5, "old"), ("c", 5, "old")], key="k")
    rows = [("a", 6, 'it\'s "new"'), ("b", 4, "new"), ("c", None, "new"), ("d", 9, "new")]
    t.write(schema, rows, key="k", condition="${ver} > ver AND ${note} != note")
    assert t.rows() == [("a", 6, 'it\'s "new"'), ("b", 5, "old"), ("c", 5, "old")]
    t.write(schema, rows, key="k", condition="NOT exists(ver) OR ${ver} > ver")
    assert t.rows() == [("a", 6, 'it\'s "new"'), ("b", 5, "old"), ("c", 5, "old"), ("d", 9, "new")]


def test_partitions_nest_in_order_and_later_appends_follow_them(t, api):
    schema = "k string, year long, city string"
    t.write(schema, [("a", 2024, "x/y"), ("b", 2025, None)], key="k", partition="year , city")
    more = frame(t.spark, schema, [("c", 2024, "x/y")])
    more.write.format(FORMAT).mode("append").partitionBy("year", "city").save(t.url, key="k")
    t.write(schema, [("d", 2025, None)], key="k")
    with pytest.raises(Exception, match=r"partitioned by \[year, city\], not \[city\]"):
        t.write(schema, [("e", 2025, "z")], key="k", partition="city")

    for folder, keys in {"year=2024/city=x%2Fy/": "ac", "year=2025/city=null/": "bd"}.items():
        assert sorted(item["k"]["S"] for item in api.scan(t.path + folder)) == list(keys)
    assert len(t.rows()) == 4


def test_partition_by_partitions_a_new_table(t):
    frame(t.spark, KV, [("a", 1)]).write.format(FORMAT).partitionBy("v").save(t.url, key="k")
    assert t.api.ok("GetItem", t.path + "v=1/a")["Item"]["v"] == {"N": "1"}


@pytest.mark.parametrize("option", ["range-scan-even-distribution", "range-scan.even-distribution"])
def test_even_distribution_names_items_by_bucket(t, option):
    t.write(TRIPS, [("k", "a", 1)], key="car", sorting_key="day", **{option: True})
    t.write(TRIPS, [("k", "20180701", 2), ("j", "a", 3)], key="car")
    assert t.names() == ["j_42.a", "k_39.20180701", "k_42.a"]
    one_car = t.read().where("car = 'k'").select("km")
    assert rows_of(one_car) == [(1,), (2,)]
    assert "Access: range-scan" in plan_of(one_car)


def test_bucket_setting_applies_only_to_a_new_table(t):
    options = {"key": "car", "sorting_key": "day", "range_scan_even_distribution": True}
    with configured(t.spark, {BUCKETS: "8"}):
        t.write(TRIPS, [("k", "a", 1)], **options)
    t.write(TRIPS, [("j", "a", 1)], **options)
    assert t.schema()["hashingBucketNum"] == 8
    assert t.names() == ["j_2.a", "k_2.a"]


def test_a_differing_schema_is_refused_unless_it_may_be_replaced(t):
    t.write(KV, [("a", 1)], key="k")
    t.write("v int, k string", [(2, "b")], key="k")
    before = t.schema()
    for schema, row, key in [
        ("k string, v long, w long", ("c", 3, 3), "k"),
        ("k string", ("c",), "k"),
        ("k string, v double", ("c", 3), "k"),
        (KV, ("c", 3), "v"),
    ]:
        with pytest.raises(Exception, match=r"(?s)allow-overwrite-schema.*\[k string, v long\]"):
            t.write(schema, [row], key=key)
    with pytest.raises(Exception, match="condition"):
        t.write("k string", [("c",)], key="k", allow_overwrite_schema=True, condition="a &&")
    assert (t.schema(), t.names()) == (before, ["a", "b"])

    t.write("k string, v double, w long", [("c", 0.5, 3)], key="k", allow_overwrite_schema=True)
    assert t.rows() == [("a", 1.0, None), ("b", 2.0, None), ("c", 0.5, 3)]


@pytest.mark.parametrize(
    ("extra", "mode", "options", "message"),
    [
        ("localtimestamp()", "append", {}, "'x' has the type timestamp_ntz.*cast it"),
        ("array(map(current_date(), 1))", "append", {}, "'x' has the type array<map<date"),
        ("1", "append", {"key": ""}, r"needs a key; name one of \[k, x\]"),
        ("1", "append", {"key": "y"}, r"key names 'y'.*choose from \[k, x\]"),
        ("1", "append", {"sorting_key": "y"}, "sorting-key names 'y'"),
        ("1", "append", {"sorting_key": "k"}, "both the key and the sorting key"),
        ("1", "append", {"partition": "x,y"}, "partition names 'y'"),
        ("'a'", "append", {"counter": "x"}, "counter 'x' has type string"),
        ("1", "overwrite", {"counter": "x"}, 'write with .mode."append"'),
        ("1", "overwrite", {"condition": "x > 0"}, 'write with .mode."append"'),
        ("1", "append", {"condition": "${y} > x"}, "braces hold 'y'"),
        ("1", "append", {"columnUpdate": "yes"}, "columnUpdate is 'yes'; give true or false"),
        ("1", "overwrite", {"columnUpdate": ""}, "columnUpdate is ''; give true or false"),
        ("1", "append", {"allow_overwrite_schema": "1"}, "allow-overwrite-schema is '1'"),
        ("1", "append", {"column-update": True}, "'column-update' is not.*mean 'columnUpdate'"),
        (
            "1",
            "overwrite",
            {"sortKey": "x"},
            "(?i)'sortKey' is not an option of a write.*'sorting-key'",
        ),
        ("1", "ignore", {"counters": "x"}, "did you mean 'counter'"),
        ("1", "errorifexists", {"inferSchema": True}, r"leave it out, or choose from \[key, "),
        ("1", "append", {"fs.v3io.api": "x"}, "put it in the session's configuration"),
        (
            "1",
            "append",
            {"range-scan-even-distribution": False, "range-scan.even-distribution": True},
            "differ; give only one",
        ),
        ("1", "append", {"range_scan_even_distribution": True}, "hashes the sorting key"),
    ],
)
def test_a_bad_write_names_its_cause_and_creates_nothing(t, extra, mode, options, message):
    with pytest.raises(Exception, match=message):
        t.save(t.spark.sql(f"SELECT 'a' k, {extra} x"), mode, **{"key": "k"} | options)
    assert not t.exists()


def test_the_options_of_mlruns_target_are_taken(t):
    options = {"path": t.url, "key": "k", "sorting-key": "v"}
    frame(t.spark, KV, [("a", 1)]).write.format(FORMAT).mode("overwrite").save(**options)
    more = frame(t.spark, KV, [("a", 2)]).write.format(FORMAT).mode("append")
    more.save(**options, columnUpdate=True)
    assert t.names() == ["a.1", "a.2"]


def test_a_string_that_is_not_utf8_names_its_column(t):
    with pytest.raises(Exception, match="(?=.*raw)(?=.*UTF-8)"):
        t.save(t.spark.sql("SELECT 'é' k, NULL n, CAST(X'41FF' AS string) raw"), key="k")
    assert t.names() == []


def test_a_containers_root_cannot_be_overwritten(spark, api):
    with pytest.raises(Exception, match="is a container; name a table in it"):
        SparkTable(spark, api, "/users/").write(KV, [("a", 1)], "overwrite", key="k")


def test_wide_rows_are_cut_into_batches_and_pages_by_size(t):
    wide = t.spark.range(0, 200, 1, 1).selectExpr("id", "repeat('é', 50000 + int(id)) text")
    t.save(wide, key="id")
    lengths = t.read().select("id", functions.length("text"))
    assert set(rows_of(lengths)) == {(i, 50_000 + i) for i in range(200)}


@pytest.fixture
def declared(t, api):
    """`t`, declared with the keys k and n and the partition column p, and with no other columns."""
    fields = {name: {"name": name, "type": "long"} for name in "np"}
    key = {"name": "k", "type": "string"}
    api.ok("CreateTable", t.path, Key=key, SortingKey=fields["n"], PartitionBy=[fields["p"]])
    return t


def test_every_kind_of_append_follows_a_declared_table_without_options(declared):
    t, schema, key = declared, "k string, n long, p long, v long, w long", "a/b.%2F\0" + "x" * 300
    t.write(schema, [(key, 10, 1, 1, None), (key, 9, 1, 1, 1)])
    t.write(schema, [(key, 10, 1, 2, 2)])
    t.write(schema, [(key, 9, 1, 3, None)], columnUpdate=True)
    t.write(schema, [(key, 10, 1, None, 5), (key, 11, 1, None, 5)], counter="w")
    t.write(schema, [(key, 10, 1, 4, None), (key, 9, 1, None, 0)], condition="v != ${v}")
    assert t.rows() == [(key, 10, 1, 4, 7), (key, 11, 1, None, 5), (key, 9, 1, 3, 1)]
    assert len(t.api.scan(t.path + "p=1/", "Query")) == 3
    with pytest.raises(Exception, match="allow-overwrite-schema"):
        t.write("k string, n long, p long, other long", [(key, 1, 1, 1)])


@pytest.mark.parametrize("options", [{}, {"key": "k"}])
def test_an_overwrite_keeps_a_declared_tables_definition(declared, options):
    t = declared
    before = t.api.ok("DescribeTable", t.path)
    rows = [("a/b", 1, 1), ("a/b", 1, 2), ("a/b", 2, 1)]
    t.write("k string, n long, p long", rows, "overwrite", **options)
    with pytest.raises(Exception, match="told apart by 'n', which the DataFrame lacks"):
        t.save(t.read().drop("n"), "overwrite", **options)
    assert t.rows() == rows
    after = t.api.ok("DescribeTable", t.path)
    assert all(after[name] == before[name] for name in ["Kind", "Key", "SortingKey", "PartitionBy"])


def test_an_overwrite_with_another_key_leaves_a_declared_table_declared(declared):
    declared.write(KV, [("a", 1)], "overwrite", key="v")
    described = declared.api.ok("DescribeTable", declared.path)
    assert (described["Kind"], described["Key"]["name"]) == ("declared", "v")


def test_an_overwrite_keeps_a_named_tables_names(t, api):
    schema = schema_of("k", "x", k="string", x="double")
    api.ok("WriteRows", t.path, Schema=schema, Rows=[["a", 1 / 3]])
    for options in [{}, {"key": "k", "sorting_key": "x"}]:
        t.save(t.read(), "overwrite", **options)
        assert t.names() == ["a.0.333333"]
    t.save(t.read(), "overwrite", key="k")
    assert t.names() == ["a"]


def test_only_an_overwrite_mends_a_damaged_schema(t, api):
    assert api.request("PUT", t.path + ".%23schema", b"{").status == 200
    with pytest.raises(Exception, match="schema"):
        t.write(KV, [("a", 1)], key="k")
    t.write(KV, [("b", 2)], "overwrite", key="k")
    assert t.rows() == [("b", 2)]
