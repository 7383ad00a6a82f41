"""What all of a table's methods build on."""

from __future__ import annotations

import contextlib
from typing import Any

from ._context import TableContext
from ._definition import (
    Description,
    decode_description,
)
from ._errors import Error, InvalidArgumentError
from ._items import Items
from ._location import TableLocation
from ._requests import (
    Members,
)
from ._transport import Effect, Transport


class TableBase(TableLocation):
    """Each group of `AsyncTable`'s methods is a subclass, in a file of its own."""

    def __init__(self, transport: Transport, container: str, path: str) -> None:
        super().__init__(container, path)
        self._transport = transport

    async def describe(self) -> Description:
        return decode_description(self._path, await self._read("DescribeTable", {}))

    def _items(self) -> Items:
        return Items(self._transport, self)

    def _context(self) -> TableContext:
        return TableContext(self._transport, self)

    async def _schema(self) -> tuple[str, Any]:
        url, schema = await self._context().schema()
        if schema:
            return url, schema
        raise InvalidArgumentError(
            f"{self._url} has no schema; make the table with `create`, or call `infer_columns`"
        )

    async def _discard(self) -> None:
        """Drops a staged table. The failure that led here is the one to report."""
        with contextlib.suppress(Error):
            await self._change("DropTable", {})

    async def _read(self, function: str, request: Members) -> Any:
        return await self._transport.call(function, self._url, request, Effect.READ)

    async def _change(self, function: str, request: Members) -> Any:
        return await self._transport.call(function, self._url, request, Effect.WRITE)
