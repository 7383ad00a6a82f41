"""Signatures and access keys."""

import datetime
import json
from contextlib import closing
from unittest import mock

import pytest
from cli_harness import Cli
from dynamodb_harness import (
    NOT_FOUND,
    Stream,
    Table,
    connect,
    exception_of,
    item,
    new_name,
    post,
    raises,
    send,
    signed_headers,
    stream_of,
)
from harness import Api

DENIED = "AccessDeniedException"
UNRECOGNIZED = "UnrecognizedClientException"
WRONG = "InvalidSignatureException"
INCOMPLETE = "IncompleteSignatureException"


def create_key(sheaf, *flags):
    printed = sheaf("key", "create", name := new_name(), "--env", *flags).decode()
    return dict(line.split("=") for line in printed.splitlines() if line[0] != "#") | {"name": name}


def client_of(url, key, **options):
    return connect(url, key["AWS_SECRET_ACCESS_KEY"], key["AWS_ACCESS_KEY_ID"], **options)


@pytest.fixture
def body(simple, pk):
    return json.dumps({"TableName": simple.name, "Item": item(pk=pk)}).encode()


def test_a_faulty_signature_changes_nothing(endpoint, access_key, simple, pk, body):
    good = signed_headers(endpoint, access_key, "PutItem", body)

    def edited(old, new):
        assert old in good["Authorization"]
        return good | {"Authorization": good["Authorization"].replace(old, new)}

    def without(name):
        return {other: value for other, value in good.items() if other != name}

    for headers, sent, expected in (
        (without("Authorization"), body, "MissingAuthenticationTokenException"),
        (without("Authorization"), b"{", "SerializationException"),
        (without("X-Amz-Date"), body, INCOMPLETE),
        (good | {"Authorization": f"Bearer {access_key}"}, body, INCOMPLETE),
        (edited("Signature=", "Other="), body, INCOMPLETE),
        (edited("/us-east-1", ""), body, INCOMPLETE),
        *(
            (edited(f";{name}", ""), body, INCOMPLETE)
            for name in ("host", "x-amz-date", "x-amz-target")
        ),
        (edited("sheaf/", "other/"), body, UNRECOGNIZED),
        (edited("sheaf/", f"{access_key}/"), body, UNRECOGNIZED),
        (edited("us-east-1", "us-east-2"), body, WRONG),
        (signed_headers(endpoint, access_key + "x", "PutItem", body), body, WRONG),
        (signed_headers(endpoint, access_key, "PutItem", body, service="s3"), body, WRONG),
        (good, body + b" ", WRONG),
        (good, body + b" " * 100_000, WRONG),
        (good | {"X-Amz-Target": "DynamoDB_20120810.DeleteTable"}, body, WRONG),
        (good | {"Host": "other"}, body, WRONG),
    ):
        reply = post(endpoint, sent, headers)
        assert (reply.status, exception_of(reply)) == (400, expected), headers
        assert access_key.encode() not in reply.body
    assert simple.get(pk=pk) is None
    assert post(endpoint, body, edited(", ", ",")).status == 200


def test_signed_headers_are_canonicalised(endpoint, access_key, body):
    headers = signed_headers(endpoint, access_key, "PutItem", body, headers={"X-Note": "a b,c"})
    del headers["X-Note"]
    with closing(Api(endpoint).connection) as connection:
        connection.putrequest("POST", "/")
        sent = [("x-NOTE", " a    b "), *headers.items(), ("X-Note", "c"), ("Unsigned", "1")]
        for name, value in [*sent, ("Content-Length", len(body))]:
            connection.putheader(name, value)
        connection.endheaders(body)
        assert connection.getresponse().status == 200


@pytest.mark.parametrize(
    ("minutes", "start"),
    [(-16, "Signature expired"), (16, "Signature not yet current"), (-14, None), (14, None)],
)
def test_a_clock_may_be_15_minutes_off(endpoint, access_key, minutes, start):
    then = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=minutes)
    with mock.patch("botocore.auth.get_current_datetime", return_value=then):
        reply = send(endpoint, access_key, "DescribeLimits", {})
    assert reply.status == (400 if start else 200)
    assert not start or (exception_of(reply), reply.json["message"][: len(start)]) == (WRONG, start)


