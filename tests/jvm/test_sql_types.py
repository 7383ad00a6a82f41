"""Decimals, dates, binary values, arrays and JSON, in Spark and in Trino."""

import random
from datetime import date
from decimal import Decimal

import pytest
from awkward_rows import typed
from pyspark.sql import functions
from spark_harness import SparkTable, rows_of
from sql_engines import SparkSql
from tables import schema_of
from wire import array, typed_value

NULL = {"NULL": True}
LARGEST = Decimal("9" * 36 + ".99")
TYPES = {"k": "long", "price": "decimal", "day": "date", "raw": "binary"}
TYPES |= {"ints": "long[]", "reals": "double[]", "floats": "float[]", "doc": "json"}


def set_schema(api, table, types, scale=None):
    schema = schema_of("k", **types)
    for field in schema["fields"]:
        if field["type"] == "decimal" and scale is not None:
            field["scale"] = scale
    api.ok("SetSchema", table, Schema=schema)


def store(api, table, key, **attributes):
    api.ok("PutItem", f"{table}{key}", Item={"k": {"N": str(key)}} | attributes)


def field_types(api, table):
    return {
        field["name"]: field["type"] for field in api.ok("GetSchema", table)["Schema"]["fields"]
    }


def test_each_column_has_its_sql_type(engine, api, table):
    set_schema(api, table, TYPES, scale=2)
    described = [row[1] for row in engine.run(f"DESCRIBE {engine.name_of(table)}")]
    if isinstance(engine, SparkSql):
        others = ["binary", "array<bigint>", "array<double>", "array<float>", "string"]
    else:
        others = ["varbinary", "array(bigint)", "array(double)", "array(real)", "json"]
    assert described == ["bigint", "decimal(38,2)", "date", *others]


def test_values_at_the_ends_of_each_type_come_back_whole(engine, api, table):
    set_schema(api, table, TYPES, scale=2)
    cells = [
        (0, LARGEST, date(9999, 12, 31), bytes(range(256)), [-(2**63)], [5e-324], [2.0**-8], "a"),
        (1, None, None, None, None, None, None, None),
        (2, LARGEST.copy_negate(), date(1600, 2, 29), b"", [], [], [], {}),
    ]
    rows = [dict(zip(TYPES, row, strict=True)) for row in cells]
    engine.insert(table, TYPES, rows)
    assert sorted(engine.select(table, TYPES), key=lambda row: row["k"]) == rows


def test_a_decimal_is_read_exactly_or_not_at_all(engine, api, table):
    types = {"k": "long", "price": "decimal"}
    set_schema(api, table, types)
    engine.insert(table, types, [{"k": 1, "price": Decimal("1e-18")}])
    assert "scale" not in api.ok("GetSchema", table)["Schema"]["fields"][1]
    store(api, table, 2, price={"N": "0.1"})
    total = f"SELECT sum(price) FROM {engine.name_of(table)}"
    assert engine.run(total) == [(Decimal("0.100000000000000001"),)]
    store(api, table, 3, price={"DEC": "1e-19"})
    with pytest.raises(Exception, match="(?=.*'price')(?=.*scale of 18)"):
        engine.run(total)
    set_schema(api, table, types, scale=19)
    assert engine.run(total) == [(Decimal("0.1000000000000000011"),)]


def test_a_stored_null_reads_as_null_in_every_column(engine, api, table):
    set_schema(api, table, TYPES, scale=2)
    store(api, table, 1, **{name: NULL for name in TYPES if name != "k"})
    assert engine.select(table, TYPES, "doc IS NULL") == [dict.fromkeys(TYPES) | {"k": 1}]


def test_an_array_with_a_null_is_refused(engine, api, table):
    types = {"k": "long", "ints": "long[]"}
    set_schema(api, table, types)
    with pytest.raises(Exception, match="array in the column 'ints' holds a null"):
        engine.insert(table, types, [{"k": 2, "ints": [1, None]}])
    assert api.scan(table, "Query") == []


STORED = {
    "price": [Decimal(text) for text in ["-10", "0", "0.10", "9", "10", "19.99"]] + [LARGEST],
    "day": [date(1, 1, 1), date(999, 12, 31), date(1969, 12, 31), date(9999, 12, 31)],
    "raw": [b"", b"\0", b"a", b"a\0", b"\x7f", b"\x80", b"\xff"],
    "k": [3, 20],
    "ints": [[1], [1, 2]],
    "doc": ["a", [1], {"a": 1}],
}


