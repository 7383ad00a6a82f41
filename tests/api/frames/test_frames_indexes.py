"""Frames reads through an index, with no change to its users' code."""

import pandas as pd
import pytest
from frames_harness import QUIET_CLIENT, assert_same
from indexes import create_index

pytestmark = QUIET_CLIENT


@pytest.fixture
def orders(t):
    rows = [(f"o{n}", f"s{n % 3}", n) for n in range(60)]
    frame = pd.DataFrame(rows, columns=["id", "status", "placed"]).set_index("id")
    t.write(frame)
    return frame


@pytest.mark.parametrize("include", [[], ["id"], "*"])
def test_a_filter_is_answered_from_an_index(t, api, table, orders, include):
    expected = orders.query("status == 's1'")
    # Frames reports no cost, but only the index gives the rows in this order.
    assert list(t.read(filter="status == 's1'")["placed"]) != list(expected["placed"])
    create_index(api, table, "i", ["status"], ["placed"], Include=include)
    for columns in [None, ["placed"]]:
        found = t.read(filter="status == 's1'", columns=columns)
        assert list(found["placed"]) == list(expected["placed"])
    assert_same(t.read(filter="status == 's1'"), expected)
    by_segments = t.read(filter="status == 's1'", segments=[0, 1], total_segments=2)
    assert list(by_segments["placed"]) != list(expected["placed"])
    assert_same(by_segments, expected)


@pytest.mark.parametrize("sorting_key", [[], ["placed"]])
def test_a_filtered_delete_removes_just_its_rows(t, api, table, orders, sorting_key):
    create_index(api, table, "i", ["status"], sorting_key)
    t.delete(filter="status == 's1' AND placed > 9")
    assert_same(t.read(), orders.query("status != 's1' or placed <= 9"))
    assert t.keys(filter="status == 's1'") == ["o1", "o4", "o7"]
