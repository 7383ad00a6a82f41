"""`hadoop fs` on tables and files."""

from contextlib import closing

from unreliable_proxy import Proxy


def test_rm_drops_a_partitioned_table_in_one_call(hadoop_fs, server, api, table):
    items = [{"Put": {"Key": f"car{i}"}} for i in range(500)]
    for partition in ("", "year=2024/", "year=2025/"):
        api.ok("BatchWriteItem", table + partition, Operations=items)
    calls = []

    def record(exchange):
        calls.append(exchange.headers["X-v3io-function"])
        exchange.relay()

    with closing(Proxy(server.url)) as proxy:
        proxy.faults = [record] * 10
        hadoop_fs("-rm", "-r", f"v3io:/{table[:-1]}", V3IO_API=proxy.url)
    *lookups, last = calls
    assert (set(lookups), last) == ({"GetStatus"}, "DropTable")
    assert api.call("GetStatus", table).status == 404


def test_put_and_ls_share_the_web_api_s_files(hadoop_fs, api, table, tmp_path):
    api.ok("PutItem", table + "ann", Item={"km": {"N": "12"}})
    (tmp_path / "notes.txt").write_text("hello")
    hadoop_fs("-put", tmp_path / "notes.txt", f"v3io:/{table}")
    assert api.request("GET", table + "notes.txt").body == b"hello"

    named = "-Dfs.v3io.impl=io.iguaz.v3io.hcfs.V3IOFileSystem"
    lines = [line.split() for line in hadoop_fs(named, "-ls", f"v3io:/{table}").splitlines()[1:]]
    assert [[*line[:5], line[-1]] for line in lines] == [
        ["-rw-rw-r--", "1", "0", "0", "0", f"v3io:/{table}ann"],
        ["-rw-r--r--", "1", "0", "0", "5", f"v3io:/{table}notes.txt"],
    ]
