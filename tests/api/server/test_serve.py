"""`sheaf serve`: flags, refusals to start, shutdown and restart."""

import signal
import socket
import subprocess
import urllib.parse
import uuid

import pytest
from checks import fingerprint, run
from cli_harness import BAD_USAGE, Cli
from harness import SHEAF, Api
from wire import MIB, RawConnection, get, names_of, put, put_many, read, version_of, write


def refusal(data, *flags, listen="127.0.0.1:0", status=BAD_USAGE):
    """What a server that must not start says on stderr."""
    command = [SHEAF, "serve", "--data", data, "--listen", listen, *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert result.returncode == status and "http://" not in result.stdout, result
    return result.stderr


def test_help_gives_the_flags_and_their_defaults():
    text = subprocess.check_output([SHEAF, "serve", "--help"], text=True)
    for word in "--data sheaf-data --listen 127.0.0.1:8081 --threads --access-key --memory".split():
        assert word in text


@pytest.mark.parametrize("threads", [1, 5])
def test_every_thread_serves_the_same_store(start_server, threads):
    server = start_server("--threads", threads, "--scan-workers", 7, "--memory", "64MiB")
    connections = [Api(server.url) for _ in range(10)]
    for api in connections:
        api.ok("UpdateItem", "/bigdata/t/k", UpdateExpression="n=if_not_exists(n,0)+1")
    assert [get(api, "/bigdata/t/k") for api in connections] == [{"n": 10}] * 10
    assert connections[0].ok("GetClusterMD", "/bigdata") == {"NumberOfVNs": 7}


@pytest.mark.parametrize(
    "flags",
    [
        ["--threads", "0"],
        ["--threads", "many"],
        ["--memory", "plenty"],
        ["--memory", "-1"],
        ["--scan-workers", "0"],
        ["--scan-workers", "1025"],
        ["--access-key", ""],
        ["--access-key-file", "absent"],
        ["--access-key-file", "/"],
        ["--access-key", "a", "--access-key-file", "/dev/null"],
        ["--log-format", "xml"],
        ["--tls-key", "/dev/null"],
        ["--frames-grpc", "8082"],
        ["--frames-http", "0.0.0.0:0"],
        ["--engine", "mongodb://127.0.0.1:1"],
        ["--unknown"],
    ],
    ids=" ".join,
)
def test_a_bad_flag_is_named_and_creates_nothing(tmp_path, flags):
    assert flags[0] in refusal(tmp_path / "data", *flags)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("listen", ["127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:x"])
def test_a_bad_address_is_named_and_creates_nothing(tmp_path, listen):
    assert listen in refusal(tmp_path / "data", listen=listen)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "[::]:0"])
def test_a_server_without_a_key_stays_on_loopback(tmp_path, listen):
    for folder in [tmp_path / "data", tmp_path]:
        assert "--access-key" in refusal(folder, listen=listen)
    assert not list(tmp_path.iterdir())


def test_a_taken_port_is_refused_with_the_status_that_is_worth_a_retry(start_server, tmp_path):
    address = urllib.parse.urlsplit(start_server().url).netloc
    assert address in refusal(tmp_path / "other", listen=address, status=1)
    assert not (tmp_path / "other").exists()


