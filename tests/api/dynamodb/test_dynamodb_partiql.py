"""PartiQL's statements, alone, in batches and in transactions."""

import uuid
from decimal import Decimal

import pytest
from dynamodb_harness import CONDITION_FAILED, INVALID, NOT_FOUND, index, item, plain, raises, typed


def statement(table, text, *parameters):
    given = {"Parameters": [typed(value) for value in parameters]} if parameters else {}
    return {"Statement": text.replace("$t", f'"{table.name}"'), **given}


def run(table, text, *parameters, **members):
    """The rows of every page."""
    rows = []
    while True:
        page = table.client.execute_statement(**statement(table, text, *parameters), **members)
        rows += map(plain, page["Items"])
        if "NextToken" not in page:
            return rows
        members["NextToken"] = page["NextToken"]


@pytest.fixture(scope="module")
def table(make_table):
    types = {"pk": "S", "sk": "N", "g": "N"}
    table = make_table(types, GlobalSecondaryIndexes=[index("by_g", "g", "sk", "KEYS_ONLY")])
    table.put_all({"pk": pk, "sk": sk, "g": sk % 2} for pk in "abc" for sk in range(3))
    table.put(pk="d", sk=0, z=None, s="it's", m={"k": [1, 2]}, **{"a b": True})
    return table


def names(rows):
    return " ".join(f"{row['pk']}{row['sk']}" for row in rows)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("pk = 'a'", "a0 a1 a2"),
        ("\"pk\" = 'a' and sk > 0 AND sk < 2", "a1"),
        ("pk = 'a' AND sk > 1 AND sk > 0", "a2"),
        ("pk = 'a' AND sk = 'text'", ""),
        ("pk IN ['b', 'a', 'b'] AND sk NOT BETWEEN 1 AND 2", "a0 b0"),
        ("(pk = 'a' OR pk = 'c') AND sk NOT IN (0, 1)", "a2 c2"),
        ("pk = 'a' AND sk = 1 OR g = 1 AND pk != 'c'", "a1 b1"),
        ("g IS MISSING", "d0"),
        ("z IS NULL AND s IS NOT NULL AND m.k[1] IS NOT MISSING", "d0"),
        ("s = 'it''s' AND \"a b\" = TRUE AND m = {'k': [1, 2.0]} AND m['k'][0] > -1e1", "d0"),
        ("Begins_With(s, 'it') AND contains(m.k, 2)", "d0"),
        ("size(s) = 4 AND attribute_type(z, 'NULL')", "d0"),
        ("/* one */ NOT sk < 2 -- two\n;", "a2 b2 c2"),
    ],
)
def test_a_select(table, where, expected):
    for members in ({}, {"Limit": 2}):
        rows = run(table, f"select * from $t where {where}", **members)
        assert " ".join(sorted(names(rows).split())) == expected


def test_a_select_that_gives_the_partition_key_reads_only_that(client, table):
    def pages(where):
        reply = client.execute_statement(
            **statement(table, f"SELECT * FROM $t WHERE {where}"), Limit=4
        )
        return 1 + ("NextToken" in reply)

    assert pages("pk = 'a'") == pages("pk IN ['a', 'b', 'c'] AND sk = 1") == 1
    assert pages("pk > 'c'") == 2


def test_columns_parameters_indexes_and_order(table):
    assert run(table, "SELECT s, m.k[1], absent FROM $t WHERE pk = ?", "d") == [
        {"s": "it's", "k[1]": 2}
    ]
    assert len(run(table, "SELECT * FROM $t")) == 10
    assert run(table, 'SELECT * FROM $t."by_g" WHERE g = ? AND sk > ?', 0, 2) == []
    assert [
        row["sk"] for row in run(table, "SELECT sk FROM $t.by_g WHERE g = 0 ORDER BY sk DESC")
    ] == [
        *[2] * 3,
        *[0] * 3,
    ]
    ordered = "SELECT * FROM $t WHERE pk IN ['a', 'b'] AND sk < 2 ORDER BY "
    assert names(run(table, ordered + "pk DESC, sk ASC", Limit=1)) == "b0 b1 a0 a1"
    assert names(run(table, ordered + "pk, sk DESC", Limit=3)) == "a1 a0 b1 b0"


