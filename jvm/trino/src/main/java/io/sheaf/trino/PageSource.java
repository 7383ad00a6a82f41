package io.sheaf.trino;

import io.sheaf.client.Aggregation;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.ColumnValues;
import io.sheaf.client.Endpoint;
import io.sheaf.client.SheafException;
import io.sheaf.client.SplitReader;
import io.sheaf.client.Table;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorPageSourceProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTransactionHandle;
import io.trino.spi.connector.DynamicFilter;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;

/** Reads one split, turning each of the server's blocks of columns into a page. */
final class PageSource implements ConnectorPageSource {
  /** About the size of the one reply that the reader holds. */
  private static final long REPLY_BYTES = 2 << 20;

  record Provider(Endpoint endpoint, Types types) implements ConnectorPageSourceProvider {
    @Override
    public ConnectorPageSource createPageSource(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorSplit split,
        ConnectorTableHandle handle,
        List<ColumnHandle> wanted,
        DynamicFilter join) {
      V3ioTable table = (V3ioTable) handle;
      if (table.aggregation().isPresent()) {
        Aggregation aggregation = table.aggregation().get();
        String token = ((SplitSource.Split) split).token();
        return new GroupSource(
            table.on(endpoint).read(token, aggregation), aggregation, wanted, types);
      }
      List<Column> columns =
          wanted.stream().map(it -> ((V3ioColumn) it).stored().withSqlScale()).toList();
      return new PageSource(table.on(endpoint), table, (SplitSource.Split) split, columns);
    }
  }

  private final List<Column> columns;
  private SplitReader reader;

  /** Reads all the split's rows, in place of an order that the server refuses on the first page. */
  private Optional<SplitReader> fallback = Optional.empty();

  /** Which column is a double that the rows are in order of, or -1. */
  private int orderedDouble = -1;

  private long readNanos;
  private boolean finished;

  private PageSource(Table source, V3ioTable table, SplitSource.Split split, List<Column> columns) {
    this.columns = columns;
    long limit = table.order().isPresent() ? V3ioTable.NO_LIMIT : table.limit();
    reader = source.read(split.token(), columns, limit);
    if (split.orderedToken().isEmpty()) return;
    fallback = Optional.of(reader);
    reader = source.read(split.orderedToken().get(), columns, table.limit());
    Column sorted = table.order().orElseThrow().column();
    if (sorted.type() == ColumnType.DOUBLE) orderedDouble = columns.indexOf(sorted);
  }

  private SplitReader.Block nextBlock() {
    SplitReader.Block block;
    try {
      block = reader.next();
    } catch (SheafException e) {
      if (fallback.isEmpty() || !e.refusesOrder()) throw e;
      reader = fallback.get();
      orderedDouble = -1;
      block = reader.next();
    }
    fallback = Optional.empty();
    // The server mixes NaNs with nulls, so Trino needs all of both, and neither counts towards the
    // limit. Doubling their number keeps the pages few.
    if (block != null && orderedDouble >= 0) reader.raiseLimit(2 * countMissing(block));
    return block;
  }

  private long countMissing(SplitReader.Block block) {
    ColumnValues values = block.columns().get(orderedDouble);
    return IntStream.range(0, block.rows())
        .filter(row -> values.isNull(row) || Double.isNaN(values.getDouble(row)))
        .count();
  }

  @Override
  public Page getNextPage() {
    long start = System.nanoTime();
    SplitReader.Block next = finished ? null : Errors.translated(this::nextBlock);
    readNanos += System.nanoTime() - start;
    finished = next == null;
    if (finished) return null;
    Block[] blocks = new Block[columns.size()];
    Arrays.setAll(blocks, i -> Blocks.of(columns.get(i), next.columns().get(i), next.rows()));
    return new Page(next.rows(), blocks);
  }

  /** Counts the rows that the server's filter rejected too, so Trino shows what a scan cost. */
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
    return finished ? 0 : Math.min(reader.bytesRead(), REPLY_BYTES);
  }

  @Override
  public boolean isFinished() {
    return finished;
  }

  @Override
  public void close() {
    finished = true;
  }
}
