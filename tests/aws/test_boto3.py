"""boto3 with its default settings, which check every request and reply."""

from decimal import Decimal

import boto3
import pytest
from boto3.dynamodb.conditions import Attr, Key
from dynamodb_harness import index, table_request

ROWS = [{"pk": f"p{n % 3}", "sk": n, "shop": "a", "price": Decimal(n % 7) / 4} for n in range(60)]


@pytest.fixture(scope="module")
def orders(endpoint):
    request = table_request(
        {"pk": "S", "sk": "N", "shop": "S", "price": "N"},
        GlobalSecondaryIndexes=[index("by_price", "shop", "price")],
    )
    table = boto3.resource("dynamodb", endpoint_url=endpoint).create_table(**request)
    table.wait_until_exists(WaiterConfig={"MaxAttempts": 1})
    with table.batch_writer(overwrite_by_pkeys=["pk", "sk"]) as batch:
        for row in ROWS:
            batch.put_item(row | {"price": 99})
            batch.put_item(row)
    yield table
    table.delete()
    table.wait_until_not_exists(WaiterConfig={"MaxAttempts": 1})


def in_order(rows):
    return sorted(rows, key=lambda row: row["sk"])


def paginate(table, operation, size, **members):
    paginator = table.meta.client.get_paginator(operation)
    return paginator.paginate(PaginationConfig={"PageSize": size}, **members).build_full_result()


def test_a_paginator_walks_an_index_backwards_through_a_filter(orders):
    found = paginate(
        orders,
        "query",
        4,
        TableName=orders.name,
        IndexName="by_price",
        KeyConditionExpression=Key("shop").eq("a") & Key("price").gt(Decimal("0.25")),
        FilterExpression=Attr("pk").is_in(["p0", "p2"]),
        ScanIndexForward=False,
    )
    read = [row for row in ROWS if row["price"] > 0.25]
    prices = [row["price"] for row in found["Items"]]
    assert prices == sorted(prices, reverse=True)
    assert in_order(found["Items"]) == [row for row in read if row["pk"] != "p1"]
    assert (found["Count"], found["ScannedCount"]) == (len(found["Items"]), len(read))


def test_paginators_of_segments_tables_and_tags(orders):
    segments = [
        paginate(orders, "scan", 7, TableName=orders.name, Segment=n, TotalSegments=4)["Items"]
        for n in range(4)
    ]
    assert in_order(sum(segments, [])) == ROWS
    assert orders.name in paginate(orders, "list_tables", 1)["TableNames"]
    tags = [{"Key": f"k{n:02}", "Value": ""} for n in range(30)]
    client = orders.meta.client
    client.tag_resource(ResourceArn=orders.table_arn, Tags=tags)
    pages = client.get_paginator("list_tags_of_resource").paginate(ResourceArn=orders.table_arn)
    assert pages.build_full_result()["Tags"] == tags


def test_errors_are_the_classes_that_programs_catch(orders):
    client, key = orders.meta.client, {"pk": "p0", "sk": 0}
    with pytest.raises(client.exceptions.ConditionalCheckFailedException):
        orders.put_item(Item=key, ConditionExpression=Attr("pk").not_exists())
    check = {"TableName": orders.name, "Key": key, "ConditionExpression": "price > price.x"}
    with pytest.raises(client.exceptions.TransactionCanceledException) as caught:
        client.transact_write_items(TransactItems=[{"ConditionCheck": check}])
    assert caught.value.response["CancellationReasons"][0]["Code"] == "ConditionalCheckFailed"
    with pytest.raises(client.exceptions.ResourceNotFoundException):
        client.describe_table(TableName="absent")
