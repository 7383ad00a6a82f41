"""Frames' writes: types, nulls, save modes, conditions and schemas."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from frames_harness import QUIET_CLIENT, Table, assert_same, keyed, schema, trips
from v3io_frames import Error

pytestmark = QUIET_CLIENT


def test_every_type_comes_back_as_it_went(t):
    frame = pd.DataFrame(
        {
            "count": [-(2**63), 0, 2**63 - 1],
            "ratio": [2.0, -np.inf, 5e-324],
            "text": ["", 'it\'s "quoted"; {x}\n\0', "née 🌾"],
            "flag": [True, False, True],
            "at": pd.to_datetime([-1, 0, 1_715_000_000_123_456_789], utc=True),
            "set": [1, 2, 3],
        },
        index=pd.Index(["a", "b c", "é"], name="k"),
    )
    for mode in ["createNewItemsOnly", "updateItem", "overwriteItem", "overwriteTable"]:
        t.write(frame, save_mode=mode)
        assert_same(t.read(), frame)
        t.delete()


def test_rows_are_items_of_the_web_api(t, api, table):
    t.write(trips().assign(at=pd.Timestamp(-1, tz="UTC")), labels={"site": "x"})

    assert api.ok("GetItem", table + "b.03")["Item"] == {
        "car": {"S": "b"},
        "day": {"S": "03"},
        "odd": {"N": "1"},
        "km": {"N": "30.0"},
        "at": {"TS": "-1:999999999"},
    }
    stored = schema(api, table)
    assert (stored["key"], stored["sortingKey"], stored["hashingBucketNum"]) == ("car", "day", 0)
    assert [(f["name"], f["type"], f["nullable"]) for f in stored["fields"]] == [
        ("car", "string", False),
        ("day", "string", False),
        ("odd", "long", True),
        ("km", "double", True),
        ("at", "timestamp", True),
        ("site", "string", True),
    ]


def test_nulls_of_every_type_are_absent_attributes(t, api, table):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], dtype="Int64"),
            "ratio": [0.5, None],
            "text": ["x", None],
            "flag": [False, None],
            "at": pd.to_datetime([7, None], utc=True),
            "never": [None, None],
        },
        index=pd.Index(["full", "empty"], name="k"),
    )
    t.write(frame)

    assert api.ok("GetItem", table + "empty")["Item"] == {"k": {"S": "empty"}}
    expected = frame.drop(columns="never").astype({"count": float})
    assert_same(t.read(), expected)
    assert t.rows(columns=["k", "text"]) == {
        "full": {"k": "full", "text": "x"},
        "empty": {"k": "empty"},
    }


@pytest.mark.parametrize("seed", range(6))
def test_random_writes_agree_with_a_dictionary(t, seed):
    rng = random.Random(seed)
    draw = {
        "n": lambda: rng.randrange(-(2**40), 2**40),
        "x": rng.random,
        "s": lambda: rng.choice(["", "a", "'", "ü"]),
        "b": lambda: rng.random() < 0.5,
    }
    model = {}
    for _ in range(8):
        mode = rng.choice(["createNewItemsOnly", "updateItem", "overwriteItem"])
        columns = rng.sample(sorted(draw), rng.randint(1, 4))
        rows = {
            key: {name: draw[name]() if rng.random() < 0.7 else None for name in columns}
            for key in rng.sample(range(30), 12)
        }
        frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")
        t.write(frame, save_mode=mode, max_rows_in_msg=rng.choice([0, 5]))
        for key, row in rows.items():
            if key not in model or mode != "createNewItemsOnly":
                merged = (model.get(key, {}) if mode == "updateItem" else {}) | row
                model[key] = {name: cell for name, cell in merged.items() if cell is not None}
        assert t.rows(max_rows_in_msg=rng.choice([0, 7])) == model


def test_rows_that_share_a_key_keep_their_own_nulls(t):
    for part, text in enumerate(["x", None, "z"]):
        frame = pd.DataFrame({"k": ["a", "b"], "part": part, "text": [text, "kept"]})
        t.write(frame.set_index("k"), partition_keys=["part"])

    got = t.read().loc["a"].sort_values("part")
    assert got["text"].tolist() == ["x", None, "z"]


def test_a_large_table_arrives_in_several_frames(t):
    rows = 40_000
    frame = pd.DataFrame(
        {"n": np.arange(rows), "text": [f"{i:0100}" for i in range(rows)]},
        index=pd.Index(np.arange(rows), name="k"),
    )
    t.write(frame)

    assert [len(part) for part in t.read(iterator=True)] == [16_384, 16_384, 7_232]
    assert_same(t.read(), frame)
    t.delete(filter="n >= 10")
    assert t.keys() == list(range(10))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("createNewItemsOnly", {"a": {"x": 1, "y": 1, "z": 1}, "old": {"x": 1}, "new": {"y": 3}}),
        ("updateItem", {"a": {"x": 2, "z": 1}, "old": {"x": 1}, "new": {"y": 3}}),
        ("overwriteItem", {"a": {"x": 2}, "old": {"x": 1}, "new": {"y": 3}}),
        ("overwriteTable", {"a": {"x": 2}, "new": {"y": 3}}),
    ],
)
def test_save_modes(t, mode, expected):
    t.write(keyed(a={"x": 1, "y": 1, "z": 1}, old={"x": 1}))
    t.write(keyed(a={"x": 2}, new={"y": 3}), save_mode=mode, max_rows_in_msg=1)
    assert t.rows() == expected


def test_error_if_table_exists_counts_a_bare_directory(t, api, table):
    api.ok("PutItem", table + "a", Item={"x": {"N": "1"}})
    with pytest.raises(Error, match="already exists"):
        t.write(keyed(b={"x": 1}), save_mode="errorIfTableExists")

    t.delete()
    t.write([keyed(b={"x": 1}), keyed(b={"y": 2})], save_mode="errorIfTableExists")
    assert t.rows() == {"b": {"x": 1, "y": 2}}


def test_overwrite_table_replaces_keys_and_partitions_unless_the_frame_is_bad(t):
    t.write(trips(), partition_keys=["odd"])
    with pytest.raises(Error, match="should not be empty"):
        t.write(keyed(a={"km": "far"}, **{"": {"km": "near"}}), save_mode="overwriteTable")
    assert_same(t.read(), trips())

    t.write(keyed(a={"km": "far"}), save_mode="overwriteTable")
    assert t.rows() == {"a": {"km": "far"}}


def test_rows_with_one_key_apply_in_order(t):
    frame = pd.DataFrame({"n": range(500)}, index=pd.Index(["a", "b"] * 250, name="k"))
    t.write(frame, save_mode="overwriteItem")
    assert t.rows() == {"a": {"n": 498}, "b": {"n": 499}}


def test_without_an_index_rows_are_numbered_across_frames(t, api, table):
    t.write([pd.DataFrame({"x": ["a", "b"]}), pd.DataFrame({"x": ["c"]})])
    assert t.rows() == {0: {"x": "a"}, 1: {"x": "b"}, 2: {"x": "c"}}
    assert schema(api, table)["key"] == "idx"


def test_an_unnamed_index_takes_the_tables_key(t):
    t.write(keyed(a={"x": 1}))
    t.write(pd.DataFrame({"x": [2]}, index=["b"]))
    t.write(pd.DataFrame({"k": ["c"], "x": [3]}).set_index("k", drop=False))
    assert_same(t.read(), keyed(a={"x": 1}, b={"x": 2}, c={"x": 3}))


def test_the_schema_grows_and_widens(t):
    t.write(keyed(a={"x": 1}))
    t.write(keyed(b={"x": 2.5, "y": "new"}))
    assert t.rows() == {"a": {"x": 1.0}, "b": {"x": 2.5, "y": "new"}}


def test_concurrent_writers_keep_each_others_columns(connect, t):
    def write(n):
        Table(connect(), t.name).write(keyed(a={f"c{n}": n}), save_mode="updateItem")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(16)))
    assert t.rows() == {"a": {f"c{n}": n for n in range(16)}}


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (keyed(b={"x": "text"}), {}, "column x from type long to string is not allowed"),
        (keyed(b={"x": 1}).rename_axis("id"), {}, "changing primary key is not allowed, old: k"),
        (keyed(b={"y": 1}, **{"": {"y": 1}}), {}, 'row 1: invalid input. key "k" should not be'),
        (keyed(b={"y": 1}, **{"c/d": {"y": 1}}), {}, "row 1: .*c/d"),
        (keyed(b={"y": 1}, **{".#schema": {"y": 1}}), {}, "row 1: .*#schema"),
        (keyed(b={"two words": 1}), {}, "'two words' is not a valid column name"),
        (keyed(b={"c" * 256: 1}), {}, "needs 1 to 255"),
        (keyed(b={"__name": "c"}), {}, "system attribute"),
        (keyed(b={"k": "other"}), {}, "make it the index"),
        (keyed(b={"x": 1})[[]], {}, "needs a column"),
        (trips().assign(x=1).set_index("odd", append=True), {}, "at most two indices"),
        (keyed(b={"x": 1}), {"save_mode": "upsert"}, "no save mode named 'upsert'"),
        (keyed(b={"x": 1}), {"partition_keys": ["y"]}, "'y' is not among the columns"),
        (keyed(b={"x": 1}), {"partition_keys": ["k"]}, "'k' is an index"),
        (keyed(b={"x": 1}), {"partition_keys": ["x", "x"]}, "'x' is given twice"),
        (keyed(b={"y": 1}), {"condition": "{nope} > 1"}, "nope"),
        (keyed(b={"y": 1}), {"condition": "x >"}, "condition"),
    ],
)
def test_a_bad_write_says_why_and_changes_nothing(t, frame, options, cause):
    t.write(keyed(a={"x": 1}))
    with pytest.raises(Error, match=cause):
        t.write(frame, **options)
    assert_same(t.read(), keyed(a={"x": 1}))


@pytest.mark.parametrize(("stored", "sent"), [(1, 1.0), (1.0, 1)])
def test_a_key_keeps_its_type_so_that_no_row_is_stored_twice(t, stored, sent):
    def row(key, x):
        return pd.DataFrame({"x": [x]}, index=pd.Index([key], name="k"))

    t.write(row(stored, 1))
    with pytest.raises(Error, match="give the key its stored type"):
        t.write(row(sent, 2), save_mode="overwriteItem")
    assert_same(t.read(), row(stored, 1))


@pytest.mark.parametrize("keys", [[1.5, np.nan], pd.to_datetime(["2024-01-31", None])])
def test_a_null_is_not_a_key(t, api, table, keys):
    with pytest.raises(Error, match='row 1: invalid input. key "k" should not be empty'):
        t.write(pd.DataFrame({"x": [1, 2]}, index=pd.Index(keys, name="k")))
    assert api.call("GetSchema", table).status == 404


def test_overwrite_table_replaces_a_damaged_schema(t, api, table):
    t.write(keyed(a={"x": 1}))
    assert api.request("PUT", table + ".%23schema", "{oops").status == 200
    with pytest.raises(Error, match="is not a schema"):
        t.write(keyed(b={"x": 2}))
    t.write(keyed(b={"x": 2}), save_mode="overwriteTable")
    assert t.rows() == {"b": {"x": 2}}


def test_a_frame_needs_the_tables_sorting_key(t):
    t.write(trips())
    with pytest.raises(Error, match="sorting key 'day'"):
        t.write(trips().reset_index("day"))


def test_a_condition_compares_the_row_with_the_stored_item(t):
    t.write(keyed(a={"ver": 5, "by": "old"}, b={"ver": 5, "by": "old"}))
    newer = keyed(a={"ver": 6, "by": "o'new"}, b={"ver": 4, "by": "o'new"})
    t.write(newer, save_mode="overwriteItem", condition="{ver} > ver and {by} != by")
    assert t.rows() == {"a": {"ver": 6, "by": "o'new"}, "b": {"ver": 5, "by": "old"}}


def test_a_condition_on_the_row_alone_decides_what_is_created(t):
    t.write(keyed(a={"x": 1}, b={"x": 2}), condition="{x} > 1")
    assert t.keys() == ["b"]


def test_an_expression_runs_in_place_of_storing_the_row(t):
    t.write(keyed(a={"hits": 1, "part": 7}), partition_keys=["part"])
    more = pd.DataFrame({"n": [2, 3], "part": 7}, index=pd.Index(["a", "a"], name="k"))
    t.write(more, save_mode="updateItem", expression="hits = hits + {n}", partition_keys=["part"])
    assert t.rows() == {"a": {"hits": 6, "part": 7}}


@pytest.mark.parametrize("value", [5.0, "text"])
def test_a_null_beside_a_repeated_index_is_refused_since_the_client_blanks_the_rest(t, value):
    def frame(keys):
        return pd.DataFrame({"k": keys, "v": [value, None, value]}).set_index("k")

    t.write(frame(["a", "b", "c"]))
    with pytest.raises(Error, match="column 'v' has a null in a row whose index is repeated"):
        t.write(frame(["a", "a", "c"]), save_mode="updateItem")
    assert t.rows()["a"] == {"v": value}
