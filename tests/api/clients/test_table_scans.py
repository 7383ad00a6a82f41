"""`sheafdb`'s scan and `sheaf scan`: a table's rows, in all its partitions."""

import random

import pytest
import sheafdb
from wire import MIB, assert_invalid, names_of, put, write

CSV = b"id,month,n\nann,3,1\nann,4,2\nbob,3,3\nbob,4,4\n"
PARTITIONS = ["", "y=1/", "y=1/m=1/", "y=1/m=2/", "y=1-2/", "y=2/"]


@pytest.fixture
def items(db, table_name):
    return db.table("bigdata", table_name)


@pytest.fixture(params=["declared", "named"])
def imported(request, sheaf, table, items):
    flags = ["--key=id", "--partition=month"] + ["--v3io-names"] * (request.param == "named")
    status, _, errors = sheaf.run("import", "-", table, *flags, stdin=CSV)
    assert status == 0, errors
    return items


def names(scanned):
    return [item["__name"] for item in scanned]


def fill(items, keys, **attributes):
    with items.batch() as batch:
        for key in keys:
            batch.put(key, attributes)


def test_the_schema_is_no_row_and_a_purge_leaves_it(sheaf, api, table, items):
    sheaf.run("import", "-", table, "--key", "id", "--v3io-names", stdin=b"id,n\nann,1\nbob,2\n")
    assert sorted(names(items.scan())) == sorted(names(sheaf.rows("scan", table))) == ["ann", "bob"]
    for row in items.scan(where="NOT n > 1"):
        items.delete(row["__name"])
    assert sorted(names_of(api.scan(table))) == [".#schema", "bob"]
    items.put(".hidden", {})
    assert names(items.scan("", limit_per_group=1)) == [".hidden"]


def test_a_partitions_row_is_named_by_its_path(imported, sheaf, table):
    expected = ["month=3/ann", "month=3/bob", "month=4/ann", "month=4/bob"]
    assert sorted(names(imported.scan())) == sorted(names(sheaf.rows("scan", table))) == expected
    assert [row["n"] for row in imported.get_many(expected[::-1])] == [4, 2, 3, 1]
    assert imported.get("month=4/ann")["n"] == sheaf.rows("get", table + "month=4/ann")[0]["n"] == 2
    wanted = ["__sharding_key", "n"]
    assert list(imported.scan("bob", attributes=wanted, limit=1)) == [
        {"__sharding_key": "bob", "n": 3}
    ]


@pytest.mark.parametrize("through", ["table", "batch", "transaction", "command"])
def test_a_purge_by_name_deletes_just_the_rows_that_matched(imported, sheaf, table, through):
    doomed = names(imported.scan(where="n IN (2, 3)"))

    def purge(writer):
        for name in doomed:
            writer.delete(name)

    if through == "table":
        purge(imported)
    elif through == "batch":
        with imported.batch() as batch:
            purge(batch)
    elif through == "transaction":
        imported.transact(purge, cross_group=True)
    else:
        sheaf("rm", *(table + name for name in doomed))
    assert sorted(row["n"] for row in imported.scan()) == [1, 4]


def test_a_transaction_reads_and_moves_a_partitions_row(imported):
    def change(tx):
        row = tx.get("month=4/ann")
        tx.put("month=4/ann", row | {"n": row["n"] + 10})
        assert tx.get("month=4/ann") == {"id": "ann", "month": 4, "n": 12}
        tx.move("month=4/ann", "month=4/ann.old")

    imported.transact(change, cross_group=True)
    assert names(imported.scan(where="n == 12")) == ["month=4/ann.old"]
    with pytest.raises(sheafdb.InvalidArgumentError, match="one partition"):
        imported.transact(lambda tx: tx.move("month=3/ann", "ann"))


def test_a_subdirectory_that_is_no_partition_is_not_read(api, table, items):
    for path in ["a", "old/b", "old/y=1/c", "y=1/d", "y=1/old/e"]:
        put(api, table + path)
    write(api, table + "y=1/.#schema", b"{}")
    assert sorted(names(items.scan())) == ["a", "y=1/d"]


