"""`sheaf import`: types, bad rows, keys, and tables that exist already."""

import csv
import json
import os
import random
import re

import pytest
from cli_harness import MISSING, Cli
from harness import ROOT, rounds
from import_harness import ImportedTable

SAMPLE = ROOT / "examples/data/accounts.csv"
SAMPLE_KEYS = ("--key", "owner", "--sorting-key", "account")
KEY = ("--key", "id")
ROW_BYTES = 2 * 1024 * 1024


@pytest.fixture
def t(sheaf, api, table, tmp_path):
    return ImportedTable(sheaf, api, table, tmp_path)


def column_of(*cells):
    """A file with these cells in the column v. Semicolons part it, so commas need no quotes."""
    return "id;v\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))


def time(text):
    return {"$time": text}


def test_the_sample_becomes_items_that_a_transaction_can_change(t, api):
    assert "Imported 30 rows" in t.load(SAMPLE.read_bytes(), *SAMPLE_KEYS)
    with SAMPLE.open(encoding="utf-8") as file:
        expected = [(r["owner"], r["account"], int(r["balance"])) for r in csv.DictReader(file)]
    assert sorted((r["owner"], r["account"], r["balance"]) for r in t.rows()) == expected
    assert api.ok("GetItem", f"/{t.path}/emil.savings")["Item"] == {
        "owner": {"S": "emil"},
        "account": {"S": "savings"},
        "balance": {"N": "2150"},
        "rate": {"N": "3.1"},
        "city": {"S": "Malmö"},
        "opened": {"S": "2024-04-19"},
        "active": {"BOOL": True},
    }
    moves = [("ann.checking", "balance = balance - 50"), ("ann.savings", "balance = balance + 50")]
    updates = [{"Update": {"Key": key, "UpdateExpression": change}} for key, change in moves]
    api.ok("Transact", f"/{t.path}/", Operations=updates)
    assert [r["balance"] for r in t.rows("--filter", "owner == 'ann'")] == [1150, 5450, 310]


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["0", "-7", "+3", "\u22124", str(2**63 - 1)], "long", [0, -7, 3, -4, 2**63 - 1]),
        (["1", "2.5", ".5", "1E3", "-1e-7"], "double", [1.0, 2.5, 0.5, 1000.0, -1e-7]),
        (["NaN", "-Inf"], "double", [{"$double": "nan"}, {"$double": "-inf"}]),
        (["1,234,567", "1,234", "1'000"], "long", [1234567, 1234, 1000]),
        (
            ["1.234,5", "1.234", "2\u00a0000,25", "0,125"],
            "double",
            [1234.5, 1234.0, 2000.25, 0.125],
        ),
        (["5", "", "NA", "n/a", "#N/A", "NULL", "\\N", "-", " "], "long", [5] + [None] * 8),
        ([" TRUE ", "false", "True"], "boolean", [True, False, True]),
        (["12", "007"], "string", ["12", "007"]),
        (["1", str(2**63)], "string", ["1", str(2**63)]),
        (["+4712345678"], "string", ["+4712345678"]),
        (["555 123 456"], "string", ["555 123 456"]),
        (["192.168.100.200"], "string", ["192.168.100.200"]),
        (["1.2.24", "2024-02-30", "1e999"], "string", ["1.2.24", "2024-02-30", "1e999"]),
        (["12", "12a", "true"], "string", ["12", "12a", "true"]),
        (["NA", "NO", '""', ""], "string", ["NA", "NO", "", None]),
        (['="007"', '="a"&"b"'], "string", ["007", '="a"&"b"']),
        (['""', '"NA"'], "string", ["", "NA"]),
        (["-0", "0.5", str(2**53), "1e23"], "double", [-0.0, 0.5, 2.0**53, 1e23]),
        (["01.31.2024", "01.02.2024"], "date", ["2024-01-31", "2024-01-02"]),
        (['"12"', '" x "', '5" nail'], "string", ["12", " x ", '5" nail']),
        (["1/2/24", "1/31/2024", "12/31/69"], "date", ["2024-01-02", "2024-01-31", "1969-12-31"]),
        (["1/2/2024", "31-01-2024"], "date", ["2024-02-01", "2024-01-31"]),
        (
            ["01.02.2024", "2024/2/1", "1 Feb 2024", "01-FEB-24", "February 1, 2024"],
            "date",
            ["2024-02-01"] * 5,
        ),
        (
            [
                "2024-01-31T00:30:00Z",
                "2024-01-31 0:30",
                "2024-01-31 06:00:00+05:30",
                "2024-01-30T19:30:00-0500",
                "2024-01-31 01:30:00+01",
                "1/31/2024 12:30:00 AM",
                "2024-01-31 00:30:00 +0000 UTC",
            ],
            "timestamp",
            [time("2024-01-31T00:30:00Z")] * 7,
        ),
        (
            ["1969-12-31 23:59:59.25", "2024-01-31"],
            "timestamp",
            [time("1969-12-31T23:59:59.25Z"), time("2024-01-31T00:00:00Z")],
        ),
    ],
)
def test_a_column_gets_the_type_of_its_cells(t, cells, kind, values):
    t.load(column_of(*cells), *KEY)
    assert t.types()["v"] == kind
    assert json.dumps(t.column("v")) == json.dumps(values)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1.50", "true"], "string", ["1.50", "true"]),
        (
            ["007", "12.0", '"3"', "$1,200.00", "(4)", "5-", "6 %"],
            "long",
            [7, 12, 3, 1200, -4, -5, 6],
        ),
        (["1", "-€2.5"], "double", [1.0, -2.5]),
        (["Yes", "n", "1"], "boolean", [True, False, True]),
        (["2024-01-31"], "timestamp", [time("2024-01-31T00:00:00Z")]),
    ],
)
def test_a_flag_overrides_the_type(t, cells, kind, values):
    t.load(column_of(*cells), *KEY, "--type", f"V={kind}")
    assert json.dumps(t.column("v")) == json.dumps(values)


