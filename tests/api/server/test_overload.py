"""Limits on connections, memory and time: a clear refusal past them, and service for the rest."""

import itertools
import json
import queue
import re
import resource
import socket
import struct
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import grpc
import pytest
from harness import Api, Server, paused
from metrics import metric
from row_groups import eventually
from tables import schema_of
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
    api.ok("SetSchema", "/bigdata/slow/", Schema=schema_of("id", id="string", n="long"))
    return server


def await_free_memory(api):
    """A request gives its memory back just after its client has the reply."""
    eventually(lambda: metric(api, "sheaf_request_memory_bytes") == 0)


@contextmanager
def holding_memory(api, path, size):
    """A request that lacks its last byte until the block ends."""
    await_free_memory(api)
    with RawConnection(api) as hog:
        request = hog.function("PutItem", path, Item=typed(s="x" * size))
        hog.send(request[:-1])
        eventually(lambda: metric(api, "sheaf_request_memory_bytes") > size)
        yield
        hog.send(request[-1:])
        assert hog.reply().status == 200
    await_free_memory(api)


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


def test_a_crowd_of_new_clients_gets_in_within_a_few_turns_of_a_busy_loop(start_server):
    server = start_server("--threads", 1)
    api = Api(server.url)
    with ExitStack() as stack:
        busy = stack.enter_context(RawConnection(api))
        busy.send(busy.head("GET", "/_/health"))
        busy.reply()
        with paused(server):
            for _ in range(600):
                stack.enter_context(connect(server.url))
            busy.send(busy.head("GET", "/_/health") * 20, busy.head("GET", "/_/metrics"))
        *_, metrics = (busy.reply() for _ in range(21))
        assert int(re.search(rb"^sheaf_connections (\d+)", metrics.body, re.MULTILINE)[1]) > 600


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
        (impatient.frames["grpc"], b"PRI"),
    ]:  # fmt: skip
        stalled.append(connect(url))
        stalled[-1].sendall(start)
    for connection in silent + stalled:
        assert b"HTTP" not in await_close(connection)
    assert metric(idle, "sheaf_connections_timed_out_total") == 7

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
        assert raw.input.peek().startswith(b"HTTP/1.1 200")
        await_free_memory(Api(impatient.url))
        assert len(raw.reply().body) < 12 * MIB


def test_a_grpc_call_that_shows_no_key_in_time_is_ended(impatient):
    messages = queue.Queue()
    with channel_to(impatient) as channel, pytest.raises(grpc.RpcError, match="--client-timeout"):
        frames_pb2_grpc.FramesStub(channel).Write(iter(messages.get, None), timeout=30)
    messages.put(None)


def test_large_requests_and_replies_share_the_memory_and_small_ones_go_on(patient):
    api = Api(patient.url)
    put(api, "/bigdata/t/big", s="x" * (3 * MIB))
    with holding_memory(api, "/bigdata/t/hog", 7 * MIB + 512 * KIB):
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
    assert get(api, "/bigdata/t/late") is None and get(api, "/bigdata/t/big")
    await_free_memory(api)
    assert error_of(api.call("PutItem", "/bigdata/t/a", Item=typed(s="x" * 9 * MIB))) == TOO_LARGE


@pytest.mark.parametrize("function", ["GetItem", "GetItems"])
def test_a_large_item_is_read_while_other_requests_hold_the_memory_for_bodies(patient, function):
    api = Api(patient.url)
    put(api, "/bigdata/wide/k", s="x" * (3 * MIB), n=1)
    path = "/bigdata/wide/k" if function == "GetItem" else "/bigdata/wide/"
    with holding_memory(api, "/bigdata/t/hog", 6 * MIB):
        assert api.call(function, path, AttributesToGet="n").status == 200
        assert error_of(api.call(function, path)) == UNAVAILABLE


def test_replies_that_fit_the_socket_do_not_add_up_in_memory(patient):
    api = Api(patient.url)
    put(api, "/bigdata/t/popular", s="x" * (60 * KIB))
    await_free_memory(api)
    with ExitStack() as stack:
        clients = [stack.enter_context(RawConnection(api)) for _ in range(400)]
        for _ in range(3):
            with paused(patient):  # So that all arrive in one turn.
                for client in clients:
                    client.send(client.function("GetItem", "/bigdata/t/popular"))
            assert {client.reply().status for client in clients} == {200}


