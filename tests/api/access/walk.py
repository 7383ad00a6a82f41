"""A request for every function of every protocol. test_walk.py fails for a function without one.

Each `@` stands for a place: a directory, or for DynamoDB the start of a table's name. The walk
sends each request with all of them in a key's own place, and then with each in turn in another.
So put one before every path that a function takes. Words in capitals stand for what `Place` makes.
"""

import json

from dynamodb_harness import item, table_request

SCHEMA = {"fields": [{"name": "k", "type": "string"}], "key": "k"}
PUT = {"Put": {"Key": "a", "Item": {}}}

# A place has the table t, with the item a and a feed, the stream s, and the dropped table u.
# Its key reaches these.
OWN_NAMES = ["t", "s", "u", "new"]

# The web API's functions, each with a path below the container and a body.
READS = {
    "GetItem": ("@t/a", {}),
    "GetItems": ("@t/", {}),
    "GetChanges": ("@t/", {"From": "start"}),
    "BatchGetItem": ("@t/", {"Keys": ["a"]}),
    "Transact": ("@t/", {"Operations": [{"Get": {"Key": "a"}}], "IdempotencyToken": "x"}),
    "GetClusterMD": ("@", {}),
    "ListTables": ("@", {}),
    "ListDropped": ("@", {}),
    "DescribeTable": ("@t/", {}),
    "MeasureTable": ("@t/", {}),
    "Query": ("@t/", {}),
    "PlanQuery": ("@t/", {}),
    "GetSchema": ("@t/", {}),
    "InferSchema": ("@t/", {"Save": False}),
    "BackupTable": ("@t/", {}),
    "GetStatus": ("@t/a", {}),
    "ListStatus": ("@t/", {}),
    "DescribeStream": ("@s/", {}),
    "Seek": ("@s/0", {"Type": "LATEST"}),
    "SeekShard": ("@s/0", {"Type": "LATEST"}),
    "GetRecords": ("@s/0", {"Location": "LOCATION"}),
}
WRITES = {
    "PutItem": ("@t/a", {"Item": {}}),
    "UpdateItem": ("@t/a", {"UpdateExpression": "n=2"}),
    "BatchWriteItem": ("@t/", {"Operations": [PUT]}),
    "Transact": ("@t/", {"Operations": [{"Get": {"Key": "a"}}, PUT]}),
    "DirSetAttr": ("@t/", {"mode": 0}),
    "CreateTable": ("@new/", {"Key": {"name": "k", "type": "string"}}),
    "SetTable": ("@t/", {"TimeToLive": 1000}),
    "CreateIndex": ("@t/", {"Name": "i", "Key": ["n"]}),
    "DropIndex": ("@t/", {"Name": "i"}),
    "DropTable": ("@t/", {}),
    "UndropTable": ("@u/", {"To": "@new"}),
    "CopyTable": ("@t/", {"To": "@new"}),
    "DeleteRows": ("@t/", {"FilterExpression": "k == 'a'"}),
    "Rename": ("@t/", {"To": "@u"}),
    "StageTable": ("@t/", {}),
    "SplitRegion": ("@t/", {"At": "a"}),
    "MergeRegions": ("@t/", {"Start": "", "End": ""}),
    "WriteRows": ("@t/", {"Schema": SCHEMA, "Rows": [["b"]]}),
    "SetSchema": ("@t/", {"Schema": SCHEMA}),
    "MergeSchema": ("@t/", {"Schema": SCHEMA}),
    "InferSchema": ("@t/", {}),
    "RestoreTable": ("@new/", {}),
    "SetStatus": ("@t/a", {"Mode": 0}),
    "Create": ("@t/new", {}),
    "Truncate": ("@t/a", {"Size": 1}),
    "CreateStream": ("@new/", {}),
    "UpdateStream": ("@s/", {"ShardCount": 2}),
    "PutRecords": ("@s/", {"Records": [{"Data": ""}]}),
}
# The other ways in which those functions name a path.
OTHER_ADDRESSES = [
    ("GetItem", "", {"TableName": "@t", "Key": {"k": {"S": "a"}}}),
    ("GetItem", "", {"TableName": "@t", "Key": "a"}),
    ("PutItem", "", {"TableName": "@t/b", "Item": {}}),
    ("UpdateItem", "", {"TableName": "@t/a", "UpdateExpression": "n=2"}),
    ("GetItems", "", {"TableName": "@t"}),
    ("GetItems", "", {"TableName": "@t", "TableRows": True}),
    (
        "Transact",
        "@t/",
        {"Operations": [PUT, {"Get": {"Key": "a", "TableName": "@t"}}], "CrossGroup": True},
    ),
    ("Rename", "@t/a", {"To": "@u/a"}),
    ("Rename", "@s/", {"To": "@t", "Replace": True}),
    ("DropTable", "@u/", {"Purge": True}),
    ("DropTable", "@u/", {"Purge": True, "Id": "1"}),
    ("UndropTable", "@u/", {"To": "@t", "Replace": True}),
    ("CopyTable", "@t/", {"To": "@new", "Id": "1", "Cancel": True}),
    ("Create", "@new/", {}),
    ("SetStatus", "@t/", {"Mode": 0}),
    ("GetStatus", "@t", {}),
    ("GetStatus", "@new", {}),
    ("SetTable", "@new/", {"Changes": "keys", "PartitionBy": ["p"]}),
    ("StageTable", "@new/", {}),
    ("CreateStream", "", {"StreamName": "@new"}),
    ("UpdateStream", "", {"StreamName": "@s", "ShardCount": 2}),
    ("DescribeStream", "", {"StreamName": "@s"}),
    ("PutRecords", "", {"StreamName": "@s", "Records": [{"Data": ""}]}),
    ("Seek", "", {"StreamName": "@s", "ShardId": 0, "Type": "LATEST"}),
    ("GetRecords", "", {"StreamName": "@s", "ShardId": 0, "Location": "LOCATION"}),
]
# The routes that are no functions, each with a method and what follows the container in its URL.
PLAIN = [
    ("GetObject", "GET", "@t/a"),
    ("GetObject", "GET", "?prefix=@t"),
    ("HeadObject", "HEAD", "@t/a"),
    ("HeadObject", "HEAD", "@t"),
    ("HeadObject", "HEAD", "@new"),
    ("PutObject", "PUT", "@t/file"),
    ("PutObject", "PUT", "@new/"),
    ("DeleteObject", "DELETE", "@t/a"),
    ("DeleteObject", "DELETE", "@new/"),
]
CONTAINER_CHANGES = ["CreateContainer", "DeleteContainer"]
KEY_CALLS = {
    "CreateKey": {"Name": "mine", "Role": "admin"},
    "ListKeys": {},
    "RevokeKey": {"Name": "reader"},
}
BACKUP_CALLS = {"ConfirmBackup": {"Time": 1}}
WHOLE_SERVER = {"Backup": "/_/backup", "Metrics": "/_/metrics"}
# These show nothing that is stored.
FOR_ANY_KEY = ["DescribeKey", "VerifyBackup", "Console", "Health"]
# The names above that a key of the role `backup` may call.
FOR_BACKUP_KEYS = ["Backup", "BackupTable", "ConfirmBackup"]

