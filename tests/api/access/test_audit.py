"""The audit trail: which key dropped, replaced or redefined what, by every protocol."""

import json

import pandas as pd
import pytest
import streams
import v3io_frames
from dynamodb_harness import Table, index, stream_of
from harness import Api
from places import ROOT_KEY, Key
from walk import SCHEMA
from wire import put, write


class Trail:
    """A key for one table, and the lines that the server logs under its name."""

    def __init__(self, server, name):
        self.server, self.path = server, f"bigdata/{name}"
        self.key, self.taken = Key(server, self.path, self.path + "2"), 0

    def take(self, *members):
        """These members of each line since the last call."""
        lines = [line for line in lines_of(self.server) if line["key_name"] == self.key.name]
        new, self.taken = lines[self.taken :], len(lines)
        assert all(line["outcome"] == "done" for line in new)
        return [tuple(line[member] for member in members) for line in new]


def lines_of(server):
    lines = map(json.loads, server.log.read_text().split("\n")[:-1])
    return [line for line in lines if line["message"] == "audit"]


@pytest.fixture
def trail(server, table_name):
    return Trail(server, table_name)


def test_the_web_api(trail, table, table_name):
    api, path = trail.key.api, trail.path
    put(api, table + "a", k="a")
    api.ok("Rename", table + "a", To=f"{table_name}/b")
    api.request("DELETE", table + "b")
    assert api.call("DropIndex", table, Name="absent").status == 404
    assert api.call("DropTable", "/bigdata/another/").status == 403
    assert trail.take("action") == []

    for function, members, detail in [
        ("SetSchema", {"Schema": SCHEMA}, "schema"),
        ("SetTable", {"TimeToLive": 100}, "time to live"),
        ("SetTable", {"Changes": "new"}, "change feed"),
        ("SetTable", {"PartitionBy": []}, "partition columns or spelling"),
        ("CreateIndex", {"Name": "i", "Key": ["n"]}, "create index i"),
        ("DropIndex", {"Name": "i"}, "drop index i"),
    ]:
        api.ok(function, table, **members)
        assert trail.take("action", "target", "detail", "api", "function") == [
            ("redefine", path, detail, "web", function)
        ]
    write(api, table + ".#schema", json.dumps(SCHEMA).replace('"k"', '"other"').encode())
    assert trail.take("action", "detail", "function") == [("redefine", "schema", "PutObject")]

    api.ok("Rename", table, To=f"{table_name}2")
    api.ok("CreateTable", table, Key={"name": "k", "type": "string"})
    api.ok("Rename", f"/{path}2/", To=table_name, Replace=True)
    api.ok("DropTable", table)
    streams.create(api, table)
    api.call("UpdateStream", table, ShardCount=2)
    assert api.request("DELETE", table).status == 204
    assert trail.take("action", "target", "source") == [
        ("rename", path + "2", path),
        ("create", path, ""),
        ("replace", path, path + "2"),
        ("drop", path, ""),
        ("create", path, ""),
        ("redefine", path, ""),
        ("drop", path, ""),
    ]


def test_copying_and_recovering(trail, table, table_name):
    api, path = trail.key.api, trail.path
    put(api, table + "a", n=1)
    backup = api.call("BackupTable", table).body
    api.ok("CopyTable", table, To=f"{table_name}2")
    for is_dry in True, False:
        api.ok("DeleteRows", table, FilterExpression="n == 1", DryRun=is_dry)
    api.ok("DropTable", table)
    api.ok("UndropTable", table)
    api.ok("DropTable", table, Purge=True)
    assert api.request("POST", table, backup, {"X-v3io-function": "RestoreTable"}).status == 200
    assert trail.take("action", "target", "source") == [
        ("backup", path, ""),
        ("copy", path + "2", path),
        ("delete-rows", path, ""),
        ("drop", path, ""),
        ("undrop", path, path),
        ("purge", path, ""),
        ("restore", path, path),
    ]


