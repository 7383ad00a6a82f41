"""The FileSystem interface, in Spark's JVM, through a proxy that can lose replies."""

from contextlib import closing

import pytest
from py4j.protocol import Py4JJavaError
from tables import schema_of
from unreliable_proxy import Exchange, Proxy, lose_reply


@pytest.fixture
def proxy(server, monkeypatch):
    # The server takes a POST for a PUT. The proxy wants JSON, so the files here hold digits.
    monkeypatch.setattr(Exchange, "do_PUT", Exchange.do_POST, raising=False)
    with closing(Proxy(server.url)) as proxy:
        yield proxy


@pytest.fixture
def path(spark, table):
    return lambda name: spark._jvm.org.apache.hadoop.fs.Path(f"v3io:/{table}{name}")


@pytest.fixture
def files(spark, proxy, path):
    settings = spark._jsparkSession.sessionState().newHadoopConf()
    settings.set("fs.v3io.api", proxy.url)
    if spark.version.startswith("3."):  # It is registered at the first DataFrame read or write.
        settings.set("fs.v3io.impl", "io.iguaz.v3io.hcfs.V3IOFileSystem")
    return spark._jvm.org.apache.hadoop.fs.FileSystem.newInstance(path("").toUri(), settings)


def test_a_new_file_survives_a_lost_reply(files, path, proxy, api, table):
    out = files.create(path("file"))
    proxy.faults = [lose_reply]
    out.write(b"12")
    out.close()
    assert proxy.faults == []
    assert api.request("GET", table + "file").body == b"12"


def test_an_append_is_never_sent_twice(files, path, proxy, api, table):
    api.request("PUT", table + "file", "1")
    out = files.append(path("file"))
    proxy.faults = [lose_reply]
    out.write(b"2")
    with pytest.raises(Py4JJavaError, match="may have been applied"):
        out.hsync()
    with pytest.raises(Py4JJavaError, match="incomplete"):
        out.close()
    assert api.request("GET", table + "file").body == b"12"


def test_a_renamed_item_keeps_its_attributes(files, path, api, table):
    api.ok("PutItem", table + "ann", Item={"km": {"N": "12"}})
    assert files.rename(path("ann"), path("bob"))
    assert api.ok("GetItem", table + "bob")["Item"] == {"km": {"N": "12"}}


def test_a_declared_table_shows_the_names_that_fit_and_moves_whole(files, path, api, table):
    keys = ["a/b", "x" * 300]
    api.ok("CreateTable", table + "old/", Key={"name": "k", "type": "string"})
    api.ok("WriteRows", table + "old/", Schema=schema_of("k", k="string"), Rows=[[k] for k in keys])
    assert files.rename(path("old"), path("new"))
    listed = [status.getPath().getName() for status in files.listStatus(path("new"))]
    assert sorted(listed) == [".#schema", "a%2Fb"]
    assert files.rename(path("new/a%2Fb"), path("new/c%2Fd"))
    found = sorted(item["k"]["S"] for item in api.scan(table + "new/", "Query"))
    assert found == ["c/d", keys[1]]
    assert files.delete(path("new"), True)
    assert not files.exists(path("new"))
