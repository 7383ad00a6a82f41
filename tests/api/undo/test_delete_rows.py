"""DeleteRows removes just the rows that match, and counts them."""

import feeds
import pytest
import streams
import wire
from indexes import create_index, found
from row_groups import fill, meanwhile, transact, tree, update
from wire import NOT_FOUND, assert_invalid, error_of


@pytest.mark.parametrize("has_index", [False, True])
def test_a_dry_run_counts_what_a_real_one_deletes(api, table, has_index):
    for p in (1, 2):
        fill(api, f"{table}p={p}/", {f"k{n}": {"n": n % 4} for n in range(100)})
    fill(api, table + "other/", {"k": {"n": 1}})
    if has_index:
        create_index(api, table, "by_n", ["n"])
    api.ok("SetTable", table, Changes="keys")
    before = tree(api, table)
    request = {"FilterExpression": "n == :n", "ExpressionValues": wire.typed(n=1)}

    assert api.ok("DeleteRows", table, **request, DryRun=True) == {"Rows": 50}
    assert tree(api, table) == before
    assert api.ok("DeleteRows", table, **request) == {"Rows": 50}
    kept = {name: row for name, row in before.items() if row["n"] != 1 or name == "other/k"}
    assert (tree(api, table), found(api, table, "n == 1")) == (kept, [])
    assert [change[0] for change in feeds.story(api, table)] == ["delete"] * 50
    assert api.ok("DeleteRows", table, **request) == {"Rows": 0}


def test_a_row_that_stops_matching_stays_and_is_not_counted(api, table):
    rows = 5000
    wire.put_many(api, table, {f"k{n}": {"stale": True} for n in range(rows)})

    def rescue(own, n):
        transact(own, table, update(f"k{n % rows}", "was_there = exists(stale); stale = false"))

    reply, steps = meanwhile(
        api, lambda own: own.ok("DeleteRows", table, FilterExpression="stale == true"), rescue
    )
    left = tree(api, table).values()
    assert len(left) == len(steps)
    assert reply["Rows"] == rows - sum(row["was_there"] for row in left)


def test_a_filter_that_is_missing_or_mistyped_deletes_nothing(api, table):
    fill(api, table, {"a": {"n": 1}})
    assert_invalid(api.call("DeleteRows", table), "FilterExpression")
    assert_invalid(api.call("DeleteRows", table, FilterExpression=" "), "FilterExpression")
    assert_invalid(api.call("DeleteRows", table, FilterExpression="not (m == 1)"), "'m'")
    assert_invalid(api.call("DeleteRows", table, FilterExpression="n == 1", Dryrun=True), "Dryrun")
    assert_invalid(api.call("DeleteRows", table, FilterExpression="n == 1", Marker="x"))
    assert error_of(api.call("DeleteRows", table + "no/", FilterExpression="n == 1")) == NOT_FOUND
    assert tree(api, table) == {"a": {"n": 1}}


def test_a_stream_is_refused_and_keeps_its_records(api, table):
    streams.create(api, table)
    streams.append(api, table, b"kept")
    assert_invalid(api.call("DeleteRows", table, FilterExpression="__mtime_secs > 0"), "stream")
    assert streams.read(api, table) == [b"kept"]
