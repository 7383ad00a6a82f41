"""Filters: their rows, plans and mistakes, and the code that they copy as."""

import ast
import json
import os
import subprocess
import sys

from console_harness import KEY
from playwright.sync_api import expect
from wire import names_of, put, put_many

FIELDS = {"car": "string", "day": "string", "month": "long"}
SCHEMA = {
    "fields": [{"name": name, "type": kind} for name, kind in FIELDS.items()],
    "key": "car",
    "sortingKey": "day",
}


def test_a_filter_shows_its_rows_and_its_plan(console, api, table):
    rows = [[car, f"{month}-{d}", month] for car in "abc" for month in [1, 2] for d in [1, 2]]
    api.ok("WriteRows", table, Schema=SCHEMA, PartitionBy=["month"], Rows=rows)
    console.open(table)
    # A full scan also visits the schema's row.
    for filter, names, plan in [
        ("car == 'a' AND day == '1-2' AND month == 1", ["a.1-2"], ("lookup", 1, "1 row")),
        ("car == 'b' AND month == 2", ["b.2-1", "b.2-2"], ("range scan", 1, "2 rows")),
        ("car > 'b' AND ends(day, '1')", ["c.1-1", "c.2-1"], ("full scan", 2, "13 rows")),
    ]:
        console.run(filter)
        assert console.names() == names
        access, partitions, read = plan
        facts = [access, f"{partitions} of 2 partitions", f"{read} read", f"{len(names)} returned"]
        assert console.field("Plan").locator("li").all_text_contents()[:4] == facts
    console.page.go_back()
    expect(console.field("Filter")).to_have_value("car == 'b' AND month == 2")


def test_a_filter_inside_a_partition_goes_by_its_tables_keys(console, api, table):
    rows = [["a", "x", 1], ["b", "x", 1]]
    api.ok("WriteRows", table, Schema=SCHEMA, PartitionBy=["month", "day"], Rows=rows)
    console.open(table + "month=1/day=x", filter="car == 'a'")
    expect(console.field("Plan")).to_contain_text("range scan")
    assert console.names() == ["a.x"]


def test_a_syntax_error_points_at_its_place(console, api, table):
    put(api, table + "a", n=1)
    console.open(table)
    console.run("city == 'Malmö 😀' && n > 1")
    expect(console.alert).to_contain_text("write AND for '&&'")
    expect(console.alert.locator("mark")).to_have_text("&&")
    console.page.keyboard.type("!")
    expect(console.field("Filter")).to_have_value("city == 'Malmö 😀' !&& n > 1")
    console.run("n >")
    expect(console.alert).to_contain_text("At the end of the text")


def test_copied_code_runs_with_any_name_and_filter(console, api):
    table = '/bigdata/it\'s $(a) `b` "c" {1,2} [x] 50% #?é\\/'
    awkward = '$HOME `id` \\n \\ !x é😀\n\t""" \u2028'
    put_many(api, table, {"hit": {"s": awkward, "t": "it's"}, "miss": {"s": awkward, "t": ""}})
    console.open(table)
    console.run(f"s == '{awkward}'\nAND t == \"it's\"")
    assert console.names() == ["hit"]

    def output_of(language, *interpreter):
        console.press(f"Copy as {language}")
        expect(console.page.get_by_role("status")).to_have_text("Copied")
        code = console.page.evaluate("navigator.clipboard.readText()")
        assert code == console.page.locator("pre").text_content() and "s3cret" not in code
        environment = {"PATH": os.environ["PATH"], "V3IO_ACCESS_KEY": KEY}
        return subprocess.check_output([*interpreter, "-c", code], env=environment, text=True)

    assert names_of(json.loads(output_of("curl", "sh"))["Items"]) == ["hit"]
    assert names_of([ast.literal_eval(output_of("Python", sys.executable))]) == ["hit"]


def test_short_and_empty_pages_of_a_query_are_shown_as_one(new_console, server, api, table):
    put_many(api, table, {name: {"n": 1} for name in "abcde"})
    console = new_console(server)
    console.open("/")
    console.sign_in(KEY)
    markers_seen, rows_read = set(), []

    def cut_pages(route):
        """The server ends a page early only after a million rows, so this does it instead."""
        if route.request.headers.get("x-v3io-function") != "Query":
            return route.fallback()
        query = route.request.post_data_json
        marker = query.get("Marker")
        if marker and marker not in markers_seen:
            markers_seen.add(marker)
            empty = {"Items": [], "LastItemIncluded": "FALSE", "NextMarker": marker}
            return route.fulfill(json=empty)
        reply = route.fetch(post_data=json.dumps(query | {"Limit": 2}))
        rows_read.append(int(reply.headers["x-sheaf-rows-read"]))
        route.fulfill(response=reply)

    console.page.route(f"**{table}", cut_pages)
    console.open(table, filter="n == 1")
    assert console.names() == list("abcde") and len(markers_seen) == 2
    expect(console.field("Plan")).to_contain_text(f"{sum(rows_read)} rows read")
