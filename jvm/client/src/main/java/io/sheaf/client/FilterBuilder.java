package io.sheaf.client;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Predicate.Order;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Supplier;

/**
 * Translates SQL's three-valued logic into the server's, where a test of an absent attribute is
 * false. Negations move down to the tests, so a test that cannot be sent is safely left out.
 */
final class FilterBuilder {
  /** Leaves room below the server's 100 levels of parentheses. */
  private static final int MAX_DEPTH = 80;

  /** Every split carries the filter, and must fit in a request of 16 MiB. */
  private static final long MAX_VALUE_BYTES = 4 << 20;

  private static final int BYTES_PER_BINDING = 40;

  /** An expression, and its outermost operator if that is AND or OR. */
  private record Term(String text, String operator, int depth) {
    Term(String text) {
      this(text, "", 0);
    }
  }

  private static final Term TRUE = new Term("true");
  private static final Term FALSE = new Term("false");

  private final Filter.Dialect dialect;
  private final ObjectNode values = Json.object();
  private long valueBytes;
  private boolean exact = true;

  FilterBuilder(Filter.Dialect dialect) {
    this.dialect = dialect;
  }

  Filter build(Predicate predicate) {
    // An outermost term that is too deep must not take along the others, which may count as exact.
    List<Predicate> terms =
        predicate instanceof Predicate.And all ? all.terms() : List.of(predicate);
    Term term = and(terms.stream().map(it -> where(it, true)).toList());
    return new Filter(term.equals(TRUE) ? "" : term.text(), values, exact);
  }

  /** The rows for which the predicate has this outcome, and so is not null. */
  private Term where(Predicate predicate, boolean outcome) {
    if (predicate instanceof Predicate.Not not) return where(not.term(), !outcome);
    if (predicate instanceof Predicate.And and) return whereEach(and.terms(), outcome, outcome);
    if (predicate instanceof Predicate.Or or) return whereEach(or.terms(), outcome, !outcome);
    if (predicate instanceof Predicate.IsNull test) {
      if (!canName(test.column())) return leftOut();
      return outcome ? not(hasValue(test.column())) : hasValue(test.column());
    }
    if (predicate instanceof Predicate.In test) {
      List<?> members = test.values().stream().filter(Objects::nonNull).toList();
      if (!outcome && members.size() < test.values().size()) return FALSE;
      if (test.values().isEmpty()) return outcome ? FALSE : TRUE;
      return whereTest(test.column(), members, outcome, () -> in(test.column(), members));
    }
    if (predicate instanceof Predicate.Compare test) {
      if (test.value() == null) return FALSE;
      // The server compares blobs only for equality.
      if (test.column().type() == ColumnType.BINARY) return leftOut();
      return whereTest(test.column(), List.of(test.value()), outcome, () -> compare(test));
    }
    if (predicate instanceof Predicate.HasText test) {
      return whereTest(test.column(), List.of(test.text()), outcome, () -> hasText(test));
    }
    return leftOut();
  }

  private Term whereEach(List<Predicate> predicates, boolean outcome, boolean all) {
    List<Term> terms = predicates.stream().map(predicate -> where(predicate, outcome)).toList();
    Term joined = all ? and(terms) : or(terms);
    return joined.depth() > MAX_DEPTH ? leftOut() : joined;
  }

  private Term whereTest(Column column, List<?> operands, boolean outcome, Supplier<Term> test) {
    if (column.type() == ColumnType.NULL) return FALSE;
    long bytes = operands.stream().mapToLong(FilterBuilder::mostBytesOf).sum();
    if (!canName(column) || valueBytes + bytes > MAX_VALUE_BYTES) return leftOut();
    if (!operands.stream().allMatch(FilterBuilder::canBind)) return leftOut();
    valueBytes += bytes;
    return outcome ? test.get() : and(List.of(hasValue(column), not(test.get())));
  }

  private Term leftOut() {
    exact = false;
    return TRUE;
  }

  private Term in(Column column, List<?> members) {
    List<Term> terms = new ArrayList<>();
    List<String> listed = new ArrayList<>();
    for (Object member : members) {
      if (member instanceof Instant time) {
        terms.add(and(List.of(test(column, ">=", time), test(column, "<", next(time)))));
      } else if (member instanceof Double number && number.isNaN()) {
        terms.add(dialect.nanIsGreatest() ? isNan(column) : FALSE);
      } else {
        listed.add(bind(member));
      }
    }
    if (listed.size() == 1) terms.add(new Term(name(column) + " == " + listed.get(0)));
    if (listed.size() > 1) {
      terms.add(new Term(name(column) + " IN (" + String.join(", ", listed) + ")"));
    }
    return or(terms);
  }

