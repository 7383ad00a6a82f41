"""A private PostgreSQL cluster, driven by the load generator or by single timed commands."""

import itertools
import os
import secrets
import shutil
import signal
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

from bench.figures import Load, require
from bench.lab import Cores, Lab
from bench.processes import HOST, Process, apply_load, free_port, run
from bench.report import say
from bench.workload import SOCKET_LOAD, Keys, Mix, Step, write_plan

USER = "postgres"
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": "on",
    "synchronous_commit": "on",
    # No checkpoint falls inside a run.
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
    # A short run just after a checkpoint would pay for far more of these than a long one.
    "full_page_writes": "off",
}


def programs() -> Path:
    """Where Debian keeps the newest version's programs."""
    folders = [server.parent for server in Path("/usr/lib/postgresql").glob("*/bin/postgres")]
    require(folders, "PostgreSQL is missing. Install the package postgresql")
    return max(folders, key=lambda folder: float(folder.parent.name))


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", 4 + len(body)) + body


def _strings(*texts: str) -> bytes:
    return "".join(f"{text}\0" for text in texts).encode()


_SYNC = _message(b"S", b"")


class Postgres:
    def __init__(self, lab: Lab, cores: Cores, memory_mib: int = 1024) -> None:
        """Its shared buffers are by default as large as Sheaf's --memory."""
        self._programs = programs()
        self._folder = lab.new_folder()
        self.files = self._folder / "data" / "base"
        self._seconds = lab.settings.seconds
        self._statements: dict[str, str] = {}
        port, password = free_port(), secrets.token_hex(18)
        self._port, self._password = port, password
        self.url = f"postgresql://{USER}:{password}@{HOST}:{port}/postgres?sslmode=disable"

        owner: dict[str, Any] = {"cwd": self._folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            owner |= {"user": USER, "group": USER, "extra_groups": []}
            shutil.chown(self._folder, USER)
        (self._folder / "password").write_text(password)
        (self._folder / "password").chmod(0o644)  # The folder is private.
        # Keys compare as bytes, as in Sheaf. Checking a password by md5 takes next to no CPU.
        options = ["--locale=C", "--encoding=UTF8", "--pwfile=password"]
        options += ["--auth-local=md5", "--auth-host=password"]
        run([self._programs / "initdb", "-D", "data", "-U", USER, *options], **owner)

        command = [self._programs / "postgres", "-D", "data", "-p", port]
        command += [f"--{name}={value}" for name, value in SETTINGS.items()]
        command.append(f"--shared_buffers={memory_mib}MB")
        if len(cores) == 1:
            command.append("--max_parallel_workers_per_gather=0")
        self._lab = lab
        self._launch = partial(Process, cores, command, self._folder / "log", **owner)
        self._start()
        self.name = f"PostgreSQL {self.row('SHOW server_version')[0].split()[0]}"

    def _start(self) -> None:
        (self._folder / "log").unlink(missing_ok=True)
        self.process = self._launch()
        self._lab.callback(self.process.stop, signal.SIGQUIT)  # This also ends its children.
        self.process.wait_for_message("ready to accept connections")
        self.connection = psycopg.connect(self.url, autocommit=True)
        self._lab.callback(self.connection.close)

    def restart(self) -> None:
        self.connection.close()
        self.process.stop(signal.SIGINT)
        self._start()

    def row(self, query: str) -> Any:
        return self.connection.execute(query).fetchone()

    def copy(self, table: str, options: str, file: Path) -> None:
        """Streams a file from the client, as `sheaf import` does."""
        statement = f"COPY {table} FROM STDIN ({options})"
        with file.open("rb") as rows:
            run([self._programs / "psql", "--no-psqlrc", "-c", statement, self.url], stdin=rows)

    def load(self, table: str, columns: str, rows: Iterator[str], fill_factor: int = 100) -> None:
        """Makes a warm table of rows whose cells have tabs between them, and need no escapes.

        A fill factor below 100 leaves room in each page, so that an update spares the index.
        """
        say(f"loading PostgreSQL's table {table}")
        with self.connection.transaction(), self.connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE {table} ({columns}) WITH (fillfactor = {fill_factor})")
            with cursor.copy(f"COPY {table} FROM STDIN (FREEZE)") as stream:
                while lines := "".join(f"{row}\n" for row in itertools.islice(rows, 1000)):
                    stream.write(lines)
        self.warm(table)

    def warm(self, table: str) -> None:
        """Does what a load leaves for later, and reads the table and its key into the cache."""
        self.connection.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
        self.connection.execute("CHECKPOINT")
        self.connection.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        self.connection.execute(f"SELECT pg_prewarm('{table}'), pg_prewarm('{table}_pkey')")
        self.process.settle()

    def step(self, statement: str, outcome: str, *parameters: object) -> Step:
        """Runs a prepared statement in one round trip. `outcome` is its tag, such as `SELECT 1`."""
        name = self._statements.setdefault(statement, f"s{len(self._statements)}")
        values = [str(parameter).encode() for parameter in parameters]
        # Parameters and results are all text.
        bind = _strings("", name) + struct.pack("!hh", 0, len(values))
        bind += b"".join(struct.pack("!i", len(value)) + value for value in values) + bytes(2)
        request = _message(b"B", bind) + _message(b"E", _strings("") + bytes(4)) + _SYNC
        return Step(request, _message(b"C", _strings(outcome)))

    def drive(self, mix: Mix, keys: Keys) -> Load:
        # No statement is planned twice.
        options = _strings("user", USER, "plan_cache_mode", "force_generic_plan", "")
        login = _message(b"", struct.pack("!hh", 3, 0) + options)
        login += _message(b"p", _strings(self._password))
        prepare = b"".join(
            _message(b"P", _strings(name, statement) + bytes(2))
            for statement, name in self._statements.items()
        )
        greeting = [Step(login), Step(prepare + _SYNC)]
        plan = write_plan(self._folder, mix, keys, self._seconds, greeting)
        return apply_load(self.process, [SOCKET_LOAD, "postgres", self._port, plan])
