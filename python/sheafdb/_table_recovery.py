"""Copying a table, bringing back a dropped one, and deleting rows by a filter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Literal, TypeVar

from ._requests import filter_members, members, text
from ._table_base import TableBase
from ._transport import Effect
from ._values import Value

_Table = TypeVar("_Table", bound="RecoveryMethods")

# The server holds each reply for this many seconds, or until the copy has ended.
_COPY_WAIT = 1


@dataclass(frozen=True)
class DroppedTable:
    """A dropped or replaced table that `undrop` can bring back."""

    path: str
    id: str
    cause: Literal["dropped", "replaced"]
    dropped_at: datetime
    kept_until: datetime


def decode_dropped(table: Mapping[str, Any]) -> DroppedTable:
    dropped_at, kept_until = (
        datetime.fromtimestamp(table[name], timezone.utc) for name in ("DroppedAt", "KeptUntil")
    )
    return DroppedTable(table["Path"], table["Id"], table["Cause"], dropped_at, kept_until)


class RecoveryMethods(TableBase):
    async def copy(
        self: _Table,
        to: str,
        *,
        container: str | None = None,
        at: datetime | float | None = None,
    ) -> _Table:
        """Copies one moment of the table beside its writers, and returns the copy once it is whole.

        `to` is a free path, or an empty declared table, whose keys the items then get. `at` is a
        past time, or Unix seconds, within a feed that keeps old images. The copy goes on if this
        call is interrupted, and the same call joins it while it runs.
        """
        request = members(
            To=text("path", to),
            ToContainer=container,
            At=at.timestamp() if isinstance(at, datetime) else at,
            Wait=_COPY_WAIT,
        )
        reply = await self._change("CopyTable", request)
        request["Id"] = reply["Id"]
        while reply["State"] == "running":
            reply = await self._read("CopyTable", request)
        return type(self)(self._transport, container or self._container, to)

    async def undrop(
        self: _Table, to: str | None = None, *, id: str | None = None, replace: bool = False
    ) -> _Table:
        """Brings back the table that was last dropped or replaced here, or the one with this `id`.

        It raises NotEmptyError if the path is taken, unless `replace` swaps the two.
        """
        reply = await self._change("UndropTable", members(To=to, Id=id, Replace=replace or None))
        return type(self)(self._transport, self._container, reply["Path"])

    async def purge_dropped(self, id: str) -> None:
        """Frees the dropped or replaced table with this `id` for good. A live table stays."""
        await self._change("DropTable", {"Purge": True, "Id": text("id", id)})

    async def delete_rows(
        self, where: str, *, values: Mapping[str, Value] | None = None, dry_run: bool = False
    ) -> int:
        """Deletes the rows that match, or with `dry_run` only counts them. It is not atomic."""
        request = filter_members(values, FilterExpression=text("filter", where), DryRun=dry_run)
        effect = Effect.READ if dry_run else Effect.WRITE
        rows = 0
        while True:
            page = await self._transport.call("DeleteRows", self._url, request, effect)
            rows += int(page["Rows"])
            if "NextMarker" not in page:
                return rows
            request["Marker"] = page["NextMarker"]
