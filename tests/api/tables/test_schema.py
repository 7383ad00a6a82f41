"""Schemas and WriteRows, through the web API."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Api
from tables import schema_of, values


def fields(reply):
    return [(field["name"], field["type"]) for field in reply["Schema"]["fields"]]


def put_schema_file(api, table, body):
    assert api.request("PUT", table + ".%23schema", body).status == 200


def refusal(api, function, table, status=400, **members):
    reply = api.call(function, table, **members)
    assert reply.status == status, reply.body
    return reply.body.decode()


def test_a_table_may_have_no_schema_and_a_missing_one_is_404(api, table):
    for function in ["GetSchema", "InferSchema", "Query", "PlanQuery"]:
        refusal(api, function, table, 404)
    api.ok("PutItem", table + "y=1/m=2/a", Item={})
    assert api.ok("GetSchema", table) == {"Schema": None, "PartitionBy": ["y", "m"]}


def test_the_schema_is_the_file_that_other_clients_read(api, table):
    api.ok(
        "SetSchema", table, Schema=schema_of("car", "day", car="string", day="long", km="double")
    )
    assert api.request("GET", table + ".%23schema").json == {
        "fields": [
            {"name": "car", "type": "string", "nullable": False},
            {"name": "day", "type": "long", "nullable": False},
            {"name": "km", "type": "double", "nullable": True},
        ],
        "key": "car",
        "sortingKey": "day",
        "hashingBucketNum": 0,
    }


def test_a_merge_keeps_what_other_writers_put_in_the_file(api, table):
    odd = {"name": "odd", "type": "decimal", "nullable": True, "scale": [2]}
    stored = {"owner": {"a": 1}, "sortingKey": None, "key": "k"}
    stored["fields"] = [{"name": "k", "type": "long"}, odd, {"name": "n", "type": "long"}]
    put_schema_file(api, table, json.dumps(stored))
    merged = api.ok("MergeSchema", table, Schema=schema_of("k", new="string", n="double", k="long"))
    assert fields(merged) == [("k", "long"), ("odd", "decimal"), ("n", "double"), ("new", "string")]
    saved = api.request("GET", table + ".%23schema").json
    assert saved == merged["Schema"]
    assert (saved["owner"], saved["fields"][1]) == ({"a": 1}, odd)


def test_a_merge_that_adds_nothing_or_is_refused_writes_nothing(api, table):
    api.ok("MergeSchema", table, Schema=schema_of("k", k="long", d="double"))
    before = api.ok("GetItem", table + ".#schema", AttributesToGet="**")
    api.ok("MergeSchema", table, Schema=schema_of("k", k="long", d="long"))
    changed = schema_of("k", k="long", new="long", d="string")
    assert "from type double to string" in refusal(api, "MergeSchema", table, Schema=changed)
    assert "primary key" in refusal(api, "MergeSchema", table, Schema=schema_of("d", d="double"))
    assert api.ok("GetItem", table + ".#schema", AttributesToGet="**") == before


def test_concurrent_merges_lose_no_column(api, table):
    def merge(writer):
        own = Api(api.url, api.access_key)
        for i in range(15):
            own.ok(
                "MergeSchema", table, Schema=schema_of("k", k="long", **{f"c{writer}_{i}": "long"})
            )
        own.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(merge, range(6)))
    names = sorted(name for name, _ in fields(api.ok("GetSchema", table)))
    assert names == sorted(["k"] + [f"c{writer}_{i}" for writer in range(6) for i in range(15)])


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (None, "Schema is missing"),
        ([], "Schema"),
        ({"key": "k"}, "fields"),
        ({"key": "k", "fields": [7]}, "needs a name"),
        ({"key": "k", "fields": [{"name": "k"}]}, "type"),
        ({"key": "k", "fields": [{"name": "k", "type": "long"}] * 2}, "two fields"),
        (schema_of("k", k="int"), "'int'"),
        (schema_of("k", other="long"), "not among the fields"),
        (schema_of("", k="long"), "'key' is missing"),
        (schema_of("k", "k", k="long"), "both"),
        (schema_of("k", k="long", __size="long"), "system attribute"),
        ({**schema_of("k", k="long", s="long"), "sortingkey": "s"}, "sortingkey"),
        ({**schema_of("k", k="long"), "hashingBucketNum": 4}, "sortingKey"),
        ({**schema_of("k", "s", k="long", s="long"), "hashingBucketNum": 4097}, "0 to 4096"),
    ],
)
def test_a_bad_schema_is_refused_with_its_cause(api, table, schema, cause):
    assert cause in refusal(api, "SetSchema", table, Schema=schema)
    assert cause in refusal(api, "MergeSchema", table, Schema=schema)
    assert cause in refusal(api, "WriteRows", table, Schema=schema, Rows=[])
    refusal(api, "GetSchema", table, 404)


def test_a_damaged_file_stops_no_query_and_inference_replaces_it(api, table):
    api.ok("PutItem", table + "a", Item={"k": {"S": "a"}})
    put_schema_file(api, table, "{oops")
    assert "infer" in refusal(api, "GetSchema", table)
    assert "infer" in refusal(api, "MergeSchema", table, Schema=schema_of("k", k="string"))
    assert len(api.scan(table, "Query", FilterExpression="k == 'a'")) == 1
    api.ok("InferSchema", table)
    assert fields(api.ok("GetSchema", table)) == [("k", "string")]


def test_inference_reads_every_partition_and_lists_keys_first(api, table):
    first = {"z": {"S": "a"}, "y": {"N": "1"}, "n": {"N": "5"}, "raw": {"B": "AA=="}}
    api.ok("PutItem", table + "p=1/a.1", Item=first)
    second = {"z": {"S": "b"}, "y": {"N": "2"}, "n": {"N": "0.5"}, "b": {"BOOL": True}}
    api.ok("PutItem", table + "p=2/q=3/b.2", Item=second)
    api.ok("PutItem", table + "other/c", Item={"n": {"S": "not in the table"}})
    inferred = api.ok("InferSchema", table, Save=False)
    others = [("b", "boolean"), ("n", "double"), ("raw", "binary")]
    assert fields(inferred) == [("z", "string"), ("y", "long"), *others]
    assert (inferred["Schema"]["key"], inferred["Schema"]["sortingKey"]) == ("z", "y")
    assert api.ok("GetSchema", table)["Schema"] is None
    assert api.ok("InferSchema", table)["Schema"] == api.ok("GetSchema", table)["Schema"]


def test_inference_says_why_it_cannot_decide(api, table):
    api.ok("PutItem", table + "a", Item={})
    assert "no item" in refusal(api, "InferSchema", table)
    api.ok("PutItem", table + "a", Item={"v": {"N": "1"}})
    assert "no attribute equals" in refusal(api, "InferSchema", table)
    api.ok("PutItem", table + "a", Item={"one": {"S": "a"}, "two": {"S": "a"}, "v": {"N": "1"}})
    assert "both 'one' and 'two'" in refusal(api, "InferSchema", table)
    assert "'v'" in refusal(api, "InferSchema", table, Key="v")
    assert api.ok("InferSchema", table, Key="two")["Schema"]["key"] == "two"
    api.ok("PutItem", table + "7", Item={"two": {"N": "7"}})
    assert "give it one type" in refusal(api, "InferSchema", table, Key="two")


@pytest.mark.parametrize("numbers", [[100], [1, 2, 3, 100, 5000]])
def test_inference_does_not_take_a_numbered_key_for_buckets(api, table, numbers):
    for n in numbers:
        item = {"kind": {"S": "sensor"}, "id": {"S": f"sensor_{n}"}, "day": {"S": "a"}}
        api.ok("PutItem", f"{table}sensor_{n}.a", Item=item)
    inferred = api.ok("InferSchema", table)["Schema"]
    assert (inferred["key"], inferred["hashingBucketNum"]) == ("id", 0)
    assert len(api.scan(table, "Query", FilterExpression="kind == 'sensor'")) == len(numbers)


def test_inference_refuses_buckets_that_a_query_would_not_find(api, table):
    api.ok("PutItem", table + "sensor_5000.a", Item={"kind": {"S": "sensor"}, "day": {"S": "a"}})
    assert "the key cannot be told" in refusal(api, "InferSchema", table)


EVERY_TYPE = schema_of("k", k="long", d="double", s="string", b="boolean", t="timestamp")


def test_rows_become_typed_items_in_their_partitions(api, table):
    rows = [[1, 2, 'é"', True, "-5:7"], [2, "-inf", None, None, None]]
    reply = api.ok("WriteRows", table, Schema=EVERY_TYPE, PartitionBy=["b"], Rows=rows)
    assert reply == {"Written": 2, "Skipped": 0}
    assert api.ok("GetItem", table + "b=true/1")["Item"] == {
        "k": {"N": "1"},
        "d": {"N": "2.0"},
        "s": {"S": 'é"'},
        "b": {"BOOL": True},
        "t": {"TS": "-5:7"},
    }
    assert api.ok("GetItem", table + "b=null/2")["Item"] == {"k": {"N": "2"}, "d": {"N": "-inf"}}
    assert len(fields(api.ok("GetSchema", table))) == 5


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([1.5, None, None, None, None], "long column 'k'"),
        ([2**63, None, None, None, None], "64 bits"),
        ([1, "2", None, None, None], "double column 'd'"),
        ([1, None, 3, None, None], "string column 's'"),
        ([1, None, None, "true", None], "boolean column 'b'"),
        ([1, None, None, None, "2024-01-01"], "<seconds>:<nanoseconds>"),
        ([None] * 5, "should not be empty"),
        ([1, None, "x" * 300, None, None], "partition"),
        ([1], "5 cells"),
        ({"k": 1}, "5 cells"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_written(api, table, row, cause):
    rows = [[0, None, None, None, None], row]
    error = refusal(api, "WriteRows", table, Schema=EVERY_TYPE, PartitionBy=["s"], Rows=rows)
    assert cause in error
    assert json.loads(error)["FailedOperation"] == 1
    refusal(api, "GetSchema", table, 404)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"Mode": "append"}, "create fill merge update replace"),
        ({"PartitionBy": ["nope"]}, "'nope'"),
        ({"PartitionBy": ["s", "s"]}, "twice"),
        ({"PartitionBy": [1]}, "as strings"),
        ({"Counters": ["s"]}, "long, double or decimal"),
        ({"Counters": ["k"]}, "cannot be a counter"),
        ({"ConditionExpression": "{d} >"}, "condition"),
        ({"ConditionExpression": "true", "ReportExisting": True}, "leave out"),
        ({"Condition": "false"}, "Condition"),
    ],
)
def test_bad_write_options_change_nothing(api, table, members, cause):
    rows = [[0, None, None, None, None]]
    assert cause in refusal(api, "WriteRows", table, Schema=EVERY_TYPE, Rows=rows, **members)
    refusal(api, "GetSchema", table, 404)


def test_a_request_holds_ten_thousand_rows(api, table):
    schema = schema_of("k", k="long")
    rows = [[i] for i in range(10_001)]
    refusal(api, "WriteRows", table, 413, Schema=schema, Rows=rows)
    assert api.ok("WriteRows", table, Schema=schema, Rows=rows[1:])["Written"] == 10_000
    assert sorted(values(api.scan(table, "Query"), "k")) == list(range(1, 10_001))


def test_modes_conditions_and_counters_report_what_they_did(api, table):
    def write(rows, **members):
        return api.ok(
            "WriteRows", table, Schema=schema_of("k", k="string", n="long"), Rows=rows, **members
        )

    def stored():
        return values(api.scan(table, "Query", FilterExpression="k == 'a'"), "n")

    assert write([["a", 1], ["b", 1], ["a", 2]], ReportExisting=True)["Existing"] == [2]
    assert write([["a", 9], ["c", 9]], Mode="create") == {"Written": 1, "Skipped": 1}
    assert stored() == [2]
    guard = {"ConditionExpression": "{n} > n + :gap", "ExpressionValues": {":gap": {"N": "2"}}}
    assert write([["a", 4], ["a", 5]], **guard) == {"Written": 1, "Skipped": 1}
    write([["a", 10], ["a", -3]], Mode="merge", Counters=["n"])
    assert stored() == [12]


def test_later_writes_follow_the_tables_keys_and_buckets(api, table):
    schema = schema_of("k", "s", k="string", s="string")
    api.ok("SetSchema", table, Schema={**schema, "hashingBucketNum": 64})
    api.ok("WriteRows", table, Schema=schema, Rows=[["k", "a"]])
    assert values(api.scan(table, "Query"), "__name") == ["k_42.a"]
    keyless = schema_of("k", k="string")
    assert "sorting key 's'" in refusal(api, "WriteRows", table, Schema=keyless, Rows=[["k"]])
