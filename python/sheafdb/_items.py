"""One call's reads and writes of a table's items, outside a transaction."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from typing import Any

from ._context import TableContext
from ._errors import InvalidArgumentError, NotFoundError, TooLargeError, error_from, is_error
from ._keys import Address, Key, address_of_name, is_ordinary
from ._location import TableLocation
from ._requests import Members, component, members
from ._transport import REQUEST_ENTRIES, Effect, Transport
from ._values import Item, Typed

# The longest name that a URL can hold.
NAME_BYTES = 255


class Items:
    """A partitioned table refuses a key without a partition. The request then goes to
    the partition that the item's attributes give, or else to the one that holds the key.
    """

    def __init__(self, transport: Transport, table: TableLocation) -> None:
        self._transport = transport
        self._url = table._url
        self._context = TableContext(transport, table)

    async def get(self, key: Key, wanted: str | None) -> Item | None:
        address = await self._context.address(key)
        try:
            return await self._get(address, wanted)
        except InvalidArgumentError:
            if not await self._context.lacks_partition(address):
                raise
        found = await self._find(key, address)
        return found and await self._get(found, wanted)

    async def get_many(self, keys: list[Key], wanted: str | None) -> list[Item | None]:
        addresses = [await self._context.address(key) for key in keys]
        by_partition: dict[str, list[Address]] = {}
        for address in addresses:
            by_partition.setdefault(address.partition, []).append(address)
        try:
            found = {
                path: iter(await self._get_all(each, wanted)) for path, each in by_partition.items()
            }
        except InvalidArgumentError:
            if not any([await self._context.lacks_partition(address) for address in addresses]):
                raise
        else:
            return [next(found[address.partition]) for address in addresses]
        return [await self.get(key, wanted) for key in keys]

    async def get_typed(
        self, keys: Sequence[str | list[Typed]], wanted: str | None, partition: str = ""
    ) -> list[dict[str, Typed] | None]:
        """Items of one directory, as the server sends them."""
        items = []
        for start in range(0, len(keys), REQUEST_ENTRIES):
            items += await self._get_part(keys[start : start + REQUEST_ENTRIES], wanted, partition)
        return items

    async def write(self, kind: str, key: Key, write: Members) -> None:
        address = await self._context.address(key)
        try:
            return await self._write(kind, address, write)
        except InvalidArgumentError:
            if not await self._context.lacks_partition(address):
                raise
        partition = await self._context.partition_of(write.get("Item", {}))
        if (
            found := Address(partition, address.key)
            if partition
            else await self._find(key, address)
        ):
            await self._write(kind, found, write)
        elif kind != "Delete" or "ConditionExpression" in write:
            raise await self._needs_partition(f"no partition holds {key!r} yet")

    async def pages(self, request: Members, function: str = "GetItems") -> AsyncIterator[Item]:
        while True:
            page = await self._transport.call(function, self._url, request, Effect.READ)
            for item in page["Items"]:
                yield await self._context.decode(item)
            if "Limit" in request:
                request["Limit"] -= len(page["Items"])
            if page["LastItemIncluded"] == "TRUE" or request.get("Limit") == 0:
                return
            request["Marker"] = page["NextMarker"]

    async def url_of(self, key: Key) -> str:
        partition, name = await self._context.address(key)
        if not isinstance(name, str):
            if (item := await self.get(key, "__name")) is None:
                raise NotFoundError(f"{self._url} has no item with the key {key!r}")
            partition, name = address_of_name(item["__name"])
        return self._url + partition + component("key", str(name))

    async def _find(self, key: Key, address: Address) -> Address | None:
        bounds: list[Any] = [address.key] if isinstance(address.key, str) else address.key
        declared = await self._context.declaration()
        if isinstance(address.key, str):
            can_seek = is_ordinary(address.key) and not (declared and declared.sorting_key)
        else:
            can_seek = bool(declared) or len(bounds) == 1
        if not can_seek:
            raise await self._needs_partition(f"{key!r} does not say which partition it is in")
        # A group's rows come in order across partitions, so any with this key are the first.
        request = dict(zip(["ShardingKey", "SortKeyRangeStart"], bounds))
        rows = self.pages({**request, "TableRows": True, "AttributesToGet": "__name", "Limit": 2})
        partitions = sorted({address_of_name(row["__name"]).partition async for row in rows})
        candidates = [Address(partition, address.key) for partition in partitions]
        found = [each for each in candidates if await self._get(each, "__name") is not None]
        if len(found) > 1:
            raise await self._needs_partition(f"{key!r} is in both {' and '.join(partitions)}")
        return found[0] if found else None

    async def _needs_partition(self, cause: str) -> InvalidArgumentError:
        arguments = ", ".join(f"{column}=..." for column in await self._context.partition_columns())
        return InvalidArgumentError(f"{self._url}: {cause}; use `table.partition({arguments})`")

    async def _write(self, kind: str, address: Address, write: Members) -> None:
        if kind == "Delete":
            # HTTP's DELETE takes no condition.
            request = {"Operations": [{kind: {"Key": address.key, **write}}]}
            await self._transport.call(
                "Transact", self._url + address.partition, request, Effect.WRITE
            )
        else:
            await self._call(f"{kind}Item", address, write, Effect.WRITE)

    async def _get(self, address: Address, wanted: str | None) -> Item | None:
        item = await self._get_one(address, wanted)
        return None if item is None else await self._context.decode(item, address.partition)

    async def _get_one(self, address: Address, wanted: str | None) -> dict[str, Typed] | None:
        request = members(AttributesToGet=wanted)
        try:
            return dict((await self._call("GetItem", address, request, Effect.READ))["Item"])
        except NotFoundError:
            return None

    async def _call(self, function: str, address: Address, request: Members, effect: Effect) -> Any:
        url, key = self._url + address.partition, address.key
        if isinstance(key, str) and len(component("key", key).encode()) <= NAME_BYTES:
            return await self._transport.call(function, url + key, request, effect)
        return await self._transport.call(function, url, {"Key": key, **request}, effect)

    async def _get_all(self, addresses: list[Address], wanted: str | None) -> list[Item | None]:
        """The addresses are in one partition."""
        partition = addresses[0].partition
        items = await self.get_typed([address.key for address in addresses], wanted, partition)
        return [None if it is None else await self._context.decode(it, partition) for it in items]

    async def _get_part(
        self, keys: Sequence[str | list[Typed]], wanted: str | None, partition: str
    ) -> list[dict[str, Typed] | None]:
        url, request = self._url + partition, members(Keys=keys, AttributesToGet=wanted)
        try:
            reply = await self._transport.call("BatchGetItem", url, request, Effect.READ)
        except TooLargeError:
            # One item may be larger than a batch's reply, and GetItem still returns it.
            if len(keys) == 1:
                return [await self._get_one(Address(partition, keys[0]), wanted)]
            half = len(keys) // 2
            first = await self._get_part(keys[:half], wanted, partition)
            return first + await self._get_part(keys[half:], wanted, partition)
        for key, item in zip(keys, reply["Items"]):
            if is_error(item):
                raise error_from(item, f"BatchGetItem {url}{key}")
        return list(reply["Items"])
