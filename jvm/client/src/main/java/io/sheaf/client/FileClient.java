package io.sheaf.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.sheaf.client.Transport.Repeat;
import java.math.BigInteger;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.ArrayList;
import java.util.List;

/**
 * The files and directories of one container, at one request a method. Paths are unescaped and
 * start at the container's root; a final slash names a directory. A method that takes an id fails
 * unless the file at the path still has it. Safe to use from any thread.
 */
public final class FileClient {
  public record Entry(String name, FileInfo info) {}

  public record Page(List<Entry> entries, boolean more) {}

  /** Bytes of a file, and a text that differs after any write to that file. */
  public record Range(byte[] bytes, String version) {}

  private final Transport transport;
  private final String root;

  public FileClient(Endpoint endpoint, String container) {
    transport = new Transport(endpoint);
    root = "/" + container;
  }

  /** Of the directory at the path, or else of the file. */
  public FileInfo status(String path) {
    return call("GetStatus", path, Json.object());
  }

  /** Pass "" for the first page, and then the last name of each. */
  public Page list(String directory, String after) {
    JsonNode reply =
        transport.call(
            "ListStatus", root + directory, Json.object().put("After", after), Repeat.SAFE);
    List<Entry> entries = new ArrayList<>();
    for (JsonNode entry : reply.path("Entries")) {
      entries.add(new Entry(entry.path("Name").asText(), FileInfo.fromJson(entry)));
    }
    return new Page(entries, reply.path("More").asBoolean());
  }

  /** Makes an empty file or directory. The parent must exist, and the name must be free. */
  public FileInfo create(String path, int mode) {
    return FileInfo.fromJson(callOnce("Create", path, Json.object().put("Mode", mode)));
  }

  /** Creates missing parents. With `overwrite`, it replaces a file or an empty directory. */
  public void rename(String from, String to, boolean overwrite) {
    callOnce("Rename", from, Json.object().put("To", to).put("Overwrite", overwrite));
  }

  /**
   * Renames a directory, which takes over the settings of the one that it replaces. Without
   * `replace`, that one must be empty or missing.
   */
  void publish(String from, String to, boolean replace) {
    callOnce(
        "Rename",
        from,
        Json.object().put("To", to).put("Replace", replace).put("KeepSettings", true));
  }

  /** Removes a directory and everything below it. */
  public void drop(String directory) {
    callOnce("DropTable", directory, Json.object());
  }

  /** Removes a file or an empty directory, if there is one. */
  public void delete(String path) {
    transport.send(transport.request(root + path).DELETE(), Repeat.UNSAFE);
  }

  public void setMode(String path, int mode) {
    call("SetStatus", path, Json.object().put("Mode", mode));
  }

  /** A null leaves that number as it is. */
  public void setOwner(String path, Long uid, Long gid) {
    call("SetStatus", path, Json.object().put("Uid", uid).put("Gid", gid));
  }

  /** In milliseconds. A null leaves that time as it is. */
  public void setTimes(String path, Long modified, Long accessed) {
    call(
        "SetStatus",
        path,
        Json.object().put("Modified", nanos(modified)).put("Accessed", nanos(accessed)));
  }

  public void truncate(String path, long id, long size) {
    callOnce("Truncate", path, Json.object().put("Size", size).put("IfId", id));
  }

  /** Returns fewer bytes only at the file's end. The length must be positive. */
  public Range read(String path, long id, long offset, int length) {
    String range = "bytes=" + offset + "-" + (offset + length - 1);
    var reply = transport.send(request(path, id).header("Range", range), Repeat.SAFE);
    return new Range(
        reply.body(), reply.headers().firstValue("X-v3io-transaction-verifier").orElse(""));
  }

  public void write(String path, long id, long offset, byte[] bytes, int length) {
    transport.send(
        put(path, id, bytes, length).header("X-Sheaf-Offset", Long.toString(offset)), Repeat.SAFE);
  }

  /** The bytes land whole at the file's end, also among several writers. */
  public void append(String path, long id, byte[] bytes, int length) {
    transport.send(put(path, id, bytes, length).header("Range", "-1"), Repeat.UNSAFE);
  }

  private HttpRequest.Builder put(String path, long id, byte[] bytes, int length) {
    return request(path, id).PUT(BodyPublishers.ofByteArray(bytes, 0, length));
  }

  private HttpRequest.Builder request(String path, long id) {
    return transport.request(root + path).header("X-Sheaf-If-Id", Long.toString(id));
  }

  private FileInfo call(String function, String path, ObjectNode request) {
    return FileInfo.fromJson(transport.call(function, root + path, request, Repeat.SAFE));
  }

  /** For a change whose repeat would fail, or would undo what another client did meanwhile. */
  private JsonNode callOnce(String function, String path, ObjectNode request) {
    return transport.call(function, root + path, request, Repeat.UNSAFE);
  }

  /** Never overflows, so the server sees a time that is out of range and refuses it. */
  private static BigInteger nanos(Long millis) {
    return millis == null
        ? null
        : BigInteger.valueOf(millis).multiply(BigInteger.valueOf(FileInfo.NANOS_PER_MILLI));
  }
}
