"""`table.write`. A new table is filled aside and then renamed, and one that exists gets no row
before all have been checked. So a refusal, or a source that fails, changes nothing.
"""

from __future__ import annotations

import itertools
import json
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from ._arrow_rows import Keys, Part, RowEncoder, check_distinct, repeated_key
from ._arrow_sources import Source, open_source
from ._definition import Definition
from ._errors import (
    Error,
    InvalidArgumentError,
    NotEmptyError,
    OutcomeUnknownError,
    UnavailableError,
)
from ._progress import Progress
from ._query import AsyncResult
from ._requests import members
from ._table_base import TableBase
from ._transport import Effect, Job

_BLOCKS_TYPE = "application/vnd.sheaf.columns"
# The requests that are under way at once.
_WIDTH = 3
# Checked rows past this wait in a temporary file.
_SPOOLED_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True)
class Writing:
    """The arguments of one call."""

    table: TableBase
    key: str | None
    sorting_key: str | None
    partition_by: list[str] | None
    mode: str
    keep_last: bool
    progress: bool | None

    async def run(self, data: Any) -> int:
        found = await self.table._context().definition()
        source = await self.table._transport.compute(lambda: open_source(data))
        keys = self._keys(source, found)
        if self.mode != "overwrite" and found and (found.key or await self._holds_anything()):
            return await self._write_in_place(source, keys)
        return await self._write_aside(source, keys, found)

    def _keys(self, source: Source, found: Definition | None) -> Keys:
        stored = [it.name for it in (found.key, found.sorting_key) if it] if found else []
        partition_by = self.partition_by
        if partition_by is None:
            partition_by = [it.name for it in found.partition_by] if found else []
        usual = stored or (source.index if len(source.index) <= 2 else [])
        if self.key is None and not usual:
            raise InvalidArgumentError(
                f"{self.table._url} needs a key; pass `key`, and `sorting_key` if that repeats. "
                f"The columns are {source.schema.names}"
            )
        key = usual[0] if self.key is None else self.key
        follows = self.key is None or (self.mode != "overwrite" and stored)
        sorting_key = self.sorting_key
        if sorting_key is None and follows and len(usual) == 2:
            sorting_key = usual[1]
        given = [key] if sorting_key is None else [key, sorting_key]
        if self.mode != "overwrite" and stored and stored != given:
            raise InvalidArgumentError(
                f"{self.table._url} has the keys {stored}, not {given}; give those or none, or "
                "overwrite the table"
            )
        return Keys(key, sorting_key, partition_by)

    async def _holds_anything(self) -> bool:
        return bool((await self.table._read("ListStatus", {"Limit": 1}))["Entries"])

    async def _write_aside(self, source: Source, keys: Keys, found: Definition | None) -> int:
        table, encoder = self.table, RowEncoder(source, keys, None)
        stays_named = await self._stays_named(encoder, found)
        request = {"Schema": encoder.schema, "PartitionBy": keys.partition_by}
        path = (await table._change("StageTable", request))["Path"]
        staged = TableBase(table._transport, table.container, path)
        try:
            if not stays_named and not await staged._context().declaration():
                await staged._change("CreateTable", _declaration(encoder))
            written = await self._fill(staged, encoder, source.rows)
            replaces = self.mode == "overwrite"
            try:
                await staged._change(
                    "Rename", {"To": table.path, "KeepSettings": True, "Replace": replaces}
                )
                return written
            except NotEmptyError:
                # Another writer has made the table meanwhile.
                rows = AsyncResult(staged, {}, None, {})
                source = await table._transport.compute(lambda: open_source(rows))
                written = await self._write_in_place(source, keys)
        except BaseException as error:
            if isinstance(error, Error):
                error.args = (str(error).replace(staged._url, table._url),)
            await staged._discard()
            raise
        await staged._discard()
        return written

    async def _stays_named(self, encoder: RowEncoder, found: Definition | None) -> bool:
        """Programs that build names themselves rely on such a table's kind and buckets."""
        if not found or found.kind != "named" or not found.key:
            return False
        keys = (encoder.keys.key, encoder.keys.sorting_key)
        given = [encoder.key_column(name) for name in keys if name is not None]
        if given != [it._asdict() for it in (found.key, found.sorting_key) if it]:
            return False
        encoder.schema["hashingBucketNum"] = (await self.table._schema())[1]["hashingBucketNum"]
        return True

    async def _fill(self, staged: TableBase, encoder: RowEncoder, total: int | None) -> int:
        if self.keep_last:
            head = encoder.head(Mode="replace" if self.mode == "overwrite" else self.mode)
        else:
            # The table is empty, so a row that meets an item repeats a key.
            head = encoder.head(Mode="create", ReportExisting=True)
        with Progress(f"Writing {self.table._url.strip('/')}", total, self.progress) as bar:
            return await self._send(staged, head, encoder.parts(), bar.add)

    async def _write_in_place(self, source: Source, keys: Keys) -> int:
        table, name, compute = self.table, self.table._url.strip("/"), self.table._transport.compute
        encoder = RowEncoder(source, keys, (await table._context().schema())[1])
        with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
            spool = _Spool(file)
            parts = spool.keeping(encoder.parts(), checks_keys=not self.keep_last)
            first = await compute(lambda: list(itertools.islice(parts, 2)))
            # A lone request is checked whole before any of it is written.
            if len(first) > 1:
                with Progress(f"Checking {name}", source.rows, self.progress) as bar:
                    head = encoder.head(Mode=self.mode, DryRun=True)
                    await self._send(
                        table, head, itertools.chain(first, parts), bar.add, Effect.READ
                    )
            try:
                with Progress(f"Writing {name}", spool.rows, self.progress) as bar:
                    head = encoder.head(Mode=self.mode)
                    return await self._send(table, head, spool.parts(), bar.add)
            except Error as error:
                if len(first) == 1:
                    raise
                text = f"{error}. Some of the rows may be written; writing them again is safe"
                if isinstance(error, UnavailableError):
                    raise OutcomeUnknownError(text) from error
                error.args = (text,)
                raise

    async def _send(
        self,
        target: TableBase,
        head: bytes,
        parts: Iterator[Part],
        advance: Callable[[int], None],
        effect: Effect = Effect.WRITE,
    ) -> int:
        """Encodes the next part while others are under way. Returns how many rows were written."""
        transport = target._transport
        # Rows with one key must arrive in order.
        width = 1 if self.keep_last and effect is Effect.WRITE else _WIDTH
        running: deque[tuple[Job[int], int]] = deque()
        written = 0
        try:
            while True:
                part = await transport.compute(lambda: next(parts, None))
                while len(running) > (width - 1 if part else 0):
                    written += await running[0][0].result()
                    advance(running.popleft()[1])
                if part is None:
                    return written
                job = transport.start(self._send_part(target, head, part, effect))
                running.append((job, part.rows))
        finally:
            for job, _ in running:
                await job.stop()

    async def _send_part(self, target: TableBase, head: bytes, part: Part, effect: Effect) -> int:
        try:
            body = await target._transport.send(
                "WriteRows", target._url, head + part.blocks, effect, _BLOCKS_TYPE
            )
        except Error as error:
            if (row := error.operation) is not None:
                error.operation = part.first_row + row
                text = str(error).replace(f", operation {row}:", ":", 1)
                error.args = (text.replace(f"row {row}:", f"row {error.operation}:", 1),)
            raise
        reply = json.loads(body)
        if repeats := reply.get("Existing"):
            identities = [row for batch in part.identities for row in batch.to_pylist()]
            raise repeated_key(identities[repeats[0]])
        return int(reply["Written"])


class _Spool:
    """Keeps a source's parts, to send them again."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[tuple[int, int]] = []
        self.rows = 0

    def keeping(self, parts: Iterator[Part], *, checks_keys: bool) -> Iterator[Part]:
        """Passes them on. After the last, it refuses a repeated key."""
        identities: list[pa.RecordBatch] = []
        for part in parts:
            self._sizes.append((part.rows, self._file.write(part.blocks)))
            self.rows += part.rows
            if checks_keys:
                identities += part.identities
            yield part
        check_distinct(identities)

    def parts(self) -> Iterator[Part]:
        self._file.seek(0)
        first_row = 0
        for rows, size in self._sizes:
            yield Part(first_row, rows, self._file.read(size), [])
            first_row += rows


def _declaration(encoder: RowEncoder) -> dict[str, Any]:
    keys = encoder.keys
    return members(
        Key=encoder.key_column(keys.key),
        SortingKey=None if keys.sorting_key is None else encoder.key_column(keys.sorting_key),
        PartitionBy=list(map(encoder.key_column, keys.partition_by)),
        Schema=encoder.schema,
    )
