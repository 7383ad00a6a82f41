"""Spark and Trino behind one interface, with Python's values as the web API's types have them."""

import json
from datetime import UTC
from decimal import Decimal

import pandas as pd


class Engine:
    """Both engines have a catalog named v3io."""

    @staticmethod
    def name_of(table):
        return "v3io." + ".".join(table.strip("/").split("/"))

    def literal(self, column_type, value):
        if value is None:
            return "NULL"
        match column_type:
            case "string":
                return self.text(value)
            case "json":
                return self.document(json.dumps(value))
            case "binary":
                return f"X'{value.hex()}'"
            case "date":
                return f"DATE '{value}'"
            case "timestamp":
                return f"TIMESTAMP '{value:%Y-%m-%d %H:%M:%S.%f}'"
            case "decimal":
                return f"{value:f}"
            case "long[]" | "double[]" | "float[]":
                return self.array(", ".join(self.literal(column_type[:-2], e) for e in value))
        sql_type = {"long": "bigint", "float": "real"}.get(column_type, column_type)
        return f"CAST('{value}' AS {sql_type})"

    def insert(self, table, types, rows):
        cells = (", ".join(self.literal(types[name], row[name]) for name in types) for row in rows)
        values = "), (".join(cells)
        self.run(f"INSERT INTO {self.name_of(table)} ({', '.join(types)}) VALUES ({values})")

    def select(self, table, types, where="true"):
        """The rows, as dicts."""
        found = self.run(f"SELECT {', '.join(types)} FROM {self.name_of(table)} WHERE {where}")
        return [
            {name: self.plain(types[name], cell) for name, cell in zip(types, row, strict=True)}
            for row in found
        ]

    def plain(self, column_type, value):
        match column_type:
            case _ if value is None:
                return None
            case "json":
                return json.loads(value)
            case "binary":
                return bytes(value)
            case "decimal":
                return Decimal(value)
            case "timestamp":
                return pd.Timestamp(self.in_utc(value))
        return value


class SparkSql(Engine):
    def __init__(self, spark):
        self.spark = spark

    def run(self, statement):
        return [tuple(row) for row in self.spark.sql(statement).collect()]

    def explain(self, query):
        return self.run(f"EXPLAIN {query}")[0][0]

    def definition(self, key, sorting_key=None, partition_by=()):
        options = f"key '{key}'" + (f", `sorting-key` '{sorting_key}'" if sorting_key else "")
        partitions = f" PARTITIONED BY ({', '.join(partition_by)})" if partition_by else ""
        return f"OPTIONS ({options}){partitions}"

    def text(self, value):
        return f"CAST(X'{value.encode().hex()}' AS string)"

    document = text

    def array(self, elements):
        return f"array({elements})"

    def in_utc(self, time):
        return time.astimezone(UTC)  # PySpark gives local times.


class TrinoSql(Engine):
    def __init__(self, sql):
        self.run, self.explain = sql, sql.explain

    def definition(self, key, sorting_key=None, partition_by=()):
        properties = f"key = '{key}'" + (f", sorting_key = '{sorting_key}'" if sorting_key else "")
        partitions = f", partitioned_by = ARRAY{list(partition_by)}" if partition_by else ""
        return f"WITH ({properties}{partitions})"

    def text(self, value):
        return f"from_utf8(X'{value.encode().hex()}')"

    def document(self, text):
        return f"json_parse({self.text(text)})"

    def array(self, elements):
        return f"ARRAY[{elements}]"

    def in_utc(self, time):
        return time.replace(tzinfo=UTC)
