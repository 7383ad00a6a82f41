"""GetItems: full, segmented and range scans, and their pages."""

import re

import pytest
from wire import (
    NOT_FOUND,
    assert_invalid,
    delete,
    error_of,
    names_of,
    put,
    put_many,
    typed,
    write,
)

GROUPS = "u u. u.1 u.10 u.2024.05 u.2024.06 u.9 u.é u-x u0 u0.1 t.5 v.1 .u".split()


def fill(api, table, count):
    """Items k0, k1 and so on, each with its number as n. Returns their names, sorted."""
    items = {f"k{n}": {"n": n} for n in range(count)}
    put_many(api, table, items)
    return sorted(items)


def pages(api, table, **members):
    """Yields each page's names, and checks the shape that clients depend on."""
    while True:
        page = api.ok("GetItems", table, **members)
        assert page["NumItems"] == len(page["Items"]) and "Scattered" not in page
        yield names_of(page["Items"])
        if page["LastItemIncluded"] == "TRUE":
            assert "NextMarker" not in page
            return
        assert page["LastItemIncluded"] == "FALSE" and page["Items"]
        assert re.fullmatch(r"[A-Za-z0-9_.~-]{1,1024}", page["NextMarker"])
        assert page["NextMarker"] != members.get("Marker")
        members["Marker"] = page["NextMarker"]


def scan_names(api, table, **members):
    return [name for page in pages(api, table, **members) for name in page]


def test_a_missing_directory_is_404_and_an_empty_one_has_no_items(api, table):
    assert error_of(api.call("GetItems", table)) == NOT_FOUND
    assert error_of(api.call("GetItems", table, ShardingKey="u")) == NOT_FOUND
    write(api, table)
    assert api.ok("GetItems", table) == {"LastItemIncluded": "TRUE", "NumItems": 0, "Items": []}


def test_a_scan_covers_direct_child_objects_of_every_kind(api, table):
    put(api, table + "item")
    for path in [".#schema", ".schema", "file.csv", "below/file"]:
        write(api, table + path, b"{}")
    expected = [".#schema", ".schema", "file.csv", "item"]
    assert sorted(scan_names(api, table)) == sorted(scan_names(api, table[:-1])) == expected


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (None, typed(__name="k", a=1, b=2)),
        ("*,__name", typed(__name="k", a=1, b=2)),
        ("a", typed(a=1)),
        ("__hidden, __size", typed(__hidden=3, __size=0)),
        ("absent", {}),
    ],
)
def test_a_filter_may_use_attributes_that_are_not_returned(api, table, selection, expected):
    put(api, table + "k", a=1, b=2, __hidden=3)
    put(api, table + "other", a=1, b="2")
    assert api.scan(table, AttributesToGet=selection, FilterExpression="b==2") == [expected]


@pytest.mark.parametrize(
    "members",
    [
        {},
        {"Limit": 0, "Marker": "", "FilterExpression": "", "ShardingKey": ""},
        {"Limit": "5000", "Segment": "0", "TotalSegment": "1"},
        {"AllowObjectScatter": "true", "ReturnData": "true", "DataMaxSize": 10},
        {"SortKeyRangeStart": "", "SortKeyRangeEnd": "", "Unknown": 1, "Marker": None},
    ],
    ids=str,
)
def test_a_small_table_comes_in_one_page(api, table, members):
    names = fill(api, table, 1500)
    assert [sorted(page) for page in pages(api, table, **members)] == [names]


def test_the_reply_is_json_whatever_the_go_client_asks_for(api, table):
    put(api, table + "k")
    headers = {
        "X-V3io-Function": "GetItems",
        "X-v3io-response-content-type": "capnp",
        "conditional-mtime-sec": "1",
        "conditional-mtime-nsec": "1",
    }
    reply = api.request("PUT", table, "{}", headers)
    assert reply.headers["Content-Type"] == "application/json"
    assert names_of(reply.json["Items"]) == ["k"]


@pytest.mark.parametrize("limit", [1, 7, 100, 101])
def test_pages_end_at_the_limit_and_hold_each_item_once(api, table, limit):
    names = fill(api, table, 100)
    found = list(pages(api, table, Limit=limit))
    assert all(len(page) == limit for page in found[:-1]) and len(found[-1]) <= limit
    assert sorted(sum(found, [])) == names


def test_the_limit_counts_matches_however_rare_they_are(api, table):
    fill(api, table, 20_000)
    found = list(pages(api, table, Limit=2, FilterExpression="n IN (3, 9000, 19999)"))
    assert [len(page) for page in found] == [2, 1]
    assert list(pages(api, table, FilterExpression="n < 0")) == [[]]


def test_a_marker_outlives_its_item(api, table):
    names = fill(api, table, 60)
    seen = []
    for page in pages(api, table, Limit=7):
        seen += page
        for name in page:
            delete(api, table + name)
    assert sorted(seen) == names


def test_lasting_items_appear_once_while_others_arrive(api, table):
    names = fill(api, table, 60)
    seen = []
    for page in pages(api, table, Limit=7):
        seen += page
        put(api, f"{table}new{len(seen)}")
        put(api, table + seen[0], rewritten=True)
    assert sorted(name for name in seen if name.startswith("k")) == names


