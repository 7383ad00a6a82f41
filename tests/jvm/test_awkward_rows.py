"""Spark and Trino write and read the rows that every other tool is tried on, by every plan."""

import pytest
from awkward_rows import SAMPLES, comparable, create, stored_rows, write_rows
from sql_engines import SparkSql

# No SQL engine here has nanoseconds.
CASES = [
    pytest.param(sample, kind, id=f"{sample.name}-{kind}")
    for sample in SAMPLES
    for kind in ["declared", "named"]
    if sample.name != "nanoseconds" and (kind == "declared" or sample.fits_names)
]


def prepare(engine, api, table, sample, kind):
    """Makes the empty table, and returns those of the sample's rows that the engine can express."""
    create(api, table, sample, kind)
    if sample.name == "bytes":  # One key has more decimals than a column without a scale shows.
        fields = [sample.field("k"), sample.field("price") | {"scale": 20}]
        api.ok("MergeSchema", table, Schema=sample.schema | {"fields": fields})
    if isinstance(engine, SparkSql) or "at" not in sample.types:
        return sample.rows
    return [row for row in sample.rows if row["at"].microsecond % 1000 == 0]


def equal_to(engine, sample, row, columns):
    return " AND ".join(f"{n} = {engine.literal(sample.types[n], row[n])}" for n in columns)


@pytest.mark.parametrize(("sample", "kind"), CASES)
def test_rows_are_stored_as_the_web_api_stores_them_and_read_by_every_plan(
    engine, api, typed_api, table, sample, kind
):
    rows = prepare(engine, api, table, sample, kind)
    engine.insert(table, sample.types, rows)
    assert comparable(stored_rows(typed_api, table, sample)) == comparable(rows)
    assert write_rows(api, table, sample, rows).status == 200
    assert comparable(engine.select(table, sample.types)) == comparable(rows)

    for columns in {(sample.key,), tuple(sample.keys)}:
        expected = [row for row in rows if all(row[n] == rows[0][n] for n in columns)]
        found = engine.select(table, sample.types, equal_to(engine, sample, rows[0], columns))
        assert comparable(found) == comparable(expected), columns


@pytest.mark.parametrize(
    "sample",
    [case.values[0] for case in CASES if "declared" in case.id],
    ids=lambda sample: sample.name,
)
def test_create_table_as_copies_every_row(engine, api, typed_api, table, sample):
    rows = prepare(engine, api, table, sample, "declared")
    assert write_rows(api, table, sample, rows).status == 200
    copy = table[:-1] + "_copy/"
    definition = engine.definition(sample.key, sample.sorting_key, sample.partition_by)
    source = engine.name_of(table)
    engine.run(f"CREATE TABLE {engine.name_of(copy)} {definition} AS SELECT * FROM {source}")
    assert comparable(stored_rows(typed_api, copy, sample)) == comparable(rows)
