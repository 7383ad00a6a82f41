"""One real SparkSession, given nothing but the jar, its catalog and V3IO's two variables."""

import io
import json
import sys
from contextlib import contextmanager, redirect_stdout

import pytest
from jvm_products import JVM_FLAGS, PRODUCTS
from pyspark.sql import SparkSession, functions
from pyspark.sql.types import ArrayType

FORMAT = "io.iguaz.v3io.spark.sql.kv"


def start_spark(url, access_key, folder):
    """Its JVM ends with this process."""
    environment = {
        "V3IO_API": url,
        "V3IO_ACCESS_KEY": access_key,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": f"--jars '{PRODUCTS / 'sheaf-spark.jar'}' pyspark-shell",
    }
    settings = {
        "spark.master": "local[2,2]",  # As on a cluster, a failed task runs again.
        "spark.local.dir": str(folder / "local"),
        "spark.driver.extraJavaOptions": " ".join(JVM_FLAGS),
        "spark.ui.enabled": "false",
        "spark.log.level": "FATAL",
        "spark.sql.catalog.v3io": "io.sheaf.spark.SheafCatalog",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        return SparkSession.builder.config(map=settings).getOrCreate()


@contextmanager
def configured(spark, settings):
    for name, value in settings.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name in settings:
            spark.conf.unset(name)


def frame(spark, schema, rows):
    """Like createDataFrame, but it starts no Python workers. Timestamps are ISO 8601 text."""
    empty = spark.createDataFrame([], schema)
    text = json.dumps([dict(zip(empty.columns, row, strict=True)) for row in rows])
    parsed = functions.from_json(functions.lit(text), ArrayType(empty.schema))
    return spark.range(0, 1, 1, 1).select(functions.inline(parsed))


def rows_of(data):
    return sorted(map(tuple, data.collect()), key=repr)


def plan_of(data):
    """What explain() prints."""
    with redirect_stdout(io.StringIO()) as printed:
        data.explain()
    return printed.getvalue()


def scan_metric(data, name):
    """A metric of a DataFrame's scan, after collect()."""
    scan = data._jdf.queryExecution().executedPlan().collectLeaves().head()
    return scan.metrics().apply(name).value()


class SparkTable:
    def __init__(self, spark, api, path):
        self.spark, self.api, self.path = spark, api, path
        self.url = f"v3io:/{path}"

    def save(self, data, mode="append", **options):
        """In the names of options, an underscore stands for a hyphen."""
        options = {name.replace("_", "-"): value for name, value in options.items()}
        data.write.format(FORMAT).mode(mode).options(**options).save(self.url)

    def write(self, schema, rows, mode="append", **options):
        self.save(frame(self.spark, schema, rows), mode, **options)

    def read(self, **options):
        return self.spark.read.format(FORMAT).load(self.url, **options)

    def rows(self):
        return rows_of(self.read())

    def names(self):
        return sorted(
            item["__name"]["S"]
            for item in self.api.scan(self.path, "Query", AttributesToGet="__name")
        )

    def schema(self):
        return self.api.ok("GetSchema", self.path)["Schema"]

    def neighbours(self):
        """The names in the table's parent directory, its own included."""
        parent = self.path.rstrip("/").rpartition("/")[0]
        return [entry["Name"] for entry in self.api.ok("ListStatus", parent + "/")["Entries"]]

    def exists(self):
        return self.api.call("GetStatus", self.path).status == 200
