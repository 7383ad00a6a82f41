"""The Python package: values, items, batches, scans and tables."""

import json
import math
import pickle
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
import sheafdb
import v3io.dataplane
from harness import ROOT
from manual import blocks, follow, steps
from wire import MIB

VALUES = {
    "text": 'o\'hara said "é"\n',
    "empty": "",
    "smallest": -(2**63),
    "whole": 2.0,
    "tiny": 1e-7,
    "flag": False,
    "blob": b"\x00\xff",
    "ints": [1, -2],
    "doubles": [1.5, 2.0],
    "at": datetime(2024, 5, 6, 7, 8, 9, 123456, UTC),
}


@pytest.fixture
def items(db, table_name):
    return db.table("bigdata", table_name)


def names(scanned):
    return [item["__name"] for item in scanned]


async def put_later(tx):
    tx.put("k", {})


def with_types(item):
    return {name: (value, type(value)) for name, value in item.items()}


def test_values_keep_their_types_as_attributes_and_as_placeholders(items):
    before_1970 = datetime(1969, 12, 31, 20, 0, 0, 1, timezone(timedelta(hours=-3)))
    values = {**VALUES, "infinite": -math.inf, "no_ints": [], "before": before_1970}
    items.put("put", values)
    items.update("updated", ";".join(f"{name} = :{name}" for name in values), values=values)
    assert list(map(with_types, items.get_many(["put", "updated"]))) == [with_types(values)] * 2
    items.put("nan", {"x": math.nan})
    assert math.isnan(items.get("nan")["x"])


def test_values_pass_both_ways_between_this_package_and_the_v3io_sdk(items, endpoint, access_key):
    sdk = v3io.dataplane.Client(endpoint=endpoint, access_key=access_key)
    items.put("ours", VALUES)
    sdk.kv.put("bigdata", items.path, "theirs", VALUES)
    assert sdk.kv.get("bigdata", items.path, "ours").output.item == items.get("theirs") == VALUES
    sdk.close()


def test_values_of_numpy_and_pandas_are_stored_like_pythons(items):
    naive = datetime(2024, 5, 6, 7, 8, 9, 10)
    theirs = [np.bool_(True), np.int8(3), np.longdouble(2), np.str_("a"), pd.Timestamp(naive)]
    theirs += [pd.Timestamp(VALUES["at"]), np.array([1, 2]), np.array([0.5, 2], np.float32)]
    ours = [True, 3, 2.0, "a", naive.replace(tzinfo=UTC), VALUES["at"], [1, 2], [0.5, 2.0]]
    items.put("k", dict(zip("abcdefgh", theirs, strict=True)), time_to_live=np.int64(5000))
    (item,) = items.scan(limit=np.int64(1), attributes=list("abcdefgh"))
    assert repr(item) == repr(dict(zip("abcdefgh", ours, strict=True)))


def test_a_table_in_use_can_be_sent_to_another_process(items):
    items.put("k", {"n": 1})
    assert pickle.loads(pickle.dumps(items)).get("k") == {"n": 1}


def test_settings_are_taken_as_a_file_holds_them(start_server):
    url = start_server("--access-key", "clé€").url
    with sheafdb.Client(f" {url}\r\n", "clé€\n") as client:
        assert "bigdata" in client.containers()
    with pytest.raises(ValueError, match="^the access key holds a control character; [a-z ]+$"):
        sheafdb.Client(url, "two\nlines")
    with pytest.raises(ValueError, match="not a URL like"):
        sheafdb.Client(url + "x")


@pytest.mark.parametrize(
    "key", ["a b+c", "50%25", "what?#x=1", "é.\U0001f600", "a\r\nb", ".#schema"]
)
def test_a_key_or_path_is_only_text(db, table_name, key):
    table = db.table("bigdata", f"{table_name}/{key}")
    table.put(key, {"n": 1})
    assert (table.get(key), table.get_many([key])) == ({"n": 1}, [{"n": 1}])
    assert names(table.scan()) == ([] if key == ".#schema" else [key])
    table.delete(key)
    assert table.get(key) is None


def test_writes_take_modes_conditions_and_a_time_to_live(items):
    items.put("k", {"a": 1}, mode="create")
    with pytest.raises(sheafdb.AlreadyExistsError):
        items.put("k", {"a": 2}, mode="create")
    items.put("k", {"b": 2}, mode="merge", time_to_live=5000)
    with pytest.raises(sheafdb.ConditionFailedError) as raised:
        items.delete("k", condition="a == :a", values={"a": 2})
    assert raised.value.code == -16777244
    items.update("k", "c = 3", condition="a > 1", otherwise="c = 4")
    assert items.get("k") == {"a": 1, "b": 2, "c": 4}
    assert list(items.get("k", attributes=["__expires_secs"])) == ["__expires_secs"]


