"""Opens samples, and checks that a store made from one answers as the release that wrote it did."""

import gzip
import json
import tarfile
from contextlib import closing

import row_groups
import wire
from checks import Rows, assert_whole, run
from harness import ROOT, Api, Server
from row_groups import names_by_region, regions, transact

from tests.upgrade.sample import backup_of, observe_store


def samples_with(name):
    found = sorted(path.parent for path in (ROOT / "tests/upgrade").glob(f"*/{name}"))
    return [sample for sample in found if (sample / "answers.json").exists()]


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


def marks_of(server):
    """The store's, and that of a backup of it."""
    with closing(Api(server.url)) as api:
        return (server.data / "FORMAT").read_text(), Rows(backup_of(api)).format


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
