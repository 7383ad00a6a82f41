"""The pool of connections, and the rules for sending a request again.

All request code is written once, as coroutines that wait only through a `Transport`. Its two
drivers decide how: `AsyncioTransport` suspends, and `BlockingTransport` blocks the thread. So
request code never uses asyncio, threads or `time.sleep` itself.
"""

from __future__ import annotations

import abc
import enum
import json
import os
import random
import ssl
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Generic, TypeVar

from ._endpoint import Endpoint
from ._errors import (
    AccessDeniedError,
    Error,
    OutcomeUnknownError,
    TooLargeError,
    UnavailableError,
    error_from,
    is_error,
)
from ._http import Connection, Sink, Source

T = TypeVar("T")

# The server's limits on one request.
REQUEST_BYTES = 16 * 1024 * 1024
REQUEST_ENTRIES = 10_000

# Half the time for which the server remembers an IdempotencyToken.
_RESEND_SECONDS = 300.0

# Not the module's generator: programs seed that, and would then all back off in step.
_jitter = random.SystemRandom()

_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class Effect(enum.Enum):
    """What a request does, which decides whether it is sent again when no answer comes."""

    READ = enum.auto()
    WRITE = enum.auto()
    IDEMPOTENT_WRITE = enum.auto()


class Backoff:
    """Random pauses that grow, for a limited time."""

    def __init__(self, transport: Transport, seconds: float) -> None:
        self._transport = transport
        self._deadline = time.monotonic() + seconds
        self._longest = 0.002

    async def pause(self) -> bool:
        """Sleeps, and returns whether there is time for another try."""
        self._longest = min(2 * self._longest, 0.25)
        await self._transport.sleep(_jitter.uniform(0, self._longest))
        return time.monotonic() < self._deadline


def to_json(body: object) -> bytes:
    return _encoder.encode(body).encode()


class Job(abc.ABC, Generic[T]):
    """An operation that runs beside its starter, who must end it with one of these methods."""

    @abc.abstractmethod
    async def result(self) -> T: ...

    @abc.abstractmethod
    async def stop(self) -> None:
        """Cancels a task, or lets a thread finish, and drops the result or exception."""


