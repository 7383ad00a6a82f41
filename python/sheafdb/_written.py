"""What a transaction has written to one table, and what that means for its later reads."""

from __future__ import annotations

import base64
from collections.abc import Hashable
from decimal import Decimal
from itertools import takewhile
from typing import Any, NamedTuple

from ._context import TableContext
from ._errors import ReadAfterWriteError
from ._keys import Address, Key, encode_key, is_ordinary
from ._requests import Members
from ._values import Scalar, Typed


class _Write(NamedTuple):
    key: Key
    address: Address
    kind: str
    members: Members


class Written:
    """Only the server knows which name a key's values have. So where a name and values might mean
    one item, a read is refused rather than answered from before the write.
    """

    def __init__(self, context: TableContext) -> None:
        self._context = context
        self._last: dict[Hashable, _Write] = {}
        # One write for each partition and way of naming an item.
        self._by_form: dict[str, dict[Hashable, _Write]] = {}

    def add(self, key: Key, address: Address, kind: str, members: Members) -> None:
        write = _Write(key, address, kind, members)
        self._last[_identity(address)] = write
        self._by_form.setdefault(address.partition, {})[_form(address)] = write

    def holds(self, address: Address) -> bool:
        for form, write in self._by_form.get(address.partition, {}).items():
            if _may_coincide(form, _form(address)):
                raise _read_after_write(write.key, ", or give all keys as values of the same types")
        return _identity(address) in self._last

    async def item(self, address: Address, wanted: str | None) -> Members | None:
        """The encoded item that the transaction leaves, where that needs no server to tell."""
        write = self._last[_identity(address)]
        if write.kind == "Delete":
            return None
        asked = {name.strip() for name in (wanted or "*").split(",")}
        merged = write.members.get("UpdateMode") == "CreateOrReplaceAttributes"
        if write.kind != "Put" or merged or any(name.startswith(("__", "**")) for name in asked):
            raise _read_after_write(write.key)
        item = write.members["Item"]
        if not asked <= item.keys():
            item = {**item, **await self._key_attributes(write)}
        return {
            name: value
            for name, value in item.items()
            if name in asked or ("*" in asked and not name.startswith("__"))
        }

    async def check_scan(self, group: Scalar, start: Scalar | None, end: Scalar | None) -> None:
        """Raises if the range may hold an item that was written."""
        for write in self._last.values():
            partition, key = write.address
            if partition:
                continue
            if not isinstance(key, str):
                overlaps = _values_overlap(key, group, start, end)
            elif await self._context.declaration():
                overlaps = True
            else:
                overlaps = _name_overlaps(key, group, start, end)
            if overlaps:
                raise _read_after_write(write.key)

    async def _key_attributes(self, write: _Write) -> Members:
        """Those that the server adds to an item, unless it is put by name in a named table."""
        partition, key = write.address
        table = (
            await self._context.declaration()
            if isinstance(key, str)
            else await self._context.definition()
        )
        if not table or not table.key:
            return {}
        columns = [column for column in (table.key, table.sorting_key) if column]
        item = write.members["Item"]
        if isinstance(key, str):
            # If the item's own keys contradict its name, the commit fails.
            is_its_name = is_ordinary(key) and [each.type for each in columns] == ["string"]
            key = [{"S": key}] if is_its_name else [item[n] for n, _ in columns if n in item]
        stored = {name: _as_stored(kind, typed) for (name, kind), typed in zip(columns, key)}
        # Only the server reads the values that a name or a partition's path spells.
        directories = reversed(f"{table.path}/{partition}".rstrip("/").split("/"))
        levels = {each.partition("=")[0] for each in takewhile(lambda d: "=" in d, directories)}
        if len(key) < len(columns) or None in stored.values() or not levels <= item.keys():
            raise _read_after_write(write.key, ", or put its keys and partition values in the item")
        return stored


def _as_stored(key_type: str, typed: Typed) -> Typed | None:
    """None for text that the server reads as another type."""
    ((tag, text),) = typed.items()
    if tag == "S" and key_type not in ("string", "date"):
        return None
    if tag not in ("N", "DEC"):
        return typed
    if key_type == "long":
        return {"N": str(int(Decimal(text)))}
    return {"N": repr(float(text))} if key_type == "double" else {"DEC": text}


def _form(address: Address) -> Hashable:
    """Addresses of one form mean one item only if their identities are equal."""
    _, key = _identity(address)
    if isinstance(key, str):
        return "ordinary" if is_ordinary(key) else "name"
    return tuple(map(type, key))


def _may_coincide(form: Hashable, other: Hashable) -> bool:
    # No other text, as a name or as a table's only key, leads to the item of an ordinary one.
    return form != other and {form, other} not in ({"ordinary", "name"}, {"ordinary", (str,)})


def _identity(address: Address) -> tuple[str, Any]:
    partition, key = address
    if isinstance(key, str):
        return partition, key
    values = tuple(map(_comparable, key))
    is_its_name = len(values) == 1 and isinstance(values[0], str) and is_ordinary(values[0])
    return partition, values[0] if is_its_name else values


def _comparable(typed: Typed) -> Any:
    """Compares as keys do: numbers of all types by value."""
    ((tag, content),) = typed.items()
    if tag in ("N", "DEC"):
        return Decimal(content)
    if tag == "TS":
        return tuple(map(int, content.split(":")))
    return base64.b64decode(content) if tag == "B" else content


def _values_overlap(
    key: list[Typed], group: Scalar, start: Scalar | None, end: Scalar | None
) -> bool:
    def order(part: Typed, given: Scalar | None) -> int | None:
        """None where only the server can tell, as for text that it reads as a number."""
        if given is None or given == "":
            return None
        a, b = _comparable(part), _comparable(encode_key("bound", given))
        return (a > b) - (a < b) if type(a) is type(b) and a == a and b == b else None

    if order(key[0], group) not in (0, None):
        return False
    return len(key) == 1 or (order(key[1], start) != -1 and order(key[1], end) not in (0, 1))


def _name_overlaps(name: str, group: Scalar, start: Scalar | None, end: Scalar | None) -> bool:
    """For a named table, whose names are in text order."""
    low, high = ("" if bound is None else bound for bound in (start, end))
    if not (isinstance(group, str) and isinstance(low, str) and isinstance(high, str)):
        return True
    sorting_key = name[len(group) + 1 :]
    in_group = name == group or name.startswith(group + ".")
    return in_group and low <= sorting_key and (not high or sorting_key < high)


def _read_after_write(key: Key, other_remedy: str = "") -> ReadAfterWriteError:
    return ReadAfterWriteError(
        f"this transaction has written {key!r}, and the result is unknown until it commits; "
        f"read before writing{other_remedy}"
    )
