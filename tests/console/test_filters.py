"""Filters: their rows, plans and mistakes."""

import json

from playwright.sync_api import expect
from wire import put, put_many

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


ACCOUNT = {
    "owner": {"S": "ann"},
    "balance": {"N": "1200"},
    "opened": {"S": "2019-03-14"},
    "seen": {"TS": "1714979289:500000000"},
    "active": {"BOOL": True},
    "e-mail": {"S": "a@b"},
    "note": {"NULL": True},
}
# Each filter, what the console says of it, and the filter that its button runs.
MISTAKES = [
    ("owner == ann", "If it is text, put it in quotes", "owner == 'ann'"),
    ("ownr == 'ann'", "No item has an attribute “ownr”. Did you mean", "owner == 'ann'"),
    (
        "balance == '1200'",
        "numbers in a sample of the items, but '1200' is text",
        "balance == 1200",
    ),
    ("'1' < balance", "holds numbers", "1 < balance"),
    ("seen == '2024-05-06T07:08:09.5Z'", "holds times", "seen == 1714979289:500000000"),
    ("seen == 2024-05-06T07:08:09.5Z", "seconds:nanoseconds", "seen == 1714979289:500000000"),
    ("seen > 2024-05-06", "is a subtraction", "seen > 1714953600:0"),
    ("opened == 2019-03-14", "is a subtraction", "opened == '2019-03-14'"),
    ("active IN ('True')", "holds true or false", "active IN (true)"),
    ("e-mail == 'a@b'", "needs backticks", "`e-mail` == 'a@b'"),
    ("\"owner\" == 'ann'", "Quotes make this text", "owner == 'ann'"),
    ("owner == 'Ann '", "an item has “ann”", "owner == 'ann'"),
    ("note == null", "isnull()", "isnull(note)"),
    ("colour > 1", "There are active, balance", None),
    ("starts(balance, '1')", "searches text", None),
    ("balance", "not a test", None),
    ("balance > 5 AND active AND balance <= 5", "both this and balance > 5", None),
]


def test_a_filter_that_cannot_match_says_why_and_offers_one_that_does(console, api, table):
    api.ok("PutItem", table + "a", Item=ACCOUNT)
    console.open(table)
    for filter, advice, mended in MISTAKES:
        console.run(filter)
        expect(console.alert).to_contain_text(advice)
        assert console.alert.get_by_role("button").count() == bool(mended), filter
        if mended:
            console.alert.get_by_role("button").press("Enter")
            console.settle()
            assert console.field("Filter").input_value() == mended
            assert console.names() == ["a"]


def test_a_sound_filter_gets_no_advice_and_a_dead_branch_does(console, api, table):
    api.ok("PutItem", table + "a", Item=ACCOUNT)
    put_many(api, table, {f"k{n}": {"mixed": "one" if n % 2 else 1} for n in range(300)})
    put(api, table + "z", rare=1)
    console.open(table)
    for filter in [
        "owner == 'bob' AND -balance * 2 >= decimal('1') AND NOT (seen < 5:0 OR active)",
        "rare == 2 OR mixed == 'two' OR mixed == 2",
        "NOT exists(never) AND __mtime_secs > 0 AND balance >= 1200 AND balance <= 1200",
    ]:
        console.run(filter)
        assert console.alert.count() == 0, filter
    console.run("balance > 1 OR balanse > 1")
    expect(console.alert).to_contain_text("Did you mean “balance”?")
    assert console.names() == ["a"]


def test_the_schema_tells_how_a_date_is_spelt(console, api, table):
    api.ok("CreateTable", table, Key={"name": "day", "type": "date"})
    console.open(table, filter="day == '14/03/2019'")
    expect(console.alert).to_contain_text("holds dates")


def test_short_and_empty_pages_of_a_query_are_shown_as_one(console, api, table):
    put_many(api, table, {name: {"n": 1} for name in "abcde"})
    markers_seen, rows_read = set(), []

    def cut_pages(route):
        """The server ends a page early only after a million rows, so this does it instead."""
        query = route.request.post_data_json
        marker = query.get("Marker")
        if marker and marker not in markers_seen:
            markers_seen.add(marker)
            empty = {"Items": [], "LastItemIncluded": "FALSE", "NextMarker": marker}
            return route.fulfill(json=empty)
        reply = route.fetch(post_data=json.dumps(query | {"Limit": 2}))
        rows_read.append(int(reply.headers["x-sheaf-rows-read"]))
        route.fulfill(response=reply)

    with console.intercepting("Query", cut_pages):
        console.open(table, filter="n == 1")
    assert console.names() == list("abcde") and len(markers_seen) == 2
    expect(console.field("Plan")).to_contain_text(f"{sum(rows_read)} rows read")
