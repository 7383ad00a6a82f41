"""The Python package stores a value exactly, or refuses it by name."""

import array
import copy
import math
import pickle
import random
import time
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sheafdb
import wire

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
def stored(api, table, items):
    """The typed values that these become, which must be the same as attributes and placeholders."""

    def store(*values):
        named = {f"v{index}": value for index, value in enumerate(values)}
        items.put("put", named)
        items.delete("set")
        items.update("set", ";".join(f"{name} = :{name}" for name in named), values=named)
        put, updated = api.ok("BatchGetItem", table, Keys=["put", "set"])["Items"]
        assert put == updated
        return [put[name] for name in named]

    return store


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


def test_a_list_of_ints_and_floats_is_exact_or_refused(items):
    rng = random.Random(3)
    for _ in range(100):
        integer = rng.choice([1, -1]) * (2 ** rng.randrange(50, 70) + rng.choice([0, 1, 1024]))
        mixed = rng.sample([rng.choice([integer, np.int64(integer >> 8)]), rng.random(), 7], 3)
        exact = [each if isinstance(each, float) else int(each) for each in mixed]
        if all(float(each) == each for each in exact):
            items.put("k", {"odd": mixed})
            assert items.get("k")["odd"] == exact
        else:
            with pytest.raises(TypeError, match="'odd' holds .* rounded"):
                items.put("k", {"odd": mixed})


def test_an_empty_array_keeps_its_type_and_an_exact_fraction_is_a_float(stored):
    doubles, ints = (wire.typed_value(wire.array(code)) for code in "dq")
    assert stored(np.zeros(0), array.array("f"), np.zeros(0, int), []) == [doubles] * 2 + [ints] * 2
    assert stored(Fraction(3, 4), math.nan) == [{"N": "0.75"}, {"N": "nan"}]


@pytest.mark.parametrize(
    "value",
    [
        *(None, {"a": 1}, {1}, 1j, Decimal("0.1"), Fraction(1, 3), Fraction(10**400), "\ud800"),
        *(["a"], [None], [[1]], [2**63], [2**53 + 1, 1.5], [10**400, 1.5], [Decimal(1), 0.5]),
        *([True, False], [1, True], [np.True_], np.array([True]), pd.Series([True])),
        *(pd.NaT, pd.NA, np.datetime64("NaT"), np.ma.masked, pd.Series([1, None], dtype="Int64")),
        *(np.datetime64(1, "ps"), np.datetime64(10**5, "Y"), np.array([1], "datetime64[ns]")),
        *(np.timedelta64(5, "ns"), [np.timedelta64(5, "ns")], pd.Timedelta(1), np.zeros((2, 2))),
        *(np.complex64(1), np.array(["a"])),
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
