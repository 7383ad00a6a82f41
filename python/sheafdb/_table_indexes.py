"""Creating, awaiting and dropping a table's indexes."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Literal

from ._errors import NotFoundError
from ._indexes import Index, decode_index, index_named, unless_failed
from ._requests import (
    members,
    names,
    text,
)
from ._table_base import TableBase

# Describing a large table takes some work on a cluster, so the pauses grow.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


class IndexMethods(TableBase):
    async def create_index(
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
        index = decode_index(await self._change("CreateIndex", request))
        return await self._await_build(index, None) if wait else unless_failed(index)

    async def wait_for_index(self, name: str, *, timeout: float | None = None) -> Index:
        """Returns once it is ready. It raises IndexBuildError, or TimeoutError after `timeout`."""
        return await self._await_build(index_named(name, await self.indexes()), timeout)

    async def indexes(self) -> list[Index]:
        return (await self.describe()).indexes

    async def drop_index(self, name: str, *, missing_ok: bool = False) -> None:
        try:
            await self._change("DropIndex", {"Name": text("name", name)})
        except NotFoundError:
            if not missing_ok:
                raise

    async def _await_build(self, index: Index, timeout: float | None) -> Index:
        started, pause = time.monotonic(), _FIRST_PAUSE
        while index.state == "building":
            if timeout is not None and time.monotonic() - started >= timeout:
                raise TimeoutError(
                    f"the index {index.name!r} is {index.percent_done}% built, and its build "
                    "goes on"
                )
            await self._transport.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            index = index_named(index.name, await self.indexes())
        return unless_failed(index)
