"""What a reply promised survives a crash.

kill -9 loses the process's memory. With the fault power-cut it also loses every byte that was not
fsynced. The fault power-cut-no-fsync answers too early, and shows that these checks can fail.
"""

import http.client
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
from checks import assert_whole
from dynamodb_workloads import dynamodb_workloads
from harness import Api, rounds
from wire import CONDITION_FALSE, MIB, RawConnection, error_of, get, listing, plain, read, write
from workloads import (
    Appends,
    Counter,
    Inserts,
    Queue,
    Replacements,
    light_workloads,
    mixed_workloads,
)

CRASH_CYCLES = int(os.environ.get("SHEAF_CRASH_CYCLES", 5))
CYCLES_PER_STORE = 10


def crash_under_load(server, workloads, steps, inspect=lambda server: None):
    """Kills and restarts a busy server. Returns how many acknowledged writes it lost."""
    warmed_up = threading.Semaphore(0)

    def run(workload):
        with closing(Api(server.url)) as api:
            try:
                first = acknowledged = workload.stored(api)
                with suppress(ConnectionError, http.client.HTTPException):
                    while True:
                        workload.step(api, acknowledged)
                        acknowledged += 1
                        if acknowledged == first + steps:
                            warmed_up.release()
            finally:
                warmed_up.release()
        assert acknowledged >= first + steps, server.log.read_text()
        return acknowledged

    with ThreadPoolExecutor(len(workloads)) as pool:
        runs = [pool.submit(run, workload) for workload in workloads]
        for _ in workloads:
            warmed_up.acquire()
        server.kill()

    inspect(server)
    lost = 0
    with closing(Api(server.start().url)) as api:
        for workload, finished in zip(workloads, runs, strict=True):
            acknowledged, stored = finished.result(), workload.stored(api)
            assert stored <= acknowledged + 1
            lost += max(0, acknowledged - stored)
    return lost


@pytest.mark.parametrize("fault", [None, "power-cut"], ids=["kill", "power cut"])
def test_acknowledged_writes_survive(start_server, fault):
    server = start_server("--collect-after", 0, fault=fault)
    for steps in [5, 60, 20, 100]:
        assert crash_under_load(server, light_workloads(), rounds(steps)) == 0


@pytest.mark.parametrize("seed", range(0, CRASH_CYCLES, CYCLES_PER_STORE))
def test_crash_cycles_under_mixed_load_lose_nothing_and_leave_a_whole_store(start_server, seed):
    """The seed chooses the load and the kind of each crash, but not the threads' order."""
    choose = random.Random(seed)
    server = start_server("--memory", "8MiB", "--region-size", "4KiB", "--collect-after", 0)
    workloads = [*mixed_workloads(), Inserts("large", choose.choice([2000, 60_000]))]
    workloads[3] = Replacements(choose.choice([3000, 20_000, 600_000]))
    workloads += dynamodb_workloads()
    for _ in range(rounds(min(CRASH_CYCLES - seed, CYCLES_PER_STORE))):
        server.fault = None if server.engine else choose.choice([None, "power-cut", "power-cut"])
        steps = choose.choice([1, 3, 8, 20, 50])
        assert crash_under_load(server, workloads, rounds(steps), assert_whole) == 0


@pytest.mark.embedded
def test_acknowledged_writes_survive_a_power_cut_while_write_buffers_turn_over(start_server):
    server = start_server("--memory", "32MiB", "--collect-after", 0, fault="power-cut")
    workloads = [Counter(), Queue(), Appends(), Replacements(2 * MIB), Inserts("items", 200_000)]
    for steps in [10, 25, 15]:
        assert crash_under_load(server, workloads, steps) == 0


@pytest.mark.embedded
@pytest.mark.parametrize("workloads", [light_workloads, dynamodb_workloads])
def test_a_server_that_answers_before_the_fsync_loses_writes(start_server, workloads):
    def loses_writes():
        return crash_under_load(start_server(fault="power-cut-no-fsync"), workloads(), 20) > 0

    assert any(loses_writes() for _ in range(20))


# Each way to learn that /bigdata/t/k has at least some size.


def size_by_get_item(api, _):
    return get(api, "/bigdata/t/k", "__size")["__size"]


def size_by_scan(api, _):
    return plain(api.scan("/bigdata/t/", AttributesToGet="__size")[0])["__size"]


def size_by_head(api, _):
    return int(api.request("HEAD", "/bigdata/t/k").headers["Content-Length"])


def size_by_listing(api, _):
    return int(listing(api, "t").findtext("Contents/Size"))


def size_by_false_condition(api, goal):
    reply = api.call("UpdateItem", "/bigdata/t/k", ConditionExpression=f"__size < {goal}")
    return goal if reply.status != 200 and error_of(reply) == CONDITION_FALSE else 0


def power_cut_undoes_what_was_read(server, observe):
    """Cuts the power as soon as a reader has seen an object grow under pipelined appends."""
    with closing(Api(server.url)) as api, ExitStack() as stack:
        write(api, "/bigdata/t/k")
        for _ in range(8):
            raw = stack.enter_context(RawConnection(api))
            raw.send(
                (raw.head("PUT", "/bigdata/t/k", "Range: -1", "Content-Length: 1") + b"x") * 300
            )
        while (seen := observe(api, 200)) < 200:
            pass
        server.kill()
    with closing(Api(server.start().url)) as api:
        return len(read(api, "/bigdata/t/k") or b"") < seen


@pytest.mark.parametrize(
    "observe",
    [size_by_get_item, size_by_scan, size_by_head, size_by_listing, size_by_false_condition],
)
def test_no_reply_shows_what_a_power_cut_undoes(start_server, observe):
    server = start_server(fault="power-cut")
    for _ in range(rounds(5)):
        assert not power_cut_undoes_what_was_read(server, observe)


@pytest.mark.embedded
def test_a_server_that_answers_before_the_fsync_shows_what_a_power_cut_undoes(start_server):
    server = start_server(fault="power-cut-no-fsync")
    assert any(power_cut_undoes_what_was_read(server, size_by_get_item) for _ in range(20))
