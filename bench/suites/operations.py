"""What an operator relies on: many connections, bounded memory, and cheap guards."""

import base64
import json
import random
import resource
from concurrent.futures import ThreadPoolExecutor, wait
from statistics import median

from bench import items
from bench.figures import Target, require, summarize
from bench.lab import BUILD, Lab
from bench.processes import pinned, run
from bench.report import duration, megabytes, number
from bench.servers.sheaf import Request, Sheaf
from bench.suites.basics import TABLE, Stored
from bench.workload import KEY, Keys, any_of

MANY_CONNECTIONS = 10_000
SOAK_MEMORY_MIB = 256
SOAK_SECONDS = 600
SOAK_TABLE = "soak"
TEXT_BYTES = 1000


def guards(lab: Lab) -> None:
    """the share of GetItem's cost that checks the key and counts the request"""
    stored, settings = lab.shared(Stored), lab.settings
    rounds = range(settings.rounds)
    gets = items.gets(stored.sheaf, TABLE)
    load = summarize([stored.sheaf.drive(gets, stored.keys) for _ in rounds])
    tool = pinned(settings.server_core, [BUILD / "guard_cost"])
    cost = median(float(run([*tool, lab.new_folder()])) for _ in rounds)
    lab.report.add_target(
        "Authentication and metrics",
        f"{cost * 1e9:.0f} ns a request",
        f"GetItem's server CPU: {duration(load.cpu_per_request)}",
        100 * cost / load.cpu_per_request,
        Target("under", 3, "%"),
        load.traffic.errors,
    )


def connections(lab: Lab) -> None:
    """GetItem on 10,000 connections at once"""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    stored, seconds = lab.shared(Stored), 4 * lab.settings.seconds
    gets, held = items.gets(stored.sheaf, TABLE), 0.0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(stored.sheaf.drive, gets, stored.keys, seconds, MANY_CONNECTIONS)
        while not wait([running], timeout=1).done:
            held = max(held, stored.sheaf.metric("sheaf_connections") - 1)  # One asks.
        load = running.result()
    lab.report.add_target(
        "Connections, each with a GetItem in flight",
        f"{number(load.traffic.rate)}/s, p99 {duration(load.traffic.p99)}, "
        f"{megabytes(load.peak_bytes)}",
        "",
        held,
        Target("at least", MANY_CONNECTIONS, "open"),
        load.traffic.errors,
    )


def soak(lab: Lab) -> None:
    """ten minutes of mixed load on data ten times --memory"""
    memory = SOAK_MEMORY_MIB << 20
    count = lab.settings.scaled(10 * memory // TEXT_BYTES)
    sheaf = Sheaf(lab, lab.settings.server_core, memory_mib=SOAK_MEMORY_MIB)
    chooser = random.Random(0)

    def text() -> str:
        """LZ4 cannot shorten it."""
        return base64.b64encode(chooser.randbytes(TEXT_BYTES * 3 // 4)).decode()

    rows = ((f"{items.key(n)}.a", f'{{"s":{{"S":"{text()}"}}}}') for n in range(count))
    sheaf.put_all(SOAK_TABLE, rows)
    sheaf.process.settle()

    item, table = f"{SOAK_TABLE}/{KEY}.a", f"{SOAK_TABLE}/"
    counting = {"UpdateExpression": "n=if_not_exists(n,0)+1"}
    pair = [{"Update": {"Key": f"{KEY}.{name}", **counting}} for name in "ab"]
    puts = (Request.of("PutItem", item, Item={"s": {"S": text()}}) for _ in range(1000))
    others = [
        sheaf.step(Request.of("GetItems", table, ShardingKey=KEY), least_bytes=TEXT_BYTES),
        sheaf.step(Request.of("BatchGetItem", table, Keys=[f"{KEY}.a", f"{KEY}.b"]), '"s":'),
        sheaf.step(Request.of("UpdateItem", item, **counting)),
        sheaf.step(Request.of("Transact", table, Operations=pair), "[{},{}]"),
    ]
    mix = any_of([sheaf.step(Request.of("GetItem", item), least_bytes=TEXT_BYTES)], weight=5)
    mix += any_of(map(sheaf.step, puts)) + any_of(others, weight=4)
    seconds = lab.settings.scaled(SOAK_SECONDS)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sheaf.drive, mix, Keys(count), seconds)
        # Beside it, a scan goes round the table at a page each tenth of a second.
        marker = None
        while not wait([running], timeout=0.1).done:
            marker = json.loads(sheaf.call("GetItems", table, Marker=marker).body).get("NextMarker")
        load = running.result()
    stored_bytes = sheaf.compact()
    require(stored_bytes > 0.9 * count * TEXT_BYTES, f"the store has only {stored_bytes} bytes")
    lab.report.add_target(
        f"Peak memory in {seconds} s of mixed load on {megabytes(stored_bytes)}",
        f"{megabytes(load.peak_bytes)}, {load.traffic.requests:,} requests",
        f"`--memory`: {megabytes(memory)}",
        load.peak_bytes / memory,
        Target("at most", 1.3),
        load.traffic.errors,
    )
