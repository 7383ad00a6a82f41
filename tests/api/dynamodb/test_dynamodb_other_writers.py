"""What V3IO's SDK and the import write shows in DynamoDB's indexes and streams."""

import json
from contextlib import closing
from decimal import Decimal

import v3io.dataplane
from dynamodb_harness import Stream, index, item, plain, stream_of

BY_DAY = {"IndexName": "by_day", "ExpressionAttributeNames": {"#d": "day"}}


def test_v3ios_sdk_moves_an_item_through_the_index_and_the_stream(
    make_table, streams, endpoint, access_key
):
    table = make_table(
        {"pk": "S", "city": "S"},
        GlobalSecondaryIndexes=[index("by_city", "city")],
        **stream_of("NEW_AND_OLD_IMAGES"),
    )

    def living_in(city):
        return table.where("city = :city", {"IndexName": "by_city"}, city=city)

    first = {"pk": "ann", "city": "Oslo", "km": Decimal("0.1")}
    second = first | {"city": "Bergen"}
    with closing(v3io.dataplane.Client(endpoint=endpoint, access_key=access_key)) as sdk:
        sdk.kv.put("bigdata", table.name, "ann", {"city": "Oslo", "km": 0.1})
        assert living_in("Oslo") == [first]
        sdk.kv.update("bigdata", table.name, "ann", expression="city = 'Bergen'")
        assert (living_in("Oslo"), living_in("Bergen")) == ([], [second])
        sdk.kv.delete("bigdata", table.name, "ann")
        assert living_in("Bergen") == []

    def images(record):
        return [plain(record["dynamodb"].get(name, {})) for name in ("OldImage", "NewImage")]

    assert [(it["eventName"], *images(it)) for it in Stream(streams, table).take(3)] == [
        ("INSERT", {}, first),
        ("MODIFY", first, second),
        ("REMOVE", second, {}),
    ]


def test_an_imported_export_reads_back_unchanged(make_table, sheaf):
    table = make_table(
        {"pk": "N", "sk": "B", "day": "S"}, GlobalSecondaryIndexes=[index("by_day", "day")]
    )
    rows = [
        {"pk": 1, "sk": b"\0\xff", "day": "2024-01-31", "mixed": "", "none": None, "list": [1, 2]},
        {"pk": Decimal("1.5"), "sk": b"a", "day": "2024-01-31", "mixed": Decimal("1e30")},
    ]
    export = [item(**row) for row in rows]
    export[0]["sk"], export[1]["sk"] = {"B": "AP8="}, {"B": "YQ=="}
    lines = "".join(json.dumps({"Item": it}) + "\n" for it in export)
    status, _, remarks = sheaf.run("import", "-", f"bigdata/{table.name}", stdin=lines.encode())
    assert status == 0, remarks
    found = table.where("#d = :d", BY_DAY, d="2024-01-31")
    assert sorted(found, key=lambda row: row["pk"]) == rows
