"""Regions: split and merged by hand and by size, never inside a group, with no gap or overlap."""

import random
from contextlib import closing

import pytest
from harness import Api
from row_groups import (
    INVALID,
    contents,
    delete,
    eventually,
    exists,
    fill,
    meanwhile,
    names_by_region,
    put,
    refusal,
    regions,
    transact,
    update,
)
from wire import NOT_FOUND, names_of

GROUPS = [f"g{n}" for n in range(30)]
NAMES = sorted(group + suffix for group in GROUPS for suffix in ["", ".", ".1", ".z"])
REGION_BYTES = 256 * 1024


def starts(api, table):
    return [region["Start"] for region in regions(api, table)]


def assert_partition(parts, names):
    """Every name is in one part, and so is every group."""
    assert sorted(sum(parts, [])) == sorted(names)
    groups = [group for part in parts for group in {name.partition(".")[0] for name in part}]
    assert len(groups) == len(set(groups))


@pytest.fixture
def filled(api, table):
    fill(api, table, dict.fromkeys(NAMES, {"n": 0}))
    return table


def test_a_table_starts_as_one_region(api, filled):
    (region,) = regions(api, filled)
    assert region["Bytes"] >= 0 and not region.get("Oversized")
    assert_partition(names_by_region(api, filled, [region]), NAMES)


def test_a_boundary_falls_just_before_its_group(api, filled):
    for group in GROUPS:
        assert api.ok("SplitRegion", filled, At=group) == {}
    before_all, *parts = names_by_region(api, filled, regions(api, filled))
    assert before_all == []
    assert sorted(parts) == sorted([g, f"{g}.", f"{g}.1", f"{g}.z"] for g in GROUPS)


def test_a_split_can_be_repeated_and_can_precede_its_group(api, filled):
    for _ in range(2):
        api.ok("SplitRegion", filled, At="later")
    fill(api, filled, {"later.1": {}})
    _, second = names_by_region(api, filled, regions(api, filled))
    assert "later.1" in second


def test_a_merge_removes_the_boundaries_between_two_and_old_bounds_stay_valid(api, filled):
    for group in GROUPS[:5]:
        api.ok("SplitRegion", filled, At=group)
    old, bounds = regions(api, filled), starts(api, filled)
    parts = names_by_region(api, filled, old)

    assert api.ok("MergeRegions", filled, Start=bounds[1], End=bounds[4]) == {}
    assert starts(api, filled) == [*bounds[:2], *bounds[4:]]
    api.ok("MergeRegions", filled, Start=bounds[4], End="")
    assert starts(api, filled) == [*bounds[:2], bounds[4]]
    api.ok("MergeRegions", filled, Start="", End="")
    assert starts(api, filled) == [""]
    api.ok("SplitRegion", filled, At=GROUPS[9])
    assert names_by_region(api, filled, old) == parts


def test_a_region_scan_takes_pages_filters_and_group_limits(api, filled):
    for group in GROUPS[:3]:
        api.ok("SplitRegion", filled, At=group)
    members = {"FilterExpression": "__sorting_key < 'z'", "LimitPerGroup": 1, "Reverse": True}
    parts = [
        names_of(api.scan(filled, RegionStart=r["Start"], RegionEnd=r["End"], Limit=2, **members))
        for r in regions(api, filled)
    ]
    assert_partition(parts, [f"{group}.1" for group in GROUPS])


def test_regions_follow_a_rename_and_end_with_a_drop(api, filled, table_name):
    api.ok("SplitRegion", filled, At="g1")
    bounds, moved = starts(api, filled), f"/bigdata/{table_name}-moved/"
    api.ok("Rename", filled, To=f"{table_name}-moved")
    assert starts(api, moved) == bounds
    assert_partition(names_by_region(api, moved, regions(api, moved)), NAMES)
    api.ok("DropTable", moved)
    fill(api, moved, {"k": {}})
    assert starts(api, moved) == [""]


