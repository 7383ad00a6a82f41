"""Spark on the flights in Sheaf, beside the same Spark on the flights in PostgreSQL.

Spark and both servers share both cores.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from pyspark.sql import DataFrame, SparkSession

from bench.figures import Target, alternate, require
from bench.flights import KEYS, SQL_TYPES, TABLE, Flights, check_stored
from bench.lab import Lab
from bench.processes import HOST, Process, run
from bench.report import duration, say
from bench.servers.postgres import Postgres
from bench.servers.sheaf import CONTAINER, Sheaf
from bench.suites.analysts import COPIES

PRODUCTS = Path(__file__).resolve().parents[2] / "build/jvm"
JDBC_VERSION = "42.7.15"
URL = f"v3io://{CONTAINER}/{TABLE}"
SPARK_TYPES = {"bigint": "long", "text": "string", "timestamptz": "timestamp"}

# Spark's own code takes many queries to be compiled.
WARM_UP_QUERIES = 15
QUERIES_PER_ROUND = 5
# As many as Sheaf takes in one request.
JDBC_BATCH_ROWS = "10000"
TOTALS = "SELECT month, count(*), sum(distance), max(arr_delay) FROM {} GROUP BY month"

JOBS = ("Work", "Spark's other side", "Time", "Server CPU")

# Returns the seconds that a job took, and the server's seconds of CPU.
Side = Callable[[], tuple[float, float]]


def _start_spark(lab: Lab) -> SparkSession:
    connector = PRODUCTS / "sheaf-spark.jar"
    require(connector.exists(), f"{connector} is missing. ./dev build jvm makes it")
    folder = lab.new_folder()
    fetch = ["mvn", "--quiet", "dependency:copy", f"-DoutputDirectory={folder}"]
    run([*fetch, f"-Dartifact=org.postgresql:postgresql:{JDBC_VERSION}"], cwd=folder)
    os.environ["SPARK_LOCAL_IP"] = HOST
    session = SparkSession.builder.config(
        map={
            "spark.master": "local[2]",
            "spark.jars": f"{connector},{folder}/postgresql-{JDBC_VERSION}.jar",
            "spark.driver.memory": "4g",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(folder),
        }
    ).getOrCreate()
    lab.callback(session.stop)
    return session


def _start_sheaf(lab: Lab, session: SparkSession) -> Sheaf:
    sheaf = Sheaf(lab, lab.settings.cores)
    session.conf.set("fs.v3io.api", sheaf.url)
    session.conf.set("fs.v3io.access-key", sheaf.access_key)
    return sheaf


def _jdbc_options(postgres: Postgres) -> dict[str, str]:
    url = urlsplit(postgres.url)
    return {
        "url": f"jdbc:postgresql://{HOST}:{url.port}{url.path}?{url.query}",
        "user": str(url.username),
        "password": str(url.password),
        "driver": "org.postgresql.Driver",
        "fetchsize": JDBC_BATCH_ROWS,
        "batchsize": JDBC_BATCH_ROWS,
        "reWriteBatchedInserts": "true",
    }


def _measure(server: Process, job: Callable[[], object]) -> tuple[float, float]:
    cpu_before, start = server.cpu_seconds(), time.perf_counter()
    job()
    seconds = time.perf_counter() - start
    server.settle()
    return seconds, server.cpu_seconds() - cpu_before


def _compare(lab: Lab, work: str, warm_ups: int, rounds: int, sides: dict[str, Side]) -> None:
    """Holds the first side to the target against each of the others."""
    alternate(warm_ups, *sides.values())
    times = {}
    for name, runs in zip(sides, alternate(rounds, *sides.values()), strict=True):
        times[name], server_cpu = map(median, zip(*runs, strict=True))
        lab.report.add_row(JOBS, work, name, duration(times[name]), duration(server_cpu))
    (_, ours), *others = times.items()
    for name, theirs in others:
        baseline = f"{name}: {duration(theirs)}"
        lab.report.add_target(work, duration(ours), baseline, theirs / ours, Target("at least", 1))


def _write(lab: Lab, session: SparkSession, copies: int) -> None:
    flights = lab.shared(Flights, copies)
    kinds = flights.year.dtypes.items()
    schema = ", ".join(f"{name} {SPARK_TYPES[SQL_TYPES[dtype.kind]]}" for name, dtype in kinds)
    data: DataFrame = session.read.csv(str(flights.csv), schema, header=True).cache()
    data.count()

    def to_sheaf() -> tuple[float, float]:
        with lab.inner() as inner:
            sheaf = _start_sheaf(inner, session)
            keys = {"key": KEYS[0], "sorting-key": KEYS[1]}
            writer = data.write.format("sheaf").mode("append").options(**keys)
            cost = _measure(sheaf.process, partial(writer.save, URL))
            check_stored(sheaf, flights.frame)
        return cost

    def to_postgres() -> tuple[float, float]:
        with lab.inner() as inner:
            postgres = Postgres(inner, lab.settings.cores)
            flights.create_in(postgres)
            options = _jdbc_options(postgres) | {"dbtable": TABLE}
            writer = data.write.format("jdbc").mode("append").options(**options)
            cost = _measure(postgres.process, writer.save)
            (count,) = postgres.row(f"SELECT count(*) FROM {TABLE}")
            require(count == flights.rows, f"JDBC stored {count:,} of {flights.label}")
        return cost

    # The larger table finds the code compiled, and is long enough to need fewer repeats.
    warm_ups, rounds = int(copies == 1), max(lab.settings.rounds // copies, 1)
    sides = {"Sheaf": to_sheaf, "PostgreSQL, JDBC batches": to_postgres}
    _compare(lab, f"Spark write, {flights.label}", warm_ups, rounds, sides)
    data.unpersist(blocking=True)


def _aggregate(lab: Lab, session: SparkSession, sheaf: Sheaf, flights: Flights) -> None:
    postgres = Postgres(lab, lab.settings.cores)
    flights.create_in(postgres)
    flights.copy_into(postgres)
    postgres.warm(TABLE)
    options = _jdbc_options(postgres)
    # Each core reads half of the table's pages.
    (pages,) = postgres.row(f"SELECT relpages FROM pg_class WHERE relname = '{TABLE}'")
    halves = [f"ctid {side} '({pages // 2},0)'" for side in ("<", ">=")]
    rows = session.read.jdbc(options["url"], TABLE, predicates=halves, properties=options)
    rows.createOrReplaceTempView("in_postgres")
    # Unlike the `jdbc` format, Spark's JDBC catalog sends the whole aggregate to PostgreSQL.
    catalog = f"postgres{flights.rows}"
    setting = f"spark.sql.catalog.{catalog}"
    session.conf.set(setting, "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog")
    for name, value in options.items():
        session.conf.set(f"{setting}.{name}", value)

    totals = flights.frame.groupby("month").agg(
        count=("distance", "size"), miles=("distance", "sum"), worst=("arr_delay", "max")
    )
    expected = list(totals.itertuples(name=None))

    def query(table: str) -> None:
        found = sorted(map(tuple, session.sql(TOTALS.format(table)).collect()))
        require(found == expected, f"Spark gave wrong totals for {table}")

    sources = {
        "Sheaf": (sheaf.process, "in_sheaf"),
        f"{postgres.name}, `jdbc` format": (postgres.process, "in_postgres"),
        f"{postgres.name}, JDBC catalog, which aggregates in PostgreSQL": (
            postgres.process,
            f"{catalog}.public.{TABLE}",
        ),
    }
    sides: dict[str, Side] = {
        name: partial(_measure, server, partial(query, table))
        for name, (server, table) in sources.items()
    }
    warm_ups, rounds = lab.settings.scaled(WARM_UP_QUERIES), lab.settings.rounds * QUERIES_PER_ROUND
    _compare(lab, f"Spark, totals by month, {flights.label}", warm_ups, rounds, sides)


def _one_aircraft(lab: Lab, session: SparkSession, flights: Flights) -> None:
    year = flights.year
    aircraft = year[year.tailnum != "unknown"].tailnum.value_counts().idxmax()
    query = session.sql("SELECT departure FROM in_sheaf WHERE tailnum = ?", [aircraft])
    found = sorted(row.departure for row in query.collect())
    expected = sorted(year[year.tailnum == aircraft].departure)
    require(found == expected, "Spark returned the wrong flights")
    scan = query._jdf.queryExecution().executedPlan().collectLeaves().head()
    rows_read = scan.metrics().apply("rowsRead").value()
    require(rows_read >= len(found), "Spark reported too few rows read")
    lab.report.add_target(
        f"Spark, one aircraft, {flights.label}",
        f"{rows_read:,} rows read",
        f"{len(found):,} returned",
        rows_read / len(found),
        Target("at most", 1.1),
    )


def spark_write(lab: Lab) -> None:
    """a DataFrame written from Spark, beside JDBC batches to PostgreSQL"""
    for copies in COPIES:
        _write(lab, lab.shared(_start_spark), copies)


def spark_read(lab: Lab) -> None:
    """an aggregate in Spark, beside PostgreSQL through JDBC, and rows read for one aircraft"""
    session = lab.shared(_start_spark)
    for copies in COPIES:
        flights = lab.shared(Flights, copies)
        with lab.inner() as inner:
            say(f"loading {flights.label}")
            sheaf = _start_sheaf(inner, session)
            sheaf.run_client(flights.import_command())
            sheaf.process.settle()
            session.read.format("sheaf").load(URL).createOrReplaceTempView("in_sheaf")
            _aggregate(inner, session, sheaf, flights)
            _one_aircraft(lab, session, flights)
