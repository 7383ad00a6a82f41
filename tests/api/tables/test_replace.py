"""Replacing a table atomically, and what its readers see meanwhile."""

import pytest
import wire
from harness import rounds
from row_groups import INVALID, contents, exists, fill, meanwhile, refusal, subdirectories, tree
from tables import schema_of, values

GONE = (410, -43, "Identifier removed")
DAY = 86_400


def inside(path):
    return path.split("/", 2)[2]


def write_version(api, table, version, partitions=4, rows=5):
    schema = schema_of("k", k="string", p="long", q="long", version="long")
    cells = [[f"k{n}", p, n % 2, version] for p in range(partitions) for n in range(rows)]
    api.ok("WriteRows", table, Schema=schema, Rows=cells, PartitionBy=["p", "q"])


def stage(api, table):
    return f"/bigdata/{api.ok('StageTable', table)['Path']}/"


def publish(api, staged, table):
    return api.call("Rename", staged, To=inside(table), Replace=True, KeepSettings=True)


def overwrite(api, table, version, **size):
    staged = stage(api, table)
    write_version(api, staged, version, **size)
    assert publish(api, staged, table).status == 200


def test_replace_drops_the_target_and_brings_the_sources_settings(api, table):
    fill(api, table + "old/", {"a": {}})
    fill(api, table + "old/below/", {"b": {}})
    api.ok("SetTable", table + "old/", TimeToLive=DAY)
    fill(api, table + "new/", {"c": {}})
    assert api.call("Rename", table + "new/", To=inside(table + "old")).status == 409
    api.ok("Rename", table + "new/", To=inside(table + "old"), Replace=True)
    assert tree(api, table) == {"old/c": {}}
    assert api.ok("DescribeTable", table + "old/")["TimeToLive"] == 0


def test_a_directory_can_replace_itself_or_the_one_that_holds_it(api, table):
    fill(api, table + "t/", {"outer": {}})
    fill(api, table + "t/in/", {"inner": {}})
    api.ok("Rename", table + "t/", To=inside(table + "t"), Replace=True)
    assert tree(api, table) == {"t/outer": {}, "t/in/inner": {}}
    api.ok("Rename", table + "t/in/", To=inside(table + "t"), Replace=True)
    assert tree(api, table) == {"t/inner": {}}


@pytest.mark.parametrize(
    ("source", "members"),
    [("a/", {"Replace": True, "Overwrite": False}), ("a/k", {"KeepSettings": True})],
)
def test_contradictory_members_are_refused(api, table, source, members):
    fill(api, table + "a/", {"k": {}})
    assert refusal(api.call("Rename", table + source, To=inside(table + "b"), **members)) == INVALID
    assert tree(api, table) == {"a/k": {}}


def test_an_overwrite_keeps_the_settings_and_its_rows_get_the_default(api, table):
    target = table + "t/"
    write_version(api, target, 1)
    api.ok("SetTable", target, TimeToLive=DAY)
    api.ok("SetStatus", target, Mode=0o700, Uid=7, Gid=8)
    overwrite(api, target, 2)
    rows = api.scan(target, "Query", FilterExpression="exists(__expires_secs)")
    assert values(rows, "version") == [2] * 20
    status = api.ok("GetStatus", target)
    assert (status["Mode"] & 0o777, status["Uid"], status["Gid"]) == (0o700, 7, 8)
    assert api.ok("DescribeTable", target)["TimeToLive"] == DAY
    assert subdirectories(api, table) == ["t"]


@pytest.mark.parametrize("existed", [True, False])
def test_an_overwritten_partition_goes_on_inheriting(api, table, existed):
    api.ok("SetTable", table, TimeToLive=DAY)
    partition = table + "day=1/"
    if existed:
        fill(api, partition, {"old": {}})
    staged = stage(api, partition)
    fill(api, staged, {"new": {}})
    assert values(api.scan(table, "Query"), "__name") == ["old"] * existed
    assert publish(api, staged, partition).status == 200
    assert list(contents(api, partition, FilterExpression="exists(__expires_secs)")) == ["new"]
    api.ok("SetTable", table, TimeToLive=2 * DAY)
    assert api.ok("DescribeTable", partition)["TimeToLive"] == 2 * DAY


def test_a_staged_table_that_lost_rows_replaces_nothing(api, table):
    target = table + "t/"
    fill(api, target, {"old": {}})
    staged = stage(api, target)
    fill(api, staged, {"first": {}})
    api.ok("DropTable", staged)
    fill(api, staged, {"second": {}})
    assert refusal(publish(api, staged, target)) == GONE
    assert contents(api, target) == {"old": {}}


