"""Makes a sample backup that holds a stream, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/streams_sample.py SHEAF FOLDER

Its records seem to arrive a century from now, so that no run trims them.
"""

import gzip
import struct
import sys
import tempfile
from pathlib import Path

import streams
from checks import Rows
from harness import Api, Server

from tests.upgrade.sample import backup_of

STREAM = "/bigdata/events/"
DATA = [b"", bytes(2 << 20), b"\xff"]
TAGS = {"PartitionKey": "clé", "ClientInfo": "AAE="}
CENTURY = 100 * 365 * 86_400 * 10**9


def main(program, folder):
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store", "--collect-after", 3600).start()
        api = Api(server.url)
        streams.create(api, STREAM, 3, RetentionPeriodHours=5)
        streams.append(api, STREAM, b"garbage", ShardId=2)
        api.request("DELETE", STREAM + "2")
        streams.append(api, STREAM, *DATA, ShardId=2, **TAGS)
        rows = Rows(backup_of(api))
        server.stop()
    [shard] = rows.keys_in(2)
    arrival = rows[shard][-8:]
    later = struct.pack("<q", struct.unpack("<q", arrival)[0] + CENTURY)
    rows.update({key: value.replace(arrival, later) for key, value in rows.items()})
    folder.mkdir(exist_ok=True)
    (folder / "backup.gz").write_bytes(gzip.compress(rows.backup()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
