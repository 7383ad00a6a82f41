"""Rows that a careless tool would merge, reorder or round, for every writer and reader to try.

A row is a dict of Python values, with a `pd.Timestamp` for a time. None is an absent attribute.
"""

import base64
import struct
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pandas as pd
import wire


@dataclass(frozen=True)
class Sample:
    name: str
    # The web API's type of each column. The key comes first, and then any sorting key.
    types: dict
    cells: list
    sorting_key: str | None = None
    partition_by: tuple = ()
    # Whether V3IO's names tell all these rows apart. If not, a named table refuses them.
    fits_names: bool = True

    @property
    def key(self):
        return next(iter(self.types))

    @property
    def keys(self):
        return [self.key, self.sorting_key] if self.sorting_key else [self.key]

    @property
    def rows(self):
        return [dict(zip(self.types, cells, strict=True)) for cells in self.cells]

    @property
    def schema(self):
        schema = {"key": self.key, "fields": [self.field(name) for name in self.types]}
        return schema | {"sortingKey": self.sorting_key} if self.sorting_key else schema

    def field(self, name):
        return {"name": name, "type": self.types[name]}

    def typed(self, row, columns=None):
        """The row as an item's typed attributes."""
        present = [name for name in columns or self.types if row[name] is not None]
        return {name: typed(self.types[name], row[name]) for name in present}

    def typed_key(self, row):
        return list(self.typed(row, self.keys).values())

    def plain(self, item):
        """The row that an item's typed attributes hold."""
        assert item.keys() <= {*self.types, "__name"}, item
        return {n: plain(kind, item[n]) if n in item else None for n, kind in self.types.items()}


def at(nanoseconds):
    return pd.Timestamp(nanoseconds, tz="UTC")


def numbered(keys):
    return [(*(key if isinstance(key, tuple) else (key,)), n) for n, key in enumerate(keys)]


MAY = 1_714_979_289 * 10**9
ESCAPED = ["a/b", "a%2Fb", "a%252Fb", "50%", "50%25", "a\0b", "a\nb", ".", "..", ".#schema", "a."]

SAMPLES = [
    Sample(
        "addresses",
        {"email": "string", "n": "long", "id": "long", "note": "string"},
        [
            ("ann@shop.example", 9, 2**63 - 1, 'it\'s "9"'),
            ("ann@shop.example", 10, -(2**63), None),
            ("ann@shop.example", -1, 2**53 + 1, "null"),
            ("ann@shop.example.au", 9, 0, "é😀"),
            ("ann@shop", 2**63 - 1, 1, "a\nb"),
            ("\u00e9 50%", 1, 2, "composed"),
            ("e\u0301 50%", 1, 3, "decomposed"),
        ],
        sorting_key="n",
    ),
    Sample(
        "periods",
        {"a": "string", "b": "string", "v": "long"},
        numbered([("x.y", "z"), ("x", "y.z"), ("x.", "z"), ("x", ".z"), ("x%2Ey", "z")]),
        sorting_key="b",
        fits_names=False,
    ),
    Sample("escapes", {"k": "string", "v": "long"}, numbered(ESCAPED), fits_names=False),
    Sample(
        "doubles",
        {"x": "double", "v": "long"},
        numbered([0.1234561, 0.1234564, 0.1 + 0.2, 0.3, 3.0, -2.5e-9, 1e21]),
        fits_names=False,
    ),
    Sample(
        "microseconds",
        {"k": "long", "at": "timestamp", "v": "long"},
        numbered([(9, at(MAY)), (9, at(MAY + 1000)), (9, at(-1000)), (10, at(MAY + 5 * 10**8))]),
        sorting_key="at",
    ),
    Sample(
        "nanoseconds",
        {"at": "timestamp", "v": "long"},
        numbered([at(MAY), at(MAY + 1), at(MAY + 999), at(-1)]),
    ),
    Sample(
        "partitions",
        {"k": "string", "p": "string", "v": "long"},
        numbered([("a", value) for value in [None, "null", "x/y", "x%2Fy", "x=y", "é"]]),
        partition_by=("p",),
        fits_names=False,
    ),
    Sample(
        "months",
        {"k": "string", "n": "long", "month": "long", "v": "long"},
        numbered([("a.b", 10, 9), ("a.b", 9, 10), ("a.b", 11, 10), ("a", 1, 9), ("a", 2, None)]),
        sorting_key="n",
        partition_by=("month",),
    ),
    Sample(
        "bytes",
        {"k": "binary", "price": "decimal", "v": "long"},
        numbered(
            [(b"\xff\0", Decimal(text)) for text in ["9", "10", "0.1", "0.10000000000000000001"]]
            + [(key, Decimal("-1.5")) for key in [b"\xff", b"a.b", b"a/b", b"\0"]]
        ),
        sorting_key="price",
        fits_names=False,
    ),
    Sample(
        "values",
        {"day": "date", "price": "decimal", "blob": "binary", "ints": "long[]"}
        | {"doubles": "double[]", "floats": "float[]", "doc": "json"},
        [
            (
                *(date(2024, 2, 29), Decimal("99999999999999.99"), b"\0\xff"),
                *([2**63 - 1, -1], [0.1, 2.0], [0.5, -0.25]),
                {"tags": ["a", 1, 2.5, None], "é": {"ok": True, "id": 2**53 + 1}},
            ),
            (date(1969, 12, 31), Decimal("-0.01"), b"a", [7], [1e300], [1024.0], ["x", {"y": []}]),
            (date(2025, 1, 1), None, None, None, None, None, None),
        ],
    ),
]


