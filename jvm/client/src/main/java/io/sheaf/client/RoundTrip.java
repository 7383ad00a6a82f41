package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Finds stored values that would change if they were read as a column and written back: in a
 * timestamp column a time that is finer than `timeUnit`, and in a json column what plain JSON
 * lacks.
 */
public record RoundTrip(Table table, Duration timeUnit) {
  public static boolean mayChange(Column column) {
    return column.type() == ColumnType.TIMESTAMP || column.type() == ColumnType.JSON;
  }

  /** Reads the splits until it meets such a value in one of these columns, which `mayChange`. */
  public Optional<Column> firstChanged(List<String> splits, List<Column> columns) {
    return splits.stream().flatMap(split -> firstChanged(split, columns).stream()).findFirst();
  }

  private Optional<Column> firstChanged(String split, List<Column> columns) {
    boolean listable = columns.stream().allMatch(column -> column.name().matches("\\w+"));
    String names = columns.stream().map(Column::name).collect(Collectors.joining(","));
    ObjectNode request =
        Json.object().put("Split", split).put("AttributesToGet", listable ? names : "*");
    while (true) {
      JsonNode page = query(request);
      for (JsonNode item : page.path("Items")) {
        for (Column column : columns) {
          JsonNode value = item.path(column.name());
          boolean isKept =
              column.type() == ColumnType.JSON ? isPlainJson(value) : isWholeTime(value);
          if (!isKept) return Optional.of(column);
        }
      }
      if (!page.path("LastItemIncluded").asText().equals("FALSE")) return Optional.empty();
      request.set("Marker", page.get("NextMarker"));
    }
  }

  private JsonNode query(JsonNode request) {
    Transport transport = table.transport();
    var typed =
        transport.post("Query", table.path(), Json.bytes(request)).header("X-Sheaf-Types", "all");
    return Json.parse(transport.send(typed, Transport.Repeat.SAFE).body());
  }

  private boolean isWholeTime(JsonNode value) {
    String time = value.path("TS").asText("0:0");
    return Long.parseLong(time.substring(time.indexOf(':') + 1)) % timeUnit.toNanos() == 0;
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
