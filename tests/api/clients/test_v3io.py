"""The published `v3io` SDK, unmodified: its blocking and its asyncio client."""

import array
import asyncio
import inspect
import io
import json
import math
from contextlib import closing
from datetime import UTC, datetime

import pytest
import v3io.aio.dataplane
import v3io.dataplane
from v3io.dataplane.response import HttpResponseError

CONTAINER = "bigdata"


class Awaited:
    """Runs each coroutine of an asyncio client to its end, so one test drives both clients."""

    def __init__(self, target, runner):
        self.target = target
        self.runner = runner

    def __getattr__(self, name):
        return Awaited(getattr(self.target, name), self.runner)

    def __call__(self, *arguments, **options):
        result = self.target(*arguments, **options)
        return (
            self.runner.run(result) if inspect.isawaitable(result) else Awaited(result, self.runner)
        )


@pytest.fixture
def blocking(endpoint, access_key):
    with closing(v3io.dataplane.Client(endpoint=endpoint, access_key=access_key)) as client:
        yield client


@pytest.fixture
def awaited(endpoint, access_key):
    async def connect():
        return v3io.aio.dataplane.Client(endpoint=endpoint, access_key=access_key)

    with asyncio.Runner() as runner, closing(Awaited(runner.run(connect()), runner)) as client:
        yield client


@pytest.fixture(params=["blocking", "awaited"])
def client(request):
    return request.getfixturevalue(request.param)


def failure_of(call, *arguments, **options):
    with pytest.raises(HttpResponseError) as failure:
        call(*arguments, **options)
    return failure.value


def test_every_python_type_round_trips(client, table_name):
    item = {
        "text": "é🌾 \"'/",
        "digits": "1",
        "long": "x" * 61_199,
        "int": -(2**63),
        "whole": 2.0,
        "small": 1e-07,
        "infinite": -math.inf,
        "flag": True,
        "bytes": bytes(range(256)),
        "ints": [1, -2],
        "doubles": [0.5, math.inf],
        "empty": [],
        "time": datetime(2024, 5, 6, 7, 8, 9, 250_000, UTC),
        "early": datetime(1960, 1, 1, 0, 0, 0, 500_000, UTC),
    }
    extra = {"nan": math.nan, "packed": array.array("d", [1.5])}
    client.kv.put(CONTAINER, table_name, "k", item | extra)
    found = client.kv.get(CONTAINER, table_name, "k").output.item
    assert math.isnan(found.pop("nan")) and found.pop("packed") == [1.5]
    assert found == item
    assert {k: type(v) for k, v in found.items()} == {k: type(v) for k, v in item.items()}


@pytest.mark.parametrize("key", ["a b", "a+b", "a#b?c", "100%", "%41", "x=1:2", "é🌾", "a&b;c"])
def test_keys_need_no_escaping(client, table_name, key):
    directory = f"/{table_name}/{key}/"
    client.kv.put(CONTAINER, directory, key, {"n": 1})
    assert client.kv.new_cursor(CONTAINER, directory).all() == [{"__name": key, "n": 1}]
    [entry] = client.container.list(CONTAINER, directory).output.contents
    assert entry.key == f"{table_name}/{key}/{key}"


def test_updates_merge_count_and_check_conditions(client, table_name):
    target = CONTAINER, table_name, "k"
    client.kv.put(*target, {"n": 1, "v": [1, 2]}, condition="not(exists(n))")
    client.kv.update(*target, attributes={"city": "Oslo"})
    client.kv.update(*target, expression="SET n=n+1; v[1]=v[1]*2", condition="city=='Oslo'")
    client.kv.update(*target, expression="n=0", condition="n>9", alternate_expression="low=true")
    refusal = failure_of(client.kv.put, *target, {"n": 0}, condition="n>9")
    assert refusal.status_code == 400 and "16777244" in str(refusal)
    assert client.kv.get(*target).output.item == {"n": 2, "v": [1, 4], "city": "Oslo", "low": True}

    client.kv.update(*target, expression="twice=n*2", update_mode="OverWriteAttributes")
    found = client.kv.get(*target, attribute_names=["twice", "n", "__name"]).output.item
    assert found == {"twice": 4, "__name": "k"}


