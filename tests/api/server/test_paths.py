"""How a request picks its operation and its target."""

import pytest
from wire import (
    NO_CONTAINER,
    NOT_FOUND,
    NOT_IMPLEMENTED,
    assert_invalid,
    delete,
    error_of,
    get,
    listing,
    names_of,
    objects_in,
    put,
    read,
    typed,
    write,
    xml_of,
)


@pytest.mark.parametrize("method", ["PUT", "POST"])
def test_put_and_post_are_equivalent(api, table, method):
    item = '{"Item": {"n": {"N": "1"}}}'
    assert api.request(method, table + "k", item, {"X-v3io-function": "PutItem"}).status == 200
    assert api.request(method, table + "file", b"bytes").status == 200
    assert get(api, table + "k") == {"n": 1}
    assert read(api, table + "file") == b"bytes"


@pytest.mark.parametrize("method", ["PATCH", "OPTIONS", "TRACE", "BREW"])
def test_other_methods_are_refused(api, table, method):
    assert_invalid(api.request(method, table + "k"), method)


@pytest.mark.parametrize("target", ["/", "/bigdata", "/bigdata/", "/bigdata//"])
def test_an_object_write_needs_a_name(api, target):
    assert_invalid(api.request("PUT", target, b"bytes"))


def test_an_unknown_function_never_becomes_an_object_write(api, table):
    for function in ["PutItems", "Nonsense", ""]:
        assert_invalid(api.call(function, table + "k"), function)
    assert read(api, table + "k") is None


@pytest.mark.parametrize("function", ["ObjectSet", "OosRun", "PutChunk"])
def test_internal_functions_are_not_implemented(api, table, function):
    assert error_of(api.call(function, table + "s")) == NOT_IMPLEMENTED
    assert api.request("HEAD", table).status == 404


def test_get_cluster_md_needs_no_body(api):
    reply = api.request("PUT", "/bigdata", None, {"X-v3io-function": "GetClusterMD"})
    assert (reply.status, reply.json) == (200, {"NumberOfVNs": 4})


def test_head_tells_whether_a_container_exists(api):
    for container in ["bigdata", "users", "projects"]:
        assert api.request("HEAD", f"/{container}").status == 200
    assert api.request("HEAD", "/absent").status == 404


def test_an_unknown_container_is_never_created(api):
    replies = [
        api.request("PUT", "/absent/file", b"x"),
        api.request("PUT", "/absent/directory/"),
        api.call("PutItem", "/absent/t/k"),
        api.call("UpdateItem", "/absent/t/k"),
        api.call("GetItem", "/absent/t/k"),
        api.call("GetItems", "/absent/t/"),
        api.request("DELETE", "/absent/file"),
        api.request("GET", "/absent/file"),
        api.request("GET", "/absent"),
        api.request("GET", "/987654/file"),
    ]
    assert [error_of(reply) for reply in replies] == [NO_CONTAINER] * len(replies)


def test_a_container_answers_to_its_id(api, table, table_name):
    buckets = xml_of(api.request("GET", "/")).find("Buckets")
    container_id = buckets.findtext("Bucket[Name='bigdata']/Id")
    put(api, f"/{container_id}/{table_name}/k", n=1)
    assert get(api, table + "k") == {"n": 1}


def test_containers_keep_separate_trees(api, table, table_name):
    put(api, f"/users/{table_name}/k", n=1)
    assert get(api, table + "k") is None


def test_repeated_slashes_collapse(api, table, table_name):
    put(api, f"//bigdata///{table_name}//k", n=1)
    assert get(api, table + "k") == {"n": 1}
    assert names_of(api.scan(f"//bigdata/{table_name}//")) == ["k"]


@pytest.mark.parametrize(
    ("escaped", "name"),
    [
        ("a%20b", "a b"),
        (".%23schema", ".#schema"),
        (".schema", ".schema"),
        ("...", "..."),
        ("day=1:2", "day=1:2"),
        ("a+b", "a+b"),
        ("a%2Bb", "a+b"),
        ("%2541", "%41"),
        ("%c3%a9%F0%9F%8C%BE", "é🌾"),
        ("a%09b%0Ac%0Dd", "a\tb\nc\rd"),
        ("a%3Fb", "a?b"),
        ("%3C%26%22%27%5C%3E", "<&\"'\\>"),
    ],
)
def test_a_name_is_decoded_once(api, table, table_name, escaped, name):
    assert api.request("PUT", table + escaped, b"x").status == 200
    assert names_of(api.scan(table)) == [name]
    assert objects_in(listing(api, table_name)) == [f"{table_name}/{name}"]


