package io.sheaf.client;

import java.nio.ByteBuffer;

/** One column of a block, read in place from the reply. A null's value is zero or empty. */
public final class ColumnValues {
  private final ByteBuffer page;
  private final int nulls;
  private final int values;
  private final int texts;

  /** Starts at the page's position, and moves it past the column. */
  ColumnValues(ByteBuffer page, ColumnType type, int rows) {
    this.page = page;
    nulls = page.position();
    values = nulls + rows;
    texts = values + Integer.BYTES * (rows + 1);
    int end =
        switch (type) {
          case LONG, DOUBLE, TIMESTAMP -> values + Long.BYTES * rows;
          case BOOLEAN -> values + rows;
          case STRING -> textStart(rows);
          case NULL -> values;
        };
    page.position(end);
  }

  public boolean isNull(int row) {
    return page.get(nulls + row) != 0;
  }

  /** A long, or a timestamp in microseconds since 1970. */
  public long getLong(int row) {
    return page.getLong(values + Long.BYTES * row);
  }

  public double getDouble(int row) {
    return page.getDouble(values + Double.BYTES * row);
  }

  public boolean getBoolean(int row) {
    return page.get(values + row) != 0;
  }

  /** The array that holds the UTF-8 of the strings. Do not change it. */
  public byte[] textBytes() {
    return page.array();
  }

  /** Where a row's string starts in `textBytes`. It ends at `textStart(row + 1)`. */
  public int textStart(int row) {
    return texts + page.getInt(values + Integer.BYTES * row);
  }
}
