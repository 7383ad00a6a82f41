"""TLS, read-only keys and keys for one table, in each connector."""

import pytest
from spark_harness import SparkTable, configured, rows_of
from trino.exceptions import TrinoExternalError, TrinoQueryError, TrinoUserError


def test_hadoop_trusts_the_file_that_the_environment_names(hadoop_fs, tls_url, certificate):
    variables = {"V3IO_API": tls_url, "SHEAF_CA_FILE": str(certificate.file)}
    assert "v3io://bigdata/t/secure" in hadoop_fs("-ls", "v3io://bigdata/t", **variables)


def test_spark_verifies_the_issuer_and_the_host(
    spark, tls_url, certificate, other_certificate, tmp_path
):
    def read(url, ca_file):
        with configured(spark, {"fs.v3io.api": url, "fs.v3io.ca-file": str(ca_file)}):
            return SparkTable(spark, None, "/bigdata/t/").rows()

    assert read(tls_url, certificate.file) == [("secure",)]
    (tmp_path / "empty.pem").touch()
    for url, ca_file, message in [
        (tls_url, "", "PKIX.*SHEAF_CA_FILE"),
        (tls_url, other_certificate.file, "PKIX.*SHEAF_CA_FILE"),
        (tls_url.replace("localhost", "127.0.0.1"), certificate.file, "IP address.*host name"),
        (tls_url, tmp_path / "empty.pem", "Cannot read the CA file .*empty.pem"),
        (tls_url, tmp_path / "absent.pem", "Cannot read the CA file .*absent.pem"),
    ]:
        with pytest.raises(Exception, match=message):
            read(url, ca_file)


def test_trino_trusts_the_file_of_its_catalog_or_else_of_the_environment(sql):
    assert sql("SELECT k FROM tls.bigdata.t") == [("secure",)]
    with pytest.raises(TrinoExternalError, match="PKIX.*v3io.ca-file"):
        sql("SELECT k FROM tls_other_issuer.bigdata.t")


def test_trino_fills_variables_into_a_catalog(sql):
    assert ("bigdata",) in sql("SHOW SCHEMAS FROM secrets")


def test_trino_names_a_variable_that_is_not_set(sql):
    with pytest.raises(TrinoQueryError, match="SHEAF_UNSET.*Trino's environment"):
        sql("""CREATE CATALOG unset USING v3io WITH ("v3io.access-key" = '${ENV:SHEAF_UNSET}')""")


def test_a_read_only_key_reads_and_each_write_names_the_table_and_the_role(
    t, sql, table_name, read_only_key
):
    t.write("k string", [("a",)], key="k")
    refusal = f"{t.url[:-1]}.*read-only.*read-write"
    with configured(t.spark, {"fs.v3io.secret": read_only_key}):
        assert rows_of(t.read(inferSchema=True)) == [("a",)]
        for mode in ("append", "overwrite"):
            with pytest.raises(Exception, match=refusal):
                t.write("k string", [("b",)], mode, key="k")
    for statement in [
        f"INSERT INTO read_only.bigdata.{table_name} VALUES ('b')",
        f"CREATE OR REPLACE TABLE read_only.bigdata.{table_name} (k date) WITH (key = 'k')",
        f"DROP TABLE read_only.bigdata.{table_name}",
        f"CALL read_only.schema.infer('bigdata', '{table_name}')",
    ]:
        with pytest.raises(TrinoUserError, match=refusal):
            sql(statement)
    assert sql(f"SELECT k FROM read_only.bigdata.{table_name}") == [("a",)]


@pytest.fixture
def table_key(db, table_name):
    return db.create_key(table_name, tables=[f"bigdata/{table_name}"]).secret


def test_spark_writes_and_overwrites_with_a_key_for_only_that_table(t, table_key):
    with configured(t.spark, {"fs.v3io.secret": table_key}):
        t.write("k string, n long", [("a", 1)], "error", key="k")
        t.write("k string, n long", [("b", 2)], "overwrite", key="k")
        t.write("k string, n long", [("b", 3)], key="k", counter="n")
        assert t.rows() == [("b", 5)]
        with pytest.raises(Exception, match="only for"):
            SparkTable(t.spark, None, "/bigdata/t/").rows()


def test_trino_replaces_a_table_with_a_key_for_only_that_table(sql, table_name, table_key):
    sql(f"""CREATE CATALOG {table_name} USING v3io WITH ("v3io.access-key" = '{table_key}')""")
    table = f"{table_name}.bigdata.{table_name}"
    for value in "ab":
        sql(f"CREATE OR REPLACE TABLE {table} WITH (key = 'k') AS SELECT '{value}' AS k")
    sql(f"INSERT INTO {table} VALUES ('c')")
    assert sql(f"SELECT k FROM {table} ORDER BY k") == [("b",), ("c",)]
    assert sql(f"SHOW TABLES FROM {table_name}.bigdata") == [(table_name,)]
