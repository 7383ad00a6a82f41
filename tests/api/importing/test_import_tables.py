"""Which kind of table `sheaf import` makes, and what its keys may be."""

import pytest
from import_harness import ImportedTable, column_of

KEY = ("--key", "id")
KEYS = ("--key", "a", "--sorting-key", "b")


@pytest.fixture
def t(sheaf, typed_api, table, tmp_path):
    return ImportedTable(sheaf, typed_api, table, tmp_path)


def test_a_new_table_is_declared_with_the_types_of_its_keys(t):
    t.load("a,b,p,day\nx,1,true,31/01/2024\n", *KEYS, "--partition", "p")
    described = t.describe()
    assert [described[member] for member in ("Kind", "Key", "SortingKey", "PartitionBy")] == [
        "declared",
        {"name": "a", "type": "string"},
        {"name": "b", "type": "long"},
        [{"name": "p", "type": "boolean"}],
    ]
    assert t.types() == {"a": "string", "b": "long", "p": "boolean", "day": "date"}


def test_the_columns_of_a_new_table_are_in_the_order_of_the_file(t):
    t.load("note,b,km,a\nx,1,2,y\n", *KEYS)
    assert t.query("--format", "csv") == "note,b,km,a\nx,1,2,y\n"


def test_a_schema_that_contradicts_the_keys_makes_no_table(t):
    schema = {"fields": [{"name": "id", "type": "string"}], "key": "id"}
    reply = t.api.call(
        "CreateTable", f"/{t.path}/", Key={"name": "id", "type": "long"}, Schema=schema
    )
    assert (reply.status, t.state()) == (400, None)


def test_addresses_have_row_groups_of_their_own_in_order_of_value(t, sheaf):
    emails = ["ann@shop.example", "ann@shop.example.au"]
    t.load("a,b\n" + "".join(f"{email},{n}\n" for email in emails for n in range(1, 13)), *KEYS)
    latest = sheaf.rows("scan", t.path, "--key", emails[0], "--reverse", "-n", 3)
    assert [(row["a"], row["b"]) for row in latest] == [(emails[0], n) for n in (12, 11, 10)]


@pytest.mark.parametrize(
    "content",
    [
        "a,b,p\nx.y,z,1\nx,y.z,1\n",
        "a,b,p\nx,0.1234561,1\nx,0.1234564,1\n",
        "a,b,p\nx,y,x/y\nx,y,x%2Fy\n",
    ],
    ids=["periods", "doubles", "partitions"],
)
def test_keys_that_share_a_v3io_name_are_never_merged(t, content):
    flags = (*KEYS, "--partition", "p")
    assert "leave out --v3io-names" in t.refuses(content, *flags, "--v3io-names", "--keep-last")
    t.load(content, *flags)
    assert len(t.rows()) == 2


def test_a_null_partition_is_not_the_one_named_null(t):
    t.load('id,p\na,\na,"null"\na,x/y\na,x%2Fy\n', *KEY, "--partition", "p")
    assert {row.get("p") for row in t.rows()} == {None, "null", "x/y", "x%2Fy"}


@pytest.mark.parametrize(
    ("kind", "same"),
    [
        ("double", ["0.0", "-0.0"]),
        ("decimal", ["1.10", "1.1"]),
        ("timestamp", ["2024-01-31 01:00+01", "2024-01-31"]),
        ("date", ["31/01/2024", "2024-01-31"]),
        ("binary", ["AQI=", '"{""$blob"":""AQI=""}"']),
    ],
)
def test_keys_repeat_by_value(t, kind, same):
    flags = ("--key", "v", "--type", f"v={kind}")
    assert "line 3 repeats the key" in t.follows(column_of(*same), ["--keep-last"], *flags)
    assert (t.types()["v"], t.column("id")) == (kind, [1])


