"""The Python package stores a value exactly, or refuses it by name."""

import array
import base64
import copy
import math
import pickle
import random
import time
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sheafdb
import wire
from awkward_rows import comparable

NOON = 1714996800  # 2024-05-06T12:00:00Z


@pytest.fixture
def items(db, table_name):
    return db.table("bigdata", table_name)


@pytest.fixture
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def stored(typed_api, table, items):
    """The typed values that these become, which must be the same as attributes and placeholders."""

    def store(*values):
        named = {f"v{index}": value for index, value in enumerate(values)}
        items.put("put", named)
        items.delete("set")
        items.update("set", ";".join(f"{name} = :{name}" for name in named), values=named)
        put, updated = typed_api.ok("BatchGetItem", table, Keys=["put", "set"])["Items"]
        assert put == updated
        return [put[name] for name in named]

    return store


def test_a_query_refuses_a_time_that_put_and_write_store_differently(db, table_name, in_new_york):
    table, noon = db.table("bigdata", table_name), datetime(2024, 5, 6, 12)
    table.write(pd.DataFrame({"id": [1], "at": [noon]}), key="id")
    for call in (table.query, table.count, table.delete_rows):
        for given in (noon, [noon]):
            with pytest.raises(sheafdb.InvalidArgumentError, match="'t' .* without a zone"):
                call("at <= :t", values={"t": given})
    for given in (noon.replace(tzinfo=UTC), pd.Timestamp(noon)):
        assert table.count("at == :t", values={"t": given}) == 1


def test_naive_times_of_pandas_and_numpy_are_utc_and_a_naive_datetime_is_local(stored, in_new_york):
    noons = [pd.Timestamp("2024-05-06 12:00"), np.datetime64("2024-05-06T12")]
    noons += [np.array("2024-05-06T12:00", "datetime64[ms]"), datetime(2024, 5, 6, 8)]
    noons += [pd.Timestamp("2024-05-06 14:00+02:00"), datetime(2024, 5, 6, 12, tzinfo=UTC)]
    assert stored(*noons) == [{"TS": f"{NOON}:0"}] * len(noons)


def test_a_time_of_any_unit_keeps_its_nanoseconds(stored):
    rng = random.Random(1)
    units = {"W": 604800 * 10**9, "D": 86400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9}
    units |= {"s": 10**9, "10ms": 10**7, "us": 1000, "ns": 1}
    times = [(np.datetime64("1971"), 365 * units["D"]), (np.datetime64("1970-02"), 31 * units["D"])]
    times += [(np.datetime64(-5000, "ps"), -5), (np.datetime64("9999-12-31"), 2932896 * units["D"])]
    for unit, nanos in list(units.items()) * 5:
        count = rng.randrange(-(2**62), 2**62) // nanos
        times += [(np.datetime64(count, unit), count * nanos)]
        times += [(pd.Timestamp(count * nanos, tz=rng.choice([None, "Asia/Tokyo"])), count * nanos)]
    expected = [{"TS": "{}:{}".format(*divmod(nanos, 10**9))} for _, nanos in times]
    assert stored(*(value for value, _ in times)) == expected


def test_a_time_that_was_read_is_written_back_with_its_nanoseconds(api, table, items, stored):
    rng = random.Random(2)
    nanos = [0, 1, 499, 500, 999_999_999, *(rng.randrange(10**9) for _ in range(30))]
    typed = [{"TS": f"{rng.randrange(-(10**10), 10**10)}:{each}"} for each in nanos]
    api.ok("PutItem", table + "k", Item={f"t{n:02}": each for n, each in enumerate(typed)})
    read = list(items.get("k").values())
    assert stored(*read) == stored(*copy.deepcopy(read)) == typed
    assert stored(*pickle.loads(pickle.dumps(read))) == typed
    assert read[4].microsecond == 0 and read[4].extra_nanoseconds == -1


