package io.sheaf.spark;

import io.sheaf.client.Column;
import io.sheaf.client.ColumnWriter;
import io.sheaf.client.RowWriter;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import io.sheaf.client.WriteSpec;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.StructType;

/** Runs on the executors, and sends each task's rows in batches. `claims` may be null. */
record TaskWriters(Table table, WriteSpec spec, StructType schema, PartitionClaims claims)
    implements DataWriterFactory {
  /** Copies a value that is not null, from a row or an array. */
  private interface Cell {
    void copy(SpecializedGetters from, int index, ColumnWriter out);
  }

  private record Done() implements WriterCommitMessage {}

  @Override
  public DataWriter<InternalRow> createWriter(int partition, long task) {
    RowWriter out =
        claims == null ? table.write(spec) : table.write(spec, () -> claims.claim(partition));
    List<ColumnWriter> columns = out.columns();
    Cell[] cells = new Cell[columns.size()];
    Arrays.setAll(cells, i -> cellOf(schema.fields()[i].dataType(), columns.get(i).column()));
    return new DataWriter<>() {
      @Override
      public void write(InternalRow row) {
        for (int i = 0; i < cells.length; i++) {
          boolean isNull = row.isNullAt(i);
          if (!isNull) cells[i].copy(row, i, columns.get(i));
          columns.get(i).endCell(isNull);
        }
        out.endRow();
      }

      @Override
      public WriterCommitMessage commit() {
        out.flush();
        return new Done();
      }

      @Override
      public void abort() {}

      @Override
      public void close() {}
    };
  }

  private static Cell cellOf(DataType type, Column column) {
    if (type instanceof ByteType) return (from, i, out) -> out.addLong(from.getByte(i));
    if (type instanceof ShortType) return (from, i, out) -> out.addLong(from.getShort(i));
    if (type instanceof IntegerType) return (from, i, out) -> out.addLong(from.getInt(i));
    if (type instanceof ArrayType array) return arrayOf(cellOf(array.elementType(), column));
    if (type instanceof DecimalType decimal) {
      int digits = decimal.precision();
      int scale = decimal.scale();
      return (from, i, out) -> out.addDecimal(from.getDecimal(i, digits, scale).toJavaBigDecimal());
    }
    return switch (column.type()) {
      case LONG, LONG_ARRAY, TIMESTAMP -> (from, i, out) -> out.addLong(from.getLong(i));
      case DOUBLE, DOUBLE_ARRAY ->
          type instanceof FloatType
              ? (from, i, out) -> out.addDouble(from.getFloat(i))
              : (from, i, out) -> out.addDouble(from.getDouble(i));
      case FLOAT_ARRAY -> (from, i, out) -> out.addInt(Float.floatToRawIntBits(from.getFloat(i)));
      case DATE -> (from, i, out) -> out.addInt(from.getInt(i));
      case BOOLEAN -> (from, i, out) -> out.addBoolean(from.getBoolean(i));
      case STRING, JSON -> (from, i, out) -> addBytes(from.getUTF8String(i).getBytes(), out);
      case BINARY -> (from, i, out) -> addBytes(from.getBinary(i), out);
      // A decimal's type is matched above, and a column of type null has no values.
      case DECIMAL, NULL -> (from, i, out) -> {};
    };
  }

  private static Cell arrayOf(Cell element) {
    return (from, i, out) -> {
      ArrayData array = from.getArray(i);
      for (int j = 0; j < array.numElements(); j++) {
        if (array.isNullAt(j)) throw new SheafException(out.nullElementProblem());
        element.copy(array, j, out);
      }
    };
  }

  private static void addBytes(byte[] bytes, ColumnWriter out) {
    out.addBytes(bytes, 0, bytes.length);
  }
}