def test_a_key_signs_until_it_is_revoked_and_its_id_opens_nothing(endpoint, sheaf, simple, pk):
    key = create_key(sheaf)
    own = Table(client_of(endpoint, key), simple.name)
    own.put(pk=pk)
    [listed] = [row for row in sheaf.rows("key", "list") if row["name"] == key["name"]]
    assert listed["id"] == key["AWS_ACCESS_KEY_ID"]
    for public in (key["AWS_ACCESS_KEY_ID"], "sheaf"):
        signed = {
            "Authorization": f"AWS4-HMAC-SHA256 Credential={public}/20240101/x/s3/aws4_request"
        }
        for headers in (signed, {"X-v3io-session-key": public}):
            assert Api(endpoint, None).request("GET", "/", None, headers).status == 401
    assert Api(endpoint, key["V3IO_ACCESS_KEY"]).request("GET", "/").status == 200
    sheaf("key", "revoke", key["name"])
    sheaf("key", "create", key["name"])
    with raises(UNRECOGNIZED):
        own.get(pk=pk)
    sheaf("key", "revoke", key["name"])


def test_a_read_only_key_changes_nothing(endpoint, sheaf, simple, pk):
    key = create_key(sheaf, "--role", "read-only")
    reader = client_of(endpoint, key)
    simple.put(pk=pk)
    assert Table(reader, simple.name).get(pk=pk) == {"pk": pk}
    where = f"FROM \"{simple.name}\" WHERE pk = '{pk}'"
    assert reader.execute_statement(Statement=f"SELECT * {where}")["Items"] == [item(pk=pk)]
    delete = {"Statement": f"DELETE {where}"}
    writes = {
        "ExecuteStatement": delete,
        "BatchExecuteStatement": {"Statements": [delete]},
        "ExecuteTransaction": {"TransactStatements": [delete]},
    }
    others = "PutItem UpdateItem DeleteItem BatchWriteItem TransactWriteItems CreateTable"
    others += " UpdateTable DeleteTable UpdateTimeToLive TagResource UntagResource"
    for operation, request in (dict.fromkeys(others.split(), {}) | writes).items():
        secret, key_id = key["AWS_SECRET_ACCESS_KEY"], key["AWS_ACCESS_KEY_ID"]
        assert exception_of(send(endpoint, secret, operation, request, key_id=key_id)) == DENIED
    assert simple.get(pk=pk) == {"pk": pk}
    sheaf("key", "revoke", key["name"])


def test_a_key_for_one_container_has_its_tables_there(endpoint, sheaf, api, make_table, streams):
    shared = make_table(**stream_of("KEYS_ONLY"))
    one = create_key(sheaf, "--container", "users")
    own = Table.create(client_of(endpoint, one))
    own.put(pk="a")
    assert api.call("GetItem", f"/users/{own.name}/a").status == 200
    assert shared.name not in own.client.list_tables()["TableNames"]
    with raises(NOT_FOUND):
        own.client.scan(TableName=shared.name)
    Table.create(own.client, TableName=shared.name, **stream_of("KEYS_ONLY"))
    with raises(NOT_FOUND):
        reader = client_of(endpoint, one, service="dynamodbstreams")
        reader.get_records(ShardIterator=Stream(streams, shared).iterator())
    two = create_key(sheaf, "--container", "users,projects")
    with raises(DENIED):
        client_of(endpoint, two).list_tables()
    for key in (one, two):
        sheaf("key", "revoke", key["name"])


def test_a_server_without_keys_takes_any_credentials_but_no_foreign_page(start_server):
    server = start_server("--dynamodb-container", "projects")
    table = Table.create(connect(server.url, "any", "any"))
    assert Api(server.url).ok("DescribeTable", f"/projects/{table.name}/")["Key"]["name"] == "pk"
    target = {"X-Amz-Target": "DynamoDB_20120810.ListTables"}
    assert post(server.url, b"{}", target).json == {"TableNames": [table.name]}
    for foreign in ({"Origin": "http://pages.example"}, {"Host": "rebound.example"}):
        assert exception_of(post(server.url, b"{}", target | foreign)) == DENIED

    admin = create_key(Cli(server.url), "--role", "admin")
    assert "AWS_SECRET_ACCESS_KEY" not in admin
    with raises(UNRECOGNIZED, "--signing-secret-file"):
        table.scan()


def test_signing_secrets_come_from_outside_the_store(start_server, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("first\n")
    server = start_server("--access-key", "one", "--signing-secret-file", secret)
    key = create_key(Cli(server.url, "one"))

    def restart(access_key):
        server.stop()
        server.flags[1] = access_key
        return client_of(server.start().url, key)

    assert restart("two").list_tables()["TableNames"] == []
    secret.write_text("second\n")
    with raises(WRONG):
        restart("two").list_tables()
