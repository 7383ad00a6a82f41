package io.sheaf.client;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Transport.Repeat;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** The rows of one split, in blocks of columns. It holds one page, and needs no closing. */
public final class SplitReader {
  /** From 1 to 4,096 rows. It stays valid while the reader moves on. */
  public record Block(int rows, List<ColumnValues> columns) {}

  private final Table table;
  private final List<BlockLayout> layouts;
  private final ObjectNode request;
  private long rowsWanted;
  private ByteBuffer page = ByteBuffer.allocate(0);
  private boolean lastPage;
  private long rowsRead;
  private long bytesRead;

  SplitReader(Table table, String split, List<Column> columns, long limit) {
    this(table, Json.object().put("Split", split), columns, columns, limit);
  }

  SplitReader(Table table, String split, Aggregation aggregation) {
    this(
        table,
        aggregation.toJson().put("Split", split),
        aggregation.inputs(),
        aggregation.partialColumns(),
        Long.MAX_VALUE);
  }

  private SplitReader(
      Table table, ObjectNode request, List<Column> read, List<Column> returned, long limit) {
    this.table = table;
    this.request = request;
    layouts = returned.stream().map(BlockLayout::of).toList();
    rowsWanted = limit;
    ArrayNode wanted = request.putArray("Columns");
    read.forEach(column -> wanted.add(column.toJson()));
  }

  /** Null after the last block. */
  public Block next() {
    while (!page.hasRemaining()) {
      if (lastPage || rowsWanted <= 0) return null;
      fetchPage();
    }
    int rows = page.getInt();
    rowsWanted -= rows;
    List<ColumnValues> values = new ArrayList<>(layouts.size());
    for (BlockLayout layout : layouts) values.add(new ColumnValues(page, layout, rows));
    return new Block(rows, values);
  }

  /** Lets it read this many more rows. It must have a limit. */
  public void raiseLimit(long rows) {
    rowsWanted += rows;
  }

  /** The stored rows that the server has visited so far, returned or not. */
  public long rowsRead() {
    return rowsRead;
  }

  public long bytesRead() {
    return bytesRead;
  }

  private void fetchPage() {
    if (rowsWanted <= Integer.MAX_VALUE) request.put("Limit", rowsWanted);
    Transport transport = table.transport();
    HttpResponse<byte[]> reply =
        transport.send(transport.post("Query", table.path(), Json.bytes(request)), Repeat.SAFE);
    rowsRead += reply.headers().firstValueAsLong("X-Sheaf-Rows-Read").orElse(0);
    bytesRead += reply.body().length;
    page = ByteBuffer.wrap(reply.body()).order(ByteOrder.LITTLE_ENDIAN);
    byte[] marker = new byte[page.getInt()];
    page.get(marker);
    lastPage = marker.length == 0;
    request.put("Marker", new String(marker, US_ASCII));
  }
}
