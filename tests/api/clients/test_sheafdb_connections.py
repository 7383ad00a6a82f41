"""sheafdb when connections fail: nothing is applied twice, and doubt is reported as doubt."""

import asyncio
import multiprocessing
import socket
import tracemalloc
from contextlib import closing

import pytest
import sheafdb
from sheafdb._asyncio_driver import AsyncioTransport
from sheafdb._blocking_driver import BlockingTransport
from unreliable_proxy import (
    Proxy,
    cut_reply,
    gateway_timeout,
    lose_reply,
    lose_request,
    overloaded,
)

LOSSES = [lose_request, lose_reply, cut_reply, gateway_timeout]


@pytest.fixture(autouse=True, params=["blocking", "asyncio"])
def driver(request, monkeypatch):
    """Runs each test a second time, with every request sent as AsyncClient sends it."""
    twins = {}

    async def send(transport, *arguments):
        twin = twins.setdefault(transport, AsyncioTransport(transport.endpoint, 1))
        return asyncio.run(twin.send(*arguments))

    if request.param == "asyncio":
        monkeypatch.setattr(BlockingTransport, "send", send)
    yield
    for twin in twins.values():
        twin.close()


@pytest.fixture
def proxy(endpoint):
    with closing(Proxy(endpoint)) as running:
        yield running


@pytest.fixture
def direct(db, table_name):
    table = db.table("bigdata", table_name)
    table.put("g", {"n": 0})
    return table


@pytest.fixture
def proxied(proxy, access_key, direct):
    with sheafdb.Client(proxy.url, access_key) as client:
        yield client.table("bigdata", direct.path)


def increment(tx):
    n = tx.get("g")["n"] + 1
    tx.put("g", {"n": n})
    return n


@pytest.mark.parametrize("fault", [*LOSSES, overloaded])
def test_a_transaction_commits_once_whatever_is_lost(proxy, proxied, direct, fault):
    proxy.faults = [fault, None, fault, fault]
    assert proxied.transact(increment) == 1
    assert (len(proxy.requests), direct.get("g")) == (5, {"n": 1})


def test_a_commit_is_not_repeated_after_others_have_built_on_it(proxy, proxied, direct):
    def lose_reply_and_write(exchange):
        exchange.forward()
        direct.update("g", "n = n * 10")

    proxy.faults = [None, lose_reply_and_write]
    assert proxied.transact(increment) == 1
    assert direct.get("g") == {"n": 10}


def test_a_commit_is_not_repeated_after_a_power_cut(start_server):
    server = start_server(fault="power-cut")

    def commit_and_crash(exchange):
        exchange.forward()
        server.kill()
        exchange.server.upstream = server.start().url

    with closing(Proxy(server.url)) as proxy, sheafdb.Client(proxy.url, "any") as client:
        table = client.table("bigdata", "t")
        proxy.faults = [commit_and_crash]
        table.transact(lambda tx: tx.update("g", "n = if_not_exists(n, 0) + 1"))
        assert (len(proxy.requests), table.get("g")) == (2, {"n": 1})


def test_a_commit_that_arrives_late_does_not_join_the_next_run(proxy, proxied, direct):
    held, runs = [], []

    def hold_and_take_the_lock(exchange):
        held.append(exchange)
        direct.put("g.lock", {})

    def count_unless_locked(tx):
        runs.append(tx.get("g.lock"))
        if len(runs) == 2:
            # What the first run read is true again, so its commit can still succeed.
            direct.delete("g.lock")
            assert held[0].forward().status == 200
        tx.update("g", "n = n + 1")

    proxy.faults = [None, hold_and_take_the_lock]
    with pytest.raises(sheafdb.OutcomeUnknownError):
        proxied.transact(count_unless_locked)
    assert direct.get("g") == {"n": 1}


def test_a_commit_that_is_never_answered_is_in_doubt(proxy, direct, access_key):
    proxy.faults = [lose_reply]
    with sheafdb.Client(proxy.url, access_key, retry_for=0) as client:
        with pytest.raises(sheafdb.OutcomeUnknownError, match="may have been applied"):
            client.table("bigdata", direct.path).transact(lambda tx: tx.update("g", "n = n + 1"))
    assert direct.get("g") == {"n": 1}


@pytest.mark.parametrize("fault", LOSSES)
def test_a_plain_write_is_never_sent_twice(proxy, proxied, direct, fault):
    proxy.faults = [fault, fault]
    with pytest.raises(sheafdb.OutcomeUnknownError):
        proxied.update("g", "n = n + 1")
    with pytest.raises(sheafdb.BatchError) as raised, proxied.batch() as batch:
        batch.update("g", "n = n + 1")
    assert [type(f.error) for f in raised.value.failures] == [sheafdb.OutcomeUnknownError]
    assert direct.get("g") == {"n": 0 if fault is lose_request else 2}


