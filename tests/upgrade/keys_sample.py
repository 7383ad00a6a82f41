"""Makes a sample store of access keys. They close a store, so the other samples have none.

PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/keys_sample.py RELEASED_SHEAF FOLDER
"""

import json
import sys
import tempfile
from pathlib import Path

import wire
from harness import Api, Server

from tests.upgrade.sample import backup_of, save

KEYS = [
    {"Name": "root", "Role": "admin"},
    {"Name": "writer", "Role": "read-write", "Containers": ["bigdata", "users"]},
    {"Name": "reader", "Role": "read-only"},
    {"Name": "revoked", "Role": "admin"},
]


def main(released, folder):
    Server.program = released
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        api, secrets = Api(server.url), {}
        wire.put(api, "/projects/t/k", n=1)
        for key in KEYS:
            secrets[key["Name"]] = api.ok("CreateKey", "/", **key)["Key"]
            api = Api(server.url, secrets["root"])
        api.ok("RevokeKey", "/", Name="revoked")
        answers = {"secrets": secrets, "listing": api.ok("ListKeys", "/")["Keys"]}
        backup = backup_of(api)
        server.stop()
        save(server, backup, folder)
        (folder / "keys.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
