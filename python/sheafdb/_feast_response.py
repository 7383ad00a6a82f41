"""Puts stored rows into Feast's response, with no Python object for a `Value`.

Feast's own way parses each value and then copies it, which is most of the time of a read. Stored
values are in protobuf's wire format already, so here each feature's are joined and parsed at once.
"""

from __future__ import annotations

import functools
from binascii import a2b_base64
from collections.abc import Sequence
from typing import Any

from feast.metrics import track_feature_statuses
from feast.protos.feast.serving.ServingService_pb2 import FieldStatus, GetOnlineFeaturesResponse

from ._feast_rows import Row, escaped, event_time

_Vector = GetOnlineFeaturesResponse.FeatureVector
_PRESENT, _NOT_FOUND = FieldStatus.PRESENT, FieldStatus.NOT_FOUND
_EXPIRED = FieldStatus.OUTSIDE_MAX_AGE
_NULL = {"B": ""}


def add_features(
    response: Any, view: str, features: Sequence[str], rows: Sequence[Row | None], oldest: float
) -> None:
    """Adds each feature's vector, with an entry for each row. Events before `oldest` are null."""
    times = _Vector()
    live: list[Row] = []
    # What each row gives for a feature that it does not serve.
    otherwise = []
    for row in rows:
        event = event_time(row) if row else 0
        times.event_timestamps.add(seconds=event // 1_000_000, nanos=event % 1_000_000 * 1000)
        live.append(row if row and event >= oldest else {})
        otherwise.append(_EXPIRED if row and event < oldest else _NOT_FOUND)
    encoded_times = times.SerializeToString()

    all_present = bytes([_PRESENT]) * len(rows)
    present = 0
    for attribute in map(escaped, features):
        cells = [row.get(attribute, _NULL) for row in live]
        statuses = all_present
        if _NULL in cells:
            statuses = bytes(
                it if cell is _NULL else _PRESENT for cell, it in zip(cells, otherwise)
            )
        present += statuses.count(_PRESENT)
        values = [a2b_base64(cell["B"]) for cell in cells]
        parts = [_value_header(len(value)) + value for value in values]
        parts += _header(_Vector.STATUSES_FIELD_NUMBER, len(statuses)), statuses, encoded_times
        response.results.add().MergeFromString(b"".join(parts))

    expired = otherwise.count(_EXPIRED) * len(features)
    track_feature_statuses(view, present, len(rows) * len(features) - present - expired, expired)


def _header(field: int, size: int) -> bytes:
    """What precedes `size` bytes of a field whose number is below 16."""
    header = bytearray([field << 3 | 2])
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    header.append(size)
    return bytes(header)


@functools.lru_cache(maxsize=4096)
def _value_header(size: int) -> bytes:
    return _header(_Vector.VALUES_FIELD_NUMBER, size)
