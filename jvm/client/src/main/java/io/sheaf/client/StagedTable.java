package io.sheaf.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** A new table beside a target, which either takes the target's place or is dropped on closing. */
public final class StagedTable implements AutoCloseable {
  private static final int RENAME_ATTEMPTS = 3;

  private final Table target;
  private final Table table;

  /** It shows which path the table has after a lost reply. */
  private final long id;

  private boolean published;

  /** Takes up a staged table again, from what its `table` and `id` gave. */
  public StagedTable(Table target, Table table, long id) {
    this.target = target;
    this.table = table;
    this.id = id;
  }

  /** A table without rows, which has a definition only if the target is declared. */
  public static StagedTable beside(Table target) {
    return stage(target, Json.object());
  }

  /** For rows of this shape. It has the target's kind and spelling if the keys are the same. */
  public static StagedTable replacing(Table target, Schema schema, List<String> partitionBy) {
    ObjectNode request = Json.object();
    request.set("Schema", schema.toJson());
    partitionBy.forEach(request.putArray("PartitionBy")::add);
    return stage(target, request);
  }

  /** A declared table with this schema and no rows, whatever the target is. */
  public static StagedTable declared(Table target, Schema schema, List<String> partitionBy) {
    StagedTable staged =
        target.isDeclared() ? replacing(target, schema, partitionBy) : beside(target);
    try {
      if (!staged.table.isDeclared()) staged.table.declare(schema, partitionBy);
      staged.table.setSchema(schema);
      return staged;
    } catch (SheafException e) {
      staged.close();
      throw e;
    }
  }

  private static StagedTable stage(Table target, ObjectNode request) {
    if (target.directory().equals("/")) {
      throw SheafException.invalid(target + " is a container; name a table in it");
    }
    Table table = target.stage(request);
    long id = table.id().orElseThrow(() -> new SheafException(table + " was dropped; write again"));
    return new StagedTable(target, table, id);
  }

  public Table table() {
    return table;
  }

  public long id() {
    return id;
  }

  /**
   * Takes the target's place and settings atomically. Without `replace`, it fails if the target
   * holds anything. After a lost reply, the ids tell whether the rename happened.
   */
  public void publish(boolean replace) {
    for (int attempt = 1; !published; attempt++) {
      try {
        table.files().publish(table.directory(), target.directory(), replace);
        published = true;
      } catch (SheafException e) {
        // A later refusal may only mean that an earlier attempt has arrived.
        if (attempt == 1 && e.status() / 100 == 4) {
          throw new SheafException("Nothing was written to " + target + ". " + e.getMessage(), e);
        }
        published = wasRenamed(e);
        if (!published && attempt == RENAME_ATTEMPTS) throw inDoubt(e);
      }
    }
  }

  /** False if the rename can be sent again. */
  private boolean wasRenamed(SheafException failure) {
    try {
      if (table.hasId(id)) return false;
      if (target.hasId(id)) return true;
    } catch (SheafException e) {
      failure.addSuppressed(e);
    }
    throw inDoubt(failure);
  }

  private SheafException inDoubt(SheafException cause) {
    String problem =
        "The new rows may or may not have replaced %s, which is whole either way; "
            + "read it, or write it again. %s";
    return new SheafException(problem.formatted(target, cause.getMessage()), cause);
  }

  @Override
  public void close() {
    if (!published) table.dropStaged();
  }
}
