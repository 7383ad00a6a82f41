"""Limits on connections, memory and time: a clear refusal past them, and service for the rest."""

import json
import queue
import resource
import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import grpc
import pytest
from harness import Api, Server
from metrics import metric
from row_groups import eventually
from v3io_frames import frames_pb2, frames_pb2_grpc
from wire import (
    KIB,
    MIB,
    TOO_LARGE,
    UNAVAILABLE,
    RawConnection,
    error_of,
    get,
    put,
    put_many,
    typed,
)

# It takes about 20 ms an item, so a scan of the table `slow` would take minutes.
SLOW_FILTER = "length(init_array(4000000 + n, 'int', 1)) == 1"
SESSION = {"container": "bigdata"}


def connect(url):
    return socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), timeout=30)


def await_close(connection):
    """Returns what arrived until then."""
    with connection:
        return connection.makefile("rb").read()


def channel_to(server):
    # Otherwise channels to one address would share a connection.
    options = [("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(urlsplit(server.frames["grpc"]).netloc, options)


def version_over(channel):
    return frames_pb2_grpc.FramesStub(channel).Version(frames_pb2.VersionRequest(), timeout=30)


def start_with_slow_table(folder, *flags):
    server = Server(folder / "data", *flags).start()
    api = Api(server.url)
    put_many(api, "/bigdata/slow/", {f"k.{n}": {"n": 0} for n in range(5000)})
    api.ok(
        "SetSchema",
        "/bigdata/slow/",
        Schema={"fields": [{"name": "n", "type": "long"}], "key": "n"},
    )
    return server


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    server = start_with_slow_table(tmp_path_factory.mktemp("patient"), "--request-memory", "8MiB")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    flags = ["--client-timeout", 1, "--idle-timeout", 5, "--request-timeout", 1]
    server = start_with_slow_table(tmp_path_factory.mktemp("impatient"), *flags)
    yield server
    server.kill()


def test_a_connection_past_the_limit_is_refused_on_every_port(start_server):
    server = start_server("--max-connections", 3)
    first, second = Api(server.url), Api(server.frames["http"])
    with channel_to(server) as third:
        version_over(third)
        assert [api.request("GET", "/").status for api in (first, second)] == [200, 200]

        reply = Api(server.url).call("PutItem", "/bigdata/t/a", Item={})
        assert error_of(reply) == UNAVAILABLE and "--max-connections" in reply.json["Detail"]
        assert Api(server.frames["http"]).request("GET", "/").status == 503
        with channel_to(server) as channel, pytest.raises(grpc.RpcError):
            version_over(channel)
        assert get(first, "/bigdata/t/a") is None
        assert metric(first, "sheaf_connections") == 3
        assert metric(first, "sheaf_connections_refused_total") >= 3
    eventually(lambda: Api(server.url).request("GET", "/").status == 200)


def test_thousands_of_connections_are_served(start_server):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    api = Api(start_server().url)
    put(api, "/bigdata/t/a", n=1)
    with ExitStack() as stack:
        connections = [stack.enter_context(RawConnection(api)) for _ in range(2000)]
        for raw in connections:
            raw.send(raw.function("GetItem", "/bigdata/t/a"))
        assert {raw.reply().status for raw in connections} == {200}
        assert metric(api, "sheaf_connections") == 2001


def test_silent_and_stalled_clients_are_dropped_and_idle_ones_later(impatient):
    idle = Api(impatient.url)
    idle.request("GET", "/")
    silent = [connect(url) for url in [impatient.url, *impatient.frames.values()]]
    stalled = []
    for url, start in [
        (impatient.url, b"GET / HTTP/1.1\r\nHost: x\r\n"),
        (impatient.url, b"POST /users/t/a HTTP/1.1\r\nX-v3io-function: PutItem\r\n"
                        b"Content-Length: 9\r\n\r\n{"),
        (impatient.frames["http"], b"POST /write HTTP/1.1\r\nContent-Length: 9\r\n\r\n1"),
    ]:  # fmt: skip
        stalled.append(connect(url))
        stalled[-1].sendall(start)
    for connection in silent + stalled:
        assert b"HTTP" not in await_close(connection)
    assert metric(idle, "sheaf_connections_timed_out_total") == 6

    with channel_to(impatient) as channel:
        version_over(channel)
        assert await_close(idle.connection.sock) == b""
        eventually(lambda: metric(Api(impatient.url), "sheaf_connections") == 1)
        version_over(channel)


def test_a_trickle_does_not_keep_a_request_alive_unless_it_is_an_upload(impatient):
    api = Api(impatient.url)
    with RawConnection(api) as upload, RawConnection(api) as header:
        upload.send(upload.head("PUT", "/bigdata/f", "Transfer-Encoding: chunked"))
        header.send(b"GET / HTTP/1.1\r\nX: ")
        with pytest.raises(ConnectionError):
            for _ in range(300):
                upload.send(b"1\r\nx\r\n")
                header.send(b"x")
                time.sleep(0.1)
        upload.send(b"0\r\n\r\n")
        assert upload.reply().status == 200


def test_a_client_that_does_not_read_is_dropped(impatient):
    api = Api(impatient.url)
    put(api, "/bigdata/t/big", s="x" * (12 * MIB))
    with RawConnection(api) as raw:
        raw.send(raw.function("GetItem", "/bigdata/t/big"))
        eventually(lambda: metric(api, "sheaf_request_memory_bytes") > 12 * MIB)
        eventually(lambda: metric(api, "sheaf_request_memory_bytes") == 0)
        assert len(raw.reply().body) < 12 * MIB


def test_a_grpc_call_that_shows_no_key_in_time_is_ended(impatient):
    messages = queue.Queue()
    with channel_to(impatient) as channel, pytest.raises(grpc.RpcError, match="--client-timeout"):
        frames_pb2_grpc.FramesStub(channel).Write(iter(messages.get, None), timeout=30)
    messages.put(None)


def test_large_requests_and_replies_share_the_memory_and_small_ones_go_on(patient):
    api = Api(patient.url)
    put(api, "/bigdata/t/big", s="x" * (3 * MIB))
    with RawConnection(api) as hog:
        request = hog.function(
            "PutItem", "/bigdata/t/hog", Item=typed(s="x" * (7 * MIB + 512 * KIB))
        )
        hog.send(request[:-1])
        eventually(lambda: metric(api, "sheaf_request_memory_bytes") > 7.5 * MIB)

        with RawConnection(api) as late:
            late.send(late.function("PutItem", "/bigdata/t/late", Item=typed(s="x" * MIB))[:1000])
            assert error_of(late.reply()) == UNAVAILABLE
        reply = api.call("GetItem", "/bigdata/t/big")
        assert error_of(reply) == UNAVAILABLE and "--request-memory" in reply.json["Detail"]
        large = {"session": SESSION, "backend": "kv", "table": "slow", "filter": " " * MIB}
        assert Api(patient.frames["http"]).request("POST", "/read", json.dumps(large)).status == 503
        with channel_to(patient) as channel, pytest.raises(grpc.RpcError, match="--request-memory"):
            list(frames_pb2_grpc.FramesStub(channel).Read(frames_pb2.ReadRequest(**large)))
        put(api, "/bigdata/t/small", n=1)

        hog.send(request[-1:])
        assert hog.reply().status == 200
    assert get(api, "/bigdata/t/late") is None and get(api, "/bigdata/t/big")
    eventually(lambda: metric(api, "sheaf_request_memory_bytes") == 0)
    assert error_of(api.call("PutItem", "/bigdata/t/a", Item=typed(s="x" * 9 * MIB))) == TOO_LARGE


@pytest.mark.parametrize("function", ["GetItems", "Query"])
def test_a_scan_stops_when_its_client_leaves(patient, function):
    api = Api(patient.url)
    with RawConnection(api) as raw:
        raw.send(raw.function(function, "/bigdata/slow/", FilterExpression=SLOW_FILTER))
    failed = {"function": function, "error": "unavailable"}
    eventually(lambda: metric(api, "sheaf_request_errors_total", **failed) == 1)


def test_a_frames_read_stops_when_its_client_leaves(patient):
    request = {"session": SESSION, "backend": "kv", "table": "slow", "filter": SLOW_FILTER}
    api, failed = Api(patient.url), {"function": "Read", "error": "unavailable"}
    with RawConnection(Api(patient.frames["http"])) as raw:
        body = json.dumps(request).encode()
        raw.send(raw.head("POST", "/read", f"Content-Length: {len(body)}"), body)
    with channel_to(patient) as channel:
        version_over(channel)
        with pytest.raises(grpc.RpcError):
            list(
                frames_pb2_grpc.FramesStub(channel).Read(
                    frames_pb2.ReadRequest(**request), timeout=1
                )
            )
        eventually(lambda: metric(api, "sheaf_request_errors_total", **failed) == 2)


def test_long_work_ends_at_the_request_timeout_and_changes_nothing(impatient):
    api = Api(impatient.url)
    reply = api.call("GetItems", "/bigdata/slow/", FilterExpression=SLOW_FILTER)
    assert error_of(reply) == TOO_LARGE and "--request-timeout" in reply.json["Detail"]
    update = {"Update": {"Key": "k.0", "UpdateExpression": f"done={SLOW_FILTER}"}}
    assert error_of(api.call("Transact", "/bigdata/slow/", Operations=[update] * 5000)) == TOO_LARGE
    assert get(api, "/bigdata/slow/k.0") == {"n": 0}
    request = frames_pb2.ReadRequest(
        session=SESSION, backend="kv", table="slow", filter=SLOW_FILTER
    )
    with channel_to(impatient) as channel, pytest.raises(grpc.RpcError, match="--request-timeout"):
        list(frames_pb2_grpc.FramesStub(channel).Read(request))


@pytest.mark.embedded
def test_a_flood_of_scans_is_refused_and_holds_up_no_other_request(tmp_path):
    server = start_with_slow_table(tmp_path, "--threads", 1)
    api = Api(server.url)
    with ExitStack() as stack:
        stack.callback(server.kill)
        while not metric(api, "sheaf_request_errors_total", function="GetItems"):
            for _ in range(200):
                raw = stack.enter_context(RawConnection(api))
                raw.send(raw.function("GetItems", "/bigdata/slow/", FilterExpression=SLOW_FILTER))
            assert metric(api, "sheaf_connections") < 2000
        assert error_of(raw.reply()) == UNAVAILABLE
        # Large enough to need a worker.
        put(api, "/bigdata/t/a", s="x" * MIB)
        assert get(api, "/bigdata/slow/k.1") == {"n": 0}


def test_strangers_who_stall_frames_calls_hold_up_nobody_until_the_limit(start_server):
    server = start_server()
    frames = Api(server.frames["http"])
    with ExitStack() as stack:

        def stall(count):
            for _ in range(count):
                raw = stack.enter_context(RawConnection(frames))
                raw.send(raw.head("POST", "/read", "Content-Length: 9"))

        stall(100)
        drop = json.dumps({"session": SESSION, "backend": "kv", "table": "t", "if_missing": 1})
        assert frames.request("POST", "/delete", drop).status == 200
        stall(500)
        eventually(lambda: Api(frames.url).request("POST", "/delete", drop).status == 503)
        with channel_to(server) as channel, pytest.raises(grpc.RpcError, match="Frames calls"):
            version_over(channel)
    eventually(lambda: Api(frames.url).request("POST", "/delete", drop).status == 200)
