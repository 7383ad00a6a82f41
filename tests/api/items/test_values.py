"""Attribute values and names, and the JSON that carries them."""

import math
import random
import re
import struct

import pytest
from wire import array, assert_invalid, get, put, typed


def round_trip(api, table, value):
    api.ok("PutItem", table + "k", Item={"a": value})
    return api.ok("GetItem", table + "k")["Item"]["a"]


def put_text(api, path, body, **headers):
    return api.request("PUT", path, body, {"X-v3io-function": "PutItem", **headers})


@pytest.mark.parametrize(
    "value",
    [
        {"S": ""},
        {"S": "1"},
        {"S": 'é🌾"\\/\x00\x1f\x7f\n\u2028'},
        {"N": "0"},
        {"N": "9223372036854775807"},
        {"N": "-9223372036854775808"},
        {"N": "0.1"},
        {"N": "-0.0"},
        {"BOOL": True},
        {"BOOL": False},
        {"B": ""},
        {"B": "AP/+"},
        {"B": "AQ=="},
        {"B": "MEGrAAEAAAAIAAAABQEAAAAAAAAAAPg/"},
        {"TS": "5:20"},
        {"TS": "-2:999999999"},
        {"TS": "9223372036854775807:0"},
    ],
    ids=ascii,
)
def test_a_value_comes_back_as_it_was_sent(api, table, value):
    assert round_trip(api, table, value) == value


@pytest.mark.parametrize(
    ("sent", "printed"),
    [
        ("007", "7"),
        ("2.0", "2.0"),
        ("2E+00", "2.0"),
        ("1.50", "1.5"),
        (12, "12"),
        (12.0, "12.0"),
        ("inf", "inf"),
        ("+Inf", "inf"),
        ("INFINITY", "inf"),
        ("-Inf", "-inf"),
        ("NaN", "nan"),
        ("-nan", "nan"),
    ],
)
def test_a_number_is_printed_as_a_string_that_keeps_its_type(api, table, sent, printed):
    assert round_trip(api, table, {"N": sent}) == {"N": printed}


def test_doubles_come_back_exact_and_shortest(api, table):
    def digits(text):
        return re.sub(r"[eE].*|\D", "", text).strip("0")

    doubles = struct.unpack("<2000d", random.Random(1).randbytes(16000))
    doubles += (1e-07, 1e15, 1e16, 1e22, 5e-324, 1.7976931348623157e308, 100.0)
    sent = {f"d{index}": x for index, x in enumerate(doubles) if math.isfinite(x)}
    put(api, table + "k", **sent)
    item = api.ok("GetItem", table + "k")["Item"]
    for name, double in sent.items():
        text = item[name]["N"]
        assert float(text) == double and re.search("[.eE]", text)
        assert len(digits(text)) == len(digits(repr(double)))


@pytest.mark.parametrize(
    "value",
    [
        {},
        "text",
        {"S": "a", "N": "1"},
        {"s": "a"},
        {"S": 1},
        *({"N": text} for text in ["", "x", "1x", " 1", "1 ", "0x10", "1e", "--1", "1,5", True]),
        {"N": "9223372036854775808"},
        {"N": "-9223372036854775809"},
        {"N": 2**63},
        {"BOOL": "true"},
        {"BOOL": 1},
        *({"B": text} for text in ["A", "AQ", "A!==", "AQID\nAQID", "AP_-", "AQ==AQ=="]),
        *({"TS": text} for text in ["5", "5:", ":5", "5:-1", "5:1000000000", "5.5:0", "1:2:3"]),
    ],
    ids=str,
)
def test_a_malformed_value_is_refused_by_name(api, table, value):
    assert_invalid(
        api.call("PutItem", table + "k", Item={"culprit": value, **typed(a=1)}), "culprit"
    )
    assert get(api, table + "k") is None


@pytest.mark.parametrize("name", ["max", "and", "1st", "a b", "a.b-c", "é🌾", 'q"\\', "_"])
def test_an_attribute_name_is_nearly_any_text(api, table, name):
    put(api, table + "k", **{name: 1})
    api.ok("UpdateItem", table + "k", UpdateExpression=f"`{name}` = `{name}` + 1")
    assert get(api, table + "k") == get(api, table + "k", name) == {name: 2}


@pytest.mark.parametrize("name", ["", "a,b", "a*", "a\nb", "a\x00"], ids=ascii)
def test_a_bad_attribute_name_is_refused(api, table, name):
    assert_invalid(api.call("PutItem", table + "k", Item=typed(**{name: 1})), "attribute name")


def test_attribute_names_are_case_sensitive_and_have_no_fixed_type(api, table):
    put(api, table + "one", a=1, A="text")
    put(api, table + "two", a=b"bytes")
    assert get(api, table + "one") == {"a": 1, "A": "text"}
    assert get(api, table + "two") == {"a": b"bytes"}


def test_expressions_read_and_build_the_array_layout(api, table):
    put(api, table + "k", ints=array("q", 1, -2), empty=array("d"))
    update = "ints[0]=ints[1]*2; built=init_array(2,'double',1.5); n=length(empty)"
    api.ok("UpdateItem", table + "k", UpdateExpression=update)
    expected = {"ints": array("q", -4, -2), "built": array("d", 1.5, 1.5), "n": 0}
    assert get(api, table + "k", "ints,built,n") == expected


def test_a_blob_that_is_nearly_an_array_stays_a_blob(api, table):
    blob = array("q", 1) + b"!"
    put(api, table + "k", a=blob)
    assert_invalid(api.call("UpdateItem", table + "k", UpdateExpression="a[0]=2"))
    assert get(api, table + "k") == {"a": blob}


def test_every_json_escape_is_understood(api, table):
    body = r'{"Item":{"\u0073":{"S":"\/\u003c\ud83c\udf3e\b\f\n\r\té"},"b":{"B":"AP\/+"}}}'
    assert put_text(api, table + "k", body.encode()).status == 200
    assert get(api, table + "k") == {"s": "/<🌾\b\f\n\r\té", "b": b"\x00\xff\xfe"}


@pytest.mark.parametrize("content_type", ["text/plain", "application/x-www-form-urlencoded"])
def test_content_type_is_ignored(api, table, content_type):
    put_text(api, table + "k", '{"Item":{"n":{"N":"1"}}}', **{"Content-Type": content_type})
    assert get(api, table + "k") == {"n": 1}


def test_an_empty_body_is_an_empty_object(api, table):
    assert put_text(api, table + "k", b"").status == 200
    assert get(api, table + "k") == {}


def test_unknown_and_null_parameters_are_ignored(api, table):
    nulls = dict.fromkeys(["Key", "TableName", "ConditionExpression", "UpdateMode"])
    api.ok("PutItem", table + "k", Item=typed(n=1), item=typed(n=2), Extra=[{}], **nulls)
    assert get(api, table + "k") == {"n": 1}


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b'"text"',
        b"{} {}",
        b'{"Item":{},}',
        b'{"Item":[]}',
        b'{"TableName":5}',
        b'{"Item":{"s":{"S":"\xff"}}}',
        b'{"Item":{"s":{"S":"\\ud83c"}}}',
        b'{"Item":{"s":{"S":"line\nbreak"}}}',
        b"\x00",
    ],
)
def test_malformed_json_is_refused(api, table, body):
    assert_invalid(put_text(api, table + "k", body))
    assert get(api, table + "k") is None
