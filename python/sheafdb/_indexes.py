"""Secondary indexes: their descriptions, and waiting for a build."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._errors import IndexBuildError, NotFoundError

# Describing a large table takes some work on a cluster, so the pauses grow.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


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


def await_build(
    index: Index, list_indexes: Callable[[], Iterable[Index]], timeout: float | None
) -> Index:
    """Polls until `index` is ready, and returns it."""
    started, pause = time.monotonic(), _FIRST_PAUSE
    while index.state == "building":
        if timeout is not None and time.monotonic() - started >= timeout:
            raise TimeoutError(
                f"the index {index.name!r} is {index.percent_done}% built, and its build goes on"
            )
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
        index = index_named(index.name, list_indexes())
    return unless_failed(index)


def index_named(name: str, indexes: Iterable[Index]) -> Index:
    for index in indexes:
        if index.name == name:
            return index
    raise NotFoundError(f"the table has no index named {name!r}; `indexes` lists those that it has")


def unless_failed(index: Index) -> Index:
    if index.state == "failed":
        raise IndexBuildError(f"the build of the index {index.name!r} failed: {index.cause}")
    return index
