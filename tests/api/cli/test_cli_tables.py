"""The command line on declared tables: definitions, and keys as people type them."""

import json

import pytest
from cli_harness import GUARD_FAILED, MISSING

KEYS = ["ann@shop.example", "ann@shop.example.au", "https://a.example/b?c=%41", "..", "é" * 1000]


@pytest.fixture
def t(table):
    return table.strip("/")


@pytest.fixture
def orders(sheaf, t):
    sheaf("table", "create", t, "--key", "email", "--sorting-key", "n:long")
    return t


@pytest.fixture
def monthly(sheaf, t):
    sheaf("table", "create", t, "-k", "email", "-s", "n:long", "--partition-by", "month:long,shop")
    return t


def put(sheaf, path, *flags, **item):
    sheaf("put", path, json.dumps(item), *flags)


def test_tables_are_created_shown_and_listed(sheaf, t):
    flags = ["--key", "a:b:string", "--sorting-key", "at:timestamp", "--partition-by", "m:long"]
    sheaf("table", "create", f"{t}/a", *flags, "--column", "price:decimal,e:float[]")
    put(sheaf, f"{t}/deep/b/item", n=1)
    declared = {"table": f"{t}/a", "kind": "declared", "key": "a:b:string"}
    declared |= {"sorting_key": "at:timestamp", "partition_by": "m:long"}
    named = {"table": f"{t}/deep/b", "kind": "named"}
    assert sheaf.rows("tables", t) == [declared, named]
    assert named in sheaf.rows("tables")
    sheaf("expiry", "set", f"{t}/a", 60)
    assert sheaf.rows("table", "show", f"{t}/a") == [declared | {"ttl_seconds": 60}]
    assert [list(row.values()) for row in sheaf.rows("schema", f"{t}/a")] == [
        ["a:b", "string", "key"],
        ["at", "timestamp", "sorting key"],
        ["m", "long", "partition"],
        ["price", "decimal"],
        ["e", "float[]"],
    ]
    again = ["table", "create", f"{t}/deep/b", "--key", "id"]
    assert "exists" in sheaf.fails(*again, status=GUARD_FAILED)
    sheaf.fails("tables", f"{t}/none", status=MISSING)


def test_a_type_may_be_spelt_as_for_import(sheaf, t):
    sheaf("table", "create", t, "--key", "id=long", "--column", "price: Decimal, a=b:string")
    columns = [(row["column"], row["type"]) for row in sheaf.rows("schema", t)]
    assert columns == [("id", "long"), ("price", "decimal"), ("a=b", "string")]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "--key email"),
        (["--key", "id:int"], "long"),
        (["--key", "id:json"], "json"),
        (["--key", "id", "--column", "id:long"], "twice"),
        (["--key", "id", "--column", "price:money"], "decimal"),
        (["--key", "id", "--column", "__size:long"], "read-only"),
    ],
)
def test_a_bad_definition_is_explained_and_makes_no_table(sheaf, t, flags, complaint):
    assert complaint in sheaf.fails("table", "create", t, *flags)
    sheaf.fails("table", "show", t, status=MISSING)


def test_an_item_is_reached_by_its_keys_and_by_the_name_that_scan_prints(sheaf, orders):
    for email in KEYS:
        put(sheaf, orders, email=email, n=10, paid=1)
        put(sheaf, orders, "--key", email, "--sorting-key", "9", paid=2)
    for email in KEYS:
        by_key = [orders, "--key", email, "--sorting-key", 10]
        nine, ten = sheaf.rows("scan", orders, "--key", email)
        assert (nine["n"], nine["paid"]) == (9, 2)
        by_name = f"{orders}/{ten['__name']}"
        sheaf("update", *by_key, "paid = paid + 1")
        sheaf("update", by_name, "paid = paid + 1")
        put(sheaf, by_name, "--merge", note="x")
        item = {"email": email, "n": 10, "paid": 3, "note": "x"}
        assert sheaf.rows("get", *by_key) == sheaf.rows("get", by_name) == [item]
        assert sheaf.rows("ls", by_name)[0]["name"] == ten["__name"]
        sheaf("rm", by_name)
        assert "no item" in sheaf.fails("rm", *by_key, status=MISSING)
        sheaf("rm", orders, "--key", email, "--sorting-key", 9)
    assert sheaf.rows("scan", orders) == []


