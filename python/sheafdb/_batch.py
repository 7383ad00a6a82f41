"""Many independent writes in few requests."""

from __future__ import annotations

import json

from ._errors import BatchError, Error, Failure, TooLargeError, error_from, is_error
from ._requests import Members, Writer
from ._transport import REQUEST_BYTES, REQUEST_ENTRIES, Effect, Transport, to_json

_ENVELOPE = b'{"Operations":[%b]}'
_ROOM = REQUEST_BYTES - len(_ENVELOPE)


class Batch(Writer):
    """Collects writes inside a `with` block, and sends them as requests fill and at its end.

    Each write succeeds or fails alone, and those on one item apply in order. The end of the block
    raises BatchError if any failed. A request that fails as a whole raises it at once, from the
    call that needed the room; that call's write is not accepted. If the block raises, what is
    still unsent is dropped. A batch belongs to one thread.
    """

    def __init__(self, transport: Transport, path: str) -> None:
        self._transport = transport
        self._path = path
        self._open = False
        self._count = 0
        self._pending: list[tuple[int, str, bytes]] = []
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

    def _write(self, kind: str, key: str, write: Members) -> None:
        if not self._open:
            raise RuntimeError("a batch takes writes only inside `with table.batch() as batch:`")
        entry = to_json({kind: {"Key": key, **write}})
        if len(entry) > _ROOM:
            error = TooLargeError(f"{kind} {key!r}: the write exceeds {REQUEST_BYTES:,} bytes")
            self._failures.append(Failure(self._count, key, error))
        else:
            if len(self._pending) == REQUEST_ENTRIES or self._pending_bytes + len(entry) > _ROOM:
                self._flush()
            self._pending.append((self._count, key, entry))
            self._pending_bytes += len(entry) + len(b",")
        self._count += 1

    def _take_pending(self) -> list[tuple[int, str, bytes]]:
        pending, self._pending, self._pending_bytes = self._pending, [], 0
        return pending

    def _flush(self) -> None:
        pending = self._take_pending()
        if not pending:
            return
        body = _ENVELOPE % b",".join(entry for _, _, entry in pending)
        try:
            reply = self._transport.send("BatchWriteItem", self._path, body, Effect.WRITE)
        except Error as error:
            self._failures += [Failure(index, key, error) for index, key, _ in pending]
            raise self._error() from error
        for (index, key, _), result in zip(pending, json.loads(reply)["Results"]):
            if is_error(result):
                self._failures.append(Failure(index, key, error_from(result, self._path + key)))

    def _error(self) -> BatchError:
        failures = sorted(self._failures, key=lambda failure: failure.index)
        error = BatchError(
            f"{len(failures)} of {self._count} writes failed, and `failures` lists them. "
            f"The first: {failures[0].error}"
        )
        error.failures = failures
        return error
