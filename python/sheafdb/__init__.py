"""A client for Sheaf. Start with `Client`; docs/guides/python.md is the manual."""

from ._arrays import Float32List
from ._batch import Batch
from ._changes import Change, Changes
from ._client import Client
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
from ._stream import NewRecord, Position, Record, Stream, StreamDescription
from ._table import Table
from ._times import PreciseDatetime
from ._transaction import Transaction
from ._values import DocumentList, Item, Value

__all__ = [
    "AccessDeniedError",
    "AlreadyExistsError",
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
    "Error",
    "Failure",
    "Float32List",
    "Index",
    "IndexBuildError",
    "InvalidArgumentError",
    "Item",
    "Key",
    "Name",
    "NewRecord",
    "NotEmptyError",
    "NotFoundError",
    "OutcomeUnknownError",
    "Position",
    "PreciseDatetime",
    "ReadAfterWriteError",
    "Record",
    "Region",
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
