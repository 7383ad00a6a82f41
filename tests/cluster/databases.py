"""Empty stores on a cluster. Setting one up takes seconds, so they are emptied and used again."""

import itertools

import pymongo

FENCES = {"_id": {"$gte": "#", "$lt": "$"}}
GUARDS = {"_id": {"$gte": "!", "$lt": "#"}}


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
        if sessions := self.of(uri).rows.distinct("session", FENCES):
            self.client.admin.command("killSessions", [{"id": it} for it in sessions])
        self.of(uri).control.update_one({"_id": "servers"}, {"$set": {"members": []}})

    def give_back(self, uri):
        """Its servers must have ended."""
        self.end_leases(uri)
        self.of(uri).rows.delete_many({})
        self.of(uri).control.delete_one({"_id": "servers"})
        self._free.append(uri)

    def beats(self, uri):
        """How many heartbeats its servers have sent."""
        return self.of(uri).control.find_one("servers")["beats"]

    def stored_bytes(self, uri):
        total = {"$group": {"_id": None, "bytes": {"$sum": {"$bsonSize": "$$ROOT"}}}}
        return sum(result["bytes"] for result in self.of(uri).rows.aggregate([total]))