def test_frames_calls_without_a_key_have_a_quarter_of_the_memory(patient):
    def read(size):
        request = {"session": SESSION, "backend": "kv", "table": "absent", "filter": " " * size}
        return Api(patient.frames["http"]).request("POST", "/read", json.dumps(request))

    assert read(MIB).status == 200
    assert read(2 * MIB).status == 413
    api = Api(patient.url)
    with RawConnection(Api(patient.frames["http"])) as stranger:
        stranger.send(stranger.head("POST", "/read", f"Content-Length: {2 * MIB}"))
        stranger.send(bytes(2 * MIB - 1))
        eventually(lambda: metric(api, "sheaf_request_memory_bytes") > 1.9 * MIB)
        reply = read(MIB)
        assert reply.status == 503 and b"shown no key" in reply.body
        put(api, "/bigdata/t/beside", s="x" * (5 * MIB))
    await_free_memory(api)


def write_over_http(server, table, frames):
    request = frames_pb2.InitialWriteRequest(session=SESSION, backend="kv", table=table)
    messages = [message.SerializeToString() for message in [request, *frames]]
    body = b"".join(struct.pack("<q", len(message)) + message for message in messages)
    reply = Api(server.frames["http"]).request("POST", "/write", body)
    return reply.status, reply.body.decode()


def write_over_grpc(server, table, frames):
    messages = [{"request": {"session": SESSION, "backend": "kv", "table": table}}]
    messages += [{"frame": frame} for frame in frames]
    with channel_to(server) as channel, pytest.raises(grpc.RpcError) as error:
        stub = frames_pb2_grpc.FramesStub(channel)
        stub.Write(frames_pb2.WriteRequest(**message) for message in messages)
    return error.value.code().name, error.value.details()


@pytest.mark.parametrize(
    ("write", "clean", "unknown"),
    [(write_over_http, 503, 500), (write_over_grpc, "ABORTED", "INTERNAL")],
)
def test_a_frames_write_that_is_refused_midway_says_that_rows_stay(patient, write, clean, unknown):
    small, large = (
        frames_pb2.Frame(columns=[{"name": "s", "dtype": "STRING", "strings": ["x" * size]}])
        for size in [1, 5 * MIB]
    )
    api, table = Api(patient.url), write.__name__
    with holding_memory(api, "/bigdata/t/hog", 4 * MIB):
        status, text = write(patient, table, [large, small])
        assert status == clean and "--request-memory" in text and "stay" not in text
        assert get(api, f"/bigdata/{table}/0") is None
        status, text = write(patient, table, [small, large])
        assert status == unknown and "--request-memory" in text and "stay" in text
        assert get(api, f"/bigdata/{table}/0")["s"] == "x"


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
    before = metric(api, "sheaf_request_errors_total", **failed)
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
        eventually(lambda: metric(api, "sheaf_request_errors_total", **failed) == before + 2)


def test_long_work_ends_at_the_request_timeout_and_changes_nothing(impatient):
    api = Api(impatient.url)
    reply = api.call("GetItems", "/bigdata/slow/", FilterExpression=SLOW_FILTER)
    assert error_of(reply) == TOO_LARGE and "--request-timeout" in reply.json["Detail"]
    update = {"Update": {"Key": "k.0", "UpdateExpression": f"done={SLOW_FILTER}"}}
    assert error_of(api.call("Transact", "/bigdata/slow/", Operations=[update] * 5000)) == TOO_LARGE
    assert get(api, "/bigdata/slow/k.0") == {"id": "k.0", "n": 0}
    request = frames_pb2.ReadRequest(
        session=SESSION, backend="kv", table="slow", filter=SLOW_FILTER
    )
    with channel_to(impatient) as channel, pytest.raises(grpc.RpcError, match="--request-timeout"):
        list(frames_pb2_grpc.FramesStub(channel).Read(request))


