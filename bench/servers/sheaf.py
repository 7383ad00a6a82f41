"""A `sheaf serve` on a new store, driven by the load generator or by single timed calls."""

import http.client
import itertools
import json
import os
import re
import secrets
import signal
import subprocess
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from bench.figures import Load, require
from bench.lab import BUILD, Cores, Lab
from bench.processes import HOST, PATIENCE_SECONDS, Command, Process, apply_load, pinned, run
from bench.report import say
from bench.workload import CONNECTIONS, GROUP, ROW, SOCKET_LOAD, Keys, Mix, Step, write_plan

SHEAF = BUILD / "sheaf"
TOOLS = BUILD / "bench_tools"
CONTAINER = "bigdata"
MEMORY_MIB = 1024  # The default of --memory.
BATCH_ENTRIES = 2000


@dataclass(frozen=True)
class Request:
    function: str
    path: str  # Inside the container.
    body: str

    @staticmethod
    def of(function: str, path: str, **members: object) -> "Request":
        return Request(function, path, json.dumps(members, separators=(",", ":")))

    @staticmethod
    def for_range(table: str, rows: int, group: str = GROUP, start: str = ROW) -> "Request":
        members = {"ShardingKey": group, "SortKeyRangeStart": start, "Limit": rows}
        return Request.of("GetItems", f"{table}/", **members)


@dataclass
class Reply:
    status: int
    seconds: float  # Until its last byte arrived.
    body: bytes
    rows_read: int


@dataclass
class Scan:
    """All pages. The time leaves out the client's JSON parsing."""

    seconds: float = 0
    rows_read: int = 0
    items: list[Any] = field(default_factory=list)


