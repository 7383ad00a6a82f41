"""Makes a sample store that holds a change feed, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/feed_sample.py SHEAF FOLDER

`changes.json` has a cursor, and the changes that were answered for it.
"""

import json
import sys
import tempfile
from pathlib import Path

import wire
from feeds import now, read
from harness import Api, Server
from row_groups import eventually, put, transact

from tests.upgrade.sample import backup_of, save

TABLE = "/bigdata/t/"
# So that no run trims them.
CENTURY = 100 * 365 * 86_400


def write_every_kind(api: Api) -> None:
    transact(api, TABLE, put("g.a", {"n": 1}), put("g.b", {"n": 2}))
    # Two of these are too long for a change's own row.
    for letter in "ab":
        wire.put(api, TABLE + "g.a", text=letter * 17 * wire.KIB)
    wire.delete(api, TABLE + "g.b")
    api.ok("PutItem", TABLE + "p=1/brief", TimeToLive=1)
    eventually(lambda: read(api, TABLE, From="start")[0][-1]["Kind"] == "expire")
    api.ok("DropTable", TABLE + "p=1/")


def main(program: Path, folder: Path) -> None:
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        api = Api(server.url)
        api.ok("SetTable", TABLE, Changes="both", KeepChangesFor=CENTURY)
        wire.put(api, TABLE + "earlier")
        cursor = now(api, TABLE)
        write_every_kind(api)
        answers = {"cursor": cursor, "changes": read(api, TABLE, Cursor=cursor)[0]}
        backup = backup_of(api)
        server.stop()
        save(server, backup, folder)
        (folder / "changes.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
