"""With SHEAF_CLONE set to a git URL, the tests compile the server again, in a new clone."""

import os

import pytest
from harness import ROOT
from products import run


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    if not (url := os.environ.get("SHEAF_CLONE")):
        return ROOT
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", url, clone)
    return clone


@pytest.fixture(scope="session")
def wheels(source):
    """That of the server, and that of sheafdb."""
    return [source / name for name in run(source / "dev", "package", "server", "wheel").split()]
