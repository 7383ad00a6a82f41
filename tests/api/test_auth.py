"""Access keys."""

import base64

import pytest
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


def test_a_web_page_needs_a_server_with_a_key(guarded, start_server, table):
    from_a_page = {"Origin": "https://example.org", "Content-Type": "text/plain"}
    api = Api(start_server().url, None)
    write(api, table + "f", b"mine")
    reply = api.request("POST", table + "f", b"theirs", from_a_page)
    assert error_of(reply) == NOT_AUTHENTICATED and "--access-key" in reply.json["Detail"]
    assert read(api, table + "f") == b"mine"
    assert Api(guarded.url, KEY).request("POST", table + "f", b"", from_a_page).status == 200


def test_a_server_without_a_key_accepts_any(start_server):
    server = start_server()
    for key in ["anything", None]:
        assert Api(server.url, key).request("GET", "/").status == 200
