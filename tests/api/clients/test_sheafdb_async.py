"""sheafdb.AsyncClient: the blocking client's tables and methods, on asyncio."""

import ast
import asyncio
import inspect
import pickle
import pydoc
import threading
from contextlib import closing
from datetime import date

import pytest
import sheafdb
from async_tests import in_event_loop
from certificates import make_certificate
from manual import blocks
from sheafdb._blocking_driver import run
from unreliable_proxy import Proxy

PAIRS = [
    (getattr(sheafdb, name.removeprefix("Async")), getattr(sheafdb, name))
    for name in sheafdb.__all__
    if name.startswith("Async")
]


@pytest.fixture
def client(endpoint, access_key):
    client = sheafdb.AsyncClient(endpoint, access_key)
    yield client
    asyncio.run(client.close())


@pytest.fixture
def rows(client, table_name):
    return client.table("bigdata", table_name)


def public_members(kind):
    def parameters(member):
        found = inspect.signature(member).parameters.values() if callable(member) else []
        return [(each.name, each.kind, each.default) for each in found]

    return {name: parameters(it) for name, it in inspect.getmembers(kind) if name[0] != "_"}


def test_both_forms_of_every_class_have_the_same_methods_and_arguments():
    assert (sheafdb.Table, sheafdb.AsyncTable) in PAIRS
    for blocking, asynchronous in PAIRS:
        assert public_members(blocking) == public_members(asynchronous)
        for name in public_members(blocking):
            method = getattr(blocking, name)
            assert not inspect.iscoroutinefunction(method), name
            assert not inspect.isasyncgenfunction(method), name


def test_help_describes_the_blocking_methods():
    text = pydoc.render_doc(sheafdb.Table, renderer=pydoc.plaintext)
    assert "The item, or None if it or the table is missing." in text
    assert "-> 'Iterator[Item]'" in text and "async " not in text


@in_event_loop
async def test_items_scans_and_indexes(client, rows):
    columns = {"n": int, "due": date, "v": int}
    assert await rows.create(columns, key="who", sorting_key="n") is rows
    await rows.put_rows({"who": "ann", "n": n, "due": date(2025, 3, n), "v": -n} for n in (1, 2, 3))
    await rows.update(("ann", 1), "v = v * 10")
    await rows.delete(("ann", 2))
    assert await rows.get_many([("ann", 1), ("ann", 2)], attributes=["v"]) == [{"v": -10}, None]
    assert [row["due"].day async for row in rows.scan("ann", reverse=True)] == [3, 1]
    assert (await rows.create_index("by_v", ["v"])).state == "ready"
    assert [row["n"] async for row in rows.query("v == -3")] == [3]
    assert rows.path in [table.path async for table in client.tables("bigdata")]
    assert "bigdata" in await client.containers()
    with pytest.raises(sheafdb.ConditionFailedError):
        await rows.update(("ann", 1), "v = 0", condition="v > 0")


@in_event_loop
async def test_concurrent_transactions_lose_no_update(rows):
    async def increment(tx):
        n = (await tx.get("g") or {"n": 0})["n"] + 1
        await tx.put("g", {"n": n})
        return n

    counts = await asyncio.gather(*(rows.transact(increment) for _ in range(12)))
    assert (sorted(counts), await rows.get("g")) == (list(range(1, 13)), {"n": 12})


@in_event_loop
async def test_a_transaction_refuses_a_function_that_cannot_await_its_writes(rows):
    with pytest.raises(TypeError, match="async def"):
        await rows.transact(lambda tx: None)


@in_event_loop
async def test_tasks_that_share_a_batch_write_in_the_order_of_their_calls(rows):
    async with rows.batch() as batch:
        # The batch's first put has to ask about the table.
        await asyncio.gather(batch.put("g", {"n": 1}), batch.update("g", "n = n + 1"))
    assert await rows.get("g") == {"n": 2}


@in_event_loop
async def test_an_overwrite_is_atomic_and_a_cancelled_one_leaves_nothing(rows):
    await rows.put("old", {})
    staged_tables = asyncio.Queue()

    async def overwrite_for_ever():
        async with rows.overwrite() as staged:
            await staged.put("never", {})
            staged_tables.put_nowait(staged)
            await asyncio.Event().wait()

    task = asyncio.create_task(overwrite_for_ever())
    abandoned = await staged_tables.get()
    task.cancel()
    await asyncio.wait([task])
    with pytest.raises(sheafdb.NotFoundError):
        await abandoned.describe()

    async with rows.overwrite() as staged:
        await staged.put("new", {})
        assert [row["__name"] async for row in rows.scan()] == ["old"]
    assert [row["__name"] async for row in rows.scan()] == ["new"]


@in_event_loop
async def test_followers_wait_without_holding_up_the_loop(client, rows):
    await rows.set_changes("new")
    stream = await client.stream("bigdata", rows.path + "-stream").create()
    changes = await rows.changes("now", follow=True)
    records = await stream.read(0, "latest", follow=True, pause=0.01)
    change, record, *_ = await asyncio.gather(
        anext(changes), anext(records), rows.put("a", {"n": 1}), stream.put("hello")
    )
    assert (change.new, record.data) == ({"n": 1}, b"hello")
    assert [page async for page in (await rows.changes(cursor=changes.cursor)).pages()] == []


def test_a_client_serves_one_event_loop_after_another_and_can_be_pickled(rows):
    asyncio.run(rows.put("a", {"n": 1}))
    assert asyncio.run(rows.get("a")) == {"n": 1}
    assert asyncio.run(pickle.loads(pickle.dumps(rows)).get("a")) == {"n": 1}


