"""Makes a sample store that holds dropped tables and a table's backup, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/undo_sample.py SHEAF FOLDER

It also has the record of a finished copy, and a feed whose table was redefined.
"""

import sys
import tempfile
from pathlib import Path

from dynamodb_harness import Table, connect
from harness import Api, Server
from indexes import create_index
from row_groups import fill

from tests.upgrade.sample import backup_of, save

ROWS = {"k": {"n": 1}}


def main(program: Path, folder: Path) -> None:
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        api = Api(server.url)
        api.ok("SetTable", "/bigdata/t/", Changes="old")
        fill(api, "/bigdata/t/p=1/", ROWS)
        create_index(api, "/bigdata/t/", "by_n", ["n"])
        fill(api, "/bigdata/replaced/", ROWS)
        api.ok("CopyTable", "/bigdata/t/", To="copy")
        api.ok("Rename", "/bigdata/copy/", To="replaced", Replace=True)
        api.ok("DropTable", "/bigdata/t/p=1/")
        table = Table.create(connect(server.url, "any"), TableName="sample")
        table.put(pk="a", n=1)
        table.create_backup(BackupName="first")
        backup = backup_of(api)
        server.stop()
        save(server, backup, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
