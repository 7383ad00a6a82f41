"""The Trino connector's names, types, inference and errors, on a real Trino server."""

import math
from datetime import datetime

import pytest
from tables import schema_of
from trino.exceptions import TrinoUserError
from wire import put, put_many


def make(api, path, key):
    api.ok("WriteRows", path, Schema=schema_of("k", k="string"), Rows=[[key]])


@pytest.fixture
def container(api, table_name):
    api.ok("CreateContainer", f"/{table_name}")
    return table_name


def test_show_lists_containers_and_the_directories_that_have_a_schema(sql, api, container):
    make(api, f"/{container}/Cars & <vans>/", "x")
    make(api, f"/{container}/trips/", "x")
    make(api, f"/{container}/deep/below/", "x")
    put(api, f"/{container}/bare/x", k="x")
    assert api.request("PUT", f"/{container}/broken/.%23schema", b"{").status == 200

    assert {("bigdata",), (container,)} <= set(sql("SHOW SCHEMAS FROM v3io"))
    assert sql(f"SHOW TABLES FROM v3io.{container}") == [
        ("cars & <vans>",),
        ("deep/below",),
        ("trips",),
    ]
    columns = sql(f"""SELECT table_name, column_name FROM v3io.information_schema.columns
                      WHERE table_schema = '{container}' ORDER BY 1""")
    assert columns == [("cars & <vans>", "k"), ("deep/below", "k"), ("trips", "k")]
    with pytest.raises(TrinoUserError, match="broken.*schema"):
        sql(f"SELECT * FROM v3io.{container}.broken")


def test_every_type_is_described_and_read_in_the_order_of_the_schema(sql, api, table, table_name):
    types = {"Id": "long", "s": "string", "MaxSpeed": "double", "ok": "boolean", "at": "timestamp"}
    rows = [
        [-(2**63), "é'\"😀", "-inf", True, "-1:999999999"],
        [2**63 - 1, "b", "nan", False, "1700000000:123999999"],
        [0, "c", None, None, None],
    ]
    schema = schema_of("Id", "s", **types, nothing="null")
    api.ok("SetSchema", table, Schema=schema)
    api.ok("WriteRows", table, Schema=schema, Rows=[[*row, None] for row in rows])
    put(api, table + "1.d", Id=1, s="d", MaxSpeed=7, nothing="hidden")

    assert [row[:3] for row in sql(f"DESCRIBE v3io.bigdata.{table_name}")] == [
        ("id", "bigint", "key"),
        ("s", "varchar", "sorting key"),
        ("maxspeed", "double", ""),
        ("ok", "boolean", ""),
        ("at", "timestamp(3)", ""),
        ("nothing", "varchar", ""),
    ]
    assert repr(sql(f"SELECT * FROM v3io.bigdata.{table_name} ORDER BY id")) == repr(
        [
            (-(2**63), "é'\"😀", -math.inf, True, datetime(1969, 12, 31, 23, 59, 59, 999000), None),
            (0, "c", None, None, None, None),
            (1, "d", 7.0, None, None, None),
            (2**63 - 1, "b", math.nan, False, datetime(2023, 11, 14, 22, 13, 20, 123000), None),
        ]
    )
    assert sql(f"SELECT id FROM v3io.bigdata.{table_name} WHERE maxspeed = 7") == [(1,)]


def test_a_path_may_be_nested_and_have_slashes_at_either_end(sql, api, container):
    make(api, f"/{container}/a b/50%+?#/", "found")
    names = ["/a b/50%+?#", "a b/50%+?#", "/a b/50%+?#/"]
    query = " UNION ALL ".join(f'SELECT k FROM v3io.{container}."{name}"' for name in names)
    assert sql(query) == [("found",)] * 3


def test_the_exact_path_wins_and_otherwise_one_that_differs_only_in_case(sql, api, container):
    for path in ["t", "T", "Sales & Co/Über", "x/Two", "x/TWO", "many/Last"]:
        make(api, f"/{container}/{path}/", path.replace("/", "|"))
    for number in range(1001):  # More than a page of a listing.
        assert api.request("PUT", f"/{container}/many/D{number}/").status == 200

    assert sql(f"SELECT k FROM v3io.{container}.T") == [("t",)]
    assert sql(f'SELECT k FROM v3io.{container}."/sales & co/über"') == [("Sales & Co|Über",)]
    assert sql(f'SELECT k FROM v3io.{container}."many/last"') == [("many|Last",)]
    with pytest.raises(TrinoUserError, match=r"any of \[TWO, Two\].*rename"):
        sql(f'SELECT k FROM v3io.{container}."x/two"')


def test_a_table_is_in_no_schema_but_its_container(sql, api, container):
    make(api, f"/{container}/a/t/", "x")
    with pytest.raises(TrinoUserError, match="Schema .* does not exist"):
        sql(f'SELECT k FROM v3io."{container}/a".t')


def test_a_table_without_a_schema_names_the_call_that_makes_one(sql, api, table, table_name):
    put_many(api, table + "Inner/", {"a.1": {"car": "a", "day": 1, "km": 2.5}})
    query = f'SELECT * FROM v3io.bigdata."/{table_name}/inner"'
    with pytest.raises(TrinoUserError, match="Inner has no schema") as refusal:
        sql(query)
    sql(refusal.value.message.partition("make one with ")[2])
    assert sql(query) == [("a", 1, 2.5)]
    schema = api.ok("GetSchema", table + "Inner/")["Schema"]
    assert (schema["key"], schema["sortingKey"]) == ("car", "day")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT * FROM v3io.bigdata.absent", "Table 'v3io.bigdata.absent' does not exist"),
        ("SELECT * FROM v3io.absent.t", "Schema 'absent' does not exist"),
        ('SELECT * FROM v3io.bigdata."a/../b"', r"\.\."),
        ("CALL v3io.schema.infer('bigdata', '/absent')", "no directory '/absent'.*check"),
        ("CALL v3io.schema.infer('bigdata', NULL)", "needs a container and a table"),
    ],
)
def test_what_cannot_be_done_says_why(sql, statement, message):
    with pytest.raises(TrinoUserError, match=message):
        sql(statement)


def test_columns_that_differ_only_in_case_are_refused(sql, api, table, table_name):
    api.ok("SetSchema", table, Schema=schema_of("k", k="string", Km="long", km="long"))
    with pytest.raises(TrinoUserError, match=f"'Km' and 'km' of v3io://bigdata/{table_name}"):
        sql(f"SELECT k FROM v3io.bigdata.{table_name}")


def test_a_value_of_the_wrong_type_names_its_item_and_column(sql, api, table, table_name):
    api.ok("SetSchema", table, Schema=schema_of("k", k="string", km="long"))
    put(api, table + "ab12", k="ab12", km="far")
    with pytest.raises(TrinoUserError, match="(?=.*'ab12')(?=.*'km')"):
        sql(f"SELECT km FROM v3io.bigdata.{table_name}")


def test_catalog_properties_win_over_the_environment_and_no_key_is_shown(sql):
    with pytest.raises(TrinoUserError, match="v3io.access-key") as refusal:
        sql("SELECT * FROM wrong_key.bigdata.t")
    assert refusal.value.error_name == "PERMISSION_DENIED"
    assert "not-the-key" not in str(refusal.value.failure_info) + sql.log.read_text()
