"""A stream that two servers write and read at once."""

from contextlib import closing

from harness import Api
from row_groups import eventually
from streams import Ledger, append, create

STREAM = "/bigdata/events/"


def test_numbers_have_no_gaps_through_a_killed_server_and_a_failover(pair, cluster):
    ledger, shard = Ledger(STREAM), cluster.shards[0]

    def await_more_records():
        wanted = len(ledger.acknowledged) + 60
        eventually(lambda: ledger.has_grown_to(wanted) and ledger.seen)

    with closing(Api(pair[0].url)) as api:
        create(api, STREAM, 2)
    with ledger.writing(*pair, *pair):
        await_more_records()
        pair[1].kill()
        pair[1].start()
        await_more_records()
        primary = shard.primary()
        primary.kill()
        shard.primary()
        primary.start()
        await_more_records()
    with closing(Api(pair[1].url)) as api:
        ledger.verify(api)


def test_every_server_sees_a_stream_grow(pair):
    first, second = (Api(server.url) for server in pair)
    create(first, STREAM)
    assert append(second, STREAM, b"a") == [(0, 1)]
    first.ok("UpdateStream", STREAM, ShardCount=8)
    assert len({shard for shard, _ in append(second, STREAM, *[b"b"] * 8)}) == 8
