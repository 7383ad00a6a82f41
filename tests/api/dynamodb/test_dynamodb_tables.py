"""Creating, describing, changing and listing tables, and their tags."""

import re
import time

import pytest
from dynamodb_harness import (
    INVALID,
    NOT_FOUND,
    Table,
    connect,
    definitions,
    index,
    item,
    key_schema,
    new_name,
    raises,
    table_request,
)

UNITS = {"ReadCapacityUnits": 5, "WriteCapacityUnits": 7}
PROVISIONED = {"BillingMode": "PROVISIONED", "ProvisionedThroughput": UNITS}
NO_UNITS = {"NumberOfDecreasesToday": 0, "ReadCapacityUnits": 0, "WriteCapacityUnits": 0}


def test_a_table_is_active_at_once_and_gone_at_once(client):
    request = table_request({"pk": "B", "sk": "N"})
    table = Table(client, request["TableName"])
    created = client.create_table(**request)["TableDescription"]
    assert created == table.describe()
    assert created["TableStatus"] == created["WarmThroughput"]["Status"] == "ACTIVE"
    assert created["TableArn"] == f"arn:aws:dynamodb:us-east-1:000000000000:table/{table.name}"
    assert re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", created["TableId"])
    assert abs(created["CreationDateTime"].timestamp() - time.time()) < 300
    for member in ("KeySchema", "AttributeDefinitions"):
        assert created[member] == request[member]
    assert created["ProvisionedThroughput"] == NO_UNITS
    assert created["BillingModeSummary"]["BillingMode"] == "PAY_PER_REQUEST"
    client.get_waiter("table_exists").wait(TableName=table.name, WaiterConfig={"MaxAttempts": 1})
    with raises("ResourceInUseException"):
        client.create_table(**request)

    table.put(pk=b"abc", sk=1)
    assert (table.describe()["ItemCount"], table.describe()["TableSizeBytes"]) == (1, 9)
    assert table.delete_table()["TableDescription"]["TableId"] == created["TableId"]
    for call in (table.describe, table.delete_table, table.scan, lambda: table.put(pk=b"a", sk=1)):
        with raises(NOT_FOUND, "Requested resource not found"):
            call()
    assert client.create_table(**request)["TableDescription"]["TableId"] != created["TableId"]
    assert table.rows() == []


@pytest.mark.parametrize(
    "members",
    [
        *({"TableName": name} for name in ("ab", "x" * 256, "a/b", "a=b", "tablé")),
        {"KeySchema": []},
        {"KeySchema": key_schema("", "pk")},
        {"KeySchema": key_schema("pk", "pk")},
        {"KeySchema": key_schema("other")},
        {"KeySchema": key_schema("pk sk"), "AttributeDefinitions": definitions(pk="S", sk="S")},
        {
            "KeySchema": key_schema("pk", "sk")[::-1],
            "AttributeDefinitions": definitions(pk="S", sk="S"),
        },
        {
            "KeySchema": key_schema("x" * 256),
            "AttributeDefinitions": definitions(**{"x" * 256: "S"}),
        },
        {"AttributeDefinitions": definitions(pk="S", unused="S")},
        {"AttributeDefinitions": definitions(pk="S") * 2},
        {"AttributeDefinitions": definitions(pk="BOOL")},
        {"BillingMode": "PROVISIONED"},
        {"BillingMode": None},
        {"ProvisionedThroughput": UNITS},
        PROVISIONED | {"ProvisionedThroughput": UNITS | {"ReadCapacityUnits": 0}},
        PROVISIONED | {"OnDemandThroughput": {"MaxReadRequestUnits": 1}},
        PROVISIONED | {"GlobalSecondaryIndexes": [index("gsi", "pk")]},
        {"GlobalSecondaryIndexes": [index("gsi", "pk") | {"ProvisionedThroughput": UNITS}]},
        {"StreamSpecification": {"StreamEnabled": True}},
    ],
)
def test_an_invalid_table_is_refused(client, members):
    request = {name: v for name, v in (table_request() | members).items() if v is not None}
    with raises():
        client.create_table(**request)


def test_keys_may_have_names_that_v3io_cannot_hold(make_table):
    table = make_table(
        {"__name": "S", "a,b": "N", "*": "S"},
        TableName=new_name().ljust(255, "."),
        KeySchema=key_schema("__name", "a,b"),
        GlobalSecondaryIndexes=[index("gsi", "*", include=["__size"])],
    )
    row = {"__name": "a", "a,b": 1, "*": "x", "__size": 2}
    table.put(**row, other=1)
    assert table.rows(IndexName="gsi", Limit=1) == [row]
    described = table.describe()
    assert described["KeySchema"] == key_schema("__name", "a,b")
    assert described["GlobalSecondaryIndexes"][0]["Projection"]["NonKeyAttributes"] == ["__size"]


