"""The DynamoDB API's headers, errors and order of checks."""

import gzip
import json
import zlib

import pytest
from dynamodb_harness import (
    INVALID,
    NOT_FOUND,
    exception_of,
    item,
    post,
    raises,
    signed_headers,
    table_request,
    values,
)

SERIALIZATION = "com.amazon.coral.service#SerializationException"


def test_every_reply_has_its_type_an_id_and_a_checksum(raw):
    replies = [raw("ListTables", {}), raw("GetItem", {}), raw("Nothing", {})]
    assert [reply.status for reply in replies] == [200, 400, 400]
    assert len({reply.headers["x-amzn-RequestId"] for reply in replies}) == 3
    for reply in replies:
        assert reply.headers["Content-Type"] == "application/x-amz-json-1.0"
        assert reply.headers["x-amz-crc32"] == str(zlib.crc32(reply.body))


def test_each_error_has_its_prefix(raw):
    key = {"Key": item(pk="a")}
    assert raw("GetItem", key).json["__type"] == f"com.amazon.coral.validate#{INVALID}"
    missing = raw("GetItem", key | {"TableName": "missing"}).json
    assert missing["__type"] == f"com.amazonaws.dynamodb.v20120810#{NOT_FOUND}"
    assert missing["message"].startswith("Requested resource not found")
    for target in ("Nothing", "DynamoDB_20111205.GetItem", "DynamoDBStreams_20120810.GetItem"):
        assert (
            raw(target, {}).json["__type"] == "com.amazon.coral.service#UnknownOperationException"
        )


@pytest.mark.parametrize(
    "value",
    [{"N": 1}, {"S": 1}, {"B": "a"}, {"BOOL": "true"}, {"L": {}}, {"M": []}, {"SS": "a"}, "a"],
)
def test_a_wrong_json_type_is_a_serialization_error(raw, simple, value):
    reply = raw("PutItem", {"TableName": simple.name, "Item": {"pk": {"S": "a"}, "v": value}})
    assert reply.json["__type"] == SERIALIZATION


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"Limit": "1"}', b'{"a": "\xff"}'])
def test_a_malformed_body_is_a_serialization_error(raw, body):
    assert raw("ListTables", body).json["__type"] == SERIALIZATION


def test_unknown_and_null_members_are_absent_and_an_empty_result_is_an_object(raw, simple, pk):
    request = {"TableName": simple.name, "Item": item(pk=pk), "Expected": None, "Colour": 1}
    assert raw("PutItem", request).body == b"{}"
    assert simple.get(pk=pk) == {"pk": pk}


@pytest.mark.parametrize("encoding", ["gzip", "deflate"])
def test_a_request_may_be_compressed(raw, simple, pk, encoding):
    compress = gzip.compress if encoding == "gzip" else zlib.compress
    headers = {"Content-Encoding": encoding}
    body = json.dumps({"TableName": simple.name, "Item": item(pk=pk, v="x" * 100_000)}).encode()
    assert raw("PutItem", compress(body)[:-9], headers=headers).json["__type"] == SERIALIZATION
    assert simple.get(pk=pk) is None
    assert raw("PutItem", compress(body), headers=headers).status == 200
    assert simple.get(pk=pk)["v"] == "x" * 100_000


def test_a_body_over_16_mib_is_413_also_once_inflated(raw, endpoint, access_key):
    def padded(size):
        return gzip.compress(b"{}" + b" " * (size - 2), 1)

    headers = {"Content-Encoding": "gzip"}
    assert raw("DescribeLimits", padded(2**24), headers=headers).status == 200
    assert raw("DescribeLimits", padded(2**24 + 1), headers=headers).status == 413
    declared = signed_headers(endpoint, access_key, "DescribeLimits", b"")
    assert post(endpoint, None, declared | {"Content-Length": str(2**24 + 1)}).status == 413


def test_an_endpoint_with_a_path_is_refused(endpoint, access_key):
    headers = signed_headers(endpoint, access_key, "ListTables", b"{}")
    assert "without a path" in post(endpoint, b"{}", headers, "/users/").json["message"]


