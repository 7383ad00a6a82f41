"""Arrow's and pandas' types come back as they were written, or are refused by name."""

import math
import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sheafdb import InvalidArgumentError

LARGE = 2**63 - 1
NOON = datetime(2024, 5, 6, 12, 0, 0, 123456, UTC)
PLACE = pa.struct([("z", pa.int64()), ("at", pa.timestamp("ns")), ("tags", pa.list_(pa.string()))])
MIXED = pa.struct(
    [
        ("price", pa.decimal128(38, 2)),
        ("day", pa.date32()),
        ("raw", pa.binary()),
        ("vector", pa.list_(pa.float32())),
        ("ok", pa.bool_()),
        ("x", pa.float64()),
    ]
)
# Each type comes back as itself.
EXACT = {
    "long": (pa.int64(), [LARGE, -LARGE - 1, 0]),
    "unsigned": (pa.uint64(), [2**64 - 1, 0]),
    "double": (pa.float64(), [0.1, -math.inf, 5e-324]),
    "boolean": (pa.bool_(), [True, False]),
    "text": (pa.string(), ["", "é\0", "2024-01-01"]),
    "raw": (pa.binary(), [b"", b"\xff\0"]),
    "price": (pa.decimal128(38, 2), [Decimal("19.90"), Decimal("-" + "9" * 36 + ".99")]),
    "day": (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)]),
    "utc": (pa.timestamp("us", "UTC"), [NOON, datetime.max]),
    "zoned": (pa.timestamp("ns", "Asia/Kolkata"), [-1, 10**18 + 1]),
    "naive": (pa.timestamp("us"), [datetime.min]),
    "lasts": (pa.duration("ns"), [-1, 10**18]),
    "clock": (pa.time64("us"), [time(23, 59, 59, 999999)]),
    "vector": (pa.list_(pa.float32()), [[], [0.1, math.inf]]),
    "longs": (pa.list_(pa.int64()), [[LARGE], []]),
    "doubles": (pa.list_(pa.float64()), [[0.1, 2.0]]),
    "gaps": (pa.list_(pa.int64()), [[1, None], [None]]),
    "tags": (pa.list_(pa.string()), [["a", None, ""], []]),
    "matrix": (pa.list_(pa.list_(pa.int64())), [[[1], None, [], [None, LARGE]]]),
    "place": (PLACE, [{"z": LARGE, "at": 1, "tags": ["a"]}, {}]),
    "lines": (
        pa.list_(MIXED),
        [[{"price": 1, "day": date.min, "raw": b"\0", "vector": [0.1], "ok": True, "x": 2}, None]],
    ),
    "counts": (pa.map_(pa.string(), pa.int64()), [[("", None), ("a", 1)], []]),
    "document": (pa.json_(), ['{"a":[1,2.0,null]}', '"text"']),
}


def every_type(rows, seed=0):
    chooser = random.Random(seed)
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name, (kind, values) in EXACT.items():
        cells = [*values, None, *chooser.choices([*values, None], k=rows)][:rows]
        columns[name] = pa.array(cells, getattr(kind, "storage_type", kind)).cast(kind)
    return pa.table(columns)


def read(t, **options):
    found = t.query(**options).to_arrow()
    found.validate(full=True)
    return found.sort_by("id")


def assert_same(found, expected):
    assert found.schema == expected.schema
    assert [name for name in found.schema.names if found[name] != expected[name]] == []


@pytest.mark.parametrize("rows", [0, 5, 5000])
def test_every_type_comes_back(t, rows):
    data = every_type(rows)
    assert t.write(data, key="id") == rows
    assert_same(read(t), data)
    assert t.write(data) == rows
    assert_same(pa.table(t.query()).sort_by("id"), data)


