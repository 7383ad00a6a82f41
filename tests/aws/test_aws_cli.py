"""The AWS CLI, whose paginators and waiters are botocore's."""

import json
import os
import subprocess
import sys

import pytest
from dynamodb_harness import Table, item, plain, stream_of


@pytest.fixture
def aws(endpoint):
    def run(*words, status=0, **variables):
        command = [sys.executable, "-m", "awscli", "--endpoint-url", endpoint]
        command += [word if isinstance(word, str) else json.dumps(word) for word in words]
        done = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else json.loads(done.stdout or "{}")

    return run


def test_a_table_from_its_creation_to_its_deletion(aws, table_name):
    def on_table(*words, **options):
        return aws("dynamodb", *words, "--table-name", table_name, **options)

    on_table(
        *("create-table", "--billing-mode", "PAY_PER_REQUEST"),
        *("--attribute-definitions", "AttributeName=artist,AttributeType=S"),
        *("--key-schema", "AttributeName=artist,KeyType=HASH"),
    )
    on_table("wait", "table-exists")
    put = ["put-item", "--item", item(artist="Åse", plays=1)]
    put += ["--condition-expression", "attribute_not_exists(artist)"]
    on_table(*put)
    assert "(ConditionalCheckFailedException)" in on_table(*put, status=255)
    updated = on_table(
        *("update-item", "--key", item(artist="Åse"), "--update-expression", "ADD plays :n"),
        *("--expression-attribute-values", {":n": {"N": "0.5"}}, "--return-values", "UPDATED_NEW"),
    )
    assert updated == {"Attributes": {"plays": {"N": "1.5"}}}
    refusal = on_table("delete-table", status=255, AWS_SECRET_ACCESS_KEY="wrong")
    assert "(InvalidSignatureException)" in refusal
    on_table("delete-table")
    on_table("wait", "table-not-exists")


def test_pages_are_joined_and_can_be_resumed_and_imported(aws, client, sheaf, table_name):
    table = Table.create(client, {"pk": "S", "sk": "N"}, **stream_of("KEYS_ONLY"))
    rows = [{"pk": "a", "sk": n, "tags": {"x", f"t{n}"}} for n in range(20)]
    table.put_all(rows)
    scan = ["dynamodb", "scan", "--table-name", table.name, "--page-size", "3"]
    first = aws(*scan, "--max-items", "7")
    rest = aws(*scan, "--starting-token", first["NextToken"])
    assert [plain(row) for row in first["Items"] + rest["Items"]] == rows

    keys = ["--key", "pk", "--sorting-key", "sk"]
    sheaf("import", "-", f"bigdata/{table_name}", *keys, stdin=json.dumps(rest).encode())
    assert Table(client, table_name).rows() == rows[7:]

    [stream] = aws("dynamodbstreams", "list-streams", "--table-name", table.name)["Streams"]
    assert stream["StreamArn"] == table.describe()["LatestStreamArn"]