class Transport(abc.ABC):
    """A pool of keep-alive connections to one endpoint. Safe across threads, tasks and forks."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        # By process, since a forked child must not speak on its parent's sockets.
        self._idle: dict[int, deque[Connection]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process opens connections of its own."""
        return {**self.__dict__, "_idle": {}}

    @abc.abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abc.abstractmethod
    async def compute(self, function: Callable[[], T]) -> T:
        """Runs long computation or file access where it holds up no event loop."""

    @abc.abstractmethod
    def start(self, operation: Coroutine[Any, Any, T]) -> Job[T]:
        """Runs `operation` in a thread or task of its own."""

    @abc.abstractmethod
    def lock(self) -> AbstractAsyncContextManager[Any]:
        """A new lock among the tasks of one thread. It does not exclude other threads."""

    @abc.abstractmethod
    def _turn(self) -> AbstractAsyncContextManager[Any]:
        """Held while a request has a connection."""

    @abc.abstractmethod
    async def _open(self) -> Connection: ...

    async def in_parallel(
        self, operations: Iterable[Coroutine[Any, Any, T]], width: int
    ) -> AsyncGenerator[T, None]:
        """Their results in order. It takes the next operation only when fewer than `width` run.

        A failure stops the others, and so does `aclose`, which a caller that leaves early owes.
        """
        running: deque[Job[T]] = deque()
        try:
            for operation in operations:
                running.append(self.start(operation))
                if len(running) == width:
                    yield await running[0].result()
                    running.popleft()
            while running:
                yield await running[0].result()
                running.popleft()
        finally:
            for job in running:
                await job.stop()

    async def call(
        self, function: str, path: str, members: Mapping[str, Any], effect: Effect
    ) -> Any:
        """Calls a function on an unescaped path, and returns its reply's JSON."""
        body = to_json(members)
        if len(body) > REQUEST_BYTES:
            raise TooLargeError(
                f"{function} {path}: the request has {len(body):,} bytes and the limit is "
                f"{REQUEST_BYTES:,}; send less at once"
            )
        reply = await self.send(function, path, body, effect)
        return json.loads(reply) if reply else None

    async def send(
        self,
        function: str | None,
        path: str,
        body: bytes,
        effect: Effect,
        content_type: str = "application/json",
    ) -> bytes:
        """Returns the reply's body as it came. With no function, the request is a GET."""
        subject = f"{function or 'GET'} {path}"
        head = self.endpoint.head(function, path, len(body), content_type)
        backoff = Backoff(self, min(self.endpoint.retry_for, _RESEND_SECONDS))
        lost: OutcomeUnknownError | None = None
        while True:
            try:
                return await self._send_once(subject, lambda it: it.exchange(head, body))
            except OutcomeUnknownError as error:
                lost = error
                if effect is Effect.WRITE:
                    break
            except UnavailableError as error:
                # A busy server is waited for, and so is one that went away in mid-request.
                if lost is None:
                    if error.code is not None and await backoff.pause():
                        continue
                    raise
            except AccessDeniedError:
                # This refusal says nothing about an earlier try.
                if lost is None or effect is Effect.READ:
                    raise
                break
            if not await backoff.pause():
                break
        if effect is Effect.READ:
            raise UnavailableError(str(lost)) from lost.__cause__
        lost.args = (f"{lost}. The write may have been applied; read before repeating it",)
        raise lost

    async def download(self, function: str | None, path: str, sink: Sink) -> None:
        """Gives the reply's body to `sink` as it comes. The request is sent only once."""
        head = self.endpoint.head(function, path, 0, "application/json")
        try:
            await self._send_once(
                f"{function or 'GET'} {path}", lambda it: it.exchange(head, b"", sink)
            )
        except OutcomeUnknownError as lost:
            raise UnavailableError(f"{lost}; the server's log may say why") from lost.__cause__

    async def upload(
        self, function: str, path: str, query: dict[str, str], source: Source, effect: Effect
    ) -> bytes:
        """Sends what `source` gives as the request's body, only once, and returns the reply's."""
        head = self.endpoint.upload_head(function, path, query)
        try:
            return await self._send_once(f"{function} {path}", lambda it: it.upload(head, source))
        except OutcomeUnknownError as lost:
            if effect is Effect.READ:
                raise UnavailableError(str(lost)) from lost.__cause__
            raise

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    async def _send_once(
        self, subject: str, exchange: Callable[[Connection], Awaitable[tuple[int, bytes]]]
    ) -> bytes:
        async with self._turn():
            connection = await self._connect(subject)
            try:
                status, reply = await exchange(connection)
            except BaseException as error:
                # A cancellation ends here too, so no half-read reply reaches the pool.
                connection.close()
                if isinstance(error, OSError):
                    raise OutcomeUnknownError(f"{subject}: no answer came ({error})") from error
                raise
            self._idle_connections().append(connection)
        if status in (200, 204):
            return reply
        raise _refusal(subject, status, reply)

    def _idle_connections(self) -> deque[Connection]:
        return self._idle.setdefault(os.getpid(), deque())

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle_connections().pop()
        except IndexError:
            return None

    async def _connect(self, subject: str) -> Connection:
        while connection := self._take_idle():
            if connection.is_reusable():
                return connection
            connection.close()
        try:
            return await self._open()
        except OSError as error:
            remedy = (
                "use a host name that its certificate lists, and for a private authority set "
                "SHEAF_CA_FILE to that authority's certificate"
                if isinstance(error, ssl.SSLCertVerificationError)
                else "check the endpoint, and that the server is running"
            )
            raise UnavailableError(
                f"{subject}: cannot connect to {self.endpoint.address} ({error}); {remedy}"
            ) from error


def _refusal(subject: str, status: int, reply: bytes) -> Error:
    try:
        body = json.loads(reply)
    except ValueError:
        body = None
    if is_error(body):
        return error_from(body, subject)
    # A gateway's failure does not tell whether the server behind it got the request.
    kind = OutcomeUnknownError if status >= 500 else Error
    return kind(f"{subject}: HTTP status {status} from something other than Sheaf: {reply[:200]!r}")
