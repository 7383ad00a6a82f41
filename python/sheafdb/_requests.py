"""Turns the arguments that tables, batches and transactions share into request members."""

from __future__ import annotations

import abc
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ._errors import InvalidArgumentError
from ._keys import Key, encode_bound, encode_group
from ._times import is_ambiguous
from ._values import Scalar, Value, encode_item

Members = dict[str, Any]

_UPDATE_MODES = {
    "replace": None,
    "merge": "CreateOrReplaceAttributes",
    "create": "CreateNewItemOnly",
}


def members(values: Mapping[str, Value] | None = None, **named: Any) -> Members:
    """The members that are not None, with the values for their expressions' placeholders."""
    condition = named.get("ConditionExpression")
    # The server takes a blank one for true, so a guard that was built from nothing would pass.
    if condition is not None and not text("condition", condition).strip():
        raise InvalidArgumentError("`condition` is blank; write a condition, or leave it out")
    if values:
        named["ExpressionValues"] = encode_item(values)
    return {name: value for name, value in named.items() if value is not None}


def filter_members(values: Mapping[str, Value] | None, **named: Any) -> Members:
    """The same for a query, which refuses a time that could mean two moments."""
    for name, value in (values or {}).items():
        for it in value if isinstance(value, (list, tuple, set, frozenset)) else [value]:
            if is_ambiguous(it):
                raise InvalidArgumentError(
                    f"{name!r} has {it!s} without a zone, which `put` stores as local time "
                    "and `write` as UTC; give it astimezone(), or replace(tzinfo=timezone.utc)"
                )
    return members(values, **named)


def text(kind: str, given: object) -> str:
    if not isinstance(given, str):
        raise TypeError(f"the {kind} {given!r} is of type {type(given).__name__}; give a str")
    return given


def whole(argument: str, given: int | None) -> int | None:
    """Takes any integer type, such as NumPy's."""
    if given is not None and not isinstance(given, numbers.Integral):
        raise TypeError(f"`{argument}` is {given!r}; give an int")
    return None if given is None else int(given)


def names(argument: str, given: Iterable[str]) -> list[str]:
    if isinstance(given, str):
        raise TypeError(f"`{argument}` takes a list of names, such as [{given!r}]")
    return [text("name", name) for name in given]


def projection(attributes: Iterable[str] | None, argument: str = "attributes") -> str | None:
    if attributes is None:
        return None
    wanted = names(argument, attributes)
    if not wanted or any(not name.strip() or "," in name for name in wanted):
        raise InvalidArgumentError(
            f"`{argument}` is {wanted!r}; give one or more names without commas, or None for all"
        )
    return ",".join(wanted)


def component(kind: str, name: str) -> str:
    """Checks a name that goes into a URL, where a slash would lead somewhere else."""
    if not text(kind, name) or "/" in name:
        raise InvalidArgumentError(f"the {kind} {name!r} must be non-empty and hold no '/'")
    return name


def key_list(keys: Iterable[Key]) -> list[Key]:
    if isinstance(keys, (str, bytes, bytearray)):
        raise TypeError(f"`keys` takes a list of keys, such as [{keys!r}]")
    return list(keys)


def key_range(group: Scalar | None, start: Scalar | None, end: Scalar | None) -> Members:
    return members(
        ShardingKey=None if group is None else encode_group(group),
        SortKeyRangeStart=encode_bound("start", start),
        SortKeyRangeEnd=encode_bound("end", end),
    )


def check_limit(argument: str, limit: int | None) -> int | None:
    """Refuses 0, which the server reads as no limit."""
    limit = whole(argument, limit)
    if limit is not None and limit < 1:
        raise InvalidArgumentError(f"`{argument}` is {limit}; give 1 or more, or None for no limit")
    return limit


class Writer(abc.ABC):
    """The writes of a table, a batch and a transaction.

    `condition` is an expression that must hold for the item as it stands. `values` binds the
    `:name` placeholders of the call's expressions. `time_to_live` is in seconds, 0 for never.
    A `key` is a tuple of the key and the sorting key, the value of a table's only key, or a name.
    A name may start with a partition, as a scan's "__name" does: "month=3/ann.1".
    """

    async def put(
        self,
        key: Key,
        item: Mapping[str, Value],
        *,
        mode: Literal["replace", "merge", "create"] = "replace",
        condition: str | None = None,
        values: Mapping[str, Value] | None = None,
        time_to_live: int | None = None,
    ) -> None:
        """Stores an item. "merge" keeps its other attributes; "create" fails if it exists.

        A replaced item's expiry goes with it: without `time_to_live`, the table's default applies.
        """
        if mode not in _UPDATE_MODES:
            raise InvalidArgumentError(f"`mode` is {mode!r}; use 'replace', 'merge' or 'create'")
        write = members(
            values,
            Item=encode_item(item),
            UpdateMode=_UPDATE_MODES[mode],
            ConditionExpression=condition,
            TimeToLive=whole("time_to_live", time_to_live),
        )
        await self._write("Put", key, write)

    async def update(
        self,
        key: Key,
        expression: str,
        *,
        condition: str | None = None,
        otherwise: str | None = None,
        values: Mapping[str, Value] | None = None,
        time_to_live: int | None = None,
    ) -> None:
        """Runs an update expression, or `otherwise` if the condition is false. Creates the item."""
        write = members(
            values,
            UpdateExpression=expression,
            AlternateUpdateExpression=otherwise,
            ConditionExpression=condition,
            TimeToLive=whole("time_to_live", time_to_live),
        )
        await self._write("Update", key, write)

    async def delete(
        self,
        key: Key,
        *,
        condition: str | None = None,
        values: Mapping[str, Value] | None = None,
    ) -> None:
        """Removes an item. A missing one is not an error."""
        await self._write("Delete", key, members(values, ConditionExpression=condition))

    @abc.abstractmethod
    async def _write(self, kind: str, key: Key, write: Members) -> None: ...
