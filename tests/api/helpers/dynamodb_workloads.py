"""Workloads of the DynamoDB API, which keep the contract of those in workloads.py."""

import json

from dynamodb_harness import exception_of, index, item, plain, stream_of, table_request, values
from row_groups import eventually


def send(api, operation, service="DynamoDB", **members):
    """For a server without keys."""
    headers = {"X-Amz-Target": f"{service}_20120810.{operation}"}
    return api.request("POST", "/", json.dumps(members), headers)


def call(api, operation, **members):
    reply = send(api, operation, **members)
    assert reply.status == 200, reply.body
    return reply.json


def ensure_table(api, types, **members):
    reply = send(api, "CreateTable", **table_request(types, **members))
    assert reply.status == 200 or exception_of(reply) == "ResourceInUseException", reply.body


def rows(api, table, **members):
    page = call(api, "Scan", TableName=table, **members)
    assert "LastEvaluatedKey" not in page
    return [plain(row) for row in page["Items"]]


class Payments:
    """A transaction with a token, on two tables. One has an index, and the other a stream."""

    def step(self, api, step):
        change = {"Key": item(pk="k"), "UpdateExpression": "ADD n :n"} | values(n=1)
        actions = [{"Update": {"TableName": table} | change} for table in ("paid", "received")]
        call(api, "TransactWriteItems", TransactItems=actions, ClientRequestToken=f"step-{step}")

    def stored(self, api):
        by_n = {"GlobalSecondaryIndexes": [index("by_n", "n")]}
        ensure_table(api, {"pk": "S", "n": "N"}, TableName="paid", **by_n)
        ensure_table(api, {"pk": "S"}, TableName="received", **stream_of("NEW_IMAGE"))
        paid = rows(api, "paid")
        steps = int(paid[0]["n"]) if paid else 0
        if steps:
            self.step(api, steps - 1)  # Its token was stored with it, so this changes nothing.
        assert rows(api, "received") == rows(api, "paid", IndexName="by_n") == paid
        assert self.streamed(api, steps) == list(range(1, steps + 1))
        return steps

    def streamed(self, api, least):
        def ask(operation, **members):
            return call(api, operation, service="DynamoDBStreams", **members)

        arn = ask("ListStreams", TableName="received")["Streams"][0]["StreamArn"]
        [shard] = ask("DescribeStream", StreamArn=arn)["StreamDescription"]["Shards"]
        place = {"StreamArn": arn, "ShardId": shard["ShardId"], "ShardIteratorType": "TRIM_HORIZON"}
        iterator, seen = ask("GetShardIterator", **place)["ShardIterator"], []

        def has_enough():
            nonlocal iterator
            page = ask("GetRecords", ShardIterator=iterator)
            iterator = page["NextShardIterator"]
            seen.extend(plain(record["dynamodb"]["NewImage"])["n"] for record in page["Records"])
            return len(seen) >= least

        eventually(has_enough)
        return seen


class Entries:
    """Adds an item by each kind of single write in turn."""

    def step(self, api, step):
        table, key = {"TableName": "entries"}, item(pk="k", sk=step)
        insert = "INSERT INTO entries VALUE {'pk': ?, 'sk': ?}"
        operation, members = [
            ("PutItem", table | {"Item": key}),
            ("UpdateItem", table | {"Key": key}),
            ("BatchWriteItem", {"RequestItems": {"entries": [{"PutRequest": {"Item": key}}]}}),
            ("ExecuteStatement", {"Statement": insert, "Parameters": list(key.values())}),
        ][step % 4]
        call(api, operation, **members)

    def stored(self, api):
        ensure_table(api, {"pk": "S", "sk": "N"}, TableName="entries")
        steps = [row["sk"] for row in rows(api, "entries")]
        assert steps == list(range(len(steps)))
        return len(steps)


def dynamodb_workloads():
    return [Payments(), Entries()]
