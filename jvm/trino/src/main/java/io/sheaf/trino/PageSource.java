package io.sheaf.trino;

import io.sheaf.client.Column;
import io.sheaf.client.Endpoint;
import io.sheaf.client.SplitReader;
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
import java.util.OptionalLong;

/** Reads one split, turning each of the server's blocks of columns into a page. */
final class PageSource implements ConnectorPageSource {
  /** About the size of the one reply that the reader holds. */
  private static final long REPLY_BYTES = 2 << 20;

  record Provider(Endpoint endpoint) implements ConnectorPageSourceProvider {
    @Override
    public ConnectorPageSource createPageSource(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorSplit split,
        ConnectorTableHandle handle,
        List<ColumnHandle> wanted,
        DynamicFilter join) {
      V3ioTable table = (V3ioTable) handle;
      List<Column> columns =
          wanted.stream().map(it -> ((V3ioColumn) it).stored().withSqlScale()).toList();
      String token = ((SplitSource.Split) split).token();
      return new PageSource(table.on(endpoint).read(token, columns, table.limit()), columns);
    }
  }

  private final SplitReader reader;
  private final List<Column> columns;
  private long readNanos;
  private boolean finished;

  private PageSource(SplitReader reader, List<Column> columns) {
    this.reader = reader;
    this.columns = columns;
  }

  @Override
  public Page getNextPage() {
    long start = System.nanoTime();
    SplitReader.Block next = finished ? null : Errors.translated(reader::next);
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
