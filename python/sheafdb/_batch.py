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


class Batch(Writer):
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

    def __enter__(self) -> Batch:
        self._open = True
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._open = False
        if raised is not None:
            self._take_pending()
            return
        self._flush()
        if self._failures:
            raise self._error()

    def _write(self, kind: str, key: Key, write: Members) -> None:
        if not self._open:
            raise RuntimeError("a batch takes writes only inside `with table.batch() as batch:`")
        try:
            partition, entry = self._encode(kind, key, write)
        except (InvalidArgumentError, TooLargeError) as error:
            self._failures.append(Failure(self._count, key, error))
        else:
            if self._pending_count == REQUEST_ENTRIES or self._pending_bytes + len(entry) > _ROOM:
                self._flush()
            self._pending.setdefault(partition, []).append(_Entry(self._count, key, entry))
            self._pending_count += 1
            self._pending_bytes += len(entry) + len(b",")
        self._count += 1

    def _encode(self, kind: str, key: Key, write: Members) -> tuple[str, bytes]:
        """The write's partition and its JSON."""
        partition, item_key = address = self._context.address(key)
        if kind == "Put" and self._context.lacks_partition(address):
            partition = self._context.partition_of(write["Item"]) or ""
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

    def _flush(self) -> None:
        failed: Error | None = None
        for partition, entries in self._take_pending().items():
            try:
                self._send(partition, entries)
            except Error as error:
                self._failures += [Failure(number, key, error) for number, key, _ in entries]
                failed = error
        if failed:
            raise self._error() from failed

    def _send(self, partition: str, entries: list[_Entry]) -> None:
        body = _ENVELOPE % b",".join(entry.operation for entry in entries)
        reply = self._transport.send("BatchWriteItem", self._path + partition, body, Effect.WRITE)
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
