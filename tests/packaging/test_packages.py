"""What `./dev package` and `./dev install` make works away from the checkout."""

import contextlib
import os
import pty
import re
import select
import shlex
import shutil
import socket
import string
import subprocess

import pytest
from harness import ROOT, Api, Server
from manual import follow, steps
from products import run

ENABLED = "etc/systemd/system/multi-user.target.wants/sheaf.service"


@pytest.fixture(scope="module")
def prefix(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(source / "dev", "install", "--prefix", "my prefix", cwd=folder)
    return folder / "my prefix"


@pytest.fixture(scope="module")
def deb(source):
    return source / run(source / "dev", "package", "deb").strip()


def dpkg(root, *arguments):
    """Real dpkg, on a folder that stands for a machine. The libraries are this machine's."""
    return run(
        *["fakeroot", "dpkg", f"--root={root}", "--log=/dev/null"],
        *["--force-depends", "--force-script-chrootless", "--path-include=*", *arguments],
        env={**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
    )


@pytest.fixture
def machine(deb, tmp_path):
    root = tmp_path / "machine"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg(root, "--install", deb)
    return root


@contextlib.contextmanager
def serving(prefix, data):
    server = Server(data)
    server.program = prefix / "bin/sheaf"
    try:
        yield server.start().url
    finally:
        assert server.stop() == 0, server.log.read_text()


def follow_the_install_page(prefix, url, folder):
    share = shlex.quote(f"{prefix}/share")
    session = [
        (typed.replace("/usr/share", share), out)
        for typed, out in steps("docs/operations/install.md")
    ]
    follow([("command -v sheaf\n", f"{prefix}/bin/sheaf"), *session], url, folder, prefix / "bin")


def test_the_installed_command_serves_imports_and_queries(prefix, tmp_path):
    with serving(prefix, tmp_path / "data") as url:
        follow_the_install_page(prefix, url, tmp_path)
    assert (prefix / "share/doc/sheaf/examples/ledger.py").is_file()
    assert not list(prefix.rglob("*.service"))


def test_the_package_serves_and_its_data_outlives_a_purge(deb, machine, tmp_path):
    user = re.search(r"^sheaf:.*", (machine / "etc/passwd").read_text(), re.MULTILINE).group()
    assert user.endswith(":/var/lib/sheaf:/usr/sbin/nologin")
    assert (machine / ENABLED).is_symlink()
    with serving(machine / "usr", machine / "var/lib/sheaf") as url:
        follow_the_install_page(machine / "usr", url, tmp_path)

    assert "/var/lib/sheaf is kept" in dpkg(machine, "--purge", "sheaf")
    assert not (machine / ENABLED).is_symlink() and not (machine / "usr/bin/sheaf").exists()
    dpkg(machine, "--install", deb)
    with serving(machine / "usr", machine / "var/lib/sheaf") as url:
        read = ("sheaf get bigdata/accounts/ann.savings --columns balance\n", '{"balance":5400}')
        follow([read], url, tmp_path, machine / "usr/bin")


@pytest.fixture
def start_service(machine, monkeypatch):
    """Starts the server with the variables that systemd would give it."""
    for unit_line in (machine / "usr/lib/systemd/system/sheaf.service").read_text().splitlines():
        if unit_line.startswith("Environment="):
            for setting in shlex.split(unit_line.removeprefix("Environment=")):
                monkeypatch.setenv(*setting.replace("=/", f"={machine}/").split("=", 1))
    return lambda: serving(machine / "usr", machine / "var/lib/sheaf")


def sheaf_as_root(machine, url, *words, **variables):
    """Starts the command as the machine's root, who is also whoever runs the tests' servers."""
    script = 'mount --bind "$0/etc" /etc && exec "$0/usr/bin/sheaf" "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, machine, *words]
    environment = {"PATH": "/usr/bin:/bin", "V3IO_API": url, **variables}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("history", ["install", "upgrade without a key", "purge and install"])
def test_the_service_always_has_a_private_key(deb, machine, start_service, history):
    key = machine / "etc/sheaf/key"
    if history != "install":
        if history == "purge and install":
            dpkg(machine, "--purge", "sheaf")
        else:
            shutil.rmtree(key.parent)
            (machine / "etc/default/sheaf").chmod(0o644)
        dpkg(machine, "--install", deb)
    assert re.fullmatch(r"[0-9a-f]{48}\n", key.read_text())
    assert key.stat().st_mode & 0o777 == 0o640
    assert (machine / "etc/default/sheaf").stat().st_mode & 0o777 == 0o600
    with start_service() as url:
        assert Api(url).request("GET", "/").status == 401
        assert Api(url, key.read_text().strip()).request("GET", "/").status == 200


def test_a_key_from_the_settings_wins_over_the_packages(machine, start_service, monkeypatch):
    monkeypatch.setenv("SHEAF_ACCESS_KEY", "mine")
    with start_service() as url:
        assert Api(url, "mine").request("GET", "/").status == 200


def test_root_needs_no_key_for_the_service(machine, start_service):
    (machine / "etc/passwd").write_text("sheaf:x:0:0::/:/usr/sbin/nologin\n")
    with start_service() as url:
        assert sheaf_as_root(machine, url, "ls").wait() == 0
        assert sheaf_as_root(machine, url, "ls", V3IO_ACCESS_KEY="wrong").wait() == 1


def test_root_does_not_show_the_key_to_another_users_server(machine):
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.settimeout(60)
        command = sheaf_as_root(machine, f"127.0.0.1:{other.getsockname()[1]}", "ls")
        with other.accept()[0] as connection:
            request = connection.recv(65536).decode()
    assert command.wait() == 1 and "\r\n\r\n" in request
    assert (machine / "etc/sheaf/key").read_text().strip() not in request


def test_an_upgrade_keeps_the_key_the_settings_and_a_disabled_service(deb, machine):
    (machine / ENABLED).unlink()
    (machine / "etc/default/sheaf").write_text("SHEAF_FLAGS=--threads=1\n")
    (machine / "etc/sheaf/key").write_text("mine\n")
    dpkg(machine, "--install", deb)
    assert (machine / "etc/sheaf/key").read_text() == "mine\n"
    assert (machine / "etc/default/sheaf").read_text() == "SHEAF_FLAGS=--threads=1\n"
    assert not (machine / ENABLED).is_symlink()


def test_the_package_depends_on_every_library_that_the_command_links(deb, machine):
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", deb, "Depends")))
    libraries = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", machine / "usr/bin/sheaf"))
    assert any(library.startswith("libmongoc") for library in libraries)
    found = run("dpkg-query", "--search", *(f"*/{library}" for library in libraries))
    for library in libraries:
        owners = re.findall(rf"^([^:\s]+):.*/{re.escape(library)}$", found, re.MULTILINE)
        provided = run("dpkg-query", "--show", "--showformat=${Provides} ", *owners)
        assert depends & {*owners, *re.split(r"[, ]+", provided)}, library


def test_systemd_accepts_the_units_and_rates_them_as_confined(machine, tmp_path):
    units = [
        tmp_path / it for it in ("sheaf.service", "sheaf-backup.service", "sheaf-backup.timer")
    ]
    for unit in units:
        text = (machine / "usr/lib/systemd/system" / unit.name).read_text()
        unit.write_text(text.replace("=/usr/bin/sheaf ", f"={machine}/usr/bin/sheaf "))
    report = run("systemd-analyze", "verify", "--man=no", *units, stderr=subprocess.STDOUT)
    assert "sheaf" not in report  # A misspelt setting is only a warning.
    for service in units[:2]:
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", service)


def test_the_timer_is_off_until_it_is_turned_on_and_stays_on_through_an_upgrade(deb, machine):
    link = machine / "etc/systemd/system/timers.target.wants/sheaf-backup.timer"
    dpkg(machine, "--install", deb)
    assert not link.is_symlink()
    assert (machine / "etc/default/sheaf-backup").stat().st_mode & 0o777 == 0o600
    run("systemctl", f"--root={machine}", "enable", "sheaf-backup.timer")
    dpkg(machine, "--install", deb)
    assert link.is_symlink()
    dpkg(machine, "--purge", "sheaf")
    assert not link.is_symlink()


def test_the_timers_command_keeps_seven_backups_with_the_services_key(machine, start_service):
    unit = (machine / "usr/lib/systemd/system/sheaf-backup.service").read_text()
    settings = dict(re.findall(r"(SHEAF_\w+)=(\S+)", unit.replace("=/var", f"={machine}/var")))
    command = re.search(r"^ExecStart=/usr/bin/sheaf (.*)", unit, re.MULTILINE)[1]
    words = string.Template(command).substitute(settings).split()
    (machine / "etc/passwd").write_text("sheaf:x:0:0::/:/usr/sbin/nologin\n")
    with start_service() as url:
        for _ in range(8):
            assert sheaf_as_root(machine, url, *words).wait() == 0
    assert len(list((machine / "var/lib/sheaf-backups").iterdir())) == 7


def test_the_man_page_holds_every_commands_help(prefix):
    man = ["man", "--warnings=w", "--local-file", prefix / "share/man/man1/sheaf.1.gz"]
    wide = {**os.environ, "MANWIDTH": "120"}
    shown = subprocess.run(man, env=wide, capture_output=True, text=True)
    assert (shown.returncode, shown.stderr) == (0, "")
    page = " ".join(shown.stdout.split())
    assert "sheaf regions split TABLE KEY Put a boundary" in page
    assert "--memory SIZE For caches and write buffers (default: 1GiB)" in page
    for line in run(prefix / "bin/sheaf", "--complete", "").splitlines():
        examples = run(prefix / "bin/sheaf", "help", line.split("\t")[0]).split("Examples:")[1]
        assert " ".join(examples.split()) in page


@pytest.fixture
def shell_options(prefix, tmp_path):
    """A shell in a folder with one file, that has the installed command and no settings."""
    (tmp_path / "trips.csv").touch()
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "SHARE": f"{prefix}/share"}
    return {"cwd": tmp_path, "env": {**environment, "HOME": str(tmp_path), "TERM": "xterm"}}


SHELLS = {
    "bash --norc -i": 'source "$SHARE/bash-completion/completions/sheaf"',
    "zsh -f -i": "fpath+=$SHARE/zsh/site-functions; autoload compinit; compinit -u -D",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes_commands_flags_and_files(shell, shell_options, tmp_path):
    # The function takes the command's place once a line is complete, and notes its words.
    typed = f"""{SHELLS[shell]}
        sheaf() {{ if [[ $1 == --complete ]]; then command sheaf "$@"; else echo $* >>log; fi; }}
        sheaf regi\tme\t--fi\t
        sheaf imp\ttri\t--sor\t
        exit
    """
    keyboard, device = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], device)
    with subprocess.Popen(
        ["setsid", "--ctty", *shell.split()], **shell_options, **streams
    ) as process:
        os.close(device)
        os.write(keyboard, typed.encode())
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while select.select([keyboard], [], [], 60)[0]:
                os.read(keyboard, 65536)
        process.kill()
    os.close(keyboard)
    assert (tmp_path / "log").read_text().splitlines() == [
        "regions merge --first",
        "import trips.csv --sorting-key",
    ]


def test_fish_completes_them_too(shell_options):
    script = """source $SHARE/fish/vendor_completions.d/sheaf.fish
        for line in 'sheaf regi' 'sheaf regions merge --fi' 'sheaf import tri'
            complete --do-complete $line | cut -f 1
        end"""
    offers = run("fish", "--no-config", "-c", script, **shell_options)
    assert offers.split() == ["regions", "--first", "trips.csv"]


@pytest.mark.parametrize("words", ["install --prefix", "install somewhere", "package rpm"])
def test_wrong_words_are_refused(words):
    refused = subprocess.run([ROOT / "dev", *words.split()], capture_output=True, text=True)
    assert (refused.returncode, refused.stderr[:5]) == (2, "dev: ")
