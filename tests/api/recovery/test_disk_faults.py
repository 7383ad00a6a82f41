"""A disk that fills up, fails or loses power. tests/faulty/main.cc lists the injected faults."""

import errno
import itertools
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPException
from pathlib import Path

import pytest
import wire
from checks import Rows, assert_whole, fingerprint, run
from harness import Api, Server
from row_groups import concurrently, contents, eventually, fill
from wire import MIB
from workloads import Counter, Inserts, Replacements, Transfers, content

pytestmark = pytest.mark.embedded

NO_SPACE = (507, -28, "No space left on device")
SWEEP_STEP = int(os.environ.get("SHEAF_SWEEP_STEP", 4))


@pytest.fixture
def disk(tmp_path):
    """A real file system of 48 MiB, which needs no privilege and ends with its process."""
    script = 'mount -t tmpfs -o size=48m small "$0" && echo && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


@pytest.fixture
def on_disk(disk, tmp_path):
    server = Server(disk / "data", "--memory", "8MiB", "--collect-after", 0)
    server.log = tmp_path / "log"
    yield server.start()
    server.kill()


def take_all_room(disk):
    with (disk / "hog").open("ab", buffering=0) as hog, pytest.raises(OSError) as failure:
        while True:
            hog.write(bytes(MIB))
    assert failure.value.errno == errno.ENOSPC


def put(api, path, **attributes):
    """Returns whether it was acknowledged. The only other outcome is a clear refusal."""
    reply = api.call("PutItem", path, Item=wire.typed(**attributes))
    if reply.status != 200:
        assert wire.error_of(reply) == NO_SPACE and "Free some space" in reply.json["Detail"]
    return reply.status == 200


def write_until_refused(api, table, size):
    """Returns the items that were acknowledged."""
    items = {}
    for step in itertools.count():
        item = {"b": content(step, size)}
        if not put(api, f"{table}k{step}", **item):
            return items
        items[f"k{step}"] = item


def test_a_store_that_fills_its_disk_refuses_writes_until_a_table_is_dropped(on_disk):
    api = Api(on_disk.url)
    fill(api, "/bigdata/kept/", {"k": {"n": 1}})
    items = write_until_refused(api, "/bigdata/large/", 100_000)
    assert len(items) * 100_000 > 15 * MIB
    assert contents(api, "/bigdata/large/") == items

    on_disk.kill()
    api = Api(on_disk.start().url)
    assert contents(api, "/bigdata/large/") == items
    write_until_refused(api, "/bigdata/large/more/", 100_000)
    eventually(lambda: api.call("DropTable", "/bigdata/large/").status == 200)
    for step in range(100):
        eventually(lambda step=step: put(api, f"/bigdata/new/k{step}", b=content(step, 100_000)))
    assert wire.get(api, "/bigdata/kept/k") == {"n": 1}
    on_disk.kill()
    assert_whole(on_disk)


def test_a_low_disk_ends_the_wait_of_dropped_tables(on_disk):
    on_disk.stop()
    on_disk.flags = ["--memory", "8MiB"]
    api = Api(on_disk.start().url)
    for step in range(100):
        assert put(api, f"/bigdata/old/k{step}", b=content(step, 100_000))
    api.ok("DropTable", "/bigdata/old/")
    assert len(api.ok("ListDropped", "/bigdata/")["Tables"]) == 1
    write_until_refused(api, "/bigdata/new/", 100_000)
    steps = itertools.count()

    # The first refusal may last only until a compaction ends, and the table then rightly stays.
    def is_freed_under_writes():
        step = next(steps)
        put(api, f"/bigdata/new/later{step}", b=content(step, 100_000))
        return api.ok("ListDropped", "/bigdata/")["Tables"] == []

    eventually(is_freed_under_writes)
    eventually(lambda: put(api, "/bigdata/new/more", b=content(0, 100_000)))
    assert "'old' is freed before its time" in on_disk.log.read_text()


