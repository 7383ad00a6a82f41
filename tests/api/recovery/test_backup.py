"""`sheaf backup` and `sheaf restore`."""

import random
import subprocess
import threading
from contextlib import closing

import pytest
import wire
from backups import fill_store, state_of
from cli_harness import Cli
from dynamodb_harness import connect, table_request
from harness import SHEAF, Api, Server
from row_groups import eventually, fill, transact, update


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A backup, and the state of the store that it was taken from."""
    folder = tmp_path_factory.mktemp("backup")
    server = Server(folder / "data").start()
    try:
        fill_store(server)
        Cli(server.url)("backup", folder / "backup")
        return folder / "backup", state_of(server)
    finally:
        server.kill()


@pytest.fixture
def target(start_server):
    """A stopped server, whose store has never been written to."""
    server = start_server()
    assert server.stop() == 0
    return server


def restore(file, server, stdin=None):
    command = [SHEAF, "restore", file, *server.location]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
    return done.returncode, done.stderr.decode()


def refusal_to_serve(server):
    command = [SHEAF, "serve", *server.location, "--listen", "127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    return done.stderr


def test_a_restored_store_has_the_same_times_expiry_bodies_and_tokens(source, target):
    file, state = source
    assert restore(file, target) == (0, "")
    assert state_of(target.start()) == state

    api = Api(target.url)
    transact(api, "/bigdata/t/", update("g0.0", "n = n + 1"), IdempotencyToken="once")
    assert wire.get(api, "/bigdata/t/g0.0")["n"] == 1
    wire.put(api, "/bigdata/new/k", n=1)
    assert wire.names_of(api.scan("/bigdata/new/")) == ["k"]


def test_a_backup_is_one_snapshot_of_a_busy_server(start_server, target):
    server, stop = start_server(), threading.Event()
    groups = [f"g{n}" for n in range(40)]
    fill(Api(server.url), "/bigdata/t/", dict.fromkeys(groups, {"n": 0, "pad": "x" * 200_000}))

    def transfer():
        with closing(Api(server.url)) as api:
            while not stop.is_set():
                giver, taker = random.sample(groups, 2)
                steps = update(giver, "n = n - 1"), update(taker, "n = n + 1")
                transact(api, "/bigdata/t/", *steps, CrossGroup=True)
                moving.set()

    moving, mover = threading.Event(), threading.Thread(target=transfer)
    mover.start()
    try:
        assert moving.wait(60)
        backup = Cli(server.url)("backup", "-")
    finally:
        stop.set()
        mover.join()
    assert restore("-", target, backup) == (0, "")
    items = Api(target.start().url).scan("/bigdata/t/", AttributesToGet="n")
    numbers = [wire.plain(item)["n"] for item in items]
    assert (len(numbers), sum(numbers), any(numbers)) == (len(groups), 0, True)


def test_a_damaged_backup_is_refused_before_the_target_is_made(source, tmp_path):
    whole, choose = source[0].read_bytes(), random.Random(1)
    places = [*range(0, 45, 4), *range(len(whole) - 14, len(whole), 3)]
    places += choose.sample(range(len(whole)), 5)
    damaged = [whole + b"\n", whole + whole]
    for at in places:
        damaged += [whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]]
    for content in damaged:
        (tmp_path / "copy").write_bytes(content)
        command = [SHEAF, "restore", tmp_path / "copy", "--data", tmp_path / "data"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 1
        assert any(cause in done.stderr for cause in ["truncated", "altered", "not a backup"])
        assert not (tmp_path / "data").exists()


def test_a_backup_a_restored_store_and_a_saved_key_are_private(start_server, tmp_path):
    sheaf = Cli(start_server().url)
    for name in ["replaced", "redirected", "key"]:
        (tmp_path / name).touch()
        (tmp_path / name).chmod(0o644)
    for name in ["new", "replaced"]:
        sheaf("backup", tmp_path / name, umask=0)
    with (tmp_path / "redirected").open("wb") as backup, (tmp_path / "key").open("wb") as key:
        sheaf("backup", "-", stdout=backup)
        sheaf("key", "create", "ann", "--role", "admin", stdout=key)
    for name in ["new", "replaced", "redirected", "key"]:
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600, name

    (tmp_path / "made").mkdir(0o755)
    sheaf("restore", tmp_path / "redirected", "--data", tmp_path / "made", umask=0o022)
    open_to_others = [path.name for path in tmp_path.glob("made/*") if path.stat().st_mode & 0o77]
    assert open_to_others == ["FORMAT"]


def test_an_empty_pipe_makes_no_store(tmp_path):
    command = [SHEAF, "restore", "-", "--data", tmp_path / "data"]
    assert subprocess.run(command, input=b"", capture_output=True).returncode == 1
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("words", [["serve"], ["restore", "-"], ["serve", "--engin"], ["restore"]])
def test_a_misplaced_uri_does_not_show_its_password(tmp_path, words):
    target = ["--data", tmp_path / "data"]
    command = [SHEAF, *words, "mongodb://ann:s3cret@127.0.0.1:1", *target]
    done = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
    assert done.returncode != 0 and "s3cret" not in done.stderr
    assert ("'--engin'" if "--engin" in words else "mongodb://") in done.stderr


@pytest.mark.parametrize("how", ["the input ends", "it is killed"])
def test_an_interrupted_restore_is_not_served_until_it_is_run_again(source, target, how):
    file, state = source
    command = [SHEAF, "restore", "-", *target.location]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # It has taken nearly all of this by the time the pipe has.
        process.stdin.write(file.read_bytes()[:-1])
        process.stdin.flush()
        if how == "it is killed":
            process.kill()
        process.communicate(timeout=60)
    assert process.returncode != 0
    assert "sheaf restore" in refusal_to_serve(target)

    assert restore(file, target) == (0, "")
    assert state_of(target.start()) == state


def test_a_target_in_use_or_with_data_is_left_alone(source, start_server):
    server = start_server()
    status, message = restore(source[0], server)
    assert status == 1 and "in use" in message

    wire.put(Api(server.url), "/users/mine/k", n=1)
    before = state_of(server)
    assert server.stop() == 0
    status, message = restore(source[0], server)
    assert status == 1 and "not empty" in message and "users/mine" in message
    assert state_of(server.start()) == before


def test_a_target_that_holds_only_a_dynamodb_backup_is_left_alone(source, start_server):
    server = start_server()
    dynamodb = connect(server.url, "any")
    dynamodb.create_table(**table_request(TableName="orders"))
    made = dynamodb.create_backup(TableName="orders", BackupName="kept")["BackupDetails"]

    def status():
        described = dynamodb.describe_backup(BackupArn=made["BackupArn"])["BackupDescription"]
        return described["BackupDetails"]["BackupStatus"]

    eventually(lambda: status() == "AVAILABLE")
    dynamodb.delete_table(TableName="orders")
    assert server.stop() == 0
    failed, message = restore(source[0], server)
    assert failed and "'orders'" in message and "DeleteBackup" in message


def test_a_target_is_left_alone_until_its_dropped_tables_are_purged(source, start_server):
    server = start_server()
    with closing(Api(server.url)) as api:
        fill(api, "/bigdata/orders/", {"newer": {"n": 1}})
        api.ok("DropTable", "/bigdata/orders/")
    assert server.stop() == 0
    failed, message = restore(source[0], server)
    assert failed and "'orders'" in message and "undrop" in message
    Cli(server.start().url)("table", "purge", "bigdata/orders")
    assert server.stop() == 0
    assert not restore(source[0], server)[0]


def test_a_failed_backup_leaves_the_old_file(start_server, tmp_path):
    server, file = start_server("--access-key", "right"), tmp_path / "backups" / "file"
    file.parent.mkdir()
    file.write_text("older")
    assert "V3IO_ACCESS_KEY" in Cli(server.url, "wrong").fails("backup", file)
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], "older")


def test_a_terminal_shows_progress(source, target):
    cli = Cli(target.url)
    screen = cli.on_terminal("restore", source[0], *target.location)
    assert "Checking [" in screen and "Loading  [" in screen and "Restored" in screen
    assert "Saving" in Cli(target.start().url).on_terminal("backup", target.data.parent / "again")
