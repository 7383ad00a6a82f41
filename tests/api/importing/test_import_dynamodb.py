"""`sheaf import` of DynamoDB's JSON."""

import gzip
import json

import pytest
from import_harness import ImportedTable

KEY = ("--key", "id")
DIGITS = "1234567890123456789012345678901234567.8"

ITEMS = [
    {
        "id": {"N": "1"},
        "price": {"N": "19.99"},
        "count": {"N": "3"},
        "day": {"S": "2024-01-31"},
        "bytes": {"B": "AAH/"},
        "ok": {"BOOL": True},
        "names": {"SS": ["a", "b"]},
        "sizes": {"NS": ["0.1", DIGITS]},
        "keys": {"BS": ["AA==", "AQ=="]},
        "list": {"L": [{"N": "1"}, {"N": "2"}]},
        "map": {"M": {"N": {"N": "0.1"}, "$time": {"M": {"$time": {"S": "noon"}}}}},
        "mixed": {"S": "12"},
        "nothing": {"NULL": True},
    },
    {
        "id": {"N": "2"},
        "price": {"N": DIGITS},
        "count": {"NULL": True},
        "day": {"S": ""},
        "list": {"L": []},
        "mixed": {"N": str(2**64)},
    },
]
STORED = [
    ITEMS[0]
    | {
        "price": {"DEC": "19.99"},
        "map": {"M": {"N": {"DEC": "0.1"}, "$time": {"M": {"$time": {"S": "noon"}}}}},
    },
    ITEMS[1] | {"price": {"DEC": DIGITS}, "mixed": {"DEC": str(2**64)}},
]


@pytest.fixture
def t(sheaf, typed_api, table, tmp_path):
    return ImportedTable(sheaf, typed_api, table, tmp_path)


def export_of(*items):
    return "".join(json.dumps({"Item": item}, separators=(",", ":")) + "\n" for item in items)


def column_of(*values):
    return export_of(*({"id": {"N": str(i)}, "v": value} for i, value in enumerate(values)))


def reply_of(items, **options):
    reply = {"Items": items, "Count": len(items), "ScannedCount": 2, "ConsumedCapacity": None}
    return json.dumps(reply | {"LastEvaluatedKey": {"Items": {"S": '"Items":['}}}, **options)


