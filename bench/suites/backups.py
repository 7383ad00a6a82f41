"""Backups, and restoring a table into a running server."""

import struct
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from bench import items
from bench.figures import Load, Target, require
from bench.flights import TABLE, Flights, check_stored
from bench.lab import Lab
from bench.processes import run
from bench.report import duration, megabytes, number
from bench.servers.sheaf import CONTAINER, SHEAF, Sheaf
from bench.workload import WARM_UP_SECONDS, Keys

PATH = f"{CONTAINER}/{TABLE}"
# How much more memory still counts as the same at ten times the size.
SAME = Target("at most", 1.2)
# With so little, even the smaller table fills the caches and the write buffers.
SMALL_MEMORY_MIB = 64
COSTS = ("Work", "Rows", "Time", "Rows/s", "Server's peak memory", "Command's peak memory")


def _loaded(lab: Lab, copies: int) -> Sheaf:
    sheaf = Sheaf(lab, lab.settings.cores)
    sheaf.run_client(lab.shared(Flights, copies).import_command())
    sheaf.compact()
    return sheaf


def _uncompressed_bytes(file: Path) -> int:
    """The size that the backup would have with each frame's rows as they are."""
    backup = file.read_bytes()
    at, size, rows = backup.index(b"\n") + 1, len(backup), file.with_suffix(".zst")
    with rows.open("wb") as frames:
        while at < len(backup):
            length, _, kind = struct.unpack_from("<IQc", backup, at)
            at += 12 + length
            if kind == b"r":
                size -= frames.write(backup[at - length + 1 : at])
    run(["zstd", "--decompress", "--force", "--no-sparse", rows])
    return size + rows.with_suffix("").stat().st_size


def _timed(work: Callable[[], int]) -> tuple[float, int]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def backup_size(lab: Lab) -> None:
    """a backup of the flights, beside the same rows uncompressed"""
    sheaf, file = lab.shared(_loaded, 1), lab.new_folder() / "flights.sheaf"
    save = partial(sheaf.run_client, ["backup", file])
    seconds = median(_timed(save)[0] for _ in range(lab.settings.rounds))
    flights = lab.shared(Flights, 1)
    require(f" {flights.rows} rows" in run([SHEAF, "verify", file]), "the backup lacks flights")
    size, plain = file.stat().st_size, _uncompressed_bytes(file)
    lab.report.add_target(
        f"A backup of {flights.label}",
        f"{megabytes(size)}, in {duration(seconds)}",
        f"Uncompressed: {megabytes(plain)}",
        size / plain,
        Target("at most", 0.33),
    )


def backup_memory(lab: Lab) -> None:
    """the memory of a backup and of a table's restore, at ten times the rows"""
    peaks: dict[str, list[int]] = {}
    for copies in (1, 10):
        flights = lab.shared(Flights, copies)
        with lab.inner() as inner:
            file = inner.new_folder() / "flights.sheaf"
            sheaf = Sheaf(inner, lab.settings.cores, memory_mib=SMALL_MEMORY_MIB)
            sheaf.run_client(flights.import_command())
            sheaf.process.settle()
            for work, command in [
                ("A backup", ["backup", file]),
                ("Restoring a table", ["restore", file, "--table", PATH]),
            ]:
                if command[0] == "restore":
                    sheaf = Sheaf(inner, lab.settings.cores, memory_mib=SMALL_MEMORY_MIB)
                else:
                    sheaf.restart(lab.settings.cores)  # A new process has a new peak.
                seconds, client = _timed(partial(sheaf.run_client, command))
                server = sheaf.process.peak_resident_bytes()
                cells = duration(seconds), number(flights.rows / seconds)
                memory = megabytes(server), megabytes(client)
                lab.report.add_row(COSTS, work, f"{flights.rows:,}", *cells, *memory)
                peaks.setdefault(work, []).append(server + client)
            if copies == 1:
                check_stored(sheaf, flights.frame)
    for work, (usual, large) in peaks.items():
        lab.report.add_target(
            f"{work}: memory at ten times the rows",
            megabytes(large),
            f"A tenth of the rows: {megabytes(usual)}",
            large / usual,
            SAME,
        )


def get_during_backup(lab: Lab) -> None:
    """GetItem's p99 during backups and during restores, beside its p99 otherwise"""
    keys = Keys(lab.settings.scaled(items.MILLION))
    sheaf, file = Sheaf(lab, lab.settings.server_core), lab.new_folder() / "items.sheaf"
    items.load(sheaf, "items", keys.names(), items.random_numbers(keys.count))
    sheaf.compact()
    sheaf.warm("items", keys.names())
    get = partial(sheaf.drive, items.gets(sheaf, "items"), keys)

    def during(command: Callable[[], list[object]]) -> Load:
        """The commands follow each other until the load ends."""
        end = time.monotonic() + WARM_UP_SECONDS + lab.settings.seconds
        with ThreadPoolExecutor() as pool:
            running = pool.submit(get)
            while time.monotonic() < end:
                sheaf.run_client(command())
            return running.result()

    commands: dict[str, Callable[[], list[object]]] = {
        "a backup": lambda: ["backup", file, "--table", f"{CONTAINER}/items"],
        "a restore": lambda: ["restore", file, "--to", f"{CONTAINER}/t{time.monotonic_ns()}"],
    }
    # A restore leaves compactions behind, so the runs without any other work come first.
    rounds = range(lab.settings.rounds)
    quiet = lab.report.add_load("GetItem before a backup", "Sheaf", [get() for _ in rounds]).traffic
    for work, command in commands.items():
        runs = [during(command) for _ in rounds]
        busy = lab.report.add_load(f"GetItem during {work}", "Sheaf", runs).traffic
        lab.report.add_delay(f"GetItem's p99 during {work}", busy, "Otherwise", quiet)
