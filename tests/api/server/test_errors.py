"""The text of error bodies, which clients search instead of parsing."""

import pytest
from wire import assert_invalid, put, typed

SEARCHED = ["ErrorCode", "16777244", "369098809"]


def counts(reply):
    return [reply.body.count(text.encode()) for text in SEARCHED]


def test_a_missing_item_has_the_plain_body(api, table):
    expected = {"ErrorCode": -2, "ErrorMessage": "No such file or directory"}
    assert api.call("GetItem", table + "k").json == expected


def test_a_false_condition_names_one_code(api, table):
    condition = "ErrorCode == 369098809"
    assert counts(api.call("PutItem", table + "k", ConditionExpression=condition)) == [1, 1, 0]


def test_item_exists_nests_a_second_code(api, table):
    path = table + "ErrorCode16777244"
    put(api, path)
    reply = api.call("PutItem", path, UpdateMode="CreateNewItemOnly")
    assert counts(reply) == [2, 0, 1]
    assert reply.json["Cause"] == {"ErrorCode": -17, "ErrorMessage": "File exists"}


@pytest.mark.parametrize("text", [*SEARCHED, "ErrorCodeErrorCode", "1677724416777244"])
def test_quoted_input_never_looks_like_another_error(api, table, text):
    quoting = [
        api.call("PutItem", table + "k", Item={text: {"N": "x"}}),
        api.call("PutItem", table + "k", UpdateMode=text),
        api.call("UpdateItem", table + "k", UpdateExpression=f"a = `{text}` + 1"),
        api.call(text, table + "k"),
    ]
    for reply in quoting:
        assert_invalid(reply, text)
    put(api, f"{table}{text}/k")
    others = [api.request("GET", f"/{text}/k"), api.request("DELETE", f"{table}{text}/")]
    for reply in quoting + others:
        assert counts(reply) == [1, 0, 0], reply.body


@pytest.mark.parametrize("padding", range(4))
def test_long_input_is_quoted_briefly_and_in_whole_characters(api, table, padding):
    item = typed(**{"x" * padding + "🌾" * 10_000: 1})
    reply = api.call("PutItem", table + "k", Item=item)
    assert_invalid(reply, "🌾")
    assert len(reply.body) < 2000


def test_a_syntax_error_says_where(api, table):
    body = '{"Item": {"n": ?}}'
    assert_invalid(api.request("PUT", table + "k", body, {"X-v3io-function": "PutItem"}), "15")
    reply = api.call("UpdateItem", table + "k", UpdateExpression="first = 1; second = * 2")
    assert_invalid(reply, "UpdateExpression", "expected", "*")
