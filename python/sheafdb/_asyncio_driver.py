"""Runs the request code on asyncio.

The connections are plain sockets, not asyncio's streams. An idle one then belongs to no event
loop, so a client can outlive one loop and serve the next.
"""

from __future__ import annotations

import asyncio
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from ._endpoint import Endpoint
from ._http import Connection
from ._transport import Job, Transport

T = TypeVar("T")

_TLS_PIECE_BYTES = 64 * 1024


class AsyncioTransport(Transport):
    """Has at most `max_connections` in use on each event loop. Other requests wait their turn."""

    def __init__(self, endpoint: Endpoint, max_connections: int) -> None:
        super().__init__(endpoint)
        self._max_connections = max_connections
        self._turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_turns": {}}

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def compute(self, function: Callable[[], T]) -> T:
        thread = asyncio.ensure_future(asyncio.to_thread(function))
        try:
            return await asyncio.shield(thread)
        except asyncio.CancelledError:
            # A thread cannot be stopped, and the caller is about to close what it uses.
            await asyncio.gather(thread, return_exceptions=True)
            raise

    def start(self, operation: Coroutine[Any, Any, T]) -> Job[T]:
        return _TaskJob(asyncio.create_task(operation))

    def lock(self) -> AbstractAsyncContextManager[Any]:
        return asyncio.Lock()

    def _turn(self) -> AbstractAsyncContextManager[Any]:
        loop = asyncio.get_running_loop()
        if loop not in self._turns:
            for known in list(self._turns):
                if known.is_closed():
                    self._turns.pop(known, None)
            self._turns[loop] = asyncio.Semaphore(self._max_connections)
        return self._turns[loop]

    async def _open(self) -> Connection:
        endpoint, tls = self.endpoint, self.endpoint.tls()
        opened = await _connect(endpoint)
        try:
            if not tls:
                return _PlainConnection(opened, endpoint.timeout)
            connection = _TlsConnection(opened, endpoint, tls)
            await connection.shake_hands()
            return connection
        except BaseException:
            opened.close()
            raise


async def _within(seconds: float, operation: Awaitable[T]) -> T:
    try:
        # Before 3.12, wait_for needs a task of its own and can swallow a cancellation.
        if sys.version_info >= (3, 11):
            async with asyncio.timeout(seconds):
                return await operation
        else:
            return await asyncio.wait_for(operation, seconds)
    except asyncio.TimeoutError:
        raise TimeoutError("timed out") from None


async def _connect(endpoint: Endpoint) -> socket.socket:
    """Tries each of the host's addresses."""
    loop = asyncio.get_running_loop()
    lookup = loop.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    failure = OSError("the host has no address")
    for family, kind, protocol, _, address in await _within(endpoint.timeout, lookup):
        opened = None
        try:
            opened = socket.socket(family, kind, protocol)
            opened.setblocking(False)
            await _within(endpoint.timeout, loop.sock_connect(opened, address))
            return opened
        except BaseException as error:
            if opened:
                opened.close()
            if not isinstance(error, OSError):
                raise
            failure = error
    raise failure


class _PlainConnection(Connection):
    def __init__(self, connected: socket.socket, timeout: float) -> None:
        super().__init__(connected)
        self._timeout = timeout

    async def _send(self, data: bytes) -> None:
        await _within(self._timeout, asyncio.get_running_loop().sock_sendall(self._socket, data))
        # Where replies come at once, no other step would let the loop's other tasks run.
        await asyncio.sleep(0)

    async def _receive(self, most: int) -> bytes:
        loop = asyncio.get_running_loop()
        return await _within(self._timeout, loop.sock_recv(self._socket, most))


class _TlsConnection(_PlainConnection):
    def __init__(self, connected: socket.socket, endpoint: Endpoint, tls: ssl.SSLContext) -> None:
        super().__init__(connected, endpoint.timeout)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = tls.wrap_bio(self._incoming, self._outgoing, server_hostname=endpoint.host)

    def is_reusable(self) -> bool:
        # The peer's notice of closing may have come with the end of its last reply.
        return not (self._incoming.pending or self._tls.pending()) and super().is_reusable()

    async def shake_hands(self) -> None:
        await self._pump(self._tls.do_handshake)

    async def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[await self._pump(self._tls.write, rest) :]

    async def _receive(self, most: int) -> bytes:
        try:
            return await self._pump(self._tls.read, min(most, _TLS_PIECE_BYTES))
        except (ssl.SSLZeroReturnError, ssl.SSLEOFError):
            return b""

    async def _pump(self, step: Callable[..., T], *arguments: Any) -> T:
        """Moves bytes between the socket and the TLS engine until `step` has what it needs."""
        while True:
            try:
                result = step(*arguments)
            except ssl.SSLWantReadError:
                await self._flush()
                if piece := await super()._receive(_TLS_PIECE_BYTES):
                    self._incoming.write(piece)
                else:
                    self._incoming.write_eof()
            else:
                await self._flush()
                return result

    async def _flush(self) -> None:
        if self._outgoing.pending:
            await super()._send(self._outgoing.read())


class _TaskJob(Job[T]):
    def __init__(self, task: asyncio.Task[T]) -> None:
        self._task = task

    async def result(self) -> T:
        return await self._task

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
