"""Both sides of the web API's limits, as docs/reference/limits.md gives them."""

from pathlib import Path

import pytest
from harness import Api
from wire import (
    GIB,
    KIB,
    MIB,
    TOO_LARGE,
    RawConnection,
    assert_invalid,
    error_of,
    get,
    listing,
    names_of,
    objects_in,
    put,
    put_many,
    read,
    typed,
    write,
)


def put_text(api, path, body):
    return api.request("PUT", path, body, {"X-v3io-function": "PutItem"})


def test_a_container_name_has_128_bytes(api, table_name):
    api.ok("CreateContainer", "/" + table_name.ljust(128, "x"))
    assert_invalid(api.call("CreateContainer", "/" + table_name.ljust(129, "x")), "128")


def test_a_name_has_255_bytes(api, table):
    name = "é" * 127 + "x"
    put(api, f"{table}{name}/{name}", n=1)
    assert get(api, f"{table}{name}/{name}") == {"n": 1}
    assert_invalid(api.call("PutItem", f"{table}{name}x"), "255")
    assert_invalid(api.call("PutItem", f"{table}{name}x/k"), "255")
    assert_invalid(api.call("PutItem", table, Key=typed(id=name + "x")), "255")


def test_a_path_has_4096_bytes(api, table_name):
    directory = table_name + ("/" + "é" * 100) * 20
    path = directory + "/" + "x" * (4095 - len(directory.encode()))
    write(api, "/bigdata/" + path, b"deep")
    assert objects_in(listing(api, directory, marker=directory + "/a")) == [path]
    assert_invalid(api.call("PutItem", f"/bigdata/{path}x"), "4096")
    assert_invalid(api.call("PutItem", "/bigdata/", TableName=path + "x"), "4096")


def test_a_path_may_have_as_many_levels_as_fit(api, table):
    path = table + "d/" * 2000 + "k"
    put(api, path, n=1)
    assert get(api, path) == {"n": 1}


def test_an_attribute_name_has_255_bytes(api, table):
    name = "a" * 255
    put(api, table + "k", **{name: 1})
    assert get(api, table + "k", name) == {name: 1}
    assert_invalid(api.call("PutItem", table + "k", Item=typed(**{name + "a": 1})), "255")
    assert_invalid(api.call("UpdateItem", table + "k", UpdateExpression=name + "a=1"), "255")


def test_an_item_has_65535_attributes(api, table):
    attributes = {f"a{n}": n for n in range(65_535)}
    put(api, table + "k", **attributes)
    api.ok("UpdateItem", table + "k", UpdateExpression="REMOVE a0; a0=0")
    replies = [
        api.call("UpdateItem", table + "k", UpdateExpression="more=1"),
        api.call("PutItem", table + "k", Item=typed(more=1, **attributes)),
    ]
    assert [error_of(reply) for reply in replies] == [TOO_LARGE] * 2
    assert get(api, table + "k") == attributes


def test_an_item_grows_to_32_mib_by_merging(api, table):
    def merge(name, size):
        item = typed(**{name: name * size})
        return api.call("PutItem", table + "k", Item=item, UpdateMode="CreateOrReplaceAttributes")

    sizes = {"a": 12 * MIB, "b": 12 * MIB, "c": 8 * MIB - KIB}
    for name, size in sizes.items():
        assert merge(name, size).status == 200
    assert error_of(merge("d", KIB)) == TOO_LARGE
    expected = typed(__name="k", **{name: name * size for name, size in sizes.items()})
    assert api.scan(table) == [expected]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_json_body_has_16_mib(api, table, chunked):
    def send(name, size):
        body = b"{}".ljust(size)
        return put_text(api, table + name, iter([body]) if chunked else body)

    assert send("fits", 16 * MIB).status == 200
    assert error_of(send("over", 16 * MIB + 1)) == TOO_LARGE
    assert names_of(api.scan(table)) == ["fits"]


def test_a_client_still_sending_far_too_much_json_gets_the_refusal(api, table):
    assert error_of(put_text(api, table + "k", b"{}".ljust(40 * MIB))) == TOO_LARGE


def test_json_nests_80_levels(api, table):
    def nested(levels):
        return '{"a":' * levels + "1" + "}" * levels

    assert put_text(api, table + "k", nested(80)).status == 200
    for levels in [81, 1_000_000]:
        assert_invalid(put_text(api, table + "k", nested(levels)), "80")


@pytest.mark.parametrize(("size", "status"), [(64 * KIB, 200), (64 * KIB + 1, 413)])
def test_a_request_head_has_64_kib(api, size, status):
    with RawConnection(api) as raw:
        padding = size - len(raw.head("GET", "/", "Padding: "))
        raw.send(raw.head("GET", "/", "Padding: " + "x" * padding))
        assert raw.reply().status == status


