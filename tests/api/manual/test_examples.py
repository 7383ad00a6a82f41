"""The programs in examples/ run as they say, and keep their promises under contention."""

import os
import random
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def output_of(endpoint, access_key):
    def run(name):
        command = [sys.executable, EXAMPLES / name, endpoint]
        environment = {**os.environ, "V3IO_ACCESS_KEY": access_key}
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    return run


@pytest.fixture
def rows(db, table_name):
    return db.table("bigdata", table_name)


@pytest.fixture
def files(rows):
    return runpy.run_path(str(EXAMPLES / "file_store.py"))["FileStore"](rows, "ann")


def test_the_ledger_runs(output_of):
    assert output_of("ledger.py") == [
        *["refused: checking holds only 10"] * 2,
        *(f"transfer {n} made" for n in (1, 2, 3)),
        "balances: {'checking': 10, 'savings': 90}",
        *(f"history {n}: 30 checking -> savings" for n in (1, 2, 3)),
    ]


def test_the_file_store_runs(output_of):
    assert output_of("file_store.py") == [
        "before: ['drafts/report.pdf', 'report.pdf']",
        "after: ['report.pdf']",
        "report.pdf is the draft: True",
    ]


def test_the_replica_runs(output_of):
    assert output_of("replica.py") == ["the replica equals the table: True"]


def test_the_ledgers_history_explains_its_balances(rows):
    example = runpy.run_path(str(EXAMPLES / "ledger.py"))
    ledger, balances = example["Ledger"](rows, "ann"), {"a": 50, "b:2": 50, "o'hara": 0}
    for account, cents in balances.items():
        ledger.open(account, cents)

    def transfer(seed):
        rng = random.Random(seed)
        try:
            return ledger.transfer(*rng.choices(list(balances), k=2), rng.randint(1, 40))
        except example["TransferRefused"]:
            return None

    with ThreadPoolExecutor(4) as pool:
        made = sorted(filter(None, pool.map(transfer, range(60))))
    assert [row["number"] for row in ledger.history()] == made == list(range(1, len(made) + 1))
    for row in ledger.history():
        assert balances[row["source"]] >= row["cents"]
        balances[row["source"]] -= row["cents"]
        balances[row["target"]] += row["cents"]
    assert made and ledger.balances() == balances


def test_the_file_store_keeps_any_bytes_under_any_name(files):
    sizes = {"empty": 0, "a": 65_536, "a:000000": 65_537, "a/b.c": 1, "largest": 8 * 1024 * 1024}
    stored = {name: random.Random(name).randbytes(size) for name, size in sizes.items()}
    for name, content in stored.items():
        files.write(name, b"longer" * 30_000)
        files.write(name, content)
    files.rename("a", "a")
    assert {name: files.read(name) for name in files.names()} == stored
    with pytest.raises(FileNotFoundError):
        files.rename("absent", "a")


def test_a_reader_of_the_file_store_never_sees_part_of_a_rename(files):
    versions = [bytes([n]) * (70_000 * (1 + n % 4)) for n in range(25)]
    files.write("live", versions[0])

    def publish():
        for version in versions[1:]:
            files.write("draft", version)
            files.rename("draft", "live")

    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(publish)
        while not publishing.done():
            assert files.read("live") in versions
        publishing.result()
    assert (files.names(), files.read("live")) == (["live"], versions[-1])
