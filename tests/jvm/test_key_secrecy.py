"""The access key stays out of what Spark and Trino show and log."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyspark
import pytest
from jvm_products import JVM_FLAGS, PRODUCTS
from tables import schema_of

PYSPARK = Path(pyspark.__file__).parent
# PySpark 3.5 gives the jar no chance to hide this name before a session starts.
LATE_WAYS = ["access-key_in_session", "access-key_in_hadoop"]
HIDES_LATE_WAYS = not pyspark.__version__.startswith("3.")


@pytest.fixture(scope="module")
def shown(server, access_key, tmp_path_factory):
    """The folder that spark_key_probe.py has filled."""
    folder = tmp_path_factory.mktemp("shown")
    command = [PYSPARK / "bin/spark-submit", "--master", "local[1]", "--conf", "spark.ui.port=0"]
    command += [
        "--jars",
        PRODUCTS / "sheaf-spark.jar",
        "--driver-java-options",
        " ".join(JVM_FLAGS),
    ]
    command += [Path(__file__).with_name("spark_key_probe.py")]
    command += [server.url, "v3io://bigdata/key-probe/", folder]
    variables = {"PROBE_KEY": access_key, "SPARK_LOCAL_IP": "127.0.0.1"}
    variables |= {"SPARK_HOME": str(PYSPARK), "PYSPARK_PYTHON": sys.executable}
    done = subprocess.run(
        command, env=os.environ | variables, cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    assert access_key not in done.stdout + done.stderr
    return folder


def files_with(text, folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return sorted(file.name for file in files if text.encode() in file.read_bytes())


@pytest.mark.parametrize(
    "way",
    ["secret_at_start", "secret_in_session", "access-key_redacted", *LATE_WAYS * HIDES_LATE_WAYS],
)
def test_spark_hides_the_key_in_its_ui_event_log_and_plans(shown, access_key, way):
    for outcome in json.loads((shown / way / "outcome").read_text()):
        assert outcome.startswith("worked")
    assert files_with("SparkListenerSQLExecutionStart", shown / way)
    assert files_with("fs.v3io.api", shown / way)
    assert files_with(access_key, shown / way) == []


@pytest.mark.parametrize(
    "way",
    [
        "access-key_at_start",
        "unprefixed_at_start",
        "variable_at_start",
        "prefixed_in_session",
        *LATE_WAYS * (not HIDES_LATE_WAYS),
    ],
)
def test_a_way_that_shows_the_key_is_refused_with_the_remedy(shown, access_key, way):
    for outcome in json.loads((shown / way / "outcome").read_text()):
        assert "set fs.v3io.secret" in outcome
        assert access_key not in outcome
    assert files_with(access_key, shown / way)


def test_hadoops_shell_takes_either_name_on_its_command_line(hadoop_fs, access_key):
    for name in ("fs.v3io.secret", "fs.v3io.access-key"):
        listing = ["-D", f"{name}={access_key}", "-ls", "-d", "v3io://bigdata/"]
        assert "v3io://bigdata/" in hadoop_fs(*listing, V3IO_ACCESS_KEY="")


def test_trino_shows_the_key_in_no_plan_page_or_log(sql, api, table, table_name, access_key):
    api.ok("WriteRows", table, Schema=schema_of("k", k="string"), Rows=[["a"]])
    plan = sql(f"EXPLAIN ANALYZE VERBOSE SELECT k FROM secrets.bigdata.{table_name}")[0][0]
    assert sql(f"SELECT k FROM secrets.bigdata.{table_name}") == [("a",)]
    details = json.dumps(sql.details())
    assert table in plan and table in details
    assert access_key not in plan + details + sql.log.read_text()
