package io.sheaf.hadoop;

import io.sheaf.client.FileClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.hadoop.fs.Path;

/**
 * Reads ranges of a file, and never returns parts of two contents. The file's version changes with
 * a harmless append as it does with a rewrite in place, so after a change the earlier ranges are
 * read again and compared. Safe to use from any thread.
 */
final class ConsistentReads {
  /** What one stream may read again in all. Past it, any change fails the stream. */
  private static final long RECHECK_BYTES = 1 << 30;

  /** The least that a range counts as, which bounds the requests and the memory. */
  private static final int RANGE_COST_BYTES = 64 << 10;

  private record Fetched(long offset, int length, long checksum) {}

  private final OpenFile file;
  private final List<Fetched> fetched = new ArrayList<>();
  private long fetchedBytes;
  private long recheckBytesLeft = RECHECK_BYTES;
  private String version;

  ConsistentReads(OpenFile file) {
    this.file = file;
  }

  Path path() {
    return file.path();
  }

  byte[] read(long offset, int length) throws IOException {
    FileClient.Range range = file.read(offset, length);
    admit(new Fetched(offset, length, checksum(range)), range.version());
    return range.bytes();
  }

  private synchronized void admit(Fetched range, String itsVersion) throws IOException {
    if (!itsVersion.equals(version)) recheck();
    version = itsVersion;
    fetchedBytes += Math.max(range.length(), RANGE_COST_BYTES);
    if (fetchedBytes <= recheckBytesLeft) fetched.add(range);
  }

  private void recheck() throws IOException {
    if (fetchedBytes > recheckBytesLeft) throw changed();
    recheckBytesLeft -= fetchedBytes;
    for (Fetched range : fetched) {
      if (checksum(file.read(range.offset(), range.length())) != range.checksum()) throw changed();
    }
  }

  private IOException changed() {
    return new IOException(
        path() + " changed while it was read; open it again when its writer has finished");
  }

  private static long checksum(FileClient.Range range) {
    CRC32C crc = new CRC32C();
    crc.update(range.bytes());
    return crc.getValue();
  }
}
