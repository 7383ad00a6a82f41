"""Whatever `write` takes, as one stream of record batches."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from ._arrow_pandas import table_of_frame
from ._errors import InvalidArgumentError

_UNNAMED_INDEX = re.compile(r"__index_level_(\d+)__")
# Spark's times reach the year 9999, which would overflow as nanoseconds.
_INT96_UNIT = "us"
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Source:
    schema: pa.Schema
    #: They have the schema's columns in its order, under any names and of any types.
    batches: Iterator[pa.RecordBatch]
    #: The rows that are known before the first is written: all, or a stream's first batch.
    sample: pa.Table
    #: None for a stream.
    rows: int | None = None
    #: The columns that are the named levels of a pandas index.
    index: list[str] = field(default_factory=list)

    def renamed(self, names: Mapping[str, str]) -> Source:
        if unknown := names.keys() - set(self.schema.names):
            raise InvalidArgumentError(
                f"there is no column {min(unknown)!r} to rename, only {self.schema.names}"
            )
        schema = pa.schema([it.with_name(names.get(it.name, it.name)) for it in self.schema])
        return replace(self, schema=schema, index=[names.get(it, it) for it in self.index])


def open_source(data: Any) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, (str, os.PathLike)):
        return _of_parquet(os.fspath(data))
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        table, index = table_of_frame(data)
        return Source(table.schema, iter(table.to_batches()), table, table.num_rows, index)
    if isinstance(data, pa.Table):
        return _with_index(Source(data.schema, iter(data.to_batches()), data, data.num_rows))
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"`data` is of type {type(data).__name__}; give a DataFrame, anything else with "
            "__arrow_c_stream__, or the path of a Parquet file. `put_rows` takes dicts"
        )
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame):
        _check_exported(data.schema.items(), _lost_by_polars)
    if (duckdb := sys.modules.get("duckdb")) and isinstance(data, duckdb.DuckDBPyRelation):
        _check_exported(zip(data.columns, data.types), _lost_by_duckdb)
    # A reader's own exceptions would not pass through the C interface.
    is_reader = isinstance(data, pa.RecordBatchReader)
    reader = data if is_reader else pa.RecordBatchReader.from_stream(data)
    return _of_stream(reader.schema, iter(reader), None)


def _check_exported(columns: Iterable[tuple[str, Any]], is_lost: Callable[[Any], bool]) -> None:
    for name, dtype in columns:
        if is_lost(dtype):
            raise InvalidArgumentError(
                f"the column {name!r} has the type {dtype}, which Arrow lacks; convert it, or "
                "leave it out"
            )


def _lost_by_polars(dtype: Any) -> bool:
    """It exports objects as their addresses, and these integers as no type of Arrow's."""
    if hasattr(dtype, "inner"):
        return _lost_by_polars(dtype.inner)
    if hasattr(dtype, "fields"):
        return any(_lost_by_polars(member.dtype) for member in dtype.fields)
    return str(dtype) in ("Object", "Int128", "UInt128")


def _lost_by_duckdb(dtype: Any) -> bool:
    """It exports the first with a sign, the second without its zone, and the third with padding."""
    if dtype.id in ("list", "array", "struct", "map"):
        return any(_lost_by_duckdb(it) for _, it in dtype.children if not isinstance(it, int))
    return dtype.id in ("uhugeint", "time with time zone", "bit")


def _of_stream(schema: pa.Schema, batches: Iterator[pa.RecordBatch], rows: int | None) -> Source:
    checked = (_checked(batch, schema) for batch in batches if batch.num_rows)
    first = list(itertools.islice(checked, 1))
    sample = pa.Table.from_batches(first, first[0].schema if first else schema)
    return _with_index(Source(schema, itertools.chain(first, checked), sample, rows))


