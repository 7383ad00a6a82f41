"""Runs the request code without an event loop.

Each wait of `BlockingTransport` blocks its thread and never suspends, so a coroutine that waits
only through it finishes in its first step.
"""

from __future__ import annotations

import functools
import inspect
import socket
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._http import Connection
from ._transport import Job, Transport

T = TypeVar("T")
U = TypeVar("U")
Core = TypeVar("Core")

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec  # noqa: UP035

    P = ParamSpec("P")
    F = TypeVar("F", bound="Facade[Any]")


def run(operation: Awaitable[T]) -> T:
    """The result of request code that works on a `BlockingTransport`."""
    steps: Any = operation
    try:
        steps.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    steps.close()
    raise RuntimeError("a blocking call waited for an event loop, and not through its transport")


def iterate(source: AsyncIterator[T]) -> Iterator[T]:
    """The same for an iterator."""
    while True:
        # An event loop in this thread would adopt the generators, and end them when it ends.
        hooks = sys.get_asyncgen_hooks()
        if hooks.firstiter:
            sys.set_asyncgen_hooks(None, None)
        try:
            element = run(source.__anext__())
        except StopAsyncIteration:
            return
        finally:
            if hooks.firstiter:
                sys.set_asyncgen_hooks(*hooks)
        yield element


class Facade(Generic[Core]):
    """The blocking form of an object whose methods are coroutines."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def __repr__(self) -> str:
        return repr(self._core).replace("Async", "", 1)


def blocking(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Any, P], T]:
    """A facade's method that waits for its core's."""

    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(method(self._core, *args, **kwargs))

    return _described_as(method, call)


def blocking_as(
    convert: Callable[[T], U], method: Callable[Concatenate[Any, P], Awaitable[T]]
) -> Callable[Concatenate[Any, P], U]:
    """The same, for a result that needs a blocking form of its own."""

    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return convert(run(method(self._core, *args, **kwargs)))

    return _described_as(method, call)


def blocking_as_self(
    method: Callable[Concatenate[Any, P], Awaitable[Any]],
) -> Callable[Concatenate[F, P], F]:
    """The same, for a result of the core's own class."""

    def call(self: F, /, *args: P.args, **kwargs: P.kwargs) -> F:
        core = run(method(self._core, *args, **kwargs))
        return self if core is self._core else type(self)(core)

    return _described_as(method, call)


def returning(
    convert: Callable[[T], U], method: Callable[Concatenate[Any, P], T]
) -> Callable[Concatenate[Any, P], U]:
    """For a method that is no coroutine, and whose result needs a blocking form."""

    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return convert(method(self._core, *args, **kwargs))

    return _described_as(method, call)


def _described_as(method: Callable[..., Any], call: T) -> T:
    """Gives `help` the method's text and signature, with the blocking classes' names."""
    described: Any = call
    functools.update_wrapper(described, method)
    del described.__wrapped__
    signature = inspect.signature(method)
    returns = signature.return_annotation.replace("Async", "")
    described.__signature__ = signature.replace(return_annotation=returns)
    described.__annotations__ = {**method.__annotations__, "return": returns}
    described.__qualname__ = method.__qualname__.replace("Async", "")
    return call


class BlockingTransport(Transport):
    """Has a connection for each thread that is in a request."""

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def compute(self, function: Callable[[], T]) -> T:
        return function()

    def start(self, operation: Coroutine[Any, Any, T]) -> Job[T]:
        executor = ThreadPoolExecutor(1, "sheafdb")
        job = _ThreadJob(executor.submit(run, operation))
        executor.shutdown(wait=False)
        return job

    def lock(self) -> AbstractAsyncContextManager[Any]:
        return _NO_LOCK

    def _turn(self) -> AbstractAsyncContextManager[Any]:
        return _NO_LOCK

    async def _open(self) -> Connection:
        endpoint, tls = self.endpoint, self.endpoint.tls()
        opened = socket.create_connection((endpoint.host, endpoint.port), endpoint.timeout)
        if tls:
            with opened as plain:
                opened = tls.wrap_socket(plain, server_hostname=endpoint.host)
        return _BlockingConnection(opened)


class _BlockingConnection(Connection):
    async def _send(self, data: bytes) -> None:
        self._socket.sendall(data)

    async def _receive(self, most: int) -> bytes:
        return self._socket.recv(most)


class _ThreadJob(Job[T]):
    def __init__(self, future: Future[T]) -> None:
        self._future = future

    async def result(self) -> T:
        return self._future.result()

    async def stop(self) -> None:
        wait([self._future])


class _NoLock(AbstractAsyncContextManager[None]):
    async def __aexit__(self, *_: object) -> None:
        pass


_NO_LOCK = _NoLock()
