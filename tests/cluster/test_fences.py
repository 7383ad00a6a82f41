"""A command that reaches MongoDB late neither loses an acknowledged write nor shows a stale one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import wire
from bson import Binary, MinKey
from checks import Rows, assert_whole
from harness import Api, Server
from row_groups import eventually
from wire import MIB

from tests.cluster.databases import FENCES
from tests.cluster.wire_proxy import BEAT, WireProxy
from tests.upgrade.sample import backup_of

T = "/bigdata/t/"


class Stalls:
    """Two servers behind proxies. The first, `slow`, is the one whose commands are held back."""

    def __init__(self, database, proxies, servers, pool):
        self.database, self.pool = database, pool
        self.proxy, self.others_proxy = proxies
        self.slow, self.other = (Api(server.url) for server in servers)

    def stall(self, request, which):
        """Sends it to the slow server, and holds back a command for it and then the beats too."""
        self.others_proxy.refuses.add(b"killSessions")
        self.proxy.hold(which)
        future = self.pool.submit(request, Api(self.slow.url))
        eventually(lambda: self.proxy.held)
        self.proxy.hold(lambda name, message: name == BEAT or which(name, message))
        eventually(lambda: BEAT in self.proxy.held)
        return future

    def stall_commit(self, request):
        """The transaction outlives the other server's first try at aborting it."""
        future = self.stall(request, self.proxy.is_commit_of_a_write)
        eventually(lambda: self.others_proxy.refused)
        self.others_proxy.refuses.clear()
        return future

    def release(self):
        self.proxy.release()
        eventually(lambda: not self.proxy.held)


@pytest.fixture
def stalls(cluster, databases, store, tmp_path):
    with WireProxy(cluster.router) as first, WireProxy(cluster.router) as second:
        uris = [store.replace(cluster.router.address, it.address) for it in (first, second)]
        servers = [
            Server(tmp_path / str(n), "--collect-after", 0, engine=uri).start()
            for n, uri in enumerate(uris)
        ]
        try:
            with ThreadPoolExecutor() as pool:
                yield Stalls(databases.of(store), (first, second), servers, pool)
                first.release()
        finally:
            for server in servers:
                server.stop()


def settled(request):
    """The first reply that is not a request to try again."""
    return eventually(lambda: (reply := request()).status != 503 and reply)


def put_x(api):
    return api.call("PutItem", T + "x", Item=wire.typed(n=1))


def test_a_late_write_does_not_land_in_a_directory_that_was_removed(stalls):
    wire.write(stalls.slow, T)
    write = stalls.stall_commit(put_x)
    assert settled(lambda: stalls.other.request("DELETE", T)).status == 204
    stalls.release()
    assert write.result().status != 200
    assert settled(lambda: put_x(stalls.slow)).status == 200
    assert wire.get(stalls.other, T + "x") == {"n": 1}


def test_a_server_is_not_taken_for_dead_while_its_transaction_cannot_be_aborted(stalls):
    """As when the servers are different users of MongoDB."""
    stalls.proxy.refuses.add(b"killSessions")
    wire.write(stalls.slow, T)
    stalls.stall(put_x, stalls.proxy.is_commit_of_a_write)
    assert stalls.other.call("Rename", T, To="archive").status == 503
    stalls.release()
    assert settled(lambda: stalls.other.call("Rename", T, To="archive")).status == 200
    assert wire.get(stalls.other, "/bigdata/archive/x") == {"n": 1}


def test_a_server_whose_fences_are_gone_commits_nothing_though_it_seems_to_be_listed(stalls):
    wire.write(stalls.slow, T)
    write = stalls.stall(put_x, lambda name, _: name == b"update")
    stalls.database.rows.delete_many(FENCES)
    stalls.proxy.hold(lambda name, _: name == BEAT)
    # It makes a new fence, which it may not use until a beat shows that it is still listed.
    eventually(lambda: write.done() or stalls.database.rows.find_one(FENCES))
    assert wire.get(stalls.other, T + "x") is None
    stalls.release()


def test_a_removal_that_its_server_gave_up_on_does_not_take_a_later_write(stalls):
    wire.write(stalls.slow, T)
    stalls.proxy.hold(stalls.proxy.is_commit_of_a_write)
    assert stalls.slow.request("DELETE", T).json["OutcomeUnknown"]
    assert settled(lambda: put_x(stalls.other)).status == 200
    stalls.release()
    stalls.other.ok("SetTable", "/bigdata/other/", TimeToLive=0)  # Every server forgets its paths.
    assert wire.get(stalls.other, T + "x") == {"n": 1}


