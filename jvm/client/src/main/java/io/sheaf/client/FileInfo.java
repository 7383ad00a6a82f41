package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;

/** A file or directory. The id lasts through writes and renames; times are in milliseconds. */
public record FileInfo(
    long id, int mode, long uid, long gid, long size, long modified, long accessed) {
  static final long NANOS_PER_MILLI = 1_000_000;
  private static final int TYPE_BITS = 0170000;
  private static final int DIRECTORY = 0040000;

  static FileInfo fromJson(JsonNode status) {
    return new FileInfo(
        status.path("Id").asLong(),
        status.path("Mode").asInt(),
        status.path("Uid").asLong(),
        status.path("Gid").asLong(),
        status.path("Size").asLong(),
        Math.floorDiv(status.path("Modified").asLong(), NANOS_PER_MILLI),
        Math.floorDiv(status.path("Accessed").asLong(), NANOS_PER_MILLI));
  }

  public boolean isDirectory() {
    return (mode & TYPE_BITS) == DIRECTORY;
  }
}
