package io.sheaf.hadoop;

import io.sheaf.client.FileClient;
import java.io.EOFException;
import java.io.IOException;
import org.apache.hadoop.fs.FileSystem.Statistics;
import org.apache.hadoop.fs.Path;

/**
 * The file that a stream opened, at one counted request a method. Once it is removed, renamed or
 * replaced they all fail, so a stream never strays into another file of the same name.
 */
record OpenFile(FileClient client, Path path, long id, Statistics statistics) {
  /** The most that a request carries, and that a stream holds. */
  static final int PART_BYTES = 4 << 20;

  FileClient.Range read(long offset, int length) throws IOException {
    FileClient.Range range = Calls.get(path, () -> client.read(name(), id, offset, length));
    statistics.incrementReadOps(1);
    statistics.incrementBytesRead(range.bytes().length);
    if (range.bytes().length < length)
      throw new EOFException(path + " became shorter while it was read; open it again");
    return range;
  }

  void write(long offset, byte[] bytes, int length) throws IOException {
    Calls.run(path, () -> client.write(name(), id, offset, bytes, length));
    statistics.incrementWriteOps(1);
  }

  void append(byte[] bytes, int length) throws IOException {
    Calls.run(path, () -> client.append(name(), id, bytes, length));
    statistics.incrementWriteOps(1);
  }

  private String name() {
    return path.toUri().getPath();
  }
}