def _checked(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.names == schema.names:
        return batch
    raise InvalidArgumentError(
        f"the stream has the columns {schema.names}, and a batch of it {batch.schema.names}; give "
        "each batch the same"
    )


def _of_parquet(path: str) -> Source:
    with _reading(path, "`sheaf import` takes CSV and JSON Lines"):
        source = _of_folder(path) if os.path.isdir(path) else _of_file(path)

    def batches() -> Iterator[pa.RecordBatch]:
        with _reading(path, "it is damaged, so get another copy"):
            yield from source.batches

    return replace(source, batches=batches())


@contextlib.contextmanager
def _reading(path: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowTypeError, OSError) as error:
        # pyarrow reports damage as an OSError without a number.
        if isinstance(error, FileNotFoundError) or getattr(error, "errno", None):
            raise
        raise InvalidArgumentError(
            f"{path} cannot be read as Parquet ({error}); {remedy}"
        ) from error


def _of_file(path: str) -> Source:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(
        pa.OSFile(path), pre_buffer=False, coerce_int96_timestamp_unit=_INT96_UNIT
    )
    source = _of_stream(file.schema_arrow, file.iter_batches(), file.metadata.num_rows)
    # pandas keeps an index of evenly spaced numbers only in the metadata.
    for level in _index_levels(file.schema_arrow):
        if isinstance(level, dict) and level["name"] not in (None, *source.schema.names):
            numbers = range(level["start"], level["stop"], level["step"])
            if len(numbers) == source.rows:
                return _numbered(source, str(level["name"]), numbers)
    return source


def _numbered(source: Source, name: str, numbers: range) -> Source:
    column, left = pa.field(name, pa.int64()), iter(numbers)

    def numbered(rows: Any, remaining: Iterator[int]) -> Any:
        return rows.add_column(0, column, pa.array(remaining, pa.int64(), size=rows.num_rows))

    batches = (numbered(batch, itertools.islice(left, batch.num_rows)) for batch in source.batches)
    sample = numbered(source.sample, iter(numbers))
    return Source(source.schema.insert(0, column), batches, sample, source.rows, [name])


def _of_folder(path: str) -> Source:
    import pyarrow.dataset as ds

    parquet = ds.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT)
    files = ds.dataset(os.path.abspath(path), format=parquet)
    parts = list(files.get_fragments())
    if not parts:
        raise InvalidArgumentError(f"the folder {path} holds no files; name one with Parquet files")
    folders = _folder_columns([os.path.relpath(part.path, path) for part in parts])
    # Polars keeps a partition's column in its files too, with its true type.
    schemas = [
        pa.schema(
            [*its, *(pa.field(it, folders[it].type) for it in folders if it not in its.names)],
            its.metadata,
        )
        for its in (part.physical_schema for part in parts)
    ]
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowTypeError as error:
        raise InvalidArgumentError(
            f"the files in {path} disagree ({error}); give that column one type"
        ) from error

    def batches() -> Iterator[pa.RecordBatch]:
        # Each file keeps its own types, since pyarrow's casts would round a decimal.
        for number, part in enumerate(parts):
            cells = {name: values[number] for name, values in folders.items()}
            for batch in part.to_batches(batch_readahead=1):
                own = dict(zip(batch.schema.names, batch.columns))
                columns = [
                    own[it.name]
                    if it.name in own
                    else pa.repeat(cells.get(it.name, pa.scalar(None)), batch.num_rows)
                    for it in schema
                ]
                yield pa.RecordBatch.from_arrays(columns, schema.names)

    return _of_stream(schema, batches(), files.count_rows())


def _folder_columns(files: list[str]) -> dict[str, pa.Array]:
    """The columns that `name=value` folders give, with a cell for each file."""
    rows = []
    for file in files:
        pairs = (folder.split("=", 1) for folder in Path(file).parent.parts if "=" in folder)
        rows.append({unquote(name): unquote(text) for name, text in pairs})
    return {
        name: _parsed([None if row.get(name) == _NULL_FOLDER else row.get(name) for row in rows])
        for name in dict.fromkeys(itertools.chain.from_iterable(rows))
    }


def _parsed(cells: list[str | None]) -> pa.Array:
    """Integers or dates only if they print as these texts. pyarrow would take 007 for 7."""
    texts = pa.array(cells)
    for kind in () if texts.null_count == len(texts) else (pa.int64(), pa.date32()):
        with contextlib.suppress(pa.ArrowInvalid):
            if (values := texts.cast(kind)).cast(pa.string()) == texts:
                return values
    return texts


def _index_levels(schema: pa.Schema) -> list[Any]:
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def _with_index(source: Source) -> Source:
    """Treats the columns that pandas made of an index as `table_of_frame` treats that index."""
    names = source.schema.names
    levels = [level for level in _index_levels(source.schema) if level in names]
    unnamed = {it: match[1] for it in levels if (match := _UNNAMED_INDEX.fullmatch(it))}
    if not unnamed:
        return replace(source, index=levels)
    if len(levels) > 1:
        return source.renamed({name: f"level_{number}" for name, number in unnamed.items()})
    if not pa.types.is_integer(source.schema.field(levels[0]).type):
        return source.renamed({levels[0]: "index"})
    sample = source.sample.drop_columns(levels)
    batches = (batch.drop_columns(levels) for batch in source.batches)
    schema = pa.schema([it for it in source.schema if it.name not in levels])
    return Source(schema, batches, sample, source.rows)
