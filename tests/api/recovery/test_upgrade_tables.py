"""Tables of earlier releases open whole, and a store is marked just when it needs to be."""

import json

import pytest
import wire
from checks import Rows, assert_whole, run
from copies import dropped
from dynamodb_harness import Table, connect
from feeds import read
from harness import ROOT, Api
from indexes import plan_of
from row_groups import contents

from tests.upgrade import dynamodb_sample, undo_sample
from tests.upgrade.answers import marks_of, restored, unpacked
from tests.upgrade.indexes_sample import answers_of
from tests.upgrade.sample import backup_of
from tests.upgrade.tables_sample import KEYS, NOON, ONE, VALUES, rows_of, write_rows

FIRST = ROOT / "tests/upgrade/52c483f-tables"
SECOND = ROOT / "tests/upgrade/format-2-tables"


def assert_same_rows(api, sample):
    answers = json.loads((sample / "tables.json").read_text())
    assert {table: rows_of(api, table) for table in answers} == answers


@pytest.fixture(params=[pytest.param("store", marks=pytest.mark.embedded), "backup"])
def open_sample(request, start_server, tmp_path):
    """Gives a stopped server that holds the sample."""
    servers = []

    def opened(sample):
        is_store = request.param == "store"
        servers.append(
            unpacked(sample, tmp_path / "data") if is_store else restored(sample, start_server)
        )
        return servers[-1]

    yield opened
    for server in servers:
        server.stop()


def test_a_stored_feed_goes_on_from_its_cursor(open_sample):
    sample = ROOT / "tests/upgrade/format-2-feed"
    answers, server = json.loads((sample / "changes.json").read_text()), open_sample(sample)
    assert_whole(server)
    api = Api(server.start().url)
    wire.put(api, "/bigdata/t/later")
    *stored, later = read(api, "/bigdata/t/", Cursor=answers["cursor"])[0]
    assert (stored, later["Key"]) == (answers["changes"], "later")


def test_stored_indexes_answer_as_they_did_and_are_kept(open_sample):
    sample = ROOT / "tests/upgrade/format-2-indexes"
    server = open_sample(sample)
    assert_whole(server)
    api = Api(server.start().url, all_types=True)
    assert answers_of(api) == json.loads((sample / "indexes.json").read_text())
    wire.assert_invalid(api.call("PutItem", "/bigdata/t/new", Item=wire.typed(n=3)), "'unique'")


def test_a_stored_table_of_the_dynamodb_api_answers_as_it_did(open_sample):
    sample = ROOT / "tests/upgrade/format-2-dynamodb"
    server = open_sample(sample)
    assert_whole(server)
    expected = json.loads((sample / "dynamodb.json").read_text())
    assert dynamodb_sample.answers_of(server.start().url) == expected


def test_stored_dropped_tables_and_backups_come_back(open_sample):
    server = open_sample(ROOT / "tests/upgrade/format-2-undo")
    assert_whole(server)
    server.flags = ["--collect-after", str(100 * 365 * 86_400)]
    api = Api(server.start().url)
    assert dropped(api, "/bigdata/") == [("replaced", "replaced"), ("t/p=1", "dropped")]
    wire.assert_invalid(api.call("CopyTable", "/bigdata/t/", To="x", At=1), "partition was dropped")
    api.ok("UndropTable", "/bigdata/t/p=1/")
    api.ok("UndropTable", "/bigdata/replaced/", Replace=True)
    assert plan_of(api, "/bigdata/t/", "n == 1") == "by_n"
    for table in ("/bigdata/t/p=1/", "/bigdata/replaced/"):
        assert contents(api, table) == undo_sample.ROWS
    client = connect(server.url, "any")
    [backup] = client.list_backups()["BackupSummaries"]
    client.restore_table_from_backup(TargetTableName="again", BackupArn=backup["BackupArn"])
    assert Table(client, "again").rows() == [{"pk": "a", "n": 1}]