def test_slices_and_chunks_are_written_as_they_read(t):
    data, chooser = every_type(60), random.Random(1)
    cuts = sorted([*chooser.sample(range(5, 55), 8), 3, 3, 57])
    chunked = pa.concat_tables(data.slice(a, b - a) for a, b in zip(cuts, cuts[1:], strict=False))
    t.write(chunked, key="id")
    assert_same(read(t), data.slice(3, 54))


def test_other_clients_get_ordinary_values(t):
    t.write(every_type(1), key="id")
    assert t.get(0, attributes=["price", "day", "utc", "tags", "place", "longs", "unsigned"]) == {
        "price": Decimal("19.9"),
        "day": date(1, 1, 1),
        "utc": NOON,
        "tags": ["a", None, ""],
        "place": {"z": LARGE, "at": datetime(1970, 1, 1, tzinfo=UTC), "tags": ["a"]},
        "longs": [LARGE],
        "unsigned": 2**64 - 1,
    }
    types = t.columns()
    assert [types[name] for name in ("vector", "longs", "gaps")] == ["float[]", "long[]", "json"]


def test_a_narrow_or_encoded_type_comes_back_as_the_widest_of_its_family(t):
    words = ["a", None, "longer than twelve bytes", "a"]
    blobs = [word and word.encode() for word in words]
    lists = [[1, 2], None, [3, 4], [5, 6]]
    cases = [
        (pa.array([1, None, -128, 127], pa.int8()), pa.int64()),
        (pa.array([1, None, 0, 2**32 - 1], pa.uint32()), pa.int64()),
        (pa.array([0.1, None, 1, 2], pa.float32()), pa.float64()),
        (pa.array(np.array([0.1, 1, 2, 3], np.float16)), pa.float64()),
        (pa.array(words, pa.large_string()), pa.string()),
        (pa.array(words, pa.string_view()), pa.string()),
        (pa.array(words).dictionary_encode(), pa.string()),
        (pa.compute.run_end_encode(pa.array(words)), pa.string()),
        (pa.nulls(4), pa.string()),
        (pa.array(blobs, pa.binary_view()), pa.binary()),
        (pa.array(blobs, pa.large_binary()), pa.binary()),
        (pa.array([b"ab", None, b"cd", b"ef"], pa.binary(2)), pa.binary()),
        (pa.array([1, None, 2, Decimal("0.5")], pa.decimal32(5, 1)), pa.decimal128(38, 1)),
        (pa.array([1, None, 2, 10**30], pa.decimal256(76, 3)), pa.decimal128(38, 3)),
        (pa.array([0, None, 86_400_000, 0], pa.date64()), pa.date32()),
        (pa.array([1, None, -1, 2], pa.timestamp("s", "+02:00")), pa.timestamp("us", "+02:00")),
        (pa.array([1, None, -1, 2], pa.timestamp("ms")), pa.timestamp("us")),
        (pa.array([1, None, -1, 2], pa.duration("s")), pa.duration("us")),
        (pa.array([1, None, 3, 2], pa.time32("s")), pa.time64("us")),
        (pa.array(lists, pa.list_(pa.float32(), 2)), pa.list_(pa.float32())),
        (pa.array(lists, pa.large_list(pa.int16())), pa.list_(pa.int64())),
        (pa.array(lists, pa.list_view(pa.int64())), pa.list_(pa.int64())),
        (pa.array([[], None, [], []]), pa.list_(pa.string())),
    ]
    given = pa.table({"id": range(4), **{f"c{n}": case[0] for n, case in enumerate(cases)}})
    t.write(given.slice(1), key="id")
    found = read(t)
    assert found.schema.types[1:] == [kind for _, kind in cases]
    assert found.to_pylist() == given.slice(1).to_pylist()


def test_a_uuid_is_kept_as_its_bytes(t):
    one = uuid.uuid4().bytes
    t.write(pa.table({"id": pa.array([one], pa.uuid())}), key="id")
    assert read(t).to_pylist() == [{"id": one}]


