"""Each tool's way to read a sample's rows back.

A reader returns rows. One that sees a type differently by design has a `view` from the type and
the stored value to what it should show.
"""

import base64
import json
from datetime import date, timedelta
from decimal import Decimal

import blocks
import pandas as pd
from awkward_rows import at, comparable
from wire import names_of


def viewing(view):
    def attach(reader):
        reader.view = view
        return reader

    return attach


def expected_by(reader, sample):
    view = getattr(reader, "view", lambda column_type, value: value)
    return [
        {
            name: None if value is None else view(sample.types[name], value)
            for name, value in row.items()
        }
        for row in sample.rows
    ]


def get_item(site):
    return [
        site.sample.plain(
            site.api.ok("GetItem", site.directory_of(row), Key=site.sample.typed_key(row))["Item"]
        )
        for row in site.sample.rows
    ]


def paths(site):
    return names_of(site.api.scan(site.table, TableRows=True, AttributesToGet="__name"))


def get_item_by_name(site):
    return [
        site.sample.plain(site.api.ok("GetItem", site.table + path)["Item"]) for path in paths(site)
    ]


def get_items(site):
    return list(map(site.sample.plain, site.api.scan(site.table, TableRows=True, Limit=2)))


def get_items_by_group(site):
    groups = {repr(key := site.sample.typed_key(row)[0]): key for row in site.sample.rows}
    rows = []
    for group in groups.values():
        found = site.api.scan(site.table, TableRows=True, ShardingKey=group)
        assert all(item[site.sample.key] == group for item in found), (group, found)
        rows += map(site.sample.plain, found)
    return rows


def query(site):
    return list(map(site.sample.plain, site.api.scan(site.table, "Query", Limit=2)))


def splits(site):
    planned = site.api.ok("PlanQuery", site.table, MaxSplits=3)["Splits"]
    items = [item for split in planned for item in site.api.scan(site.table, "Query", Split=split)]
    return list(map(site.sample.plain, items))


@viewing(lambda column_type, value: value.floor("us") if column_type == "timestamp" else value)
def columns(site):
    def value_of(column_type, cell):
        match column_type:
            case _ if cell is None:
                return None
            case "timestamp":
                return at(cell * 1000)
            case "date":
                return date(1970, 1, 1) + timedelta(cell)
        return from_text(column_type, cell)

    types = site.sample.types
    rows = blocks.read_columns(site.api, site.table, site.sample.schema["fields"])
    return [dict(zip(types, map(value_of, types.values(), row), strict=True)) for row in rows]


def from_text(column_type, value):
    """Reads back a value that travelled as text because its type is unknown to the client."""
    if not isinstance(value, str) or column_type == "string":
        return value
    parsers = {"date": date.fromisoformat, "decimal": Decimal, "binary": base64.b64decode}
    return parsers.get(column_type, json.loads)(value)


def frames(site):
    frame = site.frames.read("nosql", site.name, reset_index=True).astype(object)
    types = site.sample.types

    def value_of(column_type, cell):
        # pandas holds a column of ints that has a null as doubles.
        return int(cell) if column_type == "long" and cell else from_text(column_type, cell)

    rows = frame.where(frame.notna(), None).to_dict("records")
    return [{name: value_of(types[name], row[name]) for name in types} for row in rows]


def from_command(sample, output):
    def unmark(column_type, value):
        match column_type, value:
            case "timestamp", {"$time": text}:
                return pd.Timestamp(text).as_unit("ns")
            case "binary", {"$blob": text}:
                return base64.b64decode(text)
            case "decimal", {"$decimal": text} | text if text is not None:
                return Decimal(str(text))
            case "float[]", {"$floats": floats}:
                return floats
            case "date", str():
                return from_text(column_type, value)
        return value

    def number(text):
        return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)

    rows = [json.loads(line, parse_float=number) for line in output.splitlines()]
    return [
        {name: unmark(kind, row.get(name)) for name, kind in sample.types.items()} for row in rows
    ]


def sheaf_query(site):
    return from_command(site.sample, site.sheaf("query", site.table))


def sheaf_scan(site):
    return from_command(site.sample, site.sheaf("scan", site.table))


def from_sheafdb(sample, item):
    row = {name: item.get(name) for name in sample.types}
    for name in (name for name in row if sample.types[name] == "timestamp"):
        rest = pd.Timedelta(getattr(row[name], "extra_nanoseconds", 0))
        row[name] = pd.Timestamp(row[name]).as_unit("ns") + rest
    return row


def sheafdb_scan(site):
    return [from_sheafdb(site.sample, item) for item in site.db.table("bigdata", site.name).scan()]


def sheafdb_get(site):
    table = site.db.table("bigdata", site.name)
    return [from_sheafdb(site.sample, table.get(row["__name"])) for row in table.scan()]


def as_the_sdk_reads(column_type, value):
    if column_type == "timestamp":
        return pd.Timestamp(value.value + 500, tz="UTC").floor("us").to_pydatetime()
    if column_type == "decimal":
        return int(value) if value == int(value) else float(value)
    return value


@viewing(as_the_sdk_reads)
def sdk_get(site):
    items = [site.sdk.kv.get("bigdata", site.name, path).output.item for path in paths(site)]
    types = site.sample.types
    return [
        {n: from_text(types[n], item[n]) if n in item else None for n in types} for item in items
    ]


READERS = [
    get_item,
    get_item_by_name,
    get_items,
    get_items_by_group,
    query,
    splits,
    columns,
    frames,
]
READERS += [sheaf_query, sheaf_scan, sheafdb_scan, sheafdb_get, sdk_get]


def assert_read_alike(site):
    for reader in READERS:
        found, expected = comparable(reader(site)), comparable(expected_by(reader, site.sample))
        assert found == expected, f"{reader.__name__} read {found}, and not {expected}"
