"""Optimistic transactions: reads collect tokens, writes wait, one request checks and commits."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeVar

from ._context import TableContext
from ._errors import ConflictError, Error, InvalidArgumentError, OutcomeUnknownError
from ._keys import Address, Key
from ._location import TableLocation
from ._requests import Members, Writer, check_limit, key_list, key_range, members, projection
from ._transport import Backoff, Effect, Transport
from ._values import Item, Scalar, Value
from ._written import Written

T = TypeVar("T")


class Attempt:
    """What one run of a transaction's function has read and wants to write."""

    def __init__(self, transport: Transport, home: TableLocation, cross_group: bool) -> None:
        self.home = home
        self.cross_group = cross_group
        self.finished = False
        self.writes: list[Members] = []
        self._tables: dict[str, tuple[TableContext, Written]] = {}
        self._transport = transport
        self._url = home._url
        self._tokens: dict[str, None] = {}
        # The first operation of each request that read.
        self._reads: list[Members] = []

    def table(self, table: TableLocation) -> tuple[TableContext, Written]:
        if table.path not in self._tables:
            context = TableContext(self._transport, table)
            self._tables[table.path] = context, Written(context)
        return self._tables[table.path]

    async def call(self, function: Callable[[AsyncTransaction], Awaitable[T]]) -> T:
        try:
            try:
                running = function(AsyncTransaction(self, self.home))
                if not inspect.isawaitable(running):
                    raise TypeError(
                        "the transaction's function returned nothing to await, so nothing was "
                        "written; use `async def`, and await each of its reads and writes"
                    )
                return await running
            finally:
                self.finished = True
        except Exception:
            # The exception counts only if the reads that led to it were one consistent state.
            await self.validate()
            raise

    async def read(self, operations: list[Members]) -> list[Any]:
        if not operations:
            return []
        results = await self._send(operations, Effect.READ)
        self._reads.append(operations[0])
        self._tokens.update((result["ReadToken"], None) for result in results)
        return results

    async def validate(self) -> None:
        """Raises ConflictError unless all that was read held at one moment."""
        if len(self._reads) < 2:
            return
        # A request needs an operation. This one is small, and adds no group to the tokens'.
        ((kind, read),) = self._reads[0].items()
        probe = {**read, "AttributesToGet": "__name", **({"Limit": 1} if kind == "Scan" else {})}
        await self._send([{kind: probe}], Effect.READ, IfUnchanged=list(self._tokens))

    async def commit(self, idempotency_token: str) -> None:
        if not self.writes:
            await self.validate()
            return
        try:
            await self._send(
                self.writes,
                Effect.IDEMPOTENT_WRITE,
                IfUnchanged=list(self._tokens) or None,
                IdempotencyToken=idempotency_token,
            )
        except InvalidArgumentError as error:
            if error.operation is None and "IdempotencyToken" in str(error):
                raise OutcomeUnknownError(
                    f"Transact {self._url}: an earlier run's commit arrived late and seems to have "
                    "been applied, so this run's was not; read before repeating the transaction"
                ) from error
            raise

    async def _send(self, operations: list[Members], effect: Effect, **more: Any) -> list[Any]:
        request = members(Operations=operations, CrossGroup=self.cross_group or None, **more)
        try:
            return list(
                (await self._transport.call("Transact", self._url, request, effect))["Results"]
            )
        except Error as error:
            if error.operation is not None:
                ((kind, failed),) = operations[error.operation].items()
                error.args = (f"{error} ({kind} {failed.get('Key', failed.get('ShardingKey'))!r})",)
            raise


async def run(
    function: Callable[[AsyncTransaction], Awaitable[T]],
    new_attempt: Callable[[], Attempt],
    backoff: Backoff,
) -> T:
    # All runs share the token, so a commit that was delayed on its way cannot join a later one.
    idempotency_token = uuid.uuid4().hex
    while True:
        attempt = new_attempt()
        try:
            result = await attempt.call(function)
            await attempt.commit(idempotency_token)
            return result
        except ConflictError:
            if not await backoff.pause():
                raise


