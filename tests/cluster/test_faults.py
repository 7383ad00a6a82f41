"""Histories stay strictly serializable while parts of the cluster fail."""

import json
import os
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException
from urllib.parse import urlsplit

import pytest
import wire
from harness import Api, build_history_checker, paused
from pymongo.errors import OperationFailure
from row_groups import delete, eventually, put

from tests.cluster.databases import FENCES
from tests.cluster.wire_proxy import BEAT, COMMIT, WireProxy

# The most that docs/operations/cluster.md lets a request take while the cluster is down.
STATED_TIMEOUT = 30
# `./dev histories` asks for more.
ROUNDS = int(os.environ.get("SHEAF_FAULT_ROUNDS", "1"))
COUNTERS = "/bigdata/counters/"


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return build_history_checker(tmp_path_factory.mktemp("history"))


class Faults:
    """The first server reaches MongoDB through `proxy`, and the second may use `router`."""

    def __init__(self, cluster, databases, servers, proxy, router):
        self.cluster, self.servers, self.proxy, self.router = cluster, servers, proxy, router
        self.rows = databases.of(servers[0].engine).rows
        self.tried = set()

    def newest_item(self):
        return self.rows.find_one({"_id": {"$gte": "02", "$lt": "03"}}, sort=[("_id", -1)])

    def await_a_new_history(self):
        """Each has tables of its own, so the servers have then answered some 180 requests."""

        def newest_table():
            return int((self.newest_item() or {"g": "020"})["g"][2:18], 16)

        before, deadline = newest_table(), time.monotonic() + 120
        while newest_table() < before + 2:
            assert time.monotonic() < deadline, "service did not return"
            time.sleep(0.1)

    def kill_a_server(self):
        self.servers[1].kill()
        self.servers[1].start()

    def kill_a_router(self):
        self.router.kill()
        try:
            self.await_a_new_history()
        finally:
            self.router.start()
            self.router.wait_until(lambda: self.router.run("ping"))

    def stall_a_server(self):
        """Its commits arrive after the other server has taken it for dead."""
        self.proxy.hold(lambda name, _: name in (BEAT, COMMIT))
        with closing(Api(self.servers[1].url)) as api:
            eventually(lambda: api.call("SetTable", COUNTERS, TimeToLive=0).status == 200)
        self.proxy.release()

    def kill_a_primary(self):
        primary = self.cluster.shards[0].primary()
        primary.kill()
        self.cluster.shards[0].primary()
        primary.start()

    def pause_a_primary(self):
        shard = self.cluster.shards[0]
        primary = shard.primary()
        others = [member for member in shard.members if member is not primary]
        with paused(primary):
            others[0].wait_until(lambda: any(it.run("hello")["isWritablePrimary"] for it in others))

    def move_a_chunk(self):
        refusals = []
        while True:
            # A chunk cannot return until its old copy is deleted, which MongoDB puts off.
            eventually(lambda: self.newest_item()["s"] not in self.tried)
            row = self.newest_item()
            self.tried.add(row["s"])
            key, to = {"s": row["s"], "g": row["g"]}, f"shard{int(row['s'] < 32)}"
            try:
                self.cluster.router.run("moveChunk", self.rows.full_name, find=key, to=to)
                return
            except OperationFailure as refusal:  # A busy shard may give a migration up.
                refusals.append(refusal)
                assert len(refusals) < 20, refusals


def count_until(done, url, path):
    """A client with a group of its own, whose commits are shared with those of the histories."""
    least = most = 0
    while not done.wait(0.02):
        with closing(Api(url)) as api, suppress(ConnectionRefusedError):
            api.connection.connect()
            most += 1
            with suppress(OSError, HTTPException):
                reply = api.call("UpdateItem", path, UpdateExpression="n = if_not_exists(n, 0) + 1")
                assert reply.status in (200, 503) or reply.json["OutcomeUnknown"], reply.body
                least += reply.status == 200
                most -= reply.status == 503
                if (read := api.call("GetItem", path)).status != 503:
                    seen = wire.plain(read.json["Item"])["n"] if read.status == 200 else 0
                    assert least <= seen <= most, read.body
                    least = seen
    return least


@pytest.fixture
def endless_transactions(cluster):
    """MongoDB ends none by itself, so a test that waits for that fails."""
    with cluster.parameter("transactionLifetimeLimitSeconds", 3600):
        yield


def through(uri, cluster, *routers):
    """The same store, with each command on any of these."""
    addresses = ",".join(router.address for router in routers)
    return uri.replace(cluster.router.address, addresses) + "?localThresholdMS=10000"


