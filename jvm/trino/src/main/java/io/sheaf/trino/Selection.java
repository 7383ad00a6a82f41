package io.sheaf.trino;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Filter;
import io.sheaf.client.Json;
import io.sheaf.client.Predicate;
import io.sheaf.client.Table;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.predicate.TupleDomain;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The filter that a scan sends, and the server's plan for it.
 *
 * @param enforced the terms that Trino leaves to the server alone. It tests the others again.
 * @param values the expression's bound values, as JSON
 */
public record Selection(
    TupleDomain<ColumnHandle> enforced,
    String expression,
    String values,
    boolean usesIndexes,
    String plan) {
  static final Filter.Dialect TRINO =
      new Filter.Dialect(false, Duration.of(V3ioColumn.MICROS_PER_TICK, ChronoUnit.MICROS));
  private static final int SHOWN_CHARACTERS = 500;

  static Selection all(boolean usesIndexes) {
    return new Selection(TupleDomain.all(), "", "{}", usesIndexes, "access=full-scan");
  }

  /** Empty if the constraint adds nothing, which is how Trino knows to stop offering it. */
  Optional<Selection> narrowed(Constraint constraint, Table table) {
    TupleDomain<ColumnHandle> exact = enforced;
    for (var term : Predicates.terms(constraint.getSummary()).entrySet()) {
      var with = exact.intersect(TupleDomain.withColumnDomains(Map.ofEntries(term)));
      if (Filter.of(Predicates.of(with), TRINO).exact()) exact = with;
    }
    Filter filter =
        filterOf(
            exact,
            new Predicate.And(
                List.of(
                    Predicates.of(beyond(exact, constraint.getSummary())),
                    Predicates.of(constraint.getExpression(), constraint.getAssignments()))));
    String bound = filter.values().toString();
    if (exact.equals(enforced) && filter.expression().equals(expression) && bound.equals(values)) {
      return Optional.empty();
    }
    Table.Plan found = Errors.translated(() -> table.plan(filter, 1, usesIndexes));
    return Optional.of(new Selection(exact, filter.expression(), bound, usesIndexes, shown(found)));
  }

  Optional<Table.Plan> planInOrder(Table table, Table.Order order) {
    return table.planInOrder(filter(TupleDomain.all()), order, usesIndexes);
  }

  boolean isLookup() {
    return plan.startsWith("access=lookup");
  }

  Selection readBy(Table.Plan other) {
    return new Selection(enforced, expression, values, usesIndexes, shown(other));
  }

  private static String shown(Table.Plan plan) {
    String index = plan.index().isEmpty() ? "" : " index=" + plan.index();
    String partitions =
        plan.partitionsTotal() > 1
            ? " partitions=" + plan.partitionsRead() + "/" + plan.partitionsTotal()
            : "";
    return "access=" + plan.access() + index + partitions;
  }

  /** The terms of a summary that do not follow from `exact`. */
  static TupleDomain<ColumnHandle> beyond(
      TupleDomain<ColumnHandle> exact, TupleDomain<ColumnHandle> summary) {
    return summary.filter(
        (column, domain) -> !TupleDomain.withColumnDomains(Map.of(column, domain)).contains(exact));
  }

  /** If a join has told which values it can match, they replace the terms that Trino retests. */
  Filter filter(TupleDomain<ColumnHandle> joinable) {
    if (!joinable.isAll()) return filterOf(enforced, Predicates.of(joinable));
    return new Filter(expression, (ObjectNode) Json.parse(values.getBytes(UTF_8)), false);
  }

  /** The exact terms go first, since a filter that grows too large leaves out its later ones. */
  private static Filter filterOf(TupleDomain<ColumnHandle> exact, Predicate others) {
    return Filter.of(new Predicate.And(List.of(Predicates.of(exact), others)), TRINO);
  }

  @Override
  public String toString() {
    if (expression.isEmpty()) return plan;
    boolean isLong = expression.length() > SHOWN_CHARACTERS;
    String shown = isLong ? expression.substring(0, SHOWN_CHARACTERS) + "..." : expression;
    return plan + " filter=(" + shown + ")";
  }
}
