package io.sheaf.spark;

import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import io.sheaf.client.WriteSpec;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;

/** One write, on the driver: its save mode, and the checks that come before any row. */
final class Save {
  private static final Schema NO_SCHEMA = new Schema(List.of(), "", "", 0);

  private final Options options;
  private final WriteOptions writeOptions;
  private final Dataset<Row> data;
  private final Table table;

  Save(Options options, Dataset<Row> data) {
    this.options = options;
    this.data = data;
    table = options.table();
    writeOptions = new WriteOptions(options, data.schema());
  }

  void run(SaveMode mode) {
    if (mode == SaveMode.Append) {
      append();
      return;
    }
    WriteSpec spec = writeOptions.forNewTable();
    if (mode == SaveMode.Overwrite || table.isEmpty()) {
      create(spec, mode == SaveMode.Overwrite);
    } else if (mode == SaveMode.ErrorIfExists) {
      throw new SheafException(
          "The table "
              + table
              + " already exists; write with .mode(\"append\") or .mode(\"overwrite\")");
    }
  }

  private void append() {
    Optional<Table.Layout> layout = table.layout();
    Schema stored = layout.flatMap(Table.Layout::schema).orElse(NO_SCHEMA);
    WriteSpec spec =
        writeOptions.forAppend(stored, layout.map(Table.Layout::partitionBy).orElse(List.of()));
    if (stored.columns().isEmpty()) {
      start(table, spec);
    } else if (matches(stored, spec.schema())) {
      table.write(spec).check();
    } else if (options.flag("allow-overwrite-schema")) {
      try (Scratch scratch = new Scratch(table)) {
        scratch.table().write(spec).check();
      }
      table.setSchema(spec.schema());
    } else {
      throw new SheafException(
          "The DataFrame's schema differs from that of "
              + table
              + "; make them match, or replace the table's with "
              + ".option(\"allow-overwrite-schema\", \"true\").\n  Table: "
              + stored
              + "\n  DataFrame: "
              + spec.schema());
    }
    RowSink.write(data, table, spec);
  }

  private static boolean matches(Schema stored, Schema given) {
    return Set.copyOf(stored.columns()).equals(Set.copyOf(given.columns()))
        && stored.key().equals(given.key())
        && stored.sortingKey().equals(given.sortingKey())
        && stored.buckets() == given.buckets();
  }

  /** The job fills another table, so it may read the one that it replaces, and fail harmlessly. */
  private void create(WriteSpec spec, boolean replace) {
    try (Scratch scratch = new Scratch(table)) {
      fill(scratch.table(), spec);
      scratch.publish(replace);
    }
  }

  /** A refusal names the scratch table, which means nothing to the user, so this adds theirs. */
  private void fill(Table scratch, WriteSpec spec) {
    try {
      start(scratch, spec);
      RowSink.write(data, scratch, spec);
    } catch (Exception failure) { // Spark throws checked exceptions that it does not declare.
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
        if (cause instanceof SheafException) {
          throw new SheafException(
              "Nothing was written to " + table + ". " + cause.getMessage(), failure);
        }
      }
      throw failure;
    }
  }

  /** The check saves the schema too, but not its columns of type null. */
  private static void start(Table target, WriteSpec spec) {
    target.write(spec).check();
    target.setSchema(spec.schema());
  }
}
