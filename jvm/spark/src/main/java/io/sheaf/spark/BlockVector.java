package io.sheaf.spark;

import io.sheaf.client.ColumnValues;
import io.sheaf.client.SheafException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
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

  /** Whether this is the elements of a column of arrays, none of which is null. */
  private final boolean isElements;

  /** Null unless this is a column of arrays. */
  private final BlockVector elements;

  BlockVector(StructField field, ColumnValues values, int rows) {
    this(field.name(), field.dataType(), values, rows, false);
  }

  private BlockVector(
      String name, DataType type, ColumnValues values, int rows, boolean isElements) {
    super(type);
    this.name = name;
    this.values = values;
    this.rows = rows;
    this.isElements = isElements;
    elements =
        type instanceof ArrayType array
            ? new BlockVector(name, array.elementType(), values, 0, true)
            : null;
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
    return !isElements && values.isNull(row);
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
    if (type instanceof DateType) return values.getInt(row);
    return (int) within(row, Integer.MIN_VALUE, Integer.MAX_VALUE);
  }

  private long within(int row, long least, long most) {
    long value = values.getLong(row);
    if (value >= least && value <= most) return value;
    throw misfit(value, "long");
  }

  private SheafException misfit(Object value, String widerType) {
    String problem = "The column '%s' holds %s, which does not fit %s; read it as %s";
    return new SheafException(problem.formatted(name, value, type.simpleString(), widerType));
  }

  @Override
  public long getLong(int row) {
    return values.getLong(row);
  }

  @Override
  public float getFloat(int row) {
    return isElements ? Float.intBitsToFloat(values.getInt(row)) : (float) values.getDouble(row);
  }

  @Override
  public double getDouble(int row) {
    return values.getDouble(row);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    if (values.isNull(row)) return null;
    int start = values.start(row);
    return UTF8String.fromBytes(values.bytes(), start, values.start(row + 1) - start);
  }

  @Override
  public byte[] getBinary(int row) {
    if (values.isNull(row)) return null;
    return Arrays.copyOfRange(values.bytes(), values.start(row), values.start(row + 1));
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    if (values.isNull(row)) return null;
    BigDecimal value = new BigDecimal(values.getUnscaled(row), scale);
    if (value.precision() > precision) throw misfit(value, "a decimal of more digits");
    return Decimal.apply(value, precision, scale);
  }

  @Override
  public ColumnarArray getArray(int row) {
    if (values.isNull(row)) return null;
    int start = values.offset(row);
    return new ColumnarArray(elements, start, values.offset(row + 1) - start);
  }

  @Override
  public ColumnarMap getMap(int row) {
    throw new UnsupportedOperationException("No column has this type");
  }

  @Override
  public ColumnVector getChild(int ordinal) {
    return elements;
  }

  @Override
  public void close() {}
}