def test_copies_that_fill_the_disk_fail_and_give_their_space_back(on_disk):
    api, source = Api(on_disk.url), "/bigdata/" + "s" * 200 + "/"
    for step in range(120):
        assert put(api, f"{source}p={step % 20}/k{step}", b=content(step, 100_000))
    targets = [f"{n}" * 200 for n in range(4)]
    ends = set()
    for to, reply in [(to, api.call("CopyTable", source, To=to, Wait=0)) for to in targets]:
        if reply.status == 200:
            reply = api.call("CopyTable", source, To=to, Id=reply.json["Id"], Wait=50)
        ends.add(reply.json.get("State", reply.status))
    assert ends in ({507}, {507, "done"})
    for to in targets:
        api.call("DropTable", f"/bigdata/{to}/")
    eventually(lambda: put(api, "/bigdata/new/k", b=content(0, 100_000)))
    on_disk.kill()
    assert_whole(on_disk)


@pytest.mark.parametrize("size", [100, 30_000])
def test_writes_resume_after_another_program_has_filled_the_disk(on_disk, disk, size):
    api = Api(on_disk.url)
    fill(api, "/bigdata/kept/", {"k": {"n": 1}, "doomed": {}})
    tables = [f"/bigdata/t{n}/" for n in range(4)]
    writers = [lambda own, table=table: write_until_refused(own, table, size) for table in tables]
    for table in tables:
        wire.write(api, table)

    def hog(own):
        eventually(lambda: wire.get(own, f"{tables[0]}k3"))
        take_all_room(disk)

    *written, _ = concurrently(api, *writers, hog)
    take_all_room(disk)
    eventually(lambda: api.request("GET", "/_/health").status == 503)
    assert api.request("GET", "/_/health").json == {"Status": "writes-refused"}
    assert not put(api, "/bigdata/kept/k", n=2)
    assert wire.get(api, "/bigdata/kept/k") == {"n": 1}
    assert [contents(api, table) for table in tables] == written
    time.sleep(0.1)  # So that the backup needs a new lease of stamps.
    assert len(Rows(api.request("GET", "/_/backup").body).keys_in(2)) == sum(map(len, written)) + 2

    (disk / "hog").unlink()
    eventually(lambda: b"writes-refused" not in api.request("GET", "/_/health").body)
    eventually(lambda: put(api, "/bigdata/kept/k", n=3))
    assert "disk is full" in on_disk.log.read_text()
    assert "accepted again" in on_disk.log.read_text()
    on_disk.kill()
    assert_whole(on_disk)
    api = Api(on_disk.start().url)
    assert [contents(api, table) for table in tables] == written
    assert wire.get(api, "/bigdata/kept/k") == {"n": 3}


def test_a_server_stops_cleanly_on_a_full_disk_and_needs_room_to_start(on_disk, disk):
    api = Api(on_disk.url)
    take_all_room(disk)
    items = write_until_refused(api, "/bigdata/t/", 300_000)
    assert items and on_disk.stop() == 0
    take_all_room(disk)
    assert_whole(on_disk)
    before = fingerprint(on_disk.data)
    for room in [0, 4096, 100_000]:
        os.truncate(disk / "hog", (disk / "hog").stat().st_size - room)
        status, _, errors = run("serve", *on_disk.location, "--listen", "127.0.0.1:0")
        assert status == 1 and "Free some space" in errors
        assert fingerprint(on_disk.data) == before
    (disk / "hog").unlink()
    assert contents(Api(on_disk.start().url), "/bigdata/t/") == items


@pytest.mark.parametrize("ending", ["room", "power cut"])
def test_a_write_that_the_log_has_no_room_for_is_shown_to_nobody(start_server, ending):
    """On this disk, giving up the reserve makes no room."""
    server = start_server("--threads", 1, fault="no-room")
    full, api = Path(f"{server.data}.full"), Api(server.url)
    fill(api, "/bigdata/t/", {"k": {"n": 1}})
    fill(api, "/bigdata/other/", {"k": {"n": 1}})
    full.touch()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(put, Api(server.url), "/bigdata/t/k", n=2)
        eventually(lambda: "disk is full" in server.log.read_text())
        reading = pool.submit(wire.get, Api(server.url), "/bigdata/t/k")
        assert not put(api, "/bigdata/other/k", n=2)
        assert wire.get(api, "/bigdata/other/k") == {"n": 1}
        time.sleep(0.2)
        assert not writing.done() and not reading.done()
        if ending == "room":
            full.unlink()
            assert writing.result() and reading.result() == {"n": 2}
        server.kill()
    full.unlink(missing_ok=True)
    assert wire.get(Api(server.start().url), "/bigdata/t/k") == {"n": 2 if ending == "room" else 1}