def random_test(rng, engine):
    name = rng.choice([*STORED, "price", "day", "raw"])
    values = [engine.literal(TYPES[name], rng.choice(STORED[name])) for _ in range(2)]
    if name == "day" and rng.random() < 0.3:
        values[0] = rng.choice(["DATE '+10000-01-01'", "DATE '-0001-01-01'"])
    operators = ["=", "<>"] if name == "doc" else ["=", "<>", "<", "<=", ">", ">="]
    tests = [f"{name} {operator} {values[0]}" for operator in operators]
    tests += [f"{name} IN ({', '.join(values)})", f"{name} IS NULL"]
    return rng.choice(["", "NOT "]) + f"({rng.choice(tests)})"


def test_push_down_chooses_the_rows_that_the_engine_would(engine, api, table):
    rng = random.Random(1)
    set_schema(api, table, TYPES, scale=2)
    for key in range(40):
        item = {
            name: rng.choice([None, NULL, *(typed(TYPES[name], value) for value in values)])
            for name, values in STORED.items()
            if name != "k"
        }
        store(api, table, key, **{name: value for name, value in item.items() if value})
    predicates = [random_test(rng, engine) for _ in range(24)]
    predicates += [f"{random_test(rng, engine)} OR {random_test(rng, engine)}" for _ in range(8)]
    predicates += [
        f"{name} IS {no} NULL" for name in ["price", "ints", "doc"] for no in ["", "NOT"]
    ]

    name = engine.name_of(table)
    verdicts = engine.run(f"SELECT {', '.join(predicates)}, k FROM {name}")
    selects = (f"SELECT {i}, k FROM {name} WHERE {it}" for i, it in enumerate(predicates))
    found = engine.run(" UNION ALL ".join(selects))
    for i, predicate in enumerate(predicates):
        expected = sorted(row[-1] for row in verdicts if row[i])
        assert sorted(key for which, key in found if which == i) == expected, predicate


@pytest.mark.parametrize("name", ["price", "day", "raw"])
def test_a_key_of_each_type_is_looked_up(engine, api, table, name):
    api.ok("CreateTable", table, Key={"name": name, "type": TYPES[name]})
    value = engine.literal(TYPES[name], STORED[name][2])
    assert "lookup" in engine.explain(
        f"SELECT * FROM {engine.name_of(table)} WHERE {name} = {value}"
    )


def test_trino_compares_stored_json_with_its_own_and_keeps_long_numbers(
    sql, api, table, table_name
):
    set_schema(api, table, {"k": "long", "doc": "json"})
    members = {"\uffee": {"N": "1e-07"}, "😀": {"S": "\x01é😀/"}, "a": {"L": [NULL, {"N": "2.0"}]}}
    store(api, table, 1, doc={"M": members})
    store(api, table, 2, doc={"L": [{"DEC": "0.12345678901234567890123"}]})
    name = f"v3io.bigdata.{table_name}"
    same = """JSON '{"a": [null, 2.0], "\uffee": 0.0000001, "😀": "\\u0001é😀/"}'"""
    assert sql(f"SELECT k FROM {name} WHERE doc = {same}") == [(1,)]
    assert sql(f"SELECT doc FROM {name} WHERE k = 2") == [("[0.12345678901234567890123]",)]


def test_spark_writes_structs_maps_and_other_arrays_as_json(t, typed_api):
    data = t.spark.sql("""SELECT 1 k, array(1Y, 2Y) ints, array('a', NULL) `a.b`, map(7, 0.5D) m,
        named_struct('none', NULL, 'at', timestamp'2024-05-06 07:08:09.000001',
                     'price', 0.12345678901234567891) s""")
    t.save(data, key="k")
    assert list(field_types(t.api, t.path).values()) == ["long", "long[]", *["json"] * 3]
    members = {"none": NULL, "at": {"S": "2024-05-06T07:08:09.000001Z"}}
    assert typed_api.ok("GetItem", t.path + "1")["Item"] == {
        "k": {"N": "1"},
        "ints": typed_value(array("q", 1, 2)),
        "a.b": {"L": [{"S": "a"}, NULL]},
        "m": {"M": {"7": {"N": "0.5"}}},
        "s": {"M": members | {"price": {"DEC": "0.12345678901234567891"}}},
    }
    narrow = t.read(schema="ints array<short>, m string").where("""m = '{"7":0.5}'""")
    assert rows_of(narrow) == [([1, 2], '{"7":0.5}')]


