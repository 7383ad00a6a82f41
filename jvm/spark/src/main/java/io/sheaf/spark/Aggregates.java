package io.sheaf.spark;

import io.sheaf.client.Aggregate;
import io.sheaf.client.Aggregate.Function;
import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.aggregate.AggregateFunc;
import org.apache.spark.sql.connector.expressions.aggregate.Avg;
import org.apache.spark.sql.connector.expressions.aggregate.Count;
import org.apache.spark.sql.connector.expressions.aggregate.CountStar;
import org.apache.spark.sql.connector.expressions.aggregate.Max;
import org.apache.spark.sql.connector.expressions.aggregate.Min;
import org.apache.spark.sql.connector.expressions.aggregate.Sum;
import org.apache.spark.sql.types.StructType;

/**
 * Translates Spark's aggregates. Only those of plain columns, without DISTINCT, reach the server.
 */
final class Aggregates {
  /** Those that Spark reads as they are. It rounds a float, and a collation has its own order. */
  private final Map<String, Column> columns = new HashMap<>();

  /** There is a column for each field. */
  Aggregates(StructType schema, List<Column> stored) {
    for (int i = 0; i < schema.length(); i++) {
      Column column = stored.get(i);
      if (schema.fields()[i].dataType().equals(Types.sparkTypeOf(column))) {
        columns.put(column.name(), column);
      }
    }
  }

  Optional<Aggregation> translate(Expression[] groupBy, AggregateFunc[] functions) {
    List<Column> keys = Arrays.stream(groupBy).flatMap(it -> columnOf(it).stream()).toList();
    List<Aggregate> aggregates =
        Arrays.stream(functions).flatMap(it -> translate(it).stream()).toList();
    if (keys.size() < groupBy.length || aggregates.size() < functions.length) {
      return Optional.empty();
    }
    return Optional.of(new Aggregation(keys, aggregates)).filter(Aggregation::canCompute);
  }

  private Optional<Aggregate> translate(AggregateFunc function) {
    if (function instanceof CountStar) return Optional.of(Aggregate.ROWS);
    if (function instanceof Count it && !it.isDistinct()) return of(Function.COUNT, it.column());
    if (function instanceof Sum it && !it.isDistinct()) return of(Function.SUM, it.column());
    if (function instanceof Avg it && !it.isDistinct()) return of(Function.AVG, it.column());
    if (function instanceof Min it) return of(Function.MIN, it.column());
    if (function instanceof Max it) return of(Function.MAX, it.column());
    return Optional.empty();
  }

  private Optional<Aggregate> of(Function function, Expression argument) {
    return columnOf(argument).map(column -> new Aggregate(function, column));
  }

  private Optional<Column> columnOf(Expression expression) {
    if (!(expression instanceof NamedReference reference)) return Optional.empty();
    return Optional.ofNullable(columns.get(reference.fieldNames()[0]));
  }

  /**
   * Whether Spark's merging of partial results gives what it would compute from the rows. It would
   * take an average from a sum of the column's type, which can overflow where the average does not.
   */
  static boolean sparkCanMerge(Aggregation aggregation) {
    return aggregation.aggregates().stream()
        .noneMatch(it -> it.function() == Function.AVG && it.column().type() != ColumnType.DOUBLE);
  }

  /**
   * The same of the connector's merging. Spark does not tell a sum that is to wrap around from one
   * that is to fail or be null, and it rounds an average of decimals in steps of its own.
   */
  static boolean connectorCanMerge(Aggregation aggregation) {
    return aggregation.aggregates().stream()
        .allMatch(
            it ->
                switch (it.function()) {
                  case SUM -> it.column().type() == ColumnType.DOUBLE;
                  case AVG -> it.column().type() != ColumnType.DECIMAL;
                  default -> true;
                });
  }

  /** The group's columns and then the aggregates. */
  static List<Column> resultsOf(Aggregation aggregation) {
    List<Column> results = new ArrayList<>(aggregation.groupBy());
    for (Aggregate it : aggregation.aggregates()) {
      results.add(
          switch (it.function()) {
            case COUNT -> new Column(it.toString(), ColumnType.LONG);
            case AVG -> new Column(it.toString(), ColumnType.DOUBLE);
            default -> new Column(it.toString(), it.column().type(), it.column().scale());
          });
    }
    return results;
  }
}