class Insistent(Api):
    """Repeats a request that the server says has failed, which must not then take effect twice."""

    def request(self, *arguments):
        send = super().request
        return eventually(lambda: (reply := send(*arguments)).status < 500 and reply)


def swept_workloads():
    # The file fills a write buffer, so that the log turns over and a flush begins.
    return [Counter(), Replacements(400_000), Transfers(), Inserts("items", 300_000)]


SWEEP_FLAGS = "--memory", "8MiB", "--threads", 1, "--frames-grpc", "off", "--frames-http", "off"


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A store with three table files and a log, so that opening it flushes and then compacts."""
    server = Server(tmp_path_factory.mktemp("crashed") / "data", *SWEEP_FLAGS)
    for step in range(4):
        with closing(Api(server.start().url)) as api:
            Counter().step(api, step)
        server.kill()
    return server.data


def write_through_fault(server, acknowledged):
    """Takes a step of each workload, and lets the background work end, unless the server does."""
    try:
        server.start()
    except AssertionError:
        return
    try:
        with closing(Insistent(server.url)) as api:
            for index, workload in [*enumerate(swept_workloads()), (0, Counter())]:
                workload.step(api, acknowledged[index])
                acknowledged[index] += 1
    except (ConnectionError, HTTPException):
        # A process that ends closes its sockets before it has an exit status.
        server.process.wait(60)
    eventually(
        lambda: (
            server.process.poll() is not None
            or len(list(server.data.glob("rocksdb/*.log"))) == 1
            or "fault: delete" in server.log.read_text()
        )
    )


@pytest.mark.parametrize(
    ("fault", "store"),
    [
        ("power-cut", "new"),
        ("power-cut", "crashed"),
        ("io-error", "crashed"),
        ("no-room", "crashed"),
    ],
)
def test_a_fault_at_any_operation_on_a_file_loses_nothing(crashed, tmp_path, fault, store):
    """Fails the 1st operation, then the 2nd, and so on, until a run meets none."""
    data, full, struck = tmp_path / "data", tmp_path / "data.full", set()
    for point in itertools.count(1, SWEEP_STEP):
        shutil.rmtree(data, ignore_errors=True)
        if store == "crashed":
            shutil.copytree(crashed, data)
        acknowledged = [4 * (store == "crashed"), 0, 0, 0]
        server = Server(data, *SWEEP_FLAGS, fault=f"{fault}:{point}")
        server.log.write_text("")
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write_through_fault, server, acknowledged)
            while not writing.done():
                was_full = full.exists()
                time.sleep(0.02)
                if was_full:
                    full.unlink()
        status = server.process.poll() if server.url else server.process.wait()
        server.kill()
        full.unlink(missing_ok=True)
        writing.result()

        log = server.log.read_text()
        hits = [line.split() for line in log.splitlines() if line.startswith("fault: ")]
        assert status in (None, 1), log
        if status == 1 and fault != "power-cut":
            assert ("Input/output error" if fault == "io-error" else "Free some space") in log, log
        assert_whole(server)
        server.fault = None
        try:
            with closing(Api(server.start().url)) as api:
                stored = [workload.stored(api) for workload in swept_workloads()]
        finally:
            server.kill()
        extra = [now - before for now, before in zip(stored, acknowledged, strict=True)]
        assert min(extra) >= 0 and sum(extra) <= (status is not None), log
        if not hits:
            break
        struck.add(Path(hits[0][2]).suffix)
    print(f"{point - 1} points")
    # A new store's one flush runs beside the writes, so a sweep in steps may pass over it.
    assert ".log" in struck and (".sst" in struck or store == "new")
