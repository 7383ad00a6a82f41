"""The current query as code, which must print the rows that the console shows."""

import contextlib
import io
import json
import random
import re

import pytest
from console_harness import KEY, run_code
from indexes import create_index
from playwright.sync_api import expect
from wire import names_of, put_many

AWKWARD = '$HOME `id` \\n \\ !x é😀\n\t\r\0""" \u2028\x1b[0m'


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("V3IO_ACCESS_KEY", KEY)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def ids_in(lines):
    return [re.search(r"""id['"]: ?['"](\w+)""", line)[1] for line in lines]


def test_copied_code_runs_with_any_name_and_filter(console, api):
    table = '/bigdata/it\'s $(a) `b` "c" {1,2} [x] 50% #?é\\/'
    items = {"hit": {"id": "hit", "s": AWKWARD, "t": "it's"}, "miss": {"s": AWKWARD, "t": ""}}
    put_many(api, table, items)
    console.open(table, filter=f"-1 < 0 AND s == '{AWKWARD}'\nAND t == \"it's\"", form="code")
    assert console.names() == ["hit"]
    for language in ["sheafdb", "sheaf"]:
        code = console.code(language)
        assert code.replace("\n", "").isprintable() and "s3cret" not in code
        assert ids_in(run_code(language, code)) == ["hit"]
    code = console.code("curl")
    assert names_of(json.loads(run_code("curl", code + "echo")[0])["Items"]) == ["hit"]
    console.press("Copy")
    expect(console.notices).to_have_text("Copied")
    assert console.page.evaluate("navigator.clipboard.readText()") == code
    console.drawer.get_by_role("radio", name="boto3").check()
    expect(console.drawer.get_by_role("status")).to_contain_text("only declared tables")


def test_copied_code_reads_only_the_open_partition(console, api, table):
    for month in [1, 2]:
        put_many(api, f"{table}month={month}/", {"a": {"id": f"m{month}"}})
    console.open(table + "month=2", filter="exists(id)", form="code")
    assert ids_in(run_here(console.code("sheafdb"))) == ["m2"]
    assert ids_in(run_code("sheaf", console.code("sheaf"))) == ["m2"]


