"""What the published Frames client writes is in the table's change feed."""

import streams
from feeds import Follower, assert_gone, story
from frames_harness import QUIET_CLIENT, keyed, trips

pytestmark = QUIET_CLIENT


def test_the_feed_follows_writes_updates_and_deletes(t, api, table):
    api.ok("SetTable", table, Changes="both")
    follower = Follower(table)
    t.write(trips(), partition_keys=["odd"])
    t.write(trips() + [0, 1], partition_keys=["odd"], save_mode="updateItem")
    t.delete(filter="km > 25")
    follower.assert_has_all(api)
    kinds = [change["Kind"] for change in follower.changes]
    assert kinds == ["insert"] * 12 + ["update"] * 12 + ["delete"] * 6

    t.write(keyed(new={"x": 1}), save_mode="overwriteTable")
    assert_gone(api.call("GetChanges", table, **follower.members), "replaced")
    t.execute("update", key="new", expression="x = x + 1")
    first, second = {"k": "new", "x": 1}, {"k": "new", "x": 2}
    assert story(api, table) == [("insert", "new", None, first), ("update", "new", first, second)]


def test_deleting_a_stream_that_is_a_partition_is_a_drop(connect, api, table, table_name):
    api.ok("SetTable", table, Changes="both")
    streams.create(api, table + "p=1")
    streams.append(api, table + "p=1", b"x")
    connect().delete("stream", f"{table_name}/p=1")
    assert [change[:2] for change in story(api, table)] == [("insert", "p=1/0"), ("drop", "p=1")]
