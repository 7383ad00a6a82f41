"""HTTP framing: connections, chunks, 100-continue, pipelining and malformed requests."""

import gzip
import random
import socket
import time
from contextlib import ExitStack, closing
from email.utils import parsedate_to_datetime

import pytest
from harness import Api
from wire import GIB, MIB, RawConnection, assert_invalid, get, plain, put, read, typed, write

CHUNKED = "Transfer-Encoding: chunked"


@pytest.fixture
def raw(api):
    with RawConnection(api) as connection:
        yield connection


def test_one_connection_serves_successes_and_errors(raw, table):
    exchanges = [
        (raw.head("PUT", table + "f", "Content-Length: 4") + b"body", 200),
        (raw.head("GET", table + "absent"), 404),
        (raw.head("PUT", "/absent/f", "Content-Length: 4") + b"body", 404),
        (raw.function("Nonsense", table + "f", Padding="x" * 100), 400),
        (raw.function("PutItem", table + "f", ConditionExpression="1==2"), 400),
        (raw.head("GET", table + "f", "Content-Length: 7") + b"ignored", 200),
        (raw.head("DELETE", table), 409),
        (raw.head("DELETE", table + "f", "Content-Length: 0"), 204),
        (raw.head("GET", "/"), 200),
    ]
    for request, status in exchanges:
        raw.send(request)
        reply = raw.reply()
        assert reply.status == status
        assert ("Content-Length" in reply.headers) == (status != 204)


def test_empty_lines_may_precede_a_request_and_its_target_may_be_a_url(api, raw, table):
    raw.send(raw.head("PUT", table + "f", "Content-Length: 4"), b"body\r\n\r")
    assert raw.reply().status == 200
    raw.send(b"\n", raw.head("GET", api.url + table + "f"))
    assert raw.reply().body == b"body"


def test_head_replies_have_no_body(api, raw, table):
    write(api, table + "f", b"body")
    for path, status in [("f", 200), ("absent", 404), ("%zz", 400), ("f", 200)]:
        raw.send(raw.head("HEAD", table + path))
        assert raw.reply(with_body=False).status == status


def test_header_names_ignore_case_and_replies_spell_them_exactly(api, raw, table):
    put(api, table + "k")
    raw.send(raw.head("PUT", table + "k", "x-V3IO-FUNCTION:  GetItem ", "content-length: 2"), b"{}")
    headers = raw.reply().headers
    assert {"Content-Length", "Last-Modified", "X-v3io-transaction-verifier"} <= set(headers.keys())
    assert len(headers.as_bytes()) < 4000


@pytest.mark.parametrize(("headers", "version"), [(["Connection: close"], "1.1"), ([], "1.0")])
def test_a_connection_closes_when_the_client_asks(raw, headers, version):
    raw.send(raw.head("GET", "/", *headers, version=version))
    assert raw.reply().status == 200
    assert raw.is_closed_by_server()


def test_a_client_that_stops_sending_still_gets_its_reply(raw, table):
    raw.send(raw.function("PutItem", table + "k"))
    raw.socket.shutdown(socket.SHUT_WR)
    assert raw.reply().status == 200


def test_a_request_may_arrive_a_byte_at_a_time(api, raw, table):
    for byte in raw.function("PutItem", table + "k", Item=typed(n=1)):
        raw.send(bytes([byte]))
        assert api.request("HEAD", "/bigdata").status == 200
    assert raw.reply().status == 200
    assert get(api, table + "k") == {"n": 1}


def test_a_chunked_function_call_may_have_extensions_and_trailers(api, raw, table):
    raw.send(raw.head("PUT", table + "k", "X-v3io-function: PutItem", CHUNKED))
    raw.send(b'A;note=1\r\n{"Item":{"\r\n', b'e\r\nn":{"N":"1"}}}\r\n', b"0\r\nTrailer: x\r\n\r\n")
    assert raw.reply().status == 200
    raw.send(raw.function("GetItem", table + "k"))
    assert raw.reply().json == {"Item": typed(n=1)}


