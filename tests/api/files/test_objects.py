"""Bodies: writing, appending, ranged reads, deletion, and directories."""

import gzip
import hashlib
import random
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from harness import Api
from wire import (
    MIB,
    NOT_EMPTY,
    NOT_FOUND,
    RawConnection,
    assert_invalid,
    delete,
    error_of,
    get,
    put,
    read,
    write,
)


@pytest.mark.parametrize("size", [0, 1, 4096, 4097, MIB, 3 * MIB + 1])
def test_a_body_comes_back_whole(api, table, size):
    body = random.Random(size).randbytes(size)
    write(api, table + "f", body)
    reply = api.request("GET", table + "f")
    assert (reply.status, reply.body) == (200, body)
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert api.request("HEAD", table + "f").headers["Content-Length"] == str(size)
    assert get(api, table + "f", "__size") == {"__size": size}


def test_a_put_replaces_the_body_and_keeps_the_attributes(api, table):
    put(api, table + "f", n=1)
    assert read(api, table + "f") == b""
    for body in [b"large" * 5000, b"small", b"LARGE" * 9000, b""]:
        write(api, table + "f", body)
        assert (read(api, table + "f"), get(api, table + "f")) == (body, {"n": 1})


def test_appends_create_and_extend_and_any_slice_reads_back(api, table):
    rng = random.Random(2)
    body = b""
    for size in [0, 10, 4086, 1, 0, 100, MIB, 3, 70_000, 2 * MIB + 5, *[50] * 20]:
        piece = rng.randbytes(size)
        write(api, table + "f", piece, append=True)
        body += piece
        assert read(api, table + "f") == body
    for _ in range(100):
        first = rng.choice([rng.randrange(5000), rng.randrange(len(body)), len(body) - 900])
        last = first + rng.choice([0, 60, 5000, MIB])
        reply = api.request("GET", table + "f", None, {"Range": f"bytes={first}-{last}"})
        assert reply.body == body[first : last + 1]


@pytest.mark.parametrize("size", [100, 300_000])
def test_concurrent_appends_never_interleave(api, table, size):
    def append(letter):
        with closing(Api(api.url, api.access_key)) as own:
            for _ in range(10):
                write(own, table + "log", bytes([letter]) * size, append=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, b"abcd"))
    body = read(api, table + "log")
    pieces = [body[start : start + size] for start in range(0, len(body), size)]
    assert sorted(pieces) == [bytes([letter]) * size for letter in b"abcd" for _ in range(10)]


def test_readers_see_the_old_body_until_an_upload_ends(api, table):
    write(api, table + "f", b"old")
    with RawConnection(api) as upload:
        upload.send(upload.head("PUT", table + "f", f"Content-Length: {16 * MIB + 1}"))
        upload.send(bytes(16 * MIB))
        assert read(api, table + "f") == b"old"
        upload.send(b"!")
        assert upload.reply().status == 200
    assert read(api, table + "f") == bytes(16 * MIB) + b"!"


def test_a_download_keeps_its_body_when_the_object_is_replaced(api, table):
    old = random.Random(3).randbytes(24 * MIB)
    write(api, table + "f", old)
    with RawConnection(api) as download:
        download.send(download.head("GET", table + "f"))
        assert download.reply(with_body=False).status == 200
        write(api, table + "f", b"new")
        assert download.input.read(len(old)) == old


@pytest.mark.parametrize("value", ["0", "2", "bytes=2", "bytes=2-", "bytes=0-1", "-2", "junk"])
def test_a_write_at_an_offset_is_refused(api, table, value):
    write(api, table + "f", b"body")
    assert_invalid(api.request("PUT", table + "f", b"xx", {"Range": value}), "Range")
    assert read(api, table + "f") == b"body"


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Content-Range", "bytes 4-5/6"),
        ("X-amz-copy-source", "/bigdata/g"),
        ("X-amz-decoded-content-length", "1"),
    ],
)
def test_a_resumed_upload_or_an_s3_copy_does_not_replace_the_object(api, table, header, value):
    write(api, table + "f", b"body")
    assert_invalid(api.request("PUT", table + "f", b"xx", {header: value}), header)
    assert read(api, table + "f") == b"body"


@pytest.mark.parametrize(
    ("value", "status", "body", "content_range"),
    [
        ("bytes=0-0", 206, b"0", "bytes 0-0/10"),
        ("bytes=4-8", 206, b"45678", "bytes 4-8/10"),
        ("bytes=4-9", 200, b"456789", "bytes 4-9/10"),
        ("bytes=4-99", 200, b"456789", "bytes 4-9/10"),
        ("bytes=0-9223372036854775807", 200, b"0123456789", "bytes 0-9/10"),
        ("bytes=4", 200, b"456789", "bytes 4-9/10"),
        ("bytes=4-3", 200, b"456789", "bytes 4-9/10"),
        ("bytes=10", 200, b"", None),
        ("bytes=50-60", 200, b"", None),
    ],
)
def test_v3ios_ranged_read_is_206_only_if_bytes_remain(
    api, table, value, status, body, content_range
):
    write(api, table + "f", b"0123456789")
    reply = api.request("GET", table + "f", None, {"Range": value})
    assert (reply.status, reply.body) == (status, body)
    assert reply.headers["Content-Range"] == content_range


