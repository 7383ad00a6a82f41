"""Streams over plain HTTP, and writers whose records can be accounted for."""

import base64
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPException

from harness import Api

# Status, ErrorCode, ErrorMessage.
IN_USE = (409, -17, "ResourceInUseException")
NO_RESOURCE = (404, -2, "ResourceNotFoundException")
ILLEGAL_LOCATION = (400, -22, "IllegalLocationException")
NO_SUCH_SHARD = (400, -34, "ShardIDOutOfRangeException")
FEWER_SHARDS = (400, -22, "InvalidShardCountException")
NOT_STREAM = (400, -22, "ResourceNotStreamException")
BAD_MEMBER = (400, -22, "InvalidArgumentException")


def record(data, **members):
    return {"Data": base64.b64encode(data).decode(), **members}


def create(api, stream, shards=1, **members):
    reply = api.call("CreateStream", stream, ShardCount=shards, **members)
    assert (reply.status, reply.body) == (204, b"")


def append(api, stream, *data, **members):
    """Returns the shard and the number of each record."""
    reply = api.ok("PutRecords", stream, Records=[record(it, **members) for it in data])
    return [(entry["ShardId"], entry["SequenceNumber"]) for entry in reply["Records"]]


def seek(api, stream, shard=0, kind="EARLIEST", **members):
    return api.ok("Seek", stream, ShardId=shard, Type=kind, **members)["Location"]


def records_from(api, stream, shard, location, **members):
    """The records of every page."""
    records = []
    while True:
        page = api.ok("GetRecords", stream, ShardId=shard, Location=location, **members)
        records += page["Records"]
        location = page["NextLocation"]
        if page["RecordsBehindLatest"] == 0:
            return records


def data_of(records):
    return [base64.b64decode(it["Data"]) for it in records]


def read(api, stream, shard=0, kind="EARLIEST", **members):
    return data_of(records_from(api, stream, shard, seek(api, stream, shard, kind, **members)))


class Ledger:
    """Writers that append to both shards of a stream at once, and what each request was told."""

    SHARDS = (0, 1)
    PER_SHARD = 3

    def __init__(self, stream):
        self.stream = stream
        self.acknowledged = {}  # Each record's data, by its shard and number.
        self.refused = set()
        self.seen = {}  # The same as `acknowledged`, for what a reader was given meanwhile.
        self._requests = itertools.count()

    @contextmanager
    def writing(self, *servers):
        """A writer on each of these, and a reader on the last, until the block ends."""
        done = threading.Event()
        jobs = [(self._write, server) for server in servers] + [(self._follow(), servers[-1])]
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(self._repeat, step, server, done) for step, server in jobs]
            self._running = running
            try:
                yield
            finally:
                done.set()
        for job in running:
            job.result()

    def has_grown_to(self, count):
        for job in self._running:
            if job.done():
                job.result()
        return len(self.acknowledged) >= count

    @staticmethod
    def _repeat(step, server, done):
        while not done.is_set():
            try:
                with closing(Api(server.url)) as api:
                    while not done.is_set():
                        step(api)
            except (OSError, HTTPException):
                done.wait(0.02)

    def _write(self, api):
        request = next(self._requests)
        sent = [(n % 2, json.dumps([request, n // 2]).encode()) for n in range(2 * self.PER_SHARD)]
        reply = api.call("PutRecords", self.stream, Records=[record(d, ShardId=s) for s, d in sent])
        if reply.status == 503:
            self.refused.add(request)
        elif reply.status != 200:
            assert reply.json["OutcomeUnknown"], reply.body
        else:
            for (shard, data), entry in zip(sent, reply.json["Records"], strict=True):
                assert self.acknowledged.setdefault((shard, entry["SequenceNumber"]), data) == data

    def _follow(self):
        """One location serves through every restart."""
        location = None

        def step(api):
            nonlocal location
            if location is None:
                reply = api.call("Seek", self.stream, ShardId=0, Type="EARLIEST")
                location = reply.json.get("Location")
                return
            reply = api.call("GetRecords", self.stream, ShardId=0, Location=location)
            if reply.status != 503:
                assert reply.status == 200, reply.body
                records, location = reply.json["Records"], reply.json["NextLocation"]
                for it, data in zip(records, data_of(records), strict=True):
                    assert it["SequenceNumber"] == len(self.seen) + 1
                    self.seen[0, it["SequenceNumber"]] = data

        return step

    def verify(self, api):
        stored, requests = {}, []
        for shard in self.SHARDS:
            records = records_from(api, self.stream, shard, seek(api, self.stream, shard))
            assert [it["SequenceNumber"] for it in records] == list(range(1, len(records) + 1))
            arrivals = [(it["ArrivalTimeSec"], it["ArrivalTimeNSec"]) for it in records]
            assert arrivals == sorted(arrivals)
            data = data_of(records)
            stored |= {(shard, number): it for number, it in enumerate(data, 1)}
            parts = [json.loads(it) for it in data]
            order = [request for request, _ in parts[:: self.PER_SHARD]]
            assert parts == [[request, n] for request in order for n in range(self.PER_SHARD)]
            requests.append(sorted(order))
        assert requests[0] == requests[1] == sorted(set(requests[0]) - self.refused)
        assert self.acknowledged and self.acknowledged.items() <= stored.items()
        assert self.seen and self.seen.items() <= stored.items()
