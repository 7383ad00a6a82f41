import pytest
from harness import Server

from tests.cluster.databases import Databases
from tests.cluster.local_cluster import Cluster, Deployment


@pytest.fixture(scope="session")
def cluster():
    """Its first shard has three members, and its shards take fail points."""
    with Deployment() as deployment:
        yield Cluster(deployment, (3, 1), shard_flags=("--setParameter", "enableTestCommands=1"))


@pytest.fixture(scope="session")
def databases(cluster):
    return Databases(cluster.uri)


@pytest.fixture
def serve(tmp_path):
    """Starts a server on a MongoDB URI, or on a new folder if that is None."""
    servers = []

    def start(engine, *flags):
        server = Server(tmp_path / f"data{len(servers)}", *flags, engine=engine)
        servers.append(server)
        return server.start()

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def store(databases):
    """The URI of an empty store. Ask for it before `serve`, so that the servers end first."""
    uri = databases.take()
    yield uri
    databases.give_back(uri)


@pytest.fixture(scope="session")
def second_router(cluster):
    return cluster.add_router()


@pytest.fixture
def pair(store, serve, cluster, second_router):
    """Two servers on one store, each with a mongos of its own."""
    uris = [store, store.replace(cluster.router.address, second_router.address)]
    return [serve(uri, "--collect-after", 0) for uri in uris]
