"""Files and DataFrames in and out, and a planned query: on the flights, and on ten times as many.

Clients and servers share both cores.
"""

import json
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from statistics import median

import adbc_driver_postgresql.dbapi
import pandas as pd
import v3io.dataplane
import v3io_frames

from bench.figures import Target, alternate, require
from bench.flights import KEYS, TABLE, Flights, check_stored
from bench.lab import Lab
from bench.report import duration, megabytes, say
from bench.servers.postgres import Postgres
from bench.servers.sheaf import CONTAINER, Sheaf
from bench.transfers import Side, Transfer, compare, measure, read_frame

COPIES = (1, 10)
# How much more memory or time still counts as the same at ten times the size.
SAME = Target("at most", 1.2)

ROWS_PER_MESSAGE = 20_000
# The SDK would need many minutes for the whole table, so its rate is taken on this many rows.
SDK_ROWS = 20_000
SDK_ROWS_PER_BATCH = 2000
QUERY_PASSES = 200


def _frames_client(sheaf: Sheaf) -> v3io_frames.Client:
    return v3io_frames.Client(sheaf.frames_url, container=CONTAINER, token=sheaf.access_key)


def _imported(lab: Lab, flights: Flights, *options: str) -> Sheaf:
    say(f"importing {flights.label}")
    sheaf = Sheaf(lab, lab.settings.cores)
    sheaf.run_client(flights.import_command(*options))
    sheaf.process.settle()
    return sheaf


def import_csv(lab: Lab) -> None:
    """`sheaf import` beside PostgreSQL's COPY, and its memory as the file grows"""
    client_bytes = dict.fromkeys(COPIES, 0)

    def sheaf_import(copies: int) -> Transfer:
        flights = lab.shared(Flights, copies)
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.cores)
            with measure(sheaf.process, flights.rows) as transfer:
                peak = sheaf.run_client(flights.import_command())
            client_bytes[copies] = max(client_bytes[copies], peak)
            check_stored(sheaf, flights.frame)
        return transfer

    def postgres_copy(copies: int) -> Transfer:
        flights = lab.shared(Flights, copies)
        with lab.inner() as inner:
            postgres = Postgres(inner, lab.settings.cores)
            flights.create_in(postgres)
            with measure(postgres.process, flights.rows) as transfer:
                flights.copy_into(postgres)
            (count,) = postgres.row(f"SELECT count(*) FROM {TABLE}")
            require(count == flights.rows, f"COPY stored {count:,} of {flights.label}")
        return transfer

    for copies in COPIES:
        sides: dict[str, Side] = {
            "`sheaf import`": partial(sheaf_import, copies),
            "PostgreSQL `COPY`": partial(postgres_copy, copies),
        }
        compare(lab, "CSV import", lab.shared(Flights, copies), Target("at least", 1), sides)
    small, large = client_bytes.values()
    lab.report.add_target(
        "Peak memory of `sheaf import`, ten times the file",
        megabytes(large),
        f"{lab.shared(Flights, 1).label}: {megabytes(small)}",
        large / small,
        SAME,
    )


def frames_write(lab: Lab) -> None:
    """a DataFrame written through Frames, beside the V3IO SDK's batch mode"""

    def write(frame: pd.DataFrame, how: Callable[[Sheaf, pd.DataFrame], None]) -> Transfer:
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.cores)
            with measure(sheaf.process, len(frame)) as transfer:
                how(sheaf, frame)
            check_stored(sheaf, frame)
        return transfer

    for copies in COPIES:
        frame = lab.shared(Flights, copies).frame
        sides: dict[str, Side] = {
            "Frames": partial(write, frame, _write_with_frames),
            "V3IO SDK batches": partial(write, frame.head(SDK_ROWS), _write_with_sdk),
        }
        compare(
            lab, "Write from pandas", lab.shared(Flights, copies), Target("at least", 10), sides
        )


def _write_with_frames(sheaf: Sheaf, frame: pd.DataFrame) -> None:
    _frames_client(sheaf).write(
        "nosql",
        TABLE,
        frame,
        index_cols=KEYS,
        save_mode="overwriteItem",  # As PutItem does.
        max_rows_in_msg=ROWS_PER_MESSAGE,
    )


