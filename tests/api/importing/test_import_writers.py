"""`sheaf import` of what pandas, Arrow, R and PostgreSQL really write.

The samples of the last two are in import_samples, beside the scripts that made them.
"""

import csv
import json
import random
import struct
from pathlib import Path

import pandas as pd
import pytest
from harness import rounds
from import_harness import ImportedTable, offers

SAMPLES = Path(__file__).parent / "import_samples"
KEY = ("--key", "id")


@pytest.fixture
def t(sheaf, api, table, tmp_path):
    return ImportedTable(sheaf, api, table, tmp_path)


def time(text):
    return {"$time": text}


def assert_columns(t, columns):
    """Compares as JSON, in which 1 is not 1.0 and 0.0 is not -0.0."""
    rows = t.rows()
    found = {name: [row.get(name) for row in rows] for name in t.types() if name != "id"}
    assert json.dumps(found, sort_keys=True) == json.dumps(columns, sort_keys=True)


R_COLUMNS = {
    "version": ["1.10", "1.1", "007", None],
    "land": ["NA", None, "", " NO "],
    "note": ['say "hi", twice', "two\nlines", "TRUE", "1,5"],
    "count": [1, None, -3, 100000],
    "weight": [1.25, 1e5, None, {"$double": "inf"}],
    "ok": [True, False, None, True],
    "day": ["2024-01-31", None, "1969-12-31", "2024-02-01"],
    "at": [
        time("2024-01-31T14:30:00Z"),
        None,
        time("1969-12-31T23:59:59Z"),
        time("2024-02-01T00:00:00Z"),
    ],
}


@pytest.mark.parametrize("sample", ["r-write-csv.csv", "r-write-csv2.csv", "r-write-table.tsv"])
def test_r_needs_no_flag(t, sample):
    t.load((SAMPLES / sample).read_bytes(), *KEY)
    assert_columns(t, R_COLUMNS)


def test_r_with_text_alone_is_not_taken_for_numbers(t):
    t.follows((SAMPLES / "r-text-only.csv").read_bytes(), ["--type version=string"], *KEY)
    assert_columns(t, {"version": ["1.10", "1.1"]})


def test_r_with_backslashes_before_quotes_is_told_the_option_that_doubles_them(t):
    message = t.refuses((SAMPLES / "r-write-table-escaped.tsv").read_bytes(), *KEY)
    assert 'qmethod = "double"' in message and "--no-quotes" not in message


POSTGRES_COLUMNS = {
    "note": ["tab\there\r\nand C:\\new", "", None, " padded ", '"quoted"'],
    "zip": ["01234", "12345", None, "NA", "\\N"],
    "count": [2**53 + 1, None, -(2**63), 0, 1],
    "weight": [0.1 + 0.2, -0.0, {"$double": "nan"}, {"$double": "-inf"}, 1e300],
    "price": [12.5, 1.0, None, 0.001, 1234.567],
    "ok": [True, False, None, True, False],
    "day": ["2024-01-31", None, "1969-12-31", "2024-02-01", "2024-02-02"],
    "at": [
        time("2024-01-31T14:30:00.123456Z"),
        time("1900-01-01T00:00:00Z"),
        None,
        time("2024-07-01T00:00:00Z"),
        time("1969-12-31T23:59:59.5Z"),
    ],
}


@pytest.mark.parametrize(
    ("sample", "flags", "advice"),
    [
        ("postgres-copy-force-quote.csv", [], None),
        ("postgres-copy.csv", [], "--blanks keep"),
        ("postgres-copy.txt", [], "--format postgres"),
        (
            "postgres-copy-no-header.txt",
            ["--header", ",".join(["id", *POSTGRES_COLUMNS])],
            "--format postgres",
        ),
    ],
)
def test_postgres_copy_arrives_whole(t, sample, flags, advice):
    content = (SAMPLES / sample).read_bytes()
    flags = [*KEY, *flags, "--type", "ok=boolean"]
    if advice:
        t.follows(content, [advice], *flags)
    else:
        t.load(content, *flags)
    assert_columns(t, POSTGRES_COLUMNS)


