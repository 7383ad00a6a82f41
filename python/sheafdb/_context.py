"""The parts of naming and decoding items that depend on the table."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from ._definition import Definition, decode_description, types_in
from ._errors import InvalidArgumentError, NotFoundError
from ._keys import Address, Key, Name, address_of_name, address_of_values, as_name, is_ordinary
from ._location import TableLocation
from ._transport import Effect, Transport, to_json
from ._values import Item, Typed, decode

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class TableContext:
    """Serves one call, scan, batch or run of a transaction.

    It asks the server about the table only when an answer depends on that, and then once. Nothing
    is kept for later calls, since another client may replace the table at any time.
    """

    def __init__(self, transport: Transport, table: TableLocation) -> None:
        self.table = table
        self._transport = transport
        self._described = False
        self._definition: Definition | None = None
        self._column_types: dict[str, str] | None = None
        self._partitions: dict[bytes, str] = {}

    async def definition(self) -> Definition | None:
        """None for a missing table."""
        if not self._described:
            with contextlib.suppress(NotFoundError):
                self._definition = decode_description(self.table.path, await self._describe({}))
            self._described = True
        return self._definition

    async def declaration(self) -> Definition | None:
        """The same, and None for a named table too."""
        found = await self.definition()
        return found if found and found.kind == "declared" else None

    async def partition_columns(self) -> list[str]:
        found = await self.definition()
        return [column.name for column in found.partition_by] if found else []

    async def lacks_partition(self, address: Address) -> bool:
        """In a named table, as in V3IO, a name may lie beside the partitions."""
        if address.partition or (isinstance(address.key, str) and not await self.declaration()):
            return False
        return bool(await self.partition_columns())

    async def address(self, key: Key) -> Address:
        """A plain str is the key itself if a declared table has no other, and else a name."""
        if not isinstance(key, str):
            return address_of_values(key)
        if is_ordinary(key):
            return Address("", key)
        named = address_of_name(key)
        if (
            isinstance(key, Name)
            or not (declared := await self.declaration())
            or declared.sorting_key
        ):
            return named
        columns = [directory.partition("=")[0] for directory in named.partition.split("/")[:-1]]
        return (
            named
            if columns and columns == await self.partition_columns()
            else address_of_values(key)
        )

    async def partition_path(self, values: list[Typed]) -> str:
        """From the table, ending in a slash. `values` are those of its outer partition columns."""
        request = {"Partition": values}
        if (known := to_json(request)) not in self._partitions:
            self._partitions[known] = (await self._describe(request))["PartitionPath"] + "/"
        return self._partitions[known]

    async def partition_of(self, item: Mapping[str, Typed]) -> str | None:
        """Where an item belongs in a partitioned table, if it has all those columns."""
        columns = await self.partition_columns()
        if not all(column in item for column in columns):
            return None
        return await self.partition_path([item[column] for column in columns])

    async def decode(self, item: Mapping[str, Typed], partition: str = "") -> Item:
        """Gives dates for the text in date columns, and a "__name" that leads back to the item."""
        decoded = {}
        for name, typed in item.items():
            if (text := typed.get("S")) is None:
                decoded[name] = decode(name, typed)
                continue
            decoded[name] = text
            if name == "__name":
                decoded[name] = as_name(partition + text)
            elif len(text) == 10 and _DATE.fullmatch(text) and await self._is_date(name):
                with contextlib.suppress(ValueError):
                    decoded[name] = date.fromisoformat(text)
        return decoded

    async def schema(self) -> tuple[str, Any]:
        """The URL of the table that a partition is of, or else of this one, and its schema."""
        urls = [self.table._url]
        while "=" in (parts := urls[0].rsplit("/", 2))[1] and parts[0]:
            urls.insert(0, parts[0] + "/")
        for url in urls:
            if schema := (await self._transport.call("GetSchema", url, {}, Effect.READ))["Schema"]:
                return url, schema
        return self.table._url, None

    async def _is_date(self, column: str) -> bool:
        if self._column_types is None:
            try:
                self._column_types = types_in((await self.schema())[1])
            except (NotFoundError, InvalidArgumentError):
                # A damaged schema does not keep items from being read.
                self._column_types = {}
        return self._column_types.get(column) == "date"

    async def _describe(self, request: Mapping[str, Any]) -> Any:
        return await self._transport.call("DescribeTable", self.table._url, request, Effect.READ)
