"""How a feature view lies in a table: an item for each entity, an attribute for each feature.

A feature is a blob that holds Feast's own `Value` message, so every type is kept exactly, and a
response can be put together without looking into a value.
"""

from __future__ import annotations

import base64
import functools
import hashlib
import json
import math
import time
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Optional

from feast.infra.key_encoding_utils import serialize_entity_key
from feast.infra.online_stores.helpers import compute_versioned_name

from ._errors import (
    ConditionFailedError,
    InvalidArgumentError,
    TooLargeError,
    error_from,
    is_error,
)
from ._items import NAME_BYTES, Items
from ._table import AsyncTable
from ._transport import REQUEST_BYTES, REQUEST_ENTRIES, Effect, Transport, to_json
from ._values import Typed

#: What Feast writes: an entity's key, its features, the event's time, and when it was recorded.
Event = tuple[Any, dict[str, Any], datetime, Optional[datetime]]
#: An item as the server sends it.
Row = dict[str, Typed]

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)

# Both count microseconds since 1970. No feature's attribute starts with an underscore.
_EVENT, _CREATED = "_event", "_created"
_NEVER_CREATED = -(2**62)
# A comparison with a missing attribute is false, so this holds for a new entity.
_IS_NOT_OLDER = f"NOT ({_EVENT} > :e OR ({_EVENT} == :e AND {_CREATED} > :c))"

_ENVELOPE = b'{"Operations":[%b]}'
# Larger requests are no faster, and make readers wait longer.
_WRITE_BYTES = 1024 * 1024


@functools.lru_cache(maxsize=65_536)
def escaped(name: str) -> str:
    """The attribute or directory for one of Feast's names, which may hold any character."""
    text = urllib.parse.quote(name, safe="").replace(".", "%2E").replace("~", "%7E")
    return _fitting("%5F" + text[1:] if text.startswith("_") else text)


def _fitting(name: str) -> str:
    return name if len(name) <= NAME_BYTES else "~" + hashlib.sha256(name.encode()).hexdigest()


def item_names(config: Any, entity_keys: Sequence[Any]) -> list[str]:
    """None holds a period, so each entity is a row group of its own."""
    version = config.entity_key_serialization_version
    return [
        _fitting(base64.urlsafe_b64encode(serialize_entity_key(key, version)).decode().rstrip("="))
        for key in entity_keys
    ]


def event_time(row: Row) -> int:
    return int(row[_EVENT]["N"])


def project_directory(transport: Transport, config: Any) -> AsyncTable:
    settings = config.online_store
    return AsyncTable(transport, settings.container, f"{settings.path}/{escaped(config.project)}")


class ViewRows:
    """The rows of one feature view."""

    def __init__(self, transport: Transport, config: Any, view: Any) -> None:
        self._transport, self._config = transport, config
        self._ttl: int = (getattr(view, "ttl", None) or timedelta()) // MICROSECOND
        project = project_directory(transport, config)
        #: Later versions lie below the first, so that one drop frees them all.
        self.directory = AsyncTable(
            transport, project.container, f"{project.path}/{escaped(view.name)}"
        )
        has_versions = getattr(config.registry, "enable_online_feature_view_versioning", False)
        version = compute_versioned_name(view, has_versions).removeprefix(view.name).lstrip("_")
        self._table = AsyncTable(transport, project.container, f"{self.directory.path}/{version}")

    def oldest_live_event(self) -> float:
        """The time before which an event has outlived the view's ttl."""
        return time.time_ns() // 1000 - self._ttl if self._ttl > 0 else -math.inf

    async def read(self, names: list[str], features: Sequence[str]) -> list[Row | None]:
        """Expired rows come too."""
        wanted = ",".join([_EVENT, *map(escaped, features)])
        return await Items(self._transport, self._table).get_typed(names, wanted)

    async def write(self, events: Sequence[Event], progress: Callable[[int], Any] | None) -> None:
        """Keeps each entity's latest event, and of two with the same times the one written last."""
        url = self._table._url
        operations = await self._transport.compute(lambda: self._operations(events))
        for part in _requests(operations):
            # The condition makes a repeat harmless.
            body = _ENVELOPE % b",".join(part)
            reply = await self._transport.send("BatchWriteItem", url, body, Effect.IDEMPOTENT_WRITE)
            for result in filter(is_error, json.loads(reply)["Results"]):
                error = error_from(result, f"BatchWriteItem {url}")
                if not isinstance(error, ConditionFailedError):
                    raise error
            if progress:
                progress(len(part))

    def _operations(self, events: Sequence[Event]) -> list[bytes]:
        names = item_names(self._config, [event[0] for event in events])
        frees_rows = self._config.online_store.delete_expired and self._ttl > 0
        oldest = self.oldest_live_event()
        operations = []
        for name, (_, features, happened, recorded) in zip(names, events):
            if (event := _microseconds(happened)) is None:
                raise InvalidArgumentError(
                    f"{self._table._url}: a row has no event timestamp; give it one, or drop it"
                )
            created = _microseconds(recorded)
            times = {"N": str(event)}, {"N": str(_NEVER_CREATED if created is None else created)}
            item = {
                escaped(feature): {"B": base64.b64encode(value.SerializeToString()).decode()}
                for feature, value in features.items()
            }
            item[_EVENT], item[_CREATED] = times
            put = {
                "Key": name,
                "Item": item,
                "ConditionExpression": _IS_NOT_OLDER,
                "ExpressionValues": dict(zip("ec", times)),
                "TimeToLive": _seconds_to_live(event - oldest) if frees_rows else 0,
            }
            operations.append(to_json({"Put": put}))
            if len(operations[-1]) > REQUEST_BYTES - len(_ENVELOPE):
                raise TooLargeError(
                    f"{self._table._url}: an entity's features take {len(operations[-1]):,} bytes "
                    f"in a request and the limit is {REQUEST_BYTES:,}; split the view"
                )
        return operations


def _microseconds(moment: datetime | None) -> int | None:
    """None for pandas' NaT too. Feast defines a naive time as UTC."""
    if moment is None or moment != moment:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or timezone.utc) - EPOCH) // MICROSECOND


def _seconds_to_live(microseconds: float) -> int:
    """0 is never, which also stands for a time beyond the server's 100 years."""
    seconds = max(math.ceil(microseconds / 1e6), 1)
    return seconds if seconds <= 100 * 365 * 86_400 else 0


def _requests(operations: list[bytes]) -> Iterator[list[bytes]]:
    part: list[bytes] = []
    size = 0
    for operation in operations:
        if part and (len(part) == REQUEST_ENTRIES or size + len(operation) > _WRITE_BYTES):
            yield part
            part, size = [], 0
        part.append(operation)
        size += len(operation)
    if part:
        yield part
