"""Many independent writes in few requests."""

from __future__ import annotations

import json
from typing import NamedTuple

from ._context import TableContext
from ._errors import (
    BatchError,
    Error,
    Failure,
    InvalidArgumentError,
    OutcomeUnknownError,
    TooLargeError,
    error_from,
    is_error,
)
from ._keys import Key
from ._location import TableLocation
from ._requests import Members, Writer
from ._transport import REQUEST_BYTES, REQUEST_ENTRIES, Effect, Transport, to_json

_ENVELOPE = b'{"Operations":[%b]}'
_ROOM = REQUEST_BYTES - len(_ENVELOPE)


class _Entry(NamedTuple):
    number: int
    key: Key
    operation: bytes


class AsyncBatch(Writer):
    """Collects writes inside a `with` block, and sends them as requests fill and at its end.

    Each write succeeds or fails alone, and those on one item apply in order. The end of the block
    raises BatchError if any failed. A request that fails as a whole raises it at once, from the
    call that needed the room; that call's write is not accepted. If the block raises, what is
    still unsent is dropped. A batch belongs to one thread.
    """

    def __init__(self, transport: Transport, table: TableLocation) -> None:
        self._transport = transport
        self._path = table._url
        self._context = TableContext(transport, table)
        self._open = False
        self._count = 0
        # By partition, since a request writes to one directory.
        self._pending: dict[str, list[_Entry]] = {}
        self._pending_count = 0
        self._pending_bytes = 0
        self._failures: list[Failure] = []

    async def __aenter__(self) -> AsyncBatch:
        self._lock = self._transport.lock()
        self._open = True
        return self

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._open = False
        if raised is not None:
            self._take_pending()
            return
        async with self._lock:
            await self._flush()
        if self._failures:
            raise self._error()

    async def _write(self, kind: str, key: Key, write: Members) -> None:
        if not self._open:
            raise RuntimeError("a batch takes writes only inside `with table.batch() as batch:`")
        # Tasks that share the batch take turns, so that writes are sent in the order of the calls.
        async with self._lock:
            await self._add(kind, key, write)

    async def _add(self, kind: str, key: Key, write: Members) -> None:
        try:
            partition, entry = await self._encode(kind, key, write)
        except (InvalidArgumentError, TooLargeError) as error:
            self._failures.append(Failure(self._count, key, error))
        else:
            if self._pending_count == REQUEST_ENTRIES or self._pending_bytes + len(entry) > _ROOM:
                await self._flush()
            self._pending.setdefault(partition, []).append(_Entry(self._count, key, entry))
            self._pending_count += 1
            self._pending_bytes += len(entry) + len(b",")
        self._count += 1

    async def _encode(self, kind: str, key: Key, write: Members) -> tuple[str, bytes]:
        """The write's partition and its JSON."""
        partition, item_key = address = await self._context.address(key)
        if kind == "Put" and await self._context.lacks_partition(address):
            partition = await self._context.partition_of(write["Item"]) or ""
        entry = to_json({kind: {"Key": item_key, **write}})
        if len(entry) > _ROOM:
            raise TooLargeError(
                f"{kind} {key!r}: the write has {len(entry):,} bytes and the limit is {_ROOM:,}; "
                "spread it over several items"
            )
        return partition, entry

    def _take_pending(self) -> dict[str, list[_Entry]]:
        pending, self._pending = self._pending, {}
        self._pending_count = self._pending_bytes = 0
        return pending

    async def _flush(self) -> None:
        failed: Error | None = None
        unsent = self._take_pending()
        for partition, entries in list(unsent.items()):
            try:
                await self._send(partition, entries)
            except Error as error:
                self._fail(entries, error)
                failed = error
            except BaseException:
                # The caller may catch a cancellation and go on. The block's end must then tell.
                doubt = OutcomeUnknownError(f"BatchWriteItem {self._path}: it was interrupted")
                self._fail([entry for each in unsent.values() for entry in each], doubt)
                raise
            del unsent[partition]
        if failed:
            raise self._error() from failed

    def _fail(self, entries: list[_Entry], error: Error) -> None:
        self._failures += [Failure(number, key, error) for number, key, _ in entries]

    async def _send(self, partition: str, entries: list[_Entry]) -> None:
        body = _ENVELOPE % b",".join(entry.operation for entry in entries)
        reply = await self._transport.send(
            "BatchWriteItem", self._path + partition, body, Effect.WRITE
        )
        for (number, key, _), result in zip(entries, json.loads(reply)["Results"]):
            if is_error(result):
                self._failures.append(
                    Failure(number, key, error_from(result, f"{self._path}{key}"))
                )

    def _error(self) -> BatchError:
        failures = sorted(self._failures, key=lambda failure: failure.index)
        error = BatchError(
            f"{len(failures)} of {self._count} writes failed, and `failures` lists them. "
            f"The first: {failures[0].error}"
        )
        error.failures = failures
        return error
