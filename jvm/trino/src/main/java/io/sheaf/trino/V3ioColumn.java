package io.sheaf.trino;

import io.sheaf.client.Column;
import io.sheaf.client.Schema;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import java.util.Optional;

/** A column of a table's schema, under the name that the items have for it. */
public record V3ioColumn(Column stored) implements ColumnHandle {
  /** Trino holds a timestamp(3) as microseconds, which must be a multiple of this. */
  static final long MICROS_PER_TICK = 1000;

  ColumnMetadata metadata(Schema schema, Types types) {
    ColumnMetadata.Builder builder = ColumnMetadata.builder().setName(stored.name());
    if (schema.isKey(stored)) {
      builder.setExtraInfo(Optional.of(stored.name().equals(schema.key()) ? "key" : "sorting key"));
    }
    return builder.setType(types.typeOf(stored)).setNullable(!schema.isKey(stored)).build();
  }

  @Override
  public String toString() {
    return stored.name();
  }
}
