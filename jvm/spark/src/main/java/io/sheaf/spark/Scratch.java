package io.sheaf.spark;

import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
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
    if (parent.isEmpty()) throw new SheafException(target + " is a container; name a table in it");
    table = new Table(target.endpoint(), parent + "/.spark-" + UUID.randomUUID());
  }

  Table table() {
    return table;
  }

  /** Without `replace`, it fails if the target holds anything. */
  void publish(boolean replace) {
    // From here on, these may be the only rows that are left.
    keep = replace;
    try {
      if (replace) target.drop();
      table.renameTo(target);
      keep = true;
    } catch (SheafException e) {
      if (!keep) throw e;
      throw new SheafException(
          e.getMessage() + ". The new rows are in " + table + ", unless they reached " + target, e);
    }
  }

  @Override
  public void close() {
    if (!keep) table.drop();
  }
}
