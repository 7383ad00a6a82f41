"""What other Frames clients see, malformed input, and the listeners of `sheaf serve`."""

import base64
import http.client
import json
import math
import random
import signal
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import grpc
import pytest
import v3io_frames
from harness import SHEAF, Api, rounds
from row_groups import eventually
from v3io_frames import frames_pb2 as pb
from wire import get

MESSAGE_LIMIT = 128 * 2**20


class Refused(Exception):
    pass


def block(message):
    return struct.pack("<q", len(message)) + message


def field(number, body):
    """A length-delimited protobuf field."""
    length, size = b"", len(body)
    while size >= 0x80:
        length, size = length + bytes([size & 0x7F | 0x80]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + body


class Http:
    """A Frames client that is not the Python one, and sends frames as the bytes it is given."""

    def __init__(self, server, key):
        self.api = Api(server.frames["http"], None)
        self.session = {"container": "bigdata", "token": key}

    def write(self, table, frames, **members):
        request = pb.InitialWriteRequest(session=self.session, backend="kv", table=table, **members)

        def blocks():
            yield block(request.SerializeToString())
            yield from map(block, frames)

        reply = self.api.request("POST", "/write", blocks())
        if reply.status != 200:
            raise Refused(reply.body.decode())
        return reply.json["num_frames"], reply.json["num_rows"]

    def read(self, table, headers=None, **members):
        request = {"session": self.session, "backend": "kv", "table": table, **members}
        reply = self.api.request("POST", "/read", json.dumps(request), headers)
        assert reply.status == 200
        frames, body = [], reply.body
        while body:
            end = 8 + struct.unpack_from("<q", body)[0]
            frames.append(pb.Frame.FromString(body[8:end]))
            body = body[end:]
        if frames and frames[-1].error:
            raise Refused(frames[-1].error)
        return frames

    def close(self):
        self.api.close()


class Grpc:
    def __init__(self, server, key):
        options = [("grpc.max_receive_message_length", MESSAGE_LIMIT)]
        self.channel = grpc.insecure_channel(urlsplit(server.frames["grpc"]).netloc, options)
        self.session = {"container": "bigdata", "token": key}

    def write(self, table, frames, **members):
        request = pb.InitialWriteRequest(session=self.session, backend="kv", table=table, **members)

        def messages():
            yield field(1, request.SerializeToString())
            yield from (field(2, frame) for frame in frames)

        try:
            reply = self.channel.stream_unary("/pb.Frames/Write")(messages())
        except grpc.RpcError as error:
            assert error.code() != grpc.StatusCode.UNAVAILABLE
            raise Refused(error.details()) from error
        counts = pb.WriteRespose.FromString(reply)
        return counts.frames, counts.rows

    def close(self):
        self.channel.close()


@pytest.fixture
def web(shared_server, access_key):
    with closing(Http(shared_server, access_key)) as client:
        yield client


@pytest.fixture
def rpc(shared_server, access_key):
    with closing(Grpc(shared_server, access_key)) as client:
        yield client


@pytest.fixture(params=["web", "rpc"])
def writer(request):
    return request.getfixturevalue(request.param)


def ints(name, *values):
    return pb.Column(name=name, dtype=pb.INTEGER, ints=values)


def label(name, size, *values):
    return pb.Column(name=name, dtype=pb.INTEGER, kind=pb.Column.LABEL, size=size, ints=values)


def frame(*columns, **members):
    return pb.Frame(columns=columns, **members).SerializeToString()


def cells(frames, name):
    columns = [column for frame in frames for column in frame.columns if column.name == name]
    return sorted(value for column in columns for value in column.ints)


def test_a_write_counts_its_first_frame_and_skipped_rows(writer, web, table_name):
    first = pb.Frame(columns=[ints("x", 1, 2)])
    counts = writer.write(
        table_name, [frame(ints("x", 3))], initial_data=first, condition="{x} != 2"
    )
    assert counts == (2, 3)
    assert cells(web.read(table_name), "x") == [1, 3]


def test_label_columns_and_unpacked_numbers(writer, web, table_name):
    unpacked = ints("x", 1).SerializeToString() + b"\x28\x02" + field(5, b"") + field(5, b"\x03")
    writer.write(table_name, [field(1, unpacked) + frame(label("same", 3, 9))])

    frames = web.read(table_name)
    assert cells(frames, "x") == [1, 2, 3]
    assert cells(frames, "same") == [9, 9, 9]


def test_clients_other_than_python_get_every_null_listed(web, table_name):
    columns = [
        ints("n", 5, 5),
        pb.Column(name="x", dtype=pb.FLOAT, floats=[5, 5]),
        pb.Column(name="t", dtype=pb.TIME, times=[5, 5]),
    ]
    nulls = [{}, {"nullColumns": {"n": False, "x": True, "t": True}}]
    web.write(table_name, [frame(*columns, null_values=nulls)])

    (got,) = web.read(table_name)
    assert [column.dtype for column in got.columns] == [pb.INTEGER, pb.FLOAT, pb.TIME]
    empty = list(got.indices[0].ints).index(1)
    assert set(got.null_values[empty].nullColumns) == {"n", "x", "t"}
    assert not got.null_values[1 - empty].nullColumns
    n, x, t = got.columns
    assert (n.ints[empty], t.times[empty]) == (0, 0) and math.isnan(x.floats[empty])


def test_frames_of_wide_rows_end_early(web, table_name):
    web.write(table_name, [frame(pb.Column(name="s", dtype=pb.STRING, strings=["x" * 2**20] * 10))])
    assert [len(got.columns[0].strings) for got in web.read(table_name)] == [8, 2]


FLOATS = pb.Column(name="x", dtype=pb.FLOAT).SerializeToString()
STRINGS = pb.Column(name="x", dtype=pb.STRING).SerializeToString()
MALFORMED = [
    (b"\xff\xff", "the frame is not valid protobuf"),
    (frame(ints("x", 1))[:-1], "the frame is not valid protobuf"),
    (frame(ints("x", 1), ints("y", 1, 2)), "column 'y' has 2 rows and the rest .* has 1"),
    (frame(ints("x", 1), indices=[ints("k")]), "index 'k' has 0 rows"),
    (frame(ints("x", 1), null_values=[{}, {}]), "null_values has 2 rows"),
    (frame(ints("x", 1), ints("x", 2)), "two columns are named 'x'"),
    (frame(pb.Column(name="x", ints=[1])), "unknown dtype 0"),
    (frame(label("x", 2)), "takes one value, and has 0"),
    (frame(label("x", -1, 7)), "limit of 1000000"),
    (frame(label("x", 1_000_001, 7)), "limit of 1000000"),
    (frame(ints("x", 1), indices=[pb.Column(name="k", dtype=pb.NULL)]), "'k'|\"k\""),
    (field(1, FLOATS + field(6, b"1234567")), "column 'x': a float"),
    (field(1, STRINGS + field(7, b"\xff")), "column 'x': .* not UTF-8"),
    (field(1, ints("x").SerializeToString() + field(5, b"\x80")), "column 'x': a number"),
    (frame(ints("x")) * 65_536, "limit of 65535 columns"),
]


def test_a_malformed_frame_says_why_and_creates_nothing(writer, web, table_name):
    for message, cause in MALFORMED:
        with pytest.raises(Refused, match=cause):
            writer.write(table_name, [message, frame(ints("x", 1))])
    assert web.write(table_name, [frame(ints("x", 1))], save_mode="errorIfTableExists") == (1, 1)


def test_damaged_frames_are_refused_or_stored_readably(web, table_name):
    rng = random.Random(1)
    whole = frame(
        ints("n", 1, -1, 300),
        pb.Column(name="x", dtype=pb.FLOAT, floats=[1, 2, 3]),
        pb.Column(name="s", dtype=pb.STRING, strings=["a", "", "é"]),
        label("same", 3, 9),
        indices=[pb.Column(name="k", dtype=pb.TIME, times=[1, -2, 3])],
        null_values=[{}, {"nullColumns": {"s": True}}, {}],
        labels={"site": pb.Value(sval="x")},
    )
    refused = 0
    for _ in range(rounds(400)):
        damaged = bytearray(whole)
        for _ in range(rng.randint(1, 2)):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 1, 2, 0x80, rng.randrange(256)])
        try:
            web.write(table_name, [bytes(damaged)], save_mode="overwriteTable")
        except Refused:
            refused += 1
        else:
            assert web.read(table_name)
    assert 0 < refused < rounds(400)


