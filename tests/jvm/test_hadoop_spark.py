"""Spark's own file formats at v3io:// paths, with no configuration but --jars."""

from spark_harness import frame, rows_of


def names_in(api, directory):
    return [entry["Name"] for entry in api.ok("ListStatus", directory)["Entries"]]


def bytes_fetched(spark):
    statistics = spark._jvm.org.apache.hadoop.fs.FileSystem.getGlobalStorageStatistics()
    return statistics.get("v3io").getLong("bytesRead")


def test_partitioned_parquet_is_overwritten_and_appended_to(spark, api, table):
    url = f"v3io:/{table}"
    for mode, rows in [
        ("errorifexists", [(1, "gone")]),
        ("overwrite", [(2, "a b"), (3, "12:30")]),
        ("append", [(4, "a b")]),
    ]:
        frame(spark, "id long, part string", rows).write.parquet(url, mode, partitionBy="part")
    assert rows_of(spark.read.parquet(url)) == [(2, "a b"), (3, "12:30"), (4, "a b")]
    assert names_in(api, table) == ["_SUCCESS", "part=12%3A30", "part=a b"]


def test_one_parquet_column_is_read_without_the_others(spark, table):
    url = f"v3io:/{table}"
    wide = [f"xxhash64(id, {i}) as noise{i}" for i in range(9)]
    spark.range(0, 100_000, 1, 1).selectExpr("id", *wide).write.parquet(url)
    before = bytes_fetched(spark)
    assert rows_of(spark.read.parquet(url).selectExpr("sum(id)")) == [(sum(range(100_000)),)]
    assert 0 < bytes_fetched(spark) - before < 800_000  # Each of the others takes that much.


def test_csv_is_shared_with_the_web_api(spark, api, table):
    api.request("PUT", table + "in.csv", "name,km\nÅsa,12\nbob,\n".encode())
    trips = spark.read.csv(f"v3io:/{table}*.csv", header=True, inferSchema=True)
    assert rows_of(trips) == [("bob", None), ("Åsa", 12)]
    trips.write.csv(f"v3io:/{table}out")
    _, part = names_in(api, table + "out/")
    assert api.request("GET", f"{table}out/{part}").body.decode() == "Åsa,12\nbob,\n"


def test_a_stream_resumes_from_its_checkpoint(spark, api, table):
    url = f"v3io:/{table}"
    for number in (1, 2):
        api.request("PUT", f"{table}in/{number}.csv", f"{number}\n")
        stream = spark.readStream.csv(url + "in", "n long").writeStream.trigger(availableNow=True)
        query = stream.start(url + "out", "parquet", checkpointLocation=url + "checkpoint")
        assert query.awaitTermination(120)
    assert rows_of(spark.read.parquet(url + "out")) == [(1,), (2,)]
