"""A table: its items, scans, transactions, settings and regions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ._batch import Batch
from ._errors import Error, InvalidArgumentError, NotFoundError, TooLargeError, error_from, is_error
from ._location import TableLocation
from ._requests import (
    Members,
    Writer,
    check_limit,
    component,
    key_range,
    locate,
    members,
    names,
    projection,
    whole,
)
from ._transaction import Attempt, Transaction, run
from ._transport import REQUEST_ENTRIES, Backoff, Effect, Transport
from ._values import Item, Value, decode_item

T = TypeVar("T")


@dataclass(frozen=True)
class Region:
    """A range of whole row groups. Its boundaries are opaque, and empty at the table's ends."""

    start: str
    end: str
    #: Estimated bytes.
    size: int
    #: Whether one group makes it larger than the server's region size.
    oversized: bool


@dataclass(frozen=True)
class Description:
    #: The default for writes, in seconds, which may be inherited; 0 if there is none.
    time_to_live: int
    #: In key order.
    regions: list[Region]


class Table(TableLocation, Writer):
    """A directory of items, from `Client.table`. It exists once something is written to it.

    `attributes` lists the attributes to return: names, "*" for the user's, "**" for all.
    """

    def __init__(self, transport: Transport, container: str, path: str) -> None:
        super().__init__(container, path)
        self._transport = transport

    def get(self, key: str, *, attributes: Iterable[str] | None = None) -> Item | None:
        """The item, or None if it or the table is missing."""
        return self._get(key, projection(attributes))

    def get_many(
        self, keys: Iterable[str], *, attributes: Iterable[str] | None = None
    ) -> list[Item | None]:
        """`get` for any number of keys, in their order. The reads are not one snapshot."""
        keys, wanted = names("keys", keys), projection(attributes)
        located = [locate(key) for key in keys]
        by_partition: dict[str, list[str]] = {}
        for partition, name in located:
            by_partition.setdefault(partition, []).append(name)
        found = {
            partition: iter(self._partition(partition)._get_all(wanted_names, wanted))
            for partition, wanted_names in by_partition.items()
        }
        return [next(found[partition]) for partition, _ in located]

    def scan(
        self,
        group: str | None = None,
        *,
        start: str | None = None,
        end: str | None = None,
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
        return self._pages(request)

    def batch(self) -> Batch:
        """For many independent writes: `with table.batch() as batch: batch.put(...)`."""
        return Batch(self._transport, self._url)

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

        The table keeps its settings, such as its default expiry. If the block raises, the table
        stays as it was, and the staged one is dropped.
        """
        reply = self._transport.call("StageTable", self._url, {}, Effect.WRITE)
        staged = Table(self._transport, self._container, reply["Path"])
        try:
            yield staged
            staged._change("Rename", {"To": self._path, "Replace": True, "KeepSettings": True})
        except BaseException:
            # The first failure is the one to report.
            with contextlib.suppress(Error):
                staged.drop()
            raise

    def rename_item(self, key: str, to: str, *, overwrite: bool = True) -> None:
        """Moves an item or a file to `to`, a path from the container's root."""
        request = {"To": to, "Overwrite": overwrite}
        self._transport.call("Rename", self._item_url(key), request, Effect.WRITE)

    def set_time_to_live(self, seconds: int | None) -> None:
        """Sets the default for later writes: 0 for never, None to inherit. Creates the table."""
        request = members(TimeToLive=whole("seconds", seconds))
        self._change("SetTable", request or {"ClearTimeToLive": True})

    def describe(self) -> Description:
        reply = self._read("DescribeTable", {})
        regions = [
            Region(each["Start"], each["End"], each["Bytes"], each.get("Oversized", False))
            for each in reply["Regions"]
        ]
        return Description(reply["TimeToLive"], regions)

    def split_region(self, group: str) -> None:
        """Puts a boundary just before a group. It stays until `merge_regions` removes it."""
        self._change("SplitRegion", {"At": group})

    def merge_regions(self, start: str, end: str) -> None:
        """Makes one region of those between two boundaries."""
        self._change("MergeRegions", {"Start": start, "End": end})

    def _write(self, kind: str, key: str, write: Members) -> None:
        if kind == "Delete":
            # HTTP's DELETE takes no condition.
            partition, name = locate(key)
            request = {"Operations": [{kind: {"Key": name, **write}}]}
            self._partition(partition)._change("Transact", request)
        else:
            self._transport.call(f"{kind}Item", self._item_url(key), write, Effect.WRITE)

    def _get(self, key: str, wanted: str | None) -> Item | None:
        request = members(AttributesToGet=wanted)
        try:
            reply = self._transport.call("GetItem", self._item_url(key), request, Effect.READ)
        except NotFoundError:
            return None
        return decode_item(reply["Item"])

    def _get_all(self, keys: list[str], wanted: str | None) -> list[Item | None]:
        parts = (keys[at : at + REQUEST_ENTRIES] for at in range(0, len(keys), REQUEST_ENTRIES))
        return [item for part in parts for item in self._get_part(part, wanted)]

    def _get_part(self, keys: list[str], wanted: str | None) -> list[Item | None]:
        try:
            reply = self._read("BatchGetItem", members(Keys=keys, AttributesToGet=wanted))
        except TooLargeError:
            # One item may be larger than a batch's reply, and GetItem still returns it.
            if len(keys) == 1:
                return [self._get(keys[0], wanted)]
            half = len(keys) // 2
            return self._get_part(keys[:half], wanted) + self._get_part(keys[half:], wanted)
        for key, item in zip(keys, reply["Items"]):
            if is_error(item):
                raise error_from(item, f"BatchGetItem {self._url}{key}")
        return [None if item is None else decode_item(item) for item in reply["Items"]]

    def _pages(self, request: Members) -> Iterator[Item]:
        while True:
            page = self._read("GetItems", request)
            yield from map(decode_item, page["Items"])
            if "Limit" in request:
                request["Limit"] -= len(page["Items"])
            if page["LastItemIncluded"] == "TRUE" or request.get("Limit") == 0:
                return
            request["Marker"] = page["NextMarker"]

    def _partition(self, path: str) -> Table:
        return Table(self._transport, self._container, f"{self._path}/{path}") if path else self

    def _item_url(self, key: str) -> str:
        partition, name = locate(key)
        return self._url + partition + component("key", name)

    def _read(self, function: str, request: Members) -> Any:
        return self._transport.call(function, self._url, request, Effect.READ)

    def _change(self, function: str, request: Members) -> None:
        self._transport.call(function, self._url, request, Effect.WRITE)
