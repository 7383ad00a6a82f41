"""The blocking classes. Each method runs the coroutine of that name, on a `BlockingTransport`."""

from __future__ import annotations

import contextlib
import inspect
import ssl
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ._batch import AsyncBatch
from ._blocking_driver import (
    BlockingTransport,
    Facade,
    blocking,
    blocking_as,
    blocking_as_self,
    iterate,
    returning,
    run,
)
from ._changes import AsyncChanges, Change
from ._client import AsyncClient
from ._endpoint import Endpoint
from ._query import AsyncResult
from ._stream import AsyncStream
from ._table import AsyncTable
from ._transaction import AsyncTransaction
from ._values import Item

T = TypeVar("T")


class Batch(Facade[AsyncBatch]):
    __doc__ = AsyncBatch.__doc__

    put = blocking(AsyncBatch.put)
    update = blocking(AsyncBatch.update)
    delete = blocking(AsyncBatch.delete)

    def __enter__(self) -> Batch:
        run(self._core.__aenter__())
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        run(self._core.__aexit__(raised))


class Changes(Facade[AsyncChanges], Iterator[Change]):
    __doc__ = AsyncChanges.__doc__

    pages = returning(iterate, AsyncChanges.pages)

    @property
    def cursor(self) -> str:
        """From where another reader can go on. That reader may get the last page again."""
        return self._core.cursor

    def __next__(self) -> Change:
        try:
            return run(self._core.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None


class Result(Facade[AsyncResult]):
    __doc__ = AsyncResult.__doc__

    to_arrow = blocking(AsyncResult.to_arrow)
    to_pandas = blocking(AsyncResult.to_pandas)
    to_parquet = blocking(AsyncResult.to_parquet)

    def __iter__(self) -> Iterator[Item]:
        return iterate(self._core.__aiter__())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream, which fetches rows only as they are read."""
        return self._core.__arrow_c_stream__(requested_schema)


class Transaction(Facade[AsyncTransaction]):
    __doc__ = AsyncTransaction.__doc__

    get = blocking(AsyncTransaction.get)
    get_many = blocking(AsyncTransaction.get_many)
    scan = blocking(AsyncTransaction.scan)
    put = blocking(AsyncTransaction.put)
    update = blocking(AsyncTransaction.update)
    delete = blocking(AsyncTransaction.delete)
    check = blocking(AsyncTransaction.check)
    move = blocking(AsyncTransaction.move)

    def on(self, table: Table) -> Transaction:
        """This same transaction, addressing another table of the container."""
        return Transaction(self._core.on(table._core))


class Table(Facade[AsyncTable]):
    __doc__ = AsyncTable.__doc__

    create = blocking_as_self(AsyncTable.create)
    partition = blocking_as_self(AsyncTable.partition)
    rename = blocking_as_self(AsyncTable.rename)
    drop = blocking(AsyncTable.drop)
    undrop = blocking_as_self(AsyncTable.undrop)
    purge_dropped = blocking(AsyncTable.purge_dropped)
    copy = blocking_as_self(AsyncTable.copy)

    get = blocking(AsyncTable.get)
    get_many = blocking(AsyncTable.get_many)
    put = blocking(AsyncTable.put)
    update = blocking(AsyncTable.update)
    delete = blocking(AsyncTable.delete)
    delete_rows = blocking(AsyncTable.delete_rows)
    put_rows = blocking(AsyncTable.put_rows)
    rename_item = blocking(AsyncTable.rename_item)
    batch = returning(Batch, AsyncTable.batch)

    scan = returning(iterate, AsyncTable.scan)
    query = returning(Result, AsyncTable.query)
    write = blocking(AsyncTable.write)

    count = blocking(AsyncTable.count)
    aggregate = blocking(AsyncTable.aggregate)

    create_index = blocking(AsyncTable.create_index)
    wait_for_index = blocking(AsyncTable.wait_for_index)
    indexes = blocking(AsyncTable.indexes)
    drop_index = blocking(AsyncTable.drop_index)

    backup = blocking(AsyncTable.backup)
    restore = blocking(AsyncTable.restore)

    describe = blocking(AsyncTable.describe)
    columns = blocking(AsyncTable.columns)
    add_columns = blocking(AsyncTable.add_columns)
    infer_columns = blocking(AsyncTable.infer_columns)
    set_time_to_live = blocking(AsyncTable.set_time_to_live)
    set_changes = blocking(AsyncTable.set_changes)
    changes = blocking_as(Changes, AsyncTable.changes)
    split_region = blocking(AsyncTable.split_region)
    merge_regions = blocking(AsyncTable.merge_regions)

    @property
    def container(self) -> str:
        return self._core.container

    @property
    def path(self) -> str:
        """From the container's root, with no slash at either end."""
        return self._core.path

    def transact(self, function: Callable[[Transaction], T], *, cross_group: bool = False) -> T:
        stopped: StopIteration | None = None

        async def call(transaction: AsyncTransaction) -> T:
            nonlocal stopped
            try:
                result = function(Transaction(transaction))
            except StopIteration as error:
                stopped = error
                raise
            if inspect.iscoroutine(result) or inspect.isgenerator(result):
                result.close()
                raise TypeError(
                    "the transaction's function returned a coroutine or generator, which would "
                    "run after the commit, so nothing was written; use a plain `def` that returns "
                    "a value, or AsyncClient"
                )
            return result

        try:
            return run(self._core.transact(call, cross_group=cross_group))
        except RuntimeError as error:
            # Python wraps a StopIteration that leaves a coroutine.
            if stopped is None or error.__cause__ is not stopped:
                raise
        raise stopped

    transact.__doc__ = AsyncTable.transact.__doc__

    @contextlib.contextmanager
    def overwrite(self) -> Iterator[Table]:
        staged = run(self._core._stage())
        try:
            yield Table(staged)
            run(self._core._replace_with(staged))
        except BaseException:
            run(staged._discard())
            raise

    overwrite.__doc__ = AsyncTable.overwrite.__doc__


class Stream(Facade[AsyncStream]):
    __doc__ = AsyncStream.__doc__

    create = blocking_as_self(AsyncStream.create)
    describe = blocking(AsyncStream.describe)
    grow = blocking(AsyncStream.grow)
    drop = blocking(AsyncStream.drop)
    put = blocking(AsyncStream.put)
    put_many = blocking(AsyncStream.put_many)
    read = blocking_as(iterate, AsyncStream.read)


class Client(Facade[AsyncClient]):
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
        settings = Endpoint(endpoint, access_key, timeout, retry_for, ssl_context)
        super().__init__(AsyncClient._over(BlockingTransport(settings)))

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    close = blocking(AsyncClient.close)
    table = returning(Table, AsyncClient.table)
    stream = returning(Stream, AsyncClient.stream)
    tables = returning(iterate, AsyncClient.tables)
    dropped_tables = returning(iterate, AsyncClient.dropped_tables)
    backup = blocking(AsyncClient.backup)
    verify_backup = blocking(AsyncClient.verify_backup)
    create_key = blocking(AsyncClient.create_key)
    keys = blocking(AsyncClient.keys)
    revoke_key = blocking(AsyncClient.revoke_key)
    describe_key = blocking(AsyncClient.describe_key)
    containers = blocking(AsyncClient.containers)
    create_container = blocking(AsyncClient.create_container)
    delete_container = blocking(AsyncClient.delete_container)