def test_a_blocking_scan_outlives_an_event_loop_that_began_it(db, table_name):
    table = db.table("bigdata", table_name)
    for name in "abc":
        table.put(f"g.{name}", {})

    async def begin():
        scan = table.scan("g")
        next(scan)
        return scan

    assert [row["__name"] for row in asyncio.run(begin())] == ["g.b", "g.c"]


def test_a_blocking_transaction_raises_its_functions_stop_iteration(db, table_name):
    with pytest.raises(StopIteration):
        db.table("bigdata", table_name).transact(lambda tx: next(iter([])))


@in_event_loop
async def test_a_follower_misses_nothing_when_its_steps_time_out(client, rows):
    stream = await client.stream("bigdata", rows.path).create()
    records = await stream.read(0, follow=True, pause=3600)
    await stream.put("first")
    assert (await anext(records)).data == b"first"
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(records), 0.01)
    await stream.put("second")
    assert (await anext(records)).data == b"second"


@pytest.fixture
def proxy(endpoint):
    with closing(Proxy(endpoint)) as running:
        yield running


async def cancel_in_mid_reply(proxy, call):
    begun, cancelled = threading.Event(), threading.Event()

    def stall(exchange):
        exchange.close_connection = False
        body = exchange.forward().body
        exchange.answer(200, body[:-1], missing_bytes=1)
        begun.set()
        cancelled.wait(120)
        exchange.close_connection = True

    proxy.faults = [stall]
    task = asyncio.create_task(call)
    await asyncio.to_thread(begun.wait, 120)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    return cancelled


@in_event_loop
async def test_a_cancelled_request_frees_its_turn_but_not_its_connection(proxy, access_key, rows):
    await asyncio.gather(rows.put("a", {"n": 1}), rows.put("b", {"n": 2}))
    async with sheafdb.AsyncClient(proxy.url, access_key, max_connections=1) as client:
        table = client.table("bigdata", rows.path)
        stalled = await cancel_in_mid_reply(proxy, table.get("a"))
        assert await table.get("b") == {"n": 2}
        assert len(proxy.requests) == 2
        stalled.set()


@in_event_loop
async def test_a_batch_that_goes_on_after_a_cancellation_reports_the_doubt(proxy, access_key, rows):
    async with sheafdb.AsyncClient(proxy.url, access_key) as client:
        with pytest.raises(sheafdb.BatchError) as raised:
            async with client.table("bigdata", rows.path).batch() as batch:
                await batch.put("a", {"text": "x" * 9_000_000})
                (await cancel_in_mid_reply(proxy, batch.put("b", {"text": "x" * 9_000_000}))).set()
                await batch.put("c", {})
    (failure,) = raised.value.failures
    assert (failure.key, type(failure.error)) == ("a", sheafdb.OutcomeUnknownError)
    assert await rows.get_many(["b", "c"]) == [None, {}]


@in_event_loop
async def test_many_tasks_share_a_bounded_pool(proxy, access_key, rows):
    ports = set()
    # Only three requests that are under way together get past this.
    together = threading.Barrier(3, timeout=60)

    def note(exchange):
        exchange.close_connection = False
        ports.add(exchange.client_address[1])
        together.wait()
        exchange.relay()

    await asyncio.gather(*(rows.put(f"k{n}", {"n": n}) for n in range(30)))
    proxy.faults = [note] * 30
    async with sheafdb.AsyncClient(proxy.url, access_key, max_connections=3) as client:
        table = client.table("bigdata", rows.path)
        found = await asyncio.gather(*(table.get(f"k{n}") for n in range(30)))
    assert (found, len(ports)) == ([{"n": n} for n in range(30)], 3)


@pytest.mark.parametrize("is_blocking", [True, False])
def test_parallel_operations_keep_their_order_and_end_with_a_failure(is_blocking):
    transport = (sheafdb.Client()._core if is_blocking else sheafdb.AsyncClient())._transport
    started, ended, results = [], [], []

    async def operation(n):
        started.append(n)
        try:
            while n == 0 and 1 not in ended:
                await transport.sleep(0.001)
            return 6 // (3 - n)
        finally:
            ended.append(n)

    async def collect():
        async for result in transport.in_parallel(map(operation, range(100)), 2):
            results.append(result)

    with pytest.raises(ZeroDivisionError):
        (run if is_blocking else asyncio.run)(collect())
    assert results == [2, 3, 6]
    assert sorted(started) == sorted(ended) and max(started) <= 4


@in_event_loop
async def test_tls(start_server, tmp_path):
    certificate = make_certificate(tmp_path, "DNS:localhost")
    url = start_server(*certificate.flags).url
    named, item = url.replace("127.0.0.1", "localhost"), {"blob": bytes(range(256)) * 12_000}
    async with sheafdb.AsyncClient(named, ssl_context=certificate.trust()) as client:
        table = client.table("bigdata", "t")
        await table.put("a", item)
        assert len(client._transport._idle_connections()) == 1
        assert client._transport._idle_connections()[0].is_reusable()
        assert await asyncio.gather(table.get("a"), table.get("a")) == [item, item]
    with pytest.raises(sheafdb.UnavailableError, match="mismatch"):
        await sheafdb.AsyncClient(url, ssl_context=certificate.trust()).containers()
    with pytest.raises(sheafdb.UnavailableError, match="SHEAF_CA_FILE"):
        await sheafdb.AsyncClient(named).containers()


def test_the_guides_code_runs(start_server):
    url = start_server().url
    text = "\n".join(blocks("docs/guides/asyncio.md", "python"))
    assert text.count("Client(") == text.count('Client("http://localhost:8081"') == 1
    text = text.replace("http://localhost:8081", url)
    asyncio.run(eval(compile(text, "guide", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), {}))
    with sheafdb.Client(url) as client:
        assert client.table("bigdata", "scores").get("bob.99") == {"points": 0}