def test_a_message_past_the_limit_is_refused(writer, table_name):
    with pytest.raises(Refused, match=str(MESSAGE_LIMIT)):
        writer.write(table_name, [bytes(MESSAGE_LIMIT + 1)])


def test_grpc_status_codes(rpc, table_name):
    def code(method, request):
        with pytest.raises(grpc.RpcError) as error:
            rpc.channel.unary_unary("/pb.Frames/" + method)(request)
        return error.value.code().name

    def delete(session):
        return pb.DeleteRequest(session=session, backend="kv", table=table_name).SerializeToString()

    assert code("Delete", delete(rpc.session)) == "NOT_FOUND"
    assert code("Delete", delete(None)) == "UNAUTHENTICATED"
    assert code("Delete", b"\xff") == "INVALID_ARGUMENT"
    assert code("Write", field(2, frame(ints("x", 1)))) == "INVALID_ARGUMENT"
    assert code("Exec", field(4, bytes(16 * 2**20))) == "RESOURCE_EXHAUSTED"
    assert code("Nope", b"") == "UNIMPLEMENTED"


@pytest.mark.parametrize(
    ("method", "target", "body", "status", "text"),
    [
        ("GET", "/", None, 200, '{"state":"running"}'),
        ("GET", "//_//status?x", None, 200, '{"state":"running"}'),
        ("POST", "/version", "{}", 200, '{"version":"0.13.0"}'),
        ("GET", "/_/config", None, 404, "no route"),
        ("GET", "/read", None, 405, "takes POST"),
        ("POST", "/read", "{", 400, "JSON"),
        ("POST", "/read", "[]", 400, "JSON object"),
        ("POST", "/read", '{"limit": "7"}', 400, "'limit' must be an integer"),
        ("POST", "/read", '{"columns": "x"}', 400, "'columns' must be a list"),
        ("POST", "/delete", '{"session": {"token": 1}}', 400, "'token' must be a string"),
        ("POST", "/delete", '{"session": null, "other": 1}', 500, "access key"),
        ("POST", "/write", b"", 400, "empty"),
        ("POST", "/write", b"\1\0", 400, "inside a block's length"),
        ("POST", "/write", block(b"12345")[:-1], 400, "4 bytes into a message of 5"),
        ("POST", "/write", struct.pack("<q", -1), 413, "limit"),
        ("POST", "/write", block(field(9, b"upsert")), 400, "no save mode named 'upsert'"),
    ],
)
def test_http_routes(web, method, target, body, status, text):
    reply = web.api.request(method, target, body)
    assert reply.status == status
    assert text in reply.body.decode()
    assert web.api.request("GET", "/").status == 200


