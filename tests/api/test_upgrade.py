"""Every sample in tests/upgrade opens whole. Later releases must pass this unchanged."""

import gzip
import json
import tarfile
from contextlib import closing

import pytest
import row_groups
import wire
from checks import Rows, assert_whole, run
from harness import ROOT, Api, Server
from row_groups import names_by_region, regions, transact

from tests.upgrade.sample import observe_store

FIRST = ROOT / "tests/upgrade/format-1"
KEYS = ROOT / "tests/upgrade/format-1-keys"
SAMPLES = sorted(path.parent for path in FIRST.parent.glob("*/answers.json"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def assert_answers_as_released(server, sample):
    answers = json.loads((sample / "answers.json").read_text())
    with closing(Api(server.url)) as api:
        seen = observe_store(api)
        assert sorted(seen) == sorted(answers["paths"])
        for path, expected in answers["paths"].items():
            # A later release may say more in a status.
            seen[path]["status"] = {name: seen[path]["status"][name] for name in expected["status"]}
            assert seen[path] == expected, path

        names = [region["Names"] for region in answers["regions"]]
        assert names_by_region(api, "/bigdata/split/", answers["regions"]) == names
        assert regions(api, "/extra/after/")[0]["End"] == answers["boundary"]
        transact(api, "/bigdata/values/", row_groups.get("bare"), IfUnchanged=[answers["token"]])

        item = wire.get(api, "/users/ann/inline", "**")
        ctime = {"ctime-sec": item["__ctime_secs"], "ctime-nsec": item["__ctime_nsecs"]}
        assert api.request("GET", f"/users/{item['__inode_number']}", None, ctime).body == b"text"


def assert_can_be_written(server):
    with closing(Api(server.url)) as api:
        before = observe_store(api)
        api.ok("CreateContainer", "/newer")
        wire.put(api, "/bigdata/newer/k", n=1)
        body = wire.read(api, "/users/ann/blocks")
        written = wire.version_of(wire.write(api, "/users/ann/blocks", b"more", append=True))
        assert wire.read(api, "/users/ann/blocks") == body + b"more"
        after = observe_store(api)
    assert sorted(after) == sorted([*before, "/newer/", "/bigdata/newer/", "/bigdata/newer/k"])
    assert written[0] * 10**9 + written[1] > max(it["status"]["Changed"] for it in before.values())


def assert_opens_whole(server, sample):
    assert_whole(server)
    try:
        assert_answers_as_released(server.start(), sample)
        assert_can_be_written(server)
    finally:
        assert server.stop() == 0
    assert_whole(server)


def unpacked(sample, folder):
    with tarfile.open(sample / "store.tar.gz") as archive:
        archive.extractall(folder)
    return Server(folder, "--collect-after", 0)


def restored(sample, start_server):
    server = start_server("--collect-after", 0)
    assert server.stop() == 0
    backup = gzip.decompress((sample / "backup.gz").read_bytes())
    assert run("restore", "-", *server.location, stdin=backup)[0] == 0
    return server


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
@each_sample
def test_a_store_of_an_earlier_release_opens_whole(sample, tmp_path):
    assert_opens_whole(unpacked(sample, tmp_path / "data"), sample)


@each_sample
def test_a_backup_of_an_earlier_release_restores_whole(sample, start_server):
    assert_opens_whole(restored(sample, start_server), sample)


@pytest.mark.embedded
def test_the_access_keys_in_a_store_of_an_earlier_release_hold(tmp_path):
    assert_keys_hold(unpacked(KEYS, tmp_path / "data"))


def test_the_access_keys_in_a_backup_of_an_earlier_release_hold(start_server):
    assert_keys_hold(restored(KEYS, start_server))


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