def test_a_column_that_stays_text_against_appearances_is_pointed_out(t):
    remarks = t.load("id,price,land\n1,$5,NA\n2,$6,NO\n", *KEY)
    assert "'$5' on line 2; if it should not be, pass --type price=double" in remarks
    assert "'NA' on line 2 stays text; to leave such cells empty, pass --null NA" in remarks
    t.load("id,land\n1,NA\n2,NO\n", "--null", "NA")
    assert t.column("land") == [None, "NO"]
    remarks = t.sibling("json").load('{"id": "a", "n": "3"}', *KEY, name="rows.jsonl")
    assert "'3' on line 1 is in quotes; if it should not be, pass --type n=long" in remarks


def test_rows_far_below_the_first_decide_types_and_notation_too(t):
    lines = [f"{i};1;2;1.234;01/02/2024;" for i in range(5000)]
    last = "5000;1.000,5;02;1;01/31/2024;x"
    t.load("\n".join(["id;a;b;c;d;e", *lines, last]), *KEY)
    first, *_, final = t.rows()
    assert json.dumps(first) == '{"id": 0, "a": 1.0, "b": "2", "c": 1234, "d": "2024-01-02"}'
    assert final == {"id": 5000, "a": 1000.5, "b": "02", "c": 1, "d": "2024-01-31", "e": "x"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,about 12,p", "line 13, column 'km': 'about 12' is not a whole number"),
        ("x,$12,p", "line 13, column 'km': '$12' is not a plain number"),
        ('x,"12",p', "line 13, column 'km': '12' is in quotes"),
        (",1,p", "line 13, column 'id': the key has no value"),
        ("k" * 2049 + ",1,p", "line 13, column 'id'"),
        ("x,1," + "p" * 251, "line 13, column 'part': the value cannot name a partition"),
        ("x,1,p,more", "line 13: column 4 holds 'more', but the header has 3 columns"),
        ("id,km,part", "line 13: this is the header again"),
        ("x,1", "line 13: the row ends before column 'part'"),
        ('x,1,"p"q', "line 13: column 3 goes on after its closing quote"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_row_is_located_and_stops_everything_unless_skipped(t, row, message):
    good = [f"r{i},{i},p" for i in range(10)]
    content = "\r\n".join(["id,km,part", *good[:9], '"two\r\nlines",1,p', row, good[9]])
    flags = (*KEY, "--partition", "part")
    messages = t.refuses(content, *flags)
    assert message in messages and "1 bad row, so nothing was written" in messages
    remarks = t.load(content, *flags, "--skip-bad-rows")
    assert message in remarks and "Imported 11 rows" in remarks and "skipping 1 bad row" in remarks
    assert t.column("id") == [*(f"r{i}" for i in range(10)), "two\r\nlines"]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("a/b", "the key cannot name an item"),
        ("..", "the key cannot name an item"),
        (".#schema", "the key '.#schema' is the name of a schema file"),
        ("k" * 256, "has 256 bytes and the limit is 255"),
    ],
    ids=lambda text: text[:12],
)
def test_a_key_that_is_no_v3io_name_needs_a_declared_table(t, key, message):
    messages = t.refuses(f"id\n{key}\n", *KEY, "--v3io-names")
    assert "line 2, column 'id'" in messages and message in messages
    t.load(f"id\n{key}\n", *KEY)
    assert t.column("id") == [key]


