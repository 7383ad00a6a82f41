"""A feed that two servers write and read, while commits come late and parts of the cluster fail."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import wire
from checks import assert_whole, run
from feeds import Follower, assert_nothing_lost, busy
from harness import Api
from metrics import metric
from row_groups import eventually, fill

from tests.cluster.wire_proxy import BEAT, WireProxy
from tests.upgrade.sample import backup_of

T = "/bigdata/t/"
FEED_OF_FIRST_CONTAINER = b"2200000100000"  # As a command spells the start of its keys.


def keys_of(follower):
    return [change["Key"] for change in follower.changes]


def test_a_follower_misses_nothing_through_a_kill_and_a_failover(cluster, store, serve):
    servers = [serve(store), serve(store)]
    Api(servers[0].url).ok("SetTable", T, Changes="both")
    follower = Follower(T)

    def await_progress():
        written, followed = len(acknowledged) + 20, len(follower.changes) + 20
        eventually(lambda: len(acknowledged) > written and len(follower.changes) > followed)

    with busy(T, servers, follower) as acknowledged:
        await_progress()
        servers[1].kill()
        servers[1].start()
        await_progress()
        primary = cluster.shards[0].primary()
        primary.kill()
        cluster.shards[0].primary()
        primary.start()
        await_progress()
    # A commit whose outcome was unknown has ended once the gate has closed.
    api = Api(servers[0].url)
    eventually(lambda: api.call("SetTable", "/bigdata/other/", TimeToLive=0).status == 200)
    assert_nothing_lost(api, follower, acknowledged)
    assert_whole(servers[0])


@pytest.mark.parametrize("falls_silent", [False, True])
def test_a_slow_commit_with_an_early_stamp_is_not_passed_over(cluster, store, serve, falls_silent):
    """It lands before readers go on, or its server is fenced first and it never does."""
    with WireProxy(cluster.router) as proxy, ThreadPoolExecutor() as pool:
        slow_server = serve(store.replace(cluster.router.address, proxy.address))
        api = Api(serve(store).url)
        api.ok("SetTable", T, Changes="both")
        wire.put(Api(slow_server.url), T + "first")
        follower = Follower(T).catch_up(api)

        proxy.hold(proxy.is_commit_of_a_write)
        slow = pool.submit(Api(slow_server.url).call, "PutItem", T + "slow")
        eventually(lambda: proxy.held)
        wire.put(api, T + "quick")
        assert not follower.step(api, Wait=0.6) and keys_of(follower) == ["first"]
        if falls_silent:
            proxy.hold(lambda name, sent: name == BEAT or proxy.is_commit_of_a_write(name, sent))
            follower.step(api, Wait=50)
            assert keys_of(follower) == ["first", "quick"]
        proxy.release()
        has_landed = slow.result().status == 200
        follower.assert_has_all(api)
        assert has_landed == ("slow" in follower.rows) != falls_silent
        assert slow_server.stop() == 0


def test_a_reader_is_woken_by_another_server_and_does_not_poll(cluster, store, serve):
    with WireProxy(cluster.router) as proxy, ThreadPoolExecutor() as pool:
        reading = serve(store.replace(cluster.router.address, proxy.address))
        writer, api = Api(serve(store).url), Api(reading.url)
        writer.ok("SetTable", T, Changes="both")
        wire.put(writer, T + "first")
        follower = Follower(T).catch_up(api)
        waiting = pool.submit(follower.step, Api(reading.url), Wait=50)
        eventually(lambda: metric(api, "sheaf_requests_waiting") == 1)

        sent = []
        proxy.hold(lambda _, message: sent.append(message))

        def has_read_changes():
            return any(FEED_OF_FIRST_CONTAINER in message for message in list(sent))

        def has_quiet_beats():
            sent.clear()
            eventually(lambda: sum(BEAT in message for message in list(sent)) > 4)
            return not has_read_changes()

        eventually(has_quiet_beats)
        wire.put(writer, T + "second")
        waiting.result()
        assert keys_of(follower) == ["first", "second"] and has_read_changes()
        assert reading.stop() == 0


def test_a_feed_and_its_cursors_move_between_the_engines(store, serve):
    follower, server = Follower(T), serve(None)
    Api(server.url).ok("SetTable", T, Changes="both")
    for turn, engine in enumerate([store, None]):
        api = Api(server.url)
        fill(api, T, {f"k{n}": {"turn": turn} for n in range(200)})
        follower.step(api, Limit=150)
        backup, server = backup_of(api), serve(engine)
        assert server.stop() == 0
        assert run("restore", "-", *server.location, stdin=backup)[::2] == (0, "")
        server.start()
    wire.put(Api(server.url), T + "k0", turn=2)
    follower.assert_has_all(Api(server.url))
