package io.sheaf.spark;

import io.sheaf.client.ColumnValues;
import io.sheaf.client.SheafException;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.types.UTF8String;

/** Lets Spark read a column straight from the server's reply. */
final class BlockVector extends ColumnVector {
  private final String name;
  private final ColumnValues values;
  private final int rows;

  BlockVector(StructField field, ColumnValues values, int rows) {
    super(field.dataType());
    name = field.name();
    this.values = values;
    this.rows = rows;
  }

  @Override
  public boolean hasNull() {
    return IntStream.range(0, rows).anyMatch(values::isNull);
  }

  @Override
  public int numNulls() {
    return (int) IntStream.range(0, rows).filter(values::isNull).count();
  }

  @Override
  public boolean isNullAt(int row) {
    return values.isNull(row);
  }

  @Override
  public boolean getBoolean(int row) {
    return values.getBoolean(row);
  }

  @Override
  public byte getByte(int row) {
    return (byte) within(row, Byte.MIN_VALUE, Byte.MAX_VALUE);
  }

  @Override
  public short getShort(int row) {
    return (short) within(row, Short.MIN_VALUE, Short.MAX_VALUE);
  }

  @Override
  public int getInt(int row) {
    return (int) within(row, Integer.MIN_VALUE, Integer.MAX_VALUE);
  }

  private long within(int row, long least, long most) {
    long value = values.getLong(row);
    if (value >= least && value <= most) return value;
    throw new SheafException(
        "The column '"
            + name
            + "' holds "
            + value
            + ", which does not fit "
            + type.simpleString()
            + "; read it as long");
  }

  @Override
  public long getLong(int row) {
    return values.getLong(row);
  }

  @Override
  public float getFloat(int row) {
    return (float) values.getDouble(row);
  }

  @Override
  public double getDouble(int row) {
    return values.getDouble(row);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    if (values.isNull(row)) return null;
    int start = values.textStart(row);
    return UTF8String.fromBytes(values.textBytes(), start, values.textStart(row + 1) - start);
  }

  @Override
  public byte[] getBinary(int row) {
    throw noSuchType();
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    throw noSuchType();
  }

  @Override
  public ColumnarArray getArray(int row) {
    throw noSuchType();
  }

  @Override
  public ColumnarMap getMap(int row) {
    throw noSuchType();
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    throw noSuchType();
  }

  private static UnsupportedOperationException noSuchType() {
    return new UnsupportedOperationException("No column has this type");
  }

  @Override
  public void close() {}
}
