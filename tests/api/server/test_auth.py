"""How a key is given to the server and sent to it, and what a server without one refuses."""

import base64
import json

import pytest
from cli_harness import Cli
from harness import Api, Server
from wire import NOT_AUTHENTICATED, RawConnection, error_of, put, read, write

KEY = "s3cret-key"


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("guarded") / "data", "--access-key", KEY).start()
    yield server
    server.kill()


@pytest.mark.parametrize(
    "headers",
    [
        {"X-v3io-session-key": KEY},
        {"X-V3IO-SESSION-KEY": KEY},
        {"Authorization": basic(f"anyone:{KEY}")},
        {"Authorization": f"Bearer {KEY}"},
        {"Authorization": f"AWS {KEY}:signature"},
        {"Authorization": f"AWS4-HMAC-SHA256 Credential={KEY}/20250102/r/s3/aws4_request, S=x"},
        {"X-v3io-session-key": KEY, "Authorization": basic("anyone:wrong")},
    ],
    ids=str,
)
def test_the_key_is_accepted_in_each_form(guarded, headers):
    assert Api(guarded.url, None).request("GET", "/", None, headers).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {},
        *({"X-v3io-session-key": key} for key in ["", KEY[:-1], KEY + "x", KEY.upper()]),
        {"Authorization": basic("anyone:wrong")},
        {"Authorization": "Basic not-base64"},
        {"Authorization": f"AWS wrong:{KEY}"},
        {"Authorization": "AWS4-HMAC-SHA256 Credential="},
        {"X-v3io-session-key": "wrong", "Authorization": basic(f"anyone:{KEY}")},
    ],
    ids=str,
)
def test_a_missing_or_wrong_key_is_401(guarded, headers):
    reply = Api(guarded.url, None).request("GET", "/", None, headers)
    assert error_of(reply) == NOT_AUTHENTICATED
    assert KEY.encode() not in reply.body


def test_a_stranger_reads_and_changes_nothing(guarded, table):
    owner, stranger = Api(guarded.url, KEY), Api(guarded.url, "wrong")
    write(owner, table + "f", b"private")
    replies = [
        stranger.request("GET", table + "f"),
        stranger.request("GET", "/absent/f"),
        stranger.request("PUT", table + "f", b"changed"),
        stranger.request("DELETE", table + "f"),
        *(stranger.call(name, table + "f") for name in ["GetItem", "GetItems", "PutItem"]),
        stranger.call("GetClusterMD", "/bigdata"),
    ]
    assert [error_of(reply) for reply in replies] == [NOT_AUTHENTICATED] * len(replies)
    assert stranger.request("HEAD", table + "f").status == 401
    assert read(owner, table + "f") == b"private"
    assert KEY not in guarded.log.read_text()


def test_each_request_of_a_connection_needs_the_key(guarded, table):
    api = Api(guarded.url, KEY)
    put(api, table + "k")
    api.access_key = None
    assert error_of(api.call("GetItem", table + "k")) == NOT_AUTHENTICATED


def test_a_stranger_is_refused_before_sending_a_body(guarded, table):
    with RawConnection(Api(guarded.url, "wrong")) as raw:
        raw.send(raw.head("PUT", table + "f", "Content-Length: 1000000", "Expect: 100-continue"))
        assert error_of(raw.reply()) == NOT_AUTHENTICATED


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("keyless") / "data").start()
    yield server
    server.kill()


@pytest.mark.parametrize(
    "from_a_page",
    [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Origin": "http://localhost:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        # After DNS rebinding.
        {"Host": "example.org:8081"},
        {"Host": "example.org:8081", "Origin": "http://example.org:8081"},
        {"Host": "127.0.0.1.example.org"},
        {"Host": "localhost.example.org"},
    ],
    ids=str,
)
def test_another_sites_page_needs_a_server_with_a_key(guarded, keyless, table, from_a_page):
    api = Api(keyless.url, None)
    write(api, table + "f", b"mine")
    for method, target in [("POST", table + "f"), ("GET", table + "f"), ("GET", "/_/backup")]:
        reply = api.request(method, target, b"theirs", from_a_page)
        assert error_of(reply) == NOT_AUTHENTICATED and "--access-key" in reply.json["Detail"]
    drop = json.dumps({"session": {"container": "bigdata"}, "backend": "kv", "table": table[9:]})
    assert Api(keyless.frames["http"]).request("POST", "/delete", drop, from_a_page).status == 401
    assert read(api, table + "f") == b"mine"
    assert Api(guarded.url, KEY).request("POST", table + "f", b"", from_a_page).status == 200


@pytest.mark.parametrize("host", ["localhost:1", "[::1]:1", "127.0.0.1", "a.localhost", "v3io-api"])
def test_a_server_without_a_key_answers_to_local_names_and_its_own_pages(keyless, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert Api(keyless.url, None).request("GET", "/", None, headers).status == 200


@pytest.mark.parametrize("text", [KEY, f"{KEY}\n", f"\ufeff {KEY}\r\n\r\n", None], ids=repr)
def test_the_key_comes_from_a_file_or_the_environment(start_server, tmp_path, monkeypatch, text):
    monkeypatch.setenv("SHEAF_ACCESS_KEY", "other" if text else KEY)
    (tmp_path / "key").write_bytes((text or "").encode())
    server = start_server(*(["--access-key-file", tmp_path / "key"] if text else []))
    assert Api(server.url, KEY).request("GET", "/").status == 200
    assert Api(server.url, "other").request("GET", "/").status == 401


@pytest.mark.parametrize("content", [b"", b"\n", b"s3cret\nkey", KEY.encode("utf-16"), None])
def test_a_bad_key_file_stops_the_start(keyless, tmp_path, content):
    if content is not None:
        (tmp_path / "key").write_bytes(content)
    flags = ["--data", tmp_path / "d", "--listen", "127.0.0.1:0"]
    message = Cli(keyless.url).fails(
        "serve", *flags, "--access-key-file", tmp_path / "key", status=2
    )
    assert "--access-key-file" in message and "s3cret" not in message
    assert not (tmp_path / "d").exists()


def test_a_server_without_a_key_accepts_any(start_server):
    server = start_server()
    for key in ["anything", None]:
        assert Api(server.url, key).request("GET", "/").status == 200
