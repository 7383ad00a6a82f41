"""GetItems with Reverse, LimitPerGroup and terms on the two halves of a name."""

import operator
import random
import uuid
from contextlib import closing

import pytest
import wire
from harness import Api, rounds
from row_groups import INVALID, contents, delete, fill, refusal, scan, transact
from wire import names_of, typed

# Neighbours in byte order, prefixes of each other, and the bytes on both sides of the period.
GROUPS = ["", "a", "a-", "a0", "ab", "b", "é", "z" * 200]
SORTING_KEYS = [
    "",
    "!",
    "1",
    "1.",
    "1.5",
    "1.5.0",
    "1-",
    "10",
    "2",
    "9",
    "a",
    "ab",
    "é",
    "\U0010ffff",
]
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def group_of(name):
    return name.partition(".")[0]


def random_term(rng, depth=0):
    """An expression's text, and the same test as a function of an item's attributes."""
    name, pool = rng.choice([("__sharding_key", GROUPS), *[("__sorting_key", SORTING_KEYS)] * 2])
    sign, compare = rng.choice(list(COMPARISONS.items()))
    value, several, number = rng.choice(pool), rng.choices(pool, k=4), rng.randrange(10)
    members = ", ".join(f"'{each}'" for each in several)
    terms = [
        (f"{name} {sign} '{value}'", lambda item: compare(item[name], value)),
        (f"'{value}' {sign} {name}", lambda item: compare(value, item[name])),
        (f"{name} IN ({members})", lambda item: item[name] in several),
        (f"{name} IN (7, {members})", lambda item: item[name] in several),
        (f"starts({name}, '{value}')", lambda item: item[name].startswith(value)),
        (f"starts('{value}', {name})", lambda item: value.startswith(item[name])),
        (f"length({name}) {sign} 1", lambda item: compare(len(item[name]), 1)),
        (f"NOT {name} {sign} 1", lambda item: True),
        (f"n {sign} {number}", lambda item: compare(item["n"], number)),
    ]
    if depth == 0:
        (left, first), (right, second) = random_term(rng, 1), random_term(rng, 1)
        terms.append((f"({left} OR {right})", lambda item: first(item) or second(item)))
        terms.append((f"NOT ({left})", lambda item: not first(item)))
    return rng.choice(terms)


def random_scan(rng):
    terms = [random_term(rng) for _ in range(rng.randrange(4))]
    members = {"FilterExpression": " AND ".join(text for text, _ in terms)}
    if rng.random() < 0.5:
        members["ShardingKey"] = rng.choice([*GROUPS[1:], "a.", "a.1", "b.1.5", "absent"])
        for bound in ["SortKeyRangeStart", "SortKeyRangeEnd"]:
            if rng.random() < 0.3:
                members[bound] = rng.choice([*SORTING_KEYS, "5"])
    if rng.random() < 0.5:
        members["LimitPerGroup"] = rng.choice([1, 2, 5])
    if "ShardingKey" in members or "LimitPerGroup" in members:
        members["Reverse"] = rng.random() < 0.5
    members["Limit"] = rng.choice([0, 1, 3, 7])
    return members, lambda item: all(test(item) for _, test in terms)


def in_range(name, members):
    if "ShardingKey" not in members:
        return True
    key = members["ShardingKey"].removesuffix(".")
    rest, end = name[len(key) + 1 :], members.get("SortKeyRangeEnd")
    within = members.get("SortKeyRangeStart", "") <= rest and (not end or rest < end)
    return within and (name == key or name.startswith(key + "."))


def by_group(names):
    groups = {}
    for name in names:
        groups.setdefault(group_of(name), []).append(name)
    return groups


def expected_groups(items, members, matches):
    def attributes(name):
        group, _, sorting_key = name.partition(".")
        return {"__sharding_key": group, "__sorting_key": sorting_key, **items[name]}

    names = sorted(items, reverse=members.get("Reverse", False))
    groups = by_group(n for n in names if in_range(n, members) and matches(attributes(n)))
    return {group: rows[: members.get("LimitPerGroup")] for group, rows in groups.items()}


