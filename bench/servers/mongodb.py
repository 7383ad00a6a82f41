"""A standalone mongod, and commands for the load generator that drives any MongoDB."""

from collections.abc import Sequence
from typing import Any

import bson
import pymongo

from bench.figures import Load, require
from bench.lab import BUILD, Lab
from bench.processes import HOST, Process, apply_load, free_port
from bench.workload import Keys, Mix, Step, write_plan
from tests.cluster.local_cluster import PROGRAMS

MONGO_LOAD = BUILD / "mongo_load"
DATABASE = "direct"  # The one that mongo_load uses.
JOURNALLED = {"w": 1, "j": True}


def require_mongodb() -> None:
    require(PROGRAMS.exists(), "MongoDB is missing. Install micromamba, which will fetch it")


def _element(name: str, value: object) -> bytes:
    return bson.encode({name: value})[4:-1]


def find(collection: str, condition: object, rows: int = 1, **members: object) -> Step:
    """A query that must give that many documents."""
    command = {"find": collection, "filter": condition, "limit": rows, "singleBatch": True}
    # In BSON, this starts the last document of an array of that length.
    return Step(bson.encode(command | members), b"\0\3%d\0" % (rows - 1))


def update_each(
    collection: str, changes: Sequence[tuple[object, object]], **members: object
) -> Step:
    """Takes the condition and the change for each document."""
    command = {"update": collection, "updates": [{"q": q, "u": u} for q, u in changes]}
    return Step(bson.encode(command | members), _element("n", len(changes)))


def update(collection: str, name: str, change: object, **members: object) -> Step:
    return update_each(collection, [({"_id": name}, change)], **members)


def insert(collection: str, document: object, **members: object) -> Step:
    command = {"insert": collection, "documents": [document]}
    return Step(bson.encode(command | members), _element("n", 1))


class MongoDb:
    def __init__(self, lab: Lab) -> None:
        require_mongodb()
        self._folder, self._seconds, port = lab.new_folder(), lab.settings.seconds, free_port()
        command = [PROGRAMS / "mongod", "--bind_ip", HOST, "--port", port, "--nounixsocket"]
        command += ["--dbpath", self._folder, "--wiredTigerCacheSizeGB", 1]
        command += ["--setParameter", "diagnosticDataCollectionEnabled=false"]
        # No checkpoint falls inside a run, and no slow request is logged.
        command += ["--syncdelay", 3600, "--slowms", 60_000]
        self.process = Process(lab.settings.server_core, command, self._folder / "log")
        lab.callback(self.process.stop)
        self.process.wait_for_message("Waiting for connections")
        self._uri = f"mongodb://{HOST}:{port}"
        self.client: pymongo.MongoClient[Any] = pymongo.MongoClient(self._uri)
        lab.callback(self.client.close)
        self.name = f"MongoDB {self.client.server_info()['version']}"

    def drive(self, mix: Mix, keys: Keys) -> Load:
        plan = write_plan(self._folder, mix, keys, self._seconds)
        return apply_load(self.process, [MONGO_LOAD, "commands", self._uri, plan])
