"""What a table says of itself, and its columns' types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Union, get_origin

from ._indexes import Index, decode_index

#: A Python type such as `int` or `list[float]`, or the server's name for one, such as "float[]".
ColumnType = Union[type, str]
#: What a change feed keeps of each item, or that there is none.
Images = Literal["keys", "new", "old", "both", "off"]

_TYPE_NAMES: Mapping[object, str] = {
    str: "string",
    int: "long",
    float: "double",
    bool: "boolean",
    Decimal: "decimal",
    bytes: "binary",
    datetime: "timestamp",
    date: "date",
    list[int]: "long[]",
    list[float]: "double[]",
    dict: "json",
    list: "json",
    set: "json",
}


class Column(NamedTuple):
    name: str
    #: As the server names it: "string", "long" and so on.
    type: str


@dataclass(frozen=True)
class Region:
    """A range of whole row groups. Its boundaries are opaque, and empty at the table's ends."""

    start: str
    end: str
    #: Estimated bytes.
    size: int
    #: Whether one group makes it larger than the server's region size.
    oversized: bool


@dataclass(frozen=True)
class Definition:
    """How a table tells its items apart. A named table without a schema has no `key`."""

    #: From the container's root.
    path: str
    kind: Literal["named", "declared"]
    key: Column | None
    sorting_key: Column | None
    #: Outermost first.
    partition_by: list[Column]


@dataclass(frozen=True)
class Description(Definition):
    #: The default for writes, in seconds, which may be inherited; 0 if there is none.
    time_to_live: int
    #: In key order.
    regions: list[Region]
    changes: Images = "off"
    #: In seconds; None while there is no feed.
    keep_changes_for: int | None = None
    #: In order of name.
    indexes: list[Index] = field(default_factory=list)


def decode_definition(entry: Mapping[str, Any]) -> Definition:
    key, sorting_key = (entry.get(role) and _column(entry[role]) for role in ("Key", "SortingKey"))
    partition_by = [_column(each) for each in entry["PartitionBy"]]
    return Definition(entry["Path"], entry["Kind"], key, sorting_key, partition_by)


def decode_description(path: str, reply: Mapping[str, Any]) -> Description:
    regions = [
        Region(each["Start"], each["End"], each["Bytes"], each.get("Oversized", False))
        for each in reply["Regions"]
    ]
    definition = decode_definition({**reply, "Path": path})
    return Description(
        **vars(definition),
        time_to_live=reply["TimeToLive"],
        regions=regions,
        changes=reply["Changes"],
        keep_changes_for=reply.get("KeepChangesFor"),
        indexes=[decode_index(each) for each in reply["Indexes"]],
    )


def _column(entry: Mapping[str, Any]) -> Column:
    return Column(entry["name"], entry["type"])


def types_in(schema: Mapping[str, Any] | None) -> dict[str, str]:
    return dict(map(_column, schema["fields"])) if schema else {}


def encode_fields(columns: Mapping[str, ColumnType]) -> list[dict[str, str]]:
    if not isinstance(columns, Mapping):
        raise TypeError(f"`columns` is {columns!r}; give a dict such as {{'id': str, 'n': int}}")
    return [{"name": name, "type": _type_name(name, given)} for name, given in columns.items()]


def _type_name(column: str, given: ColumnType) -> str:
    if isinstance(given, str):
        return given
    # Such as list[str] and dict[str, int], which are documents.
    name = _TYPE_NAMES.get(given) or _TYPE_NAMES.get(get_origin(given))
    if name is None:
        raise TypeError(
            f"the column {column!r} has the type {given!r}; give str, int, float, bool, Decimal, "
            "bytes, datetime, date, list[int], list[float], 'float[]', or dict for any document"
        )
    return name
