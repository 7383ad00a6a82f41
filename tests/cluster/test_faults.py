"""Histories stay strictly serializable while parts of the cluster fail."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import wire
from harness import Api, build_history_checker, paused
from pymongo.errors import OperationFailure
from row_groups import eventually

# The most that docs/operations/cluster.md lets a request take while the cluster is down.
STATED_TIMEOUT = 30


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return build_history_checker(tmp_path_factory.mktemp("history"))


class Faults:
    def __init__(self, cluster, databases, servers):
        self.cluster, self.servers = cluster, servers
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

    def move_chunks(self):
        moved, refusals = 0, []
        while moved < 3:
            # A chunk cannot return until its old copy is deleted, which MongoDB puts off.
            eventually(lambda: self.newest_item()["s"] not in self.tried)
            row = self.newest_item()
            self.tried.add(row["s"])
            key, to = {"s": row["s"], "g": row["g"]}, f"shard{int(row['s'] < 32)}"
            try:
                self.cluster.router.run("moveChunk", self.rows.full_name, find=key, to=to)
                moved += 1
            except OperationFailure as refusal:  # A busy shard may give a migration up.
                refusals.append(refusal)
                assert len(refusals) < 20, refusals


def test_histories_survive_kills_pauses_and_moving_chunks(
    cluster, second_router, databases, serve, checker, tmp_path
):
    uri = databases.new()
    servers = [serve(uri), serve(uri.replace(cluster.router.address, second_router.address))]
    servers[1].listen = urlsplit(servers[1].url).netloc  # So that it comes back where it was.
    faults = Faults(cluster, databases, servers)

    containers = ",".join(f"{server.url}/bigdata" for server in servers)
    command = [checker, "-faults", "-cross-group", "-requests=30", "-directory=h"]
    command += [f"-container={containers}", f"-drawing={tmp_path / 'history.html'}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            faults.await_a_new_history()
            for fault in [
                # First, since a transaction that a fault abandons holds up moves for a minute.
                faults.move_chunks,
                faults.kill_a_server,
                faults.kill_a_primary,
                faults.pause_a_primary,
            ]:
                fault()
                faults.await_a_new_history()
        finally:
            try:
                output, _ = process.communicate(timeout=120)
            finally:
                process.kill()
            summary = json.loads(output)
            assert summary["Serializable"], f"see {tmp_path / 'history.html'}"
    assert any(name.endswith(": unknown") for name in summary["Counts"])
    assert summary["Counts"]["transaction: committed"] > 30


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
