"""`sheaf import` of files as people save them: the same rows, or a message with the flag."""

import csv
import gzip
import io
import json
import random

import pytest
from harness import rounds
from import_harness import ImportedTable

KEY = ("--key", "id")
CLEAN = "id,city,km,ok\n1,Malmö,1234.5,true\n2,São Paulo,-0.25,false\n"
ROWS = [
    {"id": 1, "city": "Malmö", "km": 1234.5, "ok": True},
    {"id": 2, "city": "São Paulo", "km": -0.25, "ok": False},
]
GERMAN = CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())


@pytest.fixture
def t(sheaf, api, table, tmp_path):
    return ImportedTable(sheaf, api, table, tmp_path)


SAME = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "decimal commas between tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "sep line without a separator": "sep=\n" + CLEAN,
    "quoted sep line without a separator": '"sep="\r\n' + CLEAN,
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaces": CLEAN.replace(",", " , "),
    "quotes throughout": QUOTED,
    "quotes and spaces": QUOTED.replace(",", ", ").rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n   \n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title": "Trips, by id;;;\n# exported today\n;;;\n" + GERMAN,
    "title as wide as the header": "Trips, by car, March, 2024\n" + CLEAN,
    "title that is wider": "Trips, by car, by bus, March, 2024\n" + CLEAN,
    "blanks after closing quotes": QUOTED.replace('",', '" ,'),
    "json array": json.dumps(ROWS),
    "json array over many lines": "\ufeff" + json.dumps(ROWS, indent=2),
    "json lines in a file named csv": "\n".join(map(json.dumps, ROWS)),
    "title that is the key's name": "ID\n" + CLEAN,
    "boolean case": CLEAN.replace("true", "TRUE").replace("false", "False"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_these_need_no_flag(t, content):
    t.load(content, *KEY)
    assert t.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message", "flags"),
    [
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8", ["--encoding", "windows-1252"]),
        (CLEAN.encode("utf-16-le"), "line 1 is not UTF-8", ["--encoding", "utf-16le"]),
        (CLEAN.replace(",", "^"), "there is only 'id^city^km^ok'", ["--separator", "^"]),
        (CLEAN.split("\n", 1)[1], "has no column 'id'", ["--header", "id,city,km,ok"]),
        (CLEAN.replace(",M", ", M"), "' Malmö' has blanks around it", ["--blanks", "trim"]),
        (CLEAN.replace("São Paulo", ' "São Paulo"'), "has blanks around it", ["--blanks", "trim"]),
        (CLEAN.replace("km", '"km, total"'), "holds ','", ["--rename", "km, total=km"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_these_need_the_flag_that_the_message_names(t, content, message, flags):
    messages = t.refuses(content, *KEY)
    assert message in messages and flags[0] in messages
    t.load(content, *KEY, *flags)
    assert t.rows() == ROWS


@pytest.mark.parametrize(
    ("cell", "flag", "readings"),
    [
        ("1,234", "--decimal", {"point": 1234, "comma": 1.234}),
        ("1.234", "--decimal", {"point": 1.234, "comma": 1234}),
        ("01/02/2024", "--date-order", {"dmy": "2024-02-01", "mdy": "2024-01-02"}),
    ],
)
def test_what_reads_two_ways_is_never_guessed(t, cell, flag, readings):
    content = f"id;v\n1;{cell}\n"
    message = t.refuses(content, *KEY, "--skip-bad-rows")
    assert f"line 2, column 'v': '{cell}' may" in message and flag in message
    for choice, value in readings.items():
        t.sibling(choice).load(content, *KEY, flag, choice)
        assert t.sibling(choice).column("v") == [value]


def test_an_unmistakable_cell_settles_the_notation_of_another_column(t):
    t.load("id;a;b;c;d\n1;1.234;1.000,5;01/02/2024;31/12/2024\n", *KEY)
    assert t.rows() == [{"id": 1, "a": 1234, "b": 1000.5, "c": "2024-02-01", "d": "2024-12-31"}]


@pytest.mark.parametrize(
    ("separator", "other", "cell", "advice", "values"),
    [
        ("\t", "1,2", "1.250", "--type other=string", ["1,2", 1.25]),
        ("\t", "1,2", "1.250", "--decimal comma", [1.2, 1250]),
        (";", "1,2", "1.250", "--decimal point", ["1,2", 1.25]),
        (";", "1.2", "1.250", "--decimal comma", ["1.2", 1250]),
        ("\t", "1.2", "1,250", "--decimal point", [1.2, 1250]),
        ("\t", "1.2", "1,250", "--type kg=string", [1.2, "1,250"]),
    ],
)
def test_a_doubtful_cell_never_rescales_another_column(t, separator, other, cell, advice, values):
    t.follows(f"id other kg\na {other} {cell}\n".replace(" ", separator), [advice], *KEY)
    assert [*t.column("other"), *t.column("kg")] == values


@pytest.mark.parametrize(
    ("cell", "flags", "date"),
    [
        ("01.02.2024", [], "2024-02-01"),
        ("01.02.2024", ["--date-order", "mdy"], "2024-01-02"),
        ("24.06.23", ["--type", "d=date", "--date-order", "dmy"], "2023-06-24"),
        ("6-24-23", ["--type", "d=date", "--date-order", "mdy"], "2023-06-24"),
        ("24.06.23", ["--date-order", "dmy"], "2023-06-24"),
        ("1.2.24", ["--date-order", "dmy"], "1.2.24"),
    ],
)
def test_a_flag_always_gives_the_order_of_a_date(t, cell, flags, date):
    t.load(f"id,d\na,{cell}\n", *KEY, *flags)
    assert t.column("d") == [date]


def test_each_column_of_dates_has_its_own_order(t):
    t.load("id,a,b\n1,31/01/2024,01/31/2024\n2,01/02/2024,01/02/2024\n", *KEY)
    assert t.rows()[1] == {"id": 2, "a": "2024-02-01", "b": "2024-01-02"}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,5", "2,5", "3.5"], "'3.5' is not a number where the decimal mark is ','"),
        (["1/30/24", "1/31/24", "31/1/24"], "'31/1/24' is not a date where the month comes first"),
    ],
)
def test_a_cell_in_another_notation_than_the_rest_is_a_bad_row(t, cells, message):
    content = "id;v\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))
    assert f"line 4, column 'v': {message}" in t.refuses(content, *KEY)


def test_headers_are_tidied_and_unnamed_columns_named(t):
    t.load(',Order ID ,"net\r\nweight"\n0,a,5\n', "--key", "order_id")
    assert t.rows() == [{"column1": 0, "Order ID": "a", "net weight": 5}]


def test_short_rows_and_plain_quotes_are_read_on_request(t):
    content = 'id\tsaid\tmore\n1\t"Hi" twice\tx\n2\ty\n'
    messages = t.refuses(content, *KEY, name="rows.tsv")
    assert "--no-quotes" in messages and "--short-rows" in messages
    t.load(content, *KEY, "--no-quotes", "--short-rows", name="rows.tsv")
    assert t.rows() == [{"id": 1, "said": '"Hi" twice', "more": "x"}, {"id": 2, "said": "y"}]


def test_a_title_and_a_row_of_totals_are_pointed_out(t):
    remarks = t.load("Report\n\nid,km\na,1\nb,2\nTotal,3\n", *KEY)
    assert "the header is on line 3" in remarks and "line 6 looks like a row of totals" in remarks


def test_a_title_as_wide_as_the_header_is_passed_over_but_a_header_is_not(t):
    assert "has no column 'ann'" in t.refuses("owner,km\nann,1\nbob,2\n", "--key", "ann")
    assert "has no column 'to'" in t.refuses("a,b\nfrom,x\nto,y\nvia,z\n", "--key", "to")
    t.load("Stock report, March 2024\nid,n\na,1\n", *KEY)
    assert t.rows() == [{"id": "a", "n": 1}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(gzip.compress(CLEAN.encode())), "gzip -dc"),
        (b"PK\x03\x04\x14\0", "is a workbook or a ZIP archive"),
        (json.dumps({"trips": ROWS}), "import that array alone"),
        (json.dumps({"trips": ROWS}, indent=2), "import that array alone"),
    ],
    ids=["gzip twice", "workbook", "wrapped", "wrapped over many lines"],
)
def test_another_kind_of_file_is_not_sent_after_a_flag_that_cannot_help(t, content, message):
    refusal = t.refuses(content, *KEY)
    assert message in refusal and "--" not in refusal


