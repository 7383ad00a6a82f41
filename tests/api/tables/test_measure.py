"""MeasureTable: exact counts by slice and by row group, whatever the size of its pages."""

from collections import Counter

import pytest
from row_groups import eventually, fill
from wire import MIB, NOT_FOUND, assert_invalid, error_of, get, put, write

SIZES = {f"g{n}": 1 + n % 3 for n in range(40)} | {"hot": 25, 'é"': 9}
NAMES = [f"{group}.{n:02}" for group, size in SIZES.items() for n in range(size)]


def pages_of(api, table, **members):
    while True:
        page = api.ok("MeasureTable", table, **members)
        yield page
        if "NextMarker" not in page:
            return
        members["Marker"] = page["NextMarker"]


def add_up(pages):
    slices = [Counter() for _ in range(64)]
    for page in pages:
        for total, counts in zip(slices, page["Slices"], strict=True):
            total.update(counts)
    groups = [group for page in pages for group in page["LargestGroups"]]
    return slices, sorted(groups, key=lambda group: -group["Bytes"])


@pytest.fixture
def filled(api, table):
    fill(api, table, dict.fromkeys(NAMES, {"n": 0}))
    return table


def test_a_slice_counts_the_items_of_its_segment(api, filled):
    (page,) = pages_of(api, filled)
    assert page["SlicesDone"] == 64
    for number, counts in enumerate(page["Slices"]):
        items = api.scan(filled, Segment=number, TotalSegment=64, AttributesToGet="__sharding_key")
        groups = {item["__sharding_key"]["S"] for item in items}
        assert (counts["Items"], counts["Groups"]) == (len(items), len(groups))
        assert (counts["Bytes"] > 0) == bool(items)
        assert {g["Key"] for g in page["LargestGroups"] if g["Slice"] == number} <= groups


def test_the_twenty_largest_groups_come_largest_first(api, filled):
    groups = api.ok("MeasureTable", filled)["LargestGroups"]
    assert [group["Items"] for group in groups] == sorted(SIZES.values(), reverse=True)[:20]
    assert all(SIZES[group["Key"]] == group["Items"] for group in groups)


@pytest.mark.parametrize("limit", [1, 7])
def test_pages_add_up_and_never_part_a_group(api, filled, limit):
    pages = list(pages_of(api, filled, Limit=limit))
    assert len(pages) == -(-len(NAMES) // limit)
    slices, groups = add_up(pages)
    whole_slices, largest = add_up(list(pages_of(api, filled)))
    assert (slices, groups[:2]) == (whole_slices, largest[:2])
    assert sorted((group["Key"], group["Items"]) for group in groups) == sorted(SIZES.items())
    for page, following in zip(pages, pages[1:], strict=False):
        assert not any(s["Bytes"] for s in following["Slices"][: page["SlicesDone"]])


def test_a_long_item_counts_once_and_the_schema_and_expired_items_not_at_all(api, table):
    put(api, table + "long", text="x" * 3 * MIB)
    write(api, table + ".#schema", b"{}")
    put(api, table + "below/other", n=1)
    api.ok("PutItem", table + "brief", Item={}, TimeToLive=1)
    eventually(lambda: get(api, table + "brief") is None)
    (group,) = api.ok("MeasureTable", table)["LargestGroups"]
    assert (group["Key"], group["Items"]) == ("long", 1)
    assert 3 * MIB < group["Bytes"] < 3 * MIB + 500


def test_refusals(api, filled):
    assert error_of(api.call("MeasureTable", filled + "missing/")) == NOT_FOUND
    scan_marker = api.ok("GetItems", filled, Limit=1)["NextMarker"]
    assert_invalid(api.call("MeasureTable", filled, Marker=scan_marker), "NextMarker")
    assert_invalid(api.call("MeasureTable", filled, Limit=0), "Limit")
    assert_invalid(api.call("MeasureTable", filled, Slice=1), "Slice")
