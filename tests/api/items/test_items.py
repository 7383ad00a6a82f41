"""PutItem, UpdateItem and GetItem."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.utils import formatdate

import pytest
from harness import Api
from wire import (
    CONDITION_FALSE,
    ITEM_EXISTS,
    NOT_FOUND,
    VERIFIER,
    assert_invalid,
    delete,
    error_of,
    get,
    put,
    read,
    typed,
    version_of,
    write,
)

WRITES = [("PutItem", {"Item": typed(n=9)}), ("UpdateItem", {"UpdateExpression": "n=9"})]
each_write = pytest.mark.parametrize(("function", "change"), WRITES, ids=["put", "update"])


@each_write
def test_a_write_creates_the_item_and_answers_an_empty_200(api, table, function, change):
    reply = api.call(function, table + "k", **change)
    assert (reply.status, reply.body) == (200, b"")
    reply = api.call("GetItem", table + "k")
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json == {"Item": {"n": {"N": "9"}}}


@pytest.mark.parametrize(
    ("function", "members"),
    [
        ("PutItem", {}),
        ("PutItem", {"Item": {}}),
        ("UpdateItem", {}),
        ("UpdateItem", {"UpdateExpression": ""}),
    ],
)
def test_an_item_needs_no_attributes(api, table, function, members):
    api.ok(function, table + "k", **members)
    assert get(api, table + "k") == {}


def test_a_missing_item_and_a_directory_are_not_found(api, table):
    assert error_of(api.call("GetItem", table + "k")) == NOT_FOUND
    write(api, table + "directory/")
    assert error_of(api.call("GetItem", table + "k")) == NOT_FOUND
    assert error_of(api.call("GetItem", table + "directory")) == NOT_FOUND


@pytest.mark.parametrize(
    ("function", "mode", "expected"),
    [
        ("PutItem", None, {"b": 3}),
        ("PutItem", "CreateOrReplaceAttributes", {"a": 1, "b": 3, "__hidden": 0}),
        ("PutItem", "OverWriteAttributes", {"b": 3}),
        ("UpdateItem", None, {"a": 1, "b": 3, "__hidden": 0}),
        ("UpdateItem", "CreateOrReplaceAttributes", {"a": 1, "b": 3, "__hidden": 0}),
        ("UpdateItem", "OverWriteAttributes", {"b": 3}),
    ],
)
def test_update_modes_merge_or_replace_and_keep_the_body(api, table, function, mode, expected):
    write(api, table + "k", b"body")
    put(api, table + "k", a=1, b=2, __hidden=0)
    change = {"Item": typed(b=3)} if function == "PutItem" else {"UpdateExpression": "b=a+b"}
    api.ok(function, table + "k", UpdateMode=mode, **change)
    assert get(api, table + "k", "*,__hidden") == expected
    assert read(api, table + "k") == b"body"


@each_write
def test_create_new_item_only_comes_before_the_condition(api, table, function, change):
    api.ok(function, table + "new", UpdateMode="CreateNewItemOnly", **change)
    put(api, table + "old", n=1)
    for condition in ["", "1==2"]:
        members = {"UpdateMode": "CreateNewItemOnly", "ConditionExpression": condition}
        assert error_of(api.call(function, table + "old", **members, **change)) == ITEM_EXISTS
    assert (get(api, table + "new"), get(api, table + "old")) == ({"n": 9}, {"n": 1})


@each_write
@pytest.mark.parametrize("mode", ["OverwriteAttributes", "", 1])
def test_an_unknown_update_mode_is_refused(api, table, function, change, mode):
    assert_invalid(api.call(function, table + "k", UpdateMode=mode, **change), "UpdateMode")


@each_write
def test_a_false_condition_changes_nothing(api, table, function, change):
    reply = api.call(function, table + "k", ConditionExpression="n==1", **change)
    assert error_of(reply) == CONDITION_FALSE
    assert api.request("HEAD", table).status == 404

    put(api, table + "k", n=2)
    before = get(api, table + "k", "**")
    reply = api.call(function, table + "k", ConditionExpression="n==1", **change)
    assert error_of(reply) == CONDITION_FALSE
    assert get(api, table + "k", "**") == before


@each_write
@pytest.mark.parametrize("condition", ["", " ", "1==1", "not(exists(n))", "NOT exists(__name)"])
def test_a_true_condition_lets_a_write_create(api, table, function, change, condition):
    api.ok(function, table + "k", ConditionExpression=condition, **change)
    assert get(api, table + "k") == {"n": 9}


def test_the_alternate_runs_when_the_condition_is_false(api, table):
    def count(alternate):
        members = {"ConditionExpression": "exists(n)", "AlternateUpdateExpression": alternate}
        api.ok("UpdateItem", table + "k", UpdateExpression="n=n+1", **members)
        return get(api, table + "k")

    assert [count(""), count("n=10"), count("n=10")] == [{}, {"n": 10}, {"n": 11}]


@pytest.mark.parametrize(
    "members",
    [
        {"UpdateExpression": "a=1; b=missing+1"},
        {"UpdateExpression": "a=1; b=1/0"},
        {"UpdateExpression": "a=1; b=="},
        {"UpdateExpression": "a=1; __size=1"},
        {"UpdateExpression": "a=1", "ConditionExpression": "a = 1"},
        {"UpdateExpression": "a=1", "AlternateUpdateExpression": "a=nonsense(1)"},
        {"UpdateExpression": "a=1", "Item": typed(b=1)},
        {"UpdateExpression": 1},
    ],
    ids=str,
)
def test_a_failed_update_writes_nothing(api, table, members):
    assert_invalid(api.call("UpdateItem", table + "k", **members))
    assert api.request("HEAD", table).status == 404
    put(api, table + "k", a=0)
    assert_invalid(api.call("UpdateItem", table + "k", **members))
    assert get(api, table + "k") == {"a": 0}


def test_a_bad_condition_is_refused_before_the_item_is_read(api, table):
    put(api, table + "k")
    members = {"UpdateMode": "CreateNewItemOnly", "ConditionExpression": "n >"}
    assert_invalid(api.call("PutItem", table + "k", **members), "ConditionExpression")


def test_put_ignores_an_update_expression_and_update_merges_a_lone_item(api, table):
    api.ok("PutItem", table + "k", Item=typed(a=1), UpdateExpression="not even valid")
    api.ok("UpdateItem", table + "k", Item=typed(b=2))
    assert get(api, table + "k") == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (None, "a b"),
        ("", "a b"),
        ("*", "a b"),
        ("*,*", "a b"),
        ("a", "a"),
        ("A", ""),
        ("absent", ""),
        (" b , a ,a,absent", "a b"),
        ("*,a,__name", "__name a b"),
        ("__hidden", "__hidden"),
    ],
)
def test_attributes_to_get_selects_each_attribute_once(api, table, selection, expected):
    put(api, table + "k", a=1, b=2, __hidden=3)
    reply = api.call("GetItem", table + "k", AttributesToGet=selection)
    assert sorted(reply.json["Item"]) == expected.split()
    assert reply.body.count(b'"a"') <= 1
    assert VERIFIER in reply.headers


def test_every_reply_about_an_object_carries_its_version(api, table):
    def check(reply):
        stat = get(api, table + "k", "**")
        assert version_of(reply) == (stat["__mtime_secs"], stat["__mtime_nsecs"])
        assert reply.headers["Last-Modified"] == formatdate(stat["__mtime_secs"], usegmt=True)

    for function in ["PutItem", "UpdateItem", "GetItem"]:
        check(api.call(function, table + "k"))
    for method in ["PUT", "GET", "HEAD"]:
        check(api.request(method, table + "k"))


def test_the_verifier_is_a_condition_that_holds_once(api, table):
    verifier = api.call("PutItem", table + "k").headers[VERIFIER]
    api.ok("UpdateItem", table + "k", ConditionExpression=verifier)
    reply = api.call("UpdateItem", table + "k", ConditionExpression=verifier)
    assert error_of(reply) == CONDITION_FALSE


def test_every_write_raises_mtime_even_across_a_delete(api, table):
    replies = []
    for _ in range(20):
        replies += [api.call("PutItem", table + "k"), api.call("UpdateItem", table + "k")]
        replies += [write(api, table + "k", b"x"), write(api, table + "k", append=True)]
        delete(api, table + "k")
    versions = [version_of(reply) for reply in replies]
    assert versions == sorted(set(versions))


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match", "If-Modified-Since"])
def test_http_preconditions_are_ignored_on_reads_and_refused_on_writes(api, table, header):
    def request(method, function=None):
        headers = {header: "*"} | ({"X-v3io-function": function} if function else {})
        return api.request(method, table + "k", None, headers)

    before = write(api, table + "k", b"body")
    assert request("GET").body == b"body"
    assert request("HEAD").status == request("PUT", "GetItem").status == 200
    for write_request in [("PUT",), ("DELETE",), ("PUT", "PutItem"), ("PUT", "UpdateItem")]:
        assert_invalid(request(*write_request), header)
    assert version_of(api.request("GET", table + "k")) == version_of(before)


def test_concurrent_updates_of_one_item_are_atomic(api, table):
    def work(worker):
        with closing(Api(api.url, api.access_key)) as own:
            claim = own.call("PutItem", table + "lock", UpdateMode="CreateNewItemOnly")
            for _ in range(50):
                expression = f"n=if_not_exists(n,0)+1; w{worker}=if_not_exists(w{worker},0)+1"
                own.ok("UpdateItem", table + "k", UpdateExpression=expression)
        return claim.status

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(work, range(8))) == [200] + [400] * 7
    assert get(api, table + "k") == {"n": 400} | {f"w{worker}": 50 for worker in range(8)}
