"""YCSB's records, and its operations on them in Sheaf, PostgreSQL and MongoDB."""

import base64
import hashlib
from typing import Protocol

from bench.contest import Server
from bench.lab import Lab
from bench.report import say
from bench.servers import mongodb
from bench.servers.postgres import Postgres
from bench.servers.sheaf import MEMORY_MIB, Request, Sheaf
from bench.workload import ANY_KEY, GROUP, KEY, SERIAL, Keys, Step

TABLE = "usertable"
FIELDS = [f"field{index}" for index in range(10)]
FIELD_BYTES = 100
RECORD_BYTES = len(FIELDS) * FIELD_BYTES

# A new record lands just after a random one of the loaded records, in its group.
NEW_NAME = f"{ANY_KEY}-{SERIAL}"
GROUP_END = f"{GROUP}/"  # The character that follows a period.

Record = dict[str, str]


def record_of(name: str) -> Record:
    """Random text, which compression cannot shorten."""
    noise = hashlib.shake_128(name.encode()).digest(RECORD_BYTES * 3 // 4)
    text = base64.b64encode(noise).decode()
    starts = range(0, RECORD_BYTES, FIELD_BYTES)
    return {field: text[at : at + FIELD_BYTES] for field, at in zip(FIELDS, starts, strict=True)}


class Records(Protocol):
    """A loaded table. Its steps act on the load generator's key."""

    @property
    def server(self) -> Server: ...
    def read(self) -> Step: ...
    def update(self, field: str, text: str) -> Step: ...
    def insert(self, record: Record) -> Step: ...
    def scan(self, rows: int) -> Step: ...
    def fetch(self, name: str) -> Record: ...
    def count(self) -> int: ...


class InSheaf:
    def __init__(self, lab: Lab, keys: Keys, memory_mib: int = MEMORY_MIB) -> None:
        self.server = Sheaf(lab, lab.settings.server_core, memory_mib=memory_mib)
        names = keys.names()
        self.server.put_all(TABLE, ((name, self._item(record_of(name))) for name in names))
        self.server.compact()
        fitting = (memory_mib << 20) // RECORD_BYTES
        if keys.count <= fitting:
            self.server.warm_ranges(TABLE)
        self.server.warm(TABLE, names[:fitting])

    @staticmethod
    def _item(record: Record) -> str:
        return "{" + ",".join(f'"{name}":{{"S":"{text}"}}' for name, text in record.items()) + "}"

    def read(self) -> Step:
        return self.server.step(Request.of("GetItem", f"{TABLE}/{KEY}"), least_bytes=RECORD_BYTES)

    def update(self, field: str, text: str) -> Step:
        members = {"UpdateExpression": f"{field} = :v", "ExpressionValues": {":v": {"S": text}}}
        return self.server.step(Request.of("UpdateItem", f"{TABLE}/{KEY}", **members))

    def insert(self, record: Record) -> Step:
        body = f'{{"Item":{self._item(record)},"UpdateMode":"CreateNewItemOnly"}}'
        return self.server.step(Request("PutItem", f"{TABLE}/{NEW_NAME}", body))

    def scan(self, rows: int) -> Step:
        return self.server.range_step(TABLE, rows)

    def fetch(self, name: str) -> Record:
        return {field: value["S"] for field, value in self.server.item(TABLE, name).items()}

    def count(self) -> int:
        return len(self.server.scan(TABLE, AttributesToGet="__name").items)


class InPostgres:
    """A column for each field, as in YCSB's own schema."""

    def __init__(self, lab: Lab, keys: Keys, memory_mib: int = MEMORY_MIB) -> None:
        self.server = Postgres(lab, lab.settings.server_core, memory_mib)
        columns = ", ".join(["name text PRIMARY KEY", *(f"{field} text" for field in FIELDS)])
        rows = ("\t".join([name, *record_of(name).values()]) for name in keys.names())
        # Full pages let more of a table that is too large, and only read, into the buffers.
        fits = keys.count * RECORD_BYTES <= memory_mib << 20
        self.server.load(TABLE, columns, rows, fill_factor=85 if fits else 100)

    def read(self) -> Step:
        return self.server.step(f"SELECT * FROM {TABLE} WHERE name = $1", "SELECT 1", KEY)

    def update(self, field: str, text: str) -> Step:
        statement = f"UPDATE {TABLE} SET {field} = $2 WHERE name = $1"
        return self.server.step(statement, "UPDATE 1", KEY, text)

    def insert(self, record: Record) -> Step:
        places = ", ".join(f"${place + 1}" for place in range(1 + len(record)))
        statement = f"INSERT INTO {TABLE} VALUES ({places})"
        return self.server.step(statement, "INSERT 0 1", NEW_NAME, *record.values())

    def scan(self, rows: int) -> Step:
        statement = f"SELECT * FROM {TABLE} WHERE name >= $1 AND name < $2 ORDER BY name LIMIT $3"
        return self.server.step(statement, f"SELECT {rows}", KEY, GROUP_END, rows)

    def fetch(self, name: str) -> Record:
        found = self.server.connection.execute(f"SELECT * FROM {TABLE} WHERE name = %s", [name])
        return dict(zip(FIELDS, found.fetchone()[1:], strict=True))

    def count(self) -> int:
        return int(self.server.row(f"SELECT count(*) FROM {TABLE}")[0])


class InMongoDb:
    def __init__(self, lab: Lab, keys: Keys) -> None:
        self.server = mongodb.MongoDb(lab)
        self._collection = self.server.client[mongodb.DATABASE][TABLE]
        say(f"loading MongoDB's collection {TABLE}")
        self._collection.insert_many({"_id": name, **record_of(name)} for name in keys.names())
        self.server.client.admin.command("fsync")
        self.server.process.settle()

    def read(self) -> Step:
        return mongodb.find(TABLE, {"_id": KEY})

    def update(self, field: str, text: str) -> Step:
        return mongodb.update(TABLE, KEY, {"$set": {field: text}}, writeConcern=mongodb.JOURNALLED)

    def insert(self, record: Record) -> Step:
        return mongodb.insert(TABLE, {"_id": NEW_NAME, **record}, writeConcern=mongodb.JOURNALLED)

    def scan(self, rows: int) -> Step:
        return mongodb.find(TABLE, {"_id": {"$gte": KEY, "$lt": GROUP_END}}, rows, sort={"_id": 1})

    def fetch(self, name: str) -> Record:
        return dict(self._collection.find_one(name, {"_id": False}) or {})

    def count(self) -> int:
        return self._collection.count_documents({})
