package io.sheaf.hadoop;

import static io.sheaf.hadoop.OpenFile.PART_BYTES;
import static org.apache.hadoop.fs.contract.ContractTestUtils.createFile;
import static org.apache.hadoop.fs.contract.ContractTestUtils.readDataset;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import io.sheaf.client.Transport;
import io.sheaf.client.Transport.Repeat;
import java.io.IOException;
import java.io.OutputStream;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.Arrays;
import java.util.Random;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.junit.Before;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TestRule;

public class StreamTest {
  private static final TestServer SERVER = new TestServer();
  @ClassRule public static final TestRule RUNNING = SERVER;
  private static final Path FILE = new Path("/file");

  private final Random random = new Random(1);
  private FileSystem files;

  @Before
  public void connect() throws IOException {
    files = SERVER.fileSystem();
    files.delete(FILE, false);
  }

  private byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  /** From one byte to more than a part, but at most `limit`. */
  private int anyLength(int limit) {
    return Math.min(limit, 1 + random.nextInt(1 << random.nextInt(24)));
  }

  private static long counted(String name) {
    return FileSystem.getGlobalStorageStatistics().get("v3io").getLong(name);
  }

  @Test
  public void anyMixOfWritesSeeksAndReadsGivesTheSameBytes() throws IOException {
    byte[] data = bytes(3 * PART_BYTES + 17);
    FSDataOutputStream out = files.create(FILE);
    for (int at = 0, length; at < data.length; at += length) {
      length = anyLength(data.length - at);
      out.write(data[at]);
      out.write(data, at + 1, length - 1);
      assertEquals(at + length, out.getPos());
      if (random.nextInt(20) == 0) {
        out.close();
        out = files.append(FILE);
      }
    }
    out.close();

    try (FSDataInputStream in = files.open(FILE)) {
      for (int step = 0, position = 0; step < 200; step++) {
        boolean jumps = position == data.length || random.nextBoolean();
        int at = jumps ? random.nextInt(data.length) : position;
        byte[] read = new byte[anyLength(data.length - at)];
        if (random.nextInt(3) == 0) {
          in.readFully(at, read);
        } else {
          in.seek(at);
          read[0] = in.readByte();
          in.readFully(read, 1, read.length - 1);
          position = at + read.length;
        }
        assertEquals(-1, Arrays.mismatch(read, 0, read.length, data, at, at + read.length));
        assertEquals(position, in.getPos());
      }
    }
  }

  @Test
  public void aFileLargerThanTheHeapPassesInFewRequests() throws IOException {
    byte[] piece = bytes(4096);
    long pieces = Runtime.getRuntime().maxMemory() / piece.length + 1;
    try (OutputStream out = files.create(FILE)) {
      for (long i = 0; i < pieces; i++) out.write(piece);
    }
    long before = counted("readOps");
    try (FSDataInputStream in = files.open(FILE)) {
      assertEquals(pieces * piece.length, in.transferTo(OutputStream.nullOutputStream()));
    }
    assertThat(counted("readOps") - before).isLessThan(pieces * piece.length / PART_BYTES + 10);
  }

  @Test
  public void aFooterAndAColumnChunkAreAllThatIsFetched() throws IOException {
    createFile(files, FILE, false, bytes(3 * PART_BYTES));
    long before = counted("bytesRead");
    try (FSDataInputStream in = files.open(FILE)) {
      in.seek(3 * PART_BYTES - 8);
      in.readLong();
      in.seek(1000);
      in.readFully(new byte[PART_BYTES + 100_000]);
      in.readFully(7, new byte[10]);
    }
    assertEquals(8 + PART_BYTES + 100_000 + 10, counted("bytesRead") - before);
  }

  @Test
  public void theStreamsOfAReplacedFileFailAndLeaveTheNewOneAlone() throws IOException {
    FSDataOutputStream out = files.create(FILE);
    out.write(bytes(10));
    out.hsync();
    FSDataInputStream in = files.open(FILE);
    byte[] replacement = bytes(10);
    createFile(files, FILE, true, replacement);

    assertThatIOException().isThrownBy(in::read).withMessageContaining("replaced");
    out.write(1);
    assertThatIOException().isThrownBy(out::hsync).withMessageContaining("replaced");
    assertThatIOException().isThrownBy(out::close).withMessageContaining("incomplete");
    assertEquals(10, files.getFileStatus(FILE).getLen());
    assertArrayEquals(replacement, readDataset(files, FILE, 10));
  }

  @Test
  public void aReaderOutlastsAnAppendButNeverMixesTwoContents() throws IOException {
    byte[] data = bytes(300);
    createFile(files, FILE, false, data);
    byte[] read = new byte[300];
    FSDataInputStream in = files.open(FILE);
    in.readFully(0, read, 0, 100);
    try (OutputStream out = files.append(FILE)) {
      out.write(1);
    }
    in.readFully(100, read, 100, 200);
    assertArrayEquals(data, read);

    Transport web = new Transport(SheafFileSystem.endpoint(SERVER.settings()));
    web.send(web.request("/bigdata/file").PUT(BodyPublishers.ofByteArray(bytes(400))), Repeat.SAFE);
    assertThatIOException().isThrownBy(in::read).withMessageContaining("changed while it was read");
  }

  @Test
  public void aTruncationIsNotTakenForTheEndOfTheFile() throws IOException {
    createFile(files, FILE, false, bytes(10));
    FSDataInputStream in = files.open(FILE);
    files.truncate(FILE, 4);
    assertEquals(4, files.getFileStatus(FILE).getLen());
    assertThatIOException().isThrownBy(in::readAllBytes).withMessageContaining("shorter");
  }

  @Test
  public void twoAppendersLoseNothing() throws IOException {
    files.create(FILE).close();
    try (OutputStream first = files.append(FILE);
        OutputStream second = files.append(FILE)) {
      first.write(1);
      second.write(2);
    }
    assertThat(readDataset(files, FILE, 2)).containsExactlyInAnyOrder(1, 2);
  }
}
