package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.StagedTable;
import io.sheaf.client.Table;
import io.sheaf.client.WriteSpec;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;

/** One write, on the driver: its save mode, and the checks that come before any row. */
final class Save {
  private final Dataset<Row> data;
  private final Table table;
  private final Optional<Long> existing;
  private final Schema stored;
  private final List<String> storedPartitions;
  private final WriteOptions writeOptions;
  private final WriteBack writeBack;

  Save(Options options, Dataset<Row> data) {
    this.data = data;
    table = options.table();
    // The id comes first, so a replacement from here on is noticed.
    existing = table.id();
    Optional<Table.Layout> layout = layoutOf(table, options);
    stored = layout.flatMap(Table.Layout::schema).orElse(Schema.NONE);
    storedPartitions = layout.map(Table.Layout::partitionBy).orElse(List.of());
    writeOptions = new WriteOptions(options, data.schema(), stored, storedPartitions);
    writeBack = new WriteBack(data, table);
  }

  /** A write that names its key may replace a table whose schema file is damaged. */
  private static Optional<Table.Layout> layoutOf(Table table, Options options) {
    try {
      return table.layout();
    } catch (SheafException e) {
      if (e.status() != 400 || options.text("key").isEmpty()) throw e;
      return Optional.empty();
    }
  }

  void run(SaveMode mode) {
    if (mode == SaveMode.Append) {
      append(WriteSpec.Mode.FILL);
    } else if (mode == SaveMode.Overwrite) {
      overwrite(writeOptions::forNewTable);
    } else {
      boolean isEmpty = table.isEmpty();
      WriteSpec spec = writeOptions.forNewTable(isEmpty);
      if (isEmpty) {
        create(spec, false, false);
      } else if (mode == SaveMode.ErrorIfExists) {
        String problem =
            "The table %s already exists; write with .mode(\"append\") or .mode(\"overwrite\")";
        throw new SheafException(problem.formatted(table));
      }
    }
  }

  /** For SQL, where a row that was inserted reads back as it was given. */
  void insert(boolean overwrites) {
    if (overwrites) {
      table.checkNoneInside();
      overwrite(writeOptions::forInsertOverwrite);
    } else {
      append(WriteSpec.Mode.UPDATE);
    }
  }

  /** As in V3IO, a write that names its key defines a named table anew. */
  private void overwrite(Function<Boolean, WriteSpec> specOf) {
    boolean isDeclared = table.isDeclared();
    WriteSpec spec = specOf.apply(isDeclared || !writeOptions.namesKey());
    writeBack.checkUnchanged(spec.schema());
    create(spec, isDeclared, true);
  }

  private void append(WriteSpec.Mode mode) {
    WriteSpec spec = writeOptions.forAppend(mode);
    if (spec.mode() != WriteSpec.Mode.FILL) writeBack.checkUnchanged(spec.schema());
    if (stored.columns().isEmpty()) {
      start(table, spec);
    } else if (mayMerge(spec.schema())) {
      table.write(spec).check();
    } else if (writeOptions.mayReplaceSchema()) {
      try (StagedTable trial = StagedTable.beside(table)) {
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

  /** Whether rows of this schema may be appended without replacing the table's. */
  private boolean mayMerge(Schema given) {
    boolean hasSameKeys =
        stored.key().equals(given.key())
            && stored.sortingKey().equals(given.sortingKey())
            && stored.buckets() == given.buckets();
    if (!hasSameKeys) return false;
    if (Column.haveSameTypes(stored.columns(), given.columns())) return true;
    if (writeOptions.mayReplaceSchema()) return false;
    boolean fits =
        stored.columns().size() == given.columns().size()
            && given.columns().stream()
                .allMatch(it -> stored.column(it.name()).filter(old -> takes(old, it)).isPresent());
    return fits || awaitsColumns();
  }

  /** Whether the server converts such values to the column's type. It refuses any that misfits. */
  private static boolean takes(Column old, Column given) {
    ColumnType type = given.type();
    return old.type() == type
        || switch (old.type()) {
          case DECIMAL -> type == ColumnType.LONG || type == ColumnType.DOUBLE;
          case DATE -> type == ColumnType.STRING;
          case STRING -> type == ColumnType.DATE;
          case DOUBLE_ARRAY, FLOAT_ARRAY -> type.isArray();
          case JSON -> true;
          default -> false;
        };
  }

  /** Whether the table is declared, and has no columns yet but its keys and partition columns. */
  private boolean awaitsColumns() {
    return stored.columns().stream()
            .allMatch(it -> stored.isKey(it) || storedPartitions.contains(it.name()))
        && table.isDeclared();
  }

  /** The job fills another table, so it may read the one that it replaces, and fail harmlessly. */
  private void create(WriteSpec spec, boolean isDeclared, boolean replace) {
    try (StagedTable staged =
        isDeclared
            ? StagedTable.declared(table, spec.schema(), spec.partitionBy())
            : StagedTable.replacing(table, spec.schema(), spec.partitionBy())) {
      explainingFailure(
          table,
          () -> {
            start(staged.table(), spec);
            RowSink.write(data, staged.table(), spec);
          });
      staged.publish(replace);
    }
  }

  /** A refusal names the staged table, which means nothing to the user, so this adds theirs. */
  static void explainingFailure(Table table, Runnable stagedWrite) {
    try {
      stagedWrite.run();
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
