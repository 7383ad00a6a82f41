"""Runs the `sheaf` command as a user would: into a pipe, or on a terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess
import tty

from harness import SHEAF

BAD_USAGE, MISSING, GUARD_FAILED = 2, 3, 4
# What `sheaf query` remarks of a plain format; importing/test_export.py tests when it does.
NOT_CARRIED = re.compile(r"sheaf: .* does not carry the types .*\n")


class Cli:
    """`sheaf`, pointed at one server."""

    def __init__(self, url, access_key="any"):
        assert url, "without V3IO_API the command would reach whatever listens on the default port"
        self.environment = {**os.environ, "V3IO_API": url, "V3IO_ACCESS_KEY": access_key}

    def start(self, *words, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [SHEAF, *(word if isinstance(word, bytes) else str(word) for word in words)]
        return subprocess.Popen(command, env=self.environment, **pipes | options)

    def run(self, *words, stdin=b"", **options):
        """Returns the exit status, the output's bytes and the error text."""
        with self.start(*words, **options) as process:
            try:
                output, errors = process.communicate(stdin, timeout=60)
            finally:
                process.kill()
        return process.returncode, output, errors.decode()

    def __call__(self, *words, **options):
        """The output of a command that must succeed."""
        status, output, errors = self.run(*words, **options)
        assert (status, NOT_CARRIED.sub("", errors)) == (0, "")
        return output

    def rows(self, *words, **options):
        """The same, read as lines of strict JSON."""
        lines = self(*words, **options).splitlines()
        return [json.loads(line, parse_constant=int) for line in lines]

    def fails(self, *words, status=1, **options):
        """The message of a command that must fail and print nothing else."""
        got, output, errors = self.run(*words, **options)
        assert (got, output) == (status, b""), errors
        assert errors.startswith("sheaf: ") and errors.count("\n") == 1, errors
        return errors

    def on_terminal(self, *words):
        """What a terminal receives, errors included."""
        screen, device = pty.openpty()
        tty.setraw(device)
        received = b""
        with self.start(*words, stdout=device, stderr=device):
            os.close(device)
            # Linux reports the end of a terminal's output as an error.
            with contextlib.suppress(OSError):
                while piece := os.read(screen, 65536):
                    received += piece
        os.close(screen)
        return received.decode()
