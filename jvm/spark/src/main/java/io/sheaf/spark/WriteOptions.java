package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.WriteSpec;
import io.sheaf.client.WriteSpec.Mode;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.types.StructType;

/** Turns a write's options and the table's definition into what the server does with each row. */
final class WriteOptions {
  private final Options options;
  private final StructType given;
  private final Schema stored;
  private final List<String> storedPartitions;
  private final List<Column> columns;
  private final List<String> names;
  private final String key;
  private final String sortingKey;
  private final List<String> partitionBy;
  private final List<String> counters;
  private final String condition;
  private final boolean columnUpdate;
  private final boolean evenDistribution;
  private final boolean mayReplaceSchema;

  WriteOptions(Options options, StructType schema, Schema stored, List<String> storedPartitions) {
    this.options = options;
    given = schema;
    this.stored = stored;
    this.storedPartitions = storedPartitions;
    columns = Types.columnsOf(schema, stored.columns());
    names = List.of(schema.fieldNames());
    if (!namesKey() && !names.contains(stored.key())) {
      String problem = "A write to %s needs a key; name one of %s with the option key";
      throw new SheafException(problem.formatted(options.table(), names));
    }
    key = namesKey() ? resolve("key", options.text("key")) : stored.key();
    String sorting = options.text("sorting-key");
    sortingKey = sorting.isEmpty() ? "" : resolve("sorting-key", sorting);
    partitionBy = resolve("partition", options.partitionColumns());
    counters = resolve("counter", options.list("counter"));
    condition = options.text("condition").strip();
    columnUpdate = options.flag("columnUpdate");
    evenDistribution = options.evenDistribution();
    mayReplaceSchema = options.flag("allow-overwrite-schema");
  }

  boolean namesKey() {
    return !options.text("key").isEmpty();
  }

  boolean mayReplaceSchema() {
    return mayReplaceSchema;
  }

  /** With `inherits`, the table's definition applies where the options are silent. */
  WriteSpec forNewTable(boolean inherits) {
    return forNewTable(columns, inherits);
  }

  /** As `forNewTable`, but SQL replaces only the rows, so the columns keep their types. */
  WriteSpec forInsertOverwrite(boolean inherits) {
    return forNewTable(insertedColumns(), inherits);
  }

  private WriteSpec forNewTable(List<Column> written, boolean inherits) {
    if (!counters.isEmpty() || !condition.isEmpty()) {
      throw new SheafException(
          "The options counter and condition work on stored rows; write with .mode(\"append\")");
    }
    if (!inherits || !key.equals(stored.key())) {
      // A table without a schema has only the partition columns that SetTable gave it.
      boolean isWaiting = partitionBy.isEmpty() && stored.columns().isEmpty() && inherits;
      List<String> partitions = isWaiting ? storedPartitions : partitionBy;
      return new WriteSpec(schema(written, sortingKey, 0), partitions, Mode.REPLACE, List.of(), "");
    }
    // Rows that differ only in a column that was left out would silently become one.
    if (sortingKey.isEmpty() && !stored.sortingKey().isEmpty()) requireColumn(stored.sortingKey());
    if (partitionBy.isEmpty()) storedPartitions.forEach(this::requireColumn);
    List<String> partitions = partitionBy.isEmpty() ? storedPartitions : partitionBy;
    return new WriteSpec(inheritedSchema(written), partitions, Mode.REPLACE, List.of(), "");
  }

  private void requireColumn(String name) {
    if (names.contains(name)) return;
    String problem =
        "The rows of %s are told apart by '%s', which the DataFrame lacks; add that column, or "
            + "give the table other keys with CREATE OR REPLACE TABLE";
    throw new SheafException(problem.formatted(options.table(), name));
  }

  /**
   * Where the options are silent, the table's definition applies, so that a row finds the item that
   * an earlier write made of it. The mode counts unless the options call for another.
   */
  WriteSpec forAppend(Mode mode) {
    boolean merges = columnUpdate || !counters.isEmpty() || !condition.isEmpty();
    return new WriteSpec(
        inheritedSchema(insertedColumns()),
        appendedPartitions(),
        merges ? Mode.MERGE : mode,
        counters,
        condition);
  }

  private List<String> appendedPartitions() {
    if (partitionBy.isEmpty() || partitionBy.equals(storedPartitions)) return storedPartitions;
    if (storedPartitions.isEmpty()) return partitionBy;
    String problem =
        "The table %s is partitioned by %s, not %s; "
            + "give the same columns, or write with .mode(\"overwrite\")";
    throw new SheafException(problem.formatted(options.table(), storedPartitions, partitionBy));
  }

  /**
   * An array may go into a json column, JSON text into a string column, and a decimal column
   * without a scale stays without.
   */
  private List<Column> insertedColumns() {
    List<Column> inserted = new ArrayList<>();
    for (Column column : columns) {
      Column old = stored.column(column.name()).orElse(column);
      boolean isKept =
          old.equals(column.withoutScale())
              || (old.type() == ColumnType.JSON && column.type().isArray())
              || (old.type() == ColumnType.STRING
                  && Types.isText(given.apply(column.name()).dataType()));
      inserted.add(isKept ? old : column);
    }
    return inserted;
  }

  private Schema inheritedSchema(List<Column> written) {
    boolean sameKey = stored.key().equals(key);
    boolean inherits = sortingKey.isEmpty() && sameKey && names.contains(stored.sortingKey());
    String sorting = inherits ? stored.sortingKey() : sortingKey;
    int buckets = sameKey && sorting.equals(stored.sortingKey()) ? stored.buckets() : 0;
    return schema(written, sorting, buckets);
  }

  private Schema schema(List<Column> written, String sorting, int storedBuckets) {
    if (!evenDistribution || storedBuckets != 0) {
      return new Schema(written, key, sorting, storedBuckets);
    }
    if (sorting.isEmpty()) {
      throw new SheafException(
          "Even distribution hashes the sorting key; "
              + "name one with .option(\"sorting-key\", ...)");
    }
    return new Schema(written, key, sorting, options.bucketsOfNewTable());
  }

  private List<String> resolve(String option, List<String> listed) {
    return listed.stream().map(name -> resolve(option, name)).toList();
  }

  /** Spark's users expect the case of a column's name not to matter. */
  private String resolve(String option, String name) {
    if (names.contains(name)) return name;
    List<String> alike = names.stream().filter(name::equalsIgnoreCase).toList();
    if (alike.size() == 1) return alike.get(0);
    throw new SheafException(
        "The option "
            + option
            + " names '"
            + name
            + "', which is not a column of the DataFrame; choose from "
            + names);
  }
}
