"""The connectors' tests share one server: `server`, with `api`, `db` and `sheaf` as its clients."""

import os
import subprocess
from contextlib import closing
from pathlib import Path

import pyspark
import pytest
import sheafdb
from certificates import make_certificate
from harness import Api, Server
from interceptor import Interceptor
from jvm_products import JVM_FLAGS, PRODUCTS
from spark_harness import SparkTable, configured, start_spark
from sql_engines import SparkSql, TrinoSql
from tables import schema_of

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


@pytest.fixture(scope="session")
def endpoint(server):
    return server.url


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"), "DNS:localhost")


@pytest.fixture(scope="session")
def other_certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"), "DNS:localhost")


@pytest.fixture(scope="session")
def tls_url(access_key, certificate, tmp_path_factory):
    """A second server, with the table bigdata/t. Its certificate does not name its IP address."""
    data = tmp_path_factory.mktemp("tls") / "data"
    server = Server(data, "--access-key", access_key, *certificate.flags).start()
    url = server.url.replace("127.0.0.1", "localhost")
    with closing(Api(url, access_key, certificate.trust())) as api:
        api.ok("WriteRows", "/bigdata/t/", Schema=schema_of("k", k="string"), Rows=[["secure"]])
    yield url
    assert server.stop() == 0, server.log.read_text()


@pytest.fixture(scope="session")
def read_only_key(server, access_key):
    with closing(Api(server.url, access_key)) as api:
        return api.ok("CreateKey", "/", Name="reader", Role="read-only")["Key"]


@pytest.fixture
def db(server, access_key):
    with sheafdb.Client(server.url, access_key) as client:
        yield client


@pytest.fixture
def hadoop_fs(server, access_key, tmp_path):
    """Runs `hadoop fs`, from the Hadoop inside PySpark, with nothing added but sheaf-hadoop.jar."""
    (tmp_path / "core-site.xml").write_text("<configuration/>")  # The shell insists on one.
    class_path = f"{tmp_path}:{Path(pyspark.__file__).parent}/jars/*:{PRODUCTS}/sheaf-hadoop.jar"

    def run(*arguments, **variables):
        done = subprocess.run(
            ["java", *JVM_FLAGS, "-cp", class_path, "org.apache.hadoop.fs.FsShell", *arguments],
            env=os.environ | {"V3IO_API": server.url, "V3IO_ACCESS_KEY": access_key} | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def spark(server, access_key, tmp_path_factory):
    session = start_spark(server.url, access_key, tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture
def t(spark, api, table):
    """`table`, as Spark reads and writes it."""
    return SparkTable(spark, api, table)


@pytest.fixture
def inner(spark, api, table):
    """A table in `table`, so that whatever a write leaves beside it can be seen."""
    return SparkTable(spark, api, table + "inner/")


@pytest.fixture
def interceptor(server):
    with closing(Interceptor(server.url)) as proxy:
        yield proxy
    assert proxy.is_spent()


@pytest.fixture
def spark_proxy(spark, interceptor):
    """Spark reaches tables through this."""
    with configured(spark, {"fs.v3io.api": interceptor.url}):
        yield interceptor


@pytest.fixture(scope="session")
def sql(
    server, access_key, read_only_key, tls_url, certificate, other_certificate, tmp_path_factory
):
    """Runs a statement in Trino. The catalog v3io finds the server through the environment."""
    settings = {
        "v3io": {},
        "wrong_key": {"v3io.access-key": "not-the-key"},
        "read_only": {"v3io.access-key": read_only_key},
        "secrets": {"v3io.api": "http://${ENV:HOST}:${ENV:PORT}", "v3io.access-key": "${ENV:KEY}"},
        "tls": {"v3io.api": tls_url},
        "tls_other_issuer": {"v3io.api": tls_url, "v3io.ca-file": other_certificate.file},
    }
    catalogs = {name: {"connector.name": "v3io"} | given for name, given in settings.items()}
    catalogs["memory"] = {"connector.name": "memory"}
    environment = os.environ | {"V3IO_API": server.url, "V3IO_ACCESS_KEY": access_key}
    environment["SHEAF_CA_FILE"] = str(certificate.file)
    host, port = server.url.removeprefix("http://").split(":")
    environment |= {"HOST": host, "PORT": port, "KEY": access_key}
    folder = tmp_path_factory.mktemp("trino")
    with Trino(folder, catalogs, ["-Xms512M", "-Xmx2G", *JVM_FLAGS], environment) as trino:
        yield trino


@pytest.fixture(params=["spark", "trino"])
def engine(request):
    """Each of the two in turn."""
    if request.param == "spark":
        return SparkSql(request.getfixturevalue("spark"))
    return TrinoSql(request.getfixturevalue("sql"))
