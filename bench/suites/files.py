"""Files and listings through `sheaf mount`."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path
from statistics import median

from bench import items
from bench.figures import Target, alternate, require
from bench.lab import Lab
from bench.processes import Command, Process, run, watch_memory
from bench.report import duration, megabytes, number
from bench.servers.sheaf import CONTAINER, SHEAF, Sheaf

FILE_MIB = 1024
LISTED_ITEMS = 100_000
TABLE = "items"


class Mounted:
    """A new store, with its container mounted on `path`."""

    def __init__(self, lab: Lab) -> None:
        self.sheaf = Sheaf(lab, lab.settings.cores)
        self.environment = os.environ | {
            "V3IO_API": self.sheaf.url,
            "V3IO_ACCESS_KEY": self.sheaf.access_key,
        }
        folder = lab.new_folder()
        self.path = folder / "mount"
        self.path.mkdir()
        command = [SHEAF, "mount", self.path, "--root", CONTAINER]
        self.process = Process(lab.settings.cores, command, folder / "log", env=self.environment)
        lab.callback(self.process.stop, signal.SIGTERM)
        self.process.wait_for_message("Mounted")

    def seconds(self, command: Command) -> float:
        """Times a command on an idle server, and discards its output."""
        self.sheaf.process.settle()
        words = [str(word) for word in command]
        start = time.perf_counter()
        subprocess.run(words, env=self.environment, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    def unmount(self) -> int:
        """Returns how many requests the mount made."""
        status = self.process.stop(signal.SIGTERM)
        requests = re.search(r"Requests to the server: (\d+)", self.process.log.read_text())
        if status != 0 or not requests:
            raise self.process.failure()
        return int(requests[1])


def mount(lab: Lab) -> None:
    """a large file through the mount beside the web API, and `ls -l` of a table"""
    source = lab.new_folder() / "source"
    chooser = random.Random(0)
    with source.open("wb") as file:
        file.writelines(chooser.randbytes(2**20) for _ in range(lab.settings.scaled(FILE_MIB)))
        os.fsync(file.fileno())
    peak = max(_transfer(lab, source), _list(lab))
    lab.report.add_target(
        "The mount's peak memory", megabytes(peak), "", peak / 1e6, Target("under", 200, "MB")
    )


def _transfer(lab: Lab, source: Path) -> int:
    """Returns the mount's peak memory."""
    peaks = []

    def write_and_read(through_mount: bool) -> tuple[float, float]:
        with lab.inner() as inner:
            mounted = Mounted(inner)
            local, remote = mounted.path / "file", f"{CONTAINER}/file"
            write: Command = (
                ["cp", source, local] if through_mount else [SHEAF, "cp", source, remote]
            )
            read: Command = ["cat", local] if through_mount else [SHEAF, "cat", remote]
            with watch_memory(mounted.process) as peak:
                writing = mounted.seconds(write)
                mounted.seconds([SHEAF, "cat", remote])  # Warms the server, and not the mount.
                reading = mounted.seconds(read)
                run(["cmp", source, local])
            peaks.append(peak.bytes)
            return writing, reading

    runs = alternate(
        lab.settings.rounds, lambda: write_and_read(True), lambda: write_and_read(False)
    )
    size = source.stat().st_size
    for index, work in enumerate(["Write", "Read"]):
        ours, direct = (size / median(times[index] for times in side) for side in runs)
        lab.report.add_target(
            f"{work} {megabytes(size)} through the mount",
            f"{megabytes(ours)}/s",
            f"One request of the web API: {megabytes(direct)}/s",
            ours / direct,
            Target("at least", 0.6),
        )
    return max(peaks)


def _list(lab: Lab) -> int:
    """Returns the mount's peak memory."""
    count = lab.settings.scaled(LISTED_ITEMS)
    names = [items.key(index) for index in range(count)]
    mounted = Mounted(lab)
    items.load(mounted.sheaf, TABLE, names, items.random_numbers(count))
    mounted.sheaf.process.settle()
    with watch_memory(mounted.process) as peak:
        start = time.perf_counter()
        lines = run(["ls", "-l", mounted.path / TABLE]).splitlines()[1:]
        seconds = time.perf_counter() - start
    require([line.split()[-1] for line in lines] == names, "ls listed other names")
    requests = mounted.unmount()
    lab.report.add_target(
        f"`ls -l` of {count:,} items",
        f"{duration(seconds)}, {number(requests)} requests",
        "",
        1000 * requests / count,
        Target("under", 10, "requests for 1,000 items"),
    )
    return peak.bytes