def test_an_escaped_slash_is_a_separator(api, table):
    assert api.request("PUT", table + "a%2Fb", b"x").status == 200
    assert names_of(api.scan(table + "a/")) == ["b"]


@pytest.mark.parametrize(
    "path",
    "a% a%4 a%zz . .. ./k ../k a/../k %2E%2E/k a%00 a%01 a%1F %FF %C3 %ED%A0%80 %C0%AF "
    "%EF%BF%BE %EF%BF%BF".split(),
)
def test_a_bad_name_is_refused(api, table, path):
    assert_invalid(api.request("PUT", table + path, b"x"))
    assert_invalid(api.request("GET", table + path))
    assert api.request("HEAD", table).status == 404


def test_a_write_creates_parents_that_outlive_it(api, table):
    put(api, table + "a/b/k")
    delete(api, table + "a/b/k")
    assert api.scan(table + "a/b/") == []


def test_a_read_drops_a_trailing_slash(api, table):
    write(api, table + "x", b"body")
    assert read(api, table + "x/") == b"body"
    assert get(api, table + "x/", "__size") == {"__size": 4}


def test_a_put_with_a_trailing_slash_is_an_object_if_it_has_a_body_or_a_range(api, table):
    write(api, table + "x/", b"one")
    write(api, table + "y/", b"", append=True)
    assert (read(api, table + "x"), read(api, table + "y")) == (b"one", b"")
    assert error_of(api.call("GetItems", table + "x/")) == NOT_FOUND


def test_an_object_and_a_directory_share_a_name(api, table):
    def head_length(path):
        return api.request("HEAD", table + path).headers["Content-Length"]

    write(api, table + "x", b"body")
    assert head_length("x/") == "4"
    delete(api, table + "x/")
    write(api, table + "x/")
    assert (head_length("x"), head_length("x/")) == ("4", "0")
    delete(api, table + "x")
    delete(api, table + "x")
    assert head_length("x") == "0"
    assert api.scan(table + "x") == []


@pytest.mark.parametrize(
    ("url", "table_member"),
    [
        ("/bigdata/T/", "a/b"),
        ("/bigdata/T", "/a/b/"),
        ("/bigdata", "T/a/b"),
        ("/bigdata/T/a/b", "/"),
    ],
)
def test_the_body_continues_the_path(api, table, table_name, url, table_member):
    url, table_member = url.replace("T", table_name), table_member.replace("T", table_name)
    target = {"TableName": table_member, "Key": {"id": {"N": "007"}}}
    api.ok("PutItem", url, **target)
    api.ok("UpdateItem", url, UpdateExpression="n=1", **target)
    assert get(api, table + "a/b/007") == {"id": 7, "n": 1}
    assert api.ok("GetItem", url, **target) == {"Item": typed(id=7, n=1)}
    assert names_of(api.scan(url, TableName=table_member)) == ["007"]


def test_names_in_the_body_are_not_percent_decoded(api, table):
    api.ok("PutItem", table, TableName="a%20", Key=typed(id="b%2F"))
    assert names_of(api.scan(table + "a%20/")) == ["b%2F"]


def test_the_key_attribute_wins_over_the_item_and_the_update(api, table):
    api.ok("PutItem", table, Key=typed(id="k"), Item=typed(id="other"))
    assert get(api, table + "k") == {"id": "k"}
    for expression in ["id=5", "REMOVE id"]:
        api.ok("UpdateItem", table, Key=typed(id="k"), UpdateExpression=expression)
        assert get(api, table + "k") == {"id": "k"}


@pytest.mark.parametrize(
    "key",
    [
        {},
        7,
        "a/b",
        {"id": "k"},
        typed(a="k", b="k"),
        typed(id=True),
        typed(id=b"k"),
        typed(id="a/b"),
        typed(id=""),
        typed(id=".."),
        typed(__size=1),
        {"id": {"N": "seven"}},
    ],
    ids=str,
)
def test_a_bad_key_is_refused(api, table, key):
    assert_invalid(api.call("PutItem", table, Key=key))
    assert api.request("HEAD", table).status == 404


def test_an_item_function_needs_an_item(api, table):
    put(api, table + "k")
    assert_invalid(api.call("PutItem", table))
    assert_invalid(api.call("UpdateItem", table, UpdateExpression="n=1"))
    assert_invalid(api.call("PutItem", table, TableName="a/"))
    assert_invalid(api.call("PutItem", "/bigdata"))
    assert error_of(api.call("GetItem", table)) == NOT_FOUND
    assert error_of(api.call("GetItem", "/bigdata/")) == NOT_FOUND
