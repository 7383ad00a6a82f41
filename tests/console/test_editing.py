"""An edit keeps every value exact, and never overwrites another's change."""

import base64
import json
import re
import struct

from playwright.sync_api import expect
from wire import array, delete, get, put, read, typed_value, write


def floats(*numbers):
    return {"F32": base64.b64encode(struct.pack(f"<{len(numbers)}f", *numbers)).decode()}


DIGITS = "12345678901234567890.123456789012345678"
NESTED = [
    ({"N": "9007199254740993"}, "9007199254740993"),
    ({"N": "2.0"}, "2.0"),
    ({"N": "inf"}, '{"$double": "inf"}'),
    ({"DEC": "2"}, '{"$decimal": "2"}'),
    ({"DEC": "19.99"}, '{"$decimal": "19.99"}'),
    ({"DEC": DIGITS}, DIGITS),
    ({"S": '1 "2"\r'}, r'"1 \"2\"\r"'),
    ({"NULL": True}, "null"),
    ({"TS": "0:5"}, '{"$time": "1970-01-01T00:00:00.000000005Z"}'),
    ({"BS": ["AP8="]}, '{"$set": [{"$blob": "AP8="}]}'),
    (floats(0.1, float("-inf")), '{"$floats": [0.1, {"$double": "-inf"}]}'),
    ({"L": [{"N": "1"}]}, "[1]"),
    ({"M": {"$time": {"S": "noon"}}}, '{"$map": {"$time": "noon"}}'),
]

# Each value, its type in the editor, and its text there.
VALUES = {
    "highest": ({"N": "9223372036854775807"}, "int", "9223372036854775807"),
    "lowest": ({"N": "-9223372036854775808"}, "int", "-9223372036854775808"),
    "two": ({"N": "2.0"}, "double", "2.0"),
    "zero": ({"N": "-0.0"}, "double", "-0.0"),
    "nan": ({"N": "nan"}, "double", "nan"),
    "__proto__": ({"BOOL": False}, "bool", "false"),
    "blob": ({"B": "AP8="}, "blob", "AP8="),
    "time": ({"TS": "-1:1"}, "timestamp", "1969-12-31T23:59:59.000000001Z"),
    "far": ({"TS": "9223372036854775807:5"}, "timestamp", "9223372036854775807:5"),
    "lines": ({"S": " a\n\tb "}, "string", " a\n\tb "),
    "a`b": ({"S": "a\r\n\0"}, "JSON string", r'"a\r\n\u0000"'),
    "price": ({"DEC": DIGITS}, "decimal", DIGITS),
    "none": ({"NULL": True}, "null", "null"),
    "list": ({"L": [v for v, _ in NESTED]}, "list", f"[{', '.join(t for _, t in NESTED)}]"),
    "map": ({"M": {"__proto__": {"M": {}}}}, "map", '{"__proto__": {}}'),
    "words": ({"SS": ["1", "a"]}, "set", '["1", "a"]'),
    "sizes": ({"NS": ["0.1", DIGITS]}, "set", f"[0.1, {DIGITS}]"),
    "vector": (floats(0.1, -0.0, 3.4028235e38), "float array", "[0.1, -0, 3.4028235e+38]"),
    "ints": (typed_value(array("q", 2**63 - 1)), "int array", "[9223372036854775807]"),
    "doubles": (typed_value(array("d", 2, 1e-7)), "double array", "[2, 1e-7]"),
}
ITEM = {name: value for name, (value, _, _) in VALUES.items()}


def on_one_line(text):
    return re.sub(r"\n *", "", re.sub(r",\n *", ", ", text))


def stored(api, path):
    headers = {"X-v3io-function": "GetItem", "X-Sheaf-Types": "all"}
    members = json.dumps({"AttributesToGet": "*,__proto__"})
    return api.request("POST", path, members, headers).json["Item"]


def test_values_show_exactly_and_survive_the_removal_of_another(console, api, table):
    extra = typed_value(array("q", 2**63 - 1, -2))
    api.ok("PutItem", table + "a", Item=ITEM | {"extra": extra}, TimeToLive=1000)
    write(api, table + "a", b"body")
    console.open(table)
    shown = {"9223372036854775807", "2.0", "nan", "blob of 2 B", "[9223372036854775807, -2]"}
    shown |= {DIGITS, "null", '["1", "a"]', "[0.1, -0, 3.4028235e+38]"}
    assert shown <= set(console.rows()[0])
    console.follow("a")
    for name, (_, kind, text) in VALUES.items():
        assert console.field(f"Type of {name}").input_value() == kind
        shown = console.field(f"Value of {name}").input_value()
        assert (on_one_line(shown) if kind in ["list", "map", "set"] else shown) == text
    console.press("Remove extra")
    console.save()
    assert stored(api, table + "a") == ITEM
    assert read(api, table + "a") == b"body" and get(api, table + "a", "__expires_secs")


def test_an_item_that_never_expires_stays_so_when_an_attribute_is_removed(console, api, table):
    api.ok("SetTable", table, TimeToLive=1000)
    api.ok("PutItem", table + "a", Item={"x": {"N": "1"}, "y": {"N": "2"}}, TimeToLive=0)
    console.open(table, item="a")
    console.press("Remove x")
    console.save()
    assert get(api, table + "a", "*,__expires_secs") == {"y": 2}


