"""The published `v3iofs` file system, unmodified, alone and under pandas."""

import random

import pandas as pd
import pytest
from v3iofs import V3ioFS
from wire import MIB, put_many


@pytest.fixture
def options(endpoint, access_key):
    return {"v3io_api": endpoint, "v3io_access_key": access_key, "skip_instance_cache": True}


@pytest.fixture
def fs(options):
    return V3ioFS(**options)


def test_a_file_is_written_in_blocks_and_read_from_anywhere(fs, table):
    body = random.Random(7).randbytes(12 * MIB)
    with fs.open(table + "f", "wb") as file:
        for start in range(0, len(body), MIB):
            file.write(body[start : start + MIB])
    assert fs.cat(table + "f") == body
    with fs.open(table + "f", block_size=1000) as file:
        file.seek(5 * MIB - 10)
        assert file.read(20) == body[5 * MIB - 10 : 5 * MIB + 10]
        file.seek(-5, 2)
        assert file.read() == body[-5:]


def test_files_are_replaced_appended_and_truncated(fs, table):
    for mode, text in [("w", "forgotten"), ("w", "one"), ("a", " two")]:
        with fs.open(table + "f", mode) as file:
            file.write(text)
    assert fs.cat(table + "f") == b"one two"
    fs.touch(table + "f")
    assert fs.ls(table + "f")[0]["size"] == 0


def test_info_and_ls_describe_files_and_directories(fs, table):
    fs.pipe({table + "a b.txt": b"12345", table + "sub/below": b"x"})
    directory, file = fs.ls(table)
    assert (directory["name"], directory["type"]) == (table + "sub", "directory")
    assert (file["name"], file["size"], file["mode"]) == (table + "a b.txt", 5, 0o100664)
    info = fs.info(table + "a b.txt")
    assert (info["type"], info["size"], info["mode"]) == ("file", 5, 0o100664)
    assert info["mtime"] == pytest.approx(file["mtime"], abs=0.002)
    assert fs.isdir(table + "sub") and not fs.exists(table + "absent")
    assert "bigdata" in [container["name"] for container in fs.ls("/")]
    with pytest.raises(FileNotFoundError):
        fs.ls(table + "absent")


def test_ls_pages_through_a_large_directory(api, fs, table):
    names = [f"{n:04}" for n in range(2500)]
    put_many(api, table, dict.fromkeys(names, {}))
    assert fs.ls(table, detail=False) == [table + name for name in names]


def test_a_tree_is_searched_and_removed(fs, table):
    paths = [table + path for path in ["a.csv", "d/b.csv", "d/c.txt"]]
    fs.pipe(dict.fromkeys(paths, b"x"))
    assert fs.find(table) == paths
    assert fs.glob(table + "d/*.csv") == [table + "d/b.csv"]
    fs.rm(table + "d", recursive=True)
    assert fs.find(table) == [table + "a.csv"]
    # v3iofs marks a path as a directory only in rmdir.
    assert fs.ls(table, detail=False) == [table + "d", table + "a.csv"]
    fs.rmdir(table + "d")
    assert fs.ls(table, detail=False) == [table + "a.csv"]


def test_pandas_reads_and_writes_csv(options, table):
    frame = pd.DataFrame({"city": ["Oslo", "Tromsø"], "n": [1, 2]})
    frame.to_csv(f"v3io://{table}f.csv", index=False, storage_options=options)
    assert pd.read_csv(f"v3io://{table}f.csv", storage_options=options).equals(frame)


@pytest.mark.parametrize("folder", ["data", "in//data"])
def test_pandas_reads_and_writes_partitioned_parquet(fs, table, folder):
    frame = pd.DataFrame({"n": range(6), "city": ["Oslo"] * 3 + ["Rome"] * 3})
    frame.to_parquet(table + folder, partition_cols=["city"], filesystem=fs)
    found = pd.read_parquet(table + folder, filesystem=fs)
    assert found.to_dict("list") == frame.to_dict("list")
