"""DynamoDB's clients share one server, and sign with a key from `sheaf key create`."""

import os
import shlex

import pytest
from cli_harness import Cli
from dynamodb_harness import REGION, connect
from harness import Server


@pytest.fixture(scope="session")
def access_key():
    return "aws-test-key"


@pytest.fixture(scope="session")
def endpoint(access_key, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("aws") / "data", "--access-key", access_key).start()
    yield server.url
    assert server.stop() == 0, server.log.read_text()


@pytest.fixture(scope="session", autouse=True)
def environment(endpoint, access_key):
    """Sends every service of every client to the server, so that none can call out."""
    printed = Cli(endpoint, access_key)("key", "create", "app", "--role", "read-write", "--env")
    key = dict(word.split("=", 1) for word in shlex.split(printed.decode()) if "=" in word)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("AWS_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": key["AWS_ACCESS_KEY_ID"],
            "AWS_SECRET_ACCESS_KEY": key["AWS_SECRET_ACCESS_KEY"],
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "FEAST_USAGE": "False",
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def client(endpoint, access_key):
    return connect(endpoint, access_key)
