"""Saves a store on a sharded MongoDB as one file, and makes the same store from that again."""

import gzip
from datetime import UTC, datetime

import bson
import pymongo

FILE = "documents.bson.gz"


def dump(uri, folder):
    with pymongo.MongoClient(uri) as client:
        database = client.get_default_database()
        sharding = client.config.collections.find_one(database.rows.full_name)
        chunks = client.config.chunks.find({"uuid": sharding["uuid"]}, sort=[("min", 1)])
        saved = {
            "key": sharding["key"],
            "chunks": [{"min": chunk["min"], "shard": chunk["shard"]} for chunk in chunks],
            "collections": {
                name: list(database[name].find()) for name in database.list_collection_names()
            },
        }
    (folder / FILE).write_bytes(gzip.compress(bson.encode(saved)))


def load(folder, database):
    """The leases are as if the sample's last server had been killed just now."""
    saved = bson.decode(gzip.decompress((folder / FILE).read_bytes()))
    admin, rows = database.client.admin, database.rows.full_name
    admin.command("shardCollection", rows, key=saved["key"])
    admin.command("configureCollectionBalancing", rows, enableAutoMerger=False)

    # Moving a chunk is far slower than splitting one, so each shard's run of chunks moves whole.
    chunks = saved["chunks"]
    runs = [it for n, it in enumerate(chunks) if n == 0 or it["shard"] != chunks[n - 1]["shard"]]
    for run in runs[1:]:
        admin.command("split", rows, middle=run["min"])
    for run in runs:
        admin.command("moveChunk", rows, find=run["min"], to=run["shard"], _waitForDelete=True)
    for chunk in chunks:
        if chunk not in runs:
            admin.command("split", rows, middle=chunk["min"])

    [leases] = [it for it in saved["collections"]["control"] if it["_id"] == "servers"]
    for server in leases["servers"]:
        server["until"] = datetime.now(UTC) + (server["until"] - leases["now"])
    for name, held in saved["collections"].items():
        database[name].insert_many(held)
