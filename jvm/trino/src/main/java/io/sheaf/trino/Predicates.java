package io.sheaf.trino;

import static io.trino.spi.expression.StandardFunctions.AND_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.ARRAY_CONSTRUCTOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.EQUAL_OPERATOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.GREATER_THAN_OPERATOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.GREATER_THAN_OR_EQUAL_OPERATOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.IN_PREDICATE_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.IS_NULL_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.LESS_THAN_OPERATOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.LESS_THAN_OR_EQUAL_OPERATOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.LIKE_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.NOT_EQUAL_OPERATOR_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.NOT_FUNCTION_NAME;
import static io.trino.spi.expression.StandardFunctions.OR_FUNCTION_NAME;

import io.airlift.slice.Slice;
import io.airlift.slice.Slices;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.Predicate;
import io.sheaf.client.Predicate.Order;
import io.sheaf.client.Predicate.Place;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.FunctionName;
import io.trino.spi.expression.Variable;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.Int128;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Translates Trino's two forms of predicate: sets of values by column, and expressions. */
final class Predicates {
  private static final Predicate OPAQUE = new Predicate.Opaque();
  private static final Map<FunctionName, Order> ORDERS =
      Map.ofEntries(
          Map.entry(LESS_THAN_OPERATOR_FUNCTION_NAME, Order.LESS),
          Map.entry(LESS_THAN_OR_EQUAL_OPERATOR_FUNCTION_NAME, Order.LESS_OR_EQUAL),
          Map.entry(GREATER_THAN_OPERATOR_FUNCTION_NAME, Order.GREATER),
          Map.entry(GREATER_THAN_OR_EQUAL_OPERATOR_FUNCTION_NAME, Order.GREATER_OR_EQUAL));
  private static final FunctionName STARTS_WITH = new FunctionName("starts_with");

  /** The patterns of LIKE that test for a prefix, a suffix or a substring. */
  private static final Pattern SIMPLE_PATTERN = Pattern.compile("(%?)([^%_]*)(%?)");

  private Predicates() {}

  /** In a fixed order, so that equal constraints give equal filters. */
  static Map<ColumnHandle, Domain> terms(TupleDomain<ColumnHandle> domains) {
    Map<ColumnHandle, Domain> terms = new TreeMap<>(Comparator.comparing(Object::toString));
    domains.getDomains().ifPresent(terms::putAll);
    return terms;
  }

  static Predicate of(TupleDomain<ColumnHandle> domains) {
    if (domains.isNone()) return Predicate.FALSE;
    List<Predicate> tests = new ArrayList<>();
    terms(domains)
        .forEach(
            (handle, domain) -> {
              Column column = ((V3ioColumn) handle).stored();
              Predicate isNull =
                  domain.isNullAllowed() ? new Predicate.IsNull(column) : Predicate.FALSE;
              tests.add(new Predicate.Or(List.of(isNull, within(column, domain.getValues()))));
            });
    return new Predicate.And(tests);
  }

  private static Predicate within(Column column, ValueSet set) {
    if (set.isAll()) return new Predicate.Not(new Predicate.IsNull(column));
    if (set.isNone()) return Predicate.FALSE;
    if (!isComparable(column)) return OPAQUE;
    // NaN is in no range of a set, and differs from every value.
    if (column.type() != ColumnType.DOUBLE && set.complement().isDiscreteSet()) {
      return new Predicate.Not(in(column, set.complement().getDiscreteSet()));
    }
    List<Object> points = new ArrayList<>();
    List<Predicate> tests = new ArrayList<>();
    for (Range range : set.getRanges().getOrderedRanges()) {
      if (range.isSingleValue()) {
        points.add(range.getSingleValue());
        continue;
      }
      Order above = range.isLowInclusive() ? Order.GREATER_OR_EQUAL : Order.GREATER;
      Order below = range.isHighInclusive() ? Order.LESS_OR_EQUAL : Order.LESS;
      tests.add(
          new Predicate.And(
              List.of(
                  range
                      .getLowValue()
                      .map(low -> compare(column, above, low))
                      .orElse(Predicate.TRUE),
                  range
                      .getHighValue()
                      .map(high -> compare(column, below, high))
                      .orElse(Predicate.TRUE))));
    }
    tests.add(in(column, points));
    return new Predicate.Or(tests);
  }

