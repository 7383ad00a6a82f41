package io.sheaf.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;

/**
 * A FilterExpression with its bound values. It keeps every row for which its predicate is true, and
 * no others if it is `exact`.
 */
public record Filter(String expression, ObjectNode values, boolean exact) {
  /**
   * How an engine sees stored values.
   *
   * @param nanIsGreatest NaN equals itself and exceeds every number, and does not follow IEEE 754
   * @param timeUnit what timestamps are rounded down to
   */
  public record Dialect(boolean nanIsGreatest, Duration timeUnit) {}

  public static Filter of(Predicate predicate, Dialect dialect) {
    return new FilterBuilder(dialect).build(predicate);
  }
}
