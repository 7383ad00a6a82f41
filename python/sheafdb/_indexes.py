"""Secondary indexes: their descriptions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._errors import IndexBuildError, NotFoundError


@dataclass(frozen=True)
class Index:
    name: str
    #: Empty in a local index, which orders each row group.
    key: list[str]
    sorting_key: list[str]
    include: list[str] | Literal["*"]
    unique: bool
    state: Literal["building", "ready", "failed"]
    #: These two are None unless it is building.
    rows_done: int | None = None
    percent_done: int | None = None
    #: None unless it has failed.
    cause: str | None = None


def decode_index(entry: Mapping[str, Any]) -> Index:
    return Index(
        *(entry[name] for name in ("Name", "Key", "SortingKey", "Include", "Unique", "State")),
        *(entry.get(name) for name in ("RowsDone", "PercentDone", "Cause")),
    )


def index_named(name: str, indexes: Iterable[Index]) -> Index:
    for index in indexes:
        if index.name == name:
            return index
    raise NotFoundError(f"the table has no index named {name!r}; `indexes` lists those that it has")


def unless_failed(index: Index) -> Index:
    if index.state == "failed":
        raise IndexBuildError(f"the build of the index {index.name!r} failed: {index.cause}")
    return index