def test_staging_takes_no_directory_of_the_users(api, table):
    prefix, number = stage(api, table + "t/").rstrip("/").rsplit("-", 1)
    taken = f"{prefix}-{int(number, 16) + 2:x}/"
    fill(api, taken, {"mine": {}})
    assert contents(api, stage(api, table + "t/")) == {}
    assert contents(api, taken) == {"mine": {}}
    assert refusal(api.call("StageTable", "/bigdata/")) == INVALID


def query_all(api, path):
    """The last reply, and the items of all pages. Waiting for renames can use up a page's time."""
    items, members = [], {}
    while (reply := api.call("Query", path, **members)).status == 200:
        items += reply.json["Items"]
        if reply.json["LastItemIncluded"] == "TRUE":
            break
        members["Marker"] = reply.json["NextMarker"]
    return reply, items


def test_readers_see_the_old_table_or_the_new(api, table):
    target = table + "t/"
    write_version(api, target, 0)

    def overwrite_often(own):
        for version in range(1, rounds(25)):
            overwrite(own, target, version)

    def get(own, _):
        return wire.get(own, target + "p=3/q=0/k4")["version"]

    def query(own, _):
        reply, items = query_all(own, target)
        if reply.status != 200:
            return refusal(reply)
        seen = values(items, "version")
        return len(seen), len(set(seen))

    _, versions, answers = meanwhile(api, overwrite_often, get, query)
    assert versions == sorted(versions)
    assert set(answers) - {GONE} == {(20, 1)}


def test_a_query_during_renames_gives_all_the_rows_or_an_error(api, table):
    write_version(api, table + "a/", 1, partitions=50, rows=2)

    def rename_to_and_fro(own):
        for _ in range(rounds(60)):
            own.ok("Rename", table + "a/", To=inside(table + "b"))
            own.ok("Rename", table + "b/", To=inside(table + "a"))

    def query(own, _):
        reply, items = query_all(own, table + "a/")
        return len(items) if reply.status == 200 else reply.status

    _, answers = meanwhile(api, rename_to_and_fro, query)
    assert set(answers) <= {100, 404, 410}


def replace(api, table):
    overwrite(api, table, 2)


def rename(api, table):
    api.ok("Rename", table, To=inside(table).rstrip("/") + "-renamed")


def drop(api, table):
    api.ok("DropTable", table)


def drop_and_write(api, table):
    drop(api, table)
    write_version(api, table, 2)


@pytest.mark.parametrize("change", [replace, rename, drop, drop_and_write])
def test_markers_and_splits_end_with_their_table(api, table, change):
    target = table + "t/"
    write_version(api, target, 1)
    fill(api, target, {"x": {}, "y": {}})
    later_requests = [
        (function, {"Marker": api.ok(function, target, Limit=1)["NextMarker"]})
        for function in ["GetItems", "Query", "MeasureTable"]
    ]
    for filter_ in ["", "k == 'k1'", "p == 99"]:
        splits = api.ok("PlanQuery", target, FilterExpression=filter_)["Splits"]
        later_requests += [("Query", {"Split": split}) for split in splits]
    for function, members in later_requests:
        api.ok(function, target, **members)
    change(api, target)
    for function, members in later_requests:
        reply = api.call(function, target, **members)
        assert refusal(reply) == GONE, function
        assert "start again" in reply.json["Detail"]


@pytest.mark.parametrize("change", [replace, rename])
def test_a_read_never_mixes_a_partition_with_its_replacement(api, table, change):
    write_version(api, table, 1)
    page = api.ok("Query", table, FilterExpression="p == 1", Limit=1)
    splits = {p: api.ok("PlanQuery", table, FilterExpression=f"p == {p}")["Splits"] for p in [1, 2]}
    change(api, table + "p=1/")
    reply = api.call("Query", table, FilterExpression="p == 1", Marker=page["NextMarker"])
    assert refusal(reply) == GONE
    assert {refusal(api.call("Query", table, Split=split)) for split in splits[1]} == {GONE}
    assert sum(len(api.scan(table, "Query", Split=split)) for split in splits[2]) == 5


def test_a_dropped_partition_is_only_missing(api, table):
    write_version(api, table, 1)
    page = api.ok("Query", table, Limit=1)
    splits = api.ok("PlanQuery", table)["Splits"]
    drop(api, table + "p=0/")
    assert not exists(api, table + "p=0/")
    assert len(api.scan(table, "Query", Marker=page["NextMarker"])) == 15
    assert sum(len(api.scan(table, "Query", Split=split)) for split in splits) == 15
