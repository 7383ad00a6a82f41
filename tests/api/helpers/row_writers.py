"""Each tool's way to write a sample's rows into an existing table."""

import array
import json
from dataclasses import dataclass
from datetime import date
from typing import Any

import awkward_rows
import blocks
import pandas as pd
import sheafdb
import v3io_frames
from awkward_rows import Sample
from cli_harness import Cli
from harness import Api

V3IO_TYPES = {"string", "long", "double", "boolean", "timestamp"}


@dataclass
class Site:
    """A table that has a sample's columns, and every client of its server."""

    name: str
    kind: str
    sample: Sample
    api: Api
    sheaf: Cli
    db: sheafdb.Client
    frames: Any
    sdk: Any

    @property
    def table(self):
        return f"/bigdata/{self.name}/"

    def directory_of(self, row):
        if not self.sample.partition_by:
            return self.table
        typed = self.sample.typed(row)
        values = [typed.get(name, {"NULL": True}) for name in self.sample.partition_by]
        path = self.api.ok("DescribeTable", self.table, Partition=values)["PartitionPath"]
        return f"{self.table}{path}/"


class Refused(Exception):
    """A tool reported that it did not write, with this message."""


def accepted(reply):
    if reply.status == 400:
        raise Refused(reply.json["ErrorMessage"])
    assert reply.status == 200, reply.body
    return reply.json if reply.body else None


def puts(site):
    """Leaves the key and partition attributes for the server to add."""
    sample = site.sample
    for row in sample.rows:
        others = [name for name in sample.types if name not in (*sample.keys, *sample.partition_by)]
        yield (
            site.directory_of(row),
            {"Key": sample.typed_key(row), "Item": sample.typed(row, others)},
        )


def put_item(site):
    for directory, put in puts(site):
        accepted(site.api.call("PutItem", directory, **put))


def batch(site):
    by_directory = {}
    for directory, put in puts(site):
        by_directory.setdefault(directory, []).append({"Put": put})
    for directory, operations in by_directory.items():
        for result in site.api.ok("BatchWriteItem", directory, Operations=operations)["Results"]:
            if result:
                raise Refused(result["ErrorMessage"])


def transact(site):
    operations = [
        {"Put": put | {"TableName": directory.removeprefix("/bigdata/")}}
        for directory, put in puts(site)
    ]
    accepted(site.api.call("Transact", site.table, Operations=operations, CrossGroup=True))


def json_rows(site):
    accepted(awkward_rows.write_rows(site.api, site.table, site.sample))


def as_text(column_type, value):
    """How a value travels where its type is unknown."""
    if value is None or column_type in V3IO_TYPES:
        return value
    is_json = column_type == "json" or column_type.endswith("[]")
    return json.dumps(value) if is_json else awkward_rows.cell(column_type, value)


def block_rows(site):
    def cell(column_type, value):
        match column_type:
            case _ if value is None:
                return None
            case "timestamp":
                return value.value // 1000
            case "date":
                return (value - date(1970, 1, 1)).days
            case "decimal" | "json":
                return as_text(column_type, value)
        return value

    schema = site.sample.schema
    rows = [list(map(cell, site.sample.types.values(), cells)) for cells in site.sample.cells]
    block = blocks.block_of(schema["fields"], rows)
    accepted(blocks.write_blocks(site.api, site.table, schema["fields"], block, Schema=schema))


def frames(site):
    """A frame for each row, so that a null turns no column of ints into doubles."""
    types = site.sample.types
    for row in site.sample.rows:
        cells = {name: as_text(types[name], row[name]) for name in row if row[name] is not None}
        nulls = {
            name: pd.array([None], "Int64" if kind == "long" else object)
            for name, kind in types.items()
            if name in site.sample.partition_by or kind not in V3IO_TYPES
        }
        frame = pd.DataFrame(nulls | cells, index=[0]).set_index(site.sample.keys)
        try:
            site.frames.write("nosql", site.name, frame, save_mode="overwriteItem")
        except v3io_frames.errors.Error as error:
            raise Refused(str(error)) from error


def marked(sample, row):
    """The row as the command line's JSON."""

    def mark(column_type, value):
        match column_type:
            case "timestamp":
                return {"$time": value.isoformat()}
            case "date":
                return value.isoformat()
            case "decimal":
                return {"$decimal": str(value)}
            case "binary":
                return {"$blob": awkward_rows.cell(column_type, value)}
            case "float[]":
                return {"$floats": value}
        return value

    return {
        name: mark(sample.types[name], value) for name, value in row.items() if value is not None
    }


def command(site, *words, stdin):
    status, _, errors = site.sheaf.run(*words, stdin=stdin.encode())
    if status == 1:
        raise Refused(errors)
    assert status == 0, errors


def sheaf_import(site):
    lines = [json.dumps(marked(site.sample, row)) + "\n" for row in site.sample.rows]
    command(site, "import", "-", site.table, stdin="".join(lines))


def sheaf_put(site):
    for row in site.sample.rows:
        command(site, "put", site.directory_of(row), stdin=json.dumps(marked(site.sample, row)))


def for_sheafdb(sample, row):
    present = {name: value for name, value in row.items() if value is not None}
    floats = [name for name in present if sample.types[name] == "float[]"]
    return present | {name: array.array("f", row[name]) for name in floats}


def sheafdb_put(site):
    table, sample = site.db.table("bigdata", site.name), site.sample
    try:
        for row in sample.rows:
            partition = {name: row[name] for name in sample.partition_by}
            key = tuple(row[name] for name in sample.keys)
            (table.partition(**partition) if partition else table).put(
                key, for_sheafdb(sample, row)
            )
    except sheafdb.InvalidArgumentError as error:
        raise Refused(str(error)) from error


def sheafdb_rows(site):
    try:
        rows = [for_sheafdb(site.sample, row) for row in site.sample.rows]
        site.db.table("bigdata", site.name).put_rows(rows)
    except sheafdb.InvalidArgumentError as error:
        raise Refused(str(error)) from error


def sdk_put(site):
    """The SDK knows only names, so it copies those of a twin table."""
    sample, twin = site.sample, f"/bigdata/{site.name}-twin/"
    awkward_rows.create(site.api, twin, sample, site.kind)
    accepted(awkward_rows.write_rows(site.api, twin, sample))
    for item in site.api.scan(twin, TableRows=True):
        given = (*sample.keys, *sample.partition_by)
        others = {n: v for n, v in sample.plain(item).items() if n not in given and v is not None}
        site.sdk.kv.put("bigdata", site.name, item["__name"]["S"], others)


WRITERS = [put_item, batch, transact, json_rows, block_rows, frames]
WRITERS += [sheaf_import, sheaf_put, sheafdb_put, sheafdb_rows, sdk_put]


def can_write(writer, sample, kind):
    """Whether the tool's interface can express the rows at all."""
    if writer is sdk_put:
        others = {sample.types[name] for name in sample.types if name not in sample.keys}
        return others <= V3IO_TYPES and (kind == "declared" or sample.fits_names)
    if writer in (put_item, batch, transact, sheaf_put, sheafdb_put) and sample.partition_by:
        # These name a directory, which in a named table may stand for two values.
        return kind == "declared" or sample.fits_names
    return writer is not block_rows or sample.name != "nanoseconds"
