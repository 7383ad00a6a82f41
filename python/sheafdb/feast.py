"""An online store for Feast. It needs `sheafdb[feast]`; docs/guides/feast.md is its manual."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal, Optional

from feast import utils
from feast.infra.online_stores.online_store import OnlineStore
from feast.infra.supported_async_methods import SupportedAsyncMethods
from feast.protos.feast.types.Value_pb2 import Value
from feast.repo_config import FeastConfigBaseModel
from pydantic import Field

from ._asyncio_driver import AsyncioTransport
from ._blocking_driver import BlockingTransport, run
from ._endpoint import Endpoint
from ._feast_response import add_features
from ._feast_rows import (
    EPOCH,
    MICROSECOND,
    Event,
    ViewRows,
    escaped,
    event_time,
    item_names,
    project_directory,
)
from ._transport import Transport

__all__ = ["SheafOnlineStore", "SheafOnlineStoreConfig"]

_Features = tuple[Optional[datetime], Optional[dict[str, Any]]]
_Progress = Optional[Callable[[int], Any]]

_VIEWS_AT_ONCE = 16


class SheafOnlineStoreConfig(FeastConfigBaseModel):  # type: ignore[misc]
    """The `online_store` section of feature_store.yaml."""

    type: Literal["sheafdb.feast.SheafOnlineStore"] = "sheafdb.feast.SheafOnlineStore"
    #: These five are as in `AsyncClient`.
    endpoint: str | None = None
    access_key: str | None = Field(default=None, repr=False)
    timeout: float = Field(default=60.0, gt=0)
    retry_for: float = Field(default=120.0, ge=0)
    max_connections: int = Field(default=100, gt=0)
    container: str = "bigdata"
    #: Each project owns a directory below it. It is never the root, where others' tables lie.
    path: str = Field(default="feast", pattern="[^/]")
    #: Whether the server frees a row once it has outlived the ttl that its view had at the write.
    delete_expired: bool = False


class SheafOnlineStore(OnlineStore):  # type: ignore[misc]
    """Keeps each entity's latest features. Feast makes one from the configuration, and calls it."""

    def __init__(self) -> None:
        self._transports: dict[type[Transport], Transport] = {}

    @property
    def async_supported(self) -> Any:
        return SupportedAsyncMethods(read=True, write=True)

    def update(
        self,
        config: Any,
        tables_to_delete: Sequence[Any],
        tables_to_keep: Sequence[Any],
        entities_to_delete: Sequence[Any],
        entities_to_keep: Sequence[Any],
        partial: bool,
    ) -> None:
        transport = self._blocking(config)
        for view in tables_to_delete:
            run(ViewRows(transport, config, view).directory.drop(missing_ok=True))
        # The first write would make the table too, but a wrong setting should fail `feast apply`.
        for view in tables_to_keep:
            run(ViewRows(transport, config, view).directory.set_time_to_live(None))

    def teardown(self, config: Any, tables: Sequence[Any], entities: Sequence[Any]) -> None:
        """Drops the whole project, since `tables` lacks its stream and on-demand views."""
        run(project_directory(self._blocking(config), config).drop(missing_ok=True))

    async def close(self) -> None:
        for transport in self._transports.values():
            transport.close()

    def online_write_batch(
        self, config: Any, table: Any, data: Sequence[Event], progress: _Progress
    ) -> None:
        run(ViewRows(self._blocking(config), config, table).write(data, progress))

    async def online_write_batch_async(
        self, config: Any, table: Any, data: Sequence[Event], progress: _Progress
    ) -> None:
        await ViewRows(self._asyncio(config), config, table).write(data, progress)

    def online_read(
        self,
        config: Any,
        table: Any,
        entity_keys: Sequence[Any],
        requested_features: Sequence[str] | None = None,
    ) -> list[_Features]:
        return run(_read(self._blocking(config), config, table, entity_keys, requested_features))

    async def online_read_async(
        self,
        config: Any,
        table: Any,
        entity_keys: Sequence[Any],
        requested_features: Sequence[str] | None = None,
    ) -> list[_Features]:
        return await _read(self._asyncio(config), config, table, entity_keys, requested_features)

    # Feast's `get_online_features` lets a store replace these three.

    def _read_features_per_fv(self, config: Any, *request: Any) -> None:
        run(_respond(self._blocking(config), config, *request))

    async def _read_features_per_fv_async(self, config: Any, *request: Any) -> None:
        await _respond(self._asyncio(config), config, *request)

    def _is_versioned_read_supported(self) -> bool:
        return True

    def _blocking(self, config: Any) -> Transport:
        if BlockingTransport not in self._transports:
            self._transports[BlockingTransport] = BlockingTransport(_endpoint(config))
        return self._transports[BlockingTransport]

    def _asyncio(self, config: Any) -> Transport:
        if AsyncioTransport not in self._transports:
            most = config.online_store.max_connections
            self._transports[AsyncioTransport] = AsyncioTransport(_endpoint(config), most)
        return self._transports[AsyncioTransport]


