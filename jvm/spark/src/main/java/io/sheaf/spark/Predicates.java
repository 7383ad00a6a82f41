package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.Filter;
import io.sheaf.client.Predicate;
import io.sheaf.client.Predicate.Order;
import io.sheaf.client.Predicate.Place;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.GeneralScalarExpression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/** Translates Spark's predicates. Only tests of one column against constants reach the server. */
final class Predicates {
  static final Filter.Dialect SPARK = new Filter.Dialect(true, ChronoUnit.MICROS.getDuration());
  private static final Predicate OPAQUE = new Predicate.Opaque();

  private final Map<String, Column> columns = new HashMap<>();

  /**
   * The columns whose values Spark compares as the server does. Others are tested only for null.
   */
  private final Set<String> comparable = new HashSet<>();

  /** There is a column for each field. */
  Predicates(StructType schema, List<Column> stored) {
    for (int i = 0; i < schema.length(); i++) {
      Column column = stored.get(i);
      columns.put(column.name(), column);
      if (isComparable(column, schema.fields()[i].dataType())) comparable.add(column.name());
    }
  }

  private static boolean isComparable(Column column, DataType type) {
    return switch (column.type()) {
      case LONG, DECIMAL -> true;
      case JSON, LONG_ARRAY, DOUBLE_ARRAY, FLOAT_ARRAY -> false;
      // A float is rounded as it is read, and a collation has an order of its own.
      default -> type.equals(Types.sparkTypeOf(column));
    };
  }

  Filter filterOf(List<? extends Expression> terms) {
    List<Predicate> tests = new ArrayList<>(translateAll(terms));
    // Spark adds IS NOT NULL for each column that it compares, which would only slow the scan.
    for (Predicate test : List.copyOf(tests)) {
      if (test instanceof Predicate.In in) tests.remove(isNotNull(in.column()));
      if (test instanceof Predicate.Compare compare) tests.remove(isNotNull(compare.column()));
      if (test instanceof Predicate.HasText text) tests.remove(isNotNull(text.column()));
    }
    return Filter.of(new Predicate.And(tests), SPARK);
  }

  boolean canNarrow(Expression term) {
    return !filterOf(List.of(term)).expression().isEmpty();
  }

  /** Whether the server keeps just the rows that Spark would. */
  boolean isExact(List<? extends Expression> terms) {
    return terms.stream().noneMatch(Predicates::listsZero) && filterOf(terms).exact();
  }

  /** Whether -0.0 is IN a list with 0.0 depends on Spark's version, and on the list's length. */
  private static boolean listsZero(Expression term) {
    if (!(term instanceof GeneralScalarExpression call)) return false;
    return Arrays.stream(call.children())
        .anyMatch(
            child ->
                child instanceof Literal<?> literal
                    ? call.name().equals("IN") && literal.value() instanceof Double it && it == 0
                    : listsZero(child));
  }

  private List<Predicate> translateAll(List<? extends Expression> expressions) {
    return expressions.stream().map(this::translate).toList();
  }

  private Predicate translate(Expression expression) {
    if (!(expression instanceof GeneralScalarExpression call)) return OPAQUE;
    List<Expression> operands = Arrays.asList(call.children());
    return switch (call.name()) {
      case "AND" -> new Predicate.And(translateAll(operands));
      case "OR" -> new Predicate.Or(translateAll(operands));
      case "NOT" -> new Predicate.Not(translate(operands.get(0)));
      default -> translateTest(call.name(), operands);
    };
  }

  private Predicate translateTest(String name, List<Expression> operands) {
    if (operands.isEmpty() || !(operands.get(0) instanceof NamedReference reference)) return OPAQUE;
    Column column = columns.get(reference.fieldNames()[0]);
    if (column == null) return OPAQUE;
    if (operands.size() > 1 && !comparable.contains(column.name())) return OPAQUE;
    List<Object> values = new ArrayList<>();
    for (Expression operand : operands.subList(1, operands.size())) {
      if (!(operand instanceof Literal<?> literal) || !canBind(literal)) return OPAQUE;
      values.add(valueOf(literal));
    }
    return switch (name) {
      case "IS_NULL" -> new Predicate.IsNull(column);
      case "IS_NOT_NULL" -> isNotNull(column);
      case "=", "IN" -> new Predicate.In(column, values);
      case "<>" -> new Predicate.Not(new Predicate.In(column, values));
      case "<=>" -> nullSafeEquals(column, values.get(0));
      case "<" -> new Predicate.Compare(column, Order.LESS, values.get(0));
      case "<=" -> new Predicate.Compare(column, Order.LESS_OR_EQUAL, values.get(0));
      case ">" -> new Predicate.Compare(column, Order.GREATER, values.get(0));
      case ">=" -> new Predicate.Compare(column, Order.GREATER_OR_EQUAL, values.get(0));
      case "STARTS_WITH" -> hasText(column, Place.STARTS, values.get(0));
      case "ENDS_WITH" -> hasText(column, Place.ENDS, values.get(0));
      case "CONTAINS" -> hasText(column, Place.CONTAINS, values.get(0));
      default -> OPAQUE;
    };
  }

  private static Predicate isNotNull(Column column) {
    return new Predicate.Not(new Predicate.IsNull(column));
  }

  private static Predicate nullSafeEquals(Column column, Object value) {
    if (value == null) return new Predicate.IsNull(column);
    return new Predicate.And(List.of(isNotNull(column), new Predicate.In(column, List.of(value))));
  }

  private static Predicate hasText(Column column, Place place, Object value) {
    return value instanceof String text ? new Predicate.HasText(column, place, text) : OPAQUE;
  }

  /** A Spark string may hold bytes that are not UTF-8, and JSON cannot. */
  private static boolean canBind(Literal<?> literal) {
    if (literal.value() instanceof UTF8String text) {
      return literal.dataType().equals(DataTypes.StringType)
          && text.equals(UTF8String.fromString(text.toString()));
    }
    return true;
  }

  private static Object valueOf(Literal<?> literal) {
    Object value = literal.value();
    if (value instanceof UTF8String text) return text.toString();
    if (value instanceof Long micros && literal.dataType().equals(DataTypes.TimestampType)) {
      return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }
    if (value instanceof Integer days && literal.dataType().equals(DataTypes.DateType)) {
      return LocalDate.ofEpochDay(days);
    }
    if (value instanceof Decimal number) return number.toJavaBigDecimal();
    boolean isNarrow = value instanceof Byte || value instanceof Short || value instanceof Integer;
    return isNarrow ? ((Number) value).longValue() : value;
  }
}
