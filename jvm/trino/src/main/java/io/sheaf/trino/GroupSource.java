package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.NUMERIC_VALUE_OUT_OF_RANGE;

import io.airlift.slice.Slices;
import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.MergedGroups;
import io.sheaf.client.SplitReader;
import io.trino.spi.Page;
import io.trino.spi.PageBuilder;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.type.Decimals;
import io.trino.spi.type.Int128;
import io.trino.spi.type.TypeUtils;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;

/** Merges the partial results of a plan's only split, and then gives the finished groups. */
final class GroupSource implements ConnectorPageSource {
  private final SplitReader reader;
  private final MergedGroups groups;
  private final List<Column> columns = new ArrayList<>();

  /** Where each of the columns lies in a finished group. */
  private final List<Integer> places = new ArrayList<>();

  private final PageBuilder page;

  /** Null until the last partial result is read. */
  private Iterator<List<Object>> rows;

  private long readNanos;

  GroupSource(SplitReader reader, Aggregation aggregation, List<ColumnHandle> wanted, Types types) {
    this.reader = reader;
    groups = new MergedGroups(aggregation, Selection.TRINO);
    for (ColumnHandle handle : wanted) {
      if (handle instanceof ResultColumn it) {
        columns.add(it.result());
        places.add(aggregation.groupBy().size() + it.index());
      } else {
        Column key = ((V3ioColumn) handle).stored().withSqlScale();
        columns.add(key);
        places.add(aggregation.groupBy().indexOf(key));
      }
    }
    page = new PageBuilder(columns.stream().map(types::typeOf).toList());
  }

  /** It returns after each block, so that Trino can count its memory or cancel it. */
  @Override
  public Page getNextPage() {
    if (rows == null) {
      long start = System.nanoTime();
      SplitReader.Block block = Errors.translated(reader::next);
      readNanos += System.nanoTime() - start;
      if (block != null) {
        groups.add(block);
        return null;
      }
      rows = groups.rows();
    }
    page.reset();
    while (rows.hasNext() && !page.isFull()) {
      List<Object> row = rows.next();
      page.declarePosition();
      for (int i = 0; i < columns.size(); i++) {
        Object value = valueOf(columns.get(i), row.get(places.get(i)));
        TypeUtils.writeNativeValue(page.getType(i), page.getBlockBuilder(i), value);
      }
    }
    return page.build();
  }

  private static Object valueOf(Column column, Object cell) {
    if (cell instanceof String text) return Slices.wrappedBuffer(MergedGroups.bytesOf(text));
    if (!(cell instanceof BigInteger number)) return cell;
    boolean isLong = column.type() == ColumnType.LONG;
    if (isLong ? number.bitLength() >= Long.SIZE : Decimals.overflows(number, Column.PRECISION)) {
      String problem = "%s overflows %s; cast the column to double first";
      throw new TrinoException(
          NUMERIC_VALUE_OUT_OF_RANGE,
          problem.formatted(column.name(), isLong ? "bigint" : "decimal"));
    }
    return isLong ? number.longValue() : Int128.valueOf(number);
  }

  @Override
  public OptionalLong getCompletedPositions() {
    return OptionalLong.of(reader.rowsRead());
  }

  @Override
  public long getCompletedBytes() {
    return reader.bytesRead();
  }

  @Override
  public long getReadTimeNanos() {
    return readNanos;
  }

  @Override
  public long getMemoryUsage() {
    return groups.bytes() + page.getRetainedSizeInBytes();
  }

  @Override
  public boolean isFinished() {
    return rows != null && !rows.hasNext();
  }

  @Override
  public void close() {}
}
