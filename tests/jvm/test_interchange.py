"""A table that Frames, Spark, `sheaf import` or Trino writes reads the same in all of them."""

import json
from datetime import UTC, datetime

import pandas as pd
import pytest
import v3io_frames
from awkward_rows import at
from tables import schema_of
from wire import put

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # From the Frames client.

COLUMNS = ["car", "trip", "city", "km", "stops", "paid", "start"]
ROWS = [
    ("ab12", -3, "Oslo", 0.1, 2, True, datetime(2024, 5, 6, 7, 8, 9, 500_000, UTC)),
    ("ab12", 9, "Bergen", 3.0, -(2**62) - 1, False, datetime(1969, 12, 31, 23, 59, 59, 1000, UTC)),
    ("ab12", 10, "Oslo", None, 0, True, None),
    ('it\'s "a.b" é😀', 1, "Mo i Rana/Nord", -1e300, 7, False, datetime(2038, 2, 1, tzinfo=UTC)),
]


def records(rows):
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def with_times(rows, spell):
    return [(*row[:-1], row[-1] and spell(row[-1])) for row in rows]


class Frames:
    def __init__(self, server, access_key, name):
        self.client = v3io_frames.Client(
            server.frames["grpc"], container="bigdata", token=access_key
        )
        self.name = name

    def write(self, rows):
        frame = pd.DataFrame(rows, columns=COLUMNS).set_index(["car", "trip"])
        options = {"partition_keys": ["city"], "save_mode": "overwriteItem"}
        self.client.write("nosql", self.name, frame, **options)

    def read(self):
        frame = self.client.read("nosql", self.name).reset_index()[COLUMNS].astype(object)
        rows = frame.where(frame.notna(), None).itertuples(index=False)
        return with_times(rows, pd.Timestamp.to_pydatetime)


class Spark:
    def __init__(self, table):
        self.table = table

    def write(self, rows):
        schema = (
            "car string, trip long, city string, km double, stops long, paid boolean, "
            "start timestamp"
        )
        options = {"key": "car", "sorting_key": "trip", "partition": "city", "columnUpdate": True}
        self.table.write(schema, with_times(rows, datetime.isoformat), **options)

    def read(self):
        # PySpark gives local times.
        rows = self.table.read().select(COLUMNS).collect()
        return with_times(rows, lambda time: time.astimezone(UTC))


class Command:
    def __init__(self, sheaf, name):
        self.sheaf, self.path = sheaf, f"bigdata/{name}"

    def write(self, rows):
        rows = with_times(rows, lambda time: {"$time": time.isoformat()})
        lines = "".join(json.dumps(record) + "\n" for record in records(rows))
        flags = ["--key", "car", "--sorting-key", "trip", "--partition", "city"]
        status, _, remarks = self.sheaf.run("import", "-", self.path, *flags, stdin=lines.encode())
        assert status == 0, remarks

    def read(self):
        rows = [tuple(map(row.get, COLUMNS)) for row in self.sheaf.rows("query", self.path)]
        return with_times(rows, lambda time: datetime.fromisoformat(time["$time"]))


class Sql:
    def __init__(self, sql, name):
        self.sql, self.name = sql, f"v3io.bigdata.{name}"

    def write(self, rows):
        def literal(value):
            match value:
                case str():
                    return "'" + value.replace("'", "''") + "'"
                case datetime():
                    return f"TIMESTAMP '{value:%Y-%m-%d %H:%M:%S.%f}'"
            return "NULL" if value is None else repr(value)

        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        self.sql(f"INSERT INTO {self.name} ({', '.join(COLUMNS)}) VALUES {values}")

    def read(self):
        rows = self.sql(f"SELECT {', '.join(COLUMNS)} FROM {self.name}")
        return with_times(rows, lambda time: time.replace(tzinfo=UTC))


@pytest.fixture
def tools(server, access_key, t, sheaf, sql, table_name):
    return {
        "frames": Frames(server, access_key, table_name),
        "spark": Spark(t),
        "import": Command(sheaf, table_name),
        "trino": Sql(sql, table_name),
    }


def assert_all_read(tools, rows):
    def typed(rows):
        return [[(value, isinstance(value, float)) for value in row] for row in sorted(rows)]

    for name, tool in tools.items():
        assert typed(tool.read()) == typed(rows), name


@pytest.mark.parametrize("writer", ["frames", "spark", "import"])
def test_a_table_reads_the_same_everywhere(tools, writer):
    tools[writer].write(ROWS)
    assert_all_read(tools, ROWS)


def test_every_writer_gives_a_row_the_same_item(tools, api, table):
    for stops, (name, tool) in enumerate(tools.items()):
        rows = [(*row[:4], stops, *row[5:]) for row in ROWS]
        tool.write(rows)
        stored = api.scan(table, "Query", AttributesToGet="stops")
        assert stored == [{"stops": {"N": str(stops)}}] * len(ROWS), name
    assert_all_read(tools, rows)


@pytest.mark.parametrize("first", ["frames", "import", "import into a named table"])
def test_a_timestamp_key_is_one_row_whoever_wrote_it_first(
    engine, tools, sheaf, api, table, table_name, first
):
    time = at(1_714_979_289_500_000_000)
    types = {"at": "timestamp", "v": "long"}
    if "named" in first:
        api.ok("SetSchema", table, Schema=schema_of("at", **types))
    if first == "frames":
        frame = pd.DataFrame({"at": [time], "v": [1]}).set_index("at")
        tools["frames"].client.write("nosql", table_name, frame)
    else:
        text = f"at,v\n{time.isoformat()},1\n".encode()
        status, _, remarks = sheaf.run("import", "-", table, "--key", "at", stdin=text)
        assert status == 0, remarks
    engine.insert(table, types, [{"at": time, "v": 2}])
    assert engine.select(table, types) == [{"at": time, "v": 2}]


def test_rows_go_to_the_partitions_of_a_table_that_has_none_yet(engine, api, table):
    types = {"k": "string", "month": "long", "v": "long"}
    schema = schema_of("k", **types)
    api.ok("WriteRows", table, Schema=schema, PartitionBy=["month"], Rows=[])
    engine.insert(table, types, [{"k": "a", "month": 3, "v": 1}])
    assert api.ok("GetItem", table + "month=3/a")["Item"]["v"] == {"N": "1"}
    api.ok("WriteRows", table, Schema=schema, Rows=[["a", 3, 2]])
    assert engine.select(table, types) == [{"k": "a", "month": 3, "v": 2}]


@pytest.mark.parametrize("is_named", [False, True])
def test_a_row_that_was_put_by_name_has_its_key(engine, sheaf, api, table, is_named):
    types = {"uid": "string", "age": "long"}
    if is_named:
        api.ok("SetSchema", table, Schema=schema_of("uid", **types))
    text = b"uid,age\nbob,40\n"
    status, _, remarks = sheaf.run("import", "-", table, "--key", "uid", stdin=text)
    assert status == 0, remarks
    put(api, table + "ann", age=31)
    for where in ["age = 31", "uid = 'ann'", "uid < 'b'"]:
        assert engine.select(table, types, where) == [{"uid": "ann", "age": 31}], where
    assert engine.select(table, types, "uid IS NULL") == []
