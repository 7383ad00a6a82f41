"""A table: its items, scans and transactions. Its base classes hold its other methods."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from typing import Literal, TypeVar

from ._backups import BackupMethods
from ._batch import AsyncBatch
from ._definition import (
    ColumnType,
    Definition,
    Region,
    encode_fields,
)
from ._errors import InvalidArgumentError, NotEmptyError, NotFoundError
from ._keys import Key
from ._requests import (
    Members,
    Writer,
    check_limit,
    key_list,
    key_range,
    members,
    names,
    projection,
    text,
)
from ._rows import row_requests
from ._table_aggregates import AggregateMethods
from ._table_frames import FrameMethods
from ._table_indexes import IndexMethods
from ._table_recovery import RecoveryMethods
from ._table_settings import SettingMethods
from ._transaction import AsyncTransaction, Attempt, run
from ._transport import Backoff, Effect
from ._values import Item, Scalar, Value, encode_item

T = TypeVar("T")


class AsyncTable(
    AggregateMethods,
    BackupMethods,
    FrameMethods,
    IndexMethods,
    RecoveryMethods,
    SettingMethods,
    Writer,
):
    """A directory of items, from `Client.table`. It exists once it is created or written to.

    `attributes` lists the attributes to return: names, "*" for the user's, "**" for all.
    """

    async def create(
        self,
        columns: Mapping[str, ColumnType] | None = None,
        *,
        key: str,
        sorting_key: str | None = None,
        partition_by: Iterable[str] = (),
        exist_ok: bool = False,
    ) -> AsyncTable:
        """Makes a declared table, and returns it. A key that `columns` lacks is a string.

        It raises NotEmptyError if the directory holds anything. With `exist_ok`, a declared table
        with these keys and partition columns may be there, and gains the columns that it lacks.
        """
        keys = [text("key", key), *([] if sorting_key is None else [text("key", sorting_key)])]
        partitions = names("partition_by", partition_by)
        fields = {name: {"name": name, "type": "string"} for name in keys + partitions}
        fields |= {field["name"]: field for field in encode_fields(columns or {})}
        request = members(
            Key=fields[key],
            SortingKey=None if sorting_key is None else fields[sorting_key],
            PartitionBy=[fields[name] for name in partitions],
        )
        schema = {"Schema": members(key=key, sortingKey=sorting_key, fields=list(fields.values()))}
        try:
            await self._change("CreateTable", request | schema)
        except NotEmptyError:
            found = await self._context().declaration() if exist_ok else None
            if not found or _key_names(found) != (keys, partitions):
                raise
            await self._change("MergeSchema", schema)
        return self

    async def partition(self, /, **values: Value) -> AsyncTable:
        """The partition with these values of the outer partition columns. It need not exist."""
        columns = [column.name for column in (await self.describe()).partition_by]
        outer = columns[: len(values)]
        if not values or values.keys() != set(outer):
            raise InvalidArgumentError(
                f"{self._url} is partitioned by {columns}, not {list(values)}; give a value for "
                "each of those columns, or for the first of them"
            )
        typed = encode_item(values)
        path = await self._context().partition_path([typed[name] for name in outer])
        return AsyncTable(self._transport, self._container, f"{self._path}/{path}")

    async def get(self, key: Key, *, attributes: Iterable[str] | None = None) -> Item | None:
        """The item, or None if it or the table is missing."""
        return await self._items().get(key, projection(attributes))

    async def get_many(
        self, keys: Iterable[Key], *, attributes: Iterable[str] | None = None
    ) -> list[Item | None]:
        """`get` for any number of keys, in their order. The reads are not one snapshot."""
        return await self._items().get_many(key_list(keys), projection(attributes))

    def scan(
        self,
        group: Scalar | None = None,
        *,
        start: Scalar | None = None,
        end: Scalar | None = None,
        where: str | None = None,
        values: Mapping[str, Value] | None = None,
        attributes: Iterable[str] | None = None,
        reverse: bool = False,
        limit: int | None = None,
        limit_per_group: int | None = None,
        region: Region | None = None,
    ) -> AsyncIterator[Item]:
        """The rows that match `where`, in the table and its partitions, fetched a page at a time.

        Each has as "__name" a key that this table's methods take. With `group`: that sharding
        key's rows in order, with sorting keys from `start` up to but not including `end`. `reverse`
        needs `group` or `limit_per_group`. Iterating raises NotFoundError if the table is missing,
        and TableGoneError if it is renamed, dropped or replaced meanwhile.
        """
        request = members(
            values,
            **key_range(group, start, end),
            TableRows=True,
            FilterExpression=where,
            AttributesToGet=projection(attributes),
            Reverse=reverse or None,
            Limit=check_limit("limit", limit),
            LimitPerGroup=check_limit("limit_per_group", limit_per_group),
            RegionStart=region and region.start,
            RegionEnd=region and region.end,
        )
        return self._items().pages(request)

    def batch(self) -> AsyncBatch:
        """For many independent writes: `with table.batch() as batch: batch.put(...)`."""
        return AsyncBatch(self._transport, self)

    async def put_rows(
        self,
        rows: Iterable[Mapping[str, Value]],
        *,
        mode: Literal["replace", "merge", "update", "fill", "create"] = "replace",
    ) -> int:
        """Writes rows that hold their own keys and partition values. Returns how many it wrote.

        Each value must fit its column, and the "__name" that a scan adds is ignored. The rows go in
        requests of up to 10,000, and a bad row stops its whole request and the later ones.
        """
        written = 0
        for request in row_requests((await self._schema())[1], rows, mode):
            written += (await self._change("WriteRows", request))["Written"]
        return written

    async def transact(
        self, function: Callable[[AsyncTransaction], Awaitable[T]], *, cross_group: bool = False
    ) -> T:
        """Runs `function`, commits its writes together and once, and returns its result.

        If what it read has changed, it runs again, so it should have no other effects. An
        exception from it writes nothing. Its items are in one row group unless `cross_group`.
        """
        return await run(
            function,
            lambda: Attempt(self._transport, self, cross_group),
            Backoff(self._transport, self._transport.endpoint.retry_for),
        )

    async def drop(self, *, missing_ok: bool = False, purge: bool = False) -> None:
        """Removes the table and everything below it, atomically.

        `undrop` can bring it back for a day, unless `purge` frees its space at once.
        """
        try:
            await self._change("DropTable", members(Purge=purge or None))
        except NotFoundError:
            if not missing_ok:
                raise

    async def rename(self, to: str, *, overwrite: bool = True, replace: bool = False) -> AsyncTable:
        """Moves the table to a path in its container, where at most an empty directory may be.

        With `replace` it takes the place of a table there, which is dropped in the same step.
        """
        if replace and not overwrite:
            raise InvalidArgumentError("give `replace=True` or `overwrite=False`, not both")
        await self._change("Rename", members(To=to, Overwrite=overwrite, Replace=replace or None))
        return AsyncTable(self._transport, self._container, to)

    @contextlib.asynccontextmanager
    async def overwrite(self) -> AsyncIterator[AsyncTable]:
        """Gives an empty table, which atomically takes this one's place when the block ends.

        The table keeps its settings, such as its default expiry, and a declared one its keys and
        columns. If the block raises, the table stays as it was, and the staged one is dropped.
        """
        staged = await self._stage()
        try:
            yield staged
            await self._replace_with(staged)
        except BaseException:
            await staged._discard()
            raise

    async def rename_item(self, key: Key, to: str, *, overwrite: bool = True) -> None:
        """Moves an item or a file to `to`, a path from the container's root."""
        request = {"To": to, "Overwrite": overwrite}
        await self._transport.call("Rename", await self._items().url_of(key), request, Effect.WRITE)

    async def _stage(self) -> AsyncTable:
        staged = AsyncTable(
            self._transport, self._container, (await self._change("StageTable", {}))["Path"]
        )
        try:
            context = self._context()
            if await context.declaration():
                url, schema = await context.schema()
                # A partition's columns stay with its table.
                if schema and url == self._url:
                    await staged._change("MergeSchema", {"Schema": schema})
        except BaseException:
            await staged._discard()
            raise
        return staged

    async def _replace_with(self, staged: AsyncTable) -> None:
        await staged._change("Rename", {"To": self._path, "KeepSettings": True, "Replace": True})

    async def _write(self, kind: str, key: Key, write: Members) -> None:
        await self._items().write(kind, key, write)


def _key_names(table: Definition) -> tuple[list[str], list[str]]:
    keys = [column.name for column in (table.key, table.sorting_key) if column]
    return keys, [column.name for column in table.partition_by]
