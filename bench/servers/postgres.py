"""A private PostgreSQL cluster, driven by pgbench or by single timed commands."""

import itertools
import os
import secrets
import shutil
import signal
from pathlib import Path
from typing import Any

import psycopg

from bench.figures import Load, Traffic, parse_pgbench, require
from bench.lab import Cores, Lab
from bench.processes import CONNECTIONS, HOST, Process, apply_load, free_port, run

USER = "postgres"
# Each connection is a new process, which is slow until it has filled its own caches.
WARM_UP_SECONDS = 1
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": "on",
    "synchronous_commit": "on",
    "shared_buffers": "1GB",  # As much as Sheaf's --memory.
    # No checkpoint falls inside a run.
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
}


def programs() -> Path:
    """Where Debian keeps the newest version's programs."""
    folders = [server.parent for server in Path("/usr/lib/postgresql").glob("*/bin/postgres")]
    require(folders, "PostgreSQL is missing. Install the package postgresql")
    return max(folders, key=lambda folder: float(folder.parent.name))


class Postgres:
    def __init__(self, lab: Lab, cores: Cores) -> None:
        self._programs = programs()
        self._folder = lab.new_folder()
        self._seeds = itertools.count(1)
        port, password = free_port(), secrets.token_hex(18)
        self.url = f"postgresql://{USER}:{password}@{HOST}:{port}/postgres?sslmode=disable"

        owner: dict[str, Any] = {"cwd": self._folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            owner |= {"user": USER, "group": USER, "extra_groups": []}
            shutil.chown(self._folder, USER)
        (self._folder / "password").write_text(password)
        (self._folder / "password").chmod(0o644)  # The folder is private.
        # Keys compare as bytes, as in Sheaf. Logging in with md5 costs a run next to no CPU.
        options = ["--locale=C", "--encoding=UTF8", "--auth=md5", "--pwfile=password"]
        run([self._programs / "initdb", "-D", "data", "-U", USER, *options], **owner)

        command = [self._programs / "postgres", "-D", "data", "-p", port]
        command += [f"--{name}={value}" for name, value in SETTINGS.items()]
        self.process = Process(cores, command, self._folder / "log", **owner)
        lab.callback(self.process.stop, signal.SIGQUIT)  # This also ends its children.
        self.process.wait_for_message("ready to accept connections")
        self.connection = psycopg.connect(self.url, autocommit=True)
        lab.callback(self.connection.close)
        self.name = f"PostgreSQL {self.row('SHOW server_version')[0].split()[0]}"

    def row(self, query: str) -> Any:
        return self.connection.execute(query).fetchone()

    def copy(self, table: str, options: str, file: Path) -> None:
        """Streams a file from the client, as `sheaf import` does."""
        statement = f"COPY {table} FROM STDIN ({options})"
        with file.open("rb") as rows:
            run([self._programs / "psql", "--no-psqlrc", "-c", statement, self.url], stdin=rows)

    def warm(self, table: str) -> None:
        """Does what a load leaves for later, and reads the table and its key into the cache."""
        self.connection.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
        self.connection.execute("CHECKPOINT")
        self.connection.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        self.connection.execute(f"SELECT pg_prewarm('{table}'), pg_prewarm('{table}_pkey')")
        self.process.settle()

    def pgbench(self, statement: str, keys: int, seconds: int) -> Load:
        """Runs `statement`, each time with a random one of the first `keys` numbers as :key."""
        script = self._folder / "script.sql"
        script.write_text(f"\\set key random(0, {keys - 1})\n{statement};\n")
        command: list[object] = [self._programs / "pgbench", "--no-vacuum", "--protocol=prepared"]
        command += ["--client", CONNECTIONS, "--time", WARM_UP_SECONDS + seconds]
        command += ["--random-seed", next(self._seeds)]
        command += ["--file", script, "--log", "--log-prefix", self._folder / "times", self.url]

        def parse(_summary: str) -> Traffic:
            (log,) = self._folder.glob("times.*")
            traffic = parse_pgbench(log.read_text(), seconds)
            log.unlink()
            return traffic

        return apply_load(self.process, command, parse)
