"""Arrow's types to and from a table's columns. docs/guides/dataframes.md lists them."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import types

from ._errors import InvalidArgumentError

#: How blocks hold a column or a part of one, as the web API's `Shapes` has it.
Shape = dict[str, Any]

# The member of a schema's field that keeps an Arrow type which the column's own does not imply.
_ARROW_TYPE = "arrowType"
_DECIMAL_DIGITS = 38
# What Spark and Trino take too.
_UNKNOWN_SCALE = 18

_ARROW_TYPES: Mapping[str, pa.DataType] = {
    "long": pa.int64(),
    "double": pa.float64(),
    "string": pa.string(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("us", "UTC"),
    "date": pa.date32(),
    "binary": pa.binary(),
    "long[]": pa.list_(pa.int64()),
    "double[]": pa.list_(pa.float64()),
    "float[]": pa.list_(pa.float32()),
    "json": pa.json_(),
    "null": pa.null(),
}
_NESTED = ("list", "map", "struct")


class Misfit(Exception):
    """What is wrong with a column, to follow its name."""


@contextlib.contextmanager
def in_column(name: str) -> Iterator[None]:
    try:
        yield
    except Misfit as error:
        raise InvalidArgumentError(f"the column {name!r} {error}") from error.__cause__


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: pa.DataType) -> bool:
    is_blob = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return is_blob or types.is_fixed_size_binary(kind) or isinstance(kind, pa.UuidType)


def is_list(kind: pa.DataType) -> bool:
    is_view = isinstance(kind, (pa.ListViewType, pa.LargeListViewType))
    return (
        is_view or types.is_list(kind) or isinstance(kind, (pa.LargeListType, pa.FixedSizeListType))
    )


def is_json(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.JsonType)


def kept_type(kind: pa.DataType) -> pa.DataType:
    """The type in which such values come back: the widest of its family, as a column takes any."""
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return kept_type(kind.value_type)
    if kind in (pa.bool_(), pa.uint64()):
        return kind
    if types.is_integer(kind):
        return pa.int64()
    if types.is_floating(kind):
        return pa.float64()
    if types.is_decimal(kind):
        return pa.decimal128(_DECIMAL_DIGITS, min(max(kind.scale, 0), _DECIMAL_DIGITS))
    if is_text(kind) or types.is_null(kind):
        return pa.string()
    if is_bytes(kind):
        return pa.binary()
    if is_json(kind):
        return pa.json_()
    if types.is_date(kind):
        return pa.date32()
    if types.is_timestamp(kind):
        return pa.timestamp(_kept_unit(kind), kind.tz)
    if types.is_duration(kind):
        return pa.duration(_kept_unit(kind))
    if types.is_time(kind):
        return pa.time64(_kept_unit(kind))
    return _kept_nested_type(kind)


def _kept_unit(kind: pa.DataType) -> str:
    return "ns" if kind.unit == "ns" else "us"


def _kept_nested_type(kind: pa.DataType) -> pa.DataType:
    if is_list(kind):
        is_narrow = kind.value_type in (pa.float16(), pa.float32())
        return pa.list_(pa.float32() if is_narrow else kept_type(kind.value_type))
    if types.is_struct(kind):
        return pa.struct([(member.name, kept_type(member.type)) for member in kind])
    if not types.is_map(kind):
        raise Misfit(f"has the type {kind}, which a table cannot keep; convert it, or leave it out")
    if kept_type(kind.key_type) != pa.string():
        raise Misfit(
            f"has a map with keys of type {kind.key_type}, and a table's maps have strings; "
            "convert the keys, or make it a list of structs"
        )
    return pa.map_(pa.string(), kept_type(kind.item_type))


def shape_of(kind: pa.DataType, *, in_document: bool = False) -> Shape:
    """`kind` is a kept type. In a document, only 32-bit floats make an array."""
    if types.is_timestamp(kind):
        return {"type": "nanoseconds" if kind.unit == "ns" else "timestamp"}
    if types.is_duration(kind) or types.is_time(kind):
        return {"type": "long"}
    if types.is_decimal(kind) or kind == pa.uint64():
        return {"type": "decimal", "scale": getattr(kind, "scale", 0)}
    if is_json(kind):
        return {"type": "json"}
    if types.is_struct(kind):
        members = [{"name": it.name, **shape_of(it.type, in_document=True)} for it in kind]
        return {"type": "struct", "fields": members}
    if types.is_map(kind):
        return {"type": "map", "of": shape_of(kind.item_type, in_document=True)}
    if types.is_list(kind) and kind.value_type != pa.float32():
        if in_document or kind.value_type not in (pa.int64(), pa.float64()):
            return {"type": "list", "of": shape_of(kind.value_type, in_document=True)}
    return {"type": next(name for name, known in _ARROW_TYPES.items() if known == kind)}


@dataclass(frozen=True)
class BlockColumn:
    """A column as it goes to or comes from the server."""

    name: str
    #: A kept type.
    type: pa.DataType
    shape: Shape

    @classmethod
    def of(cls, name: str, kind: pa.DataType, *, as_document: bool = False) -> BlockColumn:
        with in_column(name):
            kept = kept_type(kind)
        return cls(name, kept, shape_of(kept, in_document=as_document))

    @classmethod
    def of_field(cls, field: Mapping[str, Any]) -> BlockColumn:
        """Takes a field of a table's schema."""
        plain = _implied_type(field)
        # Another program may have changed the column and left this member, or damaged it.
        with contextlib.suppress(KeyError, TypeError, ValueError, OSError, InvalidArgumentError):
            noted = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(field[_ARROW_TYPE]))).field(0)
            column = cls.of(field["name"], noted.type, as_document=field["type"] == "json")
            if all(field.get(member) == value for member, value in column.field().items()):
                return column
        return cls(field["name"], plain, shape_of(plain))

    def field(self) -> dict[str, Any]:
        """For a request, whose `Shapes` must go with it."""
        if self.shape["type"] == "nanoseconds":
            return {"name": self.name, "type": "timestamp"}
        if self.shape["type"] in _NESTED:
            return {"name": self.name, "type": "json"}
        return {"name": self.name, **self.shape}

    def stored_field(self) -> dict[str, Any]:
        """The same, with what `of_field` needs to give this type again."""
        field = self.field()
        if _implied_type(field) != self.type:
            noted = pa.schema([("", self.type)]).serialize()
            field[_ARROW_TYPE] = base64.b64encode(noted).decode()
        return field


def _implied_type(field: Mapping[str, Any]) -> pa.DataType:
    scale = field.get("scale", _UNKNOWN_SCALE)
    if field["type"] == "decimal" and scale in range(_DECIMAL_DIGITS + 1):
        return pa.decimal128(_DECIMAL_DIGITS, scale)
    return _ARROW_TYPES.get(field["type"], pa.null())


def shapes_of(columns: list[BlockColumn]) -> dict[str, Shape]:
    """The member `Shapes` of a request."""
    return {it.name: it.shape for it in columns if it.shape["type"] != it.field()["type"]}
