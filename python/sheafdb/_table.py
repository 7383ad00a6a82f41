"""A table: its items, scans, transactions, settings and regions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, TypeVar

from ._batch import Batch
from ._changes import Changes, first_request
from ._context import TableContext
from ._definition import (
    ColumnType,
    Definition,
    Description,
    Images,
    Region,
    decode_description,
    encode_fields,
    types_in,
)
from ._errors import Error, InvalidArgumentError, NotEmptyError, NotFoundError
from ._indexes import Index, await_build, decode_index, index_named, unless_failed
from ._items import Items
from ._keys import Key, encode_bound
from ._location import TableLocation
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
    whole,
)
from ._rows import row_requests
from ._transaction import Attempt, Transaction, run
from ._transport import Backoff, Effect, Transport
from ._values import Item, Scalar, Value, encode_item

T = TypeVar("T")


class Table(TableLocation, Writer):
    """A directory of items, from `Client.table`. It exists once it is created or written to.

    `attributes` lists the attributes to return: names, "*" for the user's, "**" for all.
    """

    def __init__(self, transport: Transport, container: str, path: str) -> None:
        super().__init__(container, path)
        self._transport = transport

    def create(
        self,
        columns: Mapping[str, ColumnType] | None = None,
        *,
        key: str,
        sorting_key: str | None = None,
        partition_by: Iterable[str] = (),
        exist_ok: bool = False,
    ) -> Table:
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
            self._change("CreateTable", request | schema)
        except NotEmptyError:
            found = self._context().declaration() if exist_ok else None
            if not found or _key_names(found) != (keys, partitions):
                raise
            self._change("MergeSchema", schema)
        return self

    def partition(self, /, **values: Value) -> Table:
        """The partition with these values of the outer partition columns. It need not exist."""
        columns = [column.name for column in self.describe().partition_by]
        outer = columns[: len(values)]
        if not values or values.keys() != set(outer):
            raise InvalidArgumentError(
                f"{self._url} is partitioned by {columns}, not {list(values)}; give a value for "
                "each of those columns, or for the first of them"
            )
        typed = encode_item(values)
        path = self._context().partition_path([typed[name] for name in outer])
        return Table(self._transport, self._container, f"{self._path}/{path}")

    def get(self, key: Key, *, attributes: Iterable[str] | None = None) -> Item | None:
        """The item, or None if it or the table is missing."""
        return self._items().get(key, projection(attributes))

    def get_many(
        self, keys: Iterable[Key], *, attributes: Iterable[str] | None = None
    ) -> list[Item | None]:
        """`get` for any number of keys, in their order. The reads are not one snapshot."""
        return self._items().get_many(key_list(keys), projection(attributes))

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
    ) -> Iterator[Item]:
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

    def query(
        self,
        where: str | None = None,
        *,
        values: Mapping[str, Value] | None = None,
        attributes: Iterable[str] | None = None,
        order_by: str | None = None,
        reverse: bool = False,
        missing_last: bool = False,
        limit: int | None = None,
        use_indexes: bool = True,
    ) -> Iterator[Item]:
        """As `scan`, but the server finds the rows by whichever keys or index serve `where`.

        They have no order without `order_by`, which a sorting key or an index must give. Rows that
        lack that column come last, and so first with `reverse`, unless `missing_last`. A row whose
        indexed values change meanwhile may come twice or not at all, unless `use_indexes=False`.
        """
        if order_by is None and (reverse or missing_last):
            raise InvalidArgumentError("rows have no order without `order_by`; name a column")
        request = members(
            values,
            TableRows=True,
            FilterExpression=where,
            AttributesToGet=projection(attributes),
            OrderBy=order_by,
            Reverse=reverse,
            MissingLast=missing_last,
            Limit=check_limit("limit", limit),
            UseIndexes=use_indexes,
        )
        return self._items().pages(request, "Query")

    def create_index(
        self,
        name: str,
        key: Iterable[str] = (),
        sorting_key: Iterable[str] = (),
        *,
        include: Iterable[str] | Literal["*"] = (),
        unique: bool = False,
        wait: bool = True,
    ) -> Index:
        """Adds an index, which is local without `key`, and waits for its build unless told not to.

        It raises NotEmptyError if the name is taken, and IndexBuildError if the build has failed.
        """
        request = members(
            Name=text("name", name),
            Key=names("key", key),
            SortingKey=names("sorting_key", sorting_key),
            Include=include if include == "*" else names("include", include),
            Unique=unique,
        )
        index = decode_index(self._change("CreateIndex", request))
        return await_build(index, self.indexes, None) if wait else unless_failed(index)

    def wait_for_index(self, name: str, *, timeout: float | None = None) -> Index:
        """Returns once it is ready. It raises IndexBuildError, or TimeoutError after `timeout`."""
        return await_build(index_named(name, self.indexes()), self.indexes, timeout)

    def indexes(self) -> list[Index]:
        return self.describe().indexes

    def drop_index(self, name: str, *, missing_ok: bool = False) -> None:
        try:
            self._change("DropIndex", {"Name": text("name", name)})
        except NotFoundError:
            if not missing_ok:
                raise

    def batch(self) -> Batch:
        """For many independent writes: `with table.batch() as batch: batch.put(...)`."""
        return Batch(self._transport, self)

    def put_rows(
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
        for request in row_requests(self._schema()[1], rows, mode):
            written += self._change("WriteRows", request)["Written"]
        return written

    def transact(self, function: Callable[[Transaction], T], *, cross_group: bool = False) -> T:
        """Runs `function`, commits its writes together and once, and returns its result.

        If what it read has changed, it runs again, so it should have no other effects. An
        exception from it writes nothing. Its items are in one row group unless `cross_group`.
        """
        return run(
            function,
            lambda: Attempt(self._transport, self, cross_group),
            Backoff(self._transport.retry_for),
        )

    def drop(self, *, missing_ok: bool = False) -> None:
        """Removes the table and everything below it, atomically."""
        try:
            self._change("DropTable", {})
        except NotFoundError:
            if not missing_ok:
                raise

    def rename(self, to: str, *, overwrite: bool = True, replace: bool = False) -> Table:
        """Moves the table to a path in its container, where at most an empty directory may be.

        With `replace` it takes the place of a table there, which is dropped in the same step.
        """
        if replace and not overwrite:
            raise InvalidArgumentError("give `replace=True` or `overwrite=False`, not both")
        self._change("Rename", members(To=to, Overwrite=overwrite, Replace=replace or None))
        return Table(self._transport, self._container, to)

    @contextlib.contextmanager
    def overwrite(self) -> Iterator[Table]:
        """Gives an empty table, which atomically takes this one's place when the block ends.

        The table keeps its settings, such as its default expiry, and a declared one its keys and
        columns. If the block raises, the table stays as it was, and the staged one is dropped.
        """
        staged = Table(self._transport, self._container, self._change("StageTable", {})["Path"])
        try:
            if (context := self._context()).declaration():
                url, schema = context.schema()
                # A partition's columns stay with its table.
                if schema and url == self._url:
                    staged._change("MergeSchema", {"Schema": schema})
            yield staged
            staged._change("Rename", {"To": self._path, "KeepSettings": True, "Replace": True})
        except BaseException:
            # The first failure is the one to report.
            with contextlib.suppress(Error):
                staged.drop()
            raise

    def rename_item(self, key: Key, to: str, *, overwrite: bool = True) -> None:
        """Moves an item or a file to `to`, a path from the container's root."""
        request = {"To": to, "Overwrite": overwrite}
        self._transport.call("Rename", self._items().url_of(key), request, Effect.WRITE)

    def set_time_to_live(self, seconds: int | None) -> None:
        """Sets the default for later writes: 0 for never, None to inherit. Creates the table."""
        request = members(TimeToLive=whole("seconds", seconds))
        self._change("SetTable", request or {"ClearTimeToLive": True})

    def set_changes(self, images: Images, *, keep_for: int | None = None) -> None:
        """Turns the change feed on or "off". It keeps changes for a day, or `keep_for` seconds.

        `images` says what a change holds of its item. Creates the table.
        """
        request = members(
            Changes=text("images", images), KeepChangesFor=whole("keep_for", keep_for)
        )
        self._change("SetTable", request)

    def changes(
        self,
        start: Literal["start", "now"] | datetime | None = None,
        *,
        cursor: str | None = None,
        follow: bool = False,
        segment: tuple[int, int] | None = None,
    ) -> Changes:
        """The changes of the table and its partitions, from `start` or from an earlier `cursor`.

        With neither, it begins at the oldest that is kept. It ends once it has caught up, unless
        it is to `follow`. With `segment=(i, n)` it is one of n readers that share the row groups.
        """
        return Changes(self._transport, self, first_request(start, cursor, segment), follow)

    def describe(self) -> Description:
        return decode_description(self._path, self._read("DescribeTable", {}))

    def columns(self) -> dict[str, str]:
        """The type of each column of the schema, in order. Empty if there is no schema."""
        return types_in(self._context().schema()[1])

    def add_columns(self, columns: Mapping[str, ColumnType]) -> None:
        """Adds those that the schema lacks. Frames, Spark and Trino read only its columns."""
        url, schema = self._schema()
        fields = {field["name"]: field for field in schema["fields"] + encode_fields(columns)}
        request = {"Schema": {**schema, "fields": list(fields.values())}}
        self._transport.call("MergeSchema", url, request, Effect.WRITE)

    def infer_columns(self, *, key: str | None = None) -> dict[str, str]:
        """Replaces the schema with one that fits every item, and returns its `columns`.

        For a named table, `key` chooses among attributes that equal the items' names.
        """
        return types_in(self._change("InferSchema", members(Key=key))["Schema"])

    def split_region(self, group: Scalar) -> None:
        """Puts a boundary just before a group. It stays until `merge_regions` removes it."""
        self._change("SplitRegion", {"At": encode_bound("group", group)})

    def merge_regions(self, start: str, end: str) -> None:
        """Makes one region of those between two boundaries."""
        self._change("MergeRegions", {"Start": start, "End": end})

    def _write(self, kind: str, key: Key, write: Members) -> None:
        self._items().write(kind, key, write)

    def _items(self) -> Items:
        return Items(self._transport, self)

    def _context(self) -> TableContext:
        return TableContext(self._transport, self)

    def _schema(self) -> tuple[str, Any]:
        url, schema = self._context().schema()
        if schema:
            return url, schema
        raise InvalidArgumentError(
            f"{self._url} has no schema; make the table with `create`, or call `infer_columns`"
        )

    def _read(self, function: str, request: Members) -> Any:
        return self._transport.call(function, self._url, request, Effect.READ)

    def _change(self, function: str, request: Members) -> Any:
        return self._transport.call(function, self._url, request, Effect.WRITE)


def _key_names(table: Definition) -> tuple[list[str], list[str]]:
    keys = [column.name for column in (table.key, table.sorting_key) if column]
    return keys, [column.name for column in table.partition_by]