@pytest.mark.parametrize(("size", "status"), [(5 * GIB, 100), (5 * GIB + 1, 413)])
def test_one_put_may_announce_5_gib(api, table, size, status):
    with RawConnection(api) as raw:
        raw.send(raw.head("PUT", table + "f", f"Content-Length: {size}", "Expect: 100-continue"))
        assert raw.reply().status == status
    assert read(api, table + "f") is None


def test_an_expression_nests_100_levels(api, table):
    def nested(levels):
        return "n=" + "(" * levels + "1" + ")" * levels

    api.ok("UpdateItem", table + "k", UpdateExpression=nested(100))
    for levels in [101, 1_000_000]:
        assert_invalid(api.call("UpdateItem", table + "k", UpdateExpression=nested(levels)), "100")


def test_a_flat_expression_has_no_limit_of_its_own(api, table):
    update = "n=" + "+".join(["1"] * 100_000) + ";n=n+1" * 100_000
    api.ok("UpdateItem", table + "k", UpdateExpression=update)
    condition = " OR ".join(f"n=={n}" for n in range(100_000, 200_001))
    assert names_of(api.scan(table, FilterExpression=condition)) == ["k"]


def test_an_expression_builds_no_value_larger_than_an_item(api, table):
    api.ok("UpdateItem", table + "k", UpdateExpression="v=init_array(130000,'double')")
    for update in ["v=init_array(1000000000000,'int')", "s='x'" + ";s=s+s" * 60]:
        assert_invalid(api.call("UpdateItem", table + "k", UpdateExpression=update))
    assert len(get(api, table + "k")["v"]) == 16 + 8 * 130_000


def test_a_page_ends_at_about_2_mib_and_holds_at_least_one_item(api, table):
    put_many(api, table, {f"g.{n:02}": {"s": "x" * 100 * KIB} for n in range(30)})
    put(api, table + "g.large", s="x" * 3 * MIB)
    assert api.ok("GetItems", table, ShardingKey="g")["NumItems"] in (20, 21)
    assert api.ok("GetItems", table, ShardingKey="g", SortKeyRangeStart="l")["NumItems"] == 1
    assert api.ok("GetItems", table, AttributesToGet="__name")["NumItems"] == 31
    assert len(api.scan(table)) == 31


def test_a_scan_has_1024_segments(api, table):
    put(api, table + "k")
    found = [api.scan(table, Segment=segment, TotalSegment=1024) for segment in range(1024)]
    assert names_of(sum(found, [])) == ["k"]
    assert_invalid(api.call("GetItems", table, Segment=0, TotalSegment=1025), "1024")


def test_a_listing_has_1000_entries_by_default_and_10000_at_most(api, table, table_name):
    put_many(api, table, {f"k{n}": {} for n in range(10_001)})
    assert len(objects_in(listing(api, table_name))) == 1000
    for max_keys in [10_000, 10_001]:
        page = listing(api, table_name, max_keys=max_keys)
        assert (len(objects_in(page)), page.findtext("IsTruncated")) == (10_000, "true")


@pytest.mark.parametrize("function", ["Transact", "BatchWriteItem"])
def test_a_request_has_256_different_patterns(api, table, function):
    def writes(patterns):
        condition = "regexp_instr('-', 'a{}') == -1"
        return [
            {"Put": {"Key": f"g.{n}", "ConditionExpression": condition.format(n % patterns)}}
            for n in range(1000)
        ]

    assert error_of(api.call(function, table, Operations=writes(257))) == TOO_LARGE
    assert api.call("GetItems", table).status == 404
    assert api.ok(function, table, Operations=writes(256)) == {"Results": [{}] * 1000}


def test_a_transaction_reads_1_gib(api, table):
    put(api, table + "k", s="x" * (8 * MIB - KIB))
    check = {"Check": {"Key": "k", "ConditionExpression": "exists(s)"}}
    api.ok("Transact", table, Operations=[check] * 128)
    assert error_of(api.call("Transact", table, Operations=[check] * 129)) == TOO_LARGE


def test_a_transaction_keeps_only_the_last_version_of_an_item(start_server):
    server = start_server("--memory", "32MiB")
    updates = ["v=init_array(1000000,'int')", "REMOVE v"]
    operations = [
        {"Update": {"Key": f"g.{n}", "UpdateExpression": it}} for n in range(60) for it in updates
    ]
    Api(server.url).ok("Transact", "/bigdata/t/", Operations=operations)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) * KIB < 250 * MIB
