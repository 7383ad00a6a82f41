"""A query's result. Only its Arrow forms import pyarrow."""

from __future__ import annotations

import importlib
import os
import weakref
from collections.abc import AsyncIterator, Mapping
from typing import IO, TYPE_CHECKING, Any, Literal

from ._blocking_driver import BlockingTransport, iterate, run
from ._errors import InvalidArgumentError
from ._requests import Members, members, projection
from ._table_base import TableBase
from ._values import Item

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from ._arrow_reader import Reading

_OLDEST_PYARROW = 19


def require_extra(extra: Literal["arrow", "pandas"]) -> None:
    remedy = f"pip install 'sheafdb[{extra}]'"
    try:
        version = importlib.import_module("pyarrow").__version__
        if extra == "pandas":
            importlib.import_module("pandas")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs {error.name}: {remedy}", name=error.name) from error
    if int(version.partition(".")[0]) < _OLDEST_PYARROW:
        raise ImportError(f"this needs pyarrow {_OLDEST_PYARROW} or later, not {version}: {remedy}")


class AsyncResult:
    """The rows of `Table.query`. It holds none of them, and runs the query anew for each use.

    Iterating gives dicts, as `scan` does. The other forms have the table's columns, and DuckDB,
    Polars and pyarrow take the result itself as a table.
    """

    def __init__(
        self, table: TableBase, query: Members, columns: list[str] | None, types: Mapping[str, Any]
    ) -> None:
        self._table = table
        self._query = query
        self._attributes = projection(columns, "columns")
        self._columns = columns
        self._types = types

    def __repr__(self) -> str:
        where = self._query.get("FilterExpression")
        return f"<AsyncResult of {self._table._url}{f' where {where}' if where else ''}>"

    def __aiter__(self) -> AsyncIterator[Item]:
        request = members(**self._query, TableRows=True, AttributesToGet=self._attributes)
        return self._table._items().pages(request, "Query")

    async def to_arrow(self) -> pa.Table:
        """All the rows as a `pyarrow.Table`."""
        return await (await self._open(self._table)).to_table()

    async def to_pandas(self, *, dtype_backend: Literal["pyarrow"] | None = None) -> pd.DataFrame:
        """All the rows as a DataFrame. Integers and booleans beside a null get a nullable dtype.

        With `dtype_backend="pyarrow"` every column keeps its Arrow type, and nothing is copied.
        """
        if dtype_backend not in (None, "pyarrow"):
            raise InvalidArgumentError(
                f"`dtype_backend` is {dtype_backend!r}; give 'pyarrow' or None"
            )
        require_extra("pandas")
        from ._arrow_pandas import frame_of_table

        table = await self.to_arrow()
        return await self._table._transport.compute(lambda: frame_of_table(table, dtype_backend))

    async def to_parquet(self, /, path: str | os.PathLike[str] | IO[bytes], **options: Any) -> int:
        """Streams the rows to a file, in bounded memory, and returns their number.

        A path gets the whole result or stays as it was. `options` are those of
        `pyarrow.parquet.ParquetWriter`, such as `compression="zstd"`.
        """
        return await (await self._open(self._table)).to_parquet(path, options)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream, which fetches rows only as they are read. Reading it blocks the thread."""
        own = self._table._transport
        transport = own if isinstance(own, BlockingTransport) else BlockingTransport(own.endpoint)
        table = TableBase(transport, self._table.container, self._table.path)
        if transport is not own:
            weakref.finalize(table, transport.close)
        reading = run(self._open(table))
        import pyarrow as pa

        reader = pa.RecordBatchReader.from_batches(reading.schema, iterate(reading.batches()))
        return reader.__arrow_c_stream__(requested_schema)

    async def _open(self, table: TableBase) -> Reading:
        require_extra("arrow")
        from ._arrow_reader import Reading

        return await Reading.open(table, self._query, self._columns, self._types)
