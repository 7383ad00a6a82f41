"""An export imports back as the same rows, or says which columns will not."""

import json
import random

import pytest
from awkward_rows import SAMPLES
from harness import rounds
from import_harness import ImportedTable

KEY = ("--key", "id")

# As `sheaf put` spells them, by the type of column that they belong in.
VALUES = {
    "long": [0, -(2**63)],
    "double": [1.0, -0.5, {"$double": "nan"}],
    "string": [
        "",
        "12",
        "null",
        "[1,2]",
        "[1]",
        "[]",
        '{"a":1}',
        '{"$blob":"AQ=="}',
        '"',
        "9" * 20,
    ],
    "boolean": [True],
    "timestamp": [{"$time": "2024-01-31T00:00:00.5Z"}],
    "date": ["2024-01-31"],
    "decimal": [{"$decimal": text} for text in ("19.99", "5", "1e30", "-0.10000000000000000001")],
    "binary": [{"$blob": "AAH/"}, {"$blob": ""}],
    "long[]": [[1, 2], [-7], []],
    "double[]": [[0.5, 2.0], [{"$double": "inf"}]],
    "float[]": [{"$floats": [0.1, 2]}, {"$floats": []}],
    "json": [
        *(None, {"$list": []}, {"$list": [1, 2]}, {"$list": [1, 0.5]}, ["a", None, [1.0]]),
        *({"a": {"$decimal": "0.1"}}, {"b": {"$blob": "AQ=="}}, {"$map": {"$time": "noon"}}),
        *({"$set": ["a"]}, {"$set": [1, 2.5]}, {"$set": [{"$blob": "AQ=="}]}),
    ],
}
ALL_VALUES = [value for values in VALUES.values() for value in values]


@pytest.fixture
def t(sheaf, typed_api, table, tmp_path):
    return ImportedTable(sheaf, typed_api, table, tmp_path)


def fill(t, columns, types=None):
    """Stores the values as they are, and only then any schema, so that they need not fit it."""
    rows = [{"id": i} for i in range(max(map(len, columns.values())))]
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=False):
            row[name] = value
    for row in rows:
        t.sheaf("put", f"{t.path}/{row['id']}", json.dumps(row))
    if types is not None:
        fields = [{"name": name, "type": kind} for name, kind in {"id": "long", **types}.items()]
        t.api.ok("SetSchema", f"/{t.path}/", Schema={"fields": fields, "key": "id"})


def items(t):
    return sorted(json.dumps(item, sort_keys=True) for item in t.items())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_typed_export_needs_no_flag_to_make_the_same_table(t, sample):
    keys = dict(zip(["Key", "SortingKey"], map(sample.field, sample.keys), strict=False))
    partitions = [sample.field(name) for name in sample.partition_by]
    t.api.ok("CreateTable", f"/{t.path}/", **keys, PartitionBy=partitions)
    rows = [[sample.typed(row).get(name) for name in sample.types] for row in sample.rows]
    t.api.ok("WriteRows", f"/{t.path}/", Schema=sample.schema, Rows=rows)
    copy = t.sibling("copy")
    copy.load(t.export("typed")[0])
    assert len(items(copy)) == len(rows) and items(copy) == items(t)
    assert copy.types() == t.types()
    for member in ("Kind", "Key", "SortingKey", "PartitionBy"):
        assert copy.describe()[member] == t.describe()[member]


@pytest.mark.parametrize("has_schema", [True, False])
def test_a_typed_export_keeps_every_value_in_a_column_of_any_type(t, has_schema):
    types = {kind: kind for kind in VALUES}
    fill(t, dict.fromkeys([*types, "other"], ALL_VALUES), types if has_schema else None)
    before = items(t)
    exported, lossy = t.export("typed")
    assert not lossy
    for target in (t.sibling("copy"), t):
        target.load(exported)
        assert items(target) == before


def test_a_file_in_the_table_does_not_keep_its_typed_export_from_being_imported(t):
    t.load("id,n\n1,2\n", *KEY)
    t.sheaf("cp", "-", f"{t.path}/README", stdin=b"text")
    copy = t.sibling("copy")
    copy.load(t.export("typed")[0])
    assert copy.rows() == [{"id": 1, "n": 2}]


