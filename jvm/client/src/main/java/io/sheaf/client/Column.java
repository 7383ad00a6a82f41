package io.sheaf.client;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.List;

/**
 * An attribute, by its case-sensitive name, and the type that its values should have.
 *
 * @param scale a decimal's digits after the point, or NO_SCALE
 */
public record Column(String name, ColumnType type, int scale) implements Serializable {
  public static final int NO_SCALE = -1;

  /** The most digits of a decimal, in the server and in both SQL engines. */
  public static final int PRECISION = 38;

  /** Spark's own choice for a decimal of unknown scale. */
  private static final int DEFAULT_SCALE = 18;

  public Column(String name, ColumnType type) {
    this(name, type, NO_SCALE);
  }

  /**
   * The column as SQL reads it, where every decimal has a scale. The server refuses to send a value
   * that would not be exact at that scale.
   */
  public Column withSqlScale() {
    if (type != ColumnType.DECIMAL || scale != NO_SCALE) return this;
    return new Column(name, type, DEFAULT_SCALE);
  }

  public Column withoutScale() {
    return new Column(name, type);
  }

  /** Whatever their order and scales. */
  public static boolean haveSameTypes(List<Column> some, List<Column> others) {
    return some.stream()
        .map(Column::withoutScale)
        .collect(toSet())
        .equals(others.stream().map(Column::withoutScale).collect(toSet()));
  }

  static Column fromJson(JsonNode field) {
    ColumnType type = ColumnType.named(field.path("type").asText());
    int scale = type == ColumnType.DECIMAL ? field.path("scale").asInt(NO_SCALE) : NO_SCALE;
    return new Column(field.path("name").asText(), type, scale);
  }

  ObjectNode toJson() {
    ObjectNode json = Json.object().put("name", name).put("type", type.toString());
    return scale == NO_SCALE ? json : json.put("scale", scale);
  }

  @Override
  public String toString() {
    return name + " " + type;
  }
}
