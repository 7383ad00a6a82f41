package io.sheaf.trino;

import io.sheaf.client.Column;
import io.trino.spi.connector.ColumnHandle;

/** The result of the aggregate with this index in a table's aggregation. */
public record ResultColumn(int index, Column result) implements ColumnHandle {
  @Override
  public String toString() {
    return result.name();
  }
}
