"""`python -m sheafdb import`, which `sheaf import` refers to for Parquet."""

from __future__ import annotations

import argparse
import re
import sys
from typing import get_args

from ._blocking import Client
from ._errors import Error
from ._query import require_extra
from ._table_frames import WriteMode

# The arguments that `write`'s errors name.
_FLAGS = {"`key`": "--key", "`sorting_key`": "--sorting-key", "keep_last=True": "--keep-last"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m sheafdb")
    about = "Load Parquet into a table of the server at V3IO_API, with the key in V3IO_ACCESS_KEY"
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("import", help=about, description=about).add_argument
    add("file", metavar="FILE", help="a Parquet file, or a folder of them")
    add("table", metavar="TABLE", help="CONTAINER/TABLE, created if it is missing")
    add("--key", metavar="COLUMN", help="the sharding key")
    add("--sorting-key", metavar="COLUMN", help="what tells a group's rows apart")
    add("--partition", metavar="A,B", help="columns to partition by, outermost first")
    add("--rename", metavar="OLD=NEW", action="append", default=[], help="rename a column")
    add("--keep-last", action="store_true", help="of the rows that share a key, import the last")
    add("--mode", choices=get_args(WriteMode), default="replace", help="as in Table.write")
    return parser


def _import(given: argparse.Namespace) -> str:
    require_extra("arrow")
    from ._arrow_sources import open_source

    container, _, path = given.table.removeprefix("v3io://").strip("/").partition("/")
    pairs = (pair.rpartition("=") for pair in given.rename)
    with Client() as client:
        rows = client.table(container, path).write(
            open_source(given.file).renamed({old: new for old, _, new in pairs}),
            key=given.key,
            sorting_key=given.sorting_key,
            partition_by=given.partition and [name.strip() for name in given.partition.split(",")],
            mode=given.mode,
            keep_last=given.keep_last,
        )
    return f"Imported {rows:,} row{'' if rows == 1 else 's'} into {container}/{path}."


def main() -> int:
    given = _parser().parse_args()
    try:
        print(_import(given))
    except (Error, ImportError, OSError, ValueError) as error:
        text = re.sub("|".join(_FLAGS), lambda match: _FLAGS[match[0]], str(error))
        print(f"sheafdb: {text}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
