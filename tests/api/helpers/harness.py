"""Starts real servers, and speaks plain HTTP to them."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SHEAF_BUILD", ROOT / "build"))
SHEAF = BUILD / "sheaf"
# The same server with a fault built in; tests/faulty/main.cc lists the faults.
SHEAF_FAULTY = BUILD / "sheaf_faulty"


def build_history_checker(folder):
    command = ["go", "build", "-buildvcs=false", "-o", folder / "history", "."]
    subprocess.run(command, cwd=ROOT / "tests/history", check=True)
    return folder / "history"


class Server:
    """A `sheaf serve` process on a free loopback port. It can be stopped and started again."""

    # With --cluster, this gives each server an empty database in place of its folder.
    databases = None
    program = SHEAF

    def __init__(self, data, *flags, fault=None, engine=None):
        self.data = Path(data)
        self.engine = engine or (self.databases and self.databases.take())
        if self.engine and fault == "power-cut":
            fault = None  # The server has no disk, so killing it is all that a power cut does.
        self.log = self.data.with_name(self.data.name + ".log")
        self.flags = [str(flag) for flag in flags]
        self.fault = fault
        self.listen = "127.0.0.1:0"
        self.process = None
        self.url = None
        self.frames = {}  # The URL of each Frames transport that is on: "grpc" and "http".

    @property
    def location(self):
        return ["--engine", self.engine] if self.engine else ["--data", self.data]

    def stored_bytes(self):
        if self.engine:
            return self.databases.stored_bytes(self.engine)
        total = 0
        for path in self.data.rglob("*"):
            # The server deletes files as we look.
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def start(self):
        command = [SHEAF_FAULTY if self.fault else self.program, "serve", *self.location]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--listen", self.listen, *self.flags],
                env={**os.environ, "SHEAF_FAULT": self.fault or ""},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        # The start-up lines come in one write.
        first, _, rest = self.process.stdout.buffer.read1().decode().partition("\n")
        address = re.search(r"https?://[\d.]+:\d+", first)
        assert address, f"the server did not start: {self.log.read_text()}"
        self.url = address.group()
        self.frames = {kind: url for url, kind in re.findall(r"Frames is at ((\w+?)s?:\S+)", rest)}
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        if self.process.poll() is None:
            self.process.send_signal(how)
        status = self.process.wait(timeout=60)
        self.process.stdout.close()
        return status

    def kill(self):
        self.stop(signal.SIGKILL)
        if self.databases:
            self.databases.end_leases(self.engine)


def rounds(count):
    """How often to repeat a random step or a race. On a cluster each takes many times as long."""
    return max(count // 5, 1) if Server.databases else count


@contextlib.contextmanager
def paused(*nodes):
    for node in nodes:
        node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for node in nodes:
            node.process.send_signal(signal.SIGCONT)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Api:
    """One keep-alive connection. It never retries, so a test sees exactly what the server did."""

    def __init__(self, url, access_key="any", tls=None, all_types=False):
        self.url = url
        self.headers = {"X-Sheaf-Types": "all"} if all_types else {}
        self.access_key = access_key
        address = urllib.parse.urlsplit(url).netloc
        self.connection = (
            http.client.HTTPSConnection(address, timeout=60, context=tls)
            if tls
            else http.client.HTTPConnection(address, timeout=60)
        )

    def request(self, method, target, body=None, headers=None):
        """Sends `target` as it is, so the caller escapes it."""
        key = {"X-v3io-session-key": self.access_key} if self.access_key else {}
        self.connection.request(method, target, body, {**key, **self.headers, **(headers or {})})
        response = self.connection.getresponse()
        return Reply(response.status, response.headers, response.read())

    def call(self, function, path, **members):
        """Calls a function on an unescaped path such as /bigdata/t/key."""
        headers = {"X-v3io-function": function}
        return self.request("POST", urllib.parse.quote(path), json.dumps(members), headers)

    def ok(self, function, path, **members):
        """The same, for a call that must succeed. Returns its JSON, if it has any."""
        reply = self.call(function, path, **members)
        assert reply.status == 200, reply.body
        return reply.json if reply.body else None

    def scan(self, path, function="GetItems", **members):
        """The items of every page."""
        items = []
        while True:
            page = self.ok(function, path, **members)
            items += page["Items"]
            if page["LastItemIncluded"] == "TRUE":
                return items
            members["Marker"] = page["NextMarker"]

    def close(self):
        self.connection.close()
