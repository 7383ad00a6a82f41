"""A real MongoDB cluster on loopback, for trying Sheaf out and for tests.

It prints the cluster's address once that is ready, and stops everything on Ctrl-C or SIGTERM.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pymongo
from pymongo.errors import PyMongoError

HOST = "127.0.0.1"
BUILD = Path(os.environ.get("SHEAF_BUILD", Path(__file__).resolve().parents[2] / "build"))
PROGRAMS = BUILD / "mongodb" / "bin"
PATIENCE_SECONDS = 180


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


class Node:
    """One mongod or mongos. It can be killed and started again."""

    def __init__(self, folder: Path, program: str, flags: list[object], port: int = 0) -> None:
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.folder = folder / f"{program}-{self.port}"
        self.folder.mkdir()
        command = [PROGRAMS / program, "--bind_ip", HOST, "--port", self.port, "--nounixsocket"]
        command += ["--setParameter", "diagnosticDataCollectionEnabled=false"]
        if program == "mongod":
            command += ["--dbpath", self.folder, "--wiredTigerCacheSizeGB", 1]
            # On a busy machine the default of half a second makes most chunk moves give up.
            command += ["--setParameter", "migrationLockAcquisitionMaxWaitMS=5000"]
        # It ends with this process, however that ends.
        self._command = ["setpriv", "--pdeathsig", "KILL", *map(str, [*command, *flags])]
        self.start()

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def run(self, command: str, value: object = 1, **members: Any) -> dict[str, Any]:
        client: pymongo.MongoClient[dict[str, Any]]
        with pymongo.MongoClient(
            self.address, directConnection=True, serverSelectionTimeoutMS=1000
        ) as client:
            return dict(client.admin.command(command, value, **members))

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if is_ready():
                    return
            except PyMongoError:
                pass
            time.sleep(0.1)
        log = (self.folder / "log").read_text()[-2000:]
        raise RuntimeError(f"MongoDB at {self.address} did not get ready. Its log ends:\n{log}")


class ReplicaSet:
    def __init__(self, name: str, members: list[Node]) -> None:
        self.name = name
        self.members = members
        self.address = f"{name}/{','.join(member.address for member in members)}"

    def initiate(self) -> None:
        for member in self.members:
            member.wait_until(partial(member.run, "ping"))
        config = {
            "_id": self.name,
            "members": [{"_id": i, "host": it.address} for i, it in enumerate(self.members)],
            "settings": {"electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 500},
        }
        self.members[0].run("replSetInitiate", config)

    def primary(self) -> Node:
        running = [member for member in self.members if member.process.poll() is None]
        found: list[Node] = []

        def look() -> list[Node]:
            found.extend(it for it in running if it.run("hello")["isWritablePrimary"])
            return found

        running[0].wait_until(look)
        return found[0]


class Deployment(ExitStack):
    """Owns MongoDB processes and their data. Leaving it removes them all."""

    def __init__(self, parent: Path | None = None) -> None:
        super().__init__()
        folder = tempfile.TemporaryDirectory(prefix="sheaf-cluster-", dir=parent)
        self.folder = Path(self.enter_context(folder))

    def node(self, program: str, *flags: object, port: int = 0) -> Node:
        node = Node(self.folder, program, list(flags), port)
        self.callback(node.kill)
        return node

    def replica_set(self, name: str, members: int, *flags: object) -> ReplicaSet:
        nodes = [self.node("mongod", "--replSet", name, *flags) for _ in range(members)]
        return ReplicaSet(name, nodes)


class Cluster:
    """A config server, a shard for each number of `members`, and a mongos."""

    def __init__(
        self,
        deployment: Deployment,
        members: tuple[int, ...] = (1, 1),
        port: int = 0,
        shard_flags: tuple[str, ...] = (),
    ):
        self._deployment = deployment
        self.config = deployment.replica_set("config", 1, "--configsvr")
        self.shards = [
            deployment.replica_set(f"shard{index}", count, "--shardsvr", *shard_flags)
            for index, count in enumerate(members)
        ]
        for replica_set in [self.config, *self.shards]:
            replica_set.initiate()
        self.router = self.add_router(port)
        for shard in self.shards:
            shard.primary()
            self.router.run("addShard", shard.address)
        self.uri = f"mongodb://{self.router.address}"

    def add_router(self, port: int = 0) -> Node:
        self.config.primary()
        router = self._deployment.node("mongos", "--configdb", self.config.address, port=port)
        router.wait_until(lambda: router.run("ping"))
        return router

    @contextmanager
    def parameter(self, name: str, value: object, afterwards: object = None) -> Iterator[None]:
        """Sets it on every member of every shard, and then back or to `afterwards`."""
        members = [member for shard in self.shards for member in shard.members]
        replies = [member.run("setParameter", 1, **{name: value}) for member in members]
        try:
            yield
        finally:
            for member, reply in zip(members, replies, strict=True):
                member.wait_until(partial(member.run, "ping"))
                member.run("setParameter", 1, **{name: afterwards or reply["was"]})

    def commits(self) -> Counter[str]:
        """How many transactions of each kind the first mongos has committed."""
        kinds = self.router.run("serverStatus")["transactions"]["commitTypes"]
        return Counter({kind: counts["successful"] for kind, counts in kinds.items()})


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cluster", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="of the mongos (default: a free one)")
    port = parser.parse_args().port
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    with Deployment() as deployment:
        try:
            print("Starting MongoDB. Its data lasts until it stops.", file=sys.stderr)
            print(Cluster(deployment, port=port).uri, flush=True)
            signal.pause()
        except KeyboardInterrupt:
            for ending in endings:
                signal.signal(ending, signal.SIG_IGN)
        except (RuntimeError, PyMongoError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
