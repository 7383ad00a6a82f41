"""Makes a sample of a compressed backup of one table, with a schema row, extents and a block.

PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/compressed_sample.py SHEAF FOLDER
"""

import gzip
import sys
import tempfile
from pathlib import Path

import wire
from backups import NAMED_SCHEMA, backup_of_table
from harness import Api, Server
from indexes import create_index

TABLE = "/bigdata/t/"
ROWS = [[key, key % 2, key % 3] for key in range(6)]
BODY = b"sheaf" * 60_000


def main(program, folder):
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        api = Api(server.url)
        api.ok("WriteRows", TABLE, Schema=NAMED_SCHEMA, Rows=ROWS, PartitionBy=["month"])
        create_index(api, TABLE, "by_n", ["n"])
        wire.write(api, TABLE + "files/large", BODY)
        folder.mkdir(exist_ok=True)
        (folder / "backup.gz").write_bytes(gzip.compress(backup_of_table(api, TABLE)))
        server.stop()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
