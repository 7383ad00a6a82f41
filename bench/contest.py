"""Puts Sheaf and its peers under the same load in turn."""

import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from bench.figures import Load, Target, alternate, require, summarize
from bench.lab import Lab
from bench.processes import Process, read_into_cache
from bench.report import say
from bench.workload import Keys, Mix


class Server(Protocol):
    name: str
    process: Process

    def drive(self, mix: Mix, keys: Keys) -> Load: ...


@dataclass(frozen=True)
class Side:
    server: Server
    mix: Mix
    # Fails unless the server's data fits the number of operations that it answered.
    check: Callable[[int], None]
    manner: str = ""
    # Read into the kernel's cache before each run.
    files: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.server.name} {self.manner}".strip()

    def run(self, keys: Keys) -> Load:
        if self.files:
            read_into_cache(self.files)
        return self.server.drive(self.mix, keys)


def compete(
    lab: Lab, work: str, target: Target, keys: Keys, ours: Side, *peers: Callable[[], Side]
) -> list[Load]:
    """Judges Sheaf against the fastest peer, and returns the summary of each side, Sheaf's first.

    A peer is a function, so that --alone does not load its data.
    """
    sides = [ours] if lab.settings.is_alone else [ours, *(peer() for peer in peers)]
    with profiled(lab, ours.server.process, work):
        turns = [partial(side.run, keys) for side in sides]
        results = alternate(lab.settings.rounds, *turns)
    named = [(side.name, runs) for side, runs in zip(sides, results, strict=True)]
    lab.report.add_loads(work, results[0], dict(named[1:]), target)
    loads = [summarize(runs) for runs in results]
    for side, load in zip(sides, loads, strict=True):
        side.check(load.traffic.requests)
    return loads


def adds_up(count: Callable[[], int]) -> Callable[[int], None]:
    """A check that, from now on, `count` rises by one for each operation."""
    before = count()

    def check(answered: int) -> None:
        applied = count() - before
        require(applied == answered, f"{answered:,} writes were answered, but {applied:,} applied")

    return check


@contextmanager
def profiled(lab: Lab, process: Process, work: str) -> Iterator[None]:
    """With --profile, records where the process spends its time."""
    if not lab.settings.profile:
        yield
        return
    words = "".join(letter if letter.isalnum() else " " for letter in work.lower()).split()
    file = lab.settings.profile / f"{'-'.join(words)}.perf"
    command = ["perf", "record", "--quiet", "-g", f"--pid={process.popen.pid}", f"--output={file}"]
    with subprocess.Popen(command) as perf:
        try:
            yield
        finally:
            perf.send_signal(signal.SIGINT)
    require(file.exists(), "perf recorded nothing")
    say(f"read the profile with: perf report --input {file}")
