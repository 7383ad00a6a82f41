package io.sheaf.hadoop;

import static io.sheaf.hadoop.OpenFile.PART_BYTES;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;
import org.apache.hadoop.fs.FSExceptionMessages;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.fs.Syncable;

/**
 * Writes a file in parts, each durable once sent. After a part fails nothing more is sent and close
 * fails too, so a file never has a hole and is never taken for complete. As in HDFS, flush()
 * promises nothing: text writers call it far too often for a request each.
 */
final class PartOutputStream extends OutputStream implements Syncable, StreamCapabilities {
  private final OpenFile file;

  /** Otherwise parts go to their offsets, which is safe to repeat after a lost reply. */
  private final boolean appends;

  /** Grows as needed, since a partitioned job has many small files open. Null once closed. */
  private byte[] part = new byte[8 << 10];

  private int filled;
  private long sent;
  private IOException failure;

  PartOutputStream(OpenFile file, boolean appends) {
    this.file = file;
    this.appends = appends;
  }

  @Override
  public synchronized void write(int value) throws IOException {
    checkUsable();
    makeRoom();
    part[filled++] = (byte) value;
  }

  @Override
  public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    checkUsable();
    for (int done = 0; done < length; ) {
      makeRoom();
      int count = Math.min(length - done, part.length - filled);
      System.arraycopy(bytes, offset + done, part, filled, count);
      filled += count;
      done += count;
    }
  }

  private void makeRoom() throws IOException {
    if (filled == PART_BYTES) {
      hsync();
    } else if (filled == part.length) {
      part = Arrays.copyOf(part, Math.min(2 * filled, PART_BYTES));
    }
  }

  @Override
  public void hflush() throws IOException {
    hsync();
  }

  @Override
  public synchronized void hsync() throws IOException {
    checkUsable();
    if (filled == 0) return;
    try {
      if (appends) {
        file.append(part, filled);
      } else {
        file.write(sent, part, filled);
      }
    } catch (IOException e) {
      failure = e;
      throw e;
    }
    sent += filled;
    filled = 0;
  }

  @Override
  public synchronized void close() throws IOException {
    if (part == null) return;
    try {
      hsync();
    } finally {
      part = null;
    }
  }

  @Override
  public boolean hasCapability(String capability) {
    return HSYNC.equalsIgnoreCase(capability) || "hflush".equalsIgnoreCase(capability);
  }

  private void checkUsable() throws IOException {
    if (part == null)
      throw new IOException(file.path() + ": " + FSExceptionMessages.STREAM_IS_CLOSED);
    if (failure != null) {
      throw new IOException(
          file.path() + " is incomplete, because an earlier write failed; write it again", failure);
    }
  }
}
