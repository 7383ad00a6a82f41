"""`sheaf backup --keep`, which the package's timer runs, and the age of the last good backup."""

import fcntl
import math
import os
import time

import pytest
import wire
from checks import Rows, flip
from cli_harness import Cli
from harness import Api
from metrics import metric
from row_groups import fill

from tests.upgrade.sample import backup_of

AGE = "sheaf_backup_age_seconds"


def backups_in(folder):
    return sorted(folder.glob("sheaf-*Z.sheaf"))


def test_a_backup_is_a_fraction_of_its_rows(start_server):
    api = Api(start_server().url)
    fill(api, "/bigdata/t/", {str(n): {"distance": n, "origin": "Oslo"} for n in range(2000)})
    backup = backup_of(api)
    assert len(backup) < sum(len(key) + len(row) for key, row in Rows(backup).items()) / 3


def test_the_latest_backups_stay_and_nothing_else_is_touched(start_server, tmp_path):
    server, folder = start_server(), tmp_path / "backups"
    cli = Cli(server.url)
    wire.put(Api(server.url), "/bigdata/t/k", n=1)
    cli("backup", folder, "--keep", 1, "--table", "bigdata/t")
    assert folder.stat().st_mode & 0o777 == 0o700
    cli("backup", folder / "sheaf-before-the-upgrade.sheaf")
    (folder / ".sheaf-config").write_text("the user's own")
    (folder / ".sheaf-lock").touch()
    others = set(folder.iterdir())
    # Killed backups leave these two.
    (folder / ".sheaf-abc123").write_bytes(cli("backup", "-")[:-20])
    (folder / ".sheaf-def456").touch()
    taken = []
    for _ in range(4):
        said = cli("backup", folder, "--keep", 2).decode()
        taken.append(backups_in(folder)[-1])
        assert set(folder.iterdir()) == others | set(taken[-2:])
    assert said.endswith(f"to {taken[-1]}.\nDeleted {taken[-3]}.\n")


def test_a_damaged_backup_does_not_count_and_a_wrong_clock_costs_no_new_one(start_server, tmp_path):
    cli, folder = Cli(start_server().url), tmp_path / "backups"
    for _ in range(2):
        cli("backup", folder, "--keep", 2)
    good, damaged = backups_in(folder)
    flip(damaged, damaged.stat().st_size - 20)
    status, _, errors = cli.run("backup", folder, "--keep", 2)
    assert status == 0 and f"{damaged}: the backup was altered" in errors
    assert backups_in(folder)[:-1] == [good, damaged]

    damaged.unlink()
    good.rename(folder / "sheaf-29990101T000000.000Z.sheaf")
    cli("backup", folder, "--keep", 1)
    [newest] = backups_in(folder)
    assert "2999" not in newest.name[:10]


def test_a_backup_that_fails_or_is_bad_deletes_none(start_server, restore, tmp_path):
    server, folder = start_server("--access-key", "any"), tmp_path / "backups"
    wire.write(Api(server.url), "/bigdata/t/file", bytes(9000))
    Cli(server.url)("backup", folder, "--keep", 1)
    [good] = folder.iterdir()

    assert "V3IO_ACCESS_KEY" in Cli(server.url, "wrong").fails("backup", folder, "--keep", 1)
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    assert "another backup" in Cli(server.url).fails("backup", folder, "--keep", 1)
    os.close(descriptor)
    assert list(folder.iterdir()) == [good]

    rows = Rows(good.read_bytes())
    del rows[rows.keys_in(4)[0]]
    damaged = restore(rows).start()
    message = Cli(damaged.url).fails("backup", folder, "--keep", 1)
    assert "no older backup was deleted" in message and "bigdata/t/file" in message
    assert sorted(folder.iterdir()) == [good, folder / "unverified.sheaf"]
    assert metric(Api(damaged.url), AGE) == math.inf


def test_the_age_is_that_of_the_last_saved_backup_of_the_whole_store(start_server, tmp_path):
    server = start_server(fault="power-cut")
    api, cli = Api(server.url), Cli(server.url)
    wire.put(api, "/bigdata/t/k", n=1)
    backup_of(api)
    cli("backup", "-", "--table", "bigdata/t")
    assert "No space" in cli.fails("backup", "/dev/full")
    assert metric(api, AGE) == math.inf

    api.ok("ConfirmBackup", "/", Time=int(time.time()) - 5000)
    api.ok("ConfirmBackup", "/", Time=1)
    assert 5000 <= metric(api, AGE) < 6000
    cli("backup", tmp_path / "backup")
    server.kill()
    assert 0 <= metric(Api(server.start().url), AGE) < 1000


@pytest.mark.embedded
def test_a_backup_leaves_the_store_in_the_first_format(start_server, tmp_path):
    server = start_server()
    Cli(server.url)("backup", tmp_path / "backup")
    assert (server.data / "FORMAT").read_text() == "sheaf 1\n"
