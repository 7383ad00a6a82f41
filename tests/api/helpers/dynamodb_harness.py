"""Speaks to the DynamoDB API, through boto3 and by hand."""

import functools
import json
import os
import uuid
from contextlib import contextmanager

import boto3
import pytest
from boto3.dynamodb.types import TypeDeserializer, TypeSerializer
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError
from harness import Api
from row_groups import eventually

# No client may look for credentials or settings anywhere but in its arguments.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)

REGION = "us-east-1"
INVALID = "ValidationException"
NOT_FOUND = "ResourceNotFoundException"
CONDITION_FAILED = "ConditionalCheckFailedException"


@functools.cache
def _session():
    return boto3.Session()


def connect(url, secret, key_id="sheaf", service="dynamodb", region=REGION, resource=False):
    """A client that neither checks nor repeats a request, so a test sees what the server did."""
    config = Config(parameter_validation=False, retries={"total_max_attempts": 1}, proxies={})
    return (_session().resource if resource else _session().client)(
        service,
        endpoint_url=url,
        region_name=region,
        aws_access_key_id=key_id,
        aws_secret_access_key=secret,
        config=config,
    )


def signed_headers(url, secret, operation, body, key_id="sheaf", headers=None, service="dynamodb"):
    target = operation if "." in operation else f"DynamoDB_20120810.{operation}"
    headers = {"X-Amz-Target": target, "Content-Type": "application/x-amz-json-1.0"} | (
        headers or {}
    )
    request = AWSRequest("POST", url + "/", headers, body)
    SigV4Auth(Credentials(key_id, secret), service, REGION).add_auth(request)
    return dict(request.headers)


def post(url, body, headers, path="/"):
    api = Api(url, access_key=None)
    try:
        return api.request("POST", path, body, headers)
    finally:
        api.close()


def send(url, secret, operation, body, **options):
    """Sends bytes, or the JSON of anything else, with a signature."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return post(url, body, signed_headers(url, secret, operation, body, **options))


def exception_of(reply):
    return reply.json["__type"].partition("#")[2]


@contextmanager
def raises(code=INVALID, text=""):
    """Expects that exception, with `text` in its message. Gives a dict that becomes the reply."""
    reply = {}
    with pytest.raises(ClientError) as caught:
        yield reply
    reply.update(caught.value.response)
    assert reply["Error"]["Code"] == code, reply["Error"]
    assert text in reply["Error"]["Message"]


def typed(value):
    return TypeSerializer().serialize(value)


def item(**attributes):
    return {name: typed(value) for name, value in attributes.items()}


def plain(attributes):
    return TypeDeserializer().deserialize({"M": attributes})


def values(**named):
    """The member ExpressionAttributeValues, to be spread into a request."""
    given = {f":{name}": typed(value) for name, value in named.items()}
    return {"ExpressionAttributeValues": given} if given else {}


def key_schema(partition, sort=""):
    """Each is the names of a key's attributes, with spaces between them."""
    keys = [(name, "HASH") for name in partition.split()] + [(n, "RANGE") for n in sort.split()]
    return [{"AttributeName": name, "KeyType": kind} for name, kind in keys]


def definitions(**types):
    return [{"AttributeName": name, "AttributeType": code} for name, code in types.items()]


def index(name, partition, sort="", include="ALL"):
    """`include` is a ProjectionType, or a list of attributes."""
    projection = {"ProjectionType": include}
    if isinstance(include, list):
        projection = {"ProjectionType": "INCLUDE", "NonKeyAttributes": include}
    return {"IndexName": name, "KeySchema": key_schema(partition, sort), "Projection": projection}


def new_name():
    return f"t{uuid.uuid4().hex[:12]}"


def table_request(types=None, **members):
    """For a table whose keys are `pk` and, if it is among the `types`, `sk`."""
    types = types or {"pk": "S"}
    return {
        "TableName": new_name(),
        "KeySchema": key_schema("pk", "sk" if "sk" in types else ""),
        "AttributeDefinitions": definitions(**types),
        "BillingMode": "PAY_PER_REQUEST",
    } | members


class Table:
    """Has each method of the client, with TableName filled in, and some that take plain values."""

    def __init__(self, client, name):
        self.client = client
        self.name = name

    @classmethod
    def create(cls, client, types=None, **members):
        request = table_request(types, **members)
        client.create_table(**request)
        return cls(client, request["TableName"])

    def __getattr__(self, method):
        return functools.partial(getattr(self.client, method), TableName=self.name)

    def describe(self):
        return self.describe_table()["Table"]

    def put(self, **attributes):
        self.put_item(Item=item(**attributes))

    def put_all(self, rows):
        writes = [{"PutRequest": {"Item": item(**row)}} for row in rows]
        for start in range(0, len(writes), 25):
            self.client.batch_write_item(RequestItems={self.name: writes[start : start + 25]})

    def get(self, **key):
        found = self.get_item(Key=item(**key)).get("Item")
        return found and plain(found)

    def pages(self, method, **members):
        while True:
            page = getattr(self, method)(**members)
            yield page
            if "LastEvaluatedKey" not in page:
                return
            members["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def rows(self, method="scan", **members):
        return [plain(row) for page in self.pages(method, **members) for row in page["Items"]]

    def where(self, condition, members=None, **named):
        """The rows of a Query."""
        members = (members or {}) | values(**named)
        return self.rows("query", KeyConditionExpression=condition, **members)


def stream_of(view):
    return {"StreamSpecification": {"StreamEnabled": True, "StreamViewType": view}}


class Stream:
    """The latest stream of a table, through a client of the service dynamodbstreams."""

    def __init__(self, client, table):
        self.client = client
        self.arn = table.describe()["LatestStreamArn"]
        [self.shard] = client.describe_stream(StreamArn=self.arn)["StreamDescription"]["Shards"]

    def iterator(self, kind="TRIM_HORIZON", **members):
        members |= {"StreamArn": self.arn, "ShardId": self.shard["ShardId"]}
        return self.client.get_shard_iterator(ShardIteratorType=kind, **members)["ShardIterator"]

    def _read_until(self, iterator, is_done):
        records = []

        def read():
            nonlocal iterator
            page = self.client.get_records(ShardIterator=iterator)
            records.extend(page["Records"])
            iterator = page.get("NextShardIterator")
            return is_done(records, iterator)

        eventually(read)
        return records

    def take(self, count, iterator=None):
        """Waits for at least so many records."""
        return self._read_until(iterator or self.iterator(), lambda got, _: len(got) >= count)

    def take_all(self, iterator):
        """For a stream that is disabled."""
        return self._read_until(iterator, lambda _, following: following is None)