  private Term compare(Predicate.Compare test) {
    Column column = test.column();
    Object value = test.value();
    boolean nanCounts = dialect.nanIsGreatest() && column.type() == ColumnType.DOUBLE;
    if (nanCounts && value instanceof Double number && number.isNaN()) {
      return switch (test.order()) {
        case LESS -> and(List.of(hasValue(column), not(isNan(column))));
        case LESS_OR_EQUAL -> hasValue(column);
        case GREATER -> FALSE;
        case GREATER_OR_EQUAL -> isNan(column);
      };
    }
    if (value instanceof Instant time) {
      if (test.order() == Order.LESS_OR_EQUAL) return test(column, "<", next(time));
      if (test.order() == Order.GREATER) return test(column, ">=", next(time));
    }
    Term orNan = nanCounts ? isNan(column) : FALSE;
    return switch (test.order()) {
      case LESS -> test(column, "<", value);
      case LESS_OR_EQUAL -> test(column, "<=", value);
      case GREATER -> or(List.of(test(column, ">", value), orNan));
      case GREATER_OR_EQUAL -> or(List.of(test(column, ">=", value), orNan));
    };
  }

  private Term hasText(Predicate.HasText test) {
    String function = test.place().name().toLowerCase(Locale.ROOT);
    return new Term("%s(%s, %s)".formatted(function, name(test.column()), bind(test.text())));
  }

  /** The first stored time that the engine can tell from this one. */
  private Instant next(Instant time) {
    return time.plus(dialect.timeUnit());
  }

  private Term test(Column column, String operator, Object value) {
    return new Term(name(column) + " " + operator + " " + bind(value));
  }

  private String bind(Object value) {
    String placeholder = ":v" + values.size();
    ObjectNode typed = values.putObject(placeholder);
    if (value instanceof String text) {
      typed.put("S", text);
    } else if (value instanceof Boolean flag) {
      typed.put("BOOL", flag);
    } else if (value instanceof Instant time) {
      typed.put("TS", time.getEpochSecond() + ":" + time.getNano());
    } else if (value instanceof BigDecimal number) {
      typed.put("DEC", number.stripTrailingZeros().toPlainString());
    } else if (value instanceof LocalDate date) {
      typed.put("S", date.toString());
    } else if (value instanceof byte[] bytes) {
      typed.put("B", bytes);
    } else {
      typed.put("N", value.toString().toLowerCase(Locale.ROOT));
    }
    return placeholder;
  }

  /** A date is stored as text, which sorts as dates do only while the year has four digits. */
  private static boolean canBind(Object value) {
    return !(value instanceof LocalDate date) || (date.getYear() >= 0 && date.getYear() <= 9999);
  }

  private static long mostBytesOf(Object value) {
    if (value instanceof Instant || value instanceof BigDecimal) return 4 * BYTES_PER_BINDING;
    if (value instanceof byte[] bytes) return BYTES_PER_BINDING + 2L * bytes.length;
    return BYTES_PER_BINDING + (value instanceof String text ? 3L * text.length() : 0);
  }

  private static boolean canName(Column column) {
    return !column.name().contains("`");
  }

  private static String name(Column column) {
    return "`" + column.name() + "`";
  }

  /** A stored null exists, but reads as SQL's null. */
  private static Term hasValue(Column column) {
    if (column.type() == ColumnType.NULL) return FALSE;
    Term isNull = new Term("isnull(" + name(column) + ")");
    return and(List.of(new Term("exists(" + name(column) + ")"), not(isNull)));
  }

  private static Term isNan(Column column) {
    return new Term("isnan(" + name(column) + ")");
  }

  private static Term not(Term term) {
    if (term.equals(TRUE)) return FALSE;
    return term.equals(FALSE) ? TRUE : new Term("NOT (" + term.text() + ")", "", term.depth() + 2);
  }

  private static Term and(List<Term> terms) {
    return join("AND", terms, TRUE, FALSE);
  }

  private static Term or(List<Term> terms) {
    return join("OR", terms, FALSE, TRUE);
  }

  /** Chains of one operator stay flat, because the planner reads only the top-level AND terms. */
  private static Term join(String operator, List<Term> terms, Term neutral, Term decisive) {
    if (terms.contains(decisive)) return decisive;
    List<Term> kept = terms.stream().filter(term -> !term.equals(neutral)).toList();
    if (kept.size() <= 1) return kept.isEmpty() ? neutral : kept.get(0);
    List<Term> operands = kept.stream().map(term -> operandOf(operator, term)).toList();
    return new Term(
        operands.stream().map(Term::text).collect(joining(" " + operator + " ")),
        operator,
        operands.stream().mapToInt(Term::depth).max().orElseThrow());
  }

  private static Term operandOf(String operator, Term term) {
    if (term.operator().isEmpty() || term.operator().equals(operator)) return term;
    return new Term("(" + term.text() + ")", "", term.depth() + 1);
  }
}
