"""Empty stores on a cluster. Setting one up takes seconds, so they are emptied and used again."""

import itertools
from datetime import UTC, datetime, timedelta

import pymongo


class Databases:
    def __init__(self, uri):
        self.uri = uri
        self.client = pymongo.MongoClient(uri)
        self._numbers = itertools.count()
        self._free = []

    def new(self):
        """The URI of a database that does not exist yet."""
        return f"{self.uri}/store{next(self._numbers)}"

    def take(self):
        return self._free.pop() if self._free else self.new()

    def of(self, uri):
        return self.client[uri.rpartition("/")[2]]

    def end_leases(self, uri):
        """Its servers must have ended. This only spares the next one some seconds of waiting."""
        ended = {"members.$[].until": datetime.now(UTC) - timedelta(seconds=1)}
        self.of(uri).control.update_one({"_id": "servers"}, {"$set": ended})

    def give_back(self, uri):
        """Its servers must have ended."""
        for server in (self.of(uri).control.find_one("servers") or {}).get("members", []):
            if sessions := [{"id": it} for it in server["sessions"]]:
                self.client.admin.command("killSessions", sessions)
        self.of(uri).rows.delete_many({})
        self.of(uri).control.delete_one({"_id": "servers"})
        self._free.append(uri)

    def stored_bytes(self, uri):
        total = {"$group": {"_id": None, "bytes": {"$sum": {"$bsonSize": "$$ROOT"}}}}
        return sum(result["bytes"] for result in self.of(uri).rows.aggregate([total]))
