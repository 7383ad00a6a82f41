"""Calls that wait for the server do not use up the mount's threads."""

import os
from concurrent.futures import ThreadPoolExecutor

from cli_harness import Cli
from harness import paused
from row_groups import eventually

WAITING = 30


def test_a_mount_answers_while_many_calls_wait_for_the_server(start_server, start_mount):
    server = start_server()
    mount = start_mount(Cli(server.url), "--root", "bigdata")
    files = [os.open(mount.path / str(n), os.O_RDWR | os.O_CREAT) for n in range(WAITING)]
    with ThreadPoolExecutor(WAITING) as pool:
        with paused(server):
            calls = [pool.submit(os.ftruncate, file, 7) for file in files]
            eventually(lambda: len(os.listdir(f"/proc/{mount.process.pid}/fd")) > WAITING)
            assert os.statvfs(mount.path).f_namemax == 255
            assert not any(call.done() for call in calls)
    assert [os.fstat(file).st_size for file in files] == [7] * WAITING
    for file in files:
        os.close(file)
