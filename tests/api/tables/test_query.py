"""Query and PlanQuery, through the web API. tests/query checks plans against a plain filter."""

import pytest
from harness import Api
from tables import schema_of, values

TRIPS = schema_of("car", "day", car="string", day="string", month="long", id="long", note="string")


def write_trips(api, table, cars, note="", **members):
    """Ten trips for each car in each month. Returns their ids."""
    trips = [
        (car, month, day) for car in range(cars) for month in range(1, 13) for day in range(10)
    ]
    rows = [
        [f"c{car}", f"{month:02}{day:02}", month, i, note]
        for i, (car, month, day) in enumerate(trips)
    ]
    for start in range(0, len(rows), 5000):
        api.ok("WriteRows", table, Schema=TRIPS, Rows=rows[start : start + 5000], **members)
    return list(range(len(rows)))


def ids(api, table, **members):
    return sorted(values(api.scan(table, "Query", **members), "id"))


def ids_of_splits(api, table, splits, **members):
    return sorted(i for split in splits for i in ids(api, table, Split=split, **members))


def test_a_query_spans_partitions_at_every_level_and_nothing_else(api, table):
    for name in [
        "top",
        "a=1/x",
        "a=1/b=2/y",
        "plain/no",
        "plain/a=1/no",
        ".schema",
        "a=1/.#schema",
    ]:
        api.ok("PutItem", table + name, Item={"v": {"N": "1"}})
    for members in [{}, {"Limit": 1}, {"FilterExpression": "v == 1"}]:
        assert sorted(values(api.scan(table, "Query", **members), "__name")) == ["top", "x", "y"]
    assert api.scan(table, "Query", FilterExpression="__name == '.schema'") == []
    assert api.scan(table, "Query", AttributesToGet="v") == [{"v": {"N": "1"}}] * 3


@pytest.mark.parametrize("cars", [3, 30])
@pytest.mark.parametrize(
    ("partition_by", "month"), [(["month"], "month == 3"), ([], "day >= '03' AND day < '04'")]
)
def test_one_car_in_one_month_reads_only_its_rows(api, table, cars, partition_by, month):
    write_trips(api, table, cars, PartitionBy=partition_by)
    reply = api.call("Query", table, FilterExpression=f"car == 'c1' AND {month}", Explain=True)
    assert values(reply.json["Items"], "id") == list(range(140, 150))
    assert reply.json["LastItemIncluded"] == "TRUE"
    assert reply.headers["X-Sheaf-Access"] == "range-scan"
    assert reply.headers["X-Sheaf-Rows-Read"] == "10"
    assert reply.headers["X-Sheaf-Partitions-Read"] == "1"
    assert reply.headers["X-Sheaf-Partitions-Total"] == ("12" if partition_by else "1")


@pytest.mark.parametrize(
    ("filter_", "access", "partitions", "rows"),
    [
        ("car IN ('c0', 'c2') AND day == '0304'", "lookup", 12, 2),
        ("car == 'c0' AND month > 9", "range-scan", 3, 30),
        ("car == 'c0' OR month == 1", "full-scan", 12, 140),
        ("month IN (2, 11)", "full-scan", 2, 60),
        ("month == 13", "full-scan", 0, 0),
    ],
)
def test_a_plan_names_its_access_and_its_splits_carry_the_filter(
    api, table, filter_, access, partitions, rows
):
    write_trips(api, table, 3, PartitionBy=["month"])
    expected = ids(api, table, FilterExpression=filter_)
    assert len(expected) == rows
    plan = api.ok("PlanQuery", table, FilterExpression=filter_)
    assert (plan["Access"], plan["PartitionsTotal"]) == (access, 12)
    assert plan["PartitionsRead"] == partitions
    assert len(plan["Splits"]) == max(partitions, 1)
    assert ids_of_splits(api, table, plan["Splits"]) == expected
    splits = api.ok("PlanQuery", table, FilterExpression=filter_, MaxSplits=2)["Splits"]
    assert len(splits) <= 2
    assert ids_of_splits(api, table, splits, FilterExpression=filter_, Limit=7) == expected


