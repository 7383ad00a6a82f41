package io.sheaf.trino;

import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slices;
import io.sheaf.client.ColumnType;
import io.sheaf.client.ColumnValues;
import io.trino.spi.block.Block;
import io.trino.spi.block.ByteArrayBlock;
import io.trino.spi.block.LongArrayBlock;
import io.trino.spi.block.RunLengthEncodedBlock;
import io.trino.spi.block.VariableWidthBlock;
import java.util.Arrays;
import java.util.Optional;

/** Copies the server's columns into Trino's, which have nearly the same layout. */
final class Blocks {
  private Blocks() {}

  static Block of(ColumnType type, ColumnValues column, int rows) {
    Optional<boolean[]> nulls = nulls(column, rows);
    return switch (type) {
      // Trino keeps a double as its bits.
      case LONG, DOUBLE -> new LongArrayBlock(rows, nulls, words(column, rows));
      case TIMESTAMP -> new LongArrayBlock(rows, nulls, roundedDown(words(column, rows)));
      case BOOLEAN -> new ByteArrayBlock(rows, nulls, flags(column, rows));
      case STRING -> texts(column, rows, nulls);
      case NULL -> RunLengthEncodedBlock.create(VARCHAR, null, rows);
    };
  }

  /** Empty if there are none, which lets Trino take its faster paths. */
  private static Optional<boolean[]> nulls(ColumnValues column, int rows) {
    boolean[] nulls = new boolean[rows];
    boolean any = false;
    for (int row = 0; row < rows; row++) {
      nulls[row] = column.isNull(row);
      any |= nulls[row];
    }
    if (!any) return Optional.empty();
    return Optional.of(nulls);
  }

  private static long[] words(ColumnValues column, int rows) {
    long[] words = new long[rows];
    for (int row = 0; row < rows; row++) words[row] = column.getLong(row);
    return words;
  }

  private static long[] roundedDown(long[] micros) {
    for (int row = 0; row < micros.length; row++) {
      micros[row] -= Math.floorMod(micros[row], V3ioColumn.MICROS_PER_TICK);
    }
    return micros;
  }

  private static byte[] flags(ColumnValues column, int rows) {
    byte[] flags = new byte[rows];
    for (int row = 0; row < rows; row++) {
      if (column.getBoolean(row)) flags[row] = 1;
    }
    return flags;
  }

  /** A copy, so that a block which Trino keeps does not keep the whole reply. */
  private static Block texts(ColumnValues column, int rows, Optional<boolean[]> nulls) {
    int start = column.textStart(0);
    int[] offsets = new int[rows + 1];
    for (int row = 1; row <= rows; row++) offsets[row] = column.textStart(row) - start;
    byte[] bytes = Arrays.copyOfRange(column.textBytes(), start, start + offsets[rows]);
    return new VariableWidthBlock(rows, Slices.wrappedBuffer(bytes), offsets, nulls);
  }
}
