"""The published `mlrun`, with definitions kept in memory: its API server is in no package."""

import json
import subprocess
import sys

import mlrun
import mlrun.feature_store as fstore
import pandas as pd
import pytest
from harness import Api, Server
from mlrun.datastore.targets import NoSqlTarget, ParquetTarget

from examples import mlrun_features as example

KEY = "test-key"


@pytest.fixture(scope="module", autouse=True)
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("mlrun") / "data", "--access-key", KEY).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("V3IO_API", server.url)
        patch.setenv("V3IO_FRAMESD", server.frames["grpc"])
        patch.setenv("V3IO_ACCESS_KEY", KEY)
        patch.delenv("MLRUN_DBPATH", raising=False)
        mlrun.mlconf.reload()
        example.open_project()
        yield server
    assert server.stop() == 0


def online(features, *entities):
    with fstore.FeatureVector("v", features).get_online_feature_service() as service:
        return service.get(list(entities))


def test_the_example_prints_the_windows_of_each_customer():
    output = subprocess.check_output([sys.executable, example.__file__], text=True, timeout=300)
    assert json.loads(output[output.index("{\n") :]) == {
        "ann": {"amount": 20, "amount_sum_1h": 32.5, "amount_sum_24h": 72.5, "amount_count_24h": 3},
        "bob": {"amount": 7.5, "amount_sum_1h": 0, "amount_sum_24h": 7.5, "amount_count_24h": 1},
        "eve": None,
    }


def test_an_overwriting_ingest_removes_the_earlier_run(server):
    purchases = example.recent_purchases()
    example.ingest(purchases)
    earlier = fstore.get_feature_set("purchases").get_target_path("nosql").removeprefix("v3io://")
    api = Api(server.url, KEY)
    assert api.call("GetItem", earlier + "bob").status == 200

    example.ingest(purchases[purchases.customer == "ann"])
    ann, bob = example.read_online(["ann", "bob"])
    assert (ann["amount_sum_24h"], bob) == (72.5, None)
    assert api.call("GetItem", earlier + "bob").status == 404


@pytest.mark.parametrize("engine", ["storey", "pandas"])
@pytest.mark.parametrize("keys", [["shop"], ["shop", "till"]])
def test_each_engine_names_items_as_the_online_service_expects(engine, keys):
    rows = pd.DataFrame(
        {"shop": ["a", "b"], "till": [1, 2], "cash": [2.0, 0.5], "note": ["x", "é"]}
    )
    name = f"tills-{engine}-{len(keys)}"
    tills = fstore.FeatureSet(name, entities=list(keys), engine=engine)
    tills.ingest(rows, targets=[NoSqlTarget()])
    found = online([f"{name}.cash", f"{name}.note"], *rows[keys].to_dict("records"))
    assert found == rows[["cash", "note"]].to_dict("records")


def test_the_offline_parquet_target_is_stored_too():
    rows = pd.DataFrame({"shop": ["a", "b"], "cash": [2.0, 0.5]})
    shops = fstore.FeatureSet("shops", entities=["shop"])
    shops.ingest(rows, targets=[ParquetTarget(), NoSqlTarget()])
    assert shops.get_target_path("parquet").startswith("v3io:///projects/")
    assert shops.to_dataframe().reset_index().to_dict("list") == rows.to_dict("list")
