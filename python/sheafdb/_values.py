"""Python values to and from the web API's typed attribute values.

A value is stored exactly, or else refused with an error that names its attribute.
"""

from __future__ import annotations

import array
import base64
import contextlib
import numbers
import re
from collections.abc import Mapping, Sequence, Set
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Union, cast

from ._arrays import Float32List, pack_array, pack_exactly, unpack_array, unpack_floats
from ._errors import InvalidArgumentError
from ._times import decode_time, encode_time

#: What a key can hold.
Scalar = Union[int, float, Decimal, str, bytes, bytearray, datetime, date]
#: What an attribute can hold.
Value = Union[None, bool, Scalar, Sequence[Any], Mapping[str, Any], Set[Any]]
#: An item's attributes, as read.
Item = dict[str, Any]
#: A value as the web API writes it, such as {"N": "1"}.
Typed = dict[str, Any]

# The server's limit on nested lists and maps.
_DOCUMENT_LEVELS = 32

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_SET_TAGS = {"S": "SS", "B": "BS", "N": "NS", "DEC": "NS"}


class DocumentList(list[Any]):
    """A list that is stored element by element, where a plain one would become an array."""


def encode_item(item: Mapping[str, Value]) -> dict[str, Typed]:
    return {_text("the name", name): encode(name, value) for name, value in item.items()}


def encode(name: str, value: object, level: int = 0) -> Typed:
    """`name` is for errors, and `level` counts the lists and maps around the value."""
    # The checks below are slow, and the commonest numbers need none of them.
    if type(value) is int or type(value) is float:
        return {"N": repr(value)}
    if isinstance(value, datetime) or (_kind(value) == "M" and cast(Any, value).ndim == 0):
        if (timestamp := encode_time(value)) is None:
            raise TypeError(
                f"{name!r} is {value!r}, and a timestamp is a whole number of nanoseconds in the "
                "years 1 to 9999; round it, or give None"
            )
        return {"TS": timestamp}
    plain = _from_numpy(name, value)
    if isinstance(plain, str):
        return {"S": _unicode(name, plain)}
    if isinstance(plain, bool):
        return {"BOOL": plain}
    if isinstance(plain, numbers.Integral):
        return {"N": str(int(plain))}
    if isinstance(plain, numbers.Real):
        return {"N": repr(_exact_float(name, plain))}
    if plain is None:
        return {"NULL": True}
    if isinstance(plain, Decimal):
        if not plain.is_finite():
            raise TypeError(f"{name!r} is {plain!r}, and a decimal is finite; give a float or None")
        return {"DEC": str(plain)}
    if isinstance(plain, date):
        return {"S": plain.isoformat()}
    if isinstance(plain, (bytes, bytearray, memoryview)):
        return {"B": _base64(plain)}
    if isinstance(plain, Set):
        return _encode_set(name, plain)
    if isinstance(plain, Mapping):
        return _encode_map(name, plain, level)
    if isinstance(plain, (Sequence, array.array)):
        return _encode_array(value, plain, level) or _encode_list(name, plain, level)
    raise _unstorable(name, value)


def _text(role: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{role} {name!r} is of type {type(name).__name__}; give a str")
    return _unicode(name, name)


def _unicode(name: str, text: str) -> str:
    if not text.isascii() and _SURROGATE.search(text):
        raise TypeError(f"{name!r} holds a lone surrogate, which UTF-8 lacks; store bytes")
    return text


def _base64(blob: bytes | bytearray | memoryview) -> str:
    return base64.b64encode(blob).decode()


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
        f"{name!r} is of type {type(value).__name__}, which Sheaf cannot store; use None or a "
        "bool, int, float, Decimal, str, bytes, date, datetime, list, dict or set"
    )


def _exact_float(name: str, number: Any) -> float:
    with contextlib.suppress(OverflowError):
        if float(number) == number or number != number:
            return float(number)
    raise TypeError(
        f"{name!r} holds {number!r}, which would be rounded as a 64-bit float; if that will do, "
        "convert it with float()"
    )