_KEY = {"TableName": "@t", "Key": item(pk="a")}
_ARN = "arn:aws:dynamodb:us-east-1:000000000000:table/@t"
_SELECT = {"Statement": "SELECT * FROM \"@t\" WHERE pk = 'a'"}
_INSERTS = [{"Statement": f"INSERT INTO \"@t\" VALUE {{'pk': '{pk}'}}"} for pk in "bc"]
_BATCH_PUT = [{"PutRequest": {"Item": item(pk="b")}}]
_BACKUP = {"BackupArn": f"{_ARN}/backup/BACKUP"}
_SHARD = {"StreamArn": f"{_ARN}/stream/LABEL", "ShardId": "SHARD"}

# In DynamoDB's API a place has the tables t, with the item a, a stream and a backup, and u.
DYNAMODB = [
    ("GetItem", _KEY),
    ("GetItem", _KEY | {"TableName": _ARN}),
    ("PutItem", {"TableName": "@t", "Item": item(pk="b")}),
    ("UpdateItem", _KEY | {"UpdateExpression": "REMOVE n"}),
    ("DeleteItem", _KEY),
    (
        "Query",
        {
            "TableName": "@t",
            "KeyConditionExpression": "pk = :a",
            "ExpressionAttributeValues": {":a": {"S": "a"}},
        },
    ),
    ("Scan", {"TableName": "@t"}),
    (
        "TransactWriteItems",
        {"TransactItems": [{"Delete": _KEY}, {"Put": {"TableName": "@u", "Item": item(pk="b")}}]},
    ),
    ("TransactGetItems", {"TransactItems": [{"Get": _KEY}, {"Get": _KEY | {"TableName": "@u"}}]}),
    ("BatchGetItem", {"RequestItems": {name: {"Keys": [item(pk="a")]} for name in ["@t", "@u"]}}),
    ("BatchWriteItem", {"RequestItems": {"@t": _BATCH_PUT, "@u": _BATCH_PUT}}),
    ("ExecuteStatement", _SELECT),
    ("ExecuteStatement", _INSERTS[0]),
    ("BatchExecuteStatement", {"Statements": _INSERTS}),
    ("ExecuteTransaction", {"TransactStatements": _INSERTS}),
    ("DescribeTable", {"TableName": "@t"}),
    ("CreateTable", table_request(TableName="@new")),
    ("UpdateTable", {"TableName": "@t", "DeletionProtectionEnabled": True}),
    ("DeleteTable", {"TableName": "@t"}),
    (
        "UpdateTimeToLive",
        {"TableName": "@t", "TimeToLiveSpecification": {"Enabled": True, "AttributeName": "e"}},
    ),
    ("DescribeTimeToLive", {"TableName": "@t"}),
    ("TagResource", {"ResourceArn": _ARN, "Tags": [{"Key": "a", "Value": "b"}]}),
    ("UntagResource", {"ResourceArn": _ARN, "TagKeys": ["a"]}),
    ("ListTagsOfResource", {"ResourceArn": _ARN}),
    ("CreateBackup", {"TableName": "@t", "BackupName": "mine"}),
    ("DescribeBackup", _BACKUP),
    ("DeleteBackup", _BACKUP),
    ("ListBackups", {"TableName": "@t"}),
    ("RestoreTableFromBackup", _BACKUP | {"TargetTableName": "@new"}),
    ("DescribeContinuousBackups", {"TableName": "@t"}),
    ("ListStreams", {"TableName": "@t"}),
    ("DescribeStream", {"StreamArn": _SHARD["StreamArn"]}),
    ("GetShardIterator", _SHARD | {"ShardIteratorType": "LATEST"}),
    ("GetRecords", {"ShardIterator": "@ITERATOR"}),
    # These name no table, and must show none of another place.
    ("ListTables", {}),
    ("ListStreams", {}),
    ("ListBackups", {}),
    ("DescribeLimits", {}),
    ("DescribeEndpoints", {}),
]


