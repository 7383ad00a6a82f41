"""The published Frames client, on both transports."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import v3io_frames
from pandas.testing import assert_frame_equal
from v3io_frames import Error

# The client puts None into typed columns, which pandas has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(scope="module")
def endpoint(shared_server):
    return shared_server.url


@pytest.fixture(params=["grpc", "http"])
def transport(request):
    return request.param


@pytest.fixture
def connect(shared_server, transport, access_key):
    def connect(server=shared_server, **options):
        defaults = {"container": "bigdata"} | ({} if "user" in options else {"token": access_key})
        return v3io_frames.Client(server.frames[transport], **defaults | options)

    return connect


class Table:
    def __init__(self, client, name):
        self.client = client
        self.name = name

    def write(self, frames, **options):
        return self.client.write("nosql", self.name, frames, **options)

    def read(self, **options):
        return self.client.read("nosql", self.name, **options)

    def delete(self, **options):
        self.client.delete("nosql", self.name, **options)

    def execute(self, command, **args):
        self.client.execute("nosql", self.name, command, args)

    def rows(self, **options):
        """Each row's cells that are not null, by index."""
        return {key: row.dropna().to_dict() for key, row in self.read(**options).iterrows()}

    def keys(self, **options):
        return sorted(self.read(**options).index)


@pytest.fixture
def t(connect, table_name):
    return Table(connect(), table_name)


def keyed(**rows):
    """keyed(ann={"age": 3}) has the index k."""
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")


def trips():
    rows = [(car, f"0{day}", day % 2, 10.0 * day) for car in "abc" for day in range(1, 5)]
    return pd.DataFrame(rows, columns=["car", "day", "odd", "km"]).set_index(["car", "day"])


def assert_same(got, expected):
    assert_frame_equal(got.sort_index(), expected.sort_index().sort_index(axis=1), check_exact=True)


def names(api, path):
    return sorted(item["__name"]["S"] for item in api.scan(path))


def schema(api, table):
    return api.request("GET", table + ".%23schema").json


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


def test_partitions_are_directories_and_read_as_one_table(t, api, table):
    t.write(trips(), partition_keys=["odd", "km"])

    assert names(api, table + "odd=1/km=30/") == ["a.03", "b.03", "c.03"]
    assert_same(t.read(), trips())
    assert_same(t.read(filter="odd == 0 and km > 25"), trips().query("km == 40"))
    assert len(list(t.read(iterator=True))) == 1


def test_listed_columns(t):
    t.write(trips())

    got = t.read(columns=["km", "__name", "day", "car", "__size"], filter="odd == 1")
    assert list(got.columns) == ["km", "__name", "day", "car", "__size"]
    assert got.index.names == ["_car", "_day"]
    assert got.loc["b", "03"].tolist() == [30.0, "b.03", "03", "b", 0]
    assert t.read(columns=["km"]).index.names == [None]
    assert t.read(columns=["car"]).index.names == [None]
    assert_same(t.read(reset_index=True).set_index(["car", "day"]), trips())


def test_sharding_keys_and_bounds(t):
    t.write(trips())

    got = t.read(sharding_keys=["b"], sort_key_range_start="02", sort_key_range_end="04")
    assert list(got.index) == [("b", "02"), ("b", "03")]
    assert t.keys(sharding_keys=["a", "c", "x"], filter="km > 35") == [("a", "04"), ("c", "04")]
    assert len(t.read(sort_key_range_start="04")) == 12


def test_hot_keys_are_spread_as_the_schema_says(t, api, table):
    fields = [{"name": name, "type": "string"} for name in ["k", "s"]]
    body = {"fields": fields, "key": "k", "sortingKey": "s", "hashingBucketNum": 64}
    assert api.request("PUT", table + ".%23schema", json.dumps(body)).status == 200

    t.write(pd.DataFrame({"k": ["k"], "s": ["a"], "x": [1]}).set_index(["k", "s"]))
    assert names(api, table) == [".#schema", "k_42.a"]
    assert t.rows(sharding_keys=["k"]) == {("k", "a"): {"x": 1}}


def test_limit_frame_size_and_segments(t):
    t.write(pd.DataFrame({"x": range(100)}))

    assert len(t.read(limit=7)) == 7
    assert [len(part) for part in t.read(max_rows_in_msg=40, iterator=True)] == [40, 40, 20]
    some = t.keys(segments=[0, 2, 2], total_segments=3)
    others = t.keys(segments=[1], total_segments=3)
    assert some and others and sorted(some + others) == list(range(100))
    assert len(t.read(segments=[0, 1, 2], total_segments=3, limit=90)) == 90
    assert t.read(filter="x < 0").empty


def test_items_from_other_writers(t, api, table):
    t.write(pd.DataFrame({"x": [0.5]}, index=pd.Index([1], name="k")))
    api.ok("PutItem", table + "2", Item={"x": {"N": "3"}, "unlisted": {"S": "u"}})
    assert t.rows() == {1: {"x": 0.5}, 2: {"x": 3.0}}

    api.ok("PutItem", table + "3", Item={"x": {"S": "text"}})
    with pytest.raises(Error, match="item '3' .* string in the double column 'x'"):
        t.read(max_rows_in_msg=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": ["x", "nope"], "filter": "x < 0"}, "column 'nope' doesn't exist"),
        ({"filter": "x >"}, "filter: "),
        ({"marker": "m"}, "no parameter 'marker'"),
        ({"group_by": "x"}, "no parameter 'group_by'"),
        ({"start": "now"}, "no parameter 'start'"),
        ({"segments": [3], "total_segments": 3}, "no segment 3"),
        ({"segments": [0], "total_segments": 1025}, "1 to 1024"),
        ({"segments": [0], "total_segments": 2, "sharding_keys": ["a"]}, "leave out either"),
    ],
)
def test_a_bad_read_says_why(t, options, cause):
    t.write(keyed(a={"x": 1}))
    with pytest.raises(Error, match=cause):
        t.read(**options)


