package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A table's columns and keys. The sorting key is empty, and the buckets are 0, if there are none.
 */
public record Schema(List<Column> columns, String key, String sortingKey, int buckets)
    implements Serializable {
  public static final Schema NONE = new Schema(List.of(), "", "", 0);

  public Schema {
    columns = List.copyOf(columns);
  }

  static Schema fromJson(JsonNode json) {
    List<Column> columns = new ArrayList<>();
    json.path("fields").forEach(field -> columns.add(Column.fromJson(field)));
    return new Schema(
        columns,
        json.path("key").asText(),
        json.path("sortingKey").asText(),
        json.path("hashingBucketNum").asInt());
  }

  public Optional<Column> column(String name) {
    return columns.stream().filter(column -> column.name().equals(name)).findAny();
  }

  public boolean isKey(Column column) {
    return column.name().equals(key) || column.name().equals(sortingKey);
  }

  ObjectNode toJson() {
    ObjectNode json = Json.object();
    ArrayNode fields = json.putArray("fields");
    columns.forEach(column -> fields.add(column.toJson().put("nullable", !isKey(column))));
    return json.put("key", key).put("sortingKey", sortingKey).put("hashingBucketNum", buckets);
  }

  @Override
  public String toString() {
    return columns
        + " with key "
        + key
        + (sortingKey.isEmpty() ? "" : ", sorting key " + sortingKey)
        + (buckets == 0 ? "" : ", " + buckets + " buckets");
  }
}
