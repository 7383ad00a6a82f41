"""The command line's file and directory commands, and how it meets a failing connection."""

import contextlib
import json
import random
import re
import socket
import threading
from pathlib import Path

import pytest
from cli_harness import GUARD_FAILED, MISSING, Cli

MIB = 1 << 20


@pytest.fixture
def t(table):
    return table.strip("/")


def listed(sheaf, path):
    return [row["name"] + "/" * (row["type"] == "directory") for row in sheaf.rows("ls", path)]


@pytest.mark.parametrize("size", [0, 1, 256 * 1024, 3 * MIB + 1])
def test_cp_moves_bytes_in_every_direction(sheaf, api, t, tmp_path, size):
    data = random.Random(size).randbytes(size)
    (tmp_path / "a.bin").write_bytes(data)
    (tmp_path / "out").mkdir()
    sheaf("cp", "./a.bin", f"{t}/", cwd=tmp_path)
    sheaf("cp", "-", f"{t}/piped", stdin=data)
    sheaf("cp", f"{t}/piped", f"{t}/copy")
    sheaf("cp", f"{t}/a.bin", ".", cwd=tmp_path / "out")
    assert api.request("GET", f"/{t}/copy").body == data
    assert {file.name: file.read_bytes() for file in tmp_path.glob("out/*")} == {"a.bin": data}
    assert sheaf("cp", f"{t}/copy", "-") == data
    sheaf("cp", "--append", "-", f"{t}/copy", stdin=b"end")
    assert sheaf("cat", f"{t}/a.bin", f"{t}/copy") == data + data + b"end"


def test_cp_within_the_store_takes_the_attributes(sheaf, t):
    sheaf("put", f"{t}/a", '{"n": 1, "__hidden": 2}')
    sheaf("put", f"{t}/b", '{"old": 1}')
    sheaf("cp", f"{t}/a", f"{t}/b")
    assert sheaf.rows("get", f"{t}/b", "-c", "*,__hidden") == [{"n": 1, "__hidden": 2}]


def test_cp_to_a_local_file_keeps_its_mode_and_links(sheaf, t, tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("a longer, older text")
    file.chmod(0o640)
    link.symlink_to(file)
    sheaf("cp", "-", f"{t}/a", stdin=b"new")
    sheaf("cp", f"{t}/a", link)
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o640)
    assert link.is_symlink()


