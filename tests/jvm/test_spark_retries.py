"""What the JVM client repeats, when a proxy loses or refuses its requests."""

from contextlib import closing

import pytest
from spark_harness import configured
from unreliable_proxy import Proxy, cut_reply, lose_reply, overloaded

SCHEMA = "k string, n long"
# An append reads the table's schema and has its options checked, and then sends rows.
BEFORE_ROWS = [None, None]


@pytest.fixture
def proxy(t, server):
    t.write(SCHEMA, [("a", 1)], key="k")
    with closing(Proxy(server.url)) as proxy, configured(t.spark, {"fs.v3io.api": proxy.url}):
        yield proxy


def test_reads_and_plain_writes_outlast_lost_replies(t, proxy):
    proxy.faults = [*BEFORE_ROWS, lose_reply, overloaded]
    t.write(SCHEMA, [("b", 2)], key="k")
    assert not proxy.faults
    proxy.faults = [cut_reply, None] * 4
    assert t.rows() == [("a", 1), ("b", 2)]
    assert not proxy.faults


def test_a_counter_is_sent_again_after_an_overload_but_not_after_a_lost_reply(t, proxy):
    proxy.faults = [*BEFORE_ROWS, overloaded, lose_reply]
    with pytest.raises(Exception, match="may have been applied"):
        t.write(SCHEMA, [("a", 10)], key="k", counter="n")
    assert t.rows() == [("a", 11)]
