"""Scans go in bounded steps, and waiting requests take nothing that others need."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import v3io.dataplane
from harness import Api, rounds
from metrics import metric
from row_groups import eventually
from wire import GIB, MIB, RawConnection, get, names_of, put, put_many

STEP_ROWS = 100_000


def start_download(stack, api):
    reader = stack.enter_context(RawConnection(api))
    reader.send(reader.head("GET", "/bigdata/large"))
    assert reader.reply(with_body=False).status == 200
    return reader


def write_large_file(api):
    assert api.request("PUT", "/bigdata/large", b"x", {"X-Sheaf-Offset": str(GIB)}).status == 200


@pytest.mark.embedded
def test_get_items_ends_a_page_with_its_step_but_never_before_an_item_matches(api, table):
    rows = STEP_ROWS + 50
    schema = {"fields": [{"name": "k", "type": "string"}], "key": "k"}
    for start in range(0, rows, 10_000):
        names = [[f"g.{n:06d}"] for n in range(start, min(start + 10_000, rows))]
        api.ok("WriteRows", table, Schema=schema, Rows=names)
    first, last = "g.000000", f"g.{rows - 1:06d}"

    for members in ({}, {"TableRows": True}):
        sparse = api.call("GetItems", table, FilterExpression=f"k == '{last}'", **members)
        assert names_of(sparse.json["Items"]) == [last]
        assert int(sparse.headers["X-Sheaf-Rows-Read"]) >= rows

        both = f"k IN ('{first}', '{last}')"
        page = api.call("GetItems", table, FilterExpression=both, **members)
        assert (names_of(page.json["Items"]), page.json["LastItemIncluded"]) == ([first], "FALSE")
        assert int(page.headers["X-Sheaf-Rows-Read"]) <= STEP_ROWS
        assert names_of(api.scan(table, FilterExpression=both, **members)) == [first, last]

    sdk = v3io.dataplane.Client(endpoint=api.url, access_key=api.access_key)
    cursor = sdk.kv.new_cursor("bigdata", table.removeprefix("/bigdata"), filter_expression=both)
    assert [item["k"] for item in cursor.all()] == [first, last]
    sdk.close()


def test_hundreds_who_queue_on_one_group_are_all_served_while_tables_are_dropped(api, table):
    put_many(api, table, {f"g.{n}": {"n": 0} for n in range(300)})
    operations = [
        {"Scan": {"ShardingKey": "g", "FilterExpression": "n < 0"}},
        {"Update": {"Key": "g.0", "UpdateExpression": "n = n + 1"}},
    ]
    clients = rounds(400)
    with ExitStack() as stack:
        waiting = [stack.enter_context(RawConnection(api)) for _ in range(clients)]
        for client in waiting:
            client.send(client.function("Transact", table, Operations=operations))
        for _ in range(3):
            put(api, f"{table}doomed/k", n=1)
            api.ok("DropTable", f"{table}doomed/")
        assert [client.reply().status for client in waiting] == [200] * clients
    assert get(api, f"{table}g.0") == {"n": clients}


def test_updates_of_large_items_wait_for_memory_and_none_is_refused(start_server):
    server = start_server("--request-memory", "8MiB")
    api = Api(server.url)
    for key in range(3):
        put(api, f"/bigdata/t/{key}", n=0, s="x" * 2 * MIB)

    def increment(turn):
        own = Api(server.url)
        own.ok("UpdateItem", f"/bigdata/t/{turn % 3}", UpdateExpression="n = n + 1")
        own.close()

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(increment, range(12)))
    assert [get(api, f"/bigdata/t/{key}", "n") for key in range(3)] == [{"n": 4}] * 3


def test_downloads_that_stop_reading_leave_most_of_the_memory_to_others(start_server):
    server = start_server("--request-memory", "16MiB")
    api = Api(server.url)
    write_large_file(api)
    with ExitStack() as stack:
        readers = [start_download(stack, api) for _ in range(40)]
        eventually(lambda: 0 < metric(api, "sheaf_request_memory_bytes") <= 4 * MIB)
        api.ok("Transact", "/bigdata/t/", Operations=[{"Put": {"Key": "k"}}])
        assert readers[-1].input.read(8 * MIB) == bytes(8 * MIB)


def test_a_download_that_outlasts_the_stop_timeout_is_cut_off(start_server):
    server = start_server("--stop-timeout", 1)
    api = Api(server.url)
    write_large_file(api)
    with ExitStack() as stack:
        reader = start_download(stack, api)
        server.process.send_signal(signal.SIGTERM)
        # Without the cut, the process would be ended with a failure before a stalled client is.
        assert server.process.wait(timeout=60) == 0
        assert len(reader.input.read()) < GIB
