"""`./dev` on a system that cannot build Sheaf."""

import shutil
import subprocess

import pytest
from harness import ROOT

# The package tools of a fresh Ubuntu 22.04. They note what is asked of apt-get.
JAMMY = {
    "dpkg-query": "exit 1",
    "apt-cache": "[ ! -e asked ] || echo '  Candidate: 3.22.1-1ubuntu1.22.04.2'",
    "apt-get": 'echo "$1" >>asked',
    "sudo": 'exec "$@"',
}


@pytest.mark.parametrize("command", ["run", "test", "lint", "python"])
def test_an_old_release_is_refused_before_anything_is_installed(tmp_path, command):
    for name, script in JAMMY.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    dev = shutil.copy(ROOT / "dev", tmp_path)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    done = subprocess.run([dev, command], env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "CMake 3.25 or later, and this system offers 3.22.1" in done.stderr
    assert "Debian 12 or 13" in done.stderr
    assert (tmp_path / "asked").read_text() == "update\n"
