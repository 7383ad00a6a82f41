"""A Feast project whose online store is sheafdb's."""

from datetime import UTC, datetime

import feast.types
import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType

NOW = datetime.now(UTC)
DRIVER = Entity(name="driver", value_type=ValueType.INT64)


def open_store(folder, project, registry=None, **settings):
    return FeatureStore(
        config=RepoConfig(
            project=project,
            provider="local",
            registry={"path": str(folder / "registry.db"), **(registry or {})},
            online_store={"type": "sheafdb.feast.SheafOnlineStore", **settings},
            entity_key_serialization_version=3,
            repo_path=folder,
        )
    )


def view(name, types, entities=(DRIVER,), **options):
    source = FileSource(
        name="events", path="unread.parquet", timestamp_field="at", created_timestamp_column="made"
    )
    keys = {ValueType.INT64: "Int64", ValueType.STRING: "String"}
    fields = {it.join_key: getattr(feast.types, keys[it.value_type]) for it in entities} | types
    schema = [Field(name=column, dtype=kind) for column, kind in fields.items()]
    return FeatureView(name=name, entities=list(entities), schema=schema, source=source, **options)


def events(*rows):
    return pd.DataFrame([{"at": NOW, "made": NOW, **row} for row in rows])


def served(store, feature, *drivers):
    response = store.get_online_features([feature], {"driver": list(drivers)})
    return response.to_dict()[feature.partition(":")[2]]
