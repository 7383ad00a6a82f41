"""Exact decimals, against Python's `decimal`."""

import random
from decimal import Context, Decimal

import pytest
from wire import assert_invalid

EXACT = Context(prec=1000)
ROUNDED = Context(prec=38)
NINES = "9" * 38


def text_of(number):
    return f"{EXACT.normalize(number):f}" if number else "0"


def fits(number):
    digits = len(EXACT.normalize(number).as_tuple().digits)
    return not number or (digits <= 38 and -130 <= number.adjusted() <= 125)


def any_decimal(rng):
    digits = rng.choices(
        rng.choice(["0123456789", "09", "05", "9"]), k=rng.choice([1, 3, 19, 37, 38])
    )
    power = rng.choice([rng.randint(-3, 3), rng.randint(-40, 0), rng.randint(-130, 88)])
    return Decimal(f"{rng.choice('+-')}{''.join(digits)}e{power}")


@pytest.mark.parametrize(
    ("symbol", "operation"),
    [("+", EXACT.add), ("-", EXACT.subtract), ("*", ROUNDED.multiply), ("/", ROUNDED.divide)],
    ids=["add", "subtract", "multiply", "divide"],
)
def test_arithmetic_agrees_with_python(typed_api, table, symbol, operation):
    rng = random.Random(symbol)
    pairs = [(any_decimal(rng), any_decimal(rng) or Decimal(7)) for _ in range(600)]
    edges = [NINES, "1e38", "1e39", "1", "-1", "0.5", "1e-130", "9e125", "2", "1" + "0" * 36 + "1"]
    pairs += [(Decimal(a), Decimal(b)) for a in edges for b in edges]
    expected = [operation(a, b) for a, b in pairs]
    held = [i for i, result in enumerate(expected) if fits(result)]
    refused = [i for i, result in enumerate(expected) if not fits(result)]
    assert len(held) > 200 and len(refused) > 10

    def update(indexes):
        values = {
            f"{name}{i}": {"DEC": str(x)}
            for i in indexes
            for name, x in zip("ab", pairs[i], strict=True)
        }
        text = ";".join(f"r{i} = :a{i} {symbol} :b{i}" for i in indexes)
        return {"UpdateExpression": text, "ExpressionValues": values}

    typed_api.ok("UpdateItem", table + "k", **update(held))
    for i in refused:
        assert_invalid(typed_api.call("UpdateItem", table + "k", **update([i])), "a decimal")
    item = typed_api.ok("GetItem", table + "k")["Item"]
    assert item == {f"r{i}": {"DEC": text_of(expected[i])} for i in held}


def test_order_agrees_with_python(typed_api, table):
    rng = random.Random(1)
    numbers = [any_decimal(rng) for _ in range(300)]
    numbers += [Decimal(text) for text in ["0.1", "0.10000000000000000001", "5", "-0"]]
    typed_api.ok("PutItem", table + "k", Item={"all": {"NS": [str(x) for x in numbers]}})
    members = typed_api.ok("GetItem", table + "k")["Item"]["all"]["NS"]
    assert members == [text_of(x) for x in sorted(set(numbers))]

    # A double counts as its shortest text, and a literal as all of its digits.
    others = [rng.choice([x, float(x), rng.choice(numbers), int(x) % 2**63]) for x in numbers]
    literals = [f"{x:e}" if isinstance(x, Decimal) else repr(x) for x in others]
    update = ";".join(f"r{i} = (:n{i} > {x}) - (:n{i} < {x})" for i, x in enumerate(literals))
    values = {f"n{i}": {"DEC": str(x)} for i, x in enumerate(numbers)}
    typed_api.ok("UpdateItem", table + "r", UpdateExpression=update, ExpressionValues=values)
    assert typed_api.ok("GetItem", table + "r")["Item"] == {
        f"r{i}": {"N": str(x.compare(Decimal(literal)))}
        for i, (x, literal) in enumerate(zip(numbers, literals, strict=True))
    }


@pytest.mark.parametrize(
    "text",
    [
        *["19.90", "-0", "0E-999999999999999999999", "+.5", "5.", "1E+3", "007"],
        *[NINES, f"-0.000{NINES}000", "1e-130", f"{NINES}e88"],
        pytest.param("0" * 100_000 + "1." + "0" * 100_000, id="zeros"),
    ],
)
def test_a_decimal_has_one_spelling(typed_api, table, text):
    typed_api.ok("PutItem", table + "k", Item={"a": {"DEC": text}})
    expected = "0" if text.startswith("0E") else text_of(Decimal(text))
    assert typed_api.ok("GetItem", table + "k")["Item"] == {"a": {"DEC": expected}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NINES + "9", "38 digits"),
        pytest.param("1" * 10_000_000, "38 digits", id="long"),
        ("1e126", "under 1e126"),
        ("9e-131", "from 1e-130"),
        ("1e99999999999999999999999", "range"),
        *((text, "not a decimal") for text in ["", ".", "1e", "e1", " 1", "1,5", "1.2.3", "nan"]),
        (19.99, "JSON string"),
    ],
)
def test_what_no_decimal_holds_is_refused(api, table, text, cause):
    assert_invalid(api.call("PutItem", table + "k", Item={"a": {"DEC": text}}), cause)
    assert api.call("GetItem", table + "k").status == 404


@pytest.mark.parametrize("declared", [False, True], ids=["named", "declared"])
@pytest.mark.parametrize("kind", ["long", "double", "decimal"])
def test_a_plan_finds_what_the_filter_matches_in_any_type_of_number(api, table, kind, declared):
    numbers = {
        "long": [0, 1, 10, 2**53 + 1],
        "double": [0.0, 0.1, 1.0, 10.0],
        "decimal": ["0", "0.1", "0.10000000000000000001", "1", "10", "9007199254740993"],
    }[kind]
    key, sorting, partition = ({"name": name, "type": kind} for name in "ksp")
    if declared:
        api.ok("CreateTable", table, Key=key, SortingKey=sorting, PartitionBy=[partition])
    schema = {"key": "k", "sortingKey": "s", "fields": [key, sorting, partition]}
    rows = [[a, b, a] for a in numbers for b in numbers]
    api.ok("WriteRows", table, Schema=schema, Rows=rows, PartitionBy=["p"])

    def names(text):
        items = api.scan(table, "Query", FilterExpression=text, AttributesToGet="__name")
        return sorted(item["__name"]["S"] for item in items)

    constants = ["1", "10.0", "0.1", "decimal(10)", "decimal('0.1')", "decimal('1e30')"]
    constants += ["0.10000000000000000001", "9007199254740993.0", "1.00000000000000000001"]
    forms = [
        "k == {}",
        "k IN (0, {})",
        "k == 1 AND s > {}",
        "k == 1 AND s <= {}",
        "p >= {}",
        "p == {}",
    ]
    for text in (form.format(constant) for form in forms for constant in constants):
        # No plan can make use of a negation.
        assert names(text) == names(f"NOT NOT ({text})"), text
    assert len(names("k == decimal(1) AND s >= 1.0")) == sum(Decimal(x) >= 1 for x in numbers)
