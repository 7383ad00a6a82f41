"""Runs programs on chosen cores, and measures their CPU time and memory."""

import json
import os
import resource
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from bench.figures import BenchError, Load, Traffic, require
from bench.lab import Cores

HOST = "127.0.0.1"
PATIENCE_SECONDS = 120

Command = Sequence[object]


def pinned(cores: Cores, command: Command) -> list[object]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def run(command: Command, **options: Any) -> str:
    """Returns the standard output of a program that must succeed."""
    words = [str(word) for word in command]
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    done = subprocess.run(words, text=True, **streams | options)
    require(done.returncode == 0, f"{' '.join(words)} failed:\n{done.stdout}{done.stderr or ''}")
    return str(done.stdout)


def read_into_cache(folder: Path) -> None:
    """A kernel may drop from its cache the files that have lain idle."""
    run(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"], stdout=subprocess.DEVNULL)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.02)


class Process:
    """A running program and its children. Its messages go to `log`."""

    def __init__(self, cores: Cores, command: Command, log: Path, **options: Any) -> None:
        self.name = Path(str(command[0])).name
        self.log = log
        words = [str(word) for word in pinned(cores, command)]
        with log.open("a") as messages:
            self.popen = subprocess.Popen(
                words, text=True, **{"stdout": messages, "stderr": messages, **options}
            )
        self._root = psutil.Process(self.popen.pid)

    def failure(self) -> BenchError:
        return BenchError(f"{self.name} failed:\n{self.log.read_text()}")

    def wait_for_message(self, text: str) -> None:
        wait_until(lambda: text in self.log.read_text() or self.popen.poll(), self.name)
        if self.popen.poll() is not None:
            raise self.failure()

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        """Returns the exit status."""
        self.popen.send_signal(how)
        self.popen.communicate(timeout=PATIENCE_SECONDS)
        return self.popen.returncode

    def _read_all(self, measure: str) -> list[Any]:
        readings = []
        with suppress(psutil.NoSuchProcess):
            for process in (self._root, *self._root.children()):
                with suppress(psutil.NoSuchProcess):
                    readings.append(getattr(process, measure)())
        return readings

    def cpu_seconds(self) -> float:
        """Includes the children that have ended."""
        times = self._read_all("cpu_times")
        return float(sum(t.user + t.system + t.children_user + t.children_system for t in times))

    def resident_bytes(self) -> int:
        """Counts the pages that the processes share once."""
        sizes = self._read_all("memory_info")
        shared = max((size.shared for size in sizes), default=0)
        return int(sum(size.rss - size.shared for size in sizes) + shared)

    def peak_resident_bytes(self) -> int:
        """The most that the program itself has held since it started."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024

    def settle(self) -> None:
        """Waits for background work to end, so that it cannot slow the other side's next run."""

        def is_idle() -> bool:
            before = self.cpu_seconds()
            time.sleep(0.25)
            return abs(self.cpu_seconds() - before) < 0.015

        wait_until(is_idle, f"{self.name} to fall idle")


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def watch_memory(process: Process) -> Iterator[Peak]:
    peak = Peak()
    done = threading.Event()

    def sample() -> None:
        while True:
            is_last = done.wait(0.5)
            peak.bytes = max(peak.bytes, process.resident_bytes())
            if is_last:
                return

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


def generate(generator: Command) -> tuple[Traffic, float]:
    """Runs a load generator, and returns what it saw and the share of a core that it used."""
    cpu_before, start = _ended_children_cpu(), time.perf_counter()
    output = run(generator, stderr=None)
    busy = (_ended_children_cpu() - cpu_before) / (time.perf_counter() - start)
    traffic = Traffic(**json.loads(output))
    require(traffic.rate, f"no request was answered in time: {output}")
    return traffic, busy


def apply_load(server: Process, generator: Command) -> Load:
    """Runs a load generator on the benchmark's own core.

    The server is charged for the background work that the run leaves behind.
    """
    require(len(os.sched_getaffinity(0)) == 1, "the load generator must have one core")
    server_before = server.cpu_seconds()
    with watch_memory(server) as peak:
        traffic, generator_busy = generate(generator)
    server.settle()
    server_cpu = server.cpu_seconds() - server_before
    return Load(traffic, server_cpu / traffic.requests, peak.bytes, generator_busy)


def _ended_children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
