package io.sheaf.spark;

import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.StagedTable;
import io.sheaf.client.Table;
import io.sheaf.client.WriteSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** The declared table that a CREATE TABLE statement describes. */
record Creation(Table table, WriteSpec spec) {
  /** The options are the path and the keys. */
  static Creation of(StructType columns, Transform[] partitions, Map<String, String> given) {
    OptionNames.CREATE.check(given.keySet());
    Options options = new Options(SparkSession.active(), given);
    if (options.text("key").isEmpty()) {
      String problem = "The new table %s needs a key; name one of %s, as in OPTIONS (key '...')";
      throw new SheafException(problem.formatted(options.table(), List.of(columns.fieldNames())));
    }
    Schema schema =
        new WriteOptions(options, columns, Schema.NONE, List.of()).forNewTable(false).schema();
    for (StructField field : columns.fields()) {
      if (!field.nullable() && !schema.isKey(schema.column(field.name()).orElseThrow())) {
        String problem = "Only keys can be NOT NULL; leave that out for the column '%s'";
        throw new SheafException(problem.formatted(field.name()));
      }
    }
    return new Creation(
        options.table(),
        new WriteSpec(schema, columnsOf(partitions), WriteSpec.Mode.REPLACE, List.of(), ""));
  }

  private static List<String> columnsOf(Transform[] partitions) {
    List<String> names = new ArrayList<>();
    for (Transform partition : partitions) {
      if (!partition.name().equals("identity")
          || partition.references()[0].fieldNames().length > 1) {
        String problem =
            "A table cannot be partitioned by %s; put that in a column, and name the column";
        throw new SheafException(problem.formatted(partition.describe()));
      }
      names.add(partition.references()[0].fieldNames()[0]);
    }
    return names;
  }

  StagedTable stage() {
    return StagedTable.declared(table, spec.schema(), spec.partitionBy());
  }

  /** Fails if the table's directory holds anything. */
  void run() {
    try (StagedTable staged = stage()) {
      staged.publish(false);
    }
  }
}