def test_bound_values_shape_the_plan_and_travel_in_splits(api, table):
    rows = [[key, i] for i, key in enumerate(["a'b\"c", "a@b.org", "a@b"])]
    api.ok("WriteRows", table, Schema=schema_of("k", k="string", id="long"), Rows=rows)
    for key, i in rows:
        query = {"FilterExpression": "k == :k", "ExpressionValues": {":k": {"S": key}}}
        plan = api.ok("PlanQuery", table, **query)
        assert plan["Access"] == "lookup"
        assert ids(api, table, **query) == ids_of_splits(api, table, plan["Splits"]) == [i]


def test_without_a_schema_only_names_shape_the_plan(api, table):
    api.ok("PutItem", table + "p=1/a.1", Item={"k": {"S": "a"}})
    for filter_, access in [
        ("k == 'a' AND p == 2", "full-scan"),
        ("__sharding_key == 'a'", "range-scan"),
        ("__name == 'a.1'", "lookup"),
    ]:
        plan = api.ok("PlanQuery", table, FilterExpression=filter_)
        assert (plan["Access"], plan["PartitionsRead"]) == (access, 1)


def test_splits_stay_disjoint_and_complete_while_regions_change(api, table):
    everything = write_trips(api, table, 12)
    for car in ["c1", "c4", "c7"]:
        api.ok("SplitRegion", table, At=car)
    splits = api.ok("PlanQuery", table)["Splits"]
    assert len(splits) == 4
    found = []
    for number, split in enumerate(splits):
        page = api.ok("Query", table, Split=split, Limit=50)
        found += values(page["Items"], "id")
        api.ok("MergeRegions", table, Start="", End="")
        api.ok("SplitRegion", table, At=f"c{number + 8}")
        if page["LastItemIncluded"] == "FALSE":
            found += ids(api, table, Split=split, Marker=page["NextMarker"])
    assert sorted(found) == everything


def test_pages_of_a_large_scan_read_each_row_once_even_across_a_restart(start_server):
    server, table = start_server(), "/bigdata/t/"
    api = Api(server.url)
    everything = write_trips(api, table, 80, note="n" * 700)
    found, rows_read, pages, members = [], 0, 0, {}
    while True:
        reply = api.call("Query", table, **members)
        assert len(reply.body) < 2.1 * 2**20
        found += values(reply.json["Items"], "id")
        rows_read += int(reply.headers["X-Sheaf-Rows-Read"])
        pages += 1
        if reply.json["LastItemIncluded"] == "TRUE":
            break
        members = {"Marker": reply.json["NextMarker"]}
        if pages == 1:
            api.close()
            assert server.stop() == 0
            api = Api(server.start().url)
    api.close()
    assert sorted(found) == everything
    assert pages > 2
    assert rows_read < 1.01 * len(everything)


def test_bad_requests_name_their_cause(api, table):
    write_trips(api, table, 2)
    write_trips(api, table + "other/", 1)
    car = {"FilterExpression": "car == 'c1'"}
    marker = api.ok("Query", table, Limit=1, **car)["NextMarker"]
    [split] = api.ok("PlanQuery", table, **car)["Splits"]
    for function, path, members, cause in [
        ("Query", table, {"Filter": "id == 1"}, "Filter"),
        ("Query", table, {"FilterExpression": "id =="}, "FilterExpression"),
        ("Query", table, {"Limit": -1}, "Limit"),
        ("Query", table, {"Marker": "junk"}, "marker"),
        ("Query", table, {"Marker": marker}, "marker"),
        ("Query", table, {"Marker": marker, "Split": split}, "marker"),
        ("Query", table + "other/", {"Marker": marker, **car}, "marker"),
        ("Query", table, {"Split": ""}, "Split"),
        ("Query", table, {"Split": split[:-3]}, "Split"),
        ("Query", table, {"Split": split, "FilterExpression": "id == 1"}, "another filter"),
        ("Query", table + "other/", {"Split": split}, "this table"),
        ("PlanQuery", table, {"MaxSplits": 0}, "MaxSplits"),
        ("PlanQuery", table, {"Split": split}, "Split"),
    ]:
        reply = api.call(function, path, **members)
        assert (reply.status, cause in reply.body.decode()) == (400, True), (members, reply.body)

    api.ok("SetSchema", table, Schema=schema_of("id", id="long"))
    assert b"keys have changed" in api.call("Query", table, Split=split).body