def _float_bytes(value: Any) -> int | None:
    """The size of an element, if the sequence's own type says that it holds floats."""
    if isinstance(value, Float32List):
        return 4
    if _kind(value) == "f":
        return int(value.dtype.itemsize)
    return int(value.itemsize) if getattr(value, "typecode", None) in ("f", "d") else None


def _encode_array(given: object, elements: Sequence[Any], level: int) -> Typed | None:
    """None unless the elements are numbers that one kind of array holds exactly."""
    # In a document a plain list is a list, so that each of its numbers keeps its type.
    is_typed = isinstance(given, (Float32List, array.array)) or _kind(given) not in (None, "O")
    if isinstance(given, DocumentList) or (level > 0 and not is_typed):
        return None
    types = set(map(type, elements))
    if not types <= {int, float}:
        elements = [
            each.tolist() if _kind(each) in ("i", "u", "f") and each.ndim == 0 else each
            for each in elements
        ]
        types = set(map(type, elements))
    if any(each is bool or not issubclass(each, numbers.Real) for each in types):
        return None
    float_bytes = _float_bytes(given)
    if float_bytes == 4 and (floats := pack_exactly(elements, "f")) is not None:
        return {"F32": _base64(floats)}
    are_ints = not float_bytes and all(issubclass(each, numbers.Integral) for each in types)
    blob = pack_array(elements, "q" if are_ints else "d")
    return None if blob is None else {"B": _base64(blob)}


def _encode_list(name: str, elements: Sequence[Any], level: int) -> Typed:
    _check_level(name, level)
    return {"L": [encode(name, element, level + 1) for element in elements]}


def _encode_map(name: str, entries: Mapping[Any, Any], level: int) -> Typed:
    _check_level(name, level)
    role = f"in {name!r}, the key"
    return {"M": {_text(role, key): encode(name, each, level + 1) for key, each in entries.items()}}


def _check_level(name: str, level: int) -> None:
    if level == _DOCUMENT_LEVELS:
        raise InvalidArgumentError(
            f"{name!r} nests lists and dicts deeper than the limit of {_DOCUMENT_LEVELS} levels, "
            "or holds itself; flatten it"
        )


def _encode_set(name: str, members: Set[Any]) -> Typed:
    tags, texts = set(), []
    for member in members:
        ((tag, text),) = encode(name, member).items()
        # A date would come back as text, and a tuple as bytes.
        tags.add(None if isinstance(member, (date, tuple)) else _SET_TAGS.get(tag))
        if tag == "N" and not (Decimal(text).is_finite() and Decimal(text) == _decode_number(text)):
            raise TypeError(
                f"the set {name!r} holds the float {text}, and a set's numbers are decimals; "
                "give a Decimal"
            )
        texts.append(text)
    if len(tags) != 1 or None in tags:
        raise TypeError(
            f"the set {name!r} must hold one or more strings, or numbers, or bytes, and nothing "
            "else; give a list"
        )
    return {cast(str, tags.pop()): texts}


def decode(name: str, typed: Typed, level: int = 0) -> Any:
    ((tag, value),) = typed.items()
    if tag in ("S", "BOOL"):
        return value
    if tag == "N":
        return _decode_number(value)
    if tag == "B":
        blob = base64.b64decode(value)
        return blob if (elements := unpack_array(blob)) is None else elements
    if tag == "TS":
        try:
            return decode_time(value)
        except OverflowError:
            raise ValueError(
                f"the timestamp {name!r} ({value}) is outside datetime's years; "
                "leave it out with `attributes`"
            ) from None
    if tag == "NULL":
        return None
    if tag == "DEC":
        return Decimal(value)
    if tag == "F32":
        return unpack_floats(base64.b64decode(value))
    if tag == "M":
        return {key: decode(name, each, level + 1) for key, each in value.items()}
    if tag == "L":
        elements = [decode(name, each, level + 1) for each in value]
        looks_like_array = level == 0 and all("N" in each for each in value)
        return DocumentList(elements) if looks_like_array else elements
    if tag == "SS":
        return set(value)
    if tag == "BS":
        return set(map(base64.b64decode, value))
    if tag == "NS":
        return {int(each) if each == int(each) else each for each in map(Decimal, value)}
    raise ValueError(f"the attribute {name!r} has the unknown type {tag}; upgrade sheafdb")


def _decode_number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)