def test_cp_explains_which_side_is_local(sheaf, t, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.csv").write_text("a")
    sheaf("cp", "-", f"{t}/a", stdin=b"a")
    for source, destination, status, complaint in [
        ("a.csv", f"{t}/b", 1, "starts with ./"),
        ("data/a.csv", f"{t}/b", MISSING, "starts with ./"),
        (f"{t}/a", "out.csv", MISSING, "starts with ./"),
        ("./data/a.csv", "./b.csv", 1, "both local"),
        ("./absent", f"{t}/b", 1, "cannot read ./absent"),
        ("./data", f"{t}/b", 1, "is a directory"),
        (t, "./b", 1, "is a directory"),
        ("-", f"{t}/", 1, "names no item or file"),
        (f"{t}/absent", "./b", MISSING, "No such file"),
        (f"{t}/a", "./absent/b", 1, "cannot write"),
    ]:
        assert complaint in sheaf.fails("cp", source, destination, status=status, cwd=tmp_path)
    assert listed(sheaf, t) == ["a"]
    assert [file.name for file in tmp_path.iterdir()] == ["data"]


def peak_memory(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def test_files_are_streamed(sheaf, t):
    block, count = random.Random(1).randbytes(MIB), 48
    with sheaf.start("cp", "-", f"{t}/big") as upload:
        upload.stdin.write(block)
        before = peak_memory(upload)
        for _ in range(count - 1):
            upload.stdin.write(block)
        assert peak_memory(upload) < before + 16 * MIB
        assert upload.communicate() == (b"", b"")
    with sheaf.start("cat", f"{t}/big") as download:
        assert all(download.stdout.read(MIB) == block for _ in range(count - 1))
        assert peak_memory(download) < before + 16 * MIB
        assert download.stdout.read() == block


def test_an_interrupted_upload_writes_nothing(sheaf, t):
    sheaf("cp", "-", f"{t}/a", stdin=b"old")
    with sheaf.start("cp", "-", f"{t}/a", bufsize=0) as upload:
        upload.stdin.write(bytes(MIB))
        upload.kill()
        upload.wait()
    assert sheaf("cat", f"{t}/a") == b"old"


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(sheaf, t, tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate((5 << 30) + 1)
    assert "too large" in sheaf.fails("cp", tmp_path / "sparse", f"{t}/a")


def test_cat_on_a_terminal_keeps_characters_that_span_pieces(sheaf, t):
    text = "東京\t😀\n" * 50_000
    sheaf("cp", "-", f"{t}/a", stdin=text.encode())
    assert sheaf.on_terminal("cat", f"{t}/a") == text


def test_ls_shows_both_kinds_in_order_under_any_name(sheaf, t):
    odd = "a b+%41?#&=é<"
    for name in ["b", " ", "a.1", "a-b", "a", "a/x", f"{odd}/{odd}"]:
        sheaf("cp", "-", f"{t}/{name}", stdin=b"12345")
    assert listed(sheaf, t) == [" ", f"{odd}/", "a-b", "a", "a/", "a.1", "b"]
    assert listed(sheaf, f"/{t}/{odd}/") == [odd]
    [file] = sheaf.rows("ls", f"{t}/b")
    [same] = [row for row in sheaf.rows("ls", t) if row["name"] == "b"]
    assert file["size"] == same["size"] == 5
    assert file["modified"][:19] == same["modified"][:19]
    sheaf.fails("ls", f"{t}/absent", status=MISSING)


def test_ls_follows_pages(sheaf, api, t):
    keys = [f"k &{i:05}" for i in range(10_000)]
    api.ok("BatchWriteItem", f"/{t}/", Operations=[{"Put": {"Key": key}} for key in keys])
    sheaf("put", f"{t}/z/k", "{}")
    assert listed(sheaf, t) == [*keys, "z/"]


def test_rm(sheaf, t):
    for name in ["a", "b", "c", "d/k", "e/f/k"]:
        sheaf("put", f"{t}/{name}", "{}")
    assert "rm -r" in sheaf.fails("rm", f"{t}/d")
    assert "not empty" in sheaf.fails("rm", f"{t}/d/")
    assert "container" in sheaf.fails("rm", "-r", f"{t}/a", "bigdata")
    for words in [[f"{t}/absent"], ["-r", f"{t}/absent"], [f"{t}/a/"], ["-r", f"{t}/a/"]]:
        sheaf.fails("rm", *words, status=MISSING)
    assert listed(sheaf, t) == ["a", "b", "c", "d/", "e/"]
    sheaf("rm", "-f", f"{t}/absent", f"{t}/a", f"{t}/d/k", f"{t}/d/")
    sheaf("rm", "-r", f"{t}/e", f"{t}/b")
    assert listed(sheaf, t) == ["c"]


def test_mv(sheaf, t):
    for name in ["a", "b", "d/k"]:
        sheaf("put", f"{t}/{name}", json.dumps({"was": name}))
    assert f"{t}/b exists" in sheaf.fails("mv", "-n", f"{t}/a", f"{t}/b", status=GUARD_FAILED)
    assert "between containers" in sheaf.fails("mv", f"{t}/a", "users/a")
    sheaf.fails("mv", f"{t}/absent", f"{t}/b", status=MISSING)
    sheaf("mv", f"{t}/a", f"{t}/b")
    sheaf("mv", f"{t}/b", f"{t}/d/")
    sheaf("mv", f"{t}/d", f"{t}/e")
    sheaf("mv", f"{t}/e/", f"{t}/f/")
    assert listed(sheaf, t) == ["f/"]
    assert listed(sheaf, f"{t}/f") == ["b", "k"]
    assert sheaf.rows("get", f"{t}/f/b") == [{"was": "a"}]


def test_mv_replaces_a_table_only_when_told_to(sheaf, t):
    sheaf("put", f"{t}/live/old", "{}")
    sheaf("put", f"{t}/next/new", "{}")
    assert "--replace" in sheaf.fails("mv", f"{t}/next", f"{t}/live")
    assert "not both" in sheaf.fails("mv", "-n", "--replace", f"{t}/next", f"{t}/live")
    assert "name the table" in sheaf.fails("mv", "--replace", f"{t}/next", "bigdata")
    sheaf("mv", "--replace", f"{t}/next", f"{t}/live/")
    assert (listed(sheaf, t), listed(sheaf, f"{t}/live")) == (["live/"], ["new"])


def test_nothing_passes_for_a_copy_of_attributes(sheaf, t, tmp_path):
    sheaf("put", f"{t}/k", '{"n": 1}')
    message = sheaf.fails("mv", t, "users/moved")
    assert "between containers" in message and "sheaf cp" not in message
    assert "sheaf get" in sheaf.fails("cp", f"{t}/k", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_containers(sheaf, table_name):
    sheaf("container", "create", table_name)
    assert {table_name, "bigdata"} <= {row["name"] for row in sheaf.rows("container", "list")}
    sheaf("put", f"{table_name}/t/k", "{}")
    assert "not empty" in sheaf.fails("container", "delete", table_name)
    sheaf("rm", "-r", f"{table_name}/t")
    sheaf("container", "delete", table_name)
    assert table_name not in {row["name"] for row in sheaf.rows("ls")}
    assert "not a container name" in sheaf.fails("container", "create", "a/b")


def test_the_address_and_the_key(start_server):
    url = start_server("--access-key", "right").url
    host, port = url.removeprefix("http://").split(":")
    assert Cli(f"{host}:{port}/", "right").rows("ls")
    for key in ["wrong", ""]:
        assert "V3IO_ACCESS_KEY" in Cli(url, key).fails("ls")
    assert "V3IO_ACCESS_KEY" in Cli(url, "wrong").fails("cp", "-", "users/a", stdin=bytes(8 * MIB))
    assert "control character" in Cli(url, "right\r\nRange: -1").fails("ls")
    assert "use http://" in Cli(f"https://{host}:{port}", "right").fails("ls")


def test_a_server_that_is_not_running():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        message = Cli(address).fails("ls")
    assert address in message and "sheaf serve" in message


class ScriptedServer:
    """Reads a request, sends the next of `replies` (nothing, once they run out) and hangs up."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []
        self.hung_up = threading.Event()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.sheaf = Cli(f"127.0.0.1:{self.listener.getsockname()[1]}")
        self.thread = threading.Thread(target=self.serve)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as connection, connection.makefile("rb") as stream:
                    head = b"".join(iter(stream.readline, b"\r\n"))
                    size = int(re.search(rb"Content-Length: (\d+)", head)[1])
                    self.requests.append(head + stream.read(size))
                    connection.sendall(self.replies.pop(0) if self.replies else b"")
                self.hung_up.set()


def reply(body, status=200):
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["update", "c/t/k", "n = n + 1"], "may or may not have been applied"),
        (["mv", "c/a/", "c/b"], "may or may not have been applied"),
        (["rm", "-r", "c/t"], "may or may not have been applied"),
        (["get", "c/t/k"], "changed nothing"),
    ],
)
def test_a_request_without_a_reply_is_never_resent(words, complaint):
    # An update first asks what its path and the directory above it are.
    plain_directory = reply('{"PartitionBy": []}').replace(b"\r\n", b"\r\nConnection: close\r\n", 1)
    answers = [plain_directory] * (2 if words[0] == "update" else 0)
    with ScriptedServer(*answers) as server:
        assert complaint in server.sheaf.fails(*words)
    assert len(server.requests) == len(answers) + 1


def test_a_scan_outlives_a_connection_that_closed_while_its_reader_waited():
    page = {"Items": [{"text": {"S": "x" * MIB}}], "NextMarker": "next"}
    last = {"Items": [{"n": {"N": "1"}}]}
    with (
        ScriptedServer(reply(json.dumps(page)), reply(json.dumps(last))) as server,
        server.sheaf.start("scan", "c/t") as scan,
    ):
        assert server.hung_up.wait(60)
        assert scan.stdout.read().splitlines()[1:] == [b'{"n":1}']
    assert scan.returncode == 0


def test_a_download_that_breaks_off_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with ScriptedServer(reply("x" * MIB)[:-1]) as server:
        message = server.sheaf.fails("cp", "c/a", tmp_path)
    assert "lost the connection" in message and "the server's log" in message
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "old"}


@pytest.mark.parametrize("status", [200, 404])
@pytest.mark.parametrize("words", [["ls"], ["ls", "c/t"], ["get", "c/t/k"], ["put", "c/k", "{}"]])
def test_another_kind_of_server_is_recognised(status, words):
    with ScriptedServer(reply("<html>Welcome</html>", status)) as server:
        assert "V3IO_API names a Sheaf server" in server.sheaf.fails(*words)


def test_a_directory_without_its_slash_is_no_destination(sheaf, t):
    sheaf("cp", "-", f"{t}/done/old", stdin=b"old")
    sheaf("cp", "-", f"{t}/new", stdin=b"new")
    for command, source in [("cp", __file__), ("cp", f"{t}/new"), ("mv", f"{t}/new")]:
        assert f"write {t}/done/ to" in sheaf.fails(command, source, f"{t}/done")
    assert listed(sheaf, t) == ["done/", "new"]
