"""YCSB's mixes beside PostgreSQL and MongoDB, and its records in more bulk than memory holds."""

import math
import random
from collections.abc import Callable
from functools import partial

from bench.contest import Side, compete
from bench.figures import Target, require
from bench.lab import Lab
from bench.records import FIELDS, RECORD_BYTES, InMongoDb, InPostgres, InSheaf, Records, record_of
from bench.report import megabytes
from bench.workload import Keys, Mix, any_of

GROUPS, ROWS_PER_GROUP = 200, 1000
LONGEST_SCAN = 100
INSERTS = 0.05
SMALL_MEMORY_MIB = 128
SAMPLED_KEYS = 300

WRITTEN = [record_of(f"written {index}") for index in range(100)]
UPDATES = [(field, text) for record in WRITTEN for field, text in record.items()]


def _changed_fields(records: Records, keys: Keys) -> set[tuple[str, str]]:
    """Of a sample of the records."""
    changed = set()
    for name in map(keys.name, random.Random(0).choices(range(keys.count), k=SAMPLED_KEYS)):
        found = records.fetch(name)
        require(sorted(found) == FIELDS, f"{records.server.name} gave {name} the wrong fields")
        changed |= found.items() - record_of(name).items()
    return changed


def _checker(records: Records, keys: Keys, updates: float, inserts: float) -> Callable[[int], None]:
    """Takes the shares of the operations that update and insert."""
    name = records.server.name
    fields_before, count_before = _changed_fields(records, keys), records.count() if inserts else 0

    def check(operations: int) -> None:
        fields = _changed_fields(records, keys)
        require(fields <= set(UPDATES), f"{name} holds text that was never written")
        # Some half of Zipfian draws fall evenly on all keys, so this many must meet the sample.
        if operations * updates * SAMPLED_KEYS > 100 * keys.count or not updates:
            require((fields != fields_before) == bool(updates), f"{name} changed the wrong records")
        if inserts:
            added, expected = records.count() - count_before, operations * inserts
            require(
                abs(added - expected) <= 5 * math.sqrt(expected),
                f"about {expected:,.0f} inserts added {added:,} records to {name}",
            )

    return check


def _run(
    lab: Lab, work: str, mix_of: Callable[[Records], Mix], updates: float = 0, inserts: float = 0
) -> None:
    keys = Keys(lab.settings.scaled(GROUPS) * ROWS_PER_GROUP, ROWS_PER_GROUP, is_zipfian=True)

    def side(make: Callable[[Lab, Keys], Records]) -> Side:
        records = lab.shared(make, keys)
        return Side(records.server, mix_of(records), _checker(records, keys, updates, inserts))

    drawn = keys.range_starts(LONGEST_SCAN) if inserts else keys
    peers = partial(side, InPostgres), partial(side, InMongoDb)
    compete(lab, f"YCSB {work}", Target("at least", 3), drawn, side(InSheaf), *peers)


def _run_updates(lab: Lab, work: str, share: float, reads_first: bool = False) -> None:
    def mix_of(records: Records) -> Mix:
        read = [records.read()]
        updates = (records.update(field, text) for field, text in UPDATES)
        return any_of(read, 1 - share) + any_of(updates, share, first=read if reads_first else [])

    _run(lab, work, mix_of, updates=share)


def ycsb_a(lab: Lab) -> None:
    """half reads, and half updates of one field"""
    _run_updates(lab, "A, 50% updates", 0.5)


def ycsb_b(lab: Lab) -> None:
    """95% reads and 5% updates"""
    _run_updates(lab, "B, 5% updates", 0.05)


def ycsb_c(lab: Lab) -> None:
    """only reads"""
    _run(lab, "C, reads", lambda records: any_of([records.read()]))


def ycsb_e(lab: Lab) -> None:
    """95% scans of 1 to 100 rows, and 5% inserts"""

    def mix_of(records: Records) -> Mix:
        scans = map(records.scan, range(1, LONGEST_SCAN + 1))
        return any_of(scans, 1 - INSERTS) + any_of(map(records.insert, WRITTEN), INSERTS)

    _run(lab, "E, short scans", mix_of, inserts=INSERTS)


def ycsb_f(lab: Lab) -> None:
    """half reads, and half reads that are followed by an update"""
    _run_updates(lab, "F, read-modify-write", 0.5, reads_first=True)


def beyond_memory(lab: Lab) -> None:
    """GetItem on data ten times --memory, beside PostgreSQL with as much buffer memory"""
    keys = Keys(lab.settings.scaled(10 * (SMALL_MEMORY_MIB << 20) // RECORD_BYTES))

    def side(make: type[InSheaf | InPostgres]) -> Side:
        records = make(lab, keys, SMALL_MEMORY_MIB)
        mix, check = any_of([records.read()]), _checker(records, keys, 0, 0)
        return Side(records.server, mix, check, files=records.server.files)

    work = f"GetItem on {megabytes(keys.count * RECORD_BYTES)}, with {SMALL_MEMORY_MIB} MiB"
    compete(lab, work, Target("at least", 2), keys, side(InSheaf), partial(side, InPostgres))
