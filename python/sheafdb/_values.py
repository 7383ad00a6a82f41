"""Python values to and from the web API's typed attribute values.

A value is stored exactly, or else refused with a TypeError that names its attribute.
"""

from __future__ import annotations

import array
import base64
import contextlib
import numbers
import re
import struct
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Union, cast

from ._times import decode_time, encode_time

#: What an attribute can hold. A sequence of numbers is stored as an array.
Value = Union[bool, int, float, str, bytes, bytearray, datetime, Sequence[float]]
#: An item's attributes, as read.
Item = dict[str, Any]

_SURROGATE = re.compile(r"[\ud800-\udfff]")

# Magic number, version, bytes of elements, element type.
_ARRAY_HEADER = struct.Struct("<4I")
_ARRAY_START = (11223344, 1)
_INTS, _DOUBLES = 259, 261
_ELEMENT_FORMATS = {_INTS: "q", _DOUBLES: "d"}


def encode_item(item: Mapping[str, Value]) -> dict[str, Any]:
    return {name: _encode(name, value) for name, value in item.items()}


def decode_item(item: Mapping[str, Any]) -> Item:
    return {name: _decode(name, value) for name, value in item.items()}


def _encode(name: str, value: object) -> dict[str, Any]:
    if not isinstance(name, str):
        raise TypeError(f"the name {name!r} is of type {type(name).__name__}; give a str")
    if isinstance(value, datetime) or (_kind(value) == "M" and cast(Any, value).ndim == 0):
        if (timestamp := encode_time(value)) is None:
            raise TypeError(
                f"{name!r} is {value!r}, and a timestamp is a whole number of nanoseconds in the "
                "years 1 to 9999; round it, or leave it out"
            )
        return {"TS": timestamp}
    plain = _from_numpy(name, value)
    if isinstance(plain, str):
        if not plain.isascii() and _SURROGATE.search(plain):
            raise TypeError(f"{name!r} holds a lone surrogate, which UTF-8 lacks; store bytes")
        return {"S": plain}
    if isinstance(plain, bool):
        return {"BOOL": plain}
    if isinstance(plain, numbers.Integral):
        return {"N": str(int(plain))}
    if isinstance(plain, numbers.Real):
        return {"N": repr(_exact_float(name, plain))}
    if isinstance(plain, (bytes, bytearray, memoryview)):
        return {"B": base64.b64encode(plain).decode()}
    if isinstance(plain, (Sequence, array.array)):
        doubles = _kind(value) == "f" or getattr(value, "typecode", None) in ("f", "d")
        return {"B": base64.b64encode(_pack_array(name, plain, doubles)).decode()}
    raise _unstorable(name, value)


def _kind(value: object) -> str | None:
    """NumPy's letter for the type of one of its scalars or arrays."""
    return getattr(getattr(value, "dtype", None), "kind", None)


def _from_numpy(name: str, value: Any) -> Any:
    if (kind := _kind(value)) is None:
        return value
    # Durations and times would become integers, and lose their unit.
    if kind not in "biufSUO":
        raise _unstorable(name, value)
    return value.tolist()


def _unstorable(name: str, value: object) -> TypeError:
    return TypeError(
        f"{name!r} is of type {type(value).__name__}, which Sheaf cannot store; leave it out, or "
        "use a bool, int, float, str, bytes, datetime or list of numbers"
    )


def _exact_float(name: str, number: Any) -> float:
    with contextlib.suppress(OverflowError):
        if float(number) == number or number != number:
            return float(number)
    raise TypeError(
        f"{name!r} holds {number!r}, which would be rounded as a 64-bit float; if that will do, "
        "convert it with float()"
    )


def _pack_array(name: str, given: Sequence[Any], doubles: bool) -> bytes:
    """An array of doubles if `doubles` or any element is no integer, and otherwise of ints."""
    elements, types = given, set(map(type, given))
    if not types <= {int, float}:
        elements = [_from_numpy(name, element) for element in given]
        types = set(map(type, elements))
    for each in types:
        if each is bool or not issubclass(each, numbers.Real):
            raise TypeError(
                f"the array {name!r} holds a value of type {each.__name__}, and may hold only ints "
                "and floats; convert its elements"
            )
    doubles = doubles or not all(issubclass(each, numbers.Integral) for each in types)
    if doubles and types != {float}:
        elements = [_exact_float(name, element) for element in elements]
    kind = _DOUBLES if doubles else _INTS
    try:
        packed = struct.pack(f"<{len(elements)}{_ELEMENT_FORMATS[kind]}", *elements)
    except struct.error as error:
        raise TypeError(
            f"the array {name!r} holds an int past 64 bits; store it as text"
        ) from error
    return _ARRAY_HEADER.pack(*_ARRAY_START, len(packed), kind) + packed


def _decode(name: str, typed: Mapping[str, Any]) -> Any:
    ((tag, value),) = typed.items()
    if tag in ("S", "BOOL"):
        return value
    if tag == "N":
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if tag == "B":
        return _decode_blob(base64.b64decode(value))
    if tag == "TS":
        try:
            return decode_time(value)
        except OverflowError:
            raise ValueError(
                f"the timestamp {name!r} ({value}) is outside datetime's years; "
                "leave it out with `attributes`"
            ) from None
    raise ValueError(f"the attribute {name!r} has the unknown type {tag}; upgrade sheafdb")


def _decode_blob(blob: bytes) -> bytes | list[float]:
    if len(blob) >= _ARRAY_HEADER.size:
        magic, version, size, kind = _ARRAY_HEADER.unpack_from(blob)
        fits = size == len(blob) - _ARRAY_HEADER.size and size % 8 == 0
        if (magic, version) == _ARRAY_START and fits and kind in _ELEMENT_FORMATS:
            layout = f"<{size // 8}{_ELEMENT_FORMATS[kind]}"
            return list(struct.unpack_from(layout, blob, _ARRAY_HEADER.size))
    return blob
