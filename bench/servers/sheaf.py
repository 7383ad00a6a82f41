"""A `sheaf serve` on a new store, driven by wrk or by single timed calls."""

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
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.figures import Load, parse_wrk, require
from bench.lab import BUILD, Cores, Lab
from bench.processes import (
    CONNECTIONS,
    HOST,
    PATIENCE_SECONDS,
    Process,
    apply_load,
    pinned,
    run,
)

SHEAF = BUILD / "sheaf"
TOOLS = BUILD / "bench_tools"
CONTAINER = "bigdata"
MEMORY_MIB = 1024  # The default of --memory.
BATCH_ENTRIES = 10_000

# Stands in a Request for a random key of as many digits, so Content-Length stays right.
KEY = "{12-digit-k}"


@dataclass(frozen=True)
class Request:
    function: str
    path: str  # Inside the container.
    body: str

    @staticmethod
    def of(function: str, path: str, **members: object) -> "Request":
        return Request(function, path, json.dumps(members, separators=(",", ":")))

    def for_key(self, key: str) -> "Request":
        return Request(self.function, self.path.replace(KEY, key), self.body.replace(KEY, key))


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
    def __init__(
        self, lab: Lab, cores: Cores, engine: str | None = None, memory_mib: int = MEMORY_MIB
    ) -> None:
        self.cores = cores
        self._memory_mib = memory_mib
        self.access_key = secrets.token_hex(18)
        self._folder = lab.new_folder()
        self._rocksdb = self._folder / "data" / "rocksdb"
        self._location = ["--engine", engine] if engine else ["--data", str(self._rocksdb.parent)]
        self._seeds = itertools.count(1)
        self._lab = lab
        self._start()

    def _start(self) -> None:
        command = [SHEAF, "serve", *self._location, "--listen", f"{HOST}:0"]
        command += ["--access-key", self.access_key, "--memory", f"{self._memory_mib}MiB"]
        self.process = Process(self.cores, command, self._folder / "log", stdout=subprocess.PIPE)
        self._lab.callback(self.process.stop)
        assert self.process.popen.stdout
        url = re.search(r"http://[\d.]+:(\d+)", self.process.popen.stdout.readline())
        frames = re.search(r"grpc://\S+", self.process.popen.stdout.readline())
        if not (url and frames):
            raise self.process.failure()
        self.url, self.port, self.frames_url = url[0], int(url[1]), frames[0]
        self._connection = http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        self._lab.callback(self._connection.close)

    def _headers(self, request: Request) -> dict[str, str]:
        return {
            "Host": f"{HOST}:{self.port}",
            "X-v3io-session-key": self.access_key,
            "X-v3io-function": request.function,
            "Content-Type": "application/json",
            "Content-Length": str(len(request.body)),
        }

    def send(self, request: Request, allowed: Sequence[int] = (200,)) -> Reply:
        target, headers = f"/{CONTAINER}/{request.path}", self._headers(request)
        start = time.perf_counter()
        self._connection.request("POST", target, request.body.encode("ascii"), headers)
        response = self._connection.getresponse()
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

    def scan(self, table: str, function: str = "GetItems", **members: object) -> Scan:
        scan = Scan()
        while True:
            reply = self.call(function, f"{table}/", **members)
            page = json.loads(reply.body)
            scan.seconds += reply.seconds
            scan.rows_read += reply.rows_read
            scan.items += page["Items"]
            if page["LastItemIncluded"] == "TRUE":
                return scan
            members["Marker"] = page["NextMarker"]

    def put_all(self, table: str, items: Iterable[tuple[str, str]]) -> None:
        """Takes names that need no escapes, each with its attributes as JSON."""
        puts = (f'{{"Put":{{"Key":"{name}","Item":{item}}}}}' for name, item in items)
        while batch := list(itertools.islice(puts, BATCH_ENTRIES)):
            body = f'{{"Operations":[{",".join(batch)}]}}'
            reply = self.send(Request("BatchWriteItem", f"{table}/", body))
            results = json.loads(reply.body)["Results"]
            require(results == [{}] * len(batch), f"BatchWriteItem: {reply.body[:300]!r}")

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

    def compact(self) -> int:
        """Restarts on a flushed and fully compacted store, and returns the size of its tables."""
        if self.process.stop(signal.SIGTERM) != 0:
            raise self.process.failure()
        run([TOOLS, "compact", self._rocksdb, self._memory_mib << 20])
        size = sum(file.stat().st_size for file in self._rocksdb.glob("*.sst"))
        self._start()
        return size

    def iterate_bare(self, passes: int) -> list[tuple[int, float]]:
        """The rows and seconds of each pass of RocksDB alone over the largest table."""
        command = [TOOLS, "iterate", self._rocksdb, self._memory_mib << 20, passes]
        lines = run(pinned(self.cores, command)).splitlines()
        return [(int(rows), float(seconds)) for rows, seconds in map(str.split, lines)]

    def wrk(
        self, requests: Sequence[Request], keys: int, seconds: int, connections: int = CONNECTIONS
    ) -> Load:
        command = self.wrk_command(requests, keys, seconds, connections)
        return apply_load(self.process, command, parse_wrk)

    def wrk_command(
        self, requests: Sequence[Request], keys: int, seconds: int, connections: int = CONNECTIONS
    ) -> list[object]:
        """Sends any of `requests`, each time for a random one of the first `keys` numbers."""
        prebuilt = self._folder / "prebuilt.lua"
        prebuilt.write_text(f"return {{{','.join(map(self._as_lua_pieces, requests))}}}")
        command: list[object] = ["wrk", "--threads", 1, "--connections", connections]
        command += ["--duration", seconds, "--timeout", 10]
        command += ["--script", Path(__file__).with_name("requests.lua"), self.url]
        return [*command, "--", prebuilt, keys, next(self._seeds)]

    def _as_lua_pieces(self, request: Request) -> str:
        headers = "".join(f"{name}: {value}\r\n" for name, value in self._headers(request).items())
        text = f"POST /{CONTAINER}/{request.path} HTTP/1.1\r\n{headers}\r\n{request.body}"
        # These JSON strings are also Lua strings.
        return f"{{{','.join(map(json.dumps, text.split(KEY)))}}}"
