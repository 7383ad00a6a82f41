"""Sets of tables that belong to different teams, and keys for them."""

import dynamodb_harness as dynamodb
import streams
import walk
from harness import Api
from wire import put

ROOT_KEY = "root-s3cret"


class Key:
    """A new key, with a connection that uses it."""

    def __init__(self, server, *tables, role="read-write", **members):
        members |= {"Tables": tables} if tables else {}
        self.url, self.name = server.url, dynamodb.new_name()
        root = Api(server.url, ROOT_KEY)
        self.made = root.ok("CreateKey", "/", Name=self.name, Role=role, **members)
        root.close()
        self.secret = self.made["Key"]
        self.api = Api(server.url, self.secret)

    def boto3(self, service="dynamodb"):
        return dynamodb.connect(self.url, self.made["SigningSecret"], self.made["KeyId"], service)

    def send(self, operation, body):
        """Calls an operation of DynamoDB, or of its streams."""
        if operation in ("ListStreams", "DescribeStream", "GetShardIterator", "GetRecords"):
            operation = f"DynamoDBStreams_20120810.{operation}"
        signer = self.made["SigningSecret"]
        return dynamodb.send(self.url, signer, operation, body, key_id=self.made["KeyId"])


class Place:
    """A directory of bigdata that holds what walk.py expects."""

    def __init__(self, root):
        self.root, self.prefix = root, dynamodb.new_name() + "/"
        self.url = f"/bigdata/{self.prefix}"
        self.tables = [f"bigdata/{self.prefix}{name}" for name in walk.OWN_NAMES]
        root.ok("SetTable", f"{self.url}t/", Changes="new")
        put(root, f"{self.url}t/a", k="a")
        put(root, f"{self.url}u/a", k="a")
        root.ok("DropTable", f"{self.url}u/")
        streams.create(root, f"{self.url}s/")
        streams.append(root, f"{self.url}s/", b"first")
        self.words = {"LOCATION": streams.seek(root, f"{self.url}s/")}

    def contents(self):
        calls = [
            ("ListStatus", "", {}),
            ("ListDropped", "", {}),
            ("ListStatus", "s/", {}),
            ("DescribeStream", "s/", {}),
            ("GetItems", "t/", {"AttributesToGet": "**"}),
            ("DescribeTable", "t/", {}),
        ]
        replies = [self.root.ok(name, self.url + path, **members) for name, path, members in calls]
        # A region's size is an estimate, which changes by itself.
        replies[-1]["Regions"] = len(replies[-1]["Regions"])
        return replies


class DynamoDbPlace:
    """The same for DynamoDB's API, whose tables all lie side by side."""

    def __init__(self, client, streams_client):
        self.client, self.prefix = client, dynamodb.new_name() + "-"
        self.tables = [f"bigdata/{self.prefix}{name}" for name in walk.OWN_NAMES]
        self.both = [
            dynamodb.Table.create(client, TableName=self.prefix + name, **members)
            for name, members in [("t", dynamodb.stream_of("NEW_IMAGE")), ("u", {})]
        ]
        self.both[0].put(pk="a", n=1)
        stream = dynamodb.Stream(streams_client, self.both[0])
        self.words = {"LABEL": stream.arn.rpartition("/")[2], "SHARD": stream.shard["ShardId"]}
        backup = self.both[0].create_backup(BackupName="first")["BackupDetails"]["BackupArn"]
        self.words["BACKUP"] = backup.rpartition("/")[2]
        # An iterator names its table by itself.
        self.own_words = {f"{self.prefix}ITERATOR": stream.iterator()}

    def contents(self):
        names = self.client.list_tables(ExclusiveStartTableName=self.prefix, Limit=3)["TableNames"]
        return [name for name in names if name.startswith(self.prefix)], [
            (
                table.rows(),
                table.list_backups()["BackupSummaries"],
                table.describe()["DeletionProtectionEnabled"],
                table.describe_time_to_live()["TimeToLiveDescription"],
                self.client.list_tags_of_resource(ResourceArn=table.describe()["TableArn"])["Tags"],
            )
            for table in self.both
        ]
