"""One client's load must not stall the others, exhaust the memory or hold up a shutdown."""

import json
import signal
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from statistics import median

from bench.figures import Target, require
from bench.lab import Lab
from bench.processes import HOST
from bench.report import duration, megabytes
from bench.servers.sheaf import CONTAINER, Request, Sheaf

MIB = 1 << 20
SAMPLES = 15
NUMBER = '{"n":{"N":"0"}}'

# It holds its group for as long as reading all the group's rows takes.
LONG_TRANSACTION = Request.of(
    "Transact",
    "busy/",
    Operations=[
        {"Scan": {"ShardingKey": "g", "FilterExpression": "n < 0"}},
        {"Update": {"Key": "g.0", "UpdateExpression": "n = n + 1"}},
    ],
)
BATCH = Request.of(
    "BatchWriteItem",
    "other/",
    Operations=[{"Put": {"Key": str(key), "Item": json.loads(NUMBER)}} for key in range(1000)],
)


@contextmanager
def _queue(sheaf: Sheaf, clients: int) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        connection = sheaf.connect()
        while not done.is_set():
            sheaf.send(LONG_TRANSACTION, connection=connection)

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(repeat) for _ in range(clients)]
        time.sleep(1)
        try:
            yield
        finally:
            done.set()
        for client in running:
            client.result()


def _drop_and_read(sheaf: Sheaf) -> float:
    """Every request that arrives during a drop waits for its end, so this is the longest wait."""
    sheaf.call("PutItem", "doomed/k")
    return sheaf.call("DropTable", "doomed/").seconds + sheaf.call("GetItem", "other/0").seconds


def queue(lab: Lab) -> None:
    """other tables while 200 clients queue on one group, beside two such clients"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    sheaf.put_all("busy", ((f"g.{row}", NUMBER) for row in range(20_000)))
    sheaf.send(BATCH)
    batches, drops = {}, {}
    for clients in (2, 200):
        with _queue(sheaf, clients):
            batches[clients] = median(sheaf.send(BATCH).seconds for _ in range(SAMPLES))
            drops[clients] = median(_drop_and_read(sheaf) for _ in range(SAMPLES))
    for work, times in (("A batch to another table", batches), ("A drop, then a GetItem", drops)):
        lab.report.add_target(
            f"{work}, while 200 clients queue on one group",
            duration(times[200]),
            f"Two clients: {duration(times[2])}",
            times[200] / times[2],
            Target("at most", 3),
        )


def _store_large_file(sheaf: Sheaf) -> bytes:
    """Returns the request that downloads it."""
    connection = sheaf.connect()
    key = {"X-v3io-session-key": sheaf.access_key}
    connection.request("PUT", f"/{CONTAINER}/large", b"x", key | {"X-Sheaf-Offset": str(1 << 32)})
    require(connection.getresponse().status == 200, "the large file was refused")
    head = f"GET /{CONTAINER}/large HTTP/1.1\r\nHost: {HOST}\r\n"
    return f"{head}X-v3io-session-key: {sheaf.access_key}\r\n\r\n".encode()


def _start_download(lab: Lab, sheaf: Sheaf, request: bytes) -> socket.socket:
    reader = lab.enter_context(socket.create_connection((HOST, sheaf.port)))
    reader.sendall(request)
    return reader


def stalled_readers(lab: Lab) -> None:
    """transactions while 520 downloads have stopped reading, beside none"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    download = _store_large_file(sheaf)
    transaction = Request.of("Transact", "t/", Operations=[{"Put": {"Key": "k"}}])
    alone = [sheaf.send(transaction) for _ in range(100)]
    with lab.inner() as inner:
        for _ in range(520):
            _start_download(inner, sheaf, download)
        sheaf.process.settle()
        beside = [sheaf.send(transaction, allowed=(200, 503)) for _ in range(100)]
    ours, baseline = (median(reply.seconds for reply in replies) for replies in (beside, alone))
    lab.report.add_target(
        "A transaction, while 520 downloads have stopped reading",
        duration(ours),
        f"No download: {duration(baseline)}",
        ours / baseline,
        Target("at most", 3),
        errors=sum(reply.status != 200 for reply in beside),
    )


def large_items(lab: Lab) -> None:
    """memory under 48 increments at once on items of 8 MiB"""
    sheaf = Sheaf(lab, lab.settings.cores, memory_mib=64, flags=["--request-memory", "64MiB"])
    keys = [f"t/{key}" for key in range(48)]
    for key in keys:
        sheaf.call("PutItem", key, Item={"n": {"N": "0"}, "s": {"S": "x" * 8 * MIB}})
    sheaf.restart(lab.settings.cores)

    def increment(key: str) -> None:
        connection = sheaf.connect()
        for _ in range(lab.settings.rounds):
            request = Request.of("UpdateItem", key, UpdateExpression="n = n + 1")
            sheaf.send(request, connection=connection)

    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(increment, keys))
    peak = sheaf.process.peak_resident_bytes()
    counts = {item["n"]["N"] for item in sheaf.scan("t", AttributesToGet="n").items}
    require(counts == {str(lab.settings.rounds)}, f"the increments gave {counts}")
    lab.report.add_target(
        "Peak memory under 48 increments at once on items of 8 MiB",
        megabytes(peak),
        "Both memory flags at 64 MiB",
        peak / 1e6,
        Target("under", 256, "MB"),
    )


def shutdown(lab: Lab) -> None:
    """the time from SIGTERM to the exit, during a slow download"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    reader = _start_download(lab, sheaf, _store_large_file(sheaf))
    reader.recv(1)
    start = time.perf_counter()
    sheaf.process.popen.send_signal(signal.SIGTERM)
    while sheaf.process.popen.poll() is None and time.perf_counter() - start < 40:
        with suppress(ConnectionError):
            reader.recv(MIB)
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    lab.report.add_target(
        "Exit after SIGTERM, during a slow download",
        duration(seconds),
        "--stop-timeout 20",
        seconds,
        Target("under", 25, "s"),
        errors=sheaf.process.popen.poll() != 0,
    )