def test_a_marker_is_short_even_for_the_longest_names(api, table):
    names = ["é" * 127 + letter for letter in "abc"]
    put_many(api, table, dict.fromkeys(names, {}))
    assert sorted(scan_names(api, table, Limit=1)) == names


@pytest.mark.parametrize("total", [1, 2, 3, 7, 64, 100])
def test_segments_are_disjoint_complete_and_keep_groups_whole(api, table, total):
    names = [f"g{group}{suffix}" for group in range(100) for suffix in ["", ".a", ".b"]]
    put_many(api, table, dict.fromkeys(names, {}))
    segments = [
        scan_names(api, table, Segment=segment, TotalSegment=total, Limit=20)
        for segment in range(total)
    ]
    assert sorted(sum(segments, [])) == sorted(names)
    assert sum(len({name.split(".")[0] for name in segment}) for segment in segments) == 100
    assert sum(map(bool, segments)) >= min(total, 7)


def test_a_segment_does_not_depend_on_what_the_table_holds(api, table):
    def segment(directory):
        return set(scan_names(api, table + directory, Segment=1, TotalSegment=3))

    fill(api, table + "large/", 500)
    few = fill(api, table + "small/", 30)
    assert segment("small/") == segment("large/") & set(few) != set()


@pytest.mark.parametrize(
    ("key", "start", "end", "expected"),
    [
        ("u", None, None, "u u. u.1 u.10 u.2024.05 u.2024.06 u.9 u.é"),
        ("u.", "", "", "u u. u.1 u.10 u.2024.05 u.2024.06 u.9 u.é"),
        ("u", "10", "9", "u.10 u.2024.05 u.2024.06"),
        ("u", "9", None, "u.9 u.é"),
        ("u", None, "10", "u u. u.1"),
        ("u", "9", "9", ""),
        ("u", "9", "1", ""),
        ("u.2024", None, None, "u.2024.05 u.2024.06"),
        ("u.2024", "06", "07", "u.2024.06"),
        ("u.1", None, None, "u.1"),
        ("u.1", "0", None, ""),
        ("u0", None, None, "u0 u0.1"),
        (".", None, None, ".u"),
        ("absent", None, None, ""),
    ],
)
def test_a_range_scan_is_ordered_and_half_open(api, table, key, start, end, expected):
    put_many(api, table, dict.fromkeys(GROUPS, {}))
    members = {"ShardingKey": key, "SortKeyRangeStart": start, "SortKeyRangeEnd": end}
    for limit in [0, 1, 3]:
        assert scan_names(api, table, Limit=limit, **members) == expected.split()


def test_a_range_scan_takes_a_filter(api, table):
    put_many(api, table, {f"{key}.{n}": {"n": n} for key in "ab" for n in range(10)})
    found = scan_names(api, table, ShardingKey="b", FilterExpression="n & 1 == 1", Limit=2)
    assert found == ["b.1", "b.3", "b.5", "b.7", "b.9"]


@pytest.mark.parametrize(
    ("members", "mention"),
    [
        ({"Limit": -1}, "Limit"),
        ({"Limit": "many"}, "Limit"),
        ({"Limit": 1.5}, "Limit"),
        ({"Marker": "not a marker"}, "Marker"),
        ({"Marker": "AAAA"}, "Marker"),
        ({"Segment": 0}, "TotalSegment"),
        ({"TotalSegment": 2}, "Segment"),
        ({"Segment": 2, "TotalSegment": 2}, "Segment"),
        ({"Segment": -1, "TotalSegment": 2}, "Segment"),
        ({"Segment": 0, "TotalSegment": 0}, "TotalSegment"),
        ({"Segment": 0, "TotalSegment": 2, "ShardingKey": "u"}, "ShardingKey"),
        ({"SortKeyRangeStart": "a"}, "ShardingKey"),
        ({"SortKeyRangeEnd": "a"}, "ShardingKey"),
        ({"FilterExpression": "n >"}, "FilterExpression"),
        ({"AttributesToGet": ["a"]}, "AttributesToGet"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_refused_whether_or_not_the_table_exists(api, table, members, mention):
    assert_invalid(api.call("GetItems", table, **members), mention)
    put(api, table + "k")
    assert_invalid(api.call("GetItems", table, **members), mention)


def test_a_star_scans_every_table_of_the_container(api, table_name):
    container = f"/{table_name}"
    api.ok("CreateContainer", container)
    paths = ["top", "a/1", "a/2", "a/b/3", "a/b/c/d/4", "e/5", "e/6"]
    for path in paths:
        put(api, f"{container}/{path}", path_length=len(path))
    write(api, container + "/a/empty/")
    expected = sorted(path.split("/")[-1] for path in paths)
    for limit in [0, 1, 2]:
        assert sorted(scan_names(api, container + "/", TableName="/*", Limit=limit)) == expected
    assert scan_names(api, container, TableName="/*", FilterExpression="path_length > 5") == ["4"]
