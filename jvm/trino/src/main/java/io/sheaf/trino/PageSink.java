package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.CONSTRAINT_VIOLATION;
import static io.trino.spi.StandardErrorCode.NOT_SUPPORTED;
import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.TimestampType.TIMESTAMP_MILLIS;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slice;
import io.sheaf.client.Column;
import io.sheaf.client.Endpoint;
import io.sheaf.client.RowWriter;
import io.sheaf.client.WriteSpec;
import io.trino.spi.Page;
import io.trino.spi.TrinoException;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ConnectorInsertTableHandle;
import io.trino.spi.connector.ConnectorOutputTableHandle;
import io.trino.spi.connector.ConnectorPageSink;
import io.trino.spi.connector.ConnectorPageSinkId;
import io.trino.spi.connector.ConnectorPageSinkProvider;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTransactionHandle;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Writes the rows of an INSERT. Trino gives every column, in the schema's order. */
record PageSink(RowWriter writer, List<Column> columns) implements ConnectorPageSink {
  record Provider(Endpoint endpoint) implements ConnectorPageSinkProvider {
    @Override
    public ConnectorPageSink createPageSink(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorInsertTableHandle handle,
        ConnectorPageSinkId id) {
      V3ioTable table = (V3ioTable) handle;
      // The row then reads back as given, and attributes that Trino cannot see are kept.
      WriteSpec spec =
          new WriteSpec(table.schema(), table.partitionBy(), WriteSpec.Mode.UPDATE, List.of(), "");
      return new PageSink(table.on(endpoint).write(spec), table.schema().columns());
    }

    @Override
    public ConnectorPageSink createPageSink(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorOutputTableHandle handle,
        ConnectorPageSinkId id) {
      throw new TrinoException(NOT_SUPPORTED, "This connector does not support creating tables");
    }
  }

  @Override
  public CompletableFuture<?> appendPage(Page page) {
    return Errors.translated(
        () -> {
          for (int row = 0; row < page.getPositionCount(); row++) {
            for (int i = 0; i < columns.size(); i++) addCell(columns.get(i), page.getBlock(i), row);
            writer.endRow();
          }
          return NOT_BLOCKED;
        });
  }

  private void addCell(Column column, Block block, int row) throws IOException {
    if (block.isNull(row)) {
      writer.addNull();
      return;
    }
    switch (column.type()) {
      case LONG -> writer.addLong(BIGINT.getLong(block, row));
      case DOUBLE -> writer.addDouble(DOUBLE.getDouble(block, row));
      case BOOLEAN -> writer.addBoolean(BOOLEAN.getBoolean(block, row));
      case TIMESTAMP -> writer.addTimestamp(TIMESTAMP_MILLIS.getLong(block, row));
      case STRING -> {
        Slice text = VARCHAR.getSlice(block, row);
        writer.addString(text.byteArray(), text.byteArrayOffset(), text.length());
      }
      case NULL -> throw onlyNulls(column);
    }
  }

  private static TrinoException onlyNulls(Column column) {
    String problem =
        "The column '%s' has the type null in the table's schema; insert NULL, or "
            + "give it another type there";
    return new TrinoException(CONSTRAINT_VIOLATION, problem.formatted(column.name()));
  }

  @Override
  public CompletableFuture<Collection<Slice>> finish() {
    return Errors.translated(
        () -> {
          writer.flush();
          return CompletableFuture.completedFuture(List.of());
        });
  }

  /** The batches that were sent stay written. */
  @Override
  public void abort() {}
}
