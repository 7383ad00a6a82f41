package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Finds stored values that would change if they were read as a column and written back. */
public final class RoundTrip {
  private RoundTrip() {}

  /**
   * Reads a split for the first of these columns to hold such a value: in a timestamp column, a
   * time with digits past microseconds, and in a json column, anything that plain JSON lacks.
   */
  public static Optional<Column> firstChanged(Table table, String split, List<Column> columns) {
    boolean listable = columns.stream().allMatch(column -> column.name().matches("\\w+"));
    String names = columns.stream().map(Column::name).collect(Collectors.joining(","));
    ObjectNode request =
        Json.object().put("Split", split).put("AttributesToGet", listable ? names : "*");
    while (true) {
      JsonNode page = query(table, request);
      for (JsonNode item : page.path("Items")) {
        for (Column column : columns) {
          JsonNode value = item.path(column.name());
          boolean isKept =
              column.type() == ColumnType.JSON ? isPlainJson(value) : !hasNanoseconds(value);
          if (!isKept) return Optional.of(column);
        }
      }
      if (!page.path("LastItemIncluded").asText().equals("FALSE")) return Optional.empty();
      request.set("Marker", page.get("NextMarker"));
    }
  }

  private static JsonNode query(Table table, JsonNode request) {
    Transport transport = table.transport();
    var typed =
        transport.post("Query", table.path(), Json.bytes(request)).header("X-Sheaf-Types", "all");
    return Json.parse(transport.send(typed, Transport.Repeat.SAFE).body());
  }

  private static boolean hasNanoseconds(JsonNode value) {
    String time = value.path("TS").asText("0:0");
    return Long.parseLong(time.substring(time.indexOf(':') + 1)) % 1000 != 0;
  }

  /** An absent value counts as plain. */
  private static boolean isPlainJson(JsonNode value) {
    if (value.isMissingNode()) return true;
    String tag = value.fieldNames().next();
    return switch (tag) {
      case "S", "BOOL", "NULL", "DEC" -> true;
      case "N" -> !List.of("nan", "inf", "-inf").contains(value.get(tag).asText());
      case "L", "M" -> value.get(tag).valueStream().allMatch(RoundTrip::isPlainJson);
      default -> false;
    };
  }
}
