"""`sheafdb`'s DataFrames in and out: on the flights, and on ten times as many.

Clients and servers share both cores.
"""

import sys
from functools import partial

import adbc_driver_postgresql.dbapi
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import sheafdb

from bench.figures import Target, require
from bench.flights import KEYS, TABLE, Flights, check_read, check_stored
from bench.lab import Lab
from bench.processes import run
from bench.report import megabytes, say
from bench.servers.postgres import Postgres
from bench.servers.sheaf import CONTAINER, Sheaf
from bench.suites.analysts import COPIES, SAME
from bench.transfers import Side, Transfer, compare, measure, read_frame

EXPORT = """
import sys, sheafdb
url, key, container, table, file = sys.argv[1:]
sheafdb.Client(url, key).table(container, table).query().to_parquet(file)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def _table(lab: Lab, sheaf: Sheaf) -> sheafdb.Table:
    return lab.enter_context(sheafdb.Client(sheaf.url, sheaf.access_key)).table(CONTAINER, TABLE)


def _write(table: sheafdb.Table, frame: pd.DataFrame) -> None:
    table.write(frame, key=KEYS[0], sorting_key=KEYS[1], progress=False)


def _ingest(postgres: Postgres, frame: pd.DataFrame) -> None:
    """Into a table that has its primary key. The driver cannot put floats in a bigint column."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    wholes = [it.with_type(pa.int64()) if it.type == pa.float64() else it for it in table.schema]
    with adbc_driver_postgresql.dbapi.connect(postgres.url) as adbc, adbc.cursor() as cursor:
        cursor.adbc_ingest(TABLE, table.cast(pa.schema(wholes)), mode="append")
        adbc.commit()


def _filled(lab: Lab, copies: int) -> Sheaf:
    flights = lab.shared(Flights, copies)
    say(f"writing {flights.label}")
    sheaf = Sheaf(lab, lab.settings.cores)
    _write(_table(lab, sheaf), flights.frame)
    sheaf.process.settle()
    check_stored(sheaf, flights.frame)  # This also fills the cache.
    return sheaf


def pandas_write(lab: Lab) -> None:
    """a DataFrame written by `sheafdb`, beside ADBC's ingest into PostgreSQL"""

    def to_sheaf(flights: Flights, exists: bool) -> Transfer:
        frame = flights.frame
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.cores)
            table = _table(inner, sheaf)
            if exists:
                _write(table, frame.head(1))
            with measure(sheaf.process, flights.rows) as transfer:
                _write(table, frame)
            check_stored(sheaf, frame)
        return transfer

    def to_postgres(flights: Flights) -> Transfer:
        frame = flights.frame
        with lab.inner() as inner:
            postgres = Postgres(inner, lab.settings.cores)
            flights.create_in(postgres)
            with measure(postgres.process, flights.rows) as transfer:
                _ingest(postgres, frame)
            (count,) = postgres.row(f"SELECT count(*) FROM {TABLE}")
            require(count == flights.rows, f"ADBC stored {count:,} of {flights.label}")
        return transfer

    for copies in COPIES:
        flights = lab.shared(Flights, copies)
        sides: dict[str, Side] = {
            "`sheafdb`, new table": partial(to_sheaf, flights, False),
            "`sheafdb`, existing table": partial(to_sheaf, flights, True),
            "PostgreSQL with ADBC": partial(to_postgres, flights),
        }
        compare(lab, "pandas to table", flights, Target("at least", 1), sides, ours=2)


def pandas_read(lab: Lab) -> None:
    """a table read into pandas by `sheafdb`, beside PostgreSQL through ADBC"""
    for copies in COPIES:
        flights, sheaf = lab.shared(Flights, copies), lab.shared(_filled, copies)
        with lab.inner() as inner:
            postgres = Postgres(inner, lab.settings.cores)
            flights.create_in(postgres)
            flights.copy_into(postgres)
            postgres.warm(TABLE)
            adbc = inner.enter_context(adbc_driver_postgresql.dbapi.connect(postgres.url))
            sql = partial(pd.read_sql_query, f"SELECT * FROM {TABLE}", adbc)
            readers = (
                ("`sheafdb`", sheaf.process, _table(inner, sheaf).query().to_pandas),
                (f"{postgres.name} with ADBC", postgres.process, sql),
            )
            sides: dict[str, Side] = {it[0]: partial(read_frame, flights, *it) for it in readers}
            compare(lab, "Table to pandas", flights, Target("at least", 1), sides)


def parquet_export(lab: Lab) -> None:
    """the memory of a program that streams a table to Parquet, as the table grows"""
    peaks = []
    for copies in COPIES:
        flights, sheaf = lab.shared(Flights, copies), lab.shared(_filled, copies)
        file = lab.new_folder() / "flights.parquet"
        arguments = [sheaf.url, sheaf.access_key, CONTAINER, TABLE, file]
        peaks.append(1024 * int(run([sys.executable, "-c", EXPORT, *arguments])))
        check_read("The Parquet file", pq.read_table(file).to_pandas(), flights.frame)
    small, large = peaks
    lab.report.add_target(
        "Peak memory of streaming to Parquet, ten times the table",
        megabytes(large),
        f"{lab.shared(Flights, 1).label}: {megabytes(small)}",
        large / small,
        SAME,
    )
