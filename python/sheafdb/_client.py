"""The entry point: a server, and its containers."""

from __future__ import annotations

import os
import ssl
from collections.abc import Iterator
from xml.etree import ElementTree

from ._definition import Definition, decode_definition
from ._requests import Members, component
from ._stream import Stream
from ._table import Table
from ._transport import Effect, Transport


class Client:
    """A Sheaf server. One client and its tables can be shared by any number of threads.

    `endpoint` and `access_key` default to the environment's V3IO_API and V3IO_ACCESS_KEY, as in
    the V3IO SDK. `timeout` bounds each wait on a socket, and `retry_for` the time spent retrying
    a conflict, a busy server or a lost answer; both are seconds.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        access_key: str | None = None,
        *,
        timeout: float = 60.0,
        retry_for: float = 120.0,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        if endpoint is None:
            endpoint = os.environ.get("V3IO_API") or "localhost:8081"
        if access_key is None:
            access_key = os.environ.get("V3IO_ACCESS_KEY")
        endpoint = endpoint.strip()
        url = endpoint if "://" in endpoint else f"http://{endpoint}"
        self._transport = Transport(url, access_key, timeout, retry_for, ssl_context)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections."""
        self._transport.close()

    def table(self, container: str, path: str) -> Table:
        """Names a table, which need not exist. It sends no request."""
        return Table(self._transport, container, path)

    def stream(self, container: str, path: str) -> Stream:
        """Names a stream, which need not exist. It sends no request."""
        return Stream(self._transport, container, path)

    def tables(self, container: str, path: str = "") -> Iterator[Definition]:
        """The tables below a directory, without their partitions, fetched a page at a time."""
        directory = self.table(container, path)
        request: Members = {}
        while True:
            page = directory._read("ListTables", request)
            yield from map(decode_definition, page["Tables"])
            if "NextMarker" not in page:
                return
            request = {"Marker": page["NextMarker"]}

    def containers(self) -> list[str]:
        listing = ElementTree.fromstring(self._transport.send(None, "/", None, Effect.READ))
        return [bucket.findtext("Name", "") for bucket in listing.iter("Bucket")]

    def create_container(self, name: str) -> None:
        """Succeeds if it already exists."""
        path = "/" + component("container", name)
        self._transport.call("CreateContainer", path, {}, Effect.IDEMPOTENT_WRITE)

    def delete_container(self, name: str) -> None:
        """Deletes an empty container."""
        path = "/" + component("container", name)
        self._transport.call("DeleteContainer", path, {}, Effect.WRITE)
