package io.sheaf.hadoop;

import static io.sheaf.hadoop.OpenFile.PART_BYTES;

import java.io.EOFException;
import java.io.IOException;
import java.util.Objects;
import org.apache.hadoop.fs.CanUnbuffer;
import org.apache.hadoop.fs.FSExceptionMessages;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.StreamCapabilities;

/**
 * Reads a file, up to the length that it had when opened, in ranges. A seek costs nothing and the
 * first read after it fetches little, which suits Parquet's footers and column chunks; the ranges
 * then double for as long as reading is sequential.
 */
final class RangedInputStream extends FSInputStream implements CanUnbuffer, StreamCapabilities {
  private static final int FIRST_RANGE_BYTES = 64 << 10;
  private static final byte[] EMPTY = {};

  private final ConsistentReads file;
  private final long size;
  private long position;
  private byte[] range = EMPTY;
  private long rangeStart;
  private volatile boolean closed;

  RangedInputStream(ConsistentReads file, long size) {
    this.file = file;
    this.size = size;
  }

  @Override
  public synchronized int read() throws IOException {
    return fill(1) ? range[(int) (position++ - rangeStart)] & 0xFF : -1;
  }

  @Override
  public synchronized int read(byte[] into, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, into.length);
    if (length == 0) return 0;
    if (!fill(length)) return -1;
    int from = (int) (position - rangeStart);
    int count = Math.min(length, range.length - from);
    System.arraycopy(range, from, into, offset, count);
    position += count;
    return count;
  }

  /** Fetches just what is asked for. It takes no lock, so such reads run in parallel. */
  @Override
  public int read(long at, byte[] into, int offset, int length) throws IOException {
    checkOpen();
    validatePositionedReadArgs(at, into, offset, length);
    if (length == 0) return 0;
    if (at >= size) return -1;
    byte[] bytes = fetch(at, length);
    System.arraycopy(bytes, 0, into, offset, bytes.length);
    return bytes.length;
  }

  /** Makes the range hold the byte at the position. False at the file's end. */
  private boolean fill(int wanted) throws IOException {
    checkOpen();
    if (position >= size) return false;
    long rangeEnd = rangeStart + range.length;
    if (position < rangeStart || position >= rangeEnd) {
      // A large read says how much it needs, and what follows may be a column that nobody wants.
      int ahead = position == rangeEnd && wanted <= FIRST_RANGE_BYTES ? 2 * range.length : 0;
      range = fetch(position, Math.max(Math.max(wanted, ahead), FIRST_RANGE_BYTES));
      rangeStart = position;
    }
    return true;
  }

  private byte[] fetch(long at, int wanted) throws IOException {
    return file.read(at, (int) Math.min(Math.min(wanted, PART_BYTES), size - at));
  }

  @Override
  public synchronized void seek(long target) throws IOException {
    checkOpen();
    if (target < 0 || target > size) {
      throw new EOFException(
          "Cannot seek to " + target + " in " + file.path() + ", which has " + size + " bytes");
    }
    position = target;
  }

  @Override
  public synchronized long skip(long count) throws IOException {
    long skipped = Math.max(0, Math.min(count, size - position));
    seek(position + skipped);
    return skipped;
  }

  @Override
  public synchronized long getPos() {
    return position;
  }

  @Override
  public synchronized int available() throws IOException {
    checkOpen();
    return (int) Math.min(size - position, Integer.MAX_VALUE);
  }

  @Override
  public boolean seekToNewSource(long target) {
    return false;
  }

  @Override
  public synchronized void unbuffer() {
    range = EMPTY;
  }

  @Override
  public boolean hasCapability(String capability) {
    return UNBUFFER.equalsIgnoreCase(capability);
  }

  @Override
  public void close() {
    closed = true;
    unbuffer();
  }

  private void checkOpen() throws IOException {
    if (closed) throw new IOException(file.path() + ": " + FSExceptionMessages.STREAM_IS_CLOSED);
  }
}
