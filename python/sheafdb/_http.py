"""HTTP/1.1 on one connection, for both drivers. The standard library's client can only block."""

from __future__ import annotations

import abc
import selectors
import socket
from collections.abc import Awaitable, Callable

_HEAD_BYTES = 64 * 1024
_PIECE_BYTES = 1024 * 1024

# The ends of a body that is too long to hold. A source gives nothing once it has ended.
Sink = Callable[[bytes], Awaitable[None]]
Source = Callable[[], Awaitable[bytes]]


class Connection(abc.ABC):
    """Carries one request at a time. After any exception it can only be closed."""

    def __init__(self, connected: socket.socket) -> None:
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connected
        self._buffer = b""
        self._keep_alive = True

    @abc.abstractmethod
    async def _send(self, data: bytes) -> None: ...

    @abc.abstractmethod
    async def _receive(self, most: int) -> bytes:
        """Empty once the peer has closed the connection."""

    def close(self) -> None:
        self._socket.close()

    def is_reusable(self) -> bool:
        """An idle socket turns readable when its peer closes it. A write there is in doubt."""
        if self._buffer or not self._keep_alive:
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            return not selector.select(0)

    async def exchange(
        self, head: bytes, body: bytes, sink: Sink | None = None
    ) -> tuple[int, bytes]:
        """The reply's status and body. Raises OSError unless a whole reply comes.

        The body of a success goes to `sink` instead, if there is one.
        """
        if len(body) < _HEAD_BYTES:
            await self._send(head + body)
        else:
            await self._send(head)
            await self._send(body)
        return await self._checked_reply(200, sink)

    async def upload(self, head: bytes, source: Source) -> tuple[int, bytes]:
        """The same for a chunked body, which it sends once the server has said to continue."""
        await self._send(head)
        status, reply = await self._checked_reply(100)
        if status != 100:
            self._keep_alive = False
            return status, reply
        while True:
            piece = await source()
            try:
                await self._send(b"%x\r\n%b\r\n" % (len(piece), piece))
            except ConnectionError:
                break  # A server that hangs up may have said why.
            if not piece:
                break
        return await self._checked_reply(200)

    async def _checked_reply(self, least: int, sink: Sink | None = None) -> tuple[int, bytes]:
        try:
            return await self._reply(least, sink)
        except ValueError as error:
            raise ConnectionError(f"the reply is not HTTP: {error}") from error

    async def _reply(self, least: int, sink: Sink | None) -> tuple[int, bytes]:
        status = 0
        while status < least:
            first, *lines = (await self._until(b"\r\n\r\n")).lower().split(b"\r\n")
            if not first.startswith(b"http/1."):
                raise ValueError(repr(first[:80]))
            status = int(first[9:12])
        headers = {name: value.strip() for name, _, value in (it.partition(b":") for it in lines)}
        is_closing = b"close" in headers.get(b"connection", b"")
        self._keep_alive = first.startswith(b"http/1.1") and not is_closing
        if status in (100, 204, 304):
            return status, b""
        pieces: list[bytes] = []

        async def keep(piece: bytes) -> None:
            pieces.append(piece)

        sink = sink if sink and status == 200 else keep
        if b"chunked" in headers.get(b"transfer-encoding", b""):
            await self._chunks(sink)
        elif b"content-length" in headers:
            await self._exactly(int(headers[b"content-length"]), sink)
        else:
            self._keep_alive = False
            await sink(self._buffer)
            while piece := await self._receive(_PIECE_BYTES):
                await sink(piece)
        return status, b"".join(pieces)

    async def _chunks(self, sink: Sink) -> None:
        while size := int((await self._until(b"\r\n")).partition(b";")[0], 16):
            await self._exactly(size, sink)
            if excess := await self._until(b"\r\n"):
                raise ValueError(f"a chunk goes on with {excess[:80]!r}")
        while await self._until(b"\r\n"):
            pass  # A trailer.

    async def _until(self, end: bytes) -> bytes:
        while end not in self._buffer:
            if len(self._buffer) > _HEAD_BYTES:
                raise ValueError(repr(self._buffer[:80]))
            self._buffer += await self._more(_HEAD_BYTES)
        text, _, self._buffer = self._buffer.partition(end)
        return text

    async def _exactly(self, size: int, sink: Sink) -> None:
        if size < 0:
            raise ValueError(f"a length of {size}")
        piece, self._buffer = self._buffer[:size], self._buffer[size:]
        await sink(piece)
        while size := size - len(piece):
            piece = await self._more(min(size, _PIECE_BYTES))
            await sink(piece)

    async def _more(self, most: int) -> bytes:
        if piece := await self._receive(most):
            return piece
        raise ConnectionError("the connection was closed")
