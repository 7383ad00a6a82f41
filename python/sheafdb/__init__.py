"""A client for Sheaf. Start with `Client`; docs/guides/python.md is the manual."""

from ._batch import Batch
from ._client import Client
from ._errors import (
    AccessDeniedError,
    AlreadyExistsError,
    BatchError,
    ConditionFailedError,
    ConflictError,
    ContainerNotFoundError,
    Error,
    Failure,
    InvalidArgumentError,
    NotEmptyError,
    NotFoundError,
    OutcomeUnknownError,
    ReadAfterWriteError,
    TableGoneError,
    TooLargeError,
    UnavailableError,
)
from ._table import Description, Region, Table
from ._times import PreciseDatetime
from ._transaction import Transaction
from ._values import Item, Value

__all__ = [
    "AccessDeniedError",
    "AlreadyExistsError",
    "Batch",
    "BatchError",
    "Client",
    "ConditionFailedError",
    "ConflictError",
    "ContainerNotFoundError",
    "Description",
    "Error",
    "Failure",
    "InvalidArgumentError",
    "Item",
    "NotEmptyError",
    "NotFoundError",
    "OutcomeUnknownError",
    "PreciseDatetime",
    "ReadAfterWriteError",
    "Region",
    "Table",
    "TableGoneError",
    "TooLargeError",
    "Transaction",
    "UnavailableError",
    "Value",
]
