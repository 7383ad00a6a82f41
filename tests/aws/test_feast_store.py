"""Feast, with sheafdb's own online store."""

import asyncio
import math
import random
import runpy
import shlex
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pandas as pd
import pytest
import sheafdb
from cli_harness import Cli
from click.testing import CliRunner
from feast import Entity, FeatureService, ValueType
from feast.cli.cli import cli
from feast.infra.online_stores.online_store import OnlineStore
from feast.protos.feast.serving.ServingService_pb2 import FieldStatus
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value
from feast.types import Array, Bool, Bytes, Float32, Float64, Int64, Map, Set, String, Uuid
from feast.types import Decimal as FeastDecimal
from feast_repos import DRIVER, NOW, events, open_store, served, view
from manual import blocks
from sheafdb.feast import SheafOnlineStore
from unreliable_proxy import Proxy, lose_reply

HOUR = timedelta(hours=1)


@pytest.fixture
def project():
    return f"p{uuid.uuid4().hex}"


@pytest.fixture
def connect(tmp_path, project, endpoint, access_key):
    defaults = {"endpoint": endpoint, "access_key": access_key}
    return lambda **settings: open_store(tmp_path, project, **defaults | settings)


@pytest.fixture
def store(connect):
    made = connect()
    made.apply([DRIVER, view("stats", {"trips": Int64})])
    return made


@pytest.fixture
def db(endpoint, access_key):
    with sheafdb.Client(endpoint, access_key) as client:
        yield client


def stored(db, path):
    return list(db.table("bigdata", f"feast/{path}").scan(attributes=["**"]))


def key(driver):
    return EntityKey(join_keys=["driver"], entity_values=[Value(int64_val=driver)])


def test_the_guide_from_apply_to_teardown(endpoint, access_key, db, tmp_path, monkeypatch):
    page = "docs/guides/feast.md"
    (settings,), (definitions, program) = blocks(page, "yaml"), blocks(page, "python")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("V3IO_ACCESS_KEY", access_key)
    (tmp_path / "feature_store.yaml").write_text(
        settings.replace("http://localhost:8081", endpoint)
    )
    (tmp_path / "features.py").write_text(definitions)
    history = [{"driver": 7, "trips": 121 - n, "rating": 4.5, "at": NOW - n * HOUR} for n in (1, 2)]
    pd.DataFrame(history).to_parquet("stats.parquet")

    # The command runs in this process, since importing Feast takes seconds.
    def feast(*words):
        result = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    for line in blocks(page, "sh")[0].splitlines():
        feast(*shlex.split(line.replace("$(date -u +%FT%T)", f"{NOW:%FT%T}"))[1:])
    (tmp_path / "program.txt").write_text(program)
    runpy.run_path("program.txt")
    assert len(stored(db, "rides/stats")) == 1
    feast("teardown")
    with pytest.raises(sheafdb.NotFoundError):
        stored(db, "rides")


def test_responses_equal_those_that_feast_builds_from_online_read(connect, monkeypatch):
    store, chooser = connect(), random.Random(1)
    city = Entity(name="city", value_type=ValueType.STRING)
    stats = view("stats", {"trips": Int64, "note": String})
    views = [
        stats,
        view("pairs", {"fare": Float64}, [DRIVER, city]),
        view("world", {"rate": Float64}, []),
        view("unwritten", {"x": Int64}),
    ]
    rival = stats.with_name("rival").with_join_key_map({"driver": "other"})
    service = FeatureService(name="all", features=[stats.with_name("own"), *views[1:], rival])
    store.apply([DRIVER, city, *views, service])
    cities = ["a.b", "a/b", "", "é" * 400, "é" * 401]
    notes = [None, "", "x" * 126, "x" * 20_000]
    rows = [
        {"driver": n, "trips": n, "note": notes[n % 4], "at": NOW - n * 9999 * HOUR}
        for n in range(60)
    ]
    store.write_to_online_store("stats", events(*rows))
    fares = [{"driver": 1, "city": name, "fare": n / 2} for n, name in enumerate(cities)]
    store.write_to_online_store("pairs", events(*fares))
    # This is how `materialize` writes a view without entities. `write_to_online_store` cannot.
    nobody = EntityKey(join_keys=["__dummy_id"], entity_values=[Value(string_val="")])
    rate = nobody, {"rate": Value(double_val=1.5)}, NOW, None
    store._get_provider().online_write_batch(store.config, views[2], [rate], None)
    entities = [{"driver": 1, "other": 2, "city": name} for name in cities] + [
        {"driver": chooser.randrange(70), "other": chooser.randrange(70), "city": "a.b"}
        for _ in range(200)
    ]
    request = store.get_feature_service("all"), entities, True, True

    ours = store.get_online_features(*request)
    found = ours.to_dict()
    assert found["pairs__fare"][:5] == [0, 0.5, 1, 1.5, 2]
    assert found["rival__trips"] == [it["other"] if it["other"] < 60 else None for it in entities]
    assert set(found["world__rate"]) == {1.5} and set(found["unwritten__x"]) == {None}
    assert asyncio.run(store.get_online_features_async(*request)).proto == ours.proto
    for hook in ("_read_features_per_fv", "_read_features_per_fv_async"):
        monkeypatch.setattr(SheafOnlineStore, hook, getattr(OnlineStore, hook))
    assert store.get_online_features(*request).proto == ours.proto
    assert asyncio.run(store.get_online_features_async(*request)).proto == ours.proto


