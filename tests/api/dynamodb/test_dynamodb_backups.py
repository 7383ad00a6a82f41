"""Backups of one table, which outlive it."""

import re
from datetime import timedelta

import pytest
from checks import assert_whole
from dynamodb_harness import Table, connect, index, new_name, raises, stream_of

ROWS = [{"pk": f"p{n % 3}", "sk": n, "kind": f"k{n % 2}", "rank": -n} for n in range(30)]
TYPES = {"pk": "S", "sk": "N", "kind": "S", "rank": "N"}
INDEXES = {
    "GlobalSecondaryIndexes": [index("by_kind", "kind")],
    "LocalSecondaryIndexes": [index("by_rank", "pk", "rank", include="KEYS_ONLY")],
}


def back_up(table, name="nightly"):
    details = table.create_backup(BackupName=name)["BackupDetails"]
    assert (details["BackupName"], details["BackupStatus"]) == (name, "AVAILABLE")
    return details["BackupArn"]


def restore(client, arn, **overrides):
    table = Table(client, new_name())
    reply = client.restore_table_from_backup(TargetTableName=table.name, BackupArn=arn, **overrides)
    assert reply["TableDescription"]["TableStatus"] == "ACTIVE"
    return table


def in_order(table):
    return sorted(table.rows(), key=lambda row: row["sk"])


@pytest.fixture
def orders(make_table):
    tags = [{"Key": "team", "Value": "a"}]
    table = make_table(TYPES, **INDEXES, **stream_of("NEW_IMAGE"), Tags=tags)
    table.put_all(ROWS)
    return table


def test_a_restore_has_the_items_and_indexes_but_no_tags_stream_or_ttl(client, orders):
    orders.update_time_to_live(TimeToLiveSpecification={"Enabled": True, "AttributeName": "end"})
    source, arn = orders.describe(), back_up(orders)
    assert re.fullmatch(re.escape(source["TableArn"]) + r"/backup/\d{14}-[0-9a-f]{8}", arn)
    orders.put(pk="later", sk=0)
    orders.delete_table()

    described = client.describe_backup(BackupArn=arn)["BackupDescription"]
    details = described["SourceTableDetails"]
    for name in ("TableName", "TableId", "TableArn", "KeySchema"):
        assert details[name] == source[name]
    assert (details["ItemCount"], details["BillingMode"]) == (30, "PAY_PER_REQUEST")
    assert details["TableCreationDateTime"] == source["CreationDateTime"]
    assert described["SourceTableFeatureDetails"]["LocalSecondaryIndexes"] == [
        INDEXES["LocalSecondaryIndexes"][0]
    ]

    restored = restore(client, arn)
    assert in_order(restored) == ROWS
    assert len(restored.where("kind = :k", {"IndexName": "by_kind"}, k="k1")) == 15
    now = restored.describe()
    assert now["AttributeDefinitions"] == source["AttributeDefinitions"]
    assert "StreamSpecification" not in now and now["TableId"] != source["TableId"]
    assert client.list_tags_of_resource(ResourceArn=now["TableArn"])["Tags"] == []
    status = restored.describe_time_to_live()["TimeToLiveDescription"]["TimeToLiveStatus"]
    assert status == "DISABLED"

    deleted = client.delete_backup(BackupArn=arn)["BackupDescription"]["BackupDetails"]
    assert deleted["BackupStatus"] == "DELETED"
    for call in (client.describe_backup, client.delete_backup):
        with raises("BackupNotFoundException"):
            call(BackupArn=arn)
    with raises("BackupNotFoundException"):
        restore(client, arn)
    assert in_order(restored) == ROWS


def test_a_restore_may_leave_out_indexes_and_change_the_billing(client, orders):
    arn = back_up(orders)
    throughput = {"ReadCapacityUnits": 3, "WriteCapacityUnits": 4}
    provisioned = {
        "BillingModeOverride": "PROVISIONED",
        "ProvisionedThroughputOverride": throughput,
    }
    with raises(text="by_kind"):
        restore(client, arn, **provisioned)
    with raises(text="no index 'other'"):
        restore(client, arn, GlobalSecondaryIndexOverride=[index("other", "kind")])
    with raises(text="KMS"):
        restore(client, arn, SSESpecificationOverride={"Enabled": True})
    now = restore(client, arn, **provisioned, GlobalSecondaryIndexOverride=[]).describe()
    assert "GlobalSecondaryIndexes" not in now and len(now["LocalSecondaryIndexes"]) == 1
    assert now["ProvisionedThroughput"]["WriteCapacityUnits"] == 4


def test_the_list_filters_and_pages(client, make_table):
    table, other = make_table(), make_table()
    arns = [back_up(table, f"backup{n}") for n in range(3)]
    foreign = back_up(other)

    def listed(**members):
        return [it["BackupArn"] for it in table.list_backups(**members)["BackupSummaries"]]

    assert listed() == listed(BackupType="USER") == arns and listed(BackupType="SYSTEM") == []
    page = table.list_backups(Limit=2)
    assert page["LastEvaluatedBackupArn"] == arns[1]
    assert listed(ExclusiveStartBackupArn=arns[1]) == arns[2:]
    created = page["BackupSummaries"][0]["BackupCreationDateTime"]
    assert listed(TimeRangeUpperBound=created - timedelta(seconds=1)) == []
    assert listed(TimeRangeLowerBound=created + timedelta(hours=1)) == []
    assert listed(TimeRangeLowerBound=created - timedelta(seconds=1)) == arns
    assert {*arns, foreign} <= {it["BackupArn"] for it in client.list_backups()["BackupSummaries"]}


def test_refusals(client, make_table):
    table, empty = make_table(), make_table()
    table.put(pk="a")
    arn = back_up(table)
    for taken in (table, empty):
        with raises("TableAlreadyExistsException", taken.name):
            client.restore_table_from_backup(TargetTableName=taken.name, BackupArn=arn)
    assert empty.rows() == []
    with raises("TableNotFoundException"):
        back_up(Table(client, new_name()))
    with raises(text="BackupName"):
        back_up(table, "a b")
    with raises(text="Invalid Backup ARN"):
        client.describe_backup(BackupArn=table.describe()["TableArn"])


def test_a_backup_survives_a_power_cut_and_the_collector(start_server):
    server = start_server("--access-key", "key", "--collect-after", 0, fault="power-cut")
    table = Table.create(connect(server.url, "key"), TYPES, **INDEXES)
    table.put_all(ROWS)
    arn = back_up(table)
    table.delete_table()
    server.kill()
    assert_whole(server)
    assert in_order(restore(connect(server.start().url, "key"), arn)) == ROWS