def test_bad_requests_leave_the_regions_alone(api, filled):
    for group in GROUPS[:3]:
        api.ok("SplitRegion", filled, At=group)
    _, first, gone, last = starts(api, filled)
    api.ok("MergeRegions", filled, Start=first, End=last)
    for function, members in [
        ("SplitRegion", {}),
        ("SplitRegion", {"At": "g5.1"}),
        ("SplitRegion", {"At": "a/b"}),
        ("SplitRegion", {"At": "g5", "Force": True}),
        ("MergeRegions", {}),
        ("MergeRegions", {"Start": first}),
        ("MergeRegions", {"Start": last, "End": first}),
        ("MergeRegions", {"Start": "", "End": gone}),
        ("MergeRegions", {"Start": gone, "End": ""}),
        ("MergeRegions", {"Start": "not a boundary", "End": ""}),
        ("DescribeTable", {"Verbose": True}),
        ("GetItems", {"RegionStart": "not a boundary"}),
    ]:
        assert refusal(api.call(function, filled, **members)) == INVALID, (function, members)
    assert starts(api, filled) == ["", first, last]


def test_a_missing_table_has_no_regions(api, table):
    assert refusal(api.call("DescribeTable", table)) == NOT_FOUND
    assert refusal(api.call("SplitRegion", table, At="g")) == NOT_FOUND
    assert refusal(api.call("MergeRegions", table, Start="", End="")) == NOT_FOUND
    assert not exists(api, table)


def test_readers_see_no_gap_or_overlap_while_regions_split_and_merge(api, filled):
    def reshape(seed):
        rng = random.Random(seed)

        def step(own, _):
            own.ok("SplitRegion", filled, At=rng.choice(GROUPS))
            bounds = [*starts(own, filled), ""]
            low = rng.randrange(len(bounds) - 1)
            high = min(low + rng.randint(1, 3), len(bounds) - 1)
            reply = own.call("MergeRegions", filled, Start=bounds[low], End=bounds[high])
            # The other thread may have just merged one of the two boundaries away.
            assert reply.status == 200 or refusal(reply) == INVALID

        return step

    def write(own, n):
        group = GROUPS[n % len(GROUPS)]
        transact(own, filled, update(group, "n = n + 1"), update(f"{group}.z", "n = n - 1"))

    def read_until_many_shapes_were_seen(own):
        shapes = set()
        while len(shapes) < 40:
            described = regions(own, filled)
            assert_partition(names_by_region(own, filled, described), NAMES)
            shapes.add(tuple(region["Start"] for region in described))

    *_, writes = meanwhile(api, read_until_many_shapes_were_seen, reshape(1), reshape(2), write)
    items = contents(api, filled)
    assert sum(items[group]["n"] for group in GROUPS) == len(writes)
    assert sum(item["n"] for item in items.values()) == 0


@pytest.fixture
def small_regions(start_server):
    with closing(Api(start_server("--region-size", "256KiB").url)) as api:
        yield api


def bulky(names):
    rng = random.Random(0)
    return {name: {"blob": rng.randbytes(2048)} for name in names}


def test_regions_split_as_a_table_grows_and_merge_as_it_shrinks(small_regions, table):
    api, names = small_regions, [f"g{group}.{row}" for group in range(200) for row in range(8)]
    fill(api, table, {"pinned": {}})
    api.ok("SplitRegion", table, At="pinned")
    by_hand = starts(api, table)
    fill(api, table, bulky(names))

    def largest_region():
        parts = names_by_region(api, table, regions(api, table))
        assert_partition(parts, [*names, "pinned"])
        return 2048 * max(map(len, parts))

    # Sizes are estimates.
    eventually(lambda: largest_region() <= 2 * REGION_BYTES)
    described = regions(api, table)
    assert len(described) <= 4 * 2048 * len(names) / REGION_BYTES
    assert 0.5 <= sum(region["Bytes"] for region in described) / (2048 * len(names)) <= 2

    api.ok("BatchWriteItem", table, Operations=[delete(name) for name in names])
    eventually(lambda: starts(api, table) == by_hand)


def test_a_group_larger_than_a_region_stays_whole_and_is_flagged(small_regions, table):
    api, rows = small_regions, [f"big.{row}" for row in range(1000)]
    others = [f"g{n}" for n in range(100)]
    fill(api, table, bulky([*rows, *others]))

    def flagged():
        described = regions(api, table)
        parts = names_by_region(api, table, described)
        assert_partition(parts, [*rows, *others])
        return [p for p, region in zip(parts, described, strict=True) if region.get("Oversized")]

    eventually(lambda: [part for part in flagged() if "big.0" in part])
    assert len(flagged()) == 1
    transact(api, table, put("big.0"), put("big.999"))
    api.ok("BatchWriteItem", table, Operations=[delete(row) for row in rows])
    rows.clear()
    eventually(lambda: not flagged())