def test_python_values_come_back(connect):
    samples = {
        "big": (Int64, 2**63 - 1),
        "single": (Float32, 0.25),
        "infinite": (Float64, -math.inf),
        "no": (Bool, False),
        "blob": (Bytes, bytes(range(256))),
        "texts": (Array(String), ["a", "", "ü"]),
        "tags": (Set(Int64), {1, 2}),
        "document": (Map, {"a": "b"}),
        "money": (FeastDecimal, Decimal("19.90")),
        "id": (Uuid, uuid.UUID(int=7)),
    }
    store = connect()
    store.apply([DRIVER, view("v", {name: kind for name, (kind, _) in samples.items()})])
    row = {"driver": 1} | {name: value for name, (_, value) in samples.items()}
    store.write_to_online_store("v", events(row | {"id": str(row["id"]), "tags": [1, 2]}))
    found = store.get_online_features([f"v:{name}" for name in samples], [{"driver": 1}]).to_dict()
    assert found == {name: [value] for name, value in row.items()}


def filled(message, field, depth=0):
    """Sets a field of a protobuf message, and all that lies below it."""
    if field.message_type is None:
        sample = {field.TYPE_STRING: "é\0", field.TYPE_BYTES: b"\xff\0", field.TYPE_ENUM: 0}
        value = True if field.type == field.TYPE_BOOL else sample.get(field.type, -3)
        if field.is_repeated:
            getattr(message, field.name).extend([value] * 2)
        else:
            setattr(message, field.name, value)
    elif field.message_type.GetOptions().map_entry:
        getattr(message, field.name)["k"].int32_val = 1
    else:
        child = getattr(message, field.name)
        child = child.add() if field.is_repeated else child
        child.SetInParent()
        for inner in child.DESCRIPTOR.fields if depth < 2 else []:
            filled(child, inner, depth + 1)
    return message


def test_every_kind_of_value_and_any_feature_name_survives(connect):
    values = {field.name: filled(Value(), field) for field in Value.DESCRIPTOR.fields}
    assert all(value.WhichOneof("val") == name for name, value in values.items())
    odd = ["_event", "%5Fevent", "__name", "a,b", "*", " a", "a", "é" * 200, "é" * 201]
    values |= {name: Value(int32_val=n) for n, name in enumerate(odd)} | {"null": Value()}
    store, everything = connect(), view("v", dict.fromkeys(values, Bytes))
    store.apply([DRIVER, everything])
    online = store._get_provider().online_store
    online.online_write_batch(store.config, everything, [(key(1), values, NOW, None)], None)
    assert online.online_read(store.config, everything, [key(1), key(2)]) == [
        (NOW, values),
        (None, None),
    ]
    response = store.get_online_features([f"v:{name}" for name in values], [{"driver": 1}]).proto
    vectors = dict(zip(response.metadata.feature_names.val, response.results, strict=True))
    assert {name: vectors[name].values[0] for name in values} == values


def test_a_read_asks_only_for_its_features_and_a_lost_write_is_repeated(connect, endpoint):
    with closing(Proxy(endpoint)) as proxy:
        store = connect(endpoint=proxy.url)
        store.apply([DRIVER, view("v", {"a": Int64, "b": Int64})])
        proxy.faults = [lose_reply]
        store.write_to_online_store("v", events({"driver": 1, "a": 1, "b": 2}))
        proxy.requests.clear()
        assert served(store, "v:b", 1, 1) == [2, 2]
        ((keys, attributes),) = (request.values() for request in proxy.requests)
        assert (len(keys), attributes) == (1, "_event,b")
        asyncio.run(store.close())


def test_the_latest_event_wins_in_a_batch_and_across_batches(store):
    def after(*rows):
        frame = events(*({"driver": 1, "trips": n, "at": at, "made": made} for n, at, made in rows))
        asyncio.run(store.write_to_online_store_async("stats", frame))
        return served(store, "stats:trips", 1)[0]

    tick = timedelta(microseconds=1)
    assert after((1, NOW - HOUR, NOW), (2, NOW, NOW), (3, NOW - tick, NOW + HOUR)) == 2
    assert after((4, NOW - tick, NOW)) == 2
    assert after((5, NOW, NOW - tick), (6, NOW, pd.NaT)) == 2
    assert after((7, NOW, NOW + tick), (8, NOW, NOW)) == 7
    assert after((9, NOW, NOW + tick)) == 9
    assert after((10, NOW + tick, NOW - HOUR)) == 10


