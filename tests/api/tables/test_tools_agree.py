"""Everyday sequences in which one tool's table is read or changed by another."""

import json

import pandas as pd
import pytest
from import_harness import ImportedTable
from tables import schema_of, values
from wire import array, put

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # From the Frames client.

BOTH_KINDS = pytest.mark.parametrize("flags", [[], ["--v3io-names"]], ids=["declared", "named"])


@pytest.fixture
def t(sheaf, typed_api, table, tmp_path):
    return ImportedTable(sheaf, typed_api, table, tmp_path)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        ([{"a": "x.y", "b": "z"}, {"a": "x", "b": "y.z"}], ["--sorting-key=b"]),
        ([{"a": 0.1234561}, {"a": 0.1234564}], []),
        ([{"a": "k"}, {"a": "k", "p": "null"}], ["--partition=p"]),
        ([{"a": "k", "p": "x/y"}, {"a": "k", "p": "x%2Fy"}], ["--partition=p"]),
    ],
)
def test_two_imported_rows_are_two_stored_rows(t, rows, flags):
    t.load(lines(*rows), "--key=a", *flags, name="rows.jsonl")
    found = [{name: value for name, value in row.items() if value is not None} for row in t.rows()]
    assert sorted(found, key=repr) == sorted(rows, key=repr)


@BOTH_KINDS
def test_the_latest_row_of_a_customer_is_that_customers(t, sheaf, flags):
    t.load(
        "email,n\nann@shop.example,1\nann@shop.example.au,2\n",
        "--key=email",
        "--sorting-key=n",
        *flags,
    )
    (row,) = sheaf.rows("scan", t.path, "--key", "ann@shop.example", "--reverse", "-n", 1)
    assert (row["email"], row["n"]) == ("ann@shop.example", 1)


def test_each_address_is_a_row_group_whose_numbers_are_in_order(t, sheaf, api, table):
    rows = [f"{name}.{n}@shop.example,1\n" for name in ["ann", "bob"] for n in range(500)]
    rows += [f"eve@shop.example,{n}\n" for n in range(1, 13)]
    t.load("email,n\n" + "".join(rows), "--key=email", "--sorting-key=n")
    groups = sum(each["Groups"] for each in api.ok("MeasureTable", table)["Slices"])
    latest = sheaf.rows("scan", t.path, "--key", "eve@shop.example", "--reverse", "-n", 3)
    assert (groups, [row["n"] for row in latest]) == (1001, [12, 11, 10])


@BOTH_KINDS
def test_a_timestamp_key_is_one_row_whoever_writes_it(t, api, table, table_name, frames, db, flags):
    time = pd.Timestamp("2024-05-06 07:08:09.5Z")
    t.load("at,v\n2024-05-06 07:08:09.5,1\n", "--key=at", *flags)
    frame = pd.DataFrame({"at": [time], "v": [2]}).set_index("at")
    frames.write("nosql", table_name, frame, save_mode="overwriteItem")
    schema = schema_of("at", at="timestamp", v="long")
    members = {"Spelling": "python", "Counters": ["v"], "Mode": "merge"}
    api.ok("WriteRows", table, Schema=schema, Rows=[["1714979289:500000000", 10]], **members)
    db.table("bigdata", table_name).update(time, "v = v + 100")
    assert t.column("v") == [112]


@BOTH_KINDS
def test_a_write_that_names_no_partitions_meets_the_same_row(
    t, api, table, table_name, frames, flags
):
    t.load("k,month,v\na,3,1\n", "--key=k", "--partition=month", *flags)
    frame = pd.DataFrame({"k": ["a"], "month": [3], "v": [2]}).set_index("k")
    frames.write("nosql", table_name, frame, save_mode="overwriteItem")
    assert t.column("v") == [2]
    schema = schema_of("k", k="string", month="long", v="long")
    api.ok("WriteRows", table, Schema=schema, Rows=[["a", 3, 3]])
    assert t.column("v") == [3]


@BOTH_KINDS
def test_a_row_that_was_put_by_name_has_its_key_for_every_tool(t, sheaf, table_name, frames, flags):
    t.load("uid,age\nann,30\nbob,40\n", "--key=uid", *flags)
    sheaf("put", f"{t.path}/ann", '{"age":31}')
    assert t.rows("--filter", "uid == 'ann'") == [{"uid": "ann", "age": 31}]
    assert frames.read("nosql", table_name)["age"].to_dict() == {"ann": 31, "bob": 40}
    frames.delete("nosql", table_name, filter="uid == 'ann'")
    assert t.column("uid") == ["bob"]


@BOTH_KINDS
def test_after_a_rename_equal_filters_find_equal_rows(t, sheaf, flags):
    t.load("k,v\na,1\n", "--key=k", *flags)
    sheaf("mv", f"{t.path}/a", f"{t.path}/b")
    for form in ["k == '{0}'", "k >= '{0}' and k <= '{0}'"]:
        assert t.rows("--filter", form.format("a")) == []
        assert t.rows("--filter", form.format("b")) == [{"k": "b", "v": 1}]


def test_inference_leaves_no_attribute_out(t, api, table):
    put(api, table + "a", k="a", ints=array("q", 1), doubles=array("d", 0.5), blob=b"\0")
    api.ok("InferSchema", table)
    assert t.types() == {"k": "string", "ints": "long[]", "doubles": "double[]", "blob": "binary"}


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_arrays_and_blobs_survive_an_export_and_an_import(t, api, table, format):
    put(api, table + "a", k="a", ints=array("q", 1, 2**62), doubles=array("d", 2.0), blob=b"\0\xff")
    api.ok("InferSchema", table)
    copy = t.sibling("-copy")
    copy.load(t.query("--format", format), "--key=k", name=f"rows.{format}")
    assert (copy.state()[1], copy.types()) == (t.state()[1], t.types())


def test_an_imported_array_is_an_array(t, api, table, table_name, sdk):
    t.load(lines({"id": "a", "e": [0.5, 0.25]}), "--key=id", name="rows.jsonl")
    assert sdk.kv.get("bigdata", table_name, "a").output.item == {"id": "a", "e": [0.5, 0.25]}
    assert values(api.scan(table, "Query", FilterExpression="e[1] == 0.25"), "id") == ["a"]


@pytest.mark.parametrize(
    ("flags", "kind", "due"), [([], "declared", "date"), (["--v3io-names"], "named", "string")]
)
def test_an_import_declares_a_new_table_and_keeps_an_old_ones_kind(t, api, table, flags, kind, due):
    t.load("k,due\na,2024-02-29\n", "--key=k", *flags)
    t.load("k,due\nb,2024-03-01\n")
    assert (api.ok("DescribeTable", table)["Kind"], t.types()["due"]) == (kind, due)
    assert t.column("k") == ["a", "b"]
