"""Declared tables: their definition, their keys of any content, and lookups."""

from playwright.sync_api import expect
from wire import plain, typed

KEYS = ["ann@shop.example", "..", "a/b %41 'c\" <img src=x>", "é" * 1000]


def create(api, table, sorting_type="long", **members):
    keys = {"name": "e-mail", "type": "string"}, {"name": "n", "type": sorting_type}
    api.ok("CreateTable", table, Key=keys[0], SortingKey=keys[1], **members)


def find(console, key, sorting_key=""):
    console.field("Key").fill(key)
    console.field("Sorting key").fill(sorting_key)
    console.press("Find by key")


def test_an_item_with_any_key_is_found_edited_and_deleted(console, api, table):
    create(api, table, PartitionBy=[{"name": "month", "type": "long"}])
    partition = table + "month=3/"
    for key in KEYS:
        for n in ["10", "9"]:
            api.ok("PutItem", partition, Key=[key, n], Item=typed(a=1, b=2))
    console.open(table)
    assert console.field("Definition").locator("li").all_text_contents() == [
        "declared table",
        "key e-mail (string)",
        "sorting key n (long)",
        "partitioned by month (long)",
    ]
    for key in KEYS:
        find(console, key)
        expect(console.field("Plan")).to_contain_text("range scan")
        assert [row[2] for row in console.rows()] == ["9", "10"]
        find(console, key, "10")
        expect(console.field("Plan")).to_contain_text("lookup")
        console.page.locator("#row-0").click()
        expect(console.field("Value of e-mail")).to_have_value(key)
        for name in ["e-mail", "n", "month"]:
            expect(console.field(f"Value of {name}")).not_to_be_editable()
        console.field("Value of a").fill("5")
        console.press("Remove b")
        console.save()
        item = plain(api.ok("GetItem", partition, Key=[key, "10"])["Item"])
        assert item == {"e-mail": key, "n": 10, "month": 3, "a": 5}
    console.page.locator("#row-0").click()
    console.save("Delete")
    expect(console.page.get_by_text("No item matches.")).to_be_visible()


def test_a_key_is_read_as_its_type(console, api, table):
    create(api, table, "timestamp")
    api.ok("PutItem", table, Key=["ann", {"TS": "3600:0"}], Item={})
    console.open(table)
    find(console, "ann", "noon")
    message = console.field("Sorting key").evaluate("(field) => field.validationMessage")
    assert "a time such as" in message
    find(console, "ann", "1970-01-01 02:00+01:00")
    assert [row[1:] for row in console.rows()] == [["ann", "1970-01-01T01:00:00Z"]]


def test_a_binary_key_is_found_by_the_text_that_the_grid_shows(console, api, table):
    create(api, table, "binary")
    for blob in ["AP8=", "aGk="]:
        api.ok("PutItem", table, Key=["ann", {"B": blob}], Item={})
    console.open(table)
    find(console, "ann", console.rows()[0][2])
    expect(console.field("Plan")).to_contain_text("lookup")
    assert [row[2] for row in console.rows()] == ["AP8="]


def test_the_layout_links_to_a_whole_keys_items(console, api, table):
    create(api, table)
    for key in ["a.b", "a.b.c"]:
        api.ok("PutItem", table, Key=[key, "1"], Item={})
    console.open(table, view="layout")
    console.follow("a.b")
    assert [row[1] for row in console.rows()] == ["a.b"]
