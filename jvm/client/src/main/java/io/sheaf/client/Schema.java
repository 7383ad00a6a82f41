package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/** A table's `.#schema`. The sorting key is empty, and the buckets are 0, if there are none. */
public record Schema(List<Column> columns, String key, String sortingKey, int buckets)
    implements Serializable {
  public Schema {
    columns = List.copyOf(columns);
  }

  static Schema fromJson(JsonNode json) {
    List<Column> columns = new ArrayList<>();
    for (JsonNode field : json.path("fields")) {
      columns.add(
          new Column(field.path("name").asText(), ColumnType.named(field.path("type").asText())));
    }
    return new Schema(
        columns,
        json.path("key").asText(),
        json.path("sortingKey").asText(),
        json.path("hashingBucketNum").asInt());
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
