"""Arrow arrays to column blocks, by whole buffers. docs/reference/columns.md gives the bytes."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from ._arrow_types import BlockColumn, Misfit, Shape, in_column, is_bytes, is_json, is_list, is_text

ALIGNMENT = 16

_FIRST_OFFSET = pa.array([0], pa.int64())


def padded(buffers: Iterable[bytes | pa.Buffer]) -> Iterator[bytes | pa.Buffer]:
    for buffer in buffers:
        yield buffer
        yield bytes(-len(buffer) % ALIGNMENT)


def encode_block(batch: pa.RecordBatch, columns: list[BlockColumn]) -> list[bytes | pa.Buffer]:
    """The pieces of one block. `batch` has rows."""
    buffers = [struct.pack("<I", batch.num_rows)]
    for column, array in zip(columns, batch.columns):
        with in_column(column.name):
            buffers += _buffers(array, column.type, column.shape)
    return list(padded(buffers))


def plain(array: pa.Array) -> pa.Array:
    """The same values without a dictionary, runs, views or an extension."""
    kind = array.type
    if types.is_dictionary(kind):
        return plain(array.dictionary).take(array.indices)
    if types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(array))
    if isinstance(kind, pa.UuidType):
        return plain(array.storage)
    if types.is_string_view(kind):
        return array.cast(pa.large_string())
    if types.is_binary_view(kind) or types.is_fixed_size_binary(kind):
        return array.cast(pa.large_binary())
    return array.cast(pa.float32()) if types.is_float16(kind) else array


def fitted(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """The same values, exactly, as `kind` if that has a fixed width, or else in its family."""
    array = plain(array)
    if array.type == kind:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    is_rounded = types.is_decimal(array.type) and types.is_floating(kind)
    if _family(array.type) != _family(kind) or is_rounded:
        raise Misfit(f"has values of type {array.type} where the table has {kind}; convert them")
    if not (types.is_primitive(kind) or types.is_decimal(kind)):
        return array
    try:
        return _cast(array, kind)
    except pa.ArrowInvalid as error:
        raise Misfit(
            f"has a value that the table's type {kind} cannot hold ({error}); correct or round it"
        ) from error


def _family(kind: pa.DataType) -> str:
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return "number"
    tests = [is_text, is_bytes, is_json, is_list, types.is_struct, types.is_map]
    tests += (types.is_date, types.is_timestamp, types.is_time, types.is_duration)
    return next((test.__name__ for test in tests if test(kind)), str(kind))


def _cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if types.is_decimal(kind) and not types.is_decimal(array.type):
        # Arrow would round a float, and a float's shortest text is its value to Sheaf.
        return array.cast(pa.string()).cast(kind)
    cast = array.cast(kind)
    if kind == pa.float32() and types.is_floating(array.type):
        if pc.any(pc.and_not(pc.not_equal(cast, array), pc.is_nan(array))).as_py():
            raise pa.ArrowInvalid("it would be rounded")
    return cast


def _buffers(array: pa.Array, kind: pa.DataType, shape: Shape) -> Iterator[bytes | pa.Buffer]:
    array = fitted(array, kind)
    yield _values(array.is_null().cast(pa.uint8())) if array.null_count else bytes(len(array))
    form = shape["type"]
    if form == "struct":
        yield from _members(array, kind, shape)
    elif form == "map":
        entries = array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))
        yield _list_offsets(entries)
        keys, items = entries.flatten().flatten()
        yield from _buffers(keys, pa.string(), {"type": "string"})
        yield from _buffers(items, kind.item_type, shape["of"])
    elif form == "list":
        yield _list_offsets(array)
        yield from _buffers(array.flatten(), kind.value_type, shape["of"])
    elif form.endswith("[]"):
        elements = fitted(array.flatten(), kind.value_type)
        if elements.null_count:
            raise Misfit(f"has a null inside a list, which a {form} cannot hold; fill or drop it")
        yield _list_offsets(array)
        yield _values(elements)
    elif form == "json":
        yield from _texts(plain(array.storage))
    elif form in ("string", "binary"):
        yield from _texts(array)
    elif form == "boolean":
        yield _values(array.cast(pa.uint8()))
    elif form == "decimal" and "scale" not in shape:
        yield from _texts(array.cast(pa.string()))
    else:
        yield _values(array.cast(pa.decimal128(20)) if kind == pa.uint64() else array)


def _members(array: pa.Array, kind: pa.DataType, shape: Shape) -> Iterator[bytes | pa.Buffer]:
    given = dict(zip([member.name for member in array.type], array.flatten()))
    if len(given) < array.type.num_fields:
        raise Misfit("has a struct with two members of one name; rename one")
    for member, its_shape in zip(kind, shape["fields"]):
        values = given.pop(member.name) if member.name in given else pa.nulls(len(array))
        yield from _buffers(values, member.type, its_shape)
    for name, values in given.items():
        if values.null_count < len(values):
            raise Misfit(
                f"has the member {name!r}, which the table's {kind} lacks; drop it, or overwrite "
                "the table"
            )


def _values(array: pa.Array) -> bytes | pa.Buffer:
    width = array.type.byte_width
    return array.buffers()[1].slice(array.offset * width, len(array) * width) if len(array) else b""


def _offsets(ends: pa.Array) -> bytes | pa.Buffer:
    # A block of over 4 GiB is split or refused for its size, so these may wrap.
    return _values(ends.cast(pa.uint32(), safe=False))


def _list_offsets(lists: pa.Array) -> bytes | pa.Buffer:
    lengths = pc.list_value_length(lists).fill_null(0).cast(pa.int64())
    return _offsets(pc.cumulative_sum(pa.concat_arrays([_FIRST_OFFSET, lengths])))


def _texts(array: pa.Array) -> Iterator[bytes | pa.Buffer]:
    if len(array) == 0:
        yield bytes(4)
        return
    _, offsets, data = array.buffers()
    width = pa.int32() if array.type in (pa.string(), pa.binary()) else pa.int64()
    ends = pa.Array.from_buffers(width, len(array) + 1, [None, offsets], offset=array.offset)
    start, end = ends[0].as_py(), ends[-1].as_py()
    yield _offsets(pc.subtract(ends, ends[0]) if start else ends)
    yield data.slice(start, end - start) if end > start else b""
