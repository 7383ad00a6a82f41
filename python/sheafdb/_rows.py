"""Whole rows to the requests of WriteRows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._errors import InvalidArgumentError
from ._requests import Members
from ._transport import REQUEST_BYTES, REQUEST_ENTRIES, to_json
from ._values import Typed, Value, decode, encode_item

# The typed values that a column of each type takes.
_TAGS = {
    "string": ("S",),
    "date": ("S",),
    "boolean": ("BOOL",),
    "timestamp": ("TS",),
    "binary": ("B",),
    "decimal": ("DEC", "N"),
}


def row_requests(
    schema: Mapping[str, Any], rows: Iterable[Mapping[str, Value]], mode: str
) -> Iterator[Members]:
    """Reads `rows` only as far as the request that it yields."""
    types = {field["name"]: field["type"] for field in schema["fields"]}
    request = {"Schema": schema, "Mode": mode}
    room = REQUEST_BYTES - len(to_json({**request, "Rows": []}))
    pending: list[list[Any]] = []
    size = 0
    for row in rows:
        cells = _cells(types, encode_item(row))
        row_size = len(to_json(cells)) + len(b",")
        if pending and (len(pending) == REQUEST_ENTRIES or size + row_size > room):
            yield {**request, "Rows": pending}
            pending, size = [], 0
        pending.append(cells)
        size += row_size
    if pending:
        yield {**request, "Rows": pending}


def _cells(types: Mapping[str, str], row: Mapping[str, Typed]) -> list[Any]:
    if unknown := row.keys() - types.keys() - {"__name"}:
        raise InvalidArgumentError(
            f"the table has no column {min(unknown)!r}; add it with `add_columns`, or leave it out"
        )
    return [_cell(name, kind, row[name]) if name in row else None for name, kind in types.items()]


def _cell(name: str, column_type: str, typed: Typed) -> Any:
    ((tag, content),) = typed.items()
    if column_type == "json":
        return typed
    if tag == "NULL":
        return None
    if tag in _TAGS.get(column_type, ()):
        return content
    value = decode(name, typed)
    if column_type in ("long", "double") and tag == "N":
        return _number(value)
    if column_type.endswith("[]") and isinstance(value, list) and tag != "L":
        return list(map(_number, value))
    raise TypeError(
        f"{name!r} is {value!r:.60}, and its column's type is {column_type}; convert it"
    )


def _number(number: float) -> float | str:
    """JSON has no literal for these."""
    return text if (text := repr(number)) in ("nan", "inf", "-inf") else number
