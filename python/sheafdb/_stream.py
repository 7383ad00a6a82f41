"""Streams: ordered logs of records, in shards."""

from __future__ import annotations

import base64
from collections import deque
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Union

from ._errors import AlreadyExistsError, BatchError, Failure, NotFoundError, error_from, is_error
from ._requests import Members, component
from ._times import decode_time, encode_time
from ._transport import Effect, Transport

#: Where to read from: the oldest record kept, the end, a record's number, or a time of arrival.
Start = Union[Literal["earliest", "latest"], int, datetime]


@dataclass(frozen=True)
class NewRecord:
    """A record to append. Text is stored as UTF-8.

    Records with one `key` go to one shard, in order. `shard` overrides that, and with neither the
    shards take turns.
    """

    data: bytes | str
    key: str | None = None
    shard: int | None = None
    client_info: bytes | str | None = None


@dataclass(frozen=True)
class Position:
    """Where a record lies. Each shard numbers its records from 1, with no gaps."""

    shard: int
    sequence: int


@dataclass(frozen=True)
class Record(Position):
    arrived: datetime
    data: bytes
    key: str | None
    client_info: bytes | None


@dataclass(frozen=True)
class StreamDescription:
    shards: int
    retention_hours: int


class AsyncStream:
    """A stream, from `Client.stream`."""

    def __init__(self, transport: Transport, container: str, path: str) -> None:
        self._transport = transport
        self._url = "/".join(["", component("container", container), path.strip("/"), ""])

    def __repr__(self) -> str:
        return f"<AsyncStream {self._url}>"

    async def create(
        self, shards: int = 1, *, retention_hours: int = 24, exist_ok: bool = False
    ) -> AsyncStream:
        """Makes the stream, and returns it. With `exist_ok`, one that is there stays as it is."""
        request = {"ShardCount": shards, "RetentionPeriodHours": retention_hours}
        effect = Effect.IDEMPOTENT_WRITE if exist_ok else Effect.WRITE
        try:
            await self._call("CreateStream", request, effect)
        except AlreadyExistsError:
            if not exist_ok:
                raise
            await self.describe()  # It refuses a directory that is no stream.
        return self

    async def describe(self) -> StreamDescription:
        reply = await self._call("DescribeStream", {})
        return StreamDescription(reply["ShardCount"], reply["RetentionPeriodHours"])

    async def grow(self, shards: int) -> None:
        """Raises the number of shards to this. Each key stays in its shard, or takes a new one."""
        await self._call("UpdateStream", {"ShardCount": shards}, Effect.IDEMPOTENT_WRITE)

    async def drop(self, *, missing_ok: bool = False) -> None:
        """Removes the stream and all that it holds, atomically."""
        try:
            await self.describe()  # It refuses a table.
            await self._call("DropTable", {}, Effect.WRITE)
        except NotFoundError:
            if not missing_ok:
                raise

    async def put(
        self,
        data: bytes | str,
        *,
        key: str | None = None,
        shard: int | None = None,
        client_info: bytes | str | None = None,
    ) -> Position:
        """Appends one record, as `NewRecord` describes it."""
        try:
            return (await self.put_many([NewRecord(data, key, shard, client_info)]))[0]
        except BatchError as error:
            raise error.failures[0].error from None

    async def put_many(self, records: Iterable[NewRecord | bytes | str]) -> list[Position]:
        """Appends up to 10,000 records in one atomic request, which is never sent twice.

        If some name a shard that the stream lacks, it appends the others and raises BatchError.
        """
        if isinstance(records, (bytes, str)):
            raise TypeError("put_many takes a list of records; use put for one")
        given = [it if isinstance(it, NewRecord) else NewRecord(it) for it in records]
        request = {"Records": [_encode_record(record) for record in given]}
        results = (await self._call("PutRecords", request, Effect.WRITE))["Records"]
        failures = [
            Failure(index, given[index].key, error_from(result, f"PutRecords {self._url}"))
            for index, result in enumerate(results)
            if is_error(result)
        ]
        if failures:
            error = BatchError(
                f"{len(failures)} of {len(given)} records were not appended, and `failures` lists "
                f"them. The first: {failures[0].error}"
            )
            error.failures = failures
            raise error
        return [Position(result["ShardId"], result["SequenceNumber"]) for result in results]

    async def read(
        self, shard: int, start: Start = "earliest", *, follow: bool = False, pause: float = 0.25
    ) -> AsyncIterator[Record]:
        """A shard's records in order, fetched a page at a time. `start` counts from this call.

        It ends once it has caught up. With `follow` it then asks again every `pause` seconds.
        """
        seek = _seek_members(start)
        location = await self._seek(shard, seek)
        # All of a shard that has no record yet is later than "latest".
        later_seek = _seek_members("earliest") if start == "latest" else seek

        return _Records(self, shard, location, later_seek, pause if follow else None)

    async def _seek(self, shard: int, members: Members) -> str | None:
        """None for a shard that has had no record yet."""
        try:
            return str((await self._call("Seek", {"ShardId": shard, **members}))["Location"])
        except NotFoundError:
            await self.describe()  # It raises if the stream itself is missing.
            return None

    async def _call(self, function: str, members: Members, effect: Effect = Effect.READ) -> Any:
        return await self._transport.call(function, self._url, members, effect)