@pytest.mark.parametrize("sizes", [[], [1, 2, 3], [5000, 2 * MIB, 1, 70_000]], ids=str)
def test_an_object_may_be_chunked(api, table, sizes):
    chunks = [random.Random(size).randbytes(size) for size in sizes]
    write(api, table + "f", iter(chunks))
    write(api, table + "f", iter(chunks), append=True)
    assert read(api, table + "f") == b"".join(chunks) * 2


@pytest.mark.parametrize("function", [[], ["X-v3io-function: PutItem"]], ids=["object", "item"])
def test_100_continue_invites_the_body(api, raw, table, function):
    raw.send(raw.head("PUT", table + "k", "Expect: 100-continue", "Content-Length: 2", *function))
    assert raw.reply().status == 100
    raw.send(b"{}")
    assert raw.reply().status == 200
    assert read(api, table + "k") == (b"" if function else b"{}")


def test_pipelined_requests_run_and_answer_in_order(raw, table):
    body = random.Random(5).randbytes(20_000)
    round_of_requests = [
        raw.function("UpdateItem", table + "k", UpdateExpression="n=if_not_exists(n,0)+1"),
        raw.function("GetItem", table + "k"),
        raw.head("PUT", table + "k", f"Content-Length: {len(body)}") + body,
        raw.function("GetItems", table, AttributesToGet="n"),
        raw.head("GET", table + "k", "Range: bytes=5000-5099"),
    ]
    raw.send(*round_of_requests * 20)
    for n in range(1, 21):
        update, item, upload, scan, download = (raw.reply() for _ in round_of_requests)
        assert (update.status, upload.status, download.body) == (200, 200, body[5000:5100])
        assert plain(item.json["Item"]) == plain(scan.json["Items"][0]) == {"n": n}


def test_stalled_connections_hold_up_no_other(api, table):
    write(api, table + "large", bytes(16 * MIB))
    with ExitStack() as stack:
        for _ in range(8):
            head, body, download = (stack.enter_context(RawConnection(api)) for _ in range(3))
            head.send(b"GET /big")
            body.send(body.head("PUT", table + "k", "Content-Length: 9000000"), bytes(5000))
            download.send(download.head("GET", table + "large"))
        put(api, table + "k", n=1)
        assert [plain(item) for item in api.scan(table, ShardingKey="k")] == [
            {"__name": "k", "n": 1}
        ]
    assert read(api, table + "k") == b""


@pytest.mark.parametrize(
    ("header", "sent"),
    [
        ("Content-Length: 10", b"short"),
        (f"Content-Length: {4 * MIB}", bytes(3 * MIB)),
        (CHUNKED, b"5\r\nwhole\r\n"),
    ],
    ids=["small", "large", "chunked"],
)
def test_an_upload_cut_short_changes_nothing(api, raw, table, header, sent):
    write(api, table + "f", b"old")
    raw.send(raw.head("PUT", table + "f", header, "Range: -1"), sent)
    raw.socket.shutdown(socket.SHUT_WR)
    assert not raw.input.read().startswith(b"HTTP/1.1 2")
    assert read(api, table + "f") == b"old"


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (["No colon here"], b""),
        (["Bad name: x"], b""),
        (["Content-Length: -1"], b""),
        (["Content-Length: two"], b"xx"),
        (["Content-Length: 99999999999999999999999"], b""),
        (["Content-Length: 1", "Content-Length: 2"], b"xx"),
        (["Content-Length: 5", CHUNKED], b"0\r\n\r\n"),
        (["Transfer-Encoding: gzip"], b"xx"),
        ([CHUNKED], b"zz\r\nxx\r\n0\r\n\r\n"),
        ([CHUNKED], b"1\r\nxxx\r\n0\r\n\r\n"),
    ],
    ids=str,
)
def test_bad_framing_is_refused_and_ends_the_connection(api, raw, table, headers, body):
    raw.send(raw.head("PUT", table + "f", *headers), body)
    assert_invalid(raw.reply())
    assert raw.is_closed_by_server()
    assert read(api, table + "f") is None


