"""Concurrent histories are strictly serializable. tests/history records and checks them."""

import json
import subprocess

import pytest
from harness import build_history_checker, rounds

SCOPES = pytest.mark.parametrize("cross_group", [False, True], ids=["one-group", "cross-group"])
SINGLE_ITEMS = [f"plain {kind}: committed" for kind in ["Put", "Update", "Delete", "Get", "Scan"]]


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return build_history_checker(tmp_path_factory.mktemp("history"))


@pytest.fixture
def check_histories(checker, start_server, tmp_path):
    def check(cross_group, histories, fault=None, dynamodb=False):
        server = start_server("--threads", 4, fault=fault)
        flags = {
            "container": f"{server.url}/bigdata",
            "directory": "histories",
            "rounds": histories,
            "cross-group": cross_group,
            "dynamodb": dynamodb,
            "drawing": tmp_path / "history.html",
        }
        command = [checker, *(f"-{name}={value}" for name, value in flags.items())]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600)
        return json.loads(done.stdout)

    return check


@SCOPES
def test_histories_are_strictly_serializable(check_histories, cross_group, tmp_path):
    summary = check_histories(cross_group, histories=rounds(10))
    assert summary["Serializable"], f"see {tmp_path / 'history.html'}"
    # A server that refused everything would be serializable too.
    assert set(summary["Counts"]) >= {
        *SINGLE_ITEMS,
        "transaction: committed",
        "transaction: condition false",
        "transaction: no source",
        "guarded transaction: committed",
        "guarded transaction: stale",
    }


@SCOPES
@pytest.mark.embedded
def test_the_check_fails_without_the_group_lock(check_histories, cross_group):
    # It stops at the first illegal history. The many rounds are for a machine with one free core.
    assert not check_histories(cross_group, histories=500, fault="no-group-lock")["Serializable"]


def test_histories_of_the_dynamodb_api_are_strictly_serializable(check_histories, tmp_path):
    summary = check_histories(cross_group=True, histories=rounds(10), dynamodb=True)
    assert summary["Serializable"], f"see {tmp_path / 'history.html'}"
    transactions = ["transaction: committed", "transaction: condition false"]
    assert set(summary["Counts"]) >= {*SINGLE_ITEMS, *transactions, "plain Put: condition false"}


@pytest.mark.embedded
def test_the_check_of_the_dynamodb_api_fails_without_the_group_lock(check_histories):
    summary = check_histories(False, histories=500, fault="no-group-lock", dynamodb=True)
    assert not summary["Serializable"]