class _Records(AsyncIterator[Record]):
    """Unlike a generator, it can go on after a step was cancelled, as by a timeout."""

    def __init__(
        self,
        stream: AsyncStream,
        shard: int,
        location: str | None,
        seek: Members,
        pause: float | None,
    ) -> None:
        self._stream, self._shard, self._location = stream, shard, location
        self._seek, self._pause = seek, pause
        self._page: deque[Members] = deque()
        self._is_behind = True

    async def __anext__(self) -> Record:
        while not self._page:
            if not self._is_behind:
                if self._pause is None:
                    raise StopAsyncIteration
                # Set first, or timeouts that are shorter than the pause would keep it from asking.
                self._is_behind = True
                await self._stream._transport.sleep(self._pause)
            await self._fetch()
        return _decode_record(self._shard, self._page.popleft())

    async def _fetch(self) -> None:
        self._location = self._location or await self._stream._seek(self._shard, self._seek)
        if not self._location:
            self._is_behind = False
            return
        request = {"ShardId": self._shard, "Location": self._location}
        page = await self._stream._call("GetRecords", request)
        self._page.extend(page["Records"])
        self._location, self._is_behind = page["NextLocation"], page["RecordsBehindLatest"] > 0


def _seek_members(start: Start) -> Members:
    if isinstance(start, str):
        if start in ("earliest", "latest"):
            return {"Type": start.upper()}
    elif isinstance(start, int):
        return {"Type": "SEQUENCE", "StartingSequenceNumber": start}
    elif moment := encode_time(start):
        seconds, nanos = map(int, moment.split(":"))
        return {"Type": "TIME", "TimestampSec": max(seconds, 0), "TimestampNSec": nanos}
    raise ValueError(f"start is {start!r}; give 'earliest', 'latest', a record's number or a time")


def _to_base64(value: bytes | str) -> str:
    return base64.b64encode(value.encode() if isinstance(value, str) else value).decode()


def _encode_record(record: NewRecord) -> Members:
    members = {
        "Data": _to_base64(record.data),
        "PartitionKey": record.key,
        "ShardId": record.shard,
        "ClientInfo": None if record.client_info is None else _to_base64(record.client_info),
    }
    return {name: value for name, value in members.items() if value is not None}


def _decode_record(shard: int, record: Members) -> Record:
    return Record(
        shard,
        record["SequenceNumber"],
        decode_time(f"{record['ArrivalTimeSec']}:{record['ArrivalTimeNSec']}"),
        base64.b64decode(record["Data"]),
        record.get("PartitionKey"),
        base64.b64decode(record["ClientInfo"]) if "ClientInfo" in record else None,
    )
