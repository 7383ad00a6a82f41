package io.sheaf.spark;

import io.sheaf.client.RowWriter;
import io.sheaf.client.Table;
import io.sheaf.client.WriteSpec;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.StructType;

/** Runs on the executors, and sends each task's rows in batches. `claims` may be null. */
record TaskWriters(Table table, WriteSpec spec, StructType schema, PartitionClaims claims)
    implements DataWriterFactory {
  private interface Cell {
    void copy(InternalRow row, RowWriter out) throws IOException;
  }

  private record Done() implements WriterCommitMessage {}

  @Override
  public DataWriter<InternalRow> createWriter(int partition, long task) {
    RowWriter out =
        claims == null ? table.write(spec) : table.write(spec, () -> claims.claim(partition));
    Cell[] cells = new Cell[schema.length()];
    for (int i = 0; i < cells.length; i++) cells[i] = cellAt(i);
    return new DataWriter<>() {
      @Override
      public void write(InternalRow row) throws IOException {
        for (int i = 0; i < cells.length; i++) {
          if (row.isNullAt(i)) {
            out.addNull();
          } else {
            cells[i].copy(row, out);
          }
        }
        out.endRow();
      }

      @Override
      public WriterCommitMessage commit() throws IOException {
        out.flush();
        return new Done();
      }

      @Override
      public void abort() {}

      @Override
      public void close() {}
    };
  }

  private Cell cellAt(int i) {
    DataType type = schema.fields()[i].dataType();
    if (type instanceof ByteType) return (row, out) -> out.addLong(row.getByte(i));
    if (type instanceof ShortType) return (row, out) -> out.addLong(row.getShort(i));
    if (type instanceof IntegerType) return (row, out) -> out.addLong(row.getInt(i));
    if (type instanceof FloatType) return (row, out) -> out.addDouble(row.getFloat(i));
    return switch (spec.schema().columns().get(i).type()) {
      case LONG -> (row, out) -> out.addLong(row.getLong(i));
      case DOUBLE -> (row, out) -> out.addDouble(row.getDouble(i));
      case STRING -> (row, out) -> addString(row.getUTF8String(i).getBytes(), out);
      case BOOLEAN -> (row, out) -> out.addBoolean(row.getBoolean(i));
      case TIMESTAMP -> (row, out) -> out.addTimestamp(row.getLong(i));
      case NULL -> (row, out) -> out.addNull();
    };
  }

  private static void addString(byte[] utf8, RowWriter out) throws IOException {
    out.addString(utf8, 0, utf8.length);
  }
}
