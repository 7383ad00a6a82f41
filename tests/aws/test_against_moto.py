"""Random requests get the answers that moto, a second implementation, gives.

Where moto departs from AWS's documentation, a comment here or in random_requests.py says how.
"""

import collections
import json
import logging
import os
from decimal import Context, Decimal

import pytest
from dynamodb_harness import exception_of, send
from moto.server import ThreadedMotoServer

from tests.aws.random_requests import KEYS, Requests, table_definition

SEEDS = int(os.environ.get("SHEAF_MOTO_SEEDS", 1))
REQUESTS = 500
# Wording is free, and moto sends the others unasked.
IGNORED = {"message", "Message", "ConsumedCapacity", "ItemCollectionMetrics"}
CANCELLED = "TransactionCanceledException"


def plain_digits(number):
    return f"{Decimal(number).normalize(Context(38)) + 0:f}"


class Peer:
    """`spell` is applied to each number. Sheaf gets none, so its own must be plain digits."""

    def __init__(self, url, secret, spell=str):
        self.url, self.secret, self.spell = url, secret, spell

    def tidy(self, value, name=""):
        if isinstance(value, dict):
            return {k: self.tidy(it, k) for k, it in value.items() if k not in IGNORED}
        if name in ("N", "NS", "SS"):
            texts = map(str if name == "SS" else self.spell, [value] if name == "N" else value)
            return next(texts) if name == "N" else sorted(texts)
        return [self.tidy(it) for it in value] if isinstance(value, list) else value

    def call(self, operation, body):
        reply = send(self.url, self.secret, operation, body)
        assert reply.status in (200, 400), (self.url, operation, body)
        return self.tidy(reply.json) | (
            {"__type": exception_of(reply)} if reply.status > 200 else {}
        )

    def read_pages(self, operation, body):
        """Joins them, and keeps no order but that of a Query's sort key."""
        items, counts, start = [], collections.Counter(), {}
        while True:
            page = self.call(operation, body | start)
            assert page["Count"] <= body.get("Limit", page["Count"])
            items += page.get("Items", [])
            counts.update({name: page[name] for name in ("Count", "ScannedCount")})
            if "LastEvaluatedKey" not in page:
                break
            start = {"ExclusiveStartKey": page["LastEvaluatedKey"]}
        sort_key = KEYS[body.get("IndexName")][1] if operation == "Query" else None
        return {"Items": unordered(items), "Order": [it.get(sort_key) for it in items], **counts}

    def answer(self, operation, body):
        if operation in ("Query", "Scan"):
            return self.read_pages(operation, body)
        reply = self.call(operation, body)
        if operation == "BatchGetItem":
            reply["Responses"] = {name: unordered(it) for name, it in reply["Responses"].items()}
        return reply


def unordered(items):
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


@pytest.fixture(scope="module")
def moto():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield Peer(f"http://127.0.0.1:{server.get_host_and_port()[1]}", "any", plain_digits)
    server.stop()


def update_returning_targets(moto, body, actions):
    """moto returns the attributes that differ, and DynamoDB those that the update names."""
    is_new = body["ReturnValues"] == "UPDATED_NEW"
    paths = [text.split()[0] for verb, text in actions if not (is_new and verb == "REMOVE")]
    read = {name: body[name] for name in ("TableName", "Key")}
    read["ProjectionExpression"] = ", ".join(paths)
    if "#rank" in paths:
        read["ExpressionAttributeNames"] = {"#rank": "rank"}
    before = moto.call("GetItem", read)
    reply = moto.call("UpdateItem", body | {"ReturnValues": "NONE"})
    targets = (moto.call("GetItem", read) if is_new else before).get("Item")
    return {"Attributes": targets} if targets and not reply else reply


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_requests_get_motos_answers(endpoint, access_key, moto, seed):
    sheaf, definition = Peer(endpoint, access_key), table_definition()
    for peer in (sheaf, moto):
        peer.call("CreateTable", definition)
    requests, seen = Requests(seed, definition["TableName"]), set()
    for _ in range(REQUESTS):
        operation, body = requests.next()
        ours = sheaf.answer(operation, body)
        if body.get("ReturnValues", "").startswith("UPDATED"):
            theirs = update_returning_targets(moto, body, requests.actions)
        else:
            theirs = moto.answer(operation, body)
        if {"Code": "ValidationError"} in ours.get("CancellationReasons", []):
            # For an update that faults, moto fails the request and gives no reasons.
            assert theirs == {"__type": "ValidationException"}, (operation, body)
        else:
            assert ours == theirs, (operation, body)
        seen.add((operation, ours.get("__type")))

    for name in KEYS:
        scan = {"TableName": requests.table} | ({"IndexName": name} if name else {})
        assert sheaf.answer("Scan", scan) == moto.answer("Scan", scan)
    failures = [None, "ValidationException", "ConditionalCheckFailedException"]
    assert seen >= {("UpdateItem", it) for it in failures} | {("TransactWriteItems", CANCELLED)}
