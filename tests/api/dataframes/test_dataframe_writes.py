"""`table.write`: keys, modes, and that a refusal or a failure changes nothing."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sheafdb
from async_tests import in_event_loop
from harness import Api
from sheafdb import Column, InvalidArgumentError


def rows_of(t):
    return t.query().to_arrow().sort_by("id").to_pylist()


def numbered(count, **columns):
    return pa.table({"id": range(count), "v": range(count)} | columns)


def stream(*tables, then=None):
    def batches():
        for table in tables:
            yield from table.to_batches()
        if then:
            then()

    return pa.RecordBatchReader.from_batches(tables[0].schema, batches())


def test_a_new_table_is_declared_with_its_keys_and_partitions(t, directories):
    data = {"v": [1, 2, 3], "id": ["a/b.c"] * 3, "n": [10, 9, 9], "day": [date.min, date.min, None]}
    assert t.write(pa.table(data), key="id", sorting_key="n", partition_by="day") == 3
    found = t.describe()
    assert (found.kind, found.key, found.sorting_key) == (
        "declared",
        ("id", "string"),
        ("n", "long"),
    )
    assert [column.name for column in found.partition_by] == ["day"]
    assert list(t.columns()) == ["v", "id", "n", "day"] and directories() == ["t"]
    assert t.query().to_arrow().sort_by("v").to_pydict() == data
    day = t.partition(day=date.min)
    assert day.query(columns=["v"]).to_arrow().sort_by("v")["v"].to_pylist() == [1, 2]
    with pytest.raises(InvalidArgumentError, match="partition"):
        day.write(pa.table(data))


@pytest.mark.parametrize("key", [b"\0", 0.5, Decimal("1.5"), date.max, datetime.min, 2**64 - 1])
def test_each_type_of_key(t, key):
    data = pa.table({"id": pa.array([key], pa.uint64() if isinstance(key, int) else None)})
    for mode in ["replace", "replace", "overwrite"]:
        t.write(data, key="id", mode=mode)
        assert rows_of(t) == [{"id": key}]


@pytest.mark.parametrize(
    ("mode", "written", "first"),
    [
        ("replace", 2, [None, "new", None]),
        ("merge", 2, ["old", "new", "old"]),
        ("update", 2, [None, "new", "old"]),
        ("fill", 2, ["old", "old", "old"]),
        ("create", 1, ["old", "old", "old"]),
    ],
)
def test_what_a_mode_does_to_an_item(t, mode, written, first):
    old = ["old"] * 2
    assert t.write(pa.table({"id": [0, 1], "a": old, "b": old, "c": old}), key="id", mode=mode) == 2
    assert (
        t.write(pa.table({"id": [0, 2], "a": [None, "x"], "b": ["new"] * 2}), mode=mode) == written
    )
    assert [list(row.values())[1:] for row in rows_of(t)] == [
        first,
        ["old"] * 3,
        ["x", "new", None],
    ]


def test_an_overwrite_replaces_rows_and_types_at_once_and_keeps_settings(t, directories):
    t.write(numbered(3, month=[1, 1, 2]), key="id", partition_by=["month"])
    t.set_time_to_live(1000)
    t.create_index("by_v", ["v"])
    before, seen = rows_of(t), []
    new = pa.table({"id": [7], "v": ["text"], "month": [3]})
    t.write(stream(new, then=lambda: seen.extend(rows_of(t))), mode="overwrite")
    assert seen == before and rows_of(t) == new.to_pylist() and directories() == ["t"]
    found = t.describe()
    assert (found.time_to_live, found.partition_by) == (1000, [Column("month", "long")])
    assert [index.name for index in found.indexes] == ["by_v"]
    t.write(pa.table({"id": ["x"]}), partition_by=[], mode="overwrite")
    assert t.describe().key == ("id", "string") and t.describe().kind == "declared"
    t.write(new.slice(0, 0), key="v", sorting_key="id", mode="overwrite")
    assert rows_of(t) == [] and t.describe().sorting_key == ("id", "long")


def test_a_table_can_be_rewritten_from_its_own_rows(t, small_requests):
    t.write(numbered(40), key="id")
    assert t.write(t.query("v < 30")) == t.write(t.query("v < 30"), mode="overwrite") == 30
    assert rows_of(t) == numbered(30).to_pylist()


def test_a_named_table_stays_one(t):
    t.put("0", {"id": 0, "v": 9})
    t.write(numbered(2).slice(1), key="id")
    assert rows_of(t) == [{"id": 0, "v": 9}, {"id": 1, "v": 1}]
    t.write(numbered(1), mode="overwrite")
    assert t.describe().kind == "named" and t.get("0") == {"id": 0, "v": 0}


def test_an_empty_directory_keeps_its_expiry(t):
    t.set_time_to_live(1000)
    t.write(numbered(1), key="id")
    assert (t.describe().kind, t.describe().time_to_live) == ("declared", 1000)
    assert "__expires_secs" in t.get(0, attributes=["__expires_secs"])


def test_writers_that_make_one_table_together_keep_all_their_rows(t, directories):
    data = numbered(4, tags=[["a"]] * 4)
    t.write(stream(data.slice(2), then=lambda: t.write(data.slice(0, 2), key="id")), key="id")
    assert rows_of(t) == data.to_pylist() and directories() == ["t"]
    t.drop()
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda n: t.write(data.slice(n, 1), key="id"), range(4))) == 4
    assert rows_of(t) == data.to_pylist() and directories() == ["t"]


def fail():
    raise ZeroDivisionError


GOOD = pa.table({"id": [f"k{n}" for n in range(50)], "v": range(50)})


@pytest.mark.parametrize("before", ["missing", "replace", "overwrite"])
@pytest.mark.parametrize(
    ("last_key", "error", "cause"),
    [
        ("k3", InvalidArgumentError, "several rows have the key id='k3'.*keep_last"),
        (None, InvalidArgumentError, "'id' is a key, and null in row 50"),
        ("", InvalidArgumentError, 'row 50: .*"id" should not be empty'),
        ("k" * 3000, InvalidArgumentError, "row 50: .*'id'"),
        ("fine", ZeroDivisionError, None),
    ],
    ids=["repeated", "null", "empty", "long", "failing"],
)
def test_a_late_failure_changes_nothing(
    t, directories, small_requests, before, last_key, error, cause
):
    old = [{"id": "k0", "old": 1}]
    if before != "missing":
        t.write(pa.Table.from_pylist(old), key="id")
    last = pa.table({"id": [last_key], "v": [0]}, GOOD.schema)
    data = stream(GOOD, last, then=fail if error is ZeroDivisionError else None)
    with pytest.raises(error, match=cause) as refusal:
        t.write(data, key="id", mode="replace" if before == "missing" else before)
    assert ".staged" not in str(refusal.value)
    assert directories() == ([] if before == "missing" else ["t"])
    assert before == "missing" or rows_of(t) == old


def test_keys_are_repeated_by_value_and_within_a_partition(t):
    t.write(pa.table({"id": [1.0, 1.0], "p": [1, 2]}), key="id", partition_by=["p"])
    for mode in ["replace", "overwrite"]:
        with pytest.raises(InvalidArgumentError, match="several rows"):
            t.write(pa.table({"id": [0.0, -0.0], "p": [1, 1]}), mode=mode)
        with pytest.raises(InvalidArgumentError, match="'id'"):
            t.write(pa.table({"id": [math.nan], "p": [1]}), mode=mode)
    assert len(rows_of(t)) == 2


def test_keep_last_keeps_the_last_across_requests(t, small_requests):
    for start in [0, 100]:
        data = pa.table({"id": [n % 3 for n in range(90)], "v": range(start, start + 90)})
        t.write(data, key="id", keep_last=True)
        assert [row["v"] - start for row in rows_of(t)] == [87, 88, 89]


def test_large_rows_are_sent_a_few_at_a_time(t):
    data = pa.table({"id": range(12), "v": [b""] * 8 + [bytes(5_000_000)] * 4})
    t.write(data, key="id")
    assert t.query().to_arrow().sort_by("id") == data
    with pytest.raises(sheafdb.TooLargeError, match="row 1 .* column 'v'"):
        t.write(pa.table({"id": [0, 1], "v": [b"x", bytes(17 * 2**20)]}))
    assert t.get(0)["v"] == b""


def test_odd_names_are_kept_or_refused(t):
    names = ["a b", " padded ", "é.ü", "it's", '"', "`", "{v}", "a/b=c", "A", "a", "__mine", "0"]
    data = pa.table({name: [n] for n, name in enumerate(names)})
    t.write(data, key="a b", sorting_key="é.ü")
    assert t.query().to_arrow() == data
    for name in ["", "a,b", "count(*)", "line\nbreak", "__name", "x" * 256]:
        with pytest.raises(InvalidArgumentError, match="name|attribute"):
            t.write(data.append_column(name, [[1]]))
    with pytest.raises(InvalidArgumentError, match="2 columns are named 'a'"):
        t.write(data.append_column("a", [[1]]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"key": "v"}, r"has the keys \['id'\], not \['v'\]"),
        ({"sorting_key": "v"}, r"has the keys \['id'\]"),
        ({"partition_by": ["v"]}, "partition"),
        ({"key": "absent", "mode": "overwrite"}, "'absent' is not among"),
        ({"key": "tags", "mode": "overwrite"}, "'tags'"),
        ({"mode": "append"}, "'overwrite' to replace the table"),
        ({"mode": "create", "keep_last": True}, "keep_last"),
    ],
)
def test_wrong_arguments(t, directories, options, cause):
    t.write(numbered(1), key="id")
    with pytest.raises(InvalidArgumentError, match=cause):
        t.write(numbered(2, tags=[["a"]] * 2), **options)
    assert rows_of(t) == numbered(1).to_pylist() and directories() == ["t"]


def test_wrong_data(t, tmp_path, directories):
    with pytest.raises(InvalidArgumentError, match="needs a key"):
        t.write(numbered(1))
    with pytest.raises(TypeError, match="put_rows"):
        t.write([{"id": 1}], key="id")
    with pytest.raises(FileNotFoundError):
        t.write(tmp_path / "absent", key="id")
    with pytest.raises(InvalidArgumentError, match="holds no files"):
        t.write(tmp_path, key="id")
    (tmp_path / "rows.csv").write_text("id\n1\n")
    with pytest.raises(InvalidArgumentError, match="as Parquet"):
        t.write(tmp_path / "rows.csv", key="id")
    assert directories() == []


def test_damage_late_in_a_parquet_file_names_the_file(t, tmp_path, directories):
    file = tmp_path / "rows.parquet"
    pq.write_table(numbered(70_000), file, row_group_size=69_000)
    with file.open("r+b") as damaged:
        damaged.seek(pq.read_metadata(file).row_group(1).column(0).data_page_offset)
        damaged.write(b"\xff" * 100)
    with pytest.raises(InvalidArgumentError, match="rows.parquet cannot be read(.|\n)*damaged"):
        t.write(file, key="id")
    assert directories() == []


FRAME = pd.DataFrame({"id": ["a", "b"], "v": [1, 2]})


@pytest.mark.parametrize("by_way_of_parquet", [False, True])
@pytest.mark.parametrize(
    ("frame", "key", "columns", "keys"),
    [
        (FRAME.set_axis([5, 3]), "id", {"id", "v"}, ["id"]),
        (FRAME.set_axis(["x", "y"]), "index", {"index", "id", "v"}, ["index"]),
        (FRAME.rename_axis("n"), None, {"n", "id", "v"}, ["n"]),
        (FRAME.set_index("id"), None, {"id", "v"}, ["id"]),
        (FRAME.set_index("id"), "v", {"id", "v"}, ["v"]),
        (FRAME.set_index(["v", "id"]), None, {"id", "v"}, ["v", "id"]),
    ],
)
def test_a_pandas_index_is_a_column_unless_it_numbers_the_rows(
    t, tmp_path, by_way_of_parquet, frame, key, columns, keys
):
    frame.to_parquet(tmp_path / "frame")
    t.write(tmp_path / "frame" if by_way_of_parquet else frame, key=key)
    found = t.describe()
    assert [it.name for it in (found.key, found.sorting_key) if it] == keys
    expected = frame.reset_index()[list(columns)].to_dict("records")
    assert rows_of(t) == expected


def test_an_index_that_is_also_a_column_is_written_once(t):
    t.write(FRAME.set_index("id", drop=False))
    assert rows_of(t) == FRAME.to_dict("records")


def test_a_folder_of_parquet_has_the_columns_of_all_its_files_and_paths(t, tmp_path):
    far = datetime(9999, 12, 31)
    for month, columns in enumerate([{"id": [0]}, {"id": [1], "at": [far]}]):
        (tmp_path / f"month={month}").mkdir()
        file = tmp_path / f"month={month}/part.parquet"
        pq.write_table(pa.table(columns), file, use_deprecated_int96_timestamps=True)
    (tmp_path / "_SUCCESS").touch()
    t.write(tmp_path, key="id")
    assert rows_of(t) == [{"id": 0, "month": 0, "at": None}, {"id": 1, "month": 1, "at": far}]


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "1234"],
        ["0x10", "7"],
        [2**40, -1],
        [date(2024, 5, 6), None],
        ["a/b=c %", None],
        [None],
    ],
)
@pytest.mark.parametrize("writer", ["pyarrow", "polars"])
def test_the_values_in_a_folders_names_are_kept(t, tmp_path, cells, writer):
    data = pa.table({"id": range(len(cells)), "p": pa.array(cells, None if cells[0] else "string")})
    folder = tmp_path / "outer=1"
    if writer == "polars":
        pl.DataFrame(data).write_parquet(folder, partition_by="p")
    else:
        pq.write_to_dataset(data, folder, ["p"])
    t.write(folder, key="id")
    assert rows_of(t) == data.to_pylist()


@pytest.mark.parametrize(
    ("first", "second", "refusal"),
    [
        (1, 0.5, None),
        (None, Decimal("0.5"), None),
        (Decimal("1.5"), Decimal("0.125"), None),
        (Decimal("1.000000000000000000001"), 0.5, "'v' has values of type decimal"),
        (0.5, 2**60 + 1, "'v' has a value that"),
        ("a", b"b", "'v' has values of type string"),
        (1, "a", "disagree.* v "),
    ],
)
def test_files_with_other_types_change_no_value(t, tmp_path, first, second, refusal):
    rows = [{"id": 0, "v": first}, {"id": 1, "v": second}]
    for row in rows:
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"{row['id']}.parquet")
    if refusal:
        with pytest.raises(InvalidArgumentError, match=refusal):
            t.write(tmp_path, key="id")
    else:
        t.write(tmp_path, key="id")
        assert rows_of(t) == rows


def test_a_key_for_one_table_writes_it_and_a_read_only_one_reads_it(start_server):
    url = start_server("--access-key", "root").url

    def with_key(role):
        with closing(Api(url, "root")) as api:
            made = api.ok("CreateKey", "/", Name=role, Role=role, Tables=["bigdata/t"])
        return sheafdb.Client(url, made["Key"])

    with with_key("read-write") as writer, with_key("read-only") as reader:
        for mode in ["replace", "merge", "overwrite"]:
            writer.table("bigdata", "t").write(numbered(2), key="id", mode=mode)
            with pytest.raises(sheafdb.AccessDeniedError):
                reader.table("bigdata", "t").write(numbered(3), mode=mode)
        assert rows_of(reader.table("bigdata", "t")) == numbered(2).to_pylist()


def test_progress_is_shown_only_to_someone_who_watches(t, capsys):
    t.write(numbered(1200), key="id")
    assert capsys.readouterr() == ("", "")
    t.write(numbered(1200), progress=True)
    assert "100% 1,200 rows" in capsys.readouterr().err.split("\r")[-1]


@in_event_loop
async def test_asyncio_writes_and_reads(endpoint, access_key, table_name, tmp_path, small_requests):
    async with sheafdb.AsyncClient(endpoint, access_key, max_connections=1) as client:
        t, data = client.table("bigdata", table_name), numbered(50)
        assert await t.write(data, key="id") == await t.write(data.to_pandas()) == 50
        assert await t.write(t.query("v < 40"), mode="overwrite") == 40
        result = t.query("v < :n", values={"n": 30})
        assert (await result.to_arrow()).sort_by("id") == data.slice(0, 30)
        assert len(await result.to_pandas()) == await result.to_parquet(tmp_path / "t") == 30
        assert len([row async for row in result]) == pa.table(result).num_rows == 30
