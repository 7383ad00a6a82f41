package io.sheaf.spark;

import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.StagedTable;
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

  private final WriteOptions writeOptions;
  private final Dataset<Row> data;
  private final Table table;
  private final WriteBack writeBack;

  Save(Options options, Dataset<Row> data) {
    this.data = data;
    table = options.table();
    writeOptions = new WriteOptions(options, data.schema());
    writeBack = new WriteBack(data, table);
  }

  void run(SaveMode mode) {
    if (mode == SaveMode.Append) {
      append();
      return;
    }
    WriteSpec spec = writeOptions.forNewTable();
    if (mode == SaveMode.Overwrite) {
      writeBack.checkTimestamps();
      create(spec, true);
    } else if (table.isEmpty()) {
      create(spec, false);
    } else if (mode == SaveMode.ErrorIfExists) {
      throw new SheafException(
          "The table "
              + table
              + " already exists; write with .mode(\"append\") or .mode(\"overwrite\")");
    }
  }

  private void append() {
    Optional<Long> existing = table.id();
    Optional<Table.Layout> layout = table.layout();
    Schema stored = layout.flatMap(Table.Layout::schema).orElse(NO_SCHEMA);
    WriteSpec spec =
        writeOptions.forAppend(stored, layout.map(Table.Layout::partitionBy).orElse(List.of()));
    if (spec.mode() == WriteSpec.Mode.MERGE) writeBack.checkTimestamps();
    if (stored.columns().isEmpty()) {
      start(table, spec);
    } else if (matches(stored, spec.schema())) {
      table.write(spec).check();
    } else if (writeOptions.mayReplaceSchema()) {
      try (StagedTable trial = new StagedTable(table)) {
        trial.table().write(spec).check();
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
    Optional<Long> id = existing.or(table::id);
    RowSink.write(writeBack.detached(), table, spec);
    if (!table.id().equals(id)) {
      String problem =
          "The table %s was replaced, renamed or dropped during the append, so it may have only "
              + "some of the rows; read it before you repeat the job";
      throw new SheafException(problem.formatted(table));
    }
  }

  private static boolean matches(Schema stored, Schema given) {
    return Set.copyOf(stored.columns()).equals(Set.copyOf(given.columns()))
        && stored.key().equals(given.key())
        && stored.sortingKey().equals(given.sortingKey())
        && stored.buckets() == given.buckets();
  }

  /** The job fills another table, so it may read the one that it replaces, and fail harmlessly. */
  private void create(WriteSpec spec, boolean replace) {
    try (StagedTable staged = new StagedTable(table)) {
      fill(staged.table(), spec);
      staged.publish(replace);
    }
  }

  /** A refusal names the staged table, which means nothing to the user, so this adds theirs. */
  private void fill(Table staged, WriteSpec spec) {
    try {
      start(staged, spec);
      RowSink.write(data, staged, spec);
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
