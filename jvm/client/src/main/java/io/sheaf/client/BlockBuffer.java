package io.sheaf.client;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Little-endian bytes that grow as needed: one of the buffers that a block is made of. */
final class BlockBuffer {
  private static final int ALIGNMENT = 16;

  private ByteBuffer bytes = ByteBuffer.allocate(0);

  /** The caller puts at most this many bytes into the result. */
  ByteBuffer reserve(int count) {
    if (bytes.remaining() < count) {
      ByteBuffer larger = ByteBuffer.allocate(Math.max(size() + count, 2 * bytes.capacity()));
      bytes = larger.order(ByteOrder.LITTLE_ENDIAN).put(bytes.flip());
    }
    return bytes;
  }

  int size() {
    return bytes.position();
  }

  /** Joins the buffers, each padded with zeros to the alignment, and empties them. */
  static byte[] drain(List<BlockBuffer> buffers) {
    byte[] body = new byte[buffers.stream().mapToInt(BlockBuffer::paddedSize).sum()];
    int position = 0;
    for (BlockBuffer buffer : buffers) {
      buffer.bytes.get(0, body, position, buffer.size());
      position += buffer.paddedSize();
      buffer.bytes.clear();
    }
    return body;
  }

  private int paddedSize() {
    return (size() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  }
}
