"""What a feature store does: fetching many entities at once."""

import json
import random
from collections.abc import Callable
from functools import partial

import numpy as np

from bench import items
from bench.contest import Side, compete
from bench.figures import Target, require
from bench.lab import Lab
from bench.servers.sheaf import Request, Sheaf
from bench.servers.valkey import Valkey, pipeline
from bench.workload import ANY_KEY, Keys, any_of

TABLE = "entities"
ENTITIES, BATCH = 100_000, 100
FEATURES = [f"f{index:02d}" for index in range(50)]


def batch_get(lab: Lab) -> None:
    """BatchGetItem of 100 entities of 50 features, beside 100 pipelined HMGET"""
    keys = Keys(lab.settings.scaled(ENTITIES))
    names = keys.names()
    # Of six digits each, so that every right reply has the same size.
    numbers = np.random.default_rng(0).integers(10**5, 10**6, size=(keys.count, len(FEATURES)))
    sheaf = Sheaf(lab, lab.settings.server_core)
    item = json.dumps({feature: {"N": "%d"} for feature in FEATURES})
    sheaf.put_all(TABLE, zip(names, items.formatted(item, numbers), strict=True))
    sheaf.compact()
    sheaf.warm(TABLE, names)

    def check(read: Callable[[list[str]], list[list[str]]], _batches: int) -> None:
        sample = random.Random(0).choices(range(keys.count), k=10 * BATCH)
        expected = numbers[sample].astype(str).tolist()
        require(read([names[index] for index in sample]) == expected, "a batch has wrong features")

    def request(batch: list[str]) -> Request:
        wanted = ",".join(FEATURES)
        return Request.of("BatchGetItem", f"{TABLE}/", Keys=batch, AttributesToGet=wanted)

    def read_sheaf(batch: list[str]) -> list[list[str]]:
        found = json.loads(sheaf.send(request(batch)).body)["Items"]
        return [[entity[feature]["N"] for feature in FEATURES] for entity in found]

    def in_valkey() -> Side:
        valkey = Valkey(lab)
        fields = items.formatted(" ".join(f"{feature} %d" for feature in FEATURES), numbers)
        valkey.run_all(f"HSET {name} {it}" for name, it in zip(names, fields, strict=True))

        def read(batch: list[str]) -> list[list[str]]:
            return [valkey.client.hmget(name, FEATURES) for name in batch]

        mix = any_of([pipeline([f"HMGET {ANY_KEY} {' '.join(FEATURES)}"] * BATCH)])
        return Side(valkey, mix, partial(check, read), f"with {BATCH} HMGET")

    size = len(sheaf.send(request(names[:1] * BATCH)).body)
    mix = any_of([sheaf.step(request([ANY_KEY] * BATCH), least_bytes=size)])
    work = f"BatchGetItem, {BATCH} entities of {len(FEATURES)} features"
    ours = Side(sheaf, mix, partial(check, read_sheaf))
    compete(lab, work, Target("at least", 1.5), keys, ours, in_valkey)
