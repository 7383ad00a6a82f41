"""A table's expiry, change feed, columns and regions."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from ._changes import AsyncChanges, first_request
from ._definition import (
    ColumnType,
    Images,
    encode_fields,
    types_in,
)
from ._keys import encode_bound
from ._requests import (
    members,
    text,
    whole,
)
from ._table_base import TableBase
from ._transport import Effect
from ._values import Scalar


class SettingMethods(TableBase):
    async def set_time_to_live(self, seconds: int | None) -> None:
        """Sets the default for later writes: 0 for never, None to inherit. Creates the table."""
        request = members(TimeToLive=whole("seconds", seconds))
        await self._change("SetTable", request or {"ClearTimeToLive": True})

    async def set_changes(self, images: Images, *, keep_for: int | None = None) -> None:
        """Turns the change feed on or "off". It keeps changes for a day, or `keep_for` seconds.

        `images` says what a change holds of its item. Creates the table.
        """
        request = members(
            Changes=text("images", images), KeepChangesFor=whole("keep_for", keep_for)
        )
        await self._change("SetTable", request)

    async def changes(
        self,
        start: Literal["start", "now"] | datetime | None = None,
        *,
        cursor: str | None = None,
        follow: bool = False,
        segment: tuple[int, int] | None = None,
    ) -> AsyncChanges:
        """The changes of the table and its partitions, from `start` or from an earlier `cursor`.

        With neither, it begins at the oldest that is kept. It ends once it has caught up, unless
        it is to `follow`. With `segment=(i, n)` it is one of n readers that share the row groups.
        """
        changes = AsyncChanges(self._transport, self, follow)
        await changes._begin(first_request(start, cursor, segment))
        return changes

    async def columns(self) -> dict[str, str]:
        """The type of each column of the schema, in order. Empty if there is no schema."""
        return types_in((await self._context().schema())[1])

    async def add_columns(self, columns: Mapping[str, ColumnType]) -> None:
        """Adds those that the schema lacks. Frames, Spark and Trino read only its columns."""
        url, schema = await self._schema()
        fields = {field["name"]: field for field in schema["fields"] + encode_fields(columns)}
        request = {"Schema": {**schema, "fields": list(fields.values())}}
        await self._transport.call("MergeSchema", url, request, Effect.WRITE)

    async def infer_columns(self, *, key: str | None = None) -> dict[str, str]:
        """Replaces the schema with one that fits every item, and returns its `columns`.

        For a named table, `key` chooses among attributes that equal the items' names.
        """
        return types_in((await self._change("InferSchema", members(Key=key)))["Schema"])

    async def split_region(self, group: Scalar) -> None:
        """Puts a boundary just before a group. It stays until `merge_regions` removes it."""
        await self._change("SplitRegion", {"At": encode_bound("group", group)})

    async def merge_regions(self, start: str, end: str) -> None:
        """Makes one region of those between two boundaries."""
        await self._change("MergeRegions", {"Start": start, "End": end})
