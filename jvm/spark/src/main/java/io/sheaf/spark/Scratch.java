package io.sheaf.spark;

import io.sheaf.client.Json;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import io.sheaf.client.Transport;
import java.util.UUID;

/** A new table beside a target, which either takes the target's place or is dropped on closing. */
final class Scratch implements AutoCloseable {
  private final Table target;
  private final Table table;
  private boolean keep;

  Scratch(Table target) {
    this.target = target;
    String path = target.path();
    String parent = path.substring(0, path.lastIndexOf('/', path.length() - 2));
    if (parent.isEmpty()) {
      throw new SheafException(target + " is a container; name a table in it");
    }
    table = new Table(target.endpoint(), parent + "/.spark-" + UUID.randomUUID());
  }

  Table table() { return table; }

  /** Without `replace`, it fails if the target holds anything. */
  void publish(boolean replace) {
    if (replace) drop(target);
    keep = true;
    try {
      String to = target.path().substring(target.path().indexOf('/', 1));
      new Transport(table.endpoint()).call("Rename", table.path(), Json.object().put("To", to), Transport.Repeat.UNSAFE);
    } catch (SheafException e) {
      throw new SheafException(
          e.getMessage() + ". The new rows are in " + table + " or in " + target, e);
    }
  }

  @Override
  public void close() {
    if (!keep) drop(table);
  }

  private static void drop(Table table) {
    try {
      new Transport(table.endpoint()).call("DropTable", table.path(), Json.object(), Transport.Repeat.SAFE);
    } catch (SheafException e) {
      if (!e.isNotFound()) throw e;
    }
  }

  static boolean holdsAnything(Table table) {
    return table.layout().isPresent() && !new Transport(table.endpoint()).call("ListStatus", table.path(), Json.object().put("Limit", 1), Transport.Repeat.SAFE).path("Entries").isEmpty();
  }
}
