"""The `sheaf` command, with the libraries that it needs."""

import os
import signal
import sys
from pathlib import Path

PROGRAM = Path(__file__).parent / "bin/sheaf"


def main() -> None:
    """Becomes the command, so that signals and the exit status are its own."""
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, sys.argv)