def test_typed_values_are_stored_exactly(console, api, table):
    api.ok("PutItem", table + "a", Item=dict.fromkeys(VALUES, {"S": "old"}))
    console.open(table, item="a")
    for name, (_, kind, text) in VALUES.items():
        console.field(f"Value of {name}").fill(text)
        console.field(f"Type of {name}").select_option(kind)
    console.press("Add an attribute")
    for key in ["x", "Tab", "d", "Tab", "3"]:
        console.page.keyboard.press(key)
    console.save()
    assert stored(api, table + "a") == ITEM | {"x": {"N": "3.0"}}


def test_a_bad_value_is_refused_at_its_field_and_keys_are_fixed(console, api, table):
    api.ok("SetSchema", table, Schema={"fields": [{"name": "k", "type": "string"}], "key": "k"})
    put(api, table + "a", k="a", n=1)
    console.open(table, item="a")
    expect(console.field("Value of k")).not_to_be_editable()
    field = console.field("Value of n")
    for kind, text, advice in [
        ("int", "9223372036854775808", "64 bits"),
        ("int", "1.5", "whole number"),
        ("JSON string", '"a', "double quotes"),
        ("JSON string", r'"\ud800"', "surrogate pair"),
        ("decimal", "nan", "such as 19.99"),
        ("list", "[1, 2", "Write JSON"),
        ("map", "{1: 2}", "double quotes"),
        ("map", '{"a": 1, "a": 2}', "name once"),
        ("date", "2023-02-30", "a date such as"),
        ("set", '[1, "a"]', "all strings"),
        ("float array", "[1e39]", "smaller number"),
        ("timestamp", "2023-02-30", "a time such as"),
    ]:
        console.field("Type of n").select_option(kind)
        field.fill(text)
        console.press("Save")
        expect(console.alert).to_contain_text(advice)
        expect(field).to_be_focused()
    console.confirms = False
    console.page.keyboard.press("Escape")
    expect(field).to_have_value("2023-02-30")
    console.confirms = True
    console.page.keyboard.press("Escape")
    expect(console.drawer).to_be_hidden()
    assert get(api, table + "a") == {"k": "a", "n": 1}


def test_a_concurrent_change_is_neither_overwritten_nor_costs_the_edit(console, api, table):
    put(api, table + "a", n=0, gone=0, theirs=0)
    console.open(table, item="a")
    console.field("Value of n").fill("99")
    console.press("Remove gone")
    console.add_attribute("new", "x")
    for theirs, action in [(1, "Delete"), (2, "Save")]:
        put(api, table + "a", n=theirs, gone=0, theirs=theirs)
        console.press(action)
        expect(console.alert).to_contain_text("Someone changed")
        assert get(api, table + "a") == {"n": theirs, "gone": 0, "theirs": theirs}
        console.press("Reload, and keep my edits")
        expect(console.drawer).to_contain_text(f"It is now stored as {theirs}.")
    console.save()
    assert get(api, table + "a") == {"n": 99, "theirs": 2, "new": "x"}
    console.follow("a")
    console.save("Delete")
    expect(console.notices).to_have_text("Deleted a")
    assert get(api, table + "a") is None


def test_a_removal_is_not_repeated_on_a_value_that_the_user_has_not_seen(console, api, table):
    put(api, table + "a", n=0)
    console.open(table, item="a")
    console.press("Remove n")
    put(api, table + "a", n=1)
    console.press("Save")
    console.press("Reload, and keep my edits")
    expect(console.drawer.get_by_role("status")).to_contain_text("You removed this")
    expect(console.field("Value of n")).to_have_value("1")


def test_an_edit_outlives_the_deletion_of_its_item(console, api, table):
    put(api, table + "a", n=0, other=1)
    console.open(table, item="a")
    console.field("Value of n").fill("5")
    delete(api, table + "a")
    console.press("Save")
    console.press("Reload, and keep my edits")
    console.save("Store it again")
    assert get(api, table + "a") == {"n": 5, "other": 1}


def test_an_added_attribute_takes_its_columns_type(console, typed_api, table):
    columns = {"k": "string", "n": "long", "x": "double", "p": "decimal", "at": "timestamp"}
    fields = [{"name": name, "type": kind} for name, kind in columns.items()]
    typed_api.ok("CreateTable", table, Key=fields[0], Schema={"fields": fields, "key": "k"})
    put(typed_api, table + "a")
    put(typed_api, table + "b", loose=True)
    console.open(table, item="a")
    texts = {"n": "1200", "x": "2", "p": "19.99", "at": "1970-01-02", "loose": "false"}
    for name, text in texts.items():
        console.add_attribute(name, text)
    expect(console.drawer.get_by_role("status")).to_have_count(0)
    console.save()
    assert stored(typed_api, table + "a") == {
        "k": {"S": "a"},
        "n": {"N": "1200"},
        "x": {"N": "2.0"},
        "p": {"DEC": "19.99"},
        "at": {"TS": "86400:0"},
        "loose": {"BOOL": False},
    }


def test_a_change_of_type_or_of_digits_is_pointed_out(console, api, table):
    fields = [{"name": "k", "type": "string"}, {"name": "n", "type": "long"}]
    api.ok("SetSchema", table, Schema={"fields": fields, "key": "k"})
    put(api, table + "a", n=1, x=0.5, mixed=1)
    put(api, table + "b", mixed="one")
    console.open(table, item="a")
    for name in ["n", "mixed"]:
        console.field(f"Type of {name}").select_option("string")
    console.field("Value of x").fill("9007199254740993")
    console.add_attribute("unknown", "12")
    remarks = ["type is int. As string", "from int to string", "as 9007199254740992", "as text"]
    expect(console.drawer.get_by_role("status")).to_contain_text(remarks)
