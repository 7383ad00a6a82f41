"""Every sample in tests/upgrade opens whole. Later releases must pass this unchanged."""

import gzip
import json

import pytest
import wire
from checks import Rows, assert_whole, run
from harness import ROOT, Api, Server

from tests.upgrade.answers import assert_opens_whole, marks_of, restored, samples_with, unpacked

FIRST = ROOT / "tests/upgrade/format-1"
KEYS = ROOT / "tests/upgrade/format-1-keys"


def marked(format):
    rows = Rows(gzip.decompress((FIRST / "backup.gz").read_bytes()))
    rows.header = b"h%c" % format + rows.header[2:]
    return rows.backup()


def assert_keys_hold(server):
    answers = json.loads((KEYS / "keys.json").read_text())
    assert_whole(server)
    try:
        server.start()
        apis = {name: Api(server.url, secret) for name, secret in answers["secrets"].items()}
        for key, released in zip(
            apis["root"].ok("ListKeys", "/")["Keys"], answers["listing"], strict=True
        ):
            assert released.items() <= key.items()
        assert {
            name: [
                api.call("GetItem", "/projects/t/k").status,
                api.call("PutItem", "/users/t/k", Item={}).status,
            ]
            for name, api in apis.items()
        } == {"root": [200, 200], "writer": [403, 200], "reader": [200, 403], "revoked": [401, 401]}
    finally:
        assert server.stop() == 0


@pytest.mark.embedded
@pytest.mark.parametrize("sample", samples_with("store.tar.gz"), ids=lambda path: path.name)
def test_a_store_of_an_earlier_release_opens_whole(sample, tmp_path):
    assert_opens_whole(unpacked(sample, tmp_path / "data"), sample)


@pytest.mark.parametrize("sample", samples_with("backup.gz"), ids=lambda path: path.name)
def test_a_backup_of_an_earlier_release_restores_whole(sample, start_server):
    assert_opens_whole(restored(sample, start_server), sample)


@pytest.mark.embedded
def test_the_access_keys_in_a_store_of_an_earlier_release_hold(tmp_path):
    assert_keys_hold(unpacked(KEYS, tmp_path / "data"))


def test_the_access_keys_in_a_backup_of_an_earlier_release_hold(start_server):
    assert_keys_hold(restored(KEYS, start_server))


@pytest.mark.embedded
def test_a_store_keeps_the_first_format_while_that_describes_it(start_server):
    server = start_server()
    wire.put(Api(server.url), "/bigdata/t/k", n=1)
    assert marks_of(server) == ("sheaf 1\n", 1)


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("members", "format"),
    [({"Containers": ["users"]}, 1), ({"Tables": ["users/t"]}, 2), ({"Role": "backup"}, 2)],
)
def test_a_key_that_the_first_format_lacks_raises_the_mark(start_server, members, format):
    server = start_server("--access-key", "any")
    Api(server.url).ok("CreateKey", "/", **{"Name": "new", "Role": "admin"} | members)
    assert marks_of(server) == (f"sheaf {format}\n", format)


@pytest.mark.embedded
@pytest.mark.parametrize("format", [1, 2])
def test_a_restore_gives_the_store_the_format_of_the_backup(format, tmp_path):
    server = Server(tmp_path / "data")
    assert run("restore", "-", *server.location, stdin=marked(format))[0] == 0
    assert_whole(server)
    try:
        assert marks_of(server.start()) == (f"sheaf {format}\n", format)
    finally:
        assert server.stop() == 0


@pytest.mark.embedded
@pytest.mark.parametrize("format", [0, 3])
def test_a_backup_of_an_unknown_format_is_refused_before_a_store_is_made(format, tmp_path):
    status, _, errors = run("restore", "-", "--data", tmp_path / "data", stdin=marked(format))
    assert status == 1 and f"format version {format}" in errors
    assert not (tmp_path / "data").exists()


@pytest.mark.embedded
def test_the_first_sample_uses_every_kind_of_row():
    rows = Rows(gzip.decompress((FIRST / "backup.gz").read_bytes()))

    def suffix(key):
        return key[key.index(b".", 10) + 1 :]

    assert {key[0] for key in rows} == set(range(1, 8))
    assert {suffix(key)[0] for key in rows.keys_in(2)} == {1, 2, 3, 4}
    records = [rows[key] for key in rows.keys_in(2) if suffix(key)[0] != 3]
    assert {record[0] for record in records} == {1, 2}
    assert all(any(it[0] == 1 and it[1] & flag for it in records) for flag in [1, 2, 4, 8, 16])
    assert {rows[key][:1] for key in rows.keys_in(4)} == {b"i", b"z", b"u"}
    assert {suffix(key)[8:9] for key in rows.keys_in(7)} == {b"d", b"b", b"k"}
    assert {rows[key] for key in rows.keys_in(1) if key[10:12] == b"r."} == {b"h", b"s"}