@pytest.mark.parametrize("seed", range(4))
def test_scans_agree_with_a_model(api, table, seed):
    rng = random.Random(seed)
    names = [*GROUPS, *(f"{group}.{key}" for group in GROUPS for key in SORTING_KEYS)]
    items = {n: {"n": rng.randrange(10)} for n in names if n.strip(".") and rng.random() < 0.7}
    fill(api, table, items)
    # Leaves a private row at the end of each group, which no scan may return.
    for group in GROUPS:
        transact(api, table, delete(f"{group}.none"), IdempotencyToken="private")

    for _ in range(rounds(150)):
        members, matches = random_scan(rng)
        expected = expected_groups(items, members, matches)
        assert by_group(names_of(api.scan(table, **members))) == expected, members
        if "ShardingKey" not in members:
            parts = [api.scan(table, Segment=s, TotalSegment=3, **members) for s in range(3)]
            assert by_group(names_of(sum(parts, []))) == expected, members
        elif "LimitPerGroup" not in members:
            (result,) = transact(api, table, {"Scan": members})
            first_page = sum(expected.values(), [])[: members["Limit"] or None]
            assert names_of(result["Items"]) == first_page, members


GROUP_COUNT, ROWS = 40, 200


@pytest.fixture(scope="module")
def readings(endpoint, access_key):
    table = f"/bigdata/readings{uuid.uuid4().hex}/"
    items = {f"s{g:02}.{row:03}": {"n": row} for g in range(GROUP_COUNT) for row in range(ROWS)}
    with closing(Api(endpoint, access_key)) as api:
        fill(api, table, items)
    return table


def cost(api, table, **members):
    """How many items all the pages held, and how many rows were read for them."""
    returned = rows_read = 0
    while True:
        reply = api.call("GetItems", table, **members)
        page = reply.json
        returned += len(page["Items"])
        rows_read += int(reply.headers["X-Sheaf-Rows-Read"])
        if page["LastItemIncluded"] == "TRUE":
            return returned, rows_read
        members["Marker"] = page["NextMarker"]


@pytest.mark.parametrize(
    ("members", "returned"),
    [
        ({"LimitPerGroup": 1, "Reverse": True}, GROUP_COUNT),
        ({"LimitPerGroup": 3}, 3 * GROUP_COUNT),
        ({"LimitPerGroup": 3, "Reverse": True, "Limit": 50}, 3 * GROUP_COUNT),
        ({"FilterExpression": "__sharding_key == 's07'"}, ROWS),
        ({"FilterExpression": "ends(__sharding_key, '39') AND n >= 0"}, ROWS),
        ({"FilterExpression": "__sorting_key == '100'"}, GROUP_COUNT),
        ({"FilterExpression": "__sorting_key > '197'"}, 2 * GROUP_COUNT),
        ({"FilterExpression": "'002' > __sorting_key"}, 2 * GROUP_COUNT),
        (
            {"FilterExpression": "__sorting_key >= '050' AND __sorting_key <= '052'"},
            3 * GROUP_COUNT,
        ),
        ({"FilterExpression": "starts(__sorting_key, '12')"}, 10 * GROUP_COUNT),
        ({"FilterExpression": "__sorting_key IN ('003', '190')"}, 2 * GROUP_COUNT),
        (
            {"FilterExpression": "__sorting_key == :k", "ExpressionValues": typed(k="100")},
            GROUP_COUNT,
        ),
        (
            {"FilterExpression": "__sorting_key < '100'", "LimitPerGroup": 1, "Reverse": True},
            GROUP_COUNT,
        ),
    ],
    ids=str,
)
def test_excluded_rows_are_skipped_not_read(api, readings, members, returned):
    found, rows_read = cost(api, readings, **members)
    assert found == returned
    # Finding a group, and the end of each wanted range in it, may each touch a row.
    assert returned <= rows_read <= returned + 4 * GROUP_COUNT