def test_rows_that_meet_the_request_timeout_have_an_unknown_outcome(impatient):
    reply = Api(impatient.url).call(
        "WriteRows",
        "/bigdata/late/",
        Schema={"fields": [{"name": "k", "type": "long"}], "key": "k"},
        Rows=[[k] for k in range(5000)],
        ConditionExpression="length(init_array(4000000 + {k}, 'int', 1)) > 1",
    )
    assert reply.status == 500 and reply.json["OutcomeUnknown"]
    assert "--request-timeout" in reply.json["Detail"] and "fewer rows" in reply.json["Detail"]


@pytest.mark.embedded
def test_health_and_metrics_answer_while_every_worker_is_busy(start_server):
    server = start_server()
    api = Api(server.url)
    put(api, "/bigdata/t/k", n=0)
    # One worker has the row group for minutes, and the others wait for it.
    update = {"Update": {"Key": "k", "UpdateExpression": f"done={SLOW_FILTER}"}}
    with ExitStack() as stack:
        stack.callback(server.kill)
        for count in [10_000] + [100] * 70:
            raw = stack.enter_context(RawConnection(api))
            raw.send(raw.function("Transact", "/bigdata/t/", Operations=[update] * count))
        eventually(lambda: metric(api, "sheaf_conflicts_total") >= 63)
        assert api.request("GET", "/_/health").status == 200
        assert metric(api, "sheaf_requests_total", function="Transact") < 7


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
        assert get(api, "/bigdata/slow/k.1")["n"] == 0


def start_of_write(request):
    message = frames_pb2.InitialWriteRequest(**request).SerializeToString()
    return struct.pack("<q", len(message)) + message


def test_frames_writes_that_stall_on_one_table_leave_turns_and_places_for_others(start_server):
    server = start_server()
    api, frames = Api(server.url), Api(server.frames["http"])
    request = {"session": SESSION, "backend": "kv", "table": "busy"}
    start = start_of_write(request)
    with ExitStack() as stack:
        for _ in range(500):
            raw = stack.enter_context(RawConnection(frames))
            raw.send(raw.head("POST", "/write", f"Content-Length: {len(start) + 2}"), start)
        eventually(lambda: metric(api, "sheaf_request_errors_total", function="Write") >= 100)
        drop = json.dumps(request | {"table": "other", "if_missing": 1})
        assert frames.request("POST", "/delete", drop).status == 200


def test_strangers_who_stall_frames_calls_give_way_and_callers_with_keys_do_not(start_server):
    server = start_server("--access-key", "key")
    session = {"session": SESSION | {"token": "key"}, "backend": "kv", "table": "t"}
    frames, api = Api(server.frames["http"], None), Api(server.url, "key")
    drop = json.dumps(session | {"if_missing": 1})
    tables = itertools.count()

    def stall(stack, count, target, start=b""):
        calls = [stack.enter_context(RawConnection(frames)) for _ in range(count)]
        for raw in calls:
            raw.send(raw.head("POST", target, f"Content-Length: {len(start) + 2}"), start)
        return calls

    with ExitStack() as stack, channel_to(server) as channel:
        messages = queue.Queue()
        stack.callback(messages.put, None)
        oldest = frames_pb2_grpc.FramesStub(channel).Write.future(iter(messages.get, None))
        version_over(channel)
        first, *_ = stall(stack, 700, "/read")
        assert "Frames calls" in oldest.details()
        eventually(lambda: metric(api, "sheaf_request_errors_total", function="Read") >= 124)
        first.send(b"{}")
        assert first.reply().status == 503
        assert frames.request("POST", "/delete", drop).status == 200
        version_over(channel)

        def is_full():
            status = Api(frames.url).request("POST", "/version").status
            stall(stack, 20, "/write", start_of_write(session | {"table": f"t{next(tables)}"}))
            return status == 503

        def refuses_grpc():
            try:
                version_over(channel)
            except grpc.RpcError as error:
                return "Frames calls" in error.details()
            is_full()

        eventually(is_full)
        eventually(refuses_grpc)
    eventually(lambda: Api(frames.url).request("POST", "/delete", drop).status == 200)


def test_a_frames_call_without_a_key_is_answered_before_its_body_ends(start_server):
    server = start_server("--access-key", "key")
    with RawConnection(Api(server.frames["http"], None)) as raw:
        raw.send(raw.head("POST", "/write", f"Content-Length: {2**40}"), struct.pack("<q", 0))
        reply = raw.reply()
        assert b"access key" in reply.body and reply.headers["Connection"] == "close"