def test_dynamodbs_backups(trail, table_name):
    client = trail.key.boto3()
    made = Table.create(client, TableName=table_name).create_backup(BackupName="first")
    arn = made["BackupDetails"]["BackupArn"]
    client.restore_table_from_backup(BackupArn=arn, TargetTableName=f"{table_name}2")
    client.delete_backup(BackupArn=arn)
    assert trail.take("action", "target", "detail")[1:] == [
        ("backup", trail.path, "first"),
        ("restore", trail.path + "2", ""),
        ("purge", trail.path, "backup first"),
    ]


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_frames(server, trail, table_name, transport):
    address = server.frames[transport]
    client = v3io_frames.Client(address, container="bigdata", token=trail.key.secret)
    frame = pd.DataFrame({"n": [1]}, index=pd.Index(["a"], name="k"))
    client.write("nosql", table_name, frame)
    trail.take()
    client.write("nosql", table_name, frame, save_mode="overwriteTable")
    client.delete("nosql", table_name, filter="n == 1")
    client.delete("nosql", table_name)
    client.create("stream", table_name)
    client.delete("stream", table_name)
    lines = trail.take("target", "action", "api", "function")
    assert [line[1:] for line in lines if line[0] == trail.path] == [
        ("replace", "frames", "Write"),
        ("delete-rows", "frames", "Delete"),
        ("drop", "frames", "Delete"),
        ("create", "frames", "Create"),
        ("drop", "frames", "Delete"),
    ]


def test_the_dynamodb_api(trail, table_name):
    table = Table.create(trail.key.boto3(), TableName=table_name)
    table.put(pk="a")
    table.update_table(
        AttributeDefinitions=[{"AttributeName": "n", "AttributeType": "N"}],
        GlobalSecondaryIndexUpdates=[{"Create": index("by_n", "n")}],
    )
    table.update_table(**stream_of("NEW_IMAGE"))
    table.update_time_to_live(TimeToLiveSpecification={"Enabled": True, "AttributeName": "e"})
    table.delete_table()
    lines = trail.take("api", "target", "action", "function", "detail")
    assert {line[:2] for line in lines} == {("dynamodb", trail.path)}
    assert [(*line[2:4], line[4].split(",")[0]) for line in lines] == [
        ("create", "CreateTable", "table"),
        ("redefine", "UpdateTable", "create index by_n"),
        ("redefine", "UpdateTable", "change feed"),
        ("redefine", "UpdateTimeToLive", "properties"),
        ("drop", "DeleteTable", ""),
    ]


def test_keys_containers_and_backups(server, table_name):
    admin = Key(server, role="admin")
    made = admin.api.ok("CreateKey", "/", Name=table_name, Role="backup", Tables=["users/t"])
    assert admin.api.call("RevokeKey", "/", Name=made["Key"]).status == 404
    admin.api.ok("RevokeKey", "/", Name=table_name)
    admin.api.ok("CreateContainer", f"/{table_name}")
    admin.api.ok("DeleteContainer", f"/{table_name}")
    admin.api.request("GET", "/_/backup")
    lines = [(it["key_name"], it["action"], it["target"], it["detail"]) for it in lines_of(server)]
    assert lines[-6:] == [
        ("--access-key", "create-key", admin.name, "admin for all"),
        (admin.name, "create-key", table_name, "backup for users/t"),
        (admin.name, "revoke-key", table_name, ""),
        (admin.name, "create", table_name, "container"),
        (admin.name, "drop", table_name, "container"),
        (admin.name, "backup", "/", ""),
    ]
    log = server.log.read_text()
    for secret in ROOT_KEY, admin.secret, made["Key"], made["SigningSecret"]:
        assert secret[-8:] not in log


@pytest.mark.parametrize("format", ["json", "text"])
def test_a_name_cannot_forge_a_line_and_no_value_is_logged(start_server, format):
    server = start_server("--log-format", format)
    api, name = Api(server.url), 'x" key_name="ann"\n{"message":"audit"}\\'
    put(api, "/bigdata/t/a", k="a", n="a-private-value")
    api.ok("InferSchema", "/bigdata/t/", Key="k")
    client = v3io_frames.Client(server.frames["http"], container="bigdata", token="any")
    client.delete("nosql", "t", filter="n == 'a-private-value'")
    before = server.log.read_bytes()
    api.ok("Rename", "/bigdata/t/", To=name)
    [line] = server.log.read_bytes().removeprefix(before).decode().splitlines()
    assert json.dumps("bigdata/" + name) in line
    assert "private" not in server.log.read_text()