def test_two_flags_with_one_port_are_wrong(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    assert "--frames-http" in refusal(tmp_path / "data", "--frames-http", address, listen=address)


@pytest.mark.embedded
def test_a_refused_start_leaves_a_crashed_store_as_it_was(start_server):
    server = start_server()
    put(Api(server.url), "/bigdata/t/k", n=1)
    server.kill()
    before = fingerprint(server.data)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        taken = f"127.0.0.1:{holder.getsockname()[1]}"
        assert taken in refusal(server.data, listen=taken, status=1)
        assert taken in refusal(server.data, "--frames-grpc", taken, status=1)
    assert "without an access key" in refusal(server.data, listen="0.0.0.0:0")
    assert fingerprint(server.data) == before


@pytest.mark.embedded
def test_a_refused_start_leaves_an_unfinished_restore_as_it_was(start_server, tmp_path):
    backup = Cli(start_server().url)("backup", "-")
    assert run("restore", "-", "--data", tmp_path / "part", stdin=backup[:-1])[0] == 1
    before = fingerprint(tmp_path / "part")
    assert "part of a backup" in refusal(tmp_path / "part", status=1)
    assert fingerprint(tmp_path / "part") == before


@pytest.mark.embedded
def test_a_second_server_on_a_folder_is_refused(start_server):
    server = start_server()
    message = refusal(server.data, status=1)
    assert str(server.data) in message and "another" in message.lower()
    put(Api(server.url), "/bigdata/t/k", n=1)
    server.kill()
    assert get(Api(server.start().url), "/bigdata/t/k") == {"n": 1}


@pytest.mark.embedded
def test_an_unknown_format_is_refused_and_left_untouched(start_server):
    server = start_server()
    put(Api(server.url), "/bigdata/t/k", n=1)
    server.kill()
    marker = server.data / "FORMAT"
    original = marker.read_text()
    assert original.strip() == "sheaf 1"

    marker.write_text("sheaf 99\n")
    before = fingerprint(server.data)
    assert "sheaf 99" in refusal(server.data, status=1)
    assert fingerprint(server.data) == before

    marker.write_text(original)
    assert get(Api(server.start().url), "/bigdata/t/k") == {"n": 1}


@pytest.mark.embedded
def test_the_rows_are_private_though_an_existing_folder_keeps_its_mode(start_server):
    server = start_server()
    assert server.data.stat().st_mode & 0o777 == 0o700
    server.kill()
    for folder in [server.data, server.data / "rocksdb"]:
        folder.chmod(0o755)
    server.start()
    assert server.data.stat().st_mode & 0o777 == 0o755
    assert (server.data / "rocksdb").stat().st_mode & 0o777 == 0o700


def test_a_file_cannot_be_the_data_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "notes" in refusal(tmp_path / "notes")
    assert "not a Sheaf store" in refusal(tmp_path)
    assert "--data" in refusal("")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_a_shutdown_finishes_requests_in_flight(start_server, how):
    server = start_server()
    api = Api(server.url)
    write(api, "/bigdata/large", bytes(16 * MIB))
    with (
        RawConnection(api) as idle,
        RawConnection(api) as upload,
        RawConnection(api) as download,
    ):
        idle.send(idle.head("GET", "/"))
        upload.send(upload.head("PUT", "/bigdata/f", "Content-Length: 4", "Expect: 100-continue"))
        download.send(download.head("GET", "/bigdata/large"))
        replies = [idle.reply(), upload.reply(), download.reply(with_body=False)]
        assert [reply.status for reply in replies] == [200, 100, 200]

        server.process.send_signal(how)
        assert idle.is_closed_by_server()
        upload.send(b"body")
        assert upload.reply().status == 200
        assert download.input.read() == bytes(16 * MIB)
    assert server.process.wait(timeout=60) == 0
    server.stop()
    assert read(Api(server.start().url), "/bigdata/f") == b"body"


def test_a_shutdown_answers_every_write_it_applied(start_server):
    server = start_server()
    with RawConnection(Api(server.url)) as raw:
        update = "n=if_not_exists(n,0)+1"
        raw.send(raw.function("UpdateItem", "/bigdata/t/k", UpdateExpression=update) * 200)
        assert raw.reply().status == 200
        server.process.terminate()
        answered = 1 + raw.input.read().count(b"HTTP/1.1 200")
    assert server.process.wait(timeout=60) == 0
    server.stop()
    assert get(Api(server.start().url), "/bigdata/t/k") == {"n": answered}


def test_a_shutdown_gives_up_on_a_stalled_client(start_server):
    server = start_server()
    with RawConnection(Api(server.url)) as raw:
        raw.send(raw.head("PUT", "/bigdata/f", "Content-Length: 4", "Expect: 100-continue"))
        assert raw.reply().status == 100
        raw.send(b"bo")
        assert server.stop() == 0
    assert read(Api(server.start().url), "/bigdata/f") is None


def test_mtime_and_inode_numbers_never_repeat_across_restarts(start_server):
    server = start_server()
    versions, inode_numbers = [], set()
    for stop in [server.kill, server.stop, server.kill, server.kill]:
        api, path = Api(server.url), f"/bigdata/{uuid.uuid4()}"
        versions.append(version_of(api.call("PutItem", "/bigdata/t/k")))
        write(api, path, b"x")
        inode_numbers.add(get(api, path, "**")["__inode_number"])
        stop()
        server.start()
    assert versions == sorted(set(versions))
    assert len(inode_numbers) == 4


def test_a_scan_continues_after_a_restart(start_server):
    server = start_server()
    api, names = Api(server.url), list("abcdefghij")
    put_many(api, "/bigdata/t/", dict.fromkeys(names, {}))
    first = api.ok("GetItems", "/bigdata/t/", Limit=4)
    server.kill()
    rest = Api(server.start().url).scan("/bigdata/t/", Marker=first["NextMarker"])
    assert sorted(names_of(first["Items"] + rest)) == names
