package io.sheaf.client;

/** A new table beside a target, which either takes the target's place or is dropped on closing. */
public final class StagedTable implements AutoCloseable {
  private static final int RENAME_ATTEMPTS = 3;

  private final Table target;
  private final Table table;

  /** It shows which path the table has after a lost reply. */
  private final long id;

  private boolean published;

  public StagedTable(Table target) {
    if (target.directory().equals("/")) {
      throw new SheafException(target + " is a container; name a table in it");
    }
    this.target = target;
    table = target.stage();
    id = table.id().orElseThrow(() -> new SheafException(table + " was dropped; write again"));
  }

  public Table table() {
    return table;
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
    if (!published) table.drop();
  }
}
