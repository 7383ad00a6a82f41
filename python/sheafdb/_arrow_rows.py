"""A source's rows as the requests of WriteRows, and the checks that the server cannot make."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._arrow_encoding import encode_block, fitted, padded
from ._arrow_sources import Source
from ._arrow_types import BlockColumn, Misfit, in_column, is_bytes, is_list, is_text, shapes_of
from ._errors import InvalidArgumentError, TooLargeError
from ._requests import Members, members
from ._transport import REQUEST_BYTES, to_json

# The server decodes this many into 8 MB, which its allocator reuses. More would cost page faults.
_REQUEST_CELLS = 250_000
_USUAL_BYTES = 6 * 1024 * 1024
# Arrow groups several times as fast by strings with 32-bit offsets.
_LARGE_KEY_BYTES = 1024 * 1024 * 1024
_NUMBERS = ("long", "double", "decimal")
_ARRAYS = ("long[]", "double[]", "float[]")
_CONVERTED_BY_SERVER = (("decimal", "double"), ("double[]", "float[]"))


@dataclass(frozen=True)
class Keys:
    key: str
    sorting_key: str | None
    partition_by: list[str]

    def identity(self) -> list[str]:
        """The columns in which two rows of one item agree."""
        names = [self.key, self.sorting_key, *self.partition_by]
        return [name for name in dict.fromkeys(names) if name is not None]


@dataclass(frozen=True)
class Part:
    """The rows of one request."""

    first_row: int
    rows: int
    blocks: bytes
    #: The cells of `Keys.identity`, in a batch for each block.
    identities: list[pa.RecordBatch]


class RowEncoder:
    """`stored` is the schema of the table whose columns the values must fit, if there is one."""

    def __init__(self, source: Source, keys: Keys, stored: Mapping[str, Any] | None) -> None:
        names = source.schema.names
        for name, count in Counter(names).items():
            if count > 1:
                raise InvalidArgumentError(f"{count} columns are named {name!r}; rename them")
        for name in keys.identity():
            if name not in names:
                raise InvalidArgumentError(
                    f"the key or partition column {name!r} is not among the data's {names}; add it"
                )
        fields = {field["name"]: field for field in stored["fields"]} if stored else {}
        self._source = source
        self.keys = keys
        self._columns = [
            _column_for(name, kind, sample, fields.get(name))
            for name, kind, sample in zip(names, source.schema.types, source.sample.columns)
        ]
        self._identity = [names.index(name) for name in keys.identity()]
        self.schema = members(
            fields=[column.stored_field() for column in self._columns],
            key=keys.key,
            sortingKey=keys.sorting_key,
        )

    def key_column(self, name: str) -> Members:
        field = next(field for field in self.schema["fields"] if field["name"] == name)
        return {"name": name, "type": field["type"]}

    def head(self, **options: Any) -> bytes:
        """What comes before the blocks in a request with these members."""
        request = {"Schema": self.schema, "Shapes": shapes_of(self._columns), **options}
        text = to_json({**request, "PartitionBy": self.keys.partition_by})
        return b"".join(padded([struct.pack("<I", len(text)) + text]))

    def parts(self) -> Iterator[Part]:
        """At least one, so that the columns of an empty source reach the table."""
        most_rows = max(_REQUEST_CELLS // len(self._columns), 1)
        room = REQUEST_BYTES - len(self.head(Mode="replace", ReportExisting=True, DryRun=False))
        pieces: list[Any] = []
        identities: list[pa.RecordBatch] = []
        first = rows = size = 0
        for batch, block, block_size in self._blocks(self._source.batches, most_rows):
            if rows and (rows + batch.num_rows > most_rows or size + block_size > _USUAL_BYTES):
                yield Part(first, rows, b"".join(pieces), identities)
                pieces, identities, first, rows, size = [], [], first + rows, 0, 0
            if size + block_size > room:
                raise self._too_large(batch, first + rows, block_size)
            identities.append(self._identity_of(batch, first + rows))
            pieces += block
            rows, size = rows + batch.num_rows, size + block_size
        yield Part(first, rows, b"".join(pieces), identities)

    def _blocks(
        self, batches: Iterable[pa.RecordBatch], most_rows: int
    ) -> Iterator[tuple[pa.RecordBatch, list[Any], int]]:
        for batch in batches:
            at, step = 0, most_rows
            while at < batch.num_rows:
                some = batch.slice(at, step)
                block = encode_block(some, self._columns)
                size = sum(map(len, block))
                if size <= _USUAL_BYTES or some.num_rows == 1:
                    yield some, block, size
                    at += some.num_rows
                # The next rows are likely to be as large as these.
                step = min(max(some.num_rows * _USUAL_BYTES * 7 // (8 * size), 1), most_rows)

    def _too_large(self, row: pa.RecordBatch, number: int, size: int) -> TooLargeError:
        def size_of(index: int) -> int:
            return sum(map(len, encode_block(row.select([index]), [self._columns[index]])))

        largest = self._columns[max(range(len(self._columns)), key=size_of)]
        return TooLargeError(
            f"row {number} takes {size:,} bytes, most in the column {largest.name!r}, and a "
            f"request's limit is {REQUEST_BYTES:,}; spread it over several rows"
        )

    def _identity_of(self, batch: pa.RecordBatch, first_row: int) -> pa.RecordBatch:
        arrays = []
        for index in self._identity:
            column = self._columns[index]
            with in_column(column.name):
                array = fitted(batch.column(index), column.type)
                if array.null_count and column.name in (self.keys.key, self.keys.sorting_key):
                    row = first_row + pc.index(array.is_null(), True).as_py()
                    raise Misfit(f"is a key, and null in row {row}; fill or drop such rows")
            arrays.append(array)
        return pa.RecordBatch.from_arrays(arrays, self.keys.identity())


def _column_for(
    name: str, kind: pa.DataType, sample: pa.ChunkedArray, stored: Mapping[str, Any] | None
) -> BlockColumn:
    own = BlockColumn.of(name, kind)
    if own.shape["type"] in _ARRAYS and is_list(sample.type):
        if any(chunk.flatten().null_count for chunk in sample.chunks):
            element = pa.int64() if own.shape["type"] == "long[]" else pa.float64()
            own = BlockColumn.of(name, pa.list_(element), as_document=True)
    if stored is None:
        return own
    column, form = BlockColumn.of_field(stored), own.shape["type"]
    if column.shape["type"] in ("json", "null"):
        return own
    is_number = form in _NUMBERS and not pa.types.is_temporal(own.type)
    if pa.types.is_decimal(column.type):
        # A column without a scale would take the data's, which its other rows may not fit.
        sent = own if is_number else column
        has_text = "scale" in sent.shape and "scale" not in stored
        return replace(sent, shape={"type": "decimal"}) if has_text else sent
    # The server takes these if they print the same, which no cast of Arrow's tells.
    return own if (form, stored["type"]) in _CONVERTED_BY_SERVER else column


def repeated_key(identity: Mapping[str, Any]) -> InvalidArgumentError:
    cells = ", ".join(f"{name}={value!r}" for name, value in identity.items())
    return InvalidArgumentError(
        f"several rows have the key {cells}. To keep them all, choose a key and a sorting key that "
        "together are unique. To keep the last of each, pass keep_last=True"
    )


def check_distinct(identities: list[pa.RecordBatch]) -> None:
    if not identities:
        return
    names = identities[0].schema.names
    numbers = [str(number) for number in range(len(names))]
    is_large = sum(batch.nbytes for batch in identities) > _LARGE_KEY_BYTES
    cells = (
        pa.Table.from_arrays([_comparable(array, is_large) for array in batch.columns], numbers)
        for batch in identities
    )
    counts = pa.concat_tables(cells).group_by(numbers).aggregate([([], "count_all")])
    repeats = counts.filter(pc.greater(counts["count_all"], 1)).slice(0, 1)
    if repeats.num_rows:
        kinds = identities[0].schema.types
        key = [repeats[number].cast(kind)[0].as_py() for number, kind in zip(numbers, kinds)]
        raise repeated_key(dict(zip(names, key)))


def _comparable(array: pa.Array, is_large: bool) -> pa.Array:
    if array.type == pa.float64():
        return pc.add(array, 0.0)  # This makes one key of the two zeros.
    if is_text(array.type) or is_bytes(array.type):
        return array.cast(pa.large_binary() if is_large else pa.binary())
    return array
