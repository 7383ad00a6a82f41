"""Values, their limits and their sizes."""

from decimal import Decimal

import pytest
from dynamodb_harness import INVALID, item, raises, typed, values

LARGEST = 409_600


def echo(table, pk, value, name="v"):
    table.put_item(Item={"pk": {"S": pk}, name: value})
    return table.get_item(Key=item(pk=pk))["Item"][name]


def nested(maps, inner="x"):
    return inner if maps == 0 else {"m": nested(maps - 1, inner)}


def test_every_type_comes_back(simple, pk):
    row = {"pk": pk, "s": 'é"\\\n\0😀', "n": Decimal("-1.5"), "b": b"\0\xff", "t": True, "f": False}
    row |= {"z": None, "l": [1, ["a"], {}], "m": {"a": {"b": b""}}}
    row |= {"ss": {"", "a"}, "ns": {1, Decimal("0.5")}, "bs": {b"", b"a"}}
    row |= {"es": "", "eb": b"", "el": [], "em": {}, "long": "x" * 5000}
    simple.put(**row)
    assert simple.get(pk=pk) == row


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"S": "a", "N": "1"},
        {"NULL": False},
        {"SS": []},
        {"NS": []},
        {"BS": []},
        {"SS": ["a", "a"]},
        {"NS": ["1", "1.0"]},
        {"BS": [b"a", b"a"]},
        {"M": {"": {"S": "a"}}},
        *({"N": n} for n in ["", " 1", "1 ", "NaN", "Infinity", "0x1", "1e", "1_0", "--1", "."]),
        *({"N": n} for n in ["1E126", "1E-131", "1" * 39, "1e99999999999999999999"]),
    ],
)
def test_an_invalid_value_is_refused_at_any_depth(simple, pk, value):
    for given in (value, {"L": [{"M": {"a": value}}]}):
        with raises():
            echo(simple, pk, given)
    assert simple.get(pk=pk) is None


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ("+01.50", "1.5"),
        ("-0", "0"),
        ("-0.0e5", "0"),
        (".5", "0.5"),
        ("5.", "5"),
        ("1e3", "1000"),
        ("1E125", "1" + "0" * 125),
        ("-1E-130", "-0." + "0" * 129 + "1"),
        ("9" * 38 + "000", "9" * 38 + "000"),
        ("0.000" + "1" * 38, "0.000" + "1" * 38),
        ("9223372036854775808", "9223372036854775808"),
        ("-9223372036854775808", "-9223372036854775808"),
    ],
)
def test_a_number_comes_back_in_plain_digits(simple, pk, given, returned):
    assert echo(simple, pk, {"N": given}) == {"N": returned}
    assert echo(simple, pk, {"NS": [given]}) == {"NS": [returned]}


def test_keys_go_by_value(compound, pk):
    compound.put_item(Item={"pk": {"S": pk}, "sk": {"N": "1e3"}, "v": {"S": "a"}})
    found = compound.get_item(Key={"pk": {"S": pk}, "sk": {"N": "1000.0"}})["Item"]
    assert found == {"pk": {"S": pk}, "sk": {"N": "1000"}, "v": {"S": "a"}}


def test_sums_never_round(simple, pk):
    def compute(a, sign, b):
        given = {":a": {"N": a}, ":b": {"N": b}}
        reply = simple.update_item(
            Key=item(pk=pk),
            UpdateExpression=f"SET n = :a {sign} :b",
            ExpressionAttributeValues=given,
            ReturnValues="UPDATED_NEW",
        )
        return reply["Attributes"]["n"]["N"]

    assert compute("0.3", "-", "0.1") == "0.2"
    assert compute(str(2**63 - 1), "+", "1") == str(2**63)
    assert compute(str(-(2**63)), "-", "1") == str(-(2**63) - 1)
    for a, b in (("1e50", "1"), ("9e125", "9e125")):
        with raises(INVALID, "overflow"):
            compute(a, "+", b)