def test_the_latest_event_wins_among_concurrent_writers(store):
    online, stats = store._get_provider().online_store, store.get_feature_view("stats")
    drivers, reported = range(40), []

    def write(age):
        rows = [(key(n), {"trips": Value(int64_val=age)}, NOW - age * HOUR, None) for n in drivers]
        online.online_write_batch(store.config, stats, rows, reported.append)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, random.Random(0).sample(range(32), 32)))
    assert (served(store, "stats:trips", *drivers), sum(reported)) == ([0] * 40, 32 * 40)


def test_more_entities_than_a_request_holds(store):
    drivers = range(10_050)
    store.write_to_online_store("stats", events(*({"driver": n, "trips": -n} for n in drivers)))
    assert served(store, "stats:trips", *drivers) == [-n for n in drivers]


def test_a_bad_row_stops_its_whole_batch(connect):
    store = connect()
    store.apply([DRIVER, view("v", {"blob": Bytes})])
    good = {"driver": 1, "blob": b"x"}
    with pytest.raises(sheafdb.InvalidArgumentError, match="no event timestamp"):
        store.write_to_online_store("v", events(good, good | {"at": pd.NaT}))
    with pytest.raises(sheafdb.TooLargeError, match="split the view"):
        store.write_to_online_store("v", events(good, good | {"blob": bytes(13_000_000)}))
    assert served(store, "v:blob", 1) == [None]


def test_the_views_ttl_holds_on_reads(connect):
    store = connect()
    short = view("v", {"trips": Int64}, ttl=2 * HOUR)
    store.apply([DRIVER, short])
    rows = ({"driver": age, "trips": age, "at": NOW - age * HOUR} for age in (1, 3))
    store.write_to_online_store("v", events(*rows))
    response = store.get_online_features(["v:trips"], {"driver": [1, 3, 5]})
    assert response.to_dict()["trips"] == [1, None, None]
    statuses = map(FieldStatus.Name, response.proto.results[1].statuses)
    assert list(statuses) == ["PRESENT", "OUTSIDE_MAX_AGE", "NOT_FOUND"]
    online = store._get_provider().online_store
    assert online.online_read(store.config, short, [key(3)]) == [(NOW - 3 * HOUR, None)]

    store.apply([view("v", {"trips": Int64}, ttl=4 * HOUR)])
    assert served(connect(), "v:trips", 1, 3) == [1, 3]


@pytest.mark.parametrize("deletes", [False, True])
def test_rows_expire_in_the_server_only_on_request(connect, db, project, deletes):
    store = connect(delete_expired=deletes)
    store.apply([DRIVER, view("v", {"trips": Int64}, ttl=3 * HOUR)])
    store.write_to_online_store("v", events({"driver": 1, "trips": 1, "at": NOW - HOUR}))
    (row,) = stored(db, f"{project}/v")
    expected = pytest.approx((NOW + 2 * HOUR).timestamp(), abs=600) if deletes else None
    assert row.get("__expires_secs") == expected


def test_a_deleted_view_frees_the_rows_of_all_its_versions(connect, db, project):
    def versioned():
        return connect(registry={"enable_online_feature_view_versioning": True})

    row = {"driver": 1, "trips": 1, "more": 0}
    other = view("stats_v1", {"trips": Int64})
    versioned().apply([DRIVER, view("stats", {"trips": Int64}), other])
    versioned().write_to_online_store("stats", events(row))
    versioned().write_to_online_store("stats_v1", events(row | {"trips": 9}))
    changed = view("stats", {"trips": Int64, "more": Int64})
    versioned().apply([changed])
    versioned().write_to_online_store("stats", events(row | {"trips": 2}))
    found = [served(versioned(), f"{name}:trips", 1) for name in ("stats@v0", "stats", "stats_v1")]
    assert found == [[1], [2], [9]]
    assert len(stored(db, f"{project}/stats/v1")) == 1

    versioned().apply([DRIVER, other], objects_to_delete=[changed], partial=False)
    for path in ("stats", "stats/v1"):
        with pytest.raises(sheafdb.NotFoundError):
            stored(db, f"{project}/{path}")
    assert served(versioned(), "stats_v1:trips", 1) == [9]


def test_a_feature_added_since_the_write_is_not_found(store, connect):
    store.write_to_online_store("stats", events({"driver": 1, "trips": 1}))
    store.apply([view("stats", {"trips": Int64, "new": Int64})])
    response = connect().get_online_features(["stats:new"], [{"driver": 1}])
    assert response.proto.results[1].statuses == [FieldStatus.NOT_FOUND]


def test_keys_and_settings_are_checked(store, connect, endpoint, access_key, project):
    row = events({"driver": 1, "trips": 1})
    store.write_to_online_store("stats", row)
    printed = Cli(endpoint, access_key)("key", "create", project, "--role", "read-only")
    reader = connect(access_key=printed.decode())
    assert served(reader, "stats:trips", 1) == [1]
    assert printed.decode().strip() not in repr(reader.config.online_store)
    with pytest.raises(sheafdb.AccessDeniedError):
        reader.write_to_online_store("stats", row)
    with pytest.raises(sheafdb.ContainerNotFoundError):
        connect(container="absent").apply([view("stats", {"trips": Int64})])
    with pytest.raises(ValueError, match="path"):
        connect(path="/")