def test_nan_is_a_value_in_arrow_and_a_null_in_pandas(t):
    t.write(pa.table({"id": [0, 1], "x": [math.nan, None]}), key="id")
    t.write(pd.DataFrame({"id": [2], "x": [math.nan]}))
    nan, *nulls = read(t)["x"].to_pylist()
    assert math.isnan(nan) and nulls == [None, None]


def test_a_pandas_frame_comes_back(t):
    times = pd.to_datetime(["2024-03-31 01:59:59.999999999", None, "1969-01-01"], format="ISO8601")
    frame = pd.DataFrame(
        {
            "id": [0, 1, 2],
            "n": pd.array([LARGE, None, -1], "Int64"),
            "hash": pd.array([2**64 - 1, None, 0], "UInt64"),
            "ok": pd.array([True, None, False], "boolean"),
            "flag": [True, False, True],
            "x": [0.5, math.nan, math.inf],
            "text": ["a", None, ""],
            "naive": times,
            "zoned": times.tz_localize("Europe/Oslo"),
            "lasts": pd.to_timedelta([1, None, -5]),
            "day": [date(2024, 2, 29), None, date(1, 1, 1)],
            "price": [Decimal("19.99"), None, Decimal("0.10")],
            "place": [{"n": LARGE}, None, {"n": None}],
            "visits": [[{"at": pd.Timestamp(1), "lasts": pd.Timedelta(1)}], [], None],
        }
    )
    t.write(frame, key="id")
    found = t.query().to_pandas().sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(found, frame, check_exact=True)
    assert found.place[0] == {"n": LARGE} and found.visits[0] == frame.visits[0]
    found.loc[0, ["id", "x", "n"]] = 7
    backed = t.query().to_pandas(dtype_backend="pyarrow")
    assert backed.dtypes["price"] == pd.ArrowDtype(pa.decimal128(38, 2))
    before = read(t)
    t.write(backed, mode="overwrite")
    assert_same(read(t), before)


def test_pandas_columns_that_arrow_would_change(t):
    precise = pd.Timestamp("2024-01-01 00:00:00.000000001")
    frame = pd.DataFrame(
        {
            "id": pd.Categorical(["a", "b"]),
            "text": pd.array(["x", None], "string[pyarrow]"),
            "at": pd.Series([precise, pd.NaT], dtype=object),
            "vector": [np.array([1, math.nan], np.float32), None],
            7: pd.Categorical([None, 5]),
        }
    )
    t.write(frame, key="id")
    first, second = read(t).to_pylist()
    assert first["at"] == precise and math.isnan(first["vector"][1]) and first["text"] == "x"
    assert second == {"id": "b", "text": None, "at": None, "vector": None, "7": 5}
    assert t.columns()["vector"] == "float[]"


def test_a_none_among_pandas_objects_stays_a_null(t):
    columns = {"xs": [0.5, None], "day": date.min, "at": NOON, "lasts": timedelta(1)}
    frame = pd.DataFrame({name: [it, pd.NaT] for name, it in columns.items()}, dtype=object)
    t.write(frame.assign(id=[0, 1]), key="id")
    assert read(t).drop_columns("id").to_pylist() == [columns, dict.fromkeys(columns)]


def test_polars_writes_and_reads(t):
    frame = pl.DataFrame(
        {
            "id": ["a", "a key longer than twelve bytes"],
            "n": [LARGE, None],
            "price": pl.Series([Decimal("1.50"), None], dtype=pl.Decimal(38, 2)),
            "at": [NOON, None],
            "lasts": [timedelta(days=1), None],
            "raw": [b"\0", None],
            "tags": [["x", None], None],
            "vector": pl.Series([[0.1], []], dtype=pl.List(pl.Float32)),
            "place": [{"city": "Oslo", "zip": 1}, None],
            "kind": pl.Series(["x", None], dtype=pl.Categorical),
        }
    )
    t.write(frame, key="id")
    expected = frame.with_columns(pl.col("kind").cast(pl.String))
    found = pl.DataFrame(t.query()).sort("id")
    assert found.schema == expected.schema and found.equals(expected)