def test_a_row_that_only_resembles_the_header_is_a_row(t):
    t.load('id,a,b\nid,a,\nid,"a",b\n', *KEY, "--keep-last")
    assert t.rows() == [{"id": "id", "a": "a", "b": "b"}]


def test_a_bad_row_after_many_batches_still_leaves_the_table_as_it_was(t):
    t.load("id,v\nold,1\n", *KEY)
    content = "id,v\n" + "".join(f"r{i},{i}\n" for i in range(50_000)) + ",1\n" * 30
    messages = t.refuses(content)
    assert "line 50002, column 'id'" in messages and "30 bad rows (the first 20" in messages


def test_repeated_keys_are_refused_unless_the_last_row_is_to_win(t):
    choose = random.Random(4)
    # More rows than are sorted in memory at once, or sent in one batch.
    keys = [(choose.randrange(40), choose.randrange(3000)) for _ in range(rounds(140_000))]
    content = "a,b,line\n" + "".join(f"{a},{b},{n}\n" for n, (a, b) in enumerate(keys, 2))
    last, repeats = {}, []
    for line, key in enumerate(keys, 2):
        if key in last:
            repeats.append(f"line {line} repeats the key '{key[0]}.{key[1]}' of line {last[key]}")
        last[key] = line
    keys = ("--key", "a", "--sorting-key", "b")
    message = t.refuses(content, *keys, "--skip-bad-rows")
    assert f"{len(repeats):,} rows with a repeated key in 'a' and 'b'" in message
    remarks = t.load(content, *keys, "--keep-last")
    assert re.findall(r"line \d+ repeats.*", remarks) == repeats[:5]
    assert f"with {len(last):,} distinct keys" in remarks
    assert {(r["a"], r["b"]): r["line"] for r in t.rows()} == last


def test_a_key_repeats_only_within_its_partition(t):
    content = "a,b,p\nx,1,1\nx,1.0,1\nx,1,2\n"
    flags = ("--key", "a", "--sorting-key", "b", "--partition", "p", "--type", "b=long")
    remarks = t.follows(content, ["--keep-last"], *flags)
    assert "line 3 repeats the key 'x.1' of line 2" in remarks and "1 row with" in remarks
    assert len(t.rows()) == 2


def test_a_key_with_a_fraction_keeps_its_digits(t):
    remarks = t.load("id\n1.1\n1.10\n", *KEY)
    assert t.column("id") == ["1.1", "1.10"]
    assert "'1.1' on line 2 stays text; if its values are whole numbers" in remarks
    t.sibling("whole").load("id\n1.0\n2.0\n", *KEY, "--type", "id=long")
    assert json.dumps(t.sibling("whole").column("id")) == "[1, 2]"


def test_partitions_become_directories_and_tiny_ones_get_a_warning(t, api):
    remarks = t.load("id,y,m\na,2024,1\nb,2024,\nc,2025,1\n", *KEY, "--partition", "y,m")
    assert "3 partitions hold 1 row each" in remarks
    assert api.ok("GetItem", f"/{t.path}/y=2024/m=1/a")["Item"]["y"] == {"N": "2024"}
    assert t.column("m") == [1, None, 1]
    large = "id,p\n" + "".join(f"{i},{i % 2}\n" for i in range(2000))
    assert "partitions hold" not in t.sibling("large").load(large, *KEY, "--partition", "p")


