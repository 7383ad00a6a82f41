package io.sheaf.trino;

import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slices;
import io.sheaf.client.Column;
import io.sheaf.client.ColumnType;
import io.sheaf.client.ColumnValues;
import io.trino.spi.block.ArrayBlock;
import io.trino.spi.block.Block;
import io.trino.spi.block.ByteArrayBlock;
import io.trino.spi.block.Int128ArrayBlock;
import io.trino.spi.block.IntArrayBlock;
import io.trino.spi.block.LongArrayBlock;
import io.trino.spi.block.RunLengthEncodedBlock;
import io.trino.spi.block.VariableWidthBlock;
import io.trino.spi.block.VariableWidthBlockBuilder;
import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;

/** Copies the server's columns into Trino's, which have nearly the same layout. */
final class Blocks {
  private Blocks() {}

  static Block of(Column stored, ColumnValues column, int rows) {
    Optional<boolean[]> nulls = nulls(column, rows);
    return switch (stored.type()) {
      // Trino keeps a double as its bits.
      case LONG, DOUBLE -> new LongArrayBlock(rows, nulls, words(column, rows));
      case TIMESTAMP -> new LongArrayBlock(rows, nulls, roundedDown(words(column, rows)));
      case BOOLEAN -> new ByteArrayBlock(rows, nulls, flags(column, rows));
      case DECIMAL -> new Int128ArrayBlock(rows, nulls, decimals(column, rows));
      case DATE -> new IntArrayBlock(rows, nulls, halfWords(column, rows));
      case STRING, BINARY -> texts(column, rows, nulls);
      case JSON -> Errors.translated(() -> documents(column, rows));
      case LONG_ARRAY, DOUBLE_ARRAY, FLOAT_ARRAY ->
          ArrayBlock.fromElementBlock(
              rows,
              nulls,
              offsets(column, rows),
              elements(stored.type(), column, column.offset(rows)));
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

  private static int[] halfWords(ColumnValues column, int rows) {
    int[] halfWords = new int[rows];
    for (int row = 0; row < rows; row++) halfWords[row] = column.getInt(row);
    return halfWords;
  }

  private static long[] decimals(ColumnValues column, int rows) {
    long[] words = new long[2 * rows];
    for (int row = 0; row < rows; row++) {
      words[2 * row] = column.getDecimalHigh(row);
      words[2 * row + 1] = column.getDecimalLow(row);
    }
    return words;
  }

  private static Block elements(ColumnType type, ColumnValues column, int count) {
    return type == ColumnType.FLOAT_ARRAY
        ? new IntArrayBlock(count, Optional.empty(), halfWords(column, count))
        : new LongArrayBlock(count, Optional.empty(), words(column, count));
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
    byte[] bytes = Arrays.copyOfRange(column.bytes(), column.start(0), column.start(rows));
    return new VariableWidthBlock(rows, Slices.wrappedBuffer(bytes), offsets(column, rows), nulls);
  }

  private static int[] offsets(ColumnValues column, int rows) {
    int[] offsets = new int[rows + 1];
    for (int row = 1; row <= rows; row++) offsets[row] = column.offset(row);
    return offsets;
  }

  private static Block documents(ColumnValues column, int rows) throws IOException {
    VariableWidthBlockBuilder block =
        new VariableWidthBlockBuilder(null, rows, column.offset(rows));
    for (int row = 0; row < rows; row++) {
      if (column.isNull(row)) {
        block.appendNull();
      } else {
        int start = column.start(row);
        byte[] text = JsonText.canonical(column.bytes(), start, column.start(row + 1) - start);
        block.writeEntry(Slices.wrappedBuffer(text));
      }
    }
    return block.build();
  }
}