@pytest.mark.parametrize(
    ("mistake", "error", "mentions"),
    [
        (lambda t: t.put("a/b", {}), sheafdb.InvalidArgumentError, "a/b"),
        (lambda t: t.put("", {}), sheafdb.InvalidArgumentError, "key"),
        (lambda t: t.put("k", {}, mode="upsert"), sheafdb.InvalidArgumentError, "upsert"),
        (lambda t: t.put("k", {"n": 2**63}), sheafdb.InvalidArgumentError, str(2**63)),
        (lambda t: t.put("k", {"s": "x" * 16 * MIB}), sheafdb.TooLargeError, "limit"),
        (lambda t: t.update("k", "n = :typo"), sheafdb.InvalidArgumentError, "typo"),
        (lambda t: t.put(("a", 5), {}), sheafdb.InvalidArgumentError, "schema"),
        (lambda t: t.get(None), TypeError, "key None is of type NoneType"),
        (lambda t: t.get(["a", 5]), TypeError, "as a tuple"),
        (lambda t: t.get(("a", 5, 6)), TypeError, "3 parts"),
        (lambda t: t.scan([5]), TypeError, r"group \[5\] is of type list"),
        (lambda t: t.put("k", {}, time_to_live=timedelta(1)), TypeError, "time_to_live"),
        (lambda t: t.put("k", {}, condition=" "), sheafdb.InvalidArgumentError, "blank"),
        (lambda t: t.transact(put_later), TypeError, "plain `def`"),
        (lambda t: t.transact(lambda tx: (tx.put(k, {}) for k in "k")), TypeError, "plain `def`"),
        (lambda t: t.get("k", attributes="n"), TypeError, "list"),
        (lambda t: t.get("k", attributes=[]), sheafdb.InvalidArgumentError, "attributes"),
        (lambda t: t.get_many("k"), TypeError, "list"),
        (lambda t: t.get_many(["k", "a/b"]), sheafdb.InvalidArgumentError, "a/b"),
        (lambda t: t.scan(limit=0), sheafdb.InvalidArgumentError, "limit"),
        (lambda t: list(t.scan()), sheafdb.NotFoundError, "No such file"),
        (lambda t: t.batch().put("k", {}), RuntimeError, "with"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(items, mistake, error, mentions):
    with pytest.raises(error, match=mentions):
        mistake(items)
    with pytest.raises(sheafdb.NotFoundError):
        items.describe()


def test_a_batch_and_get_many_take_more_than_one_request_holds(items):
    keys = [f"g{n % 7}.{n}" for n in range(10_050)]
    with items.batch() as batch:
        for n, key in enumerate(keys):
            batch.put(key, {"n": n})
        batch.update(keys[0], "n = n - 1")
    assert items.get_many(iter([*keys, "absent"])) == [
        {"n": -1},
        *({"n": n} for n in range(1, len(keys))),
        None,
    ]


def test_large_items_are_divided_among_requests_and_pages(items):
    text, keys = "x" * 3 * MIB, [f"g.{n}" for n in range(6)]
    with items.batch() as batch:
        for key in keys:
            batch.put(key, {"s": text})
    items.update("g.0", "s = s + s + s + s + s + s")
    assert [len(item["s"]) // MIB for item in items.get_many(keys)] == [18, 3, 3, 3, 3, 3]
    assert names(items.scan("g", reverse=True, limit=3)) == keys[:2:-1]


def test_a_batch_reports_each_failure_and_applies_the_rest(items):
    with pytest.raises(sheafdb.BatchError, match="3 of 5") as raised, items.batch() as batch:
        batch.put("a", {"n": 1})
        batch.put("a", {}, mode="create")
        batch.put("huge", {"s": "x" * 16 * MIB})
        batch.update("b", "n = missing")
        batch.put("c", {})
    assert [(f.index, f.key, type(f.error)) for f in raised.value.failures] == [
        (1, "a", sheafdb.AlreadyExistsError),
        (2, "huge", sheafdb.TooLargeError),
        (3, "b", sheafdb.InvalidArgumentError),
    ]
    assert items.get_many(["a", "b", "c"]) == [{"n": 1}, None, {}]


def test_a_batch_whose_block_raises_sends_no_more(items):
    with pytest.raises(ZeroDivisionError), items.batch() as batch:
        batch.put("a", {})
        batch.put("b", {"n": 1 / 0})
    assert items.get("a") is None


def test_scans_take_groups_ranges_filters_and_limits(items):
    with items.batch() as batch:
        for key in ["a.1", "a.2", "a.3", "b.1", "b.2", ".hidden"]:
            batch.put(key, {"who": "o'hara" if key.endswith("2") else "other"})
    assert names(items.scan("a", start="2")) == ["a.2", "a.3"]
    assert names(items.scan("a", end="3", reverse=True, limit=1)) == ["a.2"]
    assert names(items.scan("")) == [".hidden"]
    assert sorted(names(items.scan(where="who == :w", values={"w": "o'hara"}))) == ["a.2", "b.2"]
    assert sorted(names(items.scan(limit_per_group=1, reverse=True))) == [".hidden", "a.3", "b.2"]
    assert list(items.scan("b", attributes=["__sorting_key"], limit=1)) == [{"__sorting_key": "1"}]

    items.split_region("a")
    items.split_region("b")
    regions = items.describe().regions
    parts = [names(items.scan(region=region, where="who != 'other'")) for region in regions]
    assert sorted(parts) == [[], ["a.2"], ["b.2"]]
    items.merge_regions(regions[0].start, regions[-1].end)
    assert len(items.describe().regions) == 1


def test_tables_and_containers_are_managed(db, table_name):
    db.create_container(table_name)
    assert table_name in db.containers()
    old = db.table(table_name, "/a//old/")
    old.set_time_to_live(5000)
    old.put("k", {"n": 1})
    new = old.rename("new")
    assert (old.get("k"), new.get("k"), new.describe().time_to_live) == (None, {"n": 1}, 5000)
    new.set_time_to_live(None)
    assert new.describe().time_to_live == 0
    new.rename_item("k", "a/k")
    assert db.table(table_name, "a").get("k") == {"n": 1}
    with pytest.raises(sheafdb.AlreadyExistsError):
        new.rename("a", overwrite=False)
    with pytest.raises(sheafdb.NotEmptyError):
        db.delete_container(table_name)

    new.drop()
    new.drop(missing_ok=True)
    with pytest.raises(sheafdb.NotFoundError):
        new.drop()
    db.table(table_name, "a").drop()
    db.delete_container(table_name)
    for use in [lambda: new.get("k"), lambda: new.drop(missing_ok=True)]:
        with pytest.raises(sheafdb.ContainerNotFoundError):
            use()


def test_a_rename_replaces_a_table_only_when_told_to(db, items):
    items.put("old", {})
    new = db.table("bigdata", items.path + "-new")
    new.put("new", {})
    with pytest.raises(sheafdb.NotEmptyError):
        new.rename(items.path)
    with pytest.raises(sheafdb.InvalidArgumentError, match="not both"):
        new.rename(items.path, replace=True, overwrite=False)
    assert names(new.rename(items.path, replace=True).scan()) == ["new"]


def test_an_overwrite_shows_at_its_end_and_keeps_the_tables_expiry(items):
    items.set_time_to_live(5000)
    items.put("old", {})
    with items.overwrite() as staged:
        staged.put("new", {})
        assert names(items.scan()) == ["old"]
    assert names(items.scan(where="exists(__expires_secs)")) == names(items.scan()) == ["new"]
    assert items.describe().time_to_live == 5000


def test_an_overwrite_that_raises_leaves_the_table_and_nothing_else(items):
    with items.overwrite() as staged:
        staged.put("first", {})
    with pytest.raises(ZeroDivisionError), items.overwrite() as staged:
        staged.put("second", {})
        staged.put("third", {"n": 1 / 0})
    assert names(items.scan()) == ["first"]
    with pytest.raises(sheafdb.NotFoundError):
        staged.describe()


def test_too_many_groups_are_not_called_a_large_file(items, sheaf, table):
    with pytest.raises(sheafdb.TooLargeError, match="100") as raised:
        items.transact(lambda tx: [tx.put(f"k{n}", {}) for n in range(101)], cross_group=True)
    operations = json.dumps([{"Put": {"Key": f"k{n}"}} for n in range(101)])
    for message in [str(raised.value), sheaf.fails("transact", table, operations, "--cross-group")]:
        assert "row groups" in message and "File" not in message


def test_the_environment_gives_the_endpoint_and_the_key(start_server, monkeypatch):
    server = start_server("--access-key", "secret")
    monkeypatch.setenv("V3IO_API", server.url.removeprefix("http://"))
    monkeypatch.setenv("V3IO_ACCESS_KEY", "secret")
    with sheafdb.Client() as client:
        assert "bigdata" in client.containers()
    refusal = pytest.raises(sheafdb.AccessDeniedError, match="pass access_key")
    with sheafdb.Client(access_key="wrong") as client, refusal:
        client.containers()


def test_the_manuals_code_runs(start_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server, namespace = start_server(), {}
    follow(steps("README.md")[:1], server.url, ROOT)  # A reader has the sample table by now.
    code = "\n".join(blocks("docs/guides/python.md", "python"))
    assert (
        code.count("sheafdb.Client(") == code.count('sheafdb.Client("http://localhost:8081"') == 1
    )
    exec(code.replace("http://localhost:8081", server.url), namespace)
    with namespace["client"]:
        assert namespace["accounts"].get("ann.savings") == {"balance": 50}
