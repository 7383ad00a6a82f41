"""How the DynamoDB API sees what other writers store, and what it leaves in the store."""

import base64
import struct
import time
from contextlib import closing
from decimal import Decimal

import pytest
from cli_harness import Cli
from dynamodb_harness import (
    INVALID,
    NOT_FOUND,
    Stream,
    Table,
    connect,
    definitions,
    index,
    item,
    raises,
    stream_of,
    values,
)
from harness import Api
from row_groups import eventually


def column(name, kind):
    return {"name": name, "type": kind}


def test_v3ios_types_read_as_dynamodbs_and_survive_an_update(simple, typed_api, pk):
    path = f"/bigdata/{simple.name}/{pk}"
    floats = base64.b64encode(struct.pack("<2f", 0.1, 2)).decode()
    stored = {"d": {"N": "0.1"}, "far": {"N": "-1.5e+130"}, "nan": {"N": "nan"}}
    stored |= {"t": {"TS": "-2:500000000"}, "f": {"F32": floats}, "tiny": {"N": "2.5e-140"}}
    typed_api.ok("PutItem", path, Item=stored)
    typed_api.ok("UpdateItem", path, UpdateExpression="a = init_array(2, 'int', 7)")
    assert simple.get_item(Key=item(pk=pk))["Item"] == item(
        pk=pk, d=Decimal("0.1"), nan=None, t=Decimal("-1.5"), f=[Decimal("0.1"), 2], a=[7, 7]
    ) | {"far": {"N": "-15" + "0" * 129}, "tiny": {"N": "0." + "0" * 139 + "25"}}
    simple.update_item(
        Key=item(pk=pk),
        ConditionExpression="d = :d AND f[0] = d AND t < d AND a = :a AND nan = :z",
        UpdateExpression="SET whole = :w, exact = d + :d",
        **values(d=Decimal("0.1"), a=[7, 7], z=None, w=Decimal("2.0")),
    )
    after = typed_api.ok("GetItem", path)["Item"]
    assert {name: after[name] for name in stored} == stored
    assert (after["whole"], after["exact"]) == ({"N": "2"}, {"DEC": "0.2"})


def test_long_and_timestamp_keys(client, api, table, table_name):
    api.ok("CreateTable", table, Key=column("pk", "long"), SortingKey=column("sk", "timestamp"))
    declared = Table(client, table_name)
    assert declared.describe()["AttributeDefinitions"] == definitions(pk="N", sk="N")
    times = [Decimal("-0.25"), 1, Decimal("1700000000.000000001")]
    declared.put_all({"pk": 7, "sk": at} for at in times)
    rows = declared.where("pk = :p AND sk >= :s", {"Limit": 1}, p=7, s=-1)
    assert [row["sk"] for row in rows] == times
    assert api.scan(table, "Query")[1]["sk"] == {"TS": "1:0"}
    for key in (
        {"pk": Decimal("1.5"), "sk": 1},
        {"pk": 1, "sk": Decimal("1e-10")},
        {"pk": 2**63, "sk": 1},
    ):
        with raises():
            declared.put(**key)


def test_named_and_partitioned_tables_and_files_are_not_served(client, api, simple, table_name, pk):
    api.ok("PutItem", f"/bigdata/{table_name}/a", Item={})
    parts = {"Key": column("pk", "string"), "PartitionBy": [column("m", "long")]}
    api.ok("CreateTable", f"/bigdata/{table_name}p/", **parts)
    for name, cause in ((table_name, "not a declared table"), (table_name + "p", "partitioned")):
        with raises(NOT_FOUND, cause):
            client.scan(TableName=name)
        with raises("ResourceInUseException"):
            Table.create(client, TableName=name)
    assert api.request("PUT", f"/bigdata/{simple.name}/{pk}", b"a file").status == 200
    assert simple.get(pk=pk) is None
    assert simple.where("pk = :p", p=pk) == []


def test_an_index_of_the_web_api_is_served_with_its_rules(make_table, api):
    table = make_table()
    path = f"/bigdata/{table.name}/"
    api.ok("CreateIndex", path, Name="by_email", Key=["email"], Unique=True)
    table.put(pk="a", email="x")
    with raises(INVALID, "unique index"):
        table.put(pk="b", email="x")
    puts = [{"Put": {"TableName": table.name, "Item": item(pk=pk, email="y")}} for pk in "bc"]
    with raises("TransactionCanceledException", "ValidationError"):
        table.client.transact_write_items(TransactItems=puts)
    assert table.where("email = :e", {"IndexName": "by_email"}, e="x") == [
        {"pk": "a", "email": "x"}
    ]

    for pk, second in (("p", 20), ("q", 10)):
        api.ok("PutItem", path + pk, Item={"g": {"S": "x"}, "seen": {"TS": f"{second}:0"}})
    api.ok("InferSchema", path)
    api.ok("CreateIndex", path, Name="by_time", Key=["g"], SortingKey=["seen"])
    rows = table.where("g = :g AND seen > :t", {"IndexName": "by_time", "Limit": 1}, g="x", t=5)
    assert [row["seen"] for row in rows] == [10, 20]


def test_an_update_keeps_an_expiry_of_the_web_api_and_a_put_forgets_it(simple, api, pk):
    path = f"/bigdata/{simple.name}/{pk}"

    def expires():
        return "__expires_secs" in api.ok("GetItem", path, AttributesToGet="__expires_secs")["Item"]

    api.ok("PutItem", path, Item={}, TimeToLive=3600)
    simple.update_item(Key=item(pk=pk), UpdateExpression="SET a = :a", **values(a=1))
    assert expires()
    simple.put(pk=pk)
    assert not expires()


@pytest.mark.embedded
def test_a_definition_survives_a_restart_a_check_and_a_backup(start_server, tmp_path):
    server = start_server()
    table = Table.create(
        connect(server.url, "any"),
        {"pk": "S", "g": "N"},
        GlobalSecondaryIndexes=[index("gsi", "g")],
        Tags=[{"Key": "a", "Value": "b"}],
        DeletionProtectionEnabled=True,
        **stream_of("NEW_IMAGE"),
    )
    table.update_time_to_live(TimeToLiveSpecification={"AttributeName": "ends", "Enabled": True})
    table.put(pk="stays", g=1, **{"x" * 300: 1})
    table.update_table(StreamSpecification={"StreamEnabled": False})
    described = table.describe()
    table.put(pk="goes", g=2, ends=int(time.time()) + 2)
    Cli(server.url)("backup", tmp_path / "backup")
    assert server.stop() == 0

    offline = Cli(server.url)
    offline("check", "--data", server.data)
    restored = start_server()
    restored.stop()
    restored.data = tmp_path / "restored"
    offline("restore", tmp_path / "backup", "--data", restored.data)
    for each in (server, restored):
        table.client = connect(each.start().url, "any")
        eventually(lambda: [row["pk"] for row in table.rows(IndexName="gsi")] == ["stays"])
        assert table.describe() == described
        tags = table.client.list_tags_of_resource(ResourceArn=described["TableArn"])["Tags"]
        assert tags == [{"Key": "a", "Value": "b"}]
        stream = Stream(connect(each.url, "any", service="dynamodbstreams"), table)
        [record] = stream.take_all(stream.iterator())
        assert record["dynamodb"]["NewImage"] == item(pk="stays", g=1, **{"x" * 300: 1})
        with closing(Api(each.url)) as api:
            assert api.call("DropTable", f"/bigdata/{table.name}/").status == 400
