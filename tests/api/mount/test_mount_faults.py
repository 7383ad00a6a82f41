"""A mount whose server stops, freezes or loses power."""

import errno
import os
import random
import signal
import urllib.parse
from contextlib import closing, suppress

import pytest
import wire
from cli_harness import Cli
from harness import Api
from mount_harness import fails_with
from row_groups import eventually
from wire import MIB


@pytest.fixture
def mount_on(start_mount):
    def mount(server, *flags):
        server.listen = urllib.parse.urlsplit(server.url).netloc  # It comes back at this address.
        return start_mount(Cli(server.url), "--root", "bigdata", *flags)

    return mount


def create(path):
    return os.open(path, os.O_RDWR | os.O_CREAT)


def stored(server, name):
    with closing(Api(server.url)) as api:
        return wire.read(api, f"/bigdata/{name}")


@pytest.mark.parametrize("size", [10, 9 * MIB])
def test_what_close_or_fsync_acknowledged_survives_a_power_cut(start_server, mount_on, size):
    server = start_server(fault="power-cut")
    folder, data = mount_on(server).path, random.Random(size).randbytes(size)

    (folder / "closed").write_bytes(data)
    server.kill()
    assert stored(server.start(), "closed") == data

    with open(folder / "synced", "wb", buffering=0) as file:
        file.write(data)
        os.fsync(file.fileno())
        server.kill()
        assert stored(server.start(), "synced") == data


def test_calls_fail_while_the_server_is_down_and_work_when_it_is_back(start_server, mount_on):
    server = start_server()
    mount = mount_on(server)
    (mount.path / "old").write_bytes(b"kept")
    reader = os.open(mount.path / "old", os.O_RDONLY)
    closed, synced, idle = (create(mount.path / name) for name in ("closed", "synced", "idle"))
    os.write(closed, b"a")
    os.fsync(closed)
    server.kill()

    os.write(closed, b"lost")
    os.write(synced, b"lost")
    for call, *arguments in [
        (os.close, closed),
        (os.fsync, synced),
        (os.read, reader, 9),
        (os.listdir, mount.path),
        (os.mkdir, mount.path / "new"),
        (os.open, mount.path / "old", os.O_RDONLY),
    ]:
        with fails_with(errno.EIO):
            call(*arguments)
    assert "cannot reach a server" in mount.log.read_text()

    server.start()
    assert os.read(reader, 9) == b"kept"
    os.close(reader)
    os.write(idle, b"fine")
    os.close(idle)
    # A descriptor that lost bytes writes again, but never claims that all is well.
    with fails_with(errno.EIO):
        os.pwrite(synced, b"refused", 0)
    os.pwrite(synced, b"again", 0)
    with fails_with(errno.EIO):
        os.close(synced)
    contents = {file.name: file.read_bytes() for file in mount.path.iterdir()}
    assert contents == {"old": b"kept", "closed": b"a", "synced": b"again", "idle": b"fine"}
    assert mount.stop() == 0


def test_a_server_that_freezes_fails_calls_and_does_not_hang_them(start_server, mount_on):
    server = start_server()
    folder = mount_on(server, "--timeout", 2).path
    descriptor = create(folder / "f")
    server.process.send_signal(signal.SIGSTOP)
    os.write(descriptor, bytes(7 * MIB))
    with fails_with(errno.EIO):
        os.close(descriptor)
    with fails_with(errno.EIO):
        os.listdir(folder)
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: os.path.exists(folder / "f"))
    assert os.listdir(folder) == ["f"]


def test_a_stream_cut_by_a_restart_is_whole_or_fails_and_leaves_a_prefix(start_server, mount_on):
    server = start_server(fault="power-cut")
    data = random.Random(3).randbytes(20 * MIB)
    descriptor = create(mount_on(server).path / "f")
    os.write(descriptor, data[: 10 * MIB])
    server.kill()
    server.start()
    with suppress(OSError):
        os.write(descriptor, data[10 * MIB :])
    try:
        os.close(descriptor)
    except OSError:
        assert data.startswith(stored(server, "f"))
    else:
        assert stored(server, "f") == data


def test_a_mount_needs_its_server_to_start(start_server, tmp_path):
    server = start_server()
    server.kill()
    assert "sheaf serve" in Cli(server.url).fails("mount", tmp_path)


def test_a_file_with_lost_writes_is_not_renamed_over_a_good_one(start_server, mount_on):
    server = start_server()
    mount = mount_on(server)
    (mount.path / "good").write_bytes(b"kept")
    draft = create(mount.path / "draft")
    server.kill()
    quiet = mount.log.read_text()
    os.write(draft, b"lost")
    eventually(lambda: mount.log.read_text() != quiet)
    server.start()  # The child process closes its copy of the descriptor, and ignores the error.

    with pytest.raises(OSError) as refusal:
        os.rename(mount.path / "draft", mount.path / "good")
    assert (refusal.value.errno, stored(server, "good")) == (errno.EIO, b"kept")
    with suppress(OSError):
        os.close(draft)
