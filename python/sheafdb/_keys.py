"""The ways to name an item: by its key's values, or by its name. Only the server spells names."""

from __future__ import annotations

import re
from typing import NamedTuple, Union

from ._values import Scalar, Typed, encode

#: A name, the value of a table's only key, or a tuple of the key and the sorting key.
Key = Union[Scalar, tuple[Scalar], tuple[Scalar, Scalar]]

# No table escapes any of such a text, so as a table's only key it is its own name.
_ORDINARY = re.compile(r"(?!\.)[^\x00-\x1f\x7f/%\ufffe\uffff]+")


class Name(str):
    """An item's name, perhaps after its partition's path. It is never taken for a key's value."""


class Address(NamedTuple):
    #: From the table: empty, or ending in a slash.
    partition: str
    #: As a request gives it: a name, or the key's values.
    key: str | list[Typed]


def is_ordinary(text: str) -> bool:
    return _ORDINARY.fullmatch(text) is not None


def as_name(text: str) -> str:
    """Marks a name that, as a plain str, could be taken for another item's key."""
    return text if is_ordinary(text) else Name(text)


def address_of_name(name: str) -> Address:
    """A slash that ends no partition stays in the name, where it is refused."""
    *directories, last = name.split("/")
    if not all("=" in directory for directory in directories):
        return Address("", name)
    return Address(name.removesuffix(last), last)


def address_of_values(key: Key) -> Address:
    values = key if isinstance(key, tuple) else (key,)
    if len(values) not in (1, 2):
        raise TypeError(f"the key {key!r} has {len(values)} parts; give a key and a sorting key")
    return Address("", [encode_key("key", value) for value in values])


def encode_key(role: str, value: object) -> Typed:
    typed = encode(role, value)
    is_array = "B" in typed and not isinstance(value, (bytes, bytearray, memoryview))
    if is_array or not typed.keys() <= {"S", "B", "N", "DEC", "TS", "BOOL"}:
        raise TypeError(
            f"the {role} {value!r} is of type {type(value).__name__}; give a str, bytes, int, "
            "float, Decimal, datetime or date, and a key with its sorting key as a tuple"
        )
    return typed


def encode_group(group: Scalar) -> str | Typed:
    # From plain text the server drops a last period, and it takes "" for the whole table.
    if isinstance(group, str) and group and not group.endswith("."):
        return group
    return encode_key("group", group)


def encode_bound(role: str, bound: Scalar | None) -> str | Typed | None:
    return bound if bound is None or isinstance(bound, str) else encode_key(role, bound)
