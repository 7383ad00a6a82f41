package io.sheaf.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;

/**
 * All of a WriteRows request but its rows, which have a cell for each column of the schema. Without
 * partition columns, the table's apply. The condition is empty if there is none.
 */
public record WriteSpec(
    Schema schema, List<String> partitionBy, Mode mode, List<String> counters, String condition)
    implements Serializable {
  /** What a row does to an existing item, as in docs/reference/tables.md. */
  public enum Mode {
    CREATE,
    FILL,
    MERGE,
    UPDATE,
    REPLACE
  }

  public WriteSpec {
    partitionBy = List.copyOf(partitionBy);
    counters = List.copyOf(counters);
  }

  /** A counter would count twice, and a condition would see what the first attempt wrote. */
  public boolean isIdempotent() {
    return counters.isEmpty() && condition.isEmpty();
  }

  ObjectNode toJson() {
    ObjectNode json = Json.object();
    json.set("Schema", schema.toJson());
    if (!partitionBy.isEmpty()) partitionBy.forEach(json.putArray("PartitionBy")::add);
    counters.forEach(json.putArray("Counters")::add);
    // A table that has a spelling keeps it. Others get the one that storey and MLRun look for.
    return json.put("Mode", mode.name().toLowerCase(Locale.ROOT))
        .put("ConditionExpression", condition)
        .put("Spelling", "python");
  }
}
