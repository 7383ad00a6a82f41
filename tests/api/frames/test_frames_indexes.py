"""Frames reads through an index, with no change to its users' code."""

import pandas as pd
import pytest
from frames_harness import QUIET_CLIENT, assert_same, keyed
from indexes import create_index
from wire import MIB, put

pytestmark = QUIET_CLIENT


@pytest.fixture
def orders(t):
    rows = [(f"o{n}", f"s{n % 3}", n) for n in range(60)]
    frame = pd.DataFrame(rows, columns=["id", "status", "placed"]).set_index("id")
    t.write(frame)
    return frame


@pytest.mark.parametrize("include", [[], ["id"], "*"])
def test_a_filter_gives_the_same_rows_once_there_is_an_index(t, api, table, orders, include):
    expected = orders.query("status == 's1'")
    create_index(api, table, "i", ["status"], ["placed"], Include=include)
    for columns in [None, ["placed"]]:
        found = t.read(filter="status == 's1'", columns=columns)
        assert sorted(found["placed"]) == list(expected["placed"])
    assert_same(t.read(filter="status == 's1'"), expected)
    first = t.read(filter="status == 's1'", limit=2)
    assert_same(first, expected.loc[first.index])
    assert len(first) == 2


@pytest.mark.embedded
@pytest.mark.parametrize("transport", ["grpc"])
def test_a_loop_that_moves_its_rows_along_the_index_meets_each_once(t, api, table):
    # They are more than one step of a scan reads, so a later step sees the first rows moved.
    count, pad = 70, "x" * MIB
    t.write(keyed(o0={"status": "s", "placed": 0, "pad": ""}))
    create_index(api, table, "i", ["status"], ["placed"])
    for n in range(count):
        put(api, f"{table}o{n}", status="s", placed=n, pad=pad)
    met = []
    for frame in t.read(filter="status == 's'", iterator=True, max_rows_in_msg=1):
        if not met:
            api.ok("UpdateItem", table + frame.index[0], UpdateExpression=f"placed = {count}")
        met.extend(frame.index)
    assert sorted(met) == sorted(f"o{n}" for n in range(count))


@pytest.mark.parametrize("sorting_key", [[], ["placed"]])
def test_a_filtered_delete_removes_just_its_rows(t, api, table, orders, sorting_key):
    create_index(api, table, "i", ["status"], sorting_key)
    t.delete(filter="status == 's1' AND placed > 9")
    assert_same(t.read(), orders.query("status != 's1' or placed <= 9"))
    assert t.keys(filter="status == 's1'") == ["o1", "o4", "o7"]