def test_checks_come_in_order(raw, client, simple, pk):
    request = {"TableName": "missing", "Key": item(x=1), "UpdateExpression": "SET"}
    both = request | {"ReturnValues": "SOME", "ReturnConsumedCapacity": 1}
    assert exception_of(raw("UpdateItem", both)) == "SerializationException"
    with raises(INVALID, "ReturnValues"):
        client.update_item(**request, ReturnValues="SOME")
    with raises(INVALID, "Syntax error"):
        client.update_item(**request)
    faulty = {"UpdateExpression": "SET a = b", "ConditionExpression": "c = :c", **values(c=1)}
    with raises(NOT_FOUND):
        client.update_item(**request | faulty)
    with raises(INVALID, "The provided key element does not match the schema"):
        simple.update_item(Key=item(x=1), **faulty)
    with raises("ConditionalCheckFailedException", "The conditional request failed"):
        simple.update_item(Key=item(pk=pk), **faulty)


def test_every_operation_of_the_models_is_served_or_refused_by_its_feature(raw, client, streams):
    served = 0
    for each, prefix in ((client, "DynamoDB"), (streams, "DynamoDBStreams")):
        for name in each.meta.service_model.operation_names:
            reply = raw(f"{prefix}_20120810.{name}", {})
            if reply.status != 200 and exception_of(reply) == "UnknownOperationException":
                assert "Sheaf does not support" in reply.json["message"], name
            else:
                assert reply.status == 200 or exception_of(reply) == INVALID, name
                served += 1
    assert served == 35


@pytest.mark.parametrize(
    ("member", "value", "feature"),
    [
        ("SSESpecification", {"Enabled": True}, "KMS encryption"),
        ("SSESpecification", {"KMSMasterKeyId": "k"}, "KMS encryption"),
        ("ResourcePolicy", "{}", "resource policies"),
        ("VectorIndexes", [], "vector indexes"),
        ("VectorIndexUpdates", [], "vector indexes"),
        ("GlobalTableSourceArn", "arn", "global tables"),
        ("ReplicaUpdates", [{"Create": {"RegionName": "x"}}], "global tables"),
        ("MultiRegionConsistency", "STRONG", "global tables"),
    ],
)
def test_a_member_for_a_missing_feature_is_refused_by_name(raw, simple, member, value, feature):
    for operation, request in [
        ("CreateTable", table_request()),
        ("UpdateTable", {"TableName": simple.name, "TableClass": "STANDARD"}),
    ]:
        reply = raw(operation, request | {member: value})
        assert exception_of(reply) == INVALID
        assert feature in reply.json["message"]


def test_the_service_describes_itself(client, simple, endpoint):
    [only] = client.describe_endpoints()["Endpoints"]
    assert only["Address"] == endpoint.partition("://")[2]
    assert client.describe_limits()["TableMaxReadCapacityUnits"] > 0
    backups = simple.describe_continuous_backups()["ContinuousBackupsDescription"]
    assert backups["PointInTimeRecoveryDescription"] == {"PointInTimeRecoveryStatus": "DISABLED"}
    with raises("TableNotFoundException"):
        client.describe_continuous_backups(TableName="missing")


def test_one_connection_serves_both_apis(api, endpoint, access_key, simple, pk):
    body = json.dumps({"TableName": simple.name, "Item": item(pk=pk, n=1)}).encode()
    for _ in range(2):
        headers = signed_headers(endpoint, access_key, "PutItem", body)
        assert api.request("POST", "/", body, headers).status == 200
        assert api.ok("GetItem", f"/bigdata/{simple.name}/{pk}")["Item"]["n"] == {"N": "1"}


def test_requests_and_errors_are_counted(api, simple, pk):
    def count(metric, labels):
        start = f'{metric}{{api="dynamodb",function="DeleteItem"{labels}}} '
        lines = api.request("GET", "/_/metrics").body.decode().splitlines()
        return sum(float(line.removeprefix(start)) for line in lines if line.startswith(start))

    def counts():
        failed = count("sheaf_request_errors_total", ',error="condition_failed"')
        return count("sheaf_requests_total", ""), failed

    requests, errors = counts()
    simple.delete_item(Key=item(pk=pk))
    with raises("ConditionalCheckFailedException"):
        simple.delete_item(Key=item(pk=pk), ConditionExpression="attribute_exists(pk)")
    assert counts() == (requests + 2, errors + 1)
