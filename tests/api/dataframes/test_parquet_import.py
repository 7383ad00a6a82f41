"""`sheaf import` of Parquet prints a command, which a shell runs as it stands."""

import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

DATA = pa.table({"the key": ["a", "a"], "-n": [1, 2], "p": [7, 7], "a,b": [["x"], None]})


def follow(sheaf, folder, *words):
    command = sheaf.fails("import", *words, cwd=folder).partition("Run: ")[2]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {"cwd": folder, "env": sheaf.environment | {"PATH": path}, "text": True}
    return subprocess.run(command, shell=True, capture_output=True, **options)


def test_the_printed_command_imports_the_file(sheaf, db, table_name, tmp_path):
    file, path = '-it\'s $(touch x) \\ "é".data', f"{table_name}/a b;c"
    pq.write_table(DATA, tmp_path / file)
    flags = ["--key", "the key", "--sorting-key=-n", "--partition", "p", "--rename", "a,b=`ab`"]
    done = follow(sheaf, tmp_path, *flags, "--", file, f"bigdata/{path}")
    assert (done.stdout, done.stderr) == (f"Imported 2 rows into bigdata/{path}.\n", "")
    table = db.table("bigdata", path)
    assert table.query().to_arrow() == DATA.rename_columns({"a,b": "`ab`"})
    assert table.describe().partition_by == [("p", "long")] and os.listdir(tmp_path) == [file]


def test_a_folder_and_a_refusal_that_names_its_flag(sheaf, db, table_name, tmp_path):
    pq.write_to_dataset(DATA.drop_columns("a,b"), tmp_path / "rows", partition_cols=["p"])
    words = ["rows", f"bigdata/{table_name}", "--key", "the key"]
    refused = follow(sheaf, tmp_path, *words)
    assert refused.returncode == 1 and refused.stderr.endswith("pass --keep-last\n")
    assert follow(sheaf, tmp_path, *words, "--keep-last").returncode == 0
    assert db.table("bigdata", table_name).get("a") == {"the key": "a", "-n": 2, "p": 7}


def test_no_command_is_printed_that_would_ignore_a_flag_or_lack_the_file(sheaf, tmp_path):
    file = tmp_path / "rows.parquet"
    pq.write_table(DATA, file)
    assert "pass no flags but --key" in sheaf.fails("import", file, "bigdata/t", "--dry-run")
    assert "Name the file" in sheaf.fails("import", "-", "bigdata/t", stdin=file.read_bytes())
