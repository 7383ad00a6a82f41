"""A cluster whose disk is full or whose documents are damaged."""

from contextlib import contextmanager

import wire
from backups import fill_store
from checks import Rows, assert_whole, run
from harness import Api

from tests.cluster.local_cluster import Deployment

OUT_OF_DISK_SPACE, TOO_LARGE_FOR_CACHE = 14031, 388


@contextmanager
def failing(nodes, mode, **how):
    for node in nodes:
        node.run("configureFailPoint", "failCommand", mode=mode, data=how)
    try:
        yield
    finally:
        for node in nodes:
            node.run("configureFailPoint", "failCommand", mode="off")


def test_writes_are_refused_while_the_shards_have_no_room(cluster, databases, store, serve):
    api = Api(serve(store).url)
    wire.put(api, "/bigdata/t/k", n=1)
    with failing(
        [shard.primary() for shard in cluster.shards],
        "alwaysOn",
        failCommands=["insert", "update"],
        namespace=databases.of(store).rows.full_name,
        failInternalCommands=True,
        errorCode=OUT_OF_DISK_SPACE,
    ):
        reply = api.call("PutItem", "/bigdata/t/k", Item=wire.typed(n=2))
        assert wire.error_of(reply) == (507, -28, "No space left on device")
        assert wire.get(api, "/bigdata/t/k") == {"n": 1}
        assert len(Rows(api.request("GET", "/_/backup").body).keys_in(2)) == 1
    wire.put(api, "/bigdata/t/k", n=3)
    assert wire.get(api, "/bigdata/t/k") == {"n": 3}


def test_a_write_that_the_cache_refuses_has_a_known_outcome(cluster, store, serve):
    api = Api(serve(f"{store}?appName=large").url)
    wire.put(api, "/bigdata/t/k", n=1)
    how = {"failCommands": ["update"], "appName": "large", "failInternalCommands": True}
    shards = [shard.primary() for shard in cluster.shards]
    with failing(shards, "alwaysOn", errorCode=TOO_LARGE_FOR_CACHE, **how):
        reply = api.call("PutItem", "/bigdata/t/k", Item=wire.typed(n=2))
    assert reply.status == 413 and b"wiredTigerCacheSizeGB" in reply.body
    assert wire.get(api, "/bigdata/t/k") == {"n": 1}


def test_a_check_runs_beside_a_server_and_names_a_damaged_document(databases, store, serve):
    server, rows = serve(store), databases.of(store).rows
    fill_store(server)
    assert "503 items" in assert_whole(server)

    row = rows.find_one({"_id": {"$regex": "^02.*small"}})
    rows.update_one({name: row[name] for name in ["_id", "s", "g"]}, {"$set": {"v": "text"}})
    rows.insert_one(row | {"_id": row["_id"].replace("small", "moved")})
    status, output, _ = run("check", "--engine", store)
    assert status == 1 and "users/ann/small: " in output
    assert output.count("its shard key or its value") == 2


def test_a_check_makes_no_store(databases):
    uri = databases.new()
    status, _, errors = run("check", "--engine", uri)
    assert status == 1 and "not a Sheaf store" in errors
    assert databases.of(uri).list_collection_names() == []


def test_a_connection_that_breaks_while_it_authenticates_is_not_a_wrong_password():
    with Deployment() as deployment:
        plain = deployment.replica_set("plain", 1, "--setParameter", "enableTestCommands=1")
        plain.initiate()
        plain.primary().run("createUser", "ann", pwd="right", roles=["root"])
        uri = f"mongodb://ann:right@{plain.members[0].address}/mine?authSource=admin"
        with failing(
            plain.members, "alwaysOn", failCommands=["saslContinue"], closeConnection=True
        ):
            errors = run("check", "--engine", uri)[2]
        assert "unavailable" in errors and "password" not in errors
        assert "password" in run("check", "--engine", uri.replace("right", "wrong"))[2]
