package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.CONSTRAINT_VIOLATION;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DoubleType.DOUBLE;

import io.airlift.slice.Slice;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnWriter;
import io.sheaf.client.Endpoint;
import io.sheaf.client.RowWriter;
import io.sheaf.client.Schema;
import io.sheaf.client.Table;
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
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.Decimals;
import io.trino.spi.type.Type;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Writes the rows of an INSERT or a new table. Trino gives every column, in the schema's order. */
record PageSink(RowWriter writer, List<Type> types) implements ConnectorPageSink {
  record Provider(Endpoint endpoint, Types types) implements ConnectorPageSinkProvider {
    @Override
    public ConnectorPageSink createPageSink(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorInsertTableHandle handle,
        ConnectorPageSinkId id) {
      V3ioTable table = (V3ioTable) handle;
      // The row then reads back as given, and attributes that Trino cannot see are kept.
      return sink(table.on(endpoint), table.schema(), table.partitionBy(), WriteSpec.Mode.UPDATE);
    }

    @Override
    public ConnectorPageSink createPageSink(
        ConnectorTransactionHandle transaction,
        ConnectorSession session,
        ConnectorOutputTableHandle handle,
        ConnectorPageSinkId id) {
      NewTable table = (NewTable) handle;
      return sink(table.staged(endpoint), table.schema(), List.of(), WriteSpec.Mode.REPLACE);
    }

    private PageSink sink(
        Table table, Schema schema, List<String> partitionBy, WriteSpec.Mode mode) {
      RowWriter writer = table.write(new WriteSpec(schema, partitionBy, mode, List.of(), ""));
      return new PageSink(writer, schema.columns().stream().map(types::typeOf).toList());
    }
  }

  @Override
  public CompletableFuture<?> appendPage(Page page) {
    Errors.check(
        () -> {
          for (int row = 0; row < page.getPositionCount(); row++) addRow(page, row);
        });
    return NOT_BLOCKED;
  }

  private void addRow(Page page, int row) {
    for (int i = 0; i < types.size(); i++) {
      ColumnWriter out = writer.columns().get(i);
      Block block = page.getBlock(i);
      if (!block.isNull(row)) add(types.get(i), block, row, out);
      out.endCell(block.isNull(row));
    }
    writer.endRow();
  }

  /** Adds a value that is not null: a cell, or an element of one. */
  private static void add(Type type, Block block, int position, ColumnWriter out) {
    if (type instanceof ArrayType array) {
      Block elements = array.getObject(block, position);
      for (int i = 0; i < elements.getPositionCount(); i++) {
        if (elements.isNull(i)) {
          throw new TrinoException(CONSTRAINT_VIOLATION, out.nullElementProblem());
        }
        add(array.getElementType(), elements, i, out);
      }
      return;
    }
    switch (out.column().type()) {
      case LONG, LONG_ARRAY, TIMESTAMP -> out.addLong(type.getLong(block, position));
      case DOUBLE, DOUBLE_ARRAY -> out.addDouble(type.getDouble(block, position));
      case DATE, FLOAT_ARRAY -> out.addInt((int) type.getLong(block, position));
      case BOOLEAN -> out.addBoolean(type.getBoolean(block, position));
      case DECIMAL -> out.addDecimal(Decimals.readBigDecimal((DecimalType) type, block, position));
      case STRING, BINARY, JSON -> {
        Slice bytes = type.getSlice(block, position);
        out.addBytes(bytes.byteArray(), bytes.byteArrayOffset(), bytes.length());
      }
      case NULL -> throw onlyNulls(out.column());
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
    Errors.check(writer::flush);
    return CompletableFuture.completedFuture(List.of());
  }

  /** The batches that were sent stay written. */
  @Override
  public void abort() {}
}