@pytest.fixture
def orders(api, table):
    keys = {"name": "user", "type": "string"}, {"name": "n", "type": "long"}
    fields = [*keys, {"name": "status", "type": "string"}, {"name": "total", "type": "decimal"}]
    schema = {"fields": fields, "key": "user", "sortingKey": "n"}
    api.ok("CreateTable", table, Key=keys[0], SortingKey=keys[1], Schema=schema)
    for n in range(12):
        item = {"id": {"S": f"o{n}"}, "at": {"TS": f"{n}:500"}, "a.b": {"BOOL": n % 3 == 0}}
        item["doc"] = {"M": {"tags": {"L": [{"S": f"t{n % 4}"}]}}}
        if n < 10:
            item |= {"status": {"S": ["open", "paid"][n % 2]}, "total": {"DEC": f"{n * 7 % 10}.1"}}
        api.ok("PutItem", table, Key=[["ann", "o'\"b"][n // 8], str(n)], Item=item)
    create_index(api, table, "by_status", ["status"], ["total"], Include="*")
    return table


def run_here(code):
    """Starting Python and boto3 for each query would take most of the suite's time."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {})
    return output.getvalue().splitlines()


# Each query, and the request that boto3 should make for it.
QUERIES = [
    ({}, "scan"),
    ({"key": "o'\"b"}, "table.query"),
    ({"filter": "NOT exists(absent)"}, "scan"),
    ({"filter": "user == 'ann' AND 3 < n", "order": "n", "reverse": 1}, "ScanIndexForward"),
    ({"filter": "status == 'open' AND total > 2.1", "order": "total"}, "IndexName"),
    ({"filter": "status IN ('open', 'paid')", "order": "total", "reverse": 1}, "items.sort"),
    ({"filter": "user == 'ann' AND n > 1 AND n < 5"}, "scan"),
    ({"filter": "status != 'open' OR (`a.b` AND NOT (exists(total)) OR at <= 2:500)"}, "scan"),
    ({"filter": "doc.tags[0] == 't1' OR contains(doc['tags'], 't2') AND starts(id, 'o1')"}, "scan"),
]


def test_each_language_gives_the_consoles_rows(console, orders):
    for parameters, request in QUERIES:
        console.open(orders, form="code", **parameters)
        shown = [re.search(r"\bo\d+", " ".join(row))[0] for row in console.rows()]
        arranged = list if "order" in parameters else sorted
        assert shown and request in console.code("boto3")
        for language in ["boto3", "sheafdb", "sheaf"]:
            code = console.code(language)
            lines = run_code(language, code) if language == "sheaf" else run_here(code)
            assert arranged(ids_in(lines)) == arranged(shown), code
        console.press("Close")


def test_a_summary_is_copied_and_what_boto3_cannot_say_is_named(console, orders):
    summary = {"view": "summary", "group": "status", "measure": "sum", "of": "total"}
    console.open(orders, filter="n < 4", form="code", **summary)
    for language in ["sheafdb", "sheaf"]:
        lines = run_code(language, console.code(language))
        found = [re.findall(r"open|paid|[\d.]+", line) for line in lines]
        assert found == [["open", "2", "4.2"], ["paid", "2", "8.2"]]
    console.press("Close")
    console.open(orders, filter="n > 1 AND total * 2 > 5", form="code")
    console.drawer.get_by_role("radio", name="boto3").check()
    expect(console.drawer.get_by_role("status")).to_contain_text("cannot say total * 2.")


def random_filter(rng, depth=2):
    if depth and rng.random() < 0.7:
        left, right = (random_filter(rng, depth - 1) for _ in "lr")
        return rng.choice([f"{left} AND {right}", f"({left} OR {right})", f"NOT ({left})"])
    name, values = rng.choice(
        [
            ("user", ["'ann'", "''", "1"]),
            ("n", ["3", "2.5", "-1", "'3'"]),
            ("status", ["'open'", "'p'", "0"]),
            ("total", ["4.1", "decimal('7.10')", "1e1", "'x'"]),
            ("at", ["4:500", "0:0"]),
        ]
    )
    value, sign = rng.choice(values), rng.choice(["==", "==", "!=", "<", "<=", ">", ">="])
    tests = [f"{name} {sign} {value}", f"{value} {sign} {name}", f"{name} IN ({', '.join(values)})"]
    return rng.choice(tests)


def test_boto3_finds_the_rows_of_random_filters(console, api, orders):
    rng = random.Random(1)
    filters = [random_filter(rng) for _ in range(60)]
    console.open(orders)
    programs = console.page.evaluate(
        """async ([table, filters]) => {
            const { asBoto3 } = await import("/_/code/boto3.js");
            const shape = await (await import("/_/server/tables.js")).shapeOf(table);
            const selections = filters.map((FilterExpression) => ({ FilterExpression }));
            return selections.map((selection) => asBoto3({ table, shape, selection }));
        }""",
        [orders.strip("/").split("/"), filters],
    )
    for filter, code in zip(filters, programs, strict=True):
        found = [row["id"]["S"] for row in api.scan(orders, "Query", FilterExpression=filter)]
        assert sorted(ids_in(run_here(code))) == sorted(found), filter


def test_boto3_signs_with_a_stored_key_and_never_reads_another_container(
    console, new_console, server, api, monkeypatch
):
    table = "/users/people/"
    api.ok("CreateTable", table, Key={"name": "id", "type": "string"})
    api.ok("PutItem", table + "ann", Item={})
    console.open(table, form="code")
    console.drawer.get_by_role("radio", name="boto3").check()
    expect(console.drawer.get_by_role("status")).to_contain_text("Use a key for only users")

    key = api.ok("CreateKey", "/", Name="people", Role="read-only", Containers=["users"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key["KeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", key["SigningSecret"])
    other = new_console(server)
    other.open(table, form="code")
    other.sign_in(key["Key"])
    assert ids_in(run_here(other.code("boto3"))) == ["ann"]
