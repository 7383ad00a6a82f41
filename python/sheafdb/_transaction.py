"""Optimistic transactions: reads collect tokens, writes wait, one request checks and commits."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from ._errors import (
    ConflictError,
    Error,
    InvalidArgumentError,
    OutcomeUnknownError,
    ReadAfterWriteError,
)
from ._location import TableLocation
from ._requests import Members, Writer, check_limit, key_range, locate, members, names, projection
from ._transport import Backoff, Effect, Transport
from ._values import Item, Value, decode_item

T = TypeVar("T")


class Attempt:
    """What one run of a transaction's function has read and wants to write."""

    def __init__(self, transport: Transport, home: TableLocation, cross_group: bool) -> None:
        self.home = home
        self.cross_group = cross_group
        self.finished = False
        self.writes: list[Members] = []
        # By the item's path from the container: the kind and members of the last write to it.
        self.written: dict[str, tuple[str, Members]] = {}
        self._transport = transport
        self._url = home._url
        self._tokens: dict[str, None] = {}
        # The first operation of each request that read.
        self._reads: list[Members] = []

    def call(self, function: Callable[[Transaction], T]) -> T:
        try:
            result = function(Transaction(self, self.home))
        except Exception:
            # The exception counts only if the reads that led to it were one consistent state.
            self.validate()
            raise
        finally:
            self.finished = True
        if inspect.iscoroutine(result) or inspect.isgenerator(result):
            result.close()
            raise TypeError(
                "the transaction's function returned a coroutine or generator, which would run "
                "after the commit, so nothing was written; use a plain `def` that returns a value"
            )
        return result

    def read(self, operations: list[Members]) -> list[Any]:
        if not operations:
            return []
        results = self._send(operations, Effect.READ)
        self._reads.append(operations[0])
        self._tokens.update((result["ReadToken"], None) for result in results)
        return results

    def validate(self) -> None:
        """Raises ConflictError unless all that was read held at one moment."""
        if len(self._reads) < 2:
            return
        # A request needs an operation. This one is small, and adds no group to the tokens'.
        ((kind, read),) = self._reads[0].items()
        probe = {**read, "AttributesToGet": "__name", **({"Limit": 1} if kind == "Scan" else {})}
        self._send([{kind: probe}], Effect.READ, IfUnchanged=list(self._tokens))

    def commit(self, idempotency_token: str) -> None:
        if not self.writes:
            self.validate()
            return
        try:
            self._send(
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

    def _send(self, operations: list[Members], effect: Effect, **more: Any) -> list[Any]:
        request = members(Operations=operations, CrossGroup=self.cross_group or None, **more)
        try:
            return list(self._transport.call("Transact", self._url, request, effect)["Results"])
        except Error as error:
            if error.operation is not None:
                ((kind, failed),) = operations[error.operation].items()
                error.args = (f"{error} ({kind} {failed.get('Key', failed.get('ShardingKey'))!r})",)
            raise


def run(
    function: Callable[[Transaction], T], new_attempt: Callable[[], Attempt], backoff: Backoff
) -> T:
    # All runs share the token, so a commit that was delayed on its way cannot join a later one.
    idempotency_token = uuid.uuid4().hex
    while True:
        attempt = new_attempt()
        try:
            result = attempt.call(function)
            attempt.commit(idempotency_token)
            return result
        except ConflictError:
            if not backoff.pause():
                raise


class Transaction(Writer):
    """The argument of a function run by `Table.transact`. It belongs to that call's thread.

    Reads go to the server at once. Writes and checks wait for the commit, which raises their
    errors. `get` sees the transaction's own replacing puts and deletes; any other read of an item
    that it has written raises ReadAfterWriteError.
    """

    def __init__(self, attempt: Attempt, table: TableLocation) -> None:
        self._attempt = attempt
        self._is_home = table.path == attempt.home.path
        self._directory = f"{table.path}/" if table.path else ""
        self._written = attempt.written

    def on(self, table: TableLocation) -> Transaction:
        """This same transaction, addressing another table of the container."""
        home = self._attempt.home
        if table.container != home.container:
            raise InvalidArgumentError(
                f"a transaction stays in one container: {table!r} is not in {home.container!r}"
            )
        if table.path != home.path and not self._attempt.cross_group:
            raise InvalidArgumentError(f"pass cross_group=True to `transact` to reach {table!r}")
        return Transaction(self._attempt, table)

    def get(self, key: str, *, attributes: Iterable[str] | None = None) -> Item | None:
        """The item, or None. The commit checks that it is still so, its absence included."""
        return self.get_many([key], attributes=attributes)[0]

    def get_many(
        self, keys: Iterable[str], *, attributes: Iterable[str] | None = None
    ) -> list[Item | None]:
        """`get` for up to 10,000 keys, in one request."""
        keys, wanted = names("keys", keys), projection(attributes)
        written = [key for key in keys if self._directory + key in self._written]
        found = {key: self._own_write(key, wanted) for key in written}
        stored = [key for key in keys if key not in found]
        reads = [self._operation("Get", members(Key=key, AttributesToGet=wanted)) for key in stored]
        for key, result in zip(stored, self._attempt.read(reads)):
            found[key] = result["Item"]
        return [None if (item := found[key]) is None else decode_item(item) for key in keys]

    def scan(
        self,
        group: str,
        *,
        start: str | None = None,
        end: str | None = None,
        where: str | None = None,
        values: Mapping[str, Value] | None = None,
        attributes: Iterable[str] | None = None,
        reverse: bool = False,
        limit: int | None = None,
    ) -> list[Item]:
        """A group's items, as `Table.scan`. The commit checks the whole range examined.

        A row group lies in one directory, so a partitioned table refuses it: scan a partition.
        """
        stem = self._directory + group
        for path in self._written:
            key = path.removeprefix(self._directory)
            if (path == stem or path.startswith(stem + ".")) and "/" not in key:
                sorting_key = path[len(stem) + 1 :]
                if (start or "") <= sorting_key and (not end or sorting_key < end):
                    raise _read_after_write(key)
        scan = members(
            values,
            **key_range(group, start, end),
            FilterExpression=where,
            AttributesToGet=projection(attributes),
            Reverse=reverse or None,
            Limit=check_limit("limit", limit),
        )
        (result,) = self._attempt.read([self._operation("Scan", scan)])
        return [decode_item(item) for item in result["Items"]]

    def check(self, key: str, condition: str, *, values: Mapping[str, Value] | None = None) -> None:
        """Fails the transaction unless the condition holds for the item, after earlier writes."""
        check = members(values, Key=key, ConditionExpression=condition)
        self._attempt.writes.append(self._operation("Check", check))

    def move(self, key: str, to: str) -> None:
        """Gives an item a new name in its directory, replacing any item of that name."""
        partition, name = locate(to)
        if partition != locate(key)[0]:
            raise InvalidArgumentError(
                f"{key!r} and {to!r} are not in one partition; put the one and delete the other"
            )
        self._write("Move", key, {"To": name})
        self._written[self._directory + to] = self._written[self._directory + key]

    def _write(self, kind: str, key: str, write: Members) -> None:
        self._attempt.writes.append(self._operation(kind, {"Key": key, **write}))
        self._written[self._directory + key] = (kind, write)

    def _operation(self, kind: str, operation: Members) -> Members:
        if self._attempt.finished:
            raise RuntimeError("this transaction is over; use it only until its function returns")
        partition = ""
        if "Key" in operation:
            partition, operation["Key"] = locate(operation["Key"])
        elsewhere = partition or not self._is_home
        table_name = (self._directory + partition or "/") if elsewhere else None
        return {kind: members(**operation, TableName=table_name)}

    def _own_write(self, key: str, wanted: str | None) -> Members | None:
        """The encoded item that this transaction leaves, where that needs no server to tell."""
        kind, write = self._written[self._directory + key]
        if kind == "Delete":
            return None
        asked = {name.strip() for name in (wanted or "*").split(",")}
        merged = write.get("UpdateMode") == "CreateOrReplaceAttributes"
        if kind != "Put" or merged or any(name.startswith(("__", "**")) for name in asked):
            raise _read_after_write(key)
        return {
            name: value
            for name, value in write["Item"].items()
            if name in asked or ("*" in asked and not name.startswith("__"))
        }


def _read_after_write(key: str) -> ReadAfterWriteError:
    return ReadAfterWriteError(
        f"this transaction has written {key!r}, and the result is unknown until it commits; "
        "read before writing"
    )
