package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.Schema;
import io.sheaf.client.SheafException;
import io.sheaf.client.WriteSpec;
import io.sheaf.client.WriteSpec.Mode;
import java.util.List;
import org.apache.spark.sql.types.StructType;

/** Turns a write's options into what the server is asked to do with each row. */
final class WriteOptions {
  private final Options options;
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

  WriteOptions(Options options, StructType schema) {
    this.options = options;
    columns = Types.columnsOf(schema);
    names = List.of(schema.fieldNames());
    if (options.text("key").isEmpty()) {
      throw new SheafException(
          "A write to "
              + options.table()
              + " needs a key; name one of "
              + names
              + " with .option(\"key\", ...)");
    }
    key = resolve("key", options.text("key"));
    String sorting = options.text("sorting-key");
    sortingKey = sorting.isEmpty() ? "" : resolve("sorting-key", sorting);
    partitionBy = resolve("partition", options.partitionColumns());
    counters = resolve("counter", options.list("counter"));
    condition = options.text("condition").strip();
    columnUpdate = options.flag("columnUpdate");
    evenDistribution = options.evenDistribution();
    mayReplaceSchema = options.flag("allow-overwrite-schema");
  }

  boolean mayReplaceSchema() {
    return mayReplaceSchema;
  }

  WriteSpec forNewTable() {
    if (!counters.isEmpty() || !condition.isEmpty()) {
      throw new SheafException(
          "The options counter and condition work on stored rows; write with .mode(\"append\")");
    }
    return new WriteSpec(schema(sortingKey, 0), partitionBy, Mode.REPLACE, List.of(), "");
  }

  /**
   * Where the options are silent on the sorting key, buckets or partitions, the table's own apply,
   * so that a row finds the item that an earlier write made of it.
   */
  WriteSpec forAppend(Schema stored, List<String> storedPartitions) {
    boolean sameKey = stored.key().equals(key);
    boolean inherits = sortingKey.isEmpty() && sameKey && names.contains(stored.sortingKey());
    String sorting = inherits ? stored.sortingKey() : sortingKey;
    int buckets = sameKey && sorting.equals(stored.sortingKey()) ? stored.buckets() : 0;
    boolean overwrites = columnUpdate || !counters.isEmpty() || !condition.isEmpty();
    return new WriteSpec(
        schema(sorting, buckets),
        partitionsLike(storedPartitions),
        overwrites ? Mode.MERGE : Mode.FILL,
        counters,
        condition);
  }

  private Schema schema(String sorting, int storedBuckets) {
    if (!evenDistribution || storedBuckets != 0) {
      return new Schema(columns, key, sorting, storedBuckets);
    }
    if (sorting.isEmpty()) {
      throw new SheafException(
          "Even distribution hashes the sorting key; "
              + "name one with .option(\"sorting-key\", ...)");
    }
    return new Schema(columns, key, sorting, options.bucketsOfNewTable());
  }

  private List<String> partitionsLike(List<String> stored) {
    if (partitionBy.isEmpty()) return names.containsAll(stored) ? stored : partitionBy;
    if (stored.isEmpty() || stored.equals(partitionBy)) return partitionBy;
    throw new SheafException(
        "The table "
            + options.table()
            + " is partitioned by "
            + stored
            + ", not "
            + partitionBy
            + "; give the same columns, or write with .mode(\"overwrite\")");
  }

  private List<String> resolve(String option, List<String> given) {
    return given.stream().map(name -> resolve(option, name)).toList();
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
