"""Makes a sample store that holds a table of the DynamoDB API, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/dynamodb_sample.py SHEAF FOLDER

`dynamodb.json` has what was answered for it.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from dynamodb_harness import Table, connect, index, send, stream_of
from harness import Api, Server

from tests.upgrade.sample import backup_of, save

NAME = "sample"


def answers_of(url: str) -> dict[str, Any]:
    def ask(operation: str, **members: str) -> Any:
        return send(url, "any", operation, members).json

    described = ask("DescribeTable", TableName=NAME)["Table"]
    return {
        "table": described,
        "tags": ask("ListTagsOfResource", ResourceArn=described["TableArn"]),
        "time to live": ask("DescribeTimeToLive", TableName=NAME),
        "items": ask("Scan", TableName=NAME),
        "index": ask("Scan", TableName=NAME, IndexName="gsi"),
    }


def fill(url: str) -> None:
    units = {"ProvisionedThroughput": {"ReadCapacityUnits": 2, "WriteCapacityUnits": 3}}
    table = Table.create(
        connect(url, "any"),
        {"pk": "S", "a,b": "N"},
        TableName=NAME,
        BillingMode="PROVISIONED",
        GlobalSecondaryIndexes=[index("gsi", "a,b", include=["__name"]) | units],
        Tags=[{"Key": "team", "Value": "é"}],
        DeletionProtectionEnabled=True,
        **units,
        **stream_of("NEW_IMAGE"),
    )
    table.update_time_to_live(TimeToLiveSpecification={"AttributeName": "ends", "Enabled": True})
    table.put(pk="a", **{"a,b": 1, "__name": "escaped", "x" * 300: "boxed"})
    # This leaves one closed stream, and an open one.
    table.update_table(StreamSpecification={"StreamEnabled": False})
    table.update_table(**stream_of("KEYS_ONLY"))


def main(program: Path, folder: Path) -> None:
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        fill(server.url)
        answers, backup = answers_of(server.url), backup_of(Api(server.url))
        server.stop()
        save(server, backup, folder)
        (folder / "dynamodb.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
