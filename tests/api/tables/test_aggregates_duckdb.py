"""Random aggregates give what DuckDB gives, by every plan and through every client."""

import base64
import json
import math
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial

import duckdb
import pandas as pd
import pytest
from sheafdb._requests import filter_members

ROWS, QUERIES = 400, 40
# Each column's type in Sheaf and in DuckDB, and its values. The doubles add up without rounding.
COLUMNS = {
    "k": (str, "varchar", [f"k{n}" for n in range(9)]),
    "p": (int, "bigint", [-1, 3, 12]),
    "n": (int, "bigint", [None, -10, 0, 1, 9, 10, 2**53 + 1]),
    "big": (int, "bigint", [None, -(2**63), 2**63 - 1, 2**63 - 2, 2**62]),
    "x": (float, "double", [None, -1.5, -0.0, 0.0, 0.25, 2.0, 1024.5]),
    "wild": (float, "double", [None, math.nan, math.inf, -math.inf, *[1.0, -2.5] * 9]),
    "price": (Decimal, "decimal(38, 3)", [None, *map(Decimal, ["0.1", "-7", "1e30", "19.995"])]),
    "s": (str, "varchar", [None, "", "a", "a\0", "a\0b", "B", "é", "\uffee", "😀", "long " * 9]),
    "ok": (bool, "boolean", [None, False, True]),
    "raw": (bytes, "blob", [None, b"", b"\0", b"\x7f", b"\xff\0"]),
    "day": (date, "date", [None, date(1969, 12, 31), date(2024, 2, 29)]),
    "t": (datetime, "timestamp", [None, datetime(1969, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1)]),
}
NUMBERS = ["n", "big", "x", "wild", "price"]
# Sheaf's filter, DuckDB's, and the plan.
FILTERS = [
    ("", "true", "full-scan"),
    ("n > 0", "n > 0", "full-scan"),
    ("n > 99 AND n < 99", "false", "full-scan"),
    ("p == 3", "p = 3", "full-scan"),
    ("k IN ('k1', 'k2')", "k IN ('k1', 'k2')", "range-scan"),
    ("k == 'k1' AND id IN (1, 10, 11)", "k = 'k1' AND id IN (1, 10, 11)", "lookup"),
    ("s == 'a'", "s = 'a'", "index"),
]


def random_query(rng):
    possible = ["count(*)", *(f"{f}({c})" for f in ("count", "min", "max") for c in COLUMNS)]
    possible += [f"{f}({c})" for f in ("sum", "avg") for c in NUMBERS] * 2
    aggregates = list(dict.fromkeys(rng.choices(possible, k=rng.randint(1, 7))))
    return aggregates, rng.sample(list(COLUMNS), rng.choice([0, 1, 1, 2, 3])), rng.choice(FILTERS)


def assert_same(found, expected, names):
    """Averages are compared as doubles, which DuckDB's are."""
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert list(ours) == names
        for (name, value), wanted in zip(ours.items(), theirs, strict=True):
            if wanted is not None and name.startswith("avg"):
                assert float(value) == pytest.approx(wanted, rel=1e-12, nan_ok=True), name
            elif isinstance(wanted, datetime):
                assert value == wanted.replace(tzinfo=UTC), name
            elif wanted != wanted:
                assert math.isnan(value), name
            else:
                assert (value, type(value)) == (wanted, type(wanted)), name


def from_printed(value, column_type):
    """`sheaf query` prints plain JSON, with marks for what that lacks."""
    match value:
        case {"$double": text}:
            return float(text)
        case {"$time": text}:
            return datetime.fromisoformat(text)
        case {"$blob": text}:
            return base64.b64decode(text)
        case str() if column_type is date:
            return date.fromisoformat(value)
        case int() | Decimal() if column_type in (float, Decimal):
            return column_type(value)
    return value


def printed_rows(sheaf, table, aggregates, group_by, where):
    words = ["--aggregate", ",".join(aggregates), *(["-g", ",".join(group_by)] if group_by else [])]
    types = {name: kind for name, (kind, _, _) in COLUMNS.items()}
    types |= {f"{f}({c})": kind for c, kind in types.items() for f in ("sum", "min", "max")}
    lines = sheaf("query", table, "--filter", where, *words).splitlines()
    rows = (json.loads(line, parse_float=Decimal) for line in lines)
    return [{name: from_printed(it, types.get(name)) for name, it in row.items()} for row in rows]


@pytest.mark.parametrize("seed", [1, 2])
def test_random_aggregates_are_duckdbs(db, api, sheaf, table, table_name, seed, monkeypatch):
    rng = random.Random(seed)
    rows = [
        {"id": n} | {name: rng.choice(values) for name, (_, _, values) in COLUMNS.items()}
        for n in range(ROWS)
    ]
    types = {"id": int} | {name: kind for name, (kind, _, _) in COLUMNS.items()}
    stored = db.table("bigdata", table_name)
    stored.create(types, key="k", sorting_key="id", partition_by=["p"])
    stored.create_index("by_s", ["s"], include=["n", "x"])
    stored.put_rows(row | {"t": row["t"] and row["t"].replace(tzinfo=UTC)} for row in rows)

    oracle = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    columns = ", ".join(f"{name} {kind}" for name, (_, kind, _) in COLUMNS.items())
    oracle.execute(f"CREATE TABLE t (id bigint, {columns})")
    texts = pd.DataFrame([[as_text(it) for it in row.values()] for row in rows], dtype=object)
    oracle.from_df(texts).insert_into("t")

    for _ in range(QUERIES):
        aggregates, group_by, (where, sql_where, access) = random_query(rng)
        names = group_by + aggregates
        keys = ", ".join(group_by)
        grouping = f"GROUP BY {keys} ORDER BY {keys}" if keys else ""
        query = f"SELECT {', '.join(names)} FROM t WHERE {sql_where} {grouping}"
        expected = oracle.execute(query).fetchall()
        request = {"Aggregates": aggregates, "GroupBy": group_by, "FilterExpression": where}
        assert api.call("Query", table, **request).headers["X-Sheaf-Access"] == access

        assert_same(stored.aggregate(aggregates, group_by=group_by, where=where), expected, names)
        assert_same(printed_rows(sheaf, table, aggregates, group_by, where), expected, names)
        # Small pages leave nearly all the merging to the client.
        with monkeypatch.context() as patch:
            limited = partial(filter_members, Limit=rng.randint(30, 90))
            patch.setattr("sheafdb._table_aggregates.filter_members", limited)
            found = stored.aggregate(aggregates, group_by=group_by, where=where)
        assert_same(found, expected, names)


def as_text(value):
    """DuckDB casts it to the column's type. pandas would turn a NaN into a null."""
    if isinstance(value, bytes):
        return "".join(f"\\x{byte:02x}" for byte in value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if value is None else str(value)