def test_a_late_upload_adds_no_blocks_to_those_that_were_freed(stalls):
    def blocks():
        return stalls.database.rows.count_documents({"_id": {"$gte": "03", "$lt": "04"}})

    def finish(_):
        upload.connection.send(bytes(MIB))
        return upload.connection.getresponse().status

    wire.write(stalls.slow, T + "file", b"before")
    upload = Api(stalls.slow.url)
    upload.connection.putrequest("PUT", T + "file")
    upload.connection.putheader("Content-Length", 2 * MIB)
    upload.connection.endheaders(bytes(MIB))
    eventually(lambda: blocks() == 4)
    finished = stalls.stall_commit(finish)
    assert settled(lambda: stalls.other.call("SetTable", T, TimeToLive=0)).status == 200
    eventually(lambda: blocks() == 0)
    stalls.release()
    assert (finished.result(), blocks()) == (503, 0)
    assert wire.read(stalls.other, T + "file") == b"before"


def test_a_late_read_does_not_follow_its_table_to_a_new_name(stalls):
    for _ in range(2):
        wire.put(stalls.slow, T + "wanted", n=1)
    read = stalls.stall(
        lambda api: api.call("GetItem", T + "wanted"), lambda _, sent: b"wanted" in sent
    )
    # As if the other server's clock had raced ahead.
    stalls.database.control.update_one({"_id": "servers"}, {"$set": {"members.0.evicted": True}})
    assert settled(lambda: stalls.other.call("Rename", T, To="archive")).status == 200
    wire.put(stalls.other, "/bigdata/archive/wanted", n=2)
    stalls.release()
    assert read.result().status in (404, 503)


def test_a_guard_stays_while_an_earlier_transaction_runs(stalls, databases, store):
    def guards():
        return stalls.database.rows.count_documents({"_id": {"$regex": r"^!02.*gone\.$"}})

    put_x(stalls.slow)
    stalls.proxy.hold(lambda name, _: name == b"update")
    write = stalls.pool.submit(put_x, stalls.slow)
    eventually(lambda: stalls.proxy.held)
    wire.put(stalls.other, T + "gone")
    wire.delete(stalls.other, T + "gone")
    enough = databases.beats(store) + 30
    eventually(lambda: databases.beats(store) > enough)
    assert guards() == 1
    stalls.release()
    assert write.result().status == 200
    eventually(lambda: guards() == 0)


def wide_commits_of_writes(cluster, api):
    wire.write(api, T)
    before = cluster.commits()
    for n in range(40):
        wire.put(api, f"{T}k{n}")
    return (cluster.commits() - before).keys() - {"singleShard", "readOnly"}


def test_a_write_to_one_group_stays_on_one_shard_when_chunks_move(cluster, databases, serve):
    rows = databases.of(uri := databases.new()).rows
    api = Api(serve(uri).url)
    assert not wide_commits_of_writes(cluster, api)
    assert sorted(rows.distinct("s", FENCES)) == [0, 32]
    # The first chunk of a shard holds its fences, and the balancer also moves parts of chunks.
    item = rows.find_one({"_id": {"$regex": "^02"}, "s": {"$gt": 32}})
    for start, to in [((MinKey(), MinKey()), "shard1"), ((item["s"], item["g"]), "shard0")]:
        bound = dict(zip("sg", start, strict=True))
        cluster.router.run("moveRange", rows.full_name, min=bound, toShard=to)
    eventually(lambda: not wide_commits_of_writes(cluster, api))
    eventually(lambda: rows.find_one(FENCES | {"s": 32}) is None)


def test_a_server_that_may_not_read_the_chunks_writes_on_one_shard_too(cluster, store, serve):
    with WireProxy(cluster.router) as proxy:
        proxy.refuses.add(b"lastmod")
        server = serve(store.replace(cluster.router.address, proxy.address))
        assert not wide_commits_of_writes(cluster, Api(server.url))
        assert server.stop() == 0
    assert server.log.read_text().count("`read` on the database `config`") == 1


def test_fences_stay_out_of_sight_and_go_when_their_servers_do(databases, store, serve):
    rows = databases.of(store).rows

    def owners():
        return rows.distinct("owner", FENCES)

    stray = {"_id": f"#{1:016x}", "s": 5, "g": "", "owner": 1, "session": Binary(bytes(16), 4)}
    first = serve(store)
    rows.insert_one(stray)
    stopped, killed, last = servers = [first, serve(store), serve(store)]
    eventually(lambda: 1 not in owners())
    for server in servers:
        put_x(Api(server.url))
    assert len(owners()) == 3
    assert min(Rows(backup_of(Api(last.url))))[0] == 1
    assert_whole(last)

    assert stopped.stop() == 0
    assert len(owners()) == 2
    killed.kill()
    Api(last.url).ok("DropTable", T)
    assert len(owners()) == 1
