"""A Spark program that gives the access key in each way, and saves what Spark then shows.

Its arguments are the server's URL, a table's path and a folder; the key is in PROBE_KEY. Each way
gets a SparkContext, and a subfolder with its event log, its UI's pages, and the file `outcome`.
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import urlopen

from pyspark.sql import SparkSession

URL, TABLE, FOLDER = sys.argv[1:]
KEY = os.environ["PROBE_KEY"]
OLD = "fs.v3io.access-key"

# What each way sets at the start, in the running session, and in the context's Hadoop settings.
WAYS = {
    "secret at start": ({"spark.hadoop.fs.v3io.secret": KEY}, {}, {}),
    "secret in session": ({}, {"fs.v3io.secret": KEY}, {}),
    "access-key in session": ({}, {OLD: KEY}, {}),
    "access-key in hadoop": ({}, {}, {OLD: KEY}),
    "access-key redacted": ({f"spark.hadoop.{OLD}": KEY, "spark.redaction.regex": OLD}, {}, {}),
    "access-key at start": ({f"spark.hadoop.{OLD}": KEY}, {}, {}),
    "unprefixed at start": ({OLD: KEY}, {}, {}),
    "variable at start": ({"spark.executorEnv.V3IO_ACCESS_KEY": KEY}, {}, {}),
    "prefixed in session": ({}, {"spark.hadoop.fs.v3io.secret": KEY}, {}),
}


def use_table(spark):
    spark.range(0, 2, 1, 1).write.format("sheaf").mode("overwrite").save(TABLE + "t", key="id")
    data = spark.read.format("sheaf").load(TABLE + "t")
    assert len(data.collect()) == 2
    return data._jdf.queryExecution().toString()


def use_files(spark):
    spark.range(0, 2, 1, 1).write.csv(TABLE + "files", "overwrite")
    return ""


def outcome_of(use, spark):
    try:
        return "worked " + use(spark)
    except Exception as refusal:
        return str(refusal)


def save_pages(context, folder):
    context._jsc.sc().listenerBus().waitUntilEmpty()
    api = f"api/v1/applications/{context.applicationId}"
    pages = [f"{api}/{page}" for page in ("environment", "jobs", "stages", "sql")]
    for i, page in enumerate([*pages, "environment/", "SQL/execution/?id=0"]):
        with urlopen(f"{context.uiWebUrl}/{page}") as reply:
            (folder / f"page{i}").write_bytes(reply.read())


def probe(folder, at_start, in_session, in_hadoop):
    folder.mkdir()
    settings = {
        "spark.hadoop.fs.v3io.api": URL,
        "spark.hadoop.fs.v3io.impl.disable.cache": "true",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": str(folder),
    }
    with SparkSession.builder.config(map=settings | at_start).getOrCreate() as spark:
        context = spark.sparkContext
        for name, value in in_session.items():
            spark.conf.set(name, value)
        for name, value in in_hadoop.items():
            context._jsc.hadoopConfiguration().set(name, value)
        context.addFile(__file__)  # This makes Spark log its settings again.
        spark.range(0, 1, 1, 1).collect()  # Spark logs them for a job that needs no key, too.
        outcomes = [outcome_of(use, spark) for use in (use_table, use_files)]
        (folder / "outcome").write_text(json.dumps(outcomes))
        save_pages(context, folder)


for name, way in WAYS.items():
    probe(Path(FOLDER) / name.replace(" ", "_"), *way)
