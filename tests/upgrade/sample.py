"""Makes a sample store that uses every stored feature, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/sample.py RELEASED_SHEAF FOLDER [URI]

The folder gets the store, a backup of it, and what the release that wrote them answered. With the
URI of a new database on `./dev cluster`, the store is made there and saved as its documents.
A committed sample is never made again: a release that stores something new adds another.
"""

import gzip
import hashlib
import json
import random
import sys
import tarfile
import tempfile
from pathlib import Path

import row_groups
import wire
from checks import Rows
from harness import Api, Server
from row_groups import eventually, fill, regions, subdirectories, transact, update
from wire import KIB, MIB

from tests.upgrade import documents

CENTURY = 100 * 365 * 86400
FLAGS = ["--region-size", "4KiB"]
# What it holds expires, so what a server answers about it depends on the day.
FLEETING = "fleeting"


def pattern(size):
    """Compresses well, and differs from itself at any other offset."""
    return b"".join(b"%8d" % page * 512 for page in range(size // 4096 + 1))[:size]


def write_at(api, path, offset, data):
    assert api.request("PUT", path, data, {"X-Sheaf-Offset": offset}).status == 200


def write_items(api):
    noise = random.Random(1).randbytes
    integers = {f"int{bits}": -(2 ** (bits - 1)) for bits in [8, 16, 32, 64]}
    others = {"double": 0.1, "yes": True, "no": False, "text": "é\x01", "blob": b"\x00\xff"}
    values = wire.typed(**integers, **others, array=wire.array("d", 1.5, 2.5))
    api.ok("PutItem", "/bigdata/values/all", Item=values | {"time": {"TS": "1700000000:5"}})
    for name in ["bare", "bare.", "bare.sorted.twice", ".hidden", "ünï.cödé"]:
        wire.put(api, f"/bigdata/values/{name}", name=name)
    wire.put(api, "/bigdata/values/empty")
    wire.put(api, "/bigdata/values/wide", blob=pattern(70_000), z=1)
    wire.put(api, "/bigdata/values/long.record", blob=pattern(MIB + 5000), z=2)
    api.ok("PutItem", "/bigdata/values/expiring", Item={}, TimeToLive=CENTURY)
    transact(api, "/bigdata/values/", update("bare", "n = 1"), IdempotencyToken="once")

    fill(api, "/bigdata/split/", {f"g{n % 6}.{n}": {"pad": noise(500)} for n in range(12)})
    eventually(lambda: len(regions(api, "/bigdata/split/")) > 1)
    api.ok("SplitRegion", "/bigdata/values/", At="bare")


def write_catalog(api):
    for name in ["gone", "extra"]:
        api.ok("CreateContainer", f"/{name}")
    api.ok("DeleteContainer", "/gone")
    api.ok("SetTable", "/extra/lasting/", TimeToLive=CENTURY)
    wire.put(api, "/extra/lasting/day=1/k", n=1)
    wire.put(api, "/extra/before/with.period/k", n=2)
    api.ok("Rename", "/extra/before/", To="after")
    api.ok("SetStatus", "/extra/after/", Mode=0o750, Uid=7, Gid=8, Modified=10**18, Accessed=5)


def write_files(api):
    wire.write(api, "/users/ann/empty")
    wire.write(api, "/users/ann/inline", b"text")
    api.ok("UpdateItem", "/users/ann/inline", UpdateExpression="tag = 'kept'")
    api.ok("SetStatus", "/users/ann/inline", Mode=0o600, Uid=1, Gid=2, Modified=3, Accessed=4)
    api.ok("Create", "/users/ann/link", LinkTo="inline")
    wire.write(api, "/users/ann/extents", pattern(5000))
    wire.write(api, "/users/ann/extents", pattern(6000), append=True)
    write_at(api, "/users/ann/sparse", 100_000, b"end")
    wire.write(api, "/users/ann/blocks", pattern(3 * 256 * KIB + 9))
    write_at(api, "/users/ann/blocks", 300_000, b"patch")


def write_garbage(api):
    wire.write(api, "/users/ann/deleted", pattern(300_000))
    wire.delete(api, "/users/ann/deleted")
    wire.write(api, "/users/dropped/below/file", pattern(9000))
    api.ok("DropTable", "/users/dropped/")
    api.ok("PutItem", f"/bigdata/{FLEETING}/k", Item={}, TimeToLive=3600)


def backup_of(api):
    return api.request("GET", "/_/backup").body


def digest(data):
    return hashlib.sha256(data).hexdigest()


def observe(api, directory):
    """{path: what a client can learn of it} for the directory and all below it."""
    seen = {directory: {"status": api.ok("GetStatus", directory)}}
    seen[directory]["time to live"] = api.ok("DescribeTable", directory)["TimeToLive"]
    for item in api.scan(directory, AttributesToGet="**"):
        path, shown = directory + item["__name"]["S"], {}
        for name, value in item.items():
            is_long = len(value.get("B", "")) > 100
            shown[name] = digest(wire.plain_value(value)) if is_long else value
        seen[path] = {"item": shown, "status": api.ok("GetStatus", path)}
        seen[path]["body"] = digest(wire.read(api, path))
    for name in set(subdirectories(api, directory)) - {FLEETING}:
        seen |= observe(api, f"{directory}{name}/")
    return seen


def observe_store(api):
    names = wire.xml_of(api.request("GET", "/")).iterfind("Buckets/Bucket/Name")
    return {path: it for name in names for path, it in observe(api, f"/{name.text}/").items()}


def save(server, backup, folder):
    folder.mkdir()
    (folder / "backup.gz").write_bytes(gzip.compress(backup))
    if server.engine:
        documents.dump(server.engine, folder)
        return
    for diary in server.data.glob("rocksdb/LOG*"):
        diary.unlink()
    with tarfile.open(folder / "store.tar.gz", "w:gz") as archive:
        archive.add(server.data, ".")


def main(released, folder, engine=None):
    Server.program = released
    with tempfile.TemporaryDirectory() as scratch:
        # A table too large to delete row by row leaves a range tombstone.
        server = Server(Path(scratch) / "store", *FLAGS, "--collect-after", 0, engine=engine)
        api = Api(server.start().url)
        fill(api, "/bigdata/collected/", {f"k{n}": {} for n in range(300)})
        api.ok("DropTable", "/bigdata/collected/")
        eventually(lambda: not Rows(backup_of(api)).keys_in(7))
        write_items(api)
        server.stop()

        server = Server(server.data, *FLAGS, "--collect-after", CENTURY, engine=engine).start()
        write_catalog(Api(server.url))
        write_files(Api(server.url))
        server.stop()

        # Each start has made a table file of the log before it. The rest stays in the log.
        api = Api(server.start().url)
        write_garbage(api)
        with wire.RawConnection(api) as upload:
            head = upload.head("PUT", "/users/unfinished", f"Content-Length: {2 * MIB}")
            upload.send(head, pattern(MIB + KIB))
            eventually(lambda: Rows(backup_of(api)).keys_in(6))
            wire.put(api, "/bigdata/values/last", only_in_the_log=True)
            described = regions(api, "/bigdata/split/")
            names = row_groups.names_by_region(api, "/bigdata/split/", described)
            answers = {
                "paths": observe_store(api),
                "regions": [it | {"Names": of} for it, of in zip(described, names, strict=True)],
                "token": transact(api, "/bigdata/values/", row_groups.scan("bare"))[0]["ReadToken"],
            }
            api.ok("SplitRegion", "/extra/after/", At="m")
            answers["boundary"] = regions(api, "/extra/after/")[0]["End"]
            backup = backup_of(api)
            server.kill()

        save(server, backup, folder)
        (folder / "answers.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
