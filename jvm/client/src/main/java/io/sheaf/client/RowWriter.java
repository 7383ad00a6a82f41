package io.sheaf.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Map;

/**
 * Writes rows in batches, in order. Add one cell for each column, then call `endRow`; call `flush`
 * after the last row. Rows that were not flushed are dropped, so it needs no closing.
 */
public final class RowWriter {
  /** The server's limit. */
  private static final int BATCH_ROWS = 10_000;

  /** Leaves most of the server's 16 MiB for a large last row. */
  private static final int BATCH_BYTES = 2 << 20;

  private static final long MICROS_PER_SECOND = 1_000_000;

  private final Table table;
  private final WriteSpec spec;
  private final ByteArrayOutputStream body = new ByteArrayOutputStream();

  /** Null between batches. */
  private JsonGenerator json;

  private int cellsInRow;
  private int rows;

  /** Null once it has run. */
  private Runnable beforeRows;

  RowWriter(Table table, WriteSpec spec, Runnable beforeRows) {
    this.table = table;
    this.spec = spec;
    this.beforeRows = beforeRows;
  }

  /** Before the first row: has the server check the spec, and merge its schema into the table's. */
  public void check() {
    ObjectNode request = spec.toJson();
    request.putArray("Rows");
    table.transport().call("WriteRows", table.path(), request, Transport.Repeat.SAFE);
  }

  public void addNull() throws IOException {
    cell().writeNull();
  }

  public void addLong(long value) throws IOException {
    cell().writeNumber(value);
  }

  public void addBoolean(boolean value) throws IOException {
    cell().writeBoolean(value);
  }

  public void addDouble(double value) throws IOException {
    if (Double.isFinite(value)) {
      cell().writeNumber(value);
    } else {
      cell().writeString(Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf");
    }
  }

  public void addString(byte[] utf8, int offset, int length) throws IOException {
    if (!isUtf8(utf8, offset, length)) {
      String problem =
          "The column '%s' holds bytes that are not UTF-8; convert it, or write it as hex or Base64";
      throw new SheafException(problem.formatted(spec.schema().columns().get(cellsInRow).name()));
    }
    cell().writeUTF8String(utf8, offset, length);
  }

  private static boolean isUtf8(byte[] bytes, int offset, int length) {
    int ascii = 0;
    while (ascii < length && bytes[offset + ascii] >= 0) ascii++;
    if (ascii == length) return true;
    try {
      UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes, offset, length));
      return true;
    } catch (CharacterCodingException e) {
      return false;
    }
  }

  public void addTimestamp(long micros) throws IOException {
    cell()
        .writeString(
            Math.floorDiv(micros, MICROS_PER_SECOND)
                + ":"
                + Math.floorMod(micros, MICROS_PER_SECOND) * 1000);
  }

  public void endRow() throws IOException {
    json.writeEndArray();
    cellsInRow = 0;
    if (++rows == BATCH_ROWS || body.size() >= BATCH_BYTES) flush();
  }

  /** When it returns, every row so far is durable. */
  public void flush() throws IOException {
    if (beforeRows != null) beforeRows.run();
    beforeRows = null;
    if (json == null) return;
    json.close();
    byte[] request = body.toByteArray();
    body.reset();
    json = null;
    rows = 0;
    table
        .transport()
        .post(
            "WriteRows",
            table.path(),
            request,
            spec.isIdempotent() ? Transport.Repeat.SAFE : Transport.Repeat.UNSAFE);
  }

  private JsonGenerator cell() throws IOException {
    if (cellsInRow++ == 0) {
      if (json == null) startBatch();
      json.writeStartArray();
    }
    return json;
  }

  private void startBatch() throws IOException {
    json = Json.MAPPER.createGenerator(body);
    json.writeStartObject();
    for (Map.Entry<String, JsonNode> member : spec.toJson().properties()) {
      json.writeObjectField(member.getKey(), member.getValue());
    }
    json.writeArrayFieldStart("Rows");
  }
}
