"""Python values to and from the web API's typed attribute values."""

from __future__ import annotations

import array
import base64
import numbers
import struct
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Union, cast

#: What an attribute can hold. A sequence of numbers is stored as an array.
Value = Union[bool, int, float, str, bytes, bytearray, datetime, Sequence[float]]
#: An item's attributes, as read.
Item = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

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
    if (kind := getattr(getattr(value, "dtype", None), "kind", None)) is not None:
        # NumPy's. Its durations pass for integers, and would lose their unit.
        if kind not in "biufSUO":
            raise _unstorable(name, value)
        value = cast(Any, value).tolist()
    if isinstance(value, str):
        return {"S": value}
    if isinstance(value, bool):
        return {"BOOL": value}
    if isinstance(value, numbers.Integral):
        return {"N": str(int(value))}
    if isinstance(value, numbers.Real):
        return {"N": repr(float(value))}
    # pandas' NaT is a datetime that differs from itself.
    if isinstance(value, datetime) and value == value:
        # Through the base class, since pandas' own method refuses a naive time.
        moment = datetime.combine(value.date(), value.timetz())
        elapsed = (moment if moment.utcoffset() is not None else moment.astimezone()) - _EPOCH
        return {"TS": f"{elapsed // timedelta(seconds=1)}:{elapsed.microseconds * 1000}"}
    if isinstance(value, (bytes, bytearray, memoryview)):
        return {"B": base64.b64encode(value).decode()}
    if isinstance(value, (Sequence, array.array)):
        return {"B": base64.b64encode(_pack_array(name, value)).decode()}
    raise _unstorable(name, value)


def _unstorable(name: str, value: object) -> TypeError:
    return TypeError(
        f"{name!r} is of type {type(value).__name__}, which Sheaf cannot store; leave it out, or "
        "use a bool, int, float, str, bytes, datetime or list of numbers"
    )


def _pack_array(name: str, elements: Sequence[Any]) -> bytes:
    if isinstance(elements, array.array):
        integral = elements.typecode not in "fd"
    else:
        integral = all(isinstance(element, numbers.Integral) for element in elements)
    kind = _INTS if integral else _DOUBLES
    try:
        packed = struct.pack(f"<{len(elements)}{_ELEMENT_FORMATS[kind]}", *elements)
    except struct.error as error:
        raise TypeError(f"the array {name!r} may hold only floats and 64-bit ints") from error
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
        seconds, nanos = map(int, value.split(":"))
        try:
            # Rounded, because the V3IO SDK derives its nanoseconds from a float.
            return _EPOCH + timedelta(seconds=seconds, microseconds=(nanos + 500) // 1000)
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