def test_delete_by_filter_covers_partitions_and_keeps_the_schema(t):
    t.write(trips(), partition_keys=["odd"])
    t.delete(filter="km > 15 and car != 'a'")
    assert_same(t.read(), trips().query("km < 15 or car == 'a'"))

    t.delete(filter="true")
    assert t.read().empty


def test_delete_takes_a_partition_or_the_table(t):
    t.write(trips(), partition_keys=["odd"])
    Table(t.client, t.name + "/odd=1").delete()
    assert_same(t.read(), trips().query("odd == 0"))

    t.delete()
    for options in [{}, {"filter": "km > 1"}]:
        with pytest.raises(v3io_frames.DeleteError, match=t.name):
            t.delete(**options)
        t.delete(if_missing=v3io_frames.IGNORE, **options)


def test_delete_spares_directories_that_are_not_partitions(t, api, table):
    t.write(trips(), partition_keys=["odd"])
    api.ok("PutItem", table + "odd=1/notes/n", Item={})
    t.delete()

    assert names(api, table) == names(api, table + "odd=1/") == []
    assert names(api, table + "odd=1/notes/") == ["n"]
    assert api.call("GetItems", table + "odd=0/").status == 404


@pytest.mark.parametrize("path", ["/", "//"])
def test_a_container_is_not_a_table(t, path):
    with pytest.raises(Error, match="not a table"):
        Table(t.client, path).delete(filter="true")


@pytest.mark.parametrize("command", ["infer", " Infer_Schema ", "inferSchema"])
def test_infer_makes_a_table_readable(t, api, table, command):
    api.ok("PutItem", table + "ann", Item={"who": {"S": "ann"}, "age": {"N": "30"}})
    with pytest.raises(Error, match="Failed to find a schema.*infer"):
        t.read()

    t.execute(command)
    assert t.rows() == {"ann": {"age": 30}}


def test_infer_takes_a_key_where_several_fit(t, api, table):
    api.ok("PutItem", table + "ann", Item={"a": {"S": "ann"}, "b": {"S": "ann"}})
    with pytest.raises(v3io_frames.ExecuteError):
        t.execute("infer")
    t.execute("infer", key="b")
    assert t.rows() == {"ann": {"a": "ann"}}


def test_execute_update(t):
    t.write(keyed(a={"x": 1}))
    t.execute("update", key="a", expression="x = x + 1", condition="x == 1")
    t.execute("update", key="b", expression="x = 7")
    for args, cause in [
        ({"key": "a", "expression": "x = 0", "condition": "x == 1"}, "condition is false"),
        ({"key": "a", "expression": "x = 0", "conditon": "x == 1"}, "no argument 'conditon'"),
        ({"key": 1, "expression": "x = 0"}, "must be a string"),
        ({"expression": "x = 0"}, "missing"),
    ]:
        with pytest.raises(v3io_frames.ExecuteError, match=cause):
            t.execute("update", **args)
    assert t.rows() == {"a": {"x": 2}, "b": {"x": 7}}


def test_calls_that_nosql_lacks(t):
    with pytest.raises(v3io_frames.CreateError, match="write to it"):
        t.client.create("nosql", t.name, if_exists=v3io_frames.IGNORE)
    with pytest.raises(Error, match="unknown backend 'tsdb'"):
        t.client.read("tsdb", t.name)
    with pytest.raises(Error, match="no command 'put'"):
        t.execute("put")
    assert t.client.history().empty


def test_ways_to_name_a_table(connect, table_name, access_key):
    connect(container="users").write("kv", f"/ann/{table_name}/", keyed(a={"x": 1}))

    ann = {"user": "ann", "password": access_key}
    for container, path in [("", "users/ann/"), ("$V3IO_HOME", ""), ("", "/$V3IO_HOME/")]:
        assert Table(connect(container=container, **ann), path + table_name).keys() == ["a"]
    with pytest.raises(Error, match="container 'nope'"):
        connect(container="nope").write("kv", table_name, keyed(a={"x": 1}))


@pytest.mark.parametrize("credentials", [{"token": "wrong"}, {"user": "ann", "password": "wrong"}])
def test_every_call_needs_the_access_key(connect, t, credentials):
    t.write(keyed(a={"x": 1}))
    stranger = Table(connect(**credentials), t.name)
    for call in [
        stranger.read,
        stranger.delete,
        stranger.client.history,
        lambda: stranger.write(keyed(b={"x": "y" * 5_000_000})),
        lambda: stranger.execute("update", key="a", expression="x = 2"),
    ]:
        with pytest.raises(Error, match="access key"):
            call()
    assert t.rows() == {"a": {"x": 1}}


def test_what_was_acknowledged_survives_a_power_cut(connect, start_server):
    server = start_server(fault="power-cut")
    for change, expected in [
        (lambda t: t.write(trips()), trips()),
        (lambda t: t.delete(filter="odd == 1"), trips().query("odd == 0")),
    ]:
        change(Table(connect(server), "t"))
        server.kill()
        assert_same(Table(connect(server.start()), "t").read(), expected)
