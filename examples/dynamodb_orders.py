"""Makes a table with an index through boto3, and writes and queries it.

It runs unchanged on DynamoDB. docs/guides/dynamodb.md gives the variables that point it at Sheaf.
"""

import os
from decimal import Decimal

import boto3
from boto3.dynamodb.conditions import Key

dynamodb = boto3.resource("dynamodb", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
orders = dynamodb.create_table(
    TableName="orders",
    BillingMode="PAY_PER_REQUEST",
    KeySchema=[
        {"AttributeName": "customer", "KeyType": "HASH"},
        {"AttributeName": "number", "KeyType": "RANGE"},
    ],
    AttributeDefinitions=[
        {"AttributeName": "customer", "AttributeType": "S"},
        {"AttributeName": "number", "AttributeType": "N"},
        {"AttributeName": "state", "AttributeType": "S"},
    ],
    GlobalSecondaryIndexes=[
        {
            "IndexName": "by_state",
            "KeySchema": [{"AttributeName": "state", "KeyType": "HASH"}],
            "Projection": {"ProjectionType": "ALL"},
        }
    ],
)
orders.wait_until_exists()

orders.put_item(Item={"customer": "ann", "number": 2, "state": "open", "total": Decimal("0.1")})
orders.update_item(
    Key={"customer": "ann", "number": 2},
    UpdateExpression="ADD #total :more",
    ExpressionAttributeNames={"#total": "total"},
    ExpressionAttributeValues={":more": Decimal("0.2")},
)
found = orders.query(IndexName="by_state", KeyConditionExpression=Key("state").eq("open"))
for order in found["Items"]:
    print(f"open: order {order['number']} of {order['customer']}, for {order['total']}")