def test_a_token_is_tied_to_its_statement_and_parameters(client, table):
    text = "SELECT * FROM $t WHERE pk = ?"
    token = client.execute_statement(**statement(table, text, "a"), Limit=1)["NextToken"]
    assert names(run(table, text, "a", NextToken=token)) == "a1 a2"
    for other, parameter, sent in ((text, "b", token), (text + " ", "a", token), (text, "a", "x")):
        with raises(INVALID, "NextToken"):
            run(table, other, parameter, NextToken=sent)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT",
        "SELECT * FROM $t t",
        "SELECT * FROM $t, $t",
        "SELECT a AS b FROM $t",
        "SELECT count(*) FROM $t",
        "SELECT * FROM $t LIMIT 1",
        "SELECT * FROM $t WHERE s = 'open",
        "SELECT * FROM $t WHERE pk = ?",
        "SELECT * FROM $t WHERE pk = 1",
        "SELECT * FROM $t WHERE " + "(" * 4000,
        "SELECT * FROM $t WHERE s = " + "[" * 4000,
        "SELECT * FROM $t ORDER BY sk",
        "SELECT * FROM $t WHERE pk = 'a' ORDER BY g",
        "SELECT * FROM $t WHERE pk IN ['a', 'b'] ORDER BY sk",
        "SELECT * FROM $t.unknown",
        "SELECT * FROM $t".ljust(8200),
        "EXISTS(SELECT * FROM $t WHERE pk = 'a' AND sk = 0)",
        "INSERT INTO $t VALUE {'pk': 'x'}",
        "INSERT INTO $t VALUE {'pk': 'x', 'sk': 1, 'sk': 2}",
        "INSERT INTO $t VALUE {'pk': 'x', 'sk': 1, 's': <<1, 'a'>>}",
        "INSERT INTO $t VALUE {'pk': 'x', 'sk': 1, 's': <<1, 1.0>>}",
        "INSERT INTO $t VALUE [1]",
        "UPDATE $t SET v = 1",
        "UPDATE $t SET v = 1 WHERE pk = 'a'",
        "UPDATE $t SET sk = 5 WHERE pk = 'a' AND sk = 0",
        "UPDATE $t SET v = set_add(w, <<1>>) WHERE pk = 'a' AND sk = 0",
        "DELETE FROM $t WHERE pk = 'a' AND sk > 0",
        "DELETE FROM $t WHERE pk = 'a' AND sk = 0 RETURNING ALL NEW *",
        "DROP TABLE $t",
    ],
    ids=lambda text: text[:60],
)
def test_an_invalid_statement(table, text):
    with raises():
        run(table, text)


def test_spare_parameters_and_missing_tables(table):
    with raises(INVALID, "Number of parameters"):
        run(table, "SELECT * FROM $t", 1)
    with raises(NOT_FOUND):
        run(table, 'SELECT * FROM "missing"')