@pytest.mark.parametrize("seed", range(3))
def test_every_option_holds_across_partitions_and_pages(api, table, items, seed):
    rng = random.Random(seed)
    rows = {
        (rng.choice("abcd"), f"{rng.randrange(8)}", rng.choice(PARTITIONS)): rng.randrange(3)
        for _ in range(90)
    }
    with items.batch() as batch:
        for (group, sorting_key, partition), n in rows.items():
            batch.put(f"{partition}{group}.{sorting_key}", {"n": n})

    for _ in range(30):
        key, most = rng.choice([None, "a", "b"]), rng.choice([0, 0, 1, 3])
        reverse = bool(key or most) and rng.random() < 0.5
        start, end = sorted(rng.sample("012345678", 2)) if key else ("", "")
        members = {"ShardingKey": key, "SortKeyRangeStart": start, "SortKeyRangeEnd": end}
        members |= {"LimitPerGroup": most, "Reverse": reverse, "FilterExpression": "n > 0"}
        found = names_of(api.scan(table, TableRows=True, Limit=rng.choice([1, 2, 7, 0]), **members))
        for group in "abcd":
            matching = [
                (sorting_key, partition)
                for (its_group, sorting_key, partition), n in rows.items()
                if its_group == group and n > 0 and key in (None, group)
                if start <= sorting_key < (end or "9")
            ]
            matching.sort(key=lambda row: (-int(row[0]) if reverse else int(row[0]), row[1][:-1]))
            expected = [f"{row[1]}{group}.{row[0]}" for row in matching[: most or None]]
            got = [name for name in found if name.rpartition("/")[2][0] == group]
            assert got == expected if key or most else sorted(got) == sorted(expected), members


def test_regions_and_segments_share_out_the_rows_of_all_partitions(api, table, items):
    keys = sorted(f"{partition}k{n}" for partition in PARTITIONS[1:] for n in range(20))
    fill(items, keys)
    items.split_region("k3")
    items.split_region("k7")
    parts = [names(items.scan(region=region)) for region in items.describe().regions]
    assert len(parts) == 3 and sorted(sum(parts, [])) == keys
    segments = [api.scan(table, TableRows=True, Segment=n, TotalSegment=3) for n in range(3)]
    assert all(segments) and sorted(names_of(sum(segments, []))) == keys


def test_large_rows_of_one_key_come_in_order_over_several_pages(items):
    keys = [f"y={n % 3}/g.{n}" for n in range(7)]
    fill(items, keys, s="x" * MIB)
    assert names(items.scan("g", reverse=True)) == keys[::-1]


@pytest.mark.parametrize("change", ["rename", "drop", "overwrite", "overwrite a partition"])
def test_a_scan_whose_table_goes_away_says_so(db, items, change):
    fill(items, [f"y={n // 3}/k{n}" for n in range(6)], s="x" * MIB)
    scan = items.scan()
    next(scan)
    if change == "rename":
        items.rename(items.path + "-moved")
    elif change == "drop":
        items.drop()
    elif change == "overwrite":
        with items.overwrite() as staged:
            staged.put("y=1/new", {})
    else:
        with db.table("bigdata", items.path + "/y=0").overwrite() as staged:
            staged.put("new", {})
    with pytest.raises(sheafdb.TableGoneError, match="replaced"):
        list(scan)


@pytest.mark.parametrize("key", [None, "g"])
def test_a_scan_goes_on_past_a_partition_that_was_dropped(api, table, items, key):
    fill(items, ["y=1/g.1", "y=1/g.2", "y=2/g.1", "y=2/g.2"])
    members = {"TableRows": True, "ShardingKey": key, "Limit": 1}
    marker = api.ok("GetItems", table, **members)["NextMarker"]
    api.ok("DropTable", table + "y=1/")
    assert names_of(api.scan(table, Marker=marker, **members)) == ["y=2/g.1", "y=2/g.2"]


@pytest.mark.parametrize("imported", ["named"], indirect=True)
def test_a_transaction_scans_one_partition_and_no_schema(db, imported):
    with pytest.raises(sheafdb.InvalidArgumentError, match="has partitions.*month=3"):
        imported.transact(lambda tx: tx.scan("ann"))
    march = db.table("bigdata", imported.path + "/month=3")
    march.put(".#schema", {})
    assert names(march.transact(lambda tx: tx.scan("ann"))) == ["ann"]
    assert march.transact(lambda tx: tx.scan("")) == []


def test_a_marker_serves_only_its_own_kind_of_scan(api, table, items):
    fill(items, ["a.1", "a.2"])
    marker = api.ok("GetItems", table, TableRows=True, Limit=1)["NextMarker"]
    for members in [{}, {"TableRows": True, "ShardingKey": "a"}]:
        assert_invalid(api.call("GetItems", table, Marker=marker, **members), "Marker")