def test_keys_are_accepted_up_to_their_limits(t):
    assert "2048" in t.refuses(f"a,b\n{'/' * 2049},x\n", *KEYS)
    assert "1024" in t.refuses(f"a,b\nx,{'/' * 1025}\n", *KEYS)
    t.load(f"a,b\n{'/' * 2048},{'/' * 1024}\n", *KEYS)
    assert t.rows() == [{"a": "/" * 2048, "b": "/" * 1024}]


@pytest.mark.parametrize(
    ("cell", "advice", "key"),
    [
        ("true", "--v3io-names", True),
        ("true", "--type v=string", "true"),
        ("nan", "--v3io-names", {"$double": "nan"}),
    ],
)
def test_a_key_that_only_a_named_table_can_have_is_told_the_flag(t, cell, advice, key):
    t.follows(column_of(cell), [advice], "--key", "v")
    assert t.column("v") == [key]


def test_v3io_names_give_a_named_table_of_v3io_types(t):
    content = '{"a": true, "b": 0.5, "day": "2024-01-31", "e": [1]}'
    t.load(content, *KEYS, "--v3io-names", "--type", "day=date")
    assert t.describe()["Kind"] == "named"
    assert t.types() == {"a": "boolean", "b": "double", "day": "string", "e": "string"}
    assert t.rows("--columns", "__name") == [{"__name": "True.0.5"}]


def test_a_named_table_stays_one_and_keeps_its_spelling(t):
    schema = {"fields": [{"name": "x", "type": "double"}], "key": "x"}
    t.api.ok("WriteRows", f"/{t.path}/", Schema=schema, Rows=[[0.1234561]], Spelling="python")
    t.load('x,day,e\n0.1234561,2024-01-31,"[1,2]"\n0.1234564,,\n')
    assert t.describe()["Kind"] == "named"
    assert t.types() == {"x": "double", "day": "string", "e": "long[]"}
    assert [row["__name"] for row in t.rows("--columns", "__name")] == ["0.1234561", "0.1234564"]


def test_a_declared_table_stays_one_and_supplies_all_that_a_file_needs(t):
    key, month = {"name": "id", "type": "decimal"}, {"name": "month", "type": "string"}
    t.api.ok("CreateTable", f"/{t.path}/", Key=key, PartitionBy=[month])
    assert "leave out --v3io-names" in t.refuses("id,month\n1.50,03\n", "--v3io-names")
    t.load("id,month\n1.50,3\n")
    assert t.items() == [{"id": {"DEC": "1.5"}, "month": {"S": "3"}}]


def test_a_directory_is_declared_only_while_it_holds_nothing(t, sheaf):
    t.api.ok("SetTable", f"/{t.path}/", TimeToLive=3600)
    t.load("id\na\n", *KEY)
    assert (t.describe()["Kind"], t.describe()["TimeToLive"]) == ("declared", 3600)

    used = t.sibling("used")
    sheaf("put", f"{used.path}/b", '{"id": "b"}')
    used.load("id\na\n", *KEY)
    assert (used.describe()["Kind"], used.column("id")) == ("named", ["a", "b"])


def test_an_import_joins_a_table_that_another_made_while_it_read(t, sheaf):
    with sheaf.start("import", "-", t.path, *KEY) as slow:
        # More than a pipe holds, so the import has found no table by the time this returns.
        slow.stdin.write(b"id\na\n" + b"\n" * 200_000)
        slow.stdin.flush()
        t.load("id\nb\n", *KEY)
        _, errors = slow.communicate(timeout=60)
    assert (slow.returncode, errors) == (0, b"")
    assert t.column("id") == ["a", "b"]


@pytest.mark.parametrize(
    ("stored", "cell", "asked"),
    [("double", "1.5", "decimal"), ("date", "2024-01-31", "string"), ("long[]", "[1]", "json")],
)
def test_a_flag_does_not_change_the_type_of_a_column(t, stored, cell, asked):
    t.load(column_of(cell), *KEY)
    assert f"'v' is {stored}, and not {asked}" in t.refuses(column_of(cell), "--type", f"v={asked}")