def test_an_authorization_header_overrides_the_session(web, table_name, access_key):
    web.write(table_name, [frame(ints("x", 1))])
    with pytest.raises(Refused, match="access key"):
        web.read(table_name, {"Authorization": "Bearer wrong"})

    web.session["token"] = "wrong"
    basic = [f"{user}:{access_key}".encode() for user in ["ann", "__ACCESS_KEY"]]
    for header in [
        f"Bearer {access_key}",
        *(f"Basic {base64.b64encode(b).decode()}" for b in basic),
    ]:
        assert cells(web.read(table_name, {"Authorization": header}), "x") == [1]


def test_clients_that_leave_midway_free_their_threads(start_server):
    """More of them than the server has threads for, on each transport and in each direction."""
    server = start_server()
    with closing(Http(server, "")) as web, closing(Grpc(server, "")) as rpc:
        web.write("t", [frame(pb.Column(name="s", dtype=pb.STRING, strings=["x" * 2**16] * 300))])
        read = {"session": web.session, "backend": "kv", "table": "t", "message_limit": 1}
        for _ in range(70):
            call = rpc.channel.unary_stream("/pb.Frames/Read")
            frames = call(pb.ReadRequest(**read).SerializeToString())
            assert next(frames)
            frames.cancel()

            address = urlsplit(server.frames["http"]).netloc
            with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
                connection.request("POST", "/read", json.dumps(read))
                with connection.getresponse() as response:
                    assert response.read(1)
            with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
                connection.request("POST", "/write", b"\x09", {"Content-Length": "99"})
        assert len(web.read("t", limit=1)) == 1
        assert server.stop() == 0