PIECES = [
    *("1.10", "007", "12", "1e5", "1,2", "1.250", "-5", "nan", "true", "NA", "null", "-", "\\N"),
    *("01/02/2024", "24.06.23", "2024-01-31", "=1+1", "'=1", "'", '="007"', "@a", "C:\\temp"),
    *(" ", "\t", "\r\n", "\n", '"', ",", ";", "|", "é😀", "a", "\\"),
]

# Each gives the file, and the flags that are true of it.
WRITERS = {
    "csv": lambda frame: (frame.to_csv(index=False), []),
    "tsv": lambda frame: (frame.to_csv(index=False, sep="\t"), ["--format tsv"]),
    "decimal comma": lambda frame: (
        frame.to_csv(index=False, sep=";", decimal=","),
        ["--decimal comma"],
    ),
    "text in quotes": lambda frame: (
        frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC),
        [],
    ),
    "all in quotes": lambda frame: (frame.to_csv(index=False, quoting=csv.QUOTE_ALL), []),
}


def load_by_advice(t, content, truths):
    """Imports a file, answering each refusal with a flag that it offers and that is true."""
    file = t.save(content)
    flags = []
    while True:
        status, _, message = t.sheaf.run("import", file, t.path, *KEY, *flags)
        if status == 0:
            return
        answers = [flag for flag in truths if offers(message, flag)]
        assert answers and t.state() is None, (message, content)
        truths = [flag for flag in truths if flag not in answers]
        flags += [word for flag in answers for word in flag.split(" ", 1)]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", range(rounds(6)))
def test_what_pandas_writes_is_kept_or_refused_with_a_flag_that_keeps_it(t, writer, seed):
    choose = random.Random(f"{writer} {seed}")
    size = 4

    def any_text():
        return "".join(choose.choices(PIECES, k=choose.choice([1, 1, 2, 3])))

    def any_double():
        number = struct.unpack("d", choose.randbytes(8))[0]
        return choose.choice([1.234, 2.0, -0.0, 0.1 + 0.2, number if number == number else 0.5])

    texts = {f"text{i}": [any_text() for _ in range(size)] for i in range(1 + seed % 4)}
    # Without quotes to tell, only a word shows that a column of numbers and dates is text.
    if writer != "text in quotes":
        texts = {name: ["word", *cells[1:]] for name, cells in texts.items()}
    columns = texts | {
        "long": [choose.choice([0, -(2**63), choose.getrandbits(63)]) for _ in range(size)],
        "double": [any_double() for _ in range(size)],
        "boolean": [choose.random() < 0.5 for _ in range(size)],
    }
    times = pd.to_datetime([choose.getrandbits(61) | 1 for _ in range(size)], utc=True)
    frame = pd.DataFrame({"id": range(size), **columns, "at": times.tz_convert("Asia/Kolkata")})
    for name, dtype in {"long": "Int64", "double": "float64", "boolean": "boolean"}.items():
        columns[name][choose.randrange(size)] = None
        frame[name] = pd.array(columns[name], dtype)

    content, truths = WRITERS[writer](frame)
    as_text = [f"--type {name}=string" for name in texts]
    load_by_advice(t, content, [*truths, "--blanks keep", "--guards keep", *as_text])
    # pandas puts times in quotes, as it does text.
    if writer == "text in quotes":
        assert_columns(t, columns | {"at": [str(at) for at in frame["at"]]})
    else:
        assert_columns(t, columns | {"at": [time(f"{at.isoformat()[:-6]}Z") for at in times]})


@pytest.mark.parametrize("lines", [True, False])
def test_pandas_json_records_arrive_whole(t, lines):
    columns = {"text": PIECES, "long": [2**63 - 1, None, *range(len(PIECES) - 2)]}
    frame = pd.DataFrame({"id": range(len(PIECES)), "text": PIECES})
    frame["long"] = pd.array(columns["long"], "Int64")
    # A nullable column of integers would be written as doubles.
    t.load(frame.astype(object).to_json(orient="records", lines=lines), *KEY)
    assert_columns(t, columns)
