package io.sheaf.client;

import java.util.List;

/**
 * A SQL predicate, which is true, false or null for a row. {@link Filter#of} translates it.
 *
 * <p>A value is a Long, Double, String, Boolean, Instant, BigDecimal, LocalDate or byte[], as its
 * column's type says, or null. Arrays and JSON are only tested for null.
 */
public sealed interface Predicate {
  Predicate TRUE = new And(List.of());
  Predicate FALSE = new Or(List.of());

  enum Order {
    LESS,
    LESS_OR_EQUAL,
    GREATER,
    GREATER_OR_EQUAL
  }

  enum Place {
    STARTS,
    ENDS,
    CONTAINS
  }

  /** Also stands for equality, with one value. */
  record In(Column column, List<?> values) implements Predicate {}

  record Compare(Column column, Order order, Object value) implements Predicate {}

  record HasText(Column column, Place place, String text) implements Predicate {}

  record IsNull(Column column) implements Predicate {}

  record And(List<Predicate> terms) implements Predicate {}

  record Or(List<Predicate> terms) implements Predicate {}

  record Not(Predicate term) implements Predicate {}

  /** A test that only the engine can make. The server keeps every row that it could decide. */
  record Opaque() implements Predicate {}
}