class Sheaf:
    name = "Sheaf"

    def __init__(
        self,
        lab: Lab,
        cores: Cores,
        engine: str | None = None,
        memory_mib: int = MEMORY_MIB,
        flags: Sequence[str] = (),
    ) -> None:
        self.cores = cores
        self._memory_mib = memory_mib
        self._flags = flags
        self.access_key = secrets.token_hex(18)
        self._folder = lab.new_folder()
        self.files = self._folder / "data" / "rocksdb"
        self._location = ["--engine", engine] if engine else ["--data", str(self.files.parent)]
        self._lab = lab
        self._start()

    def _start(self) -> None:
        command = [SHEAF, "serve", *self._location, "--listen", f"{HOST}:0", *self._flags]
        command += ["--access-key", self.access_key, "--memory", f"{self._memory_mib}MiB"]
        self.process = Process(self.cores, command, self._folder / "log", stdout=subprocess.PIPE)
        self._lab.callback(self.process.stop)
        assert self.process.popen.stdout
        url = re.search(r"http://[\d.]+:(\d+)", self.process.popen.stdout.readline())
        frames = re.search(r"grpc://\S+", self.process.popen.stdout.readline())
        if not (url and frames):
            raise self.process.failure()
        self.url, self.port, self.frames_url = url[0], int(url[1]), frames[0]
        self._connection = self.connect()

    def connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        self._lab.callback(connection.close)
        return connection

    def _headers(self, request: Request) -> dict[str, str]:
        return {
            "Host": f"{HOST}:{self.port}",
            "X-v3io-session-key": self.access_key,
            "X-v3io-function": request.function,
            "Content-Type": "application/json",
            "Content-Length": str(len(request.body)),
        }

    def send(
        self,
        request: Request,
        allowed: Sequence[int] = (200,),
        connection: http.client.HTTPConnection | None = None,
    ) -> Reply:
        """Only one thread may leave out the connection."""
        connection = connection or self._connection
        target, headers = f"/{CONTAINER}/{request.path}", self._headers(request)
        start = time.perf_counter()
        connection.request("POST", target, request.body.encode("ascii"), headers)
        response = connection.getresponse()
        body = response.read()
        seconds = time.perf_counter() - start
        require(response.status in allowed, f"{request.function} {target}: {body[:300]!r}")
        rows_read = int(response.getheader("X-Sheaf-Rows-Read", "0"))
        return Reply(response.status, seconds, body, rows_read)

    def call(self, function: str, path: str, **members: object) -> Reply:
        return self.send(Request.of(function, path, **members))

    def metric(self, name: str) -> float:
        """The value of one without labels."""
        headers = {"X-v3io-session-key": self.access_key}
        self._connection.request("GET", "/_/metrics", headers=headers)
        lines = self._connection.getresponse().read().decode().splitlines()
        (value,) = (line.split()[1] for line in lines if line.startswith(f"{name} "))
        return float(value)

    def has(self, table: str, name: str) -> bool:
        request = Request.of("GetItem", f"{table}/{name}")
        return self.send(request, allowed=(200, 404)).status == 200

    def item(self, table: str, name: str) -> Any:
        return json.loads(self.call("GetItem", f"{table}/{name}").body)["Item"]

    def scan(self, table: str, function: str = "GetItems", **members: object) -> Scan:
        return self.scan_on(self._connection, table, function, members)

    def scan_on(
        self,
        connection: http.client.HTTPConnection,
        table: str,
        function: str,
        members: dict[str, object],
    ) -> Scan:
        scan = Scan()
        while True:
            reply = self.send(Request.of(function, f"{table}/", **members), connection=connection)
            page = json.loads(reply.body)
            scan.seconds += reply.seconds
            scan.rows_read += reply.rows_read
            scan.items += page["Items"]
            if page["LastItemIncluded"] == "TRUE":
                return scan
            members = members | {"Marker": page["NextMarker"]}

    def put_all(self, table: str, items: Iterable[tuple[str, str]]) -> None:
        """Takes names that need no escapes, each with its attributes as JSON."""
        puts = (f'{{"Put":{{"Key":"{name}","Item":{item}}}}}' for name, item in items)

        def write(batch: list[str]) -> None:
            body = f'{{"Operations":[{",".join(batch)}]}}'
            reply = self.send(Request("BatchWriteItem", f"{table}/", body))
            results = json.loads(reply.body)["Results"]
            require(results == [{}] * len(batch), f"BatchWriteItem: {reply.body[:300]!r}")

        say(f"loading Sheaf's table {table}")
        with ThreadPoolExecutor(1) as writer:
            batch = list(itertools.islice(puts, BATCH_ENTRIES))
            while batch:  # The next one is made while the server works.
                writing = writer.submit(write, batch)
                batch = list(itertools.islice(puts, BATCH_ENTRIES))
                writing.result()

    def warm_ranges(self, table: str) -> None:
        """The range cache takes rows at their second reading."""
        for _ in range(2):
            self.scan(table, FilterExpression="exists(nothing)")

    def warm(self, table: str, names: Sequence[str]) -> None:
        for start in range(0, len(names), BATCH_ENTRIES):
            self.call("BatchGetItem", f"{table}/", Keys=names[start : start + BATCH_ENTRIES])
        self.process.settle()

    def run_client(self, arguments: Sequence[object]) -> int:
        """Runs a `sheaf` command against this server, and returns the command's peak memory."""
        environment = os.environ | {"V3IO_API": self.url, "V3IO_ACCESS_KEY": self.access_key}
        peak = self._folder / "peak"
        run(["time", "--format=%M", "--output", peak, SHEAF, *arguments], env=environment)
        return int(peak.read_text()) * 1024

    def _stop(self, how: signal.Signals) -> None:
        if self.process.stop(how) != 0 and how == signal.SIGTERM:
            raise self.process.failure()

    def restart(self, cores: Cores, how: signal.Signals = signal.SIGTERM) -> float:
        """Returns the time from the new launch to its first reply."""
        self._stop(how)
        self.cores, start = cores, time.perf_counter()
        self._start()
        self.scan("")
        return time.perf_counter() - start

    def compact(self) -> int:
        """Restarts on a flushed and fully compacted store, and returns the size of its tables."""
        self._stop(signal.SIGTERM)
        run([TOOLS, "compact", self.files, self._memory_mib << 20])
        size = sum(file.stat().st_size for file in self.files.glob("*.sst"))
        self._start()
        return size

    def iterate_bare(self, passes: int) -> list[tuple[int, float]]:
        """The rows and seconds of each pass of RocksDB alone over the largest table."""
        command = [TOOLS, "iterate", self.files, self._memory_mib << 20, passes]
        lines = run(pinned(self.cores, command)).splitlines()
        return [(int(rows), float(seconds)) for rows, seconds in map(str.split, lines)]

    def step(self, request: Request, mark: str = "", least_bytes: int = 0) -> Step:
        headers = "".join(f"{name}: {value}\r\n" for name, value in self._headers(request).items())
        text = f"POST /{CONTAINER}/{request.path} HTTP/1.1\r\n{headers}\r\n{request.body}"
        return Step(text.encode(), mark.encode(), least_bytes)

    def range_step(self, table: str, rows: int) -> Step:
        """Reads that many rows of a group, from the load generator's key."""
        return self.step(Request.for_range(table, rows), mark=f'"NumItems":{rows},')

    def generator(
        self, mix: Mix, keys: Keys, seconds: int = 0, connections: int = CONNECTIONS
    ) -> Command:
        seconds = seconds or self._lab.settings.seconds
        plan = write_plan(self._folder, mix, keys, seconds, connections=connections)
        return [SOCKET_LOAD, "http", self.port, plan]

    def drive(self, mix: Mix, keys: Keys, seconds: int = 0, connections: int = CONNECTIONS) -> Load:
        return apply_load(self.process, self.generator(mix, keys, seconds, connections))