def test_sparks_append_keeps_each_columns_type(t, typed_api):
    types = {"k": "long", "price": "decimal", "day": "date", "text": "string", "doc": "json"}
    set_schema(t.api, t.path, types, scale=2)
    select = "SELECT {} k, {} price, {} day, DATE '2024-02-29' text, {} doc"
    t.save(t.spark.sql(select.format(1, "19.99D", "'2024-02-29'", "'[1]'")))
    t.save(t.spark.sql(select.format(2, "0.125", "DATE '2024-02-29'", "array(1)")))
    for day, doc, column in [("'soon'", "'1'", "day"), ("'2024-02-29'", "'{'", "doc")]:
        with pytest.raises(Exception, match=column):
            t.save(t.spark.sql(select.format(3, 1, day, doc)))
    assert field_types(t.api, t.path) == types
    assert t.rows() == [
        (k, Decimal(price), date(2024, 2, 29), "2024-02-29", "[1]")
        for k, price in [(1, "19.99"), (2, "0.125")]
    ]
    with pytest.raises(Exception, match=r"holds 19.990, which does not fit decimal\(4,3\)"):
        t.read(schema="price decimal(4, 3)").collect()


def test_a_column_of_strings_takes_json_that_spark_read_as_its_text(t, api, table):
    texts = SparkTable(t.spark, api, table[:-1] + "_texts/")
    set_schema(t.api, t.path, {"k": "long", "doc": "json"})
    set_schema(t.api, texts.path, {"k": "long", "doc": "string"})
    store(t.api, t.path, 1, doc=typed("json", [1]))
    overwrite = f"INSERT OVERWRITE {SparkSql.name_of(texts.path)} TABLE {SparkSql.name_of(table)}"
    for write in [lambda: texts.save(t.read()), lambda: t.spark.sql(overwrite)]:
        write()
        assert (texts.rows(), field_types(api, texts.path)["doc"]) == ([(1, "[1]")], "string")


def test_spark_keeps_every_value_through_infer_cast_and_overwrite(t, api, typed_api):
    kept = {
        "ints": typed("long[]", [2**63 - 1]),
        "reals": typed("double[]", [0.1, 2.0]),
        "floats": typed("float[]", [0.1]),
        "raw": typed("binary", b"\0\xff"),
        "price": {"DEC": "99999999999999.99"},
        "doc": typed("json", {"tags": ["a", 1, 2.0, None], "n": [0.5, 0.25]}),
    }
    store(api, t.path, 1, n={"N": "7"}, **kept)
    store(api, t.path, 2, n={"N": "8"}, doc={"S": "text"})
    api.ok("InferSchema", t.path)
    data = t.read().withColumn("n", functions.col("n").cast("double"))
    t.save(data, "overwrite", key="k")
    assert typed_api.scan(t.path, "Query", AttributesToGet=",".join(["n", *kept])) == [
        {"n": {"N": "7.0"}, **kept},
        {"n": {"N": "8.0"}, "doc": {"S": "text"}},
    ]


@pytest.mark.parametrize("value", [{"SS": ["a"]}, {"B": "AQ=="}, {"TS": "1:0"}, {"N": "nan"}])
def test_spark_does_not_write_back_a_document_that_json_cannot_hold(t, typed_api, value):
    set_schema(t.api, t.path, {"k": "long", "doc": "json"})
    document = {"M": {"a": {"L": [value]}}}
    store(t.api, t.path, 1, doc=document)
    name = SparkSql.name_of(t.path)
    refusal = "'doc' of .* holds values that JSON lacks"
    with pytest.raises(Exception, match=refusal):
        t.save(t.read(), "overwrite")
    for verb in ["INTO", "OVERWRITE"]:
        with pytest.raises(Exception, match=refusal):
            t.spark.sql(f"INSERT {verb} {name} SELECT * FROM {name}")
    assert typed_api.ok("GetItem", t.path + "1")["Item"]["doc"] == document
    t.save(t.read().selectExpr("k", "trim(doc) doc"), "overwrite")
    assert field_types(t.api, t.path)["doc"] == "json"
