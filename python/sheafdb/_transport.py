"""Connections, and the rules for sending a request again."""

from __future__ import annotations

import enum
import functools
import http.client
import json
import os
import random
import selectors
import ssl
import time
import urllib.parse
from collections import deque
from collections.abc import Mapping
from typing import Any

from ._errors import (
    AccessDeniedError,
    Error,
    OutcomeUnknownError,
    TooLargeError,
    UnavailableError,
    error_from,
    is_error,
)

# The server's limits on one request.
REQUEST_BYTES = 16 * 1024 * 1024
REQUEST_ENTRIES = 10_000

# Half the time for which the server remembers an IdempotencyToken.
_RESEND_SECONDS = 300.0

# Not the module's generator: programs seed that, and would then all back off in step.
_jitter = random.SystemRandom()


class Effect(enum.Enum):
    """What a request does, which decides whether it is sent again when no answer comes."""

    READ = enum.auto()
    WRITE = enum.auto()
    IDEMPOTENT_WRITE = enum.auto()


class Backoff:
    """Random pauses that grow, for a limited time."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._longest = 0.002

    def pause(self) -> bool:
        """Sleeps, and returns whether there is time for another try."""
        self._longest = min(2 * self._longest, 0.25)
        time.sleep(_jitter.uniform(0, self._longest))
        return time.monotonic() < self._deadline


def to_json(body: object) -> bytes:
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


class Transport:
    """A pool of keep-alive connections to one endpoint. Safe across threads and forks."""

    def __init__(
        self,
        endpoint: str,
        access_key: str | None,
        timeout: float,
        retry_for: float,
        ssl_context: ssl.SSLContext | None,
    ) -> None:
        self._url = urllib.parse.urlsplit(endpoint)
        if not _is_endpoint(self._url):
            raise ValueError(f"the endpoint {endpoint!r} is not a URL like http://localhost:8081")
        self._headers = {"Content-Type": "application/json", "X-Sheaf-Types": "all"}
        # A key that was read from a file ends in a line break.
        if access_key := (access_key or "").strip():
            if not access_key.isprintable():
                raise ValueError("the access key holds a control character; give the key alone")
            # http.client sends headers as Latin-1, and the server compares UTF-8.
            self._headers["X-v3io-session-key"] = access_key.encode().decode("latin-1")
        self._timeout = timeout
        self._ssl_context = ssl_context
        self._ca_file = os.environ.get("SHEAF_CA_FILE") or None
        self.retry_for = retry_for
        # By process, since a forked child must not speak on its parent's sockets.
        self._idle: dict[int, deque[http.client.HTTPConnection]] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process opens connections of its own."""
        return {**self.__dict__, "_idle": {}}

    def call(self, function: str, path: str, members: Mapping[str, Any], effect: Effect) -> Any:
        """Calls a function on an unescaped path, and returns its reply's JSON."""
        body = to_json(members)
        if len(body) > REQUEST_BYTES:
            raise TooLargeError(
                f"{function} {path}: the request has {len(body):,} bytes and the limit is "
                f"{REQUEST_BYTES:,}; send less at once"
            )
        reply = self.send(function, path, body, effect)
        return json.loads(reply) if reply else None

    def send(self, function: str | None, path: str, body: bytes | None, effect: Effect) -> bytes:
        """Returns the reply's body. With no function, the request is a GET."""
        backoff = Backoff(min(self.retry_for, _RESEND_SECONDS))
        lost: OutcomeUnknownError | None = None
        while True:
            try:
                return self._send_once(function, path, body)
            except OutcomeUnknownError as error:
                lost = error
                if effect is Effect.WRITE:
                    break
            except UnavailableError as error:
                # A busy server is waited for, and so is one that went away in mid-request.
                if lost is None:
                    if error.code is not None and backoff.pause():
                        continue
                    raise
            except AccessDeniedError:
                # This refusal says nothing about an earlier try.
                if lost is None or effect is Effect.READ:
                    raise
                break
            if not backoff.pause():
                break
        if effect is Effect.READ:
            raise UnavailableError(str(lost)) from lost.__cause__
        lost.args = (f"{lost}. The write may have been applied; read before repeating it",)
        raise lost

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _send_once(self, function: str | None, path: str, body: bytes | None) -> bytes:
        subject = f"{function or 'GET'} {path}"
        target = self._url.path.rstrip("/") + urllib.parse.quote(path)
        headers = {**self._headers, "X-v3io-function": function} if function else self._headers
        connection = self._connect(subject)
        try:
            connection.request("POST" if function else "GET", target, body, headers)
            response = connection.getresponse()
            reply = response.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, (OSError, http.client.HTTPException)):
                raise OutcomeUnknownError(f"{subject}: no answer came ({error})") from error
            raise
        self._idle_connections().append(connection)
        if response.status in (200, 204):
            return reply
        raise _refusal(subject, response.status, reply)

    def _idle_connections(self) -> deque[http.client.HTTPConnection]:
        return self._idle.setdefault(os.getpid(), deque())

    def _take_idle(self) -> http.client.HTTPConnection | None:
        try:
            return self._idle_connections().pop()
        except IndexError:
            return None

    def _connect(self, subject: str) -> http.client.HTTPConnection:
        while connection := self._take_idle():
            if _is_open(connection):
                return connection
            connection.close()
        address = self._url.netloc
        if self._url.scheme == "https":
            context = self._ssl_context or _verifying_context(self._ca_file)
            connection = http.client.HTTPSConnection(
                address, timeout=self._timeout, context=context
            )
        else:
            connection = http.client.HTTPConnection(address, timeout=self._timeout)
        try:
            connection.connect()
        except OSError as error:
            connection.close()
            remedy = (
                "use a host name that its certificate lists, and for a private authority set "
                "SHEAF_CA_FILE to that authority's certificate"
                if isinstance(error, ssl.SSLCertVerificationError)
                else "check the endpoint, and that the server is running"
            )
            raise UnavailableError(
                f"{subject}: cannot connect to {address} ({error}); {remedy}"
            ) from error
        return connection


@functools.cache
def _verifying_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ValueError(
            f"SHEAF_CA_FILE is {ca_file!r}, which is not a readable file of PEM certificates"
        ) from error


def _is_endpoint(url: urllib.parse.SplitResult) -> bool:
    try:
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """An idle socket becomes readable when its peer closes it. A write there would be in doubt."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)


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
