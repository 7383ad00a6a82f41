"""Starting on MongoDB, and where the data goes."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import bson
import pymongo
import pytest
import wire
from backups import fill_store, state_of
from cli_harness import Cli
from harness import BUILD, SHEAF, Api, Server
from row_groups import eventually, fill, put, transact

from tests.cluster import local_cluster
from tests.cluster.local_cluster import Deployment, free_port
from tests.cluster.wire_proxy import WireProxy

SERVE = [SHEAF, "serve", "--listen", "127.0.0.1:0"]


def refusal(uri, status=2):
    environment = {**os.environ, "SHEAF_ENGINE": uri}
    done = subprocess.run(SERVE, env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


def chunks_of(databases, uri):
    config = databases.client.config
    collection = config.collections.find_one({"_id": databases.of(uri).rows.full_name})
    return collection, list(config.chunks.find({"uuid": collection["uuid"]}))


def test_the_engine_keeps_its_contract(store):
    command = [BUILD / "tests/engine/engine_test", "--gtest_filter=EngineTest.*"]
    subprocess.run(command, env={**os.environ, "SHEAF_TEST_ENGINE": store}, check=True, timeout=500)


def test_servers_that_start_at_once_make_one_store_with_a_chunk_for_each_place(databases, tmp_path):
    uri = databases.new()
    servers = [Server(tmp_path / str(n), engine=uri) for n in range(3)]
    try:
        with ThreadPoolExecutor(3) as pool:
            apis = [Api(server.url) for server in pool.map(Server.start, servers)]
        for api in apis:
            api.ok("UpdateItem", "/bigdata/t/k", UpdateExpression="n = if_not_exists(n, 0) + 1")
        assert wire.get(apis[0], "/bigdata/t/k") == {"n": 3}
    finally:
        assert [server.stop() for server in servers if server.process] == [0, 0, 0]

    collection, chunks = chunks_of(databases, uri)
    assert (collection["key"], collection["enableAutoMerge"]) == ({"s": 1, "g": 1}, False)
    assert Counter(chunk["shard"] for chunk in chunks) == {"shard0": 32, "shard1": 32}
    databases.give_back(uri)


def test_a_table_spreads_over_the_shards_and_a_group_does_not(store, serve, cluster):
    api = Api(serve(store).url)
    wire.write(api, "/bigdata/t/")
    fill(api, "/bigdata/t/", {f"g{n % 100}.{n}": {"n": n} for n in range(500)})
    held = []
    for shard in cluster.shards:
        with pymongo.MongoClient(shard.primary().address, directConnection=True) as client:
            rows = client[store.rpartition("/")[2]].rows.find({"g": {"$regex": "^02"}})
            held.append(Counter((row["s"], row["g"]) for row in rows))
    assert not held[0].keys() & held[1].keys()
    assert min(map(len, held)) > 25
    # Five items and a guard share each value of the shard key, which no chunk can divide.
    assert list((held[0] + held[1]).values()) == [6] * 100


def test_a_local_transaction_commits_on_one_shard(store, serve, cluster):
    api = Api(serve(store).url)
    wire.write(api, "/bigdata/t/")
    before = cluster.commits()
    for n in range(20):
        transact(api, "/bigdata/t/", put(f"g{n}.a"), put(f"g{n}.b"))
    # Reads commit too, on one shard or read-only.
    assert (cluster.commits() - before).keys() <= {"singleShard", "readOnly"}
    assert (cluster.commits() - before)["singleShard"] >= 20
    transact(api, "/bigdata/t/", *(put(f"g{n}.c") for n in range(20)), CrossGroup=True)
    assert (cluster.commits() - before)["twoPhaseCommit"] == 1


def test_a_store_moves_to_the_cluster_and_back(store, serve, tmp_path):
    embedded = serve(None)
    fill_store(embedded)
    cli = Cli(embedded.url)
    cli("restore", "-", "--engine", store, stdin=cli("backup", "-"))
    clustered = serve(store)
    assert state_of(clustered) == state_of(embedded)

    cli("restore", "-", "--data", tmp_path / "data2", stdin=Cli(clustered.url)("backup", "-"))
    assert state_of(serve(None)) == state_of(embedded)


def test_a_replica_set_with_a_password_works_and_the_password_is_never_shown(serve):
    with Deployment() as deployment:
        replica_set = deployment.replica_set("plain", 1)
        replica_set.initiate()
        replica_set.primary().run("createUser", "ann", pwd="s3cr@t", roles=["root"])
        address = f"{replica_set.members[0].address}/mine?replicaSet=plain&authSource=admin"

        environment = {**os.environ, "SHEAF_ENGINE": f"mongodb://ann:s3cr%40t@{address}&odd=1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(SERVE, env=environment, **pipes) as process:
            try:
                shown = process.stdout.readline()
                api = Api(json.loads(shown)["url"])
                transact(api, "/bigdata/t/", put("a", {"n": 1}), put("b"), CrossGroup=True)
                assert sorted(wire.names_of(api.scan("/bigdata/t/"))) == ["a", "b"]
            finally:
                process.terminate()
            shown += process.stdout.read()
        assert "/mine" in shown and "s3cr" not in shown

        message = refusal(f"mongodb://ann:s3cr-wrong@{address}", status=1)
        assert "password" in message and "s3cr" not in message


def test_the_address_of_one_member_is_enough_to_follow_a_new_primary(serve):
    with Deployment() as deployment:
        replica_set = deployment.replica_set("plain", 2)
        replica_set.initiate()
        first = replica_set.primary()
        server = serve(f"mongodb://{first.address}/mine")
        api = Api(server.url)
        wire.put(api, "/bigdata/t/k", n=1)
        first.run("replSetStepDown", 600)
        assert replica_set.primary() is not first
        eventually(
            lambda: api.call("UpdateItem", "/bigdata/t/k", UpdateExpression="m = 2").status == 200
        )
        assert wire.get(api, "/bigdata/t/k") == {"n": 1, "m": 2}
        assert server.stop() == 0


def test_every_write_asks_for_a_journalled_majority(cluster, store, serve):
    concerns = []

    def note(name, message):
        if b"writeConcern" in message:
            concerns.append((name, bson.decode(message[21:])["writeConcern"]))

    with WireProxy(cluster.router) as proxy:
        proxy.hold(note)
        server = serve(store.replace(cluster.router.address, proxy.address) + "?w=1&journal=false")
        wire.put(Api(server.url), "/bigdata/t/k")
        assert server.stop() == 0
    assert {b"commitTransaction", b"findAndModify", b"insert"} <= {name for name, _ in concerns}
    assert {(concern["w"], concern.get("j")) for _, concern in concerns} == {("majority", True)}


def test_a_standalone_server_is_refused():
    with Deployment() as deployment:
        node = deployment.node("mongod")
        node.wait_until(lambda: node.run("ping"))
        assert "--replSet" in refusal(f"mongodb://{node.address}")


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("mongodb://ann:s3cret@127.0.0.1:{}", "cannot reach MongoDB at 127.0.0.1"),
        ("mongodb://ann:s3cret:x@127.0.0.1:{}", "not a MongoDB URI"),
        ("mongodb://ann:x@s3cret@127.0.0.1:{}", "not a MongoDB URI"),
        ("mongodb://localhost:1/s3cret@127.0.0.1:{}", "not a MongoDB URI"),
        ("postgres://ann:s3cret@127.0.0.1:{}", "not a MongoDB URI"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(uri, cause):
    message = refusal(uri.format(free_port()), 2 if "not a MongoDB URI" in cause else 1)
    assert cause in message and "s3cret" not in message


def test_a_database_of_another_kind_or_format_is_left_untouched(databases):
    foreign, newer = databases.new(), databases.new()
    databases.of(foreign).rows.insert_one({"mine": 1})
    databases.of(newer).control.insert_one({"_id": "format", "version": 3, "ready": True})
    assert "not a Sheaf store" in refusal(foreign)
    assert "format version 3" in refusal(newer, status=1)
    assert databases.of(foreign).list_collection_names() == ["rows"]
    assert databases.of(newer).list_collection_names() == ["control"]


def test_the_local_cluster_prints_its_address_and_stops_on_a_signal():
    command = [sys.executable, local_cluster.__file__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with pymongo.MongoClient(process.stdout.readline().strip()) as client:
                shards = client.admin.command("listShards")["shards"]
        finally:
            process.send_signal(signal.SIGTERM)
    assert (len(shards), process.returncode) == (2, 0)
    with pytest.raises(pymongo.errors.ServerSelectionTimeoutError):
        host = shards[0]["host"].partition("/")[2]
        pymongo.MongoClient(host, serverSelectionTimeoutMS=100).admin.command("ping")
