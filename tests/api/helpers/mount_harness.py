"""Runs `sheaf mount`, and makes sure that no mount outlives its test."""

import contextlib
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest

# A call into a mount that hangs ends only with the mount's process.
LONGEST_TEST_SECONDS = 150


class Mount:
    def __init__(self, path, cli, *flags):
        path.mkdir()
        self.path = path
        self.log = path.with_suffix(".log")
        with self.log.open("w") as log:
            self.process = cli.start("mount", path, *flags, stdin=subprocess.DEVNULL, stderr=log)
        self.watchdog = threading.Timer(LONGEST_TEST_SECONDS, self.process.kill)
        self.watchdog.start()
        self.requests = None  # How many it made, once it has stopped.

    def wait_until_mounted(self):
        assert self.process.stdout.readline().startswith(b"Mounted "), self.log.read_text()
        return self

    def is_mounted(self):
        return f" {self.path} " in Path("/proc/self/mounts").read_text()

    def stop(self, how=signal.SIGINT):
        """Returns the exit status."""
        self.process.send_signal(how)
        status = self.process.wait()
        if status == 0:
            self.requests = int(re.search(rb"\d+", self.process.stdout.readline())[0])
        return status

    def kill(self):
        self.watchdog.cancel()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        if self.is_mounted():
            subprocess.run(["fusermount3", "-uzq", self.path], timeout=60)


def shell(folder, script):
    """The output of a script that must succeed, and print no error."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@contextlib.contextmanager
def fails_with(number):
    with pytest.raises(OSError) as failure:
        yield
    assert failure.value.errno == number, failure.value