@pytest.mark.parametrize("client", [Http, Grpc])
def test_a_shutdown_lets_a_write_finish(start_server, client):
    server = start_server()
    stopping = threading.Event()

    def frames():
        yield frame(ints("x", 1))
        stopping.wait()
        yield frame(ints("x", 2))

    with closing(client(server, "")) as writer, ThreadPoolExecutor() as pool:
        written = pool.submit(writer.write, "t", frames())
        with closing(Api(server.url)) as api:
            while api.call("GetItem", "/bigdata/t/0").status != 200 and not written.done():
                continue
        server.process.send_signal(signal.SIGTERM)
        while accepts(server.frames["grpc" if client is Grpc else "http"]):
            continue
        stopping.set()
        assert written.result() == (2, 2)
    assert server.process.wait(timeout=60) == 0
    server.stop()
    with closing(Http(server.start(), "")) as web:
        assert cells(web.read("t"), "x") == [1, 2]


def test_a_shutdown_waits_for_a_grpc_write_only_while_it_moves(start_server):
    server = start_server()
    stopping, has_stopped, stall_ended = threading.Event(), threading.Event(), threading.Event()

    def frames(moves):
        yield frame(ints("x", 1))
        stopping.wait()
        while moves and not stall_ended.wait(0.2):
            yield frame(ints("x", 2))
        (stall_ended if moves else has_stopped).wait()
        yield frame(ints("x", 3))

    with closing(Grpc(server, "")) as rpc, ThreadPoolExecutor() as pool, ExitStack() as stack:
        for event in [stopping, has_stopped, stall_ended]:
            stack.callback(event.set)
        moving = pool.submit(rpc.write, "moving", frames(True))
        stalled = pool.submit(rpc.write, "stalled", frames(False))
        with closing(Api(server.url)) as api:
            eventually(lambda: get(api, "/bigdata/moving/0") and get(api, "/bigdata/stalled/0"))
        server.process.send_signal(signal.SIGTERM)
        stopping.set()
        with pytest.raises(Refused, match="is stopping.* stay"):
            stalled.result()
        stall_ended.set()
        assert moving.result()[0] > 2
        assert server.process.wait(timeout=60) == 0


def accepts(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def serve(tmp_path, *flags):
    command = [SHEAF, "serve", "--data", tmp_path / "data", *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def three_free_ports():
    """The first of them, from below the range that the system picks ports in."""
    while True:
        port = random.randrange(20_000, 30_000)
        try:
            with ExitStack() as held:
                for offset in range(3):
                    held.enter_context(socket.create_server(("127.0.0.1", port + offset)))
            return port
        except OSError:
            continue


def test_the_default_ports_follow_the_web_port(tmp_path):
    port = three_free_ports()
    addresses = [f"grpc://127.0.0.1:{port + 1}", f"http://127.0.0.1:{port + 2}"]
    with serve(tmp_path, "--listen", f"127.0.0.1:{port}") as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline()
            for address in addresses:
                assert address in server.stdout.readline()
                assert v3io_frames.Client(address).history().empty
        finally:
            server.terminate()


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_flags_move_and_disable_each_transport(start_server, transport):
    other = {"grpc": "http", "http": "grpc"}[transport]
    address = f"127.0.0.1:{three_free_ports()}"
    flags = [f"--frames-{transport}", address, f"--frames-{other}", "off"]
    server = start_server(*flags, "--frames-version", "0.10.2")

    assert server.frames == {transport: f"{transport}://{address}"}
    with pytest.warns(UserWarning, match="Server version '0.10.2' differs"):
        v3io_frames.Client(server.frames[transport])


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_an_address_that_cannot_be_used_names_its_flag(shared_server, tmp_path, transport):
    flag = f"--frames-{transport}"
    taken = urlsplit(shared_server.frames[transport]).netloc
    for address, cause in [(taken, taken), ("0.0.0.0:0", "--access-key"), ("8082", "HOST:PORT")]:
        with serve(tmp_path, "--listen", "127.0.0.1:0", flag, address) as server:
            try:
                out, errors = server.communicate(timeout=60)
            finally:
                server.kill()
        assert server.returncode != 0 and not out
        assert flag in errors and cause in errors