def test_mistakes_with_keys_are_explained_and_write_nothing(sheaf, orders):
    for words, complaint in [
        (["put", orders, '{"email": "a"}'], "lacks 'n'"),
        (["put", orders, "{}", "--key", "a", "--sorting-key", "ten"], "ten"),
        (["put", orders, "{}", "--sorting-key", "1"], "--key"),
        (["put", f"{orders}/a/b.1", "{}"], "key with a slash"),
        (["update", f"{orders}/a/b.1", "x = 1"], "key with a slash"),
        (["get", orders, "--key", "a"], "add --sorting-key"),
        (["put", f"{orders}/", "{}", "--key", "a"], "add --sorting-key"),
        (["scan", orders, "--key", ""], "is empty"),
        (["update", orders, "x = 1"], "--key"),
    ]:
        assert complaint in sheaf.fails(*words), words
    assert "key with a slash" in sheaf.fails("get", f"{orders}/a/b.1", status=MISSING)
    assert [entry["name"] for entry in sheaf.rows("ls", orders)] == [".#schema"]


@pytest.mark.parametrize("command", ["scan", "query"])
@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("long", ["-1", "9", "10"]),
        ("double", ["0.1234561", "0.1234564", "2"]),
        ("decimal", ["9.5", "10", "10.000000000000000000001"]),
        ("timestamp", ["2024-05-06", "2024-05-06 07:08:09.5", "2024-05-06T07:00:00-01:00"]),
        ("timestamp", ["6 May 2024", "2024-05-06 07:08:09 UTC", "2024-05-06 07:00:00 -0100"]),
    ],
)
def test_keys_and_bounds_are_read_as_their_types(sheaf, t, command, kind, texts):
    sheaf("table", "create", t, "--key", f"k:{kind}", "--sorting-key", f"s:{kind}")
    for key in texts[:2]:
        for index, text in enumerate(texts):
            put(sheaf, t, f"--key={key}", f"--sorting-key={text}", index=index)

    def indexes(*flags):
        return [row["index"] for row in sheaf.rows(command, t, f"--key={texts[0]}", *flags)]

    assert indexes() == [0, 1, 2]
    assert indexes(f"--from={texts[1]}", f"--before={texts[2]}") == [1]
    assert indexes("--filter", "index == 0 OR index == 2", f"--from={texts[1]}") == [2]
    assert "soon" in sheaf.fails(command, t, "--key", "soon")


def test_a_binary_key_is_its_own_bytes_or_the_mark_that_get_prints(sheaf, t):
    sheaf("table", "create", t, "--key", "k:binary", "--sorting-key", "s:binary")
    key, hi = {"$blob": "AP8v"}, {"$blob": "aGk="}
    put(sheaf, t, k=key, s="hi")
    row = [{"k": key, "s": hi}]
    for text in ["hi", json.dumps(hi)]:
        assert sheaf.rows("get", t, "--key", json.dumps(key), "--sorting-key", text) == row
        assert sheaf.rows("scan", t, "-k", json.dumps(key), "--from", text, "-c", "k,s") == row
    assert sheaf.rows("query", t, "-k", json.dumps(key)) == row
    assert "sheaf scan" in sheaf.fails("query", t, "--from", "hi")


def test_a_string_is_read_as_its_columns_type_or_refused(sheaf, t):
    sheaf("table", "create", t, "-k", "day:date", "--column", "p:decimal,at:timestamp,b:binary")
    for name, text, advice in [
        ("day", "01/02/2024", "2025-01-02"),
        ("day", "2024-02-30", "2025-01-02"),
        ("at", "soon", "2025-01-02T03:04:05Z"),
        ("at", "24.06.23 10:00", "2025-01-02T03:04:05Z"),
        ("p", "19,90", "19.99"),
        ("b", "AQI=", "$blob"),
    ]:
        refusal = sheaf.fails("put", t, json.dumps({"day": "2024-01-31", name: text}))
        assert f"'{name}'" in refusal and advice in refusal
    put(sheaf, t, day="31/12/1969", p="19.90", at="2024-01-31 10:00 UTC")
    assert [row["day"] for row in sheaf.rows("scan", t)] == ["1969-12-31"]
    assert sheaf.rows("get", t, "--key", "1969-12-31", "-c", "p,at") == [
        {"p": {"$decimal": "19.9"}, "at": {"$time": "2024-01-31T10:00:00Z"}}
    ]


