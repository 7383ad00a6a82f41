"""`table.query` and the forms of its result."""

import asyncio
import gc
import io
import os
import subprocess
import sys
import threading
import time
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sheafdb
from async_tests import in_event_loop
from row_groups import eventually
from sheafdb import InvalidArgumentError

# About five pages.
WIDE = pa.table({"id": ["a"] * 200, "n": range(200), "pad": ["x" * 50_000] * 200})


@pytest.fixture
def wide(t):
    t.write(WIDE, key="id", sorting_key="n")
    return t


def test_every_form_gives_each_row_once_and_as_often_as_asked(t, tmp_path):
    data = pa.table({"id": range(3000), "p": [n % 40 for n in range(3000)], "x": [0.5] * 3000})
    t.write(data, key="id", partition_by=["p"])
    result = t.query("id >= :n", values={"n": 100}, columns=["p", "id"])
    expected = data.slice(100).select(["p", "id"])
    for _ in range(2):
        result.to_parquet(tmp_path / "t")
        for found in [result.to_arrow(), pa.table(result), pq.read_table(tmp_path / "t")]:
            assert found.sort_by("id") == expected
        assert sorted(result, key=lambda row: row["id"]) == expected.to_pylist()
    assert t.query("id > 9", limit=777).to_pandas().id.nunique() == 777
    none = t.query("id < 0")
    assert none.to_arrow() == data.slice(0, 0) and list(none.to_pandas()) == ["id", "p", "x"]
    assert none.to_parquet(tmp_path / "t") == 0 and pq.read_schema(tmp_path / "t") == data.schema


def test_an_order_and_a_limit_hold_across_pages(wide):
    found = wide.query("id == 'a'", order_by="n", reverse=True, limit=150).to_arrow()
    assert found["n"].to_pylist() == list(range(199, 49, -1))
    assert wide.query(limit=150).to_arrow().num_rows == 150


def test_a_stream_that_is_left_ends_its_threads(wide):
    reader = pa.RecordBatchReader.from_stream(wide.query())
    assert reader.read_next_batch().num_rows < 200
    del reader
    eventually(lambda: not any(it.name.startswith("sheafdb") for it in threading.enumerate()))


def test_a_stream_never_mixes_a_table_with_its_replacement(wide):
    reader = pa.RecordBatchReader.from_stream(wide.query())
    wide.write(pa.table({"other": [1]}), key="other", mode="overwrite")
    with pytest.raises(pa.ArrowException, match="TableGoneError"):
        reader.read_all()


def test_a_failed_export_leaves_the_file_as_it_was(wide, tmp_path):
    file = tmp_path / "out" / "t.parquet"
    file.parent.mkdir()
    file.write_text("before")
    file.chmod(0o600)
    wide.put(("a", 199), {"pad": 1})
    with pytest.raises(InvalidArgumentError, match="'a.199'.*'pad'"):
        wide.query().to_parquet(file)
    assert file.read_text() == "before" and list(file.parent.iterdir()) == [file]
    assert wide.query("n < 3").to_parquet(file) == 3 and file.stat().st_mode & 0o777 == 0o600


@in_event_loop
async def test_a_cancelled_export_ends_its_write_before_it_closes(endpoint, access_key, wide):
    loop, writers = asyncio.get_running_loop(), []

    class SlowFile(io.BytesIO):
        def write(self, data):
            if threading.current_thread() is not threading.main_thread() and not writers:
                loop.call_soon_threadsafe(export.cancel)
                writers.append("began")
                time.sleep(0.2)
                writers.append("ended")
            elif writers == ["began"]:
                writers.append("overlapped")
            return super().write(data)

    async with sheafdb.AsyncClient(endpoint, access_key) as client:
        result = client.table("bigdata", wide.path).query()
        export = asyncio.create_task(result.to_parquet(SlowFile()))
        with pytest.raises(asyncio.CancelledError):
            await export
    assert writers == ["began", "ended"]


def test_a_stream_of_an_async_client_closes_its_connections(endpoint, access_key, wide):
    result = sheafdb.AsyncClient(endpoint, access_key).table("bigdata", wide.path).query()
    gc.collect()
    with warnings.catch_warnings(record=True) as unclosed:
        warnings.simplefilter("always", ResourceWarning)
        assert pa.table(result).num_rows == 200
        pa.RecordBatchReader.from_stream(result)
        gc.collect()
    assert unclosed == []


def test_a_table_without_a_schema_has_a_column_for_each_attribute(t):
    t.put("ann.1", {"n": 1, "tags": ["a"]})
    t.put("bob", {"n": 2.5})
    assert t.query().to_arrow().sort_by("n").to_pylist() == [
        {"__name": "ann.1", "n": 1.0, "tags": '["a"]'},
        {"__name": "bob", "n": 2.5, "tags": None},
    ]
    assert t.columns() == {}


def test_attributes_that_are_no_columns(t):
    t.create(key="id").put("a", {"n": 1})
    with pytest.warns(UserWarning, match=r"\['n'\].*infer_columns"):
        assert t.query().to_arrow().column_names == ["id"]
    with pytest.raises(InvalidArgumentError, match="no column 'n'"):
        t.query(columns=["n"]).to_arrow()
    found = t.query(columns=["__name", "*", "__mtime_secs"], types={"n": pa.int8()}).to_arrow()
    assert found.schema.types == [pa.string(), pa.string(), pa.int8(), pa.int64()]
    assert found["n"].to_pylist() == [1] and found["__mtime_secs"][0].as_py() > 0
    t.put("b", {"n": 1000})
    with pytest.raises(InvalidArgumentError, match="'n' cannot be read as int8"):
        t.query(types={"n": pa.int8()}).to_arrow()


@pytest.mark.parametrize("noted", ["", "not base64", "AAAA", 7, None])
def test_a_damaged_note_of_a_type_is_ignored(t, api, table, noted):
    fields = [{"name": "id", "type": "long", "arrowType": noted}]
    api.ok("WriteRows", table + "t/", Schema={"key": "id", "fields": fields}, Rows=[[1]])
    assert t.query().to_arrow() == pa.table({"id": [1]})


def test_a_missing_table(t):
    for form in [list, sheafdb.Result.to_arrow, pa.table]:
        with pytest.raises(sheafdb.NotFoundError):
            form(t.query())


def test_dicts_need_only_the_standard_library(t, endpoint, access_key):
    t.put("a", {"n": 1})
    program = """import sys, sheafdb
t = sheafdb.Client().table("bigdata", sys.argv[1])
print(list(t.query(columns=["n"])))
for call in [t.query().to_arrow, t.query().to_pandas, lambda: t.write("file")]:
    try:
        call()
    except ImportError as error:
        print(str(error).split()[-1])"""
    environment = {"V3IO_API": endpoint, "V3IO_ACCESS_KEY": access_key}
    environment["PYTHONPATH"] = os.path.dirname(sheafdb.__path__[0])
    command = [sys.executable, "-S", "-c", program, t.path]
    assert subprocess.check_output(command, env=environment, text=True).splitlines() == [
        "[{'n': 1}]",
        *["'sheafdb[arrow]'", "'sheafdb[pandas]'", "'sheafdb[arrow]'"],
    ]
