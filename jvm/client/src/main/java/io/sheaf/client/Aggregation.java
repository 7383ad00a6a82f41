package io.sheaf.client;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** What the server is to compute for each group of rows. Each decimal column has a scale. */
public record Aggregation(List<Column> groupBy, List<Aggregate> aggregates)
    implements Serializable {
  private static final int MAX_AGGREGATES = 1000;
  private static final int MAX_GROUP_COLUMNS = 64;

  /** Whether the server takes it. */
  public boolean canCompute() {
    int count = groupBy.size() + aggregates.size();
    Stream<String> names =
        Stream.concat(
            groupBy.stream().map(Column::name), aggregates.stream().map(Object::toString));
    return count > 0
        && names.distinct().count() == count
        && groupBy.size() <= MAX_GROUP_COLUMNS
        && aggregates.size() <= MAX_AGGREGATES
        && groupBy.stream().allMatch(column -> column.type().isScalar())
        && aggregates.stream().allMatch(Aggregate::canCompute);
  }

  /** The columns of the server's partial results: those of the group, and then the aggregates'. */
  public List<Column> partialColumns() {
    return Stream.concat(
            groupBy.stream(), aggregates.stream().flatMap(it -> it.partialColumns().stream()))
        .toList();
  }

  List<Column> inputs() {
    return Stream.concat(groupBy.stream(), aggregates.stream().map(Aggregate::column))
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  ObjectNode toJson() {
    ObjectNode request = Json.object();
    ArrayNode names = request.putArray("GroupBy");
    groupBy.forEach(column -> names.add(column.name()));
    ArrayNode texts = request.putArray("Aggregates");
    aggregates.forEach(aggregate -> texts.add(aggregate.toString()));
    return request;
  }
}
