"""Column blocks to Arrow arrays, which share the reply's memory where the layouts agree."""

from __future__ import annotations

import struct

import pyarrow as pa
import pyarrow.compute as pc

from ._arrow_encoding import ALIGNMENT
from ._arrow_types import BlockColumn, Misfit, Shape, in_column

_COUNT = struct.Struct("<I")
_ZERO = pa.scalar(0, pa.uint8())


def decode_page(
    reply: bytes, columns: list[BlockColumn], schema: pa.Schema
) -> tuple[str, list[pa.RecordBatch]]:
    """The next marker and the rows of an aligned reply. The columns are cast to `schema`."""
    reader = _Reader(reply)
    (size,) = _COUNT.unpack_from(reply)
    marker = reader.take(_COUNT.size + size)[_COUNT.size :].to_pybytes().decode()
    wanted, batches = schema.types, []
    while not reader.at_end():
        (rows,) = _COUNT.unpack(reader.take(_COUNT.size))
        arrays = []
        for column, kind in zip(columns, wanted):
            with in_column(column.name):
                arrays.append(_as(reader.array(rows, column.type, column.shape), kind))
        batches.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
    return marker, batches


def _as(array: pa.Array, kind: pa.DataType) -> pa.Array:
    try:
        return array if array.type == kind else array.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise Misfit(f"cannot be read as {kind} ({error}); give it another in `types`") from error


class _Reader:
    def __init__(self, reply: bytes) -> None:
        self._reply = reply
        self._buffer = pa.py_buffer(reply)
        self._at = 0

    def at_end(self) -> bool:
        return self._at == len(self._reply)

    def take(self, size: int) -> pa.Buffer:
        buffer = self._buffer.slice(self._at, size)
        self._at += size + -size % ALIGNMENT
        return buffer

    def array(self, rows: int, kind: pa.DataType, shape: Shape) -> pa.Array:
        form = shape["type"]
        if kind == pa.uint64():
            return _as(self.array(rows, pa.decimal128(38), shape), kind)
        if form == "json":
            return kind.wrap_array(self.array(rows, pa.string(), {"type": "string"}))
        buffers, children = [self._validity(rows)], None
        if form == "null":
            return pa.nulls(rows)
        if form == "struct":
            children = [self.array(rows, it.type, its) for it, its in zip(kind, shape["fields"])]
        elif form == "boolean":
            buffers.append(pc.not_equal(self._flat(rows, pa.uint8()), _ZERO).buffers()[1])
        elif pa.types.is_primitive(kind) or form == "decimal":
            buffers.append(self.take(rows * kind.byte_width))
        else:
            offsets = self.take((rows + 1) * _COUNT.size)
            (count,) = _COUNT.unpack_from(offsets, rows * _COUNT.size)
            buffers.append(offsets)
            if form in ("string", "binary"):
                buffers.append(self.take(count))
            else:
                children = [self._elements(count, kind, shape)]
        return pa.Array.from_buffers(kind, rows, buffers, children=children)

    def _elements(self, count: int, kind: pa.DataType, shape: Shape) -> pa.Array:
        if shape["type"] == "list":
            return self.array(count, kind.value_type, shape["of"])
        if shape["type"] != "map":
            return self._flat(count, kind.value_type)
        keys = self.array(count, pa.string(), {"type": "string"})
        items = self.array(count, kind.item_type, shape["of"])
        return pa.StructArray.from_arrays([keys, items], fields=[kind.key_field, kind.item_field])

    def _flat(self, count: int, kind: pa.DataType) -> pa.Array:
        return pa.Array.from_buffers(kind, count, [None, self.take(count * kind.byte_width)])

    def _validity(self, rows: int) -> pa.Buffer | None:
        if self._reply.find(1, self._at, self._at + rows) < 0:
            self._at += rows + -rows % ALIGNMENT
            return None
        return pc.equal(self._flat(rows, pa.uint8()), _ZERO).buffers()[1]
