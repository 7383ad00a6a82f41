package io.sheaf.client;

import java.math.BigInteger;
import java.nio.ByteBuffer;

/**
 * One column of a block, read in place from the reply. A null's value is zero or empty.
 *
 * <p>The getters take a row. In a column of arrays they take the index of an element instead, and a
 * row's elements go from `offset(row)` to `offset(row + 1)`.
 */
public final class ColumnValues {
  private final ByteBuffer page;
  private final int nulls;
  private final int offsets;
  private final int values;

  /** Starts at the page's position, and moves it past the column. */
  ColumnValues(ByteBuffer page, BlockLayout layout, int rows) {
    this.page = page;
    nulls = page.position();
    offsets = nulls + rows;
    values = layout.hasOffsets() ? offsets + Integer.BYTES * (rows + 1) : offsets;
    page.position(values + layout.width() * (layout.hasOffsets() ? offset(rows) : rows));
  }

  public boolean isNull(int row) {
    return page.get(nulls + row) != 0;
  }

  /** A long, or a timestamp in microseconds since 1970. */
  public long getLong(int index) {
    return page.getLong(values + Long.BYTES * index);
  }

  /** A date in days since 1970, or the bits of a float. */
  public int getInt(int index) {
    return page.getInt(values + Integer.BYTES * index);
  }

  public double getDouble(int index) {
    return page.getDouble(values + Double.BYTES * index);
  }

  public boolean getBoolean(int row) {
    return page.get(values + row) != 0;
  }

  /** The upper 64 bits of a decimal's unscaled value. */
  public long getDecimalHigh(int row) {
    return getLong(2 * row + 1);
  }

  public long getDecimalLow(int row) {
    return getLong(2 * row);
  }

  public BigInteger getUnscaled(int row) {
    ByteBuffer bigEndian = ByteBuffer.allocate(2 * Long.BYTES);
    return new BigInteger(
        bigEndian.putLong(getDecimalHigh(row)).putLong(getDecimalLow(row)).array());
  }

  /** How many bytes or elements the earlier rows have. */
  public int offset(int row) {
    return page.getInt(offsets + Integer.BYTES * row);
  }

  /** The array that holds the strings, binary values or JSON texts. Do not change it. */
  public byte[] bytes() {
    return page.array();
  }

  /** Where a row starts in `bytes`. It ends at `start(row + 1)`. */
  public int start(int row) {
    return values + offset(row);
  }
}