def _write_with_sdk(sheaf: Sheaf, frame: pd.DataFrame) -> None:
    client = v3io.dataplane.Client(
        endpoint=sheaf.url, access_key=sheaf.access_key, max_connections=32
    )
    with closing(client):
        for start in range(0, len(frame), SDK_ROWS_PER_BATCH):
            for row in frame.iloc[start : start + SDK_ROWS_PER_BATCH].to_dict("records"):
                present = {name: value for name, value in row.items() if value == value}  # No NaN.
                client.batch.kv.put(CONTAINER, TABLE, ".".join(row[key] for key in KEYS), present)
            client.batch.wait()


def frames_read(lab: Lab) -> None:
    """a table read into pandas through Frames, beside pandas reading PostgreSQL"""
    for copies in COPIES:
        with lab.inner() as inner:
            sides = _readers(inner, lab.shared(Flights, copies))
            compare(
                lab, "Read into pandas", lab.shared(Flights, copies), Target("at least", 1), sides
            )


def _readers(lab: Lab, flights: Flights) -> dict[str, Side]:
    sheaf = _imported(lab, flights)
    check_stored(sheaf, flights.frame)  # This also fills the cache.
    postgres = Postgres(lab, lab.settings.cores)
    flights.create_in(postgres)
    flights.copy_into(postgres)
    postgres.warm(TABLE)
    adbc = lab.enter_context(adbc_driver_postgresql.dbapi.connect(postgres.url))
    warnings.filterwarnings("ignore", "pandas only supports SQLAlchemy")

    options = {"reset_index": True, "max_rows_in_msg": ROWS_PER_MESSAGE}
    sql = partial(pd.read_sql_query, f"SELECT * FROM {TABLE}")
    readers = (
        ("Frames", sheaf.process, partial(_frames_client(sheaf).read, "nosql", TABLE, **options)),
        (f"{postgres.name} with psycopg", postgres.process, partial(sql, postgres.connection)),
        (f"{postgres.name} with ADBC", postgres.process, partial(sql, adbc)),
    )
    return {
        name: partial(read_frame, flights, name, server, fetch) for name, server, fetch in readers
    }


def query(lab: Lab) -> None:
    """one aircraft in one month: rows read, and time as the table grows"""
    year = lab.shared(Flights, 1).year
    march = year[(year.month == 3) & (year.tailnum != "unknown")]
    aircraft = march.tailnum.value_counts().idxmax()
    expected = sorted(march[march.tailnum == aircraft].departure)
    condition = {"FilterExpression": f"tailnum == '{aircraft}' AND month == 3"}

    def fetch(sheaf: Sheaf) -> float:
        return median(sheaf.scan(TABLE, "Query", **condition).seconds for _ in range(QUERY_PASSES))

    sides = []
    for copies in COPIES:
        flights = lab.shared(Flights, copies)
        sheaf = _imported(lab, flights, "--partition", "month")
        result = sheaf.scan(TABLE, "Query", **condition)
        found = sorted(item["departure"]["S"] for item in result.items)
        require(found == expected, "the query returned the wrong flights")
        require(result.rows_read >= len(found), "the query reported too few rows read")
        plan = json.loads(sheaf.call("PlanQuery", f"{TABLE}/", **condition).body)
        lab.report.add_target(
            f"One aircraft in one month, {flights.label}",
            f"{result.rows_read:,} rows read",
            f"{len(found):,} returned from {plan['PartitionsRead']} "
            f"of {plan['PartitionsTotal']} partitions",
            (result.rows_read - plan["PartitionsRead"]) / len(found),
            Target("at most", 1.1),
            caveat="less one a partition",
        )
        sides.append(partial(fetch, sheaf))

    small, large = map(median, alternate(lab.settings.rounds, *sides))
    lab.report.add_target(
        "Time of that query, ten times the table",
        duration(large),
        f"{lab.shared(Flights, 1).label}: {duration(small)}",
        large / small,
        SAME,
    )
