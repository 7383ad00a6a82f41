"""Reading a table's change feed."""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Literal

from ._context import TableContext
from ._keys import as_name
from ._location import TableLocation
from ._requests import Members, members
from ._transport import Effect, Transport
from ._values import Item

# Less than proxies commonly let a connection stay silent.
_WAIT_SECONDS = 20.0


@dataclass(frozen=True)
class Change:
    kind: Literal["insert", "update", "delete", "expire", "drop"]
    #: The item's "__name" in a scan of the table. For "drop", the path of the partition.
    key: str
    time: datetime
    #: The same for all that committed together.
    transaction: str
    #: Each is None if there is no such item, or if the feed does not keep it.
    old: Item | None
    new: Item | None


class AsyncChanges(AsyncIterator[Change]):
    """A table's changes, from `Table.changes`. For one thread or task at a time.

    It raises TableGoneError if it would miss a change. After an UnavailableError it can go on.
    """

    def __init__(self, transport: Transport, table: TableLocation, follow: bool) -> None:
        self._transport, self._table, self._follow = transport, table, follow
        self._page: deque[Change] = deque()

    async def _begin(self, first: Members) -> None:
        await self._fetch(first)
        # The caller may copy the table before it iterates.
        self._has_more = True

    @property
    def cursor(self) -> str:
        """From where another reader can go on, once the changes so far have been dealt with.

        It advances a page at a time, so that reader may get some of them again.
        """
        return self._before_page if self._page else self._after_page

    async def __anext__(self) -> Change:
        while not self._page:
            if not (self._has_more or self._follow):
                raise StopAsyncIteration
            await self._fetch_next()
        return self._page.popleft()

    async def pages(self) -> AsyncIterator[list[Change]]:
        """The same changes in lists. After each, `cursor` lies exactly behind it.

        While it follows a quiet table, an empty list comes every 20 seconds.
        """
        while self._page or self._has_more or self._follow:
            if not self._page:
                await self._fetch_next()
            page, self._page = list(self._page), deque()
            if page or self._follow:
                yield page

    async def _fetch_next(self) -> None:
        wait = min(_WAIT_SECONDS, (self._transport.endpoint.timeout or _WAIT_SECONDS * 2) / 2)
        await self._fetch(members(Cursor=self._after_page, Wait=wait if self._follow else None))

    async def _fetch(self, request: Members) -> None:
        reply = await self._transport.call("GetChanges", self._table._url, request, Effect.READ)
        # The table may gain date columns while it is followed.
        context = TableContext(self._transport, self._table)
        self._page = deque([await _decode(context, change) for change in reply["Changes"]])
        self._before_page: str = request.get("Cursor") or reply["StartCursor"]
        self._after_page: str = reply["Cursor"]
        self._has_more = reply["More"]


def first_request(
    start: Literal["start", "now"] | datetime | None,
    cursor: str | None,
    segment: tuple[int, int] | None,
) -> Members:
    if start is not None and cursor is not None:
        raise TypeError("give `start` or `cursor`, not both")
    index, total = segment or (None, None)
    origin = start.timestamp() if isinstance(start, datetime) else start
    if origin is None and cursor is None:
        origin = "start"
    return members(From=origin, Cursor=cursor, Segment=index, TotalSegment=total)


async def _decode(context: TableContext, change: Mapping[str, Any]) -> Change:
    old, new = [await context.decode(change[it]) if it in change else None for it in ("Old", "New")]
    time = datetime.fromtimestamp(change["Time"], timezone.utc)
    return Change(change["Kind"], as_name(change["Key"]), time, change["Transaction"], old, new)
