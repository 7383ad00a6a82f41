package io.sheaf.trino;

import io.sheaf.client.Endpoint;
import io.sheaf.client.Schema;
import io.sheaf.client.StagedTable;
import io.sheaf.client.Table;
import io.trino.spi.connector.ConnectorOutputTableHandle;

/** A declared table that is being filled at `stagedPath`, and that is then to have `path`. */
public record NewTable(String path, String stagedPath, long id, Schema schema, boolean replaces)
    implements ConnectorOutputTableHandle {
  static NewTable stage(Table target, TableProperties definition, boolean replaces) {
    if (replaces) target.checkNoneInside();
    StagedTable staged =
        StagedTable.declared(target, definition.schema(), definition.partitionBy());
    return new NewTable(
        target.path(), staged.table().path(), staged.id(), definition.schema(), replaces);
  }

  Table staged(Endpoint endpoint) {
    return new Table(endpoint, stagedPath);
  }

  /** After a failure, the staged table is gone. */
  void publish(Endpoint endpoint) {
    try (StagedTable staged = new StagedTable(new Table(endpoint, path), staged(endpoint), id)) {
      staged.publish(replaces);
    }
  }

  /** What EXPLAIN shows. */
  @Override
  public String toString() {
    return path;
  }
}
