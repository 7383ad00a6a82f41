from contextlib import ExitStack

import checks
import pytest
import sheafdb
from harness import Server
from mount_harness import Mount

from tests.cluster.databases import Databases
from tests.cluster.local_cluster import Cluster, Deployment


def pytest_addoption(parser):
    parser.addoption("--endpoint", help="test the server at this URL instead of starting one")
    parser.addoption("--access-key", default="test-key", help="that server's access key")
    parser.addoption("--cluster", action="store_true", help="keep every store on a MongoDB cluster")


@pytest.hookimpl(tryfirst=True)  # Before pytest applies --deselect.
def pytest_collection_modifyitems(config, items):
    if config.getoption("--cluster"):
        embedded = [item for item in items if item.get_closest_marker("embedded")]
        config.hook.pytest_deselected(items=embedded)
        items[:] = [item for item in items if not item.get_closest_marker("embedded")]
        for prefix in config.getoption("deselect") or []:
            if not any(item.nodeid.startswith(prefix) for item in items):
                raise pytest.UsageError(
                    f"--deselect={prefix} matches no test that runs on a cluster; "
                    "correct or remove its line in tests/cluster/left_out.txt"
                )


@pytest.fixture(scope="session", autouse=True)
def engine_of_servers(request):
    with ExitStack() as stack:
        if request.config.getoption("--cluster"):
            Server.databases = Databases(Cluster(stack.enter_context(Deployment())).uri)
        yield


@pytest.fixture(scope="session")
def access_key(request):
    return request.config.getoption("--access-key")


@pytest.fixture(scope="session")
def shared_server(access_key, tmp_path_factory):
    data = tmp_path_factory.mktemp("shared") / "data"
    server = Server(data, "--access-key", access_key).start()
    yield server
    assert server.stop() == 0, server.log.read_text()


@pytest.fixture(scope="session")
def endpoint(request):
    """The URL of the server that most tests share."""
    return request.config.getoption("--endpoint") or request.getfixturevalue("shared_server").url


@pytest.fixture
def db(endpoint, access_key):
    """The shared server, through the package sheafdb."""
    with sheafdb.Client(endpoint, access_key) as client:
        yield client


@pytest.fixture
def start_server(tmp_path):
    """Starts a server of the test's own, on a new store: start_server("--threads", 2)."""
    servers = []

    def start(*flags, fault=None):
        servers.append(Server(tmp_path / f"data{len(servers)}", *flags, fault=fault))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()
        if server.engine:
            Server.databases.give_back(server.engine)


@pytest.fixture
def restore(tmp_path):
    """Loads rows into a new store, and returns its server, which is not started yet."""
    servers = []

    def load(rows):
        servers.append(Server(tmp_path / f"restored{len(servers)}", "--collect-after", 0))
        status, _, errors = checks.run("restore", "-", *servers[-1].location, stdin=rows.backup())
        assert status == 0, errors
        return servers[-1]

    yield load
    for server in servers:
        if server.process:
            server.kill()
        if server.engine:
            Server.databases.give_back(server.engine)


@pytest.fixture
def start_mount(tmp_path):
    """Mounts a server on a new folder, until the test ends: start_mount(sheaf, "--read-only")."""
    mounts = []

    def start(cli, *flags):
        mounts.append(Mount(tmp_path / f"mount{len(mounts)}", cli, *flags))
        return mounts[-1].wait_until_mounted()

    yield start
    for mount in mounts:
        mount.kill()


@pytest.fixture
def mounted(start_mount, sheaf, api, table):
    """A local folder on which `table` is mounted."""
    api.ok("SetTable", table)
    mount = start_mount(sheaf, "--root", table)
    yield mount.path
    assert mount.stop() == 0, mount.log.read_text()
