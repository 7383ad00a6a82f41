"""`sheaf query`, which is also the export, and `sheaf schema`."""

import csv
import io
import json
import random
import struct

import pytest
from cli_harness import MISSING
from harness import ROOT, rounds
from import_harness import ImportedTable

SAMPLE = ROOT / "examples/data/accounts.csv"
KEY = ("--key", "id")


@pytest.fixture
def t(sheaf, api, table, tmp_path):
    return ImportedTable(sheaf, api, table, tmp_path)


@pytest.fixture
def accounts(t):
    t.load(SAMPLE.read_bytes(), "--key", "owner", "--sorting-key", "account")
    return t


def write(t, types, rows):
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    t.api.ok("WriteRows", f"/{t.path}/", Schema={"fields": fields, "key": "id"}, Rows=rows)


def put(t, name, **attributes):
    t.sheaf("put", f"{t.path}/{name}", json.dumps(attributes))


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_filter_columns_and_limit_choose_what_is_printed(accounts):
    flags = ("--filter", "owner == :who and balance > :least", "--columns", "balance, account")
    values = ("--text", "who=ann", "--value", "least=1000")
    assert accounts.query(*flags, *values) == (
        '{"balance":1200,"account":"checking"}\n{"balance":5400,"account":"savings"}\n'
    )
    as_csv = accounts.query(*flags, *values, "--format", "csv")
    assert as_csv == "balance,account\n1200,checking\n5400,savings\n"
    assert [len(accounts.rows("--limit", n)) for n in (0, 7, 99)] == [0, 7, 30]


def test_columns_come_in_the_order_of_the_schema_even_without_rows(accounts):
    header = SAMPLE.read_text().splitlines()[0]
    assert accounts.query("--filter", "balance > 1e9", "--format", "csv") == header + "\n"
    assert list(accounts.rows()[0]) == header.split(",")


@pytest.mark.parametrize("flags", [[], ["--format", "csv"], ["--format", "jsonl"]])
def test_stored_text_cannot_steer_a_terminal(t, sheaf, flags):
    write(t, {"id": "long", "v": "string"}, [[1, "\x1b[2J\x9b\u202e"]])
    screen = sheaf.on_terminal("query", t.path, *flags)
    assert "\\u001b[2J" in screen and not set(screen) & {"\x1b", "\x9b", "\u202e"}
    assert ("--  " in screen) == (not flags)


@pytest.mark.parametrize(
    ("condition", "access", "partitions", "read", "returned"),
    [
        ("car == 'c1' and day == 'd05' and month == 2", "lookup", 1, 1, 1),
        ("car == 'c1' and month == 2 and km < 3", "range-scan", 1, 10, 3),
        ("km == 0", "full-scan", 3, 150, 15),
    ],
)
def test_explain_shows_the_plan_and_its_cost(t, condition, access, partitions, read, returned):
    lines = [f"c{c},d{d:02},{m},{d}\n" for c in range(5) for d in range(10) for m in range(3)]
    keys = ("--key", "car", "--sorting-key", "day", "--partition", "month")
    t.load("car,day,month,km\n" + "".join(lines), *keys)
    (plan,) = t.rows("--filter", condition, "--explain")
    assert read <= plan.pop("rows_read") <= read + partitions + 1
    assert plan == {
        "access": access,
        "partitions_total": 3,
        "partitions_read": partitions,
        "rows_returned": returned,
    }


def test_no_exported_cell_is_a_formula(t):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", " =1", '=HYPERLINK("a,b")']
    write(t, {"id": "long", "=v": "string"}, [[-i, text] for i, text in enumerate(formulas, 1)])
    header, *rows = cells(t.query("--format", "csv"))
    assert header == ["id", "'=v"]
    assert dict(rows) == {str(-i): "'" + text for i, text in enumerate(formulas, 1)}


