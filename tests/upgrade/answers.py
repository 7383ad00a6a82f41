"""Checks that a store made from a sample answers as the release that wrote it did."""

import json
from contextlib import closing

import row_groups
import wire
from checks import assert_whole
from harness import ROOT, Api
from row_groups import names_by_region, regions, transact

from tests.upgrade.sample import observe_store


def samples_with(name):
    found = sorted(path.parent for path in (ROOT / "tests/upgrade").glob(f"*/{name}"))
    return [sample for sample in found if (sample / "answers.json").exists()]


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