def _write(backend, name, **options):
    return lambda client, place, frame: client.write(backend, place + name, frame, **options)


def _call(method, backend, name, *arguments, **options):
    return lambda client, place, _: getattr(client, method)(
        backend, place + name, *arguments, **options
    )


# Each takes a client of Frames, a place and a DataFrame.
FRAMES = [
    ("Read", _call("read", "nosql", "t")),
    ("Read", _call("read", "stream", "s", shard_id="0", seek="earliest")),
    ("Write", _write("nosql", "new")),
    ("Write", _write("nosql", "t", save_mode="overwriteTable")),
    ("Write", _write("stream", "s")),
    ("Delete", _call("delete", "nosql", "t")),
    ("Delete", _call("delete", "nosql", "t", filter="k == 'a'")),
    ("Delete", _call("delete", "stream", "s")),
    ("Exec", _call("execute", "nosql", "t", "infer")),
    ("Exec", _call("execute", "nosql", "t", "update", {"key": "a", "expression": "n=2"})),
    ("Exec", _call("execute", "stream", "s", "put", {"data": "x"})),
    ("Create", _call("create", "stream", "new")),
]
# These show nothing that is stored.
FRAMES_FOR_ANY_KEY = ["History", "Version", "Status"]


def places_in(case):
    return json.dumps(case).count("@")


def at(case, *places, **words):
    """Fills in each `@` with the next of the places, or else the last, and then the words."""
    first, *rest = json.dumps(case).split("@")
    text = first + "".join(places[min(n, len(places) - 1)] + piece for n, piece in enumerate(rest))
    for word, value in words.items():
        text = text.replace(word, value)
    return json.loads(text)