@pytest.mark.parametrize("port", ["web", "frames"])
@pytest.mark.parametrize(
    "headers",
    [
        ["Transfer-Encoding: gzip, chunked"],
        ["Transfer-Encoding: gzip", CHUNKED],
        ["Content-Encoding: gzip", CHUNKED],
        ["Content-Encoding: identity", "Content-Encoding: gzip", CHUNKED],
    ],
    ids=str,
)
def test_a_coded_body_is_refused(shared_server, access_key, table, port, headers):
    api = Api(shared_server.url, access_key)
    url, target = (
        (api.url, table + "f") if port == "web" else (shared_server.frames["http"], "/write")
    )
    packed = gzip.compress(b"text")
    with closing(api), RawConnection(Api(url, access_key)) as raw:
        raw.send(
            raw.head("POST", target, *headers), b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed)
        )
        reply = raw.reply()
        assert reply.status == 400 and b"Encoding 'gzip" in reply.body
        assert read(api, table + "f") is None


def test_every_reply_has_a_date_and_a_401_a_challenge(shared_server):
    for url, status in [(shared_server.url, 401), (shared_server.frames["http"], 200)]:
        with closing(Api(url, "wrong")) as api:
            before = time.time()
            reply = api.request("GET", "/")
        # The server reads a coarse clock, which may lag by a tick.
        assert before - 2 < parsedate_to_datetime(reply.headers["Date"]).timestamp() <= time.time()
        challenge = 'Bearer realm="Sheaf"' if status == 401 else None
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (status, challenge)


def test_a_413_gives_the_size_and_the_limit(api, table):
    for headers, size, limit in [
        (["X-v3io-function: PutItem"], 17 * MIB, 16 * MIB),
        (["X-Sheaf-Offset: 0"], 65 * MIB, 64 * MIB),
        ([], 6 * GIB, 5 * GIB),
    ]:
        with RawConnection(api) as raw:
            raw.send(raw.head("PUT", table + "f", *headers, f"Content-Length: {size}"))
            reply = raw.reply()
        assert (
            reply.status == 413 and f"{size} bytes and the limit is {limit}" in reply.json["Detail"]
        )


@pytest.mark.parametrize(
    "line", [b"hello", b"GET /", b"GET / HTTP/9", b"GET /a b HTTP/1.1", b"\x16\x03\x01\x02\x00"]
)
def test_a_bad_request_line_is_refused(raw, line):
    raw.send(line, b"\r\n\r\n")
    assert_invalid(raw.reply())
    assert raw.is_closed_by_server()


def test_damaged_requests_never_bring_a_server_error(start_server):
    rng = random.Random(6)
    api = Api(start_server().url)
    for _ in range(500):
        with RawConnection(api) as raw:
            requests = [
                raw.function("PutItem", "/bigdata/t/k", Item=typed(n=1.5, b=b"xyz", s="é")),
                raw.function("UpdateItem", "/bigdata/t/k", UpdateExpression="n=max(n,2)*3;s='x'"),
                raw.function("GetItems", "/bigdata/t/", ShardingKey="k", Limit=1, Marker=""),
                raw.head("GET", "/bigdata?prefix=t&max-keys=5&marker=t%2Fa"),
                raw.head("PUT", "/bigdata/t/f", CHUNKED, "Range: -1") + b"2\r\nxx\r\n0\r\n\r\n",
            ]
            request = bytearray(rng.choice(requests))
            request[rng.randrange(len(request))] = rng.randrange(256)
            raw.send(request)
            raw.socket.shutdown(socket.SHUT_WR)
            assert b"HTTP/1.1 5" not in raw.input.read(), request
    assert api.request("GET", "/").status == 200
