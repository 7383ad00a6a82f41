"""What every pytest suite shares. Its own conftest.py gives `endpoint` and `access_key`."""

import os
import uuid

import pytest
from cli_harness import Cli
from harness import Api


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test fails."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture
def api(endpoint, access_key):
    connection = Api(endpoint, access_key)
    yield connection
    connection.close()


@pytest.fixture
def typed_api(endpoint, access_key):
    """As `api`, but its replies hold the types that V3IO lacks."""
    connection = Api(endpoint, access_key, all_types=True)
    yield connection
    connection.close()


@pytest.fixture
def sheaf(endpoint, access_key):
    """The command line, pointed at that server: sheaf("get", path)."""
    return Cli(endpoint, access_key)


@pytest.fixture
def table_name():
    """A directory name that no other test uses."""
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def table(table_name):
    """That directory's path in the container bigdata, with a slash at both ends."""
    return f"/bigdata/{table_name}/"
