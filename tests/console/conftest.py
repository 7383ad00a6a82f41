"""One real Chromium, and servers that the tests start."""

import shutil
from contextlib import ExitStack, closing

import pytest
from cli_harness import Cli
from console_harness import KEY, Console
from harness import Api, Server
from playwright.sync_api import expect, sync_playwright

from tests.cluster.databases import Databases
from tests.cluster.local_cluster import Cluster, Deployment

# CI shares its cores with other suites. Only a failure waits this long.
PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="keep every store on a MongoDB cluster")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; ./dev test console installs it"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="session")
def databases():
    """Empty databases on a MongoDB cluster, which starts when a test first needs one."""
    with Deployment() as deployment:
        yield Databases(Cluster(deployment).uri)


@pytest.fixture(scope="session")
def start_server(request, tmp_path_factory):
    if request.config.getoption("--cluster"):
        Server.databases = request.getfixturevalue("databases")
    with ExitStack() as stack:

        def start(*flags):
            server = Server(tmp_path_factory.mktemp("server") / "data", *flags).start()
            stack.callback(server.kill)
            return server

        yield start


@pytest.fixture(scope="session")
def server(start_server):
    return start_server("--access-key", KEY)


@pytest.fixture
def api(server):
    with closing(Api(server.url, KEY)) as connection:
        yield connection


@pytest.fixture
def typed_api(server):
    with closing(Api(server.url, KEY, all_types=True)) as connection:
        yield connection


@pytest.fixture
def sheaf(server):
    return Cli(server.url, KEY)


@pytest.fixture
def table(request):
    return f"/bigdata/{request.node.originalname}/"


@pytest.fixture(scope="session")
def context(browser):
    return browser.new_context(
        permissions=["clipboard-read", "clipboard-write"],
        viewport={"width": 1024, "height": 768},
        reduced_motion="reduce",
        ignore_https_errors=True,
    )


@pytest.fixture(scope="session")
def shared_console(context, server):
    console = Console(context.new_page(), server.url)
    console.open("/")
    console.sign_in(KEY)
    return console


@pytest.fixture
def console(shared_console):
    """A tab that has the server's key. A new tab for each test would double the suite's time."""
    yield shared_console
    shared_console.confirms = True
    shared_console.page.keyboard.press("Escape")
    shared_console.assert_clean()
    shared_console.page.evaluate("document.getElementById('notices').replaceChildren()")


@pytest.fixture
def new_console(context):
    """Opens a tab without a key: new_console(server)."""
    consoles = []

    def open_tab(server):
        consoles.append(Console(context.new_page(), server.url))
        return consoles[-1]

    yield open_tab
    for console in consoles:
        console.page.close()
        console.assert_clean()