def test_cursors_page_filter_and_range_scan(client, table_name):
    def numbers(**options):
        return [item["n"] for item in client.kv.new_cursor(CONTAINER, table_name, **options).all()]

    for n in range(100):
        client.kv.put(CONTAINER, table_name, f"user{n % 5}.{n:02}", {"n": n, "pad": "x" * 50_000})
    assert not client.kv.scan(CONTAINER, table_name).output.last
    assert sorted(numbers()) == list(range(100))
    assert len(set(numbers(limit=70))) == 70
    assert sorted(numbers(filter_expression="n >= 97", attribute_names=["n"])) == [97, 98, 99]
    bounds = {"sort_key_range_start": "11", "sort_key_range_end": "26"}
    assert numbers(sharding_key="user1", **bounds) == [11, 16, 21]
    segments = [numbers(segment=segment, total_segments=3) for segment in range(3)]
    assert sorted(sum(segments, [])) == list(range(100))


def test_a_scan_takes_a_table_name_with_slashes(client, table_name):
    client.kv.put(CONTAINER, f"{table_name}/a/b", "k", {"n": 1})
    found = client.kv.scan(CONTAINER, "/", table_name=f"{table_name}/a/b").output.items
    assert found == [{"__name": "k", "n": 1}]


def test_a_schema_is_an_object_of_the_table(client, table_name):
    fields = [{"name": "id", "type": "string", "nullable": False}]
    client.kv.create_schema(CONTAINER, table_name, key="id", fields=fields)
    schema = json.loads(client.object.get(CONTAINER, f"{table_name}/.#schema").body)
    assert schema["fields"] == fields
    assert client.kv.new_cursor(CONTAINER, table_name).all() == [{"__name": ".#schema"}]


def test_objects_are_written_appended_read_and_deleted(client, table_name):
    target = CONTAINER, f"/{table_name}/notes.txt"
    client.object.put(*target, body="0123")
    client.object.put(*target, body=io.BytesIO(b"456789"), append=True)
    assert client.object.head(*target).headers["Content-Length"] == "10"
    assert client.object.get(*target).body == b"0123456789"
    assert client.object.get(*target, offset=7).body == b"789"
    assert client.object.get(*target, offset=2, num_bytes=3).body == b"234"
    client.object.delete(*target)
    assert failure_of(client.object.get, *target).status_code == 404


def test_listings_page_and_give_details(client, table_name):
    def listed(**options):
        return client.container.list(CONTAINER, table_name, **options).output

    assert listed(raise_for_status=[404]).error["ErrorCode"] == -2
    for path in ["a", "b/", "c"]:
        client.object.put(CONTAINER, f"{table_name}/{path}")
    first = listed(limit=2, get_all_attributes=True)
    assert (first.contents[0].mode, first.common_prefixes[0].mode) == ("0100664", "040775")
    rest = listed(marker=first.next_marker)
    assert (first.is_truncated, rest.is_truncated) == ("true", "false")
    assert [(entry.key, entry.size) for entry in rest.contents] == [(f"{table_name}/c", 0)]
    assert listed(directories_only=True).contents == []


def test_a_stream_is_created_once(client, table_name):
    client.stream.create(CONTAINER, table_name, 1)
    assert failure_of(client.stream.create, CONTAINER, table_name, 1).status_code == 409


def test_the_blocking_client_lists_containers(blocking):
    assert "users" in [container.name for container in blocking.get_containers().output.containers]


def test_the_blocking_client_batches_over_several_connections(blocking, table_name):
    for n in range(200):
        blocking.batch.kv.put(CONTAINER, table_name, f"k{n}", {"n": n})
    blocking.batch.wait()
    blocking.kv.delete(CONTAINER, table_name, "k199")
    for n in range(200):
        blocking.batch.kv.get(CONTAINER, table_name, f"k{n}", raise_for_status=[200, 404])
    found = [reply.output.item for reply in blocking.batch.wait()]
    assert found == [{"n": n} for n in range(199)] + [{}]


def test_the_asyncio_client_counts_concurrently(awaited, table_name):
    async def count(kv):
        update = "n=if_not_exists(n,0)+1"
        await asyncio.gather(
            *(kv.update(CONTAINER, table_name, "k", expression=update) for _ in range(300))
        )

    awaited.runner.run(count(awaited.target.kv))
    assert awaited.kv.get(CONTAINER, table_name, "k").output.item == {"n": 300}
