"""Saving a backup in a file, and sending one back to the server."""

from __future__ import annotations

import contextlib
import json
import os
import struct
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar, Union

from ._errors import Error, UnavailableError
from ._table_base import TableBase
from ._transport import Effect, Transport

T = TypeVar("T")
File = Union[str, "os.PathLike[str]"]

# Where a backup's header has its time: after its first line, the frame's start and the format.
_TIME = struct.Struct("<29xq")
# The last frame: its size, its checksum, and its one byte.
_END = struct.Struct("<I8xc")
_PIECE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class BackedUpTable:
    """`path` starts with the container. The counts include the table's partitions."""

    path: str
    kind: Literal["declared", "named", "stream", "files"]
    rows: int
    files: int
    bytes: int


@dataclass(frozen=True)
class BackupContents:
    """`table` is None for a backup of a whole store. `access_keys` holds their names."""

    time: datetime
    table: str | None
    tables: list[BackedUpTable]
    access_keys: list[str]


class _FileError(Exception):
    """Carries a file's OSError past the transport, which would take it for the network's."""


async def _on_file(transport: Transport, access: Callable[[], T]) -> T:
    try:
        return await transport.compute(access)
    except OSError as error:
        raise _FileError(error) from None


def _time_of(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)


def _commit(temporary: BinaryIO, name: str, path: Path) -> int:
    """Durably puts the file in its place, and returns the time at which the backup was taken."""
    # A proxy can pass on a reply that was cut short as a whole one.
    size = temporary.tell()
    temporary.seek(max(size - _END.size, 0))
    if size < _TIME.size + _END.size or _END.unpack(temporary.read()) != (1, b"e"):
        raise UnavailableError(
            f"the backup was cut short after {size:,} bytes, and {path} is as it was; try again, "
            "and see the logs of the server and of any proxy"
        )
    temporary.seek(0)
    (nanoseconds,) = _TIME.unpack(temporary.read(_TIME.size))
    os.fsync(temporary.fileno())
    temporary.close()
    os.replace(name, path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return int(nanoseconds) // 10**9


async def _save(transport: Transport, function: str | None, url: str, file: File) -> int:
    path = Path(file).resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file; name one, or a new one")
    descriptor, name = tempfile.mkstemp(prefix=".sheaf-", dir=path.parent)
    try:
        with open(descriptor, "w+b") as temporary:

            async def write(piece: bytes) -> None:
                await _on_file(transport, lambda: temporary.write(piece))

            try:
                await transport.download(function, url, write)
            except _FileError as failure:
                raise failure.args[0] from None
            return await transport.compute(lambda: _commit(temporary, name, path))
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name)
        raise


async def _send(
    transport: Transport, function: str, url: str, query: dict[str, str], file: File, effect: Effect
) -> Any:
    with open(file, "rb") as source:

        async def read() -> bytes:
            return await _on_file(transport, lambda: source.read(_PIECE_BYTES))

        try:
            return json.loads(await transport.upload(function, url, query, read, effect))
        except _FileError as failure:
            raise failure.args[0] from None


async def back_up_store(transport: Transport, file: File) -> datetime:
    seconds = await _save(transport, None, "/_/backup", file)
    try:
        await transport.call("ConfirmBackup", "/", {"Time": seconds}, Effect.WRITE)
    except Error as error:
        warnings.warn(
            f"the backup is whole, but the server's metrics will not show it: {error}", stacklevel=2
        )
    return _time_of(seconds)


async def verify_backup(transport: Transport, file: File) -> BackupContents:
    reply = await _send(transport, "VerifyBackup", "/", {}, file, Effect.READ)
    tables = [
        BackedUpTable(it["Path"], it["Kind"], it["Rows"], it["Files"], it["Bytes"])
        for it in reply["Tables"]
    ]
    return BackupContents(_time_of(reply["Time"]), reply.get("Table"), tables, reply["Keys"])


class BackupMethods(TableBase):
    async def backup(self, file: File) -> datetime:
        """Saves the table and all below it, and returns the time of the state that it saved.

        Only its owner can read the file. A backup that fails leaves an older file as it was.
        """
        return _time_of(await _save(self._transport, "BackupTable", self._url, file))

    async def restore(self, file: File, source: str | None = None) -> datetime:
        """Makes this table, which must not exist, from a backup, and returns that backup's time.

        `source` is the table's path in the backup, such as "bigdata/orders". Without it, that is
        the table of a table's backup, or this table's own path in a whole store's. The table
        appears whole or not at all. It raises NotEmptyError if the name is taken.
        """
        query = {} if source is None else {"from": source}
        reply = await _send(self._transport, "RestoreTable", self._url, query, file, Effect.WRITE)
        return _time_of(reply["Time"])
