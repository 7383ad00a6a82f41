"""A real Trino server on loopback, for the tests and the benchmark."""

import json
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import trino

from tests.cluster.local_cluster import HOST, PATIENCE_SECONDS, free_port

BUILD = Path(__file__).resolve().parents[2] / "build"
PREFIX = BUILD / "trino"
HOME = PREFIX / "opt/trino-server"
PLUGIN = BUILD / "jvm/trino-plugin"
USER = "sheaf"

Properties = Mapping[str, object]


def _write(file: Path, properties: Properties) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


class Trino:
    """One node with the given catalogs. It loads only their plugins, which makes it start fast."""

    def __init__(
        self,
        folder: Path,
        catalogs: Mapping[str, Properties],
        jvm_flags: Sequence[str],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.log = folder / "log"
        port = free_port()
        settings = {
            "node.environment": "sheaf",
            "node.bind-ip": HOST,
            "node.internal-address": HOST,
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://{HOST}:{port}",
            "query.max-run-time": f"{PATIENCE_SECONDS}s",
            # Otherwise the node announces its catalogs, and is without them for some seconds.
            "catalog.management": "dynamic",
        }
        _write(folder / "etc/config.properties", settings)
        for name, properties in catalogs.items():
            _write(folder / f"etc/catalog/{name}.properties", properties)
        (folder / "plugin").mkdir()
        for name in {str(properties["connector.name"]) for properties in catalogs.values()}:
            plugin = PLUGIN if name == "v3io" else HOME / "plugin" / name
            (folder / "plugin" / name).symlink_to(plugin.resolve(strict=True))

        # It ends with this process, however that ends.
        command = ["setpriv", "--pdeathsig", "KILL", str(PREFIX / "bin/java"), *jvm_flags]
        command += ["-Dconfig=etc/config.properties", "-Djdk.attach.allowAttachSelf=true"]
        command += ["-cp", f"{HOME}/lib/*", "io.trino.server.TrinoServer"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=log, stderr=log
            )
        self._connection = trino.dbapi.Connection(HOST, port, user=USER, timezone="UTC")
        self.stats: dict[str, Any] = {}

    def __enter__(self) -> "Trino":
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "SERVER STARTED" not in self.log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.__exit__()
                raise RuntimeError(f"Trino did not start:\n{self.log.read_text()[-5000:]}")
            time.sleep(0.2)
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self._connection):
            self.process.kill()
            self.process.wait()

    def __call__(self, statement: str) -> list[tuple[Any, ...]]:
        """The statement's rows. Trino's statistics of it are then in `stats`."""
        cursor = self._connection.cursor()
        rows = [tuple(row) for row in cursor.execute(statement).fetchall()]
        self.stats = cursor.stats
        return rows

    def details(self) -> Any:
        """All that Trino's UI knows about the last statement."""
        with closing(HTTPConnection(HOST, self._connection.port)) as web:
            web.request("GET", f"/v1/query/{self.stats['queryId']}", None, {"X-Trino-User": USER})
            return json.load(web.getresponse())

    def rows_read(self) -> int:
        """The "physical input" of the last statement: the rows that Sheaf visited for it."""
        return int(self.details()["queryStats"]["physicalInputPositions"])

    def explain(self, query: str) -> str:
        return str(self(f"EXPLAIN {query}")[0][0])
