"""Counting and grouping the filtered rows, and downloading them."""

import csv
import json

from console_harness import refuse
from playwright.sync_api import expect
from wire import array, put_many, typed_value

BIG = 2**62 + 1


def in_small_pages(route):
    """The server ends a page only after a million rows, so this does it instead."""
    route.fallback(post_data=json.dumps(route.request.post_data_json | {"Limit": 2}))


def test_groups_are_counted_and_measured_exactly_across_pages(console, api, table):
    for n in range(9):
        item = {"price": {"DEC": "0.1"}, "big": {"N": str(BIG)}, "n": {"N": str(n - 4)}}
        city = {"city": {"S": "Oslo" if n < 6 else "O'Hare"}} if n else {}
        api.ok("PutItem", f"{table}k{n}", Item=item | city)
    console.open(table, view="summary", filter="n < 4")
    expect(console.figure("Matching rows")).to_have_text("8")
    console.field("Group by").select_option("city")
    expect(console.figure("Groups")).to_have_text("3")
    chart = console.page.get_by_role("main").get_by_role("img")
    expect(chart).to_have_accessible_name("count(*) by city: Oslo 5; O'Hare 2; (none) 1")

    with console.intercepting("Query", in_small_pages):
        for measure, of, results in [
            ("sum", "price", ["0.2", "0.5", "0.1"]),
            ("sum", "big", [str(n * BIG) for n in [2, 5, 1]]),
            ("avg", "n", ["2.5", "-1.0", "-4.0"]),
            ("min", "n", ["2", "-3", "-4"]),
            ("max", "n", ["3", "1", "-4"]),
        ]:
            console.open(
                table, view="summary", filter="n < 4", group="city", measure=measure, of=of
            )
            assert [row[2] for row in console.rows("Groups")] == results
    lines = console.download("Download CSV").read_text().splitlines()
    assert lines == ["city,count(*),max(n)", '"O\'Hare",2,3', '"Oslo",5,1', ",1,-4"]
    console.follow("O'Hare")
    assert console.names() == ["k6", "k7"]


def test_a_summary_explains_its_mistakes(console, api, table):
    put_many(api, table, {"a": {"city": "Oslo"}})
    for parameters, advice in [
        ({"filter": "city == Oslo"}, "put it in quotes"),
        ({"filter": "city = 'Oslo'"}, "write '=='"),
        ({"measure": "sum", "of": "city"}, "city"),
    ]:
        console.open(table, view="summary", **parameters)
        expect(console.alert).to_contain_text(advice)


TEXTS = ["=1+1", "+1", "-1", "@a", "\t=1", " =1", "'=1", "007", "", 'a,"b"\r\nc;=d', "é😀", "true"]


def test_a_csv_holds_every_filtered_row_and_its_text_stays_text(console, api, sheaf, table):
    items = {f"k{n:03}": {"=name": TEXTS[n % len(TEXTS)], "n": -n} for n in range(130)}
    put_many(api, table, items | {"late": {"n": 0, "extra": 1}, "filtered": {"n": 1}})
    console.open(table, filter="n <= 0")
    with console.intercepting("Query", in_small_pages):
        path = console.download("Download CSV")
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert sorted(header) == ["'=name", "__name", "extra", "n"]
    assert len(rows) == 131 and {len(row) for row in rows} == {4}
    texts = {row[header.index("'=name")] for row in rows}
    assert texts == {f"'{text}" for text in TEXTS[:7]} | set(TEXTS[7:])

    copy = table.strip("/") + "_copy"
    assert sheaf.run("import", "-", copy, stdin=path.read_bytes())[0] == 0
    copied = {row.pop("__name"): row for row in sheaf.rows("query", copy)}
    assert copied == items | {"late": {"n": 0, "extra": 1}}


def test_json_lines_are_those_of_the_command_line(console, api, sheaf, table):
    api.ok("CreateTable", table, Key={"name": "k", "type": "long"})
    item = {
        "big": {"N": str(BIG)},
        "nan": {"N": "nan"},
        "price": {"DEC": "12345678901234567890.01"},
        "text": {"S": '=1\n"\u2028'},
        "doc": {"M": {"at": {"TS": "-1:5"}, "l": {"L": [{"NULL": True}, {"B": "AP8="}]}}},
        "mark": {"M": {"$time": {"SS": ["a"]}}},
        "doubles": typed_value(array("d", 2, 0.5)),
    }
    api.ok("PutItem", table + "1", Item=item)
    console.open(table)
    exported = sheaf.run("query", table.strip("/"))[1]
    downloaded = console.download("Download JSON Lines").read_bytes()
    assert json.loads(downloaded, parse_float=str) == json.loads(exported, parse_float=str)


def test_a_download_can_be_cancelled_and_one_that_fails_gives_no_file(console, api, table):
    put_many(api, table, {f"k{n}": {"n": n} for n in range(101)})
    console.open(table)
    with console.holding("Query") as release:
        console.press("Download CSV")
        release(in_small_pages)
        expect(console.notices).to_contain_text("2 rows")
        release(refuse)
        expect(console.alert).to_contain_text("Could not download")
        console.press("Download CSV")
        console.press("Cancel")
        expect(console.notices).to_contain_text("Cancelled the download")
