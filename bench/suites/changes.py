"""What a change feed costs its writers and its readers."""

import http.client
import json
import select
import socket
import time
from statistics import median
from typing import Any

from bench import items
from bench.contest import Side, compete
from bench.figures import Target, require
from bench.lab import Lab
from bench.processes import HOST, PATIENCE_SECONDS, wait_until
from bench.report import duration
from bench.servers.sheaf import Request, Sheaf
from bench.workload import Keys

TABLE = "items"
WRITTEN = "sheaf_changes_written_total"
WAKINGS = 300
IDLE_READERS = 1000


def _count_changes(sheaf: Sheaf, cursor: str) -> int:
    count = 0
    while True:
        body = sheaf.call("GetChanges", f"{TABLE}/", Cursor=cursor, Limit=10_000).body
        count += body.count(b'"New":')
        end = json.loads(b"{" + body[body.rindex(b'"Cursor"') :])
        cursor = end["Cursor"]
        if not end["More"]:
            return count


def _now(sheaf: Sheaf) -> str:
    return str(json.loads(sheaf.call("GetChanges", f"{TABLE}/", From="now").body)["Cursor"])


def _puts(lab: Lab, keys: Keys, has_feed: bool) -> Side:
    sheaf = Sheaf(lab, lab.settings.server_core)
    items.load(sheaf, TABLE, keys.names(), items.random_numbers(keys.count))
    sheaf.compact()
    sheaf.warm(TABLE, keys.names())
    if has_feed:
        sheaf.call("SetTable", f"{TABLE}/", Changes="new")
    cursor = _now(sheaf) if has_feed else None

    def check(writes: int) -> None:
        found = _count_changes(sheaf, cursor) if cursor else sheaf.metric(WRITTEN)
        require(found == writes * has_feed, f"{writes:,} writes left {found:,} changes")

    return Side(sheaf, items.puts(sheaf, TABLE), check, "with a feed" if has_feed else "without")


def feed_put(lab: Lab) -> None:
    """durable PutItem with new images in a change feed, beside no feed"""
    keys = Keys(lab.settings.scaled(items.MILLION))
    work, ours = "Durable PutItem, with new images in a feed", _puts(lab, keys, has_feed=True)
    compete(lab, work, Target("at least", 0.75), keys, ours, lambda: _puts(lab, keys, False))


def _connect(lab: Lab, sheaf: Sheaf) -> socket.socket:
    connection = lab.enter_context(socket.create_connection((HOST, sheaf.port), PATIENCE_SECONDS))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _wait(sheaf: Sheaf, reader: socket.socket, cursor: str) -> None:
    reader.sendall(
        sheaf.step(Request.of("GetChanges", f"{TABLE}/", Cursor=cursor, Wait=300)).request
    )


def _reply(connection: socket.socket) -> Any:
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        body = response.read()
    require(response.status == 200, f"a request failed: {body[:300]!r}")
    return body and json.loads(body)


def _seconds_until_readable(writer: socket.socket, put: bytes, awaited: socket.socket) -> float:
    start = time.perf_counter()
    writer.sendall(put)
    require(select.select([awaited], [], [], PATIENCE_SECONDS)[0], "no reply came")
    seconds = time.perf_counter() - start
    _reply(writer)
    return seconds


def feed_wait(lab: Lab) -> None:
    """how soon a waiting reader gets a change, and what 1,000 idle readers cost"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    sheaf.call("SetTable", f"{TABLE}/", Changes="new")
    put = sheaf.step(Request.of("PutItem", f"{TABLE}/k", Item={"n": {"N": "1"}})).request
    writer, reader = _connect(lab, sheaf), _connect(lab, sheaf)

    def await_readers(count: int) -> None:
        wait_until(lambda: sheaf.metric("sheaf_requests_waiting") == count, "the readers to wait")

    alone, woken = [], []
    for _ in range(WAKINGS):
        await_readers(0)
        alone.append(_seconds_until_readable(writer, put, writer))
        _wait(sheaf, reader, _now(sheaf))
        await_readers(1)
        woken.append(_seconds_until_readable(writer, put, reader))
        require(len(_reply(reader)["Changes"]) == 1, "a reader was woken without its change")
    lab.report.add_target(
        "From a write's request until a waiting reader has the change",
        duration(median(woken)),
        f"The write alone: {duration(median(alone))}",
        median(woken) / median(alone),
        Target("at most", 3),
    )

    def idle_share() -> float:
        sheaf.process.settle()
        before, start = sheaf.metric("process_cpu_seconds_total"), time.perf_counter()
        time.sleep(lab.settings.seconds)
        return (sheaf.metric("process_cpu_seconds_total") - before) / (time.perf_counter() - start)

    without, cursor = idle_share(), _now(sheaf)
    readers = [_connect(lab, sheaf) for _ in range(IDLE_READERS)]
    for each in readers:
        _wait(sheaf, each, cursor)
    await_readers(IDLE_READERS)
    beside = idle_share()
    sheaf.call("PutItem", f"{TABLE}/k")
    require(all(_reply(each)["Changes"] for each in readers), "an idle reader missed its change")
    lab.report.add_target(
        f"CPU that {IDLE_READERS:,} idle waiting readers add",
        f"{beside:.3%} of a core",
        f"No reader: {without:.3%}",
        max(beside - without, 0) * 100,
        Target("under", 0.1, "% of a core"),
    )