def test_an_existing_table_supplies_keys_partitions_types_and_spellings(t):
    flags = (*KEY, "--sorting-key", "order_no", "--partition", "p")
    t.load("id,order_no,p,zip,km,gone\na,1,x,007,1,y\n", *flags)
    t.load("P,ID,Order No,Zip,KM,new\nx,a,1,123,1.5,true\n")
    assert t.rows() == [{"id": "a", "order_no": 1, "p": "x", "zip": "123", "km": 1.5, "new": True}]
    assert t.types()["km"] == "double"


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("id,km\nb,2\n", ["--key", "km"], "does not fit the table"),
        ("id,km\nb,2\n", ["--sorting-key", "km"], "does not fit the table"),
        ("id,km\nb,2\n", ["--type", "km=string"], "does not fit the table"),
        ("id,km\nb,2\n", ["--partition", "km"], "no partitions"),
        ("id,km\nb,far\n", [], "'far' is not a whole number, which the table's schema asks for"),
    ],
)
@pytest.mark.parametrize("kind", [[], ["--v3io-names"]], ids=["declared", "named"])
def test_a_file_that_does_not_fit_the_table_changes_nothing(t, kind, content, flags, message):
    t.load("id,km\na,1\n", *KEY, *kind)
    assert message in t.refuses(content, *flags)


def test_a_table_keeps_its_partition_columns(t):
    t.load("id,p,q\na,1,2\n", *KEY, "--partition", "p")
    assert "it is partitioned by p" in t.refuses("id,p,q\na,1,2\n", "--partition", "q")


def test_a_partition_is_not_a_table_to_import_into(t):
    t.load("id,p\na,1\n", *KEY, "--partition", "p")
    assert "names a partition" in t.sibling("/p=1").refuses("id,p\nb,2\n", *KEY)


def test_whole_numbers_with_a_point_stay_in_their_partition(t):
    t.load("id,day,v\na,20240131,1\n", *KEY, "--partition", "day")
    t.load("id,day,v\na,20240131.0,2\n")
    assert json.dumps(t.rows()) == '[{"id": "a", "day": 20240131, "v": 2}]'


@pytest.mark.parametrize("kind", [[], ["--v3io-names"]], ids=["declared", "named"])
def test_one_bad_date_does_not_turn_a_later_files_dates_into_text(t, kind):
    t.load("id,day\n0,31/01/2024\n", *KEY, *kind)
    content = "id,day\n" + "".join(f"{i},2{i}/02/2024\n" for i in range(1, 5)) + "5,31/02/2024\n"
    assert "line 6, column 'day': '31/02/2024' is not a date" in t.refuses(content)
    t.load(content, "--skip-bad-rows")
    assert t.column("day") == ["2024-01-31", *(f"2024-02-2{i}" for i in range(1, 5))]


