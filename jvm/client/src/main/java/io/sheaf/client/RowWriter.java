package io.sheaf.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Transport.Repeat;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes rows in batches, in order. Give each column one cell, then call `endRow`; call `flush`
 * after the last row. Rows that were not flushed are dropped, so it needs no closing.
 */
public final class RowWriter {
  private static final String CONTENT_TYPE = "application/vnd.sheaf.columns";

  /** The server's limit. */
  private static final int BATCH_ROWS = 10_000;

  /** Leaves most of the server's 16 MiB for a large last row. */
  private static final int BATCH_BYTES = 2 << 20;

  private final Table table;
  private final WriteSpec spec;
  private final List<ColumnWriter> columns;
  private int rows;

  /** Null once it has run. */
  private Runnable beforeRows;

  RowWriter(Table table, WriteSpec spec, Runnable beforeRows) {
    this.table = table;
    this.spec = spec;
    this.beforeRows = beforeRows;
    columns = spec.schema().columns().stream().map(ColumnWriter::new).toList();
  }

  /** Before the first row: has the server check the spec, and merge its schema into the table's. */
  public void check() {
    ObjectNode request = spec.toJson();
    request.putArray("Rows");
    table.transport().call("WriteRows", table.path(), request, Repeat.SAFE);
  }

  /** In the order of the spec's schema. */
  public List<ColumnWriter> columns() {
    return columns;
  }

  public void endRow() {
    int bytes = 0;
    for (ColumnWriter column : columns) bytes += column.size();
    if (++rows == BATCH_ROWS || bytes >= BATCH_BYTES) flush();
  }

  /** When it returns, every row so far is durable. */
  public void flush() {
    if (beforeRows != null) beforeRows.run();
    beforeRows = null;
    if (rows == 0) return;
    Transport transport = table.transport();
    transport.send(
        transport.post("WriteRows", table.path(), takeBatch()).header("Content-Type", CONTENT_TYPE),
        spec.isIdempotent() ? Repeat.SAFE : Repeat.UNSAFE);
  }

  /** The request, and then its rows as one block. */
  private byte[] takeBatch() {
    byte[] json = Json.bytes(spec.toJson());
    BlockBuffer request = new BlockBuffer();
    request.reserve(Integer.BYTES + json.length).putInt(json.length).put(json);
    BlockBuffer count = new BlockBuffer();
    count.reserve(Integer.BYTES).putInt(rows);
    rows = 0;
    List<BlockBuffer> buffers = new ArrayList<>(List.of(request, count));
    columns.forEach(column -> buffers.addAll(column.buffers()));
    return BlockBuffer.drain(buffers);
  }
}