def sample_named(name):
    return next(sample for sample in SAMPLES if sample.name == name)


def typed(column_type, value):
    match column_type:
        case "timestamp":
            return {"TS": "{}:{}".format(*divmod(value.value, 10**9))}
        case "date":
            return {"S": value.isoformat()}
        case "decimal":
            return {"DEC": str(value)}
        case "long[]" | "double[]":
            return wire.typed_value(wire.array("q" if column_type == "long[]" else "d", *value))
        case "float[]":
            return {"F32": base64.b64encode(struct.pack(f"<{len(value)}f", *value)).decode()}
        case "json" if value is None:
            return {"NULL": True}
        case "json" if isinstance(value, list):
            return {"L": [typed("json", each) for each in value]}
        case "json" if isinstance(value, dict):
            return {"M": {name: typed("json", each) for name, each in value.items()}}
    return wire.typed_value(value)


def plain(column_type, value):
    match value:
        case {"TS": text}:
            seconds, nanoseconds = map(int, text.split(":"))
            return at(seconds * 10**9 + nanoseconds)
        case {"S": text} if column_type == "date":
            return date.fromisoformat(text)
        case {"DEC": text}:
            return Decimal(text)
        case {"B": text} if column_type in ("long[]", "double[]"):
            code = "q" if column_type == "long[]" else "d"
            blob = base64.b64decode(text)
            elements = [each for (each,) in struct.iter_unpack("<" + code, blob[16:])]
            return elements if blob == wire.array(code, *elements) else blob
        case {"F32": text}:
            return [each for (each,) in struct.iter_unpack("<f", base64.b64decode(text))]
        case {"NULL": True}:
            return None
        case {"L": elements}:
            return [plain("json", each) for each in elements]
        case {"M": entries}:
            return {name: plain("json", each) for name, each in entries.items()}
    return wire.plain_value(value)


def cell(column_type, value):
    """As WriteRows takes it in JSON."""
    if value is None or column_type in ("long", "double") or column_type.endswith("[]"):
        return value
    as_typed = typed(column_type, value)
    return as_typed if column_type == "json" else next(iter(as_typed.values()))


def create(api, table, sample, kind):
    """Makes an empty table, "declared" or "named", with the sample's keys and columns."""
    if kind == "declared":
        keys = dict(zip(["Key", "SortingKey"], map(sample.field, sample.keys), strict=False))
        api.ok("CreateTable", table, **keys, PartitionBy=[*map(sample.field, sample.partition_by)])
        api.ok("MergeSchema", table, Schema=sample.schema)
    else:
        api.ok("WriteRows", table, Schema=sample.schema, PartitionBy=sample.partition_by, Rows=[])


def write_rows(api, table, sample, rows=None):
    """Returns the reply."""
    cells = [[cell(t, row[n]) for n, t in sample.types.items()] for row in rows or sample.rows]
    return api.call("WriteRows", table, Schema=sample.schema, Rows=cells)


def stored_rows(typed_api, table, sample):
    return [sample.plain(item) for item in typed_api.scan(table, "Query")]


def comparable(rows):
    """The rows in one order, and so that 2 differs from 2.0 and from True."""

    def exact(value):
        match value:
            case dict():
                return {name: exact(value[name]) for name in sorted(value)}
            case list():
                return list(map(exact, value))
            case set():
                return "set", sorted(map(exact, value))
            case Decimal():
                return "decimal", value.as_integer_ratio()
        return repr(value)

    return sorted(map(exact, rows), key=repr)
