"""Makes a sample store of tables with schemas, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/tables_sample.py SHEAF FOLDER FORMAT

Format 1 stored no definitions, so its writers could mix partition columns and spellings. Format 2's
sample has declared tables and every type of value. `tables.json` has the rows that were answered.
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import Api, Server

from tests.upgrade.sample import backup_of, save

NOON, ONE = "1714996800:0", "1715000400:500000000"
VALUES = {
    "null": {"NULL": True},
    "decimal": {"DEC": "-12345678901234567890.123456789012345678"},
    "list": {"L": [{"N": "1"}, {"M": {"": {"S": "é"}, "b": {"L": []}}}]},
    "strings": {"SS": ["a", "b"]},
    "numbers": {"NS": ["0.1", "2"]},
    "blobs": {"BS": ["AA==", "/w=="]},
    "floats": {"F32": "AAAAPwAAgD4="},
}
KEYS = {
    "string": [{"S": "a.b/c\0%41"}, {"S": "é" * 200}],
    "binary": [{"B": "AC7/"}, {"B": "Lw=="}],
    "long": [{"N": "-9223372036854775808"}, {"N": "10"}],
    "double": [{"N": "-inf"}, {"N": "0.1234561"}],
    "decimal": [{"DEC": "0"}, {"DEC": "19.99"}],
    "timestamp": [{"TS": "-1:5"}, {"TS": ONE}],
}


def write_rows(api, table, key_type, rows, **members):
    """Each row is its key `k` and a month `m`."""
    fields = [{"name": "k", "type": key_type}, {"name": "m", "type": "long"}]
    schema = {"key": "k", "fields": fields}
    return api.call("WriteRows", f"/bigdata/{table}/", Schema=schema, Rows=rows, **members)


def write_named(api):
    for reply in [
        write_rows(api, "by_month", "string", [["a", 1], ["b", 2]], PartitionBy=["m"]),
        write_rows(api, "python", "timestamp", [[NOON, 1], [ONE, 2]], Spelling="python"),
        write_rows(api, "frames", "double", [[1 / 3, 1]]),
    ]:
        assert reply.status == 200


def write_mixed(api):
    for reply in [
        write_rows(api, "two_ways", "string", [["a", 1]], PartitionBy=["m"]),
        write_rows(api, "two_ways", "string", [["a", 1]]),
        write_rows(api, "two_spellings", "timestamp", [[NOON, 1]]),
        write_rows(api, "two_spellings", "timestamp", [[NOON, 1]], Spelling="python"),
    ]:
        assert reply.status == 200


def write_declared(api):
    for kind, keys in KEYS.items():
        table = f"/bigdata/{kind}_keys/"
        columns = {"Key": {"name": "k", "type": kind}, "SortingKey": {"name": "s", "type": kind}}
        api.ok("CreateTable", table, **columns, PartitionBy=[{"name": "p", "type": "string"}])
        api.ok("PutItem", f"{table}p=%6Eull/", Key=keys, Item=VALUES)
        api.ok("PutItem", f"{table}p=null/", Key=keys[::-1], Item={})
        assert api.request("PUT", f"{table}README", b"a file").status == 200


def rows_of(api, table):
    rows = api.scan(f"/bigdata/{table}/", "Query")
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def main(program, folder, format):
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        api = Api(server.url, all_types=format > 1)
        write_named(api)
        (write_declared if format > 1 else write_mixed)(api)
        tables = [entry["Name"] for entry in api.ok("ListStatus", "/bigdata/")["Entries"]]
        answers = {table: rows_of(api, table) for table in tables}
        backup = backup_of(api)
        server.stop()
        save(server, backup, folder)
        (folder / "tables.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
