"""The wheels work in a new environment, away from the checkout. bare_debian.py goes further."""

import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import Server
from manual import blocks
from products import run

# All that the wheel's platform tag promises.
SYSTEM_LIBRARIES = r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so\.\d+"


def new_environment(folder, *pip_arguments):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *pip_arguments)
    return folder


def site_of(venv):
    [site] = venv.glob("lib/*/site-packages")
    return site


@pytest.fixture(scope="module")
def venv(wheels, tmp_path_factory):
    return new_environment(tmp_path_factory.mktemp("wheels") / "my venv", "--no-index", *wheels)


def test_the_command_serves_an_example_and_stops_on_a_signal(source, wheels, venv, tmp_path):
    assert re.fullmatch(r"sheaf_server-[\d.]+-py3-none-manylinux_2_\d+_\w+\.whl", wheels[0].name)
    version = run(venv / "bin/sheaf", "--version").split()[1]
    assert [wheel.name.split("-")[1] for wheel in wheels] == [version] * 2
    assert (site_of(venv) / "sheafdb/py.typed").exists()

    server = Server(tmp_path / "data")
    server.program = venv / "bin/sheaf"
    try:
        example = [venv / "bin/python", "-I", source / "examples/ledger.py", server.start().url]
        assert "balances: {'checking': 10, 'savings': 90}" in run(*example, cwd=tmp_path)
    finally:
        assert server.stop() == 0, server.log.read_text()


def test_the_command_ends_quietly_when_its_reader_does(venv):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([venv / "bin/sheaf", "--man-page"], **pipes) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", -signal.SIGPIPE)


def test_the_wheel_holds_every_library_and_its_licence(venv):
    site = site_of(venv)
    [licences] = site.glob("sheaf_server-*.dist-info/licenses")
    rows = (licences / "README").read_text().split("FILES\n")[1].splitlines()
    owners = {file.split(".")[0]: row.split()[0] for row in rows for file in row.split()[2:]}
    loaded = dict(re.findall(r"(\S+) => (.+) \(", run("ldd", site / "sheaf_server/bin/sheaf")))
    held = [name for name in loaded if not re.fullmatch(SYSTEM_LIBRARIES, name)]
    assert any(name.startswith("libmongoc") for name in held)
    for name in held:
        assert Path(loaded[name]).resolve().parent == (site / "sheaf_server.libs").resolve()
        # auditwheel adds a hash to a library's name.
        notice = (licences / owners[name.split(".")[0].rpartition("-")[0]]).read_text()
        for cited in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", notice):
            assert (licences / cited).is_file()
    assert (licences / "librocksdb-dev").is_file() and "Apache" in (
        licences / "LICENSE"
    ).read_text()


def test_pytest_finds_the_fixtures_and_the_guides_examples_pass(venv, tmp_path):
    (tmp_path / "test_guide.py").write_text(
        "\n".join(blocks("docs/guides/testing.md", "python"))
        + "\n\ndef test_all_comes_from_the_wheels():\n"
        + "    import sheaf_server, sheafdb\n"
        + f"    assert all({str(venv)!r} in it.__file__ for it in (sheaf_server, sheafdb))\n"
    )
    # pytest and boto3 come from this environment, behind the new one.
    script = f"import sys; sys.path.append({sysconfig.get_path('purelib')!r}); import pytest; "
    script += "sys.exit(pytest.main(['-q', '-W', 'error::pytest.PytestWarning']))"
    variables = {"PATH": "/nowhere", "HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    done = subprocess.run(
        [venv / "bin/python", "-c", script], cwd=tmp_path, env=variables, capture_output=True
    )
    assert done.returncode == 0 and b"5 passed" in done.stdout, (done.stdout + done.stderr).decode()


def test_sheafdb_installs_from_a_git_url(source, venv, tmp_path):
    repository = tmp_path / "repository"
    left_over = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(source / "python", repository / "python", ignore=left_over)
    for words in (
        "init -q",
        "add .",
        "-c user.name=Ann -c user.email=ann@example.org commit -qm All",
    ):
        run("git", *words.split(), cwd=repository)
    other = new_environment(tmp_path / "venv", f"git+{repository.as_uri()}#subdirectory=python")
    script = "from sheafdb.testing import *\nwith Server() as it: print(it.client().containers())"
    printed = run(other / "bin/python", "-I", "-c", script, env={"PATH": str(venv / "bin")})
    assert printed == "['bigdata', 'projects', 'users']\n"