def test_a_typed_export_carries_empty_columns_and_scales_and_yields_to_flags(t):
    t.load("id,n,price,day\n1,2,5.00,\n", *KEY, "--type", "price=decimal,day=date")
    copy = t.sibling("copy")
    copy.load(t.export("typed")[0])
    assert copy.state() == t.state()

    other = t.sibling("other")
    other.load(t.export("typed", "--columns", "n,price")[0], "--key", "n", "--type", "price=string")
    assert other.rows() == [{"n": 2, "price": "5"}]
    renamed = t.sibling("renamed")
    renamed.load(t.export("typed")[0], "--rename", "id=k")
    assert renamed.describe()["Key"] == {"name": "k", "type": "long"}


CARRIED = ["long", "double", "string", "boolean", "timestamp", "date", "binary"]
CARRIED += ["long[]", "double[]"]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_plain_export_carries_arrays_blobs_and_dates_into_a_new_table(t, form):
    types = {kind: kind for kind in CARRIED}
    fill(t, {kind: VALUES[kind] for kind in CARRIED}, types)
    exported, lossy = t.export(form)
    copy = t.sibling("copy")
    copy.load(exported, *KEY)
    assert (lossy, items(copy), copy.types()) == (set(), items(t), t.types())


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_plain_export_restores_decimals_floats_and_documents_given_their_types(t, form):
    documents = [*VALUES["json"][:5], *VALUES["string"], 1, 1.0, True]
    columns = {"decimal": VALUES["decimal"], "float[]": VALUES["float[]"], "json": documents}
    fill(t, columns, {kind: kind for kind in columns})
    before = items(t)
    exported, lossy = t.export(form)
    assert lossy == set(columns) - ({"json"} if form == "jsonl" else set())
    t.load(exported)
    copy = t.sibling("copy")
    copy.load(exported, *KEY, "--type", ",".join(f"{kind}={kind}" for kind in columns))
    assert items(t) == items(copy) == before


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("has_schema", [True, False])
def test_a_plain_export_names_every_column_that_does_not_come_back(t, form, has_schema):
    choose = random.Random(2)
    columns, types = {}, {}
    for i in range(rounds(400)):
        kinds = [choose.choice(list(VALUES))] * 2
        kinds[1] = choose.choice([kinds[0], choose.choice(list(VALUES))])
        columns[f"c{i}"] = [choose.choice(VALUES[kind]) for kind in kinds]
        if kind := choose.choice([kinds[0], "json", None]):
            types[f"c{i}"] = kind
    fill(t, columns, types if has_schema else None)
    _, lossy = t.export(form)
    carried = [name for name in columns if name not in lossy]
    assert len(columns) / 4 < len(carried) < len(columns)

    wanted = ",".join(["id", *carried])
    exported, lossy = t.export(form, "--columns", wanted if has_schema else f"__name,{wanted}")
    assert not lossy
    before = t.api.scan(f"/{t.path}/", "Query", AttributesToGet=wanted)
    for target in (t.sibling("copy"), t):
        target.load(exported, *(KEY if has_schema else ()))
        after = target.api.scan(f"/{target.path}/", "Query", AttributesToGet=wanted)
        for name in carried:
            assert by_id(after, name) == by_id(before, name), (columns[name], types.get(name))


def by_id(found, name):
    """An int in a column of doubles comes back as the double that equals it."""
    values = {item["id"]["N"]: item.get(name) for item in found}
    return {i: float(v["N"]) if v and v.get("N", "nan") != "nan" else v for i, v in values.items()}


def test_a_table_shows_every_value_and_aligns_decimals_as_numbers(t):
    columns = {"price": [{"$decimal": "1.5"}], "e": [{"$floats": [0.1]}], "s": [{"$set": ["a"]}]}
    fill(t, columns | {"m": [{"a": None}]})
    shown = t.query("--table", "--columns", "price,e,s,m")
    assert shown.splitlines()[2] == '  1.5  [0.1]  ["a"]  {"a":null}'