class AsyncTransaction(Writer):
    """The argument of a function run by `Table.transact`. It belongs to that call's thread.

    Reads go to the server at once. Writes and checks wait for the commit, which raises their
    errors. `get` sees the transaction's own replacing puts and deletes; any other read of an item
    that it has written raises ReadAfterWriteError.
    """

    def __init__(self, attempt: Attempt, table: TableLocation) -> None:
        self._attempt = attempt
        self._is_home = table.path == attempt.home.path
        self._directory = f"{table.path}/" if table.path else ""
        self._context, self._written = attempt.table(table)

    def on(self, table: TableLocation) -> AsyncTransaction:
        """This same transaction, addressing another table of the container."""
        home = self._attempt.home
        if table.container != home.container:
            raise InvalidArgumentError(
                f"a transaction stays in one container: {table!r} is not in {home.container!r}"
            )
        if table.path != home.path and not self._attempt.cross_group:
            raise InvalidArgumentError(f"pass cross_group=True to `transact` to reach {table!r}")
        return AsyncTransaction(self._attempt, table)

    async def get(self, key: Key, *, attributes: Iterable[str] | None = None) -> Item | None:
        """The item, or None. The commit checks that it is still so, its absence included."""
        return (await self.get_many([key], attributes=attributes))[0]

    async def get_many(
        self, keys: Iterable[Key], *, attributes: Iterable[str] | None = None
    ) -> list[Item | None]:
        """`get` for up to 10,000 keys, in one request."""
        addresses = [await self._context.address(key) for key in key_list(keys)]
        wanted = projection(attributes)
        found: dict[int, Members | None] = {}
        reads: dict[int, Members] = {}
        for index, address in enumerate(addresses):
            if self._written.holds(address):
                found[index] = await self._written.item(address, wanted)
            else:
                reads[index] = self._operation("Get", members(AttributesToGet=wanted), address)
        for index, result in zip(reads, await self._attempt.read(list(reads.values()))):
            found[index] = result["Item"]
        return [
            None if (item := found[index]) is None else await self._context.decode(item, partition)
            for index, (partition, _) in enumerate(addresses)
        ]

    async def scan(
        self,
        group: Scalar,
        *,
        start: Scalar | None = None,
        end: Scalar | None = None,
        where: str | None = None,
        values: Mapping[str, Value] | None = None,
        attributes: Iterable[str] | None = None,
        reverse: bool = False,
        limit: int | None = None,
    ) -> list[Item]:
        """A group's items, as `Table.scan`. The commit checks the whole range examined.

        A row group lies in one directory, so a partitioned table refuses it: scan a partition.
        """
        await self._written.check_scan(group, start, end)
        scan = members(
            values,
            **key_range(group, start, end),
            FilterExpression=where,
            AttributesToGet=projection(attributes),
            Reverse=reverse or None,
            Limit=check_limit("limit", limit),
        )
        (result,) = await self._attempt.read([self._operation("Scan", scan)])
        return [await self._context.decode(item) for item in result["Items"]]

    async def check(
        self, key: Key, condition: str, *, values: Mapping[str, Value] | None = None
    ) -> None:
        """Fails the transaction unless the condition holds for the item, after earlier writes."""
        check = members(values, ConditionExpression=condition)
        self._attempt.writes.append(
            self._operation("Check", check, await self._context.address(key))
        )

    async def move(self, key: Key, to: Key) -> None:
        """Gives an item a new key in its directory, replacing any item with that key."""
        source, target = await self._context.address(key), await self._context.address(to)
        if source.partition != target.partition:
            raise InvalidArgumentError(
                f"{key!r} and {to!r} are not in one partition; put the one and delete the other"
            )
        await self._write("Move", key, {"To": target.key})
        self._written.add(to, target, "Move", {})

    async def _write(self, kind: str, key: Key, write: Members) -> None:
        address = await self._context.address(key)
        self._attempt.writes.append(self._operation(kind, write, address))
        self._written.add(key, address, kind, write)

    def _operation(self, kind: str, operation: Members, address: Address | None = None) -> Members:
        if self._attempt.finished:
            raise RuntimeError("this transaction is over; use it only until its function returns")
        partition, key = address or ("", None)
        elsewhere = partition or not self._is_home
        table_name = (self._directory + partition or "/") if elsewhere else None
        return {kind: members(Key=key, **operation, TableName=table_name)}