def test_a_table_with_buckets_gets_bucketed_names(t, api):
    fields = [{"name": name, "type": "string"} for name in ("k", "s")]
    schema = {"fields": fields, "key": "k", "sortingKey": "s", "hashingBucketNum": 64}
    api.ok("SetSchema", f"/{t.path}/", Schema=schema)
    t.load("k,s\nk,a\n")
    assert t.rows("--columns", "__name,k") == [{"__name": "k_42.a", "k": "k"}]


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("id,km\n1,2\n", [], "needs --key, to say which column identifies a row; there are 'id'"),
        ("owner,km\n1,2\n", ["--key", "onwer"], "did you mean 'owner'?"),
        ("id,zip\n1,2\n", [*KEY, "--type", "zipp=string"], "did you mean 'zip'?"),
        (
            "id,km\n1,2\n",
            [*KEY, "--type", "km=float"],
            "cannot have the type 'float'; use string, long",
        ),
        ("id,km\n1,2\n", [*KEY, "--type", "km=decimal", "--v3io-names"], "V3IO has no type"),
        ("id,km\n1,2\n", [*KEY, "--type", "id=json"], "which no key or partition column can be"),
        ("id,km\n1,2\n", [*KEY, "--type", "km"], "--type takes a pair"),
        ("id,km\n1,2\n", [*KEY, "--sorting-key", "id"], "cannot be both keys"),
        (
            "id,km\n1,2\n",
            [*KEY, "--format", "xlsx"],
            "--format is csv, tsv, jsonl, typed, dynamodb or",
        ),
        ("id,km\n1,2\n", [*KEY, "--encoding", "klingon"], "'klingon' is not an encoding"),
        ("id,a=b\n1,2\n", [*KEY, "--partition", "a=b"], "holds '=' or '/'"),
        ("id,a,a\n1,2,3\n", KEY, "columns 2 and 3 are both named 'a'; pass --rename a=NEW_NAME"),
        ("id,__size\n1,2\n", KEY, "Pass --rename __size=NEW_NAME"),
        ("id,km\n1,2\n", [*KEY, "--round", "kn"], "did you mean 'km'?"),
        ("id,km\n1,2\n", [*KEY, "--blanks", "yes"], "--blanks is trim or keep"),
        ("id|km\n1|2\n", [*KEY, "--format", "postgres", "--separator", "|"], "has tabs between"),
        ("id\nC:\\dir\n", [*KEY, "--format", "postgres"], "COPY would have doubled"),
        ("__name,km\n1,2\n", ["--partition", "km"], "pass --rename __name=NEW_NAME"),
        ("__name,km\na/b,2\n", [], "line 2, column '__name': the name 'a/b' holds a '/'"),
        ("", KEY, "has no header"),
        ('id,a\n1,"open\n2,b\n', [*KEY, "--skip-bad-rows"], "line 2, column 2: a quote opens"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(t, content, flags, message):
    assert message in t.refuses(content, *flags)


def test_a_missing_file_or_container_is_named(t, sheaf):
    assert "absent.csv: cannot be read" in sheaf.fails("import", t.folder / "absent.csv", t.path)
    message = sheaf.fails("import", SAMPLE, "bigdta/t", *SAMPLE_KEYS, status=MISSING)
    assert "did you mean 'bigdata'?" in message


def test_rows_and_columns_are_accepted_up_to_their_limits(t):
    # The character that takes the most room in a request.
    longest = "\x01" * (ROW_BYTES - len("1,\n"))
    assert "line 2 is longer than a row may be" in t.refuses(f"id,v\n1,{longest}x\n", *KEY)
    document = json.dumps([{"id": 1, "v": "x" * ROW_BYTES}])
    assert "line 1 is longer than a row may be" in t.refuses(document, *KEY)
    t.load(f"id,v\n1,{longest}\n", *KEY)
    assert t.column("v") == [longest]

    names = ["id", *(f"c{i}" for i in range(4096))]
    assert "the limit is 4096" in t.refuses(",".join(names) + "\n")
    assert "limit of 4096" in t.refuses(json.dumps(dict.fromkeys(names, 1)), name="rows.jsonl")
    t.load(",".join(names[:-1]) + "\n" + ",".join(["1"] * 4096))
    assert len(t.rows()[0]) == 4096


def test_a_dry_run_and_a_file_without_rows_write_nothing(t):
    assert "Would import 2 rows" in t.load("id\n1\n2\n", *KEY, "--dry-run")
    assert "Imported 0 rows" in t.load("id,v\n", *KEY)
    assert t.state() is None


def test_json_lines_keep_their_own_types_as_far_as_v3io_has_them(t):
    content = (
        '{"id": "a", "n": 1, "zip": "123", "at": {"$time": "2024-01-31T01:00:00+01:00"}}\r\n\n'
        '{"n": 1.234, "id": "b", "zip": null, "ok": true, "tags": [1, {"x": null}]}'
    )
    remarks = t.load(content, *KEY, "--v3io-names", name="rows.jsonl")
    assert "column 'tags' holds arrays or objects" in remarks
    assert json.dumps(t.rows()) == json.dumps(
        [
            {"id": "a", "n": 1.0, "zip": "123", "at": time("2024-01-31T00:00:00Z")},
            {"id": "b", "n": 1.234, "ok": True, "tags": '[1,{"x":null}]'},
        ]
    )


def test_json_lines_may_hold_the_numbers_that_python_writes(t):
    note = 'a "NaN" \\'
    numbers = ["nan", "inf", "-inf"]
    rows = [{"id": i, "note": note, "v": float(v)} for i, v in enumerate(numbers)]
    t.load("\n".join(map(json.dumps, rows)), *KEY, name="rows.jsonl")
    assert t.column("v") == [{"$double": v} for v in numbers]
    assert t.column("note") == [note] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1}\n// two\n', "(the line is '// two')"),
        ('{"id": 1}\n{"id": 2,}\n', "line 2: malformed JSON at byte 9"),
        ('{"id": 1}\n5\n', "line 2: this is not an object"),
        ('{"id": 1, "id": 2}\n{"id": 3}', "line 1: the member 'id' appears twice"),
        ('{"id": 1}\n{}\n', "line 2, column 'id': the key has no value"),
        ('{"id": 1} {"id": 2}', "text follows the object"),
        ('{"id": "\\udc00"}', "line 1: a string is not UTF-8"),
        ('[{"id": 1},\n{"id": 2}', "ends before its array does"),
        ('[{"id": 1},\n{"id" 2}]', "line 2: malformed JSON"),
        ("[[1, 2]]", "line 1: this is not an object"),
        ('{"id": {"0": "a"}, "v": {"0": 1}}', "orient='records'"),
        ("id,v\n", "line 1: malformed JSON"),
        ("\n", "has no rows"),
    ],
)
def test_bad_json_lines_are_located(t, content, message):
    assert message in t.refuses(content, *KEY, name="rows.jsonl")


