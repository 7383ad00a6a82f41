package io.sheaf.trino;

import io.sheaf.client.Aggregate;
import io.sheaf.client.Aggregate.Function;
import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.Endpoint;
import io.trino.spi.connector.AggregateFunction;
import io.trino.spi.connector.AggregationApplicationResult;
import io.trino.spi.connector.Assignment;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Takes over the aggregates whose results are just those that Trino would compute. */
record Aggregates(Endpoint endpoint, Types types, Map<String, ColumnHandle> variables) {
  private static final Map<String, Function> FUNCTIONS =
      Map.of(
          "count", Function.COUNT,
          "sum", Function.SUM,
          "min", Function.MIN,
          "max", Function.MAX,
          "avg", Function.AVG);

  Optional<AggregationApplicationResult<ConnectorTableHandle>> apply(
      V3ioTable table, List<AggregateFunction> functions, List<ColumnHandle> keys) {
    List<Column> groupBy = keys.stream().map(Aggregates::columnOf).toList();
    // Trino shows the group of zero as -0.0 if that came first, and the server never does.
    if (groupBy.stream().anyMatch(it -> it.type() == ColumnType.DOUBLE)) return Optional.empty();

    List<Aggregate> aggregates = new ArrayList<>();
    List<ConnectorExpression> projections = new ArrayList<>();
    List<Assignment> assignments = new ArrayList<>();
    for (AggregateFunction function : functions) {
      Optional<Aggregate> aggregate = translate(function);
      if (aggregate.isEmpty()) return Optional.empty();
      Column result = resultOf(aggregate.get());
      if (!types.typeOf(result).equals(function.getOutputType())) return Optional.empty();
      String variable = "$aggregate" + aggregates.size();
      ResultColumn handle = new ResultColumn(aggregates.size(), result);
      assignments.add(new Assignment(variable, handle, function.getOutputType()));
      projections.add(new Variable(variable, function.getOutputType()));
      aggregates.add(aggregate.get());
    }
    Aggregation aggregation = new Aggregation(groupBy, aggregates);
    // Trino takes only finished groups, so one worker must hold them all.
    if (!aggregation.canCompute()
        || !Errors.translated(() -> table.on(endpoint).hasFewGroups(groupBy))) {
      return Optional.empty();
    }
    return Optional.of(
        new AggregationApplicationResult<>(
            table.with(aggregation), projections, assignments, Map.of(), false));
  }

  private Optional<Aggregate> translate(AggregateFunction call) {
    Function function = FUNCTIONS.get(call.getFunctionName());
    if (function == null || call.isDistinct() || call.getFilter().isPresent()) {
      return Optional.empty();
    }
    List<ConnectorExpression> arguments = call.getArguments();
    if (function == Function.COUNT && arguments.isEmpty()) return Optional.of(Aggregate.ROWS);
    if (arguments.size() != 1 || !(arguments.get(0) instanceof Variable variable)) {
      return Optional.empty();
    }
    Column column = columnOf(variables.get(variable.getName()));
    // Trino's max passes over NaN, which is the server's greatest number.
    if (function == Function.MAX && column.type() == ColumnType.DOUBLE) return Optional.empty();
    return Optional.of(new Aggregate(function, column));
  }

  private static Column columnOf(ColumnHandle handle) {
    return ((V3ioColumn) handle).stored().withSqlScale();
  }

  private static Column resultOf(Aggregate aggregate) {
    String name = aggregate.toString();
    Column column = aggregate.column();
    if (aggregate.function() == Function.COUNT) return new Column(name, ColumnType.LONG);
    if (aggregate.function() == Function.AVG && column.type() == ColumnType.LONG) {
      return new Column(name, ColumnType.DOUBLE);
    }
    return new Column(name, column.type(), column.scale());
  }
}
