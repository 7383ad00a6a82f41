"""sheafdb's throwaway server. tests/packaging runs its pytest fixtures, from the wheels."""

import os
import subprocess
import sys
import tempfile

import pytest
import sheafdb
import v3io_frames
from harness import SHEAF, Api
from row_groups import eventually
from sheafdb.testing import Server

pytestmark = pytest.mark.embedded


@pytest.fixture(autouse=True)
def settings(monkeypatch, tmp_path):
    monkeypatch.setenv("SHEAF_PROGRAM", str(SHEAF))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)


def is_serving(url):
    try:
        return Api(url).request("GET", "/_/health").status == 200
    except ConnectionError:
        return False


def test_each_has_a_store_of_its_own_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SHEAF_ENGINE", "not a URI")
    with Server() as one, Server("--frames-grpc", "off", open=True) as other:
        one.client().table("bigdata", "t").put("a", {"n": 1})
        assert list(other.client().tables("bigdata")) == []
        assert [Api(it.url, "wrong").request("GET", "/").status for it in (one, other)] == [
            401,
            200,
        ]
        assert (list(one.frames), list(other.frames)) == (["grpc", "http"], ["http"])
        frames = v3io_frames.Client(one.frames["grpc"], container="bigdata", token=one.access_key)
        frames.delete("nosql", "t")
        assert '"action":"drop"' in one.log()
        assert one.boto3_client("dynamodbstreams").list_streams()["Streams"] == []
    assert not is_serving(one.url) and not is_serving(other.url)
    assert list(tmp_path.iterdir()) == []


def test_its_variables_lead_clients_to_it(monkeypatch):
    with Server() as server:
        variables = os.environ | server.environment()
        subprocess.run([SHEAF, "put", "bigdata/t/a", '{"n": 1}'], env=variables, check=True)
        monkeypatch.setattr(os, "environ", variables)
        with sheafdb.Client() as client:
            assert client.table("bigdata", "t").get("a") == {"n": 1}


def test_a_failure_to_start_says_why_and_leaves_nothing(tmp_path, monkeypatch):
    with pytest.raises(RuntimeError, match="did not start.*--no-such-flag"):
        Server("--no-such-flag")
    monkeypatch.delenv("SHEAF_PROGRAM")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="SHEAF_PROGRAM"):
        Server()
    assert list(tmp_path.iterdir()) == []


def test_it_ends_with_a_process_that_is_killed(tmp_path):
    script = "import sheafdb.testing as it; server = it.Server(); print(server.url); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", script], text=True, **pipes) as tests:
        url = tests.stdout.readline().strip()
        assert is_serving(url)
        tests.kill()
    eventually(lambda: not is_serving(url) and list(tmp_path.iterdir()) == [])
