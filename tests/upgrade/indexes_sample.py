"""Makes a sample store that holds indexes, for later releases to open.

    PYTHONPATH=.:tests/api/helpers ./dev python tests/upgrade/indexes_sample.py SHEAF FOLDER

`indexes.json` has their descriptions, and what queries by them answered.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import Api, Server
from indexes import create_index

from tests.upgrade.sample import backup_of, save

TABLE = "/bigdata/t/"
CENTURY = 100 * 365 * 86_400
SORTED = [
    {"B": "AC8="},
    {"S": "a.b"},
    {"N": "-1.5"},
    {"DEC": "19.99"},
    {"TS": "5:7"},
    {"BOOL": False},
    {"BOOL": True},
    {"NULL": True},
]
QUERIES = {
    "global": {"FilterExpression": "k == 'a./'", "OrderBy": "s", "AttributesToGet": "__name,s,n"},
    "local": {"FilterExpression": "__sharding_key == 'g'", "OrderBy": "n", "Reverse": True},
    "unique": {"FilterExpression": "n IN (1, 3)", "OrderBy": "n"},
}


def answers_of(api: Api) -> dict[str, Any]:
    answers = {name: api.scan(TABLE, "Query", **query) for name, query in QUERIES.items()}
    return answers | {"described": api.ok("DescribeTable", TABLE)["Indexes"]}


def main(program: Path, folder: Path) -> None:
    Server.program = program
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch) / "store").start()
        api = Api(server.url, all_types=True)
        for n, value in enumerate(SORTED):
            item = {"k": {"S": "a./"}, "s": value, "n": {"N": str(n)}}
            api.ok("PutItem", f"{TABLE}g.{n}", Item=item, TimeToLive=n % 2 * CENTURY)
        create_index(api, TABLE, "global", ["k"], ["s"], Include=["n"])
        create_index(api, TABLE, "local", [], ["n"], Include="*")
        create_index(api, TABLE, "unique", ["n"], Unique=True)
        api.ok("CreateIndex", TABLE, Name="failed", Key=["k"], Unique=True)
        answers, backup = answers_of(api), backup_of(api)
        server.stop()
        save(server, backup, folder)
        (folder / "indexes.json").write_text(json.dumps(answers, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