  static Predicate of(ConnectorExpression expression, Map<String, ColumnHandle> variables) {
    Optional<Column> flag = columnOf(expression, variables);
    if (flag.isPresent()) return in(flag.get(), List.of(true));
    if (!(expression instanceof Call call) || call.getArguments().isEmpty()) return OPAQUE;
    FunctionName function = call.getFunctionName();
    List<ConnectorExpression> arguments = call.getArguments();
    Stream<Predicate> terms = arguments.stream().map(argument -> of(argument, variables));
    if (function.equals(AND_FUNCTION_NAME)) return new Predicate.And(terms.toList());
    if (function.equals(OR_FUNCTION_NAME)) return new Predicate.Or(terms.toList());
    if (function.equals(NOT_FUNCTION_NAME)) return new Predicate.Not(terms.toList().get(0));

    List<ConnectorExpression> operands = arguments.subList(1, arguments.size());
    if (function.equals(IN_PREDICATE_FUNCTION_NAME)
        && operands.get(0) instanceof Call array
        && array.getFunctionName().equals(ARRAY_CONSTRUCTOR_FUNCTION_NAME)) {
      operands = array.getArguments();
    }
    if (!operands.stream().allMatch(Constant.class::isInstance)) return OPAQUE;
    // Trino has already cast both sides to one type, and a cast column is not a variable.
    List<Object> values = operands.stream().map(value -> ((Constant) value).getValue()).toList();
    return columnOf(arguments.get(0), variables)
        .map(column -> test(function, column, values))
        .orElse(OPAQUE);
  }

  private static Optional<Column> columnOf(
      ConnectorExpression expression, Map<String, ColumnHandle> variables) {
    if (!(expression instanceof Variable variable)) return Optional.empty();
    return Optional.of(((V3ioColumn) variables.get(variable.getName())).stored());
  }

  private static Predicate test(FunctionName function, Column column, List<Object> values) {
    if (function.equals(IS_NULL_FUNCTION_NAME)) return new Predicate.IsNull(column);
    if (!isComparable(column)) return OPAQUE;
    if (function.equals(IN_PREDICATE_FUNCTION_NAME)) return in(column, values);
    if (values.size() != 1) return OPAQUE;
    if (function.equals(EQUAL_OPERATOR_FUNCTION_NAME)) return in(column, values);
    if (function.equals(NOT_EQUAL_OPERATOR_FUNCTION_NAME)) {
      return new Predicate.Not(in(column, values));
    }
    if (ORDERS.containsKey(function)) return compare(column, ORDERS.get(function), values.get(0));
    if (!(values.get(0) instanceof Slice slice) || !canSend(column, slice)) return OPAQUE;
    String text = slice.toStringUtf8();
    if (function.equals(STARTS_WITH)) return new Predicate.HasText(column, Place.STARTS, text);
    return function.equals(LIKE_FUNCTION_NAME) ? like(column, text) : OPAQUE;
  }

  private static Predicate like(Column column, String pattern) {
    Matcher parts = SIMPLE_PATTERN.matcher(pattern);
    if (!parts.matches()) return OPAQUE;
    boolean atStart = parts.group(1).isEmpty();
    boolean atEnd = parts.group(3).isEmpty();
    if (atStart && atEnd) return new Predicate.In(column, List.of(pattern));
    Place place = atStart ? Place.STARTS : atEnd ? Place.ENDS : Place.CONTAINS;
    return new Predicate.HasText(column, place, parts.group(2));
  }

  private static Predicate in(Column column, List<Object> values) {
    if (!values.stream().allMatch(value -> canSend(column, value))) return OPAQUE;
    return new Predicate.In(column, values.stream().map(it -> valueOf(column, it)).toList());
  }

  private static Predicate compare(Column column, Order order, Object value) {
    return canSend(column, value)
        ? new Predicate.Compare(column, order, valueOf(column, value))
        : OPAQUE;
  }

  /** Trino and the server each have their own rules for comparing arrays and documents. */
  private static boolean isComparable(Column column) {
    return !column.type().isArray() && column.type() != ColumnType.JSON;
  }

  /** A varchar from another catalog may hold bytes that are not UTF-8, which JSON cannot carry. */
  private static boolean canSend(Column column, Object value) {
    if (column.type() == ColumnType.BINARY) return true;
    return !(value instanceof Slice text) || Slices.utf8Slice(text.toStringUtf8()).equals(text);
  }

  private static Object valueOf(Column column, Object value) {
    if (value == null) return null;
    return switch (column.type()) {
      case STRING, NULL -> ((Slice) value).toStringUtf8();
      case BINARY -> ((Slice) value).getBytes();
      case TIMESTAMP -> Instant.EPOCH.plus((Long) value, ChronoUnit.MICROS);
      case DATE -> LocalDate.ofEpochDay((Long) value);
      case DECIMAL ->
          new BigDecimal(((Int128) value).toBigInteger(), column.withSqlScale().scale());
      default -> value;
    };
  }
}
