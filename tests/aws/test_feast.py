"""Feast, with Sheaf as its DynamoDB online store."""

import asyncio
from datetime import UTC, datetime, timedelta

import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType
from feast.types import Array, Float64, Int64

DRIVERS = 250  # More than a batch of either kind holds.


def test_features_are_materialized_served_and_torn_down(endpoint, client, tmp_path):
    now = datetime.now(UTC)
    history = pd.DataFrame(
        {"driver": n, "trips": n + age, "route": [n / 4, 0.1], "at": now - timedelta(hours=age)}
        for n in range(DRIVERS)
        for age in (1, 2)
    )
    history.to_parquet(tmp_path / "history.parquet")
    driver = Entity(name="driver", value_type=ValueType.INT64)
    view = FeatureView(
        name="stats",
        entities=[driver],
        schema=[Field(name="trips", dtype=Int64), Field(name="route", dtype=Array(Float64))],
        source=FileSource(path=str(tmp_path / "history.parquet"), timestamp_field="at"),
    )
    online = {"type": "dynamodb", "region": "us-east-1", "endpoint_url": endpoint}
    store = FeatureStore(
        config=RepoConfig(
            project="rides",
            provider="local",
            registry=str(tmp_path / "registry.db"),
            online_store=online | {"tags": {"team": "rides"}},
            entity_key_serialization_version=3,
            repo_path=tmp_path,
        )
    )
    for _ in range(2):  # The second finds the table, and compares its tags.
        store.apply([driver, view])
    arn = client.describe_table(TableName="rides.stats")["Table"]["TableArn"]
    assert {"Key": "team", "Value": "rides"} in client.list_tags_of_resource(ResourceArn=arn)[
        "Tags"
    ]

    store.materialize(now - timedelta(days=1), now)
    features = ["stats:trips", "stats:route"]
    entities = [{"driver": n} for n in range(DRIVERS + 1)]
    expected = {
        "driver": list(range(DRIVERS + 1)),
        "trips": [*range(1, DRIVERS + 1), None],
        "route": [*([n / 4, 0.1] for n in range(DRIVERS)), None],
    }
    assert store.get_online_features(features, entities).to_dict() == expected

    async def as_the_feature_server_does():
        fresh = pd.DataFrame([{"driver": 0, "trips": 77, "route": [0.0, 0.1], "at": now}])
        await store.initialize()
        try:
            await store.write_to_online_store_async("stats", fresh)
            return (await store.get_online_features_async(features, entities)).to_dict()
        finally:
            await store.close()

    expected["trips"][0] = 77
    assert asyncio.run(as_the_feature_server_does()) == expected

    store.teardown()
    assert "rides.stats" not in client.list_tables()["TableNames"]