LOOKALIKES = [
    *("12", "-5", "1.50", "1,5", "1,234.5", "007", "1e5", "nan", "$5", "true", "NA", "-", ""),
    *("2024-01-31", "01/02/2024", "Jan 31, 2024", "2024-01-31T10:00:00Z", "=1+1", "'=1", "''-"),
    *("'", "'tis", " a ", " ", "a\r\nb", '"', "a;b", "a\tb", "\ufeffa", "\0", "é😀", "{}"),
    *('="007"', "a|b", "a\n\ufeffb", "\\N", "-1,5", "'=a,b", "24.06.23", "12345-01-01T00:00:00Z"),
    *("[1]", "[1,2]", "[]", '{"$blob":"AQ=="}', '{"a":1}'),
]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_export_imports_back_to_the_same_table(t, form):
    choose = random.Random(7)

    def any_double():
        number = struct.unpack("d", choose.randbytes(8))[0]
        return choose.choice([1.234, 2.0, -0.0, "nan", "-inf", number if number == number else 0.5])

    makers = {
        "long": lambda: choose.choice([0, -(2**63), choose.getrandbits(63)]),
        "double": any_double,
        "boolean": lambda: choose.random() < 0.5,
        "timestamp": lambda: (
            f"{choose.randrange(-(2**63), 2**63) >> choose.randrange(40)}:{choose.randrange(10**9)}"
        ),
        "string": lambda: "".join(choose.choices(LOOKALIKES, k=choose.randrange(1, 4))),
    }
    types = {"id": "string", **{f"a {kind}": kind for kind in makers}}
    # A column of nothing but one look-alike gives the import the least to go by.
    types |= {f"-{i}": "string" for i in range(len(LOOKALIKES))}
    rows = [
        [str(i), *(choose.choice([make(), make(), None]) for make in makers.values()), *LOOKALIKES]
        for i in range(300)
    ]
    write(t, types, rows)
    exported = t.query("--format", form)
    original = t.state()

    copy = t.sibling("copy")
    copy.load(exported, *KEY, name=f"rows.{form}")
    # JSON cannot tell a date from a string that is spelt like one.
    dates = {f"-{LOOKALIKES.index('2024-01-31')}": "date"} if form == "jsonl" else {}
    assert (copy.types(), copy.state()[1]) == (types | dates, original[1])
    t.load(exported, name=f"rows.{form}")
    assert t.state() == original


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("seed", range(rounds(12)))
def test_a_small_table_with_awkward_names_and_keys_imports_back_the_same(t, form, seed):
    """With few cells, nothing else in the file can stand in for a missing mark."""
    choose = random.Random(seed)
    names = choose.sample(["v", " v ", "a;b", '"q"', "=v", "'=v", "12", "a|b", "é", "NA"], seed % 3)
    kind, keys = [
        ("string", ["id", "1.10", "1.1", "007", "12", "-x", "NA", " ", "true"]),
        ("double", [1.5, 2.0, -0.25, 1e22]),
        ("long", [0, -1, 2**63 - 1]),
        ("timestamp", ["0:1", "1700000000:0"]),
    ][seed % 4]
    types = {"id": kind} | dict.fromkeys(names, "string")
    rows = [
        [key, *(choose.choice([name, *LOOKALIKES]) for name in names)]
        for key in choose.sample(keys, 2)
    ]
    write(t, types, rows)
    copy = t.sibling("copy")
    copy.load(t.query("--format", form), *KEY, name=f"rows.{form}")
    copied = {name: kind.replace("date", "string") for name, kind in copy.types().items()}
    assert (copied, json.dumps(copy.rows())) == (types, json.dumps(t.rows()))


def test_a_row_that_equals_the_header_is_exported_as_a_row(t):
    write(t, {"id": "string", "v": "string"}, [["id", "v"]])
    t.sibling("copy").load(t.query("--format", "csv"), *KEY)
    assert t.sibling("copy").rows() == [{"id": "id", "v": "v"}]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_table_without_a_schema_imports_back_with_each_items_own_types(t, form):
    values = [*LOOKALIKES, 1, 1.0, 2**63 - 1, -0.0, True, {"$double": "nan"}]
    values.append({"$time": "2024-01-31T00:00:00.000000001Z"})
    puts = [{"Put": {"Key": f"k.{i}", "Item": {"v": value}}} for i, value in enumerate(values)]
    t.sheaf("transact", t.path, json.dumps(puts))
    for name in ("007", "12", "=1", "NA"):
        put(t, name)
    copy = t.sibling("copy")
    copy.load(t.query("--format", form), name=f"rows.{form}")
    assert len(t.rows()) == len(values) + 4
    assert json.dumps(copy.rows()) == json.dumps(t.rows()) and copy.state() == t.state()


def test_a_table_without_a_schema_exports_every_attribute(t):
    put(t, "a.1", km=1)
    put(t, "b", city="Oslo", bytes={"$blob": "AAH/"}, series=[1, 2])
    header, *rows = cells(t.query("--format", "csv"))
    assert header == ["__name", "bytes", "city", "km", "series"]
    assert sorted(rows) == [
        ["a.1", "", "", "1", ""],
        ["b", '{"$blob":"AAH/"}', "Oslo", "", "[1,2]"],
    ]
    copy = t.sibling("copy")
    copy.load(t.query("--format", "csv"), "--rename", "__name=id", *KEY)
    assert copy.rows("--columns", "__name,km") == [{"__name": "a.1", "km": 1}, {"__name": "b"}]


def test_an_item_that_ignores_the_schema_is_exported_whole(accounts):
    put(accounts, "zoe.cash", balance=5, note="new")
    only = ("--filter", "note == 'new'")
    assert accounts.rows(*only) == [
        {"owner": "zoe", "account": "cash", "balance": 5, "note": "new"}
    ]
    header, row = accounts.query(*only, "--format", "csv").splitlines()
    assert header.endswith(",active,note") and row == "zoe,cash,5,,,,,new"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--columns", "owner,balanec"], "no column 'balanec'; did you mean 'balance'?"),
        (["--filter", "City == :c", "--text", "c=Oslo"], "no column 'City'; did you mean 'city'?"),
        (["--filter", "owner == ann"], "no column 'ann'; there are 'owner', 'account'"),
        (["--filter", "owner == ann"], "'active'. If it is a value, put it in quotes"),
        (["--json", "--format", "csv"], "give one of them"),
        (["--filter", "balance >"], "FilterExpression"),
        (["--format", "xml"], "--format is table, csv, jsonl or typed"),
    ],
)
def test_a_mistake_in_a_query_is_named(accounts, sheaf, flags, message):
    assert message in sheaf.fails("query", accounts.path, *flags)