def test_a_partitioned_table_finds_each_items_partition(sheaf, monthly):
    email = KEYS[-1]
    by_key = [monthly, "--key", email, "--sorting-key", 1]
    put(sheaf, monthly, email=email, n=1, month=3, shop="a/b", paid=0)
    put(sheaf, monthly, email=email, n=2, month=3, shop=None)
    put(sheaf, f"{monthly}/month=4", email=email, n=3, shop="null")
    rows = sheaf.rows("scan", monthly, "--key", email)
    assert [(row["month"], row.get("shop")) for row in rows] == [(3, "a/b"), (3, None), (4, "null")]
    path = rows[0]["__name"]
    for address in [by_key, [f"{monthly}/{path}"], [f"{monthly}/{path.split('/')[-1]}"]]:
        sheaf("update", *address, "paid = paid + 1")
    assert sheaf.rows("get", *by_key, "-c", "paid") == [{"paid": 3}]

    absent = [monthly, "--key", email, "--sorting-key", 0]
    sheaf.fails("get", *absent, status=MISSING)
    assert "month=VALUE/shop=VALUE" in sheaf.fails("put", *absent, "{}")
    put(sheaf, monthly, email=email, n=1, month=5, shop="c")
    assert "month=5/shop=c" in sheaf.fails("rm", *by_key)
    sheaf("rm", f"{monthly}/month=5", *by_key[1:])
    sheaf("rm", *by_key)
    put(sheaf, f"{monthly}/ann.1", month=3, shop="c")
    sheaf("rm", f"{monthly}/ann.1")
    assert sorted(row["n"] for row in sheaf.rows("scan", monthly)) == [2, 3]


def test_values_follow_the_tables_columns(sheaf, t):
    columns = "price:decimal,at:timestamp,rate:double,e:float[],v:double[]"
    sheaf("table", "create", t, "--key", "id:decimal", "--column", columns)
    item = {"price": 19.99, "at": "2024-05-06", "rate": 2, "e": [1, 0.1], "v": [1], "other": 19.99}
    put(sheaf, t, id=1, **item)
    sheaf("transact", t, json.dumps([{"Put": {"Item": item | {"id": 2}}}]))
    for key in "12":
        assert sheaf("get", t, "--key", key).decode() == (
            f'{{"at":{{"$time":"2024-05-06T00:00:00Z"}},"e":{{"$floats":[1.0,0.1]}},'
            f'"id":{{"$decimal":"{key}"}},"other":19.99,"price":{{"$decimal":"19.99"}},'
            '"rate":2.0,"v":[1.0]}\n'
        )
    status, output, notice = sheaf.run("query", t, "--filter", "price == 19.99", "-c", "price")
    assert (status, output) == (0, b'{"price":19.99}\n' * 2) and "write a number" not in notice
    assert "write a number" in sheaf.run("query", t, "--filter", "price == '19.99'")[2]


def test_transact_takes_keys_as_plain_lists(sheaf, orders):
    email = KEYS[2]
    operations = [
        {"Put": {"Item": {"email": email, "n": 9}}},
        {"Update": {"Key": [email, 10], "UpdateExpression": "paid = 1"}},
        {"Move": {"Key": [email, "10"], "To": [email, 11]}},
        {"Scan": {"ShardingKey": email, "SortKeyRangeStart": 10, "AttributesToGet": "n,paid"}},
    ]
    assert sheaf.rows("transact", orders, json.dumps(operations))[3]["Items"] == [
        {"n": 11, "paid": 1}
    ]


def test_cp_mv_and_ls_go_by_the_tables_keys(sheaf, orders):
    put(sheaf, f"{orders}/ann.10", tags={"$set": ["a"]}, note=None)
    sheaf("cp", f"{orders}/ann.10", f"{orders}/ann.8")
    sheaf("mv", f"{orders}/ann.8", f"{orders}/ann.9")
    item = {"email": "ann", "n": 9, "tags": {"$set": ["a"]}, "note": None}
    assert sheaf.rows("get", f"{orders}/ann.9") == [item]
    listed = [entry["name"] for entry in sheaf.rows("ls", orders)]
    assert [name for name in listed if name.startswith("ann")] == ["ann.9", "ann.10"]

    long = "x" * 300
    sheaf("mv", f"{orders}/ann.9", f"{orders}/{long}.1")
    sheaf.fails("mv", "-n", f"{orders}/ann.10", f"{orders}/{long}.1", status=GUARD_FAILED)
    assert sheaf.rows("get", f"{orders}/{long}.1") == [item | {"email": long, "n": 1}]

    sheaf("cp", "-", f"{orders}/README", stdin=b"text")
    sheaf("cp", f"{orders}/README", f"{orders}/NOTES")
    assert "key" in sheaf.fails("cp", f"{orders}/ann.10", f"{orders}/NOTES")
    assert sheaf("cat", f"{orders}/NOTES") == b"text"
