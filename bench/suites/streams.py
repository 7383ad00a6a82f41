"""Appending to streams and reading them, beside Valkey's streams."""

import base64
import json
import random
from collections.abc import Callable
from functools import partial

from bench.contest import Side, adds_up, compete
from bench.figures import Target, require
from bench.lab import Lab
from bench.servers.sheaf import Request, Sheaf
from bench.servers.valkey import Valkey, pipeline
from bench.workload import Keys, any_of

STREAM = "events"
SHARDS, BATCH, RECORD_BYTES = 16, 100, 200
STORED_RECORDS, STARTS = 1_000_000, 5000
# As long as the ids that Valkey gives out.
VALKEY_ID = "1700000000000-{}"


def noise(chooser: random.Random, count: int) -> list[str]:
    """Records that do not compress."""
    sizes = [RECORD_BYTES * 3 // 4] * count
    return [base64.urlsafe_b64encode(chooser.randbytes(size)).decode() for size in sizes]


def with_stream(lab: Lab) -> Sheaf:
    sheaf = Sheaf(lab, lab.settings.server_core)
    sheaf.send(Request.of("CreateStream", STREAM, ShardCount=SHARDS), allowed=(204,))
    return sheaf


def appending(shard: int, records: list[str]) -> Request:
    entries = [{"Data": base64.b64encode(it.encode()).decode(), "ShardId": shard} for it in records]
    return Request.of("PutRecords", STREAM, Records=entries)


def put_records(lab: Lab) -> None:
    """PutRecords of 100 records of 200 bytes, beside 100 pipelined XADD"""
    chooser = random.Random(0)
    batches = [(shard, noise(chooser, BATCH)) for shard in [*range(SHARDS)] * 4]
    with lab.inner() as inner:
        sheaf = with_stream(inner)

        def batches_in_sheaf() -> int:
            shards = sheaf.scan(STREAM, AttributesToGet="__last_sequence_num").items
            return sum(int(shard["__last_sequence_num"]["N"]) for shard in shards) // BATCH

        def in_valkey() -> Side:
            valkey = Valkey(inner)
            mix = any_of(
                pipeline([f"XADD {shard} * d {record}" for record in records])
                for shard, records in batches
            )
            check = adds_up(lambda: sum(map(valkey.client.xlen, map(str, range(SHARDS)))) // BATCH)
            return Side(valkey, mix, check, f"with {BATCH} XADD")

        mix = any_of(sheaf.step(appending(*batch), '"FailedRecordCount":0') for batch in batches)
        work = f"PutRecords, {BATCH} records of {RECORD_BYTES} bytes"
        ours = Side(sheaf, mix, adds_up(batches_in_sheaf))
        compete(inner, work, Target("at least", 1), Keys(1), ours, in_valkey)


def get_records(lab: Lab) -> None:
    """GetRecords of 100 records of 200 bytes, beside XRANGE"""
    chooser = random.Random(0)
    per_shard = (lab.settings.scaled(STORED_RECORDS) // SHARDS // BATCH + 1) * BATCH
    shards = [noise(chooser, per_shard) for _ in range(SHARDS)]
    # Each is a shard, and the number of a record with enough after it.
    starts = [
        (chooser.randrange(SHARDS), chooser.randint(1, per_shard - BATCH + 1))
        for _ in range(lab.settings.scaled(STARTS))
    ]
    sheaf = with_stream(lab)
    for first in range(0, per_shard, BATCH):
        for shard, records in enumerate(shards):
            sheaf.send(appending(shard, records[first : first + BATCH]))
    sheaf.compact()

    def check(read: Callable[[int, int], list[str]], _pages: int) -> None:
        for shard, first in starts[:20]:
            expected = shards[shard][first - 1 : first - 1 + BATCH]
            require(read(shard, first) == expected, "a page has the wrong records")

    def request(shard: int, first: int) -> Request:
        url = f"{STREAM}/{shard}"
        found = json.loads(
            sheaf.call("Seek", url, Type="SEQUENCE", StartingSequenceNumber=first).body
        )
        return Request.of("GetRecords", url, Location=found["Location"], Limit=BATCH)

    def read_sheaf(shard: int, first: int) -> list[str]:
        records = json.loads(sheaf.send(request(shard, first)).body)["Records"]
        return [base64.b64decode(record["Data"]).decode() for record in records]

    def in_valkey() -> Side:
        valkey = Valkey(lab)
        valkey.run_all(
            f"XADD {shard} {VALKEY_ID.format(number)} d {record}"
            for shard, records in enumerate(shards)
            for number, record in enumerate(records, 1)
        )

        def read(shard: int, first: int) -> list[str]:
            entries = valkey.client.xrange(str(shard), VALKEY_ID.format(first), count=BATCH)
            return [fields["d"] for _, fields in entries]

        mix = any_of(
            pipeline([f"XRANGE {shard} {VALKEY_ID.format(first)} + COUNT {BATCH}"])
            for shard, first in starts
        )
        return Side(valkey, mix, partial(check, read), "with XRANGE")

    least_bytes = BATCH * RECORD_BYTES * 4 // 3
    mix = any_of(sheaf.step(request(*start), least_bytes=least_bytes) for start in starts)
    work = f"GetRecords, {BATCH} records of {RECORD_BYTES} bytes"
    ours = Side(sheaf, mix, partial(check, read_sheaf))
    compete(lab, work, Target("at least", 1), Keys(1), ours, in_valkey)
