"""A shard is an item too, which consumer groups and listings rely on."""

import wire
from row_groups import concurrently
from streams import NO_RESOURCE, append, create, data_of, read, records_from, seek
from wire import CONDITION_FALSE, VERIFIER, assert_invalid, error_of, get, typed

COMMITTED = "__my-group_committed_sequence_number"
MERGE = {"UpdateMode": "CreateOrReplaceAttributes"}


def commit(api, shard, number):
    item = typed(**{COMMITTED: number})
    return api.call("PutItem", shard, Item=item, ConditionExpression="__obj_type == 3", **MERGE)


def test_a_consumer_commits_on_its_shard_and_resumes_there(api, stream):
    shard, wanted = stream + "0", f"{COMMITTED},__last_sequence_num"
    assert error_of(commit(api, shard, 0)) == CONDITION_FALSE
    assert get(api, shard) is None
    assert error_of(api.call("Seek", shard, Type="LATEST")) == NO_RESOURCE
    append(api, stream, b"a", b"b", ShardId=0)
    assert get(api, shard, wanted) == {"__last_sequence_num": 2}
    assert commit(api, shard, 2).status == 200
    assert read(api, stream, 0, "SEQUENCE", StartingSequenceNumber=3) == []
    append(api, stream, b"c", ShardId=0)
    assert get(api, shard, wanted) == {COMMITTED: 2, "__last_sequence_num": 3}
    assert read(api, stream, 0, "SEQUENCE", StartingSequenceNumber=3) == [b"c"]


def test_members_rewrite_their_groups_state_in_turn(api, stream):
    path = stream + "my-group-state.json"

    def rewrite(state, condition):
        return api.call(
            "PutItem", path, Item=typed(state=state), ConditionExpression=condition, **MERGE
        )

    version = rewrite("{}", "not(exists(state))").headers[VERIFIER]
    assert error_of(rewrite("[]", "not(exists(state))")) == CONDITION_FALSE
    assert [rewrite(state, version).status for state in ("[1]", "[2]")] == [200, 400]
    assert get(api, path, "state,__obj_type,__last_sequence_num") == {
        "state": "[1]",
        "__obj_type": 1,
    }


def test_appends_and_writes_of_attributes_leave_each_other_alone(api, stream):
    append(api, stream, b"0", ShardId=0)
    wire.put(api, stream + "0", n=0)

    def count(api):
        for _ in range(20):
            api.ok("UpdateItem", stream + "0", UpdateExpression="n = n + 1")

    def write(api):
        for n in range(1, 21):
            append(api, stream, b"%d" % n, ShardId=0)

    concurrently(api, count, write)
    assert get(api, stream + "0", "n,__obj_type") == {"n": 20, "__obj_type": 3}
    assert read(api, stream) == [b"%d" % n for n in range(21)]


def test_a_shard_is_no_file_and_nothing_else_takes_its_name(api, stream, table_name):
    append(api, stream, b"kept", ShardId=0)
    wire.write(api, stream + "notes", b"text")
    before = api.scan(stream, AttributesToGet="**")
    move = {"Move": {"Key": "0", "To": "0.moved"}}
    for reply in [
        api.request("PUT", stream + "0", b"body"),
        api.request("PUT", stream + "0", b"body", {"Range": "-1"}),
        api.call("Truncate", stream + "0", Size=0),
        api.call("Rename", stream + "0", To=f"{table_name}/1"),
        api.call("Rename", stream + "0", To=f"{table_name}-out/0"),
        api.call("Rename", stream + "notes", To=f"{table_name}/0"),
        api.call("Rename", stream + "notes", To=f"{table_name}/1"),
        api.call("Transact", stream, Operations=[move]),
        api.call("PutItem", stream + "0", Item={}, TimeToLive=5),
        api.call("PutItem", stream + "1", Item={}),
        api.call("Create", stream + "2"),
        api.request("PUT", stream + "4095", b"a shard's, once the stream grows"),
    ]:
        assert_invalid(reply, "shard")
    assert api.scan(stream, AttributesToGet="**") == before
    assert (wire.read(api, stream + "0"), read(api, stream)) == (b"", [b"kept"])
    for name in ["4096", "01", "-1", "0.x"]:
        wire.put(api, stream + name)


def test_a_default_time_to_live_passes_shards_by(api, stream):
    api.ok("SetTable", stream, TimeToLive=1000)
    append(api, stream, b"x", ShardId=0)
    for name in ["0", "other"]:
        wire.put(api, stream + name, n=1)
        assert bool(get(api, stream + name, "__expires_secs")) == (name == "other")


def test_listings_show_a_stream_and_its_written_shards(api, table, table_name):
    create(api, table + "s", 3, RetentionPeriodHours=2)
    wire.write(api, table + "plain/")
    append(api, table + "s", b"a", b"b", ShardId=1)
    wire.put(api, table + "s/state")

    def members(page, kind, *names):
        return [[entry.findtext(name) for name in names] for entry in page.iterfind(kind)]

    names = "ShardCount", "RetentionPeriodHours", "RetentionPeriodSec"
    page = wire.listing(api, table_name, prefix_info=1)
    assert members(page, "CommonPrefixes", *names) == [[None] * 3, ["3", "2", "7200"]]
    page = wire.listing(api, table_name + "/s")
    assert members(page, "Contents", "Key", "LastSequenceId", "LastSequenceID") == [
        [f"{table_name}/s/1", "2", "2"],
        [f"{table_name}/s/state", None, None],
    ]
    assert api.ok("ListTables", table)["Tables"] == []


def test_one_page_lists_more_shards_than_it_would_other_objects(api, table, table_name):
    create(api, table, 1001)
    assert len({shard for shard, _ in append(api, table, *[b""] * 1001)}) == 1001
    assert len(wire.objects_in(wire.listing(api, table_name))) == 1001


def test_a_renamed_stream_keeps_its_records_and_locations(api, stream, table_name):
    append(api, stream, b"a", ShardId=0)
    location, renamed = seek(api, stream), f"/bigdata/{table_name}-new/"
    api.ok("Rename", stream, To=f"{table_name}-new/")
    assert error_of(api.call("DescribeStream", stream)) == NO_RESOURCE
    assert append(api, renamed, b"b", ShardId=0) == [(0, 2)]
    assert data_of(records_from(api, renamed, 0, location)) == [b"a", b"b"]
    api.ok("DropTable", renamed)
    create(api, renamed)
    assert append(api, renamed, b"c") == [(0, 1)]