@pytest.mark.parametrize("dtype", "bhilqBHILQefdg")
def test_numpys_numbers_are_exact_or_refused(items, dtype):
    rng = random.Random(dtype)
    if dtype in "efdg":
        numbers = np.array([rng.uniform(-9, 9) for _ in range(10)], dtype)
        numbers = np.append(numbers, numbers / np.array(3, dtype))
    else:
        limits = np.iinfo(dtype)
        ends = [limits.min, limits.max, limits.max // 2]
        numbers = np.array([*ends, *(rng.randint(*ends[:2]) for _ in range(10))], dtype)
    for number in numbers:
        plain = float(number) if dtype in "efdg" else int(number)
        fits = plain == number and plain < 2**63
        for value, expected in [(number, plain), ([number], [plain]), (number[None], [plain])]:
            if fits:
                items.put("k", {"odd": value})
                assert repr(items.get("k")["odd"]) == repr(expected)
            else:
                with pytest.raises((TypeError, sheafdb.InvalidArgumentError), match="'odd'"):
                    items.put("k", {"odd": value})


def test_a_list_of_ints_and_floats_is_an_array_unless_that_would_round_one(items):
    rng = random.Random(3)
    for _ in range(100):
        integer = rng.choice([1, -1]) * (2 ** rng.randrange(50, 63) + rng.choice([0, 1, 1024]))
        mixed = rng.sample([rng.choice([integer, np.int64(integer >> 8)]), rng.random(), 7], 3)
        exact = [each if isinstance(each, float) else int(each) for each in mixed]
        doubles = list(map(float, exact))
        items.put("k", {"odd": mixed})
        assert repr(items.get("k")["odd"]) == repr(doubles if doubles == exact else exact)


def test_an_empty_array_keeps_its_type_and_an_exact_fraction_is_a_float(stored):
    doubles, ints = (wire.typed_value(wire.array(code)) for code in "dq")
    assert stored(np.zeros(0), array.array("d"), np.zeros(0, int), []) == [doubles] * 2 + [ints] * 2
    assert stored(Fraction(3, 4), math.nan) == [{"N": "0.75"}, {"N": "nan"}]


def test_nulls_decimals_dates_documents_and_sets_have_their_typed_forms(stored):
    forms = [
        (None, {"NULL": True}),
        (Decimal("19.90"), {"DEC": "19.9"}),
        (date(987, 6, 5), {"S": "0987-06-05"}),
        (("a", None), {"L": [{"S": "a"}, {"NULL": True}]}),
        (np.array([True]), {"L": [{"BOOL": True}]}),
        ({"v": [1, 2.5]}, {"M": {"v": {"L": [{"N": "1"}, {"N": "2.5"}]}}}),
        (sheafdb.DocumentList(), {"L": []}),
        ({"b", "a"}, {"SS": ["a", "b"]}),
        ({10, 0.5, Decimal("9.10")}, {"NS": ["0.5", "9.1", "10"]}),
        (frozenset([b"\xff"]), {"BS": ["/w=="]}),
    ]
    assert stored(*(value for value, _ in forms)) == [form for _, form in forms]


def random_value(rng, levels):
    def decimal():
        return Decimal(f"{rng.randrange(-(10**38) + 1, 10**38)}e{rng.randrange(-60, -37)}")

    def several(make, least=0):
        return [make() for _ in range(rng.randrange(least, 4))]

    def text():
        return "".join(rng.choices('a."\\\0é😀', k=rng.randrange(4)))

    makers = [lambda: None, lambda: rng.random() < 0.5, rng.random, decimal, text]
    makers += [lambda: rng.randrange(-(2**63), 2**63), lambda: rng.randbytes(3)]
    makers += [lambda: datetime.fromtimestamp(rng.randrange(2**32), UTC)]
    makers += [lambda: set(several(rng.choice([text, decimal, lambda: rng.randbytes(2)]), 1))]
    if levels:
        makers += [lambda: several(lambda: random_value(rng, levels - 1))] * 4
        makers += [lambda: dict(several(lambda: (text(), random_value(rng, levels - 1))))] * 4
    return rng.choice(makers)()


def test_a_document_is_read_as_it_was_written(items):
    rng = random.Random(4)
    documents = [{"doc": {"in": random_value(rng, 4)}} for _ in range(200)]
    with items.batch() as batch:
        for n, document in enumerate(documents):
            batch.put(f"k{n}", document)
    read = items.get_many(f"k{n}" for n in range(200))
    assert [comparable([each]) for each in read] == [comparable([each]) for each in documents]


def test_32_bit_floats_stay_so_until_one_needs_more(items, stored):
    vector = np.array([0.1, -2, math.inf], np.float32)
    packed = {"F32": base64.b64encode(vector.tobytes()).decode()}
    assert stored(vector, array.array("f", vector), pd.Series(vector)) == [packed] * 3
    read = items.get("put")["v0"]
    assert read == vector.tolist() and stored(read, {"in": read}) == [packed, {"M": {"in": packed}}]
    read[1] = 0.1
    assert stored(read) == [wire.typed_value(wire.array("d", *read))]


def test_a_list_of_numbers_that_is_no_array_is_written_back_as_it_was(api, table, items, stored):
    lists = [{"L": []}, {"L": [{"N": "1"}, {"N": "2.5"}]}]
    api.ok("PutItem", table + "k", Item=dict(zip("ab", lists, strict=True)))
    assert stored(*items.get("k").values()) == lists


def test_a_list_grows_whether_it_began_empty_or_with_numbers(items):
    items.put("k", {"none": [], "some": [1]})
    items.update("k", "none = none + :more; some = some + :more", values={"more": ["a"]})
    assert items.get("k") == {"none": ["a"], "some": [1, "a"]}


def test_a_document_has_up_to_32_levels(items):
    document, circle = "end", []
    for level in range(32):
        document = [document] if level % 2 else {"in": document}
    circle += [circle, circle]
    items.transact(lambda tx: tx.put("k", {"odd": document}))
    for value in [[document], circle]:
        with pytest.raises(sheafdb.InvalidArgumentError, match="'odd' .* 32 levels"):
            items.put("k", {"odd": value})
    assert items.get("k") == {"odd": document}


@pytest.mark.parametrize("value", [[2**63], {"in": -(2**64)}, Decimal("1" * 39), Decimal("1e200")])
def test_a_number_past_the_servers_limits_is_refused_by_name(items, value):
    with pytest.raises(sheafdb.InvalidArgumentError, match="'odd'"):
        items.put("k", {"odd": value})


@pytest.mark.parametrize(
    "value",
    [
        *(1j, Fraction(1, 3), Fraction(10**400), "\ud800", Decimal("NaN"), Decimal("-Infinity")),
        *({1: "a"}, {"in": [1j]}, [Fraction(1, 3), 0.5], object(), pd.DataFrame({"a": [1]})),
        *(set(), {1, "a"}, {True}, {None}, {0.1}, {math.nan}, {date.min}, {(1, 2)}),
        *(pd.NaT, pd.NA, np.datetime64("NaT"), pd.Series([1, None], dtype="Int64")),
        *(np.datetime64(1, "ps"), np.datetime64(10**5, "Y"), np.array([1], "datetime64[ns]")),
        *(np.timedelta64(5, "ns"), [np.timedelta64(5, "ns")], pd.Timedelta(1), np.complex64(1)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_that_would_change_is_refused_by_name(items, value):
    with pytest.raises(TypeError, match="'odd'"):
        items.put("k", {"odd": value})
    with pytest.raises(TypeError, match="'odd'"):
        items.update("k", "n = :odd", values={"odd": value})
    assert items.get("k") is None


def test_a_name_is_not_turned_into_text(items):
    with pytest.raises(TypeError, match="name 1 is of type int"):
        items.put("k", {1: "a"})