def _endpoint(config: Any) -> Endpoint:
    given = config.online_store
    return Endpoint(given.endpoint, given.access_key, given.timeout, given.retry_for, None)


async def _read(
    transport: Transport,
    config: Any,
    view: Any,
    entity_keys: Sequence[Any],
    features: Sequence[str] | None,
) -> list[_Features]:
    features = features or [feature.name for feature in view.features]
    stored = ViewRows(transport, config, view)
    rows = await stored.read(item_names(config, entity_keys), features)
    oldest = stored.oldest_live_event()
    found: list[_Features] = []
    for row in rows:
        values = None
        if row and event_time(row) >= oldest:
            values = {
                feature: Value.FromString(base64.b64decode(cell["B"]))
                for feature in features
                if (cell := row.get(escaped(feature)))
            }
        found.append((EPOCH + event_time(row) * MICROSECOND if row else None, values))
    return found


class _Entities:
    """The distinct entities that a request names for a view."""

    def __init__(self, config: Any, view: Any, values: Any, join_keys: Any) -> None:
        distinct, positions, count = utils._get_unique_entities(view, values, join_keys)
        self.names = item_names(config, utils._get_entity_key_protos(distinct))
        #: For each of the request's rows, its index in `names`.
        self.order = [0] * count
        for index, its_positions in enumerate(positions):
            for position in its_positions:
                self.order[position] = index


async def _respond(
    transport: Transport,
    config: Any,
    features_by_view: Sequence[tuple[Any, list[str]]],
    join_key_values: Any,
    join_keys: Any,
    response: Any,
    full_names: bool,
    with_versions: bool,
) -> None:
    """Reads all views at once, with a request for each."""
    # Views of the same entities share the work of naming them.
    known: dict[object, _Entities] = {}
    reads = []
    for view, features in features_by_view:
        kind = tuple(view.entities), frozenset(view.projection.join_key_map.items())
        if kind not in known:
            known[kind] = _Entities(config, view, join_key_values, join_keys)
        reads.append((view, features, ViewRows(transport, config, view), known[kind]))

    fetches = (stored.read(entities.names, features) for _, features, stored, entities in reads)
    if len(reads) == 1:
        fetched = [await next(fetches)]
    else:
        fetched = [rows async for rows in transport.in_parallel(fetches, _VIEWS_AT_ONCE)]

    for (view, features, stored, entities), rows in zip(reads, fetched):
        # With no features, this adds only what Feast says about the view itself.
        utils._populate_response_from_feature_data(
            [], [], (), response, False, view, 0, with_versions
        )
        prefix = f"{view.projection.name_to_use()}__" if full_names else ""
        response.metadata.feature_names.val.extend(prefix + feature for feature in features)
        in_order = [rows[index] for index in entities.order]
        add_features(response, view.name, features, in_order, stored.oldest_live_event())
