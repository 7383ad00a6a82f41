"""Feast, reading through sheafdb's online store and through its own Redis store."""

import json
from pathlib import Path
from typing import Any

from bench.figures import Target
from bench.lab import Lab
from bench.processes import run
from bench.report import duration, number
from bench.servers.sheaf import Sheaf
from bench.servers.valkey import Valkey

ROOT = Path(__file__).resolve().parents[2]
# Feast needs other versions of packages than the rest of the benchmark.
PYTHON = ROOT / "build" / "venv-aws" / "bin" / "python"
ENTITIES = 20_000
READS = ("Feast: 100 entities, 50 features", "Store", "A call")
WRITES = ("Feast: writing 50 features", "Rows/s")


def feast(lab: Lab) -> None:
    """Feast's get_online_features for 100 entities of 50 features, beside its Redis store"""
    sheaf = Sheaf(lab, lab.settings.server_core)
    ours = {"endpoint": sheaf.url, "access_key": sheaf.access_key}
    stores: dict[str, Any] = {sheaf.name: {"type": "sheafdb.feast.SheafOnlineStore", **ours}}
    if not lab.settings.is_alone:
        valkey = Valkey(lab)
        redis = {"type": "redis", "connection_string": valkey.feast_address}
        stores[f"{valkey.name}, redis-py"] = redis
        stores[f"{valkey.name}, GLIDE"] = redis | {"client": "glide"}
    plan = {
        "stores": stores,
        "folder": str(lab.new_folder()),
        "entities": lab.settings.scaled(ENTITIES),
        "rounds": lab.settings.rounds,
        "seconds": lab.settings.seconds,
    }
    printed = run([PYTHON, "-m", "bench.feast_client"], input=json.dumps(plan), cwd=ROOT)
    results: dict[str, dict[str, float]] = json.loads(printed.splitlines()[-1])

    for store, seconds in results.pop("write").items():
        lab.report.add_row(WRITES, store, number(1 / seconds))
    for work, times in results.items():
        for store, seconds in times.items():
            lab.report.add_row(READS, work, store, duration(seconds))
        own = times.pop(sheaf.name)
        if times:
            peer, theirs = min(times.items(), key=lambda named: named[1])
            lab.report.add_target(
                f"Feast, 100 entities of 50 features in {work}",
                duration(own),
                f"{peer}: {duration(theirs)}",
                theirs / own,
                Target("at least", 1.2),
            )
