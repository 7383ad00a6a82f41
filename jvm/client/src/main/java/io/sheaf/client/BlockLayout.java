package io.sheaf.client;

/**
 * How a column's values lie in a block, as docs/reference/columns.md gives it.
 *
 * @param hasOffsets whether a row has a run of values, which offsets delimit, and not just one
 * @param width the bytes of one value
 */
record BlockLayout(boolean hasOffsets, int width) {
  static BlockLayout of(Column column) {
    return switch (column.type()) {
      case NULL -> new BlockLayout(false, 0);
      case BOOLEAN -> new BlockLayout(false, 1);
      case DATE -> new BlockLayout(false, Integer.BYTES);
      case LONG, DOUBLE, TIMESTAMP -> new BlockLayout(false, Long.BYTES);
      case DECIMAL ->
          column.scale() == Column.NO_SCALE
              ? new BlockLayout(true, 1)
              : new BlockLayout(false, 2 * Long.BYTES);
      case STRING, BINARY, JSON -> new BlockLayout(true, 1);
      case FLOAT_ARRAY -> new BlockLayout(true, Float.BYTES);
      case LONG_ARRAY, DOUBLE_ARRAY -> new BlockLayout(true, Long.BYTES);
    };
  }
}
