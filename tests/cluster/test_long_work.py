"""Work that outlasts MongoDB's snapshot, and reads whose rows lie in many places."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import bson
import pytest
import v3io_frames
import wire
from checks import Rows, assert_whole, run
from cli_harness import Cli
from harness import Api
from indexes import create_index
from pymongo.errors import OperationFailure
from row_groups import contents, eventually, fill
from wire import MIB

from tests.cluster.wire_proxy import WireProxy

T = "/bigdata/t/"
ROWS = 400
SNAPSHOT_TOO_OLD = 239
TIME_PROBE = {"_id": ""}
FIELDS = [{"name": name, "type": "long"} for name in ("k", "d")]


class Site:
    """A server that reaches MongoDB through a proxy."""

    def __init__(self, cluster, rows, proxy, server):
        self.cluster, self.rows, self.proxy, self.server = cluster, rows, proxy, server
        self.api = Api(server.url)

    def write_rows(self, table, count, partitions, **members):
        rows = [[key, key % partitions] for key in range(count)]
        self.api.ok("WriteRows", table, Schema={"fields": FIELDS, "key": "k"}, Rows=rows, **members)

    def outlast(self, work, meanwhile=lambda: None):
        """Holds up a scan of items part of the way, until MongoDB has given up its snapshot."""
        stalled = []

        def is_later_batch(name, message):
            if name == b"find" and b"atClusterTime" in message and not stalled:
                find = bson.decode(message[21:])
                # A cursor's second batch is larger than its first.
                if find["limit"] > 16 and find["filter"]["_id"]["$gte"].startswith("02"):
                    stalled.append((message, find))
            return stalled and message is stalled[0][0]

        def is_gone():
            try:
                self.rows.database.command("find", "rows", readConcern=stalled[0][1]["readConcern"])
            except OperationFailure as failure:
                return failure.code == SNAPSHOT_TOO_OLD

        with ThreadPoolExecutor() as pool:
            self.proxy.hold(is_later_batch)
            try:
                outcome = pool.submit(work)
                eventually(lambda: stalled or outcome.done())
                assert stalled, outcome.result()
                meanwhile()
                with self.cluster.parameter("minSnapshotHistoryWindowInSeconds", 1):
                    eventually(is_gone)
            finally:
                self.proxy.release()
            return outcome.result()

    def finds_of(self, work):
        """What it returns, and how many times it asked for rows."""
        finds = []

        def note(name, message):
            # The background jobs read several times a second, however slow the machine is.
            if name == b"find" and b"afterClusterTime" not in message:
                find = bson.decode(message[21:])
                finds.append(find["find"] == "rows" and find["filter"] != TIME_PROBE)

        self.proxy.hold(note)
        return work(), sum(finds)


@pytest.fixture
def site(cluster, databases, store, serve):
    with WireProxy(cluster.router) as proxy:
        server = serve(store.replace(cluster.router.address, proxy.address), "--collect-after", 0)
        yield Site(cluster, databases.of(store).rows, proxy, server)
        server.stop()


def test_reads_inference_and_deletes_go_on_in_a_new_snapshot(site):
    fill(site.api, T, {str(key): {"k": key, "d": key % 2} for key in range(ROWS)})
    frames = v3io_frames.Client(site.server.frames["grpc"], container="bigdata", token="any")
    site.outlast(lambda: frames.execute("kv", "t", "infer"))
    assert sorted(site.outlast(lambda: frames.read("kv", "t")).index) == list(range(ROWS))
    site.outlast(lambda: frames.delete("kv", "t", filter="d == 1"))
    assert sorted(frames.read("kv", "t").index) == list(range(0, ROWS, 2))


@pytest.mark.parametrize("scope", [[], ["--table", "bigdata/t"]], ids=["store", "table"])
def test_a_backup_outlasts_its_snapshot_and_holds_one_moment(site, store, serve, scope):
    other = Api(serve(store, "--collect-after", 0).url)
    site.write_rows(T, ROWS, 1)
    create_index(other, T, "by_d", ["d"])
    wire.write(other, T + "inner/file", random.Random(1).randbytes(MIB))
    take = partial(Cli(site.server.url), "backup", "-", *scope)
    before = Rows(take())

    def change():
        fill(other, T, {str(key): {"k": key, "d": 7} for key in range(0, 2 * ROWS, 3)})
        wire.delete(other, T + "1")
        wire.write(other, T + "inner/file", b"shorter")
        other.ok("DropTable", T, Purge=True)
        # The collector has freed its items, index entries, extents and blocks.
        eventually(lambda: not site.rows.count_documents({"_id": {"$regex": "^(0[2347]|12)"}}))

    assert Rows(site.outlast(take, change)) == before
    eventually(lambda: not site.rows.count_documents({"_id": {"$regex": "^[89a-f]"}}))
    assert_whole(site.server)


def test_the_old_rows_of_a_backup_go_when_its_server_dies(site, store, serve):
    other = Api(serve(store).url)
    site.write_rows(T, ROWS, 1)
    stalled = []

    def reads_items(name, message):
        if name == b"find" and b"atClusterTime" in message:
            stalled.extend(re.findall(rb"\$gte\0.{4}82", message, re.DOTALL))
        return bool(stalled) and b"atClusterTime" in message

    def images():
        return site.rows.count_documents({"_id": {"$regex": "^82"}})

    site.proxy.hold(reads_items)
    with Cli(site.server.url).start("backup", "-"):
        eventually(lambda: stalled)
        for number in range(3):
            wire.put(other, T + "5", d=number)
        assert images() == 1
        site.server.kill()
        site.proxy.release()
    other.ok("SetTable", T, TimeToLive=0)  # A closing removes the dead server.
    eventually(lambda: images() == 0)


def test_a_check_tells_damage_from_what_changed_between_its_snapshots(site, store, serve):
    api = Api(serve(store, "--collect-after", 0).url)
    site.write_rows(T, ROWS, 1)
    for name in ("renamed", "deleted", "replaced", "lacks-block", "lacks-inode"):
        wire.write(api, f"/bigdata/later/{name}", bytes(MIB))
    wire.put(api, "/bigdata/last/k")
    upload = Api(api.url)
    upload.connection.putrequest("PUT", "/bigdata/later/uploaded")
    upload.connection.putheader("Content-Length", 2 * MIB)
    upload.connection.endheaders(bytes(MIB))
    eventually(lambda: site.rows.count_documents({"_id": {"$regex": "^06"}}))

    def change():
        wire.put(api, "/bigdata/new/k")
        wire.write(api, "/bigdata/new/file", bytes(MIB))
        wire.write(api, "/bigdata/last/file", b"its directory held no files")
        api.ok("Rename", "/bigdata/later/renamed", To="t/renamed")
        wire.delete(api, "/bigdata/later/deleted")
        wire.write(api, "/bigdata/later/replaced", bytes(MIB))
        upload.connection.send(bytes(MIB))
        assert upload.connection.getresponse().status == 200

    def check():
        return run("check", "--engine", site.server.engine)

    status, output, errors = site.outlast(check, change)
    assert status == 0 and " is whole: " in output and "outlasted" in output, output + errors

    # Uploads are numbered by time, and two of the first three have been freed.
    eventually(lambda: len(site.rows.distinct("g", {"_id": {"$regex": "^03"}})) == 6)
    upload_of_file = sorted(site.rows.distinct("g", {"_id": {"$regex": "^03"}}))[1]
    block = site.rows.find_one({"g": upload_of_file}, ["s", "g"])
    inodes = site.rows.find({"_id": {"$regex": "^05"}})
    [inode] = (row for row in inodes if row["v"].endswith(b"lacks-inode"))
    for row in (block, inode):
        site.rows.delete_one({name: row[name] for name in ("_id", "s", "g")})
    site.rows.delete_many({"_id": {"$regex": r"^02.*uploaded\."}})
    status, output, _ = site.outlast(check)
    assert status == 1 and sorted(output.splitlines()) == [
        "bigdata/later/lacks-block: a block of its body is missing or cut short",
        "bigdata/later/lacks-inode: its row in the inode index is missing or wrong",
        "bigdata/later/uploaded: it is in the inode index, but missing",
    ]


@pytest.mark.parametrize(("partitions", "rows"), [(40, 400), (9, 1350)], ids=["small", "large"])
def test_partitions_share_round_trips_while_they_are_small(site, partitions, rows):
    site.write_rows(T, rows, partitions, PartitionBy=["d"])
    site.api.ok("SetTable", "/bigdata/other/", TimeToLive=0)  # The server forgets its paths.
    for manner in ({"function": "Query"}, {"TableRows": True}):
        items, finds = site.finds_of(partial(site.api.scan, T, **manner))
        assert sorted(int(item["k"]["N"]) for item in items) == list(range(rows))
        assert rows > 400 or 0 < finds < partitions


def test_a_get_in_a_missing_table_takes_one_read(site):
    wire.put(site.api, T + "k")
    sent = []
    site.proxy.hold(lambda name, message: sent.append((name, message)))
    assert wire.get(site.api, "/bigdata/absent/absent") is None
    assert [name for name, message in sent if b"absent" in message] == [b"find"]


def test_many_keys_and_groups_share_round_trips(site):
    site.write_rows(T, ROWS, 1)
    keys = list(range(0, 2 * ROWS, 3))
    wanted = {"function": "Query", "FilterExpression": f"k IN ({str(keys)[1:-1]})"}
    items, finds = site.finds_of(lambda: site.api.scan(T, **wanted))
    assert sorted(int(item["k"]["N"]) for item in items) == keys[:134] and finds < 50

    groups = "/bigdata/groups/"
    rows = [[key, row] for key in range(100) for row in range(17)]
    schema = {"fields": FIELDS, "key": "k", "sortingKey": "d"}
    site.api.ok("WriteRows", groups, Schema=schema, Rows=rows)
    items, finds = site.finds_of(lambda: site.api.scan(groups, **wanted))
    found = sorted([item["k"], item["d"]] for item in map(wire.plain, items))
    assert found == [row for row in rows if row[0] % 3 == 0] and finds < 50
    firsts, finds = site.finds_of(lambda: contents(site.api, groups, LimitPerGroup=1))
    assert firsts.keys() - {".#schema"} == {f"{key}.0" for key in range(100)} and finds < 50
