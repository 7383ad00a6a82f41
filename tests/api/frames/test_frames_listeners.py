"""The Frames ports of `sheaf serve`: their flags, clients that leave, and shutdown."""

import http.client
import json
import random
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
import v3io_frames
from harness import SHEAF, Api
from raw_clients import Grpc, Http, Refused, cells, frame, ints
from row_groups import eventually
from v3io_frames import frames_pb2 as pb
from wire import get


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