def test_duckdb_writes_and_reads(t):
    with duckdb.connect() as duck:
        duck.sql("""CREATE TABLE source AS SELECT range AS id, (range / 4)::DECIMAL(9, 2) AS price,
            [range::FLOAT] AS vector, {'a': range, 'b': ['x', NULL]} AS place, MAP {'k': 1} AS m,
            DATE '2024-01-01' AS day, 'x'::BLOB AS raw, nullif(range, 1) AS n FROM range(3000)""")
        t.write(duck.sql("FROM source"), key="id")
        result = t.query()  # noqa: F841 DuckDB finds it by name.
        assert duck.sql("FROM source EXCEPT FROM result").fetchall() == []
        twice = "SELECT count(*) FROM result a JOIN result b USING (id)"
        assert duck.sql(twice).fetchall() == [(3000,)]


@pytest.mark.parametrize(
    "value", [f"{2**128 - 1}::UHUGEINT", "{'a': ['12:00:00+02'::TIMETZ]}", "['101']::BIT[1]"]
)
def test_a_type_that_duckdb_would_export_with_other_values_is_refused(t, value):
    with duckdb.connect() as duck, pytest.raises(InvalidArgumentError, match="'odd'.*Arrow lacks"):
        t.write(duck.sql(f"SELECT 1 AS id, {value} AS odd"), key="id")


def test_every_type_passes_through_parquet(t, db, table_name, tmp_path):
    data, file = every_type(50), tmp_path / "t.parquet"
    t.write(data, key="id")
    assert t.query().to_parquet(file, compression="zstd") == pq.read_metadata(file).num_rows == 50
    copy = db.table("bigdata", f"{table_name}/copy")
    copy.write(file, key="id")
    assert_same(read(copy), data)


