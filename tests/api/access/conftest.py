import pytest
from harness import Api, Server
from places import ROOT_KEY


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    server = Server(folder / "data", "--access-key", ROOT_KEY, "--log-format", "json").start()
    yield server
    server.kill()


@pytest.fixture
def root(server):
    return Api(server.url, ROOT_KEY)