@pytest.fixture
def faults(cluster, second_router, databases, serve, endless_transactions):
    uri = databases.new()
    with WireProxy(cluster.router) as proxy:
        servers = [serve(uri.replace(cluster.router.address, proxy.address))]
        servers.append(serve(through(uri, cluster, cluster.router, second_router)))
        servers[1].listen = urlsplit(servers[1].url).netloc  # So that it comes back where it was.
        wire.write(Api(servers[0].url), COUNTERS)
        yield Faults(cluster, databases, servers, proxy, second_router)
        servers[0].stop()


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_histories_survive_kills_stalls_and_moving_chunks(faults, checker, tmp_path, seed):
    order = [faults.kill_a_server, faults.kill_a_router, faults.stall_a_server]
    order += [faults.kill_a_primary, faults.pause_a_primary]
    random.Random(seed).shuffle(order)

    containers = ",".join(f"{server.url}/bigdata" for server in faults.servers)
    command = [checker, "-faults", "-cross-group", "-requests=30", "-directory=h", f"-seed={seed}"]
    command += [f"-container={containers}", f"-drawing={tmp_path / 'history.html'}"]
    command += [f"-dynamodb={seed % 2 == 1}"]
    done = threading.Event()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process, ThreadPoolExecutor(6) as pool:
        counts = [
            pool.submit(count_until, done, faults.servers[n % 2].url, f"{COUNTERS}{n}")
            for n in range(6)
        ]
        try:
            faults.await_a_new_history()
            for fault in order:
                fault()
                faults.move_a_chunk()
                faults.await_a_new_history()
        finally:
            done.set()
            faults.proxy.release()
            try:
                output, _ = process.communicate(timeout=120)
            finally:
                process.kill()
            summary = json.loads(output)
            assert summary["Serializable"], f"see {tmp_path / 'history.html'}"
    assert all(count.result() > 0 for count in counts)
    assert any(name.endswith(": unknown") for name in summary["Counts"])
    assert summary["Counts"]["transaction: committed"] > 30


def open_transactions(cluster):
    states = (shard.primary().run("serverStatus")["transactions"] for shard in cluster.shards)
    return sum(state["currentOpen"] for state in states)


def write_on_both_shards(api):
    wire.put(api, "/bigdata/t/old")
    operations = [delete("old"), *(put(f"k{n}") for n in range(20))]
    return api.call("Transact", "/bigdata/t/", Operations=operations, CrossGroup=True)


def is_last_write(name, message):
    return name == b"delete" and b"autocommit" in message


def test_a_transaction_ends_with_its_router(cluster, store, serve, endless_transactions):
    router = cluster.add_router()
    with WireProxy(router) as proxy, ThreadPoolExecutor() as pool:
        server = serve(through(store, cluster, proxy, cluster.router))
        api = Api(server.url)
        proxy.hold(is_last_write)
        while not proxy.held:
            write = pool.submit(write_on_both_shards, api)
            eventually(lambda write=write: write.done() or proxy.held)
        router.kill()
        proxy.release()
        assert write.result().status in (200, 503)
        eventually(lambda: open_transactions(cluster) == 0)
        assert write_on_both_shards(api).status == 200
        assert server.stop() == 0


def test_a_transaction_ends_though_its_abort_is_lost(
    cluster, databases, store, serve, endless_transactions
):
    with WireProxy(cluster.router) as proxy:
        server = serve(through(store, cluster, proxy))
        api, sent = Api(server.url), []
        for _ in range(2):
            wire.put(api, "/bigdata/t/k")
        # The next write finds its fence gone only after it has taken its rows.
        databases.of(store).rows.delete_many(FENCES)
        proxy.refuses.add(b"abortTransaction")
        proxy.hold(lambda name, _: sent.append(name))
        wire.put(api, "/bigdata/t/k")
        eventually(lambda: b"killSessions" in sent and open_transactions(cluster) == 0)
        assert server.stop() == 0


def test_writes_and_reads_end_with_their_server(
    cluster, databases, store, serve, endless_transactions
):
    with WireProxy(cluster.router) as proxy, ThreadPoolExecutor() as pool:
        doomed, other = serve(through(store, cluster, proxy)), serve(store)
        wire.put(Api(doomed.url), "/bigdata/t/read")
        proxy.hold(is_last_write)
        pool.submit(write_on_both_shards, Api(doomed.url))
        eventually(lambda: proxy.held)
        proxy.hold(lambda name, message: name == COMMIT or is_last_write(name, message))
        pool.submit(wire.get, Api(doomed.url), "/bigdata/t/read")
        eventually(lambda: COMMIT in proxy.held)
        # The next heartbeats list the session of the read.
        enough = databases.beats(store) + 10
        eventually(lambda: databases.beats(store) > enough)
        doomed.kill()
        eventually(lambda: open_transactions(cluster) == 0)
        assert write_on_both_shards(Api(other.url)).status == 200


def test_requests_fail_in_time_while_the_cluster_is_down_and_then_work_again(store, serve, cluster):
    server = serve(store)
    wire.put(Api(server.url), "/bigdata/t/k", n=0)
    increment = {"UpdateExpression": "n = n + 1"}

    def call(function, path="/bigdata/t/k", **members):
        with closing(Api(server.url)) as api:
            api.connection.timeout = STATED_TIMEOUT
            return api.call(function, path, **members)

    with paused(cluster.router), ThreadPoolExecutor(8) as pool:
        writes = [pool.submit(call, "UpdateItem", **increment) for _ in range(5)]
        others = [pool.submit(call, "GetItem")]
        others += [pool.submit(call, it, "/bigdata/t/") for it in ["GetItems", "DropTable"]]
        assert [future.result().status for future in others] == [503] * 3
        replies = [future.result() for future in writes]
        health = Api(server.url).request("GET", "/_/health")
        assert (health.status, health.json) == (503, {"Status": "store-unreachable"})
    assert all(reply.status == 503 or reply.json["OutcomeUnknown"] for reply in replies)

    eventually(lambda: call("UpdateItem", **increment).status == 200)
    eventually(lambda: Api(server.url).request("GET", "/_/health").status == 200)
    in_doubt = sum(reply.status == 500 for reply in replies)
    assert 1 <= wire.get(Api(server.url), "/bigdata/t/k")["n"] <= 1 + in_doubt