def test_gzip_is_unpacked_unless_it_is_not_whole(t):
    # Its text fills several buffers from one piece of the file.
    packed = gzip.compress(CLEAN.encode() + b"\n" * 3_000_000)
    assert "cut short" in t.refuses(packed[:-1], *KEY)
    assert "damaged" in t.refuses(packed[:-8] + bytes(8), *KEY)
    assert "damaged" in t.refuses(packed + b"more", *KEY)
    t.load(packed, *KEY, name="rows.csv.gz")
    plain = t.sibling("_plain")
    plain.load(CLEAN, *KEY)
    assert t.state() == plain.state()


def test_a_wrong_byte_for_the_stated_encoding_is_located(t):
    message = t.refuses(b"id\na\n\x81\n", *KEY, "--encoding", "windows-1252")
    assert "line 3 is not windows-1252 text" in message


@pytest.mark.parametrize(
    ("encoding", "ending", "separator"),
    [("utf-8", "\r\n", ","), ("utf-16", "\r\n", "\t"), ("utf-8-sig", "\r", ";")],
)
def test_any_text_that_a_csv_library_wrote_arrives_whole(t, encoding, ending, separator):
    choose = random.Random(encoding)
    pieces = ["a", " ", '"', ",", ";", "\t", "\n", "\r\n", "\r", "é", "😀", "\\", "'", "\0"]
    # Large enough that characters, cells and line ends straddle the reader's buffers.
    texts = [
        "<" + "".join(choose.choices(pieces, k=choose.randrange(60))) + ">"
        for _ in range(rounds(20_000))
    ]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([("id", "v"), *enumerate(texts)])
    lines = len(file.getvalue().encode().splitlines())
    remarks = t.load((file.getvalue() + "short").encode(encoding), *KEY, "--skip-bad-rows")
    assert f"skipped line {lines + 1}:" in remarks
    assert t.column("v") == texts