def test_a_table_of_format_1_takes_its_definition_from_what_it_holds(open_sample):
    api = Api(open_sample(FIRST).start().url)
    assert_same_rows(api, FIRST)
    assert api.ok("DescribeTable", "/bigdata/python/")["Spelling"] == "python"

    assert write_rows(api, "by_month", "string", [["a", 1]]).status == 200
    assert write_rows(api, "python", "timestamp", [[NOON, 1], [ONE, 2]]).status == 200
    assert write_rows(api, "frames", "double", [[1 / 3, 1]], Spelling="python").status == 200
    refused = write_rows(api, "by_month", "string", [["a", 1]], PartitionBy=["k"])
    wire.assert_invalid(refused, "partitioned by 'm'")
    assert_same_rows(api, FIRST)


def test_a_table_that_holds_a_mix_takes_writes_as_before_and_is_reported(open_sample):
    server = open_sample(FIRST)
    api = Api(server.start().url)
    for options in [{}, {"PartitionBy": ["m"]}]:
        assert write_rows(api, "two_ways", "string", [["a", 1]], **options).status == 200
    for spelling in ["python", "frames"]:
        reply = write_rows(api, "two_spellings", "timestamp", [[NOON, 1]], Spelling=spelling)
        assert reply.status == 200
    assert_same_rows(api, FIRST)

    assert server.stop() == 0
    status, output, errors = run("check", *server.location)
    assert status == 1 and "can be served as it is" in errors
    assert sorted(output.splitlines()) == [
        "bigdata/two_spellings/: its names spell doubles or timestamps in several ways",
        "bigdata/two_ways/: its rows are partitioned in several ways: by () and by (m)",
    ]


def test_declared_tables_and_every_value_open_whole(open_sample):
    server = open_sample(SECOND)
    assert_whole(server)
    api = Api(server.start().url, all_types=True)
    assert_same_rows(api, SECOND)
    for kind, keys in KEYS.items():
        item = api.ok("GetItem", f"/bigdata/{kind}_keys/p=%6Eull/", Key=keys)["Item"]
        assert item == VALUES | {"k": keys[0], "s": keys[1], "p": {"S": "null"}}
    assert write_rows(api, "python", "timestamp", [[NOON, 1]]).status == 200
    assert_same_rows(api, SECOND)


@pytest.mark.embedded
def test_reading_a_store_of_format_1_rewrites_nothing(tmp_path):
    server = unpacked(FIRST, tmp_path / "data").start()
    try:
        api = Api(server.url, all_types=True)
        before = Rows(backup_of(api))
        for table in api.ok("ListTables", "/bigdata/")["Tables"]:
            assert api.ok("DescribeTable", f"/bigdata/{table['Path']}/")["Kind"] == "named"
        assert_same_rows(api, FIRST)
        assert Rows(backup_of(api)) == before
        assert write_rows(api, "plain", "string", [["a", 1]]).status == 200
        assert marks_of(server) == ("sheaf 1\n", 1)
    finally:
        assert server.stop() == 0


NEW_THINGS = {
    "declared": lambda api: api.call(
        "CreateTable", "/bigdata/t/", Key={"name": "k", "type": "long"}
    ),
    "index": lambda api: api.call("CreateIndex", "/bigdata/", Name="i", Key=["k"]),
    "partitions": lambda api: write_rows(api, "t", "string", [["a", 1]], PartitionBy=["m"]),
    "spelling": lambda api: write_rows(api, "t", "timestamp", [[NOON, 1]]),
    "computed": lambda api: api.call(
        "UpdateItem",
        "/bigdata/t/k",
        UpdateExpression="n = :d + 1",
        ExpressionValues={":d": VALUES["decimal"]},
    ),
} | {
    name: lambda api, value=value: api.call("PutItem", "/bigdata/t/k", Item={"v": value})
    for name, value in VALUES.items()
}


@pytest.mark.embedded
@pytest.mark.parametrize("thing", NEW_THINGS)
def test_whatever_format_1_lacks_raises_the_mark(thing, start_server):
    server = start_server()
    assert marks_of(server) == ("sheaf 1\n", 1)
    assert NEW_THINGS[thing](Api(server.url)).status == 200
    assert marks_of(server) == ("sheaf 2\n", 2)
