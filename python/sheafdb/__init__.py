"""A client for Sheaf. Start with `Client` or `AsyncClient`; docs/guides/python.md is the manual."""

from ._access_keys import AccessKey, NewAccessKey, Role
from ._arrays import Float32List
from ._backups import BackedUpTable, BackupContents
from ._batch import AsyncBatch
from ._blocking import Batch, Changes, Client, Result, Stream, Table, Transaction
from ._changes import AsyncChanges, Change
from ._client import AsyncClient
from ._definition import Column, ColumnType, Definition, Description, Region
from ._errors import (
    AccessDeniedError,
    AlreadyExistsError,
    BatchError,
    ConditionFailedError,
    ConflictError,
    ContainerNotFoundError,
    Error,
    Failure,
    IndexBuildError,
    InvalidArgumentError,
    NotEmptyError,
    NotFoundError,
    OutcomeUnknownError,
    ReadAfterWriteError,
    TableGoneError,
    TooLargeError,
    UnavailableError,
    UniqueViolationError,
)
from ._indexes import Index
from ._keys import Key, Name
from ._query import AsyncResult
from ._stream import AsyncStream, NewRecord, Position, Record, StreamDescription
from ._table import AsyncTable
from ._table_recovery import DroppedTable
from ._times import PreciseDatetime
from ._transaction import AsyncTransaction
from ._values import DocumentList, Item, Value

__all__ = [
    "AccessDeniedError",
    "AccessKey",
    "AlreadyExistsError",
    "AsyncBatch",
    "AsyncChanges",
    "AsyncClient",
    "AsyncResult",
    "AsyncStream",
    "AsyncTable",
    "AsyncTransaction",
    "BackedUpTable",
    "BackupContents",
    "Batch",
    "BatchError",
    "Change",
    "Changes",
    "Client",
    "Column",
    "ColumnType",
    "ConditionFailedError",
    "ConflictError",
    "ContainerNotFoundError",
    "Definition",
    "Description",
    "DocumentList",
    "DroppedTable",
    "Error",
    "Failure",
    "Float32List",
    "Index",
    "IndexBuildError",
    "InvalidArgumentError",
    "Item",
    "Key",
    "Name",
    "NewAccessKey",
    "NewRecord",
    "NotEmptyError",
    "NotFoundError",
    "OutcomeUnknownError",
    "Position",
    "PreciseDatetime",
    "ReadAfterWriteError",
    "Record",
    "Region",
    "Result",
    "Role",
    "Stream",
    "StreamDescription",
    "Table",
    "TableGoneError",
    "TooLargeError",
    "Transaction",
    "UnavailableError",
    "UniqueViolationError",
    "Value",
]
