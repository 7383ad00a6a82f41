"""Ingests an MLRun feature set with aggregations into Sheaf, and reads it online.

Needs the package mlrun, V3IO_API and V3IO_ACCESS_KEY. docs/guides/mlrun.md explains it.
"""

import json
import os
from typing import Any

import mlrun
import mlrun.feature_store as fstore
import pandas as pd
from mlrun.datastore.targets import NoSqlTarget
from mlrun.db.nopdb import NopDB

PROJECT = "shop"


class LocalMetadata(NopDB):  # type: ignore[misc]
    """Stands in for MLRun's API server, which keeps definitions and never touches the data."""

    def __init__(self) -> None:
        super().__init__()
        self.feature_sets: dict[str, dict[str, Any]] = {}

    def store_feature_set(self, feature_set: dict[str, Any], **_: Any) -> None:
        self.feature_sets[feature_set["metadata"]["name"]] = feature_set

    def get_feature_set(self, name: str, *_: Any, **__: Any) -> fstore.FeatureSet:
        if name not in self.feature_sets:
            raise mlrun.errors.MLRunNotFoundError(name)
        return fstore.FeatureSet.from_dict(self.feature_sets[name])


def open_project() -> None:
    if os.environ.get("MLRUN_DBPATH"):
        mlrun.get_or_create_project(PROJECT)
        return
    mlrun.mlconf.httpdb.nop_db.verbose = False
    metadata = LocalMetadata()
    mlrun.get_run_db = lambda *_, **__: metadata
    mlrun.mlconf.active_project = PROJECT


def recent_purchases() -> pd.DataFrame:
    rows = [("ann", 300, 40.0), ("bob", 200, 7.5), ("ann", 30, 12.5), ("ann", 5, 20.0)]
    frame = pd.DataFrame(rows, columns=["customer", "minutes_ago", "amount"])
    frame["time"] = pd.Timestamp.now("UTC") - pd.to_timedelta(frame.pop("minutes_ago"), "min")
    return frame


def ingest(purchases: pd.DataFrame) -> None:
    feature_set = fstore.FeatureSet(
        "purchases", entities=[fstore.Entity("customer")], timestamp_key="time"
    )
    feature_set.add_aggregation("amount", ["sum", "count"], ["1h", "24h"], "10m")
    feature_set.ingest(purchases, targets=[NoSqlTarget()])


def read_online(customers: list[str]) -> list[dict[str, float] | None]:
    features = ["amount", "amount_sum_1h", "amount_sum_24h", "amount_count_24h"]
    vector = fstore.FeatureVector("spending", [f"purchases.{name}" for name in features])
    with vector.get_online_feature_service() as service:
        return list(service.get([{"customer": customer} for customer in customers]))


def main() -> None:
    open_project()
    ingest(recent_purchases())
    customers = ["ann", "bob", "eve"]
    print(json.dumps(dict(zip(customers, read_online(customers), strict=True)), indent=2))


if __name__ == "__main__":
    main()
