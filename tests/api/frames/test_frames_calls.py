"""Frames' other calls, the ways to name a table, credentials and durability."""

import pytest
import v3io_frames
from frames_harness import QUIET_CLIENT, Table, assert_same, keyed, names, trips
from v3io_frames import Error

pytestmark = QUIET_CLIENT


def test_delete_by_filter_covers_partitions_and_keeps_the_schema(t):
    t.write(trips(), partition_keys=["odd"])
    t.delete(filter="km > 15 and car != 'a'")
    assert_same(t.read(), trips().query("km < 15 or car == 'a'"))

    t.delete(filter="true")
    assert t.read().empty


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ("NOT kmm > 0", "'kmm'.* no such column"),
        ("kmm > 0", "'kmm'.* no such column"),
        ("car == 'a' AND NOT exists(KM)", "'KM'.* no such column"),
        ("NOT km > '0'", "'km' with a value of type string"),
        ("km > 15 OR NOT (day IN (1, 2))", "'day' with a value of type int"),
        ("NOT __mtime_secs > '5'", "'__mtime_secs' with a value of type string"),
        (" ", "blank"),
    ],
)
def test_a_slip_in_a_filter_deletes_nothing(t, slip, cause):
    t.write(trips(), partition_keys=["odd"])
    with pytest.raises(v3io_frames.DeleteError, match=cause):
        t.delete(filter=slip)
    assert_same(t.read(), trips())


def test_a_filter_may_use_what_only_the_items_know(t, api, table):
    t.write(keyed(a={"n": 1}, b={"n": 2}, c={"n": 3}))
    t.execute("update", key="a", expression="flag = true")
    t.execute("update", key="b", expression="n = 'unknown'")
    t.delete(filter="flag == true OR n == 'unknown' OR __expires_secs > 0")
    assert t.keys() == ["c"]


def test_without_a_schema_a_slip_is_refused_where_it_would_delete(t, api, table):
    api.ok("PutItem", table + "a", Item={"v": {"N": "1"}})
    with pytest.raises(v3io_frames.DeleteError, match="'vv'"):
        t.delete(filter="NOT vv > 0")
    assert names(api, table) == ["a"]
    for _ in range(2):
        t.delete(filter="v > 0")
    assert names(api, table) == []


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
