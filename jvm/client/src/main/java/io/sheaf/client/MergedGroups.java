package io.sheaf.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/**
 * Merges the server's partial results, for an engine that cannot. It holds every group.
 *
 * <p>A cell is null or a Long, as a timestamp's microseconds and a date's days also are, a Double,
 * a Boolean, a decimal's unscaled BigInteger, or a String for `bytesOf`. A sum of longs is a
 * BigInteger too. An average of decimals keeps their scale, rounded half up, and others are
 * doubles.
 */
public final class MergedGroups {
  /** About what a boxed value and the reference to it take. */
  private static final int BYTES_PER_CELL = 48;

  private final Aggregation aggregation;
  private final long microsPerTick;
  private final List<Column> columns;

  /** For each of the columns that follow those of the group. */
  private final List<BinaryOperator<Object>> mergers = new ArrayList<>();

  private final Map<List<Object>, Object[]> groups = new HashMap<>();
  private long bytes;

  public MergedGroups(Aggregation aggregation, Filter.Dialect dialect) {
    this.aggregation = aggregation;
    microsPerTick = dialect.timeUnit().dividedBy(ChronoUnit.MICROS.getDuration());
    columns = aggregation.partialColumns();
    for (Aggregate aggregate : aggregation.aggregates()) {
      switch (aggregate.function()) {
        case COUNT, SUM -> mergers.add(MergedGroups::sum);
        case AVG -> mergers.addAll(List.of(MergedGroups::sum, MergedGroups::sum));
        case MIN -> mergers.add((a, b) -> compare(a, b) <= 0 ? a : b);
        case MAX -> mergers.add((a, b) -> compare(a, b) >= 0 ? a : b);
      }
    }
  }

  /** The bytes of a string or of a binary value. A cell has a char for each, and so their order. */
  public static byte[] bytesOf(String cell) {
    return cell.getBytes(ISO_8859_1);
  }

  public void add(SplitReader.Block block) {
    int keys = aggregation.groupBy().size();
    for (int row = 0; row < block.rows(); row++) {
      Object[] cells = new Object[columns.size()];
      for (int i = 0; i < cells.length; i++) cells[i] = cell(i, block.columns().get(i), row);
      Object[] kept = groups.putIfAbsent(Arrays.asList(cells).subList(0, keys), cells);
      if (kept == null) {
        bytes += Arrays.stream(cells).mapToLong(MergedGroups::sizeOf).sum() + 2 * BYTES_PER_CELL;
        continue;
      }
      for (int i = keys; i < cells.length; i++) {
        if (cells[i] == null) continue;
        kept[i] = kept[i] == null ? cells[i] : mergers.get(i - keys).apply(kept[i], cells[i]);
      }
    }
  }

  /** About how much memory it holds. */
  public long bytes() {
    return bytes;
  }

  /** Each has the group's cells and then the aggregates'. */
  public Iterator<List<Object>> rows() {
    return groups.values().stream().map(this::finished).iterator();
  }

  private List<Object> finished(Object[] cells) {
    int next = aggregation.groupBy().size();
    List<Object> row = new ArrayList<>(Arrays.asList(cells).subList(0, next));
    for (Aggregate aggregate : aggregation.aggregates()) {
      Object value = cells[next++];
      row.add(
          switch (aggregate.function()) {
            case COUNT -> ((Number) value).longValue();
            case SUM -> value instanceof Long ? whole(value) : value;
            case MIN, MAX -> value;
            case AVG -> average(aggregate.column(), (Number) value, (Number) cells[next++]);
          });
    }
    return row;
  }

  private static Object average(Column column, Number sum, Number count) {
    if (sum == null) return null;
    if (column.type() != ColumnType.DECIMAL) return sum.doubleValue() / count.doubleValue();
    BigDecimal divisor = new BigDecimal(whole(count));
    return new BigDecimal(whole(sum)).divide(divisor, RoundingMode.HALF_UP).unscaledValue();
  }

  private Object cell(int column, ColumnValues values, int row) {
    if (values.isNull(row)) return null;
    return switch (columns.get(column).type()) {
      case LONG -> values.getLong(row);
      case TIMESTAMP -> values.getLong(row) - Math.floorMod(values.getLong(row), microsPerTick);
      case DATE -> (long) values.getInt(row);
      case DOUBLE -> values.getDouble(row);
      case BOOLEAN -> values.getBoolean(row);
      case DECIMAL -> values.getUnscaled(row);
      default -> {
        int start = values.start(row);
        yield new String(values.bytes(), start, values.start(row + 1) - start, ISO_8859_1);
      }
    };
  }

  private static long sizeOf(Object cell) {
    return BYTES_PER_CELL + (cell instanceof String text ? text.length() : 0);
  }

  private static Object sum(Object a, Object b) {
    if (a instanceof Double first) return first + (Double) b;
    return whole(a).add(whole(b));
  }

  private static BigInteger whole(Object number) {
    return number instanceof Long small ? BigInteger.valueOf(small) : (BigInteger) number;
  }

  @SuppressWarnings("unchecked") // The cells of a column have one class.
  private static int compare(Object a, Object b) {
    return ((Comparable<Object>) a).compareTo(b);
  }
}
