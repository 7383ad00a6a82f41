"""Times Feast's `get_online_features` on several online stores, in Feast's own environment.

Standard input holds the plan, as JSON. The output gives each work's median seconds on each store.
"""

import asyncio
import json
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import pandas as pd
from feast import Entity, FeatureStore, FeatureView, Field, FileSource, RepoConfig, ValueType
from feast.types import Float64, Int64, String

from bench.figures import alternate, require

ENTITIES_READ = 100
FEATURES = [f"f{index}" for index in range(50)]
TYPES = [Float64, Float64, Float64, Int64, String] * 10
# Each layout has all the features.
LAYOUTS = {
    "one view": {"wide": FEATURES},
    "five views": {f"part{n}": FEATURES[10 * n : 10 * n + 10] for n in range(5)},
}


def make_rows(count: int) -> Any:
    random = Random(0)
    makers: dict[object, Callable[[], object]] = {
        Float64: random.random,
        Int64: partial(random.randrange, 10**6),
        String: lambda: random.randbytes(6).hex(),
    }
    columns = {
        name: [makers[kind]() for _ in range(count)]
        for name, kind in zip(FEATURES, TYPES, strict=True)
    }
    return pd.DataFrame({"user": range(count), "at": datetime.now(UTC), **columns})


def open_store(folder: Path, online_store: dict[str, Any]) -> Any:
    folder.mkdir()
    store = FeatureStore(
        config=RepoConfig(
            project="bench",
            provider="local",
            registry=str(folder / "registry.db"),
            online_store=online_store,
            entity_key_serialization_version=3,
            repo_path=folder,
        )
    )
    user = Entity(name="user", value_type=ValueType.INT64)
    source = FileSource(name="rows", path="unread.parquet", timestamp_field="at")
    types = dict(zip(FEATURES, TYPES, strict=True), user=Int64)
    views = [
        FeatureView(
            name=name,
            entities=[user],
            ttl=timedelta(days=1),
            schema=[Field(name=column, dtype=types[column]) for column in ["user", *features]],
            source=source,
        )
        for layout in LAYOUTS.values()
        for name, features in layout.items()
    ]
    store.apply([user, *views])
    return store


def load(store: Any, rows: Any) -> float:
    """The seconds that a row of the wide view took."""
    seconds = {}
    for layout in LAYOUTS.values():
        for name, features in layout.items():
            start = time.perf_counter()
            for first in range(0, len(rows), 1000):
                store.write_to_online_store(name, rows[["user", "at", *features]][first:][:1000])
            seconds[name] = time.perf_counter() - start
    return seconds["wide"] / len(rows)


def read(
    store: Any, layout: str, runner: asyncio.Runner | None, rows: Any, seconds: float
) -> float:
    """The mean seconds of a call. The last one's answer is checked."""
    features = [f"{view}:{name}" for view, names in LAYOUTS[layout].items() for name in names]
    random, spent, calls = Random(1), 0.0, 0
    while spent < seconds:
        users = random.choices(range(len(rows)), k=ENTITIES_READ)
        start = time.perf_counter()
        if runner:
            response = runner.run(store.get_online_features_async(features, {"user": users}))
        else:
            response = store.get_online_features(features, {"user": users})
        spent, calls = spent + time.perf_counter() - start, calls + 1
    expected = rows.iloc[users].drop(columns="at").to_dict("list")
    require(response.to_dict() == expected, f"{store.config.online_store.type} answered wrongly")
    return spent / calls


def main() -> None:
    plan = json.load(sys.stdin)
    rows = make_rows(plan["entities"])
    stores = {
        name: open_store(Path(plan["folder"], str(index)), settings)
        for index, (name, settings) in enumerate(plan["stores"].items())
    }
    # GLIDE serves only blocking reads, of the rows that redis-py wrote.
    full = {
        name: it for name, it in stores.items() if plan["stores"][name].get("client") != "glide"
    }
    results = {"write": {name: load(store, rows) for name, store in full.items()}}
    with asyncio.Runner() as runner:
        for work, layout, loop in [
            ("one view", "one view", None),
            ("five views", "five views", None),
            ("one view, async", "one view", runner),
        ]:
            sides = full if loop else stores
            reads = [partial(read, store, layout, loop, rows) for store in sides.values()]
            for warm_up in reads:
                warm_up(0.2)
            runs = alternate(plan["rounds"], *(partial(it, plan["seconds"]) for it in reads))
            results[work] = dict(zip(sides, map(median, runs), strict=True))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
