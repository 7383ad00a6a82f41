"""One reading of a query as Arrow: its columns, and its splits' pages in parallel."""

from __future__ import annotations

import contextlib
import os
import secrets
import warnings
from collections import deque
from collections.abc import AsyncGenerator, Mapping
from typing import IO, Any

import pyarrow as pa

from ._arrow_decoding import decode_page
from ._arrow_types import BlockColumn, shapes_of
from ._errors import InvalidArgumentError
from ._requests import Members
from ._table_base import TableBase
from ._transport import Effect, Job, to_json

# The pages that are under way at once. A page has about 2 MiB.
_WIDTH = 4
# Splits are unequal, so each reader gets a few.
_SPLITS = 4 * _WIDTH
_ROW_GROUP_BYTES = 32 * 1024 * 1024
_SAMPLED_ITEMS = 10
_TEXT_ATTRIBUTES = ("__name", "__sharding_key", "__sorting_key")

# The request for the next page, if there is one, and the rows of this one.
_Page = tuple["Members | None", list[pa.RecordBatch]]


class Reading:
    """It can be read once."""

    def __init__(
        self,
        table: TableBase,
        requests: list[Members],
        columns: list[BlockColumn],
        schema: pa.Schema,
    ) -> None:
        self._table = table
        self._waiting = deque(requests)
        self._columns = columns
        self.schema = schema

    @classmethod
    async def open(
        cls, table: TableBase, query: Members, names: list[str] | None, types: Mapping[str, Any]
    ) -> Reading:
        """Reads no rows yet. `query` has the members that `PlanQuery` takes, and any `Limit`."""
        plan = {name: value for name, value in query.items() if name != "Limit"}
        limit = {"Limit": query["Limit"]} if "Limit" in query else {}
        # The splits name the table, so one that replaces it is never read with this one's columns.
        planned = await table._read("PlanQuery", {**plan, "MaxSplits": 1 if limit else _SPLITS})
        columns = await _columns_of(table, names, types)
        request = {"Columns": [it.field() for it in columns], "Aligned": True, **limit}
        request["Shapes"] = shapes_of(columns)
        requests = [{**request, "Split": split} for split in planned["Splits"]]
        schema = pa.schema([(it.name, types.get(it.name, it.type)) for it in columns])
        return cls(table, requests, columns, schema)

    async def batches(self) -> AsyncGenerator[pa.RecordBatch, None]:
        """A caller that leaves early owes `aclose`."""
        running: deque[Job[_Page]] = deque()

        def start_more() -> None:
            while self._waiting and len(running) < _WIDTH:
                running.append(self._table._transport.start(self._page(self._waiting.popleft())))

        try:
            start_more()
            while running:
                following, batches = await running[0].result()
                running.popleft()
                if following:
                    self._waiting.appendleft(following)
                start_more()
                for batch in batches:
                    yield batch
        finally:
            for job in running:
                await job.stop()

    async def to_table(self) -> pa.Table:
        return pa.Table.from_batches([batch async for batch in self.batches()], self.schema)

    async def to_parquet(self, where: Any, options: Mapping[str, Any]) -> int:
        if not isinstance(where, (str, os.PathLike)):
            return await self._write_parquet(where, options)
        path = os.path.realpath(where)
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                return await self._write_parquet(device, options)
        # Half of a table would be a valid file too, so only a whole one gets the name.
        partial = os.path.join(os.path.dirname(path), f".sheafdb-{secrets.token_hex(8)}")
        try:
            with open(partial, "xb") as file:
                with contextlib.suppress(FileNotFoundError):
                    os.chmod(partial, os.stat(path).st_mode)
                rows = await self._write_parquet(file, options)
            os.replace(partial, path)
            return rows
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)

    async def _write_parquet(self, file: IO[bytes], options: Mapping[str, Any]) -> int:
        import pyarrow.parquet as pq

        group: list[pa.RecordBatch] = []
        rows = size = 0

        def write_group() -> None:
            writer.write_table(pa.Table.from_batches(group, self.schema))
            group.clear()

        batches, compute = self.batches(), self._table._transport.compute
        with pq.ParquetWriter(file, self.schema, **options) as writer:
            try:
                async for batch in batches:
                    group.append(batch)
                    rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
                    if size >= _ROW_GROUP_BYTES:
                        await compute(write_group)
                        size = 0
                if group:
                    await compute(write_group)
            finally:
                await batches.aclose()
        return rows

    async def _page(self, request: Members) -> _Page:
        transport = self._table._transport
        reply = await transport.send("Query", self._table._url, to_json(request), Effect.READ)
        marker, batches = await transport.compute(
            lambda: decode_page(reply, self._columns, self.schema)
        )
        following = {**request, "Marker": marker}
        if "Limit" in request:
            following["Limit"] -= sum(batch.num_rows for batch in batches)
        return following if marker and following.get("Limit") != 0 else None, batches


async def _columns_of(
    table: TableBase, names: list[str] | None, types: Mapping[str, Any]
) -> list[BlockColumn]:
    for name, kind in types.items():
        if not isinstance(kind, pa.DataType):
            raise TypeError(f"the type of {name!r} is {kind!r}; give one such as pyarrow.int64()")
    _, schema = await table._context().schema()
    if schema:
        fields = schema["fields"]
    elif names and all(name in types or name.startswith("__") for name in names):
        fields = []
    else:
        inferred = await table._read("InferSchema", {"Save": False, "FindKeys": False})
        fields = [{"name": "__name", "type": "string"}, *inferred["Schema"]["fields"]]
    known = {field["name"]: BlockColumn.of_field(field) for field in fields}
    known |= {name: BlockColumn.of(name, kind, as_document=True) for name, kind in types.items()}
    if names is None and schema:
        await _warn_of_other_attributes(table, known)

    def column(name: str) -> BlockColumn:
        if name in known:
            return known[name]
        if name.startswith("__"):
            return BlockColumn.of(name, pa.string() if name in _TEXT_ATTRIBUTES else pa.int64())
        raise InvalidArgumentError(
            f"{table._url} has no column {name!r}, only {list(known)}; for another attribute, give "
            "its type in `types`, or call `infer_columns`"
        )

    wanted = (each for name in names or ["*"] for each in (known if name == "*" else [name]))
    return list(map(column, dict.fromkeys(wanted)))


async def _warn_of_other_attributes(table: TableBase, known: Mapping[str, BlockColumn]) -> None:
    page = await table._read("Query", {"Limit": _SAMPLED_ITEMS})
    others = {name for item in page["Items"] for name in item if not name.startswith("__")}
    if others := others - known.keys():
        warnings.warn(
            f"items of {table._url} have {sorted(others)}, which are no columns and are left out; "
            "call `add_columns` or `infer_columns`, or choose the `columns`",
            stacklevel=1,
        )