@pytest.mark.parametrize(
    ("value", "size"),
    [
        (typed("é"), 2),
        (typed(b"abc"), 3),
        ({"N": "0"}, 1),
        ({"N": "123456"}, 4),
        ({"N": "-12300"}, 4),
        ({"N": "3.14159"}, 5),
        ({"N": "1E125"}, 2),
        (typed(True), 1),
        (typed(None), 1),
        (typed({"ab", "c"}), 3),
        (typed({1, 200}), 4),
        (typed(["ab", None]), 3 + 3 + 2),
        (typed({"key": "ab"}), 3 + 1 + 3 + 2),
    ],
)
def test_an_item_has_at_most_400_kib_by_dynamodbs_count(simple, value, size):
    room = LARGEST - len("pk") - len("size") - len("v") - size - len("pad")
    simple.put_item(Item=item(pk="size", pad="x" * room) | {"v": value})
    with raises(INVALID, "Item size has exceeded the maximum allowed size"):
        simple.put_item(Item=item(pk="size", pad="x" * (room + 1)) | {"v": value})


def test_an_update_cannot_outgrow_the_limit(simple, pk):
    simple.put(pk=pk, pad="x" * (LARGEST - len(pk) - 7))
    simple.update_item(Key=item(pk=pk), UpdateExpression="SET a = :a", **values(a="x"))
    with raises(INVALID, "Item size has exceeded the maximum allowed size"):
        simple.update_item(Key=item(pk=pk), UpdateExpression="SET a = :a", **values(a="xx"))


@pytest.mark.parametrize("code", ["S", "B"])
def test_a_key_is_neither_empty_nor_too_long(make_table, code):
    table = make_table({"pk": code, "sk": code})
    one = "x" if code == "S" else b"\xff"
    table.put(pk=one * 2048, sk=one * 1024)
    assert table.get(pk=one * 2048, sk=one * 1024)
    for pk, sk in ((one * 2049, one), (one, one * 1025), (one * 0, one), (one, one * 0)):
        with raises():
            table.put(pk=pk, sk=sk)
        with raises():
            table.get(pk=pk, sk=sk)
        with raises():
            table.where("pk = :p AND sk > :s", p=pk, s=sk)


def test_a_value_has_at_most_32_levels(simple, pk):
    assert echo(simple, pk, typed(nested(31))) == typed(nested(31))
    for maps in (32, 60):
        with raises():
            echo(simple, pk, typed(nested(maps)))
    path = "v" + ".m" * 31
    simple.update_item(Key=item(pk=pk), UpdateExpression=f"SET {path} = :v", **values(v=1))
    with raises(INVALID, "Nesting"):
        simple.update_item(Key=item(pk=pk), UpdateExpression=f"SET {path} = :v", **values(v=[1]))
    with raises(INVALID, "nesting"):
        simple.get_item(Key=item(pk=pk), ProjectionExpression=path + ".m")


AWKWARD = ["a,b", "*", "\0\n", "__name", "__size", "__%2C", "__typename", "a.b", "é" * 127]


@pytest.mark.parametrize("name", [*AWKWARD, "," * 255, "x" * 256, "x" * 65_535], ids=len)
def test_any_name_is_an_ordinary_attribute(simple, pk, name):
    names = {"Key": item(pk=pk), "ExpressionAttributeNames": {"#a": name}}
    simple.put(pk=pk)
    assert simple.get_item(**names, ProjectionExpression="#a")["Item"] == {}
    assert echo(simple, pk, typed({"n": 1}), name) == typed({"n": 1})
    changed = simple.update_item(
        **names,
        UpdateExpression="ADD #a.n :one",
        ConditionExpression="#a.n = :one",
        ReturnValues="UPDATED_NEW",
        **values(one=1),
    )
    assert changed["Attributes"] == {name: typed({"n": 2})}
    simple.update_item(**names, UpdateExpression="REMOVE #a")
    assert simple.get(pk=pk) == {"pk": pk}


@pytest.mark.parametrize("name", ["", "x" * 65_536], ids=len)
def test_a_name_is_neither_empty_nor_too_long(simple, pk, name):
    with raises():
        echo(simple, pk, typed(1), name)
