"""Ranged and conditional reads: HTTP's answers, and V3IO's for its own clients."""

import subprocess
from contextlib import closing

import pytest
from harness import Api
from wire import assert_invalid, write

BODY = b"0123456789"
LONG_AGO = "Sat, 01 Jan 2000 00:00:00 GMT"


@pytest.fixture
def fetch(api, table):
    """Reads a file as a client that knows nothing of V3IO."""
    write(api, table + "f", BODY)
    key = {"Authorization": f"Bearer {api.access_key}"}
    with closing(Api(api.url, None)) as plain:
        yield lambda headers, method="GET": plain.request(method, table + "f", None, key | headers)


@pytest.mark.parametrize(
    ("value", "status", "body", "content_range"),
    [
        ("bytes=4-8", 206, b"45678", "bytes 4-8/10"),
        ("bytes=4-9", 206, b"456789", "bytes 4-9/10"),
        ("bytes=4-99", 206, b"456789", "bytes 4-9/10"),
        ("bytes=4-", 206, b"456789", "bytes 4-9/10"),
        ("bytes=-4", 206, b"6789", "bytes 6-9/10"),
        ("bytes=-40", 206, BODY, "bytes 0-9/10"),
        ("bytes=10-", 416, b"", "bytes */10"),
        ("bytes=50-60", 416, b"", "bytes */10"),
    ],
)
def test_a_part_is_never_passed_off_as_the_whole(fetch, value, status, body, content_range):
    reply = fetch({"Range": value})
    assert (reply.status, reply.body) == (status, body)
    assert reply.headers["Content-Range"] == content_range


@pytest.mark.parametrize(
    ("agent", "status"),
    [("fasthttp", 200), ("Python/3.11 aiohttp/3.9", 200), ("curl/8.0", 206), ("Mozilla/5.0", 206)],
)
def test_only_v3ios_clients_get_200_at_the_end(api, table, agent, status):
    write(api, table + "f", BODY)
    reply = api.request("GET", table + "f", None, {"Range": "bytes=4-9", "User-Agent": agent})
    assert (reply.status, reply.body) == (status, b"456789")


def test_curl_resumes_a_download(api, table, tmp_path):
    write(api, table + "f", BODY)
    (tmp_path / "f").write_bytes(BODY[:4])
    key = f"X-v3io-session-key: {api.access_key}"
    command = ["curl", "-fsS", "-C", "-", "-H", key, "-o", tmp_path / "f", f"{api.url}{table}f"]
    subprocess.run(command, check=True, timeout=60)
    assert (tmp_path / "f").read_bytes() == BODY


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_a_stale_if_range_brings_the_whole_new_file(fetch, api, table, validator):
    resume = {"Range": "bytes=4-6", "If-Range": fetch({}).headers[validator]}
    reply = fetch(resume)
    assert (reply.status, reply.body) == (206, b"456")
    write(api, table + "f", b"abcdefghij")
    for reply in [fetch(resume), api.request("GET", table + "f", None, resume)]:
        assert (reply.status, reply.body) == (200, b"abcdefghij")
        assert "Content-Range" not in reply.headers


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_read_that_asks_for_another_version_fails(fetch, api, table, method):
    seen = fetch({}, method).headers
    tags = {"If-Match": f'"other", {seen["ETag"]}'}
    for condition in [tags, {"If-Match": "*"}, {"If-Unmodified-Since": seen["Last-Modified"]}]:
        assert fetch(condition, method).status == 200
    write(api, table + "f", b"new")
    for condition in [tags, {"If-Unmodified-Since": LONG_AGO}]:
        assert fetch(condition, method).status == 412
    assert_invalid(fetch({"If-Unmodified-Since": "yesterday"}), "If-Unmodified-Since")


@pytest.mark.parametrize("method", ["PUT", "DELETE"])
@pytest.mark.parametrize("header", ["If-Match", "If-None-Match", "If-Unmodified-Since"])
def test_a_write_never_skips_a_condition(fetch, method, header):
    assert_invalid(fetch({header: LONG_AGO if "Since" in header else "*"}, method), header)
    assert fetch({}).body == BODY