FILES = {
    "export": export_of(*ITEMS),
    "export with a mark and crlf": "\ufeff" + export_of(*ITEMS).replace("\n", "\r\n"),
    "export's files joined": b"".join(
        gzip.compress(export_of(*items).encode()) for items in (ITEMS[:1], [], ITEMS[1:])
    ),
    "export spread over lines": "\n".join(json.dumps({"Item": i}, indent=2) for i in ITEMS),
    "export as an array": json.dumps([{"Item": item} for item in ITEMS]),
    "scan": reply_of(ITEMS, indent=4),
    "scan with sorted members": reply_of(ITEMS, sort_keys=True),
    "pages of a scan": "\n".join(reply_of(page) for page in ([], ITEMS[:1], ITEMS[1:])),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_every_value_keeps_its_type_and_its_digits(t, content):
    t.load(content, *KEY, name="data")
    assert sorted(t.items(), key=lambda item: item["id"]["N"]) == STORED
    scalars = {"id": "long", "price": "decimal", "count": "long", "day": "string"}
    scalars |= {"bytes": "binary", "ok": "boolean"}
    assert t.types() == dict.fromkeys(ITEMS[0], "json") | scalars


def test_bare_items_need_the_flag(t):
    content = "\n".join(map(json.dumps, ITEMS))
    t.follows(content, ["--format dynamodb"], *KEY)
    assert t.stored("price") == [item["price"] for item in STORED]


def test_a_number_goes_by_its_value(t):
    t.load(column_of({"N": "1.0"}, {"N": "1E+2"}, {"N": "-0"}), *KEY)
    assert t.stored("v") == [{"N": "1"}, {"N": "100"}, {"N": "0"}]


@pytest.mark.parametrize(
    ("value", "key"),
    [({"B": "AC8u"}, {"B": "AC8u"}), ({"N": DIGITS}, {"DEC": DIGITS}), ({"S": "1"}, {"S": "1"})],
)
def test_a_key_has_any_of_dynamodbs_key_types(t, value, key):
    t.load(column_of(value), "--key", "v")
    assert t.stored("v") == [key]


def test_a_later_file_widens_numbers_and_turns_nothing_into_text(t):
    t.load(export_of({"id": {"N": "0"}, "n": {"N": "1"}, "s": {"S": "a"}}), *KEY)
    t.load(export_of({"id": {"N": "1"}, "n": {"N": "0.1"}, "s": {"NULL": True}}))
    assert t.types()["n"] == "decimal"
    assert (t.stored("n")[1], t.stored("s")[1]) == ({"DEC": "0.1"}, {"NULL": True})
    assert "'5' is not a string" in t.refuses(export_of({"id": {"N": "2"}, "s": {"N": "5"}}))


@pytest.mark.parametrize(
    ("first", "text"),
    [({"N": "1"}, "2"), ({"N": "0.5"}, "NA"), ({"BOOL": True}, "no"), ({"B": "AA=="}, "abcd")],
)
def test_a_later_file_turns_text_into_nothing_else(t, first, text):
    t.load(export_of({"id": {"N": "0"}, "v": first}), *KEY)
    assert "is a string and not" in t.refuses(export_of({"id": {"N": "1"}, "v": {"S": text}}))


def test_a_later_file_keeps_its_own_spelling_of_a_name(t):
    t.load(export_of({"id": {"N": "0"}, "userId": {"N": "1"}}), *KEY)
    t.load(export_of({"id": {"N": "1"}, "user_id": {"N": "2"}}))
    assert t.rows() == [{"id": 0, "userId": 1}, {"id": 1, "user_id": 2}]


def test_a_flag_converts_a_column(t):
    item = {"id": {"N": "0"}, "at": {"S": "1970-01-01T00:00:01Z"}, "e": {"L": [{"N": "0.5"}]}}
    t.load(export_of(item), *KEY, "--type", "at=timestamp,e=float[]")
    assert (t.stored("at"), t.stored("e")) == ([{"TS": "1:0"}], [{"F32": "AAAAPw=="}])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (column_of({"N": "1" * 39}), "38"),
        (column_of({"N": "ten"}), "the attribute 'v'"),
        (column_of({"N": 1}), "an N value is in quotes"),
        (column_of({"L": [{"X": "1"}]}), "'X' is not a type"),
        (column_of({"SS": []}), "empty"),
        (column_of({"B": "!"}), "base64"),
        (column_of({"S": "a", "N": "1"}), "exactly one type"),
        (column_of("bare"), "pass --format jsonl"),
        ('{"Item": {"id": {"N": "1"}}, "more": 1}', "pass --format jsonl"),
        ('{"Item": {"id": {"N": "1"}}, "Item": {}}', "this is not an object like"),
        ("{}", "this is not an object like"),
        ('{"Item": {"id": {"N": "1"}}', "malformed JSON"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_item_is_located(t, line, message):
    messages = t.refuses(export_of({"id": {"N": "7"}}) + line, *KEY)
    assert "line 2: " in messages and message in messages


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"Metadata":{"WriteTimestampMicros":{"N":"1"}},"Keys":{}}', "incremental export"),
        ("$ion_1_0 {Item:{id:1.}}", "DYNAMODB_JSON"),
        ("# orders\n" + export_of(*ITEMS), "line 1: "),
        (reply_of(ITEMS).split("}], ")[0] + "}", "cut short"),
    ],
    ids=["incremental", "ion", "title", "cut short"],
)
def test_other_output_of_dynamodb_is_named(t, content, message):
    assert message in t.refuses(content, *KEY, name="data.json")


def test_plain_json_that_resembles_an_export_can_be_read_as_it_is(t):
    t.follows('{"Item": {"size": {"S": 1}}, "id": 1}\n', ["--format jsonl"], *KEY)
    assert t.rows() == [{"Item": {"size": {"S": 1}}, "id": 1}]