@pytest.mark.parametrize(
    ("condition", "remark"),
    [
        (
            "at > '2024-01-01'",
            "column 'at' never matches a value of type string; write :t",
        ),
        ("zip IN ('1', 501)", "string column 'zip' never matches a value of type int; put the"),
        ("zip > 2024-01-31", "2024-01-31 is a subtraction; for a date, write '2024-01-31'"),
        ("id > 0 and km == '1.5'", "double column 'km' never matches a value of type string"),
    ],
)
def test_a_comparison_that_cannot_hold_is_pointed_out(t, sheaf, condition, remark):
    t.load("id,at,zip,km\n1,2024-01-31 10:00,00501,1.5\n", *KEY)
    status, output, remarks = sheaf.run("query", t.path, "--filter", condition)
    assert (status, output) == (0, b"") and remark in remarks

    sound = (
        "--filter",
        "at > :t and zip < '2024-01-31' and km > 1 and id < 1.5",
        "--columns",
        "id",
    )
    time = ("--value", 't={"$time": "2024-01-01T00:00:00Z"}')
    assert sheaf.run("query", t.path, *sound, *time) == (0, b'{"id":1}\n', "")


def test_a_misspelt_attribute_gets_a_suggestion_without_a_schema_too(t, sheaf):
    put(t, "a", speed=1)
    assert "did you mean 'speed'?" in sheaf.fails("query", t.path, "--filter", "sped > 0")


@pytest.mark.parametrize("command", ["query", "schema"])
def test_a_misspelt_table_gets_a_suggestion(t, sheaf, command):
    put(t, "sales/trips/a", km=1)
    for typed in ("sales/tirps", "slaes/trips"):
        message = sheaf.fails(command, f"{t.path}/{typed}", status=MISSING)
        assert f"did you mean {t.path}/sales/trips?" in message
    assert "`sheaf ls" in sheaf.fails(command, f"{t.path}/other", status=MISSING)
    assert "did you mean 'users'?" in sheaf.fails(command, "usres/t", status=MISSING)


def test_schema_shows_keys_and_partitions(t, sheaf):
    t.load("id,y,m,km\na,1,2,0.5\n", *KEY, "--partition", "y,m")
    assert sheaf.rows("schema", t.path) == [
        {"column": "id", "type": "string", "role": "key"},
        {"column": "y", "type": "long", "role": "partition 1"},
        {"column": "m", "type": "long", "role": "partition 2"},
        {"column": "km", "type": "double"},
    ]


def test_an_inferred_schema_is_stored_only_on_request(t, sheaf):
    put(t, "a", id="a", alias="a", km=1)
    put(t, "b", id="b", alias="b", km=1.5)
    assert "say which is the key" in sheaf.fails("schema", t.path, "--infer")
    inferred = sheaf.rows("schema", t.path, "--infer", *KEY)
    assert inferred == [
        {"column": "id", "type": "string", "role": "key"},
        {"column": "alias", "type": "string"},
        {"column": "km", "type": "double"},
    ]
    assert "has no schema; add --infer" in sheaf.fails("schema", t.path, status=MISSING)
    sheaf("schema", t.path, "--infer", "--save", *KEY)
    assert sheaf.rows("schema", t.path) == inferred


def test_inference_repairs_a_damaged_schema(t, sheaf, api):
    t.load("id,p\na,1\n", *KEY, "--partition", "p", "--v3io-names")
    sound = sheaf.rows("schema", t.path)
    assert api.request("PUT", f"/{t.path}/.%23schema", "{oops").status == 200
    assert "infer a new one" in sheaf.fails("schema", t.path)
    assert sheaf.rows("schema", t.path, "--infer", "--save") == sound
    assert t.rows() == [{"id": "a", "p": 1}]


def test_a_filter_may_ask_whether_an_unknown_name_exists(sheaf, table):
    sheaf("put", table + "a", '{"n": 1}')
    for filter, count in [
        ("NOT exists(x)", 1),
        ("NOT EXISTS ( `x y` )", 1),
        ("NOT exists(x.inner)", 1),
        ("if_not_exists(x, 0) == 0", 1),
        ("exists(x) AND x > 1", 0),
    ]:
        assert len(sheaf.rows("query", table, "--filter", filter)) == count, filter
    assert "no column 'x'" in sheaf.fails("query", table, "--filter", "exists(xy) OR x > 1")