def nested(levels):
    return [nested(levels - 1)] if levels else "x"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "month_day_nano_interval"),
        (pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())), "keys of type int8"),
        (pa.array([[("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int8())), "one key twice"),
        (pa.array([10**40], pa.decimal256(50)), "cannot hold"),
        (pa.array([3_000_000], pa.date32()), "outside the years"),
        (pa.array([2**62], pa.timestamp("s")), "cannot hold"),
        (pa.array([b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array([nested(33)]), "32 levels"),
        (pa.StructArray.from_arrays([pa.array([1])] * 2, ["a", "a"]), "two members"),
        (pa.array(["{"], pa.json_()), "malformed JSON"),
        (pd.Series([[1, "a"]]), "no Arrow type"),
        (pd.Series([2**70]), "no Arrow type"),
        (pl.Series([object()]), "Object"),
        (pl.Series([1], dtype=pl.Int128), "Int128"),
        (pl.Series([[{"a": 1}]], dtype=pl.List(pl.Struct({"a": pl.Int128}))), "Int128"),
        (pd.Series([1j]), "no Arrow type"),
        (pd.Series([date.min, datetime.max]), "mixes date32.* with datetime"),
        (pd.Series([[{"a": date.min}], [{"a": datetime.max}]]), "mixes date32.* with datetime"),
        (pd.Series([date.min, 5]), "mixes date32.* with int"),
        (pd.Series([NOON, 5]), "mixes timestamp.* with int"),
        (pd.Series([timedelta(1), 5], dtype=object), "mixes duration.* with int"),
        (pd.Series([NOON, NOON.replace(tzinfo=None)]), "with and without a zone"),
        (pd.Series([NOON.timetz()]), "cannot keep its zone"),
        (pd.Series(["a", b"b"]), "mixes binary with str"),
        (pd.Series([0.5, True]), "mixes double with bool"),
        (pd.Series([np.array([0.5, True], object)]), "mixes double with bool"),
        (pd.Series(pd.period_range("2024-01", periods=1, freq="M")), "pandas.period"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_kept_is_refused_by_name(t, directories, values, cause):
    make = {pd.Series: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(values), pa.table)
    with pytest.raises(InvalidArgumentError, match=cause) as refusal:
        t.write(make({"id": range(len(values)), "odd": values}), key="id")
    assert "'odd'" in str(refusal.value)
    assert directories() == []


def test_values_take_the_types_of_a_table_that_exists(t):
    columns = {"id": int, "n": int, "x": float, "price": Decimal, "v": "float[]", "doc": dict}
    types = t.create(columns | {"text": str}, key="id").columns()
    t.put(0, {"n": LARGE, "price": Decimal("0.001")})
    frame = pd.DataFrame({"id": [1.0, 2.0], "n": [3, math.nan], "x": [1, 2], "text": math.nan})
    t.write(frame.assign(price=[Decimal("1.5"), None], v=[[0.1], []], doc=[{"a": 1}, None]))
    t.write(pa.table({"id": pa.array([3], pa.uint64()), "price": [0.1], "x": [Decimal("0.1")]}))
    assert t.columns() == types
    found = read(t).to_pydict()
    assert found["n"] == [LARGE, 3, None, None] and found["x"] == [None, 1.0, 2.0, 0.1]
    assert found["price"] == [Decimal("0.001"), Decimal("1.5"), None, Decimal("0.1")]
    assert found["doc"] == [None, '{"a":1}', None, None]
    assert t.get(1)["v"] == [np.float32(0.1)]


def test_a_later_write_may_add_columns_and_digits_and_lack_members(t):
    t.write(pa.table({"id": [0], "price": [Decimal("1.5")], "p": [{"a": 1, "b": "x"}]}), key="id")
    later = {"id": [1], "price": [Decimal("0.125")], "p": [{"b": "y"}], "tags": [["new"]]}
    t.write(pa.table(later))
    assert read(t).to_pylist() == [
        {"id": 0, "price": Decimal("1.5"), "p": {"a": 1, "b": "x"}, "tags": None},
        {"id": 1, "price": Decimal("0.125"), "p": {"a": None, "b": "y"}, "tags": ["new"]},
    ]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("long", [0.5]),
        ("long", ["1"]),
        ("long", [True]),
        ("long", pa.array([2**63], pa.uint64())),
        ("unsigned", [-1]),
        ("double", [2**53 + 1]),
        ("text", [1]),
        ("utc", pa.array([1], pa.timestamp("ns"))),
        ("day", [NOON]),
        ("lasts", [5]),
        ("vector", [[1 / 3]]),
        ("longs", [[0.5]]),
        ("longs", [[1, None]]),
        ("tags", [[1]]),
        ("place", [{"other": 1}]),
        ("lines", [[{"price": 0.125}]]),
        ("lines", [[{"vector": [1 / 3]}]]),
    ],
)
def test_a_value_that_its_column_would_change_is_refused(t, name, values):
    before = every_type(3).select(["id", name])
    t.write(before, key="id")
    with pytest.raises(InvalidArgumentError, match=f"'{name}'"):
        t.write(pa.table({"id": [0], name: values, "new": [1]}))
    assert_same(read(t), before)


def test_a_document_that_another_writer_reshaped_is_not_cut_to_fit(t):
    t.write(pa.table({"id": [0], "place": [{"zip": 1}]}), key="id")
    t.put(1, {"place": {"zip": 2, "city": "Oslo"}})
    with pytest.raises(InvalidArgumentError, match="key 'city'.* column 'place'"):
        read(t)
    wider = pa.struct([("zip", pa.int8()), ("city", pa.string())])
    found = read(t, types={"place": wider})["place"]
    assert found.type == wider and found[1].as_py() == {"zip": 2, "city": "Oslo"}
    assert read(t, types={"place": pa.json_()})["place"][0].as_py() == '{"zip":1}'
