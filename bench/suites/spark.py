"""Spark on the flights in Sheaf, beside the same Spark on the flights in PostgreSQL.

Spark and both servers share both cores.
"""

import os
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from pyspark.sql import Row, SparkSession

from bench.engines import TOTALS, Cost, Engine, Stores, compare, measure
from bench.figures import require
from bench.flights import KEYS, SQL_TYPES, TABLE, Flights, check_stored
from bench.lab import Lab
from bench.processes import HOST, run
from bench.servers.postgres import Postgres
from bench.servers.sheaf import CONTAINER, Sheaf
from bench.suites.analysts import COPIES

PRODUCTS = Path(__file__).resolve().parents[2] / "build/jvm"
JDBC_VERSION = "42.7.15"
JDBC_CATALOG = "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
# As many as Sheaf takes in one request.
JDBC_BATCH_ROWS = "10000"
URL = f"v3io://{CONTAINER}/{TABLE}"
SPARK_TYPES = {"bigint": "long", "text": "string", "timestamptz": "timestamp"}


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


def _use(session: SparkSession, sheaf: Sheaf) -> None:
    session.conf.set("fs.v3io.api", sheaf.url)
    session.conf.set("fs.v3io.secret", sheaf.access_key)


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


def spark_write(lab: Lab) -> None:
    """a DataFrame written from Spark, beside JDBC batches to PostgreSQL"""
    session, flights = lab.shared(_start_spark), lab.shared(Flights, 1)
    kinds = flights.year.dtypes.items()
    schema = ", ".join(f"{name} {SPARK_TYPES[SQL_TYPES[dtype.kind]]}" for name, dtype in kinds)
    data = session.read.csv(str(flights.csv), schema, header=True).cache()
    data.count()

    def to_sheaf() -> Cost:
        with lab.inner() as inner:
            sheaf = Sheaf(inner, lab.settings.cores)
            _use(session, sheaf)
            keys = {"key": KEYS[0], "sorting-key": KEYS[1]}
            writer = data.write.format("sheaf").mode("append").options(**keys)
            cost = measure(sheaf.process, partial(writer.save, URL))
            check_stored(sheaf, flights.frame)
        return cost

    def to_postgres() -> Cost:
        with lab.inner() as inner:
            postgres = Postgres(inner, lab.settings.cores)
            flights.create_in(postgres)
            options = _jdbc_options(postgres) | {"dbtable": TABLE}
            writer = data.write.format("jdbc").mode("append").options(**options)
            cost = measure(postgres.process, writer.save)
            (count,) = postgres.row(f"SELECT count(*) FROM {TABLE}")
            require(count == flights.rows, f"JDBC stored {count:,} of {flights.label}")
        return cost

    sides = {"Sheaf": to_sheaf, "PostgreSQL, JDBC batches": to_postgres}
    compare(lab, f"Spark write, {flights.label}", 1, lab.settings.rounds, sides)
    data.unpersist(blocking=True)


class _Queries:
    def __init__(self, session: SparkSession) -> None:
        self._session = session

    def run(self, statement: str) -> list[Row]:
        self._last = self._session.sql(statement)
        return list(self._last.collect())

    def rows_read(self) -> int:
        scan = self._last._jdf.queryExecution().executedPlan().collectLeaves().head()
        return int(scan.metrics().apply("rowsRead").value())


def _ways_to_read(session: SparkSession, stores: Stores) -> dict[str, str]:
    """Spark's two stock connectors, each with its name for the table in PostgreSQL."""
    options = _jdbc_options(stores.postgres)
    # Each core reads half of the table's pages.
    (pages,) = stores.postgres.row(f"SELECT relpages FROM pg_class WHERE relname = '{TABLE}'")
    halves = [f"ctid {side} '({pages // 2},0)'" for side in ("<", ">=")]
    rows = session.read.jdbc(options["url"], TABLE, predicates=halves, properties=options)
    rows.createOrReplaceTempView("in_postgres")
    catalog = f"postgres{stores.copies}"
    session.conf.set(f"spark.sql.catalog.{catalog}", JDBC_CATALOG)
    for name, value in options.items():
        session.conf.set(f"spark.sql.catalog.{catalog}.{name}", value)
    return {
        "which sends the rows (`jdbc` format)": "in_postgres",
        "which computes the aggregate (JDBC catalog)": f"{catalog}.public.{TABLE}",
    }


def spark_read(lab: Lab) -> None:
    """an aggregate in Spark, beside PostgreSQL through JDBC, and rows read for one aircraft"""
    session = lab.shared(_start_spark)
    queries = _Queries(session)
    engine = Engine("Spark", queries.run, queries.rows_read)
    for copies in COPIES:
        stores = lab.shared(Stores, copies)
        _use(session, stores.sheaf)
        session.read.format("sheaf").load(URL).createOrReplaceTempView("in_sheaf")
        (plan,) = session.sql("EXPLAIN " + TOTALS.sql.format("in_sheaf")).collect()[0]
        require("PushedAggregates" in plan, f"Spark did not leave the {TOTALS.name} to Sheaf")
        engine.compare(lab, stores, TOTALS, "in_sheaf", _ways_to_read(session, stores))
        engine.read_one_aircraft(lab, stores.flights, "in_sheaf")