@pytest.mark.parametrize(
    "value", ["bytes=0-1,3-4", "bytes=4-2", "bytes=", "bytes=-", "bytes=a-b", "lines=1-2", "4-5"]
)
def test_a_bad_range_is_refused(api, table, value):
    write(api, table + "f", b"0123456789")
    assert_invalid(api.request("GET", table + "f", None, {"Range": value}), "Range")


def test_a_body_is_never_compressed_or_decompressed(api, table):
    packed = gzip.compress(b"text" * 1000)
    write(api, table + "packed", packed)
    write(api, table + "plain", b"text" * 1000)
    for name, body in [("packed", packed), ("plain", b"text" * 1000)]:
        reply = api.request("GET", table + name, None, {"Accept-Encoding": "gzip, deflate"})
        assert reply.body == body and "Content-Encoding" not in reply.headers


@pytest.mark.parametrize("body", [b"small", b"large" * 5000], ids=["small", "large"])
def test_an_object_is_fetched_by_inode_number_and_ctime(api, table, body):
    write(api, table + "deep/f", body)
    stat = get(api, table + "deep/f", "**")
    ctime = {"ctime-sec": stat["__ctime_secs"], "ctime-nsec": stat["__ctime_nsecs"]}

    def fetch(headers, container="bigdata"):
        return api.request("GET", f"/{container}/{stat['__inode_number']}", None, headers)

    assert fetch(ctime).body == body
    assert fetch(ctime | {"Range": "bytes=1-2"}).body == body[1:3]
    assert error_of(fetch(ctime | {"ctime-sec": 1})) == NOT_FOUND
    assert error_of(fetch(ctime | {"ctime-nsec": stat["__ctime_nsecs"] ^ 1})) == NOT_FOUND
    assert error_of(fetch(ctime, "users")) == NOT_FOUND
    assert error_of(fetch({})) == NOT_FOUND
    delete(api, table + "deep/f")
    write(api, table + "deep/f", body)
    assert error_of(fetch(ctime)) == NOT_FOUND


def test_delete_removes_body_and_attributes_and_forgives_absence(api, table):
    delete(api, table + "no/parent")
    delete(api, table + "no/directory/")
    assert api.request("HEAD", table).status == 404
    put(api, table + "f", n=1)
    write(api, table + "f", b"body" * 5000)
    delete(api, table + "f")
    assert read(api, table + "f") is None
    write(api, table + "f", b"new", append=True)
    assert (read(api, table + "f"), get(api, table + "f")) == (b"new", {})


def test_a_directory_answers_head_but_not_get(api, table):
    write(api, table + "a/b/")
    write(api, table + "a/b/")
    for path in ["a", "a/", "a/b/"]:
        reply = api.request("HEAD", table + path)
        assert (reply.status, reply.headers["Content-Length"]) == (200, "0")
        assert reply.headers["Last-Modified"].endswith(" GMT")
        assert read(api, table + path) is None


@pytest.mark.parametrize("child", ["object", "directory/"])
def test_only_an_empty_directory_is_removed(api, table, child):
    write(api, table + child)
    assert error_of(api.request("DELETE", table)) == NOT_EMPTY
    delete(api, table + child)
    delete(api, table)
    assert api.request("HEAD", table).status == 404
    write(api, table + child)
    assert api.request("HEAD", table + child).status == 200


@pytest.mark.parametrize("target", ["/", "/projects", "/projects/"])
def test_a_container_is_not_removed_by_delete(api, target):
    assert_invalid(api.request("DELETE", target))
    assert api.request("HEAD", "/projects").status == 200


def test_a_large_object_streams_through_little_memory(start_server):
    server = start_server("--memory", "32MiB")
    api = Api(server.url)
    block, count = random.Random(4).randbytes(MIB), 384
    sent = hashlib.sha1()

    def blocks():
        for index in range(count):
            piece = block[index:] + block[:index]
            sent.update(piece)
            yield piece

    assert api.request("PUT", "/bigdata/f", blocks(), {"Content-Length": count * MIB}).status == 200
    api.connection.request("GET", "/bigdata/f")
    response, received = api.connection.getresponse(), hashlib.sha1()
    while piece := response.read(MIB):
        received.update(piece)
    assert received.digest() == sent.digest()

    status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak_mib = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) // 1024
    assert peak_mib < count // 2