def test_a_write_waits_for_an_overloaded_server(proxy, proxied, direct):
    proxy.faults = [overloaded] * 3
    proxied.update("g", "n = n + 1")
    assert direct.get("g") == {"n": 1}


def test_a_connection_closed_while_idle_puts_no_write_in_doubt(proxy, proxied, direct):
    def relay_and_close_unannounced(exchange):
        exchange.close_connection = False
        exchange.relay()
        exchange.close_connection = True

    proxy.faults = [relay_and_close_unannounced]
    proxied.update("g", "n = n + 1")
    assert proxy.dropped.wait(60)
    proxied.update("g", "n = n + 1")
    assert direct.get("g") == {"n": 2}


def test_a_scan_carries_on_where_a_page_was_lost(proxy, proxied, direct):
    names = [f"big.{n}" for n in range(8)]
    for name in names:
        direct.put(name, {"text": "x" * 900_000})
    proxy.faults = [None, cut_reply, lose_request]
    assert [item["__name"] for item in proxied.scan("big")] == names
    assert proxy.faults == []


def reply_as(head, frame=bytes):
    def relay(exchange):
        for byte in head + frame(exchange.forward().body):
            exchange.wfile.write(bytes([byte]))

    return relay


def in_chunks(body):
    return b"3;note\r\n%b\r\n%X\r\n%b\r\n0\r\nA: b\r\n\r\n" % (body[:3], len(body) - 3, body[3:])


CHUNKED = b"HTTP/1.1 200 OK\r\nConnection: close\r\ntransfer-encoding: Chunked\r\n\r\n"


@pytest.mark.parametrize(
    "gateway",
    [
        reply_as(CHUNKED, in_chunks),
        reply_as(b"HTTP/1.1 103 Early Hints\r\n\r\n" + CHUNKED, in_chunks),
        reply_as(b"HTTP/1.0 200 OK\r\n\r\n"),
    ],
)
def test_a_gateway_may_frame_a_reply_in_any_way(proxy, proxied, gateway):
    proxy.faults = [gateway, gateway]
    assert [proxied.get("g"), proxied.get("g"), len(proxy.requests)] == [{"n": 0}, {"n": 0}, 2]


@pytest.mark.parametrize(
    "broken",
    [
        reply_as(CHUNKED, lambda body: in_chunks(body)[:12]),
        reply_as(CHUNKED),
        reply_as(CHUNKED, lambda body: b"1\r\n%b\r\n0\r\n\r\n" % body),
        reply_as(b"HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n"),
        reply_as(b"SSH-2.0\r\n\r\n"),
    ],
)
def test_a_broken_reply_leaves_a_write_in_doubt(proxy, proxied, broken):
    proxy.faults = [broken]
    with pytest.raises(sheafdb.OutcomeUnknownError):
        proxied.update("g", "n = n + 1")
    assert proxied.get("g") == {"n": 1}


@pytest.mark.parametrize("states_length", [False, True])
def test_a_backup_through_a_gateway_is_streamed_and_never_cut_short(
    proxy, proxied, direct, tmp_path, states_length
):
    def gateway(body):
        def relay(exchange):
            length = b"Content-Length: %d\r\n" % len(body) if states_length else b""
            exchange.wfile.write(b"HTTP/1.0 200 OK\r\n%b\r\n" % length)
            exchange.wfile.write(body)

        return relay

    file = tmp_path / "backup"
    direct.backup(file)
    real = file.read_bytes()
    large = real[:50] + bytes(16 * 2**20) + real[50:]
    proxy.faults = [gateway(large), gateway(real[:-13]), gateway(b"")]
    tracemalloc.start()
    try:
        proxied.backup(file)
        assert tracemalloc.get_traced_memory()[1] < len(large) / 2
    finally:
        tracemalloc.stop()
    for _ in range(2):
        with pytest.raises(sheafdb.UnavailableError, match="cut short"):
            proxied.backup(file)
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == large


def test_a_silent_server_is_given_up_after_the_timeout(proxy, direct, access_key):
    # The read returns once the client hangs up.
    proxy.faults = [lambda exchange: exchange.rfile.read(1)]
    with sheafdb.Client(proxy.url, access_key, timeout=0.2) as client:
        with pytest.raises(sheafdb.OutcomeUnknownError, match="timed out"):
            client.table("bigdata", direct.path).update("g", "n = n + 1")


def test_an_absent_server_is_reported_at_once_and_without_doubt():
    # Holds the port, and refuses connections to it.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(sheafdb.UnavailableError, match=f"cannot connect to {address}"):
            sheafdb.Client(address, "any").table("bigdata", "t").transact(
                lambda tx: tx.put("g", {})
            )


def test_forked_processes_do_not_share_connections(direct):
    def count():
        for _ in range(20):
            direct.transact(increment)

    children = [multiprocessing.get_context("fork").Process(target=count) for _ in range(2)]
    for child in children:
        child.start()
    count()
    for child in children:
        child.join()
    assert ([child.exitcode for child in children], direct.get("g")) == ([0, 0], {"n": 60})