def test_billing_throughput_and_class_are_stored_and_echoed(make_table):
    gsi = index("gsi", "pk") | {"ProvisionedThroughput": UNITS}
    table = make_table(
        **PROVISIONED, GlobalSecondaryIndexes=[gsi], SSESpecification={"Enabled": False}
    )
    first = table.describe()
    assert first["ProvisionedThroughput"] == NO_UNITS | UNITS
    assert first["GlobalSecondaryIndexes"][0]["ProvisionedThroughput"] == NO_UNITS | UNITS

    changed = table.update_table(
        BillingMode="PAY_PER_REQUEST",
        OnDemandThroughput={"MaxReadRequestUnits": 9},
        WarmThroughput={"ReadUnitsPerSecond": 20_000},
        TableClass="STANDARD_INFREQUENT_ACCESS",
    )["TableDescription"]
    assert changed["TableId"] == first["TableId"]
    assert changed["CreationDateTime"] == first["CreationDateTime"]
    assert changed["GlobalSecondaryIndexes"][0]["ProvisionedThroughput"] == NO_UNITS
    assert changed["OnDemandThroughput"] == {"MaxReadRequestUnits": 9}
    assert changed["WarmThroughput"]["ReadUnitsPerSecond"] == 20_000
    assert changed["TableClassSummary"] == {"TableClass": "STANDARD_INFREQUENT_ACCESS"}
    for members in ({}, {"ProvisionedThroughput": UNITS}, PROVISIONED):
        with raises():
            table.update_table(**members)
    update = {"Update": {"IndexName": "gsi", "ProvisionedThroughput": UNITS}}
    back = table.update_table(**PROVISIONED, GlobalSecondaryIndexUpdates=[update])
    assert back["TableDescription"]["BillingModeSummary"]["BillingMode"] == "PROVISIONED"
    assert "OnDemandThroughput" not in back["TableDescription"]


def test_a_protected_table_cannot_be_deleted_through_either_api(make_table, api):
    table = make_table(DeletionProtectionEnabled=True)
    with raises(INVALID, "protected"):
        table.delete_table()
    assert b"protected" in api.call("DropTable", f"/bigdata/{table.name}/").body
    assert table.describe()["DeletionProtectionEnabled"]
    table.update_table(DeletionProtectionEnabled=False)
    table.delete_table()


def test_an_arn_names_its_table_in_any_region(client, endpoint, access_key, simple, pk):
    elsewhere = connect(endpoint, access_key, region="eu-north-9")
    arn = elsewhere.describe_table(TableName=simple.name)["Table"]["TableArn"]
    assert ":eu-north-9:" in arn
    client.put_item(TableName=arn, Item=item(pk=pk))
    reply = client.batch_get_item(RequestItems={arn: {"Keys": [item(pk=pk)]}})
    assert reply["Responses"] == {arn: [item(pk=pk)]}


def test_tables_are_listed_in_order_and_in_pages(client, make_table, api):
    start = "z" + new_name()
    names = [start + end for end in ("", "-a", ".a", "A", "_", "a")]
    for name in reversed(names):
        make_table(TableName=name)
    api.ok("PutItem", f"/bigdata/{start}named/a", Item={})
    listed = []
    for page in client.get_paginator("list_tables").paginate(Limit=4):
        assert 1 <= len(page["TableNames"]) <= 4
        listed += page["TableNames"]
    assert listed == sorted(listed)
    assert [name for name in listed if name.startswith(start)] == names
    page = client.list_tables(ExclusiveStartTableName=names[1], Limit=2)
    assert (page["TableNames"], page["LastEvaluatedTableName"]) == (names[2:4], names[3])
    for limit in (0, 101):
        with raises():
            client.list_tables(Limit=limit)


def tags(**pairs):
    return [{"Key": key, "Value": value} for key, value in pairs.items()]


def test_tags(client, make_table, raw):
    arn = {"ResourceArn": make_table(Tags=tags(a="1", b="2")).describe()["TableArn"]}
    reply = raw("TagResource", arn | {"Tags": tags(a="", **{"é" * 128: "é" * 256})})
    assert (reply.status, reply.body) == (200, b"")
    assert raw("UntagResource", arn | {"TagKeys": ["b", "absent"]}).body == b""
    assert client.list_tags_of_resource(**arn)["Tags"] == tags(a="", **{"é" * 128: "é" * 256})
    client.tag_resource(**arn, Tags=tags(**{f"k{i}": "" for i in range(48)}))
    for bad in (tags(more=""), tags(a="x" * 257), tags(**{"x" * 129: ""}), tags(**{"": ""})):
        with raises():
            client.tag_resource(**arn, Tags=bad)
    for other, code in ((arn["ResourceArn"] + "/index/gsi", INVALID), ("name", INVALID)):
        with raises(code):
            client.tag_resource(ResourceArn=other, Tags=tags(a="1"))
    with raises(NOT_FOUND):
        client.list_tags_of_resource(ResourceArn=arn["ResourceArn"] + "x")


@pytest.mark.embedded
def test_only_a_very_large_tables_count_is_an_estimate(make_table, api):
    schema = {"key": "pk", "fields": [{"name": "pk", "type": "string"}]}
    for count, error in ((2000, 0), (120_000, 0.1)):
        table = make_table()
        for start in range(0, count, 10_000):
            rows = [[str(i)] for i in range(start, min(start + 10_000, count))]
            api.ok("WriteRows", f"/bigdata/{table.name}/", Schema=schema, Rows=rows)
        assert table.describe()["ItemCount"] == pytest.approx(count, rel=error)
        table.delete_table()