@pytest.mark.parametrize(
    ("members", "returned"),
    [
        ({}, ROWS),
        ({"SortKeyRangeStart": "100", "SortKeyRangeEnd": "110", "Reverse": True}, 10),
        ({"FilterExpression": "starts(__sorting_key, '05')"}, 10),
        ({"LimitPerGroup": 1, "Reverse": True}, 1),
    ],
    ids=str,
)
def test_a_range_scan_reads_its_range_only(api, readings, members, returned):
    found, rows_read = cost(api, readings, ShardingKey="s20", **members)
    assert found == returned <= rows_read <= returned + 2


@pytest.mark.parametrize(
    ("members", "returned", "at_least"),
    [
        ({}, GROUP_COUNT * ROWS, GROUP_COUNT * ROWS),
        ({"FilterExpression": "n < 0"}, 0, GROUP_COUNT * ROWS),
        ({"FilterExpression": "__sorting_key == '001' OR n == 2"}, 80, GROUP_COUNT * ROWS),
        ({"FilterExpression": "n >= 150", "LimitPerGroup": 1}, GROUP_COUNT, GROUP_COUNT * 151),
        ({"FilterExpression": "length(__sharding_key) == 0"}, 0, GROUP_COUNT),
    ],
    ids=str,
)
def test_rows_that_were_read_and_rejected_are_counted(api, readings, members, returned, at_least):
    found, rows_read = cost(api, readings, **members)
    assert found == returned
    assert at_least <= rows_read <= at_least + 4 * GROUP_COUNT


def test_the_halves_of_a_name_come_only_when_named(api, table):
    fill(api, table, {"u7.2024.05": {}, "bare": {}})
    assert contents(api, table, "__sharding_key,__sorting_key") == {
        "u7.2024.05": {"__sharding_key": "u7", "__sorting_key": "2024.05"},
        "bare": {"__sharding_key": "bare", "__sorting_key": ""},
    }
    assert not {"__sharding_key", "__sorting_key"} & set(wire.get(api, table + "bare", "**"))


def test_an_address_as_sharding_key_matches_only_its_own_rows(api, table):
    mine = ["a.b@x.org", "a.b@x.org.1", "a.b@x.org.2"]
    fill(api, table, dict.fromkeys([*mine, "a.b@x.org-1", "a.b@x.organic", "a.c@x.org"], {}))
    assert names_of(api.scan(table, ShardingKey="a.b@x.org")) == mine
    assert names_of(api.scan(table, ShardingKey="a.b@x.org", SortKeyRangeStart="2")) == mine[2:]
    assert names_of(transact(api, table, scan("a.b@x.org", Reverse=True))[0]["Items"]) == mine[::-1]


@pytest.mark.parametrize("reverse", [False, True])
def test_the_count_of_a_group_carries_over_pages_whose_items_were_deleted(api, table, reverse):
    fill(api, table, {f"{group}.{row}": {} for group in "abc" for row in range(6)})
    members, seen = {"LimitPerGroup": 3, "Reverse": reverse, "Limit": 2, "Marker": ""}, []
    while members["Marker"] is not None:
        page = api.ok("GetItems", table, **members)
        seen += names_of(page["Items"])
        for name in names_of(page["Items"]):
            transact(api, table, delete(name))
        members["Marker"] = page.get("NextMarker")
    rows = "543" if reverse else "012"
    assert by_group(seen) == {group: [f"{group}.{row}" for row in rows] for group in "abc"}


@pytest.mark.parametrize(
    ("members", "mentions"),
    [
        ({"Reverse": True}, "ShardingKey"),
        ({"Reverse": "backwards", "ShardingKey": "s01"}, "Reverse"),
        ({"LimitPerGroup": -1}, "LimitPerGroup"),
        ({"LimitPerGroup": "few"}, "LimitPerGroup"),
        ({"FilterExpression": "__sorting_key == :unbound"}, "unbound"),
    ],
    ids=str,
)
def test_a_bad_member_is_named(api, readings, members, mentions):
    reply = api.call("GetItems", readings, **members)
    assert refusal(reply) == INVALID
    assert mentions in reply.json["ErrorMessage"]
