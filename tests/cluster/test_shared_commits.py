"""Requests share MongoDB's transactions, and each still gets its own answer."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest
import wire
from harness import Api
from row_groups import (
    attempt,
    concurrently,
    contents,
    eventually,
    fill,
    meanwhile,
    put,
    scan,
    update,
)
from wire import MIB

from tests.cluster.wire_proxy import COMMIT, WireProxy

T = "/bigdata/t/"
CLIENTS = 24
INCREMENT = {"UpdateExpression": "n = n + 1"}


@pytest.fixture
def proxy(cluster):
    with WireProxy(cluster.router) as proxy:
        yield proxy


@pytest.fixture
def api(cluster, store, proxy, serve):
    """Each client has an item. Commits are slow, so that requests gather behind them."""
    api = Api(serve(store.replace(cluster.router.address, proxy.address)).url)
    wire.write(api, T)
    fill(api, T, {f"k{n}": {"n": 0} for n in range(CLIENTS)})
    proxy.delays[COMMIT] = 0.03
    return api


def by_all(api, step, times=1):
    """What step(api, name) gave each client."""

    def client(name):
        return lambda own: [step(own, name) for _ in range(times)]

    return concurrently(api, *(client(f"k{n}") for n in range(CLIENTS)))


def increment(api, name):
    return api.call("UpdateItem", T + name, **INCREMENT).status


def counts(api):
    return [wire.get(api, f"{T}k{n}")["n"] for n in range(CLIENTS)]


def test_writes_reads_and_transactions_with_tokens_share_commits(api, cluster):
    tokens = iter(range(1000))

    def with_token(own, name):
        token = str(next(tokens))
        return attempt(own, T, update(name, "n = n + 1"), IdempotencyToken=token).status

    def read(own, name):
        return own.call("GetItem", T + name).status

    for step in (increment, with_token, read):
        before = cluster.commits()
        assert by_all(api, step, 10) == [[200] * 10] * CLIENTS
        commits = cluster.commits() - before
        assert commits.total() < CLIENTS * 10 / 2
        assert step is with_token or commits.keys() <= {"singleShard", "readOnly"}
    assert counts(api) == [20] * CLIENTS


def test_a_request_that_fails_or_is_large_leaves_its_neighbours_alone(api):
    fill(api, T, {f"k4.{row}": {"n": 0} for row in range(2000)})
    odd_ones = {
        "k0": ([update("k0", "n = 9"), put("k0.a", ConditionExpression="n == 9")], 400),
        "k1": ([update("k1", "n = 9"), update("k1", "n = n + 'text'")], 400),
        "k2": ([update("k2", "n = n + 1"), put("k2.a", {"b": "x" * 5 * MIB})], 200),
        "k3": ([update("k3", "n = 9; a = init_array(5000000, 'double', 1)")], 400),
        "k4": ([scan("k4", FilterExpression="n < 0"), update("k4", "n = n + 1")], 200),
    }

    def step(own, name):
        operations, status = odd_ones.get(name, ([update(name, "n = n + 1")], 200))
        reply = attempt(own, T, *operations)
        assert reply.status == status, reply.body

    by_all(api, step, 4)
    assert counts(api) == [0, 0, 4, 0] + [4] * (CLIENTS - 4)
    assert [name for name in contents(api, T, "n") if name.endswith(".a")] == ["k2.a"]


def test_a_delete_outside_the_named_groups_takes_one_attempt(api, databases, store, proxy):
    """A file's row in the inode index is such a row."""
    wire.write(api, T + "file", b"body")
    sent = []
    proxy.hold(lambda name, message: sent.append((name, message)))
    wire.delete(api, T + "file")
    own = [name for name, message in sent if b"file." in message and b"autocommit" in message]
    assert own == [b"find", b"update", b"delete"]
    assert not databases.of(store).rows.find_one({"_id": {"$regex": "^05"}})


def test_a_group_that_another_server_holds_delays_no_other(api, databases, store):
    rows = databases.of(store).rows
    guard = rows.find_one({"_id": {"$regex": r"^!02.*k0\.$"}}, ["s", "g"])
    answered = []

    def step(own, name):
        answered.append((name, increment(own, name)))

    with databases.client.start_session() as session, ThreadPoolExecutor() as pool:
        session.start_transaction()
        rows.update_one(guard, {"$inc": {"t": 1}}, session=session)
        clients = pool.submit(by_all, api, step, 3)
        eventually(lambda: sum(name != "k0" for name, _ in answered) == 3 * (CLIENTS - 1))
        assert ("k0", 200) not in answered
        session.abort_transaction()
        clients.result()
    assert {status for name, status in answered if name != "k0"} == {200}
    assert counts(api) == [Counter(answered)["k0", 200]] + [3] * (CLIENTS - 1)


def test_an_unknown_outcome_reaches_each_request_and_none_is_repeated(api, proxy):
    proxy.refuses.add(COMMIT)
    replies = by_all(api, lambda own, name: own.call("UpdateItem", T + name, **INCREMENT), 3)
    proxy.refuses.clear()
    assert all(reply.json["OutcomeUnknown"] for own in replies for reply in own)
    assert by_all(api, increment) == [[200]] * CLIENTS
    assert counts(api) == [1] * CLIENTS


def write_arrays(api, mebibytes):
    expression = f"a = init_array({MIB // 8}, 'double', 1)"
    return attempt(api, T, *(update(f"k0.{n}", expression) for n in range(mebibytes)))


def test_what_the_cache_cannot_hold_is_refused_before_it_is_sent(api, cluster, proxy):
    sent = []
    proxy.hold(lambda _, message: sent.append(len(message)))
    with cluster.parameter("wiredTigerEngineRuntimeConfig", "cache_size=256M", "cache_size=1G"):
        reply = write_arrays(api, 18)
        assert reply.status == 413 and max(sent) < MIB
        assert b"limit is 17895697" in reply.body and b"wiredTigerCacheSizeGB" in reply.body
        assert wire.get(api, T + "k0.0") is None
        assert write_arrays(api, 17).status == 200


def test_a_cache_that_cannot_be_measured_counts_as_a_gibibyte(api, proxy):
    """The requests that queue for the same group are not refused with it."""
    proxy.refuses.add(b"\0shards\0")
    neighbours = [lambda own, _: increment(own, "k0")] * 3
    reply, *statuses = meanwhile(api, lambda own: write_arrays(own, 69), *neighbours)
    assert Counter(chain(*statuses)) == {200: counts(api)[0]}
    assert reply.status == 413
    assert b"limit is 71582788" in reply.body and b"clusterMonitor" in reply.body
