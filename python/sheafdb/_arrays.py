"""Sequences of numbers to and from V3IO's array blobs and packed 32-bit floats."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

# Magic number, version, bytes of elements, element type.
_HEADER = struct.Struct("<4I")
_START = (11223344, 1)
_ELEMENT_TYPES = {"q": 259, "d": 261}


class Float32List(list[float]):
    """Stored 32-bit floats. They are written back as such, unless that would round one."""


def pack_array(elements: Sequence[Any], code: str) -> bytes | None:
    """An array of ints ("q") or doubles ("d"), or None if that would change an element."""
    packed = pack_exactly(elements, code)
    if packed is None:
        return None
    return _HEADER.pack(*_START, len(packed), _ELEMENT_TYPES[code]) + packed


def pack_exactly(elements: Sequence[Any], code: str) -> bytes | None:
    layout = f"<{len(elements)}{code}"
    try:
        packed = struct.pack(layout, *elements)
    except (struct.error, OverflowError):
        return None
    stored = struct.unpack(layout, packed)
    if stored == tuple(elements) or all(a == b or a != a for a, b in zip(stored, elements)):
        return packed
    return None


def unpack_array(blob: bytes) -> list[float] | None:
    """None for a blob that is no array."""
    if len(blob) >= _HEADER.size:
        magic, version, size, element_type = _HEADER.unpack_from(blob)
        if (magic, version) == _START and size == len(blob) - _HEADER.size and size % 8 == 0:
            for code, each in _ELEMENT_TYPES.items():
                if each == element_type:
                    return list(struct.unpack_from(f"<{size // 8}{code}", blob, _HEADER.size))
    return None


def unpack_floats(packed: bytes) -> Float32List:
    return Float32List(struct.unpack(f"<{len(packed) // 4}f", packed))
