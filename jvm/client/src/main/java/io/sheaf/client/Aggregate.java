package io.sheaf.client;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;

/** One function of a column's values. The column is null for count(*). */
public record Aggregate(Function function, Column column) implements Serializable {
  public enum Function {
    COUNT,
    SUM,
    MIN,
    MAX,
    AVG
  }

  public static final Aggregate ROWS = new Aggregate(Function.COUNT, null);

  /** Whether the server has this function for the column's type. */
  boolean canCompute() {
    return switch (function) {
      case COUNT -> true;
      case MIN, MAX -> column.type().isScalar();
      case SUM, AVG -> column.type().isNumber();
    };
  }

  /** The columns of a partial result. An average has a sum and a count. */
  List<Column> partialColumns() {
    Column count = new Column(toString(), ColumnType.LONG);
    return switch (function) {
      case COUNT -> List.of(count);
      case SUM, MIN, MAX -> List.of(column);
      case AVG -> List.of(column, count);
    };
  }

  /** As the web API spells it. */
  @Override
  public String toString() {
    String argument = column == null ? "*" : "`" + column.name() + "`";
    return function.name().toLowerCase(Locale.ROOT) + "(" + argument + ")";
  }
}
