package io.sheaf.client;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Collects one column of a batch. For each row, add the value that the column's type calls for, or
 * an array's elements one by one, and then call `endCell`.
 */
public final class ColumnWriter {
  private final Column column;
  private final BlockLayout layout;
  private final BlockBuffer nulls = new BlockBuffer();
  private final BlockBuffer offsets = new BlockBuffer();
  private final BlockBuffer values = new BlockBuffer();

  ColumnWriter(Column column) {
    this.column = column;
    layout = BlockLayout.of(column);
  }

  public Column column() {
    return column;
  }

  /** A long, or a timestamp in microseconds since 1970. */
  public void addLong(long value) {
    values.reserve(Long.BYTES).putLong(value);
  }

  /** A date in days since 1970, or the bits of a float. */
  public void addInt(int value) {
    values.reserve(Integer.BYTES).putInt(value);
  }

  public void addDouble(double value) {
    values.reserve(Double.BYTES).putDouble(value);
  }

  public void addBoolean(boolean value) {
    values.reserve(1).put((byte) (value ? 1 : 0));
  }

  /** If the column has a scale, the value must have that scale and at most 38 digits. */
  public void addDecimal(BigDecimal value) {
    if (column.scale() == Column.NO_SCALE) {
      byte[] text = value.toPlainString().getBytes(US_ASCII);
      addBytes(text, 0, text.length);
      return;
    }
    BigInteger unscaled = value.setScale(column.scale()).unscaledValue();
    addLong(unscaled.longValue());
    addLong(unscaled.shiftRight(Long.SIZE).longValueExact());
  }

  /** A binary value, or the UTF-8 of a string or a JSON text, which the server checks. */
  public void addBytes(byte[] bytes, int offset, int length) {
    values.reserve(length).put(bytes, offset, length);
  }

  /** A null cell has had nothing added. */
  public void endCell(boolean isNull) {
    if (layout.hasOffsets()) {
      if (nulls.size() == 0) offsets.reserve(Integer.BYTES).putInt(0);
      offsets.reserve(Integer.BYTES).putInt(values.size() / layout.width());
    } else if (isNull) {
      ByteBuffer zeros = values.reserve(layout.width());
      for (int i = 0; i < layout.width(); i++) zeros.put((byte) 0);
    }
    nulls.reserve(1).put((byte) (isNull ? 1 : 0));
  }

  /** The message for an array with a null in it, which no column of arrays can hold. */
  public String nullElementProblem() {
    return "An array in the column '%s' holds a null, which the type %s cannot; "
            .formatted(column.name(), column.type())
        + "replace the nulls, or use a column of JSON";
  }

  int size() {
    return nulls.size() + offsets.size() + values.size();
  }

  /** In the order of a block. */
  List<BlockBuffer> buffers() {
    return List.of(nulls, offsets, values);
  }
}
