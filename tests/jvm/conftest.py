"""The connectors' tests share one server: `server`, with `api`, `db` and `sheaf` as its clients."""

import os
import uuid

import pytest
import sheafdb
from cli_harness import Cli
from harness import Api, Server
from jvm_products import JVM_FLAGS
from spark_harness import SparkTable, start_spark

from tests.api.conftest import pytest_runtest_makereport  # noqa: F401 (a skip fails in CI)
from tests.jvm.trino_server import Trino


@pytest.fixture(scope="session")
def access_key():
    return "jvm-test-key"


@pytest.fixture(scope="session")
def server(access_key, tmp_path_factory):
    data = tmp_path_factory.mktemp("jvm") / "data"
    server = Server(data, "--access-key", access_key, "--frames-grpc", "127.0.0.1:0").start()
    yield server
    assert server.stop() == 0, server.log.read_text()


@pytest.fixture
def api(server, access_key):
    connection = Api(server.url, access_key)
    yield connection
    connection.close()


@pytest.fixture
def db(server, access_key):
    with sheafdb.Client(server.url, access_key) as client:
        yield client


@pytest.fixture
def sheaf(server, access_key):
    return Cli(server.url, access_key)


@pytest.fixture
def table_name():
    """A directory name that no other test uses."""
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def table(table_name):
    """That directory's path in the container bigdata, with a slash at both ends."""
    return f"/bigdata/{table_name}/"


@pytest.fixture(scope="session")
def spark(server, access_key, tmp_path_factory):
    session = start_spark(server.url, access_key, tmp_path_factory.mktemp("warehouse"))
    yield session
    session.stop()


@pytest.fixture
def t(spark, api, table):
    """`table`, as Spark reads and writes it."""
    return SparkTable(spark, api, table)


@pytest.fixture(scope="session")
def sql(server, access_key, tmp_path_factory):
    """Runs a statement in Trino. The catalog v3io finds the server through the environment."""
    catalogs = {
        "v3io": {"connector.name": "v3io"},
        "wrong_key": {"connector.name": "v3io", "v3io.access-key": "not-the-key"},
        "memory": {"connector.name": "memory"},
    }
    environment = os.environ | {"V3IO_API": server.url, "V3IO_ACCESS_KEY": access_key}
    folder = tmp_path_factory.mktemp("trino")
    with Trino(folder, catalogs, ["-Xms512M", "-Xmx2G", *JVM_FLAGS], environment) as trino:
        yield trino
