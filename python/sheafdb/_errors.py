"""The exceptions, and which of the server's errors each stands for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


class Error(Exception):
    """The base of this package's exceptions."""

    #: The server's `ErrorCode`, or None if the error arose in the client.
    code: int | None = None
    #: In a transaction, the index of the write or check that failed, counted from 0.
    operation: int | None = None


class InvalidArgumentError(Error):
    """A bad name, value, expression or combination of arguments."""


class UniqueViolationError(InvalidArgumentError):
    """The write would give two items the same values in a unique index."""

    #: The index's name.
    index: str = ""


class IndexBuildError(Error):
    """An index's build met items that it cannot hold. Mend those, and create it again."""


class ConditionFailedError(Error):
    """A condition was false."""


class AlreadyExistsError(Error):
    """Something exists that the request was told not to replace."""


class NotFoundError(Error):
    """The table, stream or item does not exist."""


class ContainerNotFoundError(Error):
    """The container does not exist: a mistake even where a missing item or table is not."""


class NotEmptyError(Error):
    """The container or directory holds something, and must be empty for this."""


class ConflictError(Error):
    """Others kept changing what a transaction read until its time for retries ran out."""


class TableGoneError(Error):
    """The table went away during a scan or an overwrite, or its feed lost changes. Start again."""


class TooLargeError(Error):
    """A request, reply or item is past a limit."""


class AccessDeniedError(Error):
    """The access key is missing, wrong or not allowed to do this."""


class UnavailableError(Error):
    """The server is unreachable or overloaded. Nothing was written."""


class OutcomeUnknownError(Error):
    """A write was sent and no answer came. It may or may not have been applied."""


class ReadAfterWriteError(Error):
    """A transaction read something that depends on its own uncommitted writes."""


@dataclass(frozen=True)
class Failure:
    """One write of a batch that failed. `index` counts the batch's writes from 0."""

    index: int
    #: As it was given.
    key: Any
    error: Error


class BatchError(Error):
    """Some writes of a batch failed. The others that it had accepted were applied."""

    failures: Sequence[Failure] = ()


_BY_CODE: Mapping[int, type[Error]] = {
    -1: AccessDeniedError,
    -2: NotFoundError,
    -11: UnavailableError,
    -13: AccessDeniedError,
    -17: AlreadyExistsError,
    -22: InvalidArgumentError,
    -27: TooLargeError,
    -34: InvalidArgumentError,
    -39: NotEmptyError,
    -43: TableGoneError,
    -116: ConflictError,
    -16777244: ConditionFailedError,
    -369098809: AlreadyExistsError,
}
# The server gives it the code of any invalid argument.
_UNIQUE_VIOLATION = re.compile(r": the unique index '([\w.-]+)' does not let the items ")
_KEY_REMEDY = "the access key is missing or wrong; pass access_key, or set V3IO_ACCESS_KEY"


def is_error(body: object) -> bool:
    """Tells an error body from an item, whose attributes are never bare numbers."""
    return isinstance(body, dict) and isinstance(body.get("ErrorCode"), int)


def error_from(body: Mapping[str, Any], subject: str) -> Error:
    """The exception for an error body. `subject` says what was attempted."""
    kind = _BY_CODE.get(body["ErrorCode"], Error)
    if body.get("OutcomeUnknown"):
        kind = OutcomeUnknownError
    elif body.get("ErrorMessage") == "Container not found":
        kind = ContainerNotFoundError
    operation = body.get("FailedOperation")
    if operation is not None:
        subject += f", operation {operation}"
    # The server's own remedy for a refused key is a header, which this package sends itself.
    detail = _KEY_REMEDY if body["ErrorCode"] == -1 else body.get("Detail")
    # V3IO's words for these are those of a file system, such as "File too large".
    speaks_of_files = kind in (TooLargeError, TableGoneError, ConflictError)
    message = None if speaks_of_files and detail else body.get("ErrorMessage")
    text = ": ".join(filter(None, [subject, message, detail]))
    error = kind(text)
    if kind is InvalidArgumentError and (violation := _UNIQUE_VIOLATION.search(message or "")):
        error = UniqueViolationError(text)
        error.index = violation[1]
    error.code = body["ErrorCode"]
    error.operation = operation
    return error
