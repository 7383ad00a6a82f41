"""The entry point: a server, and its containers."""

from __future__ import annotations

import ssl
from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from xml.etree import ElementTree

from ._access_keys import AccessKey, NewAccessKey, Role, decode_key, decode_new_key, encode_key
from ._asyncio_driver import AsyncioTransport
from ._backups import BackupContents, File, back_up_store, verify_backup
from ._definition import Definition, decode_definition
from ._endpoint import Endpoint
from ._requests import Members, component
from ._stream import AsyncStream
from ._table import AsyncTable
from ._table_recovery import DroppedTable, decode_dropped
from ._transport import Effect, Transport


class AsyncClient:
    """`Client` for asyncio: the same methods as coroutines, and iterators for `async for`.

    Any number of tasks can share it. At most `max_connections` of an event loop's requests are
    under way at once, and the others wait. A write that is cancelled may have been applied.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        access_key: str | None = None,
        *,
        timeout: float = 60.0,
        retry_for: float = 120.0,
        ssl_context: ssl.SSLContext | None = None,
        max_connections: int = 100,
    ) -> None:
        if max_connections < 1:
            raise ValueError(f"`max_connections` is {max_connections}; give 1 or more")
        settings = Endpoint(endpoint, access_key, timeout, retry_for, ssl_context)
        self._transport: Transport = AsyncioTransport(settings, max_connections)

    @classmethod
    def _over(cls, transport: Transport) -> AsyncClient:
        client = cls.__new__(cls)
        client._transport = transport
        return client

    def __repr__(self) -> str:
        return f"<AsyncClient {self._transport.endpoint.address}>"

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the idle connections."""
        self._transport.close()

    def table(self, container: str, path: str) -> AsyncTable:
        """Names a table, which need not exist. It sends no request."""
        return AsyncTable(self._transport, container, path)

    def stream(self, container: str, path: str) -> AsyncStream:
        """Names a stream, which need not exist. It sends no request."""
        return AsyncStream(self._transport, container, path)

    async def tables(self, container: str, path: str = "") -> AsyncIterator[Definition]:
        """The tables below a directory, without their partitions, fetched a page at a time."""
        directory = self.table(container, path)
        request: Members = {}
        while True:
            page = await directory._read("ListTables", request)
            for table in page["Tables"]:
                yield decode_definition(table)
            if "NextMarker" not in page:
                return
            request = {"Marker": page["NextMarker"]}

    async def dropped_tables(self, container: str, path: str = "") -> AsyncIterator[DroppedTable]:
        """The dropped and replaced tables at or below a path that can still come back."""
        directory = self.table(container, path)
        request: Members = {}
        while True:
            page = await directory._read("ListDropped", request)
            for table in page["Tables"]:
                yield decode_dropped(table)
            if "NextMarker" not in page:
                return
            request = {"Marker": page["NextMarker"]}

    async def backup(self, file: File) -> datetime:
        """Saves the whole store, and returns the time of the state that it saved.

        Only its owner can read the file. A backup that fails leaves an older file as it was.
        """
        return await back_up_store(self._transport, file)

    async def verify_backup(self, file: File) -> BackupContents:
        """Has the server check a backup and list its tables. Damage is InvalidArgumentError."""
        return await verify_backup(self._transport, file)

    async def create_key(
        self,
        name: str,
        role: Role = "read-write",
        *,
        containers: Iterable[str] | None = None,
        tables: Iterable[str] | None = None,
    ) -> NewAccessKey:
        """Makes an access key: for all, or only for these containers or paths like "bigdata/t"."""
        request = encode_key(name, role, containers, tables)
        return decode_new_key(await self._transport.call("CreateKey", "/", request, Effect.WRITE))

    async def keys(self) -> list[AccessKey]:
        """The store's access keys, in order of name."""
        reply = await self._transport.call("ListKeys", "/", {}, Effect.READ)
        return [decode_key(key) for key in reply["Keys"]]

    async def revoke_key(self, name: str) -> None:
        await self._transport.call("RevokeKey", "/", {"Name": name}, Effect.WRITE)

    async def describe_key(self) -> AccessKey:
        """The key that this client uses."""
        return decode_key(await self._transport.call("DescribeKey", "/", {}, Effect.READ))

    async def containers(self) -> list[str]:
        listing = ElementTree.fromstring(await self._transport.send(None, "/", b"", Effect.READ))
        return [bucket.findtext("Name", "") for bucket in listing.iter("Bucket")]

    async def create_container(self, name: str) -> None:
        """Succeeds if it already exists."""
        path = "/" + component("container", name)
        await self._transport.call("CreateContainer", path, {}, Effect.IDEMPOTENT_WRITE)

    async def delete_container(self, name: str) -> None:
        """Deletes an empty container."""
        path = "/" + component("container", name)
        await self._transport.call("DeleteContainer", path, {}, Effect.WRITE)