def test_insert_update_and_delete(simple, pk):
    insert = (
        "INSERT INTO $t VALUE {'pk': ?, 'n': -1.50, 'l': [null, ?], 'ss': <<'a', 'b'>>, 'x': {}}"
    )
    assert run(simple, insert, pk, b"\0") == []
    row = {"pk": pk, "n": Decimal("-1.5"), "l": [None, b"\0"], "ss": {"a", "b"}, "x": {}}
    assert simple.get(pk=pk) == row
    with raises("DuplicateItemException"):
        run(simple, insert, pk, 1)

    update = (
        "UPDATE $t SET n = n + 2, l = list_append(l, [3]) SET ss = set_delete(ss, <<'a'>>) "
        "REMOVE x SET ns = set_add(ns, ?) WHERE pk = ? AND n < 0 RETURNING MODIFIED NEW *"
    )
    changed = {"n": Decimal("0.5"), "l": [None, b"\0", 3], "ss": {"b"}, "ns": {1}}
    assert run(simple, update, {1}, pk) == [changed]
    for key in (pk, pk + "missing"):
        with raises(CONDITION_FAILED):
            run(simple, update, {1}, key)
    row = changed | {"pk": pk}
    setting = "UPDATE $t SET n = ? WHERE pk = ? RETURNING "
    assert run(simple, setting + "ALL OLD *", 1, pk) == [row]
    assert run(simple, setting + "MODIFIED OLD *", 2, pk) == [{"n": 1}]
    assert run(simple, setting + "ALL NEW *", 3, pk) == [row | {"n": 3}]

    delete = "DELETE FROM $t WHERE pk = ? AND n = ? RETURNING ALL OLD *"
    with raises(CONDITION_FAILED) as reply:
        run(simple, delete, pk, 0, ReturnValuesOnConditionCheckFailure="ALL_OLD")
    assert plain(reply["Item"]) == row | {"n": 3}
    assert run(simple, delete, pk, 3) == [row | {"n": 3}]
    assert run(simple, delete, pk, 3) == []


INSERT = "INSERT INTO $t VALUE {'pk': ?, 'n': 1}"
ADD = "UPDATE $t SET n = n + 1 WHERE pk = ?"
GET = "SELECT n FROM $t WHERE pk = ?"


def test_a_batch_has_an_error_in_each_entry_that_fails(client, simple, pk):
    def batch(*statements):
        given = [statement(simple, *each) for each in statements]
        return client.batch_execute_statement(Statements=given)["Responses"]

    simple.put(pk=pk + "old")
    responses = batch(
        (INSERT, pk),
        (INSERT, pk + "old"),
        (ADD, pk + "none"),
        ("UPDATE",),
        (ADD.replace("$t", "gone"), pk),
    )
    assert responses[0] == {"TableName": simple.name}
    codes = [response["Error"]["Code"] for response in responses[1:]]
    assert codes == [
        "DuplicateItem",
        "ConditionalCheckFailed",
        "ValidationError",
        "ResourceNotFound",
    ]
    found, missing, scan = batch((GET, pk), (GET, pk + "none"), ("SELECT * FROM $t",))
    assert (found["Item"], missing) == (item(n=1), {"TableName": simple.name})
    assert scan["Error"]["Code"] == "ValidationError"
    for statements in (
        [(ADD, pk), (GET, pk + "none")],
        [(ADD, pk), (ADD, pk)],
        [(GET, str(i)) for i in range(26)],
    ):
        with raises():
            batch(*statements)
    assert simple.get(pk=pk)["n"] == 1


def test_a_transaction_of_statements(client, simple, pk):
    def transact(*statements, **members):
        given = [statement(simple, *each) for each in statements]
        return client.execute_transaction(TransactStatements=given, **members)["Responses"]

    exists = "EXISTS(SELECT * FROM $t WHERE pk = ? AND n = 1)"
    transact((INSERT, pk), (INSERT, pk + "guard"))
    token = {"ClientRequestToken": str(uuid.uuid4())}
    for _ in range(2):
        transact((ADD, pk), (exists, pk + "guard"), **token)
    with raises("TransactionCanceledException") as reply:
        transact((INSERT, pk + "new"), (exists, pk), (INSERT, pk + "guard"))
    codes = [reason["Code"] for reason in reply["CancellationReasons"]]
    assert codes == ["None", "ConditionalCheckFailed", "DuplicateItem"]
    for statements in (
        [(ADD + " RETURNING ALL NEW *", pk)],
        [(ADD, pk), (GET, pk + "guard")],
        [(ADD, pk), (exists, pk)],
        [("SELECT * FROM $t",)],
    ):
        with raises():
            transact(*statements)
    assert transact((GET, pk), (GET, pk + "new")) == [{"Item": item(n=2)}, {}]