@pytest.mark.parametrize("content", ['{"id": null}\n', '{"id": null}\n{"id" 5,\n', "{}\n7\n"])
def test_json_lines_without_any_value_are_refused_even_if_bad_rows_are_skipped(t, content):
    message = t.refuses(content, *KEY, "--skip-bad-rows", name="rows.jsonl")
    assert "has no rows with a value" in message or "It has no good ones" in message


@pytest.mark.parametrize("content", [b"id\tv\n1\tx\n", b'{"id": 1, "v": "x"}\n'])
def test_standard_input_is_imported_and_leaves_no_scratch_file(t, sheaf, content):
    sheaf.environment["TMPDIR"] = str(t.folder)
    sheaf("import", "-", t.path, *KEY, stdin=content)
    assert t.rows() == [{"id": 1, "v": "x"}]
    assert os.listdir(t.folder) == []


@pytest.mark.parametrize("scratch", ["", "missing"])
@pytest.mark.parametrize("names", [[], ["--v3io-names"]])
def test_the_last_row_of_each_key_wins_with_or_without_scratch_room(t, sheaf, scratch, names):
    sheaf.environment["TMPDIR"] = str(t.folder / scratch)
    # They fill several runs, and those of one key fill several requests.
    keys = random.Random(1).choices(range(300), weights=[150] + [1] * 299, k=12_000)
    lines = [f"{key},{n},{'x' * 1000}\n" for n, key in enumerate(keys)]
    for at in (11_000, 5):
        lines.insert(at, "1,2,3,4\n")
    flags = (*KEY, *names, "--keep-last", "--skip-bad-rows")
    remarks = t.load("id,n,pad\n" + "".join(lines), *flags)
    assert re.findall(r"skipped line (\d+)", remarks) == ["7", "11003"]
    assert {row["id"]: row["n"] for row in t.rows()} == {key: n for n, key in enumerate(keys)}


def test_a_terminal_gets_a_progress_bar_and_no_control_characters_from_the_file(t, sheaf):
    file = t.save("id,v\n1,2\n2,\x1b[2J\n")
    screen = sheaf.on_terminal("import", file, t.path, *KEY, "--type", "v=long", "--skip-bad-rows")
    assert re.search(r"\rWriting +\[#+\] 100%", screen) and "Imported 1 row" in screen
    assert "\\u001b[2J" in screen and "\x1b[2J" not in screen


def test_a_server_that_dies_midway_is_reported_as_a_partial_import(start_server, tmp_path):
    server = start_server()
    file = tmp_path / "rows.csv"
    # More remarks than a pipe holds, so the import cannot end before they are read.
    file.write_text("id\n" + "".join(f"r{i}\nbad,{i}\n" for i in range(5000)))
    with Cli(server.url).start("import", file, "bigdata/t", *KEY, "--skip-bad-rows") as process:
        assert b"skipped line 3" in process.stderr.readline()
        server.kill()
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (1, b"")
    assert b"may be partly imported" in errors
